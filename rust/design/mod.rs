//! A design matrix that is never written out.
//!
//! A factor stays one column of small integers, and neighbouring factors with few levels share one
//! combined code. Such a set of factors is a *pack*, each factor is a *member* of it, and each
//! combination of their levels is a *cell*. A product with the design is then one table look-up per
//! pack and row.

mod codes;
mod forms;
mod gram;
mod leverage;
mod products;
mod reshape;
mod scaling;
mod table;
#[cfg(test)]
pub(crate) mod tests;

use std::ops::Range;
use std::sync::Arc;

pub use codes::Codes;
pub use products::{ColumnSums, Predictor};
pub use reshape::Grouping;
pub use scaling::Scaling;
pub use table::{Cells, Column, Side, Table, TermPlan};

use crate::Result;
use crate::error::require;
use crate::numeric::linalg::largest_magnitude;

/// Only shrinking can start from more. The solvers hold a few matrices of columns by columns, 200 MB each at this size.
pub const MAX_COLUMNS: usize = 5000;
/// The cross-table of two packs of this many cells still fits the processor's cache.
const MAX_PACK_CELLS: usize = 128;

/// Squares and sums of numbers up to this size cannot overflow.
const LARGEST: f64 = 1e150;

pub(crate) fn require_finite(values: &[f64], rows: usize, what: &str) -> Result<()> {
    require(
        values.len() == rows,
        format_args!("{what} has {} values for {rows} rows", values.len()),
    )?;
    require(
        largest_magnitude(values) <= LARGEST,
        format_args!("{what} has a value that is missing, infinite or beyond {LARGEST:e}"),
    )
}

/// How the codes `0..=columns` of a factor stand for columns. Code 0 is a row of zeros.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Coding {
    /// Column `j` is `code >= j`, so its coefficient is the step up from the level below.
    Steps,
    /// Column `j` is `code == j`.
    Indicators,
}

/// The columns of one term of a formula.
#[derive(Debug, Clone)]
pub enum Term {
    Intercept,
    Numeric(Arc<Vec<f64>>),
    /// One step of an ordinal, where the rows are combinations of its levels.
    Step(Arc<Vec<f64>>),
    Factor {
        codes: Codes,
        columns: usize,
        coding: Coding,
        /// Multiplies every column: a slope per level.
        by: Option<Arc<Vec<f64>>>,
    },
    /// Parts of one term, side by side.
    Several(Vec<Term>),
}

/// Numbers read as `(value - shift) * scale`, so that standardising copies nothing.
#[derive(Debug, Clone)]
struct Numbers {
    values: Arc<Vec<f64>>,
    shift: f64,
    scale: f64,
}

impl Numbers {
    fn new(values: Arc<Vec<f64>>) -> Self {
        Self {
            values,
            shift: 0.0,
            scale: 1.0,
        }
    }

    #[inline(always)]
    fn read(&self, value: f64) -> f64 {
        (value - self.shift) * self.scale
    }

    #[inline(always)]
    fn at(&self, row: usize) -> f64 {
        self.read(self.values[row])
    }
}

/// One factor of a pack.
#[derive(Debug, Clone)]
struct Member {
    term: usize,
    columns: Range<usize>,
    coding: Coding,
    code_of_cell: Vec<u16>,
}

/// Factors that share one code for each row.
#[derive(Debug, Clone)]
struct Pack {
    cell_of_row: Arc<Vec<u16>>,
    cells: usize,
    /// Multiplies every column. A pack that has it has one member.
    by: Option<Numbers>,
    members: Vec<Member>,
}

#[derive(Debug, Clone)]
struct NumericColumn {
    term: usize,
    column: usize,
    numbers: Numbers,
    is_step: bool,
}

/// Terms side by side. Cloning shares the rows.
#[derive(Debug, Clone)]
pub struct Design {
    rows: usize,
    term_columns: Vec<Range<usize>>,
    intercept: Option<usize>,
    numerics: Vec<NumericColumn>,
    packs: Vec<Pack>,
}

impl Design {
    pub fn new(rows: usize, terms: Vec<Term>) -> Result<Self> {
        let mut design = Self {
            rows,
            term_columns: Vec::new(),
            intercept: None,
            numerics: Vec::new(),
            packs: Vec::new(),
        };
        for term in terms {
            design.term_columns.push(design.columns()..design.columns());
            design.extend(term)?;
        }
        Ok(design)
    }

