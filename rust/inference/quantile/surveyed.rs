//! Two corrections for a survey, whose target is a real population's coefficients and whose
//! clusters are few. Without them, 95% intervals held 90% on California's schools.
//!
//! Each row's density is taken halfway to a kernel's, which does not assume that the model is true.
//! And with up to 500 clusters, each one's scores are those under the fit without it.

use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use crate::Result;
use crate::numeric::linalg::{matrix_times, transpose_times};
use crate::sample::Sampling;
use crate::solve::least_squares::Projection;

/// With more clusters than this, leaving one out hardly moves the fit.
const MANY_CLUSTERS: usize = 500;
/// Terms of the series for `(I − H)⁻¹`. The whole would diverge where a cluster alone has a level.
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

/// A fit is drawn toward each cluster, which makes that cluster's score look too small. In a survey,
/// this multiplies each cluster's `scores` by `(I − H)⁻¹`, where `H` is its block of the hat matrix.
/// They are then about what they would be in a fit without that cluster, as in a jackknife.
pub fn leave_clusters_out(
    information: &Projection,
    sampling: &Sampling,
    scores: &mut [f64],
) -> Result<()> {
    let clusters = sampling.survey().and_then(|_| sampling.rows_by_cluster());
    let (design, basis) = (&information.standard, &information.factor.inverse);
    for rows in clusters
        .iter()
        .filter(|all| all.len() <= MANY_CLUSTERS)
        .flatten()
    {
        crate::numeric::threads::checkpoint()?;
        let cluster = design.take(rows);
        let mut changes: Vec<f64> = rows.iter().map(|&row| scores[row]).collect();
        for _ in 0..TERMS {
            let total = transpose_times(basis, &cluster.transpose_times(&changes));
            changes = cluster.times(&matrix_times(basis, &total));
            for (change, &row) in changes.iter_mut().zip(rows) {
                *change *= information.weight(row);
                scores[row] += *change;
            }
        }
    }
    Ok(())
}
