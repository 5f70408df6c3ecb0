//! `fuse`: the model on the chosen groups, and all that can be said of it afterwards.

mod after_selection;
mod comparison;
mod evidence;
mod final_fit;
mod saved;
mod shapes;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub use comparison::Comparison;
pub use saved::renewed;

use crate::model::{self, Pooled, cached};
use crate::numeric::threads;
use crate::sample::Tables;
use crate::select::search::{Path, PenalizedFit, Search};
use crate::select::{Candidate, Known, Selection, choose, common_refinement};
use crate::settings::Settings;
use crate::{Note, Result};
use final_fit::final_fit;

/// The rows of a merged fit, on all levels.
#[derive(Clone)]
pub struct Rows {
    pub all: Tables,
    /// After a split: the half that chooses the groups, and the half that estimates their effects.
    pub halves: Option<(Tables, Tables)>,
}

impl Rows {
    fn choosing(&self) -> &Tables {
        self.halves.as_ref().map_or(&self.all, |halves| &halves.0)
    }
}

pub struct Fused {
    rows: Rows,
    settings: Settings,
    pub selection: Selection,
    /// The model that the user gets. Its tables have the groups.
    pub refit: Arc<Pooled>,
    search: OnceLock<Search>,
    unmerged: OnceLock<Arc<Pooled>>,
}

/// Merges levels under each of `settings`, which differ in their quantile alone.
pub fn fuse(rows: &Rows, settings: &[Settings]) -> Result<Vec<Fused>> {
    let chosen = settings.iter().map(|each| choose(rows.choosing(), each));
    let mut candidates: Vec<Candidate> = chosen.collect::<Result<_>>()?;
    if settings.iter().any(|each| each.share_groups) {
        let each: Vec<_> = candidates.iter().map(|x| x.groupings.clone()).collect();
        let shared = common_refinement(&each);
        for candidate in &mut candidates {
            (candidate.groupings, candidate.known) = (shared.clone(), Known::Nothing);
        }
    }
    let finish = |(mut candidate, settings): (Candidate, &Settings)| {
        let estimating = rows.halves.as_ref().map(|halves| &halves.1);
        let refit = final_fit(&mut candidate, estimating, settings)?;
        // The selection's own fits are kept where they are those that would be asked for.
        let unmerged = (candidate.unmerged.into_inner().and_then(Result::ok))
            .filter(|_| estimating.is_none() && settings.se.is_none());
        let mut fused = Fused::new(rows, settings, candidate.selection, refit.into(), unmerged)?;
        if let Ok([(search, _)]) = <[_; 1]>::try_from(candidate.searches) {
            fused.search = search.into();
        }
        Ok(fused)
    };
    candidates.into_iter().zip(settings).map(finish).collect()
}

impl Fused {
    /// Takes the selection and its fits as they are, which may have been saved long ago.
    pub fn new(
        rows: &Rows,
        settings: &Settings,
        selection: Selection,
        refit: Arc<Pooled>,
        unmerged: Option<Arc<Pooled>>,
    ) -> Result<Self> {
        settings.check(rows.all.design())?;
        Ok(Self {
            rows: rows.clone(),
            settings: settings.clone(),
            selection,
            refit,
            search: OnceLock::new(),
            unmerged: unmerged.map_or_else(OnceLock::new, OnceLock::from),
        })
    }

    pub fn has_unmerged(&self) -> bool {
        self.unmerged.get().is_some()
    }

    /// The fit on all levels and all rows.
    pub fn unmerged(&self) -> Result<&Arc<Pooled>> {
        cached(&self.unmerged, || {
            model::unmerged(&self.rows.all, &self.settings, None).map(Arc::new)
        })
    }

    /// The search that led to the groups, and its λ.
    fn search(&self) -> Result<(&Search, f64)> {
        let lam = self.selection.lam.ok_or(Note::NoLambda)?;
        let sample = &self.rows.choosing().first().sample;
        cached(&self.search, || Search::new(sample, &self.settings, None)).map(|x| (x, lam))
    }

    pub fn penalized(&self) -> Result<PenalizedFit> {
        let (search, lam) = self.search()?;
        search.penalized(lam)
    }

    pub fn path(&self) -> Result<Path> {
        let (search, lam) = self.search()?;
        search.path(lam, self.selection.steps)
    }

    /// For each column, in how many of the bootstrap's `draws` its level is in another group than the
    /// level before or, in an optional term, stays. A draw depends on its number and the seed alone.
    pub fn stability(&self, draws: Range<usize>, seed: u64) -> Result<Vec<u32>> {
        let (tables, settings) = (self.rows.choosing(), &self.settings);
        let rows = tables.frames().len() * tables.first().table.rows;
        let chosen = threads::map_fits(draws, rows, |draw| {
            Ok(choose(&tables.resampled(seed, draw), settings)?.groupings)
        })?;
        let mut counts = vec![0; tables.design().columns()];
        for (term, columns) in tables.design().term_columns().iter().enumerate() {
            for groupings in &chosen {
                for (column, pair) in columns.clone().zip(groupings[term].codes.windows(2)) {
                    let is_dropped = !settings.role(term).merges() && pair[1] == 0;
                    counts[column] += u32::from(pair[1] != pair[0] && !is_dropped);
                }
            }
        }
        Ok(counts)
    }
}
