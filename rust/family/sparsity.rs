//! The sparsity `1 / f(F⁻¹(τ))`: the scale on which the check loss is a log-likelihood.

use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use crate::numeric::quantile::quantiles;

/// Hall and Sheather's bandwidth, in probability, for 95% intervals from `size` rows.
pub fn hall_sheather(tau: f64, size: f64) -> f64 {
    let normal = Normal::standard();
    let x = normal.inverse_cdf(tau);
    let shape = 1.5 * normal.pdf(x).powi(2) / (2.0 * x * x + 1.0);
    (normal.inverse_cdf(0.975).powi(2) * shape / size).cbrt()
}

/// A difference quotient of `(residual, weight)` pairs around the fit, from `size` rows in effect.
///
/// The interpolated rows must be left out. `None` if the residuals do not vary.
pub fn sparsity(residuals: &mut [(f64, f64)], tau: f64, size: f64) -> Option<f64> {
    let mut bandwidth = hall_sheather(tau, size.max(1.0));
    while !residuals.is_empty() && bandwidth < 2.0 {
        // The window stops short of the extremes, where one wild row would decide it.
        let margin = tau.min(1.0 - tau) / (4.0 + 40.0 * bandwidth.powi(4));
        let low = (tau - bandwidth).max(margin);
        let high = (tau + bandwidth).min(1.0 - margin);
        let ends = quantiles(residuals, &[low, high]);
        let width = ends[1] - ends[0];
        if width > 0.0 {
            return Some(width / (high - low));
        }
        bandwidth *= 2.0;
    }
    None
}
