//! `Xβ` by table look-up and `X'v` by histogram: one operation per pack and row, however many
//! columns the pack stands for.

use std::ops::Range;

use super::{Coding, Design, MAX_PACK_CELLS, Member, Pack};
use crate::numeric::linalg::{add_scaled, add_up, sum, sum_pairs};
use crate::numeric::threads::{self, BLOCK};
use crate::vectorized;

/// This many small packs are handled in one pass. That saves reads and writes of the rows' values,
/// and lets the processor add to several tables at once.
pub(super) const TOGETHER: usize = 4;

/// A value for each cell of a small pack. Its fixed size spares every look-up a bounds check.
type SmallTable = [f64; MAX_PACK_CELLS];

/// Calls a function that is generic over the length of a run of at most [`TOGETHER`] packs.
macro_rules! by_length {
    ($length:expr, $function:ident($($argument:expr),*)) => {
        match $length {
            1 => $function::<1>($($argument),*),
            2 => $function::<2>($($argument),*),
            3 => $function::<3>($($argument),*),
            _ => $function::<4>($($argument),*),
        }
    };
}
pub(super) use by_length;

/// The cells of `len` rows from `start`, in each of `N` packs.
#[inline(always)]
pub(super) fn cells_of<const N: usize>(packs: &[Pack], start: usize, len: usize) -> [&[u16]; N] {
    std::array::from_fn(|k| &packs[k].cell_of_row[start..][..len])
}

/// Adds to `out`, for each row from `start`, its cell's entry in the table of each of `N` packs.
fn look_up<const N: usize>(packs: &[Pack], tables: &[Vec<f64>], start: usize, out: &mut [f64]) {
    let cells = cells_of::<N>(packs, start, out.len());
    let tables: [&SmallTable; N] =
        std::array::from_fn(|k| tables[k].first_chunk().expect("it is padded"));
    for (row, out) in out.iter_mut().enumerate() {
        let value = |k: usize| tables[k][cells[k][row] as usize % MAX_PACK_CELLS];
        *out += (1..N).fold(value(0), |total, k| total + value(k));
    }
}

/// Adds the value of each row from `start` to its cell's entry in the table of each of `N` packs.
fn histograms<const N: usize>(
    packs: &[Pack],
    tables: &mut [Vec<f64>],
    start: usize,
    values: &[f64],
) {
    let cells = cells_of::<N>(packs, start, values.len());
    let mut tables = tables
        .iter_mut()
        .map(|table| table.first_chunk_mut().expect("it is padded"));
    let tables: [&mut SmallTable; N] = std::array::from_fn(|_| tables.next().expect("there are N"));
    for (row, value) in values.iter().enumerate() {
        for k in 0..N {
            tables[k][cells[k][row] as usize % MAX_PACK_CELLS] += value;
        }
    }
}

/// The ranges of packs that share a pass: up to [`TOGETHER`] small neighbours, or one other pack.
pub(super) fn runs(packs: &[Pack]) -> impl Iterator<Item = Range<usize>> {
    let runs = packs.chunk_by(|a, b| a.is_small() && b.is_small());
    runs.flat_map(|run| run.chunks(run.len().div_ceil(run.len().div_ceil(TOGETHER))))
        .scan(0, |end, run| {
            *end += run.len();
            Some(*end - run.len()..*end)
        })
}

impl Member {
    /// The indicator column that is 1 in this cell. Code 0 has none.
    #[inline(always)]
    pub(super) fn column_of(&self, cell: usize) -> Option<usize> {
        let offset = self.code_of_cell[cell].checked_sub(1)?;
        Some(self.columns.start + offset as usize)
    }

    /// Turns coefficients into the effects of codes `1..`, in place: steps are summed cumulatively.
    pub(super) fn effects_from_coefficients(&self, values: &mut [f64]) {
        if self.coding == Coding::Steps {
            for j in 1..values.len() {
                values[j] += values[j - 1];
            }
        }
    }

    /// Turns sums over the rows of each code `1..` into sums over each column, in place.
    pub(super) fn columns_from_codes(&self, values: &mut [f64]) {
        if self.coding == Coding::Steps {
            for j in (1..values.len()).rev() {
                values[j - 1] += values[j];
            }
        }
    }

    /// Adds each cell's sum to the entry of `out` for this member's indicator column in that cell.
    pub(super) fn add_by_code(&self, by_cell: &[f64], out: &mut [f64]) {
        for (&code, value) in self.code_of_cell.iter().zip(by_cell) {
            if code > 0 {
                out[self.columns.start + code as usize - 1] += value;
            }
        }
    }
}

impl Pack {
    pub(super) fn is_small(&self) -> bool {
        self.by.is_none() && self.cells <= MAX_PACK_CELLS
    }

