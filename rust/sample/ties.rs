//! The values that a tied response takes: a grid, such as whole numbers, or a point mass.
//!
//! A point mass has at least 5% of the weight, and eight times that of its neighbours.

use super::collapse::Keys;
use crate::Note;
use crate::sample::Sample;
use crate::sample::standard::centre_and_size;

/// A response is tied when at least this share of the rows repeat another row's value.
const TIED_SHARE: f64 = 0.05;
/// A point mass holds at least this share of the weight,
const MASS_SHARE: f64 = 0.05;
/// and this many times that of either neighbouring value.
const MASS_CONTRAST: f64 = 8.0;

/// The distinct responses, ascending, and the position of each row's among them.
pub struct Grid {
    pub values: Vec<f64>,
    pub rank_of_row: Vec<u32>,
}

impl Grid {
    pub fn of(response: &[f64]) -> Self {
        let ids = Keys::of(response).keys;
        let mut values = Vec::new();
        for (&id, &y) in ids.iter().zip(response) {
            if id as usize == values.len() {
                values.push((y, values.len()));
            }
        }
        values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut rank_of_id = vec![0; values.len()];
        // Differences of rounded readings, such as 0.3 - 0.1 and 0.5 - 0.3, tie but for rounding.
        let rounding = 1e-11 * centre_and_size(response, true).1;
        let mut distinct: Vec<f64> = Vec::new();
        for (value, id) in values {
            if distinct.last().is_none_or(|last| value - last > rounding) {
                distinct.push(value);
            }
            rank_of_id[id] = distinct.len() as u32 - 1;
        }
        Self {
            values: distinct,
            rank_of_row: ids.iter().map(|&id| rank_of_id[id as usize]).collect(),
        }
    }

    /// The smaller of the gaps to the neighbouring values.
    pub fn width(&self, rank: usize) -> f64 {
        let around = &self.values[rank.saturating_sub(1)..self.values.len().min(rank + 2)];
        let gaps = around.windows(2).map(|pair| pair[1] - pair[0]);
        gaps.reduce(f64::min).unwrap_or(0.0)
    }
}

/// Whether ties are spread, for every purpose. Between two values there is nothing to interpolate:
/// such quantiles would pass for risk differences.
pub fn is_spread(sample: &Sample) -> bool {
    tied_grid(sample).is_some_and(|grid| grid.values.len() > 2)
}

/// Whether the rows that count have just two responses.
pub fn has_two_values(sample: &Sample) -> bool {
    let mut responses = sample.sampling.counted().map(|row| sample.response[row]);
    let first = responses.next();
    let second = responses.find(|&y| Some(y) != first);
    second.is_some() && responses.all(|y| [first, second].contains(&Some(y)))
}

/// The responses, if enough of them repeat. No weight may be zero.
fn tied_grid(sample: &Sample) -> Option<Grid> {
    let size = sample.sampling.size();
    let allowed = ((1.0 - TIED_SHARE) * size) as usize;
    let at_least = sample.response.least_distinct();
    let grid = (at_least <= allowed).then(|| Grid::of(&sample.response))?;
    (2..=allowed).contains(&grid.values.len()).then_some(grid)
}

#[derive(Debug, Clone, Copy)]
pub struct TiedValue {
    pub value: f64,
    /// The width of the interval over which it is spread.
    pub width: f64,
    /// The shares of the weight below it and at it.
    pub below: f64,
    pub share: f64,
}

/// The distinct values of a tied response, ascending.
pub struct Ties(Vec<TiedValue>);

impl Ties {
    /// `None` if the response has too few ties to matter. No weight may be zero.
    pub fn of(sample: &Sample) -> Option<Self> {
        let grid = tied_grid(sample)?;
        let mut weights = vec![0.0; grid.values.len()];
        for (row, &rank) in grid.rank_of_row.iter().enumerate() {
            weights[rank as usize] += sample.weight(row);
        }
        let (total, mut running) = (sample.total_weight(), 0.0);
        let values = weights.iter().enumerate().map(|(rank, weight)| {
            let below = running / total;
            running += weight;
            TiedValue {
                value: grid.values[rank],
                width: grid.width(rank),
                below,
                share: weight / total,
            }
        });
        Some(Self(values.collect()))
    }

    pub fn quantile(&self, tau: f64) -> TiedValue {
        self.0[self.0.partition_point(|tied| tied.below < tau).max(1) - 1]
    }

    /// The point masses, such as zero spending or a top code. Each is widened to a tenth of the other
    /// responses' usual distance from it, so that fitted values that near count as lying on it.
    pub fn masses(&self) -> Vec<TiedValue> {
        let share = |rank: usize| self.0.get(rank).map_or(0.0, |tied| tied.share);
        let stands_out = |&(rank, tied): &(usize, &TiedValue)| {
            let neighbour = share(rank.wrapping_sub(1)).max(share(rank + 1));
            tied.share >= MASS_SHARE.max(MASS_CONTRAST * neighbour)
        };
        let widened = |(_, mass): (usize, &TiedValue)| {
            let above = 1.0 - mass.below - mass.share;
            let middle = if above > mass.below {
                1.0 - above / 2.0
            } else {
                mass.below / 2.0
            };
            let usual_distance = (self.quantile(middle).value - mass.value).abs();
            TiedValue {
                width: mass.width.max(0.1 * usual_distance),
                ..*mass
            }
        };
        self.0
            .iter()
            .enumerate()
            .filter(stands_out)
            .map(widened)
            .collect()
    }
}

impl TiedValue {
    pub fn note(&self) -> Note {
        Note::PointMass {
            value: self.value,
            below: self.below,
            up_to: self.below + self.share,
        }
    }

    pub fn holds(&self, value: f64) -> bool {
        (value - self.value).abs() <= self.width / 2.0
    }
}
