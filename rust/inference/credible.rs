//! The covariance of shrunken coefficients, on the groups that they have.
//!
//! An unordered level has its posterior variance, which credibility keeps small however few its
//! rows are. A step has the variance that it would have without a prior, since a true step may be
//! far larger than the prior expects. The `shift` is how far the prior has pulled the steps.

use faer::{Mat, Scale};

use super::Covariance;
use super::sandwich::root_of;
use super::variance::Scores;
use crate::design::Design;
use crate::family::{Dispersion, Smoothed};
use crate::note::Se;
use crate::numeric::factor::inverse_on;
use crate::numeric::linalg::{matrix_times, sum};
use crate::sample::{Sample, Ties};
use crate::settings::Settings;
use crate::{Note, Result};

/// The prior of a coefficient that is not shrunk weighs as much as this share of a row. That keeps
/// it finite where its rows all have one outcome.
pub const FAINT_PRIOR: f64 = 0.01;

/// Row `i` has the score `by_row[i]·xᵢ`.
struct ColumnScores<'a> {
    design: &'a Design,
    by_row: &'a [f64],
}

impl Scores for ColumnScores<'_> {
    fn width(&self) -> usize {
        self.design.columns()
    }

    fn add(&self, row: usize, sum: &mut [f64]) {
        self.design.add_codes(row, self.by_row[row], sum);
    }

    fn finish(&self, mut sums: Mat<f64>) -> Mat<f64> {
        (0..sums.ncols()).for_each(|k| self.design.codes_to_columns(sums.col_as_slice_mut(k)));
        sums
    }

    fn total(&self, factors: &[f64]) -> Vec<f64> {
        let scaled: Vec<f64> = factors
            .iter()
            .zip(self.by_row)
            .map(|(a, b)| a * b)
            .collect();
        self.design.transpose_times(&scaled)
    }

    fn squares(&self, factor: impl Fn(usize) -> f64) -> Option<Mat<f64>> {
        let squares = (self.by_row.iter().enumerate()).map(|(row, x)| factor(row) * x * x);
        Some(self.design.gram(Some(&squares.collect::<Vec<_>>())))
    }
}

/// `credibility` has, by term, the precision of an unordered level's prior, or 0.
pub fn covariance(
    given: &Sample,
    settings: &Settings,
    coef: &[f64],
    credibility: &[f64],
) -> Result<Covariance> {
    let (design, scaling) = given.design.standardized(given.design.constant_columns());
    let sample = &given
        .with_design(design)
        .without_zero_weights()
        .normalized();
    let (design, sampling) = (&sample.design, &sample.sampling);
    let (coef, family) = (scaling.to_standard(coef), settings.family);
    let ties = family.tau().and_then(|_| Ties::of(sample));
    let rows = Smoothed::around(family, sample, &coef, ties.as_ref()).expand(sample, &coef);

    let all = Vec::from_iter(0..design.columns());
    let faint = FAINT_PRIOR * sum(&rows.weights) / sample.total_weight();
    let mut prior = Mat::<f64>::identity(all.len(), all.len()) * Scale(faint);
    let mut pull = design.transpose_times(&rows.scores);
    let terms = design.term_columns().iter().zip(credibility);
    for (columns, &precision) in terms.filter(|term| *term.1 > 0.0) {
        // The levels scatter about their own mean, and each column is one of them less the first.
        let share = 1.0 / (columns.len() + 1) as f64;
        for j in columns.clone() {
            (columns.clone()).for_each(|i| prior[(i, j)] = precision * (f64::from(i == j) - share));
        }
        pull[columns.clone()].fill(0.0);
    }
    let information = design.gram(Some(&rows.weights));
    let inverse = inverse_on(&(&information + &prior), &all)?;
    let parameters = all.len() as f64 - (&inverse * &prior).diagonal().column_vector().sum();
    let df = sampling.degrees_of_freedom(parameters)?;

    let se = match settings.se(sample) {
        se @ (Se::Classical | Se::Quasi | Se::Linearized | Se::ReplicatedScores) => se,
        _ => Se::Hc1,
    };
    let is_known = family.smooth().map(|x| x.dispersion_on(sample)) == Some(Dispersion::Known);
    let dispersion = Scale(match is_known && se == Se::Classical {
        true => 1.0,
        false => rows.dispersion(sample)(parameters),
    });
    let meat = match se {
        Se::Classical | Se::Quasi => information * dispersion,
        _ => {
            let by_row = |row: usize| match sampling.has_design() {
                true => rows.scores[row],
                false => rows.squared_score(sample, row).sqrt(),
            };
            let by_row = &(0..sample.rows()).map(by_row).collect::<Vec<_>>();
            let factor = sampling.small_sample_factor(Some(parameters));
            sampling.variance(&ColumnScores { design, by_row })? * Scale(factor)
        }
    };
    let root = &inverse * root_of(&(meat + prior * dispersion))?;
    // A triangular root is half the size to save.
    let root = (scaling.columns_to_given(&root).transpose().qr().thin_R())
        .transpose()
        .to_owned();
    let method = Note::Errors {
        se,
        clusters: sampling.cluster_count(),
        lags: None,
        draws: None,
        spread: false,
    };
    Ok(Covariance {
        shift: Some(scaling.to_given(&matrix_times(&inverse, &pull))),
        ..Covariance::new(root, df, method)
    })
}
