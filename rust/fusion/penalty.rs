//! The L1 penalties: a weight for each step, and the penalised fit at one λ.

use super::data::Part;
use super::loss::{Estimate, Minimize};
use super::settings::Penalty;
use super::task::Task;
use crate::Result;

/// SCAD stops penalising at this multiple of the threshold, as Fan and Li advise.
const SCAD_SHAPE: f64 = 3.7;
const SCAD_ROUNDS: usize = 20;

/// A fit that minimises the mean loss plus `lam · Σ weight · |coef|`.
#[derive(Clone)]
pub struct Penalized {
    pub lam: f64,
    pub weights: Vec<f64>,
    pub estimate: Estimate,
}

/// The weight of each standardised column: 0 if it is fixed, infinite if it is held at zero.
pub fn weights(task: &Task) -> Vec<f64> {
    let data = &task.data;
    let weight = |j: usize| match (data.parts[j], data.settings.penalty) {
        (Part::Fixed, _) => 0.0,
        (Part::Excluded, _) => f64::INFINITY,
        (Part::Step(factor), Penalty::Adaptive | Penalty::Subset) => {
            factor / task.pilot.estimate.coef[j].abs()
        }
        (Part::Step(factor), _) => factor * data.scaling.scale[j],
    };
    (0..data.columns()).map(weight).collect()
}

/// SCAD's slope at `coef`, as weights. Sizes are measured by the loss's curvature, so that the
/// response's units do not matter.
fn scad_weights(task: &Task, lam: f64, coef: &[f64]) -> Vec<f64> {
    let mut weights = weights(task);
    // Steps that only the penalty identifies must keep a little of it.
    let least = if task.pilot.penalized { 1e-3 } else { 0.0 };
    for j in task.data.steps().filter(|&j| coef[j] != 0.0) {
        let curvature = task.data.variation(&task.calibration.hessian, j);
        let thresholds = coef[j].abs() * curvature / (task.data.size * lam * weights[j]);
        weights[j] *= ((SCAD_SHAPE - thresholds) / (SCAD_SHAPE - 1.0)).clamp(least, 1.0);
    }
    weights
}

/// The penalised fit to `loss`, which may be the task's own or a stand-in for it.
pub fn fit(task: &Task, loss: &dyn Minimize, lam: f64, start: Option<&[f64]>) -> Result<Penalized> {
    let solve = |weights: Vec<f64>, start: Option<&[f64]>| {
        let price = |j: usize| {
            if lam > 0.0 {
                task.data.size * lam * weights[j]
            } else {
                0.0
            }
        };
        let estimate = loss.minimize(&task.data.costs(price), start)?;
        Ok(Penalized {
            lam,
            weights,
            estimate,
        })
    };
    let mut fit: Penalized = solve(weights(task), start)?;
    if task.data.settings.penalty == Penalty::Scad && lam > 0.0 {
        for _ in 0..SCAD_ROUNDS {
            let next = scad_weights(task, lam, &fit.estimate.coef);
            let settled = |(new, old): (&f64, &f64)| new == old || (new - old).abs() <= 1e-6 * old;
            if next.iter().zip(&fit.weights).all(settled) {
                break;
            }
            fit = solve(next, Some(&fit.estimate.coef))?;
        }
    }
    Ok(fit)
}

/// The fit without steps, and a λ just large enough to give it.
pub fn null_fit(task: &Task, loss: &dyn Minimize) -> Result<Penalized> {
    let (data, weights) = (&task.data, weights(task));
    let estimate = loss.minimize(&data.costs(|_| f64::INFINITY), None)?;
    let entry = |j: usize| estimate.pull[j].abs() / (data.size * weights[j]);
    let lam = 1.001 * data.steps().map(entry).fold(0.0, f64::max);
    Ok(Penalized {
        lam: if lam > 0.0 { lam } else { 1.0 },
        weights,
        estimate,
    })
}
