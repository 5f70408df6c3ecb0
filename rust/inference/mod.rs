//! How far an estimate can be trusted. Every family comes to one [`Covariance`].
//!
//! A loss gives its information and each row's score, and [`crate::sample::Sampling::variance`]
//! gives the variance of the summed scores under the design. The sandwich puts the two together.

mod cell_means;
pub mod cox;
pub mod credible;
pub mod estimates;
mod hypothesis;
pub mod pooling;
pub mod quantile;
mod replicates;
mod sandwich;
pub mod shrink;
pub mod smooth;
#[cfg(test)]
mod tests;
mod variance;

use faer::Mat;
use serde::Serialize;

pub use hypothesis::wald;
pub use sandwich::{root_of, sandwich, with_meat};

use crate::numeric::array;
use crate::numeric::linalg::{add_scaled, from_columns, side_by_side};
use crate::solve::least_squares::Projection;
use crate::{Note, Result};

/// A covariance `V` is held as a *root*, an `L` with `V = LL'`. Each matrix here has a row per
/// coefficient, which is zero where that is aliased.
#[derive(Debug, Clone, Serialize)]
pub struct Covariance {
    /// The root of the covariance within a table. For one table, that is the whole of it.
    #[serde(with = "array")]
    pub within: Mat<f64>,
    /// The root of the part between imputed tables, with a column for each; otherwise with none.
    #[serde(with = "array")]
    pub between: Mat<f64>,
    /// Of the t distribution, for a complete table; infinite for the normal.
    pub df: f64,
    pub method: Note,
    /// The root of the inverse information, up to a factor. The bootstrap has none.
    #[serde(with = "array")]
    pub bread: Option<Mat<f64>>,
    /// Columns `v` such that a combination `x` of the coefficients has no standard error if
    /// `|x'v| > 1`, since it rests on a thin level or on separated rows alone.
    #[serde(with = "array")]
    pub nonestimable: Mat<f64>,
    /// The root of a covariance below which a sandwich's standard error is zero but for rounding.
    #[serde(with = "array")]
    pub floor: Mat<f64>,
    /// On a tied response the rest describes the fit to the spread one. This is that fit less the
    /// estimate.
    #[serde(with = "array")]
    pub shift: Option<Vec<f64>>,
}

impl Covariance {
    pub fn new(root: Mat<f64>, df: f64, method: Note) -> Self {
        let none = Mat::zeros(root.nrows(), 0);
        Self {
            within: root,
            between: none.clone(),
            df,
            method,
            bread: None,
            nonestimable: none.clone(),
            floor: none,
            shift: None,
        }
    }

    /// The root of the whole covariance.
    pub fn root(&self) -> Mat<f64> {
        side_by_side(self.within.nrows(), [&self.within, &self.between])
    }

    /// Takes another `root`, whose last columns stand for the same tables as those of [`Self::root`].
    pub fn with_root(self, root: faer::MatRef<f64>) -> Self {
        let (within, between) = root.split_at_col(root.ncols() - self.between.ncols());
        Self {
            within: within.to_owned(),
            between: between.to_owned(),
            ..self
        }
    }

    /// Adds `vv'` for each of these vectors.
    pub fn widened(self, vectors: Vec<Vec<f64>>) -> Self {
        let added = from_columns(self.within.nrows(), vectors);
        Self {
            within: side_by_side(added.nrows(), [&added, &self.within]),
            ..self
        }
    }

    /// The coefficients that this is the covariance of, given the estimate.
    pub fn centres(&self, coef: &[f64]) -> Vec<f64> {
        let mut centres = coef.to_vec();
        (self.shift.iter()).for_each(|shift| add_scaled(&mut centres, 1.0, shift));
        centres
    }
}

/// The region within which a prediction is no extrapolation: the ellipsoid `|root'x|² ≤ reach` of
/// constant leverage through the farthest fitted row.
#[derive(Serialize)]
pub struct Extent {
    #[serde(with = "array")]
    pub root: Mat<f64>,
    pub reach: f64,
    /// Columns `v` such that a row `x` with `|x'v| > 1` leaves the span of the fitted ones.
    #[serde(with = "array")]
    pub dependencies: Mat<f64>,
}

impl Extent {
    pub fn of(projection: &Projection) -> Result<Self> {
        Ok(Self {
            root: projection.root(),
            reach: projection.largest_variance()?,
            dependencies: projection.dependencies(),
        })
    }
}
