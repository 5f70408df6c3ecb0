//! A sample that still knows the predictors behind its design, and several imputed ones.

use std::sync::Arc;

use super::{Sample, Sampling};
use crate::Result;
use crate::design::{Design, Grouping, Table};
use crate::error::require;
use crate::numeric::threads;

#[derive(Debug, Clone)]
pub struct Frame {
    pub table: Table,
    pub sample: Sample,
    /// Whether the formula has one. Without it, a column of ones may stand for a first level.
    pub has_intercept: bool,
    pub noise: Option<Arc<KnownNoise>>,
}

/// The response's covariance, where the rows stand for [another package's fit](crate::model::Foreign).
#[derive(Debug)]
pub struct KnownNoise {
    pub covariance: faer::Mat<f64>,
    pub df: f64,
}

impl Frame {
    /// The same rows on merged levels. No rows are copied.
    pub fn merged(&self, groupings: &[Grouping]) -> Self {
        let mut merged = self.clone();
        for (plan, grouping) in merged.table.terms.iter_mut().zip(groupings) {
            plan.groups = Some(grouping.codes.clone());
        }
        merged.sample.design = self.sample.design.regroup(groupings);
        merged
    }

    /// The given rows, in that order.
    pub fn take(&self, rows: &[usize]) -> Self {
        Self {
            table: self.table.take(rows),
            sample: self.sample.take(rows),
            noise: None,
            ..*self
        }
    }

    /// The rows that count: those of positive weight.
    pub fn without_zero_weights(&self) -> Self {
        match self
            .sample
            .weights()
            .is_some_and(|weights| weights.contains(&0.0))
        {
            true => self.take(&self.sample.sampling.counted().collect::<Vec<_>>()),
            false => self.clone(),
        }
    }

    pub fn with_sampling(mut self, sampling: Sampling) -> Self {
        self.sample.sampling = sampling;
        self
    }
}

/// The rows of one analysis: a single table, or its imputed copies, which share their terms.
#[derive(Debug, Clone)]
pub struct Tables(Vec<Frame>);

impl Tables {
    pub fn one(frame: Frame) -> Self {
        Self(vec![frame])
    }

    /// `stacked` has `count` tables of one size, each below the last.
    pub fn unstacked(stacked: &Frame, count: usize) -> Result<Self> {
        require(
            count > 0 && stacked.table.rows.is_multiple_of(count),
            "the imputed tables differ in size",
        )?;
        if count == 1 {
            return Ok(Self::one(stacked.clone()));
        }
        let rows: Vec<usize> = (0..stacked.table.rows).collect();
        let tables = rows.chunks(rows.len() / count);
        Ok(Self(tables.map(|rows| stacked.take(rows)).collect()))
    }

    pub fn frames(&self) -> &[Frame] {
        &self.0
    }

    pub fn first(&self) -> &Frame {
        &self.0[0]
    }

    /// The first table's design, whose columns are those of all.
    pub fn design(&self) -> &Design {
        &self.first().sample.design
    }

    pub fn is_imputed(&self) -> bool {
        self.0.len() > 1
    }

    pub fn mean(&self, figure: impl Fn(&Sample) -> f64) -> f64 {
        let total: f64 = self.0.iter().map(|frame| figure(&frame.sample)).sum();
        total / self.0.len() as f64
    }

    pub fn effective_size(&self) -> f64 {
        self.mean(|sample| sample.sampling.effective_size())
    }

    /// Runs `task` on `items`, which stand for the tables, side by side where that pays.
    pub fn map<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        task: impl Fn(I) -> Result<T> + Sync + Send,
    ) -> Result<Vec<T>> {
        threads::map_fits(items, self.first().table.rows, task)
    }

    pub fn merged(&self, groupings: &[Grouping]) -> Self {
        Self(self.0.iter().map(|frame| frame.merged(groupings)).collect())
    }

    /// One draw of the bootstrap, with the same random numbers in each table.
    pub fn resampled(&self, seed: u64, draw: usize) -> Self {
        let resampled = |frame: &Frame| {
            let (rows, sampling) = frame.sample.sampling.resampled(seed, draw);
            frame.take(&rows).with_sampling(sampling)
        };
        Self(self.0.iter().map(resampled).collect())
    }
}
