//! The tests and findings that read the residuals of a fit that is, or ends in, least squares.

use serde::Serialize;

use super::{ALPHA, Finding, worst_first};
use crate::note::Se;
use crate::numeric::tails::{chi_squared_tail, f_critical, f_tail};
use crate::solve::least_squares::Fit;
use crate::{Note, Result};

// Below these sizes a departure is not reported, however small its p-value.
/// The shares of the residual sum of squares that RESET's powers explain, and that outliers hold.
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
pub enum TestName { Reset, BreuschPagan, DurbinWatson, BreuschGodfrey, JarqueBera, ProportionalHazards }

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Test {
    pub name: TestName,
    /// If it tests one term.
    pub term: Option<usize>,
    pub statistic: f64,
    pub df: f64,
    pub p_value: f64,
}

pub struct Residuals<'a> {
    pub fit: &'a Fit,
    /// The variance of a residual of weight 1, if the family fixes it.
    pub dispersion: Option<f64>,
    pub se: Se,
}

impl Residuals<'_> {
    /// Whether the weights are to be read as sampling weights, and not as inverse variances.
    fn sampled(&self) -> bool {
        self.dispersion.is_some()
            || self.fit.sample.sampling.sampling_weights().is_some() && self.se != Se::Classical
    }

    /// Ramsey's RESET, with the share of the residual sum of squares that its powers explain.
    fn reset(&self, robust: bool) -> Result<Option<(Test, f64)>> {
        let Some(check) = self.fit.reset(robust)? else {
            return Ok(None);
        };
        let (df, residual_df) = (check.df as f64, self.fit.residual_df());
        let residual_df = if robust {
            f64::INFINITY
        } else {
            residual_df - df
        };
        let test = Test {
            name: TestName::Reset,
            term: None,
            statistic: check.statistic,
            df,
            p_value: f_tail(check.statistic, df, residual_df),
        };
        Ok(Some((test, check.size)))
    }

    /// The design's `findings` and those from the residuals, with the tests that could be made.
    pub(super) fn check(&self, mut findings: Vec<Finding>) -> Result<(Vec<Finding>, Vec<Test>)> {
        let mut tests = Vec::new();
        if self.fit.sse == 0.0 || self.fit.residual_df() <= 1.0 {
            return Ok((findings, tests));
        }
        let outliers = match self.dispersion {
            None => self.outliers()?,
            Some(_) => None,
        };
        let has_outliers = outliers.is_some();
        if let Some((test @ Test { p_value, .. }, share)) = self.reset(self.sampled())? {
            tests.push(test);
            // A few wild responses can fake a bend in the usual RESET, but not in the robust one.
            if p_value < ALPHA
                && share >= CURVED_SHARE
                && (!has_outliers
                    || self
                        .reset(true)?
                        .is_some_and(|(test, _)| test.p_value < ALPHA))
            {
                findings.insert(0, Note::Curvature { share, p_value }.into());
            }
        }
        findings.extend(outliers);
        if self.dispersion.is_none() {
            let notes = self.check_errors(has_outliers, &mut tests)?;
            findings.extend(notes.into_iter().map(Finding::from));
        }
        Ok((findings, tests))
    }

    /// Adds the tests of whether the errors have equal variance, are independent and are normal.
    /// Returns a note for each failure that is large and that the standard errors ignore.
    fn check_errors(&self, has_outliers: bool, tests: &mut Vec<Test>) -> Result<Vec<Note>> {
        let (fit, sampling) = (self.fit, &self.fit.sample.sampling);
        let mut chi_squared = |name: TestName, statistic: f64, df: f64| {
            let p_value = chi_squared_tail(statistic, df);
            tests.push(Test {
                name,
                term: None,
                statistic,
                df,
                p_value,
            });
            p_value
        };
        let mut notes = Vec::new();
        if let Some(check) = fit.unequal_variance(self.sampled())? {
            let p_value = chi_squared(TestName::BreuschPagan, check.statistic, check.df as f64);
            if p_value < ALPHA && check.size >= VARIANCE_SPREAD && self.se == Se::Classical {
                notes.push(Note::UnequalVariance { p_value });
            }
        }
        if let Some((durbin_watson, check)) = fit.serial_dependence(&sampling.periods()) {
            chi_squared(TestName::DurbinWatson, durbin_watson, f64::NAN); // it gets no p-value
            let p_value = chi_squared(TestName::BreuschGodfrey, check.statistic, 1.0);
            let correlation = check.size;
            let is_large = correlation.abs() >= AUTOCORRELATION;
            if p_value < ALPHA && is_large && sampling.is_timed() && self.se != Se::Hac {
                notes.push(Note::SerialDependence {
                    correlation,
                    p_value,
                });
            }
        }
        let normality = fit.normality(self.sampled());
        let p_value = chi_squared(TestName::JarqueBera, normality.jarque_bera, 2.0);
        let (skewness, kurtosis) = (normality.skewness, normality.excess_kurtosis);
        let is_large = skewness.abs() >= SKEWNESS || kurtosis >= EXCESS_KURTOSIS;
        if p_value < ALPHA && is_large && !has_outliers {
            notes.push(Note::NotNormal {
                skewness,
                kurtosis,
                p_value,
            });
        }
        Ok(notes)
    }

    /// The rows that fail the Bonferroni outlier test of the studentised residuals, if they hold
    /// much of the residual sum of squares or one of them is influential.
    fn outliers(&self) -> Result<Option<Finding>> {
        let (fit, influence) = (self.fit, self.fit.influence(None)?);
        let counted = fit.sample.sampling.counted();
        let distances: Vec<f64> = if self.sampled() {
            // A large sampling weight is no reason to expect a small residual.
            let squares: f64 = counted.clone().map(|row| fit.residuals[row].powi(2)).sum();
            let spread = (squares / fit.size()).sqrt();
            fit.residuals.iter().map(|r| r.abs() / spread).collect()
        } else {
            influence.studentized.iter().map(|r| r.abs()).collect()
        };
        let bound = f_critical(ALPHA / fit.size(), 1.0, fit.residual_df() - 1.0).sqrt();
        let rows = worst_first(counted.filter(|&row| distances[row] > bound), &distances);
        let square = |&row: &usize| fit.sample.weight(row) * fit.residuals[row].powi(2);
        let share = rows.iter().map(square).sum::<f64>() / fit.sse;
        let influential = (rows.iter()).any(|&row| influence.cooks_distance[row] >= COOKS_DISTANCE);
        let note = Note::Outliers {
            rows: rows.len(),
            share,
        };
        Ok((share >= OUTLYING_SHARE || influential).then_some(Finding { note, rows }))
    }
}
