//! What a coefficient costs. Penalties, sign constraints and leaving a column out are all this.

use crate::Result;

/// The price of one unit of a coefficient above zero and below zero, added to the summed loss.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cost {
    pub positive: f64,
    pub negative: f64,
    /// The price of its square, which only a smooth loss can pay.
    pub square: f64,
}

impl Cost {
    pub const FREE: Self = Self::l1(0.0);
    pub const EXCLUDED: Self = Self::l1(f64::INFINITY);

    pub const fn l1(price: f64) -> Self {
        Self {
            positive: price,
            negative: price,
            square: 0.0,
        }
    }

    pub const fn ridge(square: f64) -> Self {
        Self {
            square,
            ..Self::FREE
        }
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

    /// How far `pull`, the rate at which the loss falls as `coef` rises, is from optimal under the
    /// L1 prices.
    pub fn imbalance(self, coef: f64, pull: f64) -> f64 {
        match coef {
            _ if coef > 0.0 => (pull - self.positive).abs(),
            _ if coef < 0.0 => (pull + self.negative).abs(),
            _ => (pull - self.positive).max(-pull - self.negative).max(0.0),
        }
    }
}

pub fn total(costs: &[Cost], coef: &[f64]) -> f64 {
    costs.iter().zip(coef).map(|(cost, &x)| cost.of(x)).sum()
}

/// A loss at some coefficients.
#[derive(Debug, Clone)]
pub struct Estimate {
    pub coef: Vec<f64>,
    /// The summed loss, without the costs.
    pub loss: f64,
    /// How fast the loss falls as each coefficient rises.
    pub pull: Vec<f64>,
}

/// A convex loss that can be minimised under costs.
pub trait Minimize: Send + Sync {
    /// The least summed loss plus `costs`. A `start` near it saves time. A solver that does not
    /// get there refuses.
    fn minimize(&self, costs: &[Cost], start: Option<&[f64]>) -> Result<Estimate>;
}
