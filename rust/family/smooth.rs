//! All that smooth families share: a family gives one row's loss, and this gives it a sample's.

use std::sync::Arc;

use faer::Mat;

use super::{Calibration, Deviance, Family, Loss};
use crate::error::{refuse_unless, require};
use crate::numeric::linalg::add_up;
use crate::numeric::threads;
use crate::sample::Sample;
use crate::sample::standard::{centre_and_size, residual_rounding};
use crate::solve::least_squares::mean;
use crate::solve::newton::{self, Curved, Point, Status};
use crate::solve::separation::{separated_among, separated_rows};
use crate::solve::{Cost, Estimate, Minimize, cost};
use crate::{Note, Result};

/// A linear predictor beyond this suggests that some rows' outcomes are given without fail.
const SEPARATED: f64 = 18.0;
/// Keeps the Hessian definite on the way to such a fit.
const LEAST_CURVATURE: f64 = 1e-15;

/// From here on, a Hessian costs enough to be worth keeping.
const MANY_ROWS: usize = 10_000;

/// One observation at one value of its linear predictor.
pub struct Row {
    /// Half the deviance.
    pub loss: f64,
    /// Minus the loss's slope.
    pub score: f64,
    pub curvature: f64,
    /// The curvature's expectation, on which standard errors rest.
    pub information: f64,
}

impl Row {
    /// Under a canonical link, the curvature does not depend on the response.
    pub fn canonical(loss: f64, score: f64, curvature: f64) -> Self {
        Self {
            loss,
            score,
            curvature,
            information: curvature,
        }
    }
}

/// The factor on the variance that follows from the mean.
#[derive(Clone, Copy, PartialEq)]
pub enum Dispersion {
    Known,
    /// 1 in theory, and usually more in real tables.
    Nominal,
    Unknown,
}

pub trait Smooth: Sync {
    fn at(&self, y: f64, linear: f64) -> Row;
    fn mean(&self, linear: f64) -> f64;
    fn link(&self, mean: f64) -> f64;
    fn admits(&self, y: f64) -> bool;
    /// What the loss leaves out of minus the log-likelihood: its value where the mean is `y`.
    fn saturated(&self, y: f64, trials: f64, dispersion: f64) -> f64;
    /// The direction, 1 or -1, in which this response's loss falls for ever; 0 if there is none.
    fn escape(&self, y: f64) -> f64;
    fn dispersion(&self) -> Dispersion;

    /// How many observations one response stands for.
    fn observations(&self, _y: f64) -> f64 {
        1.0
    }

    /// A row's trials need not be independent.
    fn dispersion_on(&self, sample: &Sample) -> Dispersion {
        match sample.sizes.trials {
            Some(_) => Dispersion::Nominal,
            None => self.dispersion(),
        }
    }

    /// With the row's offset and trials, and without its weight.
    #[inline]
    fn of_row(&self, sample: &Sample, row: usize, linear: f64) -> Row {
        let at = self.at(sample.response[row], linear + sample.offset(row));
        let trials = sample.trials(row);
        Row {
            loss: trials * at.loss,
            score: trials * at.score,
            curvature: trials * at.curvature,
            information: trials * at.information,
        }
    }

    /// Whether the loss is its own quadratic, and the response has units of its own.
    fn is_least_squares(&self) -> bool {
        false
    }

