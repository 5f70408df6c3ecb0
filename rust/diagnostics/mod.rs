//! Checks of a fit: measures per row and per term, tests of its assumptions, and findings.

mod assumptions;
mod collinearity;
mod design_findings;
mod influence;
mod proportional;
mod residual_findings;
mod wild;

use serde::Serialize;

pub use proportional::proportional_hazards;
pub use residual_findings::{Residuals, Test};

use crate::family::Family;
use crate::sample::Frame;
use crate::solve::least_squares::Projection;
use crate::{Note, Result};

/// Each check's chance of a false alarm. There are few enough that clean data rarely raise any.
const ALPHA: f64 = 0.01;

/// A reason to doubt a fit, both unlikely to be chance and large enough to matter.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub note: Note,
    /// The rows concerned, the worst first.
    pub rows: Vec<usize>,
}

impl From<Note> for Finding {
    fn from(note: Note) -> Self {
        Self {
            note,
            rows: Vec::new(),
        }
    }
}

fn worst_first(rows: impl Iterator<Item = usize>, severity: &[f64]) -> Vec<usize> {
    let mut rows: Vec<usize> = rows.collect();
    rows.sort_by(|&a, &b| severity[b].total_cmp(&severity[a]));
    rows
}

#[derive(Serialize)]
pub struct Checks {
    pub findings: Vec<Finding>,
    pub tests: Vec<Test>,
    /// The generalised VIF of each term; NaN where it has none.
    pub inflation: Vec<f64>,
}

pub struct Diagnostics<'a> {
    pub frame: &'a Frame,
    pub projection: &'a Projection,
    pub parameters: f64,
    pub family: Family,
    pub coef: &'a [f64],
    /// `None` for a fit whose residuals are not those of least squares.
    pub residuals: Option<Residuals<'a>>,
}

impl Diagnostics<'_> {
    /// Each row's leverage. Under frequency weights, that of one of its observations.
    fn leverage(&self) -> Result<Vec<f64>> {
        let sampling = &self.frame.sample.sampling;
        if let Some(residuals) = &self.residuals {
            return (0..sampling.rows())
                .map(|row| residuals.fit.leverage(row))
                .collect();
        }
        let weight = |row: usize| sampling.weight(row) / sampling.copies(row).max(1.0);
        let variances = self.projection.variances()?.iter().enumerate();
        Ok(variances
            .map(|(row, variance)| (weight(row) * variance).min(1.0))
            .collect())
    }

    /// The measures of influence that this fit has, by name, with a value for each row.
    pub fn row_measures(&self) -> Result<Vec<(&'static str, Vec<f64>)>> {
        let Some(residuals) = &self.residuals else {
            return Ok(vec![("leverage", self.leverage()?)]);
        };
        let influence = residuals.fit.influence(residuals.dispersion)?;
        Ok(vec![
            ("leverage", influence.leverage),
            ("standardized", influence.standardized),
            ("studentized", influence.studentized),
            ("cooks_distance", influence.cooks_distance),
            ("dffits", influence.dffits),
        ])
    }

    pub fn checks(&self) -> Result<Checks> {
        let inflation = self.projection.inflation();
        let of_design = match self.frame.sample.sampling.size() <= self.parameters {
            true => vec![Note::Saturated.into()],
            false => self.design_findings(&inflation)?,
        };
        let (mut findings, tests) = match &self.residuals {
            Some(residuals) => residuals.check(of_design)?,
            None => (of_design, Vec::new()),
        };
        let sample = &self.frame.sample;
        findings.extend(wild::wild_responses(sample, self.family, self.coef));
        Ok(Checks {
            findings,
            tests,
            inflation,
        })
    }
}
