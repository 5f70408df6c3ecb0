//! The covariances of Cox's model: the inverse information, or a sandwich of the score residuals.

use std::sync::Arc;

use faer::{Mat, Scale, Side};

use super::Covariance;
use super::sandwich::root_of;
use super::smooth::DEGENERATE;
use super::variance::Scores;
use crate::design::{Design, Term};
use crate::error::{possible, refuse_unless};
use crate::family::Loss;
use crate::family::cox::{CoxLoss, Hazards, PartialLikelihood};
use crate::note::Se;
use crate::numeric::linalg::{
    add_scaled, from_columns, matrix_times, positions, scatter, submatrix,
};
use crate::numeric::threads;
use crate::sample::{Replicates, Sample, Survey};
use crate::solve::Cost;
use crate::solve::least_squares::Projection;
use crate::solve::newton::Status;
use crate::{Note, Result};

/// The partial likelihood at an estimate.
pub struct CoxFit {
    pub hazards: Hazards,
    pub coef: Vec<f64>,
    pub aliased: Vec<bool>,
    pub information: Mat<f64>,
    /// The root of the inverse information, with a row of zeros for each aliased column.
    pub bread: Mat<f64>,
}

impl CoxFit {
    /// A `ridge` is added to the diagonal of the information, and may be empty.
    pub fn new(sample: &Sample, coef: &[f64], aliased: &[bool], ridge: &[f64]) -> Result<Self> {
        let hazards = PartialLikelihood::new(sample).at(coef);
        let information = hazards.information()?;
        let mut restrained = information.clone();
        (ridge.iter().enumerate()).for_each(|(j, ridge)| restrained[(j, j)] += ridge);
        let kept = positions(&aliased.iter().map(|x| !x).collect::<Vec<_>>());
        let cholesky = submatrix(&restrained, &kept).llt(Side::Lower);
        let mut root = Mat::identity(kept.len(), kept.len());
        (cholesky.map_err(|_| Note::NotConverged)?.L().transpose())
            .solve_upper_triangular_in_place(&mut root);
        let column = |k: usize| scatter(root.col_as_slice(k), &kept, coef.len());
        Ok(Self {
            hazards,
            coef: coef.to_vec(),
            aliased: aliased.to_vec(),
            information,
            bread: from_columns(coef.len(), (0..kept.len()).map(column)),
        })
    }

    /// The effective number of coefficients.
    pub fn parameters(&self) -> f64 {
        let shrunken = self.bread.transpose() * &self.information * &self.bread;
        shrunken.diagonal().column_vector().sum()
    }

    /// The directions that the rows with weight leave open, as [`Projection::dependencies`].
    pub fn dependencies(&self) -> Result<Mat<f64>> {
        let (sample, columns) = (self.hazards.sample(), self.coef.len());
        let design = sample.design.with_intercept();
        let directions = Projection::new(&design, sample.sampling.shared_weights())?.dependencies();
        Ok(directions.get(..columns, ..).to_owned())
    }

    /// Each row's weighted score residual for one more predictor, which has these `values`.
    pub fn score_residuals(&self, values: Vec<f64>) -> Result<Vec<f64>> {
        let design = Design::new(values.len(), vec![Term::Numeric(values.into())])?;
        let mut hazards = self.hazards.clone();
        hazards.likelihood = hazards.likelihood.with_design(design);
        let (residuals, sample) = (ScoreResiduals::new(&hazards)?, hazards.sample());
        let mut weighted = vec![0.0; sample.rows()];
        (weighted.chunks_mut(1).zip(0..))
            .for_each(|(x, row)| residuals.add(row, sample.weight(row), x));
        Ok(weighted)
    }

    /// Replicates are refitted only if the fit `is_optimum`: under no sign, ridge or separation.
    pub fn covariance(&self, mut se: Se, is_optimum: bool) -> Result<Covariance> {
        let sampling = &self.hazards.sample().sampling;
        let df = match sampling.has_design() {
            true => sampling.degrees_of_freedom(self.bread.ncols() as f64)?,
            false => f64::INFINITY,
        };
        let classical = &self.bread * Scale(sampling.mean_weight().sqrt());
        let refitted = match sampling.survey() {
            Some(Survey::Replicates(all)) if is_optimum => possible(self.refitted_root(all))?,
            _ => None,
        };
        if refitted.is_some() {
            se = Se::Replicates;
        }
        let root = match refitted {
            Some(root) => root,
            None if se == Se::Classical => classical.clone(),
            None => {
                &self.bread * root_of_scores(&[&self.hazards], self.bread.transpose().to_owned())?
            }
        };
        let method = Note::Errors {
            se,
            clusters: sampling.cluster_count(),
            lags: None,
            draws: None,
            spread: false,
        };
        Ok(Covariance {
            bread: Some(self.bread.clone()),
            floor: classical * Scale(DEGENERATE),
            ..Covariance::new(root, df, method)
        })
    }

    /// Refuses if some replicate has a negative weight, or no finite estimate of some coefficient.
    fn refitted_root(&self, replicates: &Replicates) -> Result<Mat<f64>> {
        let (sample, near) = (self.hazards.sample(), Arc::new(self.information.clone()));
        let cost = |&is_aliased: &bool| {
            if is_aliased {
                Cost::EXCLUDED
            } else {
                Cost::FREE
            }
        };
        let costs: Vec<Cost> = self.aliased.iter().map(cost).collect();
        let deviations = threads::map_fits(0..replicates.count(), sample.rows(), |replicate| {
            let mut weights = replicates.factors(replicate);
            (weights.iter_mut().zip(0..)).for_each(|(factor, row)| *factor *= sample.weight(row));
            refuse_unless(weights.iter().all(|&x| x >= 0.0), Note::NotConverged)?;
            let loss = CoxLoss::new(self.hazards.likelihood.with_weights(weights), &near);
            let Status::Converged(mut fit) = loss.minimize_if_finite(&costs, Some(&self.coef))?
            else {
                return Err(Note::NotConverged.into());
            };
            add_scaled(&mut fit.coef, -1.0, &self.coef);
            Ok(fit.coef)
        })?;
        Ok(replicates.root(deviations))
    }
}

