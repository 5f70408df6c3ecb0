//! What the selection needs of a loss. A new loss is one more implementation of [`Loss`].

mod check;
mod smooth;

use std::sync::Arc;

use faer::Mat;

pub use crate::cost::{Estimate, Minimize};
pub use crate::quadratic::Quadratic;
pub use smooth::Smooth;

use super::settings::{LossKind, Settings};
use crate::Result;
use crate::sample::Sample;

/// Puts a summed loss on the scale of minus twice a log-likelihood.
#[derive(Debug, Clone, Copy)]
pub enum Deviance {
    Times(f64),
    /// `size · log(2 · loss / size)`, with rounding in a perfect fit hidden under `floor`.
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

/// A loss's scale and shape near one estimate.
#[derive(Clone)]
pub struct Calibration {
    pub deviance: Deviance,
    pub hessian: Arc<Mat<f64>>,
    /// The variance of one row's pull.
    pub variance: f64,
}

pub trait Loss: Minimize {
    fn calibrate(&self, estimate: &Estimate) -> Calibration;

    /// The summed loss of any rows, given their fitted values.
    fn total(&self, sample: &Sample, fitted: &[f64]) -> f64;

    /// The Hessian at `coef`, for a loss whose curvature changes too much to keep the pilot's.
    fn local_hessian(&self, _coef: &[f64]) -> Option<Arc<Mat<f64>>> {
        None
    }

    /// Whether the least loss lies at infinity, so that `estimate` is only on its way there.
    fn diverges(&self, _estimate: &Estimate) -> bool {
        false
    }
}

/// The loss of `settings` on rows whose weights count observations. `gram` is their `X'VX`.
///
/// `working` has the rows to fit and `given` the response before it was spread.
pub fn new(
    settings: &Settings,
    working: &Sample,
    given: &Sample,
    gram: &Arc<Mat<f64>>,
) -> Result<Box<dyn Loss>> {
    Ok(match settings.loss {
        LossKind::Quantile => Box::new(check::Check::new(working, given, settings.tau, gram)?),
        kind => Box::new(Smooth::new(working, kind, gram)?),
    })
}
