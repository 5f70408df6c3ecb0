//! Folds, halves and bootstrap draws that move whole clusters, within strata.
//!
//! Such a part can be left with one cluster in a stratum, so it keeps its clusters and no other
//! part of the design. That can only overstate its variances.

use rand::Rng;

use super::Sampling;

impl Sampling {
    /// The clusters that have weight, each with its rows, or `None` if rows were drawn one by one.
    pub(super) fn rows_by_cluster(&self) -> Option<Vec<Vec<usize>>> {
        let labels = self.units()?;
        let mut clusters = vec![Vec::new(); labels.iter().max().map_or(0, |top| top + 1)];
        self.counted()
            .for_each(|row| clusters[labels[row]].push(row));
        clusters.retain(|rows| !rows.is_empty());
        Some(clusters)
    }

    pub(super) fn stratum(&self, row: usize) -> usize {
        self.strata().map_or(0, |strata| strata.of_row[row])
    }

    /// Each row's part, when the `shuffled` clusters are dealt out stratum by stratum.
    pub(super) fn deal_clusters(&self, mut shuffled: Vec<Vec<usize>>, parts: usize) -> Vec<usize> {
        let mut first_seen = rustc_hash::FxHashMap::default();
        for (place, rows) in shuffled.iter().enumerate() {
            first_seen.entry(self.stratum(rows[0])).or_insert(place);
        }
        shuffled.sort_by_cached_key(|rows| first_seen[&self.stratum(rows[0])]);
        let mut part_of_row = vec![0; self.rows()];
        for (place, rows) in shuffled.iter().enumerate() {
            rows.iter()
                .for_each(|&row| part_of_row[row] = place % parts);
        }
        part_of_row
    }

    /// Of a stratum's n clusters, n − 1 are drawn, as Rao and Wu do, and the first counts twice so
    /// that the table keeps its size. Each copy is a cluster of its own.
    pub(super) fn draw_clusters(
        &self,
        mut clusters: Vec<Vec<usize>>,
        rng: &mut impl Rng,
    ) -> (Vec<usize>, Self) {
        clusters.sort_by_key(|rows| self.stratum(rows[0]));
        let (mut rows, mut labels, mut drawn) = (Vec::new(), Vec::new(), 0);
        for own in clusters.chunk_by(|a, b| self.stratum(a[0]) == self.stratum(b[0])) {
            let mut picks: Vec<usize> = (0..own.len())
                .map(|_| rng.random_range(0..own.len()))
                .collect();
            picks[own.len() - 1] = picks[0];
            for pick in picks {
                rows.extend(&own[pick]);
                labels.resize(rows.len(), drawn);
                drawn += 1;
            }
        }
        let sampling = self.take(&rows).with_clusters_alone(Some(labels));
        (rows, sampling)
    }
}
