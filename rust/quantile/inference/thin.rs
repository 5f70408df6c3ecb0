//! Levels with too few rows to estimate their quantile, and the estimates that rest on them.

use faer::{Mat, Side};

use super::Inference;
use crate::linalg::largest_magnitude;
use crate::{Error, Result, threads};

/// What is smaller than this, beside 1, is rounding.
const ROUNDING: f64 = 1e-6;

impl Inference {
    /// The given rows' places among those that count.
    fn places(&self, rows: &[usize]) -> impl Iterator<Item = usize> {
        (rows.iter()).filter_map(|row| self.rows.binary_search(row).ok())
    }

    /// The rows of the levels; none if they are most rows, as nothing better is left to go by.
    pub(super) fn flag_thin(&self, levels: &[Vec<usize>]) -> Vec<bool> {
        let mut flags = vec![false; self.rows.len()];
        for place in levels.iter().flat_map(|rows| self.places(rows)) {
            flags[place] = true;
        }
        let flagged = (0..flags.len()).filter(|&row| flags[row]);
        let weight: f64 = flagged.map(|row| self.sample.weight(row)).sum();
        if 2.0 * weight > self.sample.total_weight() {
            flags.fill(false);
        }
        flags
    }

    /// Columns `v` such that a combination `x` with `|x'v| > 1` rests on one of the levels alone.
    ///
    /// They are the changes of the coefficients that move the fit within a level and nowhere else.
    /// In an orthonormal basis, those are the level's singular vectors of singular value 1.
    pub fn blind_directions(&self, levels: &[Vec<usize>]) -> Result<Mat<f64>> {
        let failed = || Error::Numerical("the terms are too close to collinear".into());
        let given = &self.sample.design;
        let (design, scaling) = given.standardized(given.constant_columns());
        let cholesky = design.gram(None).llt(Side::Lower).map_err(|_| failed())?;
        let mut directions = Vec::new();
        for level in levels {
            threads::checkpoint()?;
            let rows: Vec<Vec<f64>> = self.places(level).map(|row| design.row(row)).collect();
            let mut block = Mat::from_fn(design.columns(), rows.len(), |j, i| rows[i][j]);
            cholesky.L().solve_lower_triangular_in_place(&mut block);
            let svd = block.thin_svd().map_err(|_| failed())?;
            let values = svd.S().column_vector();
            let own = values.iter().filter(|&&s| s > 1.0 - ROUNDING).count();
            let mut changes = svd.U().subcols(0, own).to_owned();
            (cholesky.L().transpose()).solve_upper_triangular_in_place(&mut changes);
            for change in (0..own).map(|k| changes.col_as_slice(k)) {
                let least = ROUNDING * largest_magnitude(change);
                let clean = |&x: &f64| {
                    if x.abs() < least {
                        0.0
                    } else {
                        0.01 * x / least
                    }
                };
                directions.push(scaling.to_given(&change.iter().map(clean).collect::<Vec<_>>()));
            }
        }
        let matrix = Mat::from_fn(design.columns(), directions.len(), |j, k| directions[k][j]);
        Ok(self.widen_rows(&matrix))
    }
}
