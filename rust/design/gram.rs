//! `X'WX` from weighted cross-tables of the codes: `n·q² + p²` operations for `q` packs, where a
//! dense design needs `n·p²`.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};

use super::products::{by_length, cells_of, runs};
use super::{Coding, Design, Numbers, Pack};
use crate::numeric::linalg::{add_scaled, sum, weights_in};
use crate::numeric::threads;
use crate::vectorized;

/// Rows of the numeric columns that are multiplied at a time.
const NUMERIC_BLOCK: usize = 512;

/// A pack's rows of the Gram matrix, by code: one full-length vector for each of its columns.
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
        self.on_both_sides(gram, super::Member::columns_from_codes)
    }

    /// Applies each factor's `convert` to its part of every row and column of a symmetric matrix.
    pub(super) fn on_both_sides(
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
    fn strip(&self, index: usize, weights: Option<&[f64]>) -> Strip {
        let (pack, count) = (&self.packs[index], self.packs.len());
        let mut by_cell = Mat::<f64>::zeros(self.columns(), pack.cells);
        // Going round the ring of packs gives every strip the same number of partners.
        let partners = (count - 1) / 2 + usize::from(count % 2 == 0 && index < count / 2);
        let (later, earlier) = (
            &self.packs[index + 1..],
            &self.packs[..(index + 1 + partners).saturating_sub(count)],
        );
        let mut tables = Vec::new();
        for partners in [&later[..partners.min(later.len())], earlier] {
            for run in runs(partners) {
                pack.cross(&partners[run], weights, &mut tables, &mut by_cell);
            }
        }
        // Each cell's sums with the numeric columns lie side by side, and are added two at a time.
        let width = self.numerics.len().next_multiple_of(2).max(2);
        let mut sums = vec![0.0; width * pack.cells];
        pack.for_carried(weights, |rows, carried| {
            let cells = || {
                (pack.cell_of_row[rows.clone()].iter())
                    .map(|&cell| cell as usize * width)
                    .zip(carried)
            };
            for (k, pair) in self.numerics.chunks(2).enumerate() {
                let (a, b) = (
                    pair[0].numbers.clone(),
                    pair[pair.len() - 1].numbers.clone(),
                );
                let values = a.values[rows.clone()].iter().zip(&b.values[rows.clone()]);
                for ((cell, weight), (&x, &z)) in cells().zip(values) {
                    let sums = &mut sums[cell + 2 * k..][..2];
                    sums[0] += weight * a.read(x);
                    sums[1] += weight * b.read(z);
                }
            }
        });
        for (cell, sums) in sums.chunks(width).enumerate() {
            (self.numerics.iter().zip(sums)).for_each(|(own, &x)| by_cell[(own.column, cell)] = x);
        }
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
                    let (xs, weights) = (
                        &numbers.values[start..][..len],
                        &weights_in(weights, start..start + len)[..len],
                    );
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
    /// Visits each chunk of rows with their weights times the number that multiplies this pack.
    fn for_carried(&self, weights: Option<&[f64]>, mut visit: impl FnMut(Range<usize>, &[f64])) {
        for rows in threads::pieces(self.cell_of_row.len(), threads::CHUNK) {
            let weights = weights_in(weights, rows.clone());
            let times_by = |by: &Numbers| -> Vec<f64> {
                (rows.clone().zip(weights))
                    .map(|(row, weight)| weight * by.at(row))
                    .collect()
            };
            let carried = self.by.as_ref().map(times_by);
            visit(rows, carried.as_deref().unwrap_or(weights));
        }
    }

    /// Each cell's weighted sum of squares.
    pub(super) fn squares(&self, weights: Option<&[f64]>) -> Vec<f64> {
        let mut squares = vec![0.0; self.cells];
        self.for_carried(weights, |rows, carried| {
            self.histogram(rows.start, carried, &mut squares)
        });
        squares
    }
}

impl Pack {
    /// Adds each cell's sums with the columns, by code, of a run of `others`. `tables` is room.
    fn cross(
        &self,
        others: &[Pack],
        weights: Option<&[f64]>,
        tables: &mut Vec<f64>,
        by_cell: &mut Mat<f64>,
    ) {
        let width: usize = others.iter().map(|other| other.cells).sum();
        // A band has few rows for tables that were sized for the whole sample.
        if self.cell_of_row.len() * others.len() < self.cells * width || !others[0].is_small() {
            return self.for_carried(weights, |rows, carried| {
                for (other, member) in others
                    .iter()
                    .flat_map(|x| x.members.iter().map(move |own| (x, own)))
                {
                    for (row, ((cell, its), weight)) in
                        (rows.start..).zip(self.cells_with(other, rows.start).zip(carried))
                    {
                        if let Some(below) = member.code_of_cell[its].checked_sub(1) {
                            by_cell[(member.columns.start + below as usize, cell)] +=
                                weight * other.size_at(row);
                        }
                    }
                }
            });
        }
        tables.clear();
        tables.resize(self.cells * width, 0.0);
        self.for_carried(weights, |rows, carried| {
            by_length!(
                others.len(),
                cross_tables(self, others, rows.start, carried, tables)
            )
        });
        for (cell, mut sums) in tables.chunks(width).enumerate() {
            for other in others {
                (other.members.iter())
                    .for_each(|own| own.add_by_code(sums, by_cell.col_as_slice_mut(cell)));
                sums = &sums[other.cells..];
            }
        }
    }
}

/// Sums the weights of the rows from `start` by the cell of `pack`, and then by that of each other.
fn cross_tables<const N: usize>(
    pack: &Pack,
    others: &[Pack],
    start: usize,
    weights: &[f64],
    tables: &mut [f64],
) {
    let (own, cells) = (
        &pack.cell_of_row[start..][..weights.len()],
        cells_of::<N>(others, start, weights.len()),
    );
    let before = |count: usize| {
        others[..count]
            .iter()
            .map(|other| other.cells)
            .sum::<usize>()
    };
    let (offsets, width): ([usize; N], _) = (std::array::from_fn(before), before(N));
    for (row, weight) in weights.iter().enumerate() {
        let first = own[row] as usize * width;
        for k in 0..N {
            tables[first + offsets[k] + cells[k][row] as usize] += weight;
        }
    }
}
