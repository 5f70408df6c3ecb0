//! Sandwich covariances `(X'WX)⁻¹ M (X'WX)⁻¹`, for any loss that gives each row a score.

use std::borrow::Cow;
use std::collections::VecDeque;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par, Side};

use crate::numeric::linalg::add_scaled;
use crate::numeric::threads::checkpoint;
use crate::sample::{Dependence, Strata, rows_by_label};
use crate::solve::least_squares::{Projection, Route, from_columns};
use crate::{Note, Result};

/// Sums of scores that are multiplied at a time.
const BATCH: usize = 256;

/// `Σ uu'` in the orthonormal basis, where it is well conditioned whatever the design.
struct Meat<'a> {
    inverse: &'a Mat<f64>,
    batch: Mat<f64>,
    waiting: usize,
    total: Mat<f64>,
}

impl<'a> Meat<'a> {
    fn new(inverse: &'a Mat<f64>) -> Self {
        Self {
            inverse,
            batch: Mat::zeros(inverse.nrows(), BATCH),
            waiting: 0,
            total: Mat::zeros(inverse.ncols(), inverse.ncols()),
        }
    }

    fn add(&mut self, sum: &[f64]) -> Result<()> {
        (self.batch.col_as_slice_mut(self.waiting)).copy_from_slice(sum);
        self.waiting += 1;
        if self.waiting == BATCH {
            self.flush();
            checkpoint()?;
        }
        Ok(())
    }

    fn flush(&mut self) {
        let whitened = self.inverse.transpose() * self.batch.subcols(0, self.waiting);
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
        let (meat, rank) = (self.meat(scores, dependence)?, self.rank());
        let eigen = (meat.self_adjoint_eigen(Side::Lower)).map_err(|_| Note::Collinear)?;
        let values = eigen.S().column_vector();
        // What is below this is rounding, and would hide that few clusters leave the meat singular.
        let floor = values.norm_max() * f64::EPSILON * (10 * rank) as f64;
        let direction =
            |k: usize| (eigen.U().col(k).iter().map(|u| u * values[k].sqrt())).collect();
        let meat_root = from_columns(
            rank,
            (0..rank).filter(|&k| values[k] > floor).map(direction),
        );
        Ok(self.root() * meat_root)
    }

    fn sum_of(&self, scores: &[f64], rows: &[usize]) -> Vec<f64> {
        let mut sum = vec![0.0; self.standard.columns()];
        (rows.iter()).for_each(|&row| self.standard.add_row(row, scores[row], &mut sum));
        sum
    }

    /// Each unit's sum deviates from its stratum's mean. One that has no rows here has a sum of zero.
    fn stratified_meat(
        &self,
        scores: &[f64],
        strata: &Strata,
        clusters: Option<&[usize]>,
    ) -> Result<Mat<f64>> {
        let (inverse, of_row) = (&self.factor.inverse, &strata.of_row);
        let mut means = vec![vec![0.0; self.standard.columns()]; strata.units.len()];
        let mut meat = Meat::new(inverse);
        let scaled = |mut sum: Vec<f64>, square: f64| {
            sum.iter_mut().for_each(|x| *x *= square.max(0.0).sqrt());
            sum
        };
        if clusters.is_none() && self.route() == Route::Cholesky {
            let mut squares = Vec::with_capacity(scores.len());
            for (row, (&stratum, &score)) in of_row.iter().zip(scores).enumerate() {
                self.standard.add_row(row, score, &mut means[stratum]);
                squares.push(strata.factor(stratum) * score * score);
            }
            for (stratum, total) in means.into_iter().enumerate() {
                meat.add(&scaled(
                    total,
                    strata.factor(stratum) * strata.centring(stratum),
                ))?;
            }
            meat.flush();
            return Ok(
                inverse.transpose() * self.standard.gram(Some(&squares)) * inverse - meat.total,
            );
        }
        let labels = clusters.map_or_else(|| (0..scores.len()).collect(), Cow::Borrowed);
        let rows = rows_by_label(&labels, |row| self.weight(row) > 0.0);
        let mut units: Vec<&[usize]> = rows.chunk_by(|&a, &b| labels[a] == labels[b]).collect();
        units.sort_by_key(|rows| of_row[rows[0]]);
        for own in units.chunk_by(|a, b| of_row[a[0]] == of_row[b[0]]) {
            let (stratum, sums): (_, Vec<_>) = (
                of_row[own[0][0]],
                own.iter().map(|rows| self.sum_of(scores, rows)).collect(),
            );
            let (mean, factor) = (&mut means[stratum], strata.factor(stratum));
            sums.iter()
                .for_each(|sum| add_scaled(mean, strata.centring(stratum), sum));
            for mut sum in sums {
                add_scaled(&mut sum, -1.0, mean);
                meat.add(&scaled(sum, factor))?;
            }
            meat.add(&scaled(
                mean.clone(),
                factor * (strata.units[stratum] - own.len() as f64),
            ))?;
        }
        meat.flush();
        Ok(meat.total)
    }

    fn meat(&self, scores: &[f64], dependence: Dependence) -> Result<Mat<f64>> {
        let (design, inverse) = (&self.standard, &self.factor.inverse);
        let sum_of = |rows: &[usize]| self.sum_of(scores, rows);
        let mut meat = Meat::new(inverse);
        let (labels, lags) = match dependence {
            Dependence::Independent if self.route() == Route::Cholesky => {
                let squares: Vec<f64> = scores.iter().map(|score| score * score).collect();
                return Ok(inverse.transpose() * design.gram(Some(&squares)) * inverse);
            }
            Dependence::Independent => (&(0..scores.len()).collect::<Vec<_>>()[..], 0),
            Dependence::Clusters(labels) => (labels, 0),
            Dependence::Stratified(strata, clusters) => {
                return self.stratified_meat(scores, strata, clusters);
            }
            Dependence::Replicated(replicates) => return self.replicated_meat(scores, replicates),
            Dependence::Serial { periods, lags } => (periods, lags),
        };
        let rows = rows_by_label(labels, |row| self.weight(row) > 0.0);
        let sums = rows.chunk_by(|&a, &b| labels[a] == labels[b]).map(sum_of);
        // Two periods k apart share `lags + 1 - k` windows, which is Newey and West's weight.
        let (mut window, mut members) = (vec![0.0; design.columns()], VecDeque::new());
        for sum in sums.chain(std::iter::repeat_n(sum_of(&[]), lags)) {
            if members.len() > lags {
                let oldest: Vec<f64> = members.pop_front().expect("the window is full");
                add_scaled(&mut window, -1.0, &oldest);
            }
            add_scaled(&mut window, 1.0, &sum);
            members.push_back(sum);
            meat.add(&window)?;
        }
        meat.flush();
        Ok(meat.total * faer::Scale(1.0 / (lags + 1) as f64))
    }
}
