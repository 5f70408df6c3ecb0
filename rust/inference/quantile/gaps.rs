//! The distance between two conditional quantiles, which is inverse to the density between them.

use crate::numeric::threads;
use crate::sample::Sample;
use crate::solve::linear_program::Solver;
use crate::{Note, Result};

/// Fitted quantiles can touch or cross, so a gap counts as at least this share of the mean one.
pub const FLOOR: f64 = 0.1;

/// Two fits on either side of a quantile.
pub struct Flanks {
    /// The upper one's coefficients less the lower one's.
    pub difference: Vec<f64>,
    pub mean: Vec<f64>,
}

/// At `tau - h` and `tau + h`. A `start` must be near both: from afar it is slower than none.
pub fn flanks(solver: &Solver, tau: f64, h: f64, start: Option<&[f64]>) -> Result<Flanks> {
    let fits = threads::map_whole([tau - h, tau + h], solver.rows(), |tau| {
        solver.fit(tau, start)
    })?;
    let pairs = || fits[1].coef.iter().zip(&fits[0].coef);
    Ok(Flanks {
        difference: pairs().map(|(high, low)| high - low).collect(),
        mean: pairs().map(|(high, low)| (high + low) / 2.0).collect(),
    })
}

/// The gap at `x` is `unit · max(x'slopes, FLOOR)^power`.
#[derive(Debug, Clone)]
pub struct Gaps {
    pub slopes: Vec<f64>,
    pub power: f64,
    pub unit: f64,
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
            return Err(Note::NoDensity.into());
        }
        let variance = average(&|gap| (gap / mean - 1.0).powi(2));
        let power_for = |noise: f64| (1.0 - noise / variance).max(0.0);
        let mean_shape = |power: f64| average(&|gap| shape(gap / mean, power));
        let slopes_per_row = (difference.len() - 1) as f64 / sample.sampling.effective_size();
        let noise = slopes_per_row * (1.0 - 2.0 * h) / (2.0 * h);
        // That is the noise if all gaps are equal. Where they are not, the narrow rows pin the fits
        // down, and the noise goes with the geometric mean of the gaps.
        let first = power_for(noise);
        let typical = average(&|gap| shape(gap / mean, first).ln()).exp() / mean_shape(first);
        let power = power_for(noise * typical * typical);
        Ok(Self {
            slopes: difference.iter().map(|slope| slope / mean).collect(),
            power,
            unit: mean * mean_shape(1.0) / mean_shape(power),
        })
    }

    /// Each row's gap over `unit`. `thin` rows get 1.
    pub fn of_rows(&self, sample: &Sample, thin: &[bool]) -> Vec<f64> {
        let gap = |(relative, &thin): (f64, &bool)| {
            if thin {
                1.0
            } else {
                shape(relative, self.power)
            }
        };
        let relative = sample.design.times(&self.slopes);
        relative.into_iter().zip(thin).map(gap).collect()
    }
}

fn shape(relative: f64, power: f64) -> f64 {
    relative.max(FLOOR).powf(power)
}
