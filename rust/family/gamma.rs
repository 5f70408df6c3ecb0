//! Positive amounts whose spread grows with their mean, such as costs, for the mean's logarithm.

use serde::Deserialize;
use statrs::function::gamma::ln_gamma;

use super::{Dispersion, Link, Row, Smooth};

#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Gamma;

impl Smooth for Gamma {
    fn at(&self, y: f64, log_mean: f64) -> Row {
        let excess = y.ln() - log_mean;
        let score = excess.exp_m1();
        Row {
            loss: score - excess,
            score,
            curvature: score + 1.0,
            information: 1.0,
        }
    }

    fn link(&self) -> Link {
        Link::Log
    }

    fn admits(&self, y: f64) -> bool {
        y > 0.0
    }

    fn saturated(&self, y: f64, _: f64, dispersion: f64) -> f64 {
        let shape = 1.0 / dispersion;
        ln_gamma(shape) - shape * shape.ln() + shape + y.ln()
    }

    fn dispersion(&self) -> Dispersion {
        Dispersion::Unknown
    }
}
