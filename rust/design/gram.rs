//! `X'WX` from weighted cross-tables of the codes: `n·q² + p²` operations for `q` packs, where a
//! dense design needs `n·p²`.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};

use super::{Coding, Design, Pack};
use crate::numeric::linalg::{add_scaled, sum};
use crate::numeric::threads;
use crate::vectorized;

/// Rows of the numeric columns that are multiplied at a time.
const NUMERIC_BLOCK: usize = 512;

/// A pack's rows of the Gram matrix, by code: one full-length vector for each of its columns.
type Strip = Vec<(usize, Vec<f64>)>;

impl Design {
    /// `X'WX`, with both triangles filled. No weights means weights of 1.
    pub fn gram(&self, weights: Option<&[f64]>) -> Mat<f64> {
        let ones;
        let weights = match weights {
            Some(weights) => weights,
            None => {
                ones = vec![1.0; self.rows];
                &ones
            }
        };
        assert_eq!(weights.len(), self.rows);
        let work = self.rows * self.work_per_row().pow(2) / 2;
        let (strips, mut gram) = threads::join(
            work,
            || threads::map(0..self.packs.len(), work, |pack| self.strip(pack, weights)),
            || self.numeric_gram(weights),
        );
        // Each pair of columns was summed on one side of the diagonal only.
        for (column, values) in strips.into_iter().flatten() {
            add_scaled(gram.col_as_slice_mut(column), 1.0, &values);
        }
        for j in 0..gram.ncols() {
            for i in 0..j {
                gram[(i, j)] += gram[(j, i)];
                gram[(j, i)] = gram[(i, j)];
            }
        }
        self.on_both_sides(gram, super::Member::columns_from_codes)
    }

    /// Applies each factor's `convert` to its part of every row and column of a symmetric matrix.
    fn on_both_sides(
        &self,
        mut matrix: Mat<f64>,
        convert: fn(&super::Member, &mut [f64]),
    ) -> Mat<f64> {
        if self.members().all(|m| m.coding == Coding::Indicators) {
            return matrix;
        }
        for side in 0..2 {
            for j in 0..matrix.ncols() {
                let column = matrix.col_as_slice_mut(j);
                for member in self.members() {
                    convert(member, &mut column[member.columns.clone()]);
                }
            }
            if side == 0 {
                matrix = matrix.transpose().to_owned();
            }
        }
        matrix
    }

    /// One pack against itself, the intercept, the numeric columns and half of the other packs.
    fn strip(&self, index: usize, weights: &[f64]) -> Strip {
        let (pack, count) = (&self.packs[index], self.packs.len());
        let mut by_cell = Mat::<f64>::zeros(self.columns(), pack.cells);
        let times_by: Option<Vec<f64>> =
            (pack.by.as_ref()).map(|by| (0..self.rows).map(|i| weights[i] * by.at(i)).collect());
        let carried = times_by.as_deref().unwrap_or(weights);

        // Going round the ring of packs gives every strip the same number of partners.
        let partners = (count - 1) / 2 + usize::from(count % 2 == 0 && index < count / 2);
        let mut table = Vec::new();
        for offset in 1..=partners {
            let other = &self.packs[(index + offset) % count];
            cross_table(pack, other, carried, &mut table);
            for (cell, sums) in table.chunks(other.cells).enumerate() {
                for member in &other.members {
                    member.add_by_code(sums, by_cell.col_as_slice_mut(cell));
                }
            }
        }
        for numeric in &self.numerics {
            let mut sums = vec![0.0; pack.cells];
            let rows = pack.cell_of_row.iter().zip(carried);
            for ((&cell, weight), &x) in rows.zip(numeric.numbers.values.iter()) {
                sums[cell as usize] += weight * numeric.numbers.read(x);
            }
            for (cell, total) in sums.into_iter().enumerate() {
                by_cell[(numeric.column, cell)] = total;
            }
        }
        let mut squares = vec![0.0; pack.cells];
        pack.histogram(0, carried, &mut squares);
        let mut totals = squares.clone();
        if pack.by.is_some() {
            totals.fill(0.0);
            pack.histogram(0, weights, &mut totals);
        }

        let mut strip = Strip::new();
        for member in &pack.members {
            let first = strip.len();
            strip.extend((member.columns.clone()).map(|j| (j, vec![0.0; self.columns()])));
            for (cell, &code) in member.code_of_cell.iter().enumerate() {
                if code > 0 {
                    let (column, values) = &mut strip[first + code as usize - 1];
                    add_scaled(values, 1.0, by_cell.col_as_slice(cell));
                    values[*column] += squares[cell];
                    if let Some(intercept) = self.intercept {
                        values[intercept] += totals[cell];
                    }
                    for earlier in pack.members.iter().take_while(|m| m.term != member.term) {
                        if let Some(below) = earlier.code_of_cell[cell].checked_sub(1) {
                            values[earlier.columns.start + below as usize] += squares[cell];
                        }
                    }
                }
            }
        }
        strip
    }

