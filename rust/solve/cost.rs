//! What a coefficient costs. Penalties, sign constraints and leaving a column out are all this.

use crate::Result;

/// The price of one unit of a coefficient above zero and below zero, added to the summed loss.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cost {
    pub positive: f64,
    pub negative: f64,
    /// The price of its square, which only a smooth loss can pay.
    pub square: f64,
    /// If positive, the coefficients of one `group` also pay the length of their products with this.
    pub length: f64,
    pub group: usize,
}

impl Cost {
    pub const FREE: Self = Self::l1(0.0);
    pub const EXCLUDED: Self = Self::l1(f64::INFINITY);

    pub const fn l1(price: f64) -> Self {
        Self {
            positive: price,
            negative: price,
            square: 0.0,
            length: 0.0,
            group: 0,
        }
    }

    pub const fn ridge(square: f64) -> Self {
        Self {
            square,
            ..Self::FREE
        }
    }

    pub fn in_group(length: f64, group: usize) -> Self {
        match length > 0.0 && length.is_finite() {
            true => Self {
                length,
                group,
                ..Self::FREE
            },
            false => Self::l1(length),
        }
    }

    /// Without its group.
    pub fn alone(self) -> Self {
        Self {
            length: 0.0,
            group: 0,
            ..self
        }
    }

    /// What the L1 prices leave of a score on a coefficient at zero.
    pub fn net(self, score: f64) -> f64 {
        (score - self.positive).max(0.0) + (score + self.negative).min(0.0)
    }

    /// Forbids the sign opposite to `sign`. A `sign` of 0 forbids nothing.
    pub fn with_sign(self, sign: i8) -> Self {
        let unless = |forbidden: bool, price| if forbidden { f64::INFINITY } else { price };
        Self {
            positive: unless(sign < 0, self.positive),
            negative: unless(sign > 0, self.negative),
            ..self
        }
    }

    /// Changes the L1 prices.
    pub fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self {
            positive: change(self.positive),
            negative: change(self.negative),
            ..self
        }
    }

    pub fn of(self, coef: f64) -> f64 {
        match coef {
            _ if coef > 0.0 => (self.positive + self.square * coef) * coef,
            _ if coef < 0.0 => (self.negative - self.square * coef) * -coef,
            _ => 0.0,
        }
    }

    /// How far `score`, the rate at which the loss falls as `coef` rises, is from optimal under the
    /// L1 prices.
    pub fn imbalance(self, coef: f64, score: f64) -> f64 {
        match coef {
            _ if coef > 0.0 => (score - self.positive).abs(),
            _ if coef < 0.0 => (score + self.negative).abs(),
            _ => self.net(score).abs(),
        }
    }
}

pub fn has_groups(costs: &[Cost]) -> bool {
    costs.iter().any(|cost| cost.length > 0.0)
}

/// The columns of each group.
pub fn groups(costs: &[Cost]) -> Vec<Vec<usize>> {
    let members: Vec<usize> = (0..costs.len())
        .filter(|&j| costs[j].length > 0.0)
        .collect();
    (members
        .chunk_by(|&a, &b| costs[a].group == costs[b].group)
        .map(<[usize]>::to_vec))
    .collect()
}

pub fn length(costs: &[Cost], group: &[usize], coef: &[f64]) -> f64 {
    let squares = group.iter().map(|&j| (costs[j].length * coef[j]).powi(2));
    squares.sum::<f64>().sqrt()
}

pub fn total(costs: &[Cost], coef: &[f64]) -> f64 {
    let lengths: f64 = groups(costs)
        .iter()
        .map(|group| length(costs, group, coef))
        .sum();
    lengths
        + costs
            .iter()
            .zip(coef)
            .map(|(cost, &x)| cost.of(x))
            .sum::<f64>()
}

/// How far the scores of some duals are from proving `coef` optimal: each column's imbalance, and
/// the groups' part of the duality gap. A group is balanced if its dual norm is within its cost.
pub fn shortfall(costs: &[Cost], coef: &[f64], score: &[f64]) -> (Vec<f64>, f64) {
    let mut imbalances: Vec<f64> = (0..costs.len())
        .map(|j| costs[j].imbalance(coef[j], score[j]))
        .collect();
    let mut gap = 0.0;
    for group in groups(costs) {
        let squares = group
            .iter()
            .map(|&j| (costs[j].net(score[j]) / costs[j].length).powi(2));
        let beyond = (1.0 - 1.0 / squares.sum::<f64>().sqrt()).max(0.0);
        gap += length(costs, &group, coef);
        for j in group {
            imbalances[j] = beyond * costs[j].net(score[j]).abs();
            gap += costs[j].of(coef[j]) - score[j] * coef[j];
        }
    }
    (imbalances, gap)
}

/// A cone has no vertex to end on, so its gap and imbalances may be this share of their scale.
pub const CONE_GAP: f64 = 1e-8;

/// A loss at some coefficients.
#[derive(Debug, Clone)]
pub struct Estimate {
    pub coef: Vec<f64>,
    /// The summed loss, without the costs.
    pub loss: f64,
    /// How fast the loss falls as each coefficient rises.
    pub score: Vec<f64>,
}

/// A convex loss that can be minimised under costs.
pub trait Minimize: Send + Sync {
    /// The least summed loss plus `costs`. A `start` near it saves time. A solver that does not
    /// get there refuses.
    fn minimize(&self, costs: &[Cost], start: Option<&[f64]>) -> Result<Estimate>;
}
