//! What a step costs. How λ is chosen is the business of `select`.

mod adaptive;
mod group;
mod lasso;
mod ridge;
mod scad;

pub use adaptive::Adaptive;
pub use group::Group;
pub use lasso::Lasso;
pub use ridge::Ridge;
pub use scad::Scad;

use crate::solve::Cost;

/// A penalised coefficient, on its standardised column.
pub struct Step {
    /// A coefficient of 1 in the given units.
    pub scale: f64,
    pub pilot: f64,
    /// If its predictor is kept whole: its steps, and the length of their pilot in the given units.
    pub in_predictor: usize,
    pub pilot_length: f64,
}

/// `λ · Σ weight · |coef|^power`, added to the mean loss.
pub trait Penalty: Sync {
    fn weight(&self, step: Step) -> f64;

    fn power(&self) -> i32 {
        1
    }

    /// For a concave penalty, the share of its weight that is left for a coefficient of this many
    /// times the size up to which the weight holds it at zero.
    fn relief(&self, _thresholds: f64) -> Option<f64> {
        None
    }

    /// Whether the sum is over predictors, of the length of their weighted steps.
    fn keeps_whole(&self) -> bool {
        false
    }

    /// Whether it sets steps to exactly zero.
    fn merges(&self) -> bool {
        self.power() == 1
    }

    fn cost(&self, price: f64) -> Cost {
        if self.merges() {
            Cost::l1(price)
        } else {
            Cost::ridge(price)
        }
    }
}
