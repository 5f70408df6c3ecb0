//! The triangular factor `R` of `X'WX = R'R`, and the columns that earlier ones already explain.
//!
//! Cholesky of the coded Gram matrix costs almost nothing but squares the condition number. Its
//! result is used only where that is shown to be harmless. Otherwise the rows go through QR.

use faer::{Mat, Side};

use crate::Result;
use crate::design::{Design, Scaling};
use crate::numeric::factor::aliased_columns;
use crate::numeric::linalg::{
    add_scaled, dot, from_columns, matrix_times, scatter, submatrix, transpose_times, weighted_dot,
};
use crate::numeric::threads::{self, checkpoint};

/// Cholesky loses about as many digits as the largest uncentred variance inflation has.
const MAX_INFLATION: f64 = 1e6;
/// A column is aliased when the earlier ones leave less than this share of its length.
const ALIASED_SHARE: f64 = 1e-10;
/// A row is outside the design's span if it breaks a dependency by this many times the tolerance.
const CLEAR_BREAK: f64 = 1e3;
const QR_BLOCK: usize = 1024;
const QR_PIECES: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Cholesky,
    Qr,
}

#[derive(Debug, Clone)]
pub(crate) struct Factor {
    pub route: Route,
    /// The columns that are not aliased.
    pub kept: Vec<usize>,
    /// `R`, over the kept columns.
    pub triangle: Mat<f64>,
    /// `R⁻¹`, with a row of zeros for each aliased column.
    pub inverse: Mat<f64>,
    /// Per aliased column, a `v` with `Xv = 0`, scaled so that `|x'v| > 1` is not rounding.
    pub dependencies: Mat<f64>,
    /// The columns that are aliased only because the caller asked to drop them.
    pub nearly_aliased: Vec<usize>,
}

/// Decides whether a combination `Xv` of the columns is zero but for rounding.
pub(crate) struct Tolerance {
    /// The weighted norm of each standardised column.
    lengths: Vec<f64>,
    /// The norms before centring: the data were rounded at that size.
    uncentred: Vec<f64>,
    root_weight: f64,
}

impl Tolerance {
    pub fn new(gram: &Mat<f64>, scaling: &Scaling, total_weight: f64) -> Self {
        let root_weight = total_weight.sqrt();
        let lengths: Vec<f64> = (0..gram.ncols()).map(|j| gram[(j, j)].sqrt()).collect();
        let offset = |j: usize| (scaling.shift[j] * scaling.scale[j]).abs() * root_weight;
        Self {
            uncentred: (0..lengths.len()).map(|j| lengths[j] + offset(j)).collect(),
            lengths,
            root_weight,
        }
    }

    /// A bound on the norm of the error in `Xv` from the rounding of the data.
    pub fn rounding(&self, combination: &[f64]) -> f64 {
        let sizes = combination.iter().zip(&self.uncentred);
        f64::EPSILON * sizes.map(|(v, size)| v.abs() * size).sum::<f64>()
    }

    /// The norm of `Xv` at or below which `column` counts as a combination of the others in `v`.
    fn limit(&self, column: usize, combination: &[f64]) -> f64 {
        let share = ALIASED_SHARE * combination[column].abs() * self.lengths[column];
        share.max(2.0 * self.rounding(combination))
    }

    /// Scales `v` for [`Factor::dependencies`]. `norm` is that of `Xv`, which sets a floor under
    /// the tolerance so that the fitted rows themselves stay within it.
    fn as_dependency(&self, column: usize, combination: &[f64], norm: f64) -> Vec<f64> {
        let limit = self.limit(column, combination).max(norm);
        let per_row = (limit / self.root_weight).max(ALIASED_SHARE);
        (combination.iter().map(|v| v / (CLEAR_BREAK * per_row))).collect()
    }
}

/// `design` is standardised, and `gram` is its `X'WX` plus the ridge, in the same units.
pub(crate) fn factorize(
    design: &Design,
    weights: Option<&[f64]>,
    gram: &Mat<f64>,
    tolerance: &Tolerance,
    dropped: &[bool],
    ridge: &[f64],
) -> Result<Factor> {
    let is_dropped = |j: usize| dropped.get(j) == Some(&true);
    if let Some(factor) = by_cholesky(design, weights, gram, tolerance, &is_dropped)? {
        return Ok(factor);
    }
    let whole = triangle_of_rows(design, weights, ridge)?;
    skip_aliased(&whole, tolerance, &is_dropped)
}

