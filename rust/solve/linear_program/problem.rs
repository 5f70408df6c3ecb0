//! One quantile regression in standard units, and its solution on all of its rows at once.

use faer::Mat;

use super::certificate::{Duals, Evidence};
use super::interior::{self, Ending};
use super::program::{Point, Program};
use super::simplex::{Context, Outcome};
use super::{Method, Route};
use super::{cone, crossover};
use crate::Result;
use crate::numeric::factor::{damped_cholesky, solved};
use crate::numeric::linalg::scatter;
use crate::sample::Sample;
use crate::sample::standard::Standard;
use crate::solve::cost::{self, Cost};

/// The interior point hands over to the simplex at this relative gap.
const CROSSOVER_GAP: f64 = 1e-7;
/// Up to this many rows times columns, the simplex alone is the faster.
const PIVOTING_WORK: usize = 30_000;
/// So it is on any program, if this many rows at most are to be mended.
const FEW_STRAYS: usize = 8;

/// Columns and weights are of size 1, costs are finite, and no free column is aliased.
pub struct Problem<'a> {
    pub standard: &'a Standard,
    /// The places of its columns among the standard sample's.
    pub kept: Vec<usize>,
    /// On those columns, with the response as given.
    pub sample: Sample,
    pub tau: f64,
    pub costs: Vec<Cost>,
    /// `X'VX`, made positive definite.
    pub metric: Mat<f64>,
    /// `X'v`.
    pub totals: Vec<f64>,
    pub method: Method,
    /// The square root of each row's rough leverage, or `None` to solve on all rows.
    pub uncertainty: Option<&'a [f32]>,
}

impl Problem<'_> {
    pub fn columns(&self) -> usize {
        self.costs.len()
    }

    /// These rows, or all, with the response in standard units.
    pub fn rows(&self, rows: Option<&[usize]>) -> Sample {
        let sample = rows.map_or_else(|| self.sample.clone(), |rows| self.sample.take(rows));
        let units = self.standard.response;
        sample.with_response(sample.response.iter().map(|&y| units.read(y)).collect())
    }

    /// Puts a solution to the test on all rows and columns.
    pub fn examine(&self, coef: &[f64], duals: &Duals) -> Evidence {
        let coef = scatter(coef, &self.kept, self.standard.sample.design.columns());
        Evidence::gather(self.standard, self.tau, coef, duals)
    }

    pub fn program(&self, sample: &Sample, score: Option<Vec<f64>>) -> Program {
        let score = score.unwrap_or_else(|| vec![0.0; self.columns()]);
        Program::new(sample, self.tau, &self.costs, score)
    }

    /// Least squares on clipped responses, moved to the quantile: a start that outliers cannot drag.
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

    /// The optimal vertex of `program`, or `None` if it has none.
    pub fn solve(
        &self,
        program: &Program,
        start: &[f64],
        route: &mut Route,
    ) -> Result<Option<Point>> {
        self.solve_within(program, start, usize::MAX, route)
    }

    /// The same from a vertex that leaves only this many `strays` on the wrong side.
    pub fn solve_within(
        &self,
        program: &Program,
        start: &[f64],
        strays: usize,
        route: &mut Route,
    ) -> Result<Option<Point>> {
        if cost::has_groups(&self.costs) {
            return cone::solve(program, &self.costs);
        }
        let context = Context {
            metric: &self.metric,
            totals: &self.totals,
            total_weight: self.standard.total_weight,
            whole: program.design.rows() == self.sample.rows(),
        };
        let use_interior = match self.method {
            Method::Simplex => false,
            Method::Interior => true,
            Method::Auto => strays > FEW_STRAYS && program.rows() * self.columns() > PIVOTING_WORK,
        };
        let ending = use_interior.then(|| interior::solve(program, start, CROSSOVER_GAP));
        let outcome = match ending.transpose()? {
            Some(Ending::Converged(point)) => {
                route.interior = true;
                crossover::from_interior(program, &context, &point)?
            }
            Some(Ending::Stalled(coef)) => {
                (route.interior, route.simplex) = (true, true);
                crossover::from_coefficients(program, &context, &coef)?
            }
            Some(Ending::Diverged) if !context.whole => Outcome::Unbounded,
            _ => {
                route.simplex = true;
                crossover::from_coefficients(program, &context, start)?
            }
        };
        Ok(match outcome {
            Outcome::Optimal(point) => Some(point),
            Outcome::Unbounded => None,
        })
    }
}
