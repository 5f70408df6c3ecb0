//! The proof by duality that a fit is optimal, checked on all rows and columns after any solver.
//!
//! Take duals `d` with `v(τ − 1) ≤ d ≤ vτ`, whose score `X'd` meets the KKT condition of the costs.
//! The objective then exceeds its minimum by at most the duality gap `Σ vρτ(r) − d·r`, which must
//! be zero.

use crate::error::refuse_unless;
use crate::numeric::linalg::{add_scaled, add_up, for_flagged, sum};
use crate::numeric::threads;
use crate::sample::standard::Standard;
use crate::{Note, Result, vectorized};

/// The largest duality gap, relative to the loss, and the largest violation of a column's KKT
/// condition, relative to the largest score that the column can have.
pub const TOLERANCE: f64 = 1e-10;

/// The rounding error of a fitted value whose coefficients have this L1 norm, as when a step up to
/// one wild response and the step back cancel. It is capped, since a fit with more is of no use.
pub fn rounding(size: f64) -> f64 {
    (2.0 * f64::EPSILON * size).min(1e-5)
}

/// A dual value for each row of a sample.
pub enum Duals<'a> {
    All(&'a [f64]),
    /// The ascending `rows` have `values`. Each other row is at the bound on its side, 1 or -1.
    Band {
        sides: &'a [i8],
        rows: &'a [usize],
        values: &'a [f64],
    },
}

/// Writes each row's dual: `vτ` on side 1, `v(τ − 1)` on side -1, and 0 on side 0.
#[inline(always)]
pub fn duals_at_bounds(tau: f64, sides: &[i8], weights: &[f64], out: &mut [f64]) {
    vectorized!(
        for ((out, &side), weight) in out.iter_mut().zip(sides).zip(weights) {
            let share = if side > 0 { tau } else { tau - 1.0 };
            *out = if side == 0 { 0.0 } else { weight * share };
        }
    )
}

impl Duals<'_> {
    fn fill(&self, tau: f64, start: usize, weights: &[f64], out: &mut [f64]) {
        let end = start + out.len();
        match *self {
            Self::All(values) => out.copy_from_slice(&values[start..end]),
            Self::Band {
                sides,
                rows,
                values,
            } => {
                duals_at_bounds(tau, &sides[start..], weights, out);
                let first = rows.partition_point(|&row| row < start);
                let listed = rows[first..].iter().zip(&values[first..]);
                (listed.take_while(|pair| *pair.0 < end))
                    .for_each(|(row, &x)| out[row - start] = x);
            }
        }
    }

    fn is_outside_band(&self, row: usize) -> bool {
        matches!(self, Self::Band { sides, .. } if sides[row] != 0)
    }
}

/// Coefficients with their loss, score and duality gap, from one pass over all rows.
pub struct Certificate {
    pub coef: Vec<f64>,
    pub loss: f64,
    /// The score `X'd`.
    pub score: Vec<f64>,
    /// The rows outside a band that do not lie on the side that it presumed.
    pub violators: Vec<usize>,
    gap: f64,
    /// The size against which the gap is judged: a loss with residuals capped at 1, and never zero.
    capped_loss: f64,
}

impl Certificate {
    pub fn new(standard: &Standard, tau: f64, coef: Vec<f64>, given: &Duals) -> Self {
        let design = &standard.sample.design;
        let predictor = design.predictor(&coef);
        let fit_rounding = rounding(coef.iter().map(|coef| coef.abs()).sum());
        let parts = threads::map_chunks(design.rows(), 3 * design.work_per_row(), |chunk| {
            let (mut totals, mut sums, mut violators) =
                ([0.0; 3], design.column_sums(), Vec::new());
            let mut buffers = [[0.0; threads::BLOCK]; 5];
            for rows in threads::blocks(chunk) {
                let (start, len) = (rows.start, rows.len());
                let [residuals, duals, losses, gaps, capped_loss] =
                    buffers.each_mut().map(|x| &mut x[..len]);
                let ys = &standard.sample.response[start..][..len];
                let weights = &standard.sample.sampling.weights_in(rows)[..len];
                predictor.fill(start, residuals);
                given.fill(tau, start, weights, duals);
                let units = standard.response;
                vectorized!(for i in 0..len {
                    let y = units.read(ys[i]);
                    let (residual, dual) = (y - residuals[i], duals[i]);
                    let (lower, upper) = (weights[i] * (tau - 1.0), weights[i] * tau);
                    let side = if residual > 0.0 { upper } else { lower };
                    let beyond_rounding =
                        residual.abs() - 8.0 * f64::EPSILON * y.abs() - fit_rounding;
                    let gap = (side - dual).abs() * beyond_rounding.max(0.0);
                    let feasible = (lower <= dual) & (dual <= upper);
                    gaps[i] = if feasible { gap } else { f64::INFINITY };
                    (residuals[i], losses[i]) = (residual, side * residual);
                    capped_loss[i] = side.abs() * residual.abs().min(1.0) + 0.1 * weights[i];
                });
                add_scaled(
                    &mut totals,
                    1.0,
                    &[sum(losses), sum(gaps), sum(capped_loss)],
                );
                sums.add(start, duals);
                for_flagged(
                    residuals,
                    duals,
                    |residual, dual| residual * dual < 0.0,
                    |offset| {
                        if given.is_outside_band(start + offset) {
                            violators.push(start + offset);
                        }
                    },
                );
            }
            (totals, sums.finish(), violators)
        });
        let totals = add_up(3, parts.iter().map(|part| part.0));
        Self {
            coef,
            loss: totals[0],
            score: add_up(design.columns(), parts.iter().map(|part| &part.1)),
            violators: parts.into_iter().flat_map(|part| part.2).collect(),
            gap: totals[1],
            capped_loss: totals[2],
        }
    }

    /// Refuses unless the duals `are_feasible` for the costs, and the gap of the rows and of the
    /// groups' costs is within `tolerance` of the loss.
    pub fn verify(&self, are_feasible: bool, gap_of_groups: f64, tolerance: f64) -> Result<()> {
        let is_closed =
            self.gap + gap_of_groups <= tolerance * self.capped_loss && self.loss.is_finite();
        refuse_unless(are_feasible && is_closed, Note::Unproved)
    }
}
