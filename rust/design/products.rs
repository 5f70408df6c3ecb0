//! `Xβ` by table look-up and `X'v` by histogram: one operation per pack and row, however many
//! columns the pack stands for.

use std::ops::Range;

use super::{Coding, Design, MAX_PACK_CELLS, Member, Pack};
use crate::numeric::linalg::{add_up, sum, sum_pairs};
use crate::numeric::threads::{self, BLOCK};
use crate::vectorized;

/// Small packs are handled this many in one pass: that saves reads and writes of the rows' values,
/// and an addition to one table fills the wait for the last one to another.
pub(super) const TOGETHER: usize = 4;

/// A value for each cell of a small pack. Its fixed size spares every look-up a check.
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

#[inline(always)]
pub(super) fn cells_of<const N: usize>(packs: &[Pack], start: usize, len: usize) -> [&[u16]; N] {
    std::array::from_fn(|k| &packs[k].cell_of_row[start..][..len])
}

fn look_up<const N: usize>(packs: &[Pack], tables: &[Vec<f64>], start: usize, out: &mut [f64]) {
    let cells = cells_of::<N>(packs, start, out.len());
    let tables: [&SmallTable; N] =
        std::array::from_fn(|k| tables[k].first_chunk().expect("it is padded"));
    for (row, out) in out.iter_mut().enumerate() {
        let value = |k: usize| tables[k][cells[k][row] as usize % MAX_PACK_CELLS];
        *out += (1..N).fold(value(0), |total, k| total + value(k));
    }
}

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

/// The places of runs of small packs, and of each other pack alone.
pub(super) fn runs(packs: &[Pack]) -> impl Iterator<Item = Range<usize>> {
    let runs = packs.chunk_by(|a, b| a.is_small() && b.is_small());
    runs.flat_map(|run| run.chunks(run.len().div_ceil(run.len().div_ceil(TOGETHER))))
        .scan(0, |end, run| {
            *end += run.len();
            Some(*end - run.len()..*end)
        })
}

impl Member {
    /// Turns coefficients into the effects of codes `1..`, in place.
    pub(super) fn effects_from_coefficients(&self, values: &mut [f64]) {
        if self.coding == Coding::Steps {
            for j in 1..values.len() {
                values[j] += values[j - 1];
            }
        }
    }

    /// Turns sums over the rows of codes `1..` into sums over columns, in place.
    pub(super) fn columns_from_codes(&self, values: &mut [f64]) {
        if self.coding == Coding::Steps {
            for j in (1..values.len()).rev() {
                values[j - 1] += values[j];
            }
        }
    }

    /// Adds sums per cell to the sums per code that stand in this member's columns of `out`.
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

    /// Adds `values`, which belong to the rows from `start`, to their cells.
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

/// Coefficients laid out as one table of effects per pack.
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

/// `X'v` gathered a run of rows at a time.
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

    pub fn finish(mut self) -> Vec<f64> {
        for (pack, by_cell) in self.design.packs.iter().zip(&self.by_cell) {
            for member in &pack.members {
                member.add_by_code(by_cell, &mut self.by_column);
                member.columns_from_codes(&mut self.by_column[member.columns.clone()]);
            }
        }
        self.by_column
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

    /// Visits one entry per term of a row, a step-coded factor's being its highest step.
    #[inline(always)]
    pub(super) fn entries(&self, row: usize, mut visit: impl FnMut(Option<&Member>, usize, f64)) {
        if let Some(column) = self.intercept {
            visit(None, column, 1.0);
        }
        for numeric in &self.numerics {
            visit(None, numeric.column, numeric.numbers.at(row));
        }
        for pack in &self.packs {
            let cell = pack.cell_of_row[row] as usize;
            let value = pack.by.as_ref().map_or(1.0, |by| by.at(row));
            for member in &pack.members {
                let code = member.code_of_cell[cell] as usize;
                if code > 0 {
                    visit(Some(member), member.columns.start + code - 1, value);
                }
            }
        }
    }

    /// As `add_row`, but faster for many rows: `out` is by code until [`Self::codes_to_columns`].
    pub fn add_codes(&self, row: usize, scale: f64, out: &mut [f64]) {
        self.entries(row, |_, column, value| out[column] += scale * value);
    }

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
