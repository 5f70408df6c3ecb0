//! One fitted linear predictor, of any family, and the records that follow from it.

use std::sync::{Arc, OnceLock};

use faer::Mat;
use serde::{Deserialize, Serialize};

use crate::diagnostics::{Diagnostics, Residuals};
use crate::error::{possible, refuse_unless, require};
use crate::family::{Dispersion, Family};
use crate::inference::quantile::{Band, Inference, ThinLevels};
use crate::inference::summary::Summary;
use crate::inference::{Covariance, Extent};
use crate::note::Se;
use crate::numeric::array;
use crate::numeric::linalg::add_scaled;
use crate::sample::{Frame, Grid, Ties, spread};
use crate::settings::Settings;
use crate::solve::least_squares::{Fit, Projection, Restraints};
use crate::solve::linear_program::{Options, Solver};
use crate::{Error, Note, Result};

/// Keeps a row's working weight above zero, so that its working residual exists.
const LEAST_CURVATURE: f64 = 1e-100;
/// A share of the rows on the fit, beyond those that any fit passes through, that shows a grid.
const SNAPPED: f64 = 0.05;

#[derive(Debug, Clone, Deserialize, Serialize)]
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
    /// What a ridge adds to the curvature of each.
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
    pub fn plain(coef: Vec<f64>, aliased: Vec<bool>, loss: f64) -> Self {
        Self {
            coef,
            aliased,
            loss,
            interpolated: false,
            shrunken: false,
            ridge: None,
            imputed: None,
            point_mass: None,
            separation: None,
            undetermined: None,
        }
    }

    /// With their loss on these rows.
    pub fn on(frame: &Frame, settings: &Settings, coef: Vec<f64>, aliased: Vec<bool>) -> Self {
        let (family, sample) = (settings.family(), &frame.sample);
        let loss = family.reported(family.total_at(sample, &coef));
        Self::plain(coef, aliased, loss / frame.imputations as f64)
    }

    pub fn rank(&self) -> usize {
        self.aliased.iter().filter(|&&aliased| !aliased).count()
    }
}

pub struct Regression {
    pub frame: Frame,
    pub settings: Settings,
    pub estimate: Coefficients,
    linear: OnceLock<Fit>,
    projection: OnceLock<Projection>,
    thin: OnceLock<ThinLevels>,
    covariance: OnceLock<Covariance>,
    pub(super) tables: OnceLock<Vec<Regression>>,
}

/// Not `get_or_init`: a thread that waited there could be the one that its filler waits for.
pub(super) fn cached<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
    if cell.get().is_none() {
        drop(cell.set(compute()?));
    }
    Ok(cell.wait())
}

impl Regression {
    /// Takes the estimate as it is, which may have been saved long ago.
    pub fn new(frame: &Frame, settings: &Settings, estimate: Coefficients) -> Result<Self> {
        let columns = frame.sample.design.columns();
        let lengths = [estimate.coef.len(), estimate.aliased.len()];
        let ridge = estimate.ridge.as_ref().map_or(columns, Vec::len);
        let is_whole = |each: &Vec<Vec<f64>>| {
            each.len() == frame.imputations && each.iter().all(|own| own.len() == columns)
        };
        require(
            lengths == [columns; 2] && ridge == columns && estimate.imputed.iter().all(is_whole),
            || format!("the fit needs {columns} coefficients"),
        )?;
        Ok(Self::with(frame, settings, estimate, OnceLock::new()))
    }

    pub(super) fn solved(
        frame: &Frame,
        settings: &Settings,
        estimate: Coefficients,
        fit: Fit,
    ) -> Self {
        Self::with(frame, settings, estimate, fit.into())
    }

    pub(super) fn with_errors(&self, se: Option<Se>) -> Result<Self> {
        let settings = Settings {
            se,
            ..self.settings.clone()
        };
        Self::new(&self.frame, &settings, self.estimate.clone())
    }

    fn with(
        frame: &Frame,
        settings: &Settings,
        estimate: Coefficients,
        linear: OnceLock<Fit>,
    ) -> Self {
        let (frame, settings) = (frame.clone(), settings.clone());
        Self {
            frame,
            settings,
            estimate,
            linear,
            projection: OnceLock::new(),
            thin: OnceLock::new(),
            covariance: OnceLock::new(),
            tables: OnceLock::new(),
        }
    }

    fn is_plain_optimum(&self) -> bool {
        let is_free = self.settings.signs.iter().all(|&sign| sign == 0);
        is_free && self.estimate.ridge.is_none() && !self.estimate.shrunken
    }

