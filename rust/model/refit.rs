//! The unpenalised fit on given groups, under the signs that the user asked for.

use super::problem::Problem;
use super::{Coefficients, Pooled, Regression};
use crate::family::Family;
use crate::inference::cox::CoxFit;
use crate::note::Level;
use crate::numeric::factor::inverse_on;
use crate::numeric::linalg::positions;
use crate::sample::{Frame, Sample, Tables};
use crate::settings::{Role, Settings, TieRule};
use crate::solve::{Estimate, newton};
use crate::{Error, Note, Result};

/// The summary says that one value holds the quantile only if it has this share of the weight.
const HOLDING_SHARE: f64 = 0.25;

/// Which quantile fit is wanted where the response lies on a grid of tied values.
#[derive(Clone, Copy, PartialEq)]
pub enum OnGrid {
    /// The exact one, unless the grid is so coarse that it has lost a step or easily could have.
    ExactIfFine,
    /// That to the spread response, if the model has any step.
    Interpolate,
}

/// `start` is near the result, in the units of the given columns.
pub fn refit(
    tables: &Tables,
    settings: &Settings,
    start: Option<&[f64]>,
    on_grid: OnGrid,
) -> Result<Pooled> {
    // Imputed tables must all agree on whether to interpolate.
    let on_grid = if tables.is_imputed() {
        OnGrid::Interpolate
    } else {
        on_grid
    };
    Pooled::fit(tables, |frame| on_table(frame, settings, start, on_grid))
}

/// Under separation this is the limit that the likelihood tends to: the fit to the other rows,
/// which leaves some coefficients undetermined.
pub(super) fn on_table(
    frame: &Frame,
    settings: &Settings,
    start: Option<&[f64]>,
    on_grid: OnGrid,
) -> Result<Regression> {
    let mut all_fixed = settings.with_terms(|rules| rules.role = Role::Fixed);
    if settings.lam.is_some() {
        all_fixed.ties = TieRule::Exact;
    }
    let mut problem = Problem::new(&frame.sample, &all_fixed)?;
    let (mut rest, mut is_reduced, aliased) = (frame.clone(), false, problem.excluded());
    let fit = loop {
        let start = start.map(|coef| problem.scaling.to_standard(coef));
        match (problem.loss).minimize_if_finite(&problem.costs(|_| 0.0), start.as_deref()) {
            Ok(newton::Status::Converged(fit)) => break Some(fit),
            Ok(newton::Status::Stopped(separated)) => {
                (rest.sample, is_reduced) = (without(&rest.sample, separated), true);
            }
            // The separation that was found is the plainer fault to name.
            Err(Error::Refused(Note::NotConverged)) if is_reduced => break None,
            Err(error) => return Err(error),
        }
        if rest.sample.total_weight() == 0.0 {
            break None;
        }
        problem = Problem::new(&rest.sample, &all_fixed)?;
    };
    let mut estimate = Coefficients::new(vec![0.0; aliased.len()], aliased, 0.0);
    let separation = separation(frame, settings.family, &rest.sample);
    let Some(mut fit) = fit else {
        return Regression::new(
            frame,
            settings,
            Coefficients {
                separation,
                ..estimate
            },
        );
    };
    if let Some(tau) = settings.family.tau() {
        let point_mass = holding_value(&problem, tau, &fit);
        (fit, estimate.interpolated) = exact_or_interpolated(&problem, settings, fit, on_grid)?;
        // On a grid such as a rating's, interpolated effects do show within one value.
        estimate.point_mass = point_mass.filter(|_| !estimate.interpolated);
    }
    estimate.coef = problem.scaling.to_given(&fit.coef);
    let mut estimate = estimate.with_loss_on([&rest], settings.family);
    if separation.is_none() {
        let regression = Regression::new(frame, settings, estimate)?;
        if problem.loss.diverges(&fit) {
            regression.working_fit()?; // which refuses a fit that has lost its information
        }
        return Ok(regression);
    }
    let on_rest = Coefficients {
        aliased: problem.excluded(),
        ..estimate.clone()
    };
    estimate.separation = separation;
    let Some(family) = settings.family.smooth() else {
        let fit = CoxFit::new(&rest.sample, &on_rest.coef, &on_rest.aliased, &[])?;
        estimate.undetermined = Some(fit.dependencies()?);
        let mut regression = Regression::new(frame, settings, estimate)?;
        regression.cox_fit = fit.into();
        return Ok(regression);
    };
    let last_step = Regression::new(&rest, settings, on_rest)?.last_step(family)?;
    estimate.undetermined = Some(last_step.projection.dependencies());
    Ok(Regression::new(frame, settings, estimate)?.with_working_fit(last_step))
}

