//! The exact path of penalised fits over a grid of λ, from no steps downward.

use super::criterion::{count, rows_price};
use super::task::{Model, Task};
use super::{penalized, ridge, screen};
use crate::Result;
use crate::numeric::linalg::{add_scaled, dot, matrix_times};
use crate::settings::Select;
use crate::solve::{Estimate, Minimize};

/// On fewer rows, the last fit is as good a start as any.
pub const MANY_ROWS: usize = 20_000;
/// In squared standard errors for each column.
const SHORT_MOVE: f64 = 10.0;

/// One λ of the path.
#[derive(Clone)]
pub struct Stop {
    pub lam: f64,
    pub penalized: Estimate,
    /// The model that a user would get here: the refit or, for ridge, the penalised fit.
    pub model: Model,
    pub score: f64,
}

impl Stop {
    /// Two refits of one model differ by rounding, which must not choose between their λ.
    pub fn beats(&self, other: &Self) -> bool {
        self.score + 1e-12 * self.score.abs() < other.score
    }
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

/// What is known of the fits near one λ.
#[derive(Clone, Copy, Default)]
pub struct Hints<'a> {
    /// For the penalised fit.
    pub start: Option<&'a [f64]>,
    /// Saves the refit if it has the same steps.
    pub known: Option<&'a Model>,
    /// A refit on nearly the same rows, in this task's units: a start if it has the same steps.
    pub alike: Option<&'a Model>,
}

/// The fit at one λ.
pub fn stop_at(task: &Task, loss: &dyn Minimize, lam: f64, hints: Hints) -> Result<Stop> {
    let penalized = penalized::fit(task, loss, lam, hints.start)?.estimate;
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
    let matches = |model: &&Model| model.support == support;
    let model = match (hints.known.filter(matches), hints.alike.filter(matches)) {
        (Some(model), _) => model.clone(),
        (None, Some(alike)) => task.refit_from(&support, &alike.estimate.coef)?,
        (None, None) => task.refit(&support, &penalized)?,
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
/// `guides` are the stops of the path on nearly the same rows, in this task's units, or none.
pub fn follow(
    task: &Task,
    lams: &[f64],
    guides: &[Stop],
    enough: impl Fn(&Stop) -> bool,
) -> Result<Vec<Stop>> {
    let mut stops: Vec<Stop> = Vec::new();
    for (at, &lam) in lams.iter().enumerate() {
        let (last, guide) = (stops.last(), guides.get(at));
        let predicted = last
            .map(|last| predicted(task, last, lam))
            .transpose()?
            .flatten();
        let nearest = predicted
            .as_ref()
            .or(guide.or(last).map(|stop| &stop.penalized));
        let hints = Hints {
            start: nearest.map(|fit| &fit.coef[..]),
            known: last.map(|last| &last.model),
            alike: guide.map(|guide| &guide.model),
        };
        let stop = stop_at(task, &*task.data.loss, lam, hints)?;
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

/// A quantile's fit at the next λ, if it moves so little that a quadratic can tell.
fn predicted(task: &Task, last: &Stop, lam: f64) -> Result<Option<Estimate>> {
    let (data, from) = (&task.data, &last.penalized);
    if data.settings.family().tau().is_none() || data.working.rows() < MANY_ROWS {
        return Ok(None);
    }
    let next = penalized::fit(task, &task.quadratic(from), lam, None)?.estimate;
    let mut moved = next.coef.clone();
    add_scaled(&mut moved, -1.0, &from.coef);
    let bend = dot(&moved, &matrix_times(&task.calibration.hessian, &moved)) / 2.0;
    let squared_errors = task.calibration.deviance.of(bend);
    Ok((squared_errors < SHORT_MOVE * data.columns() as f64).then_some(next))
}

/// The stop with the least score on a fine grid.
pub fn best(task: &Task) -> Result<Stop> {
    let data = &task.data;
    // No fit has a lower loss than the pilot, so near it no further step can pay for itself.
    let stops = follow(
        task,
        &grid(task, task.tuning().searched_points)?,
        &[],
        |stop| {
            let left = data.size * (stop.penalized.loss / task.pilot.estimate.loss).ln();
            data.settings.select == Select::Sic
                && !task.pilot.scarce
                && left < rows_price(data) / 2.0
        },
    )?;
    Ok(least(stops))
}

/// The first stop with the least score.
pub fn least(stops: Vec<Stop>) -> Stop {
    let least =
        (stops.into_iter()).reduce(|best, next| if next.beats(&best) { next } else { best });
    least.expect("every search has a first stop")
}
