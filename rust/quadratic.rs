//! A quadratic in the coefficients: a loss's stand-in for screening, and one step of Newton's method.

use std::sync::Arc;

use faer::Mat;

use crate::cost::{Cost, Estimate, Minimize};
use crate::linalg::{add_scaled, cholesky, dot, solved, submatrix};
use crate::{Result, threads};

/// Coordinate sweeps find most of the non-zero coefficients before an exact step settles them.
const SWEEPS: usize = 4;

/// Agrees with a loss in value and slope at `centre`.
pub struct Quadratic {
    pub centre: Estimate,
    pub hessian: Arc<Mat<f64>>,
}

impl Quadratic {
    fn set(&self, at: &mut Estimate, column: usize, value: f64) {
        let change = value - std::mem::replace(&mut at.coef[column], value);
        if change != 0.0 {
            add_scaled(&mut at.pull, -change, self.hessian.col_as_slice(column));
        }
    }

    fn sweep(&self, at: &mut Estimate, costs: &[Cost]) {
        for (j, cost) in costs.iter().enumerate() {
            let curvature = self.hessian[(j, j)];
            let pull_at_zero = at.pull[j] + curvature * at.coef[j];
            let net =
                (pull_at_zero - cost.positive).max(0.0) + (pull_at_zero + cost.negative).min(0.0);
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
        let net_pull = |&j: &usize| match at.coef[j] > 0.0 {
            true => at.pull[j] - costs[j].positive,
            false => at.pull[j] + costs[j].negative,
        };
        let factor = cholesky(submatrix(&self.hessian, &active))?;
        let step = solved(&factor, active.iter().map(net_pull).collect());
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
}

impl Minimize for Quadratic {
    fn minimize(&self, costs: &[Cost], start: Option<&[f64]>) -> Result<Estimate> {
        let mut at = self.centre.clone();
        for (j, &value) in start.unwrap_or(&self.centre.coef).iter().enumerate() {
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
        let kinked = costs
            .iter()
            .any(|&cost| cost != Cost::FREE && cost != Cost::EXCLUDED);
        let negligible = 1e-20 * self.centre.loss.abs();
        for _ in 0..50 {
            threads::checkpoint()?;
            if kinked {
                (0..SWEEPS).for_each(|_| self.sweep(&mut at, costs));
            }
            while !self.settle(&mut at, costs)? {
                threads::checkpoint()?;
            }
            let rests = |j: usize| {
                let imbalance = costs[j].imbalance(0.0, at.pull[j]);
                at.coef[j] != 0.0 || imbalance * imbalance <= negligible * self.hessian[(j, j)]
            };
            if !kinked || (0..costs.len()).all(rests) {
                break;
            }
        }
        let mut moved = at.coef.clone();
        add_scaled(&mut moved, -1.0, &self.centre.coef);
        at.loss -= (dot(&moved, &self.centre.pull) + dot(&moved, &at.pull)) / 2.0;
        Ok(at)
    }
}
