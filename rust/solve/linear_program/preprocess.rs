//! Portnoy-Koenker preprocessing: only the rows near the fit need solving.
//!
//! Given a guess, from a subsample or an earlier fit, rows well above or below it add a fixed
//! linear term to the loss. The *band* of other rows is solved exactly. If every row left out is
//! still on its side, that is the optimum of the whole problem; otherwise the band grows.

use std::ops::Range;

use super::band::{Band, TIE_WIDTH};
use super::certificate::{Duals, Evidence};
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
/// What a row of the band costs beside a row of the subsample.
const BAND_ROW_COST: f64 = 0.3;
const GROWTH: usize = 3;
/// How often the band may follow a guess that turns out to be far from the optimum.
const MOVES: usize = 4;

/// The optimum, with what a pass over all rows shows of it.
pub fn solve(
    problem: &Problem,
    mut guess: Option<Vec<f64>>,
    route: &mut Route,
) -> Result<Evidence> {
    if let Some(uncertainty) = problem.uncertainty
        && let Some(found) = from_guesses(problem, &mut guess, uncertainty, route)?
    {
        route.preprocessed = true;
        return Ok(found);
    }
    let sample = problem.rows(None);
    let start = guess.unwrap_or_else(|| problem.least_squares_start(&sample));
    let program = problem.program(&sample, None);
    let point = problem
        .solve(&program, &start, route)?
        .ok_or(Note::Collinear)?;
    Ok(problem.examine(&point.coef, &Duals::All(&point.duals)))
}

/// Tries bands around the caller's guess and, if it has none or a poor one, around a subsample's.
fn from_guesses(
    problem: &Problem,
    guess: &mut Option<Vec<f64>>,
    uncertainty: &[f32],
    route: &mut Route,
) -> Result<Option<Evidence>> {
    let rows = problem.sample.rows();
    // This size balances the work on the subsample against the work on the band.
    let drawn = (BAND_ROW_COST * band_size(problem, 1) as f64).powf(2.0 / 3.0) as usize;
    let (warm, cold, most) = (
        band_size(problem, rows),
        band_size(problem, drawn),
        rows * 2 / 3,
    );
    if let Some(coef) = guess
        && let Some(found) = in_bands(problem, coef, uncertainty, warm..cold.min(most), route)?
    {
        return Ok(Some(found));
    }
    if cold >= most {
        return Ok(None);
    }
    *guess = rough_fit(problem, &subsample(problem, uncertainty, drawn), route)?;
    match guess {
        Some(coef) => in_bands(problem, coef, uncertainty, cold..most, route),
        None => Ok(None),
    }
}

/// Tries a band narrowed by Newton steps, then ever wider ones within `sizes`.
fn in_bands(
    problem: &Problem,
    guess: &mut Vec<f64>,
    uncertainty: &[f32],
    sizes: Range<usize>,
    route: &mut Route,
) -> Result<Option<Evidence>> {
    let (mut size, mut moves_left) = (sizes.start, MOVES);
    while size < sizes.end {
        let mut band = Band::around(problem, guess, uncertainty, size);
        // A band of ties has no curvature to go by.
        let mut narrowed =
            moves_left > 0 && band.width > 1e3 * TIE_WIDTH && band.rows.len() < 2 * size;
        if narrowed {
            let program = band.program(problem);
            let widths: Vec<f64> = band
                .rows
                .iter()
                .map(|&row| band.width * f64::from(uncertainty[row]))
                .collect();
            let sharp = sharpen::sharpen(&program, &problem.costs, guess, &widths)?;
            *guess = sharp.coef;
            if sharp.far {
                moves_left -= 1;
                continue;
            }
            let enough = 6 * sharp.crossed + 12 * problem.columns() + 50;
            narrowed = enough < band.rows.len() / 2;
            if narrowed {
                band.narrow(program, &sharp.residuals, uncertainty, enough);
                route.sharpened = true;
            }
        }
        if let Some(found) = band.solve(problem, guess, route)? {
            return Ok(Some(found));
        }
        moves_left = 0;
        size *= if narrowed { 1 } else { GROWTH };
    }
    Ok(None)
}

/// How many rows may lie between the optimum and a fit to `drawn` rows.
fn band_size(problem: &Problem, drawn: usize) -> usize {
    let (rows, columns) = (problem.sample.rows() as f64, problem.columns() as f64);
    // Far in a tail, counts are too skewed for the binomial variance alone.
    let variance = (problem.tau * (1.0 - problem.tau)).max(0.1);
    let share = 2.0 * STANDARD_ERRORS * (variance * columns / drawn.max(1) as f64).sqrt();
    (share * rows + 4.0 * columns) as usize + 50
}

/// About `size` rows, drawn by leverage so that rare levels are there, and weighted to match.
fn subsample(problem: &Problem, uncertainty: &[f32], size: usize) -> Sample {
    let sample = &problem.sample;
    let importance = |row: usize| sample.weight(row) * f64::from(uncertainty[row]).powi(2);
    let totals = threads::map_chunks(sample.rows(), 2, |rows| rows.map(importance).sum::<f64>());
    let share = size as f64 / sum(&totals);
    let chance = |row: usize| importance(row) * share;
    let rows = threads::map_chunks(sample.rows(), 4, |rows| {
        let drawn = rows.filter(|&row| hash::uniform(row as u64) < chance(row));
        drawn.collect::<Vec<usize>>()
    })
    .concat();
    let weights = (rows.iter()).map(|&row| sample.weight(row) / chance(row).min(1.0));
    problem.rows(Some(&rows)).with_weights(weights.collect())
}

fn rough_fit(problem: &Problem, sample: &Sample, route: &mut Route) -> Result<Option<Vec<f64>>> {
    let (program, start) = (
        problem.program(sample, None),
        problem.least_squares_start(sample),
    );
    if let Method::Simplex = problem.method {
        return Ok((problem.solve(&program, &start, route)?).map(|point| point.coef));
    }
    Ok(match interior::solve(&program, &start, GUESS_GAP)? {
        Ending::Converged(point) => Some(point.coef),
        Ending::Stalled(coef) => Some(coef),
        Ending::Diverged => None,
    })
}
