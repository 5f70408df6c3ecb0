//! Intervals and tests for the coefficients of a model that the same rows chose.
//!
//! The choice stands while some z statistics exceed others. Moving the data along one contrast moves
//! each of them linearly, so given the choice that contrast is normal times a known weight. The
//! conditions are soft, since exact fits differ a little from their quadratic, and the normal is cut
//! off so that every interval is finite.

use faer::{Mat, RowRef};
use serde::{Deserialize, Serialize};
use statrs::function::erf::{erfc, erfc_inv};

use super::summary::error;
use crate::Result;
use crate::numeric::array;
use crate::numeric::linalg::{largest_magnitude, matrix_times, transpose_times};
use crate::numeric::tails::{f_critical, f_tail};
use crate::numeric::threads;

/// A condition holds with the chance `Φ(margin / SOFTNESS)`.
const SOFTNESS: f64 = 0.3;
/// The estimate is taken to lie within this many standard errors of the truth.
const REACH: f64 = 3.5;
/// Points of the grid per standard error.
const POINTS: f64 = 40.0;

/// All that is needed for any contrast of the chosen model's coefficients.
#[derive(Debug, Clone, Default, Deserialize, Serialize)]
pub struct Selective {
    pub df: f64,
    /// Per coefficient, its estimate from the unmerged fit and then its row of a covariance's root.
    pub coefficients: Vec<Vec<f64>>,
    /// Rows `v` such that a contrast `x` has no interval if `|x'v| > 1`.
    pub blind: Vec<Vec<f64>>,
    /// Each z statistic, and then how it moves with each column of that root.
    pub statistics: Vec<Vec<f64>>,
    /// Those of them that count only where they are positive.
    pub one_sided: Vec<bool>,
    /// The first of each pair of statistics had to be the larger.
    pub conditions: Vec<(usize, usize)>,
    /// Per coefficient whose choice no conditions describe: among how many contrasts it was chosen,
    /// and how many dimensions those span.
    pub searched: Vec<Option<(f64, f64)>>,
}

/// By contrast. NaN where there is no error.
#[derive(Serialize)]
pub struct Intervals {
    #[serde(with = "array")]
    pub low: Vec<f64>,
    #[serde(with = "array")]
    pub high: Vec<f64>,
    #[serde(with = "array")]
    pub p_value: Vec<f64>,
}

fn as_matrix(rows: &[Vec<f64>], width: usize) -> Mat<f64> {
    Mat::from_fn(rows.len(), width, |i, j| rows[i][j])
}

/// The z with this two-sided tail.
fn normal_critical(chance: f64) -> f64 {
    std::f64::consts::SQRT_2 * erfc_inv(chance.clamp(1e-300, 1.0))
}

impl Selective {
    /// Whether the fields, which may come from a file, agree.
    pub fn is_consistent(&self) -> bool {
        let (columns, count) = (self.coefficients.len(), self.statistics.len());
        let width = self.coefficients.first().map_or(1, Vec::len);
        width > 0
            && self
                .coefficients
                .iter()
                .chain(&self.statistics)
                .all(|row| row.len() == width)
            && self.blind.iter().all(|row| row.len() == columns)
            && (self.one_sided.len(), self.searched.len()) == (count, columns)
            && self.conditions.iter().all(|&(a, b)| a.max(b) < count)
    }

