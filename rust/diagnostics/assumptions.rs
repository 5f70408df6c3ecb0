//! Tests of a fit's assumptions, each with the size of the departure that it measures.
//!
//! Weights are read in one of two ways. If `sampled`, they are sampling weights, which say nothing
//! of a row's error. Otherwise they are inverse variances, as in R's `lm`.

use std::sync::Arc;

use crate::Result;
use crate::design::{Design, Term};
use crate::inference::{sandwich, wald};
use crate::numeric::linalg::{dot, largest_magnitude, mean, sum, weighted_dot};
use crate::sample::Sampling;
use crate::solve::least_squares::{Fit, Projection};

/// An added column that the design explains to within this share of its length adds nothing.
const EXPLAINED: f64 = 1e-7;

/// A test statistic with its degrees of freedom.
#[derive(Debug, Clone, Copy)]
pub struct Check {
    pub statistic: f64,
    pub df: usize,
    /// How large the departure is, on a scale that does not grow with the number of rows.
    pub size: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct Normality {
    pub jarque_bera: f64,
    pub skewness: f64,
    pub excess_kurtosis: f64,
}

impl Fit {
    /// Ramsey's RESET: the F statistic for adding the square and cube of the fitted values, or for
    /// `sampled` rows the robust score statistic over its degrees of freedom. Its size is the share
    /// of the residual squares that they explain.
    pub fn reset(&self, sampled: bool) -> Result<Option<Check>> {
        let (projection, weights) = (&self.projection, self.projection.weights());
        let mut fitted = self.sample.design.times(&self.coef);
        let rounding = 16.0 * f64::EPSILON * largest_magnitude(&fitted);
        if !projection.scaling.constant.is_empty() {
            let centre = mean(&fitted, weights);
            fitted.iter_mut().for_each(|value| *value -= centre);
        }
        let unit = largest_magnitude(&fitted);
        if unit <= rounding {
            return Ok(None);
        }
        let power = |k: i32| fitted.iter().map(|value| (value / unit).powi(k)).collect();
        let columns = [2, 3].map(|k| self.unexplained(power(k)).map(Arc::new));
        let terms = columns.into_iter().flatten().map(Term::Numeric).collect();
        let design = Design::new(fitted.len(), terms)?;
        let added = Projection::new(&design, projection.shared_weights())?;
        let df = added.rank();
        let residual_df = self.residual_df() - df as f64;
        if df == 0 || residual_df <= 0.0 {
            return Ok(None);
        }
        let (coef, residuals) = added.regress(self.residuals.clone());
        let coordinates = added.coordinates(&self.residuals);
        let explained = dot(&coordinates, &coordinates);
        let statistic = if sampled {
            let score = |row: usize| self.score(row, self.residuals[row]);
            let scores: Vec<f64> = (0..fitted.len()).map(score).collect();
            let root = sandwich(&added, &scores, &Sampling::simple(scores.len()))?;
            // Of the two powers only the later can be aliased.
            wald(&coef[..df], &root.subrows(0, df).to_owned())
        } else {
            explained / weighted_dot(&residuals, &residuals, weights) * residual_df
        };
        Ok(Some(Check {
            statistic: statistic / df as f64,
            df,
            size: explained / self.sse,
        }))
    }

    /// The residuals of a column on the design, or `None` if the design explains it.
    fn unexplained(&self, mut column: Vec<f64>) -> Option<Vec<f64>> {
        let squares = |column: &[f64]| weighted_dot(column, column, self.projection.weights());
        let before = squares(&column);
        self.projection.sweep(&mut column);
        (squares(&column) > EXPLAINED.powi(2) * before).then_some(column)
    }

    /// The residuals that should have equal variance, scaled to a mean square of 1, and the number
    /// of observations that each stands for.
    fn comparable_residuals(&self, sampled: bool) -> (Vec<f64>, Vec<f64>) {
        let rows = 0..self.sample.rows();
        let copies: Vec<f64> = rows.clone().map(|row| self.copies(row)).collect();
        let scale = |row| match sampled {
            true => 1.0,
            false => self.precision(row).sqrt(),
        };
        let residuals: Vec<f64> = rows.map(|row| scale(row) * self.residuals[row]).collect();
        let unit = (weighted_dot(&residuals, &residuals, Some(&copies)) / sum(&copies)).sqrt();
        (residuals.iter().map(|value| value / unit).collect(), copies)
    }

