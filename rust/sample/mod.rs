//! The rows of one regression: design, response, and how they were sampled.

mod bootstrap;
pub mod collapse;
mod folds;
mod follow_up;
mod frame;
mod order;
mod response;
mod sampling;
mod spread;
pub mod standard;
mod survey;
#[cfg(test)]
mod tests;
mod ties;

use std::sync::Arc;

pub use folds::{Folds, half};
pub use follow_up::{Change, FollowUp, RiskSets};
pub use frame::{Frame, KnownNoise, Tables};
pub use order::canonical_order;
pub use response::Response;
pub use sampling::Sampling;
pub use spread::{spread, spread_apart};
pub use survey::{Replicates, Strata, Survey};
pub use ties::{Grid, TiedValue, Ties, has_two_values};

use crate::Result;
use crate::design::{Design, Term, require_finite};
use crate::error::require;
use crate::numeric::hash::scattered;
use crate::numeric::linalg::gather;
use crate::numeric::threads;

/// Cloning shares the rows.
#[derive(Debug, Clone)]
pub struct Sample {
    pub design: Design,
    pub response: Response,
    pub sampling: Sampling,
    pub sizes: Sizes,
}

/// Each row's offset, trials and times, for a loss with a link. Under any other loss, the caller subtracts
/// the offset from the response.
#[derive(Debug, Clone, Default)]
pub struct Sizes {
    /// Added to the linear predictor.
    pub offset: Option<Arc<Vec<f64>>>,
    /// The response is a share of this many.
    pub trials: Option<Arc<Vec<f64>>>,
    /// Under Cox's model, the response says whether this ended in an event.
    pub follow_up: Option<Arc<FollowUp>>,
}

impl Sample {
    pub fn new(design: Design, response: impl Into<Response>, sampling: Sampling) -> Result<Self> {
        let response: Response = response.into();
        require(design.rows() > 0, "there are no rows to fit")?;
        require(
            sampling.rows() == design.rows(),
            "the weights are for other rows",
        )?;
        require_finite(&response, design.rows(), "the response")?;
        Ok(Self {
            design,
            response,
            sampling,
            sizes: Sizes::default(),
        })
    }

    pub fn with_sizes(self, sizes: Sizes) -> Result<Self> {
        for values in sizes.offset.iter().chain(&sizes.trials) {
            require_finite(values, self.rows(), "an offset or a count of trials")?;
        }
        let has_all = sizes.follow_up.iter().all(|x| x.rows() == self.rows());
        require(has_all, "the times are for other rows")?;
        Ok(Self { sizes, ..self })
    }

    pub fn follow_up(&self) -> &FollowUp {
        (self.sizes.follow_up.as_deref()).expect("the rows of Cox's model have times")
    }

    pub fn risk_sets(&self) -> &RiskSets {
        self.follow_up().risk_sets(&self.response)
    }

    #[inline]
    pub fn offset(&self, row: usize) -> f64 {
        self.sizes.offset.as_ref().map_or(0.0, |all| all[row])
    }

    #[inline]
    pub fn trials(&self, row: usize) -> f64 {
        self.sizes.trials.as_ref().map_or(1.0, |all| all[row])
    }

    pub fn rows(&self) -> usize {
        self.design.rows()
    }

    pub fn weights(&self) -> Option<&[f64]> {
        self.sampling.weights()
    }

    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.sampling.weight(row)
    }

    pub fn total_weight(&self) -> f64 {
        self.sampling.total_weight()
    }

    /// The given rows, in that order, repeats allowed.
    pub fn take(&self, rows: &[usize]) -> Self {
        let own = |all: &Option<Arc<Vec<f64>>>| all.as_ref().map(|all| Arc::new(gather(all, rows)));
        Self {
            sizes: Sizes {
                offset: own(&self.sizes.offset),
                trials: own(&self.sizes.trials),
                follow_up: (self.sizes.follow_up.as_ref()).map(|all| Arc::new(all.take(rows))),
            },
            design: self.design.take(rows),
            response: gather(&self.response, rows).into(),
            sampling: self.sampling.take(rows),
        }
    }

    /// About `count` rows from all over the sample.
    pub fn probe(&self, count: usize) -> Self {
        self.take(&scattered(self.rows(), count))
    }

    pub fn with_design(&self, design: Design) -> Self {
        Self {
            design,
            ..self.clone()
        }
    }

    /// The same rows with an intercept as their only term.
    pub fn on_constant(&self) -> Result<Self> {
        Ok(self.with_design(Design::new(self.rows(), vec![Term::Intercept])?))
    }

    pub fn with_response(&self, response: Vec<f64>) -> Self {
        Self {
            response: response.into(),
            ..self.clone()
        }
    }

    pub fn with_weights(&self, weights: Vec<f64>) -> Self {
        Self {
            sampling: self.sampling.with_weights(weights),
            ..self.clone()
        }
    }

    /// The same rows with weights that count observations.
    pub fn normalized(&self) -> Self {
        Self {
            sampling: self.sampling.normalized(),
            ..self.clone()
        }
    }

    /// The part that has these `copies` of each row.
    pub fn part(&self, copies: &[f64]) -> Self {
        let (rows, sampling) = self.sampling.part(copies);
        Self {
            sampling,
            ..self.take(&rows)
        }
    }

    /// The rows that count: those of positive weight.
    pub fn without_zero_weights(&self) -> Self {
        match self.weights().is_some_and(|weights| weights.contains(&0.0)) {
            true => self.take(&self.sampling.counted().collect::<Vec<_>>()),
            false => self.clone(),
        }
    }

    /// Applies `task` to each chunk of rows, given its first row and its `Xβ`.
    pub fn map_fitted<T: Send>(
        &self,
        coef: &[f64],
        task: impl Fn(usize, &[f64]) -> T + Sync + Send,
    ) -> Vec<T> {
        let predictor = self.design.predictor(coef);
        threads::map_chunks(self.rows(), 2 * self.design.work_per_row(), |rows| {
            let mut fitted = vec![0.0; rows.len()];
            predictor.fill(rows.start, &mut fitted);
            task(rows.start, &fitted)
        })
    }

    /// Each row's residual, with its weight.
    pub fn weighed_residuals(&self, coef: &[f64]) -> Vec<(f64, f64)> {
        let weights = (0..self.rows()).map(|row| self.weight(row));
        self.residuals(coef).into_iter().zip(weights).collect()
    }

    pub fn residuals(&self, coef: &[f64]) -> Vec<f64> {
        let mut residuals = self.design.times(coef);
        for (residual, response) in residuals.iter_mut().zip(self.response.iter()) {
            *residual = response - *residual;
        }
        residuals
    }
}
