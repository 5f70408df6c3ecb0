//! The penalties on steps. `select` chooses λ.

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

/// What a penalty's weight may depend on, for one coefficient of a standardised column.
pub struct Step {
    /// The factor that turns the coefficient into the units of the data.
    pub scale: f64,
    /// The pilot fit's coefficient.
    pub pilot: f64,
    /// Under a grouped penalty, the number of steps of its predictor.
    pub group_size: usize,
    /// Under a grouped penalty, the pilot's `‖θ‖₂` of those steps, in the units of the data.
    pub pilot_norm: f64,
}

/// `λ · Σ weight · |coef|^power`, added to the mean loss.
pub trait Penalty: Sync {
    fn weight(&self, step: Step) -> f64;

    fn power(&self) -> i32 {
        1
    }

    /// For a concave penalty, its derivative as a share of the derivative at zero. `size` is
    /// `|θ|/t`, where `t` is the threshold below which the lasso sets a coefficient to zero.
    fn relative_slope(&self, _size: f64) -> Option<f64> {
        None
    }

    /// Whether the penalty is grouped: a sum over predictors of the norm of their weighted steps.
    fn is_grouped(&self) -> bool {
        false
    }

    /// Whether it sets steps to exactly zero.
    fn merges(&self) -> bool {
        self.power() == 1
    }

    /// The cost of a coefficient for the solvers, given `price = N·λ·weight`.
    fn cost(&self, price: f64) -> Cost {
        if self.merges() {
            Cost::l1(price)
        } else {
            Cost::ridge(price)
        }
    }
}
