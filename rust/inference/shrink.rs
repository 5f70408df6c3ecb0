//! Empirical Bayes: each term's steps are a common trend with noise around it, of sizes that the
//! data choose.

use faer::Mat;

use super::summary::{Summary, some_rows};
use crate::Result;
use crate::numeric::factor::inverse_on;
use crate::numeric::linalg::{dot, gather, matrix_times, transpose_times};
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

/// The posterior mean of all columns. `terms` has each one's columns, and whether they are ordered.
pub fn posterior_mean(summary: &Summary, terms: &[(Vec<usize>, bool)]) -> Result<Vec<f64>> {
    let columns: Vec<usize> = terms.iter().flat_map(|term| term.0.clone()).collect();
    let root = summary.rows.get(.., 1..);
    let covariance = root * some_rows(root, &columns).transpose();
    let (steps, noise) = (
        gather(summary.rows.col_as_slice(0), &columns),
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
    let (all, mut pulls) = ((0..end).collect::<Vec<_>>(), Vec::new());
    for _ in 0..ROUNDS {
        threads::checkpoint()?;
        let mut marginal: Mat<f64> = noise.clone();
        for source in &sources {
            source
                .cells()
                .for_each(|cell| marginal[cell] += source.variance);
        }
        let precision = inverse_on(&marginal, &all)?;
        pulls = transpose_times(&precision, &steps);
        // Each update raises the marginal likelihood, so stopping early leaves a valid prior.
        for source in &mut sources {
            let seen: f64 = source.cells().map(|(i, j)| pulls[i] * pulls[j]).sum();
            let expected: f64 = source.cells().map(|cell| precision[cell]).sum();
            source.variance *= (seen.max(0.0) / expected).sqrt();
        }
    }
    let moves = matrix_times(&covariance, &pulls);
    Ok((summary.rows.col_as_slice(0).iter().zip(moves))
        .map(|(z, by)| z - by)
        .collect())
}

/// What the noise in one of these columns adds to the loss, on average and to second order.
pub fn cost_of_noise(summary: &Summary, columns: &[usize]) -> Result<f64> {
    let root = some_rows(summary.rows.get(.., 1..), columns);
    let pulls = inverse_on(&summary.inverse, columns)? * &root;
    let costs = (0..root.ncols()).map(|k| dot(root.col_as_slice(k), pulls.col_as_slice(k)));
    Ok(costs.sum::<f64>() / columns.len() as f64)
}
