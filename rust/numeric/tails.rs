//! The upper tail of the F distribution, which gives those of chi-squared, t and beta too.

use statrs::function::beta::checked_beta_reg;
use statrs::function::gamma::checked_gamma_ur;

/// `P(F > statistic)`. With `residual_df` infinite, F is a chi-squared variable divided by `df`.
pub fn f_tail(statistic: f64, df: f64, residual_df: f64) -> f64 {
    match statistic {
        _ if statistic <= 0.0 => 1.0,
        f64::INFINITY => 0.0,
        _ if residual_df.is_infinite() => {
            checked_gamma_ur(df / 2.0, statistic * df / 2.0).unwrap_or(f64::NAN)
        }
        _ => {
            let share = residual_df / (residual_df + df * statistic);
            checked_beta_reg(residual_df / 2.0, df / 2.0, share).unwrap_or(f64::NAN)
        }
    }
}

pub fn chi_squared_tail(statistic: f64, df: f64) -> f64 {
    f_tail(statistic / df, df, f64::INFINITY)
}

/// The critical value `c` with `P(F > c) = chance`, by bisection of its logarithm.
pub fn f_critical(chance: f64, df: f64, residual_df: f64) -> f64 {
    let (mut low, mut high) = (-50f64, 150f64);
    for _ in 0..50 {
        let middle = (low + high) / 2.0;
        match f_tail(middle.exp(), df, residual_df) < chance {
            true => high = middle,
            false => low = middle,
        }
    }
    high.exp()
}
