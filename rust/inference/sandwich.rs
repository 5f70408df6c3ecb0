//! Sandwich covariances `(X'WX)⁻¹ M (X'WX)⁻¹`, for any loss that gives each row a score.

use std::collections::VecDeque;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par, Side};

use crate::numeric::linalg::add_scaled;
use crate::numeric::threads::checkpoint;
use crate::sample::{Dependence, rows_by_label};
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

    fn meat(&self, scores: &[f64], dependence: Dependence) -> Result<Mat<f64>> {
        let (design, inverse) = (&self.standard, &self.factor.inverse);
        let sum_of = |rows: &[usize]| {
            let mut sum = vec![0.0; design.columns()];
            (rows.iter()).for_each(|&row| design.add_row(row, scores[row], &mut sum));
            sum
        };
        let mut meat = Meat::new(inverse);
        let (labels, lags) = match dependence {
            Dependence::Independent if self.route() == Route::Cholesky => {
                let squares: Vec<f64> = scores.iter().map(|score| score * score).collect();
                return Ok(inverse.transpose() * design.gram(Some(&squares)) * inverse);
            }
            Dependence::Independent => (&(0..scores.len()).collect::<Vec<_>>()[..], 0),
            Dependence::Clusters(labels) => (labels, 0),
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
