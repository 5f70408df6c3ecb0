//! What one fit says of every model that leaves some of its columns out, without a pass over rows.
//!
//! With the estimate `Z` and the inverse curvature `Σ`, the model without the columns `A` has the
//! coefficients `Z − Σ·A Σ_AA⁻¹ Z_A`. Nothing inverts the covariance, which may be singular.

use faer::{Mat, MatRef, Row, RowRef};

use super::Covariance;
use super::pooling::Freedom;
use crate::Result;
use crate::numeric::factor::inverse_on;
use crate::numeric::linalg::{add_scaled, dot, submatrix};
use crate::numeric::tails::f_tail;

pub struct Summary {
    /// Per column, its estimate and then its row of the covariance's root. Any combination of such
    /// rows is a statistic with its own error.
    pub rows: Mat<f64>,
    /// `Σ`, up to a factor.
    pub inverse: Mat<f64>,
    pub freedom: Freedom,
}

pub fn error(statistic: RowRef<f64>) -> f64 {
    statistic.get(1..).norm_l2()
}

pub fn z(statistic: RowRef<f64>) -> f64 {
    statistic[0] / error(statistic)
}

pub fn some_rows(matrix: MatRef<f64>, rows: &[usize]) -> Mat<f64> {
    Mat::from_fn(rows.len(), matrix.ncols(), |i, j| matrix[(rows[i], j)])
}

/// The model without the `absent` columns. A *place* is a position among those.
pub struct Restricted<'a> {
    summary: &'a Summary,
    pub absent: Vec<usize>,
    /// `Σ_AA⁻¹`.
    pub curvature: Mat<f64>,
    /// Per place, the score on that column.
    pub scores: Mat<f64>,
}

impl Summary {
    /// `curvature` is the root of `Σ`.
    pub fn of(coef: &[f64], covariance: &Covariance, curvature: &Mat<f64>) -> Self {
        let (centres, root) = (covariance.centres(coef), &covariance.root);
        Self {
            rows: Mat::from_fn(centres.len(), root.ncols() + 1, |j, k| match k {
                0 => centres[j],
                _ => root[(j, k - 1)],
            }),
            inverse: curvature * curvature.transpose(),
            freedom: covariance.freedom(),
        }
    }

    /// A contrast is some columns with their weights.
    pub fn statistic(&self, contrast: &[(usize, f64)]) -> Row<f64> {
        Row::from_fn(self.rows.ncols(), |k| {
            contrast.iter().map(|&(j, by)| by * self.rows[(j, k)]).sum()
        })
    }

    /// Becomes the summary of the model in which this contrast is zero.
    pub fn impose(&mut self, contrast: &[(usize, f64)]) {
        let mut along = vec![0.0; self.inverse.nrows()];
        contrast
            .iter()
            .for_each(|&(j, by)| add_scaled(&mut along, by, self.inverse.col_as_slice(j)));
        let own = |column: &[f64]| contrast.iter().map(|&(j, by)| by * column[j]).sum::<f64>();
        let variance = own(&along);
        for matrix in [&mut self.rows, &mut self.inverse] {
            for k in 0..matrix.ncols() {
                let column = matrix.col_as_slice_mut(k);
                add_scaled(column, -own(column) / variance, &along);
            }
        }
    }

    pub fn without(&self, absent: Vec<usize>) -> Result<Restricted<'_>> {
        let curvature = inverse_on(&self.inverse, &absent)?;
        let scores = &curvature * some_rows(self.rows.as_ref(), &absent);
        Ok(Restricted {
            summary: self,
            absent,
            curvature,
            scores,
        })
    }
}

impl Restricted<'_> {
    /// How far each of these columns moves with the score on each place.
    fn overlap(&self, columns: &[usize]) -> Mat<f64> {
        let inverse = &self.summary.inverse;
        Mat::from_fn(columns.len(), self.absent.len(), |i, j| {
            inverse[(columns[i], self.absent[j])]
        })
    }

    /// The coefficients of these columns.
    pub fn coefficients(&self, columns: &[usize]) -> Mat<f64> {
        self.projected(columns, &self.summary.rows)
    }

    /// The same for other `values` in place of the summary's rows.
    pub fn projected(&self, columns: &[usize], values: &Mat<f64>) -> Mat<f64> {
        some_rows(values.as_ref(), columns) - self.overlap(columns) * self.scores_of(values)
    }

    pub fn scores_of(&self, values: &Mat<f64>) -> Mat<f64> {
        &self.curvature * some_rows(values.as_ref(), &self.absent)
    }

    /// This model's inverse curvature on these columns.
    pub fn inverse(&self, columns: &[usize]) -> Mat<f64> {
        let overlap = self.overlap(columns);
        submatrix(&self.summary.inverse, columns) - &overlap * &self.curvature * overlap.transpose()
    }

    /// The p-value for adding the columns at these places.
    pub fn overall(&self, places: &[usize]) -> Result<f64> {
        let scores = some_rows(self.scores.as_ref(), places);
        let steps = match places.len() == self.absent.len() {
            true => some_rows(self.summary.rows.as_ref(), &self.absent),
            false => inverse_on(&self.curvature, places)? * &scores,
        };
        Ok(rao_scott(&scores, &steps, self.summary.freedom))
    }

    /// The p-value for adding one equal step at each of these places.
    pub fn trend(&self, places: &[usize]) -> f64 {
        let width = self.scores.ncols();
        let sum = Row::from_fn(width, |k| {
            places.iter().map(|&place| self.scores[(place, k)]).sum()
        });
        tail(
            z(sum.as_ref()).powi(2),
            1.0,
            self.summary.freedom.of(sum.get(1..)),
        )
    }
}

/// The p-value of `scores'·steps`, the gain from a larger model, by Rao and Scott's second-order
/// correction. Each row of both is a statistic with its error.
pub fn rao_scott(scores: &Mat<f64>, steps: &Mat<f64>, freedom: Freedom) -> f64 {
    let spread = scores.get(.., 1..) * steps.get(.., 1..).transpose();
    let cells = (0..scores.nrows()).flat_map(|i| (0..scores.nrows()).map(move |j| (i, j)));
    let mean: f64 = spread.diagonal().column_vector().sum();
    let squares: f64 = cells
        .map(|(i, j)| (spread[(i, j)] / mean) * (spread[(j, i)] / mean))
        .sum();
    let statistic = dot(scores.col_as_slice(0), steps.col_as_slice(0)) / mean;
    let between = (freedom.between(scores.ncols())..scores.ncols())
        .map(|k| dot(scores.col_as_slice(k), steps.col_as_slice(k)));
    let df = freedom.given(between.sum::<f64>() / mean, 1.0);
    tail(statistic, 1.0 / squares, df / squares)
}

/// A statistic without any error is no evidence.
pub fn tail(statistic: f64, df: f64, spare: f64) -> f64 {
    if statistic.is_finite() {
        f_tail(statistic, df, spare)
    } else {
        f64::NAN
    }
}
