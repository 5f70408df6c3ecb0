//! The distance between two conditional quantiles, which is inverse to the density between them.

use crate::numeric::threads;
use crate::sample::Sample;
use crate::solve::linear_program::Solver;
use crate::{Note, Result};

/// Fitted quantiles can touch or cross, so a gap counts as at least this share of the mean one.
pub const FLOOR: f64 = 0.1;

/// The coefficients at `tau + h` less those at `tau - h`, given some near those at `tau`.
pub fn difference(solver: &Solver, tau: f64, h: f64, centre: &[f64]) -> Result<Vec<f64>> {
    let fits = solver.fit_around(&[tau - h, tau + h], (tau, centre))?;
    let pairs = fits[1].coef.iter().zip(&fits[0].coef);
    Ok(pairs.map(|(high, low)| high - low).collect())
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
    pub fn shrunken(sample: &Sample, difference: &[f64], h: f64, thin: &[bool]) -> Result<Self> {
        let mut gaps = sample.design.times(difference);
        let rounding = super::rounding(sample);
        let [mean] = averages(sample, thin, &mut gaps, |gap| [*gap]);
        if !(0..gaps.len()).any(|row| !thin[row] && mean > rounding(row)) {
            return Err(Note::NoDensity.into());
        }
        let [variance, floored, mean_log] = averages(sample, thin, &mut gaps, |gap| {
            let relative = *gap / mean;
            *gap = relative.max(FLOOR).ln();
            [(relative - 1.0).powi(2), relative.max(FLOOR), *gap]
        });
        let power_for = |noise: f64| (1.0 - noise / variance).max(0.0);
        let mut mean_shape = |power: f64| match power {
            0.0 => 1.0,
            _ => averages(sample, thin, &mut gaps, |log| [(power * *log).exp()])[0],
        };
        let slopes_per_row = (difference.len() - 1) as f64 / sample.sampling.effective_size();
        let noise = slopes_per_row * (1.0 - 2.0 * h) / (2.0 * h);
        // That is the noise if all gaps are equal. Where they are not, the narrow rows pin the fits
        // down, and the noise goes with the geometric mean of the gaps.
        let first = power_for(noise);
        let typical = (first * mean_log).exp() / mean_shape(first);
        let power = power_for(noise * typical * typical);
        Ok(Self {
            slopes: difference.iter().map(|slope| slope / mean).collect(),
            power,
            unit: mean * floored / mean_shape(power),
        })
    }

    /// Each row's gap over `unit`. `thin` rows get 1.
    pub fn of_rows(&self, sample: &Sample, thin: &[bool]) -> Vec<f64> {
        let mut gaps = sample.design.times(&self.slopes);
        threads::fill_chunks(&mut gaps, 20, |start, gaps| {
            for (gap, &thin) in gaps.iter_mut().zip(&thin[start..]) {
                *gap = if thin {
                    1.0
                } else {
                    gap.max(FLOOR).powf(self.power)
                };
            }
        });
        gaps
    }
}

/// The weighted means of some functions of the rows' `values`, which may change them.
fn averages<const N: usize>(
    sample: &Sample,
    thin: &[bool],
    values: &mut [f64],
    of: impl Fn(&mut f64) -> [f64; N] + Sync,
) -> [f64; N] {
    let unit = 1.0 / sample.total_weight();
    let parts = threads::fill_chunks(values, 20, |start, values| {
        let (mut sums, mut total) = ([0.0; N], 0.0);
        for (row, value) in (start..).zip(values).filter(|pair| !thin[pair.0]) {
            let (weight, own) = (sample.weight(row) * unit, of(value));
            (0..N).for_each(|k| sums[k] += weight * own[k]);
            total += weight;
        }
        (sums, total)
    });
    let total: f64 = parts.iter().map(|part| part.1).sum();
    std::array::from_fn(|k| parts.iter().map(|part| part.0[k]).sum::<f64>() / total)
}
