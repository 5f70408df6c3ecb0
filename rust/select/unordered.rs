//! The test of an unordered factor's groups against all its levels, and the repair that it asks for.
//!
//! The search sorted the levels by their effects, so the many small ones fit their groups too well.
//! An overall test would then miss two large ones that differ. So each pair in a group is tested too,
//! with a share of the error rate that follows the product of their sizes (weighted Bonferroni).

use std::sync::Arc;

use faer::{Mat, Row};
use rustc_hash::FxHashMap;

use super::candidate::Candidate;
use super::unmerged::robust_if_uneven;
use crate::Result;
use crate::design::Grouping;
use crate::inference::estimates::{Estimates, p_value, rao_scott, z};
use crate::inference::pooling::Freedom;
use crate::inference::shrink::expected_noise;
use crate::model::Pooled;
use crate::numeric::factor::inverse_on;
use crate::numeric::threads;
use crate::sample::{Frame, Sampling};
use crate::settings::{Role, Settings};

/// A level's own standard error needs this many rows or, if there are clusters, clusters.
const FEWEST_UNITS: f64 = 3.0;
/// Two effects are alike if their difference has a smaller z.
const ALIKE: f64 = 1.96;

/// The unmerged effects of those levels of a factor that have a standard error.
pub struct Levels {
    /// From the largest to the smallest. A *place* is a position among them.
    levels: Vec<usize>,
    /// Each one's effective number of rows or clusters.
    units: Vec<f64>,
    /// The statistic of each one's effect against the first.
    effects: Mat<f64>,
    covariance: Mat<f64>,
    /// On those effects. Its rows sum to zero, since a common shift changes nothing.
    information: Mat<f64>,
    freedom: Freedom,
}

/// Some groups, fitted to those effects.
struct Fitted {
    groups: Vec<u16>,
    /// Statistics: per group its effect, and per level its residual and its score.
    effects: Mat<f64>,
    residuals: Mat<f64>,
    scores: Mat<f64>,
}

pub struct Test {
    /// NaN if no two of the levels share a group.
    pub p_value: f64,
    /// How many differences it covers.
    pub differences: usize,
}

impl Levels {
    /// Of each unordered factor that may merge, with its term. `all_levels` is the unmerged fit.
    pub fn of_each(all_levels: &Arc<Pooled>, settings: &Settings) -> Result<Vec<(usize, Self)>> {
        let terms = settings.terms_with(Role::Nominal);
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        let fit = robust_if_uneven(all_levels.clone())?;
        let (estimates, nonestimable) = (fit.estimates()?, &fit.covariance()?.nonestimable);
        let of_term = |term: usize| {
            let columns = fit.tables.design().term_columns()[term].clone();
            let columns: Vec<_> = columns
                .map(|j| (!fit.estimate.aliased[j]).then_some(j))
                .collect();
            let units = effective_units(fit.tables.first(), term);
            Ok((term, Self::new(&estimates, &columns, &units, nonestimable)?))
        };
        terms.into_iter().map(of_term).collect()
    }

    /// `columns` has that of each level after the first, if it has an estimate.
    pub fn new(
        estimates: &Estimates,
        columns: &[Option<usize>],
        units: &[f64],
        nonestimable: &Mat<f64>,
    ) -> Result<Self> {
        let column = |level: usize| level.checked_sub(1).and_then(|at| columns[at]);
        let mut levels: Vec<usize> = (0..units.len()).collect();
        levels.sort_by(|&a, &b| units[b].total_cmp(&units[a]));
        levels.retain(|&level| {
            units[level] >= FEWEST_UNITS && (level == 0 || column(level).is_some())
        });
        let against = |matrix: &Mat<f64>, level: usize, other: usize| {
            let at = |level: usize, k: usize| column(level).map_or(0.0, |j| matrix[(j, k)]);
            Row::from_fn(matrix.ncols(), |k| at(level, k) - at(other, k))
        };
        if nonestimable.ncols() > 0 {
            // Even the largest level may have one outcome. So the baseline is the first level that
            // can be compared with any other.
            let compares = |a: usize, b: usize| against(nonestimable, a, b).norm_max() <= 1.0;
            let has_peer = |&a: &usize| levels.iter().any(|&b| a != b && compares(a, b));
            let baseline = levels.iter().copied().find(has_peer);
            levels.retain(|&level| baseline.is_some_and(|baseline| compares(level, baseline)));
        }
        let against_first = |matrix: &Mat<f64>| {
            let mut rows = Mat::zeros(levels.len(), matrix.ncols());
            for (mut row, &level) in rows.row_iter_mut().zip(&levels) {
                row.copy_from(against(matrix, level, levels[0]));
            }
            rows
        };
        let inverse = against_first(&against_first(&estimates.inverse).transpose().to_owned());
        let effects = against_first(&estimates.statistics);
        let others: Vec<usize> = (1..levels.len()).collect();
        let differences = Mat::from_fn(others.len(), levels.len(), |i, j| {
            f64::from(j == i + 1) - f64::from(j == 0)
        });
        Ok(Self {
            information: differences.transpose() * inverse_on(&inverse, &others)? * &differences,
            covariance: effects.get(.., 1..) * effects.get(.., 1..).transpose(),
            effects,
            units: levels.iter().map(|&level| units[level]).collect(),
            freedom: estimates.freedom,
            levels,
        })
    }

