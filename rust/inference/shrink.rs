//! Empirical Bayes: each term's steps are a common trend with noise around it, of sizes that the
//! data choose.

use faer::{Mat, MatRef, Scale};

use super::pooling::side_by_side;
use super::summary::{Summary, some_rows};
use crate::Result;
use crate::numeric::factor::inverse_on;
use crate::numeric::linalg::{
    add_scaled, dot, gather, largest_magnitude, matrix_times, sum, transpose_times,
};
use crate::numeric::threads;

const ROUNDS: usize = 60;

/// Some steps with one prior variance: each its own noise, or all one trend.
struct Source {
    steps: std::ops::Range<usize>,
    is_trend: bool,
    variance: f64,
}

impl Source {
    fn cells(&self) -> impl Iterator<Item = (usize, usize)> {
        let with = |i: usize| {
            if self.is_trend {
                self.steps.clone()
            } else {
                i..i + 1
            }
        };
        self.steps
            .clone()
            .flat_map(move |i| with(i).map(move |j| (i, j)))
    }
}

/// The posterior of all columns.
pub struct Posterior {
    pub mean: Vec<f64>,
    /// The shrunken columns, and the priors on them.
    columns: Vec<usize>,
    sources: Vec<Source>,
    /// How much of each of those columns' estimates is taken off each column.
    shrinkage: Mat<f64>,
}

impl Posterior {
    /// `terms` has each one's columns, and whether they are ordered. The priors' variances maximise
    /// the marginal likelihood.
    pub fn of(summary: &Summary, terms: &[(Vec<usize>, bool)]) -> Result<Self> {
        let (estimate, root) = (summary.rows.col_as_slice(0), summary.rows.get(.., 1..));
        let columns: Vec<usize> = terms.iter().flat_map(|term| term.0.clone()).collect();
        let covariance = root * some_rows(root, &columns).transpose();
        let (steps, noise) = (
            gather(estimate, &columns),
            some_rows(covariance.as_ref(), &columns),
        );
        let (mut sources, mut end) = (Vec::new(), 0);
        for (own, ordered) in terms {
            let range = end..end + own.len();
            let squares = range.clone().map(|i| steps[i].powi(2) + noise[(i, i)]);
            let variance = squares.sum::<f64>() / own.len() as f64;
            let kinds = [Some(false), (*ordered && own.len() > 1).then_some(true)];
            sources.extend(kinds.into_iter().flatten().map(|is_trend| Source {
                steps: range.clone(),
                is_trend,
                variance,
            }));
            end = range.end;
        }
        let all: Vec<usize> = (0..end).collect();
        let precision_under = |sources: &[Source]| {
            threads::checkpoint()?;
            let mut marginal: Mat<f64> = noise.clone();
            for source in sources {
                (source.cells()).for_each(|cell| marginal[cell] += source.variance);
            }
            inverse_on(&marginal, &all)
        };
        let mut precision = precision_under(&sources)?;
        for _ in 1..ROUNDS {
            let scores = transpose_times(&precision, &steps);
            // Each update raises the marginal likelihood, so stopping early leaves a valid prior.
            for source in &mut sources {
                let seen: f64 = source.cells().map(|(i, j)| scores[i] * scores[j]).sum();
                let expected: f64 = source.cells().map(|cell| precision[cell]).sum();
                source.variance *= (seen.max(0.0) / expected).sqrt();
            }
            precision = precision_under(&sources)?;
        }
        let (shrinkage, mut mean) = (covariance * precision, estimate.to_vec());
        add_scaled(&mut mean, -1.0, &matrix_times(&shrinkage, &steps));
        Ok(Self {
            mean,
            columns,
            sources,
            shrinkage,
        })
    }

    /// The root of the posterior covariance, from that of the estimates: what the shrinking takes of
    /// the true steps, and then what it leaves of the noise.
    pub fn root(&self, noise: MatRef<f64>) -> Mat<f64> {
        let of_source = |source: &Source| {
            let own = self.shrinkage.get(.., source.steps.clone()) * Scale(source.variance.sqrt());
            match source.is_trend {
                true => &own * Mat::<f64>::ones(own.ncols(), 1),
                false => own,
            }
        };
        let mut parts: Vec<Mat<f64>> = self.sources.iter().map(of_source).collect();
        parts.push(noise - &self.shrinkage * some_rows(noise, &self.columns));
        side_by_side(noise.nrows(), &parts)
    }
}

/// For independent `estimates` of effects that scatter normally about one mean: how much of each is
/// noise, in expectation.
pub fn expected_noise(estimates: &[f64], variances: &[f64]) -> Vec<f64> {
    let (mut prior, mut scores) = (largest_magnitude(estimates).powi(2), Vec::new());
    for _ in 0..ROUNDS {
        let weights: Vec<f64> = variances.iter().map(|own| 1.0 / (own + prior)).collect();
        let mean = dot(estimates, &weights) / sum(&weights);
        scores = (estimates.iter().zip(&weights))
            .map(|(estimate, weight)| weight * (estimate - mean))
            .collect();
        prior *= (dot(&scores, &scores) / sum(&weights)).sqrt();
    }
    (scores.iter().zip(variances))
        .map(|(score, variance)| score * variance)
        .collect()
}

/// What the noise in one of these columns adds to the loss, on average and to second order.
pub fn cost_of_noise(summary: &Summary, columns: &[usize]) -> Result<f64> {
    let root = some_rows(summary.rows.get(.., 1..), columns);
    let scores = inverse_on(&summary.inverse, columns)? * &root;
    let costs = (0..root.ncols()).map(|k| dot(root.col_as_slice(k), scores.col_as_slice(k)));
    Ok(costs.sum::<f64>() / columns.len() as f64)
}
