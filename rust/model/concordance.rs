//! Harrell's concordance: how often a row with an event had a higher hazard than one that outlasted it.

use crate::family::cox::Hazards;
use crate::sample::{Change, Grid};

/// Fenwick's tree of the weight at each rank, in which adding and summing take logarithmic time.
struct Weights(Vec<f64>);

impl Weights {
    fn add(&mut self, rank: u32, weight: f64) {
        let mut at = rank as usize + 1;
        while let Some(sum) = self.0.get_mut(at) {
            *sum += weight;
            at += 1 << at.trailing_zeros();
        }
    }

    fn below(&self, rank: usize) -> f64 {
        let places = std::iter::successors(Some(rank), |&at| (at > 0).then(|| at & (at - 1)));
        places.map(|at| self.0[at]).sum()
    }
}

/// Pairs lie within a stratum and have the product of their weights. Equal hazards count half, and
/// two events at one time not at all, as in R's `concordance`.
pub fn concordance(hazards: &Hazards) -> f64 {
    let (sample, grid) = (hazards.sample(), Grid::of(&hazards.risks));
    let sets = sample.risk_sets();
    let of_row = |&row: &usize| (grid.rank_of_row[row], sample.weight(row));
    let changing: Vec<(u32, f64)> = sets.changing().iter().map(of_row).collect();
    let mut outlasting = Weights(vec![0.0; grid.values.len() + 1]);
    let (mut concordant, mut pairs) = (0.0, 0.0);
    for slot in sets.slots().rev() {
        let with = |change: Change| changing[sets.places(slot, change)].iter().copied();
        with(Change::Censoring).for_each(|(rank, weight)| outlasting.add(rank, weight));
        with(Change::Entry).for_each(|(rank, weight)| outlasting.add(rank, -weight));
        let all = outlasting.below(grid.values.len());
        for (rank, weight) in with(Change::Event) {
            let [lower, not_higher] = [0, 1].map(|k| outlasting.below(rank as usize + k));
            concordant += weight * (lower + not_higher) / 2.0;
            pairs += weight * all;
        }
        with(Change::Event).for_each(|(rank, weight)| outlasting.add(rank, weight));
    }
    concordant / pairs
}
