//! How rare each row is, which says how uncertain its fitted value is.

use super::Design;
use crate::numeric::linalg::{dot, sum};
use crate::numeric::threads;
use crate::vectorized;

impl Design {
    /// The root of each row's leverage per unit of weight, as if the terms were unrelated. One pass,
    /// not `q²`.
    pub fn uncertainty(&self, weights: Option<&[f64]>) -> Vec<f32> {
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
                let shared = if pack.by.is_none() { 1.0 / total } else { 0.0 };
                for (entry, &code) in table.iter_mut().zip(&member.code_of_cell) {
                    *entry += (inverse(by_code[code as usize]) - shared).max(0.0);
                }
            }
            table
        });
        // A sample of a numeric column gives its size well enough.
        let probe = crate::numeric::hash::scattered(self.rows, 1000);
        let precisions: Vec<f64> = (self.numerics.iter())
            .map(|numeric| {
                let xs: Vec<f64> = probe.iter().map(|&i| numeric.numbers.at(i)).collect();
                1.0 / (total * (dot(&xs, &xs) / xs.len() as f64).max(0.5))
            })
            .collect();
        let mut uncertainty = vec![0.0; self.rows];
        threads::fill_chunks(&mut uncertainty, self.work_per_row(), |start, roots| {
            let mut out = vec![1.0 / total; roots.len()];
            for (pack, table) in self.packs.iter().zip(&tables) {
                let rows = out.iter_mut().zip(&pack.cell_of_row[start..]);
                match &pack.by {
                    None => rows.for_each(|(out, &cell)| *out += table[cell as usize]),
                    Some(by) => (rows.zip(&by.values[start..])).for_each(|((out, &cell), &x)| {
                        *out += table[cell as usize] * by.read(x).powi(2)
                    }),
                }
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
        uncertainty
    }
}
