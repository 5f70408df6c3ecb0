//! How well predictions match the responses of new rows: in all, by group, and by their own size.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::observed;
use crate::Result;
use crate::design::Codes;
use crate::error::require;
use crate::family::{Family, Kind, Link, entropy};
use crate::numeric::linalg::add_scaled;
use crate::numeric::quantile::quantiles;
use crate::numeric::threads;
use crate::sample::Sample;

const LIFT_BINS: usize = 10;
/// A response this close to its quantile, relatively, differs from it by rounding alone.
const ROUNDING: f64 = 1e-12;

#[derive(Serialize)]
pub struct Validation {
    /// The mean squared error, log loss per trial, deviance or check loss.
    pub loss: f64,
    /// The same for one prediction in all rows: their own mean, rate or quantile.
    pub constant_loss: f64,
    /// Only for a mean, and if no response or prediction is negative.
    pub gini: Option<f64>,
    pub auc: Option<f64>,
    pub total: Group,
    /// By ascending prediction, in bins of about equal size. Equal predictions share a bin.
    pub lift: Vec<Group>,
    /// Per factor and group. One with no rows has `n` 0.
    pub by_level: Vec<Vec<Group>>,
}

/// Some rows' responses beside their predictions.
#[derive(Serialize)]
pub struct Group {
    pub n: f64,
    /// The weights, times any exposure or trials.
    pub size: f64,
    /// The summed response. For a quantile, it is the weight of the rows below their prediction.
    pub actual: f64,
    pub expected: f64,
    /// The weight of the rows that lie on their quantile.
    pub equal: f64,
    /// The response per unit of size. For a quantile, `predicted` plus that quantile of the errors.
    pub observed: f64,
    pub predicted: f64,
    /// Of `actual / size`, if the predictions are right.
    pub std_error: f64,
    /// How many of those errors lie between actual and expected. Equal rows may count as below.
    pub z: f64,
}

/// What one row, or several, add to a [`Group`].
#[derive(Clone, Copy, Default)]
struct Sums {
    n: f64,
    size: f64,
    actual: f64,
    expected: f64,
    equal: f64,
    predicted: f64,
    /// Two estimates of the variance of `actual`: the squared errors, and the family's own.
    squares: f64,
    variance: f64,
}

impl Sums {
    fn of_row(sample: &Sample, family: Family, row: usize, linear: f64) -> Self {
        let (y, weight, trials) = (sample.response[row], sample.weight(row), sample.trials(row));
        let (link, offset) = (family.link(), sample.offset(row));
        let (size, rate) = (weight * trials * offset.exp(), link.inverse(linear));
        let (actual, expected, is_equal, variance) = match family.kind() {
            Kind::Quantile(tau) => {
                let is_equal = (y - rate).abs() <= ROUNDING * y.abs().max(rate.abs());
                let below = f64::from(y < rate && !is_equal);
                (weight * below, weight * tau, is_equal, tau * (1.0 - tau))
            }
            Kind::Cox => unreachable!("the partial likelihood is no sum over rows"),
            Kind::Smooth(smooth) => {
                let information = smooth.at(y, linear + offset).information;
                let variance = link.slope(linear + offset).powi(2) / information;
                // At a chance of 0 or 1 that is 0 over 0, which `max` takes to 0.
                let variance = trials * variance.max(0.0);
                (weight * trials * y, size * rate, false, variance)
            }
        };
        let n = sample.sampling.copies(row);
        let variance = weight * weight / n * variance;
        Self {
            n,
            size,
            actual,
            expected,
            equal: weight * f64::from(is_equal),
            predicted: size * rate,
            squares: (family.tau()).map_or((actual - expected).powi(2) / n, |_| variance),
            variance,
        }
    }

    fn add(&mut self, other: &Self) {
        self.n += other.n;
        self.size += other.size;
        self.actual += other.actual;
        self.expected += other.expected;
        self.equal += other.equal;
        self.predicted += other.predicted;
        self.squares += other.squares;
        self.variance += other.variance;
    }
}

