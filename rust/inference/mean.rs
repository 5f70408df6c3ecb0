//! The covariances of a smooth family's fit, with small-sample corrections as in R's `sandwich`.

use faer::{Mat, Scale};

use super::Covariance;
use crate::error::{refuse_unless, require};
use crate::family::{Dispersion, Smooth};
use crate::note::Se;
use crate::sample::Dependence;
use crate::solve::least_squares::Fit;
use crate::{Note, Result};

/// A row of leverage 1 has a residual of rounding size, far below this share of `s`.
const NO_RESIDUAL: f64 = 1e-7;
/// A sandwich's standard error below this share of the classical one is zero but for rounding.
const DEGENERATE: f64 = 1e-7;

impl Fit {
    /// `is_optimum` if the estimate is the `family`'s plain optimum, which replicates can find again.
    pub fn covariance(
        &self,
        mut se: Se,
        lags: Option<usize>,
        family: &dyn Smooth,
        is_optimum: bool,
    ) -> Result<Covariance> {
        let (sampling, dispersion) = (&self.sample.sampling, family.dispersion_on(&self.sample));
        let is_known = match dispersion {
            Dispersion::Known => se != Se::Quasi,
            Dispersion::Nominal => se == Se::Classical,
            Dispersion::Unknown => false,
        };
        let df = match is_known && !sampling.has_design() {
            true => f64::INFINITY,
            false => sampling.degrees_of_freedom(self.parameters)?,
        };
        let variance = if is_known {
            sampling.mean_weight()
        } else {
            self.variance()
        };
        let curvature = self.hat.root();
        let classical = &curvature * Scale(variance.sqrt());
        let refitted = match sampling.dependence() {
            Dependence::Replicated(replicates) if is_optimum => {
                self.refitted_root(family, replicates)?
            }
            _ => None,
        };
        if refitted.is_some() {
            se = Se::Replicates;
        }
        let (root, lags) = match (refitted, se) {
            (Some(root), _) => (root, None),
            (_, Se::Classical | Se::Quasi) => (classical.clone(), None),
            (_, Se::Hac) => self.newey_west(lags)?,
            _ => (self.robust_root(se)?, None),
        };
        let method = Note::Errors {
            se,
            clusters: sampling.cluster_count(),
            lags,
            draws: None,
            spread: false,
        };
        Ok(Covariance {
            floor: (se != Se::Classical).then(|| classical * Scale(DEGENERATE)),
            ..Covariance::new(root, Some(curvature), df, method)
        })
    }

    fn newey_west(&self, lags: Option<usize>) -> Result<(Mat<f64>, Option<usize>)> {
        let labels = self.sample.sampling.periods();
        let periods = self.sample.sampling.distinct(&labels);
        let lags = lags.unwrap_or((4.0 * (periods as f64 / 100.0).powf(2.0 / 9.0)) as usize);
        refuse_unless(lags + 1 < periods, Note::TooFewPeriods { periods, lags })?;
        let dependence = Dependence::Serial {
            periods: &labels,
            lags,
        };
        Ok((
            self.hat
                .sandwich(&self.hat.weighted(&self.residuals), dependence)?,
            Some(lags),
        ))
    }

    fn robust_root(&self, se: Se) -> Result<Mat<f64>> {
        let (sampling, dependence) = (&self.sample.sampling, self.sample.sampling.dependence());
        let scores = match (dependence, se) {
            (Dependence::Independent, Se::Hc0 | Se::Hc1) => self.independent_scores(0.0)?,
            (Dependence::Independent, Se::Hc2) => self.independent_scores(0.5)?,
            (Dependence::Independent, Se::Hc3) => self.independent_scores(1.0)?,
            _ => {
                require(!matches!(se, Se::Hc2 | Se::Hc3), || {
                    format!("{se:?} does not apply here")
                })?;
                self.hat.weighted(&self.residuals).into_owned()
            }
        };
        let factor = sampling.small_sample_factor((se == Se::Hc1).then_some(self.parameters));
        Ok(self.hat.sandwich(&scores, dependence)? * Scale(factor.sqrt()))
    }

    /// One score whose square is the sum of the squared scores of a row's independent copies.
    pub(crate) fn score(&self, row: usize, error: f64) -> f64 {
        self.copies(row).sqrt() * self.precision(row) * error
    }

    /// Residuals are enlarged by this `power` of what their leverage takes from them.
    fn independent_scores(&self, power: f64) -> Result<Vec<f64>> {
        // The spread of one row's error, whatever the scale of the weights.
        let total_weight: f64 = (0..self.sample.rows())
            .map(|i| self.projection.weight(i))
            .sum();
        let spread = (self.variance() * self.size() / total_weight).sqrt();
        let enlarge = |left: f64| if power == 1.0 { left } else { left.powf(power) };
        let mut scores = Vec::with_capacity(self.residuals.len());
        for (row, &residual) in self.residuals.iter().enumerate() {
            let mut error = residual;
            if power > 0.0 || residual.abs() < NO_RESIDUAL * spread {
                let leverage = self.leverage(row)?;
                // The fit passes through such a row, so its residual of 0 says nothing of its error.
                error = match leverage < 1.0 {
                    true => residual / enlarge(1.0 - leverage),
                    false => spread,
                };
            }
            scores.push(self.score(row, error));
        }
        Ok(scores)
    }
}
