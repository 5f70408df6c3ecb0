//! Squared error, for the mean.

use super::{Dispersion, Row, Smooth};

pub struct Gaussian;

impl Smooth for Gaussian {
    fn at(&self, y: f64, mean: f64) -> Row {
        Row::canonical((y - mean).powi(2) / 2.0, y - mean, 1.0)
    }

    fn mean(&self, linear: f64) -> f64 {
        linear
    }

    fn link(&self, mean: f64) -> f64 {
        mean
    }

    fn admits(&self, _: f64) -> bool {
        true
    }

    fn saturated(&self, _: f64, _: f64, dispersion: f64) -> f64 {
        (std::f64::consts::TAU * dispersion).ln() / 2.0
    }

    fn escape(&self, _: f64) -> f64 {
        0.0
    }

    fn dispersion(&self) -> Dispersion {
        Dispersion::Unknown
    }

    fn is_least_squares(&self) -> bool {
        true
    }
}
