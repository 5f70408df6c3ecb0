//! Sizes, folds, draws and spread ties against their definitions.

use std::sync::Arc;

use super::collapse::Distinct;
use super::{Folds, Sampling, Strata, Survey, canonical_order, spread};
use crate::family::tests::{assert_near, two_groups};
use crate::numeric::linalg::{add_up, dot, gather, sum};

fn weighted(weights: &[f64], frequency: bool) -> Sampling {
    let weights = Arc::new(weights.to_vec());
    Sampling::new(weights.len(), Some(weights), frequency, None, None).unwrap()
}

/// Three strata of four clusters, each of two rows.
fn stratified() -> Sampling {
    let strata = Strata {
        of_row: Arc::new((0..24).map(|row| row / 8).collect()),
        units: Arc::new(vec![4.0; 3]),
        unsampled: Arc::new(vec![1.0; 3]),
    };
    let clusters = Some((0..24).map(|row| row / 2).collect());
    let sampling = Sampling::new(24, None, false, clusters, None).unwrap();
    sampling.with_survey(Some(Survey::Strata(strata))).unwrap()
}

#[test]
fn sizes_and_degrees_of_freedom_follow_the_kind_of_sampling() {
    let weights = [1.0, 0.0, 3.0, 4.0];
    let (sampled, counted) = (weighted(&weights, false), weighted(&weights, true));
    assert_near(sampled.effective_size(), 64.0 / 26.0, 1e-15);
    assert_eq!(
        [sampled.size(), counted.size(), counted.effective_size()],
        [3.0, 8.0, 8.0]
    );
    let designs = [
        sampled,
        counted,
        stratified(),
        stratified().without_survey(),
    ];
    let df = designs.map(|sampling| sampling.degrees_of_freedom(2.0).unwrap());
    assert_eq!(df, [1.0, 6.0, 12.0 - 3.0, 12.0 - 1.0]);
}

#[test]
fn each_fold_has_one_whole_cluster_of_each_stratum() {
    for seed in 0..20 {
        let folds = Folds::new(&stratified(), (0..24).collect(), 4, seed);
        let each: Vec<_> = (0..4).map(|fold| folds.copies_in(fold)).collect();
        assert_eq!(add_up(24, &each), [1.0; 24]);
        for copies in each {
            assert!(copies.chunks(2).all(|cluster| cluster[0] == cluster[1]));
            assert!(copies.chunks(8).all(|stratum| sum(stratum) == 2.0));
        }
    }
}

#[test]
fn a_frequency_weight_is_dealt_as_a_multinomial() {
    let mut first = Vec::new();
    for seed in 0..2000 {
        let folds = Folds::new(&weighted(&[101.0], true), vec![0], 5, seed);
        assert_eq!(add_up(1, (0..5).map(|fold| folds.copies_in(fold))), [101.0]);
        first.push(folds.copies_in(3)[0] - 20.0);
    }
    assert_near(sum(&first) / 2000.0, 0.0, 0.3);
    assert_near(dot(&first, &first) / 2000.0, 100.0 * 0.2 * 0.8, 0.1);
}

#[test]
fn a_bootstrap_draw_keeps_each_stratums_size_and_each_cluster_whole() {
    for draw in 0..20 {
        let (rows, sampling) = stratified().resampled(1, draw);
        let strata: Vec<usize> = rows.iter().map(|row| row / 8).collect();
        assert_eq!(strata, Vec::from_iter((0..24).map(|row| row / 8)));
        assert!(
            rows.chunks(2)
                .all(|pair| pair[0] % 2 == 0 && pair[1] == pair[0] + 1)
        );
        assert_eq!(sampling.cluster_count(), Some(12));
    }
}

#[test]
fn the_canonical_order_depends_on_no_order_of_the_rows() {
    let (groups, response) = ([1, 0, 0, 1, 1, 0], [2.0, 2.0, 1.0, 3.0, 1.0, 3.0]);
    let sorted = |rows: &[usize]| {
        let sample = two_groups(&groups, &response, Sampling::simple(6)).take(rows);
        gather(rows, &canonical_order(&sample))
    };
    assert_eq!(sorted(&[0, 1, 2, 3, 4, 5]), [2, 4, 1, 0, 5, 3]);
    assert_eq!(sorted(&[5, 3, 1, 0, 4, 2]), [2, 4, 1, 0, 5, 3]);
}

#[test]
fn equal_rows_collapse_and_ties_spread_evenly_over_their_interval() {
    let response: Vec<f64> = (0..600).map(|row| [0.0, 1.0, 3.0][row % 3]).collect();
    let groups: Vec<u16> = (0..600).map(|row| u16::from(row >= 150)).collect();
    let sample = two_groups(&groups, &response, Sampling::simple(600));
    assert_eq!(
        Distinct::of(&sample).weights,
        [[50.0; 3], [150.0; 3]].concat()
    );
    // The value 3 is 2 from its neighbour, so it is spread from 2 to 4.
    let spread = spread(&sample).unwrap();
    for (y, share) in [
        (-0.5, 0.0),
        (0.25, 0.25),
        (1.7, 2.0 / 3.0),
        (3.0, 5.0 / 6.0),
        (4.0, 1.0),
    ] {
        let below = (0..spread.rows()).filter(|&row| spread.response[row] <= y);
        let weight: f64 = below.map(|row| spread.weight(row)).sum();
        assert_near(weight / 600.0, share, 2.0 / 600.0);
    }
}
