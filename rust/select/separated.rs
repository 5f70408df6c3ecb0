//! A group in which the response has one outcome has no finite effect, and nor have groups that
//! together give the outcome without fail. Their boundaries move or go until all effects are finite.
//!
//! Nothing helps where terms that do not merge give the outcome, or where at most one level has
//! both outcomes. The fit is then refused.

use faer::Mat;

use super::candidate::Candidate;
use super::unmerged::columns_of;
use crate::Result;
use crate::design::{Coding, Grouping};
use crate::error::possible;
use crate::model::{OnGrid, one_outcome, refit};
use crate::numeric::threads;
use crate::sample::{Frame, Tables};
use crate::settings::Role;

/// The limit that the likelihood of some groups tends to.
struct Limit {
    groupings: Vec<Grouping>,
    /// The deviance, with the criterion's price of the steps.
    criterion: f64,
    /// Per table that is separated, the directions in which it is; `None` if in all.
    undetermined: Vec<Option<Mat<f64>>>,
}

impl Limit {
    fn of(candidate: &Candidate, groupings: Vec<Grouping>) -> Result<Self> {
        let (frames, mut undetermined) = (candidate.tables.frames(), Vec::new());
        let columns: usize = groupings.iter().map(Grouping::columns).sum();
        let mut criterion = candidate.step_price() * columns as f64;
        for frame in frames {
            let table = Tables::one(frame.merged(&groupings));
            let Some(fit) = possible(refit(
                &table,
                &candidate.settings,
                None,
                OnGrid::ExactIfFine,
            ))?
            else {
                // A likelihood too flat to have a maximum is no better than an infinite estimate.
                (criterion, undetermined) = (f64::INFINITY, vec![None]);
                break;
            };
            let per_weight = table.effective_size() / frame.sample.total_weight();
            let deviance = candidate.searches[0].0.information.deviance;
            criterion += deviance.of(fit.estimate.loss * per_weight) / frames.len() as f64;
            undetermined.extend(fit.estimate.separation.map(|_| fit.estimate.undetermined));
        }
        Ok(Self {
            groupings,
            criterion,
            undetermined,
        })
    }

    /// Whether the difference between two neighbouring levels of a term is infinite.
    fn is_infinite(&self, term: usize, levels: [usize; 2]) -> bool {
        let before: usize = self.groupings[..term].iter().map(Grouping::columns).sum();
        let grouping = &self.groupings[term];
        let [a, b] = levels.map(|level| grouping.codes[level] as usize);
        let moves = |directions: &Mat<f64>| {
            (0..directions.ncols()).any(|k| {
                let coef = |group: usize| match group {
                    0 => 0.0,
                    _ => directions[(before + group - 1, k)],
                };
                match grouping.coding {
                    Coding::Steps => coef(a.max(b)).abs() > 1.0,
                    Coding::Indicators => (coef(a) - coef(b)).abs() > 1.0,
                }
            })
        };
        a != b && (self.undetermined.iter()).any(|table| table.as_ref().is_none_or(moves))
    }
}

/// A change to the groups of one term, at the boundary between two levels.
struct Change {
    grouping: Grouping,
    /// If the boundary has moved, the levels between which it now lies.
    moved_to: Option<[usize; 2]>,
}

