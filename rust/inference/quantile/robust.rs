//! The default covariance, for independent rows or any design. Each row's density comes from the gap
//! between its fitted quantiles at τ ± h (Hendricks and Koenker), shrunken toward the mean gap.
//!
//! h is Hall and Sheather's bandwidth. Raw gaps are noisy and can be negative, so they are floored
//! at a tenth of their mean and raised to a power, the share of their variance that is not noise.
//! Where the spread is equal, that power is near 0 and all rows share one density.

use super::gaps::{Gaps, difference};
use super::surveyed::toward_kernel;
use super::{
    Case, Inference, Roots, Scores, cases, independent_scores, sandwich_roots, snapped_residuals,
};
use crate::Result;
use crate::family::hall_sheather;
use crate::sample::{Grid, Sample, spread};

/// The window takes at most this share of the nearer tail, whose end one wild row would decide.
const WIDEST: f64 = 0.75;

impl Inference {
    pub(super) fn robust(&self) -> Result<Roots> {
        let (sample, tau) = (&self.sample, self.tau);
        let smooth = spread(sample);
        let solver = super::solver(smooth.as_ref().unwrap_or(sample))?;
        let h =
            hall_sheather(tau, sample.sampling.effective_size()).min(WIDEST * tau.min(1.0 - tau));
        let thin = self.flag_thin();
        let difference = difference(&solver, tau, h, &self.coef)?;
        let needs_centre =
            sample.sampling.has_design() || sample.sampling.sampling_weights().is_some();
        let residuals = match needs_centre {
            true => self.residuals(&solver.fit(tau, Some(&self.coef))?.coef, smooth.is_some()),
            false => Vec::new(),
        };
        drop(solver);
        let gaps = Gaps::shrunken(sample, &difference, h, &thin)?;
        let (mut gaps, sparsity) = (gaps.of_rows(sample, &thin), gaps.unit / (2.0 * h));
        if sample.sampling.survey().is_some() {
            let factor = toward_kernel(tau, sample.sampling.effective_size());
            for (gap, &(residual, width)) in gaps.iter_mut().zip(&residuals) {
                *gap /= factor(residual, width, *gap * sparsity);
            }
        }
        let mut bread = gaps;
        (bread.iter_mut().zip(cases(sample)))
            .for_each(|(gap, case)| *gap = case.count * case.weight / *gap);

        let share_below = |&(residual, width): &(f64, f64)| match (width, residual) {
            (0.0, 0.0) => tau,
            _ => (0.5 - residual / width).clamp(0.0, 1.0),
        };
        let shares_below = || residuals.iter().map(share_below).collect::<Vec<f64>>();
        let scores = if sample.sampling.has_design() {
            let factor = (sample
                .sampling
                .small_sample_factor(Some(self.columns.len() as f64)))
            .sqrt();
            let score =
                |(case, below): (Case, f64)| factor * case.count * case.weight * (tau - below);
            Scores::ByRow(cases(sample).zip(shares_below()).map(score).collect())
        } else {
            let mut variance = tau * (1.0 - tau);
            if sample.sampling.sampling_weights().is_some() {
                variance *= informativeness(tau, sample, &shares_below());
            }
            independent_scores(sample, variance)
        };
        let roots = sandwich_roots(sample, bread, sparsity, &scores)?;
        Ok(Roots {
            is_spread: smooth.is_some(),
            ..roots
        })
    }

    /// Each row's residual, with the width of the interval that its response stands for if `tied`.
    fn residuals(&self, centre: &[f64], tied: bool) -> Vec<(f64, f64)> {
        let sample = &self.sample;
        if !tied {
            let residuals = snapped_residuals(sample, centre).into_iter();
            return residuals.map(|residual| (residual, 0.0)).collect();
        }
        let grid = Grid::of(&sample.response);
        let widths = grid
            .rank_of_row
            .iter()
            .map(|&rank| grid.width(rank as usize));
        sample.residuals(centre).into_iter().zip(widths).collect()
    }
}

/// The factor on τ(1 − τ) for informative weights, where the heavy rows lie mostly on one side of the
/// fit: the mean squared score under the squared weights, over that under the weights.
fn informativeness(tau: f64, sample: &Sample, shares_below: &[f64]) -> f64 {
    let mean_square = |power: i32| {
        let weights = cases(sample).map(|case| case.weight.powi(power));
        let squares = (shares_below.iter()).map(|below| tau * tau + below * (1.0 - 2.0 * tau));
        let sum: f64 = weights.clone().zip(squares).map(|(w, s)| w * s).sum();
        sum / weights.sum::<f64>()
    };
    mean_square(2) / mean_square(1)
}
