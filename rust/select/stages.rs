//! The choice of steps: a first model, and the stages that improve on it.

use faer::linalg::solvers::DenseSolveCore;

use super::confirm::confirm;
use super::criterion::Criterion;
use super::cross_validation::Curve;
use super::path::{self, Stop};
use super::polish::polish;
use super::task::{Model, Task};
use super::{GroupSizes, penalized, screen, subset};
use crate::Result;
use crate::numeric::factor::damped_cholesky;
use crate::numeric::linalg::{positions, submatrix};
use crate::settings::{PenaltyName, Select};
use crate::tuning::Stage;

pub struct Choice {
    /// Its score is NaN where λ was given, and its λ is NaN for the best subset.
    pub stop: Stop,
    pub criterion: Criterion,
    /// For the best subset, whether the search was exhaustive.
    pub proven_best: Option<bool>,
    pub curve: Option<Curve>,
}

pub fn choose(task: &Task) -> Result<Choice> {
    use Stage::{Confirm, Gather, Polish, Prove};
    let settings = &task.data.settings;
    let mut curve = None;
    let (stop, stages): (_, &[Stage]) = match (settings.lam, settings.select) {
        (Some(lam), _) => (at_lambda(task, lam)?, &[Gather]),
        (_, Select::Cv) => (curve.insert(Curve::of(task)?).best(task)?, &[Gather]),
        _ if settings.select == Select::Sic || !settings.penalty().merges() => {
            (path::best(task)?, &[Gather])
        }
        _ if settings.penalty == PenaltyName::Subset => {
            (screen::best_stretch(task)?, &[Polish, Gather, Prove])
        }
        _ if settings.family().tau().is_some() && task.data.wholes.is_empty() => {
            (screen::best_stretch(task)?, &[Polish, Gather, Confirm])
        }
        _ => (screen::best_stretch(task)?, &[Polish, Gather]),
    };
    let mut choice = Choice {
        stop,
        criterion: task.criterion.clone(),
        proven_best: None,
        curve,
    };
    for &stage in stages
        .iter()
        .filter(|stage| !task.tuning().skip.contains(stage))
    {
        run(stage, task, &mut choice)?;
        if stages.contains(&Polish) {
            let model = &choice.stop.model;
            choice.stop.score = choice.criterion.score(&model.support, model.estimate.loss);
        }
    }
    Ok(choice)
}

fn run(
    stage: Stage,
    task: &Task,
    Choice {
        stop,
        criterion,
        proven_best,
        ..
    }: &mut Choice,
) -> Result<()> {
    match stage {
        Stage::Polish => polish(task, criterion, &mut stop.model)?,
        Stage::Gather if task.data.settings.min_rows > 1.0 => {
            let sizes = GroupSizes::new(&task.sample.design, &task.data.settings, &task.orders.0);
            gather(task, &sizes, &mut stop.model)?;
            criterion.sizes = Some(sizes);
            if task.data.settings.is_scored() {
                polish(task, criterion, &mut stop.model)?;
            }
        }
        Stage::Gather => {}
        Stage::Confirm => confirm(task, &mut stop.model)?,
        Stage::Prove => {
            (*proven_best, stop.lam) = (
                Some(subset::prove(task, criterion, &mut stop.model)?),
                f64::NAN,
            )
        }
    }
    Ok(())
}

/// While a group is too small, drops the step beside one that costs the least.
fn gather(task: &Task, sizes: &GroupSizes, model: &mut Model) -> Result<()> {
    loop {
        let offenders = sizes.offenders(&model.support);
        let used = positions(&task.data.in_model(&model.support));
        if offenders.is_empty() {
            return Ok(());
        }
        let inverse = damped_cholesky(submatrix(&task.calibration.hessian, &used))?.inverse();
        let cost = |&step: &usize| {
            let at = used.partition_point(|&j| j < step);
            model.estimate.coef[step].powi(2) / inverse[(at, at)]
        };
        let mut support = model.support.clone();
        offenders
            .iter()
            .min_by(|a, b| cost(a).total_cmp(&cost(b)))
            .into_iter()
            .for_each(|&step| support[step] = false);
        *model = task.refit(&support, &model.estimate)?;
    }
}

/// The steps of the one penalised fit to the response as given.
fn at_lambda(task: &Task, lam: f64) -> Result<Stop> {
    let (settings, penalized) = (
        &task.data.settings,
        penalized::as_given(task, lam)?.estimate,
    );
    let mut model = Model {
        support: task.data.support(&penalized.coef),
        estimate: penalized.clone(),
    };
    // A step that its sign holds at zero in the refit is no boundary.
    if settings.signs.iter().any(|&sign| sign != 0) && settings.penalty().merges() {
        model = task.refit(&model.support, &model.estimate)?;
    }
    Ok(Stop {
        lam,
        penalized,
        model,
        score: f64::NAN,
    })
}
