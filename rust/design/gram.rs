//! `X'WX` from weighted cross-tables of the codes: `n·q² + p²` operations for `q` packs, where a
//! dense design needs `n·p²`.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};

use super::products::{by_length, cells_of, runs};
use super::{Coding, Design, Member, Numbers, NumericColumn, Pack};
use crate::numeric::linalg::{add_scaled, sum, weights_in};
use crate::numeric::threads;
use crate::vectorized;

/// Rows of the numeric columns that are multiplied at a time.
const NUMERIC_BLOCK: usize = 512;

/// A pack's part of the Gram matrix in indicator coding: each of its columns, with its sums.
type Strip = Vec<(usize, Vec<f64>)>;

impl Design {
    /// `X'WX`, with both triangles filled. No weights means weights of 1.
    pub fn gram(&self, weights: Option<&[f64]>) -> Mat<f64> {
        assert!(weights.is_none_or(|all| all.len() == self.rows));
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
        self.on_both_sides(gram, Member::columns_from_codes)
    }

    /// `CAC'` for a symmetric `A`, where `convert` applies `C` to one factor's part of a vector. It
    /// changes a matrix between step coding and indicator coding.
    pub(super) fn on_both_sides(
        &self,
        mut matrix: Mat<f64>,
        convert: fn(&Member, &mut [f64]),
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

    /// The cross-products of one pack with itself, the intercept, the numeric columns and half of
    /// the other packs.
    fn strip(&self, index: usize, weights: Option<&[f64]>) -> Strip {
        let (pack, count) = (&self.packs[index], self.packs.len());
        let mut by_cell = Mat::<f64>::zeros(self.columns(), pack.cells);
        // Going round the ring of packs gives every strip the same number of partners.
        let partners = (count - 1) / 2 + usize::from(count % 2 == 0 && index < count / 2);
        let later = &self.packs[index + 1..];
        let earlier = &self.packs[..(index + 1 + partners).saturating_sub(count)];
        let mut tables = Vec::new();
        for partners in [&later[..partners.min(later.len())], earlier] {
            for run in runs(partners) {
                pack.cross(&partners[run], weights, &mut tables, &mut by_cell);
            }
        }
        pack.cross_numerics(&self.numerics, weights, &mut by_cell);
        let squares = pack.squares(weights);
        let totals = match pack.by {
            None => squares.clone(),
            Some(_) => {
                let mut totals = vec![0.0; pack.cells];
                for rows in threads::pieces(self.rows, threads::CHUNK) {
                    pack.histogram(rows.start, weights_in(weights, rows), &mut totals);
                }
                totals
            }
        };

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
                        if let Some(column) = earlier.column_of(cell) {
                            values[column] += squares[cell];
                        }
                    }
                }
            }
        }
        strip
    }

    /// The cross-products of the intercept and the numeric columns, in the lower triangle.
    fn numeric_gram(&self, weights: Option<&[f64]>) -> Mat<f64> {
        let count = self.numerics.len();
        let mut gram = Mat::zeros(self.columns(), self.columns());
        if let Some(intercept) = self.intercept {
            gram[(intercept, intercept)] = weights.map_or(self.rows as f64, sum);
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
                    let xs = &numbers.values[start..][..len];
                    let weights = &weights_in(weights, start..start + len)[..len];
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
}

impl Pack {
    /// Visits each chunk of rows, with each row's weight times its [multiplier](Self::multiplier).
    fn for_weighted_chunks(
        &self,
        weights: Option<&[f64]>,
        mut visit: impl FnMut(Range<usize>, &[f64]),
    ) {
        for rows in threads::pieces(self.cell_of_row.len(), threads::CHUNK) {
            let weights = weights_in(weights, rows.clone());
            let times_by = |by: &Numbers| -> Vec<f64> {
                (rows.clone().zip(weights))
                    .map(|(row, weight)| weight * by.at(row))
                    .collect()
            };
            let multiplied = self.by.as_ref().map(times_by);
            visit(rows, multiplied.as_deref().unwrap_or(weights));
        }
    }

    /// For each cell, the sum over its rows of the weight times the squared multiplier.
    pub(super) fn squares(&self, weights: Option<&[f64]>) -> Vec<f64> {
        let mut squares = vec![0.0; self.cells];
        self.for_weighted_chunks(weights, |rows, multiplied| {
            self.histogram(rows.start, multiplied, &mut squares)
        });
        squares
    }

    /// Writes each cell's cross-products with the numeric columns to its column of `by_cell`.
    fn cross_numerics(
        &self,
        numerics: &[NumericColumn],
        weights: Option<&[f64]>,
        by_cell: &mut Mat<f64>,
    ) {
        // A cell's sums lie side by side, and are added two at a time.
        let width = numerics.len().next_multiple_of(2).max(2);
        let mut sums = vec![0.0; width * self.cells];
        self.for_weighted_chunks(weights, |rows, multiplied| {
            let cells = || {
                (self.cell_of_row[rows.clone()].iter())
                    .map(|&cell| cell as usize * width)
                    .zip(multiplied)
            };
            for (k, pair) in numerics.chunks(2).enumerate() {
                let a = pair[0].numbers.clone();
                let b = pair[pair.len() - 1].numbers.clone();
                let values = a.values[rows.clone()].iter().zip(&b.values[rows.clone()]);
                for ((cell, weight), (&x, &z)) in cells().zip(values) {
                    let sums = &mut sums[cell + 2 * k..][..2];
                    sums[0] += weight * a.read(x);
                    sums[1] += weight * b.read(z);
                }
            }
        });
        for (cell, sums) in sums.chunks(width).enumerate() {
            for (numeric, &sum) in numerics.iter().zip(sums) {
                by_cell[(numeric.column, cell)] = sum;
            }
        }
    }

    /// Adds each cell's weighted cross-products with the indicator columns of `others`, which are
    /// one of the [`runs`], to its column of `by_cell`. `tables` is scratch space.
    fn cross(
        &self,
        others: &[Pack],
        weights: Option<&[f64]>,
        tables: &mut Vec<f64>,
        by_cell: &mut Mat<f64>,
    ) {
        let width: usize = others.iter().map(|other| other.cells).sum();
        // With fewer rows than table entries, as in a subsample, it is faster to skip the tables.
        if self.cell_of_row.len() * others.len() < self.cells * width || !others[0].is_small() {
            return self.for_weighted_chunks(weights, |rows, multiplied| {
                for other in others {
                    for member in &other.members {
                        let cells = self.cells_with(other, rows.start).zip(multiplied);
                        for (row, ((cell, other_cell), weight)) in (rows.start..).zip(cells) {
                            if let Some(column) = member.column_of(other_cell) {
                                by_cell[(column, cell)] += weight * other.multiplier(row);
                            }
                        }
                    }
                }
            });
        }
        tables.clear();
        tables.resize(self.cells * width, 0.0);
        self.for_weighted_chunks(weights, |rows, multiplied| {
            by_length!(
                others.len(),
                cross_tables(self, others, rows.start, multiplied, tables)
            )
        });
        for (cell, mut sums) in tables.chunks(width).enumerate() {
            for other in others {
                for member in &other.members {
                    member.add_by_code(sums, by_cell.col_as_slice_mut(cell));
                }
                sums = &sums[other.cells..];
            }
        }
    }
}

/// Adds the weights of the rows from `start` to the cross-tables of `pack` with each of `others`.
/// The tables lie side by side, with one line for each cell of `pack`.
fn cross_tables<const N: usize>(
    pack: &Pack,
    others: &[Pack],
    start: usize,
    weights: &[f64],
    tables: &mut [f64],
) {
    let lines = &pack.cell_of_row[start..][..weights.len()];
    let cells = cells_of::<N>(others, start, weights.len());
    let offset = |k: usize| -> usize { others[..k].iter().map(|other| other.cells).sum() };
    let offsets: [usize; N] = std::array::from_fn(offset);
    let width = offset(N);
    for (row, weight) in weights.iter().enumerate() {
        let first = lines[row] as usize * width;
        for k in 0..N {
            tables[first + offsets[k] + cells[k][row] as usize] += weight;
        }
    }
}
