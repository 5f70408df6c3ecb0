//! Amounts with exact zeros, whose variance is a power of their mean, for the mean's logarithm.

use serde::Deserialize;

use super::{Dispersion, Link, Row, Smooth};

#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Tweedie {
    /// Strictly between 1 and 2.
    pub(super) power: f64,
}

impl Smooth for Tweedie {
    fn at(&self, y: f64, log_mean: f64) -> Row {
        let (a, b) = (1.0 - self.power, 2.0 - self.power);
        let expected = (b * log_mean).exp();
        // Most amounts are 0, and their mean may be so small that its negative power overflows.
        let (observed, constant) = match y > 0.0 {
            true => (y * (a * log_mean).exp(), y.powf(b) / (a * b)),
            false => (0.0, 0.0),
        };
        Row {
            loss: constant - observed / a + expected / b,
            score: observed - expected,
            curvature: b * expected - a * observed,
            information: expected,
        }
    }

    fn link(&self) -> Link {
        Link::Log
    }

    fn admits(&self, y: f64) -> bool {
        y >= 0.0
    }

    /// The density has no closed form.
    fn saturated(&self, _: f64, _: f64, _: f64) -> f64 {
        f64::NAN
    }

    fn unbounded_side(&self, y: f64) -> f64 {
        -f64::from(y == 0.0)
    }

    fn dispersion(&self) -> Dispersion {
        Dispersion::Unknown
    }
}
