//! How rare each row is, which says how uncertain its fitted value is.

use super::Design;
use crate::numeric::linalg::{dot, sum};
use crate::numeric::threads;
use crate::vectorized;

impl Design {
    /// Each row's leverage per unit of weight, as if the terms were unrelated. One pass, not `q²`.
    pub fn rough_leverage(&self, weights: &[f64]) -> Vec<f64> {
        let total = sum(weights);
        let inverse = |sum: f64| if sum > 0.0 { 1.0 / sum } else { 0.0 };
        let work = self.rows * self.work_per_row();
        let tables = threads::map(&self.packs, work, |pack| {
            let mut by_cell = vec![0.0; pack.cells];
            match &pack.by {
                None => pack.histogram(0, weights, &mut by_cell),
                Some(by) => {
                    let carried: Vec<f64> = (0..self.rows).map(|i| weights[i] * by.at(i)).collect();
                    pack.histogram(0, &carried, &mut by_cell);
                }
            }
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
        let mut leverage = vec![1.0 / total; self.rows];
        threads::fill_chunks(&mut leverage, self.work_per_row(), |start, out| {
            for (pack, table) in self.packs.iter().zip(&tables) {
                for (i, (out, &cell)) in out.iter_mut().zip(&pack.cell_of_row[start..]).enumerate()
                {
                    let size = pack.by.as_ref().map_or(1.0, |by| by.at(start + i));
                    *out += table[cell as usize] * size * size;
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
        });
        leverage
    }
}
