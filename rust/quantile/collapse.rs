//! Equal rows become one row that carries their summed weight.

use std::sync::Arc;

use crate::hash::{bits, mix, scattered};
use crate::sample::Sample;
use crate::threads;

/// Collapsing pays once a row drawn at random has about this many copies.
const WORTHWHILE_REPEATS: f64 = 4.0;

/// The distinct rows of a sample, in order of first appearance.
pub struct Distinct {
    pub first_rows: Vec<usize>,
    pub weights: Vec<f64>,
    pub counts: Vec<f64>,
}

impl Distinct {
    pub fn of(sample: &Sample) -> Self {
        let (design, response) = (&sample.design, &sample.response);
        let mut hashes: Vec<u64> = response.iter().map(|&y| mix(bits(y))).collect();
        threads::fill_chunks(&mut hashes, 2 * design.work_per_row(), |start, chunk| {
            design.hash_rows(start, chunk)
        });
        let mut distinct = Self {
            first_rows: Vec::new(),
            weights: Vec::new(),
            counts: Vec::new(),
        };
        let mut seen = rustc_hash::FxHashMap::<u64, u32>::default();
        seen.reserve(sample.rows().min(1 << 16));
        for (row, hash) in hashes.into_iter().enumerate() {
            let next = distinct.first_rows.len();
            let found = *seen.entry(hash).or_insert(next as u32) as usize;
            // Should two different rows share a hash, the later one simply stays apart.
            match distinct.first_rows.get(found) {
                Some(&first) if response[first] == response[row] && design.same_row(first, row) => {
                    distinct.weights[found] += sample.weight(row);
                    distinct.counts[found] += 1.0;
                }
                _ => {
                    distinct.first_rows.push(row);
                    distinct.weights.push(sample.weight(row));
                    distinct.counts.push(1.0);
                }
            }
        }
        distinct
    }
}

/// The collapsed sample, if a look at some of the rows says that enough of them repeat.
pub fn collapsed(sample: &Sample) -> Option<Sample> {
    let rows = sample.rows();
    let probe = scattered(rows, 10 * rows.isqrt());
    let drawn = sample.take(&probe);
    let counts = Distinct::of(&drawn).counts;
    let equal_pairs: f64 = counts.iter().map(|count| count * (count - 1.0)).sum();
    let repeats = 1.0 + equal_pairs * rows as f64 / (probe.len() as f64).powi(2);
    // In sorted rows the repeats are neighbours, which a scattered probe never meets.
    let like_next = |&&row: &&usize| {
        sample.response.get(row + 1) == Some(&sample.response[row])
            && sample.design.same_row(row, row + 1)
    };
    let runs = 2 * probe.iter().filter(like_next).count() >= probe.len();
    (repeats >= WORTHWHILE_REPEATS || runs).then(|| {
        let distinct = Distinct::of(sample);
        Sample {
            weights: Some(Arc::new(distinct.weights)),
            ..sample.take(&distinct.first_rows)
        }
    })
}
