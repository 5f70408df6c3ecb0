//! One fitted linear predictor on one table, of any family, and its covariance.

use std::sync::{Arc, OnceLock};

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::{OnGrid, foreign, refit};
use crate::diagnostics::{Checks, Diagnostics, Residuals};
use crate::error::{refuse_unless, require};
use crate::family::{Dispersion, Family, Kind, Smooth};
use crate::inference::cox::CoxFit;
use crate::inference::quantile::{Band, Errors, Inference, ThinLevels};
use crate::inference::{Covariance, credible, smooth};
use crate::numeric::array;
use crate::numeric::linalg::add_scaled;
use crate::sample::{Frame, spread};
use crate::settings::Settings;
use crate::solve::least_squares::{Fit, Projection};
use crate::solve::linear_program::{Options, Solver};
use crate::{Note, Result};

/// Keeps a row's working weight above zero, so that its working residual exists.
const LEAST_INFORMATION: f64 = 1e-100;

#[derive(Debug, Clone, Default, Deserialize, Serialize)]
pub struct Coefficients {
    /// Zero where aliased.
    #[serde(serialize_with = "array::serialize")]
    pub coef: Vec<f64>,
    pub aliased: Vec<bool>,
    /// As it is reported, on the response as given.
    pub loss: f64,
    /// They are those of the spread response.
    pub interpolated: bool,
    /// They are shrunken for prediction, and minimise nothing.
    pub shrunken: bool,
    /// If so, by term, the precision of an unordered level's prior, or 0. Format 2 saved none.
    pub credibility: Vec<f64>,
    /// Under a ridge penalty, what it adds to the diagonal of the information.
    #[serde(serialize_with = "array::serialize")]
    pub ridge: Option<Vec<f64>>,
    /// If they are pooled, those of each imputed table.
    pub imputed: Option<Vec<Vec<f64>>>,
    pub point_mass: Option<Note>,
    pub separation: Option<Note>,
    /// Columns `v` such that separation leaves a combination `x` with `|x'v| > 1` infinite.
    #[serde(serialize_with = "array::serialize", skip_deserializing)]
    pub undetermined: Option<Mat<f64>>,
}

impl Coefficients {
    pub fn new(coef: Vec<f64>, aliased: Vec<bool>, loss: f64) -> Self {
        Self {
            coef,
            aliased,
            loss,
            ..Self::default()
        }
    }

    /// With the mean of the losses that they have on these tables.
    pub fn with_loss_on<'a>(
        self,
        frames: impl IntoIterator<Item = &'a Frame>,
        family: Family,
    ) -> Self {
        let loss = |frame: &Frame| family.reported(family.total_at(&frame.sample, &self.coef));
        let losses: Vec<f64> = frames.into_iter().map(loss).collect();
        Self {
            loss: losses.iter().sum::<f64>() / losses.len() as f64,
            ..self
        }
    }

    /// Whether their covariance is [that of shrinking](credible), and needs no unmerged fit.
    pub fn has_priors(&self) -> bool {
        !self.credibility.is_empty()
    }

    pub fn rank(&self) -> usize {
        self.aliased.iter().filter(|&&aliased| !aliased).count()
    }
}

pub struct Regression {
    pub frame: Frame,
    pub settings: Settings,
    pub estimate: Coefficients,
    // Each of these is filled on request, by the families that have it.
    pub(super) cox_fit: OnceLock<CoxFit>,
    working_fit: OnceLock<Fit>,
    covariance: OnceLock<Covariance>,
    projection: OnceLock<Projection>,
    thin: OnceLock<ThinLevels>,
    errors: OnceLock<Errors>,
}

/// Not `get_or_init`: a worker thread that waited there could be the one that its filler needs.
pub fn cached<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
    if cell.get().is_none() {
        drop(cell.set(compute()?));
    }
    Ok(cell.wait())
}