    fn fitted(&self, grouping: &Grouping) -> Result<Fitted> {
        let own = self.levels.iter().map(|&level| grouping.codes[level]);
        let groups = Grouping::by_labels(own, grouping.coding);
        let members = Mat::from_fn(self.levels.len(), groups.columns() + 1, |i, group| {
            f64::from(usize::from(groups.codes[i]) == group)
        });
        // The first group holds the baseline, so its effect is zero.
        let (others, rest): (_, Vec<usize>) =
            (members.get(.., 1..), (0..groups.columns()).collect());
        let weights = others.transpose() * &self.information;
        let mut effects = Mat::zeros(members.ncols(), self.effects.ncols());
        (effects.get_mut(1.., ..))
            .copy_from(inverse_on(&(&weights * others), &rest)? * (&weights * &self.effects));
        let residuals = &self.effects - members * &effects;
        Ok(Fitted {
            groups: groups.codes,
            scores: &self.information * &residuals,
            effects,
            residuals,
        })
    }

    /// The pairs of levels that share a group and may differ, by their adjusted p-values.
    fn differing(&self, groups: &[u16]) -> Vec<([usize; 2], f64)> {
        let pairs = (0..groups.len()).flat_map(|b| (0..b).map(move |a| [a, b]));
        let pairs = pairs.filter(|&[a, b]| groups[a] == groups[b]);
        let share = |[a, b]: [usize; 2]| self.information[(a, a)] * self.information[(b, b)];
        let total: f64 = pairs.clone().map(share).sum();
        let squared_z = |[a, b]: [usize; 2]| {
            let (effects, covariance) = (self.effects.col(0), &self.covariance);
            let variance = covariance[(a, a)] + covariance[(b, b)] - 2.0 * covariance[(a, b)];
            (effects[a] - effects[b]).powi(2) / variance
        };
        let adjusted = |pair @ [a, b]: [usize; 2]| {
            let difference = self.effects.row(a) - self.effects.row(b);
            let units = self.units[a].min(self.units[b]);
            let df = self.freedom.of(difference.get(1..)).min(units - 1.0);
            (
                pair,
                p_value(squared_z(pair), 1.0, df) * total / share(pair),
            )
        };
        let may_differ = |&pair: &[usize; 2]| squared_z(pair) > ALIKE * ALIKE;
        let mut found: Vec<_> = pairs.filter(may_differ).map(adjusted).collect();
        found.retain(|pair| !pair.1.is_nan());
        found.sort_by(|a, b| a.1.total_cmp(&b.1));
        found
    }

    /// Half of the level goes to the overall test, and half to those of pairs.
    pub fn test(&self, grouping: &Grouping) -> Result<Test> {
        let fitted = self.fitted(grouping)?;
        let differences = self.levels.len().saturating_sub(fitted.effects.nrows());
        let overall = rao_scott(&fitted.scores, &fitted.residuals, self.freedom);
        let of_pairs = (self.differing(&fitted.groups).first()).map_or(1.0, |worst| worst.1);
        Ok(Test {
            p_value: match differences {
                0 => f64::NAN,
                _ => (2.0 * of_pairs.min(overall)).min(1.0),
            },
            differences,
        })
    }

