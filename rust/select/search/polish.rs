//! Improves a model by adding, dropping or shifting one step at a time, or else one predictor.
//!
//! The quadratic around the model predicts every move at once. Only those that might pay are refitted.

use faer::linalg::solvers::DenseSolveCore;
use rustc_hash::FxHashSet;

use super::criterion::Criterion;
use super::{Refit, Search};
use crate::Result;
use crate::design::Coding;
use crate::model::problem::{Status, Support};
use crate::numeric::factor::damped_cholesky;
use crate::numeric::linalg::{dot, gather, matrix_times, positions, submatrix};
use crate::numeric::threads;
use crate::settings::Role;
use crate::solve::{Minimize, Quadratic};

/// Moves refitted side by side. The best is taken, so this must not follow the thread count.
const BATCH: usize = 2;

pub fn polish(search: &Search, criterion: &Criterion, model: &mut Refit) -> Result<()> {
    let value = |model: &Refit| criterion.value(&model.support, model.estimate.loss);
    let mut tried = FxHashSet::from_iter([model.support.clone()]);
    'improved: loop {
        let mut moves = promising_moves(search, criterion, model)?;
        moves.retain(|support| !tried.contains(support));
        for batch in moves.chunks(BATCH) {
            tried.extend(batch.iter().cloned());
            let refits = threads::map_fits(batch, search.problem.working.rows(), |support| {
                search.refit(support, &model.estimate)
            })?;
            let best = refits
                .into_iter()
                .min_by(|a, b| value(a).total_cmp(&value(b)));
            let improves =
                |best: &Refit| value(best) < value(model) - 1e-6 || value(model).is_infinite();
            if let Some(better) = best.filter(improves) {
                *model = better;
                continue 'improved;
            }
        }
        return Ok(());
    }
}

/// The supports one move away that might have a lower criterion, the most promising first.
fn promising_moves(search: &Search, criterion: &Criterion, model: &Refit) -> Result<Vec<Support>> {
    let (problem, tuning) = (&search.problem, search.tuning());
    let local = problem.loss.local_hessian(&model.estimate.coef);
    let hessian = local.as_ref().unwrap_or(&search.information.hessian);
    let (coef, loss) = (&model.estimate.coef, model.estimate.loss);
    let used = positions(&problem.in_model(&model.support));
    let inverse = damped_cholesky(submatrix(hessian, &used))?.inverse();
    let price = criterion.price(&model.support);

    let mut moves = Vec::new();
    // A move flips some steps. `reach` is the most that it changes a row's linear predictor.
    let mut consider = |flipped: &[usize], loss_change: f64, reach: f64| {
        let mut support = model.support.clone();
        flipped.iter().for_each(|&j| support[j] = !support[j]);
        let change = criterion.deviance.of(loss + loss_change) - criterion.deviance.of(loss);
        let extra = criterion.price(&support) - price;
        // Under a link a row's curvature changes by a factor of at most e^reach, so the prediction
        // for a short move needs only a share of the usual allowance.
        let share = match local {
            Some(_) => (reach.exp_m1() / (tuning.misprediction - 1.0)).min(1.0),
            None => 1.0,
        };
        let factor = 1.0 + share * (tuning.misprediction - 1.0);
        let at_best = (change / factor).min(change * factor) - share * tuning.slack;
        // A model too large to have a criterion has to shrink, whatever that costs.
        if at_best + extra < 0.0 || price.is_infinite() && !support[flipped[0]] {
            let predicted = if price.is_finite() {
                change + extra
            } else {
                change
            };
            moves.push((predicted, support));
        }
    };
    let quadratic = Quadratic {
        centre: model.estimate.clone(),
        hessian: hessian.clone(),
    };
    for steps in &problem.blocks {
        let flipped = |j: usize| model.support[j] != steps.contains(&j);
        let costs = problem.refit_costs(&(0..coef.len()).map(flipped).collect::<Vec<_>>());
        let change = quadratic.minimize(&costs, None)?.loss - loss;
        consider(steps, change, f64::INFINITY);
    }
    let is_single =
        |j: usize| problem.blocks.is_empty() && matches!(problem.statuses[j], Status::Step(_));
    // Dropping a step costs half its Wald statistic, and adding one gains half its score statistic.
    for (i, &j) in used.iter().enumerate() {
        if model.support[j] && is_single(j) {
            let cost = coef[j].powi(2) / (2.0 * inverse[(i, i)]);
            consider(&[j], cost, coef[j].abs());
        }
    }
    for (term, columns) in problem.given.design.term_columns().iter().enumerate() {
        let shifts = problem.settings.role(term) != Role::Fixed
            && problem.given.design.coding(term) == Some(Coding::Steps);
        for new in columns.clone() {
            if model.support[new] || !is_single(new) {
                continue;
            }
            let overlap = gather(hessian.col_as_slice(new), &used);
            let projection = matrix_times(&inverse, &overlap);
            let curvature = hessian[(new, new)] - dot(&overlap, &projection);
            if curvature <= 1e-9 * hessian[(new, new)] {
                continue;
            }
            let step = model.estimate.score[new] / curvature;
            let gain = curvature * step * step / 2.0;
            if step * f64::from(problem.signs[new]) >= 0.0 {
                consider(&[new], -gain, step.abs());
            }
            // To shift a boundary is to add this step, and then to drop the nearest kept one.
            let below = (columns.start..new).rfind(|&j| model.support[j]);
            let above = (new..columns.end).find(|&j| model.support[j]);
            for old in below.into_iter().chain(above).filter(|_| shifts) {
                let i = used.partition_point(|&j| j < old);
                let left = coef[old] - projection[i] * step;
                let variance = inverse[(i, i)] + projection[i].powi(2) / curvature;
                let cost = left * left / (2.0 * variance);
                consider(&[new, old], cost - gain, coef[old].abs());
            }
        }
    }
    moves.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(moves.into_iter().map(|entry| entry.1).collect())
}
