//! The exact path of penalised fits over a grid of λ, from no steps downward.

use super::criterion::{count, rows_price};
use super::task::{Model, Task};
use super::{penalized, ridge, screen};
use crate::Result;
use crate::settings::Select;
use crate::solve::{Estimate, Minimize};

/// One λ of the path.
pub struct Stop {
    pub lam: f64,
    pub penalized: Estimate,
    /// The model that a user would get here: the refit or, for ridge, the penalised fit.
    pub model: Model,
    pub score: f64,
}

/// `points` values of λ, evenly spaced in logarithm over the whole path.
pub fn grid(task: &Task, points: usize) -> Result<Vec<f64>> {
    let (highest, lowest) = match task.data.settings.penalty().merges() {
        false => ridge::range(task),
        true => {
            let highest = penalized::null_fit(task, &*task.data.loss)?.lam;
            (highest, screen::lowest_lambda(task)?.min(highest / 100.0))
        }
    };
    let share = |point: usize| point as f64 / (points - 1) as f64;
    Ok((0..points)
        .map(|point| highest * (lowest / highest).powf(share(point)))
        .collect())
}

/// The fit at one λ. A `known` model saves the refit if it has the same steps.
pub fn stop_at(
    task: &Task,
    loss: &dyn Minimize,
    lam: f64,
    start: Option<&[f64]>,
    known: Option<&Model>,
) -> Result<Stop> {
    let penalized = penalized::fit(task, loss, lam, start)?.estimate;
    let support = task.data.support(&penalized.coef);
    if !task.data.settings.penalty().merges() {
        let model = Model {
            support,
            estimate: penalized.clone(),
        };
        let score = ridge::score(task, lam, &model)?;
        return Ok(Stop {
            lam,
            penalized,
            model,
            score,
        });
    }
    let model = match known.filter(|model| model.support == support) {
        Some(model) => model.clone(),
        None => task.refit(&support, &penalized)?,
    };
    let score = match task.data.settings.select {
        Select::Sic if task.criterion.price(&support).is_finite() => {
            let fit = task.data.size * penalized.loss.max(f64::MIN_POSITIVE).ln();
            fit + count(&support) as f64 * rows_price(&task.data) / 2.0
        }
        _ => task.score(&model),
    };
    Ok(Stop {
        lam,
        penalized,
        model,
        score,
    })
}

/// Follows descending `lams`. Ends before a model too large to score, or after `enough` holds.
pub fn follow(task: &Task, lams: &[f64], enough: impl Fn(&Stop) -> bool) -> Result<Vec<Stop>> {
    let mut stops: Vec<Stop> = Vec::new();
    for &lam in lams {
        let start = stops.last().map(|last| &last.penalized.coef[..]);
        let stop = stop_at(
            task,
            &*task.data.loss,
            lam,
            start,
            stops.last().map(|last| &last.model),
        )?;
        if stop.score.is_infinite() && !stops.is_empty() {
            break;
        }
        stops.push(stop);
        if stops.last().is_some_and(&enough) {
            break;
        }
    }
    Ok(stops)
}

/// The stop with the least score on a fine grid.
pub fn best(task: &Task) -> Result<Stop> {
    let data = &task.data;
    // No fit has a lower loss than the pilot, so near it no further step can pay for itself.
    let stops = follow(task, &grid(task, task.tuning().searched_points)?, |stop| {
        let left = data.size * (stop.penalized.loss / task.pilot.estimate.loss).ln();
        data.settings.select == Select::Sic && !task.pilot.scarce && left < rows_price(data) / 2.0
    })?;
    Ok(least(stops))
}

/// The first stop with the least score.
pub fn least(stops: Vec<Stop>) -> Stop {
    let least = stops.into_iter().min_by(|a, b| a.score.total_cmp(&b.score));
    least.expect("every search has a first stop")
}
