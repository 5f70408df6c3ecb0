//! Projection onto the columns of a weighted design: all that needs no response.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use faer::Mat;

use super::extended;
use super::factorize::{Factor, Route, Tolerance, factorize};
use crate::Result;
use crate::design::{Design, Scaling};
use crate::numeric::linalg::{add_scaled, from_columns, matrix_times, sum, transpose_times};
use crate::numeric::threads::{self, checkpoint};

/// Up to this many rows times squared columns, extended precision takes a few milliseconds.
const SMALL: usize = 500_000;

/// The factorisation `X'WX = R'R` of the `standard` design, which is the `given` one standardised.
pub struct Projection {
    pub(crate) given: Design,
    pub(crate) standard: Design,
    pub(crate) scaling: Scaling,
    pub(crate) factor: Factor,
    pub(crate) tolerance: Tolerance,
    weights: Option<Arc<Vec<f64>>>,
    has_ridge: bool,
    variances: OnceLock<Vec<f64>>,
}

impl Projection {
    /// Factorises `X'WX`. Of columns that depend on each other, the last is aliased.
    pub fn new(design: &Design, weights: Option<Arc<Vec<f64>>>) -> Result<Self> {
        Self::restrained(design, weights, &[], &[])
    }

    /// As [`Self::new`], for a fit from another solver. `dropped` flags the columns that its rule
    /// aliased, and `ridge` is added to the diagonal of `X'WX`. Each is by column, or empty.
    pub fn restrained(
        design: &Design,
        weights: Option<Arc<Vec<f64>>>,
        dropped: &[bool],
        ridge: &[f64],
    ) -> Result<Self> {
        Self::centred_on(design.constant_columns(), design, weights, dropped, ridge)
    }

    fn centred_on(
        constant: Range<usize>,
        design: &Design,
        weights: Option<Arc<Vec<f64>>>,
        dropped: &[bool],
        ridge: &[f64],
    ) -> Result<Self> {
        let row_weights = weights.as_deref().map(Vec::as_slice);
        let (standard, scaling) = design.standardized(constant.clone());
        let mut gram = standard.gram(row_weights);
        let scaled: Vec<f64> = (ridge.iter().zip(&scaling.scale))
            .map(|(ridge, scale)| ridge * scale * scale)
            .collect();
        (scaled.iter().enumerate()).for_each(|(j, ridge)| gram[(j, j)] += ridge);
        let total_weight = row_weights.map_or(design.rows() as f64, sum);
        let tolerance = Tolerance::new(&gram, &scaling, total_weight);
        let factor = factorize(&standard, row_weights, &gram, &tolerance, dropped, &scaled)?;
        // Centring is undone through the constant's columns, so none of them may be lost.
        let lost = |j: usize| gram[(j, j)] > 0.0 && !factor.kept.contains(&j);
        if constant.into_iter().any(lost) {
            return Self::centred_on(0..0, design, weights, dropped, ridge);
        }
        Ok(Self {
            given: design.clone(),
            standard,
            scaling,
            factor,
            tolerance,
            weights,
            has_ridge: !ridge.is_empty(),
            variances: OnceLock::new(),
        })
    }

    pub fn route(&self) -> Route {
        self.factor.route
    }

    pub fn rank(&self) -> usize {
        self.factor.kept.len()
    }

    pub fn rows(&self) -> usize {
        self.given.rows()
    }

    pub fn aliased(&self) -> Vec<bool> {
        let is_kept = |j| self.factor.kept.binary_search(&j).is_ok();
        (0..self.given.columns()).map(|j| !is_kept(j)).collect()
    }

