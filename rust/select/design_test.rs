//! The test of each kept difference by the standard error that holds for the design.
//!
//! A criterion takes the rows for independent, fully observed and of one dispersion. Where they may
//! not be, a difference that it kept must also have a small enough p-value in the refit.
//!
//! Its t has the design's degrees of freedom, or one less than the effective number of clusters in
//! the two groups if that is fewer, so that a few clusters make no group.

use super::candidate::Candidate;
use super::prune::{Failure, prune};
use super::search::step_price;
use super::unmerged::columns_of;
use crate::design::{Coding, Column, Grouping};
use crate::inference::estimates::{Estimates, z};
use crate::model::{OnGrid, Pooled};
use crate::numeric::linalg::{add_up, sum};
use crate::numeric::tails::{chi_squared_tail, f_tail};
use crate::sample::Frame;
use crate::settings::Role;
use crate::{Error, Note, Result};

/// Beyond this many clusters times columns, no group is taken to rest on few clusters.
const MOST_CELLS: usize = 1 << 22;

impl Candidate {
    /// The squared z that the criterion asks of a step.
    pub(super) fn step_price(&self) -> f64 {
        let factors = self.settings.penalty_factors(self.tables.design());
        let steps = factors.iter().filter(|&&x| x > 0.0 && x.is_finite());
        step_price(
            self.settings.select,
            self.tables.mean(|x| self.settings.family.criterion_size(x)),
            steps.count(),
            false,
        )
    }
}

pub fn design_test(candidate: &mut Candidate) -> Result<()> {
    // The tests of a tied response are centred on the interpolated fit, so that saves a second one.
    let fit = candidate.refit(&candidate.settings, OnGrid::Interpolate)?;
    if fit.estimate.separation.is_some() {
        return Ok(()); // the final refit names the groups that cause it
    }
    let estimates = match fit.estimates() {
        Err(Error::Refused(Note::ExactFit | Note::NoSpareRows { .. })) => return Ok(()),
        other => other?,
    };
    let test = Test::new(candidate, &fit);
    let further = match candidate.settings.penalty().is_grouped() {
        true => test.drop_predictors(&estimates)?,
        false => test.join_groups(estimates)?,
    };
    let unconfirmed = test.is_free.len() - further.iter().map(Grouping::columns).sum::<usize>();
    if unconfirmed > 0 {
        let joined = (candidate.groupings.iter().zip(&further)).map(|(own, more)| own.then(more));
        candidate.revise(joined.collect());
        candidate.selection.unconfirmed = unconfirmed;
    }
    Ok(())
}

/// Its methods return, for each term, a further grouping of the refit's groups.
struct Test<'a> {
    candidate: &'a Candidate,
    /// The refit's first table.
    merged: &'a Frame,
    /// By column of the refit, whether it may be dropped.
    is_free: Vec<bool>,
    /// The largest p-value that passes.
    level: f64,
}

/// Two groups of a term, with the weights on the coefficients that give their difference.
struct Pair {
    term: usize,
    groups: [u16; 2],
    contrast: Vec<(usize, f64)>,
}

impl<'a> Test<'a> {
    fn new(candidate: &'a Candidate, fit: &'a Pooled) -> Self {
        let (design, settings) = (candidate.tables.design(), &candidate.settings);
        let factors = settings.penalty_factors(design);
        let columns = columns_of(design, &candidate.groupings).into_iter();
        let tail = chi_squared_tail(candidate.step_price(), 1.0);
        Self {
            candidate,
            merged: fit.tables.first(),
            is_free: (columns.zip(&fit.estimate.aliased))
                .map(|((_, source), aliased)| factors[source] > 0.0 && !aliased)
                .collect(),
            level: (settings.tuning.leniency * tail).min(0.5),
        }
    }

    /// Under a group lasso, tests each predictor's steps together.
    fn drop_predictors(&self, estimates: &Estimates) -> Result<Vec<Grouping>> {
        let design = &self.merged.sample.design;
        let failures = |dropped: &Vec<usize>| {
            let mut failures = Vec::new();
            for columns in design.term_columns().iter().cloned() {
                let steps: Vec<_> = columns
                    .filter(|j| self.is_free[*j] && !dropped.contains(j))
                    .collect();
                if !steps.is_empty() {
                    let without = estimates.without([&steps[..], dropped].concat())?;
                    let p_value = without.overall_test(&Vec::from_iter(0..steps.len()))?;
                    failures.extend(
                        (p_value > self.level).then(|| Failure::new(steps, false, -p_value)),
                    );
                }
            }
            Ok(failures)
        };
        let mut dropped = Vec::new();
        prune(&mut dropped, failures, |dropped, steps| {
            dropped.extend(steps);
            Ok(())
        })?;
        let kept: Vec<bool> = (0..design.columns())
            .map(|j| !dropped.contains(&j))
            .collect();
        Ok(design.groupings(&kept))
    }

