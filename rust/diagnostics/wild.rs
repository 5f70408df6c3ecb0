//! Responses that lie far beyond all others, as a typing error or a code for no answer does.
//!
//! Skewed responses have long tails, so no multiple of the usual spread would serve. The sign of a
//! wild one is the gap between its distance from the fit and the next.

use super::{Finding, worst_first};
use crate::Note;
use crate::family::{Dispersion, Family, Kind};
use crate::sample::Sample;
use crate::sample::standard::{centre_and_size, residual_rounding};

/// A wild row is at least this many times as far from the fit as any row that is not wild.
const GAP: f64 = 3.0;
/// At most this share of the rows can be wild.
const MOST: f64 = 0.05;

/// The largest set of rows whose absolute residuals exceed all others by the factor [`GAP`]. There
/// is none for least squares, which has its outlier test, nor for a yes or no.
pub fn wild_responses(sample: &Sample, family: Family, coef: &[f64]) -> Option<Finding> {
    let mut rows: Vec<usize> = sample.sampling.counted().collect();
    let (distances, least): (Vec<f64>, f64) = match family.kind() {
        Kind::Quantile(_) => {
            let (centre, size) = centre_and_size(&sample.response, true);
            let distances = sample.residuals(coef).into_iter().map(f64::abs);
            (distances.collect(), residual_rounding(centre, size))
        }
        Kind::Smooth(smooth) if family.may_be_overdispersed(sample) => {
            let is_count = smooth.dispersion_on(sample) == Dispersion::Nominal;
            // Pearson's residual with 1 added to a count's variance, so that a single event does
            // not stand out where few are expected.
            let pearson = |(row, linear): (usize, f64)| {
                let terms = smooth.of_row(sample, row, linear);
                terms.score.abs() / (terms.information + f64::from(is_count)).sqrt()
            };
            let linear = sample.design.times(coef).into_iter().enumerate();
            // Beside many amounts of 0, every other amount would stand out.
            rows.retain(|&row| is_count || sample.response[row] > 0.0);
            (linear.map(pearson).collect(), f64::from(is_count))
        }
        _ => return None,
    };
    // The rows that the fit passes through say nothing of the spread.
    let most = (MOST * rows.len().checked_sub(coef.len() + 10)? as f64).ceil() as usize;
    rows.select_nth_unstable_by(most, |&a, &b| distances[b].total_cmp(&distances[a]));
    let mut rows = worst_first(rows[..=most].iter().copied(), &distances);
    let gap = |count: usize| distances[rows[count - 1]] / distances[rows[count]].max(least);
    let has_spread = |count: usize| family.tau().is_none() || distances[rows[count]] > least;
    let count = (1..=most).rfind(|&count| gap(count) > GAP && has_spread(count))?;
    let note = Note::WildResponses {
        rows: count,
        times: gap(count),
        resisted: family.tau().is_some(),
    };
    rows.truncate(count);
    Some(Finding { note, rows })
}
