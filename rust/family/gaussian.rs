//! Squared error, for the mean.

use super::{Row, Smooth};

pub struct Gaussian;

impl Smooth for Gaussian {
    fn at(&self, y: f64, mean: f64) -> Row {
        Row {
            loss: (y - mean).powi(2) / 2.0,
            pull: y - mean,
            curvature: 1.0,
        }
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

    fn saturated(&self, _: f64) -> f64 {
        std::f64::consts::TAU.ln() / 2.0
    }

    fn escape(&self, _: f64) -> f64 {
        0.0
    }

    fn is_least_squares(&self) -> bool {
        true
    }
}