    /// The weighted least-squares problem that a smooth family's estimate solves.
    pub(super) fn last_step(&self) -> Result<Fit> {
        let (sample, estimate) = (&self.frame.sample, &self.estimate);
        let Family::Smooth(family) = self.settings.family() else {
            return Err(Error::Input("a quantile fit has no Newton step".into()));
        };
        if family.is_least_squares() && self.is_plain_optimum() {
            return Fit::new(sample, &estimate.aliased);
        }
        if estimate.separation.is_some() {
            let again = super::refit::refit(&self.frame, &self.settings, None)?;
            if again.estimate.separation.is_none() {
                return again.last_step(); // it was another imputed table that had it
            }
            return again.linear.into_inner().ok_or(Note::NotConverged.into());
        }
        let working = |(row, &linear): (usize, &f64)| {
            let at = family.of_row(sample, row, linear);
            let curvature = at.information.max(LEAST_CURVATURE);
            (sample.weight(row) * curvature, at.score / curvature)
        };
        let (weights, residuals) = sample
            .design
            .times(&estimate.coef)
            .iter()
            .enumerate()
            .map(working)
            .unzip();
        let ridge = estimate.ridge.as_deref().unwrap_or(&[]);
        let projection = self.project(Some(Arc::new(weights)))?;
        // Along a direction with no curvature left, any estimate would have done as well.
        refuse_unless(
            projection.rank() == estimate.rank() || !ridge.is_empty(),
            Note::NotConverged,
        )?;
        Fit::assemble(sample, projection, ridge, estimate.coef.clone(), residuals)
    }

    fn project(&self, weights: Option<Arc<Vec<f64>>>) -> Result<Projection> {
        let restraints = Restraints {
            dropped: &self.estimate.aliased,
            ridge: &[],
        };
        Projection::restrained(&self.frame.sample.design, weights, restraints)
    }

    /// `None` for a quantile.
    pub fn linear(&self) -> Result<Option<&Fit>> {
        let is_smooth = self.settings.family().tau().is_none();
        is_smooth
            .then(|| cached(&self.linear, || self.last_step()))
            .transpose()
    }

    /// The variance of a working residual of weight 1, unless the family is least squares.
    pub fn dispersion(&self) -> Result<Option<f64>> {
        let family = self
            .settings
            .loss
            .0
            .filter(|family| !family.is_least_squares());
        Ok(family
            .zip(self.linear()?)
            .map(|(family, fit)| match family.dispersion() {
                Dispersion::Unknown => fit.variance(),
                _ => self.frame.sample.sampling.mean_weight(),
            }))
    }

    pub fn projection(&self) -> Result<&Projection> {
        match self.linear()? {
            Some(fit) => Ok(&fit.projection),
            None => cached(&self.projection, || {
                self.project(self.frame.sample.sampling.shared_weights())
            }),
        }
    }

    /// The coefficients that are not aliased; fewer in effect under a ridge.
    pub fn parameters(&self) -> Result<f64> {
        let shrunken = self.linear()?.filter(|_| self.estimate.ridge.is_some());
        Ok(shrunken.map_or(self.estimate.rank() as f64, |fit| fit.parameters))
    }

    fn thin(&self) -> Result<&ThinLevels> {
        cached(&self.thin, || {
            Ok(ThinLevels::of(&self.frame, self.settings.tau))
        })
    }

    pub fn covariance(&self) -> Result<&Covariance> {
        cached(&self.covariance, || match self.frame.imputations {
            1 => self.estimate_covariance(),
            _ => self.pooled_covariance(),
        })
    }

    /// The bootstrap has no densities, so it takes them as equal.
    pub(super) fn summary(&self) -> Result<Summary> {
        let covariance = self.covariance()?;
        let curvature = (covariance.curvature.clone())
            .map_or_else(|| self.projection().map(Projection::root), Ok)?;
        Ok(Summary::of(&self.estimate.coef, covariance, &curvature))
    }

    /// Of a quantile fit.
    pub(super) fn inference(&self) -> Result<Inference> {
        let Coefficients { coef, aliased, .. } = &self.estimate;
        Inference::new(&self.frame, self.settings.tau, coef, aliased, self.thin()?)
    }

