//! Exact quantile regression, with case weights and a cost on each coefficient.
//!
//! [`Solver`] collapses equal rows, standardises, and chooses the columns. `preprocess` chooses the
//! rows. `interior`, `crossover` and `simplex` then find the optimal vertex, or for a group lasso
//! `groups` finds the optimum. A fit is returned only if it passes its `certificate`.
//!
//! Of several optima, the one with the lowest mean fitted value is returned, and of those the
//! lexicographically least.

mod band;
mod certificate;
mod cone;
mod crossover;
mod groups;
mod interior;
mod preprocess;
mod problem;
mod program;
mod quantiles;
mod sharpen;
mod simplex;
mod solver;
#[cfg(test)]
mod tests;

pub use solver::Solver;

use crate::Result;
use crate::error::require;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// The simplex on small programs, the interior point on large ones. All end at the same vertex.
    Auto,
    Simplex,
    Interior,
}

#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub method: Method,
    /// Collapse equal rows and preprocess, where that saves time.
    pub shortcuts: bool,
    /// Centre the response and numeric columns. Turn it off to put a cost on the intercept.
    pub centre: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            method: Method::Auto,
            shortcuts: true,
            centre: true,
        }
    }
}

/// The solvers and fast paths that produced a fit.
#[derive(Debug, Clone, Copy, Default, serde::Serialize)]
pub struct Route {
    pub collapsed: bool,
    pub preprocessed: bool,
    pub sharpened: bool,
    pub warm: bool,
    pub interior: bool,
    pub simplex: bool,
}

/// A vertex that has been proved optimal.
#[derive(Debug, Clone)]
pub struct Fit {
    /// Zero where aliased.
    pub coef: Vec<f64>,
    pub aliased: Vec<bool>,
    /// The weighted sum of the check loss, without the costs.
    pub loss: f64,
    /// The score `X'd` of the dual solution `d`, on every column, the excluded ones too.
    pub score: Vec<f64>,
    pub route: Route,
}

pub fn require_quantile(tau: f64) -> Result<()> {
    require(
        tau > 0.0 && tau < 1.0,
        format_args!("tau must lie strictly between 0 and 1, not {tau}"),
    )
}
