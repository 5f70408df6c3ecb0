//! Finds where on the path the best model lies, by following the path of the pilot's quadratic.
//!
//! That path costs no pass over the rows. Only its most promising segments are solved exactly.

use super::Search;
use super::path::{self, Hints, Point, least};
use super::penalized::{self, Penalized};
use crate::Result;
use crate::model::problem::Support;
use crate::numeric::threads;
use crate::solve::Minimize;

const MAX_POINTS: usize = 500;
/// The path ends once the steps that are still out could lower the deviance by less than this.
const NOTHING_LEFT: f64 = 0.5;

/// Consecutive λ with the same non-zero steps.
struct Segment {
    fits: Vec<Penalized>,
    support: Support,
    /// The refit's, as the quadratic predicts it.
    criterion: f64,
}

/// Descends until nothing is left to gain or, with `until_hopeless`, no later model can come close.
fn segments(search: &Search, until_hopeless: bool) -> Result<Vec<Segment>> {
    let (problem, criterion, ratio) = (&search.problem, &search.criterion, search.tuning().ratio);
    let quadratic = search.quadratic(&search.pilot.estimate);
    let least_deviance = criterion.deviance.of(search.pilot.estimate.loss);
    let mut fit = penalized::null_fit(search, &quadratic)?;
    let mut found: Vec<Segment> = Vec::new();
    let (mut best, mut exhausted) = (f64::INFINITY, 0);
    for _ in 0..MAX_POINTS {
        let support = problem.support(&fit.estimate.coef);
        if found.last().is_none_or(|last| last.support != support) {
            let loss = quadratic
                .minimize(&problem.refit_costs(&support), None)?
                .loss;
            let (price, value) = (criterion.price(&support), criterion.value(&support, loss));
            let hopeless =
                !search.pilot.scarce && least_deviance + price > best + criterion.step_price;
            if price.is_infinite() || until_hopeless && hopeless {
                break;
            }
            best = best.min(value);
            found.push(Segment {
                fits: Vec::new(),
                support,
                criterion: value,
            });
        }
        let next = penalized::fit(
            search,
            &quadratic,
            ratio * fit.lam,
            Some(&fit.estimate.coef),
        )?;
        let segment = found.last_mut().expect("the first fit opens a segment");
        segment.fits.push(std::mem::replace(&mut fit, next));
        // The last segment goes on for a tenfold fall in λ, so that no choice sits at its end.
        let deviance = segment.criterion - criterion.price(&segment.support);
        exhausted += usize::from(deviance <= least_deviance + NOTHING_LEFT);
        if ratio.powi(exhausted as i32) < 0.1 {
            break;
        }
    }
    Ok(found)
}

/// The λ below which the path has nothing more to show.
pub fn lowest_lambda(search: &Search) -> Result<f64> {
    let fits = segments(search, false)?
        .into_iter()
        .flat_map(|segment| segment.fits);
    Ok(fits.last().expect("the path starts with the null fit").lam)
}

/// The exact penalised fit with the best refit, looked for in the promising segments.
pub fn best_point(search: &Search) -> Result<Point> {
    let mut shortlist = segments(search, true)?;
    shortlist.sort_by(|a, b| a.criterion.total_cmp(&b.criterion));
    let bar = shortlist[0].criterion + search.criterion.step_price;
    shortlist.retain(|segment| segment.criterion <= bar);
    shortlist.truncate(search.tuning().shortlist);
    let candidates = threads::map_fits(shortlist, search.problem.working.rows(), |segment| {
        let middle = &segment.fits[segment.fits.len() / 2];
        let hints = Hints {
            start: Some(&middle.estimate.coef),
            ..Hints::default()
        };
        path::point_at(search, search, middle.lam, hints)
    })?;
    Ok(least(candidates))
}