    /// Per group, how far its effect is off because its levels were sorted by their own noise.
    pub fn sorting_bias(&self, grouping: &Grouping) -> Vec<f64> {
        let places = 0..self.levels.len();
        // A small level's own standard error is too noisy, so all follow from the information.
        let noise: f64 = (places.clone())
            .map(|at| self.information.row(at) * self.covariance.col(at))
            .sum();
        let unit = noise / (places.len() as f64 - 1.0);
        let variances: Vec<f64> = places.map(|at| unit / self.information[(at, at)]).collect();
        let mut sums = vec![[0.0; 2]; grouping.columns() + 1];
        if self.levels.len() > 1 && unit > 0.0 {
            let errors = expected_noise(self.effects.col_as_slice(0), &variances);
            for ((&level, error), variance) in self.levels.iter().zip(errors).zip(variances) {
                let [total, weight] = &mut sums[usize::from(grouping.codes[level])];
                (*total, *weight) = (*total + error / variance, *weight + 1.0 / variance);
            }
        }
        let mean = |[total, weight]: [f64; 2]| if weight > 0.0 { total / weight } else { 0.0 };
        sums.into_iter().map(mean).collect()
    }

    /// Of the pair that differs most clearly, the place that fits its group less well and is not `tried`.
    fn misfit(&self, grouping: &Grouping, level: f64, tried: &[usize]) -> Result<Option<usize>> {
        let fitted = self.fitted(grouping)?;
        let distance = |at: usize| z(fitted.scores.row(at)).abs();
        let pairs = self.differing(&fitted.groups).into_iter();
        Ok(pairs
            .take_while(|pair| pair.1 < level)
            .find_map(|(pair, _)| {
                let untried = pair.into_iter().filter(|at| !tried.contains(at));
                untried.max_by(|&a, &b| distance(a).total_cmp(&distance(b)))
            }))
    }

    /// Moves the level at a place to the nearest group that it does not differ from, or else to its own.
    fn moved_out(&self, grouping: &Grouping, at: usize) -> Result<Grouping> {
        let level = self.levels[at];
        let alone = grouping.moving(&[level], u16::MAX);
        let Fitted {
            groups, effects, ..
        } = self.fitted(&alone)?;
        let effect = |at: usize| effects.row(groups[at].into());
        let is_elsewhere =
            |&other: &usize| grouping.codes[self.levels[other]] != grouping.codes[level];
        let distance = |other: usize| (z((effect(at) - effect(other)).as_ref()).abs(), other);
        let nearest = ((0..groups.len()).filter(is_elsewhere).map(distance))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .filter(|nearest| nearest.0 < ALIKE);
        Ok(nearest.map_or(alone, |(_, other)| {
            grouping.moving(&[level], grouping.codes[self.levels[other]])
        }))
    }
}

/// Where the data reject a factor's groups, takes levels out of them until no pair in a group
/// differs. None is moved twice, so this ends.
pub fn part_levels(candidate: &mut Candidate) -> Result<()> {
    let (settings, mut groupings, mut parted) =
        (&candidate.settings, candidate.groupings.clone(), 0);
    for (term, levels) in Levels::of_each(&candidate.unmerged()?, settings)? {
        let (grouping, mut tried) = (&mut groupings[term], Vec::new());
        if levels.test(grouping)?.p_value >= settings.tuning.fit_level {
            continue;
        }
        while let Some(at) = levels.misfit(grouping, settings.tuning.repair_level, &tried)? {
            threads::checkpoint()?;
            tried.push(at);
            let changed = levels.moved_out(grouping, at)?;
            if !settings.small_groups(term, &changed).contains(&true) {
                (*grouping, parted) = (changed, parted + 1);
            }
        }
    }
    if parted > 0 {
        candidate.revise(groupings);
        candidate.selection.parted = parted;
    }
    Ok(())
}

/// Per level of a term, `(Σw)² / Σw²` over its clusters, or else its rows.
fn effective_units(frame: &Frame, term: usize) -> Vec<f64> {
    let (table, sampling) = (&frame.table, &frame.sample.sampling);
    let cells = table.cells(table.terms[term].predictors.iter().copied());
    let Some(clusters) = sampling.units() else {
        return sampling.effective_sizes(cells.count(), |row| cells.of_row[row] as usize);
    };
    let mut weights = FxHashMap::<(u32, usize), f64>::default();
    for row in sampling.counted() {
        *weights
            .entry((cells.of_row[row], clusters[row]))
            .or_default() += sampling.weight(row);
    }
    let (keys, weights): (Vec<_>, Vec<_>) = weights.into_iter().unzip();
    let of_clusters = Sampling::simple(keys.len()).with_weights(weights);
    of_clusters.effective_sizes(cells.count(), |at| keys[at].0 as usize)
}
