//! The F distribution, of which chi-squared, t and beta are forms.

use statrs::function::beta::checked_beta_reg;
use statrs::function::gamma::checked_gamma_ur;

/// The chance of exceeding `statistic`. With `spare` infinite, that is chi-squared over `df`.
pub fn f_tail(statistic: f64, df: f64, spare: f64) -> f64 {
    match statistic {
        _ if statistic <= 0.0 => 1.0,
        f64::INFINITY => 0.0,
        _ if spare.is_infinite() => {
            checked_gamma_ur(df / 2.0, statistic * df / 2.0).unwrap_or(f64::NAN)
        }
        _ => {
            let share = spare / (spare + df * statistic);
            checked_beta_reg(spare / 2.0, df / 2.0, share).unwrap_or(f64::NAN)
        }
    }
}

/// The statistic that is exceeded with this `chance`, by bisection of its logarithm.
pub fn f_critical(chance: f64, df: f64, spare: f64) -> f64 {
    let (mut low, mut high) = (-50f64, 150f64);
    for _ in 0..50 {
        let middle = (low + high) / 2.0;
        match f_tail(middle.exp(), df, spare) < chance {
            true => high = middle,
            false => low = middle,
        }
    }
    high.exp()
}
