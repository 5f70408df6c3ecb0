//! What the fit and the selection ask of a family's loss on one sample.

use std::sync::Arc;

use faer::Mat;

use crate::Result;
use crate::solve::newton::Status;
use crate::solve::{Cost, Estimate, Minimize};

/// Puts a summed loss on the scale of minus twice a log-likelihood.
#[derive(Debug, Clone, Copy)]
pub enum Deviance {
    Times(f64),
    /// `size · log(2 · loss / size)`. A loss below `floor` is the rounding of a perfect fit.
    Gaussian {
        size: f64,
        floor: f64,
    },
}

impl Deviance {
    pub fn of(self, loss: f64) -> f64 {
        match self {
            Self::Times(factor) => factor * loss,
            Self::Gaussian { size, floor } => size * (2.0 * loss.max(floor) / size).ln(),
        }
    }
}

/// The second-order behaviour of a loss near one estimate.
#[derive(Clone)]
pub struct Information {
    pub deviance: Deviance,
    /// Of the summed loss. For a quantile it is the expected one: `X'VX` over the sparsity.
    pub hessian: Arc<Mat<f64>>,
    /// The variance of one row's score, per unit of its predictors.
    pub score_variance: f64,
}

pub trait Loss: Minimize {
    fn information(&self, estimate: &Estimate) -> Information;

    /// The Hessian at `coef`, for a loss whose curvature changes too much to keep the pilot's.
    fn local_hessian(&self, _coef: &[f64]) -> Option<Arc<Mat<f64>>> {
        None
    }

    /// As `minimize`, for a search that already has a Hessian from near the `start`.
    fn minimize_near(&self, costs: &[Cost], start: &[f64], _: &Arc<Mat<f64>>) -> Result<Estimate> {
        self.minimize(costs, Some(start))
    }

    /// Whether `estimate` is so extreme that the least loss seems to lie at infinity.
    fn diverges(&self, _estimate: &Estimate) -> bool {
        false
    }

    /// As `minimize`, but under separation it stops and flags the rows that are separated.
    fn minimize_if_finite(
        &self,
        costs: &[Cost],
        start: Option<&[f64]>,
    ) -> Result<Status<Vec<bool>>> {
        self.minimize(costs, start).map(Status::Converged)
    }
}
