//! Sandwich covariances `(X'WX)⁻¹ M (X'WX)⁻¹`, for any loss that gives each row a score.

use std::borrow::Cow;
use std::collections::VecDeque;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par, Side};

use crate::numeric::linalg::add_scaled;
use crate::numeric::threads::checkpoint;
use crate::sample::{Dependence, Strata};
use crate::solve::least_squares::{Projection, Route, from_columns};
use crate::{Note, Result};

/// Sums of scores that are multiplied at a time.
const BATCH: usize = 256;
/// Sums that are held at a time, unless that would take more passes over the rows than this.
const MOST_CELLS: usize = 1 << 21;
const MOST_PASSES: usize = 64;

/// `Σ uu'` in the orthonormal basis, where it is well conditioned whatever the design. With
/// several `sets` of scores, `u` has the sum of each below that of the last.
struct Meat<'a> {
    inverse: &'a Mat<f64>,
    batch: Mat<f64>,
    waiting: usize,
    total: Mat<f64>,
}

impl<'a> Meat<'a> {
    fn new(inverse: &'a Mat<f64>, sets: usize) -> Self {
        Self {
            inverse,
            batch: Mat::zeros(sets * inverse.nrows(), BATCH),
            waiting: 0,
            total: Mat::zeros(sets * inverse.ncols(), sets * inverse.ncols()),
        }
    }

    fn add(&mut self, sum: &[f64], factor: f64) -> Result<()> {
        let (column, root) = (self.batch.col_as_slice_mut(self.waiting), factor.sqrt());
        column
            .iter_mut()
            .zip(sum)
            .for_each(|(own, x)| *own = root * x);
        self.waiting += 1;
        if self.waiting == BATCH {
            self.flush();
            checkpoint()?;
        }
        Ok(())
    }

    fn finish(mut self) -> Mat<f64> {
        self.flush();
        self.total
    }

    fn flush(&mut self) {
        let (columns, rank) = self.inverse.shape();
        let mut whitened = Mat::zeros(self.total.nrows(), self.waiting);
        for set in 0..self.batch.nrows() / columns {
            let sums = self
                .batch
                .submatrix(set * columns, 0, columns, self.waiting);
            let own = whitened.subrows_mut(set * rank, rank);
            matmul(
                own,
                Accum::Replace,
                self.inverse.transpose(),
                sums,
                1.0,
                Par::Seq,
            );
        }
        let transposed = whitened.transpose();
        matmul(
            &mut self.total,
            Accum::Add,
            &whitened,
            transposed,
            1.0,
            Par::Seq,
        );
        self.waiting = 0;
    }
}

impl Projection {
    /// The root of the sandwich in which row `i` adds `scores[i] * x` to the estimating equations.
    /// It has no small-sample factor.
    pub fn sandwich(&self, scores: &[f64], dependence: Dependence) -> Result<Mat<f64>> {
        Ok(self.root() * self.meat_root(&[scores], dependence)?)
    }

    /// The same for independent rows whose scores are all 1.
    pub fn even_sandwich(&self) -> Result<Mat<f64>> {
        if self.route() == Route::Qr {
            return self.sandwich(&vec![1.0; self.rows()], Dependence::Independent);
        }
        let inverse = &self.factor.inverse;
        Ok(self.root()
            * Self::root_of(&(inverse.transpose() * self.standard.gram(None) * inverse))?)
    }

    /// The root of the variance of the summed scores of one set or several, in the orthonormal basis.
    pub fn meat_root(&self, scores: &[&[f64]], dependence: Dependence) -> Result<Mat<f64>> {
        Self::root_of(&self.meat(scores, dependence)?)
    }

    fn root_of(meat: &Mat<f64>) -> Result<Mat<f64>> {
        let rank = meat.nrows();
        let eigen = (meat.self_adjoint_eigen(Side::Lower)).map_err(|_| Note::Collinear)?;
        let values = eigen.S().column_vector();
        // What is below this is rounding, and would hide that few clusters leave the meat singular.
        let floor = values.norm_max() * f64::EPSILON * (10 * rank) as f64;
        let direction =
            |k: usize| (eigen.U().col(k).iter().map(|u| u * values[k].sqrt())).collect();
        Ok(from_columns(
            rank,
            (0..rank).filter(|&k| values[k] > floor).map(direction),
        ))
    }

