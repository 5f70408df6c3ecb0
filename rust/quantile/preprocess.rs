//! Portnoy-Koenker preprocessing: only the rows near the fit need solving.
//!
//! Given a guess, from a subsample or an earlier fit, rows well above or below it add a fixed
//! linear term to the loss. The *band* of other rows is solved exactly. If every row left out is
//! still on its side, that is the optimum of the whole problem; otherwise the band grows.

use std::sync::Arc;

use super::problem::Problem;
use super::program::Point;
use super::{Method, Route, interior};
use crate::linalg::{add_scaled, add_up, dot, gather};
use crate::sample::Sample;
use crate::{Error, Result, hash, threads, vectorized};

/// The band reaches this many standard errors of the guess to each side.
const STANDARD_ERRORS: f64 = 2.8;
/// The subsample's own sampling error dwarfs this relative gap.
const GUESS_GAP: f64 = 2e-3;
/// Up to this many columns, pivots from a good guess beat the interior point.
const PIVOTING_COLUMNS: usize = 48;
const GROWTH: usize = 3;

/// The optimum, with a dual for each row of the sample.
pub fn solve(problem: &Problem, start: Option<Vec<f64>>, route: &mut Route) -> Result<Point> {
    let rows = problem.sample.rows();
    let mut close =
        start.is_some() && problem.columns() <= crate::tune("PC", PIVOTING_COLUMNS as f64) as usize;
    let mut guess = start.map(|coef| (coef, rows));
    if let Some(uncertainty) = problem.uncertainty {
        // This size balances the work on the subsample against the work on the band.
        let drawn =
            (crate::tune("SUB", 1.0) * band_size(problem, 1) as f64).powf(2.0 / 3.0) as usize;
        if guess.is_none() && drawn + band_size(problem, drawn) < rows * 3 / 4 {
            let subsample = subsample(&problem.sample, uncertainty, drawn);
            guess = rough_fit(problem, &subsample, route)?.map(|coef| (coef, drawn));
        }
        if let Some((coef, drawn)) = &guess {
            let mut size = band_size(problem, *drawn);
            while size < rows / 2 {
                let band = Band::around(problem, coef, uncertainty, size);
                if let Some(point) = band.solve(problem, coef, close, route)? {
                    route.preprocessed = true;
                    return Ok(point);
                }
                size *= GROWTH;
                close &= size <= GROWTH * band_size(problem, rows);
            }
        }
    }
    let start = guess.map_or_else(
        || problem.least_squares_start(&problem.sample),
        |guess| guess.0,
    );
    let program = problem.program(&problem.sample, None);
    let mut point = problem
        .solve(&program, &start, close, route)?
        .ok_or_else(|| {
            Error::Numerical("the predictors are too nearly collinear to have an exact fit".into())
        })?;
    point.duals.truncate(rows);
    Ok(point)
}

/// How many rows may lie between the optimum and a fit to `drawn` rows.
fn band_size(problem: &Problem, drawn: usize) -> usize {
    let (rows, columns) = (problem.sample.rows() as f64, problem.columns() as f64);
    // Far in a tail, counts are too skewed for the binomial variance alone.
    let variance = (problem.tau * (1.0 - problem.tau)).max(0.1);
    let share =
        2.0 * crate::tune("Z", STANDARD_ERRORS) * (variance * columns / drawn.max(1) as f64).sqrt();
    (share * rows + 4.0 * columns) as usize + 50
}

/// About `size` rows, drawn by leverage so that rare levels are there, and weighted to match.
fn subsample(sample: &Sample, uncertainty: &[f64], size: usize) -> Sample {
    let importance = |row: usize| sample.weight(row) * uncertainty[row].powi(2);
    let total = match sample.weights() {
        None => dot(uncertainty, uncertainty),
        Some(_) => (0..sample.rows()).map(importance).sum(),
    };
    let chance = |row: usize| importance(row) * (size as f64 / total);
    let rows = threads::map_chunks(sample.rows(), 4, |rows| {
        let drawn = rows.filter(|&row| hash::uniform(row as u64) < chance(row));
        drawn.collect::<Vec<usize>>()
    })
    .concat();
    let weights = (rows.iter()).map(|&row| sample.weight(row) / chance(row).min(1.0));
    Sample {
        weights: Some(Arc::new(weights.collect())),
        ..sample.take(&rows)
    }
}

fn rough_fit(problem: &Problem, sample: &Sample, route: &mut Route) -> Result<Option<Vec<f64>>> {
    let (program, start) = (
        problem.program(sample, None),
        problem.least_squares_start(sample),
    );
    let point = match problem.method {
        Method::Simplex => problem.solve(&program, &start, false, route)?,
        _ => interior::solve(&program, &start, crate::tune("GG", GUESS_GAP))?,
    };
    Ok(point.map(|point| point.coef))
}

