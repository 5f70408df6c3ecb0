//! What is fitted. A new loss is one file that implements [`Smooth`], and its entry in [`Family`].

mod binomial;
mod check;
pub mod cox;
mod expansion;
mod gamma;
mod gaussian;
mod loss;
mod poisson;
mod smooth;
mod smooth_loss;
mod smoothed_check;
mod sparsity;
#[cfg(test)]
pub mod tests;
mod tweedie;

use std::sync::Arc;

use faer::Mat;
use serde::Deserialize;

pub use binomial::entropy;
use cox::PartialLikelihood;
pub use expansion::{Expansion, Smoothed};
pub use loss::{Deviance, Information, Loss};
pub use smooth::{Dispersion, Link, Row, Smooth};
pub use sparsity::{hall_sheather, sparsity};

use crate::Result;
use crate::numeric::linalg::mean;
use crate::sample::{Sample, TiedValue};

/// The table of losses: each by the name that users give it, with its parameters.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(tag = "loss", rename_all = "snake_case", deny_unknown_fields)]
pub enum Family {
    Quantile { tau: f64 },
    Squared(gaussian::Gaussian),
    Logistic(binomial::Binomial),
    Poisson(poisson::Poisson),
    Gamma(gamma::Gamma),
    Tweedie(tweedie::Tweedie),
    Cox,
}

/// The ways in which a loss is minimised.
#[derive(Clone, Copy)]
pub enum Kind<'a> {
    /// The check loss at this quantile, as a linear program.
    Quantile(f64),
    /// By Newton's method.
    Smooth(&'a dyn Smooth),
    /// By Newton's method too, but the loss is no sum over rows.
    Cox,
}

impl Family {
    pub fn kind(&self) -> Kind<'_> {
        match self {
            Self::Quantile { tau } => Kind::Quantile(*tau),
            Self::Squared(family) => Kind::Smooth(family),
            Self::Logistic(family) => Kind::Smooth(family),
            Self::Poisson(family) => Kind::Smooth(family),
            Self::Gamma(family) => Kind::Smooth(family),
            Self::Tweedie(family) => Kind::Smooth(family),
            Self::Cox => Kind::Cox,
        }
    }

    pub fn tau(self) -> Option<f64> {
        match self.kind() {
            Kind::Quantile(tau) => Some(tau),
            _ => None,
        }
    }

    pub fn smooth(&self) -> Option<&dyn Smooth> {
        match self.kind() {
            Kind::Smooth(family) => Some(family),
            _ => None,
        }
    }

    pub fn link(self) -> Link {
        match self.kind() {
            Kind::Quantile(_) => Link::Identity,
            Kind::Smooth(family) => family.link(),
            Kind::Cox => Link::Log,
        }
    }

    pub fn is_cox(self) -> bool {
        matches!(self, Self::Cox)
    }

    /// See [`Smooth::unbounded_side`].
    pub fn unbounded_side(self, y: f64) -> f64 {
        match self.kind() {
            Kind::Quantile(_) => 0.0,
            Kind::Smooth(family) => family.unbounded_side(y),
            Kind::Cox => y - 1.0,
        }
    }

    /// The matrix that is singular where columns say the same: `X'VX`, or under Cox's model, whose
    /// baseline absorbs more than a constant, the information without any effect.
    pub fn gram(self, sample: &Sample) -> Result<Mat<f64>> {
        match self.is_cox() {
            true => (PartialLikelihood::new(sample).at(&vec![0.0; sample.design.columns()]))
                .information(),
            false => Ok(sample.design.gram(sample.weights())),
        }
    }

    /// Whether coefficients are on another scale than the response, where they can be infinite.
    pub fn has_link(self) -> bool {
        self.link() != Link::Identity
    }

    pub fn is_least_squares(self) -> bool {
        self.smooth().is_some_and(Smooth::is_least_squares)
    }

    /// Whether the variance that the model derives from the mean may well be too small.
    pub fn may_be_overdispersed(self, sample: &Sample) -> bool {
        let is_free = |family: &dyn Smooth| family.dispersion_on(sample) != Dispersion::Known;
        self.has_link() && self.smooth().is_some_and(is_free)
    }

    /// The loss of a sample whose weights count observations. `gram` is its [`Self::gram`], and `masses` are
    /// the point masses of its response before that was spread.
    pub fn loss(
        self,
        sample: &Sample,
        gram: &Arc<Mat<f64>>,
        masses: Vec<TiedValue>,
    ) -> Result<Box<dyn Loss>> {
        Ok(match self.kind() {
            Kind::Quantile(tau) => Box::new(check::CheckLoss::new(sample, tau, gram, masses)?),
            Kind::Smooth(_) => Box::new(smooth_loss::SmoothLoss::new(self, sample, gram)?),
            Kind::Cox => Box::new(cox::CoxLoss::new(PartialLikelihood::new(sample), gram)),
        })
    }

    /// The constant linear predictor that gives the mean response, for a smooth family.
    pub fn constant(self, sample: &Sample) -> f64 {
        let link = self.link();
        let mean_offset = sample.sizes.offset.as_ref().map_or(0.0, |offsets| {
            let means: Vec<f64> = offsets.iter().map(|&x| link.inverse(x)).collect();
            link.of(mean(&means, sample.weights()))
        });
        link.of(mean(&sample.response, sample.weights())) - mean_offset
    }

    /// The summed loss of the rows from `start`, given their linear predictor.
    pub fn total(self, sample: &Sample, start: usize, linear: &[f64]) -> f64 {
        let kind = self.kind();
        let of_row = |(row, &linear): (usize, &f64)| match (kind, sample.response[row]) {
            (Kind::Quantile(tau), y) => {
                sample.weight(row) * (y - linear) * (tau - f64::from(y < linear))
            }
            (Kind::Smooth(family), _) => {
                sample.weight(row) * family.of_row(sample, row, linear).loss
            }
            (Kind::Cox, _) => unreachable!("the partial likelihood is no sum over rows"),
        };
        (start..).zip(linear).map(of_row).sum()
    }

    /// The summed loss of a sample at these coefficients.
    pub fn total_at(self, sample: &Sample, coef: &[f64]) -> f64 {
        if self.is_cox() {
            return PartialLikelihood::new(sample).at(coef).loss;
        }
        let parts = sample.map_fitted(coef, |start, linear| self.total(sample, start, linear));
        parts.into_iter().sum()
    }

    /// A summed loss as users know it, in which squares are not halved.
    pub fn reported(self, loss: f64) -> f64 {
        match self.is_least_squares() {
            true => 2.0 * loss,
            false => loss,
        }
    }

    /// The N of the criterion's log N: the effective number of rows or, under Cox's model, of events.
    pub fn criterion_size(self, sample: &Sample) -> f64 {
        let share = self
            .is_cox()
            .then(|| mean(&sample.response, sample.weights()));
        sample.sampling.effective_size() * share.unwrap_or(1.0)
    }

    /// How many observations the rows stand for: a row of counts or of trials stands for many, and a
    /// censored one for none.
    pub fn observations(self, sample: &Sample) -> f64 {
        let family = match self.kind() {
            Kind::Quantile(_) => return sample.total_weight(),
            Kind::Smooth(family) => family,
            Kind::Cox => &poisson::Poisson,
        };
        let of_row = |row: usize| sample.trials(row) * family.observations(sample.response[row]);
        (0..sample.rows())
            .map(|row| sample.weight(row) * of_row(row))
            .sum()
    }
}
