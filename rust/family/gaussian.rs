//! Squared error, for the mean.

use serde::Deserialize;

use super::{Dispersion, Link, Row, Smooth};

#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Gaussian;

impl Smooth for Gaussian {
    fn at(&self, y: f64, mean: f64) -> Row {
        Row::canonical((y - mean).powi(2) / 2.0, y - mean, 1.0)
    }

    fn link(&self) -> Link {
        Link::Identity
    }

    fn admits(&self, _: f64) -> bool {
        true
    }

    fn saturated(&self, _: f64, _: f64, dispersion: f64) -> f64 {
        (std::f64::consts::TAU * dispersion).ln() / 2.0
    }

    fn dispersion(&self) -> Dispersion {
        Dispersion::Unknown
    }

    fn is_least_squares(&self) -> bool {
        true
    }
}
