//! Finds where on the path the best model lies, by following the path of the pilot's quadratic.
//!
//! That path costs no pass over the rows. Only its most promising stretches are solved exactly.

use super::data::Support;
use super::path::{self, Hints, Stop, least};
use super::penalized::{self, Penalized};
use super::task::Task;
use crate::Result;
use crate::numeric::threads;
use crate::solve::Minimize;

const MAX_POINTS: usize = 500;

/// Consecutive λ with the same non-zero steps.
struct Stretch {
    fits: Vec<Penalized>,
    support: Support,
    /// The score that the quadratic predicts for the refit.
    score: f64,
}

/// Descends until nothing is left to gain or, with `until_hopeless`, no later score can come close.
fn stretches(task: &Task, until_hopeless: bool) -> Result<Vec<Stretch>> {
    let (data, criterion, ratio) = (&task.data, &task.criterion, task.tuning().ratio);
    let quadratic = task.quadratic(&task.pilot.estimate);
    let least_deviance = criterion.deviance.of(task.pilot.estimate.loss);
    let mut fit = penalized::null_fit(task, &quadratic)?;
    let mut found: Vec<Stretch> = Vec::new();
    let (mut best, mut exhausted) = (f64::INFINITY, 0);
    for _ in 0..MAX_POINTS {
        let support = data.support(&fit.estimate.coef);
        if found.last().is_none_or(|last| last.support != support) {
            let loss = quadratic.minimize(&data.refit_costs(&support), None)?.loss;
            let (price, score) = (criterion.price(&support), criterion.score(&support, loss));
            let hopeless =
                !task.pilot.scarce && least_deviance + price > best + criterion.step_price;
            if price.is_infinite() || until_hopeless && hopeless {
                break;
            }
            best = best.min(score);
            found.push(Stretch {
                fits: Vec::new(),
                support,
                score,
            });
        }
        let next = penalized::fit(task, &quadratic, ratio * fit.lam, Some(&fit.estimate.coef))?;
        let stretch = found.last_mut().expect("the first fit opens a stretch");
        stretch.fits.push(std::mem::replace(&mut fit, next));
        // The last stretch goes on for a tenfold fall in λ, so that no choice sits at its end.
        let deviance = stretch.score - criterion.price(&stretch.support);
        exhausted += usize::from(deviance <= least_deviance + task.tuning().nothing_left);
        if ratio.powi(exhausted as i32) < 0.1 {
            break;
        }
    }
    Ok(found)
}

/// The λ below which the path has nothing more to show.
pub fn lowest_lambda(task: &Task) -> Result<f64> {
    let fits = stretches(task, false)?
        .into_iter()
        .flat_map(|stretch| stretch.fits);
    Ok(fits.last().expect("the path starts with the null fit").lam)
}

/// The exact penalised fit with the best refit, looked for in the promising stretches.
pub fn best_stretch(task: &Task) -> Result<Stop> {
    let mut shortlist = stretches(task, true)?;
    if task.tuning().shortlist > 0 {
        shortlist.sort_by(|a, b| a.score.total_cmp(&b.score));
    }
    let bar = shortlist[0].score + task.criterion.step_price;
    shortlist.retain(|stretch| stretch.score <= bar);
    shortlist.truncate(task.tuning().shortlist.max(1));
    let candidates = threads::map_whole(shortlist, task.data.working.rows(), |stretch| {
        let middle = &stretch.fits[stretch.fits.len() / 2];
        let start = Some(&middle.estimate.coef[..]);
        path::stop_at(
            task,
            task,
            middle.lam,
            Hints {
                start,
                ..Hints::default()
            },
        )
    })?;
    Ok(least(candidates))
}
