//! The adaptive lasso (Zou): `|θ| / |pilot θ|`, so that clear steps are hardly shrunk.

use super::{Penalty, Step};

pub struct Adaptive;

impl Penalty for Adaptive {
    fn weight(&self, step: Step) -> f64 {
        1.0 / step.pilot.abs()
    }
}
