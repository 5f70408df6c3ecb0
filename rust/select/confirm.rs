//! The rank-score check of each kept step, which needs no density and gives each row one vote.
//!
//! The statistic is the squared pull on the step in the refit without it, over that pull's variance.
//! By convexity it exceeds a bar exactly when the step survives an L1 price of the matching pull,
//! and that fit lies near the model. So only failing steps need the distant refit.

use std::sync::Arc;

use faer::Mat;

use super::criterion::rows_price;
use super::data::Data;
use super::task::{Model, Task};
use crate::Result;
use crate::design::Coding;
use crate::numeric::factor::inverse_on;
use crate::numeric::linalg::{dot, matrix_times, positions, submatrix};
use crate::numeric::threads;
use crate::settings::Select;
use crate::solve::cost::Cost;

/// Drops the weakest step while any fails.
pub fn confirm(task: &Task, model: &mut Model) -> Result<()> {
    let data = &task.data;
    let bar = if data.settings.select == Select::Aic {
        2.0
    } else {
        rows_price(data)
    };
    let squares = squared_weight_gram(data);
    loop {
        let used = positions(&data.in_model(&model.support));
        let inverse = inverse_on(&data.gram, &used)?;
        let meat = submatrix(&squares, &used);
        let steps = used.iter().enumerate().filter(|&(_, &j)| model.support[j]);
        let failures = threads::map_whole(steps, data.working.rows(), |(i, &step)| {
            let direction = inverse.col_as_slice(i);
            let spread = dot(direction, &matrix_times(&meat, direction)) / direction[i].powi(2);
            let variance = task.calibration.variance * spread;
            let mut costs = data.refit_costs(&model.support);
            if !borders_thin_group(data, &squares, &model.support, step) {
                costs[step] = Cost::l1((bar * variance).sqrt()).with_sign(data.signs[step]);
                if task.minimize_near(&costs, &model.estimate)?.coef[step] != 0.0 {
                    return Ok(None);
                }
            }
            let mut support = model.support.clone();
            support[step] = false;
            let without = task.refit(&support, &model.estimate)?;
            Ok(Some((
                without.estimate.pull[step].powi(2) / variance,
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
