//! Equal rows become one row that carries their summed weight.
//!
//! A row's codes are the digits of one integer key, so finding its equals is a table look-up.

use rustc_hash::FxHashMap;

use crate::design::Variable;
use crate::numeric::hash::{bits, mix, scattered};
use crate::numeric::linalg::gather;
use crate::sample::Sample;

/// Collapsing pays once a row drawn at random has about this many copies.
const WORTHWHILE_REPEATS: f64 = 4.0;

/// One key per row, each below `space`.
pub struct Keys {
    pub keys: Vec<u64>,
    space: u64,
}

impl Keys {
    /// Numbers the distinct values from 0, in order of first appearance.
    pub fn of(values: &[f64]) -> Self {
        let keys = values.iter().map(|&value| mix(bits(value))).collect();
        let mut keys = Self {
            keys,
            space: u64::MAX,
        };
        keys.renumber();
        keys
    }

    fn renumber(&mut self) {
        let mut count = 0;
        let mut number = |key: &mut u64, slot: &mut u32| {
            let new = *slot == u32::MAX;
            *slot = if new { count } else { *slot };
            count += u32::from(new);
            *key = u64::from(*slot);
        };
        if self.space <= 8 * self.keys.len() as u64 {
            let mut table = vec![u32::MAX; self.space as usize];
            (self.keys.iter_mut()).for_each(|key| number(key, &mut table[*key as usize]));
        } else {
            let mut table = FxHashMap::default();
            (self.keys.iter_mut())
                .for_each(|key| number(key, table.entry(*key).or_insert(u32::MAX)));
        }
        self.space = count.into();
    }

    fn append(&mut self, digits: impl Iterator<Item = u64>, base: u64) {
        if self.space.checked_mul(base).is_none() {
            self.renumber();
        }
        self.space *= base;
        (self.keys.iter_mut().zip(digits)).for_each(|(key, digit)| *key = *key * base + digit);
    }

    fn append_numbers(&mut self, values: &[f64]) {
        let numbers = Self::of(values);
        self.append(numbers.keys.into_iter(), numbers.space);
    }
}

/// The distinct rows of a sample, in order of first appearance.
pub struct Distinct {
    pub first_rows: Vec<usize>,
    pub weights: Vec<f64>,
    pub counts: Vec<f64>,
}

impl Distinct {
    pub fn of(sample: &Sample) -> Self {
        let mut keys = Keys::of(&sample.response);
        for variable in sample.design.variables() {
            match variable {
                Variable::Factor {
                    cell_of_row,
                    code_of_cell,
                    levels,
                    ..
                } => {
                    let codes = cell_of_row
                        .iter()
                        .map(|&cell| code_of_cell[cell as usize].into());
                    keys.append(codes, levels as u64);
                }
                Variable::Numbers(values) => keys.append_numbers(values),
            }
        }
        for sizes in sample.sizes.offset.iter().chain(&sample.sizes.trials) {
            keys.append_numbers(sizes);
        }
        keys.renumber();
        let count = keys.space as usize;
        let mut distinct = Self {
            first_rows: vec![0; count],
            weights: vec![0.0; count],
            counts: vec![0.0; count],
        };
        for (row, &key) in keys.keys.iter().enumerate().rev() {
            distinct.first_rows[key as usize] = row;
            distinct.weights[key as usize] += sample.weight(row);
            distinct.counts[key as usize] += 1.0;
        }
        distinct
    }
}

/// The collapsed sample, if a look at some of the rows says that enough of them repeat.
pub fn collapsed(sample: &Sample) -> Option<Sample> {
    let rows = sample.rows();
    // Each probed row comes with the next, since in a sorted table the repeats are neighbours.
    let probe = scattered(rows, 5 * rows.isqrt());
    let next = probe.iter().map(|row| (row + 1) % rows);
    let with_next: Vec<usize> = probe.iter().copied().chain(next).collect();
    let responses = Keys::of(&gather(&sample.response, &with_next));
    if responses.space as usize == with_next.len() {
        return None;
    }
    let counts = Distinct::of(&sample.take(&probe)).counts;
    let equal_pairs: f64 = counts.iter().map(|count| count * (count - 1.0)).sum();
    let repeats = 1.0 + equal_pairs * rows as f64 / (probe.len() as f64).powi(2);
    let runs = || 2 * Distinct::of(&sample.take(&with_next)).counts.len() <= 3 * counts.len();
    (repeats >= WORTHWHILE_REPEATS || probe.len() < rows && runs()).then(|| {
        let distinct = Distinct::of(sample);
        sample
            .take(&distinct.first_rows)
            .with_weights(distinct.weights)
    })
}
