//! From a shrunken effect for every level to one effect for each of a few groups.

use faer::Mat;

use super::neighbours::{self, Rules, Run};
use super::shrunken::Shrunken;
use crate::Result;
use crate::design::{Coding, Design, Grouping, MAX_COLUMNS};
use crate::error::require;
use crate::inference::estimates::Estimates;
use crate::inference::pooling::{Freedom, mean_of};
use crate::numeric::factor::inverse_on;
use crate::numeric::linalg::{add_scaled, from_columns, gather, matrix_times, scatter};
use crate::sample::{Frame, Tables};
use crate::select::prune::{Failure, prune};
use crate::settings::{Role, Settings};

/// The groups after the first merging. Those of a factor that merges are steps, which for an
/// unordered one run from the lowest effect to the highest.
pub fn within_factors(design: &Design, fits: &[Shrunken], settings: &Settings) -> Vec<Grouping> {
    let mut groupings = design.groupings(&vec![true; design.columns()]);
    let coef = mean_of(&fits.iter().map(|fit| &fit.coef).collect::<Vec<_>>());
    for factor in (fits[0].factors.iter()).filter(|factor| settings.role(factor.term).merges()) {
        let (effects, rules) = (&coef[factor.columns.clone()], &settings.terms[factor.term]);
        let mut order = Vec::from_iter(0..effects.len());
        if rules.role == Role::Nominal {
            order.sort_by(|&a, &b| effects[a].total_cmp(&effects[b]));
        }
        let alone = |&level: &usize| Run {
            levels: 1,
            effect: effects[level],
            weight: factor.weights[level] + fits[0].unit,
            rows: rules
                .level_rows
                .get(level)
                .copied()
                .unwrap_or(f64::INFINITY),
            is_kept_apart: level > 0 && settings.keeps(factor.term, level - 1),
        };
        let rules = Rules {
            price: fits[0].merging_price(factor.term),
            sign: rules.sign.into(),
            min_rows: settings.min_rows,
        };
        let runs = neighbours::merged(order.iter().map(alone).collect(), &rules);
        let groups =
            (runs.iter().zip(0..)).flat_map(|(run, at)| std::iter::repeat_n(at, run.levels));
        let grouping = &mut groupings[factor.term];
        (order.iter().zip(groups)).for_each(|(&level, group)| grouping.codes[level] = group);
        grouping.coding = Coding::Steps;
    }
    groupings
}

/// Drops the cheapest steps while the other coefficients move to make up for each. Returns the
/// final groups, and each table's coefficients on them.
pub fn jointly(
    tables: &Tables,
    fits: &[Shrunken],
    first: Vec<Grouping>,
    settings: &Settings,
) -> Result<(Vec<Grouping>, Vec<Vec<f64>>)> {
    let (design, fit) = (tables.design().regroup(&first), &fits[0]);
    require(
        design.columns() <= MAX_COLUMNS,
        format_args!(
            "The merged model has more than {MAX_COLUMNS} coefficients, which is the limit."
        ),
    )?;
    let each = (tables.frames().iter().zip(fits)).map(|(frame, fit)| projected(frame, fit, &first));
    let (each, mut inverses): (Vec<_>, Vec<_>) =
        each.collect::<Result<Vec<_>>>()?.into_iter().unzip();
    // The tables' mean decides, and each one's own coefficients follow in further columns.
    let estimates = Estimates {
        statistics: from_columns(design.columns(), [mean_of(&each)].into_iter().chain(each)),
        inverse: inverses.swap_remove(0),
        freedom: Freedom {
            df: f64::INFINITY,
            between: 0,
        },
    };
    let mut steps = Vec::new();
    for (term, columns) in design.term_columns().iter().enumerate() {
        for (column, group) in columns.clone().zip(1..) {
            let level = first[term].codes.iter().position(|&code| code == group);
            let is_kept = settings.keeps(term, level.unwrap_or(0).saturating_sub(1));
            steps.extend((settings.role(term) != Role::Fixed).then(|| Step {
                column,
                sign: settings.terms[term].sign.into(),
                price: fit.merging_price(term),
                is_kept,
            }));
        }
    }
    let (estimates, kept) = without_cheap_steps(estimates, steps)?;

    let further = design.groupings(&kept);
    let groupings =
        (first.iter().zip(&further).enumerate()).map(|(term, (first, further))| {
            match (settings.role(term), first.then(further)) {
                (Role::Nominal, sorted) => Grouping::by_labels(sorted.codes, Coding::Indicators),
                (_, grouping) => grouping,
            }
        });
    let groupings: Vec<Grouping> = groupings.collect();
    let merged = tables.design().regroup(&groupings);
    let of_table = |table: usize| {
        let coef = estimates.statistics.col_as_slice(table + 1);
        let effects = |(columns, grouping): (&std::ops::Range<usize>, &Grouping)| {
            grouping.effects(&coef[columns.clone()])
        };
        let effects: Vec<_> = design
            .term_columns()
            .iter()
            .zip(&first)
            .map(effects)
            .collect();
        coefficients(&merged, &groupings, &effects, |_, _| 1.0)
    };
    let each = (0..fits.len()).map(of_table).collect();
    Ok((groupings, each))
}

