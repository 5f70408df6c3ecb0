//! The covariances of a smooth family's fit, with small-sample corrections as in R's `sandwich`.
//!
//! The fit comes as the weighted least-squares problem of its last Newton step. Its weights are the
//! rows' information, and its residuals their scores over that.

use faer::{Mat, Scale};

use super::sandwich::{LinearScores, sandwich, with_meat};
use super::{Covariance, replicates};
use crate::error::{refuse_unless, require};
use crate::family::{Dispersion, Smooth};
use crate::note::Se;
use crate::sample::Survey;
use crate::solve::least_squares::Fit;
use crate::{Note, Result};

/// A row of leverage 1 has a residual of rounding size, far below this share of `s`.
const NO_RESIDUAL: f64 = 1e-7;
/// A sandwich's standard error below this share of the classical one is zero but for rounding.
pub(super) const DEGENERATE: f64 = 1e-7;

/// Replicates are refitted only if the fit `is_optimum`: under no sign, ridge or separation.
pub fn covariance(
    fit: &Fit,
    family: &dyn Smooth,
    mut se: Se,
    lags: Option<usize>,
    is_optimum: bool,
) -> Result<Covariance> {
    let sampling = &fit.sample.sampling;
    let dispersion_is_one = match family.dispersion_on(&fit.sample) {
        Dispersion::Known => se != Se::Quasi,
        Dispersion::Nominal => se == Se::Classical,
        Dispersion::Unknown => false,
    };
    let df = match dispersion_is_one && !sampling.has_design() {
        true => f64::INFINITY,
        false => sampling.degrees_of_freedom(fit.parameters)?,
    };
    let dispersion = match dispersion_is_one {
        true => sampling.mean_weight(),
        false => fit.variance(),
    };
    let bread = fit.hat.root();
    let classical = &bread * Scale(dispersion.sqrt());
    let refitted = match sampling.survey() {
        Some(Survey::Replicates(all)) if is_optimum => replicates::refitted_root(fit, family, all)?,
        _ => None,
    };
    if refitted.is_some() {
        se = Se::Replicates;
    }
    let lags = (se == Se::Hac).then(|| lags_for(fit, lags)).transpose()?;
    let root = match (refitted, se) {
        (Some(root), _) => root,
        (_, Se::Classical | Se::Quasi) => classical.clone(),
        _ => robust_root(fit, se, lags)?,
    };
    let method = Note::Errors {
        se,
        clusters: sampling.cluster_count(),
        lags,
        draws: None,
        spread: false,
    };
    let mut covariance = Covariance::new(root, df, method);
    covariance.bread = Some(bread);
    if se != Se::Classical {
        covariance.floor = classical * Scale(DEGENERATE);
    }
    Ok(covariance)
}

/// Those that were asked for, or Newey and West's rule of thumb.
fn lags_for(fit: &Fit, asked: Option<usize>) -> Result<usize> {
    let periods = fit.sample.sampling.distinct(&fit.sample.sampling.periods());
    let lags = asked.unwrap_or((4.0 * (periods as f64 / 100.0).powf(2.0 / 9.0)) as usize);
    refuse_unless(lags + 1 < periods, Note::TooFewPeriods { periods, lags }).map(|()| lags)
}

fn robust_root(fit: &Fit, se: Se, lags: Option<usize>) -> Result<Mat<f64>> {
    let sampling = &fit.sample.sampling;
    let by_row = match (sampling.has_design(), se) {
        (false, Se::Hc0 | Se::Hc1) => independent_scores(fit, 0.0)?,
        (false, Se::Hc2) => independent_scores(fit, 0.5)?,
        (false, Se::Hc3) => independent_scores(fit, 1.0)?,
        _ => {
            require(
                !matches!(se, Se::Hc2 | Se::Hc3),
                format_args!("{se:?} does not apply here"),
            )?;
            fit.hat.weighted(&fit.residuals).into_owned()
        }
    };
    let (information, sets) = (&fit.hat, &[&by_row[..]]);
    let root = match lags {
        Some(lags) => with_meat(
            information,
            &sampling.serial_variance(&LinearScores { information, sets }, lags)?,
        )?,
        None => sandwich(information, &by_row, sampling)?,
    };
    let factor = sampling.small_sample_factor((se == Se::Hc1).then_some(fit.parameters));
    Ok(root * Scale(factor.sqrt()))
}

/// Each residual is divided by `(1 − leverage)^power`, as in MacKinnon and White's HC2 and HC3.
fn independent_scores(fit: &Fit, power: f64) -> Result<Vec<f64>> {
    let total_weight: f64 = (0..fit.sample.rows())
        .map(|row| fit.projection.weight(row))
        .sum();
    let residual_sd = (fit.variance() * fit.size() / total_weight).sqrt();
    let shrinkage = |left: f64| if power == 1.0 { left } else { left.powf(power) };
    let mut scores = Vec::with_capacity(fit.residuals.len());
    for (row, &residual) in fit.residuals.iter().enumerate() {
        let mut error = residual;
        if power > 0.0 || residual.abs() < NO_RESIDUAL * residual_sd {
            let leverage = fit.leverage(row)?;
            // The fit passes through a row of leverage 1, so its residual says nothing of its error.
            error = match leverage < 1.0 {
                true => residual / shrinkage(1.0 - leverage),
                false => residual_sd,
            };
        }
        scores.push(fit.score(row, error));
    }
    Ok(scores)
}
