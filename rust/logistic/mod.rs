//! Unpenalised logistic regression by Newton's method.

mod separation;

use std::sync::Arc;

use crate::error::require;
use crate::least_squares::{Fit, Projection};
use crate::linalg::{add_scaled, largest_magnitude};
use crate::sample::Sample;
use crate::threads::checkpoint;
use crate::{Error, Result};

const MAX_STEPS: usize = 100;
const MAX_HALVINGS: usize = 50;
/// Newton's steps square the error, so after one this small in the log odds only rounding is left.
const CONVERGED: f64 = 1e-7;
/// Keeps a row's working weight above zero, so that its working residual exists.
const LEAST_VARIANCE: f64 = 1e-100;

pub struct Logistic {
    /// The last Newton step, on the rows that are not separated. `None` if all are.
    pub fit: Option<Fit>,
    /// Rows whose outcome the predictors give without fail, so that their log odds are infinite.
    pub separated: Vec<bool>,
    /// The weighted sum of the log loss, which is half the deviance.
    pub loss: f64,
}

enum Outcome {
    Finite(Box<Fit>, f64),
    Separated(Vec<bool>),
}

/// Fits a response of zeros and ones. Under separation this is the limit that the likelihood
/// tends to: the fit to the other rows, which leaves some coefficients undetermined.
pub fn fit(sample: &Sample) -> Result<Logistic> {
    require(
        sample.response.iter().all(|&y| y == 0.0 || y == 1.0),
        || "a logistic fit needs a response of 0 and 1".into(),
    )?;
    let mut logistic = Logistic {
        fit: None,
        separated: vec![false; sample.rows()],
        loss: 0.0,
    };
    let mut rest = sample.clone();
    while rest.total_weight() > 0.0 {
        match newton(&rest)? {
            Outcome::Finite(fit, loss) => {
                (logistic.fit, logistic.loss) = (Some(*fit), loss);
                break;
            }
            Outcome::Separated(rows) => {
                for (known, &found) in logistic.separated.iter_mut().zip(&rows) {
                    *known |= found;
                }
                rest = rest.with_weights(separation::weights_without(&rest, &rows));
            }
        }
    }
    Ok(logistic)
}

fn newton(sample: &Sample) -> Result<Outcome> {
    let mut coef = vec![0.0; sample.design.columns()];
    let mut log_odds = vec![0.0; sample.rows()];
    let mut loss = log_loss(sample, &log_odds);
    let (mut converged, mut rank) = (false, None);
    for _ in 0..MAX_STEPS {
        checkpoint()?;
        let (weights, residuals) = working_rows(sample, &log_odds);
        let projection = Projection::new(&sample.design, Some(Arc::new(weights)))?;
        // A column whose rows all have probability 0 or 1 to the last digit would pass as aliased.
        if projection.rank() < *rank.get_or_insert(projection.rank()) {
            break;
        }
        if converged {
            let fit = Fit::assemble(sample.clone(), projection, coef, residuals);
            return Ok(Outcome::Finite(Box::new(fit), loss));
        }
        let (step, moves) = projection.fit_of(&residuals);
        if let Some(rows) = separation::separated_rows(sample, &moves)? {
            return Ok(Outcome::Separated(rows));
        }
        // A far-out row's log odds are large, and need only be right in proportion.
        let relative = |row: usize| match sample.weight(row) > 0.0 {
            true => moves[row] / (1.0 + log_odds[row].abs()),
            false => 0.0,
        };
        let changes: Vec<f64> = (0..sample.rows()).map(relative).collect();
        converged = largest_magnitude(&changes) < CONVERGED;
        for length in (0..MAX_HALVINGS).map(|halvings| 0.5f64.powi(halvings as i32)) {
            let mut trial = log_odds.clone();
            add_scaled(&mut trial, length, &moves);
            let trial_loss = log_loss(sample, &trial);
            // The slack lets the last steps through, whose gain is below the sum's rounding.
            if trial_loss <= loss * (1.0 + 1e-10) {
                add_scaled(&mut coef, length, &step);
                (log_odds, loss) = (trial, trial_loss);
                break;
            }
        }
    }
    Err(Error::Numerical(
        "the logistic fit did not converge: the predictors come close to giving the outcome \
         without fail, so use fewer of them or merge rare levels"
            .into(),
    ))
}

/// 1 for a success and -1 for a failure.
fn side(sample: &Sample, row: usize) -> f64 {
    2.0 * sample.response[row] - 1.0
}

fn log_loss(sample: &Sample, log_odds: &[f64]) -> f64 {
    let of_row = |(row, &eta): (usize, &f64)| {
        let against = -side(sample, row) * eta;
        sample.weight(row) * (against.max(0.0) + (-against.abs()).exp().ln_1p())
    };
    log_odds.iter().enumerate().map(of_row).sum()
}

/// The weights and response of the least-squares problem whose solution is the Newton step.
fn working_rows(sample: &Sample, log_odds: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let of_row = |(row, &eta): (usize, &f64)| {
        let side = side(sample, row);
        let (hit, miss) = (
            1.0 / (1.0 + (-side * eta).exp()),
            1.0 / (1.0 + (side * eta).exp()),
        );
        let variance = (hit * miss).max(LEAST_VARIANCE);
        (sample.weight(row) * variance, side * miss / variance)
    };
    log_odds.iter().enumerate().map(of_row).unzip()
}
