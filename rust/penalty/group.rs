//! The length of a predictor's steps, times the root of their number (Yuan and Lin). It keeps or
//! drops them together. The adaptive form divides by the pilot's length (Wang and Leng).

use super::{Penalty, Step};

pub struct Group {
    pub adaptive: bool,
}

impl Penalty for Group {
    fn weight(&self, step: Step) -> f64 {
        let size = if self.adaptive {
            step.pilot_length
        } else {
            1.0
        };
        step.scale * (step.in_predictor as f64).sqrt() / size
    }

    fn keeps_whole(&self) -> bool {
        true
    }
}