    /// Adds columns to the last term.
    fn extend(&mut self, term: Term) -> Result<()> {
        let (index, start) = (self.term_columns.len() - 1, self.columns());
        let is_step = matches!(term, Term::Step(_));
        let width = match term {
            Term::Several(_) => 0,
            Term::Factor { columns, .. } => columns,
            _ => 1,
        };
        require(
            width < u16::MAX.into(),
            "a term has more columns than its codes can tell apart",
        )?;
        self.term_columns[index].end += width;
        match term {
            Term::Several(parts) => parts.into_iter().try_for_each(|part| self.extend(part))?,
            Term::Intercept => {
                require(self.intercept.is_none(), "two intercepts")?;
                self.intercept = Some(start);
            }
            Term::Numeric(values) | Term::Step(values) => self.numerics.push(NumericColumn {
                term: index,
                column: start,
                numbers: self.checked(values)?,
                is_step,
            }),
            Term::Factor {
                codes, coding, by, ..
            } => {
                require(
                    codes.rows() == self.rows && codes.top() as usize <= width,
                    format_args!("a factor needs one code from 0 to {width} for each row"),
                )?;
                let member = Member {
                    term: index,
                    columns: start..start + width,
                    coding,
                    code_of_cell: (0..=width as u16).collect(),
                };
                let by = by.map(|values| self.checked(values)).transpose()?;
                if width > 0 {
                    self.pack(codes, by, member);
                }
            }
        }
        Ok(())
    }

    fn checked(&self, values: Arc<Vec<f64>>) -> Result<Numbers> {
        require_finite(&values, self.rows, "a numeric column")?;
        Ok(Numbers::new(values))
    }

    /// Adds a factor to the last pack while cross-tables stay small beside the number of rows.
    fn pack(&mut self, codes: Codes, by: Option<Numbers>, mut member: Member) {
        let levels = member.code_of_cell.len();
        let room = (self.rows.isqrt() / 2).min(MAX_PACK_CELLS);
        match self.packs.last_mut() {
            Some(pack) if by.is_none() && pack.by.is_none() && pack.cells * levels <= room => {
                let stride = pack.cells as u16;
                let cell_of_row = Arc::make_mut(&mut pack.cell_of_row);
                codes.update(cell_of_row, |cell, code| *cell += code * stride);
                pack.cells *= levels;
                for earlier in &mut pack.members {
                    earlier.code_of_cell = earlier.code_of_cell.repeat(levels);
                }
                member.code_of_cell = (0..pack.cells as u16).map(|cell| cell / stride).collect();
                pack.members.push(member);
            }
            _ => self.packs.push(Pack {
                cell_of_row: codes.widened(),
                cells: levels,
                by,
                members: vec![member],
            }),
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.term_columns.last().map_or(0, |last| last.end)
    }

    /// Each term's columns. A term that was dropped keeps its place, with none.
    pub fn term_columns(&self) -> &[Range<usize>] {
        &self.term_columns
    }

    pub fn term_of(&self, column: usize) -> usize {
        self.term_columns.partition_point(|term| term.end <= column)
    }

    /// The intercept's column.
    pub fn intercept(&self) -> Option<usize> {
        self.intercept
    }

    /// How a term is coded, if it is a factor with columns.
    pub fn coding(&self, term: usize) -> Option<Coding> {
        self.codings().find(|x| x.0 == term).map(|x| x.1)
    }

    /// The factors' terms, each with its coding, and some more than once.
    fn codings(&self) -> impl Iterator<Item = (usize, Coding)> {
        let steps = self.numerics.iter().filter(|numeric| numeric.is_step);
        (self.members().map(|m| (m.term, m.coding))).chain(steps.map(|x| (x.term, Coding::Steps)))
    }

    /// Whether a term is a factor times a number.
    pub fn has_slopes(&self, term: usize) -> bool {
        (self.packs.iter()).any(|pack| pack.by.is_some() && pack.members[0].term == term)
    }

    /// The operations that one row costs in a product.
    pub fn work_per_row(&self) -> usize {
        1 + self.packs.len() + self.numerics.len()
    }

    fn members(&self) -> impl Iterator<Item = &Member> {
        self.packs.iter().flat_map(|pack| &pack.members)
    }

    /// The stored factors and numeric columns, unscaled. A factor's `by` is one more column.
    pub fn variables(&self) -> Vec<Variable<'_>> {
        let numerics = self.numerics.iter().map(|numeric| &numeric.numbers);
        let multipliers = self.packs.iter().filter_map(|pack| pack.by.as_ref());
        let factors = self.packs.iter().flat_map(|pack| {
            pack.members.iter().map(|member| Variable::Factor {
                cell_of_row: &pack.cell_of_row,
                code_of_cell: &member.code_of_cell,
                levels: member.columns.len() + 1,
                coding: member.coding,
            })
        });
        let numbers = numerics.chain(multipliers);
        factors
            .chain(numbers.map(|numbers| Variable::Numbers(&numbers.values)))
            .collect()
    }
}

/// A view of one stored column.
#[derive(Clone, Copy)]
pub enum Variable<'a> {
    Factor {
        cell_of_row: &'a [u16],
        code_of_cell: &'a [u16],
        levels: usize,
        coding: Coding,
    },
    Numbers(&'a [f64]),
}
