//! One quantile regression in standard units, and the choice of solver for a program on its rows.

use faer::Mat;

use super::certificate::{Certificate, Duals};
use super::interior::{self, Ending};
use super::program::{Point, Program};
use super::simplex::Context;
use super::{Method, Route, crossover, groups};
use crate::Result;
use crate::numeric::factor::{damped_cholesky, solved};
use crate::numeric::linalg::scatter;
use crate::sample::Sample;
use crate::sample::standard::Standard;
use crate::solve::cost::Cost;

/// The interior point hands over to the simplex at this relative gap.
const CROSSOVER_GAP: f64 = 1e-7;
/// Up to this many rows times columns, the simplex alone is the faster.
const PIVOTING_WORK: usize = 30_000;
/// It is also the faster from the optimum of a program that lacked at most this many of the rows.
const FEW_ADDED_ROWS: usize = 8;

/// Columns and weights are of size 1, costs are finite, and no free column is aliased.
pub struct Problem<'a> {
    pub standard: &'a Standard,
    /// The indices of its columns among the standard sample's.
    pub kept: Vec<usize>,
    /// The standard sample on those columns. Its response is still as given.
    pub sample: Sample,
    pub tau: f64,
    pub costs: Vec<Cost>,
    /// `X'VX`, made positive definite. It measures the length of an edge in the simplex.
    pub metric: Mat<f64>,
    /// The weighted column sums `X'v`.
    pub totals: Vec<f64>,
    pub method: Method,
    /// The root of each row's approximate leverage, or `None` to solve on all rows.
    pub root_leverages: Option<&'a [f32]>,
}

impl Problem<'_> {
    pub fn columns(&self) -> usize {
        self.costs.len()
    }

    /// These rows, or all, with the response in standard units.
    pub fn standardized(&self, rows: Option<&[usize]>) -> Sample {
        let sample = rows.map_or_else(|| self.sample.clone(), |rows| self.sample.take(rows));
        let units = self.standard.response;
        sample.with_response(sample.response.iter().map(|&y| units.read(y)).collect())
    }

    /// The certificate of a solution, on all rows and all of the standard sample's columns.
    pub fn certificate(&self, coef: &[f64], duals: &Duals) -> Certificate {
        let coef = scatter(coef, &self.kept, self.standard.sample.design.columns());
        Certificate::new(self.standard, self.tau, coef, duals)
    }

    /// The program of these rows alone, with no linear term.
    pub fn program(&self, sample: &Sample) -> Program {
        Program::new(sample, self.tau, &self.costs, vec![0.0; self.columns()])
    }

    /// A start that outliers cannot drag: least squares on clipped responses, with the L1 prices as
    /// a ridge, and the intercept moved to the quantile of the residuals.
    pub fn least_squares_start(&self, sample: &Sample) -> Vec<f64> {
        let clipped: Vec<f64> = (sample.response.iter().enumerate())
            .map(|(row, y)| y.clamp(-8.0, 8.0) * sample.weight(row))
            .collect();
        let mut gram = self.metric.clone();
        for (j, cost) in self.costs.iter().enumerate() {
            gram[(j, j)] += cost.positive.min(cost.negative);
        }
        let mut coef = match damped_cholesky(gram) {
            Ok(factor) => solved(&factor, sample.design.transpose_times(&clipped)),
            Err(_) => vec![0.0; self.columns()],
        };
        if let Some(intercept) = sample.design.intercept() {
            let mut residuals = sample.probe(500).residuals(&coef);
            let rank = (self.tau * residuals.len() as f64) as usize;
            coef[intercept] += *residuals.select_nth_unstable_by(rank, f64::total_cmp).1;
        }
        coef
    }

    /// The optimal vertex of `program`, or `None` if it is unbounded. If `start` is the optimum on
    /// all but some of its rows, `added_rows` is their number.
    pub fn solve(
        &self,
        program: &Program,
        start: &[f64],
        added_rows: Option<usize>,
        route: &mut Route,
    ) -> Result<Option<Point>> {
        if !program.groups.is_empty() {
            return groups::solve(program, start);
        }
        let context = Context {
            metric: &self.metric,
            totals: &self.totals,
            total_weight: self.standard.total_weight,
            has_all_rows: program.design.rows() == self.sample.rows(),
        };
        let use_interior = match self.method {
            Method::Simplex => false,
            Method::Interior => true,
            Method::Auto => {
                added_rows.is_none_or(|rows| rows > FEW_ADDED_ROWS)
                    && program.rows() * self.columns() > PIVOTING_WORK
            }
        };
        let ending = use_interior.then(|| interior::solve(program, start, CROSSOVER_GAP));
        match ending.transpose()? {
            Some(Ending::Converged(point)) => {
                route.interior = true;
                crossover::from_interior(program, &context, &point)
            }
            Some(Ending::Stalled(Point { coef, .. })) => {
                (route.interior, route.simplex) = (true, true);
                crossover::from_coefficients(program, &context, &coef)
            }
            Some(Ending::Diverged) if !context.has_all_rows => Ok(None),
            _ => {
                route.simplex = true;
                crossover::from_coefficients(program, &context, start)
            }
        }
    }
}
