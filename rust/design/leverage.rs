//! Approximate leverages, to which the variances of the fitted values are proportional.

use super::Design;
use crate::numeric::linalg::{dot, sum};
use crate::numeric::threads;
use crate::vectorized;

impl Design {
    /// `√(x'(X'WX)⁻¹x)` for each row, as if the terms were uncorrelated. That is the root of `1/N`,
    /// plus `1/N(level) − 1/N` for each factor and `x²/Σwx²` for each numeric column, where `N` is
    /// a sum of weights. It takes one pass over the rows, and no cross-table.
    pub fn root_leverages(&self, weights: Option<&[f64]>) -> Vec<f32> {
        let total = weights.map_or(self.rows as f64, sum);
        let inverse = |sum: f64| if sum > 0.0 { 1.0 / sum } else { 0.0 };
        let work = self.rows * self.work_per_row();
        let tables = threads::map(&self.packs, work, |pack| {
            let by_cell = pack.squares(weights);
            let mut table = vec![0.0; pack.cells];
            for member in &pack.members {
                let mut by_code = vec![0.0; member.columns.len() + 1];
                for (&code, weight) in member.code_of_cell.iter().zip(&by_cell) {
                    by_code[code as usize] += weight;
                }
                let of_intercept = if pack.by.is_none() { 1.0 / total } else { 0.0 };
                for (entry, &code) in table.iter_mut().zip(&member.code_of_cell) {
                    *entry += (inverse(by_code[code as usize]) - of_intercept).max(0.0);
                }
            }
            table
        });
        // A sample of a numeric column gives its mean square well enough.
        let probe = crate::numeric::hash::scattered(self.rows, 1000);
        let precisions: Vec<f64> = (self.numerics.iter())
            .map(|numeric| {
                let xs: Vec<f64> = probe.iter().map(|&i| numeric.numbers.at(i)).collect();
                1.0 / (total * (dot(&xs, &xs) / xs.len() as f64).max(0.5))
            })
            .collect();
        let mut root_leverages = vec![0.0; self.rows];
        threads::fill_chunks(&mut root_leverages, self.work_per_row(), |start, roots| {
            let mut out = vec![1.0 / total; roots.len()];
            for (pack, table) in self.packs.iter().zip(&tables) {
                pack.add_squared(table, start, &mut out);
            }
            for (numeric, precision) in self.numerics.iter().zip(&precisions) {
                let numbers = numeric.numbers.clone();
                vectorized!(
                    for (out, &x) in out.iter_mut().zip(&numbers.values[start..]) {
                        *out += precision * numbers.read(x).powi(2);
                    }
                );
            }
            vectorized!(for (root, &leverage) in roots.iter_mut().zip(&out) {
                *root = (leverage as f32).clamp(1e-30, 1e30).sqrt();
            });
        });
        root_leverages
    }
}
