//! The variance of a sum of the rows' scores, under the way in which the rows were drawn.

use std::borrow::Cow;
use std::collections::VecDeque;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};

use crate::Result;
use crate::numeric::linalg::{add_scaled, from_columns};
use crate::numeric::threads::{self, checkpoint};
use crate::sample::{Replicates, Sampling, Survey};

/// This many sums are squared in one matrix product.
const BATCH: usize = 256;
/// The units' sums take at most this many numbers at a time, unless that needs more passes over the
/// rows than this.
const MOST_CELLS: usize = 1 << 21;
const MOST_PASSES: usize = 64;

/// A vector `uᵢ` for each row: its weighted score, or its influence on any other estimate.
pub trait Scores: Sync {
    /// The length of a running sum of rows. That may be in any coordinates that make adding quick.
    fn width(&self) -> usize;
    fn add(&self, row: usize, sum: &mut [f64]);
    /// Turns each column from a running sum into the sum of the `uᵢ`. This must be linear.
    fn finish(&self, sums: Mat<f64>) -> Mat<f64>;
    /// `Σ factorᵢ·uᵢ`.
    fn total(&self, factors: &[f64]) -> Vec<f64>;

    /// `Σ factorᵢ·uᵢuᵢ'`, if there is a quicker way to it than row by row.
    fn squares(&self, _factor: impl Fn(usize) -> f64) -> Option<Mat<f64>> {
        None
    }
}

/// One number for each row.
impl Scores for Vec<f64> {
    fn width(&self) -> usize {
        1
    }

    fn add(&self, row: usize, sum: &mut [f64]) {
        sum[0] += self[row];
    }

    fn finish(&self, sums: Mat<f64>) -> Mat<f64> {
        sums
    }

    fn total(&self, factors: &[f64]) -> Vec<f64> {
        vec![crate::numeric::linalg::dot(self, factors)]
    }

    fn squares(&self, factor: impl Fn(usize) -> f64) -> Option<Mat<f64>> {
        let squares = self.iter().enumerate().map(|(row, u)| factor(row) * u * u);
        Some(Mat::full(1, 1, squares.sum()))
    }
}

impl Sampling {
    /// `Var(Σ uᵢ)`, the meat of a sandwich, without [`Self::small_sample_factor`].
    pub fn variance(&self, scores: &impl Scores) -> Result<Mat<f64>> {
        match self.survey() {
            Some(Survey::Replicates(replicates)) => self.replicate_variance(scores, replicates),
            _ => self.linearized_variance(scores),
        }
    }

    /// The variance of one estimate, from each row's weighted influence on it. With `lags`, rows
    /// that are near in time may be correlated.
    pub fn variance_of_estimate(
        &self,
        mut influences: Vec<f64>,
        lags: Option<usize>,
    ) -> Result<f64> {
        if let Some(copies) = self.frequencies().filter(|_| !self.has_design()) {
            // A row's copies are independent, so their squares add up.
            self.counted()
                .for_each(|row| influences[row] /= copies[row].sqrt());
        }
        let variance = match lags {
            Some(lags) => self.serial_variance(&influences, lags)?,
            None => self.variance(&influences)?,
        };
        Ok(variance[(0, 0)].max(0.0) * self.small_sample_factor(None))
    }

    /// The sum of squares of the units' totals. Units are clusters, or else rows. Within strata the
    /// squares are about each one's mean, in which a unit without rows has a total of zero.
    fn linearized_variance(&self, scores: &impl Scores) -> Result<Mat<f64>> {
        let strata = self.strata();
        let factor = |row: usize| strata.map_or(1.0, |strata| strata.factor(strata.of_row[row]));
        let mut totals = vec![vec![0.0; scores.width()]; strata.map_or(0, |x| x.units.len())];
        let mut squares = SumOfSquares::new(scores);
        if let Some(of_rows) = self
            .clusters()
            .map_or_else(|| scores.squares(factor), |_| None)
        {
            squares.total = of_rows;
            for (row, &stratum) in strata.iter().flat_map(|x| x.of_row.iter().enumerate()) {
                scores.add(row, &mut totals[stratum]);
            }
        } else {
            let units = (self.clusters()).map_or_else(|| (0..self.rows()).collect(), Cow::Borrowed);
            self.for_each_total(scores, &units, |row, total| {
                strata.inspect(|strata| add_scaled(&mut totals[strata.of_row[row]], 1.0, total));
                squares.add(total, factor(row))
            })?;
        }
        let mut of_means = SumOfSquares::new(scores);
        for (strata, (stratum, total)) in strata.iter().cycle().zip(totals.iter().enumerate()) {
            of_means.add(total, strata.factor(stratum) * strata.centring(stratum))?;
        }
        Ok(squares.finish() - of_means.finish())
    }

