//! Empirical Bayes. A term's steps have the prior `N(0, a·I + b·11')`: a common trend, with
//! independent deviations from it. Each `a` and `b` maximises the marginal likelihood.

use std::ops::Range;

use faer::Mat;

use super::estimates::Estimates;
use crate::Result;
use crate::numeric::factor::inverse_on;
use crate::numeric::linalg::{
    add_scaled, dot, gather, largest_magnitude, matrix_times, some_rows, sum, transpose_times,
};
use crate::numeric::threads;

/// Each update of a prior variance raises the marginal likelihood, so any number is safe.
const ROUNDS: usize = 60;

/// One variance component of the prior: `variance·11'` on some steps for a trend, else `variance·I`.
struct Component {
    steps: Range<usize>,
    is_trend: bool,
    variance: f64,
}

impl Component {
    /// The entries of the prior covariance to which it adds.
    fn cells(&self) -> impl Iterator<Item = (usize, usize)> {
        let partners = |i: usize| match self.is_trend {
            true => self.steps.clone(),
            false => i..i + 1,
        };
        (self.steps.clone()).flat_map(move |i| partners(i).map(move |j| (i, j)))
    }
}

/// The posterior mean of all coefficients, of which those without a prior have a flat one.
/// `terms` has each one's columns, and whether they are ordered, so that they may have a trend.
pub fn posterior_mean(estimates: &Estimates, terms: &[(Vec<usize>, bool)]) -> Result<Vec<f64>> {
    let columns: Vec<usize> = terms.iter().flat_map(|term| term.0.clone()).collect();
    let covariance = estimates.root() * some_rows(estimates.root(), &columns).transpose();
    let steps = gather(estimates.coef(), &columns);
    let noise = some_rows(covariance.as_ref(), &columns);
    let (mut components, mut end) = (Vec::new(), 0);
    for (of_term, ordered) in terms {
        let range = end..end + of_term.len();
        let squares = range.clone().map(|i| steps[i].powi(2) + noise[(i, i)]);
        let variance = squares.sum::<f64>() / range.len() as f64;
        let component = |is_trend| Component {
            steps: range.clone(),
            is_trend,
            variance,
        };
        components.push(component(false));
        components.extend((*ordered && range.len() > 1).then(|| component(true)));
        end = range.end;
    }
    let all: Vec<usize> = (0..end).collect();
    let marginal_precision = |components: &[Component]| {
        threads::checkpoint()?;
        let mut marginal: Mat<f64> = noise.clone();
        for component in components {
            (component.cells()).for_each(|cell| marginal[cell] += component.variance);
        }
        inverse_on(&marginal, &all)
    };
    let mut precision = marginal_precision(&components)?;
    for _ in 1..ROUNDS {
        // At the maximum, each component's squared score equals its expectation.
        let scores = transpose_times(&precision, &steps);
        for component in &mut components {
            let seen: f64 = component.cells().map(|(i, j)| scores[i] * scores[j]).sum();
            let expected: f64 = component.cells().map(|cell| precision[cell]).sum();
            component.variance *= (seen.max(0.0) / expected).sqrt();
        }
        precision = marginal_precision(&components)?;
    }
    let (shrinkage, mut mean) = (covariance * precision, estimates.coef().to_vec());
    add_scaled(&mut mean, -1.0, &matrix_times(&shrinkage, &steps));
    Ok(mean)
}

/// Each of some independent `estimates` less its posterior mean, where the true effects scatter
/// normally about one mean: the error that it is expected to have.
pub fn expected_noise(estimates: &[f64], variances: &[f64]) -> Vec<f64> {
    let (mut prior, mut scores) = (largest_magnitude(estimates).powi(2), Vec::new());
    for _ in 0..ROUNDS {
        let weights: Vec<f64> = variances.iter().map(|x| 1.0 / (x + prior)).collect();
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
