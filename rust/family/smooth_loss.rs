//! A smooth family's loss on a whole sample, which Newton's method minimises.

use std::sync::Arc;

use faer::Mat;

use super::smooth::LEAST_CURVATURE;
use super::{Deviance, Dispersion, Family, Information, Loss, Row, Smooth};
use crate::error::{refuse_unless, require};
use crate::numeric::linalg::{add_up, mean};
use crate::numeric::threads;
use crate::sample::Sample;
use crate::sample::standard::{centre_and_size, residual_rounding};
use crate::solve::newton::{self, Point, Status, TwiceDifferentiable};
use crate::solve::separation::{separated_among, separated_rows};
use crate::solve::{Cost, Estimate, Minimize, cost};
use crate::{Note, Result};

/// A linear predictor beyond this suggests that some rows' outcomes are given without fail.
pub(super) const SEPARATED: f64 = 18.0;
/// With this many rows, computing a Hessian costs enough for an old one to be worth reusing.
pub(super) const MANY_ROWS: usize = 10_000;

pub struct SmoothLoss {
    family: Family,
    sample: Sample,
    gram: Arc<Mat<f64>>,
    /// A typical size of the summed loss, to which tolerances are relative.
    typical_loss: f64,
    /// The linear predictor from which an extreme one is far. For amounts it depends on their unit.
    origin: f64,
    /// The coefficients of the fit with an intercept alone, and its loss.
    constant: (Vec<f64>, f64),
}

impl SmoothLoss {
    pub fn new(family: Family, sample: &Sample, gram: &Arc<Mat<f64>>) -> Result<Self> {
        let smooth = family.smooth().expect("the family is smooth");
        require(
            sample.response.iter().all(|&y| smooth.admits(y)),
            "the response has a value that this loss does not take",
        )?;
        let link = family.link();
        let level = link.of(mean(&sample.response, sample.weights()));
        let has_unit = smooth.dispersion() == Dispersion::Unknown && level.is_finite();
        let (intercept, origin) = (family.constant(sample), if has_unit { level } else { 0.0 });
        let mut coef = vec![0.0; gram.ncols()];
        if intercept.is_finite() {
            coef[sample.design.constant_columns()].fill(intercept);
        }
        let loss = family.total_at(sample, &coef);
        let typical_loss = if family.is_least_squares() {
            let (centre, size) = centre_and_size(&sample.response, true);
            // A constant response still has rounding.
            sample.total_weight() * size.max(centre.abs() * f64::EPSILON.sqrt()).powi(2)
        } else if has_unit {
            sample.total_weight() * smooth.at(link.inverse(level), level).information
        } else {
            family.observations(sample).max(sample.total_weight())
        };
        Ok(Self {
            family,
            sample: sample.clone(),
            gram: gram.clone(),
            typical_loss,
            origin,
            constant: (coef, loss),
        })
    }

    fn smooth(&self) -> &dyn Smooth {
        self.family.smooth().expect("the family is smooth")
    }

    /// The weighted sum of a function of the rows, at these coefficients.
    fn total(&self, coef: &[f64], of_row: fn(Row) -> f64) -> f64 {
        let (sample, family) = (&self.sample, self.smooth());
        let parts = sample.map_fitted(coef, |start, linear| {
            ((start..).zip(linear))
                .map(|(row, &x)| sample.weight(row) * of_row(family.of_row(sample, row, x)))
                .sum::<f64>()
        });
        parts.iter().sum()
    }

    /// Pearson's estimate, X² over the residual degrees of freedom.
    fn dispersion(&self, coef: &[f64]) -> f64 {
        let squares = || {
            self.total(coef, |at| {
                at.score.powi(2) / at.information.max(LEAST_CURVATURE)
            })
        };
        let parameters = coef.iter().filter(|&&x| x != 0.0).count();
        let spare = (self.sample.total_weight() - parameters as f64).max(0.0);
        match self.smooth().dispersion_on(&self.sample) {
            Dispersion::Known => 1.0,
            // One pseudo-observation of dispersion 1 makes this 1 in a saturated model.
            Dispersion::Nominal => (squares() + 1.0) / (spare + 1.0),
            Dispersion::Unknown => (squares() / spare.max(1.0)).max(f64::EPSILON),
        }
    }

