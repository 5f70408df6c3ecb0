//! Chooses λ for prediction. The pilot, the weights and the path are all redone inside each fold.

use super::path::{self, Stop};
use super::task::Task;
use crate::error::refuse_unless;
use crate::numeric::linalg::add_up;
use crate::numeric::threads;
use crate::sample::{Folds, Sample, canonical_order, spread};
use crate::{Note, Result};

/// The mean held-out loss at each λ tried.
pub struct Curve {
    pub lams: Vec<f64>,
    pub losses: Vec<f64>,
}

impl Curve {
    pub fn of(task: &Task) -> Result<Self> {
        let (sample, count) = (task.sample.without_zero_weights(), task.tuning().folds);
        let folds = Folds::new(
            &sample.sampling,
            canonical_order(&sample),
            count,
            task.data.settings.seed,
        );
        let has_rows = |fold: usize| folds.held_out(fold).iter().any(|&weight| weight > 0.0);
        refuse_unless(
            (0..count).all(has_rows),
            Note::TooFewForFolds { folds: count },
        )?;
        let mut lams = path::grid(task, task.tuning().validated_points)?;
        if !task.pilot.penalized {
            lams.push(0.0);
        }
        let by_fold = threads::map_whole(0..count, sample.rows(), |fold| {
            held_out_losses(task, &sample, folds.held_out(fold), &lams)
        })?;
        lams.truncate(by_fold.iter().map(Vec::len).min().unwrap_or(0));
        let totals = add_up(lams.len(), by_fold);
        let losses = totals
            .iter()
            .map(|total| total / sample.total_weight())
            .collect();
        Ok(Self { lams, losses })
    }

    pub fn best(&self, task: &Task) -> Result<Stop> {
        let least = (0..self.lams.len()).min_by(|&a, &b| self.losses[a].total_cmp(&self.losses[b]));
        let least = least.expect("every fold has a first stop");
        let stop = path::stop_at(task, &*task.data.loss, self.lams[least], None, None)?;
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
    if settings.spreads_ties() {
        test = spread(&test).unwrap_or(test);
    }
    let design = test.design.scaled_as(&inner.data.scaling);
    let loss = |stop: Stop| {
        settings
            .family()
            .total(&test, &design.times(&stop.model.estimate.coef))
    };
    Ok(path::follow(&inner, lams, |_| false)?
        .into_iter()
        .map(loss)
        .collect())
}