/// A coefficient that may go.
#[derive(Clone, Copy)]
struct Step {
    column: usize,
    sign: f64,
    price: f64,
    /// The user keeps it, so only its sign can hold it at zero, and it then stays in the model.
    is_kept: bool,
}

/// Sets to zero each step that has the wrong sign, or that costs less than its price to lose. Also
/// returns which columns stay.
fn without_cheap_steps(estimates: Estimates, steps: Vec<Step>) -> Result<(Estimates, Vec<bool>)> {
    let kept = vec![true; estimates.coef().len()];
    let mut model = (estimates, steps, kept);
    let failures = |(estimates, steps, _): &(Estimates, Vec<Step>, Vec<bool>)| {
        let failure = |(at, step): (usize, &Step)| {
            let (coef, j) = (estimates.coef()[step.column], step.column);
            let cost = coef * coef / estimates.inverse[(j, j)] / step.price;
            let is_forbidden = coef * step.sign < 0.0;
            (is_forbidden || cost <= 1.0 && !step.is_kept)
                .then(|| Failure::new(at, is_forbidden, cost))
        };
        Ok(steps.iter().enumerate().filter_map(failure).collect())
    };
    prune(&mut model, failures, |(estimates, steps, kept), at| {
        let step = steps.remove(at);
        estimates.impose(&[(step.column, 1.0)]);
        estimates.statistics.row_mut(step.column).fill(0.0);
        kept[step.column] = step.is_kept;
        Ok(())
    })?;
    Ok((model.0, model.2))
}

/// The coefficients on some groups that come nearest to a shrunken fit, with their inverse
/// information. One more row in each group keeps that finite, and nested factors as the fit had them.
fn projected(
    frame: &Frame,
    fit: &Shrunken,
    groupings: &[Grouping],
) -> Result<(Vec<f64>, Mat<f64>)> {
    let merged = frame
        .sample
        .without_zero_weights()
        .design
        .regroup(groupings);
    let weight = |term: usize, code: usize| {
        fit.factor(term)
            .map_or(1.0, |factor| factor.weights[code] + fit.unit)
    };
    let mut coef = coefficients(
        &merged,
        groupings,
        &fit.effects(&frame.sample.design),
        weight,
    );
    let mut gaps = fit.sample.design.times(&fit.coef);
    add_scaled(&mut gaps, -1.0, &merged.times(&coef));
    (gaps.iter_mut().zip(&fit.rows.weights)).for_each(|(gap, weight)| *gap *= weight);

    let (design, scaling) = merged.standardized(merged.constant_columns());
    let mut information = design.gram(Some(&fit.rows.weights));
    let mut used = Vec::new();
    for (term, columns) in design.term_columns().iter().enumerate() {
        let has_prior = fit.factor(term).is_some();
        for (j, source) in columns
            .clone()
            .zip(fit.sample.design.term_columns()[term].clone())
        {
            information[(j, j)] += fit.unit * f64::from(has_prior);
            used.extend((has_prior || fit.is_plain[source]).then_some(j));
        }
    }
    // An aliased column stays at zero, and apart from the others.
    let (of_used, mut inverse) = (
        inverse_on(&information, &used)?,
        Mat::identity(coef.len(), coef.len()),
    );
    for (k, &j) in used.iter().enumerate() {
        inverse.col_as_slice_mut(j).copy_from_slice(&scatter(
            of_used.col_as_slice(k),
            &used,
            coef.len(),
        ));
    }
    let correction = matrix_times(&of_used, &gather(&design.transpose_times(&gaps), &used));
    let correction = scatter(&correction, &used, coef.len());
    add_scaled(&mut coef, 1.0, &scaling.to_given(&correction));
    let one_side = scaling.columns_to_given(&inverse).transpose().to_owned();
    Ok((coef, scaling.columns_to_given(&one_side)))
}

/// The coefficients of a `merged` design that give each group the weighted mean of its levels'
/// `effects`. These are by term and code.
fn coefficients(
    merged: &Design,
    groupings: &[Grouping],
    effects: &[Vec<f64>],
    weight: impl Fn(usize, usize) -> f64,
) -> Vec<f64> {
    let (mut coef, mut constant) = (Vec::new(), 0.0);
    for (term, (grouping, effects)) in groupings.iter().zip(effects).enumerate() {
        let mut sums = vec![[0.0; 2]; grouping.columns() + 1];
        for (code, (&group, effect)) in grouping.codes.iter().zip(effects).enumerate() {
            add_scaled(
                &mut sums[group as usize],
                weight(term, code),
                &[*effect, 1.0],
            );
        }
        let means: Vec<f64> = sums.iter().map(|[total, weight]| total / weight).collect();
        constant += means[0];
        coef.extend((1..means.len()).map(|group| match grouping.coding {
            Coding::Steps => means[group] - means[group - 1],
            Coding::Indicators => means[group] - means[0],
        }));
    }
    coef[merged.constant_columns()]
        .iter_mut()
        .for_each(|x| *x += constant);
    coef
}
