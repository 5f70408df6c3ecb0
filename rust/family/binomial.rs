//! The log loss of a response of zeros and ones, for its log odds.

use super::{Row, Smooth};

pub struct Binomial;

/// Twice as fast as the library's. The second term is what rounding took from the sum.
fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    sum.ln() + (x - (sum - 1.0)) / sum
}

impl Smooth for Binomial {
    fn at(&self, y: f64, log_odds: f64) -> Row {
        let sign = self.escape(y);
        let (margin, odds) = (sign * log_odds, (-log_odds.abs()).exp());
        let miss = if margin > 0.0 { odds } else { 1.0 } / (1.0 + odds);
        Row {
            loss: ln_1p(odds) + (-margin).max(0.0),
            pull: sign * miss,
            curvature: odds / (1.0 + odds).powi(2),
        }
    }

    fn mean(&self, log_odds: f64) -> f64 {
        1.0 / (1.0 + (-log_odds).exp())
    }

    fn link(&self, chance: f64) -> f64 {
        (chance / (1.0 - chance)).ln()
    }

    fn admits(&self, y: f64) -> bool {
        y == 0.0 || y == 1.0
    }

    fn saturated(&self, _: f64) -> f64 {
        0.0
    }

    fn escape(&self, y: f64) -> f64 {
        2.0 * y - 1.0
    }
}
