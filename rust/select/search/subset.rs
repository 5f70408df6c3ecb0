//! The best subset of the steps, proved so by branch and bound.
//!
//! Dropping steps never lowers the loss, so the fit with every undecided step in bounds a branch.

use super::criterion::Criterion;
use super::{Refit, Search};
use crate::Result;
use crate::model::problem::Support;
use crate::select::min_rows::MinRows;
use crate::solve::{Estimate, Minimize};

/// The most steps that are searched exhaustively. Least squares needs no pass over the rows.
const MOST_SQUARED: usize = 24;
const MOST_OTHERWISE: usize = 12;

struct BranchAndBound<'a> {
    search: &'a Search,
    criterion: &'a Criterion,
    loss: &'a dyn Minimize,
    /// The steps, the clearest first, so that branches without them end early.
    order: Vec<usize>,
    best: (f64, Support),
}

/// Replaces a good model by the best of all. False if there are too many to prove one best.
pub fn best_subset(search: &Search, good: &mut Refit) -> Result<bool> {
    let criterion = &search.criterion.obeying(MinRows::of_search(search));
    let problem = &search.problem;
    let quadratic = search.quadratic(&good.estimate);
    let (loss, limit): (&dyn Minimize, _) = match problem.settings.family.is_least_squares() {
        true => (&quadratic, MOST_SQUARED),
        false => (&*problem.loss, MOST_OTHERWISE),
    };
    let mut order: Vec<usize> = problem.steps().collect();
    if order.len() > limit || !search.orders.is_empty() {
        return Ok(false);
    }
    let clarity = |j: usize| {
        let size = search.pilot.estimate.coef[j].powi(2) * problem.variation(&problem.gram, j);
        (good.support[j], size)
    };
    order.sort_by(|&a, &b| {
        clarity(b)
            .partial_cmp(&clarity(a))
            .expect("sizes are finite")
    });
    let mut allowed = problem.support(&vec![1.0; problem.columns()]);
    let full = loss.minimize(&problem.refit_costs(&allowed), None)?;
    let mut tree = BranchAndBound {
        search,
        criterion,
        loss,
        order,
        best: (search.criterion_of(good), good.support.clone()),
    };
    tree.branch(0, &mut allowed, &full)?;
    *good = search.refit(&tree.best.1, &good.estimate)?;
    Ok(true)
}

impl BranchAndBound<'_> {
    /// `fit` has the steps of `allowed`, of which the first `decided` in order are settled.
    fn branch(&mut self, decided: usize, allowed: &mut Support, fit: &Estimate) -> Result<()> {
        let mut certain = allowed.clone();
        self.order[decided..]
            .iter()
            .for_each(|&j| certain[j] = false);
        let bound = self.criterion.value(&certain, fit.loss);
        if bound >= self.best.0 - 1e-9 {
            return Ok(());
        }
        let Some(&step) = self.order.get(decided) else {
            self.best = (bound, certain);
            return Ok(());
        };
        self.branch(decided + 1, allowed, fit)?;
        allowed[step] = false;
        let costs = self.search.problem.refit_costs(allowed);
        let start = self.search.quadratic(fit).minimize(&costs, None)?.coef;
        let without = self.loss.minimize(&costs, Some(&start))?;
        self.branch(decided + 1, allowed, &without)?;
        allowed[step] = true;
        Ok(())
    }
}