struct Band {
    rows: Vec<usize>,
    /// For every row of the sample: the bound on its side if it is left out, and 0 if not.
    duals: Vec<f64>,
    pull: Vec<f64>,
}

impl Band {
    /// About `size` rows: those whose residuals are least beside the uncertainty of their fit.
    fn around(problem: &Problem, coef: &[f64], uncertainty: &[f64], size: usize) -> Self {
        let (sample, tau) = (&problem.sample, problem.tau);
        let probe = hash::scattered(sample.rows(), 200 * sample.rows() / size);
        let mut distances: Vec<f64> = (sample.take(&probe).residuals(coef).into_iter())
            .zip(gather(uncertainty, &probe))
            .map(|(residual, uncertainty)| residual.abs() / uncertainty)
            .collect();
        let rank = size * probe.len() / sample.rows();
        let width = *distances.select_nth_unstable_by(rank, f64::total_cmp).1;

        let predictor = sample.design.predictor(coef);
        let mut duals = vec![0.0; sample.rows()];
        let parts = threads::fill_chunks(
            &mut duals,
            3 * sample.design.work_per_row(),
            |start, out| {
                predictor.fill(start, out);
                let rows = out.iter_mut().zip(&sample.response[start..]);
                vectorized!(
                    for ((out, y), uncertainty) in rows.zip(&uncertainty[start..]) {
                        let residual = y - *out;
                        let side = if residual > 0.0 { tau } else { tau - 1.0 };
                        let near = residual.abs() <= width * uncertainty + 1e-9;
                        *out = if near { 0.0 } else { side };
                    }
                );
                if let Some(weights) = sample.weights() {
                    (out.iter_mut().zip(&weights[start..]))
                        .for_each(|(out, weight)| *out *= weight);
                }
                let mut sums = sample.design.column_sums();
                sums.add(start, out);
                (
                    flagged(start, out, out, |dual, _| dual == 0.0),
                    sums.finish(),
                )
            },
        );
        Self {
            rows: parts.iter().flat_map(|part| part.0.clone()).collect(),
            pull: add_up(problem.columns(), parts.iter().map(|part| &part.1)),
            duals,
        }
    }

    /// Solves the band, taking in rows found on the wrong side. `None` if it is too narrow.
    fn solve(
        mut self,
        problem: &Problem,
        start: &[f64],
        mut close: bool,
        route: &mut Route,
    ) -> Result<Option<Point>> {
        let sample = &problem.sample;
        let mut start = start.to_vec();
        let limit = 2 * self.rows.len();
        while self.rows.len() <= limit {
            let program = problem.program(&sample.take(&self.rows), Some(self.pull.clone()));
            let Some(Point { coef, duals }) = problem.solve(&program, &start, close, route)? else {
                if std::env::var_os("TRACE").is_some() {
                    eprintln!(" band {} unbounded", self.rows.len());
                }
                break;
            };
            let strays = self.strays(sample, &coef);
            if std::env::var_os("TRACE").is_some() {
                eprintln!(" band {} strays {}", self.rows.len(), strays.len());
            }
            if strays.is_empty() {
                for (&row, dual) in self.rows.iter().zip(duals) {
                    self.duals[row] = dual;
                }
                let duals = self.duals;
                return Ok(Some(Point { coef, duals }));
            }
            for &row in &strays {
                let dual = std::mem::take(&mut self.duals[row]);
                sample.design.add_row(row, -dual, &mut self.pull);
            }
            close |= strays.len() <= problem.columns();
            self.rows.extend(strays);
            start = coef;
        }
        Ok(None)
    }

    /// The rows left out that `coef` puts on the other side.
    fn strays(&self, sample: &Sample, coef: &[f64]) -> Vec<usize> {
        let predictor = sample.design.predictor(coef);
        threads::map_chunks(sample.rows(), 2 * sample.design.work_per_row(), |rows| {
            let mut excess = vec![0.0; rows.len()];
            predictor.fill(rows.start, &mut excess);
            add_scaled(&mut excess, -1.0, &sample.response[rows.clone()]);
            flagged(rows.start, &excess, &self.duals[rows], |excess, dual| {
                excess * dual > 0.0
            })
        })
        .concat()
    }
}

/// The rows, counted from `start`, at which `test` holds. It is meant to hold for few.
fn flagged(start: usize, a: &[f64], b: &[f64], test: impl Fn(f64, f64) -> bool) -> Vec<usize> {
    let mut rows = Vec::new();
    crate::linalg::for_flagged(a, b, test, |offset| rows.push(start + offset));
    rows
}
