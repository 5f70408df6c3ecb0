//! The covariance of shrunken coefficients, on the groups that they have.
//!
//! An unordered level has its posterior variance, which credibility keeps small however few its
//! rows are. A step has the variance that it would have without a prior, since a true step may be
//! far larger than the prior expects. The `shift` is how far the prior has pulled the steps, and
//! [`Merged`] adds what the choice of groups leaves in doubt.

use std::ops::Range;

use faer::{Mat, Scale};
use statrs::distribution::{ContinuousCDF, Normal};

use super::Covariance;
use super::sandwich::root_of;
use super::variance::Scores;
use crate::design::{Design, Table};
use crate::family::{Dispersion, Expansion, Smoothed};
use crate::note::Se;
use crate::numeric::factor::inverse_on;
use crate::numeric::linalg::{dot, from_columns, matrix_times, side_by_side, sum};
use crate::sample::{Frame, Sample, Ties};
use crate::settings::{Role, Settings};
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
    frame: &Frame,
    settings: &Settings,
    coef: &[f64],
    credibility: &[f64],
) -> Result<Covariance> {
    let given = &frame.sample;
    let (design, scaling) = given.design.standardized(given.design.constant_columns());
    let sample = &given
        .with_design(design)
        .without_zero_weights()
        .normalized();
    let (design, coef, family) = (&sample.design, scaling.to_standard(coef), settings.family);
    let ties = family.tau().and_then(|_| Ties::of(sample));
    let rows = Smoothed::around(family, sample, &coef, ties.as_ref()).expand(sample, &coef);

    let (size, total) = (coef.len(), sum(&rows.weights));
    let mut prior =
        Mat::<f64>::identity(size, size) * Scale(FAINT_PRIOR * total / sample.total_weight());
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
    let inverse = inverse_on(&(&information + &prior), &Vec::from_iter(0..size))?;
    let from_prior = (0..size).map(|j| dot(inverse.col_as_slice(j), prior.col_as_slice(j)));
    let parameters = size as f64 - from_prior.sum::<f64>();
    let df = sample.sampling.degrees_of_freedom(parameters)?;

    let se = match settings.se(sample) {
        se @ (Se::Classical | Se::Quasi | Se::Linearized | Se::ReplicatedScores) => se,
        _ => Se::Hc1,
    };
    let is_known = family.smooth().map(|x| x.dispersion_on(sample)) == Some(Dispersion::Known);
    let dispersion = match is_known && se == Se::Classical {
        true => 1.0,
        false => rows.dispersion(sample)(parameters),
    };
    let meat = match se {
        Se::Classical | Se::Quasi => &information * Scale(dispersion),
        _ => variance_of_scores(sample, &rows, parameters)?,
    };
    let usual = &inverse * root_of(&(meat + prior * Scale(dispersion)))?;
    let merged = Merged {
        design,
        coef: &coef,
        information: &information,
        size: sample.total_weight(),
        total,
        dispersion,
    };
    let mut added = merged.doubtful_steps(settings, &usual, &inverse);
    added.extend(merged.lost_differences(&frame.table, settings, credibility));
    let root = scaling.columns_to_given(&side_by_side(size, [&usual, &from_columns(size, added)]));
    let method = Note::Errors {
        se,
        clusters: sample.sampling.cluster_count(),
        lags: None,
        draws: None,
        spread: false,
    };
    // A triangular root is the smallest to save.
    let root = root.transpose().qr().thin_R().transpose().to_owned();
    Ok(Covariance {
        shift: Some(scaling.to_given(&matrix_times(&inverse, &pull))),
        ..Covariance::new(root, df, method)
    })
}

fn variance_of_scores(sample: &Sample, rows: &Expansion, parameters: f64) -> Result<Mat<f64>> {
    let (design, sampling) = (&sample.design, &sample.sampling);
    let by_row = |row: usize| match sampling.has_design() {
        true => rows.scores[row],
        false => rows.squared_score(sample, row).sqrt(),
    };
    let by_row = &(0..sample.rows()).map(by_row).collect::<Vec<_>>();
    let factor = sampling.small_sample_factor(Some(parameters));
    Ok(sampling.variance(&ColumnScores { design, by_row })? * Scale(factor))
}

/// The errors that come of merging, each as a vector `v` that adds `vv'` to the covariance.
struct Merged<'a> {
    design: &'a Design,
    coef: &'a [f64],
    information: &'a Mat<f64>,
    /// The effective number of rows, and the information in all of them.
    size: f64,
    total: f64,
    dispersion: f64,
}

impl Merged<'_> {
    /// A step that only just stayed gains half its variance again, as after any other selection.
    fn doubtful_steps(
        &self,
        settings: &Settings,
        usual: &Mat<f64>,
        inverse: &Mat<f64>,
    ) -> Vec<Vec<f64>> {
        let bar = self.size.max(1.0).ln().sqrt();
        let is_chosen = |&j: &usize| settings.role(self.design.term_of(j)) == Role::Ordinal;
        let of_step = |j: usize| {
            let (error, tuning) = (usual.row(j).norm_l2(), &settings.tuning);
            let z = (self.coef[j] / error).abs().min(f64::MAX);
            let doubt = Normal::standard().cdf(tuning.doubt_reach + bar - z);
            let scale = error * (tuning.doubt_variance * doubt).sqrt() / inverse[(j, j)];
            inverse.col(j).iter().map(|x| x * scale).collect()
        };
        (0..self.coef.len())
            .filter(is_chosen)
            .map(of_step)
            .collect()
    }

    /// Merged levels are not known to be equal. Each ordinal that lost a step leaves a prediction as
    /// unsure as one more parameter would. A group of unordered levels was sorted by their noise, so
    /// it is no surer than one of them.
    fn lost_differences(
        &self,
        table: &Table,
        settings: &Settings,
        credibility: &[f64],
    ) -> Vec<Vec<f64>> {
        let (mut added, constant) = (Vec::new(), self.design.constant_columns());
        let mut add = |variance: f64, up: Range<usize>, down: Range<usize>| {
            let mut vector = vec![0.0; self.coef.len()];
            vector[up].fill(variance.sqrt());
            vector[down].fill(-variance.sqrt());
            added.push(vector);
        };
        for (term, grouping) in table.groupings().iter().enumerate() {
            let columns = self.design.term_columns()[term].clone();
            if settings.role(term) == Role::Ordinal && grouping.codes.len() > columns.len() + 1 {
                add(self.dispersion / self.total, constant.clone(), 0..0);
            }
            if settings.role(term) != Role::Nominal {
                continue;
            }
            let of_one_level = |group: usize, weight: f64| {
                let levels = grouping.members(group as u16).len() as f64;
                self.dispersion / (weight / levels + credibility[term]) * (1.0 - 1.0 / levels)
            };
            let weights: Vec<f64> = columns.clone().map(|j| self.information[(j, j)]).collect();
            add(
                of_one_level(0, self.total - sum(&weights)),
                constant.clone(),
                columns.clone(),
            );
            for (at, j) in columns.enumerate() {
                add(of_one_level(at + 1, weights[at]), j..j + 1, 0..0);
            }
        }
        added
    }
}
