//! The whole fits to an analysis's tables, pooled by Rubin's rules. Of one table, that fit itself.

use std::sync::{Arc, OnceLock};

use faer::Mat;

use super::{Coefficients, Regression, cached};
use crate::design::MAX_COLUMNS;
use crate::error::require;
use crate::inference::Covariance;
use crate::inference::estimates::Estimates;
use crate::inference::pooling::{mean_of, mean_root};
use crate::note::Se;
use crate::numeric::linalg::side_by_side;
use crate::sample::{Frame, Tables};
use crate::settings::Settings;
use crate::{Error, Note, Result};

pub struct Pooled {
    pub tables: Tables,
    pub estimate: Coefficients,
    pub(super) fits: Vec<Arc<Regression>>,
    covariance: OnceLock<Covariance>,
}

impl Pooled {
    /// Runs `fit` on each table, and takes the mean of the estimates.
    pub fn fit(tables: &Tables, fit: impl Fn(&Frame) -> Result<Regression> + Sync) -> Result<Self> {
        let fits = tables.map(tables.frames(), |frame| fit(frame).map(Arc::new))?;
        Ok(Self {
            tables: tables.clone(),
            estimate: match &fits[..] {
                [only] => only.estimate.clone(),
                _ => mean_estimate(tables, &fits)?,
            },
            fits,
            covariance: OnceLock::new(),
        })
    }

    /// Takes the estimate as it is. Without coefficients of their own, all tables have its.
    pub fn given(tables: &Tables, settings: &Settings, estimate: Coefficients) -> Result<Self> {
        let of_table = |(table, frame): (usize, &Frame)| {
            let mut own = estimate.clone();
            if let Some(each) = own.imputed.take() {
                own.coef = each.into_iter().nth(table).unwrap_or_default();
            }
            let mut fit = Regression::new(frame, settings, own)?;
            if tables.is_imputed() {
                fit.estimate = fit.estimate.with_loss_on([frame], settings.family);
            }
            Ok(Arc::new(fit))
        };
        Ok(Self {
            fits: (tables.frames().iter().enumerate().map(of_table)).collect::<Result<_>>()?,
            tables: tables.clone(),
            estimate,
            covariance: OnceLock::new(),
        })
    }

    pub fn with_se(&self, se: Option<Se>) -> Result<Self> {
        Self::given(
            &self.tables,
            &self.settings().with_se(se),
            self.estimate.clone(),
        )
    }

    pub fn settings(&self) -> &Settings {
        &self.first().settings
    }

    /// The fit to the first table, which notes and checks describe.
    pub fn first(&self) -> &Regression {
        &self.fits[0]
    }

    /// The estimate on the rows of all tables, which `stacked` has before any merging. It describes
    /// their residuals and their range. Its covariance would not hold.
    pub fn on_all_rows(&self, stacked: &Frame) -> Result<Arc<Regression>> {
        if let [only] = &self.fits[..] {
            return Ok(only.clone());
        }
        let mut frame = stacked.clone();
        frame
            .table
            .terms
            .clone_from(&self.first().frame.table.terms);
        frame.sample.design = frame.table.design()?;
        Regression::new(&frame, self.settings(), self.estimate.clone()).map(Arc::new)
    }

    pub fn covariance(&self) -> Result<&Covariance> {
        if let [only] = &self.fits[..] {
            return only.covariance();
        }
        cached(&self.covariance, || {
            let each = (self.tables).map(&self.fits, |fit| {
                Ok((&fit.estimate.coef[..], fit.covariance()?))
            })?;
            let rows = self.first().frame.sample.sampling.size();
            Ok(Covariance::pooled(&each, rows - self.first().parameters()?))
        })
    }

    pub fn estimates(&self) -> Result<Estimates> {
        let covariance = self.covariance()?;
        let bread = match &covariance.bread {
            Some(bread) => bread.clone(),
            // The bootstrap estimates no densities, so they are taken as equal.
            None => {
                let each = self
                    .tables
                    .map(&self.fits, |fit| Ok(fit.projection()?.root()))?;
                mean_root(&each.iter().collect::<Vec<_>>())
            }
        };
        Ok(Estimates::new(&self.estimate.coef, covariance, &bread))
    }
}

fn mean_estimate(tables: &Tables, fits: &[Arc<Regression>]) -> Result<Coefficients> {
    let (each, first) = (|| fits.iter().map(|fit| &fit.estimate), &fits[0].estimate);
    let differs = |&column: &usize| each().any(|x| x.aliased[column] != first.aliased[column]);
    if let Some(column) = (0..first.coef.len()).find(differs) {
        let term = tables.design().term_of(column);
        return Err(Note::NotInEveryTable { term }.into());
    }
    let imputed: Vec<Vec<f64>> = each().map(|estimate| estimate.coef.clone()).collect();
    let separated = || each().filter(|estimate| estimate.separation.is_some());
    let undetermined: Option<Vec<_>> = separated().map(|x| x.undetermined.as_ref()).collect();
    let mean = Coefficients {
        coef: mean_of(&imputed),
        imputed: Some(imputed),
        interpolated: each().any(|estimate| estimate.interpolated),
        separation: separated().find_map(|estimate| estimate.separation.clone()),
        undetermined: (undetermined.filter(|all| !all.is_empty()))
            .map(|all| side_by_side(first.coef.len(), all)),
        ..first.clone()
    };
    Ok(mean.with_loss_on(tables.frames(), fits[0].settings.family))
}

/// Of the fits at several ascending quantiles to the same tables and terms, with each one's
/// coefficients below the last's.
pub fn joint_covariance(quantiles: &[&Pooled]) -> Result<Covariance> {
    let columns = quantiles[0].estimate.coef.len();
    require(
        quantiles.len() * columns <= MAX_COLUMNS,
        format_args!(
            "A joint covariance is limited to {MAX_COLUMNS} coefficients over all quantiles."
        ),
    )?;
    let taus: Option<Vec<f64>> = quantiles
        .iter()
        .map(|x| x.settings().family.tau())
        .collect();
    let taus = taus.ok_or(Error::Input(
        "only quantiles have a joint covariance".into(),
    ))?;
    let mut tables = Vec::new();
    for table in 0..quantiles[0].fits.len() {
        let (mut centres, mut errors) = (Vec::new(), Vec::new());
        for (fit, &tau) in quantiles.iter().map(|x| &x.fits[table]).zip(&taus) {
            centres.extend(fit.covariance()?.centres(&fit.estimate.coef));
            errors.push(fit.quantile_errors(tau)?);
        }
        let roots = (quantiles[0].fits[table].inference(taus[0])?).joint_roots(&taus, &errors)?;
        let entry = |j: usize, k: usize| roots[j / columns][(j % columns, k)];
        let root = Mat::from_fn(centres.len(), roots[0].ncols(), entry);
        let first = &errors[0].covariance;
        tables.push((
            centres,
            Covariance::new(root, first.df, first.method.clone()),
        ));
    }
    if tables.len() == 1 {
        return Ok(tables.remove(0).1);
    }
    let each: Vec<_> = tables
        .iter()
        .map(|(centres, x)| (&centres[..], x))
        .collect();
    Ok(Covariance::pooled(&each, each[0].1.df))
}
