//! Cox's proportional hazards, as a loss for Newton's method. The response is 1 for an event.
//!
//! The model has no intercept, since the baseline hazard takes its place.

mod likelihood;

use std::sync::Arc;

use faer::Mat;

pub use likelihood::{Hazards, PartialLikelihood};

use super::smooth_loss::{MANY_ROWS, SEPARATED};
use super::{Deviance, Family, Information, Loss};
use crate::error::refuse_unless;
use crate::numeric::factor::inverse_on;
use crate::numeric::linalg::{add_scaled, dot, sum};
use crate::sample::{Frame, Sizes};
use crate::solve::newton::{self, Point, Status, TwiceDifferentiable};
use crate::solve::separation::separated_rows;
use crate::solve::{Cost, Estimate, Minimize, cost};
use crate::{Note, Result};

/// A coefficient whose variance has grown by this factor since the null model is running off.
const LOST_INFORMATION: f64 = 1e7;
/// Far out the loss is nearly linear. This share of the null information keeps Newton's steps finite.
const LEAST_INFORMATION: f64 = 1e-11;

pub struct CoxLoss {
    likelihood: PartialLikelihood,
    /// The information of a model that is finite, and the loss where all coefficients are zero.
    null: (Arc<Mat<f64>>, f64),
    events: f64,
}

impl CoxLoss {
    pub fn new(likelihood: PartialLikelihood, null_information: &Arc<Mat<f64>>) -> Self {
        let null_loss = likelihood.at(&vec![0.0; null_information.ncols()]).loss;
        Self {
            null: (null_information.clone(), null_loss),
            events: Family::Cox.observations(&likelihood.sample),
            likelihood,
        }
    }

    /// Refuses a fit that gains for ever along some direction in which events move too, as where
    /// all the events of one group come before those of another.
    pub fn require_information(&self, fit: &Estimate) -> Result<()> {
        let used: Vec<usize> = (0..fit.coef.len())
            .filter(|&j| fit.coef[j] != 0.0)
            .collect();
        let inverse = inverse_on(&self.likelihood.at(&fit.coef).information()?, &used);
        let (inverse, null) = (inverse.ok(), inverse_on(&self.null.0, &used)?);
        let is_lost = |&at: &usize| {
            (inverse.as_ref()).is_none_or(|x| x[(at, at)] > LOST_INFORMATION * null[(at, at)])
        };
        let design = &self.likelihood.sample.design;
        let mut terms: Vec<usize> = (0..used.len())
            .filter(is_lost)
            .map(|at| design.term_of(used[at]))
            .collect();
        terms.dedup();
        refuse_unless(terms.is_empty(), Note::OrderedEvents { terms })
    }
}

impl TwiceDifferentiable for CoxLoss {
    fn evaluate(&self, coef: Vec<f64>) -> Point {
        let hazards = self.likelihood.at(&coef);
        Point {
            estimate: Estimate {
                loss: hazards.loss,
                score: hazards.score(),
                coef,
            },
            curvatures: Vec::new(),
        }
    }

    fn hessian(&self, at: &Point) -> Arc<Mat<f64>> {
        self.local_hessian(&at.estimate.coef)
            .expect("there always is one")
    }

    fn null_fit(&self, costs: &[Cost]) -> (Vec<f64>, f64) {
        (vec![0.0; costs.len()], self.null.1)
    }

    fn typical_loss(&self) -> f64 {
        self.events
    }
}

impl Minimize for CoxLoss {
    fn minimize(&self, costs: &[Cost], start: Option<&[f64]>) -> Result<Estimate> {
        let Status::Converged(estimate) = newton::minimize(self, costs, start, newton::unwatched)?;
        Ok(estimate)
    }
}

impl Loss for CoxLoss {
    fn information(&self, estimate: &Estimate) -> Information {
        Information {
            deviance: Deviance::Times(2.0),
            hessian: self
                .local_hessian(&estimate.coef)
                .expect("there always is one"),
            score_variance: 1.0,
        }
    }

    fn local_hessian(&self, coef: &[f64]) -> Option<Arc<Mat<f64>>> {
        // It fails only if the user interrupts, and then the next checkpoint ends the fit.
        let own = self.likelihood.at(coef).information();
        let damped = |own| Arc::new(own + &*self.null.0 * LEAST_INFORMATION);
        Some(own.map_or_else(|_| self.null.0.clone(), damped))
    }

    fn minimize_near(
        &self,
        costs: &[Cost],
        start: &[f64],
        known: &Arc<Mat<f64>>,
    ) -> Result<Estimate> {
        match self.likelihood.sample.rows() < MANY_ROWS || cost::has_groups(costs) {
            true => self.minimize(costs, Some(start)),
            false => newton::minimize_reusing_hessian(self, costs, start, known),
        }
    }

    fn diverges(&self, estimate: &Estimate) -> bool {
        let linear = self.likelihood.sample.design.times(&estimate.coef);
        let [low, high] = [f64::min, f64::max].map(|end| linear.iter().copied().reduce(end));
        high.zip(low)
            .is_some_and(|(high, low)| high - low > SEPARATED)
    }

    fn minimize_if_finite(
        &self,
        costs: &[Cost],
        start: Option<&[f64]>,
    ) -> Result<Status<Vec<bool>>> {
        // A step separates some rows without events if it lowers their hazard, and moves the rows
        // with events all alike. That is separation as for counts, up to a common shift.
        let sample = &self.likelihood.sample;
        let shiftable = sample.with_design(sample.design.with_intercept());
        let is_near = |coef: &&[f64]| {
            sample
                .design
                .times(coef)
                .iter()
                .all(|x| x.abs() < SEPARATED / 2.0)
        };
        let status = newton::minimize(self, costs, start.filter(is_near), |step| {
            let mut moves = sample.design.times(step);
            let shift = dot(&moves, &sample.response) / sum(&sample.response);
            add_scaled(&mut moves, -shift, &vec![1.0; sample.rows()]);
            separated_rows(&shiftable, &moves, |y| Family::Cox.unbounded_side(y))
        })?;
        match &status {
            Status::Converged(fit) if self.diverges(fit) => self.require_information(fit),
            _ => Ok(()),
        }
        .map(|()| status)
    }
}

pub const COUNTS: Family = Family::Poisson(super::poisson::Poisson);

/// The events as counts, with the hazard of the model without predictors as their exposure, and an
/// intercept as the first term. A Poisson fit to these is close to Cox's, and is a sum over rows.
pub fn as_counts(frame: &Frame) -> Result<Frame> {
    let sample = &frame.sample;
    let null = PartialLikelihood::new(sample).at(&vec![0.0; sample.design.columns()]);
    let mut counts = frame.clone();
    counts.table.terms.insert(0, Default::default());
    (counts.sample.design, counts.has_intercept) = (counts.table.design()?, true);
    counts.sample.sizes = Sizes {
        offset: Some(Arc::new(null.by_row(|_, _, x| x.max(f64::EPSILON).ln()))),
        ..Sizes::default()
    };
    Ok(counts)
}