    /// The intercept and the numeric columns against each other, in the lower triangle.
    fn numeric_gram(&self, weights: &[f64]) -> Mat<f64> {
        let count = self.numerics.len();
        let mut gram = Mat::zeros(self.columns(), self.columns());
        if let Some(intercept) = self.intercept {
            gram[(intercept, intercept)] = sum(weights);
        }
        if count == 0 {
            return gram;
        }
        let pieces = threads::pieces(self.rows, threads::CHUNK.max(self.rows / 16));
        let parts = threads::map(pieces, self.rows * count * count, |rows| {
            let mut products = Mat::<f64>::zeros(count, count);
            let mut totals = vec![0.0; count];
            let mut plain = Mat::<f64>::zeros(NUMERIC_BLOCK.min(rows.len()), count);
            let mut weighted = plain.clone();
            for block in threads::pieces(rows.len(), NUMERIC_BLOCK) {
                let (start, len) = (rows.start + block.start, block.len());
                for (k, numeric) in self.numerics.iter().enumerate() {
                    let numbers = numeric.numbers.clone();
                    let plain = &mut plain.col_as_slice_mut(k)[..len];
                    let weighted = &mut weighted.col_as_slice_mut(k)[..len];
                    let (xs, weights) = (&numbers.values[start..][..len], &weights[start..][..len]);
                    vectorized!(for i in 0..len {
                        plain[i] = numbers.read(xs[i]);
                        weighted[i] = plain[i] * weights[i];
                    });
                    totals[k] += sum(weighted);
                }
                let (left, right) = (plain.subrows(0, len).transpose(), weighted.subrows(0, len));
                matmul(&mut products, Accum::Add, left, right, 1.0, Par::Seq);
            }
            (products, totals)
        });
        for (products, totals) in parts {
            for (k, numeric) in self.numerics.iter().enumerate() {
                for (l, earlier) in self.numerics[..=k].iter().enumerate() {
                    gram[(numeric.column, earlier.column)] += products[(k, l)];
                }
                if let Some(intercept) = self.intercept {
                    gram[(numeric.column, intercept)] += totals[k];
                }
            }
        }
        gram
    }

    /// `x'Ax` for every row `x`, given a symmetric `A`.
    pub fn quadratic_forms(&self, matrix: &Mat<f64>) -> Vec<f64> {
        let by_code = self.on_both_sides(matrix.clone(), super::Member::effects_from_coefficients);
        let mut forms = vec![0.0; self.rows];
        threads::fill_chunks(&mut forms, self.term_columns.len().pow(2), |start, out| {
            let mut seen: Vec<(usize, f64)> = Vec::new();
            for (offset, form) in out.iter_mut().enumerate() {
                seen.clear();
                self.entries(start + offset, |_, column, value| {
                    let entries = by_code.col_as_slice(column);
                    let earlier: f64 = seen.iter().map(|&(j, x)| entries[j] * x).sum();
                    *form += value * (2.0 * earlier + value * entries[column]);
                    seen.push((column, value));
                });
            }
        });
        forms
    }
}

/// Sums `weights` over the rows in each pair of cells, `second`'s cell running fastest.
fn cross_table(first: &Pack, second: &Pack, weights: &[f64], table: &mut Vec<f64>) {
    table.clear();
    table.resize(first.cells * second.cells, 0.0);
    let (table, stride) = (table.as_mut_slice(), second.cells);
    let rows = (first.cells_with(second, 0).map(|(a, b)| a * stride + b)).zip(weights);
    match &second.by {
        None => rows.for_each(|(cell, weight)| table[cell] += weight),
        Some(by) => (rows.zip(by.values.iter()))
            .for_each(|((cell, weight), &x)| table[cell] += weight * by.read(x)),
    }
}
