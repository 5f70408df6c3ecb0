//! Every coded product against the same product on the written-out matrix.

use std::sync::Arc;

use faer::Mat;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::{Coding, Design, Term};
use crate::numeric::factor::aliased_columns;
use crate::numeric::linalg::{matrix_times, positions, transpose_times};

pub(crate) fn random_numbers(rng: &mut Pcg64Mcg, len: usize) -> Vec<f64> {
    (0..len).map(|_| rng.random_range(-1.0..2.0)).collect()
}

/// A design with terms of every kind, and its matrix built from the definition of each.
pub(crate) fn random_design(rng: &mut Pcg64Mcg, rows: usize) -> (Design, Mat<f64>) {
    let mut terms = vec![Term::Intercept];
    let mut dense = vec![vec![1.0; rows]];
    for _ in 0..rng.random_range(0..8) {
        let values = Arc::new(random_numbers(rng, rows));
        if rng.random_bool(0.25) {
            dense.push(values.to_vec());
            terms.push(Term::Numeric(values));
            continue;
        }
        let columns: u16 = rng.random_range(0..5);
        let codes: Vec<u16> = (0..rows).map(|_| rng.random_range(0..=columns)).collect();
        let coding = [Coding::Steps, Coding::Indicators][rng.random_range(0..2)];
        let by = rng.random_bool(0.2).then_some(values);
        for j in 1..=columns {
            let on = |i: usize| codes[i] == j || coding == Coding::Steps && codes[i] > j;
            let entry = |i| f64::from(on(i)) * by.as_ref().map_or(1.0, |by| by[i]);
            dense.push((0..rows).map(entry).collect());
        }
        terms.push(Term::Factor {
            codes: codes.into(),
            columns: columns.into(),
            coding,
            by,
        });
    }
    let matrix = Mat::from_fn(rows, dense.len(), |i, j| dense[j][i]);
    (Design::new(rows, terms).unwrap(), matrix)
}

fn assert_close(actual: &[f64], expected: &[f64]) {
    assert_eq!(actual.len(), expected.len());
    for (a, e) in actual.iter().zip(expected) {
        assert!((a - e).abs() <= 1e-9 * (1.0 + e.abs()), "{a} is not {e}");
    }
}

fn assert_same(design: &Design, dense: &Mat<f64>, rng: &mut Pcg64Mcg) {
    let coef = random_numbers(rng, dense.ncols());
    let weights = random_numbers(rng, dense.nrows());
    assert_close(&design.times(&coef), &matrix_times(dense, &coef));
    let sums = design.transpose_times(&weights);
    assert_close(&sums, &transpose_times(dense, &weights));
    let gram = design.gram(Some(&weights));
    for j in 0..dense.ncols() {
        let weighted: Vec<f64> = (0..dense.nrows())
            .map(|i| dense[(i, j)] * weights[i])
            .collect();
        assert_close(gram.col_as_slice(j), &transpose_times(dense, &weighted));
    }
    let forms = design.quadratic_forms(&gram);
    for (i, &found) in forms.iter().enumerate().take(20) {
        let row: Vec<f64> = dense.row(i).iter().copied().collect();
        assert_close(&design.row(i), &row);
        let form = crate::numeric::linalg::dot(&row, &matrix_times(&gram, &row));
        assert_close(&[found], &[form]);
    }
}

#[test]
fn products_match_the_dense_matrix_also_after_taking_rows_and_columns() {
    let rng = &mut Pcg64Mcg::seed_from_u64(1);
    for rows in [1, 7, 300, 9000].repeat(10) {
        let (design, dense) = random_design(rng, rows);
        assert_same(&design, &dense, rng);
        let taken: Vec<usize> = (0..50).map(|_| rng.random_range(0..rows)).collect();
        let flags: Vec<bool> = (0..dense.ncols()).map(|_| rng.random_bool(0.6)).collect();
        let kept = positions(&flags);
        let part = Mat::from_fn(50, kept.len(), |i, j| dense[(taken[i], kept[j])]);
        assert_same(&design.select(&flags).take(&taken), &part, rng);
    }
}

#[test]
fn small_factors_share_a_code() {
    let factor = |levels: u16| Term::Factor {
        codes: (0..10_000).map(|i| i % levels).collect::<Vec<_>>().into(),
        columns: levels as usize - 1,
        coding: Coding::Steps,
        by: None,
    };
    let design = Design::new(10_000, vec![factor(3), factor(5), factor(7)]).unwrap();
    assert_eq!(design.packs.len(), 2);
}

#[test]
fn standardising_keeps_the_model() {
    let rng = &mut Pcg64Mcg::seed_from_u64(2);
    for _ in 0..20 {
        let (design, _) = random_design(rng, 40);
        let (standard, scaling) = design.standardized(design.constant_columns());
        let coef = random_numbers(rng, design.columns());
        let given = scaling.to_given(&coef);
        assert_close(&standard.times(&coef), &design.times(&given));
        assert_close(&scaling.to_standard(&given), &coef);
    }
}

#[test]
fn the_later_of_two_equal_columns_is_aliased() {
    let x = Term::Numeric(Arc::new(vec![0.1, 0.7, 0.3, 0.9]));
    let z = Term::Numeric(Arc::new(vec![1.0, 0.0, 5.0, 2.0]));
    let design = Design::new(4, vec![Term::Intercept, x.clone(), x, z]).unwrap();
    let aliased = aliased_columns(&design.gram(None)).unwrap();
    assert_eq!(aliased, [false, false, true, false]);
}
