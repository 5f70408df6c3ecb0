//! Crossover: from a point near the optimum to a basis, and by the simplex to the optimal vertex.

use super::program::{Point, Program};
use super::simplex::{Basis, Context, Simplex};
use crate::Result;
use crate::numeric::hash;

/// Continues from an interior point. The rows whose duals are well inside their bounds are those
/// that the optimum passes through, so usually no pivot is needed.
pub fn from_interior(program: &Program, context: &Context, point: &Point) -> Result<Option<Point>> {
    let priority = |row: usize, residual: f64| {
        let (lower, upper, dual) = (program.lower[row], program.upper[row], point.duals[row]);
        let inside = (dual - lower).min(upper - dual) / (upper - lower);
        (inside > 10.0 * residual.abs()).then_some(2.0 * inside)
    };
    let simplex = simplex_near(program, context, &point.coef, priority);
    simplex.solve(Some(&point.duals))
}

/// Continues from any coefficients, keeping the rows that they already pass through.
pub fn from_coefficients(
    program: &Program,
    context: &Context,
    coef: &[f64],
) -> Result<Option<Point>> {
    let priority = |row: usize, residual: f64| {
        let unit = row >= program.design.rows();
        (residual.abs() < 1e-12).then_some(if unit { 1.0 } else { 0.01 })
    };
    simplex_near(program, context, coef, priority).solve(None)
}

/// A simplex that starts near `coef`. Given a row and its residual, `priority` says how much that
/// row is wanted in the basis, if at all.
fn simplex_near<'a>(
    program: &'a Program,
    context: &'a Context<'a>,
    coef: &[f64],
    priority: impl Fn(usize, f64) -> Option<f64>,
) -> Simplex<'a> {
    let mut residuals = vec![0.0; program.rows()];
    program.residuals_into(coef, &mut residuals);
    let mut wanted: Vec<(usize, f64)> = (residuals.into_iter().enumerate())
        .filter_map(|(row, residual)| Some((row, priority(row, residual)?)))
        .collect();
    let enough = 2 * program.columns() + 200;
    if wanted.len() > enough {
        // Among thousands of ties, a scattered choice is likelier to hold every level.
        let key = |&(row, priority): &(usize, f64)| -priority * (1.0 + hash::uniform(row as u64));
        wanted.select_nth_unstable_by(enough, |a, b| key(a).total_cmp(&key(b)));
        wanted.truncate(enough);
    }
    let basis = Basis::from_rows(program, context.metric, &wanted);
    Simplex::new(program, basis, coef, context)
}