/// The sample's offset is the logarithm of its exposure, and `linear` is the linear predictor for one
/// unit of that. Each of the `factors` has the rows' groups, and their number.
pub fn validate(
    sample: &Sample,
    family: Family,
    linear: &[f64],
    factors: &[(Codes, usize)],
) -> Result<Validation> {
    let count = sample.rows();
    let has_weight = sample.sampling.counted().count() == count;
    require(
        has_weight && linear.len() == count,
        "each row needs weight and a prediction",
    )?;
    let mut rows = vec![Sums::default(); count];
    threads::fill_chunks(&mut rows, 50, |start, chunk| {
        for (sums, row) in chunk.iter_mut().zip(start..) {
            *sums = Sums::of_row(sample, family, row, linear[row]);
        }
    });
    let mut total = Sums::default();
    rows.iter().for_each(|row| total.add(row));
    let errors = family.tau().map(|_| {
        let pairs = sample.response.iter().zip(linear);
        sample.with_response(pairs.map(|(y, quantile)| y - quantile).collect())
    });
    let (bin_of_row, gini) = ranked(&rows, &total, linear);
    let dispersion = dispersion(&summed(&rows, &bin_of_row, LIFT_BINS));

    let tabulate = |group_of_row: &[usize], groups: usize| -> Vec<Group> {
        let sums = summed(&rows, group_of_row, groups);
        let shifts = (errors.as_ref()).map(|errors| observed(errors, family, group_of_row, groups));
        let between = between_clusters(sample, &rows, group_of_row, &sums);
        let group = |(at, own): (usize, &Sums)| {
            // The squares are too small in a group with no events, and the family's variance is too
            // small where the spread exceeds its usual one. The larger of the two errs on neither.
            let spread = (own.squares.max(dispersion * own.variance).max(between[at])).sqrt();
            let nearest = own.expected.max(own.actual).min(own.actual + own.equal);
            let predicted = own.predicted / own.size;
            Group {
                n: own.n,
                size: own.size,
                actual: own.actual,
                expected: own.expected,
                equal: own.equal,
                observed: (shifts.as_ref()).map_or(own.actual / own.size, |x| predicted + x[at]),
                predicted,
                std_error: spread / own.size,
                z: (nearest - own.expected) / spread,
            }
        };
        sums.iter().enumerate().map(group).collect()
    };
    let by_level = threads::map(factors, count * factors.len(), |(codes, groups)| {
        threads::checkpoint()?;
        let fits = codes.rows() == count && usize::from(codes.top()) < *groups;
        require(fits, "each row needs one group")?;
        let group_of_row: Vec<usize> = (0..count).map(|row| codes.at(row).into()).collect();
        Ok(tabulate(&group_of_row, *groups))
    });

    let is_signed = |row: &Sums| row.actual < 0.0 || row.expected < 0.0;
    let has_gini = family.tau().is_none() && !rows.iter().any(is_signed);
    let (link, everyone) = (family.link(), vec![0; count]);
    let constant = link.of(observed(sample, family, &everyone, 1)[0]);
    Ok(Validation {
        loss: mean_loss(sample, family, linear),
        // Rows with one outcome have an infinite constant, which fits them perfectly.
        constant_loss: match constant.is_finite() {
            true => mean_loss(sample, family, &vec![constant; count]),
            false => 0.0,
        },
        gini: (has_gini && link != Link::Logit).then_some(gini),
        auc: (link == Link::Logit).then(|| match constant.is_finite() {
            true => 0.5 + gini / (2.0 * (1.0 - total.actual / total.size)),
            false => f64::NAN,
        }),
        total: tabulate(&everyone, 1).remove(0),
        lift: tabulate(&bin_of_row, LIFT_BINS),
        by_level: by_level.into_iter().collect::<Result<_>>()?,
    })
}