    /// Tests each pair of neighbouring groups. A group with too few rows fails whatever its effect.
    fn join_groups(&self, estimates: Estimates) -> Result<Vec<Grouping>> {
        let (design, settings) = (&self.merged.sample.design, &self.candidate.settings);
        let weights = self.cluster_weights();
        let failures = |(estimates, further): &(Estimates, Vec<Grouping>)| {
            let mut failures = Vec::new();
            for (term, groups) in further.iter().enumerate() {
                let is_small =
                    settings.small_groups(term, &self.candidate.groupings[term].then(groups));
                for pair in self.pairs(term, groups, estimates) {
                    let statistic = estimates.contrast(&pair.contrast);
                    let members = pair.groups.map(|group| groups.members(group));
                    let df = estimates.freedom.of(statistic.get(1..));
                    let df = df.min(effective_clusters(&weights[term], members) - 1.0);
                    let p_value = f_tail(z(statistic.as_ref()).powi(2), 1.0, df.max(1e-3));
                    let is_forbidden = pair
                        .groups
                        .iter()
                        .any(|&group| is_small[usize::from(group)]);
                    if is_forbidden || p_value > self.level {
                        failures.push(Failure::new(pair, is_forbidden, -p_value));
                    }
                }
            }
            Ok(failures)
        };
        let mut model = (estimates, design.groupings(&vec![true; design.columns()]));
        prune(&mut model, failures, |(estimates, further), pair| {
            estimates.impose(&pair.contrast);
            let (groups, [below, above]) = (&mut further[pair.term], pair.groups);
            *groups = groups.moving(&groups.members(above), below);
            Ok(())
        })?;
        Ok(model.1)
    }

    /// The neighbours that may be joined: along the order, or among unordered groups by their
    /// effects. An optional column stands against the first group.
    fn pairs(&self, term: usize, groups: &Grouping, estimates: &Estimates) -> Vec<Pair> {
        let role = self.candidate.settings.role(term);
        let start = self.merged.sample.design.term_columns()[term].start;
        // A group has the coefficient of its first member, and the first group has none.
        let column = |group: u16| {
            let first = groups.codes.iter().position(|&code| code == group)?;
            Some(start + first.checked_sub(1)?)
        };
        let mut order: Vec<u16> = (0..=groups.columns() as u16).collect();
        if role == Role::Nominal {
            let effect = |&group: &u16| column(group).map_or(0.0, |j| estimates.coef()[j]);
            order.sort_by(|a, b| effect(a).total_cmp(&effect(b)));
        }
        let pair = |next: &[u16]| {
            let below = if role == Role::Optional { 0 } else { next[0] };
            let subtracted = column(below).filter(|_| groups.coding == Coding::Indicators);
            let contrast = [
                column(next[1]).map(|j| (j, 1.0)),
                subtracted.map(|j| (j, -1.0)),
            ];
            Pair {
                term,
                groups: [below, next[1]],
                contrast: contrast.into_iter().flatten().collect(),
            }
        };
        let is_free = |pair: &Pair| pair.contrast.iter().all(|&(j, _)| self.is_free[j]);
        order.windows(2).map(pair).filter(is_free).collect()
    }

    /// By term, group and cluster, the weight of the rows. Empty for a term that needs none.
    fn cluster_weights(&self) -> Vec<Vec<Vec<f64>>> {
        let Frame { table, sample, .. } = self.merged;
        let clusters = sample.sampling.units().unwrap_or_default();
        let count = clusters.iter().max().map_or(0, |top| top + 1);
        let is_few = count > 0 && count * self.is_free.len() <= MOST_CELLS;
        let of_term = |(term, grouping): (usize, &Grouping)| {
            let mut weights = Vec::new();
            if let [predictor] = table.terms[term].predictors[..]
                && let Column::Levels(levels, _) = &table.columns[predictor]
                && self.candidate.settings.role(term) != Role::Fixed
                && is_few
            {
                weights = vec![vec![0.0; count]; grouping.columns() + 1];
                for (row, &cluster) in clusters.iter().enumerate() {
                    let group = grouping.codes[usize::from(levels.at(row))];
                    weights[usize::from(group)][cluster] += sample.weight(row);
                }
            }
            weights
        };
        self.candidate
            .groupings
            .iter()
            .enumerate()
            .map(of_term)
            .collect()
    }
}

/// Kish's effective number of clusters, by each one's share of the information on the difference
/// between two sets of groups. Few clusters leave it fewer degrees of freedom than the design has.
fn effective_clusters(weights: &[Vec<f64>], sides: [Vec<usize>; 2]) -> f64 {
    let Some(clusters) = weights.first().map(Vec::len) else {
        return f64::INFINITY;
    };
    let [first, second] = sides.map(|groups| add_up(clusters, groups.iter().map(|&x| &weights[x])));
    let (first_total, second_total) = (sum(&first), sum(&second));
    let information = (first.iter().zip(&second))
        .map(|(a, b)| a / first_total * second_total + b / second_total * first_total);
    let total: f64 = information.clone().sum();
    1.0 / information.map(|x| (x / total).powi(2)).sum::<f64>()
}
