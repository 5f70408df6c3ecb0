//! Another package's estimate of some steps, as a least-squares problem that every stage can work on.
//!
//! With the estimate Z and the information H = R'R, the loss to second order is that of the rows R
//! with the response RZ. One more row has no predictors and a residual of 1. Its frequency weight
//! brings the number of rows to N, and makes the residual variance 1.
//!
//! Under a design the covariance may be singular. So the search uses the model's own H, scaled to
//! agree with it on the predictor that the design inflates least, and the design's test then
//! confirms.

use std::sync::Arc;

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Scale, Side};

use super::Regression;
use crate::design::{Column, Table, TermPlan};
use crate::error::require;
use crate::inference::{Covariance, with_meat};
use crate::note::Se;
use crate::numeric::linalg::{from_columns, matrix_times};
use crate::sample::{Frame, KnownNoise, Sample, Sampling};
use crate::{Note, Result};

/// A row of counts may stand for many. With fewer rows than this for each column, the search would
/// distrust an estimate that is sound.
const LEAST_ROWS_PER_COLUMN: f64 = 4.0;

pub struct Foreign {
    pub coef: Vec<f64>,
    pub covariance: Mat<f64>,
    /// The inverse information, up to a factor. Under a design, the covariance may be singular.
    pub inverse: Mat<f64>,
    pub df: f64,
    /// The rows, or the events.
    pub size: f64,
}

impl Foreign {
    /// Each term is a factor with `groups`, and has a coefficient for each group but the first.
    pub fn frame(&self, mut terms: Vec<TermPlan>) -> Result<Frame> {
        let groups: Vec<Vec<u16>> = terms.iter().flat_map(|x| x.groups.clone()).collect();
        let width = |codes: &Vec<u16>| codes.last().map_or(0, |&last| usize::from(last));
        let (widths, count): (Vec<_>, _) = (groups.iter().map(width).collect(), self.coef.len());
        let shapes = [self.covariance.shape(), self.inverse.shape()];
        require(
            widths.iter().sum::<usize>() == count && shapes == [(count, count); 2],
            "the estimates do not match their terms",
        )?;
        let inverse = &self.inverse * Scale(self.least_design_effect(&widths));
        let factor = |matrix: Mat<f64>| matrix.llt(Side::Lower).map_err(|_| Note::Collinear);
        let mut rows = factor(factor(inverse)?.inverse())?
            .L()
            .transpose()
            .to_owned();
        rows.resize_with(count + 1, count, |_, _| 0.0);

        // A step that was merged has a column of zeros, which the term's groups then leave out.
        let mut own = (0..count).map(|j| rows.col_as_slice(j).to_vec());
        let mut columns = Vec::new();
        for (plan, codes) in terms.iter_mut().zip(&groups) {
            let column = |pair: &[u16]| (pair[0] != pair[1]).then(|| own.next()).flatten();
            let steps = codes.windows(2).map(column);
            let steps = steps.map(|x| Arc::new(x.unwrap_or_else(|| vec![0.0; count + 1])));
            plan.predictors = vec![columns.len()];
            columns.push(Column::Basis(steps.collect()));
        }
        let table = Table {
            rows: count + 1,
            columns,
            terms,
        };
        let (mut response, mut weights) = (matrix_times(&rows, &self.coef), vec![1.0; count + 1]);
        response[count] = 1.0;
        weights[count] = self.size.max(LEAST_ROWS_PER_COLUMN * count as f64) - count as f64;
        let sampling = Sampling::new(count + 1, Some(weights.into()), true, None, None)?;
        Ok(Frame {
            sample: Sample::new(table.design()?, response, sampling)?,
            table,
            has_intercept: false,
            noise: Some(Arc::new(KnownNoise {
                covariance: &rows * &self.covariance * rows.transpose(),
                df: self.df,
            })),
        })
    }

    /// The least of the terms' mean ratios of variance to inverse information. So scaled, the
    /// information makes the search too strict with no term, and the design's test does the rest.
    fn least_design_effect(&self, widths: &[usize]) -> f64 {
        let mut ratios =
            (0..self.coef.len()).map(|j| self.covariance[(j, j)] / self.inverse[(j, j)]);
        let mean = |&width: &usize| ratios.by_ref().take(width).sum::<f64>() / width as f64;
        widths.iter().map(mean).fold(f64::INFINITY, f64::min)
    }
}

/// The covariance that a least-squares fit has from its response's.
pub(super) fn covariance(fit: &Regression, noise: &KnownNoise) -> Result<Covariance> {
    let (projection, design) = (fit.projection()?, &fit.frame.sample.design);
    let bread = projection.root();
    let basis = (0..bread.ncols()).map(|k| design.times(bread.col_as_slice(k)));
    let basis = from_columns(design.rows(), basis);
    let root = with_meat(
        projection,
        &(basis.transpose() * &noise.covariance * &basis),
    )?;
    let method = Note::Errors {
        se: Se::Robust,
        clusters: None,
        lags: None,
        draws: None,
        spread: false,
    };
    Ok(Covariance {
        bread: Some(bread),
        ..Covariance::new(root, noise.df, method)
    })
}
