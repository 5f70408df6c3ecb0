//! All that smooth families share: a family gives one row's loss, and this gives it a sample's.

use std::sync::Arc;

use faer::Mat;

use super::{Calibration, Deviance, Family, Loss};
use crate::Result;
use crate::error::require;
use crate::numeric::linalg::{add_up, largest_magnitude};
use crate::numeric::threads;
use crate::sample::Sample;
use crate::sample::standard::{centre_and_size, residual_rounding};
use crate::solve::least_squares::mean;
use crate::solve::newton::{self, Curved, Point, Status};
use crate::solve::separation::separated_rows;
use crate::solve::{Cost, Estimate, Minimize, cost};

/// A linear predictor beyond this suggests that some rows' outcomes are given without fail.
const SEPARATED: f64 = 18.0;
/// Keeps the Hessian definite on the way to such a fit.
const LEAST_CURVATURE: f64 = 1e-15;

/// One observation at one value of its linear predictor.
pub struct Row {
    /// Half the deviance.
    pub loss: f64,
    /// Minus the loss's slope.
    pub pull: f64,
    pub curvature: f64,
}

pub trait Smooth: Sync {
    fn at(&self, y: f64, linear: f64) -> Row;
    fn mean(&self, linear: f64) -> f64;
    fn link(&self, mean: f64) -> f64;
    fn admits(&self, y: f64) -> bool;
    /// What the loss leaves out of minus the log-likelihood: its value where the mean is `y`.
    fn saturated(&self, y: f64) -> f64;
    /// The direction, 1 or -1, in which this response's loss falls for ever; 0 if there is none.
    fn escape(&self, y: f64) -> f64;

    /// Whether the loss is its own quadratic, with a variance to be estimated. Others have none.
    fn is_least_squares(&self) -> bool {
        false
    }

    /// Turns the linear predictor of the rows from `start` into their pulls, writes their
    /// curvatures and sums their loss. It is here so that `at` is inlined.
    fn rows(&self, sample: &Sample, start: usize, values: &mut [f64], bends: &mut [f64]) -> f64 {
        let rows = values.iter_mut().zip(bends).zip(start..);
        let loss = |((value, bend), row): ((&mut f64, &mut f64), usize)| {
            let (at, weight) = (self.at(sample.response[row], *value), sample.weight(row));
            *value = weight * at.pull;
            *bend = weight * at.curvature.max(LEAST_CURVATURE);
            weight * at.loss
        };
        rows.map(loss).sum()
    }
}

pub struct SmoothLoss {
    family: &'static dyn Smooth,
    sample: Sample,
    gram: Arc<Mat<f64>>,
    /// The response's middle and its usual distance from that.
    centre_and_size: (f64, f64),
    /// The constant fit, and its loss.
    constant: (Vec<f64>, f64),
}

impl SmoothLoss {
    pub fn new(family: &'static dyn Smooth, sample: &Sample, gram: &Arc<Mat<f64>>) -> Result<Self> {
        require(sample.response.iter().all(|&y| family.admits(y)), || {
            "the response has a value that this loss does not take".into()
        })?;
        let (mut coef, columns) = (vec![0.0; gram.ncols()], sample.design.constant_columns());
        let level = family.link(mean(&sample.response, sample.weights()));
        coef[columns].fill(if level.is_finite() { level } else { 0.0 });
        let loss = Family::Smooth(family).total(sample, &sample.design.times(&coef));
        Ok(Self {
            constant: (coef, loss),
            family,
            sample: sample.clone(),
            gram: gram.clone(),
            centre_and_size: centre_and_size(&sample.response, true),
        })
    }
}

impl Curved for SmoothLoss {
    fn evaluate(&self, coef: Vec<f64>) -> Point {
        let (sample, design) = (&self.sample, &self.sample.design);
        let (predictor, mut curvatures) = (design.predictor(&coef), vec![0.0; sample.rows()]);
        let parts = threads::fill_chunks(&mut curvatures, 10, |start, chunk| {
            let (mut values, mut sums) = (vec![0.0; chunk.len()], design.column_sums());
            predictor.fill(start, &mut values);
            let loss = self.family.rows(sample, start, &mut values, chunk);
            sums.add(start, &values);
            (loss, sums.finish())
        });
        let estimate = Estimate {
            loss: parts.iter().map(|part| part.0).sum(),
            pull: add_up(coef.len(), parts.iter().map(|part| &part.1)),
            coef,
        };
        Point {
            estimate,
            curvatures,
        }
    }

    fn hessian(&self, at: &Point) -> Arc<Mat<f64>> {
        match self.family.is_least_squares() {
            true => self.gram.clone(),
            false => Arc::new(self.sample.design.gram(Some(&at.curvatures))),
        }
    }

    fn origin(&self, costs: &[Cost]) -> (Vec<f64>, f64) {
        if cost::total(costs, &self.constant.0) == 0.0 {
            return self.constant.clone();
        }
        let zero = self.evaluate(vec![0.0; costs.len()]).estimate;
        (zero.coef, zero.loss)
    }

    fn usual(&self) -> f64 {
        let (centre, size) = self.centre_and_size;
        let size = if self.family.is_least_squares() {
            size.max(centre.abs() * f64::EPSILON.sqrt()) // a constant response still has rounding
        } else {
            1.0
        };
        self.sample.total_weight() * size * size
    }
}

impl Minimize for SmoothLoss {
    fn minimize(&self, costs: &[Cost], start: Option<&[f64]>) -> Result<Estimate> {
        let unwatched = |_: &[f64]| Ok(None::<std::convert::Infallible>);
        let Status::Converged(estimate) = newton::minimize(self, costs, start, unwatched)?;
        Ok(estimate)
    }
}

impl Loss for SmoothLoss {
    fn calibrate(&self, estimate: &Estimate) -> Calibration {
        let (sample, size) = (&self.sample, self.sample.total_weight());
        let (deviance, variance) = if self.family.is_least_squares() {
            let rounding = residual_rounding(self.centre_and_size.0, self.centre_and_size.1);
            let floor = (size * rounding * rounding).max(1e-300);
            (
                Deviance::Gaussian { size, floor },
                2.0 * estimate.loss.max(floor) / size,
            )
        } else {
            let mean = mean(&sample.response, sample.weights());
            (
                Deviance::Times(2.0),
                self.family.at(mean, self.family.link(mean)).curvature,
            )
        };
        Calibration {
            deviance,
            hessian: (self.local_hessian(&estimate.coef)).unwrap_or_else(|| self.gram.clone()),
            variance,
        }
    }

    fn local_hessian(&self, coef: &[f64]) -> Option<Arc<Mat<f64>>> {
        (!self.family.is_least_squares()).then(|| self.hessian(&self.evaluate(coef.to_vec())))
    }

    fn diverges(&self, estimate: &Estimate) -> bool {
        !self.family.is_least_squares()
            && largest_magnitude(&self.sample.design.times(&estimate.coef)) > SEPARATED
    }

    fn minimize_if_finite(
        &self,
        costs: &[Cost],
        start: Option<&[f64]>,
    ) -> Result<Status<Vec<bool>>> {
        if self.family.is_least_squares() {
            return self.minimize(costs, start).map(Status::Converged);
        }
        // The proof is in the first steps, before the separated rows' curvature is lost to rounding.
        newton::minimize(self, costs, None, |step| {
            separated_rows(&self.sample, &self.sample.design.times(step), |y| {
                self.family.escape(y)
            })
        })
    }
}