/// The factor from the Gram matrix, or `None` if the columns are too nearly collinear for that.
fn by_cholesky(
    design: &Design,
    weights: Option<&[f64]>,
    gram: &Mat<f64>,
    tolerance: &Tolerance,
    is_dropped: &dyn Fn(usize) -> bool,
) -> Result<Option<Factor>> {
    let (columns, suspect) = (gram.ncols(), aliased_columns(gram)?);
    if (0..columns).any(|j| is_dropped(j) && !suspect[j]) {
        return Ok(None);
    }
    let (suspects, kept): (Vec<usize>, Vec<usize>) = (0..columns).partition(|&j| suspect[j]);
    let Ok(cholesky) = submatrix(gram, &kept).llt(Side::Lower) else {
        return Ok(None);
    };
    let triangle = cholesky.L().transpose().to_owned();
    let mut compact = Mat::identity(kept.len(), kept.len());
    triangle.solve_upper_triangular_in_place(&mut compact);
    let spread_out = |k: usize| scatter(compact.col_as_slice(k), &kept, columns);
    let inverse = from_columns(columns, (0..kept.len()).map(spread_out));
    let sound = kept.iter().enumerate().all(|(k, &j)| {
        gram[(j, j)] * inverse.row(j).squared_norm_l2() <= MAX_INFLATION
            && tolerance.limit(j, inverse.col_as_slice(k)) < 1.0
    });
    if !sound {
        return Ok(None);
    }
    // The Gram matrix cannot tell a dependent column from a nearly dependent one. The rows can.
    let mut dependencies = Vec::new();
    for j in suspects {
        checkpoint()?;
        let mut coordinates = transpose_times(&inverse, gram.col_as_slice(j));
        coordinates[kept.partition_point(|&k| k < j)..].fill(0.0);
        let combination = less_its_fit(j, matrix_times(&inverse, &coordinates));
        if gram[(j, j)] > 0.0 {
            let residual = design.times(&combination);
            if weighted_dot(&residual, &residual, weights).sqrt() > tolerance.limit(j, &combination)
            {
                return Ok(None);
            }
        }
        dependencies.push(tolerance.as_dependency(j, &combination, 0.0));
    }
    Ok(Some(Factor {
        route: Route::Cholesky,
        nearly_aliased: Vec::new(),
        kept,
        triangle,
        inverse,
        dependencies: from_columns(columns, dependencies),
    }))
}

/// `R` of all columns, by QR of the weighted rows. Each thread writes out a block at a time.
fn triangle_of_rows(design: &Design, weights: Option<&[f64]>, ridge: &[f64]) -> Result<Mat<f64>> {
    let (rows, columns) = (design.rows(), design.columns());
    let block_rows = QR_BLOCK.max(columns);
    let absorb = |triangle: &Mat<f64>, block: faer::MatRef<f64>| {
        let mut stacked = Mat::zeros(columns + block.nrows(), columns);
        stacked.subrows_mut(0, columns).copy_from(triangle);
        stacked.subrows_mut(columns, block.nrows()).copy_from(block);
        stacked.qr().thin_R().to_owned()
    };
    let pieces = threads::pieces(rows, block_rows.max(rows.div_ceil(QR_PIECES)));
    let parts = threads::map(pieces, rows * columns * columns, |piece| -> Result<_> {
        let mut triangle = Mat::zeros(columns, columns);
        for block in threads::pieces(piece.len(), block_rows) {
            checkpoint()?;
            let mut written = Mat::zeros(columns, block.len());
            for (k, row) in block.map(|i| piece.start + i).enumerate() {
                let scale = weights.map_or(1.0, |weights| weights[row].sqrt());
                design.add_row(row, scale, written.col_as_slice_mut(k));
            }
            triangle = absorb(&triangle, written.transpose());
        }
        Ok(triangle)
    });
    let parts = parts.into_iter().collect::<Result<Vec<_>>>()?.into_iter();
    let diagonal = |i: usize, j: usize| if i == j { ridge[j].sqrt() } else { 0.0 };
    let of_ridge = (!ridge.is_empty()).then(|| Mat::from_fn(columns, columns, diagonal));
    let whole = parts
        .chain(of_ridge)
        .reduce(|triangle, part| absorb(&triangle, part.as_ref()));
    Ok(whole.unwrap_or_else(|| Mat::zeros(columns, columns)))
}

/// The factor without the aliased columns of the triangle `whole`. Gram-Schmidt takes the columns
/// in order, so of two dependent ones the later is dropped.
fn skip_aliased(
    whole: &Mat<f64>,
    tolerance: &Tolerance,
    is_dropped: &dyn Fn(usize) -> bool,
) -> Result<Factor> {
    let columns = whole.ncols();
    let (mut kept, mut dependencies, mut nearly_aliased) = (Vec::new(), Vec::new(), Vec::new());
    let (mut basis, mut triangle, mut inverse) = (Vec::<Vec<f64>>::new(), Vec::new(), Vec::new());
    for j in 0..columns {
        checkpoint()?;
        let mut residual = whole.col_as_slice(j)[..=j].to_vec();
        let mut coordinates = vec![0.0; columns];
        // The second sweep removes what rounding left in the first.
        for (k, direction) in (0..2).flat_map(|_| basis.iter().enumerate()) {
            let share = dot(direction, &residual);
            add_scaled(&mut residual, -share, direction);
            coordinates[k] += share;
        }
        let mut fit = vec![0.0; columns];
        for (&share, column) in coordinates.iter().zip(&inverse) {
            add_scaled(&mut fit, share, Vec::as_slice(column));
        }
        let (combination, length) = (less_its_fit(j, fit), dot(&residual, &residual).sqrt());
        let explained = length <= tolerance.limit(j, &combination);
        if explained || is_dropped(j) {
            nearly_aliased.extend((!explained).then_some(j));
            dependencies.push(tolerance.as_dependency(j, &combination, length));
            continue;
        }
        coordinates[kept.len()] = length;
        kept.push(j);
        triangle.push(coordinates);
        basis.push(residual.iter().map(|value| value / length).collect());
        inverse.push(combination.iter().map(|value| value / length).collect());
    }
    Ok(Factor {
        route: Route::Qr,
        nearly_aliased,
        triangle: from_columns(kept.len(), triangle),
        kept,
        inverse: from_columns(columns, inverse),
        dependencies: from_columns(columns, dependencies),
    })
}

/// The `v` for which `Xv` is column `j` less its regression, whose coefficients are `fit`.
fn less_its_fit(j: usize, mut fit: Vec<f64>) -> Vec<f64> {
    fit.iter_mut().for_each(|value| *value = -*value);
    fit[j] = 1.0;
    fit
}
