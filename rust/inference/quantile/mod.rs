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

use std::sync::Arc;

use faer::{Mat, Scale};

pub use band::Band;
pub use thin::ThinLevels;

use super::Covariance;
use super::sandwich::{gram_in_basis, sandwich, with_meat};
use crate::error::refuse_unless;
use crate::note::Se;
use crate::numeric::linalg::{gather, positions, scatter};
use crate::sample::standard::centre_and_size;
use crate::sample::{Frame, Sample, has_two_values};
use crate::settings::Settings;
use crate::solve::least_squares::Projection;
use crate::solve::linear_program::{Options, Solver};
use crate::{Error, Note, Result};
use classical::Density;

const USUAL_DRAWS: usize = 500;

/// A quantile fit's covariance, with what was found on the way to it.
pub struct Errors {
    pub covariance: Covariance,
    /// Whether it was estimated on the spread response.
    pub is_spread: bool,
    influence: Influence,
}

impl Errors {
    /// Under a design, the score of each row that counts, in the units of the covariance's bread.
    pub fn scores(&self) -> Option<&[f64]> {
        match &self.influence {
            Influence::Scores(by_row) => Some(by_row),
            _ => None,
        }
    }
}

/// What one method finds, on the columns that are not aliased.
struct Roots {
    covariance: Mat<f64>,
    bread: Option<Mat<f64>>,
    is_spread: bool,
    influence: Influence,
}

/// What the covariance with another quantile's fit needs.
enum Influence {
    /// Nothing, as the rows are independent.
    Independent,
    /// Each row's score, times the sparsity.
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

    pub fn errors(&self, settings: &Settings) -> Result<Errors> {
        let sampling = &self.sample.sampling;
        let has_residual = |sample: &Sample| {
            let rounding = rounding(sample);
            let mut residuals = sample.residuals(&self.coef).into_iter().enumerate();
            residuals.any(|(row, residual)| residual.abs() > rounding(row))
        };
        refuse_unless(
            has_residual(&self.sample.probe(1000)) || has_residual(&self.sample),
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
            spread: roots.is_spread,
        };
        Ok(Errors {
            covariance: Covariance {
                bread: roots.bread.map(|root| self.widen_rows(&root)),
                nonestimable: self.nonestimable()?,
                ..Covariance::new(self.widen_rows(&roots.covariance), df, method)
            },
            is_spread: roots.is_spread,
            influence: roots.influence,
        })
    }

    /// With a zero for each aliased column.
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

/// Per row, the size up to which a residual is only rounding.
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

/// Each row's score, per unit of its predictors.
enum Scores {
    Equal(f64),
    ByRow(Vec<f64>),
}

/// The roots for `H⁻¹ M H⁻¹`, where `H = Σ bread·xx' / sparsity` and `M` is the variance of `Σ score·x`.
fn sandwich_roots(
    sample: &Sample,
    bread: Vec<f64>,
    sparsity: f64,
    scores: &Scores,
) -> Result<Roots> {
    let sampling = &sample.sampling;
    let information = &Projection::new(&sample.design, Some(Arc::new(bread)))?;
    let root_for = |by_row: &[f64]| sandwich(information, by_row, sampling);
    let (root, influence) = match scores {
        Scores::Equal(score) => {
            let root = match gram_in_basis(information, None) {
                Some(meat) => with_meat(information, &meat)?,
                None => root_for(&vec![1.0; sample.rows()])?,
            };
            (root * Scale(*score), Influence::Independent)
        }
        Scores::ByRow(scores) if sampling.has_design() => {
            let mut scores = scores.clone();
            surveyed::leave_clusters_out(information, sampling, &mut scores)?;
            let root = root_for(&scores)?;
            scores.iter_mut().for_each(|score| *score *= sparsity);
            (root, Influence::Scores(scores))
        }
        Scores::ByRow(scores) => (root_for(scores)?, Influence::Independent),
    };
    // Only a design can leave `M` singular. Otherwise a lost column shows a density near zero.
    let rank = match sampling.has_design() {
        true => information.rank(),
        false => root.ncols(),
    };
    refuse_unless(rank == sample.design.columns(), Note::NoDensity)?;
    Ok(Roots {
        covariance: root * Scale(sparsity),
        bread: Some(information.root()),
        is_spread: false,
        influence,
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
