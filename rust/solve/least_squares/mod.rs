//! Least squares on a coded design.
//!
//! A [`Projection`] depends on the design and the weights alone, so fits of every family use it. A
//! covariance is handed out as a *root* `L` with `V = LL'`: the variance `|L'x|²` of a prediction
//! then keeps its digits where `x'Vx` would cancel, as for a predictor near 1e9.

mod extended;
mod factorize;
mod fit;
mod projection;
#[cfg(test)]
mod tests;

pub use factorize::Route;
pub use fit::Fit;
pub use projection::{Projection, squared_norms};
