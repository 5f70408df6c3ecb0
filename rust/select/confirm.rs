//! The rank-score check of each kept step, which needs no density and gives each row one vote.
//!
//! The statistic is the squared score on the step in the refit without it, over that score's variance.
//! By convexity it exceeds a bar exactly when the step survives an L1 price of the matching score,
//! and that fit lies near the model. So only failing steps need the distant refit.

use std::sync::Arc;

use faer::Mat;

use super::criterion::rows_price;
use super::data::Data;
use super::task::{Model, Task};
use crate::Result;
use crate::design::Coding;
use crate::error::possible;
use crate::numeric::factor::inverse_on;
use crate::numeric::linalg::{dot, matrix_times, positions, submatrix};
use crate::numeric::threads;
use crate::settings::Select;
use crate::solve::cost::Cost;

/// With this many times the rows of a probe, a step that clears this many times the bar there is
/// spared the test on all rows. Were it idle, that would have a chance below 1e-8.
const ROWS_PER_PROBED: usize = 8;
const PROBE_BAR: f64 = 3.0;
const PROBE: usize = 25_000;

/// Drops the weakest step while any fails.
pub fn confirm(task: &Task, model: &mut Model) -> Result<()> {
    let data = &task.data;
    let bar = if data.settings.select == Select::Aic {
        2.0
    } else {
        rows_price(data)
    };
    let squares = squared_weight_gram(data);
    let is_large = data.working.rows() >= ROWS_PER_PROBED * PROBE;
    let probe = possible(is_large.then(|| task.probe(PROBE)).transpose())?.flatten();
    loop {
        let mut doubtful = positions(&model.support);
        if let Some(probe) = probe.as_ref().filter(|probe| !probe.pilot.penalized) {
            let own = probe.refit(&model.support, &probe.pilot.estimate)?;
            let test = Test::new(
                probe,
                &own,
                PROBE_BAR * rows_price(data),
                squared_weight_gram(&probe.data),
            )?;
            let cleared = threads::map_whole(&doubtful, PROBE, |&step| {
                Ok(own.support[step] && test.clears(step)?)
            })?;
            doubtful = (doubtful.into_iter().zip(cleared))
                .filter(|pair| !pair.1)
                .map(|pair| pair.0)
                .collect();
        }
        let test = Test::new(task, model, bar, squares.clone())?;
        let failures = threads::map_whole(doubtful, data.working.rows(), |step| {
            if test.clears(step)? {
                return Ok(None);
            }
            let mut support = model.support.clone();
            support[step] = false;
            let without = task.refit(&support, &model.estimate)?;
            Ok(Some((
                without.estimate.score[step].powi(2) / test.variance(step),
                without,
            )))
        })?;
        match failures
            .into_iter()
            .flatten()
            .min_by(|a, b| a.0.total_cmp(&b.0))
        {
            Some((_, without)) => *model = without,
            None => return Ok(()),
        }
    }
}

/// Of the steps of one model.
struct Test<'a> {
    task: &'a Task,
    model: &'a Model,
    bar: f64,
    squares: Arc<Mat<f64>>,
    used: Vec<usize>,
    inverse: Mat<f64>,
    meat: Mat<f64>,
}

impl<'a> Test<'a> {
    fn new(task: &'a Task, model: &'a Model, bar: f64, squares: Arc<Mat<f64>>) -> Result<Self> {
        let used = positions(&task.data.in_model(&model.support));
        Ok(Self {
            inverse: inverse_on(&task.data.gram, &used)?,
            meat: submatrix(&squares, &used),
            task,
            model,
            bar,
            squares,
            used,
        })
    }

    /// Of the score on a step in the refit without it.
    fn variance(&self, step: usize) -> f64 {
        let at = self.used.partition_point(|&j| j < step);
        let direction = self.inverse.col_as_slice(at);
        let spread = dot(direction, &matrix_times(&self.meat, direction)) / direction[at].powi(2);
        self.task.calibration.variance * spread
    }

    fn clears(&self, step: usize) -> Result<bool> {
        let (data, model) = (&self.task.data, self.model);
        if borders_thin_group(data, &self.squares, &model.support, step) {
            return Ok(false);
        }
        let mut costs = data.refit_costs(&model.support);
        costs[step] = Cost::l1((self.bar * self.variance(step)).sqrt()).with_sign(data.signs[step]);
        Ok(self.task.minimize_near(&costs, &model.estimate)?.coef[step] != 0.0)
    }
}

/// `X'V²X` for sampling weights, under which a heavy row is still one observation.
fn squared_weight_gram(data: &Data) -> Arc<Mat<f64>> {
    match data.given.sampling.sampling_weights() {
        Some(weights) => {
            let squares: Vec<f64> = weights.iter().map(|weight| weight * weight).collect();
            Arc::new(data.given.design.gram(Some(&squares)))
        }
        None => data.gram.clone(),
    }
}

/// Whether the group on either side of a step has too few rows to have the quantile inside it.
fn borders_thin_group(data: &Data, squares: &Mat<f64>, support: &[bool], step: usize) -> bool {
    let design = &data.given.design;
    let term = design
        .term_columns()
        .partition_point(|columns| columns.end <= step);
    let (columns, kept) = (design.term_columns()[term].clone(), data.in_model(support));
    // The weight and the squared weight of the rows in a column, in all rows, and in none.
    let sums = |j: usize| [data.gram[(j, j)], squares[(j, j)]];
    let all = design
        .constant_columns()
        .map(sums)
        .reduce(|a, b| [a[0] + b[0], a[1] + b[1]]);
    let thin = |from: [f64; 2], to: [f64; 2]| {
        let rows = (from[0] - to[0]).powi(2) / (from[1] - to[1]);
        rows * data.settings.tau.min(1.0 - data.settings.tau)
            < data.settings.tuning.rows_beyond - 1e-9
    };
    if design.coding(term) != Some(Coding::Steps) {
        return design.coding(term).is_some()
            && !design.has_slopes(term)
            && thin(sums(step), [0.0; 2]);
    }
    let below = (columns.start..step)
        .rev()
        .find(|&j| kept[j])
        .map(sums)
        .or(all);
    let above = (step + 1..columns.end)
        .find(|&j| kept[j])
        .map_or([0.0; 2], sums);
    thin(sums(step), above) || below.is_some_and(|below| thin(below, sums(step)))
}
