//! The check loss of quantile regression.

use std::sync::Arc;

use faer::{Mat, Scale};

use super::{Deviance, Information, Loss, sparsity};
use crate::Result;
use crate::numeric::quantile::quantiles;
use crate::sample::standard::{centre_and_size, residual_rounding};
use crate::sample::{Sample, TiedValue};
use crate::solve::linear_program::{Options, Solver};
use crate::solve::{Cost, Estimate, Minimize};

/// The sparsity needs about this many rows.
const ENOUGH_ROWS: f64 = 30.0;
/// With this many rows, only the residuals between the quantiles τ ± `WINDOW` are collected.
const MANY_ROWS: usize = 100_000;
const WINDOW: f64 = 0.05;
const EVERYWHERE: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

pub struct CheckLoss {
    solver: Solver,
    sample: Sample,
    tau: f64,
    gram: Arc<Mat<f64>>,
    masses: Vec<TiedValue>,
}

impl CheckLoss {
    pub fn new(
        working: &Sample,
        tau: f64,
        gram: &Arc<Mat<f64>>,
        masses: Vec<TiedValue>,
    ) -> Result<Self> {
        Ok(Self {
            solver: Solver::new(working, Options::default())?,
            sample: working.clone(),
            tau,
            gram: gram.clone(),
            masses,
        })
    }

    /// Two residuals that almost surely enclose those from which the sparsity is estimated.
    fn window(&self, coef: &[f64]) -> [f64; 2] {
        let ends = [self.tau - WINDOW, self.tau + WINDOW];
        if self.sample.rows() < MANY_ROWS {
            return EVERYWHERE;
        }
        let probe = self.sample.probe(MANY_ROWS / 20);
        let found = quantiles(&mut probe.weighed_residuals(coef), &ends);
        [0, 1].map(|k| {
            if (0.0..1.0).contains(&ends[k]) {
                found[k]
            } else {
                EVERYWHERE[k]
            }
        })
    }

    /// The residuals, with their weights, of the rows that are `off_mass` given their fit and their
    /// response. Those beyond each end of the `window` count as one at infinity.
    fn residuals(
        &self,
        coef: &[f64],
        window: [f64; 2],
        off_mass: impl Fn(f64, f64) -> bool + Sync,
    ) -> Vec<(f64, f64)> {
        let sample = &self.sample;
        let parts = sample.map_fitted(coef, |start, fitted| {
            let (mut pairs, mut beyond) = (Vec::new(), [0.0; 2]);
            for (row, &fitted) in (start..).zip(fitted) {
                let y = sample.response[row];
                let residual = y - fitted;
                let weight = sample.weight(row) * f64::from(off_mass(fitted, y));
                let (is_below, is_above) = (residual < window[0], residual > window[1]);
                beyond[0] += weight * f64::from(is_below);
                beyond[1] += weight * f64::from(is_above);
                if !(is_below | is_above) && weight > 0.0 {
                    pairs.push((residual, weight));
                }
            }
            pairs.extend(
                EVERYWHERE
                    .into_iter()
                    .zip(beyond)
                    .filter(|pair| pair.1 > 0.0),
            );
            pairs
        });
        parts.concat()
    }

    /// From the residuals of the rows that the fit does not pass through.
    fn sparsity(&self, coef: &[f64]) -> f64 {
        let (centre, size) = centre_and_size(&self.sample.response, true);
        let rounding = residual_rounding(centre, size);
        let off_mass = |value: f64| !self.masses.iter().any(|mass| mass.holds(value));
        let within = |window: [f64; 2], by_fit: bool, least: f64| {
            let mut interpolated = coef.iter().filter(|x| x.abs() > rounding).count();
            let mut pairs = self.residuals(coef, window, |fit, y| {
                off_mass(if by_fit { fit } else { y })
            });
            pairs.retain_mut(|(residual, weight)| {
                if interpolated > 0 && residual.abs() <= rounding {
                    (interpolated, *weight) = (interpolated - 1, *weight - 1.0);
                }
                *weight > 1e-9
            });
            let rows: f64 = pairs.iter().map(|pair| pair.1).sum();
            (rows >= least).then(|| sparsity(&mut pairs, self.tau, rows))?
        };
        // Rows whose fit lies on a point mass say nothing of the spread. If too few others are
        // left, the responses off the mass give the scale, so that no difference within it counts.
        let from = |by_fit: bool, least: f64| {
            let quick = within(self.window(coef), by_fit, least).filter(|found| found.is_finite());
            (quick.or_else(|| within(EVERYWHERE, by_fit, least))).filter(|&found| found > rounding)
        };
        match self.masses.is_empty() {
            true => from(true, 0.0).unwrap_or(if size > 0.0 { 1e-6 * size } else { 1.0 }),
            false => (from(true, ENOUGH_ROWS).or_else(|| from(false, 0.0)))
                .map_or(size, |found| found.max(self.masses[0].width)),
        }
    }
}

impl Minimize for CheckLoss {
    fn minimize(&self, costs: &[Cost], start: Option<&[f64]>) -> Result<Estimate> {
        let fit = self.solver.fit_with_costs(self.tau, costs, start)?;
        Ok(Estimate {
            coef: fit.coef,
            loss: fit.loss,
            score: fit.score,
        })
    }
}

impl Loss for CheckLoss {
    fn information(&self, estimate: &Estimate) -> Information {
        let (sparsity, variance) = (self.sparsity(&estimate.coef), self.tau * (1.0 - self.tau));
        Information {
            deviance: Deviance::Times(2.0 / (variance * sparsity)),
            hessian: Arc::new(&*self.gram * Scale(1.0 / sparsity)),
            score_variance: variance,
        }
    }
}
