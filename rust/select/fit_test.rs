//! The test of a merged model against the unmerged one, and the steps that it asks for.
//!
//! With the unmerged estimate Z, its information H and covariance V, and M = H less its projection
//! on the merged model, the overall test refers Z'MZ / tr(MV) to F with tr(MV)² / tr(MVMV) degrees
//! of freedom, as Rao and Scott do. Each ordinal also gets a t test of one equal step at all its
//! merged boundaries.

use super::candidate::{Candidate, Known};
use super::min_rows::MinRows;
use super::submodel::{Column, Submodel};
use super::unmerged::{Unmerged, with_columns};
use crate::Result;
use crate::inference::estimates::{Restricted, standard_error};
use crate::numeric::linalg::from_columns;
use crate::numeric::threads;
use crate::settings::{Role, Settings};

/// The p-value for adding all the columns that are absent from `model`.
pub fn lack_of_fit(merged: &Submodel, model: &Restricted, settings: &Settings) -> Result<f64> {
    need_for(
        merged,
        model,
        &Vec::from_iter(0..model.absent.len()),
        settings,
    )
}

/// The p-value for adding the steps at these places. Half of the level goes to the overall test, and
/// the other half is shared among the ordinals' tests for a trend.
fn need_for(
    merged: &Submodel,
    model: &Restricted,
    places: &[usize],
    settings: &Settings,
) -> Result<f64> {
    if places.is_empty() {
        return Ok(1.0);
    }
    let column = |place: usize| merged.columns[model.absent[place]];
    let ordinals = settings.terms_with(Role::Ordinal).len() as f64;
    let trends = (places.chunk_by(|&a, &b| column(a).term == column(b).term))
        .filter(|of_term| column(of_term[0]).role == Role::Ordinal)
        .map(|of_term| 2.0 * ordinals * model.trend_test(of_term));
    Ok((trends.fold(2.0 * model.overall_test(places)?, f64::min)).clamp(0.0, 1.0))
}

/// Where the data reject the merged model, adds steps to it.
pub fn add_steps(candidate: &mut Candidate) -> Result<()> {
    let Some(Unmerged { fit, mut model }) = candidate.within_unmerged()? else {
        return Ok(());
    };
    let (design, settings) = (candidate.tables.design(), &candidate.settings);
    let added = forward_selection(&mut model, &MinRows::new(design, settings), settings)?;
    if added.is_empty() || fit.estimate.separation.is_some() {
        return Ok(());
    }
    let projected = model.restricted()?.coefficients(&model.in_model());
    let start = projected.col_as_slice(0);
    if start.iter().all(|x| x.is_finite()) {
        candidate.groupings = with_columns(design, settings, &candidate.groupings, &model.kept);
        (candidate.known, candidate.selection.added) = (Known::Near(start.to_vec()), added);
    }
    Ok(())
}

/// Adds the strongest step while the model stays rejected, or while that step is worth its noise.
/// Strength is the z of a step's shrunken estimate, since the largest raw step is often chance.
/// Returns the added steps' sources.
fn forward_selection(
    merged: &mut Submodel,
    min_rows: &MinRows,
    settings: &Settings,
) -> Result<Vec<usize>> {
    let (tuning, is_grouped) = (&settings.tuning, settings.penalty().is_grouped());
    let (first, mut added) = (merged.restricted()?, Vec::new());
    let is_rejected = |p_value: f64| p_value < tuning.fit_level;
    if !is_rejected(lack_of_fit(merged, &first, settings)?) {
        return Ok(added);
    }
    // One predictor's slope is no reason to lower the bar for the steps of another.
    let misfits = |term: usize| {
        let places = merged.places(&first, term);
        let has_trend = || {
            settings.role(term) == Role::Ordinal && first.trend_test(&places) < tuning.repair_level
        };
        Ok(!places.is_empty()
            && (first.overall_test(&places)? < tuning.repair_level || has_trend()))
    };
    let misfits: Vec<bool> = (0..settings.terms.len())
        .map(misfits)
        .collect::<Result<_>>()?;
    let shrunken = from_columns(merged.columns.len(), [merged.posterior_mean()?]);
    loop {
        threads::checkpoint()?;
        let model = merged.restricted()?;
        let (scores, column) = (model.scores_of(&shrunken), |place: usize| {
            merged.columns[model.absent[place]]
        });
        let strength = |place: usize| {
            let z = scores[(place, 0)] / standard_error(model.scores.row(place));
            match column(place).sign {
                0 => z.abs(),
                sign => z * f64::from(sign),
            }
        };
        let is_allowed = |&place: &usize| {
            let mut kept = merged.kept.clone();
            kept[column(place).source] = true;
            strength(place) > 0.0
                && column(place).factor.is_finite()
                && min_rows.offending_steps(&kept).is_empty()
        };
        let allowed: Vec<usize> = (0..model.absent.len()).filter(is_allowed).collect();
        // Under a group lasso, a whole predictor is too much to add for one step's sake.
        let is_worthwhile = |place: usize| {
            strength(place).powi(2) > tuning.worthwhile
                && misfits[column(place).term]
                && !is_grouped
        };
        let rank = |&&a: &&usize, &&b: &&usize| {
            (is_worthwhile(a).cmp(&is_worthwhile(b))).then(strength(a).total_cmp(&strength(b)))
        };
        let Some(&best) = allowed.iter().max_by(rank) else {
            return Ok(added);
        };
        // A misfit that only forbidden steps could mend must not bring in the others as noise.
        let can_mend = || -> Result<bool> {
            Ok(allowed.len() == model.absent.len()
                || need_for(merged, &model, &allowed, settings)? < tuning.repair_level)
        };
        if !(is_worthwhile(best)
            || is_rejected(lack_of_fit(merged, &model, settings)?) && can_mend()?)
        {
            return Ok(added);
        }
        let comes_along = |other: &Column| match is_grouped {
            true => other.term == column(best).term && other.factor.is_finite(),
            false => other.source == column(best).source,
        };
        let absent = (0..model.absent.len()).map(column);
        added.extend(absent.filter(comes_along).map(|column| column.source));
        added.iter().for_each(|&source| merged.kept[source] = true);
    }
}
