//! Chooses λ for prediction. The pilot, the weights and the path are all redone inside each fold.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_distr::Binomial;
use rand_pcg::Pcg64Mcg;

use super::path::{self, Stop};
use super::settings::LossKind;
use super::task::Task;
use crate::error::require;
use crate::linalg::add_up;
use crate::quantile::{canonical_order, spread};
use crate::sample::Sample;
use crate::{Result, threads};

const FOLDS: usize = 10;
const POINTS: usize = 25;

/// The mean held-out loss at each λ tried.
pub struct Curve {
    pub lams: Vec<f64>,
    pub losses: Vec<f64>,
}

pub fn curve(task: &Task, sample: &Sample) -> Result<Curve> {
    let sample = sample.without_zero_weights();
    let folds = Folds::new(&sample, task.data.settings.seed);
    let held_rows = |fold: usize| {
        folds
            .held_out(&sample, fold)
            .iter()
            .any(|&weight| weight > 0.0)
    };
    require((0..FOLDS).all(held_rows), || {
        format!("select=\"cv\" needs enough rows for {FOLDS} folds; use select=\"aic\" for so few")
    })?;
    let mut lams = path::grid(task, POINTS)?;
    if !task.pilot.penalized {
        lams.push(0.0);
    }
    let by_fold = threads::map_whole(0..FOLDS, sample.rows(), |fold| {
        held_out_losses(task, &sample, folds.held_out(&sample, fold), &lams)
    })?;
    let reached = by_fold.iter().map(Vec::len).min().unwrap_or(0);
    lams.truncate(reached);
    let totals = add_up(reached, by_fold);
    let losses = totals
        .iter()
        .map(|total| total / sample.total_weight())
        .collect();
    Ok(Curve { lams, losses })
}

impl Curve {
    pub fn best(&self, task: &Task) -> Result<Stop> {
        let least = (0..self.lams.len()).min_by(|&a, &b| self.losses[a].total_cmp(&self.losses[b]));
        let least = least.expect("every fold has a first stop");
        let stop = path::stop_at(task, self.lams[least], None, None)?;
        Ok(Stop {
            score: self.losses[least],
            ..stop
        })
    }
}

/// A level with no training rows gets the effect of a neighbour, since its step stays at zero.
fn held_out_losses(task: &Task, sample: &Sample, held: Vec<f64>, lams: &[f64]) -> Result<Vec<f64>> {
    let settings = &task.data.settings;
    let rest = held
        .iter()
        .enumerate()
        .map(|(row, held)| sample.weight(row) - held);
    let inner = Task::new(&sample.with_weights(rest.collect()), settings)?;
    let mut test = inner
        .orders
        .apply(&sample.with_weights(held).without_zero_weights());
    if settings.loss == LossKind::Quantile && settings.spread_ties {
        test = spread(&test).unwrap_or(test);
    }
    let design = test.design.scaled_as(&inner.data.scaling);
    let loss = |stop: Stop| {
        inner
            .data
            .loss
            .total(&test, &design.times(&stop.model.estimate.coef))
    };
    Ok(path::follow(&inner, lams, |_| false)?
        .into_iter()
        .map(loss)
        .collect())
}

/// Deals rows into folds by their contents and the seed, whatever their order.
struct Folds {
    fold_of_row: Vec<usize>,
    seeds: Vec<u64>,
}

impl Folds {
    fn new(sample: &Sample, seed: u64) -> Self {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let mut rows = canonical_order(sample);
        rows.shuffle(&mut rng);
        let mut folds = Self {
            fold_of_row: vec![0; rows.len()],
            seeds: vec![0; rows.len()],
        };
        for (place, row) in rows.into_iter().enumerate() {
            (folds.fold_of_row[row], folds.seeds[row]) = (place % FOLDS, rng.random());
        }
        folds
    }

    /// Each row's weight in one fold. The repeats of a frequency weight are dealt one by one.
    fn held_out(&self, sample: &Sample, fold: usize) -> Vec<f64> {
        let weight = |row: usize| {
            let whole = sample.weight(row);
            let repeats = if sample.frequency {
                whole.ceil() - 1.0
            } else {
                0.0
            };
            let first = if self.fold_of_row[row] == fold {
                whole - repeats
            } else {
                0.0
            };
            let (mut rng, mut left, mut dealt) =
                (Pcg64Mcg::seed_from_u64(self.seeds[row]), repeats as u64, 0);
            for earlier in (0..=fold).take_while(|_| repeats > 0.0) {
                let chance = 1.0 / (FOLDS - earlier) as f64;
                dealt = rng.sample(Binomial::new(left, chance).expect("the chance is in (0, 1]"));
                left -= dealt;
            }
            first + dealt as f64
        };
        (0..sample.rows()).map(weight).collect()
    }
}
