//! Grambsch and Therneau's test of proportional hazards, as R's `cox.zph` has it.
//!
//! It is the score test for adding a term times `g(t)`, where `g` is one less the Kaplan-Meier curve
//! just before `t`. Under sampling weights or a design, the score has the variance that holds there.

use faer::Mat;

use super::residual_findings::TestName;
use super::{ALPHA, Test};
use crate::inference::cox::{CoxFit, root_of_scores};
use crate::inference::estimates::rao_scott;
use crate::inference::pooling::Freedom;
use crate::inference::root_of;
use crate::note::Se;
use crate::numeric::factor::{aliased_columns, inverse_on};
use crate::numeric::linalg::{dot, from_columns, side_by_side, some_rows};
use crate::sample::Sample;
use crate::{Note, Result};

/// A drift matters once the part of the log hazard that changes with time has this standard
/// deviation. For two equal groups, that is a ratio which changes by about a fifth over the follow-up.
const NOTABLE_DRIFT: f64 = 0.03;

/// By the place of each time, `g`. All rows make one curve, whatever their stratum or sampling weight.
fn share_gone(sample: &Sample) -> Vec<f64> {
    let spans = || (0..sample.rows()).map(|row| sample.follow_up().span(row).map(|x| x as usize));
    let mut changes = vec![[0.0; 2]; spans().map(|span| span[1] + 1).max().unwrap_or(0)];
    for (row, [entry, exit, _]) in spans().enumerate() {
        let copies = sample.sampling.copies(row);
        changes[entry][0] += copies;
        changes[exit] = [
            changes[exit][0] - copies,
            changes[exit][1] + copies * sample.response[row],
        ];
    }
    let (mut at_risk, mut surviving) = (0.0f64, 1.0);
    let before = |[arrivals, events]: [f64; 2]| {
        let gone = 1.0 - surviving;
        surviving *= 1.0 - events / at_risk.max(1.0);
        at_risk += arrivals;
        gone
    };
    changes.into_iter().map(before).collect()
}

/// A test for each term and then one for all together, and the finding on those that drift.
pub fn proportional_hazards(fit: &CoxFit, se: Se) -> Result<(Vec<Test>, Option<Note>)> {
    let sample = fit.hazards.sample();
    let (design, sets, gone) = (&sample.design, sample.risk_sets(), share_gone(sample));
    let [timed, squared] = [1, 2].map(|k| {
        fit.hazards
            .weighted(|x| gone[sets.time(x) as usize].powi(k))
    });
    let (size, cross, whole) = (
        design.columns(),
        timed.information()?,
        squared.information()?,
    );
    let joint = Mat::from_fn(2 * size, 2 * size, |i, j| {
        let is_used = !fit.aliased[i % size] && !fit.aliased[j % size];
        f64::from(is_used)
            * [&fit.information, &cross, &whole][i / size + j / size][(i % size, j % size)]
    });
    let is_untestable = aliased_columns(&joint)?.split_off(size);

    // The score of the new columns and its information, net of the model's own.
    let explained = &cross * &fit.bread * fit.bread.transpose();
    let information = whole - &explained * &cross;
    let net = side_by_side(size, [&-explained, &Mat::identity(size, size)]);
    let score = &net * from_columns(2 * size, [[fit.hazards.score(), timed.score()].concat()]);
    // In these units each column has an information of 1, so that no root loses one as rounding.
    let unit = |j: usize| {
        if is_untestable[j] {
            0.0
        } else {
            information[(j, j)].powf(-0.5)
        }
    };
    let units = Mat::from_fn(size, size, |i, j| f64::from(i == j) * unit(j));
    let information = &units * &information * &units;
    let root = match se {
        Se::Classical => root_of(&information)? * sample.sampling.mean_weight().sqrt(),
        _ => root_of_scores(&[&fit.hazards, &timed], &units * net)?,
    };
    let statistics = side_by_side(size, [&(units * score), &root]);
    let freedom = Freedom {
        df: sample.sampling.design_df().unwrap_or(f64::INFINITY),
        between: 0,
    };

    let events = dot(&sample.response, &sample.sampling.weights_or_ones());
    let (mut tests, mut drifts) = (Vec::new(), Vec::new());
    let of_terms = design.term_columns().iter().cloned().zip((0..).map(Some));
    for (columns, term) in of_terms.chain([(0..size, None)]) {
        let columns: Vec<usize> = columns.filter(|&j| !is_untestable[j]).collect();
        if columns.is_empty() {
            continue;
        }
        let scores = some_rows(statistics.as_ref(), &columns);
        let steps = inverse_on(&information, &columns)? * &scores;
        let product = |k: usize| dot(scores.col_as_slice(k), steps.col_as_slice(k));
        let (df, noise) = (
            columns.len() as f64,
            (1..scores.ncols()).map(product).sum::<f64>(),
        );
        tests.push(Test {
            name: TestName::ProportionalHazards,
            term,
            statistic: product(0) * df / noise,
            df,
            p_value: rao_scott(&scores, &steps, freedom),
        });
        drifts.push((product(0) / events).sqrt());
    }
    let level = ALPHA / (tests.len() as f64 - 1.0);
    let failed = (tests.iter().zip(drifts)).filter(|(test, drift)| {
        test.term.is_some() && test.p_value < level && *drift > NOTABLE_DRIFT
    });
    let (terms, p_values): (Vec<_>, Vec<_>) = failed.map(|(x, _)| (x.term, x.p_value)).unzip();
    let finding = p_values
        .into_iter()
        .reduce(f64::min)
        .map(|p_value| Note::NotProportional {
            terms: terms.into_iter().flatten().collect(),
            p_value,
        });
    Ok((tests, finding))
}
