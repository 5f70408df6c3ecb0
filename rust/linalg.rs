//! Vector kernels, and the one factorisation that faer lacks: Cholesky that skips aliased columns.

use faer::linalg::solvers::{Llt, Solve};
use faer::{ColMut, Mat, Side};

/// Independent partial sums: enough to fill the vector units, and the same on every machine.
pub const LANES: usize = 8;

/// Compiles its body for each vector width and runs the widest that this processor has.
#[macro_export]
macro_rules! vectorized {
    ($body:expr) => {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || $body,
        )
    };
}

/// The sum of `term(a[i], b[i])`.
#[inline(always)]
pub fn sum_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let (a_blocks, a_rest) = a.as_chunks::<LANES>();
    let (b_blocks, b_rest) = b[..a.len()].as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
    sums.iter().sum::<f64>() + rest
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    vectorized!(sum_pairs(a, b, |a, b| a * b))
}

pub fn sum(values: &[f64]) -> f64 {
    vectorized!(sum_pairs(values, values, |value, _| value))
}

/// `out += scale * values`.
pub fn add_scaled(out: &mut [f64], scale: f64, values: &[f64]) {
    vectorized!(for (out, value) in out.iter_mut().zip(values) {
        *out += scale * value;
    })
}

/// The sum, in order, of vectors of length `len`.
pub fn add_up(len: usize, parts: impl IntoIterator<Item = impl AsRef<[f64]>>) -> Vec<f64> {
    let mut total = vec![0.0; len];
    for part in parts {
        add_scaled(&mut total, 1.0, part.as_ref());
    }
    total
}

pub fn largest_magnitude(values: &[f64]) -> f64 {
    // Non-negative floats order as their bits do, and integer maxima vectorise.
    let bits = vectorized!(values.iter().fold(0, |top, v| v.abs().to_bits().max(top)));
    f64::from_bits(bits)
}

pub fn matrix_times(matrix: &Mat<f64>, vector: &[f64]) -> Vec<f64> {
    let mut product = vec![0.0; matrix.nrows()];
    for (column, &scale) in vector.iter().enumerate() {
        if scale != 0.0 {
            add_scaled(&mut product, scale, matrix.col_as_slice(column));
        }
    }
    product
}

pub fn transpose_times(matrix: &Mat<f64>, vector: &[f64]) -> Vec<f64> {
    (0..matrix.ncols())
        .map(|column| dot(matrix.col_as_slice(column), vector))
        .collect()
}

/// The rows and columns `kept` of a square matrix.
pub fn submatrix(matrix: &Mat<f64>, kept: &[usize]) -> Mat<f64> {
    Mat::from_fn(kept.len(), kept.len(), |i, j| matrix[(kept[i], kept[j])])
}

/// The positions that hold `true`.
pub fn positions(flags: &[bool]) -> Vec<usize> {
    (0..flags.len()).filter(|&index| flags[index]).collect()
}

pub fn gather<T: Copy>(values: &[T], at: &[usize]) -> Vec<T> {
    at.iter().map(|&index| values[index]).collect()
}

/// A vector of `len` zeros with `values` written at `at`.
pub fn scatter(values: &[f64], at: &[usize], len: usize) -> Vec<f64> {
    let mut full = vec![0.0; len];
    for (&index, &value) in at.iter().zip(values) {
        full[index] = value;
    }
    full
}

/// The index of the least item by which the weights add up to `needed`, or else of the greatest.
///
/// Moves the lesser items in front of it, in linear time.
pub fn select_by_weight<T>(
    items: &mut [T],
    mut needed: f64,
    value_and_weight: impl Fn(&T) -> (f64, f64),
) -> usize {
    let value = |item: &T| value_and_weight(item).0;
    let weight = |item: &T| value_and_weight(item).1;
    let (mut low, mut high) = (0, items.len());
    while high - low > 1 {
        let half = (high - low) / 2;
        items[low..high].select_nth_unstable_by(half, |a, b| value(a).total_cmp(&value(b)));
        let lesser: f64 = items[low..low + half].iter().map(weight).sum();
        if lesser >= needed {
            high = low + half;
        } else {
            needed -= lesser;
            low += half;
        }
    }
    low
}

