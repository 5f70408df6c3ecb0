//! Covariances from replicate weights.

use faer::{Mat, Side};

use crate::Note;
use crate::Result;
use crate::error::{possible, refuse_unless};
use crate::family::Smooth;
use crate::numeric::factor::solved;
use crate::numeric::linalg::{add_scaled, largest_magnitude, matrix_times, transpose_times};
use crate::numeric::threads;
use crate::sample::Replicates;
use crate::solve::least_squares::{Fit, Projection, from_columns};

const MOST_STEPS: usize = 30;
/// Newton's method squares the error at each step, so after one this small nothing is left.
const SETTLED: f64 = 1e-6;
/// A replicate that keeps less than this share of the information on some direction has lost it.
const LOST: f64 = 1e-9;

impl Replicates {
    /// The root of the scaled sum of squares of the replicates' `deviations` from the estimate.
    fn root(&self, mut deviations: Vec<Vec<f64>>, len: usize) -> Mat<f64> {
        let counted = self.scales.iter().filter(|&&scale| scale > 0.0).count() as f64;
        let mut centre = vec![0.0; len];
        for (deviation, &scale) in deviations.iter().zip(&self.scales) {
            if scale > 0.0 && !self.about_estimate {
                add_scaled(&mut centre, 1.0 / counted, deviation);
            }
        }
        for (deviation, scale) in deviations.iter_mut().zip(&self.scales) {
            add_scaled(deviation, -1.0, &centre);
            deviation.iter_mut().for_each(|x| *x *= scale.sqrt());
        }
        from_columns(len, deviations)
    }
}

impl Projection {
    /// In the orthonormal basis, the variance of the summed `scores`. No refit is needed, which
    /// for a quantile would not be valid under the jackknife.
    pub(super) fn replicated_meat(
        &self,
        scores: &[&[f64]],
        replicates: &Replicates,
    ) -> Result<Mat<f64>> {
        let change = |replicate: usize| {
            let factors = replicates.factors(replicate);
            let of_set = |scores: &&[f64]| {
                let changes: Vec<f64> = (factors.iter().zip(*scores))
                    .map(|(by, score)| (by - 1.0) * score)
                    .collect();
                transpose_times(
                    &self.factor.inverse,
                    &self.standard.transpose_times(&changes),
                )
            };
            Ok(scores.iter().flat_map(of_set).collect())
        };
        let changes = threads::map_whole(0..replicates.count(), self.rows(), change)?;
        let root = replicates.root(changes, scores.len() * self.rank());
        Ok(&root * root.transpose())
    }
}

impl Fit {
    /// The covariance's root from a refit under each replicate, or `None` if one of them has no
    /// finite estimate of some coefficient.
    pub(super) fn refitted_root(
        &self,
        family: &dyn Smooth,
        replicates: &Replicates,
    ) -> Result<Option<Mat<f64>>> {
        let linear = self.sample.design.times(&self.coef);
        let refit = |replicate| self.refit(family, &replicates.factors(replicate), linear.clone());
        let moves = possible(threads::map_whole(
            0..replicates.count(),
            linear.len(),
            refit,
        ))?;
        Ok(moves
            .map(|moves| self.projection.root() * replicates.root(moves, self.projection.rank())))
    }

    /// How far these factors on the weights move the estimate, in the orthonormal basis. There the
    /// curvature is near the identity, and negative weights do no harm.
    fn refit(
        &self,
        family: &dyn Smooth,
        factors: &[f64],
        mut linear: Vec<f64>,
    ) -> Result<Vec<f64>> {
        let (design, basis) = (&self.projection.standard, &self.projection.factor.inverse);
        let mut moved = vec![0.0; basis.ncols()];
        for _ in 0..MOST_STEPS {
            let of_row = |(row, factor): (usize, &f64)| {
                let (at, weight) = (
                    family.of_row(&self.sample, row, linear[row]),
                    factor * self.sample.weight(row),
                );
                (weight * at.score, weight * at.curvature)
            };
            let (scores, curvatures): (Vec<f64>, Vec<f64>) =
                factors.iter().enumerate().map(of_row).unzip();
            let curvature = basis.transpose() * design.gram(Some(&curvatures)) * basis;
            let cholesky = curvature.llt(Side::Lower).map_err(|_| Note::Collinear)?;
            refuse_unless(
                cholesky
                    .L()
                    .diagonal()
                    .column_vector()
                    .iter()
                    .all(|x| x * x > LOST),
                Note::Collinear,
            )?;
            let step = solved(
                &cholesky,
                transpose_times(basis, &design.transpose_times(&scores)),
            );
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
}
