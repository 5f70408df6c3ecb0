//! The weighted bootstrap: each draw gives every row, or cluster, an exponential weight.
//!
//! Unlike resampling, it never loses a rare level, and each draw starts from the full fit.

use faer::Mat;
use rand::{Rng, SeedableRng};
use rand_distr::{Exp1, Gamma};
use rand_pcg::Pcg64Mcg;

use super::Solver;
use super::spread::spread_apart;
use crate::error::require;
use crate::hash::mix;
use crate::linalg::gather;
use crate::sample::Sample;
use crate::{Result, threads};

/// Draws the factors by which the bootstrap multiplies a sample's weights.
struct Resampler {
    /// The rows to reweight: those of positive weight, with tied responses spread.
    sample: Sample,
    clusters: Option<Vec<usize>>,
    seed: u64,
}

impl Resampler {
    /// `clusters` has a number below the count of rows for each row.
    fn new(given: &Sample, clusters: Option<&[usize]>, seed: u64) -> Self {
        let mut rows: Vec<usize> = (0..given.rows())
            .filter(|&i| given.weight(i) > 0.0)
            .collect();
        let mut sample = given.without_zero_weights();
        if let Some(spread) = spread_apart(&sample) {
            (sample, rows) = (spread.sample, gather(&rows, &spread.origins));
        }
        Self {
            sample,
            clusters: clusters.map(|clusters| gather(clusters, &rows)),
            seed,
        }
    }

    /// One factor per row. A draw depends on its number and the seed alone.
    fn factors(&self, draw: usize) -> Vec<f64> {
        let mut rng = Pcg64Mcg::seed_from_u64(mix(self.seed) ^ draw as u64);
        let mut exponential =
            |len: usize| -> Vec<f64> { (0..len).map(|_| rng.sample(Exp1)).collect() };
        let mut factors = match (&self.clusters, self.sample.weights()) {
            (Some(clusters), _) => {
                let count = clusters.iter().max().map_or(0, |last| last + 1);
                gather(&exponential(count), clusters)
            }
            // A row that stands for many gets the mean of as many exponentials.
            (None, Some(counts)) if self.sample.frequency => (counts.iter())
                .map(|&count| Gamma::new(count, 1.0 / count).map_or(1.0, |mean| rng.sample(mean)))
                .collect(),
            _ => exponential(self.sample.rows()),
        };
        factors
            .iter_mut()
            .for_each(|factor| *factor = factor.max(1e-8));
        factors
    }
}

/// The coefficients of each draw, as rows.
pub fn bootstrap(
    sample: &Sample,
    tau: f64,
    clusters: Option<&[usize]>,
    draws: usize,
    seed: u64,
) -> Result<Mat<f64>> {
    require(
        clusters.is_none_or(|all| all.len() == sample.rows()),
        || "the bootstrap needs one cluster for each row".into(),
    )?;
    let resampler = Resampler::new(sample, clusters, seed);
    let solver = Solver::keeping_rows(&resampler.sample)?;
    let centre = solver.fit(tau, None)?.coef;
    let fits = threads::map_whole(0..draws, sample.rows(), |draw| {
        let fit = solver
            .reweighted(resampler.factors(draw))
            .fit(tau, Some(&centre))?;
        Ok(fit.coef)
    })?;
    Ok(Mat::from_fn(draws, centre.len(), |draw, j| fits[draw][j]))
}
