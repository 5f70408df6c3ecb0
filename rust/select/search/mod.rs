//! One table's search for its steps: the pilot, the criterion, and the refit of any set of steps.

mod criterion;
mod cross_validation;
mod nominal;
mod path;
mod penalized;
mod pilot;
mod polish;
mod rank_test;
mod ridge;
mod screen;
mod subset;

use std::sync::OnceLock;

pub use criterion::step_price;
pub use path::Path;
pub use penalized::PenalizedFit;
pub use polish::polish;
pub use rank_test::rank_test;
pub use subset::best_subset;

use crate::Result;
use crate::design::Grouping;
use crate::family::Information;
use crate::model::problem::{Problem, Support};
use crate::model::{Start, cached};
use crate::sample::Sample;
use crate::settings::{Role, Select, Settings};
use crate::solve::cost::Cost;
use crate::solve::{Estimate, Minimize, Quadratic};
use crate::tuning::Tuning;
use criterion::Criterion;
use cross_validation::Curve;
use nominal::Orders;
use pilot::Pilot;

pub struct Search {
    pub sample: Sample,
    /// Its unordered factors are step-coded along their `orders`.
    pub problem: Problem,
    pub orders: Orders,
    pub pilot: Pilot,
    /// At the pilot.
    pub information: Information,
    pub criterion: Criterion,
    curve: OnceLock<Curve>,
}

/// An unpenalised fit on some of the steps. Under a ridge, the penalised fit stands in for it.
#[derive(Clone)]
pub struct Refit {
    pub support: Support,
    pub estimate: Estimate,
}

/// The problem's loss, with the pilot's Hessian to speed up a fit that has a start.
impl Minimize for Search {
    fn minimize(&self, costs: &[Cost], start: Option<&[f64]>) -> Result<Estimate> {
        let loss = &self.problem.loss;
        match start {
            Some(start) => loss.minimize_near(costs, start, &self.information.hessian),
            None => loss.minimize(costs, None),
        }
    }
}

impl Search {
    /// Fits the pilot. That is faster given the search on `similar` rows.
    pub fn new(sample: &Sample, settings: &Settings, similar: Option<&Self>) -> Result<Self> {
        Self::ordered(sample, settings, Orders::find(sample, settings)?, similar)
    }

    fn ordered(
        sample: &Sample,
        settings: &Settings,
        orders: Orders,
        similar: Option<&Self>,
    ) -> Result<Self> {
        let problem = Problem::new(&orders.apply(sample), settings)?;
        let similar = similar.filter(|other| other.orders.0 == orders.0 && !other.pilot.penalized);
        let start = similar.map(|other| problem.scaling.to_standard(&other.pilot_coef()));
        let pilot = Pilot::fit(&problem, start.as_deref())?;
        let information = problem.loss.information(&pilot.estimate);
        Ok(Self {
            criterion: Criterion::new(&problem, information.deviance, pilot.scarce),
            sample: sample.clone(),
            problem,
            orders,
            pilot,
            information,
            curve: OnceLock::new(),
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.problem.settings
    }

    fn tuning(&self) -> &Tuning {
        &self.settings().tuning
    }

    fn pilot_coef(&self) -> Vec<f64> {
        self.problem.scaling.to_given(&self.pilot.estimate.coef)
    }

    /// The pilot, where it estimates the unmerged model.
    pub fn unmerged(&self) -> Option<Start> {
        let has_all_columns = self.orders.is_empty() && !self.problem.excluded().contains(&true);
        (has_all_columns && !self.pilot.penalized).then(|| Start {
            coef: self.pilot_coef(),
            is_exact: self.is_on_given_response() && self.problem.signs.iter().all(|&x| x == 0),
        })
    }

    /// Whether the search sees the response as it was given, and that has no ties to look into.
    pub fn is_on_given_response(&self) -> bool {
        self.problem.ties.is_none() && !self.problem.response_changed()
    }

    /// The cross-validated loss along the path, if that is what chooses λ.
    fn curve(&self) -> Result<Option<&Curve>> {
        let validates = self.settings().select == Select::Cv && self.settings().lam.is_none();
        (validates.then(|| cached(&self.curve, || Curve::of(self)))).transpose()
    }

    /// The model of the λ that is given or chosen, with that λ and, if chosen, its criterion.
    pub fn choose_lambda(&self) -> Result<(Refit, f64, Option<f64>)> {
        if let Some(lam) = self.settings().lam {
            return Ok((penalized::model_at(self, lam)?, lam, None));
        }
        let best = match self.curve()? {
            Some(curve) => curve.best(self)?,
            None if self.settings().minimizes_criterion() => screen::best_point(self)?,
            None => path::best_point(self)?,
        };
        Ok((best.model, best.lam, Some(best.criterion)))
    }

    /// The loss to second order around `centre`.
    fn quadratic(&self, centre: &Estimate) -> Quadratic {
        Quadratic {
            centre: centre.clone(),
            hessian: self.information.hessian.clone(),
        }
    }

    /// The exact fit under `costs`, started from what the quadratic around `near` predicts.
    fn minimize_from(&self, costs: &[Cost], near: &Estimate) -> Result<Estimate> {
        let start = self.quadratic(near).minimize(costs, None)?.coef;
        self.minimize(costs, Some(&start))
    }

    /// Fits the steps of `support`. One that refits to zero is not in the result's support.
    pub fn refit(&self, support: &[bool], near: &Estimate) -> Result<Refit> {
        let estimate = self.minimize_from(&self.problem.refit_costs(support), near)?;
        Ok(self.model_of(estimate))
    }

    pub fn refit_without(&self, model: &Refit, step: usize) -> Result<Refit> {
        let mut support = model.support.clone();
        support[step] = false;
        self.refit(&support, &model.estimate)
    }

    fn model_of(&self, estimate: Estimate) -> Refit {
        Refit {
            support: self.problem.support(&estimate.coef),
            estimate,
        }
    }

    pub fn criterion_of(&self, model: &Refit) -> f64 {
        self.criterion.value(&model.support, model.estimate.loss)
    }

    /// The columns of the merged model. An aliased fixed one stays, so that the refit can name it,
    /// and so do all steps under a ridge.
    pub fn kept(&self, model: &Refit) -> Vec<bool> {
        let mut kept = self.problem.in_model(&model.support);
        for (term, columns) in self.sample.design.term_columns().iter().enumerate() {
            if self.settings().role(term) == Role::Fixed || !self.settings().penalty().merges() {
                kept[columns.clone()].fill(true);
            }
        }
        kept
    }

    /// How the given terms are recoded by keeping the steps of `model`.
    pub fn groupings(&self, model: &Refit) -> Vec<Grouping> {
        let design = &self.problem.given.design;
        self.orders.undo(design.groupings(&self.kept(model)))
    }
}
