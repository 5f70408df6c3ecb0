//! The covariance of the fits at several quantiles together.

use std::sync::Arc;

use faer::linalg::solvers::Solve;
use faer::{Mat, Scale, Side};

use super::{Errors, Inference, Influence, cases};
use crate::error::refuse_unless;
use crate::inference::sandwich::{LinearScores, root_of};
use crate::numeric::linalg::some_rows;
use crate::solve::least_squares::Projection;
use crate::{Note, Result};

impl Inference {
    /// Each quantile's block of rows in the root of their joint covariance. `taus` ascend.
    pub fn joint_roots(&self, taus: &[f64], each: &[&Errors]) -> Result<Vec<Mat<f64>>> {
        let (mut scores, mut draws) = (Vec::new(), Vec::new());
        for errors in each {
            match &errors.influence {
                Influence::Independent => {}
                Influence::Scores(by_row) => scores.push(&by_row[..]),
                Influence::Draws(root) => draws.push(self.widen_rows(root)),
            }
        }
        if !draws.is_empty() {
            return Ok(draws);
        }
        let (sample, size) = (&self.sample, self.columns.len());
        let squares = (cases(sample).map(|x| x.count * x.weight.powi(2))).collect();
        let projection = Projection::new(&sample.design, Some(Arc::new(squares)))?;
        refuse_unless(projection.rank() == size, Note::Collinear)?;
        let basis = projection.root().partial_piv_lu();
        // The change in one quantile's estimate, per unit of summed score in that basis.
        let influence = |at: usize| {
            let bread = each[at]
                .covariance
                .bread
                .as_ref()
                .expect("a sandwich has one");
            bread
                * basis
                    .solve(some_rows(bread.as_ref(), &self.columns))
                    .transpose()
        };
        if !scores.is_empty() {
            let meat = root_of(&sample.sampling.variance(&LinearScores {
                information: &projection,
                sets: &scores,
            })?)?;
            let root = |at: usize| influence(at) * meat.subrows(at * size, size);
            return Ok((0..taus.len()).map(root).collect());
        }
        // Independent rows' scores correlate across quantiles as a Brownian bridge does.
        let odds = |at: usize| taus[at] / (1.0 - taus[at]);
        let bridge = Mat::from_fn(taus.len(), taus.len(), |a, b| {
            (odds(a.min(b)) / odds(a.max(b))).sqrt()
        });
        let bridge = bridge.llt(Side::Lower).map_err(|_| Note::Collinear)?;
        let root = |at: usize| {
            let alone = influence(at);
            let alone = &alone * Scale(each[at].covariance.within.norm_l2() / alone.norm_l2());
            bridge.L().subrows(at, 1).kron(alone)
        };
        Ok((0..taus.len()).map(root).collect())
    }
}
