//! Vector and matrix kernels. They add in a fixed order, whatever the processor's vector width.

use std::ops::Range;

use faer::{Mat, MatRef};

use super::threads::CHUNK;

/// Independent partial sums: enough to fill the vector units, and the same on every machine.
pub const LANES: usize = 8;

/// Compiles its body for each vector width and runs the widest that this processor has.
#[macro_export]
macro_rules! vectorized {
    ($body:expr) => {
        $crate::numeric::linalg::widest(
            #[inline(always)]
            || $body,
        )
    };
}

/// Runs `body` with the widest vector instructions. It must be passed as `FnOnce`: any other
/// closure is called through a shim, which is compiled for the narrowest.
#[inline(always)]
pub fn widest<R>(body: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(body)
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

/// The weights of these rows, of which there are at most [`CHUNK`]. No weights means weights of 1.
pub fn weights_in(weights: Option<&[f64]>, rows: Range<usize>) -> &[f64] {
    static ONES: [f64; CHUNK] = [1.0; CHUNK];
    weights.map_or(&ONES[..rows.len()], |all| &all[rows])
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

/// The least and the greatest value, or NaN for both if any is NaN.
pub fn range(values: &[f64]) -> (f64, f64) {
    // Keys in the order of `total_cmp`, with NaN at both ends. The compiler can vectorise these.
    let key = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
    let (low, high) = vectorized!({
        let (mut low, mut high) = (i64::MAX, i64::MIN);
        for x in values {
            let x = key(x.to_bits() as i64);
            (low, high) = (low.min(x), high.max(x));
        }
        (low, high)
    });
    match [low, high].map(|x| f64::from_bits(key(x) as u64)) {
        _ if values.is_empty() => (f64::INFINITY, f64::NEG_INFINITY),
        [low, high] if low <= high => (low, high),
        _ => (f64::NAN, f64::NAN),
    }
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

pub fn from_columns(rows: usize, columns: impl IntoIterator<Item = Vec<f64>>) -> Mat<f64> {
    let columns: Vec<Vec<f64>> = columns.into_iter().collect();
    Mat::from_fn(rows, columns.len(), |i, j| columns[j][i])
}

/// `Σ w·a·b`. No weights means weights of 1.
pub fn weighted_dot(a: &[f64], b: &[f64], weights: Option<&[f64]>) -> f64 {
    match weights {
        None => dot(a, b),
        Some(weights) => (a.iter().zip(b).zip(weights).map(|((a, b), w)| w * a * b)).sum(),
    }
}

/// The weighted mean. A second pass corrects the rounding of the first, so a constant's is exact.
pub fn mean(values: &[f64], weights: Option<&[f64]>) -> f64 {
    let total = weights.map_or(values.len() as f64, sum);
    let rough = weights.map_or_else(|| sum(values), |weights| dot(values, weights)) / total;
    let deviations = values.iter().map(|value| value - rough);
    let correction: f64 = match weights {
        None => deviations.sum(),
        Some(weights) => deviations.zip(weights).map(|(d, w)| w * d).sum(),
    };
    rough + correction / total
}

pub fn some_rows(matrix: MatRef<f64>, rows: &[usize]) -> Mat<f64> {
    Mat::from_fn(rows.len(), matrix.ncols(), |i, j| matrix[(rows[i], j)])
}

/// The columns of all these matrices, in order, as one.
pub fn side_by_side<'a>(rows: usize, matrices: impl IntoIterator<Item = &'a Mat<f64>>) -> Mat<f64> {
    let columns =
        |matrix: &'a Mat<f64>| (0..matrix.ncols()).map(|k| matrix.col_as_slice(k).to_vec());
    from_columns(rows, matrices.into_iter().flat_map(columns))
}

/// The rows and columns `kept` of a square matrix.
pub fn submatrix(matrix: &Mat<f64>, kept: &[usize]) -> Mat<f64> {
    Mat::from_fn(kept.len(), kept.len(), |i, j| matrix[(kept[i], kept[j])])
}

/// The positions that hold `true`.
pub fn positions(flags: &[bool]) -> Vec<usize> {
    (0..flags.len()).filter(|&index| flags[index]).collect()
}

/// The values at these indices.
pub fn gather<T: Copy>(values: &[T], indices: &[usize]) -> Vec<T> {
    indices.iter().map(|&index| values[index]).collect()
}

/// A vector of `len` zeros with `values` written at these indices.
pub fn scatter(values: &[f64], indices: &[usize], len: usize) -> Vec<f64> {
    let mut full = vec![0.0; len];
    for (&index, &value) in indices.iter().zip(values) {
        full[index] = value;
    }
    full
}

/// The power of two that brings `magnitude` near 1. Scaling by it rounds nothing.
pub fn unit_scale(magnitude: f64) -> f64 {
    if magnitude > 0.0 && magnitude.is_finite() {
        (-magnitude.log2().round().clamp(-1000.0, 1000.0)).exp2()
    } else {
        1.0
    }
}

/// Visits each `i` for which `test(a[i], b[i])` holds. The tests are vectorised, 64 at a time, so
/// this is faster than a filter where few hold.
#[inline(always)]
pub fn for_flagged<T: Copy>(
    a: &[T],
    b: &[T],
    test: impl Fn(T, T) -> bool,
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
