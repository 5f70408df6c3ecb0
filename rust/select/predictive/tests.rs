//! The linear-time priors against their matrices, and the first merging against its rule.

use faer::Mat;
use faer::linalg::solvers::Solve;

use super::neighbours::{Rules, Run, merged};
use super::prior::Prior;
use crate::family::tests::assert_near;
use crate::numeric::hash::uniform;

/// The weights and the totals of some levels, whose effects rise and wander.
fn levels(count: usize, seed: u64) -> (Vec<f64>, Vec<f64>) {
    let draw = |level: usize, part: u64| uniform(1000 * seed + 10 * level as u64 + part);
    let weights: Vec<f64> = (0..count)
        .map(|level| 1.0 + 30.0 * draw(level, 0))
        .collect();
    let total = |level: usize| weights[level] * (0.2 * level as f64 + 3.0 * draw(level, 1));
    (weights.clone(), (0..count).map(total).collect())
}

#[test]
fn the_posterior_mean_solves_the_penalised_normal_equations() {
    for (seed, is_ordered) in (0..20).zip([true, false].into_iter().cycle()) {
        let count = 2 + seed as usize;
        let (weights, totals) = levels(count, seed);
        let is_shrunk = (0..count - 1)
            .map(|step| !is_ordered || step != 3)
            .collect();
        let mut prior = Prior::new(is_ordered, is_shrunk, 100.0, f64::INFINITY);
        prior.estimate(&weights, &totals, 1.0, 0.3);
        let unit = |j: usize| (0..count).map(|i| f64::from(i == j)).collect::<Vec<_>>();
        let matrix = Mat::from_fn(count, count, |i, j| {
            prior.precision_times(&unit(j))[i] + weights[i] * f64::from(i == j)
        });
        let expected = (matrix.partial_piv_lu()).solve(Mat::from_fn(count, 1, |i, _| totals[i]));
        for (level, effect) in prior.smooth(&weights, &totals).into_iter().enumerate() {
            assert_near(effect, expected[(level, 0)], 1e-8);
        }
    }
}

#[test]
fn equal_levels_get_the_variance_of_the_analysis_of_variance() {
    let (count, weight, dispersion) = (40, 6.0, 0.7);
    let means: Vec<f64> = (0..count).map(|level| 3.0 * uniform(level)).collect();
    let centre = means.iter().sum::<f64>() / count as f64;
    let between = means.iter().map(|x| (x - centre).powi(2)).sum::<f64>() / (count - 1) as f64;
    let totals: Vec<f64> = means.iter().map(|mean| weight * mean).collect();
    let mut prior = Prior::new(false, vec![true; means.len() - 1], 100.0, f64::INFINITY);
    let parameters = prior.estimate(&vec![weight; means.len()], &totals, dispersion, 0.0);
    // The search stops within 2% of the maximum.
    assert_near(
        prior.variance / (between / dispersion - 1.0 / weight),
        1.0,
        0.02,
    );
    let credibility = 1.0 - dispersion / weight / between;
    assert_near(parameters / (count - 1) as f64, credibility, 0.01);
}

#[test]
fn no_two_runs_are_left_that_should_merge() {
    for seed in 0..50 {
        let (weights, totals) = levels(60, seed);
        let alone = |level: usize| Run {
            levels: 1,
            effect: totals[level] / weights[level],
            weight: weights[level],
            rows: weights[level],
            is_kept_apart: false,
        };
        let rules = Rules {
            price: 2.0,
            sign: (seed % 2) as f64,
            min_rows: 20.0 * (seed % 3) as f64,
        };
        let runs = merged((0..60).map(alone).collect(), &rules);
        let total: f64 = runs.iter().map(|run| run.weight * run.effect).sum();
        assert_near(total, totals.iter().sum(), 1e-8);
        assert_eq!(runs.iter().map(|run| run.levels).sum::<usize>(), 60);
        assert!(runs.len() > 3 && runs.iter().all(|run| run.rows >= rules.min_rows));
        for pair in runs.windows(2) {
            let step = pair[1].effect - pair[0].effect;
            assert!(step * step / (1.0 / pair[0].weight + 1.0 / pair[1].weight) > rules.price);
            assert!(step * rules.sign >= 0.0);
        }
    }
}
