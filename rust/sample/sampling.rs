//! How the rows were drawn: their weights, clusters, survey design and order in time, and all that follows.
//!
//! A row stands for some *copies* of itself, which share its weight: as many as its frequency
//! weight, and otherwise one, or none if its weight is zero.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::{Strata, Survey};
use crate::design::require_finite;
use crate::error::{refuse_unless, require};
use crate::numeric::linalg::{dot, gather, largest_magnitude, sum, unit_scale, weights_in};
use crate::{Note, Result};

#[derive(Debug, Clone)]
pub struct Sampling {
    rows: usize,
    weights: Option<Arc<Vec<f64>>>,
    /// A weight counts repeats of its row. Otherwise only the weights' ratios matter.
    frequency: bool,
    clusters: Option<Arc<Vec<usize>>>,
    periods: Option<Arc<Vec<usize>>>,
    survey: Option<Survey>,
}

impl Sampling {
    /// Independent rows of equal weight.
    pub fn simple(rows: usize) -> Self {
        Self {
            rows,
            weights: None,
            frequency: false,
            clusters: None,
            periods: None,
            survey: None,
        }
    }

    /// `clusters` and `periods` label each row, from 0.
    pub fn new(
        rows: usize,
        weights: Option<Arc<Vec<f64>>>,
        frequency: bool,
        clusters: Option<Vec<usize>>,
        periods: Option<Vec<usize>>,
    ) -> Result<Self> {
        if let Some(weights) = &weights {
            require_finite(weights, rows, "the weight column")?;
            let usable = weights.iter().all(|&v| v >= 0.0) && sum(weights) > 0.0;
            require(usable, "weights must not be negative, and not all zero")?;
        }
        let labelled = clusters
            .iter()
            .chain(&periods)
            .all(|labels| labels.len() == rows);
        require(labelled, "each row needs one cluster and one period")?;
        Ok(Self {
            rows,
            weights,
            frequency,
            clusters: clusters.map(Arc::new),
            periods: periods.map(Arc::new),
            survey: None,
        })
    }

    /// A cluster must lie within one stratum.
    pub fn with_survey(self, survey: Option<Survey>) -> Result<Self> {
        let fits = (survey.iter()).all(|survey| survey.has_rows(self.rows) && !self.frequency);
        require(fits, "the design is for other rows")?;
        Ok(Self { survey, ..self })
    }

    pub(super) fn with_clusters_alone(self, clusters: Option<Vec<usize>>) -> Self {
        Self {
            clusters: clusters.map(Arc::new),
            survey: None,
            ..self
        }
    }

    /// Keeps a survey's clusters and drops the rest of its design. Folds and bootstrap draws do so,
    /// since they can leave one cluster in a stratum. That can only overstate their variances.
    pub fn without_survey(&self) -> Self {
        self.clone()
            .with_clusters_alone(self.units().map(Cow::into_owned))
    }

    /// The rows of a part that has these `copies` of each row, and their sampling. A row is repeated
    /// unless its weight can count its copies.
    pub fn part(&self, copies: &[f64]) -> (Vec<usize>, Self) {
        let present = (0..copies.len()).filter(|&row| copies[row] > 0.0);
        if self.frequencies().is_some() {
            let rows: Vec<usize> = present.collect();
            let sampling = self.take(&rows).with_weights(gather(copies, &rows));
            return (rows, sampling);
        }
        let rows: Vec<usize> = present
            .flat_map(|row| std::iter::repeat_n(row, copies[row] as usize))
            .collect();
        let sampling = self.take(&rows);
        (rows, sampling)
    }

    /// The copies of each row that are left beside these.
    pub fn rest(&self, copies: &[f64]) -> Vec<f64> {
        (0..self.rows)
            .map(|row| self.copies(row) - copies[row])
            .collect()
    }

    pub fn take(&self, rows: &[usize]) -> Self {
        Self {
            rows: rows.len(),
            weights: self.weights().map(|all| Arc::new(gather(all, rows))),
            frequency: self.frequency,
            clusters: self.clusters().map(|all| Arc::new(gather(all, rows))),
            periods: self.periods.as_ref().map(|all| Arc::new(gather(all, rows))),
            survey: self.survey.as_ref().map(|survey| survey.take(rows)),
        }
    }

    pub fn with_weights(&self, weights: Vec<f64>) -> Self {
        Self {
            weights: Some(Arc::new(weights)),
            ..self.clone()
        }
    }

