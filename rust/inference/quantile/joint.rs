//! The covariance of the fits at several quantiles together.

use std::sync::Arc;

use faer::linalg::solvers::Solve;
use faer::{Mat, Scale, Side};

use super::{Inference, Shared, cases};
use crate::error::refuse_unless;
use crate::inference::Covariance;
use crate::inference::summary::some_rows;
use crate::solve::least_squares::Projection;
use crate::{Note, Result};

impl Inference {
    /// The rows of each quantile's covariance in one root that all share. `taus` ascend.
    pub fn joint_roots(&self, taus: &[f64], each: &[&Covariance]) -> Result<Vec<Mat<f64>>> {
        let (mut scores, mut draws) = (Vec::new(), Vec::new());
        for own in each.iter().flat_map(|own| own.shared.as_deref()) {
            match own {
                Shared::Scores(own) => scores.push(&own[..]),
                Shared::Draws(own) => draws.push(self.widen_rows(own)),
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
        // What a sum of scores in the orthonormal basis does to the estimate.
        let influence = |own: &Covariance| {
            let curvature = own.curvature.as_ref().expect("a sandwich has one");
            curvature
                * basis
                    .solve(some_rows(curvature.as_ref(), &self.columns))
                    .transpose()
        };
        if !scores.is_empty() {
            let meat = projection.meat_root(&scores, sample.sampling.dependence())?;
            let root =
                |(at, own): (usize, &&Covariance)| influence(own) * meat.subrows(at * size, size);
            return Ok(each.iter().enumerate().map(root).collect());
        }
        // Independent rows' scores correlate across quantiles as a Brownian bridge does.
        let odds = |at: usize| taus[at] / (1.0 - taus[at]);
        let bridge = Mat::from_fn(taus.len(), taus.len(), |a, b| {
            (odds(a.min(b)) / odds(a.max(b))).sqrt()
        });
        let bridge = bridge.llt(Side::Lower).map_err(|_| Note::Collinear)?;
        let root = |(at, own): (usize, &&Covariance)| {
            let alone = influence(own);
            let alone = &alone * Scale(own.root.norm_l2() / alone.norm_l2());
            bridge.L().subrows(at, 1).kron(alone)
        };
        Ok(each.iter().enumerate().map(root).collect())
    }
}
