//! A smooth family's covariance from a refit under each set of replicate weights.
//!
//! `solve::newton` cannot serve here: replicate weights may be negative, which leaves no loss to
//! search along. Plain Newton steps are enough, since each refit starts next to its optimum.

use faer::{Mat, Side};

use crate::error::{possible, refuse_unless};
use crate::family::Smooth;
use crate::numeric::factor::solved;
use crate::numeric::linalg::{add_scaled, largest_magnitude, matrix_times, transpose_times};
use crate::numeric::threads;
use crate::sample::Replicates;
use crate::solve::least_squares::Fit;
use crate::{Note, Result};

const MOST_STEPS: usize = 30;
/// Newton's method squares the error at each step, so after one this small nothing is left.
const SETTLED: f64 = 1e-6;
/// A replicate that keeps less than this share of the information on some direction has lost it.
const LOST: f64 = 1e-9;

/// `None` if some replicate has no finite estimate of some coefficient.
pub fn refitted_root(
    fit: &Fit,
    family: &dyn Smooth,
    replicates: &Replicates,
) -> Result<Option<Mat<f64>>> {
    let linear = fit.sample.design.times(&fit.coef);
    let deviations = threads::map_fits(0..replicates.count(), linear.len(), |replicate| {
        deviation(fit, family, &replicates.factors(replicate), linear.clone())
    });
    Ok(possible(deviations)?.map(|all| fit.projection.root() * replicates.root(all)))
}

/// How far these factors on the weights move the estimate, in the basis in which the full sample's
/// information is the identity. `linear` is the full sample's linear predictor.
fn deviation(
    fit: &Fit,
    family: &dyn Smooth,
    factors: &[f64],
    mut linear: Vec<f64>,
) -> Result<Vec<f64>> {
    let (design, basis) = (&fit.projection.standard, &fit.projection.factor.inverse);
    let mut moved = vec![0.0; basis.ncols()];
    for _ in 0..MOST_STEPS {
        let of_row = |(row, factor): (usize, &f64)| {
            let unit = family.of_row(&fit.sample, row, linear[row]);
            let weight = factor * fit.sample.weight(row);
            (weight * unit.score, weight * unit.curvature)
        };
        let (scores, curvatures): (Vec<_>, Vec<_>) = factors.iter().enumerate().map(of_row).unzip();
        let hessian = basis.transpose() * design.gram(Some(&curvatures)) * basis;
        let cholesky = hessian.llt(Side::Lower).map_err(|_| Note::Collinear)?;
        let pivots = cholesky.L().diagonal().column_vector();
        refuse_unless(pivots.iter().all(|x| x * x > LOST), Note::Collinear)?;
        let score = transpose_times(basis, &design.transpose_times(&scores));
        let step = solved(&cholesky, score);
        add_scaled(&mut moved, 1.0, &step);
        if family.is_least_squares() {
            return Ok(moved);
        }
        let change = design.times(&matrix_times(basis, &step));
        if largest_magnitude(&change) < SETTLED {
            return Ok(moved);
        }
        add_scaled(&mut linear, 1.0, &change);
    }
    Err(Note::NotConverged.into())
}
