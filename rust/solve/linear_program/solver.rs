//! A sample prepared once for many fits: along a path, over quantiles, or on other weights.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use faer::Mat;

use super::certificate::TOLERANCE;
use super::problem::Problem;
use super::{Fit, Options, Route, preprocess, require_quantile};
use crate::Result;
use crate::error::require;
use crate::numeric::linalg::{gather, positions, submatrix};
use crate::sample::standard::Standard;
use crate::sample::{Sample, collapse};
use crate::solve::cost::{self, Cost};

#[derive(Clone)]
pub struct Solver {
    standard: Standard,
    options: Options,
    /// The rows as they were given, but collapsed.
    given: Sample,
    collapsed: bool,
    /// The root of each row's approximate leverage, computed when it is first needed.
    root_leverages: Arc<OnceLock<Vec<f32>>>,
}

impl Solver {
    pub fn new(sample: &Sample, options: Options) -> Result<Self> {
        let sample = sample.without_zero_weights();
        let collapsed = (options.shortcuts.then(|| collapse::collapsed(&sample))).flatten();
        Self::prepare(collapsed.is_some(), collapsed.unwrap_or(sample), options)
    }

    /// A solver that keeps every row, for [`Solver::reweighted`]. No weight may be 0.
    pub fn keeping_rows(sample: &Sample) -> Result<Self> {
        Self::prepare(false, sample.clone(), Options::default())
    }

    fn prepare(collapsed: bool, given: Sample, options: Options) -> Result<Self> {
        Ok(Self {
            standard: Standard::new(&given, options.centre)?,
            collapsed,
            given,
            options,
            root_leverages: Arc::default(),
        })
    }

    /// The same rows with their weights multiplied by positive factors that average about 1.
    pub fn reweighted(&self, mut factors: Vec<f64>) -> Self {
        self.root_leverages(); // once, for all clones
        if let Some(weights) = self.standard.sample.weights() {
            (factors.iter_mut().zip(weights)).for_each(|(factor, weight)| *factor *= weight);
        }
        let mut solver = self.clone();
        solver.standard.sample = self.standard.sample.with_weights(factors);
        solver
    }

    /// The number of rows left after collapsing.
    pub fn rows(&self) -> usize {
        self.standard.sample.rows()
    }

    /// Some of the rows, as they were given.
    pub(super) fn probe(&self) -> Sample {
        self.root_leverages_for(self.given.design.columns()); // once, before the fits run in parallel
        self.given.probe((10 * self.rows().isqrt()).max(1000))
    }

    /// The columns that add up to 1 in every row.
    pub(super) fn constant(&self) -> Range<usize> {
        self.standard.scaling.constant.clone()
    }

    /// The root leverages, or `None` where a fit with this many columns is solved on all rows.
    fn root_leverages_for(&self, columns: usize) -> Option<&[f32]> {
        let many_rows = self.rows() > 40 * columns + 200;
        (self.options.shortcuts && many_rows).then(|| self.root_leverages())
    }

    fn root_leverages(&self) -> &[f32] {
        // `get_or_init` could deadlock: a thread blocked in it may hold part of this parallel pass.
        if self.root_leverages.get().is_none() {
            let sample = &self.standard.sample;
            let roots = sample.design.root_leverages(sample.weights());
            drop(self.root_leverages.set(roots));
        }
        self.root_leverages.wait()
    }

    /// The unpenalised fit. A `start` near it saves time and never changes it.
    pub fn fit(&self, tau: f64, start: Option<&[f64]>) -> Result<Fit> {
        let costs = vec![Cost::FREE; self.standard.sample.design.columns()];
        self.fit_with_costs(tau, &costs, start)
    }

