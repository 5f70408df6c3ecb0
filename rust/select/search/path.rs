//! The exact path of penalised fits over a grid of λ, from no steps downward.

use faer::Mat;
use serde::Serialize;

use super::criterion::{bic_price, count};
use super::{Refit, Search, penalized, ridge, screen};
use crate::Result;
use crate::numeric::array;
use crate::numeric::linalg::{add_scaled, dot, matrix_times};
use crate::settings::Select;
use crate::solve::{Estimate, Minimize};

/// The values of λ in a search of the whole path, and in the path as shown.
const SEARCHED_POINTS: usize = 100;
const SHOWN_POINTS: usize = 40;
/// The path that is shown ends this many steps past twice the chosen model's.
const OVERRUN: usize = 30;
/// On fewer rows, the last fit is as good a start for the next as any.
pub const MANY_ROWS: usize = 20_000;
/// A quadratic can predict a quantile's next fit if that moves by less than this many squared
/// standard errors for each column.
const SHORT_MOVE: f64 = 10.0;

/// One λ of the path.
#[derive(Clone)]
pub struct Point {
    pub lam: f64,
    pub penalized: Estimate,
    /// The model that a user would get here.
    pub model: Refit,
    pub criterion: f64,
}

/// `points` values of λ, evenly spaced in logarithm over the whole path.
pub fn grid(search: &Search, points: usize) -> Result<Vec<f64>> {
    let (highest, lowest) = match search.problem.settings.penalty().merges() {
        false => ridge::range(search),
        true => {
            let highest = penalized::null_fit(search, &*search.problem.loss)?.lam;
            (highest, screen::lowest_lambda(search)?.min(highest / 100.0))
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
    pub known: Option<&'a Refit>,
    /// A refit on nearly the same rows, in this search's units: a start if it has the same steps.
    pub alike: Option<&'a Refit>,
}

/// The penalised fit to `loss` at one λ, with its refit and that one's criterion.
pub fn point_at(search: &Search, loss: &dyn Minimize, lam: f64, hints: Hints) -> Result<Point> {
    let (problem, merges) = (&search.problem, search.settings().penalty().merges());
    let penalized = penalized::fit(search, loss, lam, hints.start)?.estimate;
    let support = problem.support(&penalized.coef);
    let matches = |model: &&Refit| model.support == support;
    let model = match (hints.known.filter(matches), hints.alike.filter(matches)) {
        _ if !merges => search.model_of(penalized.clone()),
        (Some(known), _) => known.clone(),
        (None, Some(alike)) => {
            let costs = problem.refit_costs(&support);
            search.model_of(search.minimize(&costs, Some(&alike.estimate.coef))?)
        }
        (None, None) => search.refit(&support, &penalized)?,
    };
    let criterion = match search.settings().select {
        _ if !merges => ridge::criterion(search, lam, &model)?,
        Select::Sic if search.criterion.price(&support).is_finite() => {
            let misfit = problem.size * penalized.loss.max(f64::MIN_POSITIVE).ln();
            misfit + count(&support) as f64 * bic_price(problem) / 2.0
        }
        _ => search.criterion_of(&model),
    };
    Ok(Point {
        lam,
        penalized,
        model,
        criterion,
    })
}

/// Follows descending `lams`. Ends before a model too large to have a criterion, or once `enough` holds.
/// `loss` is the search's own or a stand-in, which then only picks the steps to refit.
/// `guides` are the points of the path on nearly the same rows, in this search's units, or none.
pub fn follow(
    search: &Search,
    loss: &dyn Minimize,
    lams: &[f64],
    guides: &[Point],
    enough: impl Fn(&Point) -> bool,
) -> Result<Vec<Point>> {
    let mut points: Vec<Point> = Vec::new();
    for (at, &lam) in lams.iter().enumerate() {
        let (last, guide) = (points.last(), guides.get(at));
        let predicted = last.map_or(Ok(None), |last| predicted(search, last, lam))?;
        let nearest = (predicted.as_ref()).or(guide.or(last).map(|point| &point.penalized));
        let hints = Hints {
            start: nearest.map(|fit| &fit.coef[..]),
            known: last.map(|last| &last.model),
            alike: guide.map(|guide| &guide.model),
        };
        let point = point_at(search, loss, lam, hints)?;
        if point.criterion.is_infinite() && !points.is_empty() {
            break;
        }
        points.push(point);
        if points.last().is_some_and(&enough) {
            break;
        }
    }
    Ok(points)
}

/// A quantile's fit at the next λ, if it moves so little that a quadratic can tell.
fn predicted(search: &Search, last: &Point, lam: f64) -> Result<Option<Estimate>> {
    let (problem, from) = (&search.problem, &last.penalized);
    if problem.settings.family.tau().is_none() || problem.working.rows() < MANY_ROWS {
        return Ok(None);
    }
    let next = penalized::fit(search, &search.quadratic(from), lam, None)?.estimate;
    let mut moved = next.coef.clone();
    add_scaled(&mut moved, -1.0, &from.coef);
    let bend = dot(&moved, &matrix_times(&search.information.hessian, &moved)) / 2.0;
    let squared_errors = search.information.deviance.of(bend);
    Ok((squared_errors < SHORT_MOVE * problem.columns() as f64).then_some(next))
}

/// The point with the least criterion on a fine grid.
pub fn best_point(search: &Search) -> Result<Point> {
    let (problem, pilot) = (&search.problem, &search.pilot);
    // No fit has a lower loss than the pilot, so near it no further step can pay for itself.
    let is_near_pilot = |point: &Point| {
        let gain = problem.size * (point.penalized.loss / pilot.estimate.loss).ln();
        problem.settings.select == Select::Sic && !pilot.scarce && gain < bic_price(problem) / 2.0
    };
    let lams = grid(search, SEARCHED_POINTS)?;
    Ok(least(follow(
        search,
        &*problem.loss,
        &lams,
        &[],
        is_near_pilot,
    )?))
}

/// The first point with the least criterion. Two refits of one model differ by rounding, which must
/// not choose between their λ.
pub fn least(points: Vec<Point>) -> Point {
    let beats = |a: &Point, b: &Point| a.criterion + 1e-12 * a.criterion.abs() < b.criterion;
    let least =
        (points.into_iter()).reduce(|best, next| if beats(&next, &best) { next } else { best });
    least.expect("every search has a first point")
}

/// The path as users see it, in the given units, for the response that the selection saw.
#[derive(Serialize)]
pub struct Path {
    pub lam: Vec<f64>,
    pub steps: Vec<usize>,
    /// Summed under the given weights.
    pub loss: Vec<f64>,
    /// The criterion, or the cross-validated loss.
    pub score: Vec<f64>,
    #[serde(with = "array")]
    pub coef: Mat<f64>,
}

impl Search {
    /// The path through the chosen `lam`, whose model has this many `steps`.
    pub fn path(&self, lam: f64, steps: usize) -> Result<Path> {
        let (problem, curve) = (&self.problem, self.curve()?);
        let mut lams = match curve {
            Some(curve) => curve.lams.clone(),
            None => [grid(self, SHOWN_POINTS)?, vec![lam, lam / 2.0]].concat(),
        };
        lams.sort_by(|a, b| b.total_cmp(a));
        lams.dedup();
        let most = 2 * steps + OVERRUN;
        let is_far_past = |point: &Point| point.lam < lam && count(&point.model.support) > most;
        let points = follow(self, &*problem.loss, &lams, &[], is_far_past)?;
        let unit = (self.settings().family).reported(self.sample.total_weight() / problem.size);
        let fits = || points.iter().map(|point| &point.penalized);
        let coef: Vec<_> = fits().map(|x| problem.scaling.to_given(&x.coef)).collect();
        Ok(Path {
            lam: lams[..points.len()].to_vec(),
            steps: fits().map(|x| count(&problem.support(&x.coef))).collect(),
            loss: fits().map(|x| unit * x.loss).collect(),
            score: match curve {
                Some(curve) => curve.losses[..points.len()].to_vec(),
                None => points.iter().map(|point| point.criterion).collect(),
            },
            coef: Mat::from_fn(points.len(), problem.columns(), |i, j| coef[i][j]),
        })
    }
}
