//! Variances, pooling, restrictions and shrinking against the textbook's closed forms.

use std::sync::Arc;

use faer::{Mat, mat};

use super::estimates::{Estimates, standard_error};
use super::pooling::Freedom;
use super::shrink::posterior_mean;
use super::{Covariance, smooth, wald};
use crate::Note;
use crate::family::tests::{assert_near, family, two_groups};
use crate::note::Se;
use crate::numeric::tails::f_tail;
use crate::sample::{Replicates, Sampling, Strata, Survey};
use crate::solve::least_squares::Fit;

const SCORES: [f64; 6] = [1.0, -4.0, 2.5, 3.0, -0.5, -2.0];

fn variance(sampling: Sampling) -> f64 {
    sampling.variance(&SCORES.to_vec()).unwrap()[(0, 0)]
}

fn sample_variance(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64
}

#[test]
fn clusters_add_their_scores_before_squaring() {
    assert_near(variance(Sampling::simple(6)), 36.5, 1e-14);
    let clustered = Sampling::new(6, None, false, Some(vec![0, 1, 0, 2, 1, 2]), None).unwrap();
    assert_near(variance(clustered), 3.5 * 3.5 + 4.5 * 4.5 + 1.0, 1e-14);
}

#[test]
fn a_stratified_total_has_cochrans_variance() {
    let strata = Strata {
        of_row: Arc::new(vec![0, 0, 1, 1, 1, 1]),
        // The second stratum has a unit outside the subpopulation.
        units: Arc::new(vec![2.0, 5.0]),
        unsampled: Arc::new(vec![0.9, 0.5]),
    };
    let sampling = Sampling::simple(6).with_survey(Some(Survey::Strata(strata)));
    let second = [&SCORES[2..], &[0.0]].concat();
    let expected = 0.9 * 2.0 * sample_variance(&SCORES[..2]) + 0.5 * 5.0 * sample_variance(&second);
    assert_near(variance(sampling.unwrap()), expected, 1e-14);
}

#[test]
fn the_jackknife_of_a_total_is_its_linearised_variance() {
    let without = |left_out| Arc::new((0..6).map(|row| f64::from(row != left_out) * 1.2).collect());
    let replicates = Replicates {
        weights: Arc::new((0..6).map(without).collect()),
        full: Arc::new(vec![1.0; 6]),
        rows: None,
        scales: vec![5.0 / 6.0; 6],
        about_estimate: false,
        df: 5.0,
        known_patterns: Arc::default(),
    };
    let sampling = Sampling::simple(6).with_survey(Some(Survey::Replicates(replicates)));
    assert_near(
        variance(sampling.unwrap()),
        6.0 * sample_variance(&SCORES),
        1e-14,
    );
}

#[test]
fn serial_variance_has_bartletts_weights() {
    let lagged = |lag: usize| {
        SCORES
            .iter()
            .zip(&SCORES[lag..])
            .map(|(a, b)| a * b)
            .sum::<f64>()
    };
    let expected = lagged(0) + 2.0 * (2.0 / 3.0 * lagged(1) + 1.0 / 3.0 * lagged(2));
    let found = Sampling::simple(6).serial_variance(&SCORES.to_vec(), 2);
    assert_near(found.unwrap()[(0, 0)], expected, 1e-14);
}

#[test]
fn a_difference_of_means_has_students_error_and_under_hc2_welchs() {
    let sample = two_groups(&[0, 0, 1, 1, 1, 1], &SCORES, Sampling::simple(6));
    let (fit, squared) = (Fit::new(&sample, &[]).unwrap(), family("squared"));
    let [first, second] = [&SCORES[..2], &SCORES[2..]].map(sample_variance);
    let student = (first + 3.0 * second) / 4.0 * (1.0 / 2.0 + 1.0 / 4.0);
    for (se, expected) in [
        (Se::Classical, student),
        (Se::Hc2, first / 2.0 + second / 4.0),
    ] {
        let found = smooth::covariance(&fit, squared.smooth().unwrap(), se, None, true).unwrap();
        assert_near(found.root().row(1).squared_norm_l2(), expected, 1e-12);
        assert_eq!(found.df, 4.0);
    }
}

fn covariance(root: Mat<f64>) -> Covariance {
    Covariance::new(root, 20.0, Note::ExactFit)
}

#[test]
fn pooling_follows_rubin_and_barnard() {
    let tables = [1.0, 2.0, 3.0].map(|error| covariance(mat![[error]]));
    let coefs = [[4.0], [1.0], [7.0]];
    let each: Vec<_> = coefs.iter().map(|coef| &coef[..]).zip(&tables).collect();
    let pooled = Covariance::pooled(&each, f64::NAN);
    let (within, between) = (14.0 / 3.0, (1.0 + 1.0 / 3.0) * 9.0);
    assert_near(pooled.within.squared_norm_l2(), within, 1e-14);
    assert_near(pooled.between.squared_norm_l2(), between, 1e-14);
    let share = between / (within + between);
    let (large_sample, observed) = (2.0 / (share * share), 21.0 / 23.0 * 20.0 * (1.0 - share));
    let df = pooled.freedom().of(pooled.root().row(0));
    assert_near(
        df,
        large_sample * observed / (large_sample + observed),
        1e-14,
    );
    assert_eq!(
        Freedom {
            df: 20.0,
            between: 0
        }
        .given(0.0, 1.0),
        20.0
    );
}

#[test]
fn a_restriction_gives_the_conditional_mean_and_walds_test() {
    // The covariance is [[4, 2, 0], [2, 2, 1], [0, 1, 10]].
    let root = mat![[2.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 3.0]];
    let mut estimates = Estimates::new(&[1.0, 3.0, -2.0], &covariance(root.clone()), &root);
    let first = estimates.without(vec![1]).unwrap().coefficients(&[0]);
    assert_near(first[(0, 0)], 1.0 - 2.0 / 2.0 * 3.0, 1e-12);
    assert_near(
        standard_error(first.row(0)).powi(2),
        4.0 - 2.0 * 2.0 / 2.0,
        1e-12,
    );

    let chi_squared = (10.0 * 9.0 + 2.0 * 6.0 + 2.0 * 4.0) / 19.0;
    assert_near(
        wald(&[3.0, -2.0], &root.subrows(1, 2).to_owned()),
        chi_squared,
        1e-12,
    );
    // Where the information is the inverse of the covariance, Rao and Scott's test is Wald's.
    let p_value = estimates.without(vec![1, 2]).unwrap().overall_test(&[0, 1]);
    assert_near(
        p_value.unwrap(),
        f_tail(chi_squared / 2.0, 2.0, 40.0),
        1e-12,
    );

    estimates.impose(&[(1, 1.0)]);
    assert_near(estimates.coef()[0], first[(0, 0)], 1e-12);
    assert_near(estimates.coef()[1], 0.0, 1e-12);
}

#[test]
fn independent_steps_are_shrunken_as_by_james_and_stein() {
    let root = Mat::identity(6, 6);
    let estimates = Estimates::new(&SCORES, &covariance(root.clone()), &root);
    let mean = posterior_mean(&estimates, &[((0..6).collect(), false)]).unwrap();
    // The prior variance with the most marginal likelihood is the mean square less the noise.
    let factor = 1.0 - 6.0 / 36.5;
    for (j, estimate) in SCORES.iter().enumerate() {
        assert_near(mean[j], factor * estimate, 1e-9);
    }
}
