//! A program with costs on the lengths of groups, which is a second-order cone program.
//!
//! Clarabel gets its dual, in which the design stands once: the most `y'd` for duals within their
//! bounds whose score is zero on a lone column, and within its cost on a group. The coefficients are
//! the multipliers of those conditions.

use clarabel::algebra::CscMatrix;
use clarabel::solver::SupportedConeT::{NonnegativeConeT, SecondOrderConeT, ZeroConeT};
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, SolverStatus};

use super::program::{Point, Program};
use crate::numeric::linalg::{largest_magnitude, positions};
use crate::numeric::threads;
use crate::solve::cost::{self, Cost};
use crate::{Note, Result};

/// An interior point never reaches a kink. Setting a coefficient this small to zero does no harm.
const NEGLIGIBLE: f64 = 1e-9;

/// `None` if the program has no optimum. The certificate judges what is returned.
pub fn solve(program: &Program, costs: &[Cost]) -> Result<Option<Point>> {
    let Some((mut point, zeros)) = solve_without(program, costs, &vec![false; costs.len()])? else {
        return Ok(None);
    };
    let is_felt = |&j: &usize| point.coef[j].abs() > NEGLIGIBLE;
    if positions(&zeros).iter().any(is_felt)
        && let Some((again, _)) = solve_without(program, costs, &zeros)?
    {
        point.coef = again.coef; // only the first duals hold for the columns that were left out
    }
    positions(&zeros)
        .into_iter()
        .for_each(|j| point.coef[j] = 0.0);
    Ok(Some(point))
}

/// With the coefficients that are on their way to zero: those smaller than their condition's slack.
fn solve_without(
    program: &Program,
    costs: &[Cost],
    left_out: &[bool],
) -> Result<Option<(Point, Vec<bool>)>> {
    threads::checkpoint()?;
    let mut groups = cost::groups(costs);
    (groups.iter_mut()).for_each(|group| group.retain(|&j| !left_out[j]));
    groups.retain(|group| !group.is_empty());
    // Per column, the place of its condition and the factor on its score there.
    let (mut places, mut limits) = (vec![None; costs.len()], Vec::new());
    let mut place = |j: usize, factor: f64, limits: &mut Vec<f64>| {
        places[j] = Some((limits.len(), factor));
        limits.push(-program.score[j] * factor);
    };
    for j in (0..costs.len()).filter(|&j| costs[j].length == 0.0 && !left_out[j]) {
        place(j, 1.0, &mut limits);
    }
    let (mut cones, mut tips) = (vec![ZeroConeT(limits.len())], Vec::new());
    for group in &groups {
        let radius = group.iter().map(|&j| costs[j].length).fold(0.0, f64::max);
        tips.push(limits.len());
        limits.push(radius);
        (group.iter()).for_each(|&j| place(j, radius / costs[j].length, &mut limits));
        cones.push(SecondOrderConeT(group.len() + 1));
    }
    cones.push(NonnegativeConeT(2 * program.rows()));

    let (mut starts, mut entries) = (vec![0], Vec::new());
    for row in 0..program.rows() {
        let (first, values) = (entries.len(), program.row(row));
        let present = (places.iter().zip(values)).filter(|pair| pair.1 != 0.0);
        entries.extend(present.filter_map(|(own, x)| own.map(|(at, factor)| (at, x * factor))));
        entries[first..].sort_unstable_by_key(|entry| entry.0);
        entries.extend([(limits.len(), 1.0), (limits.len() + 1, -1.0)]);
        limits.extend([program.upper[row], -program.lower[row]]);
        starts.push(entries.len());
    }
    let (indices, values) = entries.into_iter().unzip();
    let conditions = CscMatrix::new(limits.len(), program.rows(), starts, indices, values);
    let gains: Vec<f64> = program.response.iter().map(|y| -y).collect();
    let settings = DefaultSettings {
        verbose: false,
        tol_gap_abs: 1e-11,
        tol_gap_rel: 1e-13,
        tol_feas: 1e-11,
        ..DefaultSettings::default()
    };
    let flat = CscMatrix::zeros((gains.len(), gains.len()));
    let mut solver = DefaultSolver::new(&flat, &gains, &conditions, &limits, &cones, settings)
        .map_err(|_| Note::Unproved)?;
    solver.set_termination_callback(|_: &_| threads::checkpoint().is_err());
    solver.solve();
    threads::checkpoint()?;
    let found = &solver.solution;
    let has_none = [
        SolverStatus::PrimalInfeasible,
        SolverStatus::AlmostPrimalInfeasible,
    ];
    if has_none.contains(&found.status) || !largest_magnitude(&found.z).is_finite() {
        return Ok(None);
    }

    let coef: Vec<f64> = (places.iter())
        .map(|own| own.map_or(0.0, |(at, factor)| found.z[at] * factor))
        .collect();
    let duals: Vec<f64> = (0..program.rows())
        .map(|row| found.x[row].clamp(program.lower[row], program.upper[row]))
        .collect();
    let mut zeros = vec![false; costs.len()];
    for (group, tip) in groups.iter().zip(tips) {
        let score: f64 = found.s[tip + 1..][..group.len()]
            .iter()
            .map(|x| x * x)
            .sum();
        let slack = 1.0 - score.sqrt() / limits[tip];
        (group.iter()).for_each(|&j| zeros[j] = found.z[tip] < slack.max(NEGLIGIBLE));
    }
    for (row, &j) in (program.design.rows()..).zip(&program.unit_columns) {
        let slack = (duals[row] - program.lower[row]).min(program.upper[row] - duals[row]);
        zeros[j] |= coef[j].abs() < slack.max(NEGLIGIBLE);
    }
    Ok(Some((Point { coef, duals }, zeros)))
}
