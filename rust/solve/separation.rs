//! Proof of separation: a direction that moves some rows toward their outcomes and no row away.
//!
//! Large coefficients prove nothing, since a rare outcome or a far-out row also causes them.

use std::sync::Arc;

use super::least_squares::Projection;
use crate::Result;
use crate::numeric::linalg::largest_magnitude;
use crate::sample::Sample;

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
