//! Least squares on a coded design: the fit, its covariances and the checks of its assumptions.
//!
//! A [`Projection`] depends on the design and the weights alone, so quantile and logistic fits use
//! it too. A covariance is handed out as a *root* `L` with `V = LL'`: the variance `|L'x|²` of a
//! prediction then keeps its digits where `x'Vx` would cancel, as for a predictor near 1e9.

mod checks;
mod collinearity;
mod covariance;
mod extended;
mod factorize;
mod fit;
mod hypothesis;
mod influence;
mod projection;
mod sandwich;
#[cfg(test)]
mod tests;

pub use checks::{Check, Shape};
pub use covariance::Correction;
pub use factorize::Route;
pub use fit::Fit;
pub use hypothesis::wald;
pub use influence::Influence;
pub use projection::{Projection, squared_norms};
pub use sandwich::Dependence;