    /// Visits, in order, each label that has weight: one of its rows, and its sum of `score * x`.
    /// Rows are read in their own order, which is much the fastest, for as many labels as fit.
    fn for_sums(
        &self,
        scores: &[&[f64]],
        labels: &[usize],
        mut visit: impl FnMut(usize, &[f64]) -> Result<()>,
    ) -> Result<()> {
        let (columns, count) = (
            scores.len() * self.standard.columns(),
            labels.iter().max().map_or(0, |top| top + 1),
        );
        let at_once = (MOST_CELLS / columns)
            .max(count.div_ceil(MOST_PASSES))
            .min(count)
            .max(1);
        for first in (0..count).step_by(at_once) {
            let (mut sums, mut members) = (vec![0.0; at_once * columns], vec![None; at_once]);
            for (row, label) in labels
                .iter()
                .map(|label| label.wrapping_sub(first))
                .enumerate()
            {
                if label < at_once && self.weight(row) > 0.0 {
                    let sets = sums[label * columns..].chunks_mut(self.standard.columns());
                    (sets.zip(scores))
                        .for_each(|(sum, own)| self.standard.add_codes(row, own[row], sum));
                    members[label] = Some(row);
                }
            }
            for (sum, member) in sums.chunks_mut(columns).zip(members) {
                (sum.chunks_mut(self.standard.columns()))
                    .for_each(|own| self.standard.codes_to_columns(own));
                member.map_or(Ok(()), |row| visit(row, sum))?;
            }
        }
        Ok(())
    }

    /// `Σ uu'` over units, which are rows unless they are `clusters`. Within `strata`, the squares are
    /// about each one's mean, in which a unit without rows has a sum of zero.
    fn squares(
        &self,
        scores: &[&[f64]],
        clusters: Option<&[usize]>,
        strata: Option<&Strata>,
    ) -> Result<Mat<f64>> {
        let (design, inverse) = (&self.standard, &self.factor.inverse);
        let factor = |row: usize| strata.map_or(1.0, |own| own.factor(own.of_row[row]));
        let mut totals = vec![
            vec![0.0; scores.len() * design.columns()];
            strata.map_or(0, |own| own.units.len())
        ];
        let mut meat = Meat::new(inverse, scores.len());
        if let [scores] = scores
            && clusters.is_none()
            && self.route() == Route::Cholesky
        {
            let squares: Vec<f64> = scores
                .iter()
                .enumerate()
                .map(|(row, score)| factor(row) * score * score)
                .collect();
            meat.total = inverse.transpose() * design.gram(Some(&squares)) * inverse;
            for (row, &stratum) in strata.iter().flat_map(|own| own.of_row.iter().enumerate()) {
                design.add_row(row, scores[row], &mut totals[stratum]);
            }
        } else {
            let labels = clusters.map_or_else(|| (0..self.rows()).collect(), Cow::Borrowed);
            self.for_sums(scores, &labels, |row, sum| {
                strata.inspect(|own| add_scaled(&mut totals[own.of_row[row]], 1.0, sum));
                meat.add(sum, factor(row))
            })?;
        }
        let mut means = Meat::new(inverse, scores.len());
        for (own, (stratum, total)) in strata.iter().cycle().zip(totals.iter().enumerate()) {
            means.add(total, own.factor(stratum) * own.centring(stratum))?;
        }
        Ok(meat.finish() - means.finish())
    }

    fn meat(&self, scores: &[&[f64]], dependence: Dependence) -> Result<Mat<f64>> {
        match dependence {
            Dependence::Independent => self.squares(scores, None, None),
            Dependence::Clusters(labels) => self.squares(scores, Some(labels), None),
            Dependence::Stratified(strata, clusters) => {
                self.squares(scores, clusters, Some(strata))
            }
            Dependence::Replicated(replicates) => self.replicated_meat(scores, replicates),
            Dependence::Serial { periods, lags } => self.serial_meat(scores, periods, lags),
        }
    }

    /// Two periods k apart share `lags + 1 - k` windows, which is Newey and West's weight.
    fn serial_meat(&self, scores: &[&[f64]], periods: &[usize], lags: usize) -> Result<Mat<f64>> {
        let (mut meat, nothing) = (
            Meat::new(&self.factor.inverse, scores.len()),
            vec![0.0; scores.len() * self.standard.columns()],
        );
        let (mut window, mut members) = (nothing.clone(), VecDeque::<Vec<f64>>::new());
        let mut slide = |_, sum: &[f64]| {
            if members.len() > lags {
                add_scaled(
                    &mut window,
                    -1.0,
                    &members.pop_front().expect("the window is full"),
                );
            }
            add_scaled(&mut window, 1.0, sum);
            members.push_back(sum.to_vec());
            meat.add(&window, 1.0 / (lags + 1) as f64)
        };
        self.for_sums(scores, periods, &mut slide)?;
        (0..lags).try_for_each(|_| slide(0, &nothing))?;
        Ok(meat.finish())
    }
}
