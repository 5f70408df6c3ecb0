//! Chooses λ for prediction. The pilot, the weights and the path are all redone inside each fold.

use super::nominal::Orders;
use super::path::{self, Hints, Stop};
use super::task::Task;
use crate::design::Scaling;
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
        let of_fold = |fold: usize, guide: Option<&Guide>| {
            Fold::fit(task, &sample, folds.held_out(fold), &lams, guide)
        };
        // On many rows, the first fold's path is where the others start.
        let first = (sample.rows() >= path::MANY_ROWS)
            .then(|| of_fold(0, None))
            .transpose()?;
        let guide = first.as_ref().map(|fold| &fold.guide);
        let mut by_fold =
            threads::map_whole(usize::from(first.is_some())..count, sample.rows(), |fold| {
                Ok(of_fold(fold, guide)?.losses)
            })?;
        by_fold.splice(0..0, first.map(|fold| fold.losses));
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
        let stop = path::stop_at(task, &*task.data.loss, self.lams[least], Hints::default())?;
        Ok(Stop {
            score: self.losses[least],
            ..stop
        })
    }
}

/// A path, with the columns that it is on.
struct Guide {
    stops: Vec<Stop>,
    scaling: Scaling,
    orders: Orders,
}

impl Guide {
    /// Its stops in the units of another task, or none if that has other columns.
    fn stops_for(&self, task: &Task) -> Vec<Stop> {
        let usable = self
            .stops
            .iter()
            .filter(|_| self.orders.0 == task.orders.0 && !task.pilot.penalized);
        let convert = |stop: &Stop| {
            let mut stop = stop.clone();
            for coef in [&mut stop.penalized.coef, &mut stop.model.estimate.coef] {
                *coef = task.data.scaling.to_standard(&self.scaling.to_given(coef));
            }
            stop
        };
        usable.map(convert).collect()
    }
}

struct Fold {
    /// Held out, at each λ.
    losses: Vec<f64>,
    guide: Guide,
}

impl Fold {
    /// A level with no training rows gets the effect of a neighbour, since its step stays at zero.
    fn fit(
        task: &Task,
        sample: &Sample,
        held: Vec<f64>,
        lams: &[f64],
        guide: Option<&Guide>,
    ) -> Result<Self> {
        let settings = &task.data.settings;
        let rest = (held.iter().enumerate()).map(|(row, held)| sample.weight(row) - held);
        let inner = Task::near(&sample.part(rest.collect()), settings, guide.map(|_| task))?;
        let mut test = inner.orders.apply(&sample.part(held));
        if settings.spreads_ties() {
            test = spread(&test).unwrap_or(test);
        }
        let test = test.with_design(test.design.scaled_as(&inner.data.scaling));
        let guides = guide.map_or_else(Vec::new, |guide| guide.stops_for(&inner));
        let stops = path::follow(&inner, lams, &guides, |_| false)?;
        let losses = stops
            .chunk_by(|a, b| a.model.estimate.coef == b.model.estimate.coef)
            .flat_map(|run| {
                vec![
                    settings
                        .family()
                        .total_at(&test, &run[0].model.estimate.coef);
                    run.len()
                ]
            });
        Ok(Self {
            losses: losses.collect(),
            guide: Guide {
                stops,
                scaling: inner.data.scaling,
                orders: inner.orders,
            },
        })
    }
}
