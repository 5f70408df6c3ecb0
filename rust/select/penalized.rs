//! The penalised fit at one λ.

use super::data::Part;
use super::task::Task;
use crate::penalty::Step;
use crate::solve::{Estimate, Minimize};
use crate::{Note, Result};

const MAX_REWEIGHTINGS: usize = 10_000;

/// A fit that minimises the mean loss plus the penalty with these weights.
#[derive(Clone)]
pub struct Penalized {
    pub lam: f64,
    pub weights: Vec<f64>,
    pub estimate: Estimate,
}

/// The weight of each standardised column: 0 if it is fixed, infinite if it is held at zero.
pub fn weights(task: &Task) -> Vec<f64> {
    let data = &task.data;
    let (scales, pilot) = (&data.scaling.scale, &task.pilot.estimate.coef);
    let mut wholes = vec![(1, 0.0); data.columns()];
    for steps in &data.wholes {
        let squares: f64 = steps.iter().map(|&j| (pilot[j] * scales[j]).powi(2)).sum();
        steps
            .iter()
            .for_each(|&j| wholes[j] = (steps.len(), squares.sqrt()));
    }
    let step = |j: usize| Step {
        scale: scales[j],
        pilot: pilot[j],
        in_predictor: wholes[j].0,
        pilot_length: wholes[j].1,
    };
    let weight = |j: usize| match data.parts[j] {
        Part::Fixed => 0.0,
        Part::Excluded => f64::INFINITY,
        Part::Step(factor) => factor * data.settings.penalty().weight(step(j)),
    };
    (0..data.columns()).map(weight).collect()
}

/// The penalty's slope at `coef`, as weights. Sizes are measured by the loss's curvature, so that
/// the response's units do not matter.
fn relieved_weights(task: &Task, lam: f64, coef: &[f64]) -> Vec<f64> {
    let (data, mut weights) = (&task.data, weights(task));
    // Steps that only the penalty identifies must keep a little of it.
    let least = if task.pilot.penalized { 1e-3 } else { 0.0 };
    for j in data.steps().filter(|&j| coef[j] != 0.0 && lam > 0.0) {
        let curvature = data.variation(&task.calibration.hessian, j);
        let thresholds = coef[j].abs() * curvature / (data.size * lam * weights[j]);
        weights[j] *=
            (data.settings.penalty().relief(thresholds)).map_or(1.0, |left| left.max(least));
    }
    weights
}

/// The penalised fit to `loss`, which may be the task's own or a stand-in for it.
pub fn fit(task: &Task, loss: &dyn Minimize, lam: f64, start: Option<&[f64]>) -> Result<Penalized> {
    let (data, mut weights) = (&task.data, weights(task));
    let mut start = start.map(<[f64]>::to_vec);
    for _ in 0..MAX_REWEIGHTINGS {
        let price = |j: usize| {
            if lam > 0.0 {
                data.size * lam * weights[j]
            } else {
                0.0
            }
        };
        let estimate = loss.minimize(&data.penalty_costs(price), start.as_deref())?;
        let next = relieved_weights(task, lam, &estimate.coef);
        let settled = |(new, old): (&f64, &f64)| new == old || (new - old).abs() <= 1e-6 * old;
        if next.iter().zip(&weights).all(settled) {
            return Ok(Penalized {
                lam,
                weights,
                estimate,
            });
        }
        (weights, start) = (next, Some(estimate.coef));
    }
    Err(Note::NotConverged.into())
}

/// The exact penalised fit to the response as it was given.
pub fn as_given(task: &Task, lam: f64) -> Result<Penalized> {
    let as_given = task.data.loss_as_given()?;
    // A cone program is slow on many rows, and a start keeps most of them out of it.
    let start = (!task.data.wholes.is_empty())
        .then(|| fit(task, &task.quadratic(&task.pilot.estimate), lam, None))
        .transpose()?;
    fit(
        task,
        &**as_given.as_ref().unwrap_or(&task.data.loss),
        lam,
        start.as_ref().map(|start| &start.estimate.coef[..]),
    )
}

/// The fit without steps, and a λ just large enough to give it.
pub fn null_fit(task: &Task, loss: &dyn Minimize) -> Result<Penalized> {
    let (data, weights) = (&task.data, weights(task));
    let estimate = loss.minimize(&data.costs(|_| f64::INFINITY), None)?;
    let entry = |j: usize| estimate.score[j].abs() / (data.size * weights[j]);
    let together = |steps: &Vec<usize>| steps.iter().map(|&j| entry(j).powi(2)).sum::<f64>().sqrt();
    let entries = data
        .steps()
        .map(entry)
        .chain(data.wholes.iter().map(together));
    let lam = 1.001 * entries.fold(0.0, f64::max);
    Ok(Penalized {
        lam: if lam > 0.0 { lam } else { 1.0 },
        weights,
        estimate,
    })
}
