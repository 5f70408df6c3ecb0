//! A merged model as some of the columns of the unmerged fit. All that follows from that fit's
//! estimate and covariance needs no rows, so a saved model can have it too.

use serde::Deserialize;

use crate::Result;
use crate::inference::estimates::{Estimates, Restricted};
use crate::inference::shrink::posterior_mean;
use crate::settings::Role;

/// A column of the unmerged fit.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Column {
    pub term: usize,
    pub role: Role,
    /// Its place in the design on all levels, and among its term's columns there. The fit itself
    /// lacks some of those, where a thin level has joined its neighbour.
    pub source: usize,
    pub step: usize,
    /// On its penalty: 0 if it is in every model, infinite if in none.
    pub factor: f64,
    pub sign: i8,
    /// It is the intercept, or stands in for it.
    pub is_constant: bool,
    pub has_error: bool,
}

pub struct Submodel {
    pub estimates: Estimates,
    pub columns: Vec<Column>,
    /// By [`Column::source`], whether the merged model has it.
    pub kept: Vec<bool>,
    /// The effective number of rows.
    pub size: f64,
}

impl Submodel {
    pub fn is_kept(&self, at: usize) -> bool {
        self.kept[self.columns[at].source]
    }

    pub fn in_model(&self) -> Vec<usize> {
        (0..self.columns.len())
            .filter(|&at| self.is_kept(at))
            .collect()
    }

    /// The columns that could be dropped or added.
    pub fn optional(&self) -> Vec<usize> {
        let is_optional = |&at: &usize| self.columns[at].factor > 0.0 && self.columns[at].has_error;
        (0..self.columns.len()).filter(is_optional).collect()
    }

    /// The merged model, as a restriction of the unmerged one.
    pub fn restricted(&self) -> Result<Restricted<'_>> {
        let mut absent = self.optional();
        absent.retain(|&at| !self.is_kept(at));
        self.estimates.without(absent)
    }

    /// The places of a term's columns among those that are absent from `model`.
    pub fn places(&self, model: &Restricted, term: usize) -> Vec<usize> {
        (0..model.absent.len())
            .filter(|&at| self.columns[model.absent[at]].term == term)
            .collect()
    }

    /// The unmerged coefficients, with the optional ones shrunken by empirical Bayes.
    pub fn posterior_mean(&self) -> Result<Vec<f64>> {
        let (optional, columns) = (self.optional(), &self.columns);
        let terms: Vec<_> = (optional.chunk_by(|&a, &b| columns[a].term == columns[b].term))
            .map(|steps| (steps.to_vec(), columns[steps[0]].role == Role::Ordinal))
            .collect();
        posterior_mean(&self.estimates, &terms)
    }
}
