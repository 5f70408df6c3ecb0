//! Cox's proportional hazards, as a loss for Newton's method. The response is 1 for an event.
//!
//! The model has no intercept, since the baseline hazard takes its place.

mod likelihood;

use std::sync::Arc;

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;

pub use likelihood::{Hazards, PartialLikelihood};

use super::smooth_loss::{MANY_ROWS, SEPARATED};
use super::{Deviance, Family, Information, Loss};
use crate::Result;
use crate::numeric::factor::{aliased_columns, damped_cholesky};
use crate::numeric::linalg::{dot, largest_magnitude, scatter, submatrix, sum};
use crate::sample::standard::centre_and_size;
use crate::sample::{Frame, Sizes};
use crate::solve::newton::{self, Point, Status, TwiceDifferentiable};
use crate::solve::separation::separated_rows;
use crate::solve::{Cost, Estimate, Minimize, cost};

/// A log hazard ratio with a larger standard error than this is running off.
const UNBOUNDED_ERROR: f64 = 100.0;
/// No step of Newton's method moves a row's log hazard farther than this.
const LONGEST_STEP: f64 = 8.0;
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

    /// The `start` if there is one, or else on many rows the fit to a few of them.
    fn start(&self, costs: &[Cost], start: Option<&[f64]>) -> Option<Vec<f64>> {
        let rows = self.likelihood.sample.rows();
        if start.is_some() || rows < 10 * MANY_ROWS {
            return start.map(<[f64]>::to_vec);
        }
        let few = Self::new(
            PartialLikelihood::new(&self.likelihood.sample.probe(rows / 25)),
            &self.null.0,
        );
        let fit = few.minimize(costs, None).ok()?;
        (!few.diverges(&fit)).then_some(fit.coef)
    }

    /// Flags the rows whose hazard runs off though they have events, as that of a level does whose
    /// rows all die before any other. They are those that the least certain coefficient moves.
    fn ordered_rows(&self, fit: &Estimate) -> Result<Option<Vec<bool>>> {
        let sample = &self.likelihood.sample;
        let used: Vec<usize> = (0..fit.coef.len())
            .filter(|&j| fit.coef[j] != 0.0)
            .collect();
        let hessian = self.hessian(&self.likelihood.at(&fit.coef));
        let inverse = damped_cholesky(submatrix(&hessian, &used))?.inverse();
        let growth = |&at: &usize| inverse[(at, at)] * self.null.0[(used[at], used[at])];
        let Some(at) = (0..used.len()).max_by(|a, b| growth(a).total_cmp(&growth(b))) else {
            return Ok(None);
        };
        let moves =
            (sample.design).times(&scatter(inverse.col_as_slice(at), &used, fit.coef.len()));
        let usual = centre_and_size(&moves, true).0;
        let farthest = moves
            .iter()
            .fold(0.0f64, |most, x| most.max((x - usual).abs()));
        if farthest * (sample.sampling.mean_weight() / inverse[(at, at)]).sqrt() < UNBOUNDED_ERROR {
            return Ok(None);
        }
        let flagged: Vec<bool> = moves
            .iter()
            .map(|x| (x - usual).abs() > 1e-3 * farthest)
            .collect();
        // A wild value moves far too, but the other rows still settle its coefficient.
        let weights = (0..sample.rows()).map(|row| sample.weight(row) * f64::from(!flagged[row]));
        let others = Family::Cox.gram(&sample.with_weights(weights.collect()))?;
        Ok(aliased_columns(&submatrix(&others, &used))?
            .contains(&true)
            .then_some(flagged))
    }
}

impl TwiceDifferentiable for CoxLoss {
    type Rows = Hazards;

    fn evaluate(&self, coef: Vec<f64>) -> Point<Hazards> {
        let hazards = self.likelihood.at(&coef);
        Point {
            estimate: Estimate {
                loss: hazards.loss,
                score: hazards.score(),
                coef,
            },
            rows: hazards,
        }
    }

    fn hessian(&self, hazards: &Hazards) -> Arc<Mat<f64>> {
        let damped = |own| Arc::new(own + &*self.null.0 * LEAST_INFORMATION);
        // It fails only if the user interrupts, and then the next checkpoint ends the fit.
        (hazards.information()).map_or_else(|_| self.null.0.clone(), damped)
    }

    fn trusted_share(&self, step: &[f64]) -> f64 {
        // Events stand for all rows, so that a censored row with a wild value holds no step back.
        let (moves, events) = (
            self.likelihood.centred.times(step),
            &self.likelihood.sample.response,
        );
        let of_events = moves
            .iter()
            .zip(events.iter())
            .map(|(x, event)| (x * event).abs());
        (LONGEST_STEP / of_events.fold(0.0, f64::max)).min(1.0)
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
        let start = self.start(costs, start);
        let Status::Converged(estimate) =
            newton::minimize(self, costs, start.as_deref(), newton::unwatched)?;
        Ok(estimate)
    }
}

impl Loss for CoxLoss {
    fn information(&self, estimate: &Estimate) -> Information {
        Information {
            deviance: Deviance::Times(2.0),
            hessian: self.hessian(&self.likelihood.at(&estimate.coef)),
            score_variance: 1.0,
        }
    }

    fn local_hessian(&self, coef: &[f64]) -> Option<Arc<Mat<f64>>> {
        Some(self.hessian(&self.likelihood.at(coef)))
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
        let largest = |coef: &[f64]| largest_magnitude(&self.likelihood.centred.times(coef));
        let start = self
            .start(costs, start)
            .filter(|coef| largest(coef) < SEPARATED / 2.0);
        let status = newton::minimize(self, costs, start.as_deref(), |step| {
            let mut moves = sample.design.times(step);
            let shift = dot(&moves, &sample.response) / sum(&sample.response);
            moves.iter_mut().for_each(|x| *x -= shift);
            separated_rows(&shiftable, &moves, |y| Family::Cox.unbounded_side(y))
        })?;
        Ok(match status {
            Status::Converged(fit) if self.diverges(&fit) => {
                (self.ordered_rows(&fit)?).map_or(Status::Converged(fit), Status::Stopped)
            }
            other => other,
        })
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
