//! `x'Ax` for every row, by one look-up for each pair of packs.

use faer::Mat;

use super::{Design, Member, Pack};
use crate::numeric::linalg::add_scaled;
use crate::numeric::threads;

impl Pack {
    /// The indicator columns that are 1 in this cell.
    fn columns_of(&self, cell: usize) -> impl Iterator<Item = usize> {
        (self.members.iter()).filter_map(move |member| member.column_of(cell))
    }
}

impl Design {
    /// `x'Ax` for every row `x`, given a symmetric `A`.
    pub fn quadratic_forms(&self, matrix: &Mat<f64>) -> Vec<f64> {
        let mut forms = self.forms_outside_packs(matrix);
        // The matrix that gives the same form when every factor is coded by indicators.
        let by_code = self.on_both_sides(matrix.clone(), Member::effects_from_coefficients);
        for (index, pack) in self.packs.iter().enumerate() {
            let mut by_cell = Mat::<f64>::zeros(self.columns(), pack.cells);
            for cell in 0..pack.cells {
                let sums = by_cell.col_as_slice_mut(cell);
                (pack.columns_of(cell))
                    .for_each(|j| add_scaled(sums, 1.0, by_code.col_as_slice(j)));
            }
            let entry = |cell: usize, other: &Pack, other_cell: usize| -> f64 {
                other
                    .columns_of(other_cell)
                    .map(|j| by_cell[(j, cell)])
                    .sum()
            };
            let diagonal: Vec<f64> = (0..pack.cells).map(|a| entry(a, pack, a)).collect();
            threads::fill_chunks(&mut forms, 2, |start, out| {
                pack.add_squared(&diagonal, start, out)
            });
            for other in &self.packs[..index] {
                let pairs = (0..pack.cells).flat_map(|a| (0..other.cells).map(move |b| (a, b)));
                let table: Vec<f64> = pairs.map(|(a, b)| 2.0 * entry(a, other, b)).collect();
                threads::fill_chunks(&mut forms, 2, |start, out| {
                    let rows = (start..).zip(out.iter_mut().zip(pack.cells_with(other, start)));
                    for (row, (out, (a, b))) in rows {
                        *out += table[a * other.cells + b]
                            * pack.multiplier(row)
                            * other.multiplier(row);
                    }
                });
            }
        }
        forms
    }

    /// The terms of `x'Ax` that involve the intercept or a numeric column.
    fn forms_outside_packs(&self, matrix: &Mat<f64>) -> Vec<f64> {
        let numerics =
            (self.numerics.iter()).map(|numeric| (numeric.column, Some(&numeric.numbers)));
        let predictors: Vec<_> = (numerics.chain(self.intercept.map(|column| (column, None))))
            .map(|(column, numbers)| {
                let mut coef = matrix.col_as_slice(column).to_vec();
                (self.members().flat_map(|member| member.columns.clone()))
                    .for_each(|j| coef[j] *= 2.0);
                (self.predictor(&coef), numbers)
            })
            .collect();
        let mut forms = vec![0.0; self.rows];
        let work = predictors.len() * self.work_per_row();
        threads::fill_chunks(&mut forms, work, |start, out| {
            let mut products = vec![0.0; out.len()];
            for (predictor, numbers) in &predictors {
                predictor.fill(start, &mut products);
                for (row, (out, product)) in (start..).zip(out.iter_mut().zip(&products)) {
                    *out += product * numbers.map_or(1.0, |numbers| numbers.at(row));
                }
            }
        });
        forms
    }
}
