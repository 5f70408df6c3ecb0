//! The check loss with its kink rounded off, so that Newton's method can shrink a quantile fit.
//!
//! It is the check loss of the response plus a little logistic noise. That also interpolates
//! between tied responses.

use super::{Dispersion, Link, Row, Smooth, hall_sheather, sparsity};
use crate::sample::{Sample, Ties};

/// The noise's scale, as a share of the window of residuals that gives the sparsity.
const SMOOTHING: f64 = 0.5;
/// This share of a row's curvature is that of an average row, or a thin level could have none.
const COMMON_SHARE: f64 = 0.2;

pub struct SmoothedCheck {
    tau: f64,
    /// The scale of the noise.
    scale: f64,
    /// The residuals' density at the quantile.
    density: f64,
}

impl SmoothedCheck {
    /// For the residuals of these coefficients. `ties` are those of the sample's response.
    pub fn around(sample: &Sample, tau: f64, coef: &[f64], ties: Option<&Ties>) -> Self {
        let size = sample.total_weight();
        let all = sample.weighed_residuals(coef);
        // Rows on a point mass, such as zero spending, would make the window vanish.
        let masses = ties.map_or_else(Vec::new, Ties::masses);
        let is_off_mass = |y: &f64| masses.iter().all(|mass| mass.value != *y);
        let others = (all.iter().zip(sample.response.iter())).filter(|row| is_off_mass(row.1));
        let mut others: Vec<_> = others.map(|row| *row.0).collect();
        let grid = ties.map_or(0.0, |ties| ties.quantile(tau).width);
        let found = sparsity(&mut others, tau, size).unwrap_or(0.0).max(grid);
        let sparsity = if found > 0.0 { found } else { 1.0 };
        Self {
            tau,
            scale: SMOOTHING * (hall_sheather(tau, size) * sparsity).max(grid / 2.0),
            density: 1.0 / sparsity,
        }
    }
}

impl Smooth for SmoothedCheck {
    fn at(&self, y: f64, linear: f64) -> Row {
        let residual = y - linear;
        let odds = (-residual.abs() / self.scale).exp();
        let across = odds / (1.0 + odds);
        let below = if residual < 0.0 { 1.0 - across } else { across };
        let loss = residual * (self.tau - f64::from(residual < 0.0)) + self.scale * odds.ln_1p();
        let kernel = across * (1.0 - across) / self.scale;
        let curvature = (1.0 - COMMON_SHARE) * kernel + COMMON_SHARE * self.density;
        Row::canonical(loss, self.tau - below, curvature)
    }

    fn link(&self) -> Link {
        Link::Identity
    }

    fn admits(&self, _: f64) -> bool {
        true
    }

    fn dispersion(&self) -> Dispersion {
        Dispersion::Unknown
    }

    fn saturated(&self, _: f64, _: f64, _: f64) -> f64 {
        f64::NAN
    }
}
