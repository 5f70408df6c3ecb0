//! The rank-score test of each kept step, which needs no density and gives each row one vote.
//!
//! Its statistic is the step's squared score in the refit without it, over that score's variance. By
//! convexity that exceeds a bar exactly when the step stays non-zero under an L1 penalty of the
//! matching size. That penalised fit lies near the model, and so is quick. Only the steps that fail
//! need the distant refit.

use std::sync::Arc;

use faer::Mat;

use super::criterion::bic_price;
use super::{Refit, Search};
use crate::Result;
use crate::design::Coding;
use crate::error::possible;
use crate::model::problem::Problem;
use crate::numeric::factor::inverse_on;
use crate::numeric::linalg::{dot, matrix_times, positions, submatrix};
use crate::numeric::threads;
use crate::select::prune::{Failure, prune};
use crate::settings::Select;
use crate::solve::cost::Cost;

/// On a large table, a step that clears `PROBE_BAR` times the bar on `PROBE` of the rows is spared the
/// test on all. A step with no effect would do so with a chance below 1e-8.
const PROBE: usize = 25_000;
const PROBE_BAR: f64 = 3.0;
const LARGE: usize = 8 * PROBE;

/// Drops the weakest step while any fails.
pub fn rank_test(search: &Search, model: &mut Refit) -> Result<()> {
    let (settings, rows) = (search.settings(), search.problem.working.rows());
    let log_size = bic_price(&search.problem);
    let bar = match settings.select {
        Select::Aic => 2.0,
        _ => log_size,
    };
    let test = Test::new(search, bar);
    let some_rows = (rows >= LARGE).then(|| search.sample.probe(PROBE));
    let probe = some_rows.map(|rows| Search::ordered(&rows, settings, search.orders.clone(), None));
    let probe = possible(probe.transpose())?.flatten();
    let probe_test = (probe.iter().find(|probe| !probe.pilot.penalized))
        .map(|probe| Test::new(probe, PROBE_BAR * log_size));
    let failures = |model: &Refit| {
        let mut doubtful = positions(&model.support);
        if let Some(test @ Test { search: probe, .. }) = &probe_test {
            let on_probe = probe.refit(&model.support, &probe.pilot.estimate)?;
            let failing = test.failing(&on_probe, positions(&on_probe.support))?;
            doubtful.retain(|&step| !on_probe.support[step] || failing.iter().any(|x| x.0 == step));
        }
        threads::map_fits(test.failing(model, doubtful)?, rows, |(step, variance)| {
            let smaller = search.refit_without(model, step)?;
            let statistic = smaller.estimate.score[step].powi(2) / variance;
            Ok(Failure::new(smaller, false, statistic))
        })
    };
    prune(model, failures, |model, smaller| {
        *model = smaller;
        Ok(())
    })
}

struct Test<'a> {
    search: &'a Search,
    bar: f64,
    /// `X'V²X` for sampling weights, under which a heavy row is still one observation. Else `X'VX`.
    meat: Arc<Mat<f64>>,
}

impl<'a> Test<'a> {
    fn new(search: &'a Search, bar: f64) -> Self {
        let Problem { given, gram, .. } = &search.problem;
        let meat = given
            .sampling
            .sampling_weights()
            .map_or(gram.clone(), |weights| {
                let squares: Vec<f64> = weights.iter().map(|weight| weight * weight).collect();
                Arc::new(given.design.gram(Some(&squares)))
            });
        Self { search, bar, meat }
    }

    /// Those of a model's `steps` that fail, each with the variance of its score.
    fn failing(&self, model: &Refit, steps: Vec<usize>) -> Result<Vec<(usize, f64)>> {
        let (search, problem) = (self.search, &self.search.problem);
        let used = positions(&problem.in_model(&model.support));
        let inverse = inverse_on(&problem.gram, &used)?;
        let meat = submatrix(&self.meat, &used);
        let tested = threads::map_fits(steps, problem.working.rows(), |step| {
            // These weights give the step's column less its projection on the others.
            let at = used.partition_point(|&j| j < step);
            let weights = inverse.col_as_slice(at);
            let squares = dot(weights, &matrix_times(&meat, weights)) / weights[at].powi(2);
            let variance = search.information.score_variance * squares;
            let mut costs = problem.refit_costs(&model.support);
            costs[step] = Cost::l1((self.bar * variance).sqrt()).with_sign(problem.signs[step]);
            let fails = self.borders_thin_group(&model.support, step)
                || search.minimize_from(&costs, &model.estimate)?.coef[step] == 0.0;
            Ok(fails.then_some((step, variance)))
        })?;
        Ok(tested.into_iter().flatten().collect())
    }

    /// Whether the group on either side of a step has too few rows to have the quantile inside it.
    fn borders_thin_group(&self, support: &[bool], step: usize) -> bool {
        let problem = &self.search.problem;
        let (design, term) = (&problem.given.design, problem.given.design.term_of(step));
        let columns = design.term_columns()[term].clone();
        let kept = problem.in_model(support);
        let tail = (problem.settings.family.tau()).map_or(1.0, |tau| tau.min(1.0 - tau));
        // `Σv` and `Σv²` over the rows where a column is 1. A group lies between two such sets.
        let sums = |j: usize| [problem.gram[(j, j)], self.meat[(j, j)]];
        let is_thin = |outer: [f64; 2], inner: [f64; 2]| {
            let effective_rows = (outer[0] - inner[0]).powi(2) / (outer[1] - inner[1]);
            effective_rows * tail < problem.settings.tuning.rows_beyond - 1e-9
        };
        if design.coding(term) != Some(Coding::Steps) {
            let is_level = design.coding(term).is_some() && !design.has_slopes(term);
            return is_level && is_thin(sums(step), [0.0; 2]);
        }
        let all_rows =
            (design.constant_columns().map(sums)).reduce(|a, b| [a[0] + b[0], a[1] + b[1]]);
        let below = (columns.start..step).rfind(|&j| kept[j]).map(sums);
        let above = (step + 1..columns.end).find(|&j| kept[j]).map(sums);
        is_thin(sums(step), above.unwrap_or_default())
            || below
                .or(all_rows)
                .is_some_and(|below| is_thin(below, sums(step)))
    }
}
