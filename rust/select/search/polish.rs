//! Improves a model by adding, dropping or shifting one step at a time, or else one predictor.
//!
//! The quadratic around the model predicts every move at once. Only those that might pay are refitted.

use faer::linalg::solvers::DenseSolveCore;
use rustc_hash::FxHashSet;

use super::criterion::Criterion;
use super::{Refit, Search};
use crate::Result;
use crate::design::Coding;
use crate::model::problem::{Problem, Support};
use crate::numeric::factor::damped_cholesky;
use crate::numeric::linalg::{dot, gather, matrix_times, positions, submatrix};
use crate::numeric::threads;
use crate::solve::{Estimate, Minimize, Quadratic};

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

/// The supports one move away that might lower the criterion, the most promising first.
fn promising_moves(search: &Search, criterion: &Criterion, model: &Refit) -> Result<Vec<Support>> {
    let (problem, tuning, loss) = (&search.problem, search.tuning(), model.estimate.loss);
    let local = problem.loss.local_hessian(&model.estimate.coef);
    let quadratic = Quadratic {
        centre: model.estimate.clone(),
        hessian: local.unwrap_or_else(|| search.information.hessian.clone()),
    };
    let moves = match problem.blocks.is_empty() {
        true => moves_of_steps(problem, &model.support, &quadratic)?,
        false => moves_of_predictors(problem, &model.support, &quadratic)?,
    };
    let (price, mut promising) = (criterion.price(&model.support), Vec::new());
    for (flipped, loss_change, size) in moves {
        let mut support = model.support.clone();
        flipped.iter().for_each(|&j| support[j] = !support[j]);
        let misfit = criterion.deviance.of(loss + loss_change) - criterion.deviance.of(loss);
        let extra = criterion.price(&support) - price;
        // The prediction may be wrong by a factor and a slack. Under a link, a move changes a row's
        // curvature by a factor of at most e^size, so a small one needs only a share of both.
        let share = match problem.settings.family.has_link() {
            true => (size.exp_m1() / (tuning.misprediction - 1.0)).min(1.0),
            false => 1.0,
        };
        let factor = 1.0 + share * (tuning.misprediction - 1.0);
        let at_best = (misfit / factor).min(misfit * factor) - share * tuning.slack;
        // A model too large to have a criterion has to shrink, whatever that costs.
        if price.is_infinite() && (at_best + extra < 0.0 || !support[flipped[0]]) {
            promising.push((misfit, support));
        } else if at_best + extra < 0.0 {
            promising.push((misfit + extra, support));
        }
    }
    promising.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(promising.into_iter().map(|entry| entry.1).collect())
}

/// The steps that a move adds or drops, its predicted change in the loss, and the most that it
/// changes a row's linear predictor.
type Move = (Vec<usize>, f64, f64);

fn moves_of_predictors(
    problem: &Problem,
    support: &[bool],
    quadratic: &Quadratic,
) -> Result<Vec<Move>> {
    let flip = |steps: &Vec<usize>| {
        let flipped: Support = (0..support.len())
            .map(|j| support[j] != steps.contains(&j))
            .collect();
        let refit = quadratic.minimize(&problem.refit_costs(&flipped), None)?;
        let loss_change = refit.loss - quadratic.centre.loss;
        Ok((steps.clone(), loss_change, f64::INFINITY))
    };
    problem.blocks.iter().map(flip).collect()
}

/// Dropping a step costs half its Wald statistic, and adding one gains half its score statistic. To
/// shift a boundary is to add a step, and then to drop the nearest kept one on either side.
fn moves_of_steps(problem: &Problem, support: &[bool], quadratic: &Quadratic) -> Result<Vec<Move>> {
    let (Estimate { coef, score, .. }, hessian) = (&quadratic.centre, &quadratic.hessian);
    let (design, used) = (&problem.given.design, positions(&problem.in_model(support)));
    let inverse = damped_cholesky(submatrix(hessian, &used))?.inverse();
    let mut moves = Vec::new();
    for (i, &j) in used.iter().enumerate().filter(|&(_, &j)| support[j]) {
        let cost = coef[j].powi(2) / (2.0 * inverse[(i, i)]);
        moves.push((vec![j], cost, coef[j].abs()));
    }
    for new in problem.steps().filter(|&j| !support[j]) {
        let overlap = gather(hessian.col_as_slice(new), &used);
        let projection = matrix_times(&inverse, &overlap);
        let information = hessian[(new, new)] - dot(&overlap, &projection);
        if information <= 1e-9 * hessian[(new, new)] {
            continue; // the model's columns already span it
        }
        let step = score[new] / information;
        let gain = information * step * step / 2.0;
        if step * f64::from(problem.signs[new]) >= 0.0 {
            moves.push((vec![new], -gain, step.abs()));
        }
        let (term, is_kept) = (design.term_of(new), |&j: &usize| support[j]);
        let columns = &design.term_columns()[term];
        let neighbours = [
            (columns.start..new).rfind(is_kept),
            (new..columns.end).find(is_kept),
        ];
        let is_ordered = design.coding(term) == Some(Coding::Steps);
        for old in neighbours.into_iter().flatten().filter(|_| is_ordered) {
            let i = used.partition_point(|&j| j < old);
            let left = coef[old] - projection[i] * step;
            let variance = inverse[(i, i)] + projection[i].powi(2) / information;
            let cost = left * left / (2.0 * variance);
            moves.push((vec![new, old], cost - gain, coef[old].abs()));
        }
    }
    Ok(moves)
}
