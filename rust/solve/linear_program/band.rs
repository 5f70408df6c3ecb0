//! The rows near a guess. The others keep their side of the fit and add a linear term to the loss.

use super::Route;
use super::certificate::{Duals, Evidence, bounds};
use super::problem::Problem;
use super::program::{Point, Program};
use crate::numeric::linalg::{add_scaled, add_up, for_flagged, gather};
use crate::numeric::{hash, threads};
use crate::{Result, vectorized};

/// Rows this near the fit are ties, and are always in the band.
pub const TIE_WIDTH: f64 = 1e-9;

/// Residuals this many times denser near zero than overall are a heap of ties.
const HEAPED: f64 = 4.0;

/// A level with fewer rows than this, and few beside other levels, is in the band whole.
const RARE_ROWS: f64 = 200.0;

pub struct Band {
    pub rows: Vec<usize>,
    /// The largest residual in the band, in units of a row's uncertainty.
    pub width: f64,
    /// The uncertainty above which a row is always in the band.
    rare: f32,
    /// For every row of the sample: 1 or -1 if it is left out above or below, and 0 if not.
    sides: Vec<i8>,
    score: Vec<f64>,
    /// The band before it was narrowed, where most strays are to be found.
    wider: Option<(Vec<usize>, Program)>,
}

impl Band {
    /// About `size` rows: those whose residuals are least beside the uncertainty of their fit.
    pub fn around(problem: &Problem, coef: &[f64], uncertainty: &[f32], size: usize) -> Self {
        let (sample, tau) = (&problem.sample, problem.tau);
        let probe = hash::scattered(sample.rows(), (100 * sample.rows() / size).max(300));
        let mut distances: Vec<f64> = (problem.rows(Some(&probe)).residuals(coef).into_iter())
            .zip(gather(uncertainty, &probe))
            .map(|(residual, uncertainty)| residual.abs() / f64::from(uncertainty))
            .collect();
        let mut reaching = |share: f64| {
            let rank = (share * probe.len() as f64) as usize;
            *distances.select_nth_unstable_by(rank, f64::total_cmp).1
        };
        // Tied responses heap residuals near zero. The band must hold the whole heap.
        let share = size as f64 / sample.rows() as f64;
        let width = reaching(share).max(share * reaching(0.9) / HEAPED);

        let mean_leverage = problem.columns() as f64 / problem.standard.total_weight;
        let rare = (10.0 * mean_leverage).max(1.0 / RARE_ROWS).sqrt() as f32;

        let predictor = sample.design.predictor(coef);
        let (mut sides, units) = (vec![0; sample.rows()], problem.standard.response);
        let parts = threads::fill_chunks(
            &mut sides,
            3 * sample.design.work_per_row(),
            |first, sides| {
                let (mut near, mut sums) = (Vec::new(), sample.design.column_sums());
                let mut room = [0.0; threads::BLOCK];
                for (block, sides) in sides.chunks_mut(threads::BLOCK).enumerate() {
                    let (start, len) = (first + block * threads::BLOCK, sides.len());
                    let (ys, uncertainty) = (
                        &sample.response[start..][..len],
                        &uncertainty[start..][..len],
                    );
                    let room = &mut room[..len];
                    predictor.fill(start, room);
                    vectorized!(for i in 0..len {
                        let residual = units.read(ys[i]) - room[i];
                        let reach = width * f64::from(uncertainty[i]) + TIE_WIDTH;
                        let is_usual = uncertainty[i] <= rare;
                        sides[i] = i8::from(is_usual & (residual > reach))
                            - i8::from(is_usual & (residual < -reach));
                    });
                    bounds(
                        tau,
                        sides,
                        sample.sampling.weights_in(start..start + len),
                        room,
                    );
                    sums.add(start, room);
                    for_flagged(
                        sides,
                        sides,
                        |side, _| side == 0,
                        |offset| near.push(start + offset),
                    );
                }
                (near, sums.finish())
            },
        );
        let (rows, scores): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        Self {
            rows: rows.concat(),
            score: add_up(problem.columns(), scores),
            width,
            rare,
            sides,
            wider: None,
        }
    }