    /// Per row, whether its linear predictor lies further than `far` on its unbounded side.
    fn beyond(&self, coef: &[f64], far: f64) -> Vec<bool> {
        let sample = &self.sample;
        let is_far = |(row, linear): (usize, f64)| {
            let linear = linear + sample.offset(row) - self.origin;
            linear.abs() > far && self.smooth().unbounded_side(sample.response[row]) * linear > far
        };
        let linear = sample.design.times(coef);
        linear.into_iter().enumerate().map(is_far).collect()
    }

    /// Refuses a group lasso's fit unless its scores meet the optimality conditions, and so close
    /// the duality gap.
    fn certify(&self, costs: &[Cost], found: &Estimate) -> Result<()> {
        let (violations, gap) = cost::kkt_violations(costs, &found.coef, &found.score);
        let scale = found.loss + self.typical_loss;
        let strongest = |j: usize| match self.family.is_least_squares() {
            true => (scale * self.gram[(j, j)]).sqrt(),
            false => scale,
        };
        let is_balanced = |j: usize| violations[j] <= cost::CONE_GAP * strongest(j);
        refuse_unless(
            gap <= cost::CONE_GAP * scale && (0..costs.len()).all(is_balanced),
            Note::Unproved,
        )
    }
}

impl TwiceDifferentiable for SmoothLoss {
    /// Their curvatures.
    type Rows = Vec<f64>;

    fn evaluate(&self, coef: Vec<f64>) -> Point<Vec<f64>> {
        let (sample, design) = (&self.sample, &self.sample.design);
        let (predictor, mut curvatures) = (design.predictor(&coef), vec![0.0; sample.rows()]);
        let parts = threads::fill_chunks(&mut curvatures, 10, |start, chunk| {
            let (mut values, mut sums) = (vec![0.0; chunk.len()], design.column_sums());
            predictor.fill(start, &mut values);
            let loss = self.smooth().rows(sample, start, &mut values, chunk);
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
            rows: curvatures,
        }
    }

    fn hessian(&self, curvatures: &Vec<f64>) -> Arc<Mat<f64>> {
        match self.family.is_least_squares() {
            true => self.gram.clone(),
            false => Arc::new(self.sample.design.gram(Some(curvatures))),
        }
    }

    fn null_fit(&self, costs: &[Cost]) -> (Vec<f64>, f64) {
        if cost::total(costs, &self.constant.0) == 0.0 {
            return self.constant.clone();
        }
        let zero = self.evaluate(vec![0.0; costs.len()]).estimate;
        (zero.coef, zero.loss)
    }

    fn typical_loss(&self) -> f64 {
        self.typical_loss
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
    fn information(&self, estimate: &Estimate) -> Information {
        let (sample, size) = (&self.sample, self.sample.total_weight());
        let (deviance, score_variance) = if self.family.is_least_squares() {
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
        Information {
            deviance,
            hessian: (self.local_hessian(&estimate.coef)).unwrap_or_else(|| self.gram.clone()),
            score_variance,
        }
    }

    fn local_hessian(&self, coef: &[f64]) -> Option<Arc<Mat<f64>>> {
        (!self.family.is_least_squares()).then(|| self.hessian(&self.evaluate(coef.to_vec()).rows))
    }

    fn minimize_near(
        &self,
        costs: &[Cost],
        start: &[f64],
        known: &Arc<Mat<f64>>,
    ) -> Result<Estimate> {
        let is_cheap = self.family.is_least_squares() || self.sample.rows() < MANY_ROWS;
        // A group's certificate needs the true scores.
        match is_cheap || cost::has_groups(costs) {
            true => self.minimize(costs, Some(start)),
            false => newton::minimize_reusing_hessian(self, costs, start, known),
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
        // Newton's first steps prove a separation, before the rows' curvature is lost to rounding.
        // So a start that is already far out is not used.
        let certain = |coef: &[f64]| self.beyond(coef, SEPARATED / 2.0);
        let start = start.filter(|coef| !certain(coef).contains(&true));
        let side = |y: f64| self.smooth().unbounded_side(y);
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
