//! An order of rows that their contents alone decide: no order of rows, terms or labels changes it.

use std::cmp::Ordering;

use super::ties::Grid;
use crate::design::{Coding, Variable};
use crate::numeric::hash::mix;
use crate::numeric::threads;
use crate::sample::Sample;

/// A variable as a sort key. Keys are ranked by a hash of how the variable goes with the response,
/// which no order of the terms and no relabelling changes.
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

/// The rows by `ranks`, which are those of their responses, and then by predictors.
pub fn sorted_rows(sample: &Sample, ranks: &[u32]) -> Vec<usize> {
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
    let units = sample.sampling.units();
    for run in rows
        .chunk_by_mut(|a, b| a.0 == b.0)
        .filter(|run| run.len() > 1)
    {
        run.sort_unstable_by(|&(_, a), &(_, b)| {
            let first_difference = keys[packed..]
                .iter()
                .map(|key| key.compare(a, b))
                .find(|o| o.is_ne());
            first_difference.unwrap_or_else(|| {
                // Rows with equal predictors may still differ in their size or how they were drawn.
                let [a, b] = [a, b].map(|row| {
                    let unit = units.as_ref().map(|units| units[row]);
                    let sizes = [sample.weight(row), sample.offset(row), sample.trials(row)];
                    let span = sample.sizes.follow_up.as_ref().map(|all| all.span(row));
                    (sizes, span, sample.sampling.stratum(row), unit)
                });
                a.partial_cmp(&b).expect("the values are finite")
            })
        });
    }
    rows.into_iter().map(|pair| pair.1).collect()
}

/// The rows by response and then by predictors.
pub fn canonical_order(sample: &Sample) -> Vec<usize> {
    sorted_rows(sample, &Grid::of(&sample.response).rank_of_row)
}
