//! One fold of the comparison of least squares and a quantile, each on all levels and on merged ones.

use std::sync::Arc;

use serde::Serialize;

use super::{Rows, fuse};
use crate::Result;
use crate::design::Design;
use crate::family::Family;
use crate::model::{constant_quantile, fit};
use crate::numeric::hash::mix;
use crate::numeric::linalg::{mean, sum, weighted_dot};
use crate::sample::collapse::Distinct;
use crate::sample::{Folds, Frame, Sample, Sampling, Tables, canonical_order};
use crate::settings::{PenaltyName, Select, Settings, TieRule};
use crate::solve::least_squares::Fit;

/// An outlier is moved up by this many standard deviations of the response.
const OUTLIER_SHIFT: f64 = 2.0;

/// A training or test set is given as a number of copies of each of these rows.
pub struct Comparison {
    /// The rows that count, in their canonical order. Where equal rows are interchangeable, one
    /// stands for them all, so that a frequency weight is dealt exactly as its repeated rows are.
    rows: Frame,
    /// Knows how many copies each of those stands for, and their clusters.
    dealt: Sampling,
}

#[derive(Serialize)]
pub struct Score {
    pub weight: f64,
    pub mae: f64,
    pub mse: f64,
    pub check_loss: f64,
    pub parameters: usize,
}

#[derive(Serialize)]
pub struct FoldScores {
    /// By quantile: least squares and the quantile on all levels, both on the merged ones, and the
    /// quantile with its steps shrunken for prediction.
    pub scores: Vec<[Score; 5]>,
    /// By term, the test observations left out because no training row has their level.
    pub unscored: Vec<f64>,
}

impl Comparison {
    pub fn new(frame: &Frame) -> Result<Self> {
        let mut rows = frame.take(&frame.sample.sampling.counted().collect::<Vec<_>>());
        let mut dealt = rows.sample.sampling.clone();
        if dealt.sampling_weights().is_none() && !dealt.has_design() {
            let Distinct {
                first_rows,
                weights,
                ..
            } = Distinct::of(&rows.sample);
            rows = rows.take(&first_rows);
            dealt = Sampling::new(weights.len(), Some(Arc::new(weights)), true, None, None)?;
        }
        let order = canonical_order(&rows.sample);
        Ok(Self {
            rows: rows.take(&order),
            dealt: dealt.take(&order),
        })
    }

    /// Fits on all folds but one, of one `repeat` of the dealing, and scores on that one.
    pub fn score(
        &self,
        repeat: u64,
        fold: usize,
        folds: usize,
        settings: &[Settings],
    ) -> Result<FoldScores> {
        let order = Vec::from_iter(0..self.dealt.rows());
        let seed = mix(settings[0].seed) ^ repeat;
        let mut test = Folds::new(&self.dealt, order, folds, seed).copies_in(fold);
        let training = self.dealt.rest(&test);
        let unscored = self.drop_unseen_levels(&mut test, &training);
        let mut scores = Vec::new();
        if sum(&test) > 0.0 {
            let training = Tables::one(self.contaminated(&training, settings[0].contaminate)?);
            let least_squares = Fit::new(&training.first().sample, &[])?;
            let test = part(&self.rows, &test).sample;
            for each in settings {
                scores.push(all_scores(&training, &least_squares, &test, each)?);
            }
        }
        Ok(FoldScores { scores, unscored })
    }

    /// Takes out the `test` rows with a level that the `training` rows lack, and counts them by term.
    fn drop_unseen_levels(&self, test: &mut [f64], training: &[f64]) -> Vec<f64> {
        let (table, mut unscored) = (&self.rows.table, Vec::new());
        for plan in &table.terms {
            let cells = table.cells(table.factors().filter(|at| plan.predictors.contains(at)));
            let mut is_seen = vec![false; cells.count()];
            for (&cell, &copies) in cells.of_row.iter().zip(training) {
                is_seen[cell as usize] |= copies > 0.0;
            }
            let unseen = (test.iter_mut().zip(&cells.of_row)).filter(|x| !is_seen[*x.1 as usize]);
            unscored.push(unseen.map(|(copies, _)| std::mem::take(copies)).sum());
        }
        unscored
    }

