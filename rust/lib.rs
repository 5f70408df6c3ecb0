//! The ordfuse engine: regression on designs that keep their factors as level codes.
//!
//! Everything runs on the calling thread unless it is started inside a [`threads::Crew`].

pub mod cost;
pub mod design;
pub mod error;
pub mod fusion;
mod hash;
pub mod least_squares;
pub mod linalg;
pub mod logistic;
mod quadratic;
pub mod quantile;
pub mod sample;
mod standard;
pub mod threads;
mod wide;

#[cfg(feature = "python")]
mod python;

pub use error::{Error, Result};