fn summed(rows: &[Sums], group_of_row: &[usize], groups: usize) -> Vec<Sums> {
    let mut sums = vec![Sums::default(); groups];
    (group_of_row.iter().zip(rows)).for_each(|(&group, row)| sums[group].add(row));
    sums
}

/// By group, the variance of its summed errors from their scatter between clusters; 0 without those.
fn between_clusters(
    sample: &Sample,
    rows: &[Sums],
    group_of_row: &[usize],
    groups: &[Sums],
) -> Vec<f64> {
    let mut totals = FxHashMap::<(usize, usize), f64>::default();
    for (row, &cluster) in sample.sampling.clusters().into_iter().flatten().enumerate() {
        let (own, whole) = (&rows[row], &groups[group_of_row[row]]);
        let usual = (whole.actual - whole.expected) * own.size / whole.size;
        *totals.entry((group_of_row[row], cluster)).or_default() +=
            own.actual - own.expected - usual;
    }
    let mut sums = vec![[0.0; 2]; groups.len()];
    (totals.iter()).for_each(|(&(at, _), x)| add_scaled(&mut sums[at], 1.0, &[x * x, 1.0]));
    let variance = |[squares, count]: [f64; 2]| squares * count / (count - 1.0).max(1.0);
    sums.into_iter().map(variance).collect()
}

/// The median over the bins of lift, so that one wild prediction cannot hide every other misfit.
fn dispersion(bins: &[Sums]) -> f64 {
    let own = bins.iter().map(|bin| (bin.squares / bin.variance, bin.n));
    let mut pairs: Vec<_> = own.filter(|pair| pair.0.is_finite()).collect();
    match pairs.is_empty() {
        true => 0.0,
        false => quantiles(&mut pairs, &[0.5])[0],
    }
}

/// Each row's bin, and Gini's index: twice the area between the diagonal and the Lorenz curve, which
/// has the share of `actual` against the share of `size` as the prediction rises. Equal predictions
/// make one straight piece of it, and go to the bin that holds their middle.
fn ranked(rows: &[Sums], total: &Sums, linear: &[f64]) -> (Vec<usize>, f64) {
    let mut order: Vec<(f64, usize)> = linear.iter().copied().zip(0..).collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut bin_of_row, mut below, mut gini) = (vec![0; rows.len()], 0.0, 0.0);
    for tied in order.chunk_by(|a, b| a.0 == b.0) {
        let mut own = Sums::default();
        tied.iter().for_each(|&(_, row)| own.add(&rows[row]));
        let middle = (below + own.size / 2.0) / total.size;
        below += own.size;
        gini += own.actual / total.actual * (2.0 * middle - 1.0);
        // The nudge keeps rounding, and so the order of the rows, from choosing between two bins.
        let bin = ((middle * LIFT_BINS as f64 + 1e-9) as usize).min(LIFT_BINS - 1);
        tied.iter().for_each(|&(_, row)| bin_of_row[row] = bin);
    }
    (bin_of_row, gini)
}

fn mean_loss(sample: &Sample, family: Family, linear: &[f64]) -> f64 {
    let weighted = |value: &dyn Fn(f64) -> f64| -> f64 {
        let of_row = |row| sample.weight(row) * sample.trials(row) * value(sample.response[row]);
        (0..sample.rows()).map(of_row).sum()
    };
    let parts = threads::map_chunks(sample.rows(), 50, |rows| {
        family.total(sample, rows.start, &linear[rows])
    });
    let total: f64 = parts.into_iter().sum();
    // A smooth family's loss is half its deviance, which leaves out the entropy within a row.
    let in_full = match family.kind() {
        Kind::Quantile(_) => total,
        Kind::Smooth(_) if family.link() == Link::Logit => total + weighted(&entropy),
        _ => 2.0 * total,
    };
    in_full / weighted(&|_| 1.0)
}
