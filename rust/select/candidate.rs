//! The groups as far as the stages have got, with what is known of their fit.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::search::{Refit, Search};
use super::unmerged::Unmerged;
use crate::Result;
use crate::design::Grouping;
use crate::model::{self, Coefficients, OnGrid, Pooled};
use crate::numeric::linalg::{gather, positions};
use crate::sample::Tables;
use crate::settings::Settings;

/// What each stage did, for the user to read.
#[derive(Debug, Clone, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Selection {
    /// Given or chosen. `None` if the groups come from no one penalised fit: for the best subset,
    /// after shrinking, and for imputed tables.
    pub lam: Option<f64>,
    /// The criterion of the search's model, or its cross-validated loss, where one chose it.
    pub score: Option<f64>,
    /// How many steps the search's model has.
    pub steps: usize,
    /// For each nominal term, the codes along which its steps run.
    pub orders: Vec<Option<Vec<u16>>>,
    /// The unmerged model was not identified.
    pub penalized_pilot: bool,
    /// For the best subset, whether the search was exhaustive.
    pub proven_best: Option<bool>,
    /// The terms whose boundaries moved or went, since their effects would have been infinite.
    pub joined: Vec<usize>,
    /// How many columns failed the design's test.
    pub unconfirmed: usize,
    /// How many unordered levels the test of fit took out of their groups.
    pub parted: usize,
    /// The columns that the test of fit added.
    pub added: Vec<usize>,
}

/// What is known of the coefficients on a candidate's groups, in the given units.
pub enum Known {
    Nothing,
    /// A start for their refit.
    Near(Vec<f64>),
    /// The final estimate, but for its loss: the exact refit, a ridge fit or a shrunken one.
    Estimate(Box<Coefficients>),
}

pub struct Candidate {
    /// On all levels.
    pub tables: Tables,
    pub settings: Settings,
    pub groupings: Vec<Grouping>,
    pub known: Known,
    pub selection: Selection,
    /// Each table's search, with its best model so far.
    pub searches: Vec<(Search, Refit)>,
    pub unmerged: OnceLock<Result<Arc<Pooled>>>,
}

impl Candidate {
    /// With only the columns that are in every model.
    pub fn without_steps(tables: &Tables, settings: &Settings) -> Self {
        let factors = settings.penalty_factors(tables.design());
        let is_fixed: Vec<bool> = factors.iter().map(|&factor| factor == 0.0).collect();
        let groupings = tables.design().groupings(&is_fixed);
        Self {
            selection: Selection {
                orders: vec![None; groupings.len()],
                ..Selection::default()
            },
            tables: tables.clone(),
            settings: settings.clone(),
            groupings,
            known: Known::Nothing,
            searches: Vec::new(),
            unmerged: OnceLock::new(),
        }
    }

    /// Fits each table's pilot, and takes the model of its best λ.
    pub(super) fn start_searches(&mut self) -> Result<()> {
        let found = self.tables.map(self.tables.frames(), |frame| {
            let search = Search::new(&frame.sample, &self.settings, None)?;
            Ok((search.choose_lambda()?, search))
        })?;
        self.selection.orders = found[0].1.orders.0.clone();
        for ((model, lam, score), search) in found {
            if !self.tables.is_imputed() {
                (self.selection.lam, self.selection.score) = (Some(lam), score);
            }
            self.selection.penalized_pilot |= search.pilot.penalized;
            self.searches.push((search, model));
        }
        self.follow_searches();
        Ok(())
    }

    /// Runs a `stage` on each table's model, and returns what it says of each.
    pub(super) fn improve_each<T: Send>(
        &mut self,
        stage: impl Fn(&Search, &mut Refit) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let said = (self.tables).map(&mut self.searches, |(search, model)| stage(search, model))?;
        self.follow_searches();
        Ok(said)
    }

    pub(super) fn improve(&mut self, stage: fn(&Search, &mut Refit) -> Result<()>) -> Result<()> {
        self.improve_each(stage).map(drop)
    }