    /// The number that multiplies this row's entries: its value of `by`, or 1.
    #[inline(always)]
    pub(super) fn multiplier(&self, row: usize) -> f64 {
        self.by.as_ref().map_or(1.0, |by| by.at(row))
    }

    /// Adds to `out`, for each row from `start`, its cell's entry times its squared multiplier.
    pub(super) fn add_squared(&self, table: &[f64], start: usize, out: &mut [f64]) {
        let rows = out.iter_mut().zip(&self.cell_of_row[start..]);
        match &self.by {
            None => rows.for_each(|(out, &cell)| *out += table[cell as usize]),
            Some(by) => (rows.zip(&by.values[start..]))
                .for_each(|((out, &cell), &x)| *out += table[cell as usize] * by.read(x).powi(2)),
        }
    }

    /// A zero for each cell, padded to a [`SmallTable`].
    fn table(&self) -> Vec<f64> {
        vec![0.0; self.cells.max(MAX_PACK_CELLS)]
    }

    /// The cell of each row from `start`, in this pack and in `other`.
    #[inline(always)]
    pub(super) fn cells_with(
        &self,
        other: &Self,
        start: usize,
    ) -> impl Iterator<Item = (usize, usize)> {
        let pairs = self.cell_of_row[start..]
            .iter()
            .zip(&other.cell_of_row[start..]);
        pairs.map(|(&a, &b)| (a as usize, b as usize))
    }

    /// Adds the value of each row from `start`, times its multiplier, to its cell's sum.
    pub(super) fn histogram(&self, start: usize, values: &[f64], by_cell: &mut [f64]) {
        let cells = &self.cell_of_row[start..start + values.len()];
        match &self.by {
            None => {
                for (&cell, value) in cells.iter().zip(values) {
                    by_cell[cell as usize] += value;
                }
            }
            Some(by) => {
                for ((&cell, value), &x) in cells.iter().zip(values).zip(&by.values[start..]) {
                    by_cell[cell as usize] += value * by.read(x);
                }
            }
        }
    }
}

/// The linear predictor `Xβ`, with `β` laid out as one table of effects per pack.
pub struct Predictor<'a> {
    design: &'a Design,
    constant: f64,
    tables: Vec<Vec<f64>>,
    slopes: Vec<f64>,
}

impl Predictor<'_> {
    /// Writes the fitted values of the rows from `start`.
    pub fn fill(&self, start: usize, out: &mut [f64]) {
        for (index, block) in out.chunks_mut(BLOCK).enumerate() {
            self.fill_block(start + index * BLOCK, block);
        }
    }

    fn fill_block(&self, start: usize, out: &mut [f64]) {
        out.fill(self.constant);
        for run in runs(&self.design.packs) {
            let (packs, tables) = (&self.design.packs[run.clone()], &self.tables[run]);
            let (pack, table) = (&packs[0], tables[0].as_slice());
            if pack.is_small() {
                by_length!(packs.len(), look_up(packs, tables, start, out));
                continue;
            }
            let rows = out.iter_mut().zip(&pack.cell_of_row[start..]);
            match &pack.by {
                None => rows.for_each(|(out, &cell)| *out += table[cell as usize]),
                Some(by) => (rows.zip(&by.values[start..]))
                    .for_each(|((out, &cell), &x)| *out += table[cell as usize] * by.read(x)),
            }
        }
        for (numeric, &slope) in self.design.numerics.iter().zip(&self.slopes) {
            let (values, shift) = (&numeric.numbers.values[start..], numeric.numbers.shift);
            vectorized!(for (out, x) in out.iter_mut().zip(values) {
                *out += (x - shift) * slope;
            });
        }
    }
}

/// `X'v`, accumulated over blocks of rows.
pub struct ColumnSums<'a> {
    design: &'a Design,
    by_cell: Vec<Vec<f64>>,
    by_column: Vec<f64>,
}

impl ColumnSums<'_> {
    /// Adds the rows from `start`, each times its value.
    pub fn add(&mut self, start: usize, values: &[f64]) {
        for run in runs(&self.design.packs) {
            let (packs, tables) = (&self.design.packs[run.clone()], &mut self.by_cell[run]);
            match packs[0].is_small() {
                true => by_length!(packs.len(), histograms(packs, tables, start, values)),
                false => packs[0].histogram(start, values, &mut tables[0]),
            }
        }
        for numeric in &self.design.numerics {
            let (numbers, shift) = (&numeric.numbers, numeric.numbers.shift);
            let xs = &numbers.values[start..];
            let total = vectorized!(sum_pairs(values, xs, |value, x| value * (x - shift)));
            self.by_column[numeric.column] += total * numbers.scale;
        }
        if let Some(column) = self.design.intercept {
            self.by_column[column] += sum(values);
        }
    }

    /// In indicator coding.
    fn by_code(mut self) -> Vec<f64> {
        for (pack, by_cell) in self.design.packs.iter().zip(&self.by_cell) {
            (pack.members.iter())
                .for_each(|member| member.add_by_code(by_cell, &mut self.by_column));
        }
        self.by_column
    }

    pub fn finish(self) -> Vec<f64> {
        let (design, mut sums) = (self.design, self.by_code());
        design.codes_to_columns(&mut sums);
        sums
    }
}

