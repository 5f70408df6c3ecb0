//! Finds the levels that have the same effect, merges them and refits.
//!
//! A `Task` holds the data and the pilot. `choice` picks the steps: by default `screen` finds the
//! best model on the path, `polish` improves it and `confirm` tests it. `merged` is the refit.

mod choice;
mod confirm;
mod criterion;
mod cross_validation;
mod data;
mod loss;
mod merged;
mod nominal;
mod path;
mod penalty;
mod pilot;
mod polish;
mod ridge;
mod screen;
mod settings;
mod stability;
mod subset;
mod task;

pub use merged::{Merged, refit};
pub use settings::{LossKind, Penalty, Role, Select, Settings};

use crate::Result;
use crate::error::require;
use crate::sample::Sample;
use choice::Choice;
use criterion::count;
use task::Task;

const PATH_POINTS: usize = 40;
/// The path that is shown ends this many steps past twice the chosen model's.
const PATH_OVERRUN: usize = 30;

/// The chosen model. What else can be known of the selection is computed on request.
pub struct Fusion {
    pub merged: Merged,
    sample: Sample,
    task: Task,
    choice: Choice,
}

/// A penalised fit in the units of the given columns.
pub struct PenalizedFit {
    pub lam: f64,
    pub coef: Vec<f64>,
    /// 0 for a column that is not penalised, infinite for one held at zero.
    pub weights: Vec<f64>,
    /// The mean loss plus the penalty.
    pub objective: f64,
}

pub struct PathPoint {
    pub lam: f64,
    pub steps: usize,
    /// The penalised fit's summed loss, under the given weights; for the squared loss, the SSE.
    pub loss: f64,
    pub score: f64,
    pub coef: Vec<f64>,
}

pub fn fuse(sample: &Sample, settings: &Settings) -> Result<Fusion> {
    settings.check(&sample.design)?;
    let task = Task::new(sample, settings)?;
    let choice = choice::choose(&task, sample)?;
    let merged = Merged::of_choice(sample, &task, &choice)?;
    Ok(Fusion {
        merged,
        sample: sample.clone(),
        task,
        choice,
    })
}

impl Fusion {
    /// The given or chosen λ. NaN for the best subset.
    pub fn lam(&self) -> f64 {
        self.choice.lam
    }

    /// The chosen model's criterion. NaN where λ was given.
    pub fn score(&self) -> f64 {
        self.choice.score
    }

    pub fn proven_best(&self) -> Option<bool> {
        self.choice.proven_best
    }

    /// Whether the unmerged model was not identified.
    pub fn penalized_pilot(&self) -> bool {
        self.task.pilot.penalized
    }

    /// For each nominal term, the codes along which its steps run.
    pub fn orders(&self) -> &[Option<Vec<u16>>] {
        &self.task.orders.0
    }

    fn require_lambda(&self) -> Result<()> {
        require(!self.lam().is_nan(), || {
            "penalty=\"subset\" compares refits, so it has no penalised fit and no path".into()
        })
    }

    pub fn penalized(&self) -> Result<PenalizedFit> {
        self.require_lambda()?;
        let data = &self.task.data;
        let fit = choice::penalized_as_given(&self.task, self.lam())?;
        let power = if data.settings.penalty == Penalty::Ridge {
            2
        } else {
            1
        };
        let coef = data.scaling.to_given(&fit.estimate.coef);
        let weights: Vec<f64> = (fit.weights.iter().zip(&data.scaling.scale))
            .map(|(weight, scale)| weight / scale.powi(power))
            .collect();
        let penalty = (coef.iter().zip(&weights))
            .filter(|(coef, _)| **coef != 0.0 && fit.lam > 0.0)
            .map(|(coef, weight)| fit.lam * weight * coef.abs().powi(power));
        let objective = fit.estimate.loss / data.size + penalty.sum::<f64>();
        Ok(PenalizedFit {
            lam: fit.lam,
            coef,
            weights,
            objective,
        })
    }

    /// The exact path on the response that the selection saw, through the chosen λ.
    pub fn path(&self) -> Result<Vec<PathPoint>> {
        self.require_lambda()?;
        let (data, curve) = (&self.task.data, self.choice.curve.as_ref());
        let mut lams = match curve {
            Some(curve) => curve.lams.clone(),
            None => path::grid(&self.task, PATH_POINTS)?,
        };
        if curve.is_none() {
            lams.extend([self.lam(), self.lam() / 2.0]);
            lams.sort_by(|a, b| b.total_cmp(a));
            lams.dedup();
        }
        let most = 2 * count(&self.choice.support) + PATH_OVERRUN;
        let far_past =
            |stop: &path::Stop| stop.lam < self.lam() && count(&stop.model.support) > most;
        let doubled = if data.settings.loss == LossKind::Squared {
            2.0
        } else {
            1.0
        };
        let stops = path::follow(&self.task, &lams, far_past)?
            .into_iter()
            .enumerate();
        let point = |(index, stop): (usize, path::Stop)| PathPoint {
            lam: stop.lam,
            steps: count(&data.support(&stop.penalized.coef)),
            loss: doubled * stop.penalized.loss * self.sample.total_weight() / data.size,
            score: curve.map_or(stop.score, |curve| curve.losses[index]),
            coef: data.scaling.to_given(&stop.penalized.coef),
        };
        Ok(stops.map(point).collect())
    }

    /// For each column, how many of these bootstrap draws keep it.
    pub fn stability(&self, draws: std::ops::Range<usize>, seed: u64) -> Result<Vec<i64>> {
        stability::stability(&self.sample, &self.task.data.settings, draws, seed)
    }
}