    /// Minimises the summed check loss plus `costs`.
    ///
    /// It solves on an active set of columns, and adds each other column whose score violates the
    /// KKT condition, until none does.
    pub fn fit_with_costs(&self, tau: f64, costs: &[Cost], start: Option<&[f64]>) -> Result<Fit> {
        let standard = &self.standard;
        let columns = standard.sample.design.columns();
        require_quantile(tau)?;
        let usable =
            |cost: &Cost| cost.positive >= 0.0 && cost.negative >= 0.0 && cost.square == 0.0;
        require(
            costs.len() == columns && costs.iter().all(usable),
            format_args!("the penalty needs {columns} L1 prices, none of them negative"),
        )?;
        let constant = &costs[standard.scaling.constant.clone()];
        require(
            constant.iter().all(|&cost| cost == Cost::FREE),
            "a centred solver cannot put a cost on the constant",
        )?;
        let start =
            start.filter(|coef| coef.len() == columns && coef.iter().all(|x| x.is_finite()));
        let mut start = start.map(|coef| standard.coef_from_given(coef));
        // By Cauchy-Schwarz no score exceeds this, so a higher price holds its coefficient at zero.
        let max_scores: Vec<f64> = (0..columns)
            .map(|j| (standard.total_weight * standard.gram[(j, j)]).sqrt())
            .collect();
        let mut costs = self.standardized_costs(costs, &max_scores);
        let is_free: Vec<bool> = costs.iter().map(|&cost| cost == Cost::FREE).collect();
        let aliased = standard.aliased(&is_free)?;
        for j in positions(&aliased) {
            costs[j] = Cost::EXCLUDED;
        }

        // Penalised columns that the start has at zero are not active at first.
        let mut active: Vec<bool> = (0..columns)
            .map(|j| {
                let cheapest = costs[j].positive.min(costs[j].negative);
                let starts_at_zero =
                    cheapest > 0.0 && start.as_ref().is_some_and(|coef| coef[j] == 0.0);
                cheapest < max_scores[j] && !starts_at_zero
            })
            .collect();
        let mut route = Route {
            collapsed: self.collapsed,
            warm: start.is_some(),
            ..Route::default()
        };
        let is_cone = cost::has_groups(&costs);
        let tolerance = if is_cone { cost::CONE_GAP } else { TOLERANCE };
        loop {
            let problem = self.problem(tau, &active, &costs, &max_scores);
            let from = start.map(|coef| gather(&coef, &problem.kept));
            let certificate = preprocess::solve(&problem, from, &mut route)?;
            let (violations, gap) =
                cost::kkt_violations(&costs, &certificate.coef, &certificate.score);
            let meets_kkt = |j: usize| violations[j] <= tolerance * max_scores[j];
            let entering: Vec<usize> = (0..columns)
                .filter(|&j| !active[j] && !meets_kkt(j))
                .collect();
            if entering.is_empty() {
                certificate.verify((0..columns).all(meets_kkt), gap, tolerance)?;
                return Ok(Fit {
                    coef: standard.coef_to_given(&certificate.coef),
                    score: standard.score_to_given(&certificate.score),
                    loss: certificate.loss / standard.response.scale / standard.weight_scale,
                    aliased,
                    route,
                });
            }
            entering.into_iter().for_each(|j| active[j] = true);
            start = Some(certificate.coef);
        }
    }

    /// The costs in standard units. A price too small to identify its column becomes 0.
    fn standardized_costs(&self, costs: &[Cost], max_scores: &[f64]) -> Vec<Cost> {
        let standardize = |(j, cost): (usize, &Cost)| {
            let unit = self.standard.scaling.scale[j] * self.standard.weight_scale;
            let least = 1e-2 * TOLERANCE * max_scores[j];
            let prices = cost.map(|price| price * unit);
            Cost {
                group_weight: cost.group_weight * unit,
                ..prices.map(|price| if price > least { price } else { 0.0 })
            }
        };
        costs.iter().enumerate().map(standardize).collect()
    }

    /// The problem on the `active` columns, with prices capped at twice the largest score.
    fn problem(
        &self,
        tau: f64,
        active: &[bool],
        costs: &[Cost],
        max_scores: &[f64],
    ) -> Problem<'_> {
        let (standard, kept) = (&self.standard, positions(active));
        let mut metric: Mat<f64> = submatrix(&standard.gram, &kept);
        for j in 0..kept.len() {
            metric[(j, j)] *= 1.0 + 1e-5;
        }
        let finite = |&j: &usize| costs[j].map(|price| price.min(2.0 * max_scores[j]));
        let constant = standard.scaling.constant.clone();
        let total = |&j: &usize| constant.clone().map(|one| standard.gram[(one, j)]).sum();
        Problem {
            sample: (standard.sample).with_design(standard.sample.design.select(active)),
            tau,
            costs: kept.iter().map(finite).collect(),
            metric,
            totals: kept.iter().map(total).collect(),
            method: self.options.method,
            root_leverages: self.root_leverages_for(kept.len()),
            standard,
            kept,
        }
    }
}