impl Regression {
    /// Takes the estimate as it is, which may have been saved long ago.
    pub fn new(frame: &Frame, settings: &Settings, estimate: Coefficients) -> Result<Self> {
        let columns = frame.sample.design.columns();
        let ridge = estimate.ridge.as_ref().map_or(columns, Vec::len);
        require(
            [estimate.coef.len(), estimate.aliased.len(), ridge] == [columns; 3],
            format_args!("the fit needs {columns} coefficients"),
        )?;
        Ok(Self {
            frame: frame.clone(),
            settings: settings.clone(),
            estimate,
            cox_fit: OnceLock::new(),
            working_fit: OnceLock::new(),
            covariance: OnceLock::new(),
            projection: OnceLock::new(),
            thin: OnceLock::new(),
            errors: OnceLock::new(),
        })
    }

    pub(super) fn with_working_fit(mut self, fit: Fit) -> Self {
        self.working_fit = fit.into();
        self
    }

    /// Whether the estimate minimises the loss itself, under no sign, ridge or shrinking.
    fn is_plain_optimum(&self) -> bool {
        !self.settings.is_monotone() && self.estimate.ridge.is_none() && !self.estimate.shrunken
    }

    /// The weighted least-squares problem of a smooth family's last Newton step. `None` for
    /// any other.
    pub fn working_fit(&self) -> Result<Option<&Fit>> {
        let of_family = |family| cached(&self.working_fit, || self.last_step(family));
        self.settings.family.smooth().map(of_family).transpose()
    }

    pub(super) fn last_step(&self, family: &dyn Smooth) -> Result<Fit> {
        let (sample, estimate) = (&self.frame.sample, &self.estimate);
        if family.is_least_squares() && self.is_plain_optimum() {
            return Fit::new(sample, &estimate.aliased);
        }
        if estimate.separation.is_some() {
            // The estimate does not say which rows were separated, nor in which imputed table.
            let again = refit::on_table(&self.frame, &self.settings, None, OnGrid::ExactIfFine)?;
            if again.estimate.separation.is_none() {
                return again.last_step(family);
            }
            return (again.working_fit.into_inner()).ok_or(Note::NotConverged.into());
        }
        let weight_and_residual = |(row, linear): (usize, f64)| {
            let unit = family.of_row(sample, row, linear);
            let information = unit.information.max(LEAST_INFORMATION);
            (sample.weight(row) * information, unit.score / information)
        };
        let linear = sample.design.times(&estimate.coef).into_iter();
        let (weights, residuals) = linear.enumerate().map(weight_and_residual).unzip();
        let ridge = estimate.ridge.as_deref().unwrap_or(&[]);
        let projection = self.project(Some(Arc::new(weights)))?;
        // Along a direction with no information left, any estimate would have done as well.
        refuse_unless(
            projection.rank() == estimate.rank() || !ridge.is_empty() || estimate.has_priors(),
            Note::NotConverged,
        )?;
        Fit::assemble(sample, projection, ridge, estimate.coef.clone(), residuals)
    }

    fn project(&self, weights: Option<Arc<Vec<f64>>>) -> Result<Projection> {
        let (design, dropped) = (&self.frame.sample.design, &self.estimate.aliased);
        Projection::restrained(design, weights, dropped, &[])
    }

    /// Onto the model's columns, under the working weights or, for a quantile, the given ones.
    pub fn projection(&self) -> Result<&Projection> {
        match self.working_fit()? {
            Some(fit) => Ok(&fit.projection),
            None => cached(&self.projection, || {
                self.project(self.frame.sample.sampling.shared_weights())
            }),
        }
    }

    /// The variance of a working residual of weight 1, for a family with a link.
    pub fn dispersion(&self) -> Result<Option<f64>> {
        let family = &self.settings.family;
        let of_fit = |(family, fit): (&dyn Smooth, &Fit)| match family.dispersion() {
            Dispersion::Unknown => fit.variance(),
            _ => self.frame.sample.sampling.mean_weight(),
        };
        let with_link = family.smooth().filter(|_| family.has_link());
        Ok(with_link.zip(self.working_fit()?).map(of_fit))
    }

    /// The number of coefficients that are not aliased, or under a ridge the effective number.
    pub fn parameters(&self) -> Result<f64> {
        if self.settings.family.is_cox() && self.estimate.ridge.is_some() {
            return Ok(self.cox_fit()?.parameters());
        }
        let ridge_fit = self
            .working_fit()?
            .filter(|_| self.estimate.ridge.is_some());
        Ok(ridge_fit.map_or(self.estimate.rank() as f64, |fit| fit.parameters))
    }

