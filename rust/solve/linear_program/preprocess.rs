//! Portnoy-Koenker preprocessing: only the rows near the fit need solving.
//!
//! Given a guess, from a subsample or an earlier fit, rows well above or below it add a fixed
//! linear term to the loss. The *band* of other rows is solved exactly. If every row left out is
//! still on its side, that is the optimum of the whole problem; otherwise the band grows.

use std::ops::Range;

use super::band::{Band, TIE_WIDTH};
use super::certificate::{Certificate, Duals};
use super::interior::{self, Ending};
use super::problem::Problem;
use super::{Method, Route, sharpen};
use crate::numeric::linalg::sum;
use crate::numeric::{hash, threads};
use crate::sample::Sample;
use crate::{Note, Result};

/// The band reaches this many standard errors of the guess to each side.
const STANDARD_ERRORS: f64 = 2.8;
/// The subsample's own sampling error dwarfs this relative gap.
const GUESS_GAP: f64 = 2e-2;
/// The time that a row of the band takes, relative to a row of the subsample.
const BAND_ROW_COST: f64 = 0.3;
/// A band that proves too narrow grows by this factor.
const GROWTH: usize = 3;
/// How often the band may follow a guess that turns out to be far from the optimum.
const MOVES: usize = 4;

/// The optimum with its certificate, through a band if there are rows enough and otherwise on all.
pub fn solve(
    problem: &Problem,
    mut guess: Option<Vec<f64>>,
    route: &mut Route,
) -> Result<Certificate> {
    if let Some(root_leverages) = problem.root_leverages
        && let Some(optimum) = from_guesses(problem, &mut guess, root_leverages, route)?
    {
        route.preprocessed = true;
        return Ok(optimum);
    }
    let sample = problem.standardized(None);
    let start = guess.unwrap_or_else(|| problem.least_squares_start(&sample));
    let program = problem.program(&sample);
    let point = (problem.solve(&program, &start, None, route)?).ok_or(Note::Collinear)?;
    Ok(problem.certificate(&point.coef, &Duals::All(&point.duals)))
}

/// Tries bands around the caller's guess and, if it has none or a poor one, around a subsample's.
fn from_guesses(
    problem: &Problem,
    guess: &mut Option<Vec<f64>>,
    root_leverages: &[f32],
    route: &mut Route,
) -> Result<Option<Certificate>> {
    let rows = problem.sample.rows();
    // This size balances the work on the subsample against the work on the band.
    let drawn = (BAND_ROW_COST * band_size(problem, 1) as f64).powf(2.0 / 3.0) as usize;
    // The caller's guess is taken to be as good as a fit to all rows.
    let (warm, cold) = (band_size(problem, rows), band_size(problem, drawn));
    let most = rows * 2 / 3;
    if let Some(coef) = guess
        && let Some(optimum) = in_bands(problem, coef, root_leverages, warm..cold.min(most), route)?
    {
        return Ok(Some(optimum));
    }
    if cold >= most {
        return Ok(None);
    }
    *guess = rough_fit(problem, &subsample(problem, root_leverages, drawn), route)?;
    match guess {
        Some(coef) => in_bands(problem, coef, root_leverages, cold..most, route),
        None => Ok(None),
    }
}

/// Tries a band narrowed by Newton steps, then wider ones within `sizes`. Improves `guess`.
fn in_bands(
    problem: &Problem,
    guess: &mut Vec<f64>,
    root_leverages: &[f32],
    sizes: Range<usize>,
    route: &mut Route,
) -> Result<Option<Certificate>> {
    let (mut size, mut moves_left) = (sizes.start, MOVES);
    while size < sizes.end {
        let mut band = Band::around(problem, guess, root_leverages, size);
        // A band of ties has no curvature to go by.
        let mut narrowed =
            moves_left > 0 && band.width > 1e3 * TIE_WIDTH && band.rows.len() < 2 * size;
        if narrowed {
            let program = band.program(problem);
            let width = |&row: &usize| band.width * f64::from(root_leverages[row]);
            let widths: Vec<f64> = band.rows.iter().map(width).collect();
            let sharp = sharpen::sharpen(&program, &problem.costs, guess, &widths)?;
            *guess = sharp.coef;
            if sharp.far {
                moves_left -= 1;
                continue;
            }
            let enough = 6 * sharp.crossed + 12 * problem.columns() + 50;
            narrowed = enough < band.rows.len() / 2;
            if narrowed {
                band.narrow(program, &sharp.residuals, root_leverages, enough);
                route.sharpened = true;
            }
        }
        if let Some(optimum) = band.solve(problem, guess, route)? {
            return Ok(Some(optimum));
        }
        moves_left = 0;
        size *= if narrowed { 1 } else { GROWTH };
    }
    Ok(None)
}

/// How many rows may lie between the optimum and a fit to `drawn` rows: a share of about
/// `√(τ(1 − τ)·p / drawn)` for each standard error, to each side.
fn band_size(problem: &Problem, drawn: usize) -> usize {
    let (rows, columns) = (problem.sample.rows() as f64, problem.columns() as f64);
    // Far in a tail, counts are too skewed for the binomial variance alone.
    let variance = (problem.tau * (1.0 - problem.tau)).max(0.1);
    let share = 2.0 * STANDARD_ERRORS * (variance * columns / drawn.max(1) as f64).sqrt();
    (share * rows + 4.0 * columns) as usize + 50
}

/// About `size` rows, drawn in proportion to leverage so that rare levels are there, and weighted
/// by the inverse of their chance.
fn subsample(problem: &Problem, root_leverages: &[f32], size: usize) -> Sample {
    let sample = &problem.sample;
    let importance = |row: usize| sample.weight(row) * f64::from(root_leverages[row]).powi(2);
    let totals = threads::map_chunks(sample.rows(), 2, |rows| rows.map(importance).sum::<f64>());
    let share = size as f64 / sum(&totals);
    let chance = |row: usize| importance(row) * share;
    let rows = threads::map_chunks(sample.rows(), 4, |rows| {
        let drawn = rows.filter(|&row| hash::uniform(row as u64) < chance(row));
        drawn.collect::<Vec<usize>>()
    })
    .concat();
    let weights = (rows.iter()).map(|&row| sample.weight(row) / chance(row).min(1.0));
    problem
        .standardized(Some(&rows))
        .with_weights(weights.collect())
}

/// Approximate coefficients for a subsample, or `None` if it does not determine them.
fn rough_fit(problem: &Problem, sample: &Sample, route: &mut Route) -> Result<Option<Vec<f64>>> {
    let program = problem.program(sample);
    let start = problem.least_squares_start(sample);
    if let Method::Simplex = problem.method {
        return Ok((problem.solve(&program, &start, None, route)?).map(|point| point.coef));
    }
    Ok(match interior::solve(&program, &start, GUESS_GAP)? {
        Ending::Converged(point) | Ending::Stalled(point) => Some(point.coef),
        Ending::Diverged => None,
    })
}
