//! Deals rows into folds, for cross-validation, for `compare` and for a split into halves.
//!
//! The result depends on the seed and on the rows' contents, and not on their order. Clusters are
//! dealt whole, stratum by stratum, and a frequency weight is dealt as that many rows.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_distr::Binomial;
use rand_pcg::Pcg64Mcg;
use rustc_hash::FxHashMap;

use super::{Frame, Sampling, canonical_order};
use crate::numeric::linalg::scatter;

pub struct Folds {
    sampling: Sampling,
    count: usize,
    fold_of_row: Vec<usize>,
    /// By row, for dealing its further copies. Empty where whole clusters are dealt.
    seeds: Vec<u64>,
}

impl Folds {
    /// `order` is the [`canonical_order`] of the rows, none of which may have zero weight.
    pub fn new(sampling: &Sampling, order: Vec<usize>, count: usize, seed: u64) -> Self {
        Self::balancing(sampling, order, count, seed, |_| ())
    }

    /// As `new`, but the rows of each `block` are shared out evenly.
    fn balancing<B: Ord>(
        sampling: &Sampling,
        mut order: Vec<usize>,
        count: usize,
        seed: u64,
        block: impl Fn(usize) -> B,
    ) -> Self {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        order.shuffle(&mut rng);
        order.sort_by_cached_key(|&row| block(row));
        let (mut fold_of_row, mut seeds) = (vec![0; order.len()], vec![0; order.len()]);
        for (place, row) in order.into_iter().enumerate() {
            (fold_of_row[row], seeds[row]) = (place % count, rng.random());
        }
        if let Some(mut clusters) = sampling.rows_by_cluster() {
            clusters.shuffle(&mut rng);
            let mut first_seen = FxHashMap::default();
            for (place, rows) in clusters.iter().enumerate() {
                first_seen.entry(sampling.stratum(rows[0])).or_insert(place);
            }
            clusters.sort_by_cached_key(|rows| first_seen[&sampling.stratum(rows[0])]);
            for (place, rows) in clusters.iter().enumerate() {
                rows.iter()
                    .for_each(|&row| fold_of_row[row] = place % count);
            }
            seeds.clear();
        }
        Self {
            sampling: sampling.clone(),
            count,
            fold_of_row,
            seeds,
        }
    }

    /// How many copies of each row are in one fold.
    pub fn copies_in(&self, fold: usize) -> Vec<f64> {
        let of_row = |row: usize| {
            let (copies, is_here) = (self.sampling.copies(row), self.fold_of_row[row] == fold);
            if self.seeds.is_empty() || copies <= 1.0 {
                return copies * f64::from(is_here);
            }
            // The further copies are multinomial, which is a binomial for each fold in turn.
            let mut rng = Pcg64Mcg::seed_from_u64(self.seeds[row]);
            let (mut left, mut dealt) = (copies as u64 - 1, 0);
            for earlier in 0..=fold {
                let chance = 1.0 / (self.count - earlier) as f64;
                dealt = rng.sample(Binomial::new(left, chance).expect("the chance is in (0, 1]"));
                left -= dealt;
            }
            f64::from(is_here) + dealt as f64
        };
        (0..self.sampling.rows()).map(of_row).collect()
    }
}

/// How many copies of each row are in a random half. Rows are balanced by the rarest level that they
/// have, and then by stratum, so that each half gets its share even of small levels.
pub fn half(frame: &Frame, seed: u64) -> Vec<f64> {
    let counted: Vec<usize> = frame.sample.sampling.counted().collect();
    let Frame { table, sample, .. } = frame.take(&counted);
    let order = canonical_order(&sample);
    // A level is known by its size and its first row in that order, which no relabelling changes.
    let mut rarest = vec![(usize::MAX, 0); order.len()];
    for cells in table.factors().map(|factor| table.cells([factor])) {
        let mut levels = vec![(0, 0); cells.count()];
        for (place, &row) in order.iter().enumerate().rev() {
            let level = &mut levels[cells.of_row[row] as usize];
            *level = (level.0 + 1, place);
        }
        for (known, &level) in rarest.iter_mut().zip(&cells.of_row) {
            *known = levels[level as usize].min(*known);
        }
    }
    let block = |row: usize| (rarest[row], sample.sampling.stratum(row));
    let halves = Folds::balancing(&sample.sampling, order, 2, seed, block);
    scatter(&halves.copies_in(0), &counted, frame.table.rows)
}
