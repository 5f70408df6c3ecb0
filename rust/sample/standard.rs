//! A sample in units where responses, columns and weights are all of size 1.
//!
//! Solvers can then use fixed tolerances, and the user's units cannot change a result.

use std::sync::Arc;

use faer::Mat;

use super::{Sample, Sampling};
use crate::Result;
use crate::design::Scaling;
use crate::numeric::factor::aliased_columns;
use crate::numeric::hash;
use crate::numeric::linalg::{gather, largest_magnitude, positions, submatrix, unit_scale};

/// How a response is read in standard units, so that it need not be copied.
#[derive(Clone, Copy)]
pub struct Units {
    pub shift: f64,
    pub scale: f64,
}

impl Units {
    #[inline(always)]
    pub fn read(self, y: f64) -> f64 {
        (y - self.shift) * self.scale
    }
}

#[derive(Clone)]
pub struct Standard {
    /// Its response is still as given.
    pub sample: Sample,
    pub scaling: Scaling,
    pub response: Units,
    pub weight_scale: f64,
    pub total_weight: f64,
    /// `X'VX`.
    pub gram: Arc<Mat<f64>>,
    /// A Gram matrix that shows which columns are aliased, if any are.
    singular: Option<Arc<Mat<f64>>>,
}

/// A response's median and usual distance from it, from 500 of its rows. Outliers move neither.
pub fn centre_and_size(response: &[f64], centre: bool) -> (f64, f64) {
    let quartile = |mut values: Vec<f64>, which: usize| {
        let rank = values.len().checked_sub(1)? * which / 4;
        Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
    };
    let probe = gather(response, &hash::scattered(response.len(), 500));
    let shift = quartile(probe.clone(), 2).filter(|_| centre).unwrap_or(0.0);
    let distances = |values: &[f64]| -> Vec<f64> {
        let distances = values.iter().map(|y| (y - shift).abs());
        distances
            .filter(|&distance| distance > 2.0 * f64::EPSILON * shift.abs())
            .collect()
    };
    let mut apart = distances(&probe);
    if apart.len() < 10 {
        apart = distances(response);
    }
    // The upper quartile, since the smallest distances may be nothing but rounding.
    (shift, quartile(apart, 3).unwrap_or(0.0))
}

/// The largest residual that is only rounding, given a result of [`centre_and_size`].
pub fn residual_rounding(centre: f64, size: f64) -> f64 {
    1e-10 * size + 1e-14 * centre.abs()
}

impl Standard {
    /// Weights must be positive. `centre` needs the columns that make a constant to stay free.
    pub fn new(given: &Sample, centre: bool) -> Result<Self> {
        let constant = match centre {
            true => given.design.constant_columns(),
            false => 0..0,
        };
        let (design, scaling) = given.design.standardized(constant.clone());
        let (response_shift, size) = centre_and_size(&given.response, !constant.is_empty());
        // A response that varies is kept finite when squared; one that does not is its own size.
        let least_share = if size > 0.0 { 1e-100 } else { 1.0 };
        let response_scale = unit_scale(size.max(least_share * largest_magnitude(&given.response)));
        let weight_scale = unit_scale(given.total_weight() / given.rows() as f64);
        let scaled = |weights: &[f64]| weights.iter().map(|weight| weight * weight_scale).collect();
        let rows = Sampling::simple(given.rows());
        let sample = Sample {
            design,
            sizes: given.sizes.clone(),
            response: given.response.clone(),
            sampling: given
                .weights()
                .map_or(rows.clone(), |all| rows.with_weights(scaled(all))),
        };
        let gram = Arc::new(sample.design.gram(sample.weights()));
        let (mut aliased, mut singular) = (aliased_columns(&gram)?, gram.clone());
        // Very light rows still identify their columns.
        if aliased.contains(&true) && sample.weights().is_some() {
            singular = Arc::new(sample.design.gram(None));
            aliased = aliased_columns(&singular)?;
        }
        if aliased[constant].contains(&true) {
            return Self::new(given, false);
        }
        Ok(Self {
            total_weight: sample.total_weight(),
            sample,
            scaling,
            response: Units {
                shift: response_shift,
                scale: response_scale,
            },
            weight_scale,
            gram,
            singular: aliased.contains(&true).then_some(singular),
        })
    }

    /// The free columns that earlier free ones already span.
    pub fn aliased(&self, free: &[bool]) -> Result<Vec<bool>> {
        let mut aliased = vec![false; free.len()];
        if let Some(gram) = &self.singular {
            let free = positions(free);
            for (&j, flag) in free.iter().zip(aliased_columns(&submatrix(gram, &free))?) {
                aliased[j] = flag;
            }
        }
        Ok(aliased)
    }

    pub fn coef_to_given(&self, standard: &[f64]) -> Vec<f64> {
        let mut given = self.scaling.to_given(standard);
        given
            .iter_mut()
            .for_each(|coef| *coef /= self.response.scale);
        for coef in &mut given[self.scaling.constant.clone()] {
            *coef += self.response.shift;
        }
        given
    }

    pub fn coef_from_given(&self, given: &[f64]) -> Vec<f64> {
        let mut standard = self.scaling.to_standard(given);
        for coef in &mut standard[self.scaling.constant.clone()] {
            *coef -= self.response.shift;
        }
        standard
            .iter()
            .map(|coef| coef * self.response.scale)
            .collect()
    }

    /// The score `X'd` in the given units. The duals `d` must sum to zero if the columns were centred.
    pub fn score_to_given(&self, score: &[f64]) -> Vec<f64> {
        (score.iter().zip(&self.scaling.scale))
            .map(|(score, scale)| score / scale / self.weight_scale)
            .collect()
    }
}
