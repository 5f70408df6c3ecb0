//! The least-squares fit and its sums of squares.

use std::f64::consts::TAU;
use std::sync::Arc;

use super::factorize::weighted_dot;
use super::{Projection, Route, extended};
use crate::Result;
use crate::error::require;
use crate::linalg::{add_scaled, dot, largest_magnitude, sum};
use crate::sample::Sample;

/// Squared and summed, a response within this many powers of ten stays an ordinary number.
const RESPONSE_RANGE: std::ops::RangeInclusive<f64> = 1e-100..=1e100;

/// A weighted least-squares fit. The last Newton step of a logistic fit is one too.
///
/// A row stands for some *copies* of itself, which share its weight in the projection: as many as
/// its frequency weight, and otherwise one, or none if its weight is zero.
pub struct Fit {
    pub sample: Sample,
    pub projection: Arc<Projection>,
    /// 0 where aliased.
    pub coef: Vec<f64>,
    pub residuals: Vec<f64>,
    /// The weighted sum of squared residuals. Exactly 0 if rounding explains them all.
    pub sse: f64,
}

impl Fit {
    pub fn new(sample: &Sample) -> Result<Self> {
        let size = largest_magnitude(&sample.response);
        require(size == 0.0 || RESPONSE_RANGE.contains(&size), || {
            format!("a response of size {size:.0e} is too extreme to square: change its unit")
        })?;
        let projection = Projection::new(&sample.design, sample.weights.clone())?;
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
        let mut sse = weighted_dot(&residuals, &residuals, sample.weights());
        if sse.sqrt() <= projection.tolerance.rounding(&standard) {
            sse = 0.0;
            let counted =
                (residuals.iter_mut().enumerate()).filter(|(i, _)| sample.weight(*i) > 0.0);
            counted.for_each(|(_, residual)| *residual = 0.0);
        }
        Ok(Self {
            sample: sample.clone(),
            projection: Arc::new(projection),
            coef,
            residuals,
            sse,
        })
    }

    /// Takes a solution that was found elsewhere.
    pub fn assemble(
        sample: Sample,
        projection: Projection,
        coef: Vec<f64>,
        residuals: Vec<f64>,
    ) -> Self {
        Self {
            sse: weighted_dot(&residuals, &residuals, projection.weights()),
            sample,
            projection: Arc::new(projection),
            coef,
            residuals,
        }
    }

    #[inline]
    pub(super) fn copies(&self, row: usize) -> f64 {
        let weight = self.sample.weight(row);
        match self.sample.frequency {
            true => weight,
            false => f64::from(weight > 0.0),
        }
    }

    /// The weight of one copy of a row.
    #[inline]
    pub(super) fn precision(&self, row: usize) -> f64 {
        match self.copies(row) {
            0.0 => 0.0,
            copies => self.projection.weight(row) / copies,
        }
    }

    /// The number of observations.
    pub fn size(&self) -> f64 {
        match self.sample.weights {
            None => self.sample.rows() as f64,
            Some(_) => (0..self.sample.rows()).map(|row| self.copies(row)).sum(),
        }
    }

    pub fn residual_df(&self) -> f64 {
        self.size() - self.projection.rank() as f64
    }

    /// `s²`.
    pub(super) fn variance(&self) -> f64 {
        self.sse / self.residual_df()
    }

    /// The response's sum of squares: about its mean with an intercept, about zero without.
    pub fn total_squares(&self) -> f64 {
        let (response, weights) = (&self.sample.response, self.sample.weights());
        let centre = (self.sample.design.intercept()).map_or(0.0, |_| mean(response, weights));
        let centred: Vec<f64> = response.iter().map(|y| y - centre).collect();
        weighted_dot(&centred, &centred, weights)
    }

    /// Under normal errors whose variances are inverse to the sampling weights, as R has it.
    pub fn log_likelihood(&self) -> f64 {
        let size = self.size();
        let rows = (0..self.sample.rows()).filter(|&row| self.copies(row) > 0.0);
        let log_precisions: f64 = rows.map(|row| self.precision(row).ln()).sum();
        0.5 * (log_precisions - size * ((TAU * self.sse / size).ln() + 1.0))
    }
}

/// The weighted mean, exact for a constant.
pub(super) fn mean(values: &[f64], weights: Option<&[f64]>) -> f64 {
    let rough = weights.map_or_else(
        || sum(values) / values.len() as f64,
        |weights| dot(values, weights) / sum(weights),
    );
    let rest = match weights {
        None => values.iter().map(|v| v - rough).sum::<f64>() / values.len() as f64,
        Some(weights) => {
            let rests = values.iter().zip(weights).map(|(v, w)| w * (v - rough));
            rests.sum::<f64>() / sum(weights)
        }
    };
    rough + rest
}
