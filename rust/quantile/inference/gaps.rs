//! The distance between two conditional quantiles, which is inverse to the density between them.

use super::no_density;
use crate::quantile::Solver;
use crate::sample::Sample;
use crate::{Result, threads};

/// No gap is taken to be below this share of the mean: fitted quantiles can touch or cross.
const FLOOR: f64 = 0.25;

/// The coefficients at `tau + h` less those at `tau - h`.
pub fn difference(solver: &Solver, tau: f64, h: f64, start: &[f64]) -> Result<Vec<f64>> {
    let fits = threads::map_whole([tau - h, tau + h], |tau| solver.fit(tau, Some(start)))?;
    let pairs = fits[1].coef.iter().zip(&fits[0].coef);
    Ok(pairs.map(|(high, low)| high - low).collect())
}

/// The gap at `x` is `max(x'slopes + base, floor)`.
#[derive(Debug, Clone)]
pub struct Gaps {
    pub slopes: Vec<f64>,
    pub base: f64,
    pub floor: f64,
    pub mean: f64,
}

impl Gaps {
    /// Shrinks the gaps of a `difference` toward their mean, by the share of their variance that
    /// is sampling noise. `thin` rows do not count: their gaps are nothing but noise.
    pub fn steadied(sample: &Sample, difference: &[f64], h: f64, thin: &[bool]) -> Result<Self> {
        let gaps = sample.design.times(difference);
        let counted = || (0..gaps.len()).filter(|&row| !thin[row]);
        let total: f64 = counted().map(|row| sample.weight(row)).sum();
        let average = |of: &dyn Fn(f64) -> f64| -> f64 {
            (counted().map(|row| sample.weight(row) / total * of(gaps[row]))).sum()
        };
        let (mean, rounding) = (average(&|gap| gap), super::rounding(sample));
        if mean <= counted().map(rounding).fold(f64::INFINITY, f64::min) {
            return Err(no_density());
        }
        let variance = average(&|gap| (gap / mean - 1.0).powi(2));
        let slopes_per_row = (difference.len() - 1) as f64 / sample.effective_size();
        let noise = slopes_per_row * (1.0 - 2.0 * h) / (2.0 * h);
        let kept = if variance > noise {
            1.0 - noise / variance
        } else {
            0.0
        };
        Ok(Self {
            slopes: difference.iter().map(|slope| kept * slope).collect(),
            base: (1.0 - kept) * mean,
            floor: FLOOR * mean,
            mean,
        })
    }

    /// Each row's gap, the mean one for `thin` rows.
    pub fn of_rows(&self, sample: &Sample, thin: &[bool]) -> Vec<f64> {
        let gap = |(linear, &thin): (f64, &bool)| match thin {
            true => self.mean,
            false => (linear + self.base).max(self.floor),
        };
        let linear = sample.design.times(&self.slopes);
        linear.into_iter().zip(thin).map(gap).collect()
    }
}
