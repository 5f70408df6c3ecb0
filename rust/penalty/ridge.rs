//! The ridge: `θ²` for each step. It smooths the effects and merges nothing.

use super::{Penalty, Step};

pub struct Ridge;

impl Penalty for Ridge {
    fn weight(&self, step: Step) -> f64 {
        step.scale * step.scale
    }

    fn power(&self) -> i32 {
        2
    }
}
