//! Minimising a loss under costs. Each solver reaches the optimum or refuses.

pub mod cost;
pub mod least_squares;
mod lengths;
pub mod linear_program;
pub mod newton;
mod quadratic;
pub mod separation;

pub use cost::{Cost, Estimate, Minimize};
pub use quadratic::Quadratic;
