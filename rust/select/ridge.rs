//! The search along a penalty that smooths the steps and merges none.

use super::criterion::rows_price;
use super::penalized::weights;
use super::task::{Model, Task};
use crate::Result;
use crate::numeric::factor::inverse_on;
use crate::numeric::linalg::positions;
use crate::settings::Select;

/// From a λ that flattens every step to one that leaves them as they are.
pub fn range(task: &Task) -> (f64, f64) {
    let (data, weights) = (&task.data, weights(task));
    let halving =
        |j: usize| data.variation(&task.calibration.hessian, j) / (2.0 * data.size * weights[j]);
    let scales = data.steps().map(halving).filter(|&scale| scale > 0.0);
    let highest = scales.clone().reduce(f64::max).unwrap_or(1.0);
    (1e4 * highest, 1e-5 * scales.fold(highest, f64::min))
}

/// Scores a fit by its effective number of parameters. With no search to pay for, the extended BIC
/// gives way to the AIC.
pub fn score(task: &Task, lam: f64, model: &Model) -> Result<f64> {
    let (data, weights) = (&task.data, weights(task));
    let used = positions(&data.in_model(&model.support));
    let local = data.loss.local_hessian(&model.estimate.coef);
    let mut hessian = (**local.as_ref().unwrap_or(&task.calibration.hessian)).clone();
    let ridge = |j: usize| 2.0 * data.size * lam * weights[j];
    used.iter().for_each(|&j| hessian[(j, j)] += ridge(j));
    let inverse = inverse_on(&hessian, &used)?;
    let share = |(i, &j): (usize, &usize)| 1.0 - ridge(j) * inverse[(i, i)];
    let parameters: f64 = used.iter().enumerate().map(share).sum();
    let price = if data.settings.select == Select::Bic {
        rows_price(data)
    } else {
        2.0
    };
    // The small-sample correction keeps a wide model from interpolating.
    let correction = data.size / (data.size - parameters - 1.0).max(0.0);
    Ok(task.criterion.deviance.of(model.estimate.loss) + price * parameters * correction)
}