    /// Turns the linear predictor of the rows from `start` into their scores, writes their
    /// curvatures and sums their loss. It is here so that `at` is inlined.
    fn rows(&self, sample: &Sample, start: usize, values: &mut [f64], bends: &mut [f64]) -> f64 {
        let rows = values.iter_mut().zip(bends).zip(start..);
        let loss = |((value, bend), row): ((&mut f64, &mut f64), usize)| {
            let (at, weight) = (self.of_row(sample, row, *value), sample.weight(row));
            *value = weight * at.score;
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
    /// The size of loss beside which others are rounding.
    usual: f64,
    /// The constant fit, and its loss.
    constant: (Vec<f64>, f64),
}

impl SmoothLoss {
    pub fn new(family: &'static dyn Smooth, sample: &Sample, gram: &Arc<Mat<f64>>) -> Result<Self> {
        require(sample.response.iter().all(|&y| family.admits(y)), || {
            "the response has a value that this loss does not take".into()
        })?;
        let (mut coef, columns) = (vec![0.0; gram.ncols()], sample.design.constant_columns());
        let usual = mean(&sample.response, sample.weights());
        let of_offsets = sample.sizes.offset.as_ref().map_or(0.0, |offsets| {
            let means: Vec<f64> = offsets.iter().map(|&x| family.mean(x)).collect();
            family.link(mean(&means, sample.weights()))
        });
        let level = family.link(usual) - of_offsets;
        coef[columns].fill(if level.is_finite() { level } else { 0.0 });
        let loss = Family::Smooth(family).total_at(sample, &coef);
        let usual = if family.is_least_squares() {
            let (centre, size) = centre_and_size(&sample.response, true);
            // A constant response still has rounding.
            sample.total_weight() * size.max(centre.abs() * f64::EPSILON.sqrt()).powi(2)
        } else {
            Family::Smooth(family)
                .observations(sample)
                .max(sample.total_weight())
        };
        Ok(Self {
            family,
            sample: sample.clone(),
            gram: gram.clone(),
            usual,
            constant: (coef, loss),
        })
    }

    /// The weighted sum of something of each row, at these coefficients.
    fn total(&self, coef: &[f64], of_row: fn(Row) -> f64) -> f64 {
        let sample = &self.sample;
        let parts = sample.map_fitted(coef, |start, linear| {
            ((start..).zip(linear))
                .map(|(row, &x)| sample.weight(row) * of_row(self.family.of_row(sample, row, x)))
                .sum::<f64>()
        });
        parts.iter().sum()
    }

    /// Pearson's.
    fn dispersion(&self, coef: &[f64]) -> f64 {
        let squares = || {
            self.total(coef, |at| {
                at.score.powi(2) / at.information.max(LEAST_CURVATURE)
            })
        };
        let parameters = coef.iter().filter(|&&x| x != 0.0).count();
        let spare = (self.sample.total_weight() - parameters as f64).max(0.0);
        match self.family.dispersion_on(&self.sample) {
            Dispersion::Known => 1.0,
            // The theory counts as one more row, and so stands where no row is to spare.
            Dispersion::Nominal => (squares() + 1.0) / (spare + 1.0),
            Dispersion::Unknown => (squares() / spare.max(1.0)).max(f64::EPSILON),
        }
    }

    /// Per row, whether its linear predictor lies this far toward its outcome.
    fn beyond(&self, coef: &[f64], far: f64) -> Vec<bool> {
        let sample = &self.sample;
        let is_far = |(row, linear): (usize, f64)| {
            let linear = linear + sample.offset(row);
            linear.abs() > far && self.family.escape(sample.response[row]) * linear > far
        };
        let linear = sample.design.times(coef);
        linear.into_iter().enumerate().map(is_far).collect()
    }

    /// Newton's scores are those of feasible duals once they balance the costs.
    fn certify(&self, costs: &[Cost], found: &Estimate) -> Result<()> {
        let (imbalances, gap) = cost::shortfall(costs, &found.coef, &found.score);
        let scale = found.loss + self.usual;
        let strongest = |j: usize| match self.family.is_least_squares() {
            true => (scale * self.gram[(j, j)]).sqrt(),
            false => scale,
        };
        let is_balanced = |j: usize| imbalances[j] <= cost::CONE_GAP * strongest(j);
        refuse_unless(
            gap <= cost::CONE_GAP * scale && (0..costs.len()).all(is_balanced),
            Note::Unproved,
        )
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
            score: add_up(coef.len(), parts.iter().map(|part| &part.1)),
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
        self.usual
    }
}

impl Minimize for SmoothLoss {
    fn minimize(&self, costs: &[Cost], start: Option<&[f64]>) -> Result<Estimate> {
        let Status::Converged(estimate) = newton::minimize(self, costs, start, newton::unwatched)?;
        if cost::has_groups(costs) {
            self.certify(costs, &estimate)?;
        }
        Ok(estimate)
    }
}

impl Loss for SmoothLoss {
    fn calibrate(&self, estimate: &Estimate) -> Calibration {
        let (sample, size) = (&self.sample, self.sample.total_weight());
        let (deviance, variance) = if self.family.is_least_squares() {
            let (centre, spread) = centre_and_size(&sample.response, true);
            let rounding = residual_rounding(centre, spread);
            let floor = (size * rounding * rounding).max(1e-300);
            (
                Deviance::Gaussian { size, floor },
                2.0 * estimate.loss.max(floor) / size,
            )
        } else {
            let dispersion = self.dispersion(&estimate.coef);
            let information = self.total(&self.constant.0, |at| at.information) / size;
            (Deviance::Times(2.0 / dispersion), dispersion * information)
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

    fn least_near(&self, costs: &[Cost], start: &[f64], known: &Arc<Mat<f64>>) -> Result<Estimate> {
        let is_cheap = self.family.is_least_squares() || self.sample.rows() < MANY_ROWS;
        // A group's certificate needs the true scores.
        match is_cheap || cost::has_groups(costs) {
            true => self.minimize(costs, Some(start)),
            false => newton::least_loss(self, costs, start, known),
        }
    }

    fn diverges(&self, estimate: &Estimate) -> bool {
        !self.family.is_least_squares() && self.beyond(&estimate.coef, SEPARATED).contains(&true)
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
        let certain = |coef: &[f64]| self.beyond(coef, SEPARATED / 2.0);
        let start = start.filter(|coef| !certain(coef).contains(&true));
        let side = |y: f64| self.family.escape(y);
        let status = newton::minimize(self, costs, start, |step| {
            separated_rows(&self.sample, &self.sample.design.times(step), side)
        })?;
        Ok(match status {
            Status::Converged(fit) if self.diverges(&fit) => {
                separated_among(&self.sample, &certain(&fit.coef), side)?
                    .map_or(Status::Converged(fit), Status::Stopped)
            }
            other => other,
        })
    }
}
