//! A sample prepared once for many fits: along a path, over quantiles, or on other weights.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use faer::Mat;

use super::certificate::IMBALANCE;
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
    /// The square root of each row's rough leverage.
    uncertainty: Arc<OnceLock<Vec<f32>>>,
}

impl Solver {
    pub fn new(sample: &Sample, options: Options) -> Result<Self> {
        let sample = sample.without_zero_weights();
        let collapsed = (options.shortcuts.then(|| collapse::collapsed(&sample))).flatten();
        let (collapsed, given) = (collapsed.is_some(), collapsed.unwrap_or(sample));
        Ok(Self {
            standard: Standard::new(&given, options.centre)?,
            collapsed,
            given,
            options,
            uncertainty: Arc::default(),
        })
    }

    /// Prepares rows that stay as they are, for [`Solver::reweighted`]. No weight may be zero.
    pub fn keeping_rows(sample: &Sample) -> Result<Self> {
        Ok(Self {
            collapsed: false,
            given: sample.clone(),
            standard: Standard::new(sample, true)?,
            options: Options::default(),
            uncertainty: Arc::default(),
        })
    }

    /// The same rows with their weights multiplied by positive factors that average about 1.
    pub fn reweighted(&self, mut factors: Vec<f64>) -> Self {
        self.uncertainty();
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
        self.uncertainty_for(self.given.design.columns()); // once, before the threads part
        self.given.probe((10 * self.rows().isqrt()).max(1000))
    }

    /// The columns that add up to 1 in every row.
    pub(super) fn constant(&self) -> Range<usize> {
        self.standard.scaling.constant.clone()
    }

    /// `None` where a fit with this many columns is solved on all rows.
    fn uncertainty_for(&self, columns: usize) -> Option<&[f32]> {
        let many_rows = self.rows() > 40 * columns + 200;
        (self.options.shortcuts && many_rows).then(|| self.uncertainty())
    }

    fn uncertainty(&self) -> &[f32] {
        // Not `get_or_init`: a thread that waited there could be the one its filler waits for.
        if self.uncertainty.get().is_none() {
            let sample = &self.standard.sample;
            drop(
                self.uncertainty
                    .set(sample.design.uncertainty(sample.weights())),
            );
        }
        self.uncertainty.wait()
    }

    /// The unpenalised fit. A `start` near it saves time and never changes it.
    pub fn fit(&self, tau: f64, start: Option<&[f64]>) -> Result<Fit> {
        let costs = vec![Cost::FREE; self.standard.sample.design.columns()];
        self.fit_with_costs(tau, &costs, start)
    }

    /// Minimises the summed check loss plus `costs`.
    pub fn fit_with_costs(&self, tau: f64, costs: &[Cost], start: Option<&[f64]>) -> Result<Fit> {
        let standard = &self.standard;
        let columns = standard.sample.design.columns();
        require_quantile(tau)?;
        let usable =
            |cost: &Cost| cost.positive >= 0.0 && cost.negative >= 0.0 && cost.square == 0.0;
        require(costs.len() == columns && costs.iter().all(usable), || {
            format!("the penalty needs {columns} L1 prices, none of them negative")
        })?;
        let constant = &costs[standard.scaling.constant.clone()];
        require(constant.iter().all(|&cost| cost == Cost::FREE), || {
            "a centred solver cannot put a cost on the constant".into()
        })?;
        let start =
            start.filter(|coef| coef.len() == columns && coef.iter().all(|x| x.is_finite()));
        let mut start = start.map(|coef| standard.coef_from_given(coef));
        // No duals can score harder on a column, so twice this is as good as an infinite cost.
        let strongest: Vec<f64> = (0..columns)
            .map(|j| (standard.total_weight * standard.gram[(j, j)]).sqrt())
            .collect();
        let mut costs: Vec<Cost> = (0..columns)
            .map(|j| {
                let unit = standard.scaling.scale[j] * standard.weight_scale;
                let cost = Cost {
                    length: costs[j].length * unit,
                    ..costs[j].map(|price| price * unit)
                };
                // A price lost in rounding cannot identify its column.
                cost.map(|price| {
                    if price > 1e-2 * IMBALANCE * strongest[j] {
                        price
                    } else {
                        0.0
                    }
                })
            })
            .collect();
        let aliased = standard.aliased(
            &costs
                .iter()
                .map(|&cost| cost == Cost::FREE)
                .collect::<Vec<_>>(),
        )?;
        positions(&aliased)
            .into_iter()
            .for_each(|j| costs[j] = Cost::EXCLUDED);

        // Columns that a start has at zero stay out until the duals ask for them.
        let mut active: Vec<bool> = (0..columns)
            .map(|j| {
                let cheapest = costs[j].positive.min(costs[j].negative);
                let resting = cheapest > 0.0 && start.as_ref().is_some_and(|coef| coef[j] == 0.0);
                cheapest < strongest[j] && !resting
            })
            .collect();
        let mut route = Route {
            collapsed: self.collapsed,
            warm: start.is_some(),
            ..Route::default()
        };
        let is_cone = cost::has_groups(&costs);
        let tolerance = if is_cone { cost::CONE_GAP } else { IMBALANCE };
        loop {
            let problem = self.problem(tau, &active, &costs, &strongest);
            let from = start.map(|coef| gather(&coef, &problem.kept));
            let evidence = preprocess::solve(&problem, from, &mut route)?;
            let (imbalances, gap) = cost::shortfall(&costs, &evidence.coef, &evidence.score);
            let balanced = |j: usize| imbalances[j] <= tolerance * strongest[j];
            let wanted: Vec<usize> = (0..columns)
                .filter(|&j| !active[j] && !balanced(j))
                .collect();
            if wanted.is_empty() {
                evidence.verify((0..columns).all(balanced), gap, tolerance)?;
                return Ok(Fit {
                    coef: standard.coef_to_given(&evidence.coef),
                    score: standard.score_to_given(&evidence.score),
                    loss: evidence.loss / standard.response.scale / standard.weight_scale,
                    aliased,
                    route,
                });
            }
            wanted.into_iter().for_each(|j| active[j] = true);
            start = Some(evidence.coef);
        }
    }

    fn problem(&self, tau: f64, active: &[bool], costs: &[Cost], strongest: &[f64]) -> Problem<'_> {
        let (standard, kept) = (&self.standard, positions(active));
        let mut metric: Mat<f64> = submatrix(&standard.gram, &kept);
        for j in 0..kept.len() {
            metric[(j, j)] *= 1.0 + 1e-5;
        }
        let finite = |&j: &usize| costs[j].map(|price| price.min(2.0 * strongest[j]));
        let constant = standard.scaling.constant.clone();
        let total = |&j: &usize| constant.clone().map(|one| standard.gram[(one, j)]).sum();
        Problem {
            sample: (standard.sample).with_design(standard.sample.design.select(active)),
            tau,
            costs: kept.iter().map(finite).collect(),
            metric,
            totals: kept.iter().map(total).collect(),
            method: self.options.method,
            uncertainty: self.uncertainty_for(kept.len()),
            standard,
            kept,
        }
    }
}
