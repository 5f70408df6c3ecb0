//! The prior on one factor's effects, and its variances by marginal likelihood.
//!
//! Unordered levels scatter about their mean, which actuaries call credibility. Ordered levels are
//! a random walk with a trend. Either way the common level of the effects is free, and all that is
//! needed takes time in proportion to the number of levels.
//!
//! The rows enter as each level's `weights`, the information on its effect, and its `totals`, which
//! are those times its own estimate. Variances are in units of the dispersion.

use crate::numeric::linalg::{add_scaled, dot, sum};

/// The likelihood is searched for its variance in these ratios, and then more finely.
const GRID: f64 = 8.0;
const REFINEMENTS: usize = 6;

#[derive(Clone)]
pub struct Prior {
    /// For ordered levels, whether each step is shrunk; `None` for unordered ones.
    steps: Option<Vec<bool>>,
    /// Of a step about the trend, or of an unordered level.
    pub variance: f64,
    /// Of the trend, which is a step that all have in common.
    trend_variance: f64,
    /// Of what is not shrunk.
    wide: f64,
    /// The most that an estimated variance can be, on the scale of the effects.
    most: f64,
    is_estimated: bool,
}

/// What the data say of the trend, given the rest of the prior.
struct Trend {
    /// How the effects move with it.
    direction: Vec<f64>,
    score: f64,
    information: f64,
}

impl Prior {
    /// `is_shrunk` is by step, even for unordered levels, which are all shrunk or none.
    pub fn new(is_ordered: bool, is_shrunk: Vec<bool>, wide: f64, most: f64) -> Self {
        Self {
            is_estimated: is_shrunk.contains(&true),
            steps: is_ordered.then_some(is_shrunk),
            variance: wide,
            trend_variance: 0.0,
            wide,
            most,
        }
    }

    pub fn is_ordered(&self) -> bool {
        self.steps.is_some()
    }

    /// The posterior mean of the effects.
    pub fn smooth(&self, weights: &[f64], totals: &[f64]) -> Vec<f64> {
        let mut effects = self.without_trend(weights, totals).0;
        if let Some(trend) = self.trend(weights, totals) {
            let variance = self.trend_variance;
            let slope = variance * trend.score / (1.0 + variance * trend.information);
            add_scaled(&mut effects, slope, &trend.direction);
        }
        effects
    }

    /// The prior's precision matrix times some effects.
    pub fn precision_times(&self, effects: &[f64]) -> Vec<f64> {
        let Some(is_shrunk) = &self.steps else {
            let mean = sum(effects) / effects.len() as f64;
            return effects.iter().map(|x| (x - mean) / self.variance).collect();
        };
        let step = |j: usize| effects[j + 1] - effects[j];
        let shrunk = || (0..is_shrunk.len()).filter(|&j| is_shrunk[j]);
        let slope = self.trend_variance * shrunk().map(step).sum::<f64>()
            / (self.variance + shrunk().count() as f64 * self.trend_variance);
        let mut product = vec![0.0; effects.len()];
        for (j, &is_shrunk) in is_shrunk.iter().enumerate() {
            let pull = match is_shrunk {
                true => (step(j) - slope) / self.variance,
                false => step(j) / self.wide,
            };
            product[j] -= pull;
            product[j + 1] += pull;
        }
        product
    }

    /// The posterior mean were there no trend, and the log determinant in the marginal likelihood.
    fn without_trend(&self, weights: &[f64], totals: &[f64]) -> (Vec<f64>, f64) {
        let Some(is_shrunk) = &self.steps else {
            let kept: Vec<f64> =
                (weights.iter().map(|w| 1.0 / (1.0 + self.variance * w))).collect();
            let information = dot(&kept, weights).max(f64::MIN_POSITIVE);
            let mean = dot(&kept, totals) / information;
            let effect = |(kept, total): (&f64, &f64)| kept * (mean + self.variance * total);
            let log_determinant = information.ln() - kept.iter().map(|x| x.ln()).sum::<f64>();
            return (
                kept.iter().zip(totals).map(effect).collect(),
                log_determinant,
            );
        };
        // A Kalman filter up the levels, and its smoother down again.
        let variance = |j: usize| {
            if is_shrunk[j] {
                self.variance
            } else {
                self.wide
            }
        };
        let (mut information, mut log_determinant) = (weights[0], 0.0);
        let (mut effects, mut kept) = (totals.to_vec(), vec![0.0; is_shrunk.len()]);
        for j in 0..kept.len() {
            kept[j] = 1.0 / (1.0 + variance(j) * information);
            information = weights[j + 1] + kept[j] * information;
            effects[j + 1] += kept[j] * effects[j];
            log_determinant -= kept[j].ln();
        }
        information = information.max(f64::MIN_POSITIVE);
        effects[kept.len()] /= information;
        for j in (0..kept.len()).rev() {
            effects[j] = kept[j] * (effects[j + 1] + variance(j) * effects[j]);
        }
        (effects, log_determinant + information.ln())
    }

