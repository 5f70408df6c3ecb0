//! The weighted bootstrap. Unlike resampling, it never loses a rare level, and each draw starts
//! from the full fit.

use faer::Mat;

use super::{Inference, Influence, Roots};
use crate::Result;
use crate::numeric::linalg::add_up;
use crate::numeric::threads;
use crate::sample::spread_apart;
use crate::solve::linear_program::Solver;

impl Inference {
    pub(super) fn bootstrap(&self, draws: usize, seed: u64) -> Result<Roots> {
        let spread = spread_apart(&self.sample).map(|spread| spread.sample);
        let sample = spread.as_ref().unwrap_or(&self.sample);
        let solver = Solver::keeping_rows(sample)?;
        let centre = solver.fit(self.tau, None)?.coef;
        let fits = threads::map_fits(0..draws, sample.rows(), |draw| {
            let reweighted = solver.reweighted(sample.sampling.exponential_factors(seed, draw));
            Ok(reweighted.fit(self.tau, Some(&centre))?.coef)
        })?;
        let (totals, count) = (add_up(centre.len(), &fits), draws as f64);
        let deviation =
            |draw: usize, j: usize| (fits[draw][j] - totals[j] / count) / (count - 1.0).sqrt();
        let deviations = Mat::from_fn(draws, centre.len(), deviation);
        let covariance = deviations.qr().thin_R().transpose().to_owned();
        Ok(Roots {
            covariance,
            bread: None,
            is_spread: spread.is_some(),
            influence: Influence::Draws(deviations.transpose().to_owned()),
        })
    }
}
