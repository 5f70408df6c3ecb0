//! The best subset of the steps, proved so by branch and bound.
//!
//! Dropping steps never lowers the loss, so the fit with every undecided step in bounds a branch.

use super::data::Support;
use super::loss::{Estimate, Minimize};
use super::settings::LossKind;
use super::task::{Model, Task};
use crate::Result;

/// The most steps that are searched exhaustively. A squared-loss fit needs no pass over the rows.
const MAX_SQUARED_STEPS: usize = 24;
const MAX_OTHER_STEPS: usize = 12;

struct Search<'a> {
    task: &'a Task,
    loss: &'a dyn Minimize,
    /// The steps, the clearest first, so that branches without them end early.
    order: Vec<usize>,
    best: (f64, Support),
}

/// The best model of all, given a good one, or `None` if there are too many to prove it.
pub fn best(task: &Task, good: &Model) -> Result<Option<Model>> {
    let data = &task.data;
    let quadratic = task.quadratic(&good.estimate);
    let (loss, limit): (&dyn Minimize, _) = match data.settings.loss {
        LossKind::Squared => (&quadratic, MAX_SQUARED_STEPS),
        _ => (&*data.loss, MAX_OTHER_STEPS),
    };
    let mut order: Vec<usize> = data.steps().collect();
    if order.len() > limit || !task.orders.is_empty() {
        return Ok(None);
    }
    let clarity = |j: usize| {
        let size = task.pilot.estimate.coef[j].powi(2) * data.variation(&data.gram, j);
        (good.support[j], size)
    };
    order.sort_by(|&a, &b| {
        clarity(b)
            .partial_cmp(&clarity(a))
            .expect("sizes are finite")
    });
    let mut allowed = data.support(&vec![1.0; data.columns()]);
    let full = loss.minimize(&data.refit_costs(&allowed), None)?;
    let mut search = Search {
        task,
        loss,
        order,
        best: (task.score(good), good.support.clone()),
    };
    search.branch(0, &mut allowed, &full)?;
    task.refit(&search.best.1, &good.estimate).map(Some)
}

impl Search<'_> {
    /// `fit` has the steps of `allowed`, of which the first `decided` in order are settled.
    fn branch(&mut self, decided: usize, allowed: &mut Support, fit: &Estimate) -> Result<()> {
        let criterion = &self.task.criterion;
        let mut certain = allowed.clone();
        self.order[decided..]
            .iter()
            .for_each(|&j| certain[j] = false);
        let bound = criterion.score(&certain, fit.loss);
        if bound >= self.best.0 - 1e-9 {
            return Ok(());
        }
        let Some(&step) = self.order.get(decided) else {
            self.best = (bound, certain);
            return Ok(());
        };
        self.branch(decided + 1, allowed, fit)?;
        allowed[step] = false;
        let costs = self.task.data.refit_costs(allowed);
        let start = self.task.quadratic(fit).minimize(&costs, None)?.coef;
        let without = self.loss.minimize(&costs, Some(&start))?;
        self.branch(decided + 1, allowed, &without)?;
        allowed[step] = true;
        Ok(())
    }
}
