//! The linear program that the simplex and the interior point method work on.
//!
//! Minimise `Σ max(lower·r, upper·r) − c'β` over `β`, with residuals `r = y − Xβ` and the linear
//! term `c`. A row of weight `v` has `lower = v(τ − 1)` and `upper = vτ`, which gives the check
//! loss. An L1 cost is one more row, a *unit row*, with `x = eⱼ` and `y = 0`.
//!
//! The dual maximises `y'd` over one `d` per row, from `lower` to `upper`, with `X'd + c = 0`.

use crate::design::Design;
use crate::sample::Sample;
use crate::solve::cost::{self, Cost};

#[derive(Clone)]
pub struct Program {
    pub design: Design,
    /// The column of each unit row. These rows follow the design's.
    pub unit_columns: Vec<usize>,
    /// Under a group lasso, the columns of each norm with their weights. Only the interior point
    /// method knows of these.
    pub groups: Vec<Vec<(usize, f64)>>,
    pub response: Vec<f64>,
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
    /// `c`: the `X'd` of the rows that were left out because their side of the fit is presumed.
    pub linear_term: Vec<f64>,
}

impl Program {
    /// `costs` must be finite.
    pub fn new(sample: &Sample, tau: f64, costs: &[Cost], linear_term: Vec<f64>) -> Self {
        let unit_columns: Vec<usize> = (0..costs.len())
            .filter(|&column| costs[column].without_group() != Cost::FREE)
            .collect();
        let weights = sample.sampling.weights_or_ones();
        let units = || unit_columns.iter().map(|&column| costs[column]);
        let bounds = |share: f64| weights.iter().map(move |weight| weight * share);
        let members = |group: Vec<usize>| group.into_iter().map(|j| (j, costs[j].group_weight));
        Self {
            design: sample.design.clone(),
            groups: (cost::groups(costs)
                .into_iter()
                .map(|x| members(x).collect()))
            .collect(),
            response: (sample.response.iter().copied().chain(units().map(|_| 0.0))).collect(),
            lower: (bounds(tau - 1.0).chain(units().map(|cost| -cost.positive))).collect(),
            upper: (bounds(tau).chain(units().map(|cost| cost.negative))).collect(),
            unit_columns,
            linear_term,
        }
    }

    pub fn rows(&self) -> usize {
        self.response.len()
    }

    pub fn columns(&self) -> usize {
        self.design.columns()
    }

    /// `Xβ`. This and the products below are the design's, extended to the unit rows.
    pub fn times_into(&self, coef: &[f64], out: &mut [f64]) {
        let (data, units) = out.split_at_mut(self.design.rows());
        self.design.times_into(coef, data);
        for (out, &column) in units.iter_mut().zip(&self.unit_columns) {
            *out = coef[column];
        }
    }

    pub fn residuals_into(&self, coef: &[f64], out: &mut [f64]) {
        self.times_into(coef, out);
        for (out, y) in out.iter_mut().zip(&self.response) {
            *out = y - *out;
        }
    }

    pub fn transpose_times(&self, values: &[f64]) -> Vec<f64> {
        let (data, units) = values.split_at(self.design.rows());
        let mut sums = self.design.transpose_times(data);
        for (value, &column) in units.iter().zip(&self.unit_columns) {
            sums[column] += value;
        }
        sums
    }

    pub fn gram(&self, weights: &[f64]) -> faer::Mat<f64> {
        let (data, units) = weights.split_at(self.design.rows());
        let mut gram = self.design.gram(Some(data));
        for (weight, &column) in units.iter().zip(&self.unit_columns) {
            gram[(column, column)] += weight;
        }
        gram
    }

    pub fn add_row(&self, row: usize, scale: f64, out: &mut [f64]) {
        match row.checked_sub(self.design.rows()) {
            None => self.design.add_row(row, scale, out),
            Some(unit) => out[self.unit_columns[unit]] += scale,
        }
    }

    pub fn row(&self, row: usize) -> Vec<f64> {
        let mut dense = vec![0.0; self.columns()];
        self.add_row(row, 1.0, &mut dense);
        dense
    }
}

/// Coefficients with a dual value for each row of a program.
pub struct Point {
    pub coef: Vec<f64>,
    pub duals: Vec<f64>,
}
