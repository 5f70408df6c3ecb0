//! `X'WX` from weighted cross-tables of the codes: `n·q² + p²` operations for `q` packs, where a
//! dense design needs `n·p²`.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};

use super::products::{TOGETHER, by_length, cells_of, runs};
use super::{Coding, Design, MAX_PACK_CELLS, Member, Numbers, NumericColumn, Pack};
use crate::numeric::linalg::{add_scaled, sum, weights_in};
use crate::numeric::threads;
use crate::vectorized;

/// Rows of the numeric columns that are multiplied at a time.
const NUMERIC_BLOCK: usize = 512;
/// The longest line of cross-tables. A window of fixed size spares each update a bounds check.
const WINDOW: usize = TOGETHER * MAX_PACK_CELLS;

/// A pack's part of the Gram matrix in indicator coding: a line of sums for each of its columns.
struct Strip {
    by_column: Vec<f64>,
    /// Sums that are still to be added up by column: a line for each cell.
    by_cell: Vec<f64>,
    length: usize,
}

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
        for (pack, strip) in self.packs.iter().zip(strips) {
            for (column, values) in pack.columns().zip(strip.chunks(self.columns().max(1))) {
                add_scaled(gram.col_as_slice_mut(column), 1.0, values);
            }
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
    fn strip(&self, index: usize, weights: Option<&[f64]>) -> Vec<f64> {
        let (pack, count) = (&self.packs[index], self.packs.len());
        let length = self.columns();
        let mut strip = Strip {
            by_column: vec![0.0; pack.columns().count() * length],
            by_cell: vec![0.0; pack.cells * length],
            length,
        };
        // Going round the ring of packs gives every strip the same number of partners.
        let partners = (count - 1) / 2 + usize::from(count % 2 == 0 && index < count / 2);
        let later = &self.packs[index + 1..];
        let earlier = &self.packs[..(index + 1 + partners).saturating_sub(count)];
        let mut tables = Vec::new();
        for partners in [&later[..partners.min(later.len())], earlier] {
            for run in runs(partners) {
                pack.cross(&partners[run], weights, &mut tables, &mut strip);
            }
        }
        pack.cross_numerics(&self.numerics, weights, &mut strip);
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

        pack.for_columns_of_cells(|member, cell, place| {
            let values = &mut strip.by_column[place * length..][..length];
            add_scaled(values, 1.0, &strip.by_cell[cell * length..][..length]);
            if let Some(intercept) = self.intercept {
                values[intercept] += totals[cell];
            }
            let earlier = pack.members.iter().take_while(|m| m.term != member.term);
            for column in earlier.chain([member]).filter_map(|m| m.column_of(cell)) {
                values[column] += squares[cell];
            }
        });
        strip.by_column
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
    fn columns(&self) -> impl Iterator<Item = usize> {
        self.members.iter().flat_map(|x| x.columns.clone())
    }

    /// Visits each member and cell that have an indicator, with its place among [`Self::columns`].
    fn for_columns_of_cells(&self, mut visit: impl FnMut(&Member, usize, usize)) {
        let mut first = 0;
        for member in &self.members {
            for (cell, &code) in member.code_of_cell.iter().enumerate() {
                if code > 0 {
                    visit(member, cell, first + code as usize - 1);
                }
            }
            first += member.columns.len();
        }
    }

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

    /// Writes each cell's cross-products with the numeric columns.
    fn cross_numerics(
        &self,
        numerics: &[NumericColumn],
        weights: Option<&[f64]>,
        strip: &mut Strip,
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
                strip.by_cell[cell * strip.length + numeric.column] = sum;
            }
        }
    }

    /// Adds the weighted cross-products with the indicator columns of `others`, which are one of the
    /// [`runs`]. `tables` is scratch space.
    fn cross(
        &self,
        others: &[Pack],
        weights: Option<&[f64]>,
        tables: &mut Vec<f64>,
        strip: &mut Strip,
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
                                strip.by_cell[cell * strip.length + column] +=
                                    weight * other.multiplier(row);
                            }
                        }
                    }
                }
            });
        }
        tables.clear();
        tables.resize(self.cells * width + WINDOW, 0.0);
        self.for_weighted_chunks(weights, |rows, multiplied| {
            by_length!(
                others.len(),
                cross_tables(self, others, rows.start, multiplied, tables)
            )
        });
        // Whole lines add up as vectors, so this pack's side is reduced to columns first.
        let mut lines = vec![0.0; self.columns().count() * width];
        self.for_columns_of_cells(|_, cell, place| {
            add_scaled(
                &mut lines[place * width..][..width],
                1.0,
                &tables[cell * width..][..width],
            );
        });
        for (mut sums, out) in lines
            .chunks(width)
            .zip(strip.by_column.chunks_mut(strip.length))
        {
            for other in others {
                for member in &other.members {
                    member.add_by_code(sums, out);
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
    let offsets: [usize; N] = std::array::from_fn(|k| offset(k).min(WINDOW - MAX_PACK_CELLS));
    let width = offset(N);
    for (row, weight) in weights.iter().enumerate() {
        let line = tables[lines[row] as usize * width..].first_chunk_mut::<WINDOW>();
        let line = line.expect("it is padded");
        for k in 0..N {
            line[offsets[k] + cells[k][row] as usize % MAX_PACK_CELLS] += weight;
        }
    }
}
