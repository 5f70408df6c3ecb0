//! Damped Newton's method for a smooth loss. Each step minimises the loss's quadratic approximation
//! plus the exact costs (a proximal Newton step), and is halved until the objective does not rise.

use std::convert::Infallible;
use std::sync::Arc;

use faer::Mat;

use super::{Cost, Estimate, Minimize, Quadratic, cost};
use crate::error::refuse_unless;
use crate::numeric::linalg::add_scaled;
use crate::{Note, Result};

const MAX_STEPS: usize = 200;
const MAX_HALVINGS: usize = 60;
/// Convergence is quadratic, so after a relative decrease this small only rounding is left.
const CONVERGED: f64 = 1e-13;
/// Rounding may hide a step's gain if its predicted relative decrease is below this.
const STALLED: f64 = 1e-7;
/// An old Hessian is reused while each predicted decrease is at most this share of the one before.
const CONTRACTION: f64 = 1e-2;

/// A loss at some coefficients, with what its Hessian there needs.
pub struct Point<Rows> {
    pub estimate: Estimate,
    pub rows: Rows,
}

/// A loss with two derivatives.
pub trait TwiceDifferentiable {
    type Rows;

    fn evaluate(&self, coef: Vec<f64>) -> Point<Self::Rows>;
    fn hessian(&self, at: &Self::Rows) -> Arc<Mat<f64>>;
    /// The coefficients of a null model on which the `costs` are zero, and its loss.
    fn null_fit(&self, costs: &[Cost]) -> (Vec<f64>, f64);
    /// A typical size of the loss, for relative tolerances where the loss itself is near 0.
    fn typical_loss(&self) -> f64;

    /// How much of a step to try, for a loss that is so flat far out that a step could get lost there.
    fn trusted_share(&self, _step: &[f64]) -> f64 {
        1.0
    }
}

pub enum Status<T> {
    Converged(Estimate),
    Stopped(T),
}

/// As [`minimize`], for a search that needs the least loss but not every digit of the coefficients.
/// It reuses a `known` Hessian from near the `start` for as long as that converges quickly.
pub fn minimize_reusing_hessian(
    loss: &impl TwiceDifferentiable,
    costs: &[Cost],
    start: &[f64],
    known: &Arc<Mat<f64>>,
) -> Result<Estimate> {
    let Status::Converged(estimate) = iterate(loss, costs, Some(start), Some(known), unwatched)?;
    Ok(estimate)
}

/// The `watch` that never stops [`minimize`].
pub fn unwatched(_: &[f64]) -> Result<Option<Infallible>> {
    Ok(None)
}

/// The minimum of the loss plus `costs`. `watch` sees each step before it is taken, and may stop
/// the search with a reason.
pub fn minimize<T>(
    loss: &impl TwiceDifferentiable,
    costs: &[Cost],
    start: Option<&[f64]>,
    watch: impl Fn(&[f64]) -> Result<Option<T>>,
) -> Result<Status<T>> {
    iterate(loss, costs, start, None, watch)
}

/// Newton's iterations, on the `reused` Hessian until it stops serving and then on fresh ones.
fn iterate<T>(
    loss: &impl TwiceDifferentiable,
    costs: &[Cost],
    start: Option<&[f64]>,
    mut reused: Option<&Arc<Mat<f64>>>,
    watch: impl Fn(&[f64]) -> Result<Option<T>>,
) -> Result<Status<T>> {
    let objective = |fit: &Estimate| fit.loss + cost::total(costs, &fit.coef);
    // A start must beat the null model, or come within one step of it with the reused Hessian.
    let (origin, null_loss) = loss.null_fit(costs);
    let worst = null_loss + reused.map_or(0.0, |_| CONTRACTION * loss.typical_loss());
    let mut point = (start.map(|coef| loss.evaluate(coef.to_vec())))
        .filter(|start| objective(&start.estimate) < worst)
        .unwrap_or_else(|| loss.evaluate(origin));
    let mut last_decrease = None;
    for _ in 0..MAX_STEPS {
        let quadratic = Quadratic {
            hessian: reused.map_or_else(|| loss.hessian(&point.rows), Arc::clone),
            centre: point.estimate.clone(),
        };
        let target = quadratic.minimize(costs, None)?;
        let before = objective(&point.estimate);
        let (decrease, scale) = (before - objective(&target), before + loss.typical_loss());
        if reused.is_some() {
            if decrease > CONTRACTION * last_decrease.unwrap_or(loss.typical_loss()) {
                reused = None;
                continue;
            }
            // With an old Hessian convergence is linear: the decreases fall geometrically.
            let next_decrease = last_decrease.map(|last| decrease * (decrease / last));
            if next_decrease.is_some_and(|next| next <= CONVERGED * loss.typical_loss()) {
                return Ok(Status::Converged(target));
            }
        }
        let mut step = target.coef.clone();
        add_scaled(&mut step, -1.0, &point.estimate.coef);
        if let Some(reason) = watch(&step)? {
            return Ok(Status::Stopped(reason));
        }
        let mut tried = target.coef;
        if let share @ ..1.0 = loss.trusted_share(&step) {
            add_scaled(&mut tried, share - 1.0, &step);
        }
        let (mut next, mut halvings) = (loss.evaluate(tried), 0);
        let is_worse = |next: &Estimate| {
            objective(next).is_nan() || objective(next) > before + CONVERGED * scale
        };
        while reused.is_none() && is_worse(&next.estimate) && halvings < MAX_HALVINGS {
            let pairs = next.estimate.coef.iter().zip(&point.estimate.coef);
            next = loss.evaluate(pairs.map(|(a, b)| (a + b) / 2.0).collect());
            halvings += 1;
        }
        let has_descended = objective(&next.estimate) < before;
        if has_descended && (reused.is_some() || decrease > CONVERGED * scale) {
            (point, last_decrease) = (next, Some(decrease));
        } else if reused.is_some() {
            reused = None;
        } else {
            refuse_unless(decrease <= STALLED * scale, Note::NotConverged)?;
            let best = if halvings == 0 { next } else { point };
            return Ok(Status::Converged(best.estimate));
        }
    }
    Err(Note::NotConverged.into())
}
