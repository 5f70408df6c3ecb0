//! Spreads tied responses over the interval that they stand for: jittering, with no random numbers.
//!
//! Equal rows are collapsed and put in an order that depends on their contents alone, then given
//! low-discrepancy offsets. So the result is the same for any order of rows, terms or labels.

use super::collapse::Distinct;
use super::order::sorted_rows;
use super::ties::{Grid, is_spread};
use crate::sample::{Sample, Sizes};

/// Rows that stand for many are split until there are about this many in all.
const SPLIT_ROWS: f64 = 30_000.0;
/// Multiples of this number, modulo 1, fill the unit interval more evenly than any other's.
const GOLDEN: f64 = 0.618_033_988_749_894_9;

/// A spread sample, with the row of the given one that each of its rows came from.
pub struct Spread {
    pub sample: Sample,
    pub origins: Vec<usize>,
}

/// Spreads rows that stand for `counts` observations each, splitting the heavy ones.
fn offset(sample: &Sample, counts: &[f64]) -> Spread {
    let grid = Grid::of(&sample.response);
    let share = (SPLIT_ROWS / counts.iter().sum::<f64>()).min(1.0);
    let order = sorted_rows(sample, &grid.rank_of_row);
    let (mut origins, mut response, mut weights) = (Vec::new(), Vec::new(), Vec::new());
    for run in order.chunk_by(|&a, &b| grid.rank_of_row[a] == grid.rank_of_row[b]) {
        let rank = grid.rank_of_row[run[0]] as usize;
        let tied = run.len() > 1 || counts[run[0]] > 1.0;
        let width = if tied { grid.width(rank) } else { 0.0 };
        for &row in run {
            let copies = if tied {
                (counts[row] * share).ceil()
            } else {
                1.0
            };
            let phase = (0.5 + GOLDEN * origins.len() as f64).fract();
            for copy in 0..copies as usize {
                let place = (copy as f64 + phase) / copies - 0.5;
                origins.push(row);
                response.push(grid.values[rank] + width * place);
                weights.push(sample.weight(row) / copies);
            }
        }
    }
    let sample = Sample {
        design: sample.design.take(&origins),
        response: response.into(),
        sampling: sample.sampling.take(&origins).with_weights(weights),
        sizes: Sizes::default(),
    };
    Spread { sample, origins }
}

/// The sample with tied responses spread, or `None` if it has too few ties to matter.
///
/// The weights keep their total, but a row may stand for part of a given row or for many, from any
/// clusters.
pub fn spread(sample: &Sample) -> Option<Sample> {
    let sample = sample.without_zero_weights();
    is_spread(&sample).then(|| {
        let Distinct {
            first_rows,
            weights,
            counts,
        } = Distinct::of(&sample);
        let counts = if sample.sampling.frequencies().is_some() {
            weights.clone()
        } else {
            counts
        };
        offset(&sample.take(&first_rows).with_weights(weights), &counts).sample
    })
}

/// As [`spread`], but equal rows stay apart, as resampling needs them. No weight may be zero.
pub fn spread_apart(sample: &Sample) -> Option<Spread> {
    is_spread(sample).then(|| match sample.sampling.frequencies() {
        Some(counts) => offset(sample, counts),
        _ => offset(sample, &vec![1.0; sample.rows()]),
    })
}
