//! Levels with too few rows to estimate their quantile, and the estimates that rest on them.

use std::collections::BTreeMap;

use faer::{Mat, Side};

use super::Inference;
use crate::design::Table;
use crate::note::Level;
use crate::numeric::linalg::largest_magnitude;
use crate::numeric::{hash, threads};
use crate::sample::{Frame, Sampling};
use crate::{Note, Result};

/// What is smaller than this, beside 1, is rounding.
const ROUNDING: f64 = 1e-6;

/// A range of rows may miss their quantile on either side with this chance.
const TAIL: f64 = 0.025;

const PROBE: usize = 3000;

/// The levels, and the cells of interactions, that are too small to bracket a quantile.
pub struct ThinLevels {
    /// The fewest rows whose range holds the quantile with 95% confidence.
    pub needed: f64,
    pub cells: Vec<Vec<Level>>,
    /// Each one's places among the rows that count.
    pub rows: Vec<Vec<usize>>,
}

pub(super) fn reaches(effective_size: f64, needed: f64) -> bool {
    effective_size > needed - 5e-7
}

impl ThinLevels {
    pub fn of(frame: &Frame, tau: f64) -> Self {
        Self::below(
            frame,
            &frame.sample.sampling,
            (TAIL.ln() / (-tau.min(1.0 - tau)).ln_1p()).ceil(),
        )
    }

    /// The levels with one observation, whose response a saved model would give away.
    pub fn lone(frame: &Frame) -> Option<Note> {
        let sampling = &frame.sample.sampling;
        let copies = (0..sampling.rows())
            .map(|row| sampling.copies(row))
            .collect();
        let cells = Self::below(frame, &sampling.with_weights(copies), 2.0).cells;
        (!cells.is_empty()).then_some(Note::LoneLevels { cells })
    }

    fn below(frame: &Frame, sampling: &Sampling, needed: f64) -> Self {
        let table = &frame.table;
        let mut thin = Self {
            needed,
            cells: Vec::new(),
            rows: Vec::new(),
        };
        // Without sampling weights, a level that is large enough in a few rows is so in all.
        let probe = (sampling.sampling_weights().is_none() && table.rows > 10 * PROBE).then(|| {
            let rows = hash::scattered(table.rows, PROBE);
            (table.take(&rows), sampling.take(&rows))
        });
        let sized = |table: &Table, sampling: &Sampling, predictors: &[usize]| {
            let cells = table.cells(predictors.iter().copied());
            let sizes = sampling.effective_sizes(cells.count(), |row| cells.of_row[row] as usize);
            (cells, sizes)
        };
        let mut seen = vec![Vec::new()];
        for (plan, columns) in table.terms.iter().zip(frame.sample.design.term_columns()) {
            let with_levels =
                (plan.predictors.iter().copied()).filter(|&at| table.columns[at].has_levels());
            let with_levels: Vec<usize> = with_levels.collect();
            if columns.is_empty() || seen.contains(&with_levels) {
                continue;
            }
            seen.push(with_levels.clone());
            let is_ample = |(table, sampling): &(Table, Sampling)| {
                (sized(table, sampling, &with_levels).1.iter()).all(|&size| reaches(size, needed))
            };
            if probe.as_ref().is_some_and(is_ample) {
                continue;
            }
            let (cells, sizes) = sized(table, sampling, &with_levels);
            let is_thin = |&cell: &usize| sizes[cell] > 0.0 && !reaches(sizes[cell], needed);
            let mut found: BTreeMap<usize, Vec<usize>> = (0..sizes.len())
                .filter(is_thin)
                .map(|cell| (cell, Vec::new()))
                .collect();
            if !found.is_empty() {
                for (place, row) in sampling.counted().enumerate() {
                    (found.get_mut(&(cells.of_row[row] as usize)).into_iter())
                        .for_each(|rows| rows.push(place));
                }
            }
            thin.cells
                .extend(found.keys().map(|&cell| cells.levels(cell)));
            thin.rows.extend(found.into_values());
        }
        thin
    }
}

impl Inference {
    /// Per row, whether it is in a thin level and so left out of the densities. If most rows are,
    /// none is flagged, since too few would be left.
    pub(super) fn flag_thin(&self) -> Vec<bool> {
        let mut flags = vec![false; self.sample.rows()];
        self.thin
            .iter()
            .flatten()
            .for_each(|&row| flags[row] = true);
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
    pub(super) fn nonestimable(&self) -> Result<Mat<f64>> {
        if self.thin.is_empty() {
            return Ok(Mat::zeros(self.given_columns, 0));
        }
        let given = &self.sample.design;
        let (design, scaling) = given.standardized(given.constant_columns());
        let cholesky = design
            .gram(None)
            .llt(Side::Lower)
            .map_err(|_| Note::Collinear)?;
        let mut directions = Vec::new();
        for level in &self.thin {
            threads::checkpoint()?;
            let rows: Vec<Vec<f64>> = level.iter().map(|&row| design.row(row)).collect();
            let mut block = Mat::from_fn(design.columns(), rows.len(), |j, i| rows[i][j]);
            cholesky.L().solve_lower_triangular_in_place(&mut block);
            let svd = block.thin_svd().map_err(|_| Note::Collinear)?;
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
