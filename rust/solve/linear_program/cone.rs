//! The check loss under a group lasso, which is a second-order cone program.
//!
//! Clarabel gets its dual, in which the design stands only once: maximise `y'd` for duals within
//! their bounds, such that the score `s = X'd + linear_term` is zero on each ungrouped column and
//! has `‖s / group_weight‖₂ ≤ 1` on each group. The coefficients are those constraints'
//! multipliers.

use clarabel::solver::DefaultSettings;
use clarabel::solver::SolverStatus::{AlmostPrimalInfeasible, PrimalInfeasible};
use clarabel::solver::SupportedConeT::{NonnegativeConeT, SecondOrderConeT, ZeroConeT};

use super::program::{Point, Program};
use crate::Result;
use crate::numeric::linalg::{largest_magnitude, positions};
use crate::numeric::threads;
use crate::solve::conic;
use crate::solve::cost::{self, Cost};

/// An interior point method never reaches an exact zero. A coefficient this small is set to zero.
const NEGLIGIBLE: f64 = 1e-9;

/// The optimum, still to be certified, or `None` if the program is unbounded. If a coefficient that
/// belongs at zero is not yet negligible, it solves again without those columns.
pub fn solve(program: &Program, costs: &[Cost]) -> Result<Option<Point>> {
    let Some((mut point, zeros)) = solve_without(program, costs, &vec![false; costs.len()])? else {
        return Ok(None);
    };
    let zero_columns = positions(&zeros);
    if (zero_columns.iter()).any(|&j| point.coef[j].abs() > NEGLIGIBLE)
        && let Some((again, _)) = solve_without(program, costs, &zeros)?
    {
        point.coef = again.coef; // only the first duals hold for the columns that were left out
    }
    zero_columns.into_iter().for_each(|j| point.coef[j] = 0.0);
    Ok(Some(point))
}

/// The optimum without some columns, and flags for the coefficients that belong at zero. By
/// complementary slackness, those are the ones that are smaller than the slack of their constraint.
fn solve_without(
    program: &Program,
    costs: &[Cost],
    left_out: &[bool],
) -> Result<Option<(Point, Vec<bool>)>> {
    threads::checkpoint()?;
    let mut groups = cost::groups(costs);
    (groups.iter_mut()).for_each(|group| group.retain(|&j| !left_out[j]));
    groups.retain(|group| !group.is_empty());
    // Per column, the index of its constraint and the factor on its score there.
    let (mut places, mut limits) = (vec![None; costs.len()], Vec::new());
    let mut place = |j: usize, factor: f64, limits: &mut Vec<f64>| {
        places[j] = Some((limits.len(), factor));
        limits.push(-program.linear_term[j] * factor);
    };
    for j in (0..costs.len()).filter(|&j| costs[j].group_weight == 0.0 && !left_out[j]) {
        place(j, 1.0, &mut limits);
    }
    let (mut cones, mut cone_starts) = (vec![ZeroConeT(limits.len())], Vec::new());
    for group in &groups {
        let radius = group
            .iter()
            .map(|&j| costs[j].group_weight)
            .fold(0.0, f64::max);
        cone_starts.push(limits.len());
        limits.push(radius);
        (group.iter()).for_each(|&j| place(j, radius / costs[j].group_weight, &mut limits));
        cones.push(SecondOrderConeT(group.len() + 1));
    }
    cones.push(NonnegativeConeT(2 * program.rows()));

    // Each row's dual is one unknown, and has two more constraints for its bounds.
    let first_bound = limits.len();
    limits.extend(
        (program.upper.iter().zip(&program.lower)).flat_map(|(&upper, &lower)| [upper, -lower]),
    );
    let constraints = (0..program.rows()).map(|row| {
        let mut entries: Vec<(usize, f64)> = (places.iter().zip(program.row(row)))
            .filter(|&(_, x)| x != 0.0)
            .filter_map(|(place, x)| place.map(|(index, factor)| (index, x * factor)))
            .collect();
        entries.sort_unstable_by_key(|&(index, _)| index);
        let bound = first_bound + 2 * row;
        entries.extend([(bound, 1.0), (bound + 1, -1.0)]);
        entries
    });
    let objective: Vec<f64> = program.response.iter().map(|y| -y).collect();
    let settings = DefaultSettings {
        tol_gap_abs: 1e-11,
        tol_gap_rel: 1e-13,
        tol_feas: 1e-11,
        ..DefaultSettings::default()
    };
    let solution = conic::minimize(&objective, constraints, &limits, &cones, settings)?;
    let is_infeasible = matches!(solution.status, PrimalInfeasible | AlmostPrimalInfeasible);
    if is_infeasible || !largest_magnitude(&solution.z).is_finite() {
        return Ok(None);
    }

    let coef: Vec<f64> = (places.iter())
        .map(|place| place.map_or(0.0, |(index, factor)| solution.z[index] * factor))
        .collect();
    let duals: Vec<f64> = (0..program.rows())
        .map(|row| solution.x[row].clamp(program.lower[row], program.upper[row]))
        .collect();
    let mut zeros = vec![false; costs.len()];
    for (group, start) in groups.iter().zip(cone_starts) {
        let scores = &solution.s[start + 1..][..group.len()];
        let slack = 1.0 - scores.iter().map(|x| x * x).sum::<f64>().sqrt() / limits[start];
        (group.iter()).for_each(|&j| zeros[j] = solution.z[start] < slack.max(NEGLIGIBLE));
    }
    for (row, &j) in (program.design.rows()..).zip(&program.unit_columns) {
        let slack = (duals[row] - program.lower[row]).min(program.upper[row] - duals[row]);
        zeros[j] |= coef[j].abs() < slack.max(NEGLIGIBLE);
    }
    Ok(Some((Point { coef, duals }, zeros)))
}
