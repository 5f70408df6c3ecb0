//! The covariance of merged coefficients, which allows for the same rows having chosen the groups.
//!
//! A step that only just stayed is likely to be an overestimate. So the usual covariance U gains, for
//! each selected step j,
//!
//! ```text
//! Φ(2 + c − |zⱼ|) · (0.5·Uⱼⱼ + bⱼ²) · uⱼuⱼ'
//! ```
//!
//! Here c is the z that the criterion asks of a step, b is the estimate less the shrunken one, and uⱼ
//! is how the intercept and the other selected steps move with step j. A clear step gains nothing,
//! and nor does a term that was not selected.
//!
//! Merged unordered levels were sorted by their own noise, and that bias is squared and added. So
//! is the distance from a ridge's estimate to the unshrunken one, and from an exact estimate on a
//! tied response to the interpolated one.

use statrs::distribution::{ContinuousCDF, Normal};

use crate::Result;
use crate::inference::estimates::standard_error;
use crate::inference::{Covariance, wald};
use crate::numeric::linalg::{from_columns, gather, scatter, some_rows};
use crate::select::search::step_price;
use crate::select::submodel::Submodel;
use crate::settings::Settings;

/// A doubt below this changes no printed digit, so the shrunken estimate need not be found for it.
const NEGLIGIBLE: f64 = 1e-6;

/// The merged model's coefficients, and their covariance were the groups given.
pub struct Merged {
    pub coef: Vec<f64>,
    pub usual: Covariance,
    /// Per unordered factor, its term and how far sorting its levels has biased each group.
    pub sorting: Vec<(usize, Vec<f64>)>,
}

pub fn covariance(model: &Submodel, merged: Merged, settings: &Settings) -> Result<Covariance> {
    let mut added = sorting_biases(model, &merged);
    let doubts = doubts(model, &merged, settings);
    if settings.penalty().merges() && !doubts.is_empty() {
        added.extend(selection_errors(model, &merged, doubts, settings)?);
    }
    Ok(merged.usual.widened(added))
}

/// The selected steps whose doubt `Φ(2 + c − |z|)` is not negligible, each with it. Under a group
/// lasso, a predictor's steps have one doubt together.
fn doubts(model: &Submodel, merged: &Merged, settings: &Settings) -> Vec<(usize, f64)> {
    let (kept, root) = (model.in_model(), merged.usual.root());
    let column = |j: usize| model.columns[kept[j]];
    let centres = merged.usual.centres(&merged.coef);
    let selected: Vec<usize> = (0..kept.len())
        .filter(|&j| column(j).factor > 0.0)
        .collect();
    let price = step_price(settings.select, model.size, model.optional().len(), false);
    let together = |&a: &usize, &b: &usize| {
        settings.penalty().is_grouped() && column(a).term == column(b).term
    };
    let mut doubts = Vec::new();
    for steps in selected.chunk_by(together) {
        let bar = (steps.len() as f64 * price).sqrt();
        // `max` turns a statistic that is NaN into one that clears no bar.
        let z = (wald(&gather(&centres, steps), &some_rows(root.as_ref(), steps)).sqrt()).max(0.0);
        let doubt = Normal::standard().cdf(settings.tuning.doubt_reach + bar - z);
        if doubt > NEGLIGIBLE {
            doubts.extend(steps.iter().map(|&j| (j, doubt)));
        }
    }
    doubts
}

/// For each step in `doubts`, the vector `√(doubt·(0.5·Uⱼⱼ + bⱼ²))·uⱼ`.
fn selection_errors(
    model: &Submodel,
    merged: &Merged,
    doubts: Vec<(usize, f64)>,
    settings: &Settings,
) -> Result<Vec<Vec<f64>>> {
    let (kept, restricted, root) = (model.in_model(), model.restricted()?, merged.usual.root());
    let column = |j: usize| model.columns[kept[j]];
    let centres = merged.usual.centres(&merged.coef);
    let mean = model.posterior_mean()?;
    let shrunken = restricted.projected(&kept, &from_columns(mean.len(), [mean]));
    let projected = restricted.coefficients(&kept);
    // With few rows in a level, the unmerged fit is noisier than the merged one. So a bias is
    // measured in the unmerged fit's standard errors, and counted in the merged fit's.
    let bias = |j: usize| match standard_error(projected.row(j)) {
        0.0 => 0.0, // an exact fit has no noise to select
        error => (centres[j] - shrunken[(j, 0)]) / error,
    };
    // The intercept and the selected steps move with a step, and the other terms are held.
    let (moving, held): (Vec<usize>, Vec<usize>) = (0..kept.len())
        .filter(|&j| column(j).has_error)
        .partition(|&j| column(j).factor > 0.0 || column(j).is_constant);
    let given_held =
        (model.estimates).without([restricted.absent.clone(), gather(&kept, &held)].concat())?;
    let inverse = given_held.inverse(&gather(&kept, &moving));
    let of_step = |(j, doubt): (usize, f64)| {
        let size = |bias: f64| {
            root.row(j).norm_l2() * (doubt * (settings.tuning.doubt_variance + bias * bias)).sqrt()
        };
        let Ok(at) = moving.binary_search(&j) else {
            // A step beside a thin level has no shrunken estimate. Its error stands for its bias.
            return scatter(&[size(1.0)], &[j], kept.len());
        };
        let scale = size(bias(j)) / inverse[(at, at)];
        let moves: Vec<f64> = inverse.col(at).iter().map(|x| x * scale).collect();
        scatter(&moves, &moving, kept.len())
    };
    Ok(doubts.into_iter().map(of_step).collect())
}

/// The sorting bias of each coefficient. A factor's groups are biased together, so it has one vector.
fn sorting_biases(model: &Submodel, merged: &Merged) -> Vec<Vec<f64>> {
    let kept = model.in_model();
    let of_factor = |(term, biases): &(usize, Vec<f64>)| {
        let mut others = biases[1..].iter();
        let of_column = |&at: &usize| match model.columns[at] {
            column if column.is_constant => biases[0],
            column if column.term == *term => others.next().map_or(0.0, |bias| bias - biases[0]),
            _ => 0.0,
        };
        kept.iter().map(of_column).collect()
    };
    merged.sorting.iter().map(of_factor).collect()
}