/// The root of the variance, under the design, of `map` times the scores of these `parts` stacked.
pub fn root_of_scores(parts: &[&Hazards], map: Mat<f64>) -> Result<Mat<f64>> {
    let sampling = &parts[0].sample().sampling;
    if map.nrows() == 0 {
        return Ok(Mat::zeros(0, 0));
    }
    let parts = parts.iter().map(|hazards| ScoreResiduals::new(hazards));
    let parts = parts.collect::<Result<_>>()?;
    let variance = sampling.variance(&Stacked { parts, map })?;
    Ok(root_of(&variance)? * Scale(sampling.small_sample_factor(None).sqrt()))
}

/// A row's score residual is `∫(x − x̄(t))dM(t)`, where `x̄` is the mean of those at risk and `M` its
/// events less those expected.
struct ScoreResiduals<'a> {
    hazards: &'a Hazards,
    martingale: Vec<f64>,
    /// By slot, in indicator coding: `∫x̄dΛ` up to it; the part of its own rise that one of its events
    /// is spared under Efron's rule; and its events' mean `x̄`.
    means: Vec<f64>,
}

impl<'a> ScoreResiduals<'a> {
    fn new(hazards: &'a Hazards) -> Result<Self> {
        let (size, sets) = (
            hazards.sample().design.columns(),
            hazards.sample().risk_sets(),
        );
        let mut means = vec![0.0; 3 * size * sets.slots().len()];
        hazards.sweep(|slot, at_risk, of_events| {
            let (jump, own) = (&hazards.jumps[slot], &mut means[3 * size * slot..]);
            let per_event = jump.first.map(|x| x / jump.events.max(f64::MIN_POSITIVE));
            let pairs = [&jump.second[..2], &jump.second[1..], &per_event];
            for (mean, pair) in own.chunks_mut(size.max(1)).zip(pairs) {
                add_scaled(mean, jump.factor * pair[0], at_risk);
                add_scaled(mean, -jump.factor * pair[1], of_events);
            }
            Ok(())
        })?;
        for slot in sets.slots().filter(|&slot| !sets.opens_stratum(slot)) {
            let (earlier, own) = means.split_at_mut(3 * size * slot);
            add_scaled(
                &mut own[..size],
                1.0,
                &earlier[3 * size * (slot - 1)..][..size],
            );
        }
        Ok(Self {
            hazards,
            martingale: hazards.by_row(|_, events, expected| events - expected),
            means,
        })
    }

    fn mean(&self, slot: usize, which: usize) -> &[f64] {
        let size = self.hazards.sample().design.columns();
        &self.means[(3 * slot + which) * size..][..size]
    }

    /// Adds a row's residual, in indicator coding.
    fn add(&self, row: usize, scale: f64, sum: &mut [f64]) {
        let (sample, risk) = (self.hazards.sample(), scale * self.hazards.risks[row]);
        let [entry, exit] = sample.risk_sets().span(row);
        (self.hazards.likelihood.centred).add_codes(row, scale * self.martingale[row], sum);
        add_scaled(sum, risk, self.mean(exit, 0));
        add_scaled(sum, -risk, self.mean(entry, 0));
        if sample.response[row] > 0.0 {
            add_scaled(sum, -risk, self.mean(exit, 1));
            add_scaled(sum, -scale, self.mean(exit, 2));
        }
    }
}

struct Stacked<'a> {
    parts: Vec<ScoreResiduals<'a>>,
    map: Mat<f64>,
}

impl Stacked<'_> {
    fn add_times(&self, row: usize, factor: f64, sum: &mut [f64]) {
        let sample = self.parts[0].hazards.sample();
        // The copies of a row are independent, unless they share a cluster.
        let weight = match sample.sampling.has_design() {
            true => sample.weight(row),
            false => sample.weight(row) / sample.sampling.copies(row).max(1.0).sqrt(),
        };
        for (part, sum) in self
            .parts
            .iter()
            .zip(sum.chunks_mut(sample.design.columns()))
        {
            part.add(row, factor * weight, sum);
        }
    }
}

impl Scores for Stacked<'_> {
    fn width(&self) -> usize {
        self.map.ncols()
    }

    fn add(&self, row: usize, sum: &mut [f64]) {
        self.add_times(row, 1.0, sum);
    }

    fn finish(&self, mut sums: Mat<f64>) -> Mat<f64> {
        let design = &self.parts[0].hazards.sample().design;
        for k in 0..sums.ncols() {
            let parts = sums.col_as_slice_mut(k).chunks_mut(design.columns());
            parts.for_each(|sum| design.codes_to_columns(sum));
        }
        &self.map * sums
    }

    fn total(&self, factors: &[f64]) -> Vec<f64> {
        let (design, mut sum) = (
            &self.parts[0].hazards.sample().design,
            vec![0.0; self.width()],
        );
        (factors.iter().zip(0..)).for_each(|(&factor, row)| self.add_times(row, factor, &mut sum));
        (sum.chunks_mut(design.columns())).for_each(|part| design.codes_to_columns(part));
        matrix_times(&self.map, &sum)
    }
}
