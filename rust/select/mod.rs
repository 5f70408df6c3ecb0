//! Finds the levels that have the same effect. `stages` lists how, and `tuning` has the constants.

mod candidate;
mod design_test;
mod fit_test;
mod min_rows;
mod predictive;
mod prune;
pub mod search;
mod separated;
mod stages;
pub mod submodel;
pub mod unmerged;
pub mod unordered;

pub use candidate::{Candidate, Known, Selection, common_refinement};
pub use fit_test::lack_of_fit;
pub use predictive::{Explored, explore};
pub use separated::join_separated;
pub use stages::choose;
