//! What is particular to a regression under Cox's model: its checks and its baseline hazard.

use faer::Mat;
use serde::Serialize;

use super::risks::mean_matrix;
use super::{OnGrid, Pooled, Regression, cached, refit};
use crate::diagnostics::{Checks, Diagnostics, proportional_hazards};
use crate::family::cox::as_counts;
use crate::inference::cox::CoxFit;
use crate::numeric::array;
use crate::solve::least_squares::Projection;
use crate::{Note, Result};

/// Each has a row per stratum, and a column per time that was asked for.
#[derive(Serialize)]
pub struct Baseline {
    /// The logarithm of the cumulative hazard where the linear predictor is zero. It is NaN after the
    /// stratum's last exit, of which nothing is known.
    #[serde(with = "array")]
    log_hazards: Mat<f64>,
    /// How many rows have had their event by then.
    #[serde(with = "array")]
    events: Mat<f64>,
}

impl Regression {
    pub fn cox_fit(&self) -> Result<&CoxFit> {
        cached(&self.cox_fit, || {
            let (mut estimate, ridge) = (&self.estimate, self.estimate.ridge.as_deref());
            let again;
            if estimate.separation.is_some() {
                // The estimate does not say which rows were separated, nor in which imputed table.
                again = refit::on_table(&self.frame, &self.settings, None, OnGrid::ExactIfFine)?;
                if again.estimate.separation.is_some() {
                    return again.cox_fit.into_inner().ok_or(Note::NotConverged.into());
                }
                estimate = &again.estimate;
            }
            let (sample, ridge) = (&self.frame.sample, ridge.unwrap_or_default());
            CoxFit::new(sample, &estimate.coef, &estimate.aliased, ridge)
        })
    }

    /// The checks of the predictors take the baseline for an intercept, which is no term here.
    pub(super) fn cox_checks(&self) -> Result<Checks> {
        let (frame, sample) = (as_counts(&self.frame)?, &self.frame.sample);
        let (weights, aliased) = (sample.sampling.shared_weights(), &self.estimate.aliased);
        let dropped = [&[false], &aliased[..]].concat();
        let diagnostics = Diagnostics {
            projection: &Projection::restrained(&frame.sample.design, weights, &dropped, &[])?,
            frame: &frame,
            parameters: self.parameters()?,
            family: self.settings.family,
            coef: &[],
            residuals: None,
        };
        let mut checks = diagnostics.checks()?;
        checks.inflation.remove(0);
        for finding in &mut checks.findings {
            if let Note::Collinearity { terms, .. } = &mut finding.note {
                terms.iter_mut().for_each(|term| *term -= 1);
            }
        }
        let (tests, finding) = proportional_hazards(self.cox_fit()?, self.settings.se(sample))?;
        checks.findings.splice(..0, finding.map(Into::into));
        Ok(Checks { tests, ..checks })
    }

    /// By row, its events less those that the model expects, and the same made more nearly normal.
    pub(super) fn cox_residuals(&self) -> Result<Vec<(&'static str, Vec<f64>)>> {
        let deviance = |_, events: f64, expected: f64| {
            let excess = if events > 0.0 { -expected.ln() } else { 0.0 };
            (2.0 * (excess - events + expected))
                .max(0.0)
                .sqrt()
                .copysign(events - expected)
        };
        let hazards = &self.cox_fit()?.hazards;
        Ok(vec![
            (
                "martingale",
                hazards.by_row(|_, events, expected| events - expected),
            ),
            ("deviance", hazards.by_row(deviance)),
        ])
    }

    fn baseline(&self, times: &[f64]) -> Result<Baseline> {
        let hazards = &self.cox_fit()?.hazards;
        let sample = hazards.sample();
        let (follow_up, sets) = (sample.follow_up(), sample.risk_sets());
        let mut last_exits = vec![f64::MIN; follow_up.strata];
        let mut events = vec![0.0; sets.slots().len()];
        for row in sample.sampling.counted() {
            let last = &mut last_exits[follow_up.stratum(row)];
            *last = last.max(follow_up.exit(row));
            events[sets.span(row)[1]] += sample.sampling.copies(row) * sample.response[row];
        }
        (sets.slots().filter(|&x| !sets.opens_stratum(x))).for_each(|x| events[x] += events[x - 1]);
        let slot = |stratum: usize, k: usize| follow_up.slot_at(sets, stratum, times[k]);
        Ok(Baseline {
            log_hazards: Mat::from_fn(follow_up.strata, times.len(), |stratum, k| {
                match times[k] <= last_exits[stratum] {
                    true => hazards.cumulative[slot(stratum, k)].ln() - hazards.shift,
                    false => f64::NAN,
                }
            }),
            events: Mat::from_fn(follow_up.strata, times.len(), |s, k| events[slot(s, k)]),
        })
    }
}

impl Pooled {
    /// Imputed tables have their mean, as their coefficients do.
    pub fn baseline(&self, times: &[f64]) -> Result<Baseline> {
        let each = self.tables.map(&self.fits, |fit| fit.baseline(times))?;
        Ok(Baseline {
            log_hazards: mean_matrix(each.iter().map(|x| &x.log_hazards)),
            events: mean_matrix(each.iter().map(|x| &x.events)),
        })
    }
}
