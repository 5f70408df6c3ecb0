//! Newton's method for a smooth loss, with the costs kept exact in every step.

use std::convert::Infallible;
use std::sync::Arc;

use faer::Mat;

use super::{Cost, Estimate, Minimize, Quadratic, cost};
use crate::error::refuse_unless;
use crate::numeric::linalg::add_scaled;
use crate::{Note, Result};

const MAX_STEPS: usize = 200;
const MAX_HALVINGS: usize = 60;
/// Newton's steps square the error, so after a relative gain this small only rounding is left.
const SETTLED: f64 = 1e-13;
/// A step may gain nothing, by rounding, if it promised no more than this.
const STALLED: f64 = 1e-7;

/// While each step promises this share of the last one's gain, its Hessian is as good as a new one.
const BRISK: f64 = 1e-2;

/// A loss at some coefficients, with each row's curvature there.
pub struct Point {
    pub estimate: Estimate,
    pub curvatures: Vec<f64>,
}

pub trait Curved {
    fn evaluate(&self, coef: Vec<f64>) -> Point;
    fn hessian(&self, at: &Point) -> Arc<Mat<f64>>;
    /// Coefficients that explain nothing and that the `costs` leave free, with their loss.
    fn origin(&self, costs: &[Cost]) -> (Vec<f64>, f64);
    /// The size of loss beside which others are rounding.
    fn usual(&self) -> f64;
}

pub enum Status<T> {
    Converged(Estimate),
    Stopped(T),
}

/// For a search, which needs the least loss but not every digit of the coefficients that give it.
/// It keeps a Hessian for as long as that serves, starting with the one that is `known`.
pub fn least_loss(
    loss: &impl Curved,
    costs: &[Cost],
    start: &[f64],
    known: &Arc<Mat<f64>>,
) -> Result<Estimate> {
    let objective = |at: &Estimate| at.loss + cost::total(costs, &at.coef);
    let (mut at, mut last) = (loss.evaluate(start.to_vec()).estimate, loss.usual());
    while objective(&at).is_finite() {
        let quadratic = Quadratic {
            hessian: known.clone(),
            centre: at.clone(),
        };
        let target = quadratic.minimize(costs, None)?;
        let promised = objective(&at) - objective(&target);
        if promised > BRISK * last {
            break;
        }
        // The gain that is left after this step falls as the last one did.
        if promised * (promised / last) <= SETTLED * loss.usual() && last < loss.usual() {
            return Ok(target);
        }
        let next = loss.evaluate(target.coef).estimate;
        if objective(&next).is_nan() || objective(&next) >= objective(&at) {
            break;
        }
        (at, last) = (next, promised);
    }
    let Status::Converged(estimate) = minimize(loss, costs, Some(&at.coef), unwatched)?;
    Ok(estimate)
}

pub fn unwatched(_: &[f64]) -> Result<Option<Infallible>> {
    Ok(None)
}

/// `watch` sees each step before it is taken, and may stop the search with a reason.
pub fn minimize<T>(
    loss: &impl Curved,
    costs: &[Cost],
    start: Option<&[f64]>,
    watch: impl Fn(&[f64]) -> Result<Option<T>>,
) -> Result<Status<T>> {
    let objective = |at: &Estimate| at.loss + cost::total(costs, &at.coef);
    let (origin, worst) = loss.origin(costs);
    let mut at = (start.map(|coef| loss.evaluate(coef.to_vec())))
        .filter(|start| objective(&start.estimate) < worst)
        .unwrap_or_else(|| loss.evaluate(origin));
    for _ in 0..MAX_STEPS {
        let quadratic = Quadratic {
            hessian: loss.hessian(&at),
            centre: at.estimate,
        };
        let (here, target) = (&quadratic.centre, quadratic.minimize(costs, None)?);
        let mut step = target.coef.clone();
        add_scaled(&mut step, -1.0, &here.coef);
        if let Some(reason) = watch(&step)? {
            return Ok(Status::Stopped(reason));
        }
        let before = objective(here);
        let (promised, scale) = (before - objective(&target), before + loss.usual());
        let (mut next, mut halvings) = (loss.evaluate(target.coef), 0);
        let is_worse = |next: &Estimate| {
            objective(next).is_nan() || objective(next) > before + SETTLED * scale
        };
        while is_worse(&next.estimate) && halvings < MAX_HALVINGS {
            let sums = next.estimate.coef.iter().zip(&here.coef);
            next = loss.evaluate(sums.map(|(a, b)| (a + b) / 2.0).collect());
            halvings += 1;
        }
        if promised <= SETTLED * scale || objective(&next.estimate) >= before {
            refuse_unless(promised <= STALLED * scale, Note::NotConverged)?;
            return Ok(Status::Converged(match halvings {
                0 => next.estimate,
                _ => quadratic.centre,
            }));
        }
        at = next;
    }
    Err(Note::NotConverged.into())
}
