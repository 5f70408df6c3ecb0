//! A simplex with Barrodale and Roberts's long steps: free one basic row, go to the lowest point
//! along that edge, past any number of vertices, and repeat.
//!
//! It starts from any coefficients, which are pinned until rows replace them. Among equal optima it
//! ends at the one with the lowest mean fit, which no order of rows or terms changes, and then at
//! the lexicographically least.

mod basis;
mod pivot;
mod pricing;

use faer::Mat;

pub use basis::Basis;

use super::certificate::rounding;
use super::program::{Point, Program};
use crate::numeric::linalg::{add_scaled, sum_pairs};
use crate::numeric::threads;
use crate::{Note, Result, vectorized};
use pivot::Crossing;

/// A residual below this share of the coefficients' size is a tie.
const TIE: f64 = 1e-13;
/// How often an apparent optimum may be computed afresh before the solver refuses.
const MAX_SETBACKS: i32 = 12;

/// What the simplex needs to know of the whole problem when it sees only some rows.
pub struct Context<'a> {
    /// `X'VX`, in which the length of an edge is measured.
    pub metric: &'a Mat<f64>,
    /// `X'v`, which turns coefficients into the total of the fitted values.
    pub totals: &'a [f64],
    pub total_weight: f64,
    /// The program has every row, so its loss is bounded below.
    pub has_all_rows: bool,
}

pub struct Simplex<'a> {
    program: &'a Program,
    basis: Basis<'a>,
    coef: Vec<f64>,
    residuals: Vec<f64>,
    /// At the bound on the residual's side; anywhere between for a tie; zero for a basic row.
    duals: Vec<f64>,
    /// `X'd` over the rows that are not basic, plus the program's linear term.
    score: Vec<f64>,
    /// The infinitesimal residuals that order the ties during a run of degenerate pivots.
    perturbations: Option<Vec<f64>>,
    /// How fast each fitted value changes along the current edge.
    rates: Vec<f64>,
    crossings: Vec<Crossing>,
    /// A running mean of the steps' length over that which a quadratic loss would give. It says how
    /// far to look for the end of the next step.
    step_ratio: Option<f64>,
    context: &'a Context<'a>,
    /// The coefficients' largest size since the residuals were last computed afresh.
    peak_size: f64,
    setbacks: i32,
    pivots: usize,
}

impl<'a> Simplex<'a> {
    /// Starts at `coef`, moved onto the rows of `basis`.
    pub fn new(
        program: &'a Program,
        basis: Basis<'a>,
        coef: &[f64],
        context: &'a Context<'a>,
    ) -> Self {
        let mut simplex = Self {
            program,
            basis,
            coef: coef.to_vec(),
            residuals: vec![0.0; program.rows()],
            duals: vec![0.0; program.rows()],
            score: Vec::new(),
            perturbations: None,
            rates: vec![0.0; program.rows()],
            crossings: Vec::new(),
            step_ratio: None,
            context,
            peak_size: 0.0,
            setbacks: 0,
            pivots: 0,
        };
        simplex.recompute();
        simplex
    }

