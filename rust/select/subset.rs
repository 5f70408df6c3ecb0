//! The best subset of the steps, proved so by branch and bound.
//!
//! Dropping steps never lowers the loss, so the fit with every undecided step in bounds a branch.

use super::criterion::Criterion;
use super::data::Support;
use super::task::{Model, Task};
use crate::Result;
use crate::solve::{Estimate, Minimize};

struct Search<'a> {
    task: &'a Task,
    criterion: &'a Criterion,
    loss: &'a dyn Minimize,
    /// The steps, the clearest first, so that branches without them end early.
    order: Vec<usize>,
    best: (f64, Support),
}

/// Replaces a good model by the best of all. False if there are too many to prove one best.
pub fn prove(task: &Task, criterion: &Criterion, good: &mut Model) -> Result<bool> {
    let data = &task.data;
    let quadratic = task.quadratic(&good.estimate);
    let (loss, limit): (&dyn Minimize, _) = match data.settings.family().is_least_squares() {
        true => (&quadratic, task.tuning().most_squared_steps),
        false => (&*data.loss, task.tuning().most_other_steps),
    };
    let mut order: Vec<usize> = data.steps().collect();
    if order.len() > limit || !task.orders.is_empty() {
        return Ok(false);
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
        criterion,
        loss,
        order,
        best: (task.score(good), good.support.clone()),
    };
    search.branch(0, &mut allowed, &full)?;
    *good = task.refit(&search.best.1, &good.estimate)?;
    Ok(true)
}

impl Search<'_> {
    /// `fit` has the steps of `allowed`, of which the first `decided` in order are settled.
    fn branch(&mut self, decided: usize, allowed: &mut Support, fit: &Estimate) -> Result<()> {
        let mut certain = allowed.clone();
        self.order[decided..]
            .iter()
            .for_each(|&j| certain[j] = false);
        let bound = self.criterion.score(&certain, fit.loss);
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
