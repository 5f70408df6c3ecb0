//! The fit on all levels with a [`Prior`] on each factor, by Newton's method.
//!
//! Each step is solved by conjugate gradients, with every factor's own posterior as the
//! preconditioner. So no matrix of levels by levels is formed, and time is linear in both rows and
//! levels.
//!
//! Before each of the first few steps, each prior is estimated with the other terms held. Going on
//! would gain nothing: one of two correlated predictors then slowly takes over the other's share.

use std::ops::Range;

use faer::Mat;
use faer::linalg::solvers::Llt;

use super::prior::Prior;
use crate::design::{Coding, Design, Scaling, Table, Term};
use crate::error::refuse_unless;
use crate::family::{Expansion, Smoothed};
use crate::inference::credible::FAINT_PRIOR;
use crate::model::problem::winsorized;
use crate::numeric::factor::{aliased_columns, damped_cholesky, solved};
use crate::numeric::linalg::{
    add_scaled, add_up, dot, gather, largest_magnitude, matrix_times, positions, scatter, sum,
};
use crate::numeric::quantile::quantiles;
use crate::numeric::threads;
use crate::sample::{Frame, Sample, Ties};
use crate::settings::{Role, Settings};
use crate::{Note, Result};

/// No step moves a linear predictor under a link further than this.
const LONGEST_MOVE: f64 = 4.0;
/// With no more rows than this for each factor, the priors get no lift.
const ROWS_PER_FACTOR: f64 = 10.0;
/// Of log ratios. One row with a rare outcome would otherwise pass for a level of its own kind.
const MOST_VARIANCE: f64 = 1.0;
const MOST_STEPS: usize = 40;
const MOST_ITERATIONS: usize = 100;
/// The fit has settled once a step gains less than this share of what noise would.
const SETTLED: f64 = 0.01;
/// Conjugate gradients stop at this share of the first squared gradient, as the priors will change.
const SOLVED: f64 = 1e-3;

/// A term that has a prior. It has a column for each level, and rows off its scale have none.
pub struct Factor {
    pub term: usize,
    pub columns: Range<usize>,
    pub prior: Prior,
    /// Each level's share of the rows. The effects average zero under these.
    shares: Vec<f64>,
    /// Each level's information.
    pub weights: Vec<f64>,
    /// The variance of a level's score over its information, with any clusters allowed for.
    pub dispersion: f64,
    /// Its effective number.
    parameters: f64,
}

pub struct Shrunken {
    settings: Settings,
    /// The rows that count.
    pub table: Table,
    /// The same rows, with weights that count observations and a design that has the `factors`.
    pub sample: Sample,
    pub scaling: Scaling,
    pub factors: Vec<Factor>,
    /// Flags the other columns, but for those that are aliased.
    pub is_plain: Vec<bool>,
    plain_precision: Mat<f64>,
    pub coef: Vec<f64>,
    pub rows: Expansion,
    pub dispersion: f64,
    /// The information in one average row, before any predictor.
    pub unit: f64,
    pub ties: Option<Ties>,
    loss: Smoothed,
}

impl Shrunken {
    pub fn fit(frame: &Frame, settings: &Settings) -> Result<Self> {
        let frame = frame.without_zero_weights();
        let (family, table) = (settings.family, frame.table);
        let (design, scaling) = design_on_levels(&table, settings)?;
        let mut sample = frame.sample.with_design(design).normalized();
        let mut coef = vec![0.0; sample.design.columns()];
        let mut ties = None;
        let constant = match family.tau() {
            Some(tau) => {
                (ties, sample) = (Ties::of(&sample), winsorized(&sample, settings.tuning.wild));
                quantiles(&mut sample.weighed_residuals(&coef), &[tau])[0]
            }
            None => family.constant(&sample),
        };
        let one_outcome = Note::Separation {
            rows: sample.rows(),
            levels: Vec::new(),
            constant: true,
        };
        refuse_unless(constant.is_finite(), one_outcome)?;
        coef[scaling.constant.clone()].fill(constant);
        let loss = Smoothed::around(family, &sample, &coef, ties.as_ref());
        let rows = loss.expand(&sample, &coef);
        let mut fit = Self {
            settings: settings.clone(),
            unit: sum(&rows.weights) / sample.total_weight(),
            factors: Vec::new(),
            is_plain: Vec::new(),
            plain_precision: Mat::new(),
            dispersion: 1.0,
            table,
            sample,
            scaling,
            coef,
            rows,
            ties,
            loss,
        };
        fit.add_factors(0)?;
        fit.settle(settings.tuning.prior_updates)?;
        Ok(fit)
    }