    /// Pivots to the optimum, or returns `None` if the program is unbounded. `hint` has duals that
    /// nearly certify the optimum, which settle the duals of ties at once.
    pub fn solve(mut self, mut hint: Option<&[f64]>) -> Result<Option<Point>> {
        let has_all_rows = self.context.has_all_rows;
        let refactor_after = 100 + self.coef.len();
        let max_pivots = 100 * refactor_after + 10 * self.program.rows();
        let (mut fresh, mut break_ties) = (true, true);
        while self.pivots < max_pivots && self.setbacks <= MAX_SETBACKS {
            threads::checkpoint()?;
            let pinned = self.basis.rows().count() < self.coef.len();
            if let Some(duals) = hint.take_if(|_| !pinned) {
                self.duals.copy_from_slice(duals);
                self.recompute();
                fresh = true;
            }
            let duals = self.basis.duals(&self.score);
            let next = match pinned {
                true => self.unpinning_move(&duals),
                false => (self.descending_move(&duals))
                    .or_else(|| self.tie_breaking_move(&duals).filter(|_| break_ties)),
            };
            match next {
                Some(next) if self.pivot(&next) => {
                    fresh = self.pivots.is_multiple_of(refactor_after)
                        || self.size() < 1e-3 * self.peak_size;
                    if fresh {
                        self.basis.refactor();
                        self.recompute();
                    }
                }
                // A flat edge without end, from collinear columns with one-sided costs: no optimum
                // is the least, so any will do.
                Some(next) if has_all_rows && !pinned && next.descent <= next.flat => {
                    break_ties = false
                }
                Some(_) if !has_all_rows => return Ok(None),
                None if fresh => return Ok(Some(self.into_point(duals))),
                // An optimum that rounding may have faked, or an endless descent that it must have.
                _ => {
                    if self.setbacks > 0 {
                        self.basis.refactor();
                    }
                    self.recompute();
                    self.setbacks += 1;
                    fresh = true;
                }
            }
        }
        Err(Note::Unproved.into())
    }

    /// One more than the L1 norm of the coefficients.
    fn size(&self) -> f64 {
        1.0 + vectorized!(sum_pairs(&self.coef, &self.coef, |x, _| x.abs()))
    }

    /// The factor on the tolerances, which grows only after the tight ones have failed to settle.
    fn slack(&self) -> f64 {
        3f64.powi((self.setbacks - 1).max(0))
    }

    /// The largest absolute residual that counts as zero.
    fn tie(&self) -> f64 {
        // A huge coefficient usually belongs to a few wild rows and must not blur the others.
        (TIE * self.slack() * self.peak_size.min(1e4)).max(rounding(self.peak_size) / 2.0)
    }

    /// Computes the coefficients, residuals and score from the basis, free of accumulated rounding.
    fn recompute(&mut self) {
        let program = self.program;
        self.basis.interpolate(&mut self.coef);
        self.peak_size = self.size();
        let tie = self.tie();
        program.residuals_into(&self.coef, &mut self.residuals);
        let bounds = program.lower.iter().zip(&program.upper);
        let rows = self.residuals.iter_mut().zip(&mut self.duals).zip(bounds);
        vectorized!(for ((residual, dual), (&lower, &upper)) in rows {
            let (r, old) = (*residual, *dual);
            let side = if r > 0.0 { upper } else { lower };
            *dual = if r.abs() <= tie { old } else { side };
            *residual = if r.abs() <= tie { 0.0 } else { r };
        });
        for (_, row) in self.basis.rows() {
            (self.residuals[row], self.duals[row]) = (0.0, 0.0);
        }
        self.score = program.transpose_times(&self.duals);
        add_scaled(&mut self.score, 1.0, &program.linear_term);
    }

    /// The solution, with the basic rows' `duals` refined once, and coefficients that are zero but
    /// for rounding set to exactly zero.
    fn into_point(mut self, mut duals: Vec<f64>) -> Point {
        for (slot, row) in self.basis.rows() {
            self.program.add_row(row, duals[slot], &mut self.score);
        }
        add_scaled(&mut duals, 1.0, &self.basis.duals(&self.score));
        for (slot, row) in self.basis.rows() {
            self.duals[row] = duals[slot].clamp(self.program.lower[row], self.program.upper[row]);
        }
        let first_unit = self.program.design.rows();
        for (unit, &column) in self.program.unit_columns.iter().enumerate() {
            if self.residuals[first_unit + unit] == 0.0 {
                self.coef[column] = 0.0;
            }
        }
        let rounding = 1e-2 * self.tie() / self.slack();
        for coef in self.coef.iter_mut().filter(|coef| coef.abs() < rounding) {
            *coef = 0.0;
        }
        Point {
            coef: self.coef,
            duals: self.duals,
        }
    }
}
