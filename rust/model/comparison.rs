//! One fold of the comparison of least squares and a quantile, each on all levels and on merged ones.

use serde::Serialize;

use super::figures::constant_fit;
use super::{fit, fuse};
use crate::Result;
use crate::design::Design;
use crate::family::Family;
use crate::numeric::linalg::sum;
use crate::sample::{Frame, Sample};
use crate::settings::{PenaltyName, Select, Settings, TieRule};
use crate::solve::least_squares::{Fit, mean, weighted_dot};

/// An outlier is moved up by this many standard deviations of the response.
const OUTLIER_SHIFT: f64 = 2.0;

/// A test set is a number of copies of each distinct row, so the rows' order does not matter.
pub struct Comparison {
    pub distinct: Frame,
    pub copies: Vec<f64>,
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
    pub fn score(&self, mut test: Vec<f64>, settings: &[Settings]) -> Result<FoldScores> {
        let training: Vec<f64> = (self.copies.iter().zip(&test))
            .map(|(all, held)| all - held)
            .collect();
        let (table, factors) = (
            &self.distinct.table,
            self.distinct.table.factors().collect::<Vec<_>>(),
        );
        let mut unscored = Vec::new();
        for plan in &table.terms {
            let cells = table.cells(
                plan.predictors
                    .iter()
                    .copied()
                    .filter(|at| factors.contains(at)),
            );
            let mut seen = vec![false; cells.count()];
            (cells.of_row.iter().zip(&training))
                .for_each(|(&cell, &copies)| seen[cell as usize] |= copies > 0.0);
            let unseen =
                (test.iter_mut().zip(&cells.of_row)).filter(|(_, cell)| !seen[**cell as usize]);
            unscored.push(unseen.map(|(copies, _)| std::mem::take(copies)).sum());
        }
        let mut scores = Vec::new();
        if sum(&test) > 0.0 {
            let (training, test) = (
                self.contaminated(&training, settings[0].contaminate)?,
                part(&self.distinct, &test),
            );
            let least_squares = Fit::new(&training.sample, &[])?;
            for each in settings {
                scores.push(all_scores(&training, &least_squares, &test, each)?);
            }
        }
        Ok(FoldScores { scores, unscored })
    }

    /// The set, with that share of its rows that lies highest above its least-squares fit pushed up.
    fn contaminated(&self, copies: &[f64], share: f64) -> Result<Frame> {
        let (clean, distinct) = (part(&self.distinct, copies), &self.distinct.sample);
        if share == 0.0 {
            return Ok(clean);
        }
        let (clean, weights) = (&clean.sample, clean.sample.weights());
        let residuals = distinct.residuals(&Fit::new(clean, &[])?.coef);
        let mut order: Vec<usize> = (0..copies.len()).collect();
        order.sort_by(|&a, &b| residuals[b].total_cmp(&residuals[a]));
        // At least one, so that a contaminated run is never a clean one under another name.
        let mut left = (share * sum(copies)).round_ties_even().max(1.0);
        let take = |&row: &usize| {
            let taken = left.min(copies[row]);
            left -= taken;
            taken
        };
        let wild: Vec<f64> = order.iter().map(take).collect();
        let tame: Vec<f64> = (order.iter().zip(&wild))
            .map(|(&row, wild)| copies[row] - wild)
            .collect();
        let centre = mean(&clean.response, weights);
        let centred: Vec<f64> = clean.response.iter().map(|y| y - centre).collect();
        let shift = OUTLIER_SHIFT
            * (weighted_dot(&centred, &centred, weights) / clean.total_weight()).sqrt();
        let twice = order.repeat(2);
        let mut both = self.distinct.take(&twice, distinct.sampling.take(&twice));
        let response = (both.sample.response.iter().enumerate())
            .map(|(at, y)| y + shift * f64::from(at < order.len()));
        both.sample = both.sample.with_response(response.collect());
        Ok(part(&both, &[wild, tame].concat()))
    }
}

fn part(frame: &Frame, copies: &[f64]) -> Frame {
    let (rows, sampling) = frame.sample.sampling.part(copies);
    frame.take(&rows, sampling.without_survey())
}

fn all_scores(
    training: &Frame,
    least_squares: &Fit,
    test: &Frame,
    settings: &Settings,
) -> Result<[Score; 5]> {
    let (tau, test, full) = (
        settings.tau,
        &test.sample,
        fit(training, settings)?.estimate,
    );
    let fused = |settings: Settings| -> Result<_> {
        let merged = fuse(training, None, &[settings])?.remove(0).refit;
        let design = test.design.regroup(&merged.frame.table.groupings());
        let (coef, rank) = (&merged.estimate.coef, merged.estimate.rank());
        Ok((score(test, tau, design.times(coef), rank), merged, design))
    };
    let (of_merged, merged, on_groups) = fused(settings.clone())?;
    // Away from the median a mean is no fair rival, until its residuals' quantile is added.
    let of_mean = |fit: &Fit, design: &Design| -> Result<Score> {
        let residuals = || fit.sample.with_response(fit.residuals.clone());
        let offset = if tau == 0.5 {
            0.0
        } else {
            constant_fit(&residuals(), tau)?.coef[0]
        };
        let predictions = design
            .times(&fit.coef)
            .into_iter()
            .map(|x| x + offset)
            .collect();
        Ok(score(test, tau, predictions, fit.projection.rank()))
    };
    Ok([
        of_mean(least_squares, &test.design)?,
        score(test, tau, test.design.times(&full.coef), full.rank()),
        of_mean(&Fit::new(&merged.frame.sample, &[])?, &on_groups)?,
        of_merged,
        fused(Settings {
            select: Select::Predictive,
            penalty: PenaltyName::Adaptive,
            ties: TieRule::Spread,
            ..settings.clone()
        })?
        .0,
    ])
}

fn score(test: &Sample, tau: f64, predictions: Vec<f64>, parameters: usize) -> Score {
    let weight = test.total_weight();
    let check_loss = |tau: f64| Family::Check { tau }.total(test, 0, &predictions) / weight;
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
