//! Minimising a loss under costs. Each solver reaches the optimum or refuses.

mod conic;
pub mod cost;
mod group_lasso;
pub mod least_squares;
pub mod linear_program;
pub mod newton;
mod quadratic;
pub mod separation;

pub use cost::{Cost, Estimate, Minimize};
pub use quadratic::Quadratic;