    /// From how the total changes under each replicate's weights. Nothing is refitted, which for a
    /// quantile would not be valid under the jackknife.
    fn replicate_variance(
        &self,
        scores: &impl Scores,
        replicates: &Replicates,
    ) -> Result<Mat<f64>> {
        let changes = threads::map_fits(0..replicates.count(), self.rows(), |replicate| {
            let mut factors = replicates.factors(replicate);
            factors.iter_mut().for_each(|factor| *factor -= 1.0);
            Ok(scores.total(&factors))
        })?;
        let root = replicates.root(changes);
        Ok(&root * root.transpose())
    }

    /// Newey and West's variance. Two periods k apart share `lags + 1 − k` windows of `lags + 1`
    /// periods, so the squares of the windows' totals have Bartlett's weights.
    pub fn serial_variance(&self, scores: &impl Scores, lags: usize) -> Result<Mat<f64>> {
        let (mut squares, nothing) = (SumOfSquares::new(scores), vec![0.0; scores.width()]);
        let (mut window, mut members) = (nothing.clone(), VecDeque::<Vec<f64>>::new());
        let mut slide = |_, total: &[f64]| {
            if members.len() > lags {
                let oldest = members.pop_front().expect("the window is full");
                add_scaled(&mut window, -1.0, &oldest);
            }
            add_scaled(&mut window, 1.0, total);
            members.push_back(total.to_vec());
            squares.add(&window, 1.0 / (lags + 1) as f64)
        };
        self.for_each_total(scores, &self.periods(), &mut slide)?;
        (0..lags).try_for_each(|_| slide(0, &nothing))?;
        Ok(squares.finish())
    }

    /// Visits, in order, each label that has weight, with one of its rows and its running sum.
    /// Reading the rows in their own order is much the fastest, so each pass sums many labels.
    fn for_each_total(
        &self,
        scores: &impl Scores,
        labels: &[usize],
        mut visit: impl FnMut(usize, &[f64]) -> Result<()>,
    ) -> Result<()> {
        let (width, count) = (scores.width(), labels.iter().max().map_or(0, |top| top + 1));
        let at_once = (MOST_CELLS / width).max(count.div_ceil(MOST_PASSES));
        let at_once = at_once.min(count).max(1);
        for first in (0..count).step_by(at_once) {
            let (mut sums, mut members) = (vec![0.0; at_once * width], vec![None; at_once]);
            for (row, label) in labels.iter().enumerate() {
                let place = label.wrapping_sub(first);
                if place < at_once && self.weight(row) > 0.0 {
                    scores.add(row, &mut sums[place * width..][..width]);
                    members[place] = Some(row);
                }
            }
            for (sum, member) in sums.chunks(width).zip(members) {
                member.map_or(Ok(()), |row| visit(row, sum))?;
            }
        }
        Ok(())
    }
}

impl Replicates {
    /// The root of `Σ scaleᵣ·dᵣdᵣ'`, given each replicate's deviation `dᵣ` from the estimate. They are
    /// centred on their mean first, unless the design measures them from the estimate.
    pub(super) fn root(&self, mut deviations: Vec<Vec<f64>>) -> Mat<f64> {
        let counted = self.scales.iter().filter(|&&scale| scale > 0.0).count() as f64;
        let mut centre = vec![0.0; deviations[0].len()];
        for (deviation, &scale) in deviations.iter().zip(&self.scales) {
            if scale > 0.0 && !self.about_estimate {
                add_scaled(&mut centre, 1.0 / counted, deviation);
            }
        }
        for (deviation, scale) in deviations.iter_mut().zip(&self.scales) {
            add_scaled(deviation, -1.0, &centre);
            deviation.iter_mut().for_each(|x| *x *= scale.sqrt());
        }
        from_columns(centre.len(), deviations)
    }
}

/// Accumulates `Σ factor·ss'` over running sums `s`.
struct SumOfSquares<'a, S> {
    scores: &'a S,
    waiting: Vec<f64>,
    total: Mat<f64>,
}

impl<'a, S: Scores> SumOfSquares<'a, S> {
    fn new(scores: &'a S) -> Self {
        let size = scores.finish(Mat::zeros(scores.width(), 0)).nrows();
        Self {
            scores,
            waiting: Vec::new(),
            total: Mat::zeros(size, size),
        }
    }

    fn add(&mut self, sum: &[f64], factor: f64) -> Result<()> {
        let root = factor.sqrt();
        self.waiting.extend(sum.iter().map(|x| root * x));
        if self.waiting.len() == BATCH * sum.len() {
            self.flush();
            checkpoint()?;
        }
        Ok(())
    }

    fn flush(&mut self) {
        let width = self.scores.width();
        let sums =
            faer::MatRef::from_column_major_slice(&self.waiting, width, self.waiting.len() / width);
        let sums = self.scores.finish(sums.to_owned());
        matmul(
            &mut self.total,
            Accum::Add,
            &sums,
            sums.transpose(),
            1.0,
            Par::Seq,
        );
        self.waiting.clear();
    }

    fn finish(mut self) -> Mat<f64> {
        self.flush();
        self.total
    }
}