    fn estimate_covariance(&self) -> Result<Covariance> {
        let (sample, settings, estimate) = (&self.frame.sample, &self.settings, &self.estimate);
        let (rows, coefficients) = (sample.sampling.size(), estimate.rank());
        refuse_unless(
            rows > self.parameters()? || settings.family().may_be_overdispersed(sample),
            Note::NoSpareRows { coefficients, rows },
        )?;
        if let (Some(fit), Some(family)) = (self.linear()?, settings.loss.0) {
            let covariance = fit.covariance(
                settings.se(sample),
                settings.lags,
                family,
                self.is_plain_optimum() && estimate.separation.is_none(),
            )?;
            let blind = estimate
                .separation
                .as_ref()
                .map(|_| fit.projection.dependencies());
            return Ok(Covariance {
                blind,
                ..covariance
            });
        }
        let (mut covariance, is_spread) = self.inference()?.covariance(settings)?;
        // The exact optimum snaps to tied values, a jump that no standard error describes.
        if let Some(spread) = (is_spread && !estimate.interpolated)
            .then(|| spread(sample))
            .flatten()
        {
            let mut shift = Solver::new(&spread, Options::default())?
                .fit(settings.tau, None)?
                .coef;
            add_scaled(&mut shift, -1.0, &estimate.coef);
            covariance.shift = Some(shift);
        }
        Ok(covariance)
    }

    pub fn extent(&self) -> Result<Extent> {
        Extent::of(self.projection()?)
    }

    /// For each level, the range of a new observation under a quantile fit at any `tau`.
    pub fn bands(&self, levels: &[f64]) -> Result<Vec<Option<Band>>> {
        let (estimate, thin) = (&self.estimate, ThinLevels::of(&self.frame, 0.5));
        Inference::new(&self.frame, 0.5, &estimate.coef, &estimate.aliased, &thin)?.bands(levels)
    }

    pub fn diagnostics(&self) -> Result<Diagnostics<'_>> {
        let (dispersion, se) = (self.dispersion()?, self.settings.se(&self.frame.sample));
        Ok(Diagnostics {
            frame: &self.frame,
            projection: self.projection()?,
            parameters: self.parameters()?,
            family: self.settings.family(),
            coef: &self.estimate.coef,
            residuals: self.linear()?.map(|fit| Residuals {
                fit,
                dispersion,
                se,
            }),
        })
    }

    /// What is unusual about the estimate.
    pub fn notes(&self) -> Result<Vec<Note>> {
        let columns = self.projection()?.nearly_aliased().to_vec();
        let mut notes: Vec<Note> = self.estimate.separation.iter().cloned().collect();
        notes.extend(
            (!columns.is_empty() && notes.is_empty()).then_some(Note::NearlyAliased { columns }),
        );
        if self.settings.family().tau().is_some() {
            notes.extend(self.snapping().filter(|_| !self.estimate.interpolated));
            if let Some(covariance) = possible(self.covariance())? {
                let ThinLevels { needed, cells, .. } = self.thin()?;
                notes.extend(covariance.shift.as_ref().map(|_| Note::InterpolatedTests));
                notes.extend((!cells.is_empty()).then(|| Note::ThinLevels {
                    cells: cells.clone(),
                    needed: *needed,
                }));
            }
        }
        Ok(notes)
    }

    /// What tied responses do to the exact optimum.
    fn snapping(&self) -> Option<Note> {
        let (sample, coef) = (
            self.frame.sample.without_zero_weights(),
            &self.estimate.coef,
        );
        let fitted = sample.design.times(coef);
        let span = fitted.iter().fold([f64::MAX, f64::MIN], |span, &x| {
            [span[0].min(x), span[1].max(x)]
        });
        let rounding = |y: f64| 1e-10 * (span[1] - span[0]) + 1e-14 * y.abs();
        let is_on = |&row: &usize| {
            (sample.response[row] - fitted[row]).abs() <= rounding(sample.response[row])
        };
        let on_fit = sample.take(&(0..sample.rows()).filter(is_on).collect::<Vec<_>>());
        let (size, first) = (sample.sampling.size(), *on_fit.response.first()?);
        let repeats = on_fit.total_weight() / sample.sampling.mean_weight()
            - Grid::of(&on_fit.response).values.len() as f64;
        if on_fit.rows() == sample.rows() || repeats - 2.0 * (coef.len() as f64) < SNAPPED * size {
            return None;
        }
        let is_flat = coef.len() > 1 && span[1] - span[0] <= rounding(first);
        let ties = is_flat.then(|| Ties::of(&sample)).flatten();
        let tau = self.settings.tau;
        Some(ties.map_or(Note::Snapped { tau }, |ties| ties.quantile(tau).note()))
    }
}
