//! How far a quantile fit can be trusted: its covariance, and the range of a new observation.
//!
//! A covariance is a sandwich `H⁻¹ M H⁻¹`, where `H` weighs each row by the response's density at
//! the fitted quantile. The methods differ in how they estimate that density.

mod band;
mod bootstrap;
mod classical;
mod gaps;
mod joint;
mod robust;
mod surveyed;
mod thin;

use std::borrow::Cow;
use std::sync::Arc;

use faer::{Mat, Scale};

pub use band::Band;
pub use thin::ThinLevels;

use super::Covariance;
use crate::error::refuse_unless;
use crate::note::Se;
use crate::numeric::linalg::{gather, positions, scatter};
use crate::sample::standard::centre_and_size;
use crate::sample::{Dependence, Frame, Sample, has_two_values};
use crate::settings::Settings;
use crate::solve::least_squares::Projection;
use crate::solve::linear_program::{Options, Solver};
use crate::{Error, Note, Result};
use classical::Density;

const USUAL_DRAWS: usize = 500;

/// The roots of a covariance and of the inverse curvature, on the columns that are not aliased.
struct Roots {
    covariance: Mat<f64>,
    curvature: Option<Mat<f64>>,
    /// Whether they were estimated on the spread response.
    spread: bool,
    flanking: Option<Vec<f64>>,
    shared: Option<Shared>,
}

/// What the covariance with another quantile's fit needs, unless the rows are independent.
#[derive(Debug)]
pub enum Shared {
    /// By row, times the sparsity.
    Scores(Vec<f64>),
    /// A root with a column for each bootstrap draw.
    Draws(Mat<f64>),
}

/// A fit, cut down to the rows that count and the columns that are not aliased.
pub struct Inference {
    sample: Sample,
    tau: f64,
    /// Only a start for other fits, so it need not be the optimum.
    coef: Vec<f64>,
    /// Where the columns of `sample` stand among the given ones.
    columns: Vec<usize>,
    given_columns: usize,
    /// The rows of `sample` in each level that is too small for the quantile.
    thin: Vec<Vec<usize>>,
}

impl Inference {
    /// Refuses a table with less than a row beyond the quantile for each coefficient.
    pub fn new(
        frame: &Frame,
        tau: f64,
        coef: &[f64],
        aliased: &[bool],
        thin: &ThinLevels,
    ) -> Result<Self> {
        let (given, sampling) = (&frame.sample, &frame.sample.sampling);
        let kept: Vec<bool> = aliased.iter().map(|flag| !flag).collect();
        let (columns, worth) = (positions(&kept), sampling.effective_size());
        let coefficients = columns.len();
        let needed = (coefficients as f64 / tau.min(1.0 - tau) - 1e-6)
            .ceil()
            .max(thin.needed);
        let too_few = Note::TooFewBeyond {
            tau,
            coefficients,
            needed,
            rows: sampling.size(),
            worth,
        };
        refuse_unless(thin::reaches(worth, needed), too_few)?;
        refuse_unless(coefficients > 0, Note::AllAliased)?;
        Ok(Self {
            sample: (given.with_design(given.design.select(&kept))).without_zero_weights(),
            tau,
            coef: gather(coef, &columns),
            columns,
            given_columns: aliased.len(),
            thin: thin.rows.clone(),
        })
    }

    /// With whether it is that of the spread response.
    pub fn covariance(&self, settings: &Settings) -> Result<(Covariance, bool)> {
        let sampling = &self.sample.sampling;
        let is_off = |sample: &Sample| {
            let rounding = rounding(sample);
            let mut residuals = sample.residuals(&self.coef).into_iter().enumerate();
            residuals.any(|(row, residual)| residual.abs() > rounding(row))
        };
        refuse_unless(
            is_off(&self.sample.probe(1000)) || is_off(&self.sample),
            Note::ExactFit,
        )?;
        let df = sampling.degrees_of_freedom(self.columns.len() as f64)?;
        refuse_unless(!has_two_values(&self.sample), Note::TwoValued)?;
        let (se, clusters) = (settings.se(&self.sample), sampling.cluster_count());
        let draws = (se == Se::Bootstrap).then(|| settings.draws.unwrap_or(USUAL_DRAWS));
        let roots = match (se, clusters, draws) {
            (_, _, Some(draws)) => self.bootstrap(draws, settings.seed)?,
            (Se::Robust | Se::Linearized | Se::ReplicatedScores, ..) => self.robust()?,
            (Se::Nid, None, _) => self.classical(Density::Local)?,
            (Se::Iid, None, _) => self.classical(Density::Common)?,
            (Se::Kernel, None, _) => self.classical(Density::Kernel)?,
            _ => return Err(Error::Input(format!("{se:?} does not apply here"))),
        };
        let method = Note::Errors {
            se,
            clusters,
            lags: None,
            draws,
            spread: roots.spread,
        };
        let curvature = roots.curvature.map(|root| self.widen_rows(&root));
        let covariance = Covariance {
            blind: (!self.thin.is_empty())
                .then(|| self.blind_directions())
                .transpose()?,
            shared: roots.shared.map(Arc::new),
            flanking: roots.flanking.map(|coef| self.widen(&coef)),
            ..Covariance::new(self.widen_rows(&roots.covariance), curvature, df, method)
        };
        Ok((covariance, roots.spread))
    }

