//! Proof of separation: a direction that moves some rows toward their outcomes and no row away.
//!
//! Large coefficients prove nothing, since a rare outcome or a far-out row also causes them.

use std::sync::Arc;

use clarabel::algebra::CscMatrix;
use clarabel::solver::SupportedConeT::NonnegativeConeT;
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver};

use super::least_squares::Projection;
use crate::error::refuse_unless;
use crate::numeric::linalg::{largest_magnitude, positions};
use crate::numeric::threads;
use crate::sample::Sample;
use crate::{Note, Result};

/// A Newton step is a candidate once its worst move away is below this share of its best toward.
const NEARLY_ONE_SIDED: f64 = 1e-2;
/// Moves below this share of the largest may be rounding.
const ROUNDING: f64 = 1e-9;

pub fn weights_without(sample: &Sample, rows: &[bool]) -> Vec<f64> {
    let weight = |(row, &out): (usize, &bool)| if out { 0.0 } else { sample.weight(row) };
    rows.iter().enumerate().map(weight).collect()
}

/// The rows that are proven separated, given how a Newton step moves each row's linear predictor
/// and the `side` toward which each response's loss falls for ever, or 0.
pub fn separated_rows(
    sample: &Sample,
    moves: &[f64],
    side: impl Fn(f64) -> f64,
) -> Result<Option<Vec<bool>>> {
    if largest_magnitude(moves) < 0.5 {
        return Ok(None);
    }
    let toward = |moves: &[f64], row: usize| {
        let (side, counts) = (
            side(sample.response[row]),
            f64::from(sample.weight(row) > 0.0),
        );
        counts
            * if side == 0.0 {
                -moves[row].abs()
            } else {
                side * moves[row]
            }
    };
    let rows = 0..sample.rows();
    let (worst, best) = (rows.clone().map(|row| toward(moves, row)))
        .fold((0.0f64, 0.0f64), |(worst, best), value| {
            (worst.max(-value), best.max(value))
        });
    // Newton's step on a separated row tends to 1, and on any other to 0.
    if best < 0.5 || worst > NEARLY_ONE_SIDED * best {
        return Ok(None);
    }
    let clear = (10.0 * worst).max(ROUNDING * best);
    let moved: Vec<bool> = rows.clone().map(|row| toward(moves, row) > clear).collect();
    let weights = weights_without(sample, &moved);
    if weights.iter().all(|&weight| weight == 0.0) {
        return Ok(Some(moved));
    }
    // Less its fit on the other rows, the step leaves those exactly where they are.
    let (_, direction) =
        Projection::new(&sample.design, Some(Arc::new(weights)))?.regress(moves.to_vec());
    let proven = (rows.filter(|&row| moved[row]))
        .all(|row| toward(&direction, row) > 0.5 * toward(moves, row));
    Ok(proven.then_some(moved))
}

/// The same for a fit that Newton's method has finished without such a step, as happens where the
/// finite coefficients are steep too. Only the rows that it fits with `certainty` can be separated,
/// and only along directions that leave the other rows as they are.
pub fn separated_among(
    sample: &Sample,
    certainty: &[bool],
    side: impl Fn(f64) -> f64,
) -> Result<Option<Vec<bool>>> {
    let weights = weights_without(sample, certainty);
    if weights.iter().all(|&weight| weight == 0.0) {
        return Ok(Some(certainty.to_vec()));
    }
    let free = Projection::new(&sample.design, Some(Arc::new(weights)))?.dependencies();
    let rows = positions(certainty);
    let design = sample.design.take(&rows);
    let mut directions = Vec::new();
    for direction in (0..free.ncols()).map(|k| design.times(free.col_as_slice(k))) {
        let size = largest_magnitude(&direction);
        // Such a direction is scaled so that a move of up to 1 is rounding.
        let toward = |(&moved, &row): (&f64, &usize)| {
            f64::from(moved.abs() > 1.0) * side(sample.response[row]) * moved / size
        };
        if size > 1.0 {
            directions.push(direction.iter().zip(&rows).map(toward).collect());
        }
    }
    if directions.is_empty() {
        return Ok(None);
    }
    let mut separated = vec![false; certainty.len()];
    (rows.into_iter().zip(movable(&directions)?)).for_each(|(row, own)| separated[row] = own);
    // If rows score both ways along a direction, the likelihood is flat there.
    refuse_unless(separated.contains(&true), Note::NotConverged)?;
    Ok(Some(separated))
}

/// The rows that some combination of the directions moves up while it moves none down. With the
/// directions as the columns of Z, they have t = 1 at the most Σt such that t ≤ Zd and 0 ≤ t ≤ 1.
fn movable(directions: &[Vec<f64>]) -> Result<Vec<bool>> {
    let rows = directions[0].len();
    let (mut starts, mut entries) = (vec![0], Vec::new());
    for row in 0..rows {
        entries.extend([(row, 1.0), (rows + row, -1.0), (2 * rows + row, 1.0)]);
        starts.push(entries.len());
    }
    for direction in directions {
        let moves = direction.iter().map(|moved| -moved).enumerate();
        entries.extend(moves.filter(|entry| entry.1 != 0.0));
        starts.push(entries.len());
    }
    let (unknowns, (indices, values)) = (starts.len() - 1, entries.into_iter().unzip());
    let settings = DefaultSettings {
        verbose: false,
        ..DefaultSettings::default()
    };
    let mut solver = DefaultSolver::new(
        &CscMatrix::zeros((unknowns, unknowns)),
        &[vec![-1.0; rows], vec![0.0; directions.len()]].concat(),
        &CscMatrix::new(3 * rows, unknowns, starts, indices, values),
        &[vec![0.0; 2 * rows], vec![1.0; rows]].concat(),
        &[NonnegativeConeT(3 * rows)],
        settings,
    )
    .map_err(|_| Note::NotConverged)?;
    solver.set_termination_callback(|_: &_| threads::checkpoint().is_err());
    solver.solve();
    threads::checkpoint()?;
    Ok(solver.solution.x[..rows].iter().map(|&t| t > 0.5).collect())
}
