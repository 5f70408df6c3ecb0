//! How far a quantile fit can be trusted: its covariance, and the range of a new observation.
//!
//! A covariance is a sandwich `H⁻¹ M H⁻¹`, where `H` weighs each row by the response's density at
//! the fitted quantile. The methods differ in how they estimate that density.

mod band;
mod classical;
mod gaps;
mod robust;
mod thin;

use std::sync::Arc;

use faer::Mat;

pub use band::Band;
pub use classical::Density;
pub use gaps::FLOOR as GAP_FLOOR;

use super::{Options, Solver};
use crate::error::require;
use crate::least_squares::{Dependence, Projection};
use crate::linalg::{gather, positions, scatter};
use crate::sample::Sample;
use crate::standard::centre_and_size;
use crate::{Error, Result};

/// The root `L` of a covariance `LL'`, with rows of zeros for aliased columns.
pub struct Covariance {
    pub root: Mat<f64>,
    /// Whether it was estimated on the spread response.
    pub spread: bool,
}

/// A fit, cut down to the rows that count and the columns that are not aliased.
pub struct Inference {
    sample: Sample,
    tau: f64,
    /// Only a start for other fits, so it need not be the optimum.
    coef: Vec<f64>,
    /// Where the rows and columns of `sample` stand among the given ones.
    rows: Vec<usize>,
    columns: Vec<usize>,
    given_columns: usize,
}

impl Inference {
    pub fn new(given: &Sample, tau: f64, coef: &[f64], aliased: &[bool]) -> Result<Self> {
        let given_columns = given.design.columns();
        require(
            coef.len() == given_columns && aliased.len() == given_columns,
            || format!("the fit needs {given_columns} coefficients"),
        )?;
        super::require_quantile(tau)?;
        let kept: Vec<bool> = aliased.iter().map(|flag| !flag).collect();
        let columns = positions(&kept);
        require(!columns.is_empty(), || "every term is aliased".into())?;
        let sample = (given.with_design(given.design.select(&kept))).without_zero_weights();
        Ok(Self {
            sample,
            tau,
            coef: gather(coef, &columns),
            rows: (0..given.rows())
                .filter(|&row| given.weight(row) > 0.0)
                .collect(),
            columns,
            given_columns,
        })
    }

    /// Whether the fit passes through every row, but for rounding.
    pub fn is_exact(&self) -> bool {
        let rounding = rounding(&self.sample);
        (self.sample.residuals(&self.coef).iter().enumerate())
            .all(|(row, residual)| residual.abs() <= rounding(row))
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
fn cases(sample: &Sample) -> Vec<Case> {
    let mean = sample.total_weight() / sample.rows() as f64;
    let case = |row| match sample.frequency {
        true => (sample.weight(row), 1.0),
        false => (1.0, sample.weight(row) / mean),
    };
    ((0..sample.rows()).map(case))
        .map(|(count, weight)| Case { count, weight })
        .collect()
}

/// The root of `H⁻¹ M H⁻¹`, where `H = Σ bread·xx'` and `M` is the variance of `Σ score·x`.
fn sandwich(
    sample: &Sample,
    bread: Vec<f64>,
    scores: &[f64],
    dependence: Dependence,
) -> Result<Mat<f64>> {
    let projection = Projection::new(&sample.design, Some(Arc::new(bread)))?;
    let root = projection.sandwich(scores, dependence)?;
    // Only clusters can leave `M` singular. Otherwise a density near zero has drowned the others.
    let kept = match dependence {
        Dependence::Independent => root.ncols(),
        _ => projection.rank(),
    };
    (kept == sample.design.columns())
        .then_some(root)
        .ok_or_else(no_density)
}

/// The scores of independent rows, which have this variance per observation of weight 1.
fn independent_scores(cases: &[Case], variance: f64) -> Vec<f64> {
    (cases.iter())
        .map(|case| case.weight * (case.count * variance).sqrt())
        .collect()
}

fn no_density() -> Error {
    Error::Input("too few distinct residuals lie near the fit to estimate their density".into())
}

/// Values in ascending order, each with the weight of itself and all before it.
struct Ranked(Vec<(f64, f64)>);

impl Ranked {
    fn new(weighted: impl Iterator<Item = (f64, f64)>) -> Self {
        Self::by(weighted, |value| value)
    }

    /// In the order of `key` instead.
    fn by(weighted: impl Iterator<Item = (f64, f64)>, key: impl Fn(f64) -> f64) -> Self {
        let mut pairs: Vec<(f64, f64)> = weighted.collect();
        pairs.sort_unstable_by(|a, b| key(a.0).total_cmp(&key(b.0)).then(a.0.total_cmp(&b.0)));
        for at in 1..pairs.len() {
            pairs[at].1 += pairs[at - 1].1;
        }
        Self(pairs)
    }

    fn total(&self) -> f64 {
        self.0.last().map_or(0.0, |pair| pair.1)
    }

    /// The value with this much weight before it.
    fn after(&self, weight: f64) -> f64 {
        let place = self.0.partition_point(|pair| pair.1 <= weight);
        self.0[place.min(self.0.len() - 1)].0
    }

    /// The value at a position among observations of weight `unit`, from 0, interpolated.
    fn at(&self, position: f64, unit: f64) -> f64 {
        let [below, above] = [0.5, 1.5].map(|half| self.after((position.floor() + half) * unit));
        below + position.fract() * (above - below)
    }
}
