//! A quadratic loss under costs: the screen's approximation, and one step of Newton's method.
//!
//! Coordinate descent finds which coefficients are not zero, and an active-set step then solves for
//! those exactly.

use std::sync::Arc;

use faer::Mat;

use crate::numeric::factor::{damped_cholesky, solved};
use crate::numeric::linalg::{add_scaled, dot, submatrix};
use crate::numeric::threads;
use crate::solve::cost::{self, Cost, Estimate, Minimize};
use crate::{Note, Result};

/// The sweeps of coordinate descent before each active-set step.
const SWEEPS: usize = 4;
const MAX_ROUNDS: usize = 10_000;

/// `loss − score'd + d'Hd/2`, where `d` is the distance from the coefficients of `centre`.
pub struct Quadratic {
    pub centre: Estimate,
    pub hessian: Arc<Mat<f64>>,
}

impl Quadratic {
    /// Sets one coefficient and updates the score. Until the end, `fit.loss` stays the centre's.
    pub(super) fn set(&self, fit: &mut Estimate, column: usize, value: f64) {
        let change = value - std::mem::replace(&mut fit.coef[column], value);
        if change != 0.0 {
            add_scaled(&mut fit.score, -change, self.hessian.col_as_slice(column));
        }
    }

    /// The estimate at `coef`, with zero for each coefficient whose value the costs forbid.
    pub(super) fn moved_to(&self, costs: &[Cost], coef: &[f64]) -> Estimate {
        let mut fit = self.centre.clone();
        for (j, &value) in coef.iter().enumerate() {
            let is_allowed = costs[j].of(value).is_finite();
            self.set(&mut fit, j, if is_allowed { value } else { 0.0 });
        }
        fit
    }

    /// One sweep of coordinate descent: each coefficient in turn goes to its minimum.
    fn sweep(&self, fit: &mut Estimate, costs: &[Cost]) {
        for (j, cost) in costs.iter().enumerate() {
            let curvature = self.hessian[(j, j)];
            let score_at_zero = fit.score[j] + curvature * fit.coef[j];
            let minimum = cost.soft_threshold(score_at_zero) / curvature;
            self.set(fit, j, if curvature > 0.0 { minimum } else { 0.0 });
        }
    }

    /// Moves the free and the non-zero coefficients to their minimum with the present signs.
    /// Returns false if it had to stop early, where a penalised coefficient reached zero.
    fn active_set_step(&self, fit: &mut Estimate, costs: &[Cost]) -> Result<bool> {
        let active: Vec<usize> = (0..costs.len())
            .filter(|&j| {
                (fit.coef[j] != 0.0 || costs[j] == Cost::FREE) && self.hessian[(j, j)] > 0.0
            })
            .collect();
        let net_score = |&j: &usize| match fit.coef[j] > 0.0 {
            true => fit.score[j] - costs[j].positive,
            false => fit.score[j] + costs[j].negative,
        };
        let factor = damped_cholesky(submatrix(&self.hessian, &active))?;
        let step = solved(&factor, active.iter().map(net_score).collect());
        // The first coefficient to reach zero, and the share of the step at which it does.
        let blocker = (active.iter().zip(&step))
            .filter(|&(&j, &step)| costs[j] != Cost::FREE && step * fit.coef[j] < 0.0)
            .map(|(&j, step)| (-fit.coef[j] / step, j))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .filter(|&(share, _)| share <= 1.0);
        let share = blocker.map_or(1.0, |(share, _)| share);
        for (&j, step) in active.iter().zip(step) {
            let is_blocker = blocker.is_some_and(|(_, column)| column == j);
            let value = fit.coef[j] + share * step;
            self.set(fit, j, if is_blocker { 0.0 } else { value });
        }
        Ok(blocker.is_none())
    }

    /// Adds `sign` times the ridge penalty to the loss and its score.
    fn add_ridge(fit: &mut Estimate, costs: &[Cost], sign: f64) {
        for (j, cost) in costs.iter().enumerate() {
            fit.loss += sign * cost.square * fit.coef[j] * fit.coef[j];
            fit.score[j] -= sign * 2.0 * cost.square * fit.coef[j];
        }
    }

    /// Takes the ridge penalty into the quadratic, and minimises that under the other costs.
    fn minimize_with_ridge(&self, costs: &[Cost], start: Option<&[f64]>) -> Result<Estimate> {
        let (mut centre, mut hessian) = (self.centre.clone(), (*self.hessian).clone());
        Self::add_ridge(&mut centre, costs, 1.0);
        let mut rest = costs.to_vec();
        for (j, cost) in rest.iter_mut().enumerate() {
            hessian[(j, j)] += 2.0 * std::mem::take(&mut cost.square);
        }
        let hessian = Arc::new(hessian);
        let mut fit = Self { centre, hessian }.minimize(&rest, start)?;
        Self::add_ridge(&mut fit, costs, -1.0);
        Ok(fit)
    }

    /// How far the quadratic falls from its centre to `fit`: the distance times the mean score.
    pub(super) fn decrease(&self, fit: &Estimate) -> f64 {
        let mut distance = fit.coef.clone();
        add_scaled(&mut distance, -1.0, &self.centre.coef);
        (dot(&distance, &self.centre.score) + dot(&distance, &fit.score)) / 2.0
    }
}

impl Minimize for Quadratic {
    fn minimize(&self, costs: &[Cost], start: Option<&[f64]>) -> Result<Estimate> {
        if costs.iter().any(|cost| cost.square > 0.0) {
            return self.minimize_with_ridge(costs, start);
        }
        let mut fit = self.moved_to(costs, start.unwrap_or(&self.centre.coef));
        if cost::has_groups(costs) {
            return self.minimize_with_groups(costs, fit);
        }
        let has_kinks = (costs.iter()).any(|&cost| cost != Cost::FREE && cost != Cost::EXCLUDED);
        let negligible = 1e-20 * self.centre.loss.abs();
        let mut least = f64::INFINITY;
        for _ in 0..MAX_ROUNDS {
            threads::checkpoint()?;
            if has_kinks {
                (0..SWEEPS).for_each(|_| self.sweep(&mut fit, costs));
            }
            while !self.active_set_step(&mut fit, costs)? {
                threads::checkpoint()?;
            }
            // Only a coefficient at zero can now be wrong: if its score exceeds its price.
            let is_optimal = |j: usize| {
                let excess = costs[j].soft_threshold(fit.score[j]);
                fit.coef[j] != 0.0 || excess * excess <= negligible * self.hessian[(j, j)]
            };
            let decrease = self.decrease(&fit);
            // Every round descends, so one that does not has met the limit that rounding sets.
            let before = std::mem::replace(&mut least, cost::total(costs, &fit.coef) - decrease);
            if !has_kinks || (0..costs.len()).all(is_optimal) || least >= before {
                fit.loss -= decrease;
                return Ok(fit);
            }
        }
        Err(Note::NotConverged.into())
    }
}