/// With no weight on the `flagged` ones among the rows that count.
fn without(sample: &Sample, flagged: Vec<bool>) -> Sample {
    let mut weights = sample.sampling.weights_or_ones().into_owned();
    for (row, is_flagged) in sample.sampling.counted().zip(flagged) {
        weights[row] *= f64::from(!is_flagged);
    }
    sample.with_weights(weights)
}

/// The note on the separated rows, which have no weight in `rest`, if there are any.
fn separation(frame: &Frame, family: Family, rest: &Sample) -> Option<Note> {
    let (response, mut counted) = (&frame.sample.response, frame.sample.sampling.counted());
    let is_separated = |row: usize| rest.weight(row) == 0.0;
    let rows = counted.clone().filter(|&row| is_separated(row)).count();
    let first = counted.next().filter(|_| rows > 0)?;
    Some(Note::Separation {
        rows,
        levels: one_outcome(frame, family, is_separated),
        constant: counted.all(|row| response[row] == response[first]),
    })
}

/// The levels of any factor whose rows all have one outcome, such as no event, and are all `among`
/// some rows.
pub fn one_outcome(frame: &Frame, family: Family, among: impl Fn(usize) -> bool) -> Vec<Level> {
    let (sample, mut levels) = (&frame.sample, Vec::new());
    if family.tau().is_some() {
        return levels;
    }
    for predictor in frame.table.factors() {
        // Per level that has rows: their common unbounded side, or 0.
        let cells = frame.table.cells([predictor]);
        let mut sides = vec![None; cells.count()];
        for row in sample.sampling.counted() {
            let side = family.unbounded_side(sample.response[row]) * f64::from(among(row));
            let known = &mut sides[cells.of_row[row] as usize];
            *known = Some(side * f64::from(known.is_none_or(|known| known == side)));
        }
        let codes = (0..sides.len()).filter(|&code| sides[code].is_some_and(|side| side != 0.0));
        levels.extend(codes.map(|code| (predictor, code)));
    }
    levels
}

/// The fit to the response as given, or else the `working` one, with whether it is the latter.
fn exact_or_interpolated(
    problem: &Problem,
    settings: &Settings,
    working: Estimate,
    on_grid: OnGrid,
) -> Result<(Estimate, bool)> {
    let Some(as_given) = problem.loss_as_given()? else {
        return Ok((working, false));
    };
    let exact = as_given.minimize(&problem.costs(|_| 0.0), Some(&working.coef))?;
    // A perfect fit has nothing to interpolate.
    let may_interpolate = problem.settings.spreads_ties() && exact.loss > 1e-9 * working.loss;
    let (Some(ties), Some(tau), true) = (&problem.ties, settings.family.tau(), may_interpolate)
    else {
        return Ok((exact, false));
    };
    let information = problem.loss.information(&working);
    let used = positions(&problem.in_model(&vec![false; problem.columns()]));
    let inverse = inverse_on(&information.hessian, &used)?;
    let width = ties.quantile(tau).width;
    let is_at_risk = |(i, &j): (usize, &usize)| {
        let sparsity = problem.gram[(j, j)] / information.hessian[(j, j)];
        let error = (information.score_variance * sparsity * inverse[(i, i)]).sqrt();
        let is_lost = exact.coef[j] == 0.0 && working.coef[j] != 0.0;
        let is_coarse = on_grid == OnGrid::Interpolate || width > settings.tuning.coarse * error;
        settings.role(problem.given.design.term_of(j)).merges() && (is_lost || is_coarse)
    };
    Ok(match used.iter().enumerate().any(is_at_risk) {
        true => (working, true),
        false => (exact, false),
    })
}

/// The note on a tied value that is the fitted quantile of every row, if there is one.
fn holding_value(problem: &Problem, tau: f64, fit: &Estimate) -> Option<Note> {
    let tied = problem.ties.as_ref()?.quantile(tau);
    let holds_all = || (problem.given.design.times(&fit.coef).into_iter()).all(|x| tied.holds(x));
    (tied.share >= HOLDING_SHARE && holds_all()).then(|| tied.note())
}
