//! One fold of the comparison of a model on all levels with those on merged ones.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::{Rows, fuse};
use crate::design::Design;
use crate::family::Family;
use crate::model::{Coefficients, constant_quantile, fit, one_outcome, unmerged};
use crate::numeric::hash::mix;
use crate::numeric::linalg::{mean, sum, weighted_dot};
use crate::sample::collapse::Distinct;
use crate::sample::{Folds, Frame, Sample, Sampling, Tables, canonical_order};
use crate::select::explore;
use crate::settings::{PenaltyName, Select, Settings, TieRule};
use crate::solve::least_squares::Fit;
use crate::{Error, Note, Result};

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
    /// The mean errors on the test set, by name.
    pub errors: BTreeMap<&'static str, f64>,
    pub parameters: usize,
}

#[derive(Default, Serialize)]
pub struct FoldScores {
    /// That of the test set.
    pub weight: f64,
    /// By quantile, those of [`all_scores`]. A model that cannot be fitted has none.
    pub scores: Vec<Vec<Option<Score>>>,
    /// Why the first such model cannot.
    pub refusal: Option<Note>,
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
        let order = canonical_order(&rows.clone().with_sampling(dealt.clone()).sample);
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
        let mut training = self.dealt.rest(&test);
        // Shrinking keeps the effect of every level finite.
        if settings[0].family.has_link() && !settings[0].is_predictive() {
            self.drop_separated_levels(&mut training, &settings[0]);
        }
        let mut found = FoldScores {
            unscored: self.drop_unseen_levels(&mut test, &training),
            ..FoldScores::default()
        };
        if sum(&test) == 0.0 {
            return Ok(found);
        }
        let training = Tables::one(self.contaminated(&training, settings[0].contaminate)?);
        let least_squares =
            (settings[0].family.tau()).map(|_| Fit::new(&training.first().sample, &[]));
        let (least_squares, test) = (least_squares.transpose()?, part(&self.rows, &test));
        found.weight = test.sample.total_weight();
        for each in settings {
            let scores = all_scores(&training, least_squares.as_ref(), &test, each).into_iter();
            let if_fitted = |score: Result<Score>| match score {
                Err(Error::Refused(note)) => {
                    found.refusal.get_or_insert(note);
                    Ok(None)
                }
                other => other.map(Some),
            };
            found
                .scores
                .push(scores.map(if_fitted).collect::<Result<_>>()?);
        }
        Ok(found)
    }

    /// Takes out the `training` rows of each level that has one outcome and cannot merge. Its effect
    /// is infinite with or without merging, and the fit to the other rows is the likelihood's limit.
    fn drop_separated_levels(&self, training: &mut [f64], settings: &Settings) {
        let table = &self.rows.table;
        let fixed = table.factors().filter(|&predictor| {
            let mut terms = table.terms.iter().enumerate();
            !terms
                .any(|(term, plan)| plan.predictors == [predictor] && settings.role(term).merges())
        });
        let separated = one_outcome(&part(&self.rows, training), settings.family, |_| true);
        for predictor in fixed {
            for (copies, code) in training.iter_mut().zip(table.cells([predictor]).of_row) {
                *copies *= f64::from(
                    separated
                        .binary_search(&(predictor, code as usize))
                        .is_err(),
                );
            }
        }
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

/// The scores on all levels, on the merged ones, and with the steps shrunken for prediction. For a
/// quantile, `least_squares` is a rival, which comes before each of the first two.
fn all_scores(
    training: &Tables,
    least_squares: Option<&Fit>,
    test_rows: &Frame,
    settings: &Settings,
) -> Vec<Result<Score>> {
    let (family, test) = (settings.family, &test_rows.sample);
    // The merged model, and the test rows' design on its groups.
    let fused = |settings: Settings| -> Result<_> {
        let found = explore(training.first(), &settings)?;
        let rows = Rows {
            all: Tables::one(found.in_frame(training.first())?),
            halves: None,
        };
        let merged = fuse(&rows, &[found.in_settings(&settings)])?
            .remove(0)
            .refit;
        let groupings = merged.tables.first().table.groupings();
        Ok((
            merged,
            found.in_frame(test_rows)?.sample.design.regroup(&groupings),
        ))
    };
    let of_estimate = |estimate: &Coefficients, design: &Design| match &estimate.separation {
        Some(note) => Err(note.clone().into()),
        None => Ok(score(
            test,
            family,
            &design.times(&estimate.coef),
            estimate.rank(),
        )),
    };
    // Away from the median a mean is no fair rival, until its residuals' quantile is added.
    let of_mean = |fit: &Fit, design: &Design| -> Result<Score> {
        let mut predictions = design.times(&fit.coef);
        if let Some(tau) = family.tau().filter(|&tau| tau != 0.5) {
            let offset = constant_quantile(&fit.sample.with_response(fit.residuals.clone()), tau)?;
            predictions.iter_mut().for_each(|x| *x += offset.coef[0]);
        }
        Ok(score(test, family, &predictions, fit.projection.rank()))
    };
    let all_levels = match family.tau() {
        Some(_) => fit(training, settings),
        None => unmerged(training, settings, None),
    };
    let merged = fused(settings.clone());
    let predictive = fused(Settings {
        select: Select::Predictive,
        penalty: PenaltyName::Adaptive,
        ties: TieRule::Spread,
        ..settings.clone()
    });
    let mut scores = Vec::from_iter(least_squares.map(|fit| of_mean(fit, &test.design)));
    scores.push(all_levels.and_then(|fit| of_estimate(&fit.estimate, &test.design)));
    if least_squares.is_some() {
        scores.push(merged.clone().and_then(|(fit, design)| {
            of_mean(&Fit::new(&fit.tables.first().sample, &[])?, &design)
        }));
    }
    for fit in [merged, predictive] {
        scores.push(fit.and_then(|(fit, design)| of_estimate(&fit.estimate, &design)));
    }
    scores
}

fn score(test: &Sample, family: Family, linear: &[f64], parameters: usize) -> Score {
    let mean_loss = |family: Family| family.total(test, 0, linear) / test.total_weight();
    let mse = || {
        let errors: Vec<f64> = (test.response.iter().zip(linear))
            .map(|(y, x)| y - x)
            .collect();
        weighted_dot(&errors, &errors, test.weights()) / test.total_weight()
    };
    let errors = match family.tau() {
        Some(_) => BTreeMap::from([
            ("mae", 2.0 * mean_loss(Family::Quantile { tau: 0.5 })),
            ("mse", mse()),
            ("check_loss", mean_loss(family)),
        ]),
        None if family.is_least_squares() => [("mse", mse())].into(),
        None => [("deviance", 2.0 * mean_loss(family))].into(),
    };
    Score { errors, parameters }
}
