//! The coded solver against dense linear algebra, on designs with terms of every kind.

use std::sync::Arc;

use faer::Mat;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

use super::{Fit, Route};
use crate::design::tests::{random_design, random_numbers};
use crate::design::{Design, Term};
use crate::inference::sandwich;
use crate::numeric::linalg::{matrix_times, transpose_times};
use crate::sample::{Sample, Sampling};

#[test]
fn fits_match_the_pseudoinverse_at_any_rank() {
    let mut rng = Pcg64Mcg::seed_from_u64(1);
    for rows in [1, 2, 5, 12, 40, 3000].repeat(8) {
        let (design, dense) = random_design(&mut rng, rows);
        let response = random_numbers(&mut rng, rows);
        let svd = dense.thin_svd().unwrap();
        let rank = svd
            .S()
            .column_vector()
            .iter()
            .filter(|&&s| s > 1e-9)
            .count();
        let basis = svd.U().subcols(0, rank).to_owned();
        let expected = matrix_times(&basis, &transpose_times(&basis, &response));

        let fit = Fit::new(
            &Sample::new(design.clone(), response, Sampling::simple(rows)).unwrap(),
            &[],
        )
        .unwrap();
        assert_eq!(fit.projection.rank(), rank);
        let leverages = fit.projection.variances().unwrap();
        for (row, fitted) in design.times(&fit.coef).into_iter().enumerate() {
            assert!((fitted - expected[row]).abs() < 1e-9);
            assert!((leverages[row] - basis.row(row).squared_norm_l2()).abs() < 1e-9);
        }
    }
}

fn polynomial(rows: usize, degree: i32) -> Sample {
    let x: Vec<f64> = (0..rows).map(|i| 1.0 + i as f64 / rows as f64).collect();
    let power = |k| Term::Numeric(Arc::new(x.iter().map(|x| x.powi(k)).collect()));
    let terms = [Term::Intercept].into_iter().chain((1..=degree).map(power));
    let response = random_numbers(&mut Pcg64Mcg::seed_from_u64(2), rows);
    Sample::new(
        Design::new(rows, terms.collect()).unwrap(),
        response,
        Sampling::simple(rows),
    )
    .unwrap()
}

#[test]
fn qr_takes_over_when_conditioning_demands_it() {
    for (degree, route) in [(2, Route::Cholesky), (7, Route::Qr)] {
        let fit = Fit::new(&polynomial(20_000, degree), &[]).unwrap();
        assert_eq!(fit.projection.route(), route);
        assert_eq!(fit.projection.rank(), degree as usize + 1);
        let trace: f64 = fit.projection.variances().unwrap().iter().sum();
        assert!((trace - f64::from(degree + 1)).abs() < 1e-6);
    }
}

#[test]
fn unit_scores_give_back_the_inverse_on_both_routes() {
    for degree in [2, 7] {
        let projection = Fit::new(&polynomial(700, degree), &[]).unwrap().projection;
        let sandwich = sandwich(
            &projection,
            &[1.0; 700],
            &crate::sample::Sampling::simple(700),
        )
        .unwrap();
        let lengths = |root: Mat<f64>| root.row_iter().map(|row| row.norm_l2()).collect::<Vec<_>>();
        for (found, expected) in lengths(sandwich)
            .into_iter()
            .zip(lengths(projection.root()))
        {
            assert!((found / expected - 1.0).abs() < 1e-6);
        }
    }
}