    /// The set of these `copies`, in which the `share` of the rows that lie highest above its
    /// least-squares fit are turned into outliers.
    fn contaminated(&self, copies: &[f64], share: f64) -> Result<Frame> {
        let clean = part(&self.rows, copies);
        if share == 0.0 {
            return Ok(clean);
        }
        let (clean, weights) = (&clean.sample, clean.sample.weights());
        let residuals = self.rows.sample.residuals(&Fit::new(clean, &[])?.coef);
        let mut order: Vec<usize> = (0..copies.len()).collect();
        order.sort_by(|&a, &b| residuals[b].total_cmp(&residuals[a]));
        // At least one, so that a contaminated run is never a clean one under another name.
        let mut left = (share * sum(copies)).round_ties_even().max(1.0);
        let take = |&row: &usize| {
            let taken = left.min(copies[row]);
            left -= taken;
            taken
        };
        let shifted: Vec<f64> = order.iter().map(take).collect();
        let unshifted: Vec<f64> = (order.iter().zip(&shifted))
            .map(|(&row, shifted)| copies[row] - shifted)
            .collect();
        let centre = mean(&clean.response, weights);
        let centred: Vec<f64> = clean.response.iter().map(|y| y - centre).collect();
        let shift = OUTLIER_SHIFT
            * (weighted_dot(&centred, &centred, weights) / clean.total_weight()).sqrt();
        // Each row stands twice: first shifted, and then as it is.
        let mut both = self.rows.take(&order.repeat(2));
        let response = (both.sample.response.iter().enumerate())
            .map(|(at, y)| y + shift * f64::from(at < order.len()));
        both.sample = both.sample.with_response(response.collect());
        Ok(part(&both, &[shifted, unshifted].concat()))
    }
}

fn part(frame: &Frame, copies: &[f64]) -> Frame {
    let (rows, sampling) = frame.sample.sampling.part(copies);
    frame.take(&rows).with_sampling(sampling.without_survey())
}

fn all_scores(
    training: &Tables,
    least_squares: &Fit,
    test: &Sample,
    settings: &Settings,
) -> Result<[Score; 5]> {
    let tau = settings.family.tau().unwrap_or(0.5);
    let rows = Rows {
        all: training.clone(),
        halves: None,
    };
    let fused = |settings: Settings| -> Result<_> {
        let merged = fuse(&rows, &[settings])?.remove(0).refit;
        let design = (test.design).regroup(&merged.tables.first().table.groupings());
        let (coef, rank) = (&merged.estimate.coef, merged.estimate.rank());
        Ok((score(test, tau, design.times(coef), rank), merged, design))
    };
    // Away from the median a mean is no fair rival, until its residuals' quantile is added.
    let of_mean = |fit: &Fit, design: &Design| -> Result<Score> {
        let mut predictions = design.times(&fit.coef);
        if tau != 0.5 {
            let offset = constant_quantile(&fit.sample.with_response(fit.residuals.clone()), tau)?;
            predictions.iter_mut().for_each(|x| *x += offset.coef[0]);
        }
        Ok(score(test, tau, predictions, fit.projection.rank()))
    };
    let predictive = Settings {
        select: Select::Predictive,
        penalty: PenaltyName::Adaptive,
        ties: TieRule::Spread,
        ..settings.clone()
    };
    let unmerged = fit(training, settings)?.estimate;
    let (of_merged, merged, on_groups) = fused(settings.clone())?;
    Ok([
        of_mean(least_squares, &test.design)?,
        score(
            test,
            tau,
            test.design.times(&unmerged.coef),
            unmerged.rank(),
        ),
        of_mean(&Fit::new(&merged.tables.first().sample, &[])?, &on_groups)?,
        of_merged,
        fused(predictive)?.0,
    ])
}

fn score(test: &Sample, tau: f64, predictions: Vec<f64>, parameters: usize) -> Score {
    let weight = test.total_weight();
    let check_loss = |tau: f64| Family::Quantile { tau }.total(test, 0, &predictions) / weight;
    let errors: Vec<f64> = (test.response.iter().zip(&predictions))
        .map(|(y, x)| y - x)
        .collect();
    let mse = weighted_dot(&errors, &errors, test.weights()) / weight;
    Score {
        weight,
        mae: 2.0 * check_loss(0.5),
        mse,
        check_loss: check_loss(tau),
        parameters,
    }
}
