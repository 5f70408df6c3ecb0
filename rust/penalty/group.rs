//! The group lasso (Yuan and Lin): `√k·‖θ‖₂` on a predictor's `k` steps, which keeps or drops them
//! together. The adaptive form (Wang and Leng) divides by the pilot's `‖θ‖₂`.

use super::{Penalty, Step};

pub struct Group {
    pub adaptive: bool,
}

impl Penalty for Group {
    fn weight(&self, step: Step) -> f64 {
        let size = if self.adaptive { step.pilot_norm } else { 1.0 };
        step.scale * (step.group_size as f64).sqrt() / size
    }

    fn is_grouped(&self) -> bool {
        true
    }
}
