//! Counts, for the logarithm of their mean.

use serde::Deserialize;
use statrs::function::gamma::ln_gamma;

use super::{Dispersion, Link, Row, Smooth};

#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Poisson;

impl Smooth for Poisson {
    fn at(&self, y: f64, log_mean: f64) -> Row {
        let mean = log_mean.exp();
        let excess = if y > 0.0 {
            y * (y.ln() - log_mean)
        } else {
            0.0
        };
        Row::canonical(excess - y + mean, y - mean, mean)
    }

    fn link(&self) -> Link {
        Link::Log
    }

    fn admits(&self, y: f64) -> bool {
        y >= 0.0
    }

    fn saturated(&self, y: f64, _: f64, _: f64) -> f64 {
        match y.fract() == 0.0 {
            true => y - y * y.max(1.0).ln() + ln_gamma(y + 1.0),
            false => f64::NAN,
        }
    }

    fn unbounded_side(&self, y: f64) -> f64 {
        -f64::from(y == 0.0)
    }

    fn dispersion(&self) -> Dispersion {
        Dispersion::Nominal
    }

    fn observations(&self, y: f64) -> f64 {
        y
    }
}
