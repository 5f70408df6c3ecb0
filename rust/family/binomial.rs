//! The log loss of a response of zeros and ones, or of shares of trials, for its log odds.

use serde::Deserialize;
use statrs::function::gamma::ln_gamma;

use super::{Dispersion, Link, Row, Smooth};

#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Binomial;

/// `log(1 + x)`, twice as fast as the library's. The second term restores what `1 + x` rounds away.
fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    sum.ln() + (x - (sum - 1.0)) / sum
}

pub fn entropy(share: f64) -> f64 {
    match share * (1.0 - share) > 0.0 {
        true => -share * share.ln() - (1.0 - share) * (-share).ln_1p(),
        false => 0.0,
    }
}

impl Smooth for Binomial {
    fn at(&self, y: f64, log_odds: f64) -> Row {
        let odds = (-log_odds.abs()).exp();
        // Working with the less likely outcome keeps the digits of a chance near 1.
        let (sign, share) = if log_odds > 0.0 {
            (-1.0, 1.0 - y)
        } else {
            (1.0, y)
        };
        let chance = odds / (1.0 + odds);
        let loss = ln_1p(odds) + share * log_odds.abs() - entropy(y);
        Row::canonical(loss, sign * (share - chance), chance / (1.0 + odds))
    }

    fn link(&self) -> Link {
        Link::Logit
    }

    fn admits(&self, y: f64) -> bool {
        (0.0..=1.0).contains(&y)
    }

    fn saturated(&self, y: f64, trials: f64, _: f64) -> f64 {
        if self.unbounded_side(y) != 0.0 {
            return 0.0;
        }
        let ways = |share: f64| ln_gamma(trials * share + 1.0);
        trials * entropy(y) - ways(1.0) + ways(y) + ways(1.0 - y)
    }

    fn unbounded_side(&self, y: f64) -> f64 {
        f64::from(y == 1.0) - f64::from(y == 0.0)
    }

    fn dispersion(&self) -> Dispersion {
        Dispersion::Known
    }
}
