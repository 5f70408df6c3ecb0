//! Models on given columns. A [`Regression`] is the fit to one table, and [`Pooled`] that to all the
//! tables of an analysis. Their estimate is at hand, and the rest is computed on request.

mod averages;
mod concordance;
mod figures;
mod foreign;
mod notes;
mod observed;
mod pooled;
pub mod problem;
mod refit;
mod regression;
mod risks;
mod smearing;
mod survival;
mod validation;

pub use figures::constant_quantile;
pub use foreign::Foreign;
pub use observed::observed;
pub use pooled::{Pooled, joint_covariance};
pub use refit::{OnGrid, one_outcome, refit};
pub use regression::{Coefficients, Regression, cached};
pub use validation::validate;

use crate::design::MAX_COLUMNS;
use crate::error::refuse_unless;
use crate::sample::{Frame, Sample, Tables, spread};
use crate::settings::Settings;
use crate::solve::least_squares::Fit;
use crate::solve::linear_program::{self, Options, Solver};
use crate::{Note, Result};

/// The unpenalised fit to the response as given.
pub fn fit(tables: &Tables, settings: &Settings) -> Result<Pooled> {
    Pooled::fit(tables, |frame| match settings.family.tau() {
        Some(tau) => {
            let fit = solver(&frame.sample, settings)?.fit(tau, None)?;
            Regression::new(frame, settings, fit.into())
        }
        None if settings.family.is_least_squares() => {
            let fit = Fit::new(&frame.sample, &[])?;
            let estimate = Coefficients::new(fit.coef.clone(), fit.projection.aliased(), fit.sse);
            Ok(Regression::new(frame, settings, estimate)?.with_working_fit(fit))
        }
        None => refit::on_table(frame, settings, None, OnGrid::ExactIfFine),
    })
}

/// As [`fit`] under each of `settings`, which differ in their ascending quantile alone.
pub fn fit_each(tables: &Tables, settings: &[Settings]) -> Result<Vec<Pooled>> {
    let taus: Vec<f64> = settings.iter().flat_map(|each| each.family.tau()).collect();
    if taus.len() < 2 || tables.is_imputed() {
        return settings.iter().map(|each| fit(tables, each)).collect();
    }
    let fits = solver(&tables.first().sample, &settings[0])?.fit_many(&taus)?;
    (fits.into_iter().zip(settings))
        .map(|(fit, each)| Pooled::given(tables, each, fit.into()))
        .collect()
}

/// Coefficients near those of the unmerged fit.
pub struct Start {
    pub coef: Vec<f64>,
    /// They minimise the loss on the response as given, free of any sign.
    pub is_exact: bool,
}

/// The model of `fuse` on all levels and free of any sign. Since no choice was made for it, its
/// intervals hold.
pub fn unmerged(tables: &Tables, settings: &Settings, start: Option<&Start>) -> Result<Pooled> {
    let (family, coefficients) = (settings.family, tables.design().columns());
    let rows = tables.mean(|sample| sample.sampling.size());
    // A table of counts may have a row for each coefficient, and any other needs one more.
    let has_counts = tables.mean(|x| family.observations(x)) > tables.mean(Sample::total_weight);
    refuse_unless(
        (coefficients as f64) < rows + f64::from(has_counts) && coefficients <= MAX_COLUMNS,
        Note::TooWide { coefficients, rows },
    )?;
    let free = &Settings {
        terms: Vec::new(),
        ..settings.clone()
    };
    let near = start.map(|start| &start.coef[..]);
    let fit = match (family.tau(), start) {
        (Some(_), Some(exact)) if exact.is_exact => {
            let estimate = Coefficients::new(exact.coef.clone(), vec![false; coefficients], 0.0);
            Pooled::given(tables, free, estimate.with_loss_on(tables.frames(), family))
        }
        (Some(tau), _) if settings.spreads_ties() => Pooled::fit(tables, |frame| {
            interpolated_quantile(frame, free, tau, near)
        }),
        (None, Some(_)) if family.has_link() => refit(tables, free, near, OnGrid::ExactIfFine),
        _ => fit(tables, free),
    }?;
    match &fit.estimate.separation {
        Some(note) if fit.estimate.undetermined.is_none() => Err(note.clone().into()),
        _ => Ok(fit),
    }
}

/// The fit to the spread response, if it is tied. The exact optimum would snap to a tied value, away
/// from the centre of its interval.
fn interpolated_quantile(
    frame: &Frame,
    settings: &Settings,
    tau: f64,
    start: Option<&[f64]>,
) -> Result<Regression> {
    let spread = spread(&frame.sample);
    let solver = solver(spread.as_ref().unwrap_or(&frame.sample), settings)?;
    let mut estimate = Coefficients::from(solver.fit(tau, start)?);
    if spread.is_some() {
        estimate = estimate.with_loss_on([frame], settings.family);
        estimate.interpolated = true;
    }
    Regression::new(frame, settings, estimate)
}

fn solver(sample: &Sample, settings: &Settings) -> Result<Solver> {
    let options = Options {
        method: settings.method,
        ..Options::default()
    };
    Solver::new(sample, options)
}

impl From<linear_program::Fit> for Coefficients {
    fn from(fit: linear_program::Fit) -> Self {
        Self::new(fit.coef, fit.aliased, fit.loss)
    }
}