    /// Goes on from here with the further terms of `table`, which has the same rows.
    pub fn extend(&mut self, table: Table) -> Result<()> {
        let first_new = self.table.terms.len();
        (self.sample.design, self.scaling) = design_on_levels(&table, &self.settings)?;
        self.coef.resize(self.sample.design.columns(), 0.0);
        self.table = table;
        self.add_factors(first_new)?;
        self.settle(1)
    }

    /// How much a merge within this term may raise twice the loss.
    pub fn merging_price(&self, term: usize) -> f64 {
        let (tuning, factor) = (&self.settings.tuning, self.factor(term));
        let price = match self.settings.role(term) {
            Role::Nominal => tuning.unordered_price,
            _ => tuning.merging_price,
        };
        let dispersion = factor.map_or(self.dispersion, |factor| factor.dispersion);
        price * self.sample.total_weight().max(2.0).ln() * dispersion
    }

    pub fn factor(&self, term: usize) -> Option<&Factor> {
        self.factors.iter().find(|factor| factor.term == term)
    }

    /// By term, the effect of each code of the `given` design, which has the usual coding.
    pub fn effects(&self, given: &Design) -> Vec<Vec<f64>> {
        let (coef, columns) = (
            self.scaling.to_given(&self.coef),
            self.sample.design.term_columns(),
        );
        let unmerged = given.groupings(&vec![true; given.columns()]);
        let of_term = |term: usize| match self.factor(term) {
            Some(_) => coef[columns[term].clone()].to_vec(),
            None => unmerged[term].effects(&coef[columns[term].clone()]),
        };
        let mut effects: Vec<Vec<f64>> = (0..columns.len()).map(of_term).collect();
        // There, a row off a factor's scale also has the effect of its reference level.
        for (term, plan) in self.table.terms.iter().enumerate() {
            let Some((predictor, reference)) = plan.off_scale_of else {
                continue;
            };
            let is_main = |factor: &&Factor| self.table.factor_of(factor.term) == Some(predictor);
            let counted = self
                .factors
                .iter()
                .find(is_main)
                .map_or(0.0, |x| effects[x.term][reference]);
            effects[term][1..]
                .iter_mut()
                .for_each(|effect| *effect -= counted);
        }
        effects
    }

    fn add_factors(&mut self, first_term: usize) -> Result<()> {
        let design = &self.sample.design;
        let rows = design.transpose_times(&self.sample.sampling.weights_or_ones());
        let mut is_plain = vec![true; design.columns()];
        for (term, columns) in design.term_columns().iter().enumerate() {
            if !has_prior(&self.table, term, &self.settings) {
                continue;
            }
            is_plain[columns.clone()].fill(false);
            let total = sum(&rows[columns.clone()]).max(f64::MIN_POSITIVE);
            let is_shrunk = (0..columns.len() - 1).map(|step| !self.settings.keeps(term, step));
            let most = if self.settings.family.has_link() {
                MOST_VARIANCE
            } else {
                f64::INFINITY
            };
            let wide = 1.0 / (FAINT_PRIOR * self.unit);
            self.factors.extend((term >= first_term).then(|| Factor {
                term,
                columns: columns.clone(),
                prior: Prior::new(
                    self.table.terms[term].steps,
                    is_shrunk.collect(),
                    wide,
                    most,
                ),
                shares: rows[columns.clone()].iter().map(|x| x / total).collect(),
                weights: Vec::new(),
                parameters: 0.0,
                dispersion: 1.0,
            }));
        }
        let gram = design.select(&is_plain).gram(self.sample.weights());
        let aliased = aliased_columns(&gram)?;
        for (column, &is_aliased) in positions(&is_plain).into_iter().zip(&aliased) {
            is_plain[column] = !is_aliased;
        }
        // Under a link the plain columns could separate the outcomes. So they get Zellner's prior,
        // worth one row for each of them, and flat in the constant.
        let (size, totals) = (
            self.sample.total_weight(),
            gather(&rows, &positions(&is_plain)),
        );
        let usable: Vec<usize> = (0..aliased.len()).filter(|&j| !aliased[j]).collect();
        let worth =
            usable.len().saturating_sub(1) as f64 * f64::from(self.settings.family.has_link());
        self.plain_precision = Mat::from_fn(usable.len(), usable.len(), |i, j| {
            self.unit * worth / size * (gram[(usable[i], usable[j])] - totals[i] * totals[j] / size)
        });
        self.is_plain = is_plain;
        Ok(())
    }

