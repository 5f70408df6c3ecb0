//! Proof of separation, under which the likelihood has no finite maximum: a direction that moves
//! the linear predictor of some rows toward their outcomes, and that of no row away.
//!
//! Large coefficients prove nothing, since a rare outcome or a far-out row also causes them.

use std::sync::Arc;

use clarabel::solver::DefaultSettings;
use clarabel::solver::SupportedConeT::NonnegativeConeT;

use super::conic;
use super::least_squares::Projection;
use crate::error::refuse_unless;
use crate::numeric::linalg::{largest_magnitude, positions};
use crate::sample::Sample;
use crate::{Note, Result};

/// A Newton step may show separation once its largest move of a row away from its outcome is below
/// this share of its largest move toward one.
const NEARLY_ONE_SIDED: f64 = 1e-2;
/// Moves below this share of the largest may be rounding.
const ROUNDING: f64 = 1e-9;

/// The projection on the design's rows other than the `flagged`, or `None` if no other row counts.
fn projection_without(sample: &Sample, flagged: &[bool]) -> Result<Option<Projection>> {
    let weight = |(row, &out): (usize, &bool)| if out { 0.0 } else { sample.weight(row) };
    let weights: Vec<f64> = flagged.iter().enumerate().map(weight).collect();
    if weights.iter().all(|&weight| weight == 0.0) {
        return Ok(None);
    }
    Projection::new(&sample.design, Some(Arc::new(weights))).map(Some)
}

/// Flags the rows that a Newton step proves to be separated, given its change in each row's linear
/// predictor. `side` is the direction, 1 or -1, in which a response's loss falls for ever, or 0.
pub fn separated_rows(
    sample: &Sample,
    moves: &[f64],
    side: impl Fn(f64) -> f64,
) -> Result<Option<Vec<bool>>> {
    if largest_magnitude(moves) < 0.5 {
        return Ok(None);
    }
    let toward = |moves: &[f64], row: usize| match side(sample.response[row]) {
        _ if sample.weight(row) == 0.0 => 0.0,
        0.0 => -moves[row].abs(),
        side => side * moves[row],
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
    let Some(others) = projection_without(sample, &moved)? else {
        return Ok(Some(moved));
    };
    // Less its fit on the other rows, the step leaves those exactly where they are.
    let (_, direction) = others.regress(moves.to_vec());
    let proven = (rows.filter(|&row| moved[row]))
        .all(|row| toward(&direction, row) > 0.5 * toward(moves, row));
    Ok(proven.then_some(moved))
}

/// Flags the separated rows of a fit at which Newton's method ended with no step that proved them,
/// as happens where the finite coefficients are large too. Only the rows that it fits as `certain`
/// can be separated, and only along the null space of the other rows.
pub fn separated_among(
    sample: &Sample,
    certain: &[bool],
    side: impl Fn(f64) -> f64,
) -> Result<Option<Vec<bool>>> {
    let Some(others) = projection_without(sample, certain)? else {
        return Ok(Some(certain.to_vec()));
    };
    let null_space = others.dependencies();
    let rows = positions(certain);
    let design = sample.design.take(&rows);
    let mut directions = Vec::new();
    for direction in (0..null_space.ncols()).map(|k| design.times(null_space.col_as_slice(k))) {
        let size = largest_magnitude(&direction);
        // `dependencies` are scaled so that a move of up to 1 is rounding.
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
    let mut separated = vec![false; certain.len()];
    (rows.into_iter().zip(movable(&directions)?)).for_each(|(row, flag)| separated[row] = flag);
    // If every direction moves some row away from its outcome, the likelihood is merely flat there.
    refuse_unless(separated.contains(&true), Note::NotConverged)?;
    Ok(Some(separated))
}

/// Flags the rows that some combination of the directions moves up while it moves none down. With
/// the directions as the columns of Z, these have t = 1 in the linear program that maximises Σt
/// subject to t ≤ Zd and 0 ≤ t ≤ 1.
fn movable(directions: &[Vec<f64>]) -> Result<Vec<bool>> {
    let rows = directions[0].len();
    let of_t = (0..rows).map(|row| vec![(row, 1.0), (rows + row, -1.0), (2 * rows + row, 1.0)]);
    let of_d = directions.iter().map(|direction| {
        let entries = direction.iter().map(|moved| -moved).enumerate();
        entries.filter(|&(_, entry)| entry != 0.0).collect()
    });
    let solution = conic::minimize(
        &[vec![-1.0; rows], vec![0.0; directions.len()]].concat(),
        of_t.chain(of_d),
        &[vec![0.0; 2 * rows], vec![1.0; rows]].concat(),
        &[NonnegativeConeT(3 * rows)],
        DefaultSettings::default(),
    )?;
    Ok(solution.x[..rows].iter().map(|&t| t > 0.5).collect())
}
