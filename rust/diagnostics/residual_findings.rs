//! The tests and findings that read the residuals of a fit that is, or ends in, least squares.

use serde::Serialize;

use super::assumptions::Check;
use super::{ALPHA, Finding, worst_first};
use crate::note::Se;
use crate::numeric::tails::{f_critical, f_tail};
use crate::solve::least_squares::Fit;
use crate::{Note, Result};

// Below these sizes a departure is not reported, however small its p-value.
/// Of the residual squares.
const CURVED_SHARE: f64 = 0.01;
const OUTLYING_SHARE: f64 = 0.05;
/// The explained variance's standard deviation over its mean.
const VARIANCE_SPREAD: f64 = 0.25;
const AUTOCORRELATION: f64 = 0.1;
const SKEWNESS: f64 = 1.0;
const EXCESS_KURTOSIS: f64 = 3.0;
const COOKS_DISTANCE: f64 = 0.5;

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
#[rustfmt::skip]
pub enum TestName { Reset, BreuschPagan, DurbinWatson, BreuschGodfrey, JarqueBera }

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Test {
    pub name: TestName,
    pub statistic: f64,
    pub df: f64,
    pub p_value: f64,
}

impl Test {
    fn chi_squared(name: TestName, statistic: f64, df: f64) -> Self {
        Self {
            name,
            statistic,
            df,
            p_value: f_tail(statistic / df, df, f64::INFINITY),
        }
    }
}

pub struct Residuals<'a> {
    pub fit: &'a Fit,
    /// The variance of a residual of weight 1, if the family fixes it.
    pub dispersion: Option<f64>,
    pub se: Se,
}

impl Residuals<'_> {
    /// Whether a weight says how many people a row stands for, and nothing of its error.
    fn sampled(&self) -> bool {
        self.dispersion.is_some()
            || self.fit.sample.sampling.sampling_weights().is_some() && self.se != Se::Classical
    }

    fn reset(&self, robust: bool) -> Result<Option<(Test, f64)>> {
        let test = |Check {
                        statistic,
                        df,
                        size,
                    }| {
            let df = df as f64;
            let spare = if robust {
                f64::INFINITY
            } else {
                self.fit.residual_df() - df
            };
            (
                Test {
                    name: TestName::Reset,
                    statistic,
                    df,
                    p_value: f_tail(statistic, df, spare),
                },
                size,
            )
        };
        Ok(self.fit.curvature(robust)?.map(test))
    }

    /// All findings, those of the design among them, and the tests that could be made.
    pub(super) fn check(&self, mut findings: Vec<Finding>) -> Result<(Vec<Finding>, Vec<Test>)> {
        let (fit, mut tests) = (self.fit, Vec::new());
        if fit.sse == 0.0 || fit.residual_df() <= 1.0 {
            return Ok((findings, tests));
        }
        let outliers = self
            .dispersion
            .map_or_else(|| self.outliers(), |_| Ok(None))?;
        let has_outliers = outliers.is_some();
        let mut failure = |test: Test, is_large: bool| {
            tests.push(test);
            (test.p_value < ALPHA && is_large).then_some(test.p_value)
        };
        if let Some((test, share)) = self.reset(self.sampled())?
            && let Some(p_value) = failure(test, share >= CURVED_SHARE)
            // A few wild responses can fake a bend in the usual RESET, but not in the robust one.
            && (!has_outliers || self.reset(true)?.is_some_and(|robust| robust.0.p_value < ALPHA))
        {
            findings.insert(0, Note::Curvature { share, p_value }.into());
        }
        findings.extend(outliers);
        if self.dispersion.is_some() {
            return Ok((findings, tests));
        }
        let mut notes = Vec::new();
        if let Some(check) = fit.unequal_variance(self.sampled())? {
            let test = Test::chi_squared(TestName::BreuschPagan, check.statistic, check.df as f64);
            let matters = check.size >= VARIANCE_SPREAD && self.se == Se::Classical;
            notes.extend(failure(test, matters).map(|p_value| Note::UnequalVariance { p_value }));
        }
        if let Some((durbin_watson, check)) = fit.serial_dependence(&fit.sample.sampling.periods())
        {
            failure(
                Test::chi_squared(TestName::DurbinWatson, durbin_watson, f64::NAN),
                false,
            );
            let (test, correlation) = (
                Test::chi_squared(TestName::BreuschGodfrey, check.statistic, 1.0),
                check.size,
            );
            let matters = correlation.abs() >= AUTOCORRELATION
                && fit.sample.sampling.is_timed()
                && self.se != Se::Hac;
            notes.extend(
                failure(test, matters).map(|p_value| Note::SerialDependence {
                    correlation,
                    p_value,
                }),
            );
        }
        let shape = fit.shape(self.sampled());
        let (skewness, kurtosis) = (shape.skewness, shape.excess_kurtosis);
        let matters = !has_outliers && (skewness.abs() >= SKEWNESS || kurtosis >= EXCESS_KURTOSIS);
        let test = Test::chi_squared(TestName::JarqueBera, shape.jarque_bera, 2.0);
        notes.extend(failure(test, matters).map(|p_value| Note::NotNormal {
            skewness,
            kurtosis,
            p_value,
        }));
        findings.extend(notes.into_iter().map(Finding::from));
        Ok((findings, tests))
    }

    fn outliers(&self) -> Result<Option<Finding>> {
        let (fit, influence) = (self.fit, self.fit.influence(None)?);
        let counted = fit.sample.sampling.counted();
        let distances: Vec<f64> = if self.sampled() {
            // A row that stands for many people is not expected nearer the fit.
            let squares: f64 = counted.clone().map(|row| fit.residuals[row].powi(2)).sum();
            let spread = (squares / fit.size()).sqrt();
            fit.residuals
                .iter()
                .map(|residual| residual.abs() / spread)
                .collect()
        } else {
            influence
                .studentized
                .iter()
                .map(|residual| residual.abs())
                .collect()
        };
        let bound = f_critical(ALPHA / fit.size(), 1.0, fit.residual_df() - 1.0).sqrt();
        let rows = worst_first(counted.filter(|&row| distances[row] > bound), &distances);
        let squares = rows
            .iter()
            .map(|&row| fit.sample.weight(row) * fit.residuals[row].powi(2));
        let share = squares.sum::<f64>() / fit.sse;
        let influential = rows
            .iter()
            .any(|&row| influence.cooks_distance[row] >= COOKS_DISTANCE);
        let note = Note::Outliers {
            rows: rows.len(),
            share,
        };
        Ok((share >= OUTLYING_SHARE || influential).then_some(Finding { note, rows }))
    }
}
