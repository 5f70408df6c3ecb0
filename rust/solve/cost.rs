//! What a coefficient costs. Penalties, sign constraints and leaving a column out are all this.
//!
//! The *score* is minus the gradient of the summed loss. A fit is optimal when its score is a
//! subgradient of the costs, which is the Karush-Kuhn-Tucker (KKT) condition.

use crate::Result;

/// The penalty on one coefficient `β`, added to the summed loss. An infinite price is a constraint.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cost {
    /// The L1 price: of `|β|` above zero, and below zero.
    pub positive: f64,
    pub negative: f64,
    /// The price of `β²`, which only the smooth losses support.
    pub square: f64,
    /// If positive, this is a group lasso: the coefficients of one `group` pay `‖group_weight·β‖₂`.
    pub group_weight: f64,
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
            group_weight: 0.0,
            group: 0,
        }
    }

    pub const fn ridge(square: f64) -> Self {
        Self {
            square,
            ..Self::FREE
        }
    }

    /// A group lasso's cost. A weight of zero frees the coefficient, and infinity excludes it.
    pub fn in_group(group_weight: f64, group: usize) -> Self {
        match group_weight > 0.0 && group_weight.is_finite() {
            true => Self {
                group_weight,
                group,
                ..Self::FREE
            },
            false => Self::l1(group_weight),
        }
    }

    pub(super) fn without_group(self) -> Self {
        Self {
            group_weight: 0.0,
            group: 0,
            ..self
        }
    }

    /// The score moved toward zero by the L1 price on its side, but not past zero.
    pub(super) fn soft_threshold(self, score: f64) -> f64 {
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

    /// The cost of a coefficient of this value, apart from its group's norm.
    pub fn of(self, coef: f64) -> f64 {
        match coef {
            _ if coef > 0.0 => (self.positive + self.square * coef) * coef,
            _ if coef < 0.0 => (self.negative - self.square * coef) * -coef,
            _ => 0.0,
        }
    }

    /// The distance of `score` from the subgradients of the L1 cost at `coef`.
    fn kkt_violation(self, coef: f64, score: f64) -> f64 {
        match coef {
            _ if coef > 0.0 => (score - self.positive).abs(),
            _ if coef < 0.0 => (score + self.negative).abs(),
            _ => self.soft_threshold(score).abs(),
        }
    }
}

pub fn has_groups(costs: &[Cost]) -> bool {
    costs.iter().any(|cost| cost.group_weight > 0.0)
}

/// The columns of each group.
pub(super) fn groups(costs: &[Cost]) -> Vec<Vec<usize>> {
    let is_grouped = |&j: &usize| costs[j].group_weight > 0.0;
    let members: Vec<usize> = (0..costs.len()).filter(is_grouped).collect();
    let groups = members.chunk_by(|&a, &b| costs[a].group == costs[b].group);
    groups.map(<[usize]>::to_vec).collect()
}

/// `‖group_weight·β‖₂` over the columns of one group.
pub(super) fn group_norm(costs: &[Cost], group: &[usize], coef: &[f64]) -> f64 {
    let square = |&j: &usize| (costs[j].group_weight * coef[j]).powi(2);
    group.iter().map(square).sum::<f64>().sqrt()
}

/// The whole penalty at `coef`.
pub fn total(costs: &[Cost], coef: &[f64]) -> f64 {
    let norm = |group: &Vec<usize>| group_norm(costs, group, coef);
    let of_groups: f64 = groups(costs).iter().map(norm).sum();
    let of_columns: f64 = costs.iter().zip(coef).map(|(cost, &x)| cost.of(x)).sum();
    of_groups + of_columns
}

/// How far `coef` and `score` are from optimal: each column's violation of the KKT condition, and
/// the groups' part of the duality gap, which is their cost less `score'β`.
///
/// A group's violation is the part of its soft-thresholded score `s` that lies outside the dual
/// ball `‖s / group_weight‖₂ ≤ 1`.
pub fn kkt_violations(costs: &[Cost], coef: &[f64], score: &[f64]) -> (Vec<f64>, f64) {
    let mut violations: Vec<f64> = (0..costs.len())
        .map(|j| costs[j].kkt_violation(coef[j], score[j]))
        .collect();
    let thresholded = |j: usize| costs[j].soft_threshold(score[j]);
    let mut gap = 0.0;
    for group in groups(costs) {
        let square = |&j: &usize| (thresholded(j) / costs[j].group_weight).powi(2);
        let dual_norm = group.iter().map(square).sum::<f64>().sqrt();
        let outside = (1.0 - 1.0 / dual_norm).max(0.0);
        gap += group_norm(costs, &group, coef);
        for j in group {
            violations[j] = outside * thresholded(j).abs();
            gap += costs[j].of(coef[j]) - score[j] * coef[j];
        }
    }
    (violations, gap)
}

/// The relative gap and KKT violation allowed to a group lasso, which has no vertex to end on.
pub const CONE_GAP: f64 = 1e-8;

/// Coefficients, with a loss's value and score there.
#[derive(Debug, Clone)]
pub struct Estimate {
    pub coef: Vec<f64>,
    /// The summed loss, without the costs.
    pub loss: f64,
    /// Minus the gradient of the summed loss. At a kink, it is the subgradient that the duals give.
    pub score: Vec<f64>,
}

/// A convex loss that can be minimised under costs.
pub trait Minimize: Send + Sync {
    /// The least summed loss plus `costs`. A `start` near it saves time. A solver that does not
    /// get there refuses.
    fn minimize(&self, costs: &[Cost], start: Option<&[f64]>) -> Result<Estimate>;
}
