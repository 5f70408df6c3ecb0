//! The band of rows near a guess at the fit. Each other row is presumed to stay on its side of the
//! fit, so its dual is at that bound, and it adds only a linear term to the loss.

use super::Route;
use super::certificate::{Certificate, Duals, duals_at_bounds};
use super::problem::Problem;
use super::program::{Point, Program};
use crate::numeric::linalg::{add_scaled, add_up, for_flagged, gather};
use crate::numeric::{hash, threads};
use crate::{Result, vectorized};

/// Rows this near the fit are ties, and are always in the band.
pub const TIE_WIDTH: f64 = 1e-9;

/// Residuals this many times denser near zero than overall are taken for a point mass of ties.
const HEAPED: f64 = 4.0;

/// A level with fewer rows than this, and few beside other levels, is in the band whole.
const RARE_ROWS: f64 = 200.0;

pub struct Band {
    pub rows: Vec<usize>,
    /// The largest absolute residual in the band, over the root of its row's leverage.
    pub width: f64,
    /// The root leverage above which a row is always in the band.
    rare: f32,
    /// For every row of the sample: 1 or -1 if it is left out above or below, and 0 if not.
    sides: Vec<i8>,
    /// `X'd` over the rows that are left out.
    linear_term: Vec<f64>,
    /// The rows and program of the band before it was narrowed, where most violators are found.
    wider: Option<(Vec<usize>, Program)>,
}

impl Band {
    /// About `size` rows: those whose residuals are least relative to the standard error of their
    /// fitted value, which is proportional to the root of their leverage.
    pub fn around(problem: &Problem, coef: &[f64], root_leverages: &[f32], size: usize) -> Self {
        let (sample, tau) = (&problem.sample, problem.tau);
        let probe = hash::scattered(sample.rows(), (100 * sample.rows() / size).max(300));
        let residuals = problem.standardized(Some(&probe)).residuals(coef);
        let mut distances: Vec<f64> = (residuals.iter().zip(&probe))
            .map(|(residual, &row)| residual.abs() / f64::from(root_leverages[row]))
            .collect();
        let mut quantile = |share: f64| {
            let rank = (share * probe.len() as f64) as usize;
            *distances.select_nth_unstable_by(rank, f64::total_cmp).1
        };
        // Tied responses heap residuals near zero. The band must hold the whole heap.
        let share = size as f64 / sample.rows() as f64;
        let width = quantile(share).max(share * quantile(0.9) / HEAPED);

        let mean_leverage = problem.columns() as f64 / problem.standard.total_weight;
        let rare = (10.0 * mean_leverage).max(1.0 / RARE_ROWS).sqrt() as f32;

        let predictor = sample.design.predictor(coef);
        let (mut sides, units) = (vec![0; sample.rows()], problem.standard.response);
        let work = 3 * sample.design.work_per_row();
        let parts = threads::fill_chunks(&mut sides, work, |first, sides| {
            let (mut near, mut sums) = (Vec::new(), sample.design.column_sums());
            // It holds a block's fitted values, and then its duals.
            let mut buffer = [0.0; threads::BLOCK];
            for (block, sides) in sides.chunks_mut(threads::BLOCK).enumerate() {
                let (start, len) = (first + block * threads::BLOCK, sides.len());
                let ys = &sample.response[start..][..len];
                let root_leverages = &root_leverages[start..][..len];
                let buffer = &mut buffer[..len];
                predictor.fill(start, buffer);
                vectorized!(for i in 0..len {
                    let residual = units.read(ys[i]) - buffer[i];
                    let reach = width * f64::from(root_leverages[i]) + TIE_WIDTH;
                    let is_usual = root_leverages[i] <= rare;
                    sides[i] = i8::from(is_usual & (residual > reach))
                        - i8::from(is_usual & (residual < -reach));
                });
                let weights = sample.sampling.weights_in(start..start + len);
                duals_at_bounds(tau, sides, weights, buffer);
                sums.add(start, buffer);
                for_flagged(sides, sides, |side, _| side == 0, |i| near.push(start + i));
            }
            (near, sums.finish())
        });
        let (rows, linear_terms): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        Self {
            rows: rows.concat(),
            linear_term: add_up(problem.columns(), linear_terms),
            width,
            rare,
            sides,
            wider: None,
        }
    }

