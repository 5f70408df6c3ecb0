//! A survey's strata or replicate weights. What they say of the whole table outlives any subset.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::numeric::hash::mix;
use crate::numeric::linalg::gather;

/// A replicate has lowered or raised a row's weight if it moves by this share of the usual move.
/// Calibration within a replicate moves weights by less.
const MOVED: f64 = 0.4;

#[derive(Debug, Clone)]
pub enum Survey {
    Strata(Strata),
    Replicates(Replicates),
}

#[derive(Debug, Clone)]
pub struct Strata {
    pub of_row: Arc<Vec<usize>>,
    /// By stratum, its sampling units in the whole table: clusters, or else rows.
    pub units: Arc<Vec<f64>>,
    /// By stratum, the share of its population that was not sampled.
    pub unsampled: Arc<Vec<f64>>,
}

#[derive(Debug, Clone)]
pub struct Replicates {
    pub weights: Arc<Vec<Arc<Vec<f64>>>>,
    pub full: Arc<Vec<f64>>,
    /// Each row's place in `weights` and `full`. Taking rows copies no replicate.
    pub rows: Option<Arc<Vec<usize>>>,
    /// By replicate, the factor on its squared deviation.
    pub scales: Vec<f64>,
    /// Whether deviations are from the estimate, and not from the replicates' mean.
    pub about_estimate: bool,
    pub df: f64,
    pub known_patterns: Arc<OnceLock<Vec<u64>>>,
}

impl Survey {
    pub fn take(&self, rows: &[usize]) -> Self {
        match self {
            Self::Strata(strata) => Self::Strata(Strata {
                of_row: Arc::new(gather(&strata.of_row, rows)),
                ..strata.clone()
            }),
            Self::Replicates(replicates) => Self::Replicates(Replicates {
                rows: Some(Arc::new(match &replicates.rows {
                    Some(places) => gather(places, rows),
                    None => rows.to_vec(),
                })),
                ..replicates.clone()
            }),
        }
    }

    /// Whether its parts agree, and describe this many rows.
    pub fn has_rows(&self, rows: usize) -> bool {
        match self {
            Self::Strata(strata) => {
                strata.of_row.len() == rows
                    && strata.units.len() == strata.unsampled.len()
                    && strata.of_row.iter().all(|&h| h < strata.units.len())
            }
            Self::Replicates(replicates) => {
                replicates.weights.len() == replicates.count()
                    && replicates.full.len() == rows
                    && replicates.weights.iter().all(|column| column.len() == rows)
            }
        }
    }
}

impl Strata {
    /// The factor on the squared deviation of one of a stratum's n units: `(1 − f)·n / (n − 1)`.
    pub fn factor(&self, stratum: usize) -> f64 {
        let units = self.units[stratum];
        self.unsampled[stratum] * (units / (units - 1.0).max(1.0))
    }

    /// The share of a stratum's total from which its units deviate. A lone unit is compared with
    /// the overall mean of the scores, which is zero.
    pub fn centring(&self, stratum: usize) -> f64 {
        if self.units[stratum] > 1.0 {
            1.0 / self.units[stratum]
        } else {
            0.0
        }
    }
}

impl Replicates {
    pub fn count(&self) -> usize {
        self.scales.len()
    }

    /// What one replicate multiplies each row's weight by. It may be negative.
    pub fn factors(&self, replicate: usize) -> Vec<f64> {
        let weights = &self.weights[replicate];
        let factor = |row: usize| match self.full[row] {
            0.0 => 0.0,
            full => weights[row] / full,
        };
        match &self.rows {
            Some(rows) => rows.iter().map(|&row| factor(row)).collect(),
            None => (0..weights.len()).map(factor).collect(),
        }
    }

    /// Per row of the whole table, a hash of which replicates lower its weight and which raise it.
    fn patterns(&self) -> Vec<u64> {
        let whole = Self {
            rows: None,
            ..self.clone()
        };
        let moves = |replicate: usize| {
            let factors = whole.factors(replicate).into_iter().zip(self.full.iter());
            factors.map(|(factor, &weight)| f64::from(weight > 0.0) * (factor - 1.0))
        };
        // A mean in which large moves count most: 1 − Fay's coefficient, or 1 for a jackknife.
        let (cubes, squares) = ((0..self.count()).flat_map(moves)).fold((0.0, 0.0), |sums, by| {
            (sums.0 + by.abs().powi(3), sums.1 + by * by)
        });
        let least = MOVED * f64::min(cubes / squares, 1.0);
        let mut patterns = vec![0; self.full.len()];
        for replicate in 0..self.count() {
            for (pattern, by) in patterns.iter_mut().zip(moves(replicate)) {
                let side = u64::from(by < -least) + 2 * u64::from(by > least);
                *pattern = mix(*pattern ^ (side + 1));
            }
        }
        patterns
    }

    /// The clusters that the weights hide: rows that every replicate treats alike. Their numbers do
    /// not depend on the order of the rows.
    pub fn clusters(&self) -> Vec<usize> {
        let all = self.known_patterns.get_or_init(|| self.patterns());
        let patterns = (self.rows.as_ref()).map_or_else(|| all.clone(), |rows| gather(all, rows));
        let mut distinct = patterns.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let numbers: FxHashMap<u64, usize> = distinct.into_iter().zip(0..).collect();
        patterns.iter().map(|pattern| numbers[pattern]).collect()
    }
}
