//! The choice of steps, by each selection rule.

use super::confirm::confirm;
use super::criterion::Criterion;
use super::cross_validation::{self, Curve};
use super::data::Support;
use super::loss;
use super::path::{self, Stop};
use super::penalty::{self, Penalized};
use super::polish::polish;
use super::settings::{LossKind, Penalty, Select};
use super::task::{Model, Task};
use super::{ridge, screen, subset};
use crate::Result;
use crate::sample::Sample;

/// How often the noise is measured again on the chosen model when the pilot had too few rows.
const RECALIBRATIONS: usize = 3;

pub struct Choice {
    pub support: Support,
    /// The refit or a start for it, on standardised columns. For ridge, the ridge fit.
    pub coef: Vec<f64>,
    pub lam: f64,
    /// NaN where λ was given.
    pub score: f64,
    /// For the best subset, whether the search was exhaustive.
    pub proven_best: Option<bool>,
    pub curve: Option<Curve>,
}

impl Choice {
    fn of(model: Model, lam: f64, score: f64) -> Self {
        Self {
            support: model.support,
            coef: model.estimate.coef,
            lam,
            score,
            proven_best: None,
            curve: None,
        }
    }

    fn at(stop: Stop) -> Self {
        Self::of(stop.model, stop.lam, stop.score)
    }
}

pub fn choose(task: &Task, sample: &Sample) -> Result<Choice> {
    let settings = &task.data.settings;
    if let Some(lam) = settings.lam {
        let estimate = penalized_as_given(task, lam)?.estimate;
        let support = task.data.support(&estimate.coef);
        let mut model = Model { support, estimate };
        // A step that its sign holds at zero in the refit is no boundary.
        if settings.signs.iter().any(|&sign| sign != 0) && settings.penalty != Penalty::Ridge {
            model = task.refit(&model.support, &model.estimate)?;
        }
        return Ok(Choice::of(model, lam, f64::NAN));
    }
    match (settings.select, settings.penalty) {
        (Select::Cv, _) => {
            let curve = cross_validation::curve(task, sample)?;
            let choice = Choice::at(curve.best(task)?);
            Ok(Choice {
                curve: Some(curve),
                ..choice
            })
        }
        (Select::Sic, _) | (_, Penalty::Ridge) => path::best(task).map(Choice::at),
        _ => by_criterion(task),
    }
}

/// The best on the path, polished, and then proved best or confirmed.
fn by_criterion(task: &Task) -> Result<Choice> {
    let data = &task.data;
    let Stop { lam, model, .. } = screen::best_on_path(task)?;
    let mut criterion = task.criterion.clone();
    let mut model = polish(task, &criterion, model)?;
    if data.settings.penalty == Penalty::Subset {
        let proven = subset::best(task, &model)?;
        let proven_best = Some(proven.is_some());
        let model = proven.unwrap_or(model);
        let score = task.score(&model);
        return Ok(Choice {
            proven_best,
            ..Choice::of(model, f64::NAN, score)
        });
    }
    if data.settings.loss == LossKind::Quantile {
        for _ in (0..RECALIBRATIONS).take_while(|_| task.pilot.scarce) {
            criterion = Criterion::new(data, data.loss.calibrate(&model.estimate).deviance, true);
            model = polish(task, &criterion, model)?;
        }
        model = confirm(task, model)?;
    }
    let score = criterion.score(&model.support, model.estimate.loss);
    Ok(Choice::of(model, lam, score))
}

/// The exact penalised fit to the response as it was given.
pub fn penalized_as_given(task: &Task, lam: f64) -> Result<Penalized> {
    let data = &task.data;
    if data.settings.penalty == Penalty::Ridge {
        let estimate = ridge::stop_at(task, lam, None)?.penalized;
        Ok(Penalized {
            lam,
            weights: ridge::weights(task),
            estimate,
        })
    } else if data.response_changed() {
        let as_given = loss::new(&data.settings, &data.given, &data.given, &data.gram)?;
        penalty::fit(task, &*as_given, lam, None)
    } else {
        penalty::fit(task, &*data.loss, lam, None)
    }
}
