//! The call to Clarabel, an interior point solver for sparse linear programs.

use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultSettings, DefaultSolution, DefaultSolver, IPSolver, SupportedConeT};

use crate::numeric::threads::checkpoint;
use crate::{Note, Result};

/// Minimises `objective'x` such that `limits − Ax` lies in the `cones`. Each of the `columns` of
/// `A` is a list of its entries, as `(row, value)` in ascending order.
pub fn minimize(
    objective: &[f64],
    columns: impl Iterator<Item = Vec<(usize, f64)>>,
    limits: &[f64],
    cones: &[SupportedConeT<f64>],
    mut settings: DefaultSettings<f64>,
) -> Result<DefaultSolution<f64>> {
    let (mut starts, mut entries) = (vec![0], Vec::new());
    for column in columns {
        entries.extend(column);
        starts.push(entries.len());
    }
    let (rows, values) = entries.into_iter().unzip();
    let matrix = CscMatrix::new(limits.len(), objective.len(), starts, rows, values);
    let no_quadratic = CscMatrix::zeros((objective.len(), objective.len()));
    settings.verbose = false;
    let mut solver = DefaultSolver::new(&no_quadratic, objective, &matrix, limits, cones, settings)
        .map_err(|_| Note::Unproved)?;
    solver.set_termination_callback(|_: &_| checkpoint().is_err());
    solver.solve();
    checkpoint()?;
    Ok(solver.solution)
}