    pub fn program(&self, problem: &Problem) -> Program {
        let sample = problem.standardized(Some(&self.rows));
        Program::new(
            &sample,
            problem.tau,
            &problem.costs,
            self.linear_term.clone(),
        )
    }

    /// Keeps about `size` rows, given the band's `program` and its residuals at a sharpened guess.
    ///
    /// So close to the optimum, each level needs about as many rows as any other, however rare it
    /// is. That makes the width proportional to leverage, not to its root.
    pub fn narrow(
        &mut self,
        program: Program,
        residuals: &[f64],
        root_leverages: &[f32],
        size: usize,
    ) {
        let distances: Vec<f64> = (self.rows.iter().zip(residuals))
            .map(|(&row, residual)| {
                (residual.abs() - TIE_WIDTH).max(0.0) / f64::from(root_leverages[row]).powi(2)
            })
            .collect();
        let probed = hash::scattered(distances.len(), 200 * distances.len() / size);
        let mut probe = gather(&distances, &probed);
        let rank = size * probe.len() / distances.len();
        let width = *probe.select_nth_unstable_by(rank, f64::total_cmp).1;
        let mut duals = vec![0.0; distances.len()];
        for (place, &row) in self.rows.iter().enumerate() {
            let sides = [program.lower[place], program.upper[place]];
            let leaves = (distances[place] > width) & (root_leverages[row] <= self.rare);
            duals[place] = sides[usize::from(residuals[place] > 0.0)] * f64::from(leaves);
            self.sides[row] = i8::from(duals[place] > 0.0) - i8::from(duals[place] < 0.0);
        }
        let of_leavers = program.design.transpose_times(&duals);
        add_scaled(&mut self.linear_term, 1.0, &of_leavers);
        let mut kept = Vec::new();
        let keep = |place: usize| kept.push(self.rows[place]);
        for_flagged(&duals, &duals, |dual, _| dual == 0.0, keep);
        self.wider = Some((std::mem::replace(&mut self.rows, kept), program));
    }

    /// Solves the band. While there are *violators*, rows left out that the solution puts on the
    /// other side, it adds them and solves again. `None` if the band is too narrow for that.
    pub fn solve(
        mut self,
        problem: &Problem,
        start: &[f64],
        route: &mut Route,
    ) -> Result<Option<Certificate>> {
        let sample = &problem.sample;
        let (mut start, mut added) = (start.to_vec(), None);
        let limit = 3 * self.rows.len();
        while self.rows.len() <= limit {
            let program = self.program(problem);
            let Some(Point { coef, duals }) = problem.solve(&program, &start, added, route)? else {
                break;
            };
            let mut violators = self.violators_nearby(&coef);
            if violators.is_empty() {
                let duals = Duals::Band {
                    sides: &self.sides,
                    rows: &self.rows,
                    values: &duals,
                };
                let certificate = problem.certificate(&coef, &duals);
                if certificate.violators.is_empty() {
                    return Ok(Some(certificate));
                }
                violators = certificate.violators;
            }
            for &row in violators.iter().take(limit) {
                let was_below = std::mem::take(&mut self.sides[row]) < 0;
                let dual = sample.weight(row) * (problem.tau - f64::from(was_below));
                sample.design.add_row(row, -dual, &mut self.linear_term);
            }
            (start, added) = (coef, Some(violators.len()));
            self.rows.extend(violators);
            self.rows.sort();
        }
        Ok(None)
    }

    /// The rows left out by narrowing that `coef` puts on the other side.
    fn violators_nearby(&self, coef: &[f64]) -> Vec<usize> {
        let Some((rows, program)) = &self.wider else {
            return Vec::new();
        };
        let mut residuals = vec![0.0; program.rows()];
        program.residuals_into(coef, &mut residuals);
        let has_crossed =
            |&(row, residual): &(usize, f64)| residual * f64::from(self.sides[row]) < 0.0;
        let crossed = rows.iter().copied().zip(residuals).filter(has_crossed);
        crossed.map(|(row, _)| row).collect()
    }
}
