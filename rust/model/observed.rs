//! The response itself within some groups of rows, before any adjustment.

use crate::family::{Family, Link};
use crate::numeric::quantile::quantiles;
use crate::numeric::threads;
use crate::sample::Sample;

/// Per group, the quantile, the mean, the share of successes or the rate; NaN if it has no rows.
pub fn observed(
    sample: &Sample,
    family: Family,
    group_of_row: &[usize],
    groups: usize,
) -> Vec<f64> {
    let rows = sample.sampling.counted();
    if let Some(tau) = family.tau() {
        let mut members = vec![Vec::new(); groups];
        rows.for_each(|row| {
            members[group_of_row[row]].push((sample.response[row], sample.weight(row)))
        });
        // Between two values that are both the quantile, their mean is the usual choice.
        let sides = [tau * (1.0 - 1e-9), tau * (1.0 + 1e-9)];
        let quantile = |mut own: Vec<(f64, f64)>| match own.is_empty() {
            true => f64::NAN,
            false => quantiles(&mut own, &sides).iter().sum::<f64>() / 2.0,
        };
        return threads::map(members, 10 * sample.rows(), quantile);
    }
    let mut sums = vec![[0.0; 2]; groups];
    for row in rows {
        let weight = sample.weight(row) * sample.trials(row);
        // Only under a log link does an offset stand for an exposure.
        let exposure = match family.link() {
            _ if family.is_cox() => sample.follow_up().time_at_risk(row),
            Link::Log => sample.offset(row).exp(),
            _ => 1.0,
        };
        let [total, size] = &mut sums[group_of_row[row]];
        *total += weight * sample.response[row];
        *size += weight * exposure;
    }
    sums.iter().map(|[total, size]| total / size).collect()
}
