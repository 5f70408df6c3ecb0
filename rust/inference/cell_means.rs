//! The means or the shares of a table's cells, with their covariance under the design.

use faer::{Mat, Scale};

use super::variance::Scores;
use crate::Result;
use crate::error::require;
use crate::numeric::linalg::{add_scaled, sum};
use crate::sample::{Sampling, Survey};

/// Each row has its value in its own cell, and zero in the others.
struct InCells<'a> {
    cells: usize,
    cell_of_row: &'a [usize],
    values: Vec<f64>,
}

impl InCells<'_> {
    fn sums(&self, of_row: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut sums = vec![0.0; self.cells];
        for (row, &cell) in self.cell_of_row.iter().enumerate() {
            sums[cell] += of_row(row);
        }
        sums
    }
}

impl Scores for InCells<'_> {
    fn width(&self) -> usize {
        self.cells
    }

    fn add(&self, row: usize, sum: &mut [f64]) {
        sum[self.cell_of_row[row]] += self.values[row];
    }

    fn finish(&self, sums: Mat<f64>) -> Mat<f64> {
        sums
    }

    fn total(&self, factors: &[f64]) -> Vec<f64> {
        self.sums(|row| factors[row] * self.values[row])
    }

    fn squares(&self, factor: impl Fn(usize) -> f64) -> Option<Mat<f64>> {
        let squares = self.sums(|row| factor(row) * self.values[row].powi(2));
        let entry = |i: usize, j: usize| if i == j { squares[i] } else { 0.0 };
        Some(Mat::from_fn(self.cells, self.cells, entry))
    }
}

impl Sampling {
    /// Each cell's weighted mean of the `values`, or without those its share of the weight.
    pub fn cell_means(
        &self,
        cell_of_row: &[usize],
        cells: usize,
        values: Option<&[f64]>,
    ) -> Result<(Vec<f64>, Mat<f64>)> {
        let lengths = [cell_of_row.len(), values.map_or(self.rows(), <[f64]>::len)];
        require(lengths == [self.rows(); 2], "each row needs one cell")?;
        let in_cells = |values: Vec<f64>| InCells {
            cells,
            cell_of_row,
            values,
        };
        let weights = in_cells(self.weights_or_ones().into_owned());
        let estimate = |factors: &[f64]| -> Vec<f64> {
            let totals = weights.total(factors);
            let Some(values) = values else {
                let whole = sum(&totals);
                return totals.iter().map(|total| total / whole).collect();
            };
            let sums = weights.sums(|row| factors[row] * self.weight(row) * values[row]);
            sums.iter()
                .zip(totals)
                .map(|(x, total)| x / total)
                .collect()
        };
        let means = estimate(&vec![1.0; self.rows()]);
        if let Some(Survey::Replicates(replicates)) = self.survey() {
            let deviation = |replicate: usize| {
                let mut again = estimate(&replicates.factors(replicate));
                add_scaled(&mut again, -1.0, &means);
                again
            };
            let root = replicates.root((0..replicates.count()).map(deviation).collect());
            return Ok((means, &root * root.transpose()));
        }
        // A row's copies are independent, so their squares add up.
        let are_copies = self.frequencies().is_some() && !self.has_design();
        let score = |row: usize| {
            let weight = self.weight(row);
            let residual = values.map_or(1.0, |all| all[row] - means[cell_of_row[row]]);
            residual * if are_copies { weight.sqrt() } else { weight }
        };
        let of_totals = self.variance(&in_cells((0..self.rows()).map(score).collect()))?;
        // The derivatives of the estimates by those totals.
        let (totals, whole) = (weights.sums(|row| self.weight(row)), self.total_weight());
        let slopes = Mat::from_fn(cells, cells, |i, j| match values {
            Some(_) => f64::from(i == j) / totals[i],
            None => (f64::from(i == j) - means[i]) / whole,
        });
        let factor = Scale(self.small_sample_factor(Some(1.0)));
        Ok((means, &slopes * of_totals * slopes.transpose() * factor))
    }
}