impl Design {
    pub fn predictor(&self, coef: &[f64]) -> Predictor<'_> {
        assert_eq!(coef.len(), self.columns());
        let mut effects = Vec::new();
        let table = |pack: &Pack| {
            let mut table = pack.table();
            for member in &pack.members {
                effects.clear();
                effects.push(0.0);
                effects.extend(&coef[member.columns.clone()]);
                member.effects_from_coefficients(&mut effects[1..]);
                for (total, &code) in table.iter_mut().zip(&member.code_of_cell) {
                    *total += effects[code as usize];
                }
            }
            table
        };
        Predictor {
            design: self,
            constant: self.intercept.map_or(0.0, |column| coef[column]),
            tables: self.packs.iter().map(table).collect(),
            slopes: (self.numerics.iter())
                .map(|numeric| coef[numeric.column] * numeric.numbers.scale)
                .collect(),
        }
    }

    pub fn column_sums(&self) -> ColumnSums<'_> {
        ColumnSums {
            design: self,
            by_cell: self.packs.iter().map(Pack::table).collect(),
            by_column: vec![0.0; self.columns()],
        }
    }

    /// `Xβ`.
    pub fn times(&self, coef: &[f64]) -> Vec<f64> {
        let mut fitted = vec![0.0; self.rows];
        self.times_into(coef, &mut fitted);
        fitted
    }

    pub fn times_into(&self, coef: &[f64], out: &mut [f64]) {
        assert_eq!(out.len(), self.rows);
        let predictor = self.predictor(coef);
        threads::fill_chunks(out, self.work_per_row(), |start, chunk| {
            predictor.fill(start, chunk)
        });
    }

    /// `X'v`.
    pub fn transpose_times(&self, values: &[f64]) -> Vec<f64> {
        assert_eq!(values.len(), self.rows);
        let parts = threads::map_chunks(self.rows, self.work_per_row(), |rows| {
            let mut sums = self.column_sums();
            sums.add(rows.start, &values[rows]);
            sums.finish()
        });
        add_up(self.columns(), parts)
    }

    /// Visits a row's entries in indicator coding: the factor if any, the column and the value.
    #[inline(always)]
    fn entries(&self, row: usize, mut visit: impl FnMut(Option<&Member>, usize, f64)) {
        if let Some(column) = self.intercept {
            visit(None, column, 1.0);
        }
        for numeric in &self.numerics {
            visit(None, numeric.column, numeric.numbers.at(row));
        }
        for pack in &self.packs {
            let cell = pack.cell_of_row[row] as usize;
            let value = pack.multiplier(row);
            for member in &pack.members {
                if let Some(column) = member.column_of(cell) {
                    visit(Some(member), column, value);
                }
            }
        }
    }

    /// [`Self::add_row`] in indicator coding, which is faster. End with [`Self::codes_to_columns`].
    pub fn add_codes(&self, row: usize, scale: f64, out: &mut [f64]) {
        self.entries(row, |_, column, value| out[column] += scale * value);
    }

    /// [`Self::add_codes`] for the rows from `start`, each times its value.
    pub fn add_codes_from(&self, start: usize, values: &[f64], out: &mut [f64]) {
        // Summing by cell first pays once there are not far fewer rows than cells.
        if 4 * values.len()
            < self
                .packs
                .iter()
                .map(|pack| pack.cells)
                .sum::<usize>()
                .max(64)
        {
            return (values.iter().zip(start..)).for_each(|(&x, row)| self.add_codes(row, x, out));
        }
        let mut sums = self.column_sums();
        sums.add(start, values);
        add_scaled(out, 1.0, &sums.by_code());
    }

    /// Turns sums in indicator coding into sums over the design's columns.
    pub fn codes_to_columns(&self, sums: &mut [f64]) {
        self.members()
            .for_each(|member| member.columns_from_codes(&mut sums[member.columns.clone()]));
    }

    /// `out += scale * x`, for one row `x`.
    pub fn add_row(&self, row: usize, scale: f64, out: &mut [f64]) {
        self.entries(row, |member, column, value| {
            let first = match member {
                Some(member) if member.coding == Coding::Steps => member.columns.start,
                _ => column,
            };
            for out in &mut out[first..=column] {
                *out += scale * value;
            }
        });
    }

    /// One row, written out.
    pub fn row(&self, row: usize) -> Vec<f64> {
        let mut dense = vec![0.0; self.columns()];
        self.add_row(row, 1.0, &mut dense);
        dense
    }
}
