//! A lasso that stops charging for large steps.

use super::{Penalty, Step};

/// The charge ends at this multiple of the threshold, as Fan and Li advise.
const SHAPE: f64 = 3.7;

pub struct Scad;

impl Penalty for Scad {
    fn weight(&self, step: Step) -> f64 {
        step.scale
    }

    fn relief(&self, thresholds: f64) -> Option<f64> {
        Some(((SHAPE - thresholds) / (SHAPE - 1.0)).clamp(0.0, 1.0))
    }
}