    /// The same rows with weights that sum to the effective size, so that they count observations.
    pub fn normalized(&self) -> Self {
        let (size, total) = (self.effective_size(), self.total_weight());
        self.sampling_weights().map_or_else(
            || self.clone(),
            |weights| self.with_weights(weights.iter().map(|v| v / total * size).collect()),
        )
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The rows of positive weight.
    pub fn counted(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.rows).filter(|&row| self.weight(row) > 0.0)
    }

    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref().map(Vec::as_slice)
    }

    pub fn shared_weights(&self) -> Option<Arc<Vec<f64>>> {
        self.weights.clone()
    }

    /// The weights, if they count repeats.
    pub fn frequencies(&self) -> Option<&[f64]> {
        self.weights().filter(|_| self.frequency)
    }

    /// The weights, if a heavy row is still one observation.
    pub fn sampling_weights(&self) -> Option<&[f64]> {
        self.weights().filter(|_| !self.frequency)
    }

    pub fn weights_or_ones(&self) -> Cow<'_, [f64]> {
        (self.weights()).map_or_else(|| vec![1.0; self.rows].into(), Cow::Borrowed)
    }

    /// The weights of these rows, which may be one chunk at most.
    pub fn weights_in(&self, rows: Range<usize>) -> &[f64] {
        weights_in(self.weights(), rows)
    }

    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    #[inline]
    pub fn copies(&self, row: usize) -> f64 {
        let weight = self.weight(row);
        if self.frequency {
            weight
        } else {
            f64::from(weight > 0.0)
        }
    }

    pub fn total_weight(&self) -> f64 {
        self.weights().map_or(self.rows as f64, sum)
    }

    /// The number of observations.
    pub fn size(&self) -> f64 {
        (self.sampling_weights())
            .map_or_else(|| self.total_weight(), |_| self.counted().count() as f64)
    }

    /// The weight of an average observation.
    pub fn mean_weight(&self) -> f64 {
        self.total_weight() / self.size()
    }

    /// How many equally weighted rows carry as much information: `(Σv)² / Σv²` for sampling weights.
    pub fn effective_size(&self) -> f64 {
        let Some(weights) = self.sampling_weights() else {
            return self.total_weight();
        };
        let unit = unit_scale(largest_magnitude(weights));
        let scaled: Vec<f64> = weights.iter().map(|weight| weight * unit).collect();
        sum(&scaled).powi(2) / dot(&scaled, &scaled)
    }

    /// The effective size of each cell of rows.
    pub fn effective_sizes(&self, cells: usize, cell_of: impl Fn(usize) -> usize) -> Vec<f64> {
        let unit = (self.sampling_weights()).map_or(1.0, |all| unit_scale(largest_magnitude(all)));
        let mut sums = vec![[0.0; 2]; cells];
        for row in 0..self.rows {
            let (weight, sums) = (self.weight(row) * unit, &mut sums[cell_of(row)]);
            *sums = [sums[0] + weight, sums[1] + weight * weight];
        }
        let size = |[total, squares]: [f64; 2]| match self.frequency || total == 0.0 {
            true => total,
            false => total * (total / squares),
        };
        sums.into_iter().map(size).collect()
    }

    pub fn clusters(&self) -> Option<&[usize]> {
        self.clusters.as_deref().map(Vec::as_slice)
    }

    pub fn survey(&self) -> Option<&Survey> {
        self.survey.as_ref()
    }

    pub fn strata(&self) -> Option<&Strata> {
        match &self.survey {
            Some(Survey::Strata(strata)) => Some(strata),
            _ => None,
        }
    }

    pub fn stratum(&self, row: usize) -> usize {
        self.strata().map_or(0, |strata| strata.of_row[row])
    }

    /// Whether the rows are not simply independent.
    pub fn has_design(&self) -> bool {
        self.clusters.is_some() || self.survey.is_some()
    }

    /// Each row's cluster, also where replicate weights stand in for the clusters.
    pub fn units(&self) -> Option<Cow<'_, [usize]>> {
        match &self.survey {
            Some(Survey::Replicates(replicates)) => Some(replicates.clusters().into()),
            _ => self.clusters().map(Cow::Borrowed),
        }
    }

    /// The rows that count in each cluster that has any, or `None` if rows were drawn one by one.
    pub fn rows_by_cluster(&self) -> Option<Vec<Vec<usize>>> {
        let labels = self.units()?;
        let mut clusters = vec![Vec::new(); labels.iter().max().map_or(0, |top| top + 1)];
        self.counted()
            .for_each(|row| clusters[labels[row]].push(row));
        clusters.retain(|rows| !rows.is_empty());
        Some(clusters)
    }

    pub fn is_timed(&self) -> bool {
        self.periods.is_some()
    }

    /// The rows' order in time; failing that, their order in the table.
    pub fn periods(&self) -> Cow<'_, [usize]> {
        (self.periods.as_deref()).map_or_else(|| (0..self.rows).collect(), |all| all[..].into())
    }

    /// How many labels the rows that count have among them.
    pub fn distinct(&self, labels: &[usize]) -> usize {
        let mut seen = vec![false; labels.iter().max().map_or(0, |top| top + 1)];
        (self
            .counted()
            .filter(|&row| !std::mem::replace(&mut seen[labels[row]], true)))
        .count()
    }

    pub fn cluster_count(&self) -> Option<usize> {
        self.clusters().map(|labels| self.distinct(labels))
    }

    pub fn stratum_count(&self) -> Option<usize> {
        self.strata().map(|strata| self.distinct(&strata.of_row))
    }

    /// The design's degrees of freedom: PSUs less strata, or `None` for independent rows.
    pub fn design_df(&self) -> Option<f64> {
        if let Some(Survey::Replicates(replicates)) = &self.survey {
            return Some(replicates.df);
        }
        self.has_design().then(|| {
            let units = (self.cluster_count()).map_or_else(|| self.size(), |count| count as f64);
            units - self.stratum_count().unwrap_or(1) as f64
        })
    }

    /// The degrees of freedom of the t distribution, for a fit with this many parameters.
    pub fn degrees_of_freedom(&self, parameters: f64) -> Result<f64> {
        let (rows, coefficients) = (self.size(), parameters.round() as usize);
        refuse_unless(rows > parameters, Note::NoSpareRows { coefficients, rows })?;
        let df = self.design_df().unwrap_or(rows - parameters);
        let lack = if self.survey.is_some() {
            Note::NoSpareUnits
        } else {
            Note::OneCluster
        };
        refuse_unless(df > 0.0, lack).map(|()| df)
    }

    /// The factor on a sandwich's variance for the clusters and the `parameters` that were fitted.
    /// A survey's variance has its own.
    pub fn small_sample_factor(&self, parameters: Option<f64>) -> f64 {
        let size = self.size();
        let spare = |from: f64| parameters.map_or(1.0, |used| from / (size - used));
        match self.cluster_count() {
            _ if self.survey.is_some() => 1.0,
            Some(clusters) => clusters as f64 / (clusters - 1) as f64 * spare(size - 1.0),
            None => spare(size),
        }
    }
}
