//! The proof that a fit is optimal, checked on all rows and columns and apart from any solver.
//!
//! Duals within their bounds give a lower bound on the loss if they balance every column's cost.
//! The fit is optimal when it reaches that bound.

use super::program::Point;
use crate::error::refuse_unless;
use crate::numeric::linalg::{add_up, sum};
use crate::numeric::threads;
use crate::sample::Sample;
use crate::{Note, Result, vectorized};

/// The largest gap, relative to the loss, and the largest imbalance of a column, relative to the
/// most that duals could pull on it.
pub const IMBALANCE: f64 = 1e-10;

/// The rounding in a fitted value from coefficients of this summed size, as when a step up to one
/// wild response and the step back cancel. Past the cap the other fitted values are spoilt.
pub fn rounding(size: f64) -> f64 {
    (2.0 * f64::EPSILON * size).min(1e-5)
}

/// What one pass over the rows shows.
pub struct Evidence {
    pub loss: f64,
    /// `X'd`: how fast the loss falls as each coefficient rises.
    pub pull: Vec<f64>,
    gap: f64,
    /// A loss in which no row counts for more than a usual response.
    usual: f64,
}

impl Evidence {
    pub fn gather(sample: &Sample, tau: f64, point: &Point) -> Self {
        let design = &sample.design;
        let predictor = design.predictor(&point.coef);
        let blur = rounding(point.coef.iter().map(|coef| coef.abs()).sum());
        let parts = threads::map_chunks(sample.rows(), 3 * design.work_per_row(), |rows| {
            let len = rows.len();
            let (ys, duals) = (&sample.response[rows.clone()], &point.duals[rows.clone()]);
            let ones = vec![1.0; if sample.weights().is_none() { len } else { 0 }];
            let weights = sample.weights().map_or(&ones[..], |all| &all[rows.clone()]);
            let [mut losses, mut gaps, mut usual] = [(); 3].map(|()| vec![0.0; len]);
            predictor.fill(rows.start, &mut losses);
            let (losses, gaps, usual) = (&mut losses[..len], &mut gaps[..len], &mut usual[..len]);
            let (ys, duals, weights) = (&ys[..len], &duals[..len], &weights[..len]);
            vectorized!(for i in 0..len {
                let (residual, dual) = (ys[i] - losses[i], duals[i]);
                let (lower, upper) = (weights[i] * (tau - 1.0), weights[i] * tau);
                let side = if residual > 0.0 { upper } else { lower };
                let beyond_rounding = residual.abs() - 8.0 * f64::EPSILON * ys[i].abs() - blur;
                let gap = (side - dual).abs() * beyond_rounding.max(0.0);
                let feasible = (lower <= dual) & (dual <= upper);
                gaps[i] = if feasible { gap } else { f64::INFINITY };
                losses[i] = side * residual;
                usual[i] = side.abs() * residual.abs().min(1.0) + 0.1 * weights[i];
            });
            let mut sums = design.column_sums();
            sums.add(rows.start, duals);
            ([sum(losses), sum(gaps), sum(usual)], sums.finish())
        });
        let totals = add_up(3, parts.iter().map(|part| part.0));
        Self {
            loss: totals[0],
            pull: add_up(design.columns(), parts.iter().map(|part| &part.1)),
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
