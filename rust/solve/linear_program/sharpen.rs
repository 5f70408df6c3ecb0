//! Sharpens a guess by Newton steps on a band of rows.
//!
//! Residuals fill a band about evenly, so its Gram matrix over its width estimates the Hessian of
//! the expected loss, as in Powell's kernel estimator. A step costs two products, a tenth of an
//! interior point iteration, and a few steps leave only about `p` rows on the wrong side. Nothing
//! here needs to be right: the exact solve follows.

use std::sync::Arc;

use super::program::Program;
use crate::numeric::linalg::{add_scaled, dot, sum};
use crate::solve::quadratic::Quadratic;
use crate::solve::{Cost, Estimate, Minimize};
use crate::{Result, vectorized};

const MAX_STEPS: usize = 6;
/// When a step crosses this share of the band, the optimum is probably outside it.
const FAR_SHARE: f64 = 0.3;
/// Only a heap of ties lets one step cross much more than half.
const HEAP_SHARE: f64 = 0.6;

pub struct Guess {
    pub coef: Vec<f64>,
    pub residuals: Vec<f64>,
    /// How many rows changed sides in the last step.
    pub crossed: usize,
    /// The first step was so long that a new band is needed around its end.
    pub far: bool,
    duals: Vec<f64>,
    loss: f64,
}

impl Guess {
    fn at(program: &Program, coef: Vec<f64>) -> Self {
        let mut residuals = vec![0.0; program.rows()];
        program.residuals_into(&coef, &mut residuals);
        let mut duals = program.lower.clone();
        vectorized!(
            for ((dual, &upper), &r) in duals.iter_mut().zip(&program.upper).zip(&residuals) {
                *dual = if r > 0.0 { upper } else { *dual };
            }
        );
        Self {
            loss: dot(&duals, &residuals),
            crossed: program.rows(),
            far: false,
            coef,
            residuals,
            duals,
        }
    }
}

/// The guess after Newton steps from `start`, for as long as they lower the loss. `widths` says how
/// far from `start` the band reaches at each of the program's data rows.
pub fn sharpen(program: &Program, costs: &[Cost], start: &[f64], widths: &[f64]) -> Result<Guess> {
    let densities: Vec<f64> = (widths.iter().enumerate())
        .map(|(row, width)| (program.upper[row] - program.lower[row]) / (2.0 * width))
        .collect();
    let mut curvature = program.design.gram(Some(&densities));
    // A coefficient with no rows here must not fly off.
    let damping = 1e-6 * sum(&densities);
    (0..start.len()).for_each(|j| curvature[(j, j)] += damping);
    let hessian = Arc::new(curvature);
    let mut guess = Guess::at(program, start.to_vec());
    for round in 0..MAX_STEPS {
        let mut score = program.design.transpose_times(&guess.duals[..widths.len()]);
        add_scaled(&mut score, 1.0, &program.linear_term);
        let centre = Estimate {
            coef: guess.coef.clone(),
            loss: guess.loss,
            score,
        };
        let quadratic = Quadratic {
            centre,
            hessian: hessian.clone(),
        };
        let mut next = Guess::at(program, quadratic.minimize(costs, None)?.coef);
        next.crossed = (next.duals.iter().zip(&guess.duals))
            .filter(|(a, b)| a != b)
            .count();
        let share = next.crossed as f64 / widths.len() as f64;
        let gain_outside =
            dot(&program.linear_term, &next.coef) - dot(&program.linear_term, &guess.coef);
        if share > HEAP_SHARE || next.loss - gain_outside >= guess.loss {
            guess.crossed = next.crossed;
            break;
        }
        next.far = round == 0 && share > FAR_SHARE;
        guess = next;
        if guess.far || guess.crossed <= 2 * start.len() {
            break;
        }
    }
    Ok(guess)
}
