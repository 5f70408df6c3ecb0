//! Groups for prediction: shrink the steps, then merge those of which little is left.

use faer::Mat;

use super::candidate::{Candidate, Known};
use super::min_rows::MinRows;
use super::prune::{Failure, prune};
use super::submodel::Submodel;
use super::unmerged::{Unmerged, with_columns};
use crate::Result;
use crate::inference::shrink::cost_of_noise;
use crate::model::Coefficients;
use crate::numeric::linalg::gather;

pub fn shrink(candidate: &mut Candidate) -> Result<()> {
    let Some(Unmerged { fit, mut model }) = candidate.within_unmerged()? else {
        return Ok(());
    };
    let (design, settings) = (candidate.tables.design(), &candidate.settings);
    let price = settings.tuning.merging_price * cost_of_noise(&model.estimates, &model.optional())?;
    let mean = model.posterior()?.mean;
    model.estimates.statistics = Mat::from_fn(mean.len(), 1, |j, _| mean[j]);
    for at in model.optional() {
        model.kept[model.columns[at].source] = true;
    }
    merge_cheap_steps(&mut model, price, &MinRows::new(design, settings))?;

    let (in_model, mut coef) = (model.in_model(), model.estimates.coef().to_vec());
    (0..coef.len())
        .filter(|&at| !model.columns[at].has_error)
        .for_each(|at| coef[at] = 0.0);
    let estimate = Coefficients {
        shrunken: true,
        interpolated: fit.estimate.interpolated,
        ..Coefficients::new(
            gather(&coef, &in_model),
            gather(&fit.estimate.aliased, &in_model),
            f64::NAN,
        )
    };
    if estimate.coef.iter().all(|x| x.is_finite()) && fit.estimate.separation.is_none() {
        candidate.groupings = with_columns(design, settings, &candidate.groupings, &model.kept);
        candidate.known = Known::Estimate(Box::new(estimate));
        (candidate.selection.lam, candidate.selection.score) = (None, None);
    }
    Ok(())
}

/// Sets to zero each step that breaks a user's rule, or whose loss would rise by less than `price`.
/// The other coefficients move to make up for it.
fn merge_cheap_steps(model: &mut Submodel, price: f64, min_rows: &MinRows) -> Result<()> {
    let failures = |model: &Submodel| {
        let (coef, inverse) = (model.estimates.coef(), &model.estimates.inverse);
        let offending = min_rows.offending_steps(&model.kept);
        let failure = |at: usize| {
            let (column, cost) = (model.columns[at], coef[at].powi(2) / inverse[(at, at)]);
            let is_forbidden = column.factor.is_infinite()
                || coef[at] * f64::from(column.sign) < 0.0
                || offending.contains(&column.source);
            let fails = column.has_error && (is_forbidden || column.factor > 0.0 && cost <= price);
            fails.then(|| Failure::new(at, is_forbidden, cost))
        };
        Ok(model.in_model().into_iter().filter_map(failure).collect())
    };
    prune(model, failures, |model, at| {
        model.estimates.impose(&[(at, 1.0)]);
        // A step that the user keeps stays in the model, where its sign holds it at zero.
        let column = &mut model.columns[at];
        (model.kept[column.source], column.has_error) = (column.factor == 0.0, false);
        Ok(())
    })
}
