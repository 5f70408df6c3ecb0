//! A generalised linear model's family: one row's loss, its link, its range and its dispersion.

use serde::Serialize;

use crate::sample::Sample;

/// Keeps the Hessian positive definite while a fit runs toward infinite coefficients.
pub(super) const LEAST_CURVATURE: f64 = 1e-15;

/// The function of the mean that is linear in the coefficients.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[rustfmt::skip]
pub enum Link { Identity, Logit, Log }

impl Link {
    pub fn of(self, mean: f64) -> f64 {
        match self {
            Self::Identity => mean,
            Self::Logit => (mean / (1.0 - mean)).ln(),
            Self::Log => mean.ln(),
        }
    }

    pub fn inverse(self, linear: f64) -> f64 {
        match self {
            Self::Identity => linear,
            Self::Logit => 1.0 / (1.0 + (-linear).exp()),
            Self::Log => linear.exp(),
        }
    }

    /// The derivative of the mean in the linear predictor.
    pub fn slope(self, linear: f64) -> f64 {
        match self {
            Self::Identity => 1.0,
            Self::Logit => self.inverse(linear) * self.inverse(-linear),
            Self::Log => linear.exp(),
        }
    }
}

/// One observation's loss, and its derivatives in the linear predictor.
pub struct Row {
    /// Half the unit deviance.
    pub loss: f64,
    /// Minus the first derivative.
    pub score: f64,
    /// The second derivative, or observed information.
    pub curvature: f64,
    /// Its expectation, Fisher's information, on which standard errors rest.
    pub information: f64,
}

impl Row {
    /// Under a canonical link, the observed information is the expected one.
    pub fn canonical(loss: f64, score: f64, curvature: f64) -> Self {
        Self {
            loss,
            score,
            curvature,
            information: curvature,
        }
    }
}

/// What is known of φ in `Var(y) = φ·V(mean)`.
#[derive(Clone, Copy, PartialEq)]
pub enum Dispersion {
    /// It is 1.
    Known,
    /// It is 1 in theory, and usually more in real tables.
    Nominal,
    Unknown,
}

pub trait Smooth: Sync {
    fn at(&self, y: f64, linear: f64) -> Row;
    fn link(&self) -> Link;
    /// Whether a response lies in the family's range.
    fn admits(&self, y: f64) -> bool;
    fn dispersion(&self) -> Dispersion;
    /// Minus the log-likelihood where the mean is `y` itself, which the deviance leaves out. NaN if
    /// there is no likelihood.
    fn saturated(&self, y: f64, trials: f64, dispersion: f64) -> f64;

    /// 1 or -1 if this response's loss keeps falling as the linear predictor goes to that
    /// infinity, as a zero count's does; otherwise 0. Only such rows can be separated.
    fn unbounded_side(&self, _y: f64) -> f64 {
        0.0
    }

    /// How many observations one response stands for.
    fn observations(&self, _y: f64) -> f64 {
        1.0
    }

    /// Whether the loss is exactly quadratic, so that one least-squares fit minimises it.
    fn is_least_squares(&self) -> bool {
        false
    }

    /// The trials within a row need not be independent, so they make a known dispersion nominal.
    fn dispersion_on(&self, sample: &Sample) -> Dispersion {
        match sample.sizes.trials {
            Some(_) => Dispersion::Nominal,
            None => self.dispersion(),
        }
    }

    /// [`Self::at`] with the row's offset and trials, and without its weight.
    #[inline]
    fn of_row(&self, sample: &Sample, row: usize, linear: f64) -> Row {
        let unit = self.at(sample.response[row], linear + sample.offset(row));
        let trials = sample.trials(row);
        Row {
            loss: trials * unit.loss,
            score: trials * unit.score,
            curvature: trials * unit.curvature,
            information: trials * unit.information,
        }
    }

    /// For the rows from `start`: replaces their linear predictor in `values` by their weighted
    /// scores, writes their weighted `curvatures`, and returns their summed loss. The loop is in
    /// the trait so that each family's `at` is inlined in it.
    fn rows(
        &self,
        sample: &Sample,
        start: usize,
        values: &mut [f64],
        curvatures: &mut [f64],
    ) -> f64 {
        let mut loss = 0.0;
        for ((value, curvature), row) in values.iter_mut().zip(curvatures).zip(start..) {
            let (unit, weight) = (self.of_row(sample, row, *value), sample.weight(row));
            *value = weight * unit.score;
            *curvature = weight * unit.curvature.max(LEAST_CURVATURE);
            loss += weight * unit.loss;
        }
        loss
    }
}
