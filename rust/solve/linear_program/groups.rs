//! The check loss under a group lasso. It has no vertex to end on, so the interior point goes all the way.

use super::interior::{self, Ending};
use super::program::{Point, Program};
use crate::Result;
use crate::numeric::linalg::{add_scaled, positions};

/// The relative gap, well inside that which the certificate allows.
const GAP: f64 = 1e-11;
/// An interior point method never reaches an exact zero. A coefficient this small is set to zero.
const NEGLIGIBLE: f64 = 1e-9;
/// A price this many times higher leaves a zero where it is, and is reached much sooner.
const DEARER: f64 = 10.0;

/// The optimum, still to be certified, or `None` if the program is unbounded.
pub fn solve(program: &Program, start: &[f64]) -> Result<Option<Point>> {
    let Some(mut point) = near_optimum(program, start)? else {
        return Ok(None);
    };
    let zeros = belong_at_zero(program, &point);
    let columns = positions(&zeros);
    if columns.iter().any(|&j| point.coef[j].abs() > NEGLIGIBLE)
        && let Some(again) = near_optimum(&dearer(program, &zeros), start)?
    {
        point.coef = again.coef; // only the first duals hold at the true prices
    }
    columns.into_iter().for_each(|j| point.coef[j] = 0.0);
    Ok(Some(point))
}

fn near_optimum(program: &Program, start: &[f64]) -> Result<Option<Point>> {
    let (Ending::Converged(mut point) | Ending::Stalled(mut point)) =
        interior::solve(program, start, GAP)?
    else {
        return Ok(None);
    };
    for (row, dual) in point.duals.iter_mut().enumerate() {
        *dual = dual.clamp(program.lower[row], program.upper[row]);
    }
    Ok(Some(point))
}

/// By complementary slackness, the coefficients that are smaller than the slack of their constraint.
fn belong_at_zero(program: &Program, point: &Point) -> Vec<bool> {
    let mut score = program.transpose_times(&point.duals);
    add_scaled(&mut score, 1.0, &program.linear_term);
    let mut zeros = vec![false; program.columns()];
    for group in &program.groups {
        let norm = |of: &dyn Fn(usize, f64) -> f64| {
            let squares = group.iter().map(|&(j, weight)| of(j, weight).powi(2));
            squares.sum::<f64>().sqrt()
        };
        let slack = 1.0 - norm(&|j, weight| score[j] / weight);
        let is_zero = norm(&|j, _| point.coef[j]) < slack.max(NEGLIGIBLE);
        group.iter().for_each(|&(j, _)| zeros[j] = is_zero);
    }
    for (row, &j) in (program.design.rows()..).zip(&program.unit_columns) {
        let dual = point.duals[row];
        let slack = (dual - program.lower[row]).min(program.upper[row] - dual);
        zeros[j] |= point.coef[j].abs() < slack.max(NEGLIGIBLE);
    }
    zeros
}

fn dearer(program: &Program, zeros: &[bool]) -> Program {
    let mut dearer = program.clone();
    for group in &mut dearer.groups {
        if group.iter().all(|&(j, _)| zeros[j]) {
            group.iter_mut().for_each(|(_, weight)| *weight *= DEARER);
        }
    }
    for (row, &j) in (program.design.rows()..).zip(&program.unit_columns) {
        if zeros[j] {
            let margin = DEARER * (program.upper[row] - program.lower[row]).min(1.0);
            dearer.lower[row] -= margin;
            dearer.upper[row] += margin;
        }
    }
    dearer
}
