//! What is fitted. A new loss is one implementation of [`Smooth`], and its entry in [`LOSSES`].

mod binomial;
mod check;
mod gamma;
mod gaussian;
mod poisson;
mod smooth;
mod sparsity;

use std::sync::Arc;

use faer::Mat;

pub use smooth::{Dispersion, Row, Smooth};
pub use sparsity::{hall_sheather, sparsity};

use crate::Result;
use crate::sample::{Sample, TiedValue};
use crate::solve::newton::Status;
use crate::solve::{Cost, Estimate, Minimize};

/// Each loss by the name that users give it, with the scale of its coefficients. Python has the
/// words for each scale.
pub static LOSSES: &[(&str, &str, Option<&dyn Smooth>)] = &[
    ("quantile", "quantile", None),
    ("squared", "mean", Some(&gaussian::Gaussian)),
    ("logistic", "log_odds", Some(&binomial::Binomial)),
    ("poisson", "log_rate", Some(&poisson::Poisson)),
    ("gamma", "log_mean", Some(&gamma::Gamma)),
];

#[derive(Clone, Copy)]
pub enum Family {
    /// Solved as a linear program.
    Check { tau: f64 },
    /// Solved by Newton's method.
    Smooth(&'static dyn Smooth),
}

impl Family {
    /// The loss on rows whose weights count observations. `gram` is their `X'VX`, and `masses` are
    /// the point masses of their response before it was spread.
    pub fn loss(
        self,
        sample: &Sample,
        gram: &Arc<Mat<f64>>,
        masses: Vec<TiedValue>,
    ) -> Result<Box<dyn Loss>> {
        Ok(match self {
            Self::Check { tau } => Box::new(check::Check::new(sample, tau, gram, masses)?),
            Self::Smooth(family) => Box::new(smooth::SmoothLoss::new(family, sample, gram)?),
        })
    }

    /// The summed loss of the rows from `start`, given their linear predictor.
    pub fn total(self, sample: &Sample, start: usize, linear: &[f64]) -> f64 {
        let of_row = |(row, &linear): (usize, &f64)| match (self, sample.response[row]) {
            (Self::Check { tau }, y) => {
                sample.weight(row) * (y - linear) * (tau - f64::from(y < linear))
            }
            (Self::Smooth(family), _) => {
                sample.weight(row) * family.of_row(sample, row, linear).loss
            }
        };
        (start..).zip(linear).map(of_row).sum()
    }

    /// The summed loss of any rows at these coefficients.
    pub fn total_at(self, sample: &Sample, coef: &[f64]) -> f64 {
        let parts = sample.map_fitted(coef, |start, linear| self.total(sample, start, linear));
        parts.into_iter().sum()
    }

    /// A summed loss as users know it: squares are not halved.
    pub fn reported(self, loss: f64) -> f64 {
        if self.is_least_squares() {
            2.0 * loss
        } else {
            loss
        }
    }

    /// The quantile or mean that a linear predictor stands for.
    pub fn response(self, linear: f64) -> f64 {
        match self {
            Self::Check { .. } => linear,
            Self::Smooth(family) => family.mean(linear),
        }
    }

    pub fn tau(self) -> Option<f64> {
        match self {
            Self::Check { tau } => Some(tau),
            Self::Smooth(_) => None,
        }
    }

    /// Whether a variance that follows from the mean may well be too small.
    pub fn may_be_overdispersed(self, sample: &Sample) -> bool {
        matches!(self, Self::Smooth(family)
            if !family.is_least_squares() && family.dispersion_on(sample) != Dispersion::Known)
    }

    /// How many these rows stand for, with their weights.
    pub fn observations(self, sample: &Sample) -> f64 {
        let Self::Smooth(family) = self else {
            return sample.total_weight();
        };
        let own = |row: usize| sample.trials(row) * family.observations(sample.response[row]);
        (0..sample.rows())
            .map(|row| sample.weight(row) * own(row))
            .sum()
    }

    /// Whether the link is the logarithm, so that an offset multiplies the mean.
    pub fn has_exposure(self) -> bool {
        self.response(0.0) == 1.0
    }

    pub fn has_link(self) -> bool {
        self.tau().is_none() && !self.is_least_squares()
    }

    pub fn is_least_squares(self) -> bool {
        matches!(self, Self::Smooth(family) if family.is_least_squares())
    }
}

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
    /// The variance of one row's score.
    pub variance: f64,
}

/// A family's loss on one sample.
pub trait Loss: Minimize {
    fn calibrate(&self, estimate: &Estimate) -> Calibration;

    /// The Hessian at `coef`, for a loss whose curvature changes too much to keep the pilot's.
    fn local_hessian(&self, _coef: &[f64]) -> Option<Arc<Mat<f64>>> {
        None
    }

    /// As `minimize`, for a search that has a Hessian from near the `start`.
    fn least_near(&self, costs: &[Cost], start: &[f64], _: &Arc<Mat<f64>>) -> Result<Estimate> {
        self.minimize(costs, Some(start))
    }

    /// Whether the least loss seems to lie at infinity, so that `estimate` is on its way there.
    fn diverges(&self, _estimate: &Estimate) -> bool {
        false
    }

    /// As `minimize`, but stops with the rows that are proved to be separated, if there are any.
    fn minimize_if_finite(
        &self,
        costs: &[Cost],
        start: Option<&[f64]>,
    ) -> Result<Status<Vec<bool>>> {
        self.minimize(costs, start).map(Status::Converged)
    }
}
