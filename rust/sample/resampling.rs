//! Folds, halves and bootstrap draws. In each, a frequency weight acts as that many rows.
//!
//! A part of the rows is given as the number of copies of each row that it has.

use std::borrow::Cow;

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_distr::{Binomial, Exp1, Gamma, Poisson};
use rand_pcg::Pcg64Mcg;

use super::Sampling;
use crate::numeric::hash::mix;
use crate::numeric::linalg::gather;

/// The caller's random numbers. A published seed must keep its split and its comparison, and those
/// were drawn by the caller's generator.
pub trait Chance {
    type Error;
    /// `0..len` in a random order.
    fn permutation(&mut self, len: usize) -> Result<Vec<usize>, Self::Error>;
    /// The heads among each count of fair coins.
    fn heads(&mut self, counts: &[f64]) -> Result<Vec<f64>, Self::Error>;
    /// How many of each count are among `size` drawn without replacement.
    fn drawn(&mut self, counts: &[f64], size: usize) -> Result<Vec<f64>, Self::Error>;
}

/// Deals the copies of distinct rows into parts of equal size.
pub fn deal<C: Chance>(
    copies: &[f64],
    parts: usize,
    chance: &mut C,
) -> Result<Vec<Vec<f64>>, C::Error> {
    let mut left = copies.to_vec();
    let part = |remaining: usize| {
        let part = chance.drawn(&left, left.iter().sum::<f64>() as usize / remaining)?;
        left.iter_mut()
            .zip(&part)
            .for_each(|(left, gone)| *left -= gone);
        Ok(part)
    };
    (1..=parts).rev().map(part).collect()
}

/// A draw depends on its number and the seed alone.
fn generator(seed: u64, draw: usize) -> Pcg64Mcg {
    Pcg64Mcg::seed_from_u64(mix(seed) ^ draw as u64)
}

impl Sampling {
    /// A random half, which shares out each block of rows evenly. The rows' contents must decide
    /// their `order`.
    pub fn half<C: Chance, B: Ord>(
        &self,
        order: &[usize],
        block: impl Fn(usize) -> B,
        chance: &mut C,
    ) -> Result<Vec<f64>, C::Error> {
        if let Some(mut halves) = self.deal_whole_clusters(2, chance)? {
            return Ok(halves.remove(0));
        }
        let mut half = vec![0.0; self.rows()];
        if let Some(counts) = self.frequencies() {
            for (&row, heads) in order.iter().zip(chance.heads(&gather(counts, order))?) {
                half[row] = heads;
            }
            return Ok(half);
        }
        let order: Vec<usize> = order
            .iter()
            .copied()
            .filter(|&row| self.weight(row) > 0.0)
            .collect();
        let mut order = gather(&order, &chance.permutation(order.len())?);
        order.sort_by_cached_key(|&row| (block(row), self.stratum(row)));
        (order.into_iter().skip(1).step_by(2)).for_each(|row| half[row] = 1.0);
        Ok(half)
    }

    /// Parts with equal numbers of clusters, or `None` if there are no clusters.
    pub fn deal_whole_clusters<C: Chance>(
        &self,
        parts: usize,
        chance: &mut C,
    ) -> Result<Option<Vec<Vec<f64>>>, C::Error> {
        let Some(mut clusters) = self.rows_by_cluster() else {
            return Ok(None);
        };
        let order = chance.permutation(clusters.len())?;
        let shuffled = order
            .into_iter()
            .map(|at| std::mem::take(&mut clusters[at]))
            .collect();
        let part_of_row = self.deal_clusters(shuffled, parts);
        let copies = |part: usize| {
            (0..self.rows())
                .map(|row| self.copies(row) * f64::from(part_of_row[row] == part))
                .collect()
        };
        Ok(Some((0..parts).map(copies).collect()))
    }

    /// The same rows with their clusters, and no other part of a survey's design.
    pub fn without_survey(&self) -> Self {
        self.clone()
            .with_clusters_alone(self.units().map(Cow::into_owned))
    }

    /// The rows of a part, repeated unless their weights can count the copies.
    pub fn part(&self, copies: &[f64]) -> (Vec<usize>, Self) {
        let present = (0..copies.len()).filter(|&row| copies[row] > 0.0);
        if self.frequencies().is_some() {
            let rows: Vec<usize> = present.collect();
            let sampling = self.take(&rows).with_weights(gather(copies, &rows));
            return (rows, sampling);
        }
        let rows: Vec<usize> = present
            .flat_map(|row| std::iter::repeat_n(row, copies[row] as usize))
            .collect();
        let sampling = self.take(&rows);
        (rows, sampling)
    }

