//! How far the terms overlap: variance inflation and condition numbers.

use faer::{Mat, MatRef};

use crate::solve::least_squares::Projection;
use crate::{Note, Result};

/// `ln det(A'A)`.
fn log_determinant(columns: MatRef<f64>) -> f64 {
    let qr = columns.qr();
    let diagonal = qr.thin_R().diagonal().column_vector();
    diagonal.iter().map(|entry| 2.0 * entry.abs().ln()).sum()
}

impl Projection {
    /// Fox and Monette's generalised variance inflation of each term, over its unaliased columns:
    /// the determinant of its block of the centred `X'WX`, times that of its block of the inverse.
    /// NaN for the intercept and for a term without columns. Without an intercept it is uncentred.
    pub fn inflation(&self) -> Vec<f64> {
        let factor = &self.factor;
        // Below the intercept's row, `R` is the factor of the centred columns.
        let skipped = usize::from(self.given.intercept() == Some(0));
        let of_term = |columns: &std::ops::Range<usize>| {
            let position = |column| factor.kept.partition_point(|&kept| kept < column);
            let (start, end) = (position(columns.start), position(columns.end));
            if start == end || start < skipped {
                return f64::NAN;
            }
            let alone = factor.triangle.get(skipped.., start..end);
            let variance = Mat::from_fn(self.rank(), end - start, |k, j| {
                factor.inverse[(factor.kept[start + j], k)]
            });
            (log_determinant(alone) + log_determinant(variance.as_ref())).exp()
        };
        self.given.term_columns().iter().map(of_term).collect()
    }

    /// The condition number of the unaliased columns: as given, and each scaled to length 1.
    pub fn condition_numbers(&self) -> Result<(f64, f64)> {
        let (root, kept) = (self.root(), &self.factor.kept);
        let gram = self.given.gram(self.weights());
        let condition = |length: &dyn Fn(usize) -> f64| -> Result<f64> {
            let entry = |j: usize, k: usize| root[(kept[j], k)] * length(kept[j]);
            let values = (Mat::from_fn(kept.len(), kept.len(), entry).singular_values())
                .map_err(|_| Note::Collinear)?;
            let extremes = values.first().zip(values.last());
            Ok(extremes.map_or(f64::NAN, |(largest, least)| largest / least))
        };
        Ok((condition(&|_| 1.0)?, condition(&|j| gram[(j, j)].sqrt())?))
    }
}
