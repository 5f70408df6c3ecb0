//! The option `min_rows`, as a rule on the steps of a design.

use faer::linalg::solvers::DenseSolveCore;

use super::prune::{Failure, prune};
use super::search::{Refit, Search, polish};
use crate::Result;
use crate::design::{Coding, Design, Grouping};
use crate::numeric::factor::damped_cholesky;
use crate::numeric::linalg::{gather, positions, submatrix};
use crate::settings::Settings;

#[derive(Clone)]
pub struct MinRows {
    settings: Settings,
    /// The terms that it applies to, each with its columns.
    terms: Vec<(usize, std::ops::Range<usize>)>,
    is_fixed: Vec<bool>,
}

impl MinRows {
    /// It applies to the step-coded terms, whose `level_rows` must run along their steps.
    pub fn new(design: &Design, settings: &Settings) -> Self {
        let terms = design.term_columns().iter().cloned().enumerate();
        let applies =
            |term: usize| settings.min_rows > 1.0 && design.coding(term) == Some(Coding::Steps);
        Self {
            settings: settings.clone(),
            terms: terms.filter(|term| applies(term.0)).collect(),
            is_fixed: (settings.penalty_factors(design).iter().map(|&x| x == 0.0)).collect(),
        }
    }

    pub fn of_search(search: &Search) -> Self {
        let mut settings = search.settings().clone();
        for (rules, order) in settings.terms.iter_mut().zip(&search.orders.0) {
            if let Some(order) = order.as_ref().filter(|_| !rules.level_rows.is_empty()) {
                let order: Vec<usize> = order.iter().map(|&code| code.into()).collect();
                rules.level_rows = gather(&rules.level_rows, &order);
            }
        }
        Self::new(&search.problem.given.design, &settings)
    }

    /// Those of the `kept` steps that could be dropped and that border a group with too few rows.
    pub fn offending_steps(&self, kept: &[bool]) -> Vec<usize> {
        let mut offending = Vec::new();
        for (term, columns) in &self.terms {
            let present: Vec<bool> = columns
                .clone()
                .map(|j| kept[j] || self.is_fixed[j])
                .collect();
            let grouping = Grouping::keeping(&present, Coding::Steps);
            let is_small = self.settings.small_groups(*term, &grouping);
            for (step, sides) in positions(&present).into_iter().zip(is_small.windows(2)) {
                if sides.contains(&true) && !self.is_fixed[columns.start + step] {
                    offending.push(columns.start + step);
                }
            }
        }
        offending
    }
}

/// While a group is too small, drops the step beside one whose loss would rise the least. A search
/// for the least criterion then goes on among the models that obey the rule.
pub fn enforce_min_rows(search: &Search, model: &mut Refit) -> Result<()> {
    let rule = MinRows::of_search(search);
    let test = |model: &Refit| {
        let used = positions(&search.problem.in_model(&model.support));
        let inverse = damped_cholesky(submatrix(&search.information.hessian, &used))?.inverse();
        let failure = |step: usize| {
            let at = used.partition_point(|&j| j < step);
            Failure::new(
                step,
                true,
                model.estimate.coef[step].powi(2) / inverse[(at, at)],
            )
        };
        Ok((rule
            .offending_steps(&model.support)
            .into_iter()
            .map(failure))
        .collect())
    };
    prune(model, test, |model, step| {
        search
            .refit_without(model, step)
            .map(|smaller| *model = smaller)
    })?;
    if search.settings().minimizes_criterion() {
        polish(search, &search.criterion.obeying(rule), model)?;
    }
    Ok(())
}
