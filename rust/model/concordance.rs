//! Harrell's concordance: how often a row with an event had a higher hazard than one that outlasted it.

use crate::family::cox::Hazards;
use crate::sample::Grid;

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
    let (sets, ranks) = (sample.risk_sets(), &grid.rank_of_row);
    let mut outlasting = Weights(vec![0.0; grid.values.len() + 1]);
    let (mut concordant, mut pairs) = (0.0, 0.0);
    for slot in sets.slots().rev() {
        let exits = |event: f64| {
            sets.exiting(slot)
                .filter(move |&row| sample.response[row] == event)
        };
        exits(0.0).for_each(|row| outlasting.add(ranks[row], sample.weight(row)));
        (sets.entering(slot)).for_each(|row| outlasting.add(ranks[row], -sample.weight(row)));
        let all = outlasting.below(grid.values.len());
        for row in exits(1.0) {
            let [lower, not_higher] = [0, 1].map(|k| outlasting.below(ranks[row] as usize + k));
            concordant += sample.weight(row) * (lower + not_higher) / 2.0;
            pairs += sample.weight(row) * all;
        }
        exits(1.0).for_each(|row| outlasting.add(ranks[row], sample.weight(row)));
    }
    concordant / pairs
}
