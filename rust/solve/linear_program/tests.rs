//! The solvers against a search through every vertex, and the certificate against wrong answers.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::certificate::{Certificate, Duals, TOLERANCE};
use super::{Method, Options, Solver};
use crate::design::tests::random_design;
use crate::design::{Design, Term};
use crate::numeric::linalg::matrix_times;
use crate::sample::spread;
use crate::sample::standard::Standard;
use crate::sample::{Sample, Sampling};

/// The least check loss among the fits through each choice of as many rows as columns.
fn brute_force(x: &Mat<f64>, y: &[f64], tau: f64) -> f64 {
    let (rows, columns) = x.shape();
    let loss = |chosen: u32| {
        let chosen: Vec<usize> = (0..rows).filter(|row| chosen >> row & 1 == 1).collect();
        let basis = Mat::from_fn(columns, columns, |i, j| x[(chosen[i], j)]);
        let coef = (basis.partial_piv_lu()).solve(Col::from_fn(columns, |i| y[chosen[i]]));
        let fitted = matrix_times(x, &coef.iter().copied().collect::<Vec<_>>());
        let residuals = y.iter().zip(fitted).map(|(y, fitted)| y - fitted);
        residuals.map(|r| r * (tau - f64::from(r < 0.0))).sum()
    };
    let choices = (0..1u32 << rows).filter(|chosen| chosen.count_ones() as usize == columns);
    choices.map(loss).fold(f64::INFINITY, f64::min)
}

#[test]
fn both_solvers_find_the_best_vertex_among_ties() {
    let rng = &mut Pcg64Mcg::seed_from_u64(0);
    let mut compared = 0;
    while compared < 200 {
        let (design, dense) = random_design(rng, 11);
        let y: Vec<f64> = (0..11).map(|_| f64::from(rng.random_range(0..3))).collect();
        let sample = Sample::new(design, y.clone(), Sampling::simple(11)).unwrap();
        let tau = rng.random_range(0.05..0.95);
        for method in [Method::Simplex, Method::Interior] {
            let options = Options {
                method,
                ..Options::default()
            };
            let solver = Solver::new(&sample, options).unwrap();
            let fit = solver.fit(tau, None).unwrap();
            if !fit.aliased.contains(&true) {
                assert!((fit.loss - brute_force(&dense, &y, tau)).abs() < 1e-9);
                compared += 1;
            }
        }
    }
}

fn intercept_only(y: &[f64]) -> Sample {
    let design = Design::new(y.len(), vec![Term::Intercept]).unwrap();
    Sample::new(design, y.to_vec(), Sampling::simple(y.len())).unwrap()
}

#[test]
fn the_certificate_accepts_the_median_alone() {
    let passes = |fit: f64, duals: [f64; 3]| {
        let mut standard = Standard::new(&intercept_only(&[1.0, 2.0, 4.0]), false).unwrap();
        standard.response.scale = 1.0;
        let certificate = Certificate::new(&standard, 0.5, vec![fit], &Duals::All(&duals));
        let are_feasible = certificate.score[0] == 0.0;
        certificate.verify(are_feasible, 0.0, TOLERANCE).is_ok()
    };
    assert!(passes(2.0, [-0.5, 0.0, 0.5]));
    assert!(!passes(2.000_001, [-0.5, 0.0, 0.5]), "a gap");
    assert!(!passes(1.0, [-1.0, 0.5, 0.5]), "a dual out of bounds");
    assert!(!passes(1.0, [-0.5, 0.5, 0.5]), "a score that is not zero");
}

#[test]
fn spreading_gives_the_interpolated_median_of_grouped_data() {
    let y = [vec![1.0; 300], vec![2.0; 500], vec![3.0; 200]].concat();
    let spread = spread(&intercept_only(&y)).unwrap();
    let fit = Solver::new(&spread, Options::default())
        .unwrap()
        .fit(0.5, None);
    assert!((fit.unwrap().coef[0] - (1.5 + 200.0 / 500.0)).abs() < 0.003);
}
