//! Spreads tied responses over the interval that they stand for, without chance.
//!
//! Equal rows are collapsed and put in an order that depends on their contents alone, then given
//! low-discrepancy offsets. So the result is the same for any order of rows, terms or labels.

use std::cmp::Ordering;
use std::sync::Arc;

use super::collapse::Distinct;
use super::ties::{Grid, is_tied};
use crate::design::{Coding, Variable};
use crate::hash::mix;
use crate::sample::Sample;
use crate::threads;

/// Rows that stand for many are split until there are about this many in all.
const SPLIT_ROWS: f64 = 30_000.0;
/// Multiples of this number, modulo 1, fill the unit interval more evenly than any other's.
const GOLDEN: f64 = 0.618_033_988_749_894_9;

/// A variable as a sort key, with a fingerprint that no order or label changes.
struct Key<'a> {
    fingerprint: u64,
    variable: Variable<'a>,
    /// For a factor, the place of each of its codes.
    places: Vec<u64>,
}

impl<'a> Key<'a> {
    fn new(variable: Variable<'a>, ranks: &[u32]) -> Self {
        let marks = ranks.iter().map(|&rank| mix(rank.into()));
        let (fingerprint, places) = match variable {
            Variable::Factor {
                cell_of_row,
                code_of_cell,
                levels,
                coding,
            } => {
                let mut sums = vec![0u64; levels];
                for (&cell, mark) in cell_of_row.iter().zip(marks) {
                    let sum = &mut sums[code_of_cell[cell as usize] as usize];
                    *sum = sum.wrapping_add(mark);
                }
                let mut order: Vec<usize> = (0..levels).collect();
                if coding == Coding::Indicators {
                    order.sort_by_key(|&code| sums[code]);
                }
                let mut places = vec![0; levels];
                (order.into_iter().zip(0..)).for_each(|(code, place)| places[code] = place);
                (
                    sums.into_iter().map(mix).fold(0, u64::wrapping_add) >> 1,
                    places,
                )
            }
            // Numbers sort after factors, and by which rows hold their extremes.
            Variable::Numbers(values) => {
                let ends = [f64::min, f64::max].map(|end| values.iter().copied().reduce(end));
                let extreme = (values.iter().zip(marks)).filter(|(x, _)| ends.contains(&Some(**x)));
                (
                    extreme.fold(0u64, |sum, (_, mark)| sum.wrapping_add(mark)) | 1 << 63,
                    Vec::new(),
                )
            }
        };
        Self {
            fingerprint,
            variable,
            places,
        }
    }

    fn place(&self, row: usize) -> u64 {
        match self.variable {
            Variable::Factor {
                cell_of_row,
                code_of_cell,
                ..
            } => self.places[code_of_cell[cell_of_row[row] as usize] as usize],
            Variable::Numbers(_) => 0,
        }
    }

    fn compare(&self, a: usize, b: usize) -> Ordering {
        match self.variable {
            Variable::Factor { .. } => self.place(a).cmp(&self.place(b)),
            Variable::Numbers(values) => (values[a] + 0.0).total_cmp(&(values[b] + 0.0)),
        }
    }
}

fn sorted_rows(sample: &Sample, ranks: &[u32]) -> Vec<usize> {
    let variables = sample.design.variables();
    let work = 4 * sample.rows() * variables.len();
    let mut keys = threads::map(variables, work, |variable| Key::new(variable, ranks));
    keys.sort_by_key(|key| key.fingerprint);
    // The rank and as many factors as fit make one number, which settles most comparisons.
    let mut rows: Vec<(u64, usize)> = ranks.iter().map(|&rank| rank.into()).zip(0..).collect();
    let mut room = u64::MAX >> 32;
    let mut packed = 0;
    for key in keys.iter().take_while(|key| !key.places.is_empty()) {
        let levels = key.places.len() as u64;
        if room < levels {
            break;
        }
        (room, packed) = (room / levels, packed + 1);
        rows.iter_mut()
            .for_each(|(lead, row)| *lead = *lead * levels + key.place(*row));
    }
    rows.sort_unstable_by_key(|pair| pair.0);
    for run in rows
        .chunk_by_mut(|a, b| a.0 == b.0)
        .filter(|run| run.len() > 1)
    {
        run.sort_unstable_by(|&(_, a), &(_, b)| {
            let first_difference = keys[packed..]
                .iter()
                .map(|key| key.compare(a, b))
                .find(|o| o.is_ne());
            first_difference.unwrap_or_else(|| sample.weight(a).total_cmp(&sample.weight(b)))
        });
    }
    rows.into_iter().map(|pair| pair.1).collect()
}

/// The rows by response and then by predictors, in an order that their contents alone decide.
pub fn canonical_order(sample: &Sample) -> Vec<usize> {
    sorted_rows(sample, &Grid::of(&sample.response).rank_of_row)
}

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
        response: Arc::new(response),
        weights: Some(Arc::new(weights)),
        frequency: sample.frequency,
    };
    Spread { sample, origins }
}

/// The sample with tied responses spread, or `None` if it has too few ties to matter.
///
/// The weights keep their total, but a row may stand for part of a given row or for many.
pub fn spread(sample: &Sample) -> Option<Sample> {
    let sample = sample.without_zero_weights();
    is_tied(&sample).then(|| {
        let Distinct {
            first_rows,
            weights,
            counts,
        } = Distinct::of(&sample);
        let counts = if sample.frequency {
            weights.clone()
        } else {
            counts
        };
        offset(&sample.take(&first_rows).with_weights(weights), &counts).sample
    })
}

/// As [`spread`], but equal rows stay apart, as resampling needs them. No weight may be zero.
pub fn spread_apart(sample: &Sample) -> Option<Spread> {
    is_tied(sample).then(|| match sample.weights() {
        Some(counts) if sample.frequency => offset(sample, counts),
        _ => offset(sample, &vec![1.0; sample.rows()]),
    })
}