    /// `contrasts` has a column for each, with a row per coefficient.
    pub fn intervals(&self, contrasts: &Mat<f64>, level: f64) -> Result<Intervals> {
        let width = self.coefficients.first().map_or(1, Vec::len);
        let [coefficients, statistics] =
            [&self.coefficients, &self.statistics].map(|x| as_matrix(x, width));
        let blind = as_matrix(&self.blind, self.coefficients.len());
        let usual = f_critical(1.0 - level, 1.0, self.df).sqrt();
        let of_contrast = |contrast: &[f64]| {
            let mut along = transpose_times(&coefficients, contrast);
            let (centre, error) = (along[0], error(RowRef::from_slice(&along)));
            if !(error > 0.0 && error.is_finite())
                || largest_magnitude(&matrix_times(&blind, contrast)) > 1.0
            {
                return [f64::NAN; 3];
            }
            let t = centre / error;
            let used = self
                .searched
                .iter()
                .zip(contrast)
                .filter(|pair| *pair.1 != 0.0);
            let widest = used
                .filter_map(|pair| *pair.0)
                .reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)));
            let [low, high, p_value] = widest.map_or_else(
                || {
                    along[0] = 0.0;
                    along.iter_mut().for_each(|x| *x /= error);
                    self.conditional(&matrix_times(&statistics, &along), t, level, usual)
                },
                |searched| self.simultaneous(searched, t, level),
            );
            [centre + error * low, centre + error * high, p_value]
        };
        let found = (0..contrasts.ncols())
            .map(|at| threads::checkpoint().map(|()| of_contrast(contrasts.col_as_slice(at))))
            .collect::<Result<Vec<_>>>()?;
        let [low, high, p_value] = [0, 1, 2].map(|at| found.iter().map(|each| each[at]).collect());
        Ok(Intervals { low, high, p_value })
    }

    /// The lesser of Bonferroni's and Scheffé's bounds, in standard errors, and its p-value.
    fn simultaneous(&self, (count, dimensions): (f64, f64), t: f64, level: f64) -> [f64; 3] {
        let bonferroni = f_critical((1.0 - level) / count, 1.0, self.df);
        let reach = bonferroni
            .min(dimensions * f_critical(1.0 - level, dimensions, self.df))
            .sqrt();
        let scheffe = f_tail(t * t / dimensions, dimensions, self.df);
        [
            -reach,
            reach,
            scheffe.min(count * f_tail(t * t, 1.0, self.df)),
        ]
    }

    /// The same given the choice. `slopes` say how each statistic moves with the contrast.
    fn conditional(&self, slopes: &[f64], t: f64, level: f64, usual: f64) -> [f64; 3] {
        let (normal, plain) = (normal_critical(1.0 - level), f_tail(t * t, 1.0, self.df));
        let reach = REACH.max(normal + 0.5);
        let half = (2.0 * reach * POINTS).ceil() as usize;
        let shift = |point: usize| (point as f64 - half as f64) / POINTS;
        let weights =
            self.chances_of_choice(slopes, &(0..=2 * half).map(shift).collect::<Vec<_>>());
        // The chance of an estimate below the observed one, for a truth this far from it.
        let below = |truth: f64| {
            let (mut lower, mut total) = (0.0, 0.0);
            for (point, weight) in weights.iter().enumerate() {
                let away = (shift(point) - truth).abs();
                let inside = ((reach - away) * POINTS + 0.5).min(1.0);
                if inside > 0.0 {
                    let density = inside * weight * (-away * away / 2.0).exp();
                    total += density;
                    lower += density * (0.5 - shift(point) * POINTS).clamp(0.0, 1.0);
                }
            }
            lower / total
        };
        let truth_with = |chance: f64| {
            let (mut low, mut high) = (-reach, reach);
            for _ in 0..16 {
                let middle = (low + high) / 2.0;
                *(if below(middle) > chance {
                    &mut low
                } else {
                    &mut high
                }) = middle;
            }
            (low + high) / 2.0 * usual / normal
        };
        let null = -t * normal_critical(0.05) / f_critical(0.05, 1.0, self.df).sqrt();
        let chance = if null.abs() < reach { below(null) } else { 0.0 };
        // The choice never makes a contrast more significant, in its test or in its interval.
        let p_value = (2.0 * chance.min(1.0 - chance)).max(plain);
        let [low, high] = [1.0 + level, 1.0 - level].map(|twice| truth_with(twice / 2.0));
        match t.abs() < usual {
            true => [low.min(-t), high.max(-t), p_value],
            false => [low, high, p_value],
        }
    }

    /// Relative to that at the observed data, where a condition that fails is eased until it holds.
    fn chances_of_choice(&self, slopes: &[f64], shifts: &[f64]) -> Vec<f64> {
        let size = |at: usize, shift: f64| match self.statistics[at][0] + slopes[at] * shift {
            z if self.one_sided[at] => z.max(0.0),
            z => z.abs(),
        };
        let chance = |margin: f64| match margin / SOFTNESS {
            x if x > 6.0 => 1.0,
            x => erfc(-x / std::f64::consts::SQRT_2) / 2.0,
        };
        let mut weights = vec![1.0; shifts.len()];
        for &(larger, smaller) in &self.conditions {
            let margin = |shift: f64| size(larger, shift) - size(smaller, shift);
            let ease = (-margin(0.0)).max(0.0);
            let observed = chance(margin(0.0) + ease);
            for (weight, &shift) in weights.iter_mut().zip(shifts) {
                *weight = (*weight * chance(margin(shift) + ease) / observed).min(1e200);
            }
        }
        weights
    }
}
