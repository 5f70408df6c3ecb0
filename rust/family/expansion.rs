//! A loss to second order, row by row, around some coefficients. Shrinking works on this alone.

use super::smoothed_check::SmoothedCheck;
use super::{Dispersion, Family, Kind, Smooth};
use crate::numeric::linalg::sum;
use crate::numeric::threads::{self, CHUNK};
use crate::sample::{Sample, Ties};

/// A family's loss with two derivatives. A quantile's is smoothed, to suit some residuals.
pub enum Smoothed {
    Check(SmoothedCheck),
    AsItIs(Family),
}

impl Smoothed {
    pub fn around(family: Family, sample: &Sample, coef: &[f64], ties: Option<&Ties>) -> Self {
        match family.kind() {
            Kind::Quantile(tau) => Self::Check(SmoothedCheck::around(sample, tau, coef, ties)),
            _ => Self::AsItIs(family),
        }
    }

    fn smooth(&self) -> &dyn Smooth {
        match self {
            Self::Check(check) => check,
            Self::AsItIs(family) => family.smooth().expect("Cox's model is shrunk as counts"),
        }
    }

    pub fn expand(&self, sample: &Sample, coef: &[f64]) -> Expansion {
        let mut scores = sample.design.times(coef);
        let mut weights = vec![0.0; sample.rows()];
        let chunks = scores.chunks_mut(CHUNK).zip(weights.chunks_mut(CHUNK));
        let losses = threads::map(chunks.enumerate(), 10 * sample.rows(), |(at, chunk)| {
            self.smooth().rows(sample, at * CHUNK, chunk.0, chunk.1)
        });
        Expansion {
            loss: sum(&losses),
            is_dispersed: self.smooth().dispersion() == Dispersion::Unknown,
            scores,
            weights,
        }
    }
}

pub struct Expansion {
    pub loss: f64,
    /// By row, and times its case weight: minus the first derivative, and the second.
    pub scores: Vec<f64>,
    pub weights: Vec<f64>,
    is_dispersed: bool,
}

impl Expansion {
    /// The variance of a row's score. One of frequency weight k is the sum of k independent ones.
    pub fn squared_score(&self, sample: &Sample, row: usize) -> f64 {
        self.scores[row].powi(2) / sample.sampling.copies(row)
    }

    /// The scores' variance over the information, as a function of the parameters that were fitted.
    /// The sample's weights must be positive and count observations.
    pub fn dispersion(&self, sample: &Sample) -> impl Fn(f64) -> f64 + use<> {
        let squares = threads::map_chunks(sample.rows(), 2, |rows| {
            rows.map(|row| self.squared_score(sample, row)).sum::<f64>()
        });
        let (ratio, size) = (sum(&squares) / sum(&self.weights), sample.total_weight());
        // Where the outcomes are separated the scores vanish, which is no sign of precision.
        let least = if self.is_dispersed { 1e-300 } else { 1.0 };
        move |parameters| (ratio * size / (size - parameters).max(1.0)).max(least)
    }
}
