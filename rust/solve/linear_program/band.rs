//! The rows near a guess. The others keep their side of the fit and add a linear term to the loss.

use super::Route;
use super::problem::Problem;
use super::program::{Point, Program};
use crate::numeric::linalg::{add_scaled, add_up, for_flagged, gather};
use crate::numeric::{hash, threads};
use crate::sample::Sample;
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
    rare: f64,
    /// For every row of the sample: the bound on its side if it is left out, and 0 if not.
    duals: Vec<f64>,
    pull: Vec<f64>,
}

impl Band {
    /// About `size` rows: those whose residuals are least beside the uncertainty of their fit.
    pub fn around(problem: &Problem, coef: &[f64], uncertainty: &[f64], size: usize) -> Self {
        let (sample, tau) = (&problem.sample, problem.tau);
        let probe = hash::scattered(sample.rows(), (100 * sample.rows() / size).max(300));
        let mut distances: Vec<f64> = (sample.take(&probe).residuals(coef).into_iter())
            .zip(gather(uncertainty, &probe))
            .map(|(residual, uncertainty)| residual.abs() / uncertainty)
            .collect();
        let mut reaching = |share: f64| {
            let rank = (share * probe.len() as f64) as usize;
            *distances.select_nth_unstable_by(rank, f64::total_cmp).1
        };
        // Tied responses heap residuals near zero. The band must hold the whole heap.
        let share = size as f64 / sample.rows() as f64;
        let width = reaching(share).max(share * reaching(0.9) / HEAPED);

        let mean_leverage = problem.columns() as f64 / problem.total_weight;
        let rare = (10.0 * mean_leverage).max(1.0 / RARE_ROWS).sqrt();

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
                        let near = (residual.abs() <= width * uncertainty + TIE_WIDTH)
                            | (*uncertainty > rare);
                        *out = if near { 0.0 } else { side };
                    }
                );
                if let Some(weights) = sample.weights() {
                    (out.iter_mut().zip(&weights[start..]))
                        .for_each(|(out, weight)| *out *= weight);
                }
                let mut sums = sample.design.column_sums();
                sums.add(start, out);
                let mut near = Vec::new();
                for_flagged(
                    out,
                    out,
                    |dual, _| dual == 0.0,
                    |offset| near.push(start + offset),
                );
                (near, sums.finish())
            },
        );
        let (rows, pulls): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        Self {
            rows: rows.concat(),
            pull: add_up(problem.columns(), pulls),
            width,
            rare,
            duals,
        }
    }

    pub fn program(&self, problem: &Problem) -> Program {
        problem.program(&problem.sample.take(&self.rows), Some(self.pull.clone()))
    }

    /// Keeps about `size` rows, given the band's `program` and its residuals at a sharp guess.
    ///
    /// So close to the optimum, each level needs about as many rows as any other, however rare it
    /// is. That makes the width proportional to leverage, not to its root.
    pub fn narrow(
        &mut self,
        program: &Program,
        residuals: &[f64],
        uncertainty: &[f64],
        size: usize,
    ) {
        let distances: Vec<f64> = (self.rows.iter().zip(residuals))
            .map(|(&row, residual)| {
                (residual.abs() - TIE_WIDTH).max(0.0) / uncertainty[row].powi(2)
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
            self.duals[row] = duals[place];
        }
        add_scaled(&mut self.pull, 1.0, &program.design.transpose_times(&duals));
        let mut kept = Vec::new();
        for_flagged(
            &duals,
            &duals,
            |dual, _| dual == 0.0,
            |place| kept.push(self.rows[place]),
        );
        self.rows = kept;
    }

    /// Solves the band, taking in rows found on the wrong side. `None` if it is too narrow.
    pub fn solve(
        mut self,
        problem: &Problem,
        start: &[f64],
        route: &mut Route,
    ) -> Result<Option<Point>> {
        let sample = &problem.sample;
        let mut start = start.to_vec();
        let limit = 3 * self.rows.len();
        while self.rows.len() <= limit {
            let program = self.program(problem);
            let Some(Point { coef, duals }) = problem.solve(&program, &start, route)? else {
                break;
            };
            let strays = self.strays(sample, &coef);
            if strays.is_empty() {
                for (&row, dual) in self.rows.iter().zip(duals) {
                    self.duals[row] = dual;
                }
                return Ok(Some(Point {
                    coef,
                    duals: self.duals,
                }));
            }
            for &row in strays.iter().take(limit) {
                let dual = std::mem::take(&mut self.duals[row]);
                sample.design.add_row(row, -dual, &mut self.pull);
            }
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
            let (mut strays, start) = (Vec::new(), rows.start);
            let crossed = |excess: f64, dual: f64| excess * dual > 0.0;
            for_flagged(&excess, &self.duals[rows], crossed, |offset| {
                strays.push(start + offset)
            });
            strays
        })
        .concat()
    }
}
