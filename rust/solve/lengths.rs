//! A quadratic under costs on the lengths of groups of coefficients.
//!
//! A length is smooth but at zero. So each round settles which groups are zero, one at a time, and
//! then takes a Newton step in the others.

use std::sync::Arc;

use super::cost::{self, Cost};
use super::{Estimate, Minimize, Quadratic};
use crate::numeric::linalg::{dot, gather, matrix_times, submatrix};
use crate::numeric::threads;
use crate::{Note, Result};

const MAX_ROUNDS: usize = 5_000;
/// A gain below this share of the objective is rounding.
const ROUNDING: f64 = 1e-15;

impl Quadratic {
    pub(super) fn minimize_with_lengths(
        &self,
        costs: &[Cost],
        mut at: Estimate,
    ) -> Result<Estimate> {
        let groups = cost::groups(costs);
        let objective = |at: &Estimate| cost::total(costs, &at.coef) - self.fall(at);
        for _ in 0..MAX_ROUNDS {
            threads::checkpoint()?;
            let before = objective(&at);
            let rounding = ROUNDING * (self.centre.loss.abs() + before.abs());
            (groups.iter()).for_each(|group| self.restart(&mut at, costs, group));
            let newton = self.smooth_step(&at, costs, &groups, true)?;
            at = match objective(&newton) <= objective(&at) + rounding {
                true => newton,
                false => self.smooth_step(&at, costs, &groups, false)?,
            };
            if objective(&at) >= before - rounding {
                at.loss -= self.fall(&at);
                return Ok(at);
            }
        }
        Err(Note::NotConverged.into())
    }

    /// Moves a group to its best point on the steepest ray from zero, if that is better. That point
    /// is zero exactly when the group's score there is within its cost.
    fn restart(&self, at: &mut Estimate, costs: &[Cost], group: &[usize]) {
        let (hessian, own) = (submatrix(&self.hessian, group), gather(costs, group));
        let now = gather(&at.coef, group);
        let scores: Vec<f64> = (group.iter().zip(matrix_times(&hessian, &now)))
            .map(|(&j, held)| at.score[j] + held)
            .collect();
        let slope = |coef: &[f64]| cost::total(&own, coef) - dot(&scores, coef);
        let bend = |coef: &[f64]| dot(coef, &matrix_times(&hessian, coef));
        let mut ray: Vec<f64> = (own.iter().zip(&scores))
            .map(|(cost, &score)| cost.net(score) / cost.length.powi(2))
            .collect();
        let reach = (-slope(&ray) / bend(&ray)).max(0.0);
        (ray.iter_mut()).for_each(|x| *x = if reach > 0.0 { *x * reach } else { 0.0 });
        let value = |coef: &[f64]| slope(coef) + bend(coef) / 2.0;
        if reach == 0.0 || value(&ray) < value(&now) {
            (group.iter().zip(ray)).for_each(|(&j, coef)| self.set(at, j, coef));
        }
    }

    /// The optimum with each length replaced by a quadratic: its own if `is_newton`, and otherwise
    /// one that lies above it, so that the step cannot go uphill.
    fn smooth_step(
        &self,
        at: &Estimate,
        costs: &[Cost],
        groups: &[Vec<usize>],
        is_newton: bool,
    ) -> Result<Estimate> {
        let (mut centre, mut hessian) = (at.clone(), (*self.hessian).clone());
        let mut rest: Vec<Cost> = costs.iter().map(|cost| cost.alone()).collect();
        for group in groups {
            let length = cost::length(costs, group, &at.coef);
            if length == 0.0 {
                group.iter().for_each(|&j| rest[j] = Cost::EXCLUDED);
                continue;
            }
            let slope = |j: usize| costs[j].length.powi(2) * at.coef[j] / length;
            for &j in group {
                centre.score[j] -= slope(j);
                hessian[(j, j)] += costs[j].length.powi(2) / length;
                for &i in group.iter().filter(|_| is_newton) {
                    hessian[(i, j)] -= slope(i) * slope(j) / length;
                }
            }
        }
        let hessian = Arc::new(hessian);
        let target = Self { centre, hessian }.minimize(&rest, None)?;
        Ok(self.moved(costs, &target.coef))
    }
}
