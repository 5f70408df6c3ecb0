//! `fuse`: the choice of groups, the model on them, and how often the choice repeats.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::finest::{Finest, columns_of};
use super::{Regression, refit, unmerged};
use crate::design::{Column, Grouping};
use crate::error::possible;
use crate::numeric::linalg::gather;
use crate::numeric::threads;
use crate::sample::Frame;
use crate::select::{Chosen, Search, Selection};
use crate::settings::{Role, Settings};
use crate::{Note, Result};

pub struct Fused {
    pub choice: Choice,
    /// The model that the user gets. Its frame has the groups.
    pub refit: Regression,
}

/// A selection, with the fits that it made on the way.
pub struct Choice {
    pub selection: Selection,
    pub search: Option<Search>,
    /// With the default standard errors.
    pub unmerged: Option<Arc<Regression>>,
}

/// The groups do not depend on the kind of standard error that is to be shown. Where the unmerged
/// fit has none, those of the extended BIC stand.
fn choose(frame: &Frame, settings: &Settings) -> Result<(Choice, Chosen)> {
    settings.check(&frame.sample.design)?;
    let settings = &Settings {
        se: None,
        ..settings.clone()
    };
    let by_search = || -> Result<_> {
        let mut search = Search::new(&frame.sample, settings)?;
        let (selection, chosen) = search.choose()?;
        Ok((
            Choice {
                selection,
                search: Some(search),
                unmerged: None,
            },
            chosen,
        ))
    };
    let shrinks = settings.shrinks();
    if !(shrinks || settings.refines()) {
        return by_search();
    }
    let (mut choice, mut chosen) = match shrinks && !settings.roles.contains(&Role::Nominal) {
        true => without_steps(frame, settings),
        false => by_search()?,
    };
    let start = choice.search.as_ref().and_then(Search::unmerged);
    choice.unmerged = possible(unmerged(frame, settings, start.as_deref()))?.map(Arc::new);
    let better =
        (choice.unmerged.as_ref()).map(|all_levels| improved(frame, settings, &chosen, all_levels));
    match possible(better.transpose())?.flatten().flatten() {
        Some((added, better)) => (choice.selection.added, chosen) = (added, better),
        None if choice.search.is_none() => return by_search(),
        None => {}
    }
    if chosen.shrunken.is_some() {
        (choice.selection.lam, choice.selection.score) = (f64::NAN, f64::NAN);
    }
    Ok((choice, chosen))
}

/// Another model, if the unmerged fit calls for one, with the columns that its test of fit added.
fn improved(
    frame: &Frame,
    settings: &Settings,
    chosen: &Chosen,
    all_levels: &Arc<Regression>,
) -> Result<Option<(Vec<usize>, Chosen)>> {
    // The tests of a tied response are those of the spread one, which exact ties rule out.
    if all_levels.covariance()?.shift.is_some() {
        return Ok(None);
    }
    let mut finest = Finest::new(frame, settings, &chosen.groupings, all_levels)?;
    let (added, coef) = if settings.shrinks() {
        (Vec::new(), finest.shrink()?)
    } else {
        let added = finest.refine()?;
        if added.is_empty() {
            return Ok(None);
        }
        let projected = finest.restricted()?.coefficients(&finest.in_model());
        (added, projected.col_as_slice(0).to_vec())
    };
    let estimate = &finest.regression.estimate;
    let is_usable = coef.iter().all(|x| x.is_finite()) && estimate.separation.is_none();
    let better = Chosen {
        groupings: finest.groupings(),
        coef: Some(coef),
        aliased: gather(&estimate.aliased, &finest.in_model()),
        shrunken: settings.shrinks().then_some(estimate.interpolated),
        ..Chosen::default()
    };
    Ok(is_usable.then_some((added, better)))
}

fn without_steps(frame: &Frame, settings: &Settings) -> (Choice, Chosen) {
    let design = &frame.sample.design;
    let fixed: Vec<bool> = settings
        .step_factors(design)
        .iter()
        .map(|&factor| factor == 0.0)
        .collect();
    let selection = Selection {
        orders: vec![None; frame.table.terms.len()],
        ..Selection::default()
    };
    let chosen = Chosen {
        groupings: design.groupings(&fixed),
        ..Chosen::default()
    };
    (
        Choice {
            selection,
            search: None,
            unmerged: None,
        },
        chosen,
    )
}

