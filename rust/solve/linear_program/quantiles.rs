//! Fits at several quantiles, each started from its neighbour.

use super::{Fit, Solver};
use crate::Result;
use crate::numeric::linalg::add_scaled;
use crate::numeric::quantile::quantiles;
use crate::numeric::threads;
use crate::sample::Sample;

/// From a quantile further away than this, a start is slower than none.
const NEAR: f64 = 0.06;
/// The coefficients' trend in τ is measured over this many fits, which steadies it.
const TREND: usize = 4;
/// Quantiles are fitted in chains that run in parallel. A chain's first fit has no start, so it
/// pays to have few and long ones.
const SHORTEST_CHAIN: usize = 10;
const MOST_CHAINS: usize = 8;

/// A quantile, and the coefficients there.
pub type Known<'a> = (f64, &'a [f64]);

impl Solver {
    /// The unpenalised fits at ascending `taus`. The chains do not depend on the number of threads.
    pub fn fit_many(&self, taus: &[f64]) -> Result<Vec<Fit>> {
        let length =
            (taus.len().div_ceil(MOST_CHAINS)).max(SHORTEST_CHAIN.min(taus.len().div_ceil(2)));
        let probe = (length > 1).then(|| self.probe());
        let chains = threads::map_fits(taus.chunks(length.max(1)), self.rows(), |taus| {
            let mut fits: Vec<Fit> = Vec::new();
            for (k, &tau) in taus.iter().enumerate() {
                let known = |k: usize| (taus[k], &fits[k].coef[..]);
                let start = (probe.as_ref().filter(|_| k > 0)).and_then(|probe| {
                    self.guess(probe, tau, known(k - 1), known(k.saturating_sub(TREND)))
                });
                fits.push(self.fit(tau, start.as_deref())?);
            }
            Ok(fits)
        })?;
        Ok(chains.into_iter().flatten().collect())
    }

    /// The unpenalised fits at `taus`, each started from a rough fit at a `centre` near them.
    pub fn fit_around(&self, taus: &[f64], centre: Known) -> Result<Vec<Fit>> {
        let probe = self.probe();
        threads::map_fits(taus, self.rows(), |&tau| {
            self.fit(tau, self.guess(&probe, tau, centre, centre).as_deref())
        })
    }

    /// A start at `tau`, or `None` if `last` is too far. It extrapolates from `earlier` through
    /// `last`, and shifts the constant until the share of the `probe`'s rows below has changed as τ
    /// has.
    fn guess(&self, probe: &Sample, tau: f64, last: Known, earlier: Known) -> Option<Vec<f64>> {
        let (change, mut coef) = (tau - last.0, last.1.to_vec());
        // Few rows are solved whole, and then any start beats none.
        if change.abs() > NEAR && self.rows() > probe.rows() {
            return None;
        }
        if earlier.0 != last.0 {
            let stretch = (change / (last.0 - earlier.0)).min(1.0);
            add_scaled(&mut coef, stretch, last.1);
            add_scaled(&mut coef, -stretch, earlier.1);
        }
        let residuals = probe.weighed_residuals(last.1);
        let negative = residuals.iter().filter(|(residual, _)| *residual < 0.0);
        let below: f64 = negative.map(|(_, weight)| weight).sum();
        let share = (below / probe.total_weight() + change).clamp(tau / 2.0, (1.0 + tau) / 2.0);
        let shift = quantiles(&mut probe.weighed_residuals(&coef), &[share])[0];
        coef[self.constant()].iter_mut().for_each(|x| *x += shift);
        Some(coef)
    }
}
