//! The information criterion of a model: its deviance plus a price for each step. Lower is better.
//!
//! The extended BIC prices a step at log N + log K, or at log N + 2·log K where rows are scarce.
//! Sampling weights are rescaled so that N is (Σv)²/Σv². A group penalty pays log N for each step,
//! and the log of their number for each predictor. Putting m unordered levels into g groups costs
//! 2·log S(m, g) more, for the Stirling number S, since sorting finds groups in pure noise.

use std::ops::Range;

use crate::family::Deviance;
use crate::model::problem::{Problem, Status};
use crate::select::min_rows::MinRows;
use crate::settings::{Role, Select};

#[derive(Clone)]
pub struct Criterion {
    pub deviance: Deviance,
    pub step_price: f64,
    /// If given, a model that breaks this rule has an infinite price.
    min_rows: Option<MinRows>,
    /// So has a model with more steps than this, which is too near to interpolating.
    max_steps: usize,
    /// For each unordered factor, its columns and the price of searching for 0, 1, … steps in it.
    partitions: Vec<(Range<usize>, Vec<f64>)>,
    /// Under a group lasso, one step of each predictor, and the price of searching for a predictor.
    blocks: Vec<usize>,
    block_price: f64,
}

impl Criterion {
    pub fn new(problem: &Problem, deviance: Deviance, scarce: bool) -> Self {
        let (settings, terms) = (&problem.settings, problem.given.design.term_columns());
        let fixed = problem.statuses.iter().filter(|&&x| x == Status::Fixed);
        let price =
            |among: usize| step_price(settings.select, problem.criterion_size, among, scarce);
        // A group lasso searches among predictors, and their steps then come without a search.
        let (step_price, block_price) = match problem.blocks.len() {
            0 => (price(problem.steps().count()), 0.0),
            blocks => (price(1), price(blocks) - price(1)),
        };
        let partition =
            |term: usize| (terms[term].clone(), partition_prices(terms[term].len() + 1));
        Self {
            deviance,
            step_price,
            min_rows: None,
            max_steps: ((problem.observations - fixed.count() as f64) / 2.0) as usize,
            partitions: (settings
                .terms_with(Role::Nominal)
                .into_iter()
                .map(partition))
            .collect(),
            blocks: problem.blocks.iter().map(|steps| steps[0]).collect(),
            block_price,
        }
    }

    pub fn obeying(&self, min_rows: MinRows) -> Self {
        Self {
            min_rows: Some(min_rows),
            ..self.clone()
        }
    }

    pub fn price(&self, support: &[bool]) -> f64 {
        let is_broken = |rule: &MinRows| !rule.offending_steps(support).is_empty();
        if count(support) > self.max_steps || self.min_rows.iter().any(is_broken) {
            return f64::INFINITY;
        }
        let partitions = (self.partitions.iter())
            .map(|(columns, prices)| prices[count(&support[columns.clone()])]);
        let blocks = self.blocks.iter().filter(|&&step| support[step]).count();
        count(support) as f64 * self.step_price
            + partitions.sum::<f64>()
            + blocks as f64 * self.block_price
    }

    pub fn value(&self, support: &[bool], loss: f64) -> f64 {
        self.deviance.of(loss) + self.price(support)
    }
}

/// The price of one step that is chosen among `steps`, on `size` rows. Where rows are `scarce`, the
/// extended BIC charges twice as much for the search.
pub fn step_price(select: Select, size: f64, steps: usize, scarce: bool) -> f64 {
    let (rows, search) = (size.max(2.0).ln(), (steps.max(1) as f64).ln());
    match select {
        Select::Auto | Select::Predictive | Select::Ebic if scarce => rows + 2.0 * search,
        Select::Auto | Select::Predictive | Select::Ebic => rows + search,
        Select::Bic | Select::Sic => rows,
        Select::Aic | Select::Cv => 2.0,
    }
}

pub fn count(support: &[bool]) -> usize {
    support.iter().filter(|&&kept| kept).count()
}

/// `log N`, the BIC's price of a step.
pub fn bic_price(problem: &Problem) -> f64 {
    step_price(Select::Bic, problem.criterion_size, 0, false)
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
