//! The check loss of quantile regression.

use std::sync::Arc;

use faer::{Mat, Scale};

use super::{Calibration, Deviance, Loss, sparsity};
use crate::Result;
use crate::sample::standard::{centre_and_size, residual_rounding};
use crate::sample::{Sample, TiedValue};
use crate::solve::linear_program::{Options, Solver};
use crate::solve::{Cost, Estimate, Minimize};

/// The sparsity needs about this many rows.
const ENOUGH_ROWS: f64 = 30.0;

pub struct Check {
    solver: Solver,
    sample: Sample,
    tau: f64,
    gram: Arc<Mat<f64>>,
    masses: Vec<TiedValue>,
}

impl Check {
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

    fn sparsity(&self, coef: &[f64]) -> f64 {
        let (sample, fitted) = (&self.sample, self.sample.design.times(coef));
        let (centre, size) = centre_and_size(&sample.response, true);
        let rounding = residual_rounding(centre, size);
        let off_mass = |value: f64| !self.masses.iter().any(|mass| mass.holds(value));
        // A fit on a point mass says nothing of the spread. If all of it is there, the responses
        // off the mass give a scale beside which no difference within the mass counts.
        let from = |values: &[f64], least: f64| {
            let mut interpolated = coef.iter().filter(|&&x| x != 0.0).count();
            let mut pairs = Vec::with_capacity(values.len());
            for row in (0..values.len()).filter(|&row| off_mass(values[row])) {
                let (residual, mut weight) =
                    (sample.response[row] - fitted[row], sample.weight(row));
                if interpolated > 0 && residual.abs() <= rounding {
                    (interpolated, weight) = (interpolated - 1, weight - 1.0);
                }
                if weight > 1e-9 {
                    pairs.push((residual, weight));
                }
            }
            let rows: f64 = pairs.iter().map(|pair| pair.1).sum();
            let found = (rows >= least).then(|| sparsity(&mut pairs, self.tau, rows))?;
            found.filter(|&sparsity| sparsity > rounding)
        };
        match self.masses.is_empty() {
            true => from(&fitted, 0.0).unwrap_or(if size > 0.0 { 1e-6 * size } else { 1.0 }),
            false => (from(&fitted, ENOUGH_ROWS).or_else(|| from(&sample.response, 0.0)))
                .map_or(size, |found| found.max(self.masses[0].width)),
        }
    }
}

impl Minimize for Check {
    fn minimize(&self, costs: &[Cost], start: Option<&[f64]>) -> Result<Estimate> {
        let fit = self.solver.fit_with_costs(self.tau, costs, start)?;
        Ok(Estimate {
            coef: fit.coef,
            loss: fit.loss,
            pull: fit.pull,
        })
    }
}

impl Loss for Check {
    fn calibrate(&self, estimate: &Estimate) -> Calibration {
        let (sparsity, variance) = (self.sparsity(&estimate.coef), self.tau * (1.0 - self.tau));
        Calibration {
            deviance: Deviance::Times(2.0 / (variance * sparsity)),
            hessian: Arc::new(&*self.gram * Scale(1.0 / sparsity)),
            variance,
        }
    }
}
