//! The least-squares fit and its sums of squares.

use std::f64::consts::TAU;
use std::sync::Arc;

use super::{Projection, Route, extended};
use crate::error::refuse_unless;
use crate::numeric::linalg::{add_scaled, largest_magnitude, mean, sum, weighted_dot};
use crate::sample::Sample;
use crate::{Note, Result};

/// The sum of squares of a response of this size neither overflows nor underflows.
const RESPONSE_RANGE: std::ops::RangeInclusive<f64> = 1e-100..=1e100;

/// From here on a leverage is 1 but for rounding.
const FULL_LEVERAGE: f64 = 1.0 - 1e-9;

/// A weighted least-squares fit. The last Newton step of any smooth family is one too.
pub struct Fit {
    pub sample: Sample,
    pub projection: Arc<Projection>,
    /// The factorisation behind the hat matrix: `projection`, or that of `X'WX` plus a ridge.
    pub hat: Arc<Projection>,
    /// The effective number of parameters: the trace of the hat matrix.
    pub parameters: f64,
    /// 0 where aliased.
    pub coef: Vec<f64>,
    pub residuals: Vec<f64>,
    /// The weighted sum of squared residuals. Exactly 0 if rounding explains them all.
    pub sse: f64,
}

impl Fit {
    /// The `dropped` columns, if any are flagged, are left out as aliased.
    pub fn new(sample: &Sample, dropped: &[bool]) -> Result<Self> {
        let size = largest_magnitude(&sample.response);
        refuse_unless(
            size == 0.0 || RESPONSE_RANGE.contains(&size),
            Note::ExtremeResponse { size },
        )?;
        let weights = sample.sampling.shared_weights();
        let projection = Projection::restrained(&sample.design, weights, dropped, &[])?;
        let constant = projection.scaling.constant.clone();
        let origin = match constant.is_empty() {
            true => 0.0,
            false => mean(&sample.response, sample.weights()),
        };
        let mut residuals: Vec<f64> = sample.response.iter().map(|y| y - origin).collect();
        let mut standard = projection.sweep(&mut residuals);
        let ones = vec![1.0; constant.len()];
        add_scaled(&mut standard[constant], origin, &ones);
        let mut coef = projection.coef_to_given(&standard);
        if projection.is_small() || projection.route() == Route::Qr {
            extended::refine_solution(&projection, &sample.response, &mut coef, &mut residuals)?;
        }
        if weighted_dot(&residuals, &residuals, sample.weights()).sqrt()
            <= projection.tolerance.rounding(&standard)
        {
            (sample.sampling.counted()).for_each(|row| residuals[row] = 0.0);
        }
        Self::assemble(sample, projection, &[], coef, residuals)
    }

    /// Takes a solution that was found elsewhere, perhaps with a `ridge` on each column.
    pub fn assemble(
        sample: &Sample,
        projection: Projection,
        ridge: &[f64],
        coef: Vec<f64>,
        residuals: Vec<f64>,
    ) -> Result<Self> {
        let projection = Arc::new(projection);
        let (mut hat, mut parameters) = (projection.clone(), projection.rank() as f64);
        if !ridge.is_empty() {
            let weights = projection.shared_weights();
            hat = Arc::new(Projection::restrained(&sample.design, weights, &[], ridge)?);
            parameters = sum(&hat.weighted(hat.variances()?));
        }
        Ok(Self {
            sse: weighted_dot(&residuals, &residuals, projection.weights()),
            sample: sample.clone(),
            projection,
            hat,
            parameters,
            coef,
            residuals,
        })
    }

    /// How many observations a row stands for: its frequency weight, or 1, or 0 if left out.
    #[inline]
    pub(crate) fn copies(&self, row: usize) -> f64 {
        self.sample.sampling.copies(row)
    }

    /// The weight of one of a row's observations, read as its inverse variance.
    #[inline]
    pub(crate) fn precision(&self, row: usize) -> f64 {
        match self.copies(row) {
            0.0 => 0.0,
            copies => self.projection.weight(row) / copies,
        }
    }

    /// One score whose square is the sum of the squared scores of a row's independent copies.
    pub(crate) fn score(&self, row: usize, error: f64) -> f64 {
        self.copies(row).sqrt() * self.precision(row) * error
    }

    /// The hat matrix's diagonal entry for one of a row's observations.
    pub(crate) fn leverage(&self, row: usize) -> Result<f64> {
        let leverage = self.precision(row) * self.hat.variances()?[row];
        let is_partial = leverage < FULL_LEVERAGE;
        Ok(if is_partial { leverage } else { 1.0 })
    }

    /// The number of observations.
    pub fn size(&self) -> f64 {
        self.sample.sampling.size()
    }

    pub fn residual_df(&self) -> f64 {
        self.size() - self.parameters
    }

    /// The residual variance `s²`.
    pub fn variance(&self) -> f64 {
        self.sse / self.residual_df()
    }

    /// The response's sum of squares, about its mean or about zero.
    pub fn total_squares(&self, centred: bool) -> f64 {
        let (response, weights) = (&self.sample.response, self.sample.weights());
        let centre = if centred {
            mean(response, weights)
        } else {
            0.0
        };
        let centred: Vec<f64> = response.iter().map(|y| y - centre).collect();
        weighted_dot(&centred, &centred, weights)
    }

    /// The log-likelihood under normal errors with variances inverse to the weights, as in `lm`.
    pub fn log_likelihood(&self) -> f64 {
        let size = self.size();
        let rows = (0..self.sample.rows()).filter(|&row| self.copies(row) > 0.0);
        let log_precisions: f64 = rows.map(|row| self.precision(row).ln()).sum();
        0.5 * (log_precisions - size * ((TAU * self.sse / size).ln() + 1.0))
    }
}
