//! Two corrections for a survey, whose target is a real population's coefficients and whose
//! clusters are few. Without them, 95% intervals held 90% on California's schools.

use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use crate::Result;
use crate::numeric::linalg::{matrix_times, transpose_times};
use crate::sample::rows_by_label;
use crate::solve::least_squares::Projection;

/// With more clusters than this, none is taken to score the fit noticeably.
const MANY_CLUSTERS: usize = 500;
/// Terms of the series for leaving a cluster out. The whole would diverge where it alone has a level.
const TERMS: usize = 2;

/// Gaps between fitted quantiles give a row's density only if the model is true. This is the factor
/// that takes it halfway to a kernel's, which needs no such thing. Its arguments are the row's
/// residual, the width of the interval that a tied response stands for, and its sparsity.
pub fn toward_kernel(tau: f64, size: f64) -> impl Fn(f64, f64, f64) -> f64 {
    let normal = Normal::standard();
    let height = normal.pdf(normal.inverse_cdf(tau));
    move |residual, width, sparsity| {
        let bandwidth = size.powf(-0.2) * sparsity * height;
        let below = |end: f64| normal.cdf((residual + end * width) / bandwidth);
        let density = match (width, residual) {
            (0.0, 0.0) => 1.0 / sparsity, // the fit passes through this row
            (0.0, _) => normal.pdf(residual / bandwidth) / bandwidth,
            _ => (below(0.5) - below(-0.5)) / width,
        };
        0.5 + 0.5 * density * sparsity
    }
}

impl Projection {
    /// A fit leans toward each cluster, which hides part of its score. This turns `scores` into
    /// those under the fit without the row's own cluster, as a jackknife would have them.
    pub(super) fn leave_clusters_out(&self, scores: &mut [f64], labels: &[usize]) -> Result<()> {
        if labels.iter().any(|&label| label >= MANY_CLUSTERS) {
            return Ok(());
        }
        let (design, inverse) = (&self.standard, &self.factor.inverse);
        let rows = rows_by_label(labels, |row| self.weight(row) > 0.0);
        for own in rows.chunk_by(|&a, &b| labels[a] == labels[b]) {
            crate::numeric::threads::checkpoint()?;
            let cluster = design.take(own);
            let mut changes: Vec<f64> = own.iter().map(|&row| scores[row]).collect();
            for _ in 0..TERMS {
                let moved = matrix_times(
                    inverse,
                    &transpose_times(inverse, &cluster.transpose_times(&changes)),
                );
                changes = cluster.times(&moved);
                for (change, &row) in changes.iter_mut().zip(own) {
                    *change *= self.weight(row);
                    scores[row] += *change;
                }
            }
        }
        Ok(())
    }
}
