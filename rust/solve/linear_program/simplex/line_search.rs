//! The lowest point of the loss along a line: a weighted quantile of the places where rows cross it.

use crate::numeric::quantile::select_by_weight;

/// A row whose residual reaches zero along the line.
#[derive(Debug, Clone, Copy)]
pub struct Crossing {
    pub distance: f64,
    /// How much the slope of the loss rises there.
    pub gain: f64,
    pub row: usize,
}

pub fn total_gain(crossings: &[Crossing]) -> f64 {
    crossings.iter().map(|crossing| crossing.gain).sum()
}

/// Finds the nearest crossing by which the gains add up to `needed`, or else the last.
///
/// Returns its index, having moved the nearer crossings in front of it. Takes linear time.
pub fn stop(crossings: &mut [Crossing], needed: f64) -> usize {
    select_by_weight(crossings, needed, |crossing| {
        (crossing.distance, crossing.gain)
    })
}
