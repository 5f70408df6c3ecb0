//! The sandwich `H⁻¹ M H⁻¹` of a linear predictor, where `H = X'WX` is the information and `M` the
//! variance of the summed scores.
//!
//! `M` is computed in the basis in which `H` is the identity. There it is well conditioned whatever
//! the design.

use faer::{Mat, Side};

use super::variance::Scores;
use crate::numeric::linalg::{from_columns, transpose_times};
use crate::sample::Sampling;
use crate::solve::least_squares::{Projection, Route};
use crate::{Note, Result};

/// Row `i` has the score `by_row[i]·xᵢ`. With several `sets`, each one's stands below the last's.
pub struct LinearScores<'a> {
    pub information: &'a Projection,
    pub sets: &'a [&'a [f64]],
}

impl Scores for LinearScores<'_> {
    fn width(&self) -> usize {
        self.sets.len() * self.information.standard.columns()
    }

    #[inline]
    fn add(&self, row: usize, sum: &mut [f64]) {
        let design = &self.information.standard;
        for (sum, scores) in sum.chunks_mut(design.columns()).zip(self.sets) {
            design.add_codes(row, scores[row], sum);
        }
    }

    fn finish(&self, mut sums: Mat<f64>) -> Mat<f64> {
        let (design, basis) = (&self.information.standard, &self.information.factor.inverse);
        let (columns, rank) = basis.shape();
        for k in 0..sums.ncols() {
            let sets = sums.col_as_slice_mut(k).chunks_mut(columns);
            sets.for_each(|sum| design.codes_to_columns(sum));
        }
        let mut finished = Mat::zeros(self.sets.len() * rank, sums.ncols());
        for set in 0..self.sets.len() {
            let in_basis = basis.transpose() * sums.subrows(set * columns, columns);
            finished.subrows_mut(set * rank, rank).copy_from(in_basis);
        }
        finished
    }

    fn total(&self, factors: &[f64]) -> Vec<f64> {
        let (design, basis) = (&self.information.standard, &self.information.factor.inverse);
        let of_set = |scores: &&[f64]| {
            let scaled: Vec<f64> = factors.iter().zip(*scores).map(|(a, b)| a * b).collect();
            transpose_times(basis, &design.transpose_times(&scaled))
        };
        self.sets.iter().flat_map(of_set).collect()
    }

    fn squares(&self, factor: impl Fn(usize) -> f64) -> Option<Mat<f64>> {
        let [scores] = self.sets else { return None };
        let squares = (scores.iter().enumerate()).map(|(row, score)| factor(row) * score * score);
        gram_in_basis(self.information, Some(&squares.collect::<Vec<_>>()))
    }
}

/// `X'WX` for other `weights`. `None` where a Gram matrix would lose too many digits.
pub fn gram_in_basis(information: &Projection, weights: Option<&[f64]>) -> Option<Mat<f64>> {
    let basis = &information.factor.inverse;
    (information.route() == Route::Cholesky)
        .then(|| basis.transpose() * information.standard.gram(weights) * basis)
}

/// The root of the sandwich in which row `i` has the score `by_row[i]·xᵢ`.
pub fn sandwich(information: &Projection, by_row: &[f64], sampling: &Sampling) -> Result<Mat<f64>> {
    let sets = &[by_row];
    with_meat(
        information,
        &sampling.variance(&LinearScores { information, sets })?,
    )
}

/// The root of the sandwich, given `M`.
pub fn with_meat(information: &Projection, meat: &Mat<f64>) -> Result<Mat<f64>> {
    Ok(information.root() * root_of(meat)?)
}

/// A root with as many columns as `meat` has rank.
pub fn root_of(meat: &Mat<f64>) -> Result<Mat<f64>> {
    let size = meat.nrows();
    let eigen = (meat.self_adjoint_eigen(Side::Lower)).map_err(|_| Note::Collinear)?;
    let values = eigen.S().column_vector();
    // An eigenvalue below this is rounding, and would hide that few clusters leave `meat` singular.
    let floor = values.norm_max() * f64::EPSILON * (10 * size) as f64;
    let column = |k: usize| (eigen.U().col(k).iter().map(|u| u * values[k].sqrt())).collect();
    let kept = (0..size).filter(|&k| values[k] > floor);
    Ok(from_columns(size, kept.map(column)))
}
