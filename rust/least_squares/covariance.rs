//! Robust covariances of a fit, with their small-sample corrections as in R's `sandwich`.

use faer::{Mat, Scale};

use super::influence::FULL_LEVERAGE;
use super::sandwich::rows_by_label;
use super::{Dependence, Fit};
use crate::Result;
use crate::error::require;

/// A row of leverage 1 has a residual of rounding size, far below this share of `s`.
const NO_RESIDUAL: f64 = 1e-7;

/// How squared residuals are enlarged to stand for squared errors.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Correction {
    Hc0,
    Hc1,
    Hc2,
    Hc3,
}

impl Fit {
    /// The root of a sandwich covariance. Only independent rows take `Hc2` and `Hc3`.
    pub fn robust_root(&self, correction: Correction, dependence: Dependence) -> Result<Mat<f64>> {
        let (size, df) = (self.size(), self.residual_df());
        let corrected = correction == Correction::Hc1;
        let factor = match dependence {
            Dependence::Clusters(labels) => {
                let clusters = self.groups(labels) as f64;
                require(clusters > 1.0, || {
                    "cluster standard errors need at least two clusters, and all rows are in one"
                        .into()
                })?;
                clusters / (clusters - 1.0) * if corrected { (size - 1.0) / df } else { 1.0 }
            }
            Dependence::Serial { periods, lags } => {
                let periods = self.groups(periods);
                require(lags + 1 < periods, || {
                    format!("{periods} time points are too few for Newey-West with {lags} lags")
                })?;
                if corrected { size / df } else { 1.0 }
            }
            Dependence::Independent if corrected => size / df,
            Dependence::Independent => 1.0,
        };
        let scores = match dependence {
            Dependence::Independent => self.independent_scores(correction)?,
            _ => self.projection.weighted(&self.residuals).into_owned(),
        };
        Ok(self.projection.sandwich(&scores, dependence)? * Scale(factor.sqrt()))
    }

    /// How many labels the rows that count have among them.
    pub fn groups(&self, labels: &[usize]) -> usize {
        let rows = rows_by_label(labels, |row| self.copies(row) > 0.0);
        rows.chunk_by(|&a, &b| labels[a] == labels[b]).count()
    }

    /// One score whose square is the sum of the squared scores of a row's independent copies.
    pub(super) fn score(&self, row: usize, error: f64) -> f64 {
        self.copies(row).sqrt() * self.precision(row) * error
    }

    fn independent_scores(&self, correction: Correction) -> Result<Vec<f64>> {
        let power = match correction {
            Correction::Hc0 | Correction::Hc1 => 0.0,
            Correction::Hc2 => 0.5,
            Correction::Hc3 => 1.0,
        };
        // The spread of one row's error, whatever the scale of the weights.
        let total_weight: f64 = (0..self.sample.rows())
            .map(|i| self.projection.weight(i))
            .sum();
        let spread = (self.variance() * self.size() / total_weight).sqrt();
        let mut scores = Vec::with_capacity(self.residuals.len());
        for (row, &residual) in self.residuals.iter().enumerate() {
            let mut error = residual;
            if power > 0.0 || residual.abs() < NO_RESIDUAL * spread {
                let leverage = self.leverage(row)?;
                // The fit passes through such a row, so its residual of 0 says nothing of its error.
                error = match leverage < FULL_LEVERAGE {
                    true => residual / (1.0 - leverage).powf(power),
                    false => spread,
                };
            }
            scores.push(self.score(row, error));
        }
        Ok(scores)
    }
}
