//! Improves a model by adding, dropping or shifting one step at a time, or else one predictor.
//!
//! The quadratic around the model predicts every move at once. Only those that might pay are refitted.

use faer::linalg::solvers::DenseSolveCore;
use rustc_hash::FxHashSet;

use super::criterion::Criterion;
use super::data::{Part, Support};
use super::task::{Model, Task};
use crate::Result;
use crate::design::Coding;
use crate::numeric::factor::damped_cholesky;
use crate::numeric::linalg::{dot, gather, matrix_times, positions, submatrix};
use crate::numeric::threads;
use crate::settings::Role;
use crate::solve::{Minimize, Quadratic};

pub fn polish(task: &Task, criterion: &Criterion, model: &mut Model) -> Result<()> {
    let score = |model: &Model| criterion.score(&model.support, model.estimate.loss);
    let mut tried = FxHashSet::from_iter([model.support.clone()]);
    'improved: loop {
        let mut moves = promising_moves(task, criterion, model)?;
        moves.retain(|support| !tried.contains(support));
        for batch in moves.chunks(task.tuning().batch) {
            tried.extend(batch.iter().cloned());
            let refits = threads::map_whole(batch, task.data.working.rows(), |support| {
                task.refit(support, &model.estimate)
            })?;
            let best = refits
                .into_iter()
                .min_by(|a, b| score(a).total_cmp(&score(b)));
            if let Some(better) =
                best.filter(|best| score(best) < score(model) - 1e-6 || score(model).is_infinite())
            {
                *model = better;
                continue 'improved;
            }
        }
        return Ok(());
    }
}

/// The supports one move away that might score better, the most promising first.
fn promising_moves(task: &Task, criterion: &Criterion, model: &Model) -> Result<Vec<Support>> {
    let (data, tuning) = (&task.data, task.tuning());
    let local = data.loss.local_hessian(&model.estimate.coef);
    let hessian = local.as_ref().unwrap_or(&task.calibration.hessian);
    let (coef, loss) = (&model.estimate.coef, model.estimate.loss);
    let used = positions(&data.in_model(&model.support));
    let inverse = damped_cholesky(submatrix(hessian, &used))?.inverse();
    let price = criterion.price(&model.support);

    let mut moves = Vec::new();
    let mut consider = |flipped: &[usize], loss_change: f64, reach: f64| {
        let mut support = model.support.clone();
        flipped.iter().for_each(|&j| support[j] = !support[j]);
        let change = criterion.deviance.of(loss + loss_change) - criterion.deviance.of(loss);
        let extra = criterion.price(&support) - price;
        // Under a link, a row's curvature changes no faster than the exponential of its move.
        let share = match local {
            Some(_) => (reach.exp_m1() / (tuning.doubt - 1.0)).min(1.0),
            None => 1.0,
        };
        let doubt = 1.0 + share * (tuning.doubt - 1.0);
        let hoped = (change / doubt).min(change * doubt) - share * tuning.slack;
        // A model too large to score has to shrink, whatever that costs.
        if hoped + extra < 0.0 || price.is_infinite() && !support[flipped[0]] {
            moves.push((
                change + if price.is_finite() { extra } else { 0.0 },
                support,
            ));
        }
    };
    let quadratic = Quadratic {
        centre: model.estimate.clone(),
        hessian: hessian.clone(),
    };
    for steps in &data.wholes {
        let costs = data.costs(|j| {
            if model.support[j] != steps.contains(&j) {
                0.0
            } else {
                f64::INFINITY
            }
        });
        consider(
            steps,
            quadratic.minimize(&costs, None)?.loss - loss,
            f64::INFINITY,
        );
    }
    let is_single = |j: usize| data.wholes.is_empty() && matches!(data.parts[j], Part::Step(_));
    for (i, &j) in used
        .iter()
        .enumerate()
        .filter(|&(_, &j)| model.support[j] && is_single(j))
    {
        consider(
            &[j],
            coef[j].powi(2) / (2.0 * inverse[(i, i)]),
            coef[j].abs(),
        );
    }
    for (term, columns) in data.given.design.term_columns().iter().enumerate() {
        let shifts = data.settings.role(term) != Role::Fixed
            && data.given.design.coding(term) == Some(Coding::Steps);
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
            if step * f64::from(data.signs[new]) >= 0.0 {
                consider(&[new], -gain, step.abs());
            }
            let below = (columns.start..new).rev().find(|&j| model.support[j]);
            let above = (new..columns.end).find(|&j| model.support[j]);
            for old in below.into_iter().chain(above).filter(|_| shifts) {
                let i = used.partition_point(|&j| j < old);
                let left = coef[old] - projection[i] * step;
                let variance = inverse[(i, i)] + projection[i].powi(2) / curvature;
                consider(
                    &[new, old],
                    left * left / (2.0 * variance) - gain,
                    coef[old].abs(),
                );
            }
        }
    }
    moves.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(moves.into_iter().map(|entry| entry.1).collect())
}
