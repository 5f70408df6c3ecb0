//! Arithmetic that knows nothing of regression.

pub mod array;
pub mod factor;
pub mod hash;
pub mod linalg;
pub mod quantile;
pub mod tails;
pub mod threads;
pub mod wide;