    pub fn covariance(&self) -> Result<&Covariance> {
        let (sample, settings, estimate) = (&self.frame.sample, &self.settings, &self.estimate);
        if estimate.has_priors() {
            return cached(&self.covariance, || {
                credible::covariance(&self.frame, settings, &estimate.coef, &estimate.credibility)
            });
        }
        if let Some(noise) = &self.frame.noise {
            return cached(&self.covariance, || foreign::covariance(self, noise));
        }
        let (rows, coefficients) = (sample.sampling.size(), estimate.rank());
        refuse_unless(
            rows > self.parameters()? || settings.family.may_be_overdispersed(sample),
            Note::NoSpareRows { coefficients, rows },
        )?;
        let is_optimum = self.is_plain_optimum() && estimate.separation.is_none();
        match settings.family.kind() {
            Kind::Cox => cached(&self.covariance, || {
                let mut covariance = self
                    .cox_fit()?
                    .covariance(settings.se(sample), is_optimum)?;
                if estimate.separation.is_some() {
                    covariance.nonestimable = self.cox_fit()?.dependencies()?;
                }
                Ok(covariance)
            }),
            Kind::Quantile(tau) => Ok(&self.quantile_errors(tau)?.covariance),
            Kind::Smooth(family) => cached(&self.covariance, || {
                let fit = cached(&self.working_fit, || self.last_step(family))?;
                let (se, lags) = (settings.se(sample), settings.lags);
                let mut covariance = smooth::covariance(fit, family, se, lags, is_optimum)?;
                if estimate.separation.is_some() {
                    covariance.nonestimable = fit.projection.dependencies();
                }
                Ok(covariance)
            }),
        }
    }

    pub(super) fn thin_levels(&self, tau: f64) -> Result<&ThinLevels> {
        cached(&self.thin, || Ok(ThinLevels::of(&self.frame, tau)))
    }

    pub(super) fn inference(&self, tau: f64) -> Result<Inference> {
        let Coefficients { coef, aliased, .. } = &self.estimate;
        Inference::new(&self.frame, tau, coef, aliased, self.thin_levels(tau)?)
    }

    pub(super) fn quantile_errors(&self, tau: f64) -> Result<&Errors> {
        cached(&self.errors, || {
            let mut errors = self.inference(tau)?.errors(&self.settings)?;
            // The exact optimum snaps to tied values, a jump that no standard error describes.
            if errors.is_spread
                && !self.estimate.interpolated
                && let Some(spread) = spread(&self.frame.sample)
            {
                let mut shift = Solver::new(&spread, Options::default())?
                    .fit(tau, None)?
                    .coef;
                add_scaled(&mut shift, -1.0, &self.estimate.coef);
                errors.covariance.shift = Some(shift);
            }
            Ok(errors)
        })
    }

    /// For each level, the range of a new observation. It is the same for a fit at any quantile.
    pub fn bands(&self, levels: &[f64]) -> Result<Vec<Option<Band>>> {
        let (estimate, thin) = (&self.estimate, ThinLevels::of(&self.frame, 0.5));
        Inference::new(&self.frame, 0.5, &estimate.coef, &estimate.aliased, &thin)?.bands(levels)
    }

    pub fn checks(&self) -> Result<Checks> {
        match self.settings.family.is_cox() {
            true => self.cox_checks(),
            false => self.diagnostics()?.checks(),
        }
    }

    pub fn row_measures(&self) -> Result<Vec<(&'static str, Vec<f64>)>> {
        match self.settings.family.is_cox() {
            true => self.cox_residuals(),
            false => self.diagnostics()?.row_measures(),
        }
    }

    pub fn diagnostics(&self) -> Result<Diagnostics<'_>> {
        let (dispersion, se) = (self.dispersion()?, self.settings.se(&self.frame.sample));
        Ok(Diagnostics {
            frame: &self.frame,
            projection: self.projection()?,
            parameters: self.parameters()?,
            family: self.settings.family,
            coef: &self.estimate.coef,
            residuals: self.working_fit()?.map(|fit| Residuals {
                fit,
                dispersion,
                se,
            }),
        })
    }
}