/// Merges levels under each of `settings`, which differ in their quantile alone. Other rows may be
/// kept for `estimating` the effects.
pub fn fuse(
    choosing: &Frame,
    estimating: Option<&Frame>,
    settings: &[Settings],
) -> Result<Vec<Fused>> {
    let choices = settings
        .iter()
        .map(|each| choose(choosing, each))
        .collect::<Result<Vec<_>>>()?;
    let all: Vec<&[Grouping]> = choices.iter().map(|each| &each.1.groupings[..]).collect();
    let shared = (all.len() > 1 && settings[0].share_groups).then(|| common_refinement(&all));
    let refit = |((choice, chosen), settings): ((Choice, Chosen), &Settings)| {
        let mut settings = settings.clone();
        if !choice.selection.added.is_empty() {
            // Added steps are small, and any grid of ties would distort them.
            settings.tuning.coarse = 0.0;
        }
        let settings = &settings;
        let groupings = shared.as_ref().unwrap_or(&chosen.groupings).clone();
        let merged = estimating.unwrap_or(choosing).merged(&groupings);
        let refit = match (estimating, &shared) {
            (None, None) if choice.selection.added.is_empty() => {
                refit::of_choice(&merged, settings, chosen)?
            }
            (None, None) => without_idle_steps(
                choosing,
                &groupings,
                refit::of_choice(&merged, settings, chosen)?,
            )?,
            _ => {
                require_every_group(&merged).and_then(|()| refit::refit(&merged, settings, None))?
            }
        };
        Ok(Fused { choice, refit })
    };
    choices.into_iter().zip(settings).map(refit).collect()
}

/// A step that its sign holds at zero is no boundary.
fn without_idle_steps(
    frame: &Frame,
    groupings: &[Grouping],
    fit: Regression,
) -> Result<Regression> {
    let (design, settings) = (&frame.sample.design, &fit.settings);
    let (signs, factors) = (settings.column_signs(design), settings.step_factors(design));
    let is_needed = |(&(_, source), &coef): (&(usize, usize), &f64)| {
        coef != 0.0 || signs[source] == 0 || factors[source] == 0.0
    };
    let needed: Vec<bool> = columns_of(frame, groupings)
        .iter()
        .zip(&fit.estimate.coef)
        .map(is_needed)
        .collect();
    if !needed.contains(&false) {
        return Ok(fit);
    }
    let mut groupings = groupings.to_vec();
    for (grouping, fewer) in groupings
        .iter_mut()
        .zip(fit.frame.sample.design.groupings(&needed))
    {
        grouping
            .codes
            .iter_mut()
            .for_each(|code| *code = fewer.codes[*code as usize]);
    }
    refit::refit(&frame.merged(&groupings), settings, None)
}

/// For each column, the number of bootstrap `draws` in which its code differs from the code before
/// it or, in an optional term, in which it stays. A draw depends on its number and the seed alone.
pub fn stability(
    frame: &Frame,
    settings: &Settings,
    draws: Range<usize>,
    seed: u64,
) -> Result<Vec<i64>> {
    let chosen = threads::map_whole(draws, frame.table.rows, |draw| {
        let (rows, sampling) = frame.sample.sampling.resampled(seed, draw);
        Ok(choose(&frame.take(&rows, sampling), settings)?.1.groupings)
    })?;
    let mut counts = vec![0; frame.sample.design.columns()];
    for groupings in chosen {
        let kept = groupings.iter().enumerate().flat_map(|(term, grouping)| {
            let merges = matches!(settings.role(term), Role::Ordinal | Role::Nominal);
            (grouping.codes.windows(2))
                .map(move |pair| pair[1] != pair[0] && (merges || pair[1] != 0))
        });
        counts
            .iter_mut()
            .zip(kept)
            .for_each(|(count, kept)| *count += i64::from(kept));
    }
    Ok(counts)
}

/// Levels stay together only where every choice has them together.
fn common_refinement(choices: &[&[Grouping]]) -> Vec<Grouping> {
    let refine = |(term, first): (usize, &Grouping)| {
        let mut numbers = FxHashMap::<Vec<u16>, u16>::default();
        let number = |code: usize| {
            let next = numbers.len() as u16;
            *numbers
                .entry(choices.iter().map(|each| each[term].codes[code]).collect())
                .or_insert(next)
        };
        Grouping {
            codes: (0..first.codes.len()).map(number).collect(),
            coding: first.coding,
        }
    };
    choices[0].iter().enumerate().map(refine).collect()
}

/// A split can leave a group with no rows from which to estimate its effect.
fn require_every_group(merged: &Frame) -> Result<()> {
    let (table, sampling) = (&merged.table, &merged.sample.sampling);
    for (term, plan) in table
        .terms
        .iter()
        .enumerate()
        .filter(|(_, plan)| plan.full.is_empty())
    {
        if let (&[predictor], Some(groups)) = (&plan.predictors[..], &plan.groups)
            && let Column::Levels(..) = table.columns[predictor]
        {
            let cells = table.cells([predictor]);
            let sizes = sampling.effective_sizes(cells.count(), |row| cells.of_row[row] as usize);
            if let Some(group) = sizes.iter().position(|&size| size == 0.0) {
                return Err(Note::EmptyGroup {
                    term,
                    groups: groups.clone(),
                    group,
                }
                .into());
            }
        }
    }
    Ok(())
}
