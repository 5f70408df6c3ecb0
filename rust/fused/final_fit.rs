//! The model that the user gets: the refit on the chosen groups, and its two exceptions.

use crate::design::Column;
use crate::model::{OnGrid, Pooled, refit};
use crate::sample::{Frame, Tables, TiedValue, Ties};
use crate::select::unmerged::columns_of;
use crate::select::{Candidate, Known, join_separated};
use crate::settings::{Settings, TieRule};
use crate::{Note, Result};

/// After a split, the fit is to the `estimating` rows.
pub fn final_fit(
    candidate: &mut Candidate,
    estimating: Option<&Tables>,
    settings: &Settings,
) -> Result<Pooled> {
    if let Some(tables) = estimating {
        (candidate.tables, candidate.known) = (tables.clone(), Known::Nothing);
        require_every_group(&tables.first().merged(&candidate.groupings))?;
        if settings.family.has_link() {
            join_separated(candidate)?;
        }
    }
    // Added steps are small, and any grid of ties would distort them.
    let on_grid = match candidate.selection.added.is_empty() {
        true => OnGrid::ExactIfFine,
        false => OnGrid::Interpolate,
    };
    let mut fit = candidate.refit(settings, on_grid)?;
    // Groups that other rows or quantiles chose must stay as they are.
    let merges_levels = settings.penalty().merges() && !settings.penalty().is_grouped();
    let may_merge = merges_levels && estimating.is_none() && !settings.share_groups;
    if may_merge && merge_steps_held_at_zero(candidate, &fit) {
        fit = candidate.refit(settings, on_grid)?;
    }
    if !(fit.estimate.interpolated && lies_on_a_point_mass(&fit)) {
        return Ok(fit);
    }
    // Effects within a spread mass, such as zero spending, only show how many rows have that value.
    (candidate.selection.added, candidate.selection.parted) = (Vec::new(), 0);
    let flat = Candidate::without_steps(&candidate.tables, settings).groupings;
    let exact = Settings {
        ties: TieRule::Exact,
        ..settings.clone()
    };
    refit(&candidate.tables.merged(&flat), &exact, None, on_grid)
}

/// A step that its sign holds at zero is no boundary. Returns whether there was any.
fn merge_steps_held_at_zero(candidate: &mut Candidate, fit: &Pooled) -> bool {
    let (design, settings) = (candidate.tables.design(), &candidate.settings);
    let signs = settings.column_signs(design);
    let factors = settings.penalty_factors(design);
    let columns = columns_of(design, &candidate.groupings).into_iter();
    let is_needed: Vec<bool> = (columns.zip(&fit.estimate.coef))
        .map(|((_, source), &coef)| coef != 0.0 || signs[source] == 0 || factors[source] == 0.0)
        .collect();
    if !is_needed.contains(&false) || fit.estimate.separation.is_some() {
        return false;
    }
    let fewer = fit.tables.design().groupings(&is_needed);
    let merged = (candidate.groupings.iter().zip(&fewer)).map(|(own, more)| own.then(more));
    candidate.revise(merged.collect());
    true
}

/// Whether the fitted quantile of every row lies within one point mass of the response.
fn lies_on_a_point_mass(fit: &Pooled) -> bool {
    fit.tables.frames().iter().all(|frame| {
        let sample = frame.sample.without_zero_weights();
        let holds_all = |mass: &TiedValue| {
            let mut fitted = sample.design.times(&fit.estimate.coef).into_iter();
            fitted.all(|value| mass.holds(value))
        };
        Ties::of(&sample).is_some_and(|ties| ties.masses().iter().any(holds_all))
    })
}

/// A split can leave a group with no rows from which to estimate its effect.
fn require_every_group(merged: &Frame) -> Result<()> {
    let (table, sampling) = (&merged.table, &merged.sample.sampling);
    for (term, plan) in table.terms.iter().enumerate() {
        if let (&[predictor], Some(groups), []) =
            (&plan.predictors[..], &plan.groups, &plan.full[..])
            && let Column::Levels(..) = table.columns[predictor]
        {
            let cells = table.cells([predictor]);
            let sizes = sampling.effective_sizes(cells.count(), |row| cells.of_row[row] as usize);
            if let Some(group) = sizes.iter().position(|&size| size == 0.0) {
                let groups = groups.clone();
                return Err(Note::EmptyGroup {
                    term,
                    groups,
                    group,
                }
                .into());
            }
        }
    }
    Ok(())
}