    /// The dropped columns that are not exact combinations of earlier ones.
    pub fn nearly_aliased(&self) -> &[usize] {
        &self.factor.nearly_aliased
    }

    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref().map(Vec::as_slice)
    }

    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    pub(crate) fn shared_weights(&self) -> Option<Arc<Vec<f64>>> {
        self.weights.clone()
    }

    /// Each value times its row's weight.
    pub(crate) fn weighted<'a>(&self, values: &'a [f64]) -> Cow<'a, [f64]> {
        self.weights().map_or(values.into(), |weights| {
            values.iter().zip(weights).map(|(v, w)| v * w).collect()
        })
    }

    /// Whether refinement in extended precision is cheap enough to be done always.
    pub(crate) fn is_small(&self) -> bool {
        self.rows() * self.given.columns().pow(2) <= SMALL
    }

    /// The coordinates of `values` in the orthonormal basis `XR⁻¹`.
    pub(crate) fn coordinates(&self, values: &[f64]) -> Vec<f64> {
        let sums = self.standard.transpose_times(&self.weighted(values));
        transpose_times(&self.factor.inverse, &sums)
    }

    /// Replaces `values` by their residuals, and returns their standardised coefficients.
    pub(crate) fn sweep(&self, values: &mut [f64]) -> Vec<f64> {
        let mut total = vec![0.0; self.given.columns()];
        // The second round is iterative refinement.
        for _ in 0..2 {
            let coef = matrix_times(&self.factor.inverse, &self.coordinates(values));
            let predictor = self.standard.predictor(&coef);
            threads::fill_chunks(values, self.standard.work_per_row(), |start, chunk| {
                let mut fitted = vec![0.0; chunk.len()];
                predictor.fill(start, &mut fitted);
                add_scaled(chunk, -1.0, &fitted);
            });
            add_scaled(&mut total, 1.0, &coef);
        }
        total
    }

    /// The least-squares coefficients of `values`, 0 where aliased, and their residuals.
    pub fn regress(&self, mut values: Vec<f64>) -> (Vec<f64>, Vec<f64>) {
        (self.coef_to_given(&self.sweep(&mut values)), values)
    }

    /// Coefficients of the standardised columns as those of the given ones, 0 where aliased.
    pub(crate) fn coef_to_given(&self, standard: &[f64]) -> Vec<f64> {
        let mut given = self.scaling.to_given(standard);
        for j in self.scaling.constant.clone() {
            if self.factor.kept.binary_search(&j).is_err() {
                given[j] = 0.0;
            }
        }
        given
    }

    /// The root of a covariance on the standardised columns as one on the given columns.
    pub(crate) fn root_to_given(&self, standard: &Mat<f64>) -> Mat<f64> {
        let column = |k| self.coef_to_given(standard.col_as_slice(k));
        from_columns(standard.nrows(), (0..standard.ncols()).map(column))
    }

    /// A root `L` with `LL' = (X'WX)⁻¹`, on the given columns.
    pub fn root(&self) -> Mat<f64> {
        let root = self.root_to_given(&self.factor.inverse);
        match self.is_small() && !self.has_ridge {
            true => extended::refine_root(self, root),
            false => root,
        }
    }

    /// The null space of the design, as columns `v`. `x'β` is not estimable if some `|x'v| > 1`.
    pub fn dependencies(&self) -> Mat<f64> {
        let standard = &self.factor.dependencies;
        let column = |k| self.scaling.to_given(standard.col_as_slice(k));
        from_columns(standard.nrows(), (0..standard.ncols()).map(column))
    }

    /// `x'(X'WX)⁻¹x` for every row. Times the row's weight, this is its leverage.
    pub fn variances(&self) -> Result<&[f64]> {
        if let Some(known) = self.variances.get() {
            return Ok(known);
        }
        let inverse = &self.factor.inverse;
        let variances = match self.route() {
            Route::Cholesky => (self.standard).quadratic_forms(&(inverse * inverse.transpose())),
            Route::Qr => squared_norms(&self.standard, inverse)?,
        };
        Ok(self.variances.get_or_init(|| variances))
    }

    /// The largest of [`Self::variances`] among the rows of positive weight. A prediction at an `x`
    /// with a larger one is an extrapolation.
    pub fn largest_variance(&self) -> Result<f64> {
        let rows = self.variances()?.iter().enumerate();
        let counted = rows.filter(|&(row, _)| self.weight(row) > 0.0);
        Ok(counted.fold(0.0, |top, (_, &variance)| variance.max(top)))
    }
}

/// `|L'x|²` for every row `x`: the variances of the fitted values, if `L` is a covariance's root.
pub fn squared_norms(design: &Design, root: &Mat<f64>) -> Result<Vec<f64>> {
    let mut norms = vec![0.0; design.rows()];
    for k in 0..root.ncols() {
        checkpoint()?;
        let predictor = design.predictor(root.col_as_slice(k));
        threads::fill_chunks(&mut norms, design.work_per_row(), |start, chunk| {
            let mut fitted = vec![0.0; chunk.len()];
            predictor.fill(start, &mut fitted);
            for (norm, value) in chunk.iter_mut().zip(fitted) {
                *norm += value * value;
            }
        });
    }
    Ok(norms)
}