    /// Newton's steps, with the priors estimated anew before each of the first few.
    fn settle(&mut self, updates: usize) -> Result<()> {
        for steps in 1..=MOST_STEPS {
            let mut gradient = self.sample.design.transpose_times(&self.rows.scores);
            if steps <= updates {
                self.estimate_priors(&gradient);
            }
            add_scaled(&mut gradient, -1.0, &self.precision_times(&self.coef));
            let step = self.newton_step(&gradient)?;
            let gain = dot(&step, &gradient);
            let has_moved = self.move_along(&step);
            let is_exact = steps >= updates && self.settings.family.is_least_squares();
            if !has_moved || is_exact || gain < SETTLED * self.noise() {
                break;
            }
            if let (Smoothed::Check(_), true) = (&self.loss, steps < updates) {
                let (family, ties) = (self.settings.family, self.ties.as_ref());
                self.loss = Smoothed::around(family, &self.sample, &self.coef, ties);
                self.rows = self.loss.expand(&self.sample, &self.coef);
            }
        }
        Ok(())
    }

    /// `scores` are those of the columns.
    fn estimate_priors(&mut self, scores: &[f64]) {
        let (sample, rows, coef) = (&self.sample, &self.rows, &self.coef);
        let weights = sample.design.transpose_times(&rows.weights);
        let clusters = sample.sampling.rows_by_cluster();
        let dispersion = rows.dispersion(sample);
        let (size, tuning) = (sample.total_weight(), &self.settings.tuning);
        // Where the factors together could fit nearly every row, the residuals understate the noise.
        let crowding = 1.0 + tuning.crowding * (self.parameters() / size).min(1.0).powi(4);
        // The lift lets some noise into every factor, which a table of few rows cannot afford.
        let lift =
            tuning.lift * (1.0 - ROWS_PER_FACTOR * self.factors.len() as f64 / size).max(0.0);
        self.dispersion = dispersion(0.0) * crowding;
        let work = 500 * coef.len() + clusters.as_ref().map_or(0, |_| sample.rows());
        threads::map(&mut self.factors, work, |factor| {
            let in_clusters = clusters.as_ref().map_or(1.0, |clusters| {
                design_effect(&self.table, factor.term, clusters, &rows.scores)
            });
            factor.dispersion = dispersion(factor.parameters) * crowding * in_clusters;
            factor.weights = weights[factor.columns.clone()].to_vec();
            let total = |j: usize| weights[j] * coef[j] + scores[j];
            let totals: Vec<f64> = factor.columns.clone().map(total).collect();
            factor.parameters =
                (factor.prior).estimate(&factor.weights, &totals, factor.dispersion, lift);
        });
    }

    /// The effective number of the factors' parameters, were each one fitted alone.
    fn parameters(&self) -> f64 {
        self.factors.iter().map(|factor| factor.parameters).sum()
    }

    /// What noise alone would gain in a step, in units of the loss.
    fn noise(&self) -> f64 {
        self.dispersion * (1.0 + self.parameters())
    }

    /// The precision matrix of all the priors, times some coefficients.
    fn precision_times(&self, coef: &[f64]) -> Vec<f64> {
        let plain = positions(&self.is_plain);
        let of_plain = matrix_times(&self.plain_precision, &gather(coef, &plain));
        let mut product = scatter(&of_plain, &plain, coef.len());
        for Factor { columns, prior, .. } in &self.factors {
            product[columns.clone()]
                .copy_from_slice(&prior.precision_times(&coef[columns.clone()]));
        }
        product
    }

    /// The Hessian of the loss and the priors, times some coefficients.
    fn hessian_times(&self, coef: &[f64]) -> Vec<f64> {
        let (design, weights) = (&self.sample.design, &self.rows.weights);
        let mut parts = self.sample.map_fitted(coef, |start, linear| {
            let weighted = linear.iter().zip(&weights[start..]).map(|(x, w)| x * w);
            let mut sums = design.column_sums();
            sums.add(start, &weighted.collect::<Vec<_>>());
            sums.finish()
        });
        parts.push(self.precision_times(coef));
        add_up(coef.len(), parts)
    }

    /// The step that each factor, and the plain columns together, would take alone.
    fn separate_steps(&self, of_plain: &Llt<f64>, gradient: &[f64]) -> Vec<f64> {
        let (mut steps, plain) = (vec![0.0; gradient.len()], positions(&self.is_plain));
        for (&column, step) in plain.iter().zip(solved(of_plain, gather(gradient, &plain))) {
            steps[column] = step;
        }
        for factor in &self.factors {
            let mut totals = gradient[factor.columns.clone()].to_vec();
            let of_constant = sum(&totals);
            add_scaled(&mut totals, -of_constant, &factor.shares);
            let effects = factor.prior.smooth(&factor.weights, &totals);
            let mean = dot(&effects, &factor.shares);
            (factor.columns.clone().zip(effects)).for_each(|(j, effect)| steps[j] = effect - mean);
        }
        steps
    }

