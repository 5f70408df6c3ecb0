//! SCAD (Fan and Li): the lasso's slope λ up to a threshold `t`, falling linearly to 0 at `3.7·t`.

use super::{Penalty, Step};

/// Fan and Li's `a`, at the value that they advise.
const SHAPE: f64 = 3.7;

pub struct Scad;

impl Penalty for Scad {
    fn weight(&self, step: Step) -> f64 {
        step.scale
    }

    fn relative_slope(&self, size: f64) -> Option<f64> {
        Some(((SHAPE - size) / (SHAPE - 1.0)).clamp(0.0, 1.0))
    }
}
