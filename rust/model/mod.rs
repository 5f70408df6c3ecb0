//! Fitted models: all that a binding calls. [`fit`] and [`fuse`] give a [`Regression`], whose
//! estimate is at hand and whose other records are computed on request.

mod comparison;
mod figures;
mod refit;
mod regression;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

pub use comparison::{Comparison, FoldScores};
pub use regression::{Coefficients, Regression};

use crate::design::{Column, Grouping};
use crate::error::refuse_unless;
use crate::family::Family;
use crate::sample::{Frame, Sample, spread};
use crate::select::{Search, Selection};
use crate::settings::Settings;
use crate::solve::least_squares::Fit;
use crate::solve::linear_program::{Options, Solver};
use crate::{Note, Result};

/// The unpenalised fit to the response as given.
pub fn fit(frame: &Frame, settings: &Settings) -> Result<Regression> {
    match settings.family() {
        Family::Check { .. } => quantile(frame, settings, None),
        family if family.is_least_squares() => {
            let fit = Fit::new(&frame.sample, &[])?;
            let estimate = Coefficients::plain(fit.coef.clone(), fit.projection.aliased(), fit.sse);
            Ok(Regression::solved(frame, settings, estimate, fit))
        }
        _ => refit::refit(frame, settings, None),
    }
}

fn quantile(frame: &Frame, settings: &Settings, spread: Option<Sample>) -> Result<Regression> {
    let options = Options {
        method: settings.method,
        ..Options::default()
    };
    let fit =
        Solver::new(spread.as_ref().unwrap_or(&frame.sample), options)?.fit(settings.tau, None)?;
    let estimate = match spread {
        None => Coefficients::plain(fit.coef, fit.aliased, fit.loss),
        Some(_) => Coefficients {
            interpolated: true,
            ..Coefficients::on(frame, settings, fit.coef, fit.aliased)
        },
    };
    Regression::new(frame, settings, estimate)
}

/// The model of [`fuse`] before any choice was made for it, so that its intervals hold.
pub fn unmerged(frame: &Frame, settings: &Settings) -> Result<Regression> {
    let (coefficients, rows) = (frame.sample.design.columns(), frame.sample.sampling.size());
    refuse_unless(
        (coefficients as f64) < rows,
        Note::TooWide { coefficients, rows },
    )?;
    let free = Settings {
        roles: Vec::new(),
        signs: Vec::new(),
        ..settings.clone()
    };
    // On a tied response the exact optimum snaps to the grid, off the centre of its interval.
    let fit = match settings.spreads_ties() {
        true => quantile(frame, &free, spread(&frame.sample))?,
        false => fit(frame, &free)?,
    };
    let determined = fit.estimate.undetermined.is_some();
    (fit.estimate.separation.clone().filter(|_| !determined))
        .map_or(Ok(fit), |note| Err(note.into()))
}

pub struct Fused {
    pub search: Search,
    pub selection: Selection,
    /// The model that the user gets. Its frame has the groups.
    pub refit: Regression,
}

/// Merges levels under each of `settings`, which differ in their quantile alone. Other rows may be
/// kept for `estimating` the effects.
pub fn fuse(
    choosing: &Frame,
    estimating: Option<&Frame>,
    settings: &[Settings],
) -> Result<Vec<Fused>> {
    let mut choices = Vec::new();
    for each in settings {
        let mut search = Search::new(&choosing.sample, each)?;
        choices.push((search.choose()?, search));
    }
    let all: Vec<&[Grouping]> = choices
        .iter()
        .map(|((_, chosen), _)| &chosen.groupings[..])
        .collect();
    let shared = (all.len() > 1 && settings[0].share_groups).then(|| common_refinement(&all));
    let refit =
        |(((selection, chosen), search), settings): (((_, crate::select::Chosen), _), _)| {
            let merged = (estimating.unwrap_or(choosing))
                .merged(shared.as_ref().unwrap_or(&chosen.groupings));
            let refit = match (estimating, &shared) {
                (None, None) => refit::of_choice(&merged, settings, chosen)?,
                _ => require_every_group(&merged)
                    .and_then(|()| refit::refit(&merged, settings, None))?,
            };
            Ok(Fused {
                search,
                selection,
                refit,
            })
        };
    choices.into_iter().zip(settings).map(refit).collect()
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