/// Makes the best change at an infinite boundary until none is left. What no merging can mend is
/// left, for the refit to name.
pub fn join_separated(candidate: &mut Candidate) -> Result<()> {
    let (tables, settings) = (&candidate.tables, &candidate.settings);
    let of_table = |frame: &Frame| one_outcome(frame, settings.family, |_| true);
    let pure_levels: Vec<_> = tables.frames().iter().map(of_table).collect();
    let mut limit = Limit::of(candidate, candidate.groupings.clone())?;
    let mut tried = vec![limit.groupings.clone()];
    while !limit.undetermined.is_empty() {
        let mut options = Vec::new();
        for term in (0..limit.groupings.len()).filter(|&term| settings.role(term).merges()) {
            let order: Vec<usize> = match &candidate.selection.orders[term] {
                Some(by_effect) => by_effect.iter().map(|&level| level.into()).collect(),
                None => (0..limit.groupings[term].codes.len()).collect(),
            };
            let predictor = tables.first().table.terms[term].predictors[0];
            let is_pure =
                |level: usize| pure_levels.iter().all(|x| x.contains(&(predictor, level)));
            for change in changes(&limit, term, &order, is_pure) {
                let mut changed = limit.groupings.clone();
                changed[term] = change.grouping;
                if is_allowed(candidate, &changed) && !tried.contains(&changed) {
                    options.push((changed, term, change.moved_to));
                }
            }
        }
        let limits = threads::map_fits(
            options,
            tables.first().table.rows,
            |(changed, term, moved)| {
                let helps =
                    |limit: &Limit| moved.is_none_or(|levels| !limit.is_infinite(term, levels));
                Ok(Some(Limit::of(candidate, changed)?).filter(helps))
            },
        )?;
        let best =
            (limits.into_iter().flatten()).min_by(|a, b| a.criterion.total_cmp(&b.criterion));
        let Some(best) = best else { break };
        tried.push(best.groupings.clone());
        limit = best;
    }
    if limit.groupings != candidate.groupings {
        let changed = |&term: &usize| candidate.groupings[term] != limit.groupings[term];
        (candidate.selection.joined).extend((0..limit.groupings.len()).filter(changed));
        candidate.revise(limit.groupings);
    }
    Ok(())
}

/// Each infinite boundary may go, or move either way past the next level that has both outcomes.
/// `order` has the term's levels, of which a *pure* one has one outcome.
fn changes(
    limit: &Limit,
    term: usize,
    order: &[usize],
    is_pure: impl Fn(usize) -> bool,
) -> Vec<Change> {
    let (grouping, mut found) = (&limit.groupings[term], Vec::new());
    // To drop a predictor that all but gives the outcome would hide the strongest effect of all.
    let may_go = grouping.columns() > 1 || order.iter().filter(|&&x| !is_pure(x)).count() > 1;
    for at in (1..order.len()).filter(|&at| limit.is_infinite(term, [order[at - 1], order[at]])) {
        let below: Vec<usize> = order[..at].iter().rev().copied().collect();
        let above = order[at..].to_vec();
        let group = |side: &[usize]| grouping.codes[side[0]];
        if may_go {
            found.push(Change {
                grouping: grouping.moving(&grouping.members(group(&above)), group(&below)),
                moved_to: None,
            });
        }
        for (from, to) in [(&below, &above), (&above, &below)] {
            let taken = 1 + from.iter().take_while(|&&level| is_pure(level)).count();
            let stays_in_group = |passed: &[usize]| {
                (passed.iter()).all(|&level| grouping.codes[level] == group(from))
            };
            if from.get(..=taken).is_some_and(stays_in_group) {
                found.push(Change {
                    grouping: grouping.moving(&from[..taken], group(to)),
                    moved_to: Some([from[taken - 1], from[taken]]),
                });
            }
        }
    }
    found
}

/// Whether the groups obey `keep`, `penalty_weights` and `min_rows`.
fn is_allowed(candidate: &Candidate, groupings: &[Grouping]) -> bool {
    let (design, settings) = (candidate.tables.design(), &candidate.settings);
    let columns = columns_of(design, groupings);
    let factors = settings.penalty_factors(design);
    let obeys = |term: usize, source: usize| match columns.contains(&(term, source)) {
        true => factors[source].is_finite(),
        false => factors[source] > 0.0,
    };
    (design.term_columns().iter().enumerate()).all(|(term, sources)| {
        !settings
            .small_groups(term, &groupings[term])
            .contains(&true)
            && (settings.role(term) != Role::Ordinal || sources.clone().all(|x| obeys(term, x)))
    })
}
