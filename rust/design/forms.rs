//! `x'Ax` for every row, by one look-up for each pair of packs.

use faer::Mat;

use super::{Design, Member, Pack};
use crate::numeric::linalg::add_scaled;
use crate::numeric::threads;

impl Pack {
    /// The columns, by code, in which a cell has an entry.
    fn columns_of(&self, cell: usize) -> impl Iterator<Item = usize> {
        self.members.iter().filter_map(move |member| {
            let below = member.code_of_cell[cell].checked_sub(1)?;
            Some(member.columns.start + below as usize)
        })
    }

    #[inline(always)]
    pub(super) fn size_at(&self, row: usize) -> f64 {
        self.by.as_ref().map_or(1.0, |by| by.at(row))
    }
}

impl Design {
    /// `x'Ax` for every row `x`, given a symmetric `A`.
    pub fn quadratic_forms(&self, matrix: &Mat<f64>) -> Vec<f64> {
        let mut forms = self.forms_outside_packs(matrix);
        let by_code = self.on_both_sides(matrix.clone(), Member::effects_from_coefficients);
        for (index, pack) in self.packs.iter().enumerate() {
            let mut by_cell = Mat::<f64>::zeros(self.columns(), pack.cells);
            for cell in 0..pack.cells {
                let sums = by_cell.col_as_slice_mut(cell);
                (pack.columns_of(cell))
                    .for_each(|j| add_scaled(sums, 1.0, by_code.col_as_slice(j)));
            }
            let entry = |cell: usize, other: &Pack, its: usize| -> f64 {
                other.columns_of(its).map(|j| by_cell[(j, cell)]).sum()
            };
            let own: Vec<f64> = (0..pack.cells).map(|at| entry(at, pack, at)).collect();
            threads::fill_chunks(&mut forms, 2, |start, out| {
                for (row, (out, &cell)) in
                    (start..).zip(out.iter_mut().zip(&pack.cell_of_row[start..]))
                {
                    *out += own[cell as usize] * pack.size_at(row).powi(2);
                }
            });
            for other in &self.packs[..index] {
                let pairs = (0..pack.cells).flat_map(|a| (0..other.cells).map(move |b| (a, b)));
                let table: Vec<f64> = pairs.map(|(a, b)| 2.0 * entry(a, other, b)).collect();
                threads::fill_chunks(&mut forms, 2, |start, out| {
                    let rows = (start..).zip(out.iter_mut().zip(pack.cells_with(other, start)));
                    for (row, (out, (a, b))) in rows {
                        *out += table[a * other.cells + b] * pack.size_at(row) * other.size_at(row);
                    }
                });
            }
        }
        forms
    }

    /// The products in which the intercept or a numeric column has a part.
    fn forms_outside_packs(&self, matrix: &Mat<f64>) -> Vec<f64> {
        let numerics = self
            .numerics
            .iter()
            .map(|own| (own.column, Some(&own.numbers)));
        let predictors: Vec<_> = (numerics.chain(self.intercept.map(|column| (column, None))))
            .map(|(column, numbers)| {
                let mut coef = matrix.col_as_slice(column).to_vec();
                (self.members().flat_map(|member| member.columns.clone()))
                    .for_each(|j| coef[j] *= 2.0);
                (self.predictor(&coef), numbers)
            })
            .collect();
        let mut forms = vec![0.0; self.rows];
        threads::fill_chunks(
            &mut forms,
            predictors.len() * self.work_per_row(),
            |start, out| {
                let mut along = vec![0.0; out.len()];
                for (predictor, numbers) in &predictors {
                    predictor.fill(start, &mut along);
                    for (row, (out, along)) in (start..).zip(out.iter_mut().zip(&along)) {
                        *out += along * numbers.map_or(1.0, |numbers| numbers.at(row));
                    }
                }
            },
        );
        forms
    }
}