    /// Koenker's studentised Breusch-Pagan statistic: `n·R²` of the squared residuals on the
    /// design, or on the fitted values if it has no constant. Its size is the standard deviation of
    /// the variance so explained, over the mean variance.
    pub fn unequal_variance(&self, sampled: bool) -> Result<Option<Check>> {
        let (residuals, copies) = self.comparable_residuals(sampled);
        let (design, copies) = (&self.sample.design, Arc::new(copies));
        let regressors = if design.constant_columns().is_empty() {
            let fitted = Term::Numeric(Arc::new(design.times(&self.coef)));
            let design = Design::new(design.rows(), vec![Term::Intercept, fitted])?;
            Arc::new(Projection::new(&design, Some(copies.clone()))?)
        } else if self.sample.sampling.sampling_weights().is_some() {
            Arc::new(Projection::new(design, Some(copies.clone()))?)
        } else {
            self.projection.clone()
        };
        let excess: Vec<f64> = residuals.iter().map(|value| value * value - 1.0).collect();
        let coordinates = regressors.coordinates(&excess);
        let (explained, size) = (dot(&coordinates, &coordinates), sum(&copies));
        let total = weighted_dot(&excess, &excess, Some(&copies));
        let varies = total > EXPLAINED.powi(2) * size;
        Ok((regressors.rank() > 1 && varies).then(|| Check {
            statistic: size * explained / total,
            df: regressors.rank() - 1,
            size: (explained / size).sqrt(),
        }))
    }

    /// The residuals' skewness `S`, excess kurtosis `K` and Jarque-Bera `n·(S² + K²/4)/6`.
    pub fn normality(&self, sampled: bool) -> Normality {
        let (residuals, copies) = self.comparable_residuals(sampled);
        let (centre, size) = (mean(&residuals, Some(&copies)), sum(&copies));
        let moment = |k: i32| {
            let term = |(residual, copies): (&f64, &f64)| copies * (residual - centre).powi(k);
            residuals.iter().zip(&copies).map(term).sum::<f64>() / size
        };
        let variance = moment(2);
        let skewness = moment(3) / variance.powf(1.5);
        let excess_kurtosis = moment(4) / variance.powi(2) - 3.0;
        Normality {
            jarque_bera: size / 6.0 * (skewness.powi(2) + excess_kurtosis.powi(2) / 4.0),
            skewness,
            excess_kurtosis,
        }
    }

    /// The Durbin-Watson statistic, and Breusch and Godfrey's for one lag, whose size is the
    /// residuals' autocorrelation. Rows that share a period are pooled, so their order is of no
    /// consequence, and the second statistic is then Box and Pierce's.
    pub fn serial_dependence(&self, periods: &[usize]) -> Option<(f64, Check)> {
        let weight = |row: usize| self.projection.weight(row);
        let mut rows: Vec<usize> = self.sample.sampling.counted().collect();
        rows.sort_by_key(|&row| periods[row]);
        let pool = |rows: &[usize]| {
            let weighted = rows.iter().map(|&row| weight(row) * self.residuals[row]);
            weighted.sum::<f64>() / rows.iter().map(|&row| weight(row)).sum::<f64>().sqrt()
        };
        let series: Vec<f64> =
            (rows.chunk_by(|&a, &b| periods[a] == periods[b]).map(pool)).collect();
        let (squares, length) = (dot(&series, &series), series.len() as f64);
        if series.len() < 3 || squares <= EXPLAINED.powi(2) * self.sse {
            return None;
        }
        let squared_change = |pair: &[f64]| (pair[1] - pair[0]).powi(2);
        let durbin_watson = series.windows(2).map(squared_change).sum::<f64>() / squares;
        let correlation = dot(&series[1..], &series) / squares;
        let explained = if series.len() == rows.len() && length == self.size() {
            let mut lagged = vec![0.0; periods.len()];
            for (&row, before) in rows[1..].iter().zip(&series) {
                lagged[row] = before / weight(row).sqrt();
            }
            let (lagged, weights) = (self.unexplained(lagged)?, self.projection.weights());
            weighted_dot(&lagged, &self.residuals, weights).powi(2)
                / (weighted_dot(&lagged, &lagged, weights) * squares)
        } else {
            correlation.powi(2)
        };
        let check = Check {
            statistic: length * explained,
            df: 1,
            size: correlation,
        };
        Some((durbin_watson, check))
    }
}