/// The power of two that brings `magnitude` near 1. Scaling by it rounds nothing.
pub fn unit_scale(magnitude: f64) -> f64 {
    if magnitude > 0.0 && magnitude.is_finite() {
        (-magnitude.log2().round().clamp(-1000.0, 1000.0)).exp2()
    } else {
        1.0
    }
}

/// Factors a Gram matrix, with a ridge that keeps directions lost to rounding from moving.
pub fn cholesky(mut gram: Mat<f64>) -> crate::Result<Llt<f64>> {
    for ridge in [1e-14, 1e-11, 1e-7] {
        for j in 0..gram.ncols() {
            gram[(j, j)] += ridge * gram[(j, j)] + 1e-200;
        }
        if let Ok(factor) = gram.llt(Side::Lower) {
            return Ok(factor);
        }
    }
    Err(crate::Error::Numerical(
        "the predictors are too nearly collinear to fit".into(),
    ))
}

pub fn solved(factor: &Llt<f64>, mut right_side: Vec<f64>) -> Vec<f64> {
    factor.solve_in_place(ColMut::from_slice_mut(&mut right_side));
    right_side
}

/// A column is aliased when the earlier ones leave less than this share of its sum of squares.
const ALIASED_SHARE: f64 = 1e-12;

/// Which columns of a Gram matrix are combinations of earlier ones.
pub fn aliased_columns(gram: &Mat<f64>) -> crate::Result<Vec<bool>> {
    let size = gram.ncols();
    let clearly_independent =
        |factor: faer::MatRef<f64>| (0..size).all(|j| factor[(j, j)].powi(2) > 1e-6 * gram[(j, j)]);
    let mut aliased = vec![false; size];
    if (gram.llt(Side::Lower)).is_ok_and(|cholesky| clearly_independent(cholesky.L())) {
        return Ok(aliased);
    }
    // Each column of the factor so far, with the position of its pivot.
    let mut factor: Vec<(usize, Vec<f64>)> = Vec::new();
    for j in 0..size {
        crate::threads::checkpoint()?;
        let mut column = gram.col_as_slice(j).to_vec();
        for (_, earlier) in &factor {
            add_scaled(&mut column[j..], -earlier[j], &earlier[j..]);
        }
        // The pivot's rounding grows with the multiples of earlier columns that cancel in it.
        let (mut multiples, mut cancelled) = (vec![0.0; j], 0.0);
        for (k, earlier) in factor.iter().rev() {
            multiples[*k] = (earlier[j] - dot(&multiples[*k..], &earlier[*k..j])) / earlier[*k];
            cancelled += multiples[*k].powi(2) * gram[(*k, *k)];
        }
        if column[j] > ALIASED_SHARE * gram[(j, j)] + 1e-14 * cancelled {
            let root = column[j].sqrt();
            factor.push((j, column.iter().map(|value| value / root).collect()));
        } else {
            aliased[j] = true;
        }
    }
    Ok(aliased)
}

/// Visits the positions where `test` holds: a vector pass flags them, and a scalar one reads them.
#[inline(always)]
pub fn for_flagged(
    a: &[f64],
    b: &[f64],
    test: impl Fn(f64, f64) -> bool,
    mut visit: impl FnMut(usize),
) {
    vectorized!(
        for (block, (a, b)) in a.chunks(64).zip(b.chunks(64)).enumerate() {
            let pairs = a.iter().zip(b).enumerate();
            let mut flags = pairs.fold(0u64, |flags, (i, (&a, &b))| {
                flags | u64::from(test(a, b)) << i
            });
            while flags != 0 {
                visit(64 * block + flags.trailing_zeros() as usize);
                flags &= flags - 1;
            }
        }
    )
}
