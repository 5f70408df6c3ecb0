//! The ordfuse engine: regression on designs that keep their factors as level codes.
//!
//! A binding calls [`model`] and [`fused`]. Each module uses only those listed before it.
//! Everything runs on the calling thread unless it is started inside a [`numeric::threads::Workers`].

pub mod note;

pub mod error;

pub mod numeric;

pub mod design;

pub mod sample;

pub mod solve;

pub mod family;

pub mod penalty;

pub mod tuning;

pub mod settings;

pub mod inference;

pub mod diagnostics;

pub mod model;

pub mod select;

pub mod fused;

#[cfg(feature = "python")]
mod python;

pub use error::{Error, Result};
pub use note::Note;
