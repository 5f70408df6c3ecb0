//! The findings that need only the predictors and the sampling, and so hold for any family.

use super::{ALPHA, Diagnostics, Finding, worst_first};
use crate::design::Column;
use crate::numeric::tails::f_critical;
use crate::solve::least_squares::Projection;
use crate::{Note, Result};

const FULL_LEVERAGE: f64 = 1.0 - 1e-8;
/// Far-out rows with less leverage are not reported, however many they are.
const LEAST_LEVERAGE: f64 = 0.02;
/// The same beside the outlier test, which finds a row of less leverage that misleads the fit.
const LEAST_LEVERAGE_BESIDE_OUTLIERS: f64 = 0.5;
const HIGH_INFLATION: f64 = 10.0;
const FEW_CLUSTERS: usize = 20;

impl Diagnostics<'_> {
    pub(super) fn design_findings(&self, inflation: &[f64]) -> Result<Vec<Finding>> {
        let leverage = self.leverage()?;
        let is_full = |row: usize| leverage[row] > FULL_LEVERAGE;
        let rows = worst_first((0..leverage.len()).filter(|&row| is_full(row)), &leverage);
        let mut findings = Vec::new();
        if !rows.is_empty() {
            let note = Note::FullLeverage { rows: rows.len() };
            findings.push(Finding { note, rows });
        }
        findings.extend(self.high_leverage(is_full)?);
        findings.extend(self.collinear_terms(inflation).map(Finding::from));
        findings.extend(self.clusters().into_iter().map(Finding::from));
        Ok(findings)
    }

    /// The rows with more leverage than any would have if the numeric predictors were normal, by a
    /// Bonferroni bound. Factors and yes/no columns are left aside: a rare level is not a wild
    /// value.
    fn high_leverage(&self, is_full: impl Fn(usize) -> bool) -> Result<Option<Finding>> {
        let (table, sample) = (&self.frame.table, &self.frame.sample);
        let has_levels: Vec<bool> = table.columns.iter().map(Column::has_levels).collect();
        let columns: Vec<bool> = (table.terms.iter().zip(sample.design.term_columns()))
            .flat_map(|(plan, columns)| {
                vec![plan.predictors.iter().all(|&k| !has_levels[k]); columns.len()]
            })
            .collect();
        if !has_levels.contains(&false) || !columns.contains(&true) {
            return Ok(None);
        }
        let design = sample.design.select(&columns);
        let projection = Projection::new(&design, sample.sampling.shared_weights())?;
        let slopes = (projection.rank() as f64 - f64::from(self.frame.has_intercept)).max(1.0);
        let (size, mean_weight) = (sample.sampling.size(), sample.sampling.mean_weight());
        let df = size - slopes - 1.0;
        let outliers_checked =
            (self.residuals.as_ref()).is_some_and(|fit| fit.dispersion.is_none());
        let least = match outliers_checked {
            true => LEAST_LEVERAGE_BESIDE_OUTLIERS,
            false => LEAST_LEVERAGE,
        };
        // Less 1/n, a normal row's leverage has a beta distribution.
        let odds = slopes / df * f_critical(ALPHA / size, slopes, df);
        let bound = (1.0 / size + odds / (1.0 + odds)).max(least);
        let variances = projection.variances()?;
        let leverage = projection.weighted(variances);
        let is_far =
            |&row: &usize| df > 0.0 && variances[row] * mean_weight > bound && !is_full(row);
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

    /// The terms with a high variance inflation per column, `GVIF^(1/df)`. Powers and interactions
    /// of one column overlap by construction, as do its levels off the scale, and are not reported.
    /// Nor is a model without an intercept.
    fn collinear_terms(&self, inflation: &[f64]) -> Option<Note> {
        let (design, aliased) = (&self.frame.sample.design, self.projection.aliased());
        design.intercept()?;
        let per_column = |term: usize| {
            let columns = design.term_columns()[term].clone();
            let df = columns.filter(|&j| !aliased[j]).count();
            inflation[term].powf(1.0 / df as f64)
        };
        let plans = &self.frame.table.terms;
        let is_high = |&term: &usize| {
            !plans[term].predictors.is_empty()
                && !plans[term].overlaps
                && plans[term].off_scale_of.is_none()
                && per_column(term) > HIGH_INFLATION
        };
        let terms: Vec<usize> = (0..plans.len()).filter(is_high).collect();
        let of_errors = terms.iter().map(|&term| per_column(term).sqrt());
        let inflation = of_errors.reduce(f64::max)?;
        Some(Note::Collinearity { terms, inflation })
    }

    /// Doubts about clustered standard errors: few clusters, or a level within one cluster.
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
