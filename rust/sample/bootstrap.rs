//! Draws of the bootstrap. A cluster is drawn whole, and a frequency weight acts as that many rows.

use rand::{Rng, SeedableRng};
use rand_distr::{Exp1, Gamma, Poisson};
use rand_pcg::Pcg64Mcg;

use super::Sampling;
use crate::numeric::hash::mix;
use crate::numeric::linalg::gather;

/// A draw depends on its number and the seed alone.
fn generator(seed: u64, draw: usize) -> Pcg64Mcg {
    Pcg64Mcg::seed_from_u64(mix(seed) ^ draw as u64)
}

impl Sampling {
    /// One draw of the weighted bootstrap: an exponential factor for each row or cluster.
    pub fn exponential_factors(&self, seed: u64, draw: usize) -> Vec<f64> {
        let mut rng = generator(seed, draw);
        let mut exponential =
            |len: usize| -> Vec<f64> { (0..len).map(|_| rng.sample(Exp1)).collect() };
        let factors = match (self.clusters(), self.frequencies()) {
            (Some(clusters), _) => {
                let count = clusters.iter().max().map_or(0, |last| last + 1);
                gather(&exponential(count), clusters)
            }
            // A row that stands for many gets the mean of as many exponentials.
            (None, Some(counts)) => (counts.iter())
                .map(|&count| Gamma::new(count, 1.0 / count).map_or(1.0, |mean| rng.sample(mean)))
                .collect(),
            (None, None) => exponential(self.rows()),
        };
        factors.into_iter().map(|factor| factor.max(1e-8)).collect()
    }

    /// The rows of one draw of the plain bootstrap, within strata, and their sampling.
    pub fn resampled(&self, seed: u64, draw: usize) -> (Vec<usize>, Self) {
        let mut rng = generator(seed, draw);
        if let Some(clusters) = self.rows_by_cluster() {
            return self.draw_clusters(clusters, &mut rng);
        }
        let Some(counts) = self.frequencies() else {
            let (mut counted, mut rows) = (self.counted().collect::<Vec<_>>(), Vec::new());
            counted.sort_by_key(|&row| self.stratum(row));
            for own in counted.chunk_by(|&a, &b| self.stratum(a) == self.stratum(b)) {
                rows.extend((0..own.len()).map(|_| own[rng.random_range(0..own.len())]));
            }
            let sampling = self.take(&rows).without_survey();
            return (rows, sampling);
        };
        loop {
            let repeats = |&count: &f64| Poisson::new(count).map_or(count, |law| rng.sample(law));
            let copies: Vec<f64> = counts.iter().map(repeats).collect();
            if copies.iter().any(|&count| count > 0.0) {
                return self.part(&copies);
            }
        }
    }

    /// Of a stratum's n clusters, n − 1 are drawn, as Rao and Wu do, and the first counts twice so
    /// that the table keeps its size. Each copy is a cluster of its own.
    fn draw_clusters(
        &self,
        mut clusters: Vec<Vec<usize>>,
        rng: &mut impl Rng,
    ) -> (Vec<usize>, Self) {
        clusters.sort_by_key(|rows| self.stratum(rows[0]));
        let (mut rows, mut labels, mut drawn) = (Vec::new(), Vec::new(), 0);
        for stratum in clusters.chunk_by(|a, b| self.stratum(a[0]) == self.stratum(b[0])) {
            let mut picks: Vec<usize> = (0..stratum.len())
                .map(|_| rng.random_range(0..stratum.len()))
                .collect();
            picks[stratum.len() - 1] = picks[0];
            for pick in picks {
                rows.extend(&stratum[pick]);
                labels.resize(rows.len(), drawn);
                drawn += 1;
            }
        }
        let sampling = self.take(&rows).with_clusters_alone(Some(labels));
        (rows, sampling)
    }
}