    /// `None` with fewer than two steps to share one.
    fn trend(&self, weights: &[f64], totals: &[f64]) -> Option<Trend> {
        let mut line = vec![0.0];
        for (j, &is_shrunk) in self.steps.as_ref()?.iter().enumerate() {
            line.push(line[j] + f64::from(is_shrunk));
        }
        if line[line.len() - 1] < 2.0 {
            return None;
        }
        let weighted: Vec<f64> = line.iter().zip(weights).map(|(x, w)| x * w).collect();
        let mut direction = line;
        add_scaled(
            &mut direction,
            -1.0,
            &self.without_trend(weights, &weighted).0,
        );
        let information = dot(&weighted, &direction);
        (information > 0.0).then(|| Trend {
            score: dot(totals, &direction),
            direction,
            information,
        })
    }

    /// Takes the variances that have the most marginal likelihood, times each one to the power
    /// `lift`. That keeps a variance off zero, where few rows often put it by chance. Returns the
    /// effective number of parameters.
    pub fn estimate(&mut self, weights: &[f64], totals: &[f64], dispersion: f64, lift: f64) -> f64 {
        let (levels, information) = (weights.len() as f64, sum(weights));
        if !self.is_estimated || information <= 0.0 {
            return levels - 1.0;
        }
        let lowest = (0.01 / (information * levels)).ln();
        let highest = (1e6 * levels / information)
            .min(self.most / dispersion)
            .ln()
            .max(lowest);
        let mut at = |log_variance: f64| {
            self.variance = log_variance.clamp(lowest, highest).exp();
            let (likelihood, ..) = self.likelihood(weights, totals, dispersion, lift);
            (likelihood, log_variance)
        };
        let better = |a: (f64, f64), b: (f64, f64)| if b.0 > a.0 { b } else { a };
        let mut width = GRID.ln();
        let grid = (0..=((highest - lowest) / width) as usize).map(|k| lowest + k as f64 * width);
        let mut best = grid.map(&mut at).fold((f64::MIN, lowest), better);
        for _ in 0..REFINEMENTS {
            width /= 2.0;
            best = better(better(best, at(best.1 - width)), at(best.1 + width));
        }
        // The log determinant's slope in the log variance counts the parameters.
        self.variance = (best.1.clamp(lowest, highest) + width).exp();
        let above = self.likelihood(weights, totals, dispersion, lift).1;
        self.variance /= width.exp();
        let (_, log_determinant, of_trend) = self.likelihood(weights, totals, dispersion, lift);
        (above - log_determinant) / width + of_trend
    }

    /// Takes the best trend variance for the present `variance`. Returns the lifted log-likelihood,
    /// its log determinant without the trend, and the trend's share of a parameter.
    fn likelihood(
        &mut self,
        weights: &[f64],
        totals: &[f64],
        dispersion: f64,
        lift: f64,
    ) -> (f64, f64, f64) {
        let (effects, log_determinant) = self.without_trend(weights, totals);
        let mut twice = dot(totals, &effects) / dispersion - log_determinant;
        let mut share = 0.0;
        if let Some(trend) = self.trend(weights, totals) {
            // With the share 1 − t of its estimate kept, the trend adds z²(1 − t) + log t.
            let squared = trend.score.powi(2) / trend.information / dispersion;
            let (rest, free) = (1.0 - 2.0 * lift, 1.0 + squared);
            let t = 2.0 * rest
                / free
                / (1.0 + (1.0 - 4.0 * rest * squared / free / free).max(0.0).sqrt());
            share = 1.0 - t;
            self.trend_variance = share / t / trend.information;
            twice += squared * share + t.ln() + 2.0 * lift * (share / t).max(1e-300).ln();
        }
        (
            twice / 2.0 + lift * self.variance.ln(),
            log_determinant,
            share,
        )
    }
}
