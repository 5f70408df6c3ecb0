//! Positive amounts whose spread grows with their mean, such as costs, for the mean's logarithm.

use statrs::function::gamma::ln_gamma;

use super::{Dispersion, Row, Smooth};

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

    fn mean(&self, log_mean: f64) -> f64 {
        log_mean.exp()
    }

    fn link(&self, mean: f64) -> f64 {
        mean.ln()
    }

    fn admits(&self, y: f64) -> bool {
        y > 0.0
    }

    fn saturated(&self, y: f64, _: f64, dispersion: f64) -> f64 {
        let shape = 1.0 / dispersion;
        ln_gamma(shape) - shape * shape.ln() + shape + y.ln()
    }

    fn escape(&self, _: f64) -> f64 {
        0.0
    }

    fn dispersion(&self) -> Dispersion {
        Dispersion::Unknown
    }
}
