//! The rows of one regression: design, response and case weights.

use std::borrow::Cow;
use std::sync::Arc;

use crate::Result;
use crate::design::Design;
use crate::error::require;
use crate::linalg::{dot, gather, largest_magnitude, sum, unit_scale};

/// Squares and sums of numbers up to this size cannot overflow.
const LARGEST: f64 = 1e150;

pub(crate) fn require_finite(values: &[f64], rows: usize, what: &str) -> Result<()> {
    require(values.len() == rows, || {
        format!("{what} has {} values for {rows} rows", values.len())
    })?;
    require(largest_magnitude(values) <= LARGEST, || {
        format!("{what} has a value that is missing, infinite or beyond {LARGEST:e}")
    })
}

/// Cloning shares the rows.
#[derive(Debug, Clone)]
pub struct Sample {
    pub design: Design,
    pub response: Arc<Vec<f64>>,
    pub weights: Option<Arc<Vec<f64>>>,
    /// A weight counts repeats of its row. Otherwise only the weights' ratios matter.
    pub frequency: bool,
}

impl Sample {
    pub fn new(
        design: Design,
        response: impl Into<Arc<Vec<f64>>>,
        weights: Option<Vec<f64>>,
        frequency: bool,
    ) -> Result<Self> {
        let response = response.into();
        require(design.rows() > 0, || "there are no rows to fit".into())?;
        require_finite(&response, design.rows(), "the response")?;
        if let Some(weights) = &weights {
            require_finite(weights, design.rows(), "the weight column")?;
            let usable = weights.iter().all(|&v| v >= 0.0) && sum(weights) > 0.0;
            require(usable, || {
                "weights must not be negative, and not all zero".into()
            })?;
        }
        Ok(Self {
            design,
            response,
            weights: weights.map(Arc::new),
            frequency,
        })
    }

    pub fn rows(&self) -> usize {
        self.design.rows()
    }

    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref().map(Vec::as_slice)
    }

    pub fn weights_or_ones(&self) -> Cow<'_, [f64]> {
        (self.weights()).map_or_else(|| vec![1.0; self.rows()].into(), Cow::Borrowed)
    }

    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    pub fn total_weight(&self) -> f64 {
        self.weights().map_or(self.rows() as f64, sum)
    }

    /// How many equally weighted rows carry as much information: `(Σv)² / Σv²` for sampling weights.
    pub fn effective_size(&self) -> f64 {
        match self.weights() {
            Some(weights) if !self.frequency => {
                let unit = unit_scale(largest_magnitude(weights));
                let scaled: Vec<f64> = weights.iter().map(|weight| weight * unit).collect();
                sum(&scaled).powi(2) / dot(&scaled, &scaled)
            }
            _ => self.total_weight(),
        }
    }

    /// The given rows, in that order, repeats allowed.
    pub fn take(&self, rows: &[usize]) -> Self {
        Self {
            design: self.design.take(rows),
            response: Arc::new(gather(&self.response, rows)),
            weights: self.weights().map(|all| Arc::new(gather(all, rows))),
            frequency: self.frequency,
        }
    }

    pub fn with_design(&self, design: Design) -> Self {
        Self {
            design,
            ..self.clone()
        }
    }

    pub fn with_weights(&self, weights: Vec<f64>) -> Self {
        Self {
            weights: Some(Arc::new(weights)),
            ..self.clone()
        }
    }

    /// The rows that count: those of positive weight.
    pub fn without_zero_weights(&self) -> Self {
        match self.weights() {
            Some(weights) if weights.contains(&0.0) => {
                let rows: Vec<usize> = (0..self.rows()).filter(|&i| weights[i] > 0.0).collect();
                self.take(&rows)
            }
            _ => self.clone(),
        }
    }

    pub fn residuals(&self, coef: &[f64]) -> Vec<f64> {
        let mut residuals = self.design.times(coef);
        for (residual, response) in residuals.iter_mut().zip(self.response.iter()) {
            *residual = response - *residual;
        }
        residuals
    }
}