    pub fn program(&self, problem: &Problem) -> Program {
        problem.program(&problem.rows(Some(&self.rows)), Some(self.score.clone()))
    }

    /// Keeps about `size` rows, given the band's `program` and its residuals at a sharp guess.
    ///
    /// So close to the optimum, each level needs about as many rows as any other, however rare it
    /// is. That makes the width proportional to leverage, not to its root.
    pub fn narrow(
        &mut self,
        program: Program,
        residuals: &[f64],
        uncertainty: &[f32],
        size: usize,
    ) {
        let distances: Vec<f64> = (self.rows.iter().zip(residuals))
            .map(|(&row, residual)| {
                (residual.abs() - TIE_WIDTH).max(0.0) / f64::from(uncertainty[row]).powi(2)
            })
            .collect();
        let mut probe = gather(
            &distances,
            &hash::scattered(distances.len(), 200 * distances.len() / size),
        );
        let rank = size * probe.len() / distances.len();
        let width = *probe.select_nth_unstable_by(rank, f64::total_cmp).1;
        let mut duals = vec![0.0; distances.len()];
        for (place, &row) in self.rows.iter().enumerate() {
            let sides = [program.lower[place], program.upper[place]];
            let leaves = (distances[place] > width) & (uncertainty[row] <= self.rare);
            duals[place] = sides[usize::from(residuals[place] > 0.0)] * f64::from(leaves);
            self.sides[row] = i8::from(duals[place] > 0.0) - i8::from(duals[place] < 0.0);
        }
        add_scaled(
            &mut self.score,
            1.0,
            &program.design.transpose_times(&duals),
        );
        let mut kept = Vec::new();
        for_flagged(
            &duals,
            &duals,
            |dual, _| dual == 0.0,
            |place| kept.push(self.rows[place]),
        );
        self.wider = Some((std::mem::replace(&mut self.rows, kept), program));
    }

    /// Solves the band, taking in rows found on the wrong side. `None` if it is too narrow.
    pub fn solve(
        mut self,
        problem: &Problem,
        start: &[f64],
        route: &mut Route,
    ) -> Result<Option<Evidence>> {
        let sample = &problem.sample;
        let (mut start, mut taken_in) = (start.to_vec(), usize::MAX);
        let limit = 3 * self.rows.len();
        while self.rows.len() <= limit {
            let program = self.program(problem);
            let Some(Point { coef, duals }) =
                problem.solve_within(&program, &start, taken_in, route)?
            else {
                break;
            };
            let mut strays = self.near_strays(&coef);
            if strays.is_empty() {
                let duals = Duals::Band {
                    sides: &self.sides,
                    rows: &self.rows,
                    values: &duals,
                };
                let evidence = problem.examine(&coef, &duals);
                if evidence.strays.is_empty() {
                    return Ok(Some(evidence));
                }
                strays = evidence.strays;
            }
            for &row in strays.iter().take(limit) {
                let share = problem.tau - f64::from(std::mem::take(&mut self.sides[row]) < 0);
                sample
                    .design
                    .add_row(row, -sample.weight(row) * share, &mut self.score);
            }
            (start, taken_in) = (coef, strays.len());
            self.rows.extend(strays);
            self.rows.sort();
        }
        Ok(None)
    }

    /// The rows left out by narrowing that `coef` puts on the other side.
    fn near_strays(&self, coef: &[f64]) -> Vec<usize> {
        let Some((rows, program)) = &self.wider else {
            return Vec::new();
        };
        let mut residuals = vec![0.0; program.rows()];
        program.residuals_into(coef, &mut residuals);
        let has_crossed =
            |&(&row, residual): &(&usize, f64)| residual * f64::from(self.sides[row]) < 0.0;
        (rows
            .iter()
            .zip(residuals)
            .filter(has_crossed)
            .map(|pair| *pair.0))
        .collect()
    }
}