    fn widen(&self, coef: &[f64]) -> Vec<f64> {
        scatter(coef, &self.columns, self.given_columns)
    }

    fn widen_rows(&self, matrix: &Mat<f64>) -> Mat<f64> {
        let mut wide = Mat::zeros(self.given_columns, matrix.ncols());
        for (row, &place) in self.columns.iter().enumerate() {
            wide.row_mut(place).copy_from(matrix.row(row));
        }
        wide
    }
}

fn solver(sample: &Sample) -> Result<Solver> {
    Solver::new(sample, Options::default())
}

/// How large each row's residual can be and yet be zero.
fn rounding(sample: &Sample) -> impl Fn(usize) -> f64 {
    let size = centre_and_size(&sample.response, true).1;
    move |row| 1e-11 * size + 1e-14 * sample.response[row].abs()
}

/// The residuals of a vertex, exactly zero on the rows that it passes through.
fn snapped_residuals(sample: &Sample, vertex: &[f64]) -> Vec<f64> {
    let mut residuals = sample.residuals(vertex);
    let mut sizes: Vec<f64> = residuals.iter().map(|residual| residual.abs()).collect();
    let last = vertex.len().min(sizes.len()) - 1;
    let interpolated = *sizes.select_nth_unstable_by(last, f64::total_cmp).1;
    let rounding = rounding(sample);
    for (row, residual) in residuals.iter_mut().enumerate() {
        if residual.abs() <= interpolated.max(rounding(row)) {
            *residual = 0.0;
        }
    }
    residuals
}

/// A row's case weight, taken apart: it stands for `count` observations of this `weight`.
#[derive(Clone, Copy)]
struct Case {
    count: f64,
    weight: f64,
}

/// Sampling weights are scaled to average 1.
fn cases(sample: &Sample) -> impl Iterator<Item = Case> + Clone {
    let mean = sample.sampling.mean_weight();
    let case = move |row: usize| {
        let count = sample.sampling.copies(row);
        Case {
            count,
            weight: sample.weight(row) / count / mean,
        }
    };
    (0..sample.rows()).map(case)
}

/// What each row adds to the estimating equations, per unit of its predictors.
enum Scores {
    Equal(f64),
    ByRow(Vec<f64>),
}

/// The roots for `H⁻¹ M H⁻¹`, where `H = Σ bread·xx' / sparsity` and `M` is the variance of `Σ score·x`.
fn sandwich(
    sample: &Sample,
    bread: Vec<f64>,
    sparsity: f64,
    scores: &Scores,
    spread: bool,
) -> Result<Roots> {
    let dependence = sample.sampling.dependence();
    let projection = Projection::new(&sample.design, Some(Arc::new(bread)))?;
    let (root, shared) = match scores {
        Scores::Equal(score) => (projection.even_sandwich()? * Scale(*score), None),
        Scores::ByRow(scores) => {
            let (sampling, mut scores) = (&sample.sampling, Cow::Borrowed(&scores[..]));
            if let Some(labels) = sampling.survey().and_then(|_| sampling.units()) {
                projection.leave_clusters_out(scores.to_mut(), &labels)?;
            }
            let shared = || Shared::Scores(scores.iter().map(|score| score * sparsity).collect());
            (
                projection.sandwich(&scores, dependence)?,
                sampling.has_design().then(shared),
            )
        }
    };
    // Only a design can leave `M` singular. Otherwise a density near zero has drowned the others.
    let kept = match dependence {
        Dependence::Independent => root.ncols(),
        _ => projection.rank(),
    };
    refuse_unless(kept == sample.design.columns(), Note::NoDensity)?;
    Ok(Roots {
        flanking: None,
        shared,
        covariance: root * Scale(sparsity),
        curvature: Some(projection.root()),
        spread,
    })
}

/// The scores of independent rows, which have this variance per observation of weight 1.
fn independent_scores(sample: &Sample, variance: f64) -> Scores {
    let score = |case: Case| case.weight * (case.count * variance).sqrt();
    match sample.weights().is_some() || sample.sampling.has_design() {
        true => Scores::ByRow(cases(sample).map(score).collect()),
        false => Scores::Equal(variance.sqrt()),
    }
}
