//! The first fit, which gives the adaptive weights and the scale of the noise.

use crate::Result;
use crate::model::problem::{Problem, Status};
use crate::numeric::factor::aliased_columns;
use crate::numeric::linalg::submatrix;
use crate::solve::Estimate;

pub struct Pilot {
    pub estimate: Estimate,
    /// It has a light penalty, since the unmerged model was not identified.
    pub penalized: bool,
    /// That was for want of rows.
    pub scarce: bool,
}

impl Pilot {
    /// A `start` near it saves time.
    pub fn fit(problem: &Problem, start: Option<&[f64]>) -> Result<Self> {
        let tuning = &problem.settings.tuning;
        let used: Vec<usize> = (0..problem.columns())
            .filter(|&j| problem.statuses[j] != Status::Excluded)
            .collect();
        let scarce = problem.observations < tuning.rows_per_column * used.len() as f64;
        let price = if scarce {
            tuning.scarce_price
        } else if aliased_columns(&submatrix(&problem.gram, &used))?.contains(&true) {
            tuning.collinear_price
        } else {
            0.0
        };
        let mut estimate = match price {
            0.0 => problem.loss.minimize(&problem.costs(|_| 0.0), start)?,
            _ => with_price(problem, price)?,
        };
        let diverges = !scarce && problem.loss.diverges(&estimate);
        if diverges {
            estimate = with_price(problem, tuning.diverging_price)?;
        }
        Ok(Self {
            estimate,
            penalized: price > 0.0 || diverges,
            scarce,
        })
    }
}

/// The lasso whose penalty on each step is `price` standard deviations of that step's score.
fn with_price(problem: &Problem, price: f64) -> Result<Estimate> {
    let null = problem
        .loss
        .minimize(&problem.costs(|_| f64::INFINITY), None)?;
    let variance = problem.loss.information(&null).score_variance;
    // Of two equal steps the later is slightly dearer, so it is the one left at zero.
    let dearer = |j: usize| 1.0 + 0.01 * j as f64 / problem.columns() as f64;
    let deviation = |j: usize| (variance * problem.variation(&problem.gram, j)).sqrt();
    let prices = |j: usize| match deviation(j) {
        0.0 => f64::INFINITY,
        deviation => price * deviation * dearer(j),
    };
    problem.loss.minimize(&problem.costs(prices), None)
}
