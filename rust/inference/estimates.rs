//! What one fit says of every model that leaves some of its columns out, without a pass over rows.
//!
//! With the estimate `Z` and the inverse information `Σ`, the model without the columns `A` has the
//! coefficients `Z − Σ_·A Σ_AA⁻¹ Z_A`, to second order. Nothing inverts the covariance, which under a
//! design may be singular.
//!
//! A *statistic* is a row vector: a value, followed by its row of the covariance's root. So any
//! linear combination of statistics is again one, and carries its own standard error.

use faer::{Mat, MatRef, Row, RowRef};

use super::Covariance;
use super::pooling::Freedom;
use crate::Result;
use crate::numeric::factor::inverse_on;
use crate::numeric::linalg::{add_scaled, dot, some_rows, submatrix};
use crate::numeric::tails::f_tail;

pub fn standard_error(statistic: RowRef<f64>) -> f64 {
    statistic.get(1..).norm_l2()
}

pub fn z(statistic: RowRef<f64>) -> f64 {
    statistic[0] / standard_error(statistic)
}

pub struct Estimates {
    /// One statistic for each coefficient.
    pub statistics: Mat<f64>,
    /// `Σ`, up to a factor.
    pub inverse: Mat<f64>,
    pub freedom: Freedom,
}

impl Estimates {
    /// `bread` is the root of `Σ`.
    pub fn new(coef: &[f64], covariance: &Covariance, bread: &Mat<f64>) -> Self {
        let (centres, root) = (covariance.centres(coef), covariance.root());
        Self {
            statistics: Mat::from_fn(centres.len(), root.ncols() + 1, |j, k| match k {
                0 => centres[j],
                _ => root[(j, k - 1)],
            }),
            inverse: bread * bread.transpose(),
            freedom: covariance.freedom(),
        }
    }

    pub fn coef(&self) -> &[f64] {
        self.statistics.col_as_slice(0)
    }

    pub fn root(&self) -> MatRef<'_, f64> {
        self.statistics.get(.., 1..)
    }

    /// The statistic of a contrast, which is given as some columns with their weights.
    pub fn contrast(&self, weights: &[(usize, f64)]) -> Row<f64> {
        Row::from_fn(self.statistics.ncols(), |k| {
            let terms = weights.iter().map(|&(j, by)| by * self.statistics[(j, k)]);
            terms.sum()
        })
    }

    /// Becomes the estimates of the model in which this contrast is zero.
    pub fn impose(&mut self, contrast: &[(usize, f64)]) {
        let mut direction = vec![0.0; self.inverse.nrows()];
        for &(j, by) in contrast {
            add_scaled(&mut direction, by, self.inverse.col_as_slice(j));
        }
        let value = |column: &[f64]| contrast.iter().map(|&(j, by)| by * column[j]).sum::<f64>();
        let variance = value(&direction);
        for matrix in [&mut self.statistics, &mut self.inverse] {
            for k in 0..matrix.ncols() {
                let column = matrix.col_as_slice_mut(k);
                add_scaled(column, -value(column) / variance, &direction);
            }
        }
    }

    pub fn without(&self, absent: Vec<usize>) -> Result<Restricted<'_>> {
        let information = inverse_on(&self.inverse, &absent)?;
        Ok(Restricted {
            scores: &information * some_rows(self.statistics.as_ref(), &absent),
            full: self,
            absent,
            information,
        })
    }
}

/// The model without the `absent` columns. A *place* is a position among those.
pub struct Restricted<'a> {
    full: &'a Estimates,
    pub absent: Vec<usize>,
    /// `Σ_AA⁻¹`: the information on the absent columns, with the others profiled out.
    pub information: Mat<f64>,
    /// Per place, the statistic of that column's score in this model, `Σ_AA⁻¹ Z_A`.
    pub scores: Mat<f64>,
}

impl Restricted<'_> {
    /// `Σ` between these columns and the absent ones.
    fn overlap(&self, columns: &[usize]) -> Mat<f64> {
        Mat::from_fn(columns.len(), self.absent.len(), |i, j| {
            self.full.inverse[(columns[i], self.absent[j])]
        })
    }

    /// The statistics of these columns' coefficients in this model.
    pub fn coefficients(&self, columns: &[usize]) -> Mat<f64> {
        self.projected(columns, &self.full.statistics)
    }

    /// The same, with each column of `values` in place of `Z`.
    pub fn projected(&self, columns: &[usize], values: &Mat<f64>) -> Mat<f64> {
        some_rows(values.as_ref(), columns) - self.overlap(columns) * self.scores_of(values)
    }

    /// The absent columns' scores, with each column of `values` in place of `Z`.
    pub fn scores_of(&self, values: &Mat<f64>) -> Mat<f64> {
        &self.information * some_rows(values.as_ref(), &self.absent)
    }

    /// This model's inverse information on these columns.
    pub fn inverse(&self, columns: &[usize]) -> Mat<f64> {
        let overlap = self.overlap(columns);
        submatrix(&self.full.inverse, columns) - &overlap * &self.information * overlap.transpose()
    }

    /// The p-value for adding the columns at these places.
    pub fn overall_test(&self, places: &[usize]) -> Result<f64> {
        let scores = some_rows(self.scores.as_ref(), places);
        let steps = match places.len() == self.absent.len() {
            true => some_rows(self.full.statistics.as_ref(), &self.absent),
            false => inverse_on(&self.information, places)? * &scores,
        };
        Ok(rao_scott(&scores, &steps, self.full.freedom))
    }

    /// The p-value for adding one equal step at each of these places.
    pub fn trend_test(&self, places: &[usize]) -> f64 {
        let sum = Row::from_fn(self.scores.ncols(), |k| {
            places.iter().map(|&place| self.scores[(place, k)]).sum()
        });
        let df = self.full.freedom.of(sum.get(1..));
        p_value(z(sum.as_ref()).powi(2), 1.0, df)
    }
}

/// The p-value of `scores'·steps`, the fall in deviance from adding some columns, by Rao and Scott's
/// second-order correction. Each row of both is a statistic.
pub fn rao_scott(scores: &Mat<f64>, steps: &Mat<f64>, freedom: Freedom) -> f64 {
    // The eigenvalues of this matrix are the design effects.
    let effects = scores.get(.., 1..) * steps.get(.., 1..).transpose();
    let cells = (0..scores.nrows()).flat_map(|i| (0..scores.nrows()).map(move |j| (i, j)));
    let trace: f64 = effects.diagonal().column_vector().sum();
    let squares = cells.map(|(i, j)| (effects[(i, j)] / trace) * (effects[(j, i)] / trace));
    let squares: f64 = squares.sum();
    let product = |k: usize| dot(scores.col_as_slice(k), steps.col_as_slice(k));
    let between: f64 = (scores.ncols() - freedom.between..scores.ncols())
        .map(product)
        .sum();
    let df = freedom.given(between / trace, 1.0);
    p_value(product(0) / trace, 1.0 / squares, df / squares)
}

/// The tail of an F statistic. NaN for an infinite one, which only shows a standard error of zero.
pub fn p_value(statistic: f64, df: f64, residual_df: f64) -> f64 {
    match statistic.is_finite() {
        true => f_tail(statistic, df, residual_df),
        false => f64::NAN,
    }
}
