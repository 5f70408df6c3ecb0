//! Duan's smearing estimate, which takes a fitted mean of logarithms to a mean.

use super::{Pooled, Regression};
use crate::Result;
use crate::numeric::linalg::dot;

impl Pooled {
    /// The logarithm of the mean of the unlogged residuals, and its standard error. `unit` is the
    /// natural logarithm of the response's base.
    pub fn smearing(&self, unit: f64) -> Result<(f64, f64)> {
        let each = self.tables.map(&self.fits, |fit| smearing(fit, unit))?;
        if let [only] = each[..] {
            return Ok(only);
        }
        let (shifts, errors): (Vec<f64>, Vec<f64>) = each.into_iter().unzip();
        let tables = shifts.len() as f64;
        let mean = shifts.iter().sum::<f64>() / tables;
        let between = shifts.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / (tables - 1.0);
        let variance = dot(&errors, &errors) / tables + (1.0 + 1.0 / tables) * between;
        Ok((mean, variance.sqrt()))
    }
}

fn smearing(fit: &Regression, unit: f64) -> Result<(f64, f64)> {
    let sample = fit.frame.sample.without_zero_weights();
    let (sampling, residuals) = (&sample.sampling, sample.residuals(&fit.estimate.coef));
    // The largest residual is taken off before unlogging, so that nothing overflows.
    let top = residuals.iter().copied().fold(f64::MIN, f64::max);
    let ratios: Vec<f64> = residuals.iter().map(|x| (unit * (x - top)).exp()).collect();
    let total_weight = sampling.total_weight();
    let mean = dot(&ratios, &sampling.weights_or_ones()) / total_weight;
    let influence = |row: usize| {
        // The residual itself is taken off, since the fit's own interval already has its part.
        let of_one = (ratios[row] / mean - 1.0) / unit - residuals[row];
        sample.weight(row) / total_weight * of_one
    };
    let influences = (0..sample.rows()).map(influence).collect();
    let variance = sampling.variance_of_estimate(influences, None)?;
    Ok((top + mean.ln() / unit, variance.sqrt()))
}
