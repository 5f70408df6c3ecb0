//! The score of a model: its deviance plus a price for each step. Lower is better.

use std::ops::Range;

use super::GroupSizes;
use super::data::{Data, Part};
use crate::family::Deviance;
use crate::settings::{Role, Select};

#[derive(Clone)]
pub struct Criterion {
    pub deviance: Deviance,
    pub step_price: f64,
    /// If given, a model with a smaller group has no score.
    pub sizes: Option<GroupSizes>,
    /// A model with more steps than this is too near to interpolating.
    max_steps: usize,
    /// For each nominal factor, its columns and the price of searching for 0, 1, … steps in it.
    partitions: Vec<(Range<usize>, Vec<f64>)>,
    /// For each predictor that is kept whole, one of its steps and the price of searching for it.
    wholes: Vec<(usize, f64)>,
}

impl Criterion {
    pub fn new(data: &Data, deviance: Deviance, scarce: bool) -> Self {
        let steps = data.steps().count();
        let fixed = data
            .parts
            .iter()
            .filter(|&&part| part == Part::Fixed)
            .count();
        let terms = data
            .given
            .design
            .term_columns()
            .iter()
            .zip(&data.settings.roles);
        let price = |among: usize| step_price(data.settings.select, data.size, among, scarce);
        // Whole predictors are searched for, and their steps then come without a search.
        let (among, per_whole) = match data.wholes.len() {
            0 => (steps, 0.0),
            wholes => (1, price(wholes) - price(1)),
        };
        Self {
            deviance,
            step_price: price(among),
            wholes: data
                .wholes
                .iter()
                .map(|steps| (steps[0], per_whole))
                .collect(),
            sizes: None,
            max_steps: ((data.observations - fixed as f64) / 2.0) as usize,
            partitions: (terms.filter(|term| *term.1 == Role::Nominal))
                .map(|(columns, _)| (columns.clone(), partition_prices(columns.len() + 1)))
                .collect(),
        }
    }

    pub fn price(&self, support: &[bool]) -> f64 {
        let steps = count(support);
        let searched = (self.partitions.iter())
            .map(|(columns, prices)| prices[count(&support[columns.clone()])])
            .chain(
                self.wholes
                    .iter()
                    .filter(|own| support[own.0])
                    .map(|own| own.1),
            );
        match steps <= self.max_steps && self.sizes.iter().all(|x| x.offenders(support).is_empty())
        {
            true => steps as f64 * self.step_price + searched.sum::<f64>(),
            false => f64::INFINITY,
        }
    }

    pub fn score(&self, support: &[bool], loss: f64) -> f64 {
        self.deviance.of(loss) + self.price(support)
    }
}

/// Of one among `steps`, on `size` rows.
pub fn step_price(select: Select, size: f64, steps: usize, scarce: bool) -> f64 {
    let (rows, search) = (size.max(2.0).ln(), (steps.max(1) as f64).ln());
    match select {
        Select::Auto | Select::Predictive | Select::Ebic => {
            rows + search * if scarce { 2.0 } else { 1.0 }
        }
        Select::Bic | Select::Sic => rows,
        Select::Aic | Select::Cv => 2.0,
    }
}

pub fn count(support: &[bool]) -> usize {
    support.iter().filter(|&&kept| kept).count()
}

/// `log N`, the BIC's price of a step.
pub fn rows_price(data: &Data) -> f64 {
    step_price(Select::Bic, data.size, 0, false)
}

/// Twice the log of the number of ways to part `levels` into 1, 2, … groups, made never to fall.
fn partition_prices(levels: usize) -> Vec<f64> {
    // Stirling numbers of the second kind, in logarithms: S(m, g) = g·S(m−1, g) + S(m−1, g−1).
    let mut logs = vec![0.0];
    for _ in 1..levels {
        for g in (1..logs.len()).rev() {
            let (joined, alone): (f64, f64) = (((g + 1) as f64).ln() + logs[g], logs[g - 1]);
            logs[g] = joined.max(alone) + (-(joined - alone).abs()).exp().ln_1p();
        }
        logs.push(0.0);
    }
    let mut highest = 0.0f64;
    (logs.into_iter())
        .map(|log| {
            highest = highest.max(2.0 * log);
            highest
        })
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn partitions_are_priced_by_stirling_numbers() {
        let ways: Vec<f64> = (super::partition_prices(5).iter())
            .map(|price| (price / 2.0).exp().round())
            .collect();
        assert_eq!(ways, [1.0, 15.0, 25.0, 25.0, 25.0]);
    }
}