    /// Takes every boundary that one of the tables' models keeps.
    fn follow_searches(&mut self) {
        let each = (self.searches.iter()).map(|(search, model)| search.groupings(model));
        self.groupings = common_refinement(&each.collect::<Vec<_>>());
        if let [(search, model)] = &self.searches[..] {
            self.known = known_from(search, model, self.selection.lam);
            self.selection.steps = positions(&model.support).len();
            if self.settings.minimizes_criterion() {
                self.selection.score = Some(search.criterion_of(model));
            }
        }
    }

    /// Takes other groups, of which nothing is known yet.
    pub fn revise(&mut self, groupings: Vec<Grouping>) {
        self.selection.proven_best = None;
        (self.groupings, self.known) = (groupings, Known::Nothing);
    }

    /// The fit on all levels, which is made once.
    pub(super) fn unmerged(&self) -> Result<Arc<Pooled>> {
        let fit = || {
            let start = match &self.searches[..] {
                [(search, _)] => search.unmerged(),
                _ => None,
            };
            Ok(model::unmerged(&self.tables, &self.settings, start.as_ref()).map(Arc::new))
        };
        model::cached(&self.unmerged, fit)?.clone()
    }

    /// The groups as a model within the unmerged fit. `None` under exact ties on a tied response,
    /// whose tests are those of the spread one.
    pub(super) fn within_unmerged(&self) -> Result<Option<Unmerged>> {
        let all_levels = self.unmerged()?;
        (all_levels.covariance()?.shift.is_none())
            .then(|| Unmerged::new(&all_levels, &self.settings, &self.groupings))
            .transpose()
    }

    /// The model on the groups. `settings` may ask for another kind of standard error.
    pub fn refit(&self, settings: &Settings, on_grid: OnGrid) -> Result<Pooled> {
        let (merged, family) = (self.tables.merged(&self.groupings), settings.family);
        let mut estimate = match &self.known {
            Known::Nothing => return model::refit(&merged, settings, None, on_grid),
            Known::Near(start) => return model::refit(&merged, settings, Some(start), on_grid),
            Known::Estimate(estimate) => estimate.clone().with_loss_on(merged.frames(), family),
        };
        // A ridge keeps the steps finite, but not the other columns.
        if let Some(ridge) = estimate.ridge.as_ref().filter(|_| family.has_link()) {
            let is_free: Vec<bool> = ridge.iter().map(|&ridge| ridge == 0.0).collect();
            let free = merged.merged(&merged.design().groupings(&is_free));
            estimate.separation = model::refit(&free, settings, None, on_grid)?
                .estimate
                .separation;
        }
        Pooled::given(&merged, settings, estimate)
    }
}

/// What a search's `model` tells of the fit on its groups.
fn known_from(search: &Search, model: &Refit, lam: Option<f64>) -> Known {
    // An unordered factor's steps run along its sorted levels, so they are other coefficients.
    if !search.orders.is_empty() {
        return Known::Nothing;
    }
    let (problem, settings) = (&search.problem, search.settings());
    let kept = positions(&search.kept(model));
    let coef = gather(&problem.scaling.to_given(&model.estimate.coef), &kept);
    let ridge_size = lam.filter(|_| !settings.penalty().merges());
    // Under a link, only a refit of its own can prove that the estimates are finite.
    let is_exact =
        settings.lam.is_none() && search.is_on_given_response() && !settings.family.has_link();
    if !is_exact && ridge_size.is_none() {
        return Known::Near(coef);
    }
    Known::Estimate(Box::new(Coefficients {
        ridge: ridge_size.map(|lam| gather(&search.ridge(lam), &kept)),
        ..Coefficients::new(coef, gather(&problem.excluded(), &kept), f64::NAN)
    }))
}

/// Levels stay together only where every choice has them together.
pub fn common_refinement(choices: &[Vec<Grouping>]) -> Vec<Grouping> {
    let refined = |(term, first): (usize, &Grouping)| {
        let in_each = |code: usize| -> Vec<u16> {
            choices.iter().map(|each| each[term].codes[code]).collect()
        };
        Grouping::by_labels((0..first.codes.len()).map(in_each), first.coding)
    };
    choices[0].iter().enumerate().map(refined).collect()
}
