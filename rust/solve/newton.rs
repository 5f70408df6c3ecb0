//! Newton's method for a smooth loss, with the costs kept exact in every step.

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

pub trait Curved {
    fn evaluate(&self, coef: Vec<f64>) -> Estimate;
    fn hessian(&self, coef: &[f64]) -> Arc<Mat<f64>>;
    /// About the loss of a model that explains nothing.
    fn usual(&self) -> f64;
}

pub enum Status<T> {
    Converged(Estimate),
    Stopped(T),
}

/// `watch` sees each step before it is taken, and may stop the search with a reason.
pub fn minimize<T>(
    loss: &impl Curved,
    costs: &[Cost],
    start: Option<&[f64]>,
    watch: impl Fn(&[f64]) -> Result<Option<T>>,
) -> Result<Status<T>> {
    let objective = |at: &Estimate| at.loss + cost::total(costs, &at.coef);
    let origin = loss.evaluate(vec![0.0; costs.len()]);
    let start = start.map(|coef| loss.evaluate(coef.to_vec()));
    let mut at = start
        .filter(|start| objective(start) < objective(&origin))
        .unwrap_or(origin);
    for _ in 0..MAX_STEPS {
        let quadratic = Quadratic {
            hessian: loss.hessian(&at.coef),
            centre: at.clone(),
        };
        let target = quadratic.minimize(costs, None)?;
        let mut step = target.coef.clone();
        add_scaled(&mut step, -1.0, &at.coef);
        if let Some(reason) = watch(&step)? {
            return Ok(Status::Stopped(reason));
        }
        let before = objective(&at);
        let (promised, scale) = (before - objective(&target), before + loss.usual());
        let (mut next, mut halvings) = (loss.evaluate(target.coef), 0);
        let is_worse = |next: &Estimate| {
            objective(next).is_nan() || objective(next) > before * (1.0 + SETTLED)
        };
        while is_worse(&next) && halvings < MAX_HALVINGS {
            add_scaled(&mut next.coef, 1.0, &at.coef);
            next = loss.evaluate(next.coef.iter().map(|x| x / 2.0).collect());
            halvings += 1;
        }
        if promised <= SETTLED * scale || objective(&next) >= before {
            refuse_unless(promised <= STALLED * scale, Note::NotConverged)?;
            return Ok(Status::Converged(if halvings == 0 { next } else { at }));
        }
        at = next;
    }
    Err(Note::NotConverged.into())
}
