//! Cholesky factors of Gram matrices, and the one that faer lacks, which skips aliased columns.

use faer::linalg::solvers::{DenseSolveCore, Llt, Solve};
use faer::{ColMut, Mat, Side};

use super::linalg::{add_scaled, dot, submatrix};
use crate::{Note, Result};

/// What forming a Gram matrix may have lost of its diagonal.
const ROUNDING: f64 = 1e-14;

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

/// Keeps directions lost to rounding from moving. That alters the matrix, so this is only for a
/// step or a guess whose outcome the caller checks.
pub fn damped_cholesky(gram: Mat<f64>) -> Result<Llt<f64>> {
    with_ridges(gram, &[ROUNDING, 1e-11, 1e-7])
}

/// The inverse on the columns `used`, or a refusal if they are singular beyond rounding.
pub fn inverse_on(gram: &Mat<f64>, used: &[usize]) -> Result<Mat<f64>> {
    Ok(with_ridges(submatrix(gram, used), &[ROUNDING])?.inverse())
}

pub fn solved(factor: &Llt<f64>, mut right_side: Vec<f64>) -> Vec<f64> {
    factor.solve_in_place(ColMut::from_slice_mut(&mut right_side));
    right_side
}

/// A column is aliased when the earlier ones leave less than this share of its sum of squares.
const ALIASED_SHARE: f64 = 1e-12;

/// Which columns of a Gram matrix are combinations of earlier ones.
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
        // The pivot's rounding grows with the multiples of earlier columns that cancel in it.
        let (mut multiples, mut cancelled) = (vec![0.0; j], 0.0);
        for (k, earlier) in factor.iter().rev() {
            multiples[*k] = (earlier[j] - dot(&multiples[*k..], &earlier[*k..j])) / earlier[*k];
            cancelled += multiples[*k].powi(2) * gram[(*k, *k)];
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
