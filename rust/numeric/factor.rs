//! Cholesky factors of Gram matrices, and the search for aliased columns.

use faer::linalg::solvers::{DenseSolveCore, Llt, Solve};
use faer::{ColMut, Mat, Side};

use super::linalg::{add_scaled, dot, submatrix};
use crate::{Note, Result};

/// The share of its diagonal by which rounding may have changed a Gram matrix.
const ROUNDING: f64 = 1e-14;

/// The Cholesky factor, after raising the diagonal by each share in `ridges` until there is one.
fn with_ridges(mut gram: Mat<f64>, ridges: &[f64]) -> Result<Llt<f64>> {
    for ridge in ridges {
        for j in 0..gram.ncols() {
            gram[(j, j)] += ridge * gram[(j, j)] + 1e-200;
        }
        if let Ok(factor) = gram.llt(Side::Lower) {
            return Ok(factor);
        }
    }
    Err(Note::Collinear.into())
}

/// The Cholesky factor with a small ridge, so that a singular matrix has one too. That alters the
/// matrix, so this is only for a step or a guess whose outcome the caller checks.
pub fn damped_cholesky(gram: Mat<f64>) -> Result<Llt<f64>> {
    with_ridges(gram, &[ROUNDING, 1e-11, 1e-7])
}

/// The inverse of the submatrix of the columns `used`. Refuses if it is singular beyond rounding.
pub fn inverse_on(gram: &Mat<f64>, used: &[usize]) -> Result<Mat<f64>> {
    Ok(with_ridges(submatrix(gram, used), &[ROUNDING])?.inverse())
}

/// The `x` with `Ax = right_side`, given the Cholesky factor of `A`.
pub fn solved(factor: &Llt<f64>, mut right_side: Vec<f64>) -> Vec<f64> {
    factor.solve_in_place(ColMut::from_slice_mut(&mut right_side));
    right_side
}

/// A column is aliased when the earlier ones leave less than this share of its sum of squares.
const ALIASED_SHARE: f64 = 1e-12;

/// Flags the columns of a Gram matrix that are combinations of earlier ones, by a Cholesky
/// factorisation in column order that skips each column whose pivot is negligible.
pub fn aliased_columns(gram: &Mat<f64>) -> Result<Vec<bool>> {
    let size = gram.ncols();
    let clearly_independent =
        |factor: faer::MatRef<f64>| (0..size).all(|j| factor[(j, j)].powi(2) > 1e-6 * gram[(j, j)]);
    let mut aliased = vec![false; size];
    if (gram.llt(Side::Lower)).is_ok_and(|cholesky| clearly_independent(cholesky.L())) {
        return Ok(aliased);
    }
    // Each column of the factor so far, with the position of its pivot.
    let mut factor: Vec<(usize, Vec<f64>)> = Vec::new();
    for j in 0..size {
        crate::numeric::threads::checkpoint()?;
        let mut column = gram.col_as_slice(j).to_vec();
        for (_, earlier) in &factor {
            add_scaled(&mut column[j..], -earlier[j], &earlier[j..]);
        }
        // The pivot's rounding error grows with the coefficients of column `j` on the earlier ones.
        let (mut coef, mut cancelled) = (vec![0.0; j], 0.0);
        for (k, earlier) in factor.iter().rev() {
            coef[*k] = (earlier[j] - dot(&coef[*k..], &earlier[*k..j])) / earlier[*k];
            cancelled += coef[*k].powi(2) * gram[(*k, *k)];
        }
        if column[j] > ALIASED_SHARE * gram[(j, j)] + 1e-14 * cancelled {
            let root = column[j].sqrt();
            factor.push((j, column.iter().map(|value| value / root).collect()));
        } else {
            aliased[j] = true;
        }
    }
    Ok(aliased)
}
