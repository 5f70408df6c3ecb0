//! The findings that need only the predictors and the sampling, and so hold for any family.

use super::{ALPHA, Diagnostics, Finding, worst_first};
use crate::numeric::tails::f_critical;
use crate::solve::least_squares::Projection;
use crate::{Note, Result};

const FULL_LEVERAGE: f64 = 1.0 - 1e-8;
/// Far-out rows with less leverage are not reported, however many they are. Under least squares a
/// wild row of less leverage that misleads the fit still shows as an outlier.
const LEAST_LEVERAGE: f64 = 0.02;
const LEAST_LEVERAGE_BESIDE_OUTLIERS: f64 = 0.5;
const HIGH_INFLATION: f64 = 10.0;
const FEW_CLUSTERS: usize = 20;

impl Diagnostics<'_> {
    pub(super) fn design_findings(&self, inflation: &[f64]) -> Result<Vec<Finding>> {
        let leverage = self.leverage()?;
        let is_alone = |row: usize| leverage[row] > FULL_LEVERAGE;
        let rows = worst_first((0..leverage.len()).filter(|&row| is_alone(row)), &leverage);
        let alone = (!rows.is_empty()).then_some(Finding {
            note: Note::FullLeverage { rows: rows.len() },
            rows,
        });
        let mut findings: Vec<Finding> = alone.into_iter().chain(self.far_out(is_alone)?).collect();
        findings.extend(
            self.collinear_terms(inflation)
                .into_iter()
                .chain(self.clusters())
                .map(Finding::from),
        );
        Ok(findings)
    }

    /// Rows farther out than normal predictors put any. Factors and yes/no columns are left aside:
    /// a rare level is not a wild value.
    fn far_out(&self, is_alone: impl Fn(usize) -> bool) -> Result<Option<Finding>> {
        let (table, sample) = (&self.frame.table, &self.frame.sample);
        let measured: Vec<bool> = table
            .columns
            .iter()
            .map(|column| !column.has_levels())
            .collect();
        let columns: Vec<bool> = (table.terms.iter().zip(sample.design.term_columns()))
            .flat_map(|(plan, columns)| {
                vec![plan.predictors.iter().all(|&at| measured[at]); columns.len()]
            })
            .collect();
        if !measured.contains(&true) || !columns.contains(&true) {
            return Ok(None);
        }
        let projection = Projection::new(
            &sample.design.select(&columns),
            sample.sampling.shared_weights(),
        )?;
        let slopes = (projection.rank() as f64 - f64::from(self.frame.has_intercept)).max(1.0);
        let (size, mean_weight) = (sample.sampling.size(), sample.sampling.mean_weight());
        let spare = size - slopes - 1.0;
        let outliers_checked = self
            .residuals
            .as_ref()
            .is_some_and(|residuals| residuals.dispersion.is_none());
        let least = if outliers_checked {
            LEAST_LEVERAGE_BESIDE_OUTLIERS
        } else {
            LEAST_LEVERAGE
        };
        // Less 1/n, a normal row's leverage has a beta distribution.
        let odds = slopes / spare * f_critical(ALPHA / size, slopes, spare);
        let bound = (1.0 / size + odds / (1.0 + odds)).max(least);
        let variances = projection.variances()?;
        let leverage = projection.weighted(variances);
        let is_far =
            |&row: &usize| spare > 0.0 && variances[row] * mean_weight > bound && !is_alone(row);
        let rows = worst_first(sample.sampling.counted().filter(is_far), &leverage);
        let matters = rows.iter().map(|&row| leverage[row]).sum::<f64>() > 0.5;
        Ok(matters.then(|| Finding {
            note: Note::HighLeverage {
                rows: rows.len(),
                most: leverage[rows[0]],
                outliers_checked,
            },
            rows,
        }))
    }

    /// Powers and interactions of one column overlap by construction, and are not reported.
    fn collinear_terms(&self, inflation: &[f64]) -> Option<Note> {
        let (design, aliased) = (&self.frame.sample.design, self.projection.aliased());
        let per_column = |term: usize| {
            let df = design.term_columns()[term]
                .clone()
                .filter(|&j| !aliased[j])
                .count();
            inflation[term].powf(1.0 / df as f64)
        };
        let plans = &self.frame.table.terms;
        let is_high = |&term: &usize| {
            !plans[term].predictors.is_empty()
                && !plans[term].overlaps
                && per_column(term) > HIGH_INFLATION
        };
        let terms: Vec<usize> = (0..plans.len()).filter(is_high).collect();
        let inflation = terms
            .iter()
            .map(|&term| per_column(term).sqrt())
            .reduce(f64::max)?;
        design
            .intercept()
            .map(|_| Note::Collinearity { terms, inflation })
    }

    fn clusters(&self) -> Vec<Note> {
        let (table, sampling) = (&self.frame.table, &self.frame.sample.sampling);
        let (Some(labels), Some(clusters @ 2..)) = (sampling.clusters(), sampling.cluster_count())
        else {
            return Vec::new();
        };
        let has_confined_level = |&predictor: &usize| {
            let cells = table.cells([predictor]);
            let mut spans = vec![(usize::MAX, 0); cells.count()];
            for row in sampling.counted() {
                let span = &mut spans[cells.of_row[row] as usize];
                *span = (span.0.min(labels[row]), span.1.max(labels[row]));
            }
            spans.iter().any(|span| span.0 == span.1)
        };
        let predictors: Vec<usize> = table.factors().filter(has_confined_level).collect();
        let few = (clusters < FEW_CLUSTERS).then_some(Note::FewClusters { clusters });
        few.into_iter()
            .chain((!predictors.is_empty()).then_some(Note::ConfinedLevels { predictors }))
            .collect()
    }
}
