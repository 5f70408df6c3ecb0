//! The squared and logistic losses, minimised by Newton's method with the costs kept exact.

use std::sync::Arc;

use faer::Mat;

use super::{Calibration, Deviance, Estimate, Loss, Minimize, Quadratic};
use crate::cost::{self, Cost};
use crate::error::require;
use crate::fusion::settings::LossKind;
use crate::linalg::{add_scaled, largest_magnitude, sum};
use crate::sample::Sample;
use crate::standard::{centre_and_size, residual_rounding};
use crate::{Error, Result, threads};

const MAX_ITERATIONS: usize = 200;
const TOLERANCE: f64 = 1e-13;
/// Log odds beyond this mean that some rows' outcomes are predicted without fail.
const SEPARATED: f64 = 18.0;

#[derive(Clone)]
pub struct Smooth {
    sample: Sample,
    logistic: bool,
    gram: Arc<Mat<f64>>,
    /// A loss that is as good as zero.
    floor: f64,
    /// About the loss of a model that explains nothing.
    usual: f64,
    /// Adds `ridge · coef²` for each column.
    pub ridge: Vec<f64>,
}

impl Smooth {
    pub fn new(sample: &Sample, kind: LossKind, gram: &Arc<Mat<f64>>) -> Result<Self> {
        let logistic = kind == LossKind::Logistic;
        require(
            !logistic || sample.response.iter().all(|&y| y == 0.0 || y == 1.0),
            || "the logistic loss needs a response of 0 and 1".into(),
        )?;
        let (centre, size) = centre_and_size(&sample.response, true);
        let rounding = if logistic {
            1e-6
        } else {
            residual_rounding(centre, size)
        };
        Ok(Self {
            floor: (sample.total_weight() * rounding * rounding).max(1e-300),
            usual: sample.total_weight() * if logistic { 1.0 } else { size * size },
            ridge: vec![0.0; gram.ncols()],
            sample: sample.clone(),
            logistic,
            gram: gram.clone(),
        })
    }

    /// One row's loss, pull and curvature.
    fn at_row(&self, y: f64, fitted: f64) -> [f64; 3] {
        if !self.logistic {
            return [(y - fitted).powi(2) / 2.0, y - fitted, 1.0];
        }
        let sign = 2.0 * y - 1.0;
        let (margin, odds) = (sign * fitted, (-fitted.abs()).exp());
        let miss = if margin > 0.0 { odds } else { 1.0 } / (1.0 + odds);
        [
            odds.ln_1p() + (-margin).max(0.0),
            sign * miss,
            odds / (1.0 + odds).powi(2),
        ]
    }

    fn evaluate(&self, coef: Vec<f64>) -> Estimate {
        let sample = &self.sample;
        let mut values = sample.design.times(&coef);
        let losses = threads::fill_chunks(&mut values, 10, |start, chunk| {
            let rows = chunk.iter_mut().zip(start..).map(|(value, row)| {
                let [loss, pull, _] = self.at_row(sample.response[row], *value);
                *value = sample.weight(row) * pull;
                sample.weight(row) * loss
            });
            rows.sum()
        });
        Estimate {
            coef,
            loss: sum(&losses),
            pull: sample.design.transpose_times(&values),
        }
    }

    pub fn hessian(&self, coef: &[f64]) -> Arc<Mat<f64>> {
        if !self.logistic {
            return self.gram.clone();
        }
        let curvatures: Vec<f64> = (self.sample.design.times(coef).into_iter().enumerate())
            .map(|(row, fitted)| self.sample.weight(row) * self.at_row(0.0, fitted)[2].max(1e-15))
            .collect();
        Arc::new(self.sample.design.gram(Some(&curvatures)))
    }

    fn ridge_total(&self, coef: &[f64]) -> f64 {
        self.ridge
            .iter()
            .zip(coef)
            .map(|(ridge, x)| ridge * x * x)
            .sum()
    }

    /// The loss and the ridge to second order.
    fn quadratic(&self, at: &Estimate) -> Quadratic {
        let (mut centre, mut hessian) = (at.clone(), self.hessian(&at.coef));
        centre.loss += self.ridge_total(&at.coef);
        for (j, &ridge) in self.ridge.iter().enumerate().filter(|entry| *entry.1 > 0.0) {
            centre.pull[j] -= 2.0 * ridge * at.coef[j];
            Arc::make_mut(&mut hessian)[(j, j)] += 2.0 * ridge;
        }
        Quadratic { centre, hessian }
    }
}

impl Minimize for Smooth {
    fn minimize(&self, costs: &[Cost], start: Option<&[f64]>) -> Result<Estimate> {
        let objective =
            |at: &Estimate| at.loss + self.ridge_total(&at.coef) + cost::total(costs, &at.coef);
        let mut at = self.evaluate(vec![0.0; costs.len()]);
        if let Some(start) = start.map(|coef| self.evaluate(coef.to_vec())) {
            at = if objective(&start) < objective(&at) {
                start
            } else {
                at
            };
        }
        for _ in 0..MAX_ITERATIONS {
            let target = self.quadratic(&at).minimize(costs, None)?;
            let before = objective(&at);
            let promised = before - target.loss - cost::total(costs, &target.coef);
            let settled = promised <= TOLERANCE * (before + self.usual);
            let mut next = self.evaluate(target.coef);
            let mut halvings = 0;
            while objective(&next) > before * (1.0 + TOLERANCE) && halvings < 60 {
                add_scaled(&mut next.coef, 1.0, &at.coef);
                next = self.evaluate(next.coef.iter().map(|x| x / 2.0).collect());
                halvings += 1;
            }
            // A step that gains nothing has reached the limit that rounding sets.
            if settled || objective(&next) >= before {
                return Ok(if halvings == 0 { next } else { at });
            }
            at = next;
        }
        Err(Error::Numerical(
            "Newton's method did not converge; look for nearly collinear predictors".into(),
        ))
    }
}

impl Loss for Smooth {
    fn calibrate(&self, estimate: &Estimate) -> Calibration {
        let size = self.sample.total_weight();
        let (deviance, variance) = if self.logistic {
            let events: f64 = (self.sample.response.iter().enumerate())
                .map(|(row, y)| y * self.sample.weight(row))
                .sum();
            (Deviance::Times(2.0), events / size * (1.0 - events / size))
        } else {
            let floor = self.floor;
            (
                Deviance::Gaussian { size, floor },
                2.0 * estimate.loss.max(floor) / size,
            )
        };
        Calibration {
            deviance,
            hessian: self.hessian(&estimate.coef),
            variance,
        }
    }

    fn total(&self, sample: &Sample, fitted: &[f64]) -> f64 {
        (fitted.iter().enumerate())
            .map(|(row, &fitted)| sample.weight(row) * self.at_row(sample.response[row], fitted)[0])
            .sum()
    }

    fn local_hessian(&self, coef: &[f64]) -> Option<Arc<Mat<f64>>> {
        self.logistic.then(|| self.hessian(coef))
    }

    fn diverges(&self, estimate: &Estimate) -> bool {
        self.logistic && largest_magnitude(&self.sample.design.times(&estimate.coef)) > SEPARATED
    }
}
