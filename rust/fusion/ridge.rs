//! Ridge on the steps, `lam · Σ weight · step²`: it smooths the effects and merges nothing.

use faer::linalg::solvers::DenseSolveCore;

use super::criterion::rows_price;
use super::data::Part;
use super::loss::{Minimize, Smooth};
use super::path::Stop;
use super::settings::Select;
use super::task::{Model, Task};
use crate::Result;
use crate::linalg::{cholesky, positions, submatrix};

/// The weight of each standardised column.
pub fn weights(task: &Task) -> Vec<f64> {
    let weight = |(part, scale): (&Part, &f64)| match part {
        Part::Step(factor) => factor * scale * scale,
        _ => 0.0,
    };
    task.data
        .parts
        .iter()
        .zip(&task.data.scaling.scale)
        .map(weight)
        .collect()
}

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
pub fn stop_at(task: &Task, lam: f64, start: Option<&[f64]>) -> Result<Stop> {
    let data = &task.data;
    let mut loss = Smooth::new(&data.working, data.settings.loss, &data.gram)?;
    loss.ridge = weights(task)
        .iter()
        .map(|weight| data.size * lam * weight)
        .collect();
    let estimate = loss.minimize(&data.costs(|_| 0.0), start)?;

    let support = data.support(&estimate.coef);
    let used = positions(&data.in_model(&support));
    let mut hessian = submatrix(&loss.hessian(&estimate.coef), &used);
    for (i, &j) in used.iter().enumerate() {
        hessian[(i, i)] += 2.0 * loss.ridge[j];
    }
    let inverse = cholesky(hessian)?.inverse();
    let share = |(i, &j): (usize, &usize)| 1.0 - 2.0 * loss.ridge[j] * inverse[(i, i)];
    let parameters: f64 = used.iter().enumerate().map(share).sum();
    let price = if data.settings.select == Select::Bic {
        rows_price(data)
    } else {
        2.0
    };
    // The small-sample correction keeps a wide model from interpolating.
    let correction = data.size / (data.size - parameters - 1.0).max(0.0);
    Ok(Stop {
        lam,
        score: task.criterion.deviance.of(estimate.loss) + price * parameters * correction,
        penalized: estimate.clone(),
        model: Model { support, estimate },
    })
}
