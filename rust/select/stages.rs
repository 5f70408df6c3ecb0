//! The choice of groups: one list of stages, each of which may revise the [`Candidate`].

use super::candidate::Candidate;
use super::design_test::design_test;
use super::fit_test::add_steps;
use super::min_rows::enforce_min_rows;
use super::predictive::shrink;
use super::search::{best_subset, polish, rank_test};
use super::separated::join_separated;
use super::unordered::part_levels;
use crate::Result;
use crate::error::possible;
use crate::sample::Tables;
use crate::settings::{PenaltyName, Role, Select, Settings};
use crate::tuning::Stage::{self, *};

type Run = fn(&mut Candidate) -> Result<()>;

/// Each stage, whether it applies, and what it does. docs/method.md describes them in this order.
#[rustfmt::skip]
fn stages(tables: &Tables, settings: &Settings) -> [(Stage, bool, Run); 10] {
    let (family, penalty, sample) = (settings.family, settings.penalty(), &tables.first().sample);
    let searches = !settings.is_predictive();
    let by_criterion = searches && settings.minimizes_criterion();
    let is_subset = by_criterion && settings.penalty == PenaltyName::Subset;
    let by_ranks = by_criterion && !is_subset && family.tau().is_some() && !penalty.is_grouped();
    // A criterion takes the rows for independent, fully observed and of one dispersion. Folds do not.
    let takes_simple_rows = searches && settings.lam.is_none() && settings.select != Select::Cv && penalty.merges();
    let is_complex =
        sample.sampling.has_design() || tables.is_imputed() || family.may_be_overdispersed(sample)
        || tables.first().noise.is_some();
    let tests_fit = by_criterion && !is_subset && settings.select == Select::Auto;
    let has_nominal = !settings.terms_with(Role::Nominal).is_empty();
    [
        // Groups for prediction need no other stage.
        (Shrink, settings.is_predictive(), shrink),

        // The search, in each table by itself.
        (ChooseLambda, searches, Candidate::start_searches),
        (Polish, by_criterion, |x| x.improve(|search, model| polish(search, &search.criterion, model))),
        (MinRows, searches && settings.min_rows > 1.0, |x| x.improve(enforce_min_rows)),
        (RankTest, by_ranks, |x| x.improve(rank_test)),
        (BestSubset, is_subset, prove_best_subset),

        // What the refit on all tables says of those groups.
        (JoinSeparated, family.has_link() && penalty.merges(), join_if_separated),
        (DesignTest, takes_simple_rows && is_complex, design_test),

        // What the unmerged fit says of them. Where it has no standard errors, they stand.
        (PartLevels, tests_fit && has_nominal, |x| if_possible(part_levels(x))),
        (AddSteps, tests_fit, |x| if_possible(add_steps(x))),
    ]
}

pub fn choose(tables: &Tables, settings: &Settings) -> Result<Candidate> {
    settings.check(tables.design())?;
    // The groups must not depend on the kind of standard error that is to be shown.
    let mut candidate = Candidate::without_steps(tables, &settings.with_se(None));
    for (stage, applies, run) in stages(tables, settings) {
        if applies && !settings.tuning.skip.contains(&stage) {
            run(&mut candidate)?;
        }
    }
    Ok(candidate)
}

fn if_possible(result: Result<()>) -> Result<()> {
    possible(result).map(drop)
}

fn prove_best_subset(candidate: &mut Candidate) -> Result<()> {
    let proven = candidate.improve_each(best_subset)?;
    candidate.selection.proven_best = (proven.len() == 1).then_some(proven[0]);
    candidate.selection.lam = None;
    Ok(())
}

fn join_if_separated(candidate: &mut Candidate) -> Result<()> {
    // Where the unmerged fit is finite, so is every merged one.
    match candidate.selection.penalized_pilot {
        true => join_separated(candidate),
        false => Ok(()),
    }
}