    fn newton_step(&self, gradient: &[f64]) -> Result<Vec<f64>> {
        let gram = (self.sample.design.select(&self.is_plain)).gram(Some(&self.rows.weights));
        let of_plain = damped_cholesky(gram + &self.plain_precision)?;
        let (mut step, mut residual) = (vec![0.0; gradient.len()], gradient.to_vec());
        let mut direction = self.separate_steps(&of_plain, &residual);
        let mut size = dot(&residual, &direction);
        let noise = self.noise();
        let enough = (SOLVED * size).clamp(SOLVED * SETTLED * noise, noise);
        for _ in 0..MOST_ITERATIONS {
            threads::checkpoint()?;
            let bend = self.hessian_times(&direction);
            let length = size / dot(&direction, &bend);
            if !(length > 0.0 && length.is_finite()) {
                break;
            }
            add_scaled(&mut step, length, &direction);
            add_scaled(&mut residual, -length, &bend);
            let mut next = self.separate_steps(&of_plain, &residual);
            let next_size = dot(&residual, &next);
            if next_size <= enough {
                break;
            }
            add_scaled(&mut next, next_size / size, &direction);
            (direction, size) = (next, next_size);
        }
        Ok(step)
    }

    /// Halves the step until it lowers the penalised loss, and returns whether it came to.
    fn move_along(&mut self, step: &[f64]) -> bool {
        let penalty = |coef: &[f64]| dot(coef, &self.precision_times(coef)) / 2.0;
        let before = self.rows.loss + penalty(&self.coef);
        // Far from here the loss is nothing like its quadratic, and the priors would be misjudged.
        let reach = match self.settings.family.has_link() {
            true => (LONGEST_MOVE / largest_magnitude(&self.sample.design.times(step))).min(1.0),
            false => 1.0,
        };
        let lower = (0..20).find_map(|halvings| {
            let mut coef = self.coef.clone();
            add_scaled(&mut coef, reach * 0.5f64.powi(halvings), step);
            let rows = self.loss.expand(&self.sample, &coef);
            (rows.loss + penalty(&coef) < before).then_some((coef, rows))
        });
        lower.map(|found| (self.coef, self.rows) = found).is_some()
    }
}

/// Every corner has one, and every factor that is in no product with other predictors.
fn has_prior(table: &Table, term: usize, settings: &Settings) -> bool {
    let plan = &table.terms[term];
    let is_in_product = settings.role(term) == Role::Fixed && plan.overlaps;
    plan.corner.is_some() || table.factor_of(term).is_some() && !is_in_product
}

/// A term's code for each row, and its number of codes. Those off its scale come after these.
fn codes_of(table: &Table, term: usize) -> (Vec<u16>, usize) {
    match (&table.terms[term].corner, table.factor_of(term)) {
        (Some(sides), _) => (table.in_corner(sides), 2),
        (_, Some(factor)) => (table.all_codes(factor), table.levels(factor)),
        _ => unreachable!("only factors and corners have priors"),
    }
}

fn design_on_levels(table: &Table, settings: &Settings) -> Result<(Design, Scaling)> {
    let term = |term: usize| {
        if !has_prior(table, term, settings) {
            return table.term(term);
        }
        let (mut codes, levels) = codes_of(table, term);
        (codes.iter_mut()).for_each(|code| *code = (*code + 1) * u16::from(*code < levels as u16));
        Ok(Term::Factor {
            codes: codes.into(),
            columns: levels,
            coding: Coding::Indicators,
            by: None,
        })
    };
    let terms = threads::map(0..table.terms.len(), table.rows, term);
    let design = Design::new(table.rows, terms.into_iter().collect::<Result<_>>()?)?;
    // A factor with a prior has a column for each level, but those are no constant's.
    let is_plain = |j: usize| !has_prior(table, design.term_of(j), settings);
    let constant = Some(design.constant_columns()).filter(|x| x.clone().all(is_plain));
    Ok(design.standardized(constant.unwrap_or(0..0)))
}

/// How many times more the levels' scores vary than if the rows of a cluster were independent.
fn design_effect(table: &Table, term: usize, clusters: &[Vec<usize>], scores: &[f64]) -> f64 {
    let codes = codes_of(table, term).0;
    let mut totals = vec![0.0; codes.iter().max().map_or(0, |&top| usize::from(top) + 1)];
    let mut squares = 0.0;
    for rows in clusters {
        (rows.iter()).for_each(|&row| totals[usize::from(codes[row])] += scores[row]);
        for &row in rows {
            squares += std::mem::take(&mut totals[usize::from(codes[row])]).powi(2);
        }
    }
    (squares / dot(scores, scores)).max(1.0)
}
