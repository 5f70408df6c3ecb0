//! The search along a penalty that smooths the steps and merges none.

use super::criterion::bic_price;
use super::penalized::weights;
use super::{Refit, Search};
use crate::Result;
use crate::numeric::factor::inverse_on;
use crate::numeric::linalg::positions;
use crate::settings::Select;

/// From a λ that flattens every step to one that leaves them as they are.
pub fn range(search: &Search) -> (f64, f64) {
    let (problem, weights) = (&search.problem, weights(search));
    // The λ at which a step, taken alone, would be halved.
    let halving = |j: usize| {
        problem.variation(&search.information.hessian, j) / (2.0 * problem.size * weights[j])
    };
    let scales = problem.steps().map(halving).filter(|&scale| scale > 0.0);
    let highest = scales.clone().reduce(f64::max).unwrap_or(1.0);
    (1e4 * highest, 1e-5 * scales.fold(highest, f64::min))
}

/// Prices a fit's effective number of parameters. With no search to pay for, the extended BIC gives
/// way to the AIC.
pub fn criterion(search: &Search, lam: f64, model: &Refit) -> Result<f64> {
    let (problem, weights) = (&search.problem, weights(search));
    let used = positions(&problem.in_model(&model.support));
    let local = problem.loss.local_hessian(&model.estimate.coef);
    let mut hessian = (**local.as_ref().unwrap_or(&search.information.hessian)).clone();
    let ridge = |j: usize| 2.0 * problem.size * lam * weights[j];
    used.iter().for_each(|&j| hessian[(j, j)] += ridge(j));
    let inverse = inverse_on(&hessian, &used)?;
    let share = |(i, &j): (usize, &usize)| 1.0 - ridge(j) * inverse[(i, i)];
    let parameters: f64 = used.iter().enumerate().map(share).sum();
    let price = if problem.settings.select == Select::Bic {
        bic_price(problem)
    } else {
        2.0
    };
    // The small-sample correction keeps a wide model from interpolating.
    let correction = problem.size / (problem.size - parameters - 1.0).max(0.0);
    Ok(search.criterion.deviance.of(model.estimate.loss) + price * parameters * correction)
}
