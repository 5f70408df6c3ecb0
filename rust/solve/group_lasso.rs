//! The group lasso on a quadratic loss.
//!
//! A group's norm is smooth except at zero. So each round decides which groups are zero, by block
//! coordinate descent, and then takes a Newton step in the others.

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
    pub(super) fn minimize_with_groups(
        &self,
        costs: &[Cost],
        mut fit: Estimate,
    ) -> Result<Estimate> {
        let groups = cost::groups(costs);
        let objective = |fit: &Estimate| cost::total(costs, &fit.coef) - self.decrease(fit);
        for _ in 0..MAX_ROUNDS {
            threads::checkpoint()?;
            let before = objective(&fit);
            let rounding = ROUNDING * (self.centre.loss.abs() + before.abs());
            (groups.iter()).for_each(|group| self.update_group(&mut fit, costs, group));
            let newton = self.smooth_step(&fit, costs, &groups, true)?;
            fit = match objective(&newton) <= objective(&fit) + rounding {
                true => newton,
                false => self.smooth_step(&fit, costs, &groups, false)?,
            };
            if objective(&fit) >= before - rounding {
                fit.loss -= self.decrease(&fit);
                return Ok(fit);
            }
        }
        Err(Note::NotConverged.into())
    }

    /// Moves a group to the minimum on the ray of steepest descent from zero, if that is better.
    /// That minimum is zero exactly when zero meets the group's KKT condition.
    fn update_group(&self, fit: &mut Estimate, costs: &[Cost], group: &[usize]) {
        let hessian = submatrix(&self.hessian, group);
        let (costs, current) = (gather(costs, group), gather(&fit.coef, group));
        let score_at_zero: Vec<f64> = (group.iter().zip(matrix_times(&hessian, &current)))
            .map(|(&j, change)| fit.score[j] + change)
            .collect();
        // At `t` times some coefficients, the objective is `t·slope + t²·curvature/2`.
        let slope = |coef: &[f64]| cost::total(&costs, coef) - dot(&score_at_zero, coef);
        let curvature = |coef: &[f64]| dot(coef, &matrix_times(&hessian, coef));
        let mut ray: Vec<f64> = (costs.iter().zip(&score_at_zero))
            .map(|(cost, &score)| cost.soft_threshold(score) / cost.group_weight.powi(2))
            .collect();
        let length = (-slope(&ray) / curvature(&ray)).max(0.0);
        (ray.iter_mut()).for_each(|x| *x = if length > 0.0 { *x * length } else { 0.0 });
        let value = |coef: &[f64]| slope(coef) + curvature(coef) / 2.0;
        if length == 0.0 || value(&ray) < value(&current) {
            (group.iter().zip(ray)).for_each(|(&j, coef)| self.set(fit, j, coef));
        }
    }

    /// The minimum with the zero groups left out, and each other group's norm replaced by a
    /// quadratic. If `is_newton`, that is its Taylor expansion. Otherwise it is the majorant
    /// `(‖b‖² + ‖b₀‖²) / 2‖b₀‖` at the present `b₀`, with which the step cannot go uphill.
    fn smooth_step(
        &self,
        fit: &Estimate,
        costs: &[Cost],
        groups: &[Vec<usize>],
        is_newton: bool,
    ) -> Result<Estimate> {
        let (mut centre, mut hessian) = (fit.clone(), (*self.hessian).clone());
        let mut rest: Vec<Cost> = costs.iter().map(|cost| cost.without_group()).collect();
        for group in groups {
            let norm = cost::group_norm(costs, group, &fit.coef);
            if norm == 0.0 {
                group.iter().for_each(|&j| rest[j] = Cost::EXCLUDED);
                continue;
            }
            let gradient = |j: usize| costs[j].group_weight.powi(2) * fit.coef[j] / norm;
            for &j in group {
                centre.score[j] -= gradient(j);
                hessian[(j, j)] += costs[j].group_weight.powi(2) / norm;
                for &i in group.iter().filter(|_| is_newton) {
                    hessian[(i, j)] -= gradient(i) * gradient(j) / norm;
                }
            }
        }
        let hessian = Arc::new(hessian);
        let target = Self { centre, hessian }.minimize(&rest, None)?;
        Ok(self.moved_to(costs, &target.coef))
    }
}
