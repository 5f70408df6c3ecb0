//! The model that the user gets: an unpenalised fit on the merged levels.

use faer::linalg::solvers::DenseSolveCore;

use super::choice::Choice;
use super::data::{Data, Part};
use super::loss::{self, Estimate};
use super::settings::{LossKind, Penalty, Role, Settings};
use super::task::Task;
use crate::Result;
use crate::design::Grouping;
use crate::error::require;
use crate::linalg::{cholesky, gather, positions, submatrix};
use crate::quantile::{TiedValue, Ties};
use crate::sample::Sample;

/// A grid wider than this many standard errors of a step could round that step to nothing.
const COARSE: f64 = 2.0;
/// One value is said to hold the quantile only if it has this share of the weight.
const HOLDING_SHARE: f64 = 0.25;

#[derive(Debug, Clone)]
pub struct Merged {
    pub groupings: Vec<Grouping>,
    /// The rows as given, on the merged design.
    pub sample: Sample,
    /// Zero where aliased.
    pub coef: Vec<f64>,
    pub aliased: Vec<bool>,
    /// The coefficients are those of the spread response.
    pub interpolated: bool,
    /// A tied value that is the fitted quantile of every row.
    pub point_mass: Option<TiedValue>,
}

impl Merged {
    pub(super) fn of_choice(sample: &Sample, task: &Task, choice: &Choice) -> Result<Self> {
        let (data, settings) = (&task.data, &task.data.settings);
        let ridge = settings.penalty == Penalty::Ridge;
        let support = if ridge {
            &vec![true; data.columns()]
        } else {
            &choice.support
        };
        let (groupings, kept) = (task.groupings(support), positions(&task.kept(support)));
        let coef = gather(&data.scaling.to_given(&choice.coef), &kept);
        // The selection's own fit serves unless it was penalised, or had other codes or responses.
        let tied = || settings.loss == LossKind::Quantile && Ties::of(&data.given).is_some();
        if !ridge
            && (settings.lam.is_some()
                || !task.orders.is_empty()
                || data.response_changed()
                || tied())
        {
            return refit(
                sample,
                settings,
                groupings,
                task.orders.is_empty().then_some(&coef),
            );
        }
        Ok(Self {
            sample: sample.with_design(sample.design.regroup(&groupings)),
            aliased: kept
                .iter()
                .map(|&j| data.parts[j] == Part::Excluded)
                .collect(),
            groupings,
            coef,
            interpolated: false,
            point_mass: None,
        })
    }
}

/// Fits given groups. `start` is in the units of the given columns.
pub fn refit(
    sample: &Sample,
    settings: &Settings,
    groupings: Vec<Grouping>,
    start: Option<&[f64]>,
) -> Result<Merged> {
    let terms = sample.design.term_columns();
    let fits = |(grouping, columns): (&Grouping, &std::ops::Range<usize>)| {
        grouping.codes.len() == columns.len() + 1
            && grouping.codes[0] == 0
            && grouping.columns() <= columns.len()
    };
    require(
        groupings.len() == terms.len() && groupings.iter().zip(terms).all(fits),
        || "the groups do not match the model's terms".into(),
    )?;
    let sample = sample.with_design(sample.design.regroup(&groupings));
    let all_fixed = Settings {
        roles: vec![Role::Fixed; terms.len()],
        penalty_weights: None,
        spread_ties: settings.spread_ties && settings.lam.is_none(),
        ..settings.clone()
    };
    let data = Data::new(&sample, &all_fixed)?;
    let costs = data.costs(|_| 0.0);
    let start = start.map(|coef| data.scaling.to_standard(coef));
    let mut fit = data.loss.minimize(&costs, start.as_deref())?;
    let (mut interpolated, mut point_mass) = (false, None);
    if settings.loss == LossKind::Quantile {
        let ties = Ties::of(&data.given);
        point_mass = ties
            .as_ref()
            .and_then(|ties| holding_value(&data, ties, &fit));
        if data.response_changed() {
            let as_given = loss::new(settings, &data.given, &data.given, &data.gram)?;
            let exact = as_given.minimize(&costs, Some(&fit.coef))?;
            if let Some(ties) = ties.filter(|_| all_fixed.spread_ties) {
                interpolated = too_coarse(&data, settings, &ties, &fit, &exact)?;
            }
            fit = if interpolated { fit } else { exact };
        }
    }
    Ok(Merged {
        groupings,
        sample,
        coef: data.scaling.to_given(&fit.coef),
        aliased: data
            .parts
            .iter()
            .map(|&part| part == Part::Excluded)
            .collect(),
        interpolated,
        point_mass,
    })
}

/// Whether the exact fit has lost a kept step to the response's grid, or easily could have.
fn too_coarse(
    data: &Data,
    settings: &Settings,
    ties: &Ties,
    spread: &Estimate,
    exact: &Estimate,
) -> Result<bool> {
    let calibration = data.loss.calibrate(spread);
    let used = positions(&data.in_model(&vec![false; data.columns()]));
    let inverse = cholesky(submatrix(&calibration.hessian, &used))?.inverse();
    let sparsity = |j: usize| data.gram[(j, j)] / calibration.hessian[(j, j)];
    let width = ties.quantile(settings.tau).width;
    let terms = data.given.design.term_columns();
    let at_risk = |(i, &j): (usize, &usize)| {
        let role = settings.roles[terms.partition_point(|columns| columns.end <= j)];
        let error = (calibration.variance * sparsity(j) * inverse[(i, i)]).sqrt();
        let lost = exact.coef[j] == 0.0 && spread.coef[j] != 0.0;
        matches!(role, Role::Ordinal | Role::Nominal) && (lost || width > COARSE * error)
    };
    // A perfect fit has nothing to interpolate.
    Ok(exact.loss > 1e-9 * spread.loss && used.iter().enumerate().any(at_risk))
}

fn holding_value(data: &Data, ties: &Ties, fit: &Estimate) -> Option<TiedValue> {
    let tied = ties.quantile(data.settings.tau);
    let holds_all = || {
        data.given
            .design
            .times(&fit.coef)
            .into_iter()
            .all(|fitted| tied.holds(fitted))
    };
    (tied.share >= HOLDING_SHARE && holds_all()).then_some(tied)
}
