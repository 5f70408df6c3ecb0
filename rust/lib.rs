//! The ordfuse engine: regression on designs that keep their factors as level codes.
//!
//! Everything runs on the calling thread unless it is started inside a [`threads::Crew`].

pub mod design;
pub mod error;
pub mod least_squares;
pub mod linalg;
pub mod logistic;
pub mod sample;
pub mod threads;

#[cfg(feature = "python")]
mod python;

pub use error::{Error, Result};
