//! The distance between two conditional quantiles, which is inverse to the density between them.

use super::no_density;
use crate::quantile::Solver;
use crate::sample::Sample;
use crate::{Result, threads};

/// Fitted quantiles can touch or cross, so a gap counts as at least this many standard errors,
const FLOOR_IN_ERRORS: f64 = 0.5;
/// within these shares of the mean gap.
const FLOOR_LIMITS: (f64, f64) = (0.05, 0.5);

/// The coefficients at `tau + h` less those at `tau - h`.
pub fn difference(solver: &Solver, tau: f64, h: f64, start: &[f64]) -> Result<Vec<f64>> {
    let fits = threads::map_whole([tau - h, tau + h], |tau| solver.fit(tau, Some(start)))?;
    let pairs = fits[1].coef.iter().zip(&fits[0].coef);
    Ok(pairs.map(|(high, low)| high - low).collect())
}

/// The gap at `x` is in proportion to `max(x'slopes, floor)^power`.
#[derive(Debug, Clone)]
pub struct Gaps {
    pub slopes: Vec<f64>,
    pub floor: f64,
    pub power: f64,
    /// In the response's units. The other fields are relative to it.
    pub mean: f64,
}

impl Gaps {
    /// Shrinks the gaps of a `difference` toward their mean, by the share of their variance that
    /// is sampling noise. It shrinks their logarithms, lest the narrowest grow manyfold.
    ///
    /// `thin` rows do not count: their gaps are nothing but noise.
    pub fn steadied(sample: &Sample, difference: &[f64], h: f64, thin: &[bool]) -> Result<Self> {
        let raw = sample.design.times(difference);
        let counted = || (0..raw.len()).filter(|&row| !thin[row]);
        let total: f64 = counted().map(|row| sample.weight(row)).sum();
        let average = |of: &dyn Fn(f64) -> f64| -> f64 {
            (counted().map(|row| sample.weight(row) / total * of(raw[row]))).sum()
        };
        let (mean, rounding) = (average(&|gap| gap), super::rounding(sample));
        if mean <= counted().map(rounding).fold(f64::INFINITY, f64::min) {
            return Err(no_density());
        }
        let variance = average(&|gap| (gap / mean - 1.0).powi(2));
        let shrunk_for = |noise: f64| Self {
            slopes: difference.iter().map(|slope| slope / mean).collect(),
            floor: (FLOOR_IN_ERRORS * noise.sqrt()).clamp(FLOOR_LIMITS.0, FLOOR_LIMITS.1),
            power: (1.0 - noise / variance).max(0.0),
            mean,
        };
        let slopes_per_row = (difference.len() - 1) as f64 / sample.effective_size();
        let noise = slopes_per_row * (1.0 - 2.0 * h) / (2.0 * h);
        // That is the noise if all gaps are equal. Where they are not, the narrow rows pin the fits
        // down, and the noise goes with the geometric mean of the gaps.
        let first = shrunk_for(noise);
        let geometric = average(&|gap| first.shape(gap / mean).ln()).exp();
        let typical = geometric / average(&|gap| first.shape(gap / mean));
        Ok(shrunk_for(noise * typical * typical))
    }

    fn shape(&self, relative: f64) -> f64 {
        relative.max(self.floor).powf(self.power)
    }

    /// Each row's gap, on the scale of the formula. `thin` rows get that of the mean.
    pub fn of_rows(&self, sample: &Sample, thin: &[bool]) -> Vec<f64> {
        let gap = |(relative, &thin): (f64, &bool)| if thin { 1.0 } else { self.shape(relative) };
        let relative = sample.design.times(&self.slopes);
        relative.into_iter().zip(thin).map(gap).collect()
    }
}
