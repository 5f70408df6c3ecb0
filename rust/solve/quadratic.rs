//! A quadratic in the coefficients: a loss's stand-in for screening, and one step of Newton's method.

use std::sync::Arc;

use faer::Mat;

use crate::numeric::factor::{damped_cholesky, solved};
use crate::numeric::linalg::{add_scaled, dot, submatrix};
use crate::numeric::threads;
use crate::solve::cost::{self, Cost, Estimate, Minimize};
use crate::{Note, Result};

/// Coordinate sweeps find most of the non-zero coefficients before an exact step settles them.
const SWEEPS: usize = 4;
const MAX_ROUNDS: usize = 10_000;

/// Agrees with a loss in value and slope at `centre`.
pub struct Quadratic {
    pub centre: Estimate,
    pub hessian: Arc<Mat<f64>>,
}

impl Quadratic {
    pub(super) fn set(&self, at: &mut Estimate, column: usize, value: f64) {
        let change = value - std::mem::replace(&mut at.coef[column], value);
        if change != 0.0 {
            add_scaled(&mut at.score, -change, self.hessian.col_as_slice(column));
        }
    }

    /// The scores at `coef`, or at zero where the costs forbid it. The loss is still the centre's.
    pub(super) fn moved(&self, costs: &[Cost], coef: &[f64]) -> Estimate {
        let mut at = self.centre.clone();
        for (j, &value) in coef.iter().enumerate() {
            self.set(
                &mut at,
                j,
                if costs[j].of(value).is_finite() {
                    value
                } else {
                    0.0
                },
            );
        }
        at
    }

    fn sweep(&self, at: &mut Estimate, costs: &[Cost]) {
        for (j, cost) in costs.iter().enumerate() {
            let curvature = self.hessian[(j, j)];
            let score_at_zero = at.score[j] + curvature * at.coef[j];
            let net = cost.net(score_at_zero);
            self.set(
                at,
                j,
                if curvature > 0.0 {
                    net / curvature
                } else {
                    0.0
                },
            );
        }
    }

    /// Goes to the least value with the present signs. Returns false if a sign stops it first.
    fn settle(&self, at: &mut Estimate, costs: &[Cost]) -> Result<bool> {
        let active: Vec<usize> = (0..costs.len())
            .filter(|&j| {
                (at.coef[j] != 0.0 || costs[j] == Cost::FREE) && self.hessian[(j, j)] > 0.0
            })
            .collect();
        let net_score = |&j: &usize| match at.coef[j] > 0.0 {
            true => at.score[j] - costs[j].positive,
            false => at.score[j] + costs[j].negative,
        };
        let factor = damped_cholesky(submatrix(&self.hessian, &active))?;
        let step = solved(&factor, active.iter().map(net_score).collect());
        let blocker = (active.iter().zip(&step))
            .filter(|&(&j, &step)| costs[j] != Cost::FREE && step * at.coef[j] < 0.0)
            .map(|(&j, step)| (-at.coef[j] / step, j))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .filter(|blocker| blocker.0 <= 1.0);
        let length = blocker.map_or(1.0, |blocker| blocker.0);
        for (&j, step) in active.iter().zip(step) {
            let blocked = blocker.is_some_and(|blocker| blocker.1 == j);
            self.set(
                at,
                j,
                if blocked {
                    0.0
                } else {
                    at.coef[j] + length * step
                },
            );
        }
        Ok(blocker.is_none())
    }

    /// Adds `sign` times the costs' squares to the loss at `at`.
    fn add_squares(at: &mut Estimate, costs: &[Cost], sign: f64) {
        for (j, cost) in costs.iter().enumerate() {
            at.loss += sign * cost.square * at.coef[j] * at.coef[j];
            at.score[j] -= sign * 2.0 * cost.square * at.coef[j];
        }
    }

    /// Squares are part of a quadratic, so they need no care of their own.
    fn minimize_with_squares(&self, costs: &[Cost], start: Option<&[f64]>) -> Result<Estimate> {
        let (mut centre, mut hessian) = (self.centre.clone(), (*self.hessian).clone());
        Self::add_squares(&mut centre, costs, 1.0);
        (0..costs.len()).for_each(|j| hessian[(j, j)] += 2.0 * costs[j].square);
        let rest: Vec<Cost> = costs
            .iter()
            .map(|&cost| Cost {
                square: 0.0,
                ..cost
            })
            .collect();
        let mut least = Self {
            centre,
            hessian: Arc::new(hessian),
        }
        .minimize(&rest, start)?;
        Self::add_squares(&mut least, costs, -1.0);
        Ok(least)
    }

    /// How far the quadratic at `at` lies below its centre.
    pub(super) fn fall(&self, at: &Estimate) -> f64 {
        let mut moved = at.coef.clone();
        add_scaled(&mut moved, -1.0, &self.centre.coef);
        (dot(&moved, &self.centre.score) + dot(&moved, &at.score)) / 2.0
    }
}

impl Minimize for Quadratic {
    fn minimize(&self, costs: &[Cost], start: Option<&[f64]>) -> Result<Estimate> {
        if costs.iter().any(|cost| cost.square > 0.0) {
            return self.minimize_with_squares(costs, start);
        }
        let mut at = self.moved(costs, start.unwrap_or(&self.centre.coef));
        if cost::has_groups(costs) {
            return self.minimize_with_lengths(costs, at);
        }
        let kinked = costs
            .iter()
            .any(|&cost| cost != Cost::FREE && cost != Cost::EXCLUDED);
        let negligible = 1e-20 * self.centre.loss.abs();
        let mut least = f64::INFINITY;
        for _ in 0..MAX_ROUNDS {
            threads::checkpoint()?;
            if kinked {
                (0..SWEEPS).for_each(|_| self.sweep(&mut at, costs));
            }
            while !self.settle(&mut at, costs)? {
                threads::checkpoint()?;
            }
            let rests = |j: usize| {
                let imbalance = costs[j].imbalance(0.0, at.score[j]);
                at.coef[j] != 0.0 || imbalance * imbalance <= negligible * self.hessian[(j, j)]
            };
            let fall = self.fall(&at);
            // Every round descends, so one that does not has met the limit that rounding sets.
            let before = std::mem::replace(&mut least, cost::total(costs, &at.coef) - fall);
            if !kinked || (0..costs.len()).all(rests) || least >= before {
                at.loss -= fall;
                return Ok(at);
            }
        }
        Err(Note::NotConverged.into())
    }
}
