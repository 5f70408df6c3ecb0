//! The lasso: `|θ|` for each step, in the units of the data.

use super::{Penalty, Step};

pub struct Lasso;

impl Penalty for Lasso {
    fn weight(&self, step: Step) -> f64 {
        step.scale
    }
}
