//! The proof that a fit is optimal, checked on all rows and columns and apart from any solver.
//!
//! Duals within their bounds give a lower bound on the loss if they balance every column's cost.
//! The fit is optimal when it reaches that bound.

use crate::error::refuse_unless;
use crate::numeric::linalg::{add_scaled, add_up, for_flagged, sum};
use crate::numeric::threads;
use crate::sample::standard::Standard;
use crate::{Note, Result, vectorized};

/// The largest gap, relative to the loss, and the largest imbalance of a column, relative to the
/// most that duals could score on it.
pub const IMBALANCE: f64 = 1e-10;

/// The rounding in a fitted value from coefficients of this summed size, as when a step up to one
/// wild response and the step back cancel. Past the cap the other fitted values are spoilt.
pub fn rounding(size: f64) -> f64 {
    (2.0 * f64::EPSILON * size).min(1e-5)
}

/// A dual value for each row of a sample.
pub enum Duals<'a> {
    All(&'a [f64]),
    /// The ascending `rows` have `values`. Each other row has the bound on its side: 1 or -1.
    Band {
        sides: &'a [i8],
        rows: &'a [usize],
        values: &'a [f64],
    },
}

/// The bound on each row's side, or 0 for the side 0.
#[inline(always)]
pub fn bounds(tau: f64, sides: &[i8], weights: &[f64], out: &mut [f64]) {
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
                bounds(tau, &sides[start..], weights, out);
                let first = rows.partition_point(|&row| row < start);
                let listed = rows[first..].iter().zip(&values[first..]);
                (listed.take_while(|pair| *pair.0 < end))
                    .for_each(|(row, &x)| out[row - start] = x);
            }
        }
    }

    fn is_presumed(&self, row: usize) -> bool {
        matches!(self, Self::Band { sides, .. } if sides[row] != 0)
    }
}

/// What one pass over the rows shows of some coefficients.
pub struct Evidence {
    pub coef: Vec<f64>,
    pub loss: f64,
    /// `X'd`: how fast the loss falls as each coefficient rises.
    pub score: Vec<f64>,
    /// The rows outside a band that lie on the other side than it presumed.
    pub strays: Vec<usize>,
    gap: f64,
    /// A loss in which no row counts for more than a usual response.
    usual: f64,
}

impl Evidence {
    pub fn gather(standard: &Standard, tau: f64, coef: Vec<f64>, given: &Duals) -> Self {
        let design = &standard.sample.design;
        let predictor = design.predictor(&coef);
        let blur = rounding(coef.iter().map(|coef| coef.abs()).sum());
        let parts = threads::map_chunks(design.rows(), 3 * design.work_per_row(), |chunk| {
            let (mut totals, mut sums, mut strays) = ([0.0; 3], design.column_sums(), Vec::new());
            let mut room = [[0.0; threads::BLOCK]; 5];
            for rows in threads::blocks(chunk) {
                let (start, len) = (rows.start, rows.len());
                let [residuals, duals, losses, gaps, usual] =
                    room.each_mut().map(|x| &mut x[..len]);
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
                    let beyond_rounding = residual.abs() - 8.0 * f64::EPSILON * y.abs() - blur;
                    let gap = (side - dual).abs() * beyond_rounding.max(0.0);
                    let feasible = (lower <= dual) & (dual <= upper);
                    gaps[i] = if feasible { gap } else { f64::INFINITY };
                    (residuals[i], losses[i]) = (residual, side * residual);
                    usual[i] = side.abs() * residual.abs().min(1.0) + 0.1 * weights[i];
                });
                add_scaled(&mut totals, 1.0, &[sum(losses), sum(gaps), sum(usual)]);
                sums.add(start, duals);
                for_flagged(
                    residuals,
                    duals,
                    |residual, dual| residual * dual < 0.0,
                    |offset| {
                        strays.extend(Some(start + offset).filter(|&row| given.is_presumed(row)))
                    },
                );
            }
            (totals, sums.finish(), strays)
        });
        let totals = add_up(3, parts.iter().map(|part| part.0));
        Self {
            coef,
            loss: totals[0],
            score: add_up(design.columns(), parts.iter().map(|part| &part.1)),
            strays: parts.into_iter().flat_map(|part| part.2).collect(),
            gap: totals[1],
            usual: totals[2],
        }
    }

    /// Fails unless every column is `balanced` and the gap, with that of the costs, is within this
    /// `tolerance` of the loss.
    pub fn verify(&self, balanced: bool, of_costs: f64, tolerance: f64) -> Result<()> {
        let closed = self.gap + of_costs <= tolerance * self.usual && self.loss.is_finite();
        refuse_unless(balanced && closed, Note::Unproved)
    }
}