    /// One draw of the weighted bootstrap: an exponential factor for each row or cluster.
    pub fn exponential_factors(&self, seed: u64, draw: usize) -> Vec<f64> {
        let mut rng = generator(seed, draw);
        let mut exponential =
            |len: usize| -> Vec<f64> { (0..len).map(|_| rng.sample(Exp1)).collect() };
        let factors = match (self.clusters(), self.frequencies()) {
            (Some(clusters), _) => {
                let count = clusters.iter().max().map_or(0, |last| last + 1);
                gather(&exponential(count), clusters)
            }
            // A row that stands for many gets the mean of as many exponentials.
            (None, Some(counts)) => (counts.iter())
                .map(|&count| Gamma::new(count, 1.0 / count).map_or(1.0, |mean| rng.sample(mean)))
                .collect(),
            (None, None) => exponential(self.rows()),
        };
        factors.into_iter().map(|factor| factor.max(1e-8)).collect()
    }

    /// The rows of one draw of the plain bootstrap.
    pub fn resampled(&self, seed: u64, draw: usize) -> (Vec<usize>, Self) {
        let mut rng = generator(seed, draw);
        if let Some(clusters) = self.rows_by_cluster() {
            return self.draw_clusters(clusters, &mut rng);
        }
        let Some(counts) = self.frequencies() else {
            let (mut counted, mut rows) = (self.counted().collect::<Vec<_>>(), Vec::new());
            counted.sort_by_key(|&row| self.stratum(row));
            for own in counted.chunk_by(|&a, &b| self.stratum(a) == self.stratum(b)) {
                rows.extend((0..own.len()).map(|_| own[rng.random_range(0..own.len())]));
            }
            let sampling = self.take(&rows).without_survey();
            return (rows, sampling);
        };
        loop {
            let repeats = |&count: &f64| Poisson::new(count).map_or(count, |law| rng.sample(law));
            let copies: Vec<f64> = counts.iter().map(repeats).collect();
            if copies.iter().any(|&count| count > 0.0) {
                return self.part(&copies);
            }
        }
    }
}

/// Deals rows into folds by the seed and by an order that their contents decide.
pub struct Folds {
    sampling: Sampling,
    count: usize,
    fold_of_row: Vec<usize>,
    /// By row, for dealing its copies. None are dealt where whole clusters are.
    seeds: Vec<u64>,
}

impl Folds {
    pub fn new(sampling: &Sampling, mut order: Vec<usize>, count: usize, seed: u64) -> Self {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        order.shuffle(&mut rng);
        let (mut fold_of_row, mut seeds) = (vec![0; order.len()], vec![0; order.len()]);
        for (place, row) in order.into_iter().enumerate() {
            (fold_of_row[row], seeds[row]) = (place % count, rng.random());
        }
        if let Some(mut clusters) = sampling.rows_by_cluster() {
            clusters.shuffle(&mut rng);
            (fold_of_row, seeds) = (sampling.deal_clusters(clusters, count), Vec::new());
        }
        Self {
            sampling: sampling.clone(),
            count,
            fold_of_row,
            seeds,
        }
    }

    /// Each row's weight in one fold.
    pub fn held_out(&self, fold: usize) -> Vec<f64> {
        let weight = |row: usize| {
            if self.seeds.is_empty() {
                return self.sampling.weight(row) * f64::from(self.fold_of_row[row] == fold);
            }
            let repeats = self.sampling.copies(row).ceil() - 1.0;
            let first =
                (self.sampling.weight(row) - repeats) * f64::from(self.fold_of_row[row] == fold);
            let (mut rng, mut left, mut dealt) =
                (Pcg64Mcg::seed_from_u64(self.seeds[row]), repeats as u64, 0);
            for earlier in (0..=fold).take_while(|_| repeats > 0.0) {
                let chance = 1.0 / (self.count - earlier) as f64;
                dealt = rng.sample(Binomial::new(left, chance).expect("the chance is in (0, 1]"));
                left -= dealt;
            }
            first + dealt as f64
        };
        (0..self.sampling.rows()).map(weight).collect()
    }
}
