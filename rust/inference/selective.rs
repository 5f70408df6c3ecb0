//! Intervals and tests for the coefficients of a model that the same rows chose.
//!
//! The choice stands while some z statistics exceed others. Moving the data along one contrast moves
//! each of them linearly, so given the choice that contrast is normal times a known weight. The
//! conditions are soft, since exact fits differ a little from their quadratic, and the normal is cut
//! off so that every interval is finite.

use faer::{Mat, RowRef};
use serde::{Deserialize, Serialize};
use statrs::function::erf::{erfc, erfc_inv};

use crate::Result;
use crate::numeric::array;
use crate::numeric::linalg::{matrix_times, transpose_times};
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
    /// Per coefficient, its row of a covariance's root.
    pub directions: Vec<Vec<f64>>,
    /// Each z statistic, and then how it moves with each column of that root.
    pub statistics: Vec<Vec<f64>>,
    /// Those of them that count only where they are positive.
    pub one_sided: Vec<bool>,
    /// The first of each pair of statistics had to be the larger.
    pub conditions: Vec<(usize, usize)>,
    /// Per coefficient whose choice no conditions describe: among how many contrasts it was chosen,
    /// and how many dimensions those span.
    pub searched: Vec<Option<(f64, f64)>>,
    /// How many terms were searched so. They share the error rate.
    pub terms: f64,
}

/// By contrast. The bounds are in standard errors from the estimate.
#[derive(Serialize)]
pub struct Intervals {
    #[serde(with = "array")]
    pub low: Vec<f64>,
    #[serde(with = "array")]
    pub high: Vec<f64>,
    #[serde(with = "array")]
    pub p_value: Vec<f64>,
}

/// The z with this two-sided tail.
fn normal_critical(chance: f64) -> f64 {
    std::f64::consts::SQRT_2 * erfc_inv(chance.clamp(1e-300, 1.0))
}

impl Selective {
    /// Whether the fields, which may come from a file, agree.
    pub fn is_consistent(&self) -> bool {
        let (columns, count) = (self.directions.len(), self.statistics.len());
        let width = self.directions.first().map_or(0, Vec::len);
        self.directions.iter().all(|row| row.len() == width)
            && self.statistics.iter().all(|row| row.len() == width + 1)
            && (self.one_sided.len(), self.searched.len()) == (count, columns)
            && self.conditions.iter().all(|&(a, b)| a.max(b) < count)
    }

    /// `contrasts` has a column for each, with a row per coefficient. `t` are their statistics,
    /// on `df` degrees of freedom.
    pub fn intervals(
        &self,
        contrasts: &Mat<f64>,
        t: &[f64],
        df: &[f64],
        level: f64,
    ) -> Result<Intervals> {
        let width = self.directions.first().map_or(0, Vec::len);
        let directions = Mat::from_fn(self.directions.len(), width, |i, j| self.directions[i][j]);
        let moves = Mat::from_fn(self.statistics.len(), width, |i, j| {
            self.statistics[i][j + 1]
        });
        let of_contrast = |contrast: &[f64], t: f64, df: f64| {
            let used = self
                .searched
                .iter()
                .zip(contrast)
                .filter(|pair| *pair.1 != 0.0);
            match used
                .filter_map(|pair| *pair.0)
                .reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)))
            {
                _ if (t + df.recip()).is_nan() => [f64::NAN; 3],
                Some(widest) => self.simultaneous(widest, t, df, level),
                None => {
                    let mut along = transpose_times(&directions, contrast);
                    let error = RowRef::from_slice(&along).norm_l2().max(f64::MIN_POSITIVE);
                    along.iter_mut().for_each(|x| *x /= error);
                    self.conditional(&matrix_times(&moves, &along), t, df, level)
                }
            }
        };
        let found = (t.iter().enumerate())
            .map(|(at, &t)| {
                threads::checkpoint().map(|()| of_contrast(contrasts.col_as_slice(at), t, df[at]))
            })
            .collect::<Result<Vec<_>>>()?;
        let [low, high, p_value] = [0, 1, 2].map(|at| found.iter().map(|each| each[at]).collect());
        Ok(Intervals { low, high, p_value })
    }

    /// The lesser of Bonferroni's and Scheffé's bounds, in standard errors, and its p-value.
    fn simultaneous(
        &self,
        (count, dimensions): (f64, f64),
        t: f64,
        df: f64,
        level: f64,
    ) -> [f64; 3] {
        let chance = (1.0 - level) / self.terms;
        let bonferroni = f_critical(chance / count, 1.0, df);
        let reach = bonferroni
            .min(dimensions * f_critical(chance, dimensions, df))
            .sqrt();
        let scheffe = f_tail(t * t / dimensions, dimensions, df);
        let p_value = self.terms * scheffe.min(count * f_tail(t * t, 1.0, df));
        [-reach, reach, p_value.min(1.0)]
    }

    /// The same given the choice. `slopes` say how each statistic moves with the contrast.
    fn conditional(&self, slopes: &[f64], t: f64, df: f64, level: f64) -> [f64; 3] {
        let (normal, plain) = (normal_critical(1.0 - level), f_tail(t * t, 1.0, df));
        let widening =
            [level, 0.95].map(|x| f_critical(1.0 - x, 1.0, df).sqrt() / normal_critical(1.0 - x));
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
            (low + high) / 2.0 * widening[0]
        };
        let null = -t / widening[1];
        let chance = if null.abs() < reach { below(null) } else { 0.0 };
        // The choice never makes a contrast more significant, in its test or in its interval.
        let p_value = (2.0 * chance.min(1.0 - chance)).max(plain);
        let [low, high] = [1.0 + level, 1.0 - level].map(|twice| truth_with(twice / 2.0));
        match t.abs() < normal * widening[0] {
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
