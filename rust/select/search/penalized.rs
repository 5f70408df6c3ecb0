//! The penalised fit at one λ.

use serde::Serialize;

use super::{Refit, Search};
use crate::model::problem::Status;
use crate::numeric::array;
use crate::penalty::Step;
use crate::solve::{Estimate, Minimize, cost};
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
pub fn weights(search: &Search) -> Vec<f64> {
    let problem = &search.problem;
    let (scales, pilot) = (&problem.scaling.scale, &search.pilot.estimate.coef);
    let mut blocks = vec![(1, 0.0); problem.columns()];
    for steps in &problem.blocks {
        let squares: f64 = steps.iter().map(|&j| (pilot[j] * scales[j]).powi(2)).sum();
        steps
            .iter()
            .for_each(|&j| blocks[j] = (steps.len(), squares.sqrt()));
    }
    let step = |j: usize| Step {
        scale: scales[j],
        pilot: pilot[j],
        group_size: blocks[j].0,
        pilot_norm: blocks[j].1,
    };
    let weight = |j: usize| match problem.statuses[j] {
        Status::Fixed => 0.0,
        Status::Excluded => f64::INFINITY,
        Status::Step(factor) => factor * problem.settings.penalty().weight(step(j)),
    };
    (0..problem.columns()).map(weight).collect()
}

/// The slope of a concave penalty at `coef`, as weights: Zou and Li's local linear approximation. A
/// step's size is measured against its threshold, so that the response's units do not matter.
fn reweighted(search: &Search, lam: f64, coef: &[f64]) -> Vec<f64> {
    let (problem, mut weights) = (&search.problem, weights(search));
    // Steps that only the penalty identifies must keep a little of it.
    let least = if search.pilot.penalized { 1e-3 } else { 0.0 };
    for j in problem.steps().filter(|&j| coef[j] != 0.0 && lam > 0.0) {
        let curvature = problem.variation(&search.information.hessian, j);
        let thresholds = coef[j].abs() * curvature / (problem.size * lam * weights[j]);
        weights[j] *= (problem.settings.penalty().relative_slope(thresholds))
            .map_or(1.0, |left| left.max(least));
    }
    weights
}

/// `lam` times each weight. At zero that frees even the columns of infinite weight.
fn prices(lam: f64, weights: &[f64]) -> impl Fn(usize) -> f64 {
    move |j| if lam > 0.0 { lam * weights[j] } else { 0.0 }
}

/// The penalised fit to `loss`, which may be the search's own or a stand-in for it.
pub fn fit(
    search: &Search,
    loss: &dyn Minimize,
    lam: f64,
    start: Option<&[f64]>,
) -> Result<Penalized> {
    let (problem, mut weights) = (&search.problem, weights(search));
    let mut start = start.map(<[f64]>::to_vec);
    for _ in 0..MAX_REWEIGHTINGS {
        let costs = problem.penalty_costs(prices(problem.size * lam, &weights));
        let estimate = loss.minimize(&costs, start.as_deref())?;
        let next = reweighted(search, lam, &estimate.coef);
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
fn as_given(search: &Search, lam: f64) -> Result<Penalized> {
    let as_given = search.problem.loss_as_given()?;
    // A cone program is slow on many rows, and a start keeps most of them out of it.
    let mut start = None;
    if !search.problem.blocks.is_empty() {
        let quadratic = search.quadratic(&search.pilot.estimate);
        start = Some(fit(search, &quadratic, lam, None)?.estimate.coef);
    }
    let loss = as_given.as_ref().unwrap_or(&search.problem.loss);
    fit(search, &**loss, lam, start.as_deref())
}

/// The steps of the one penalised fit at a λ that the user gave.
pub fn model_at(search: &Search, lam: f64) -> Result<Refit> {
    let model = search.model_of(as_given(search, lam)?.estimate);
    // A step that its sign holds at zero in the refit is no boundary.
    match search.settings().is_monotone() && search.settings().penalty().merges() {
        true => search.refit(&model.support, &model.estimate),
        false => Ok(model),
    }
}

/// The fit without steps, and a λ just large enough to give it.
pub fn null_fit(search: &Search, loss: &dyn Minimize) -> Result<Penalized> {
    let (problem, weights) = (&search.problem, weights(search));
    let estimate = loss.minimize(&problem.costs(|_| f64::INFINITY), None)?;
    let entry = |j: usize| estimate.score[j].abs() / (problem.size * weights[j]);
    let together = |steps: &Vec<usize>| steps.iter().map(|&j| entry(j).powi(2)).sum::<f64>().sqrt();
    let entries = problem
        .steps()
        .map(entry)
        .chain(problem.blocks.iter().map(together));
    let lam = 1.001 * entries.fold(0.0, f64::max);
    Ok(Penalized {
        lam: if lam > 0.0 { lam } else { 1.0 },
        weights,
        estimate,
    })
}

/// The exact penalised fit to the response as given, in the units of the given columns.
#[derive(Serialize)]
pub struct PenalizedFit {
    pub lam: f64,
    /// The mean loss plus the penalty.
    pub objective: f64,
    #[serde(with = "array")]
    pub coef: Vec<f64>,
    /// 0 for a column that is not penalised, infinite for one held at zero.
    #[serde(with = "array")]
    pub weights: Vec<f64>,
}

impl Search {
    pub fn penalized(&self, lam: f64) -> Result<PenalizedFit> {
        let (problem, fit) = (&self.problem, as_given(self, lam)?);
        let coef = problem.scaling.to_given(&fit.estimate.coef);
        let weights = self.in_given_units(&fit.weights);
        let penalty = cost::total(&problem.penalty_costs(prices(lam, &weights)), &coef);
        Ok(PenalizedFit {
            lam,
            objective: fit.estimate.loss / problem.size + penalty,
            coef,
            weights,
        })
    }

    /// What a ridge of size `lam` adds to the diagonal of the summed loss's Hessian.
    pub fn ridge(&self, lam: f64) -> Vec<f64> {
        let added = |weight: f64| 2.0 * self.sample.total_weight() * lam * weight;
        let added = self.in_given_units(&weights(self)).into_iter().map(added);
        added.map(|x| if x.is_finite() { x } else { 0.0 }).collect()
    }

    fn in_given_units(&self, weights: &[f64]) -> Vec<f64> {
        let power = self.settings().penalty().power();
        (weights.iter().zip(&self.problem.scaling.scale))
            .map(|(weight, scale)| weight / scale.powi(power))
            .collect()
    }
}
