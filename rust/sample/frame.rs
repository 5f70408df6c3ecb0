//! A sample that still knows the predictors behind its design.

use super::{Chance, Sample, Sampling};
use crate::design::{Grouping, Table};

#[derive(Debug, Clone)]
pub struct Frame {
    pub table: Table,
    pub sample: Sample,
    /// Whether the formula has one. Without it, a column of ones may stand for a first level.
    pub has_intercept: bool,
    /// The rows are this many tables of one size, one below the other.
    pub imputations: usize,
}

impl Frame {
    /// The same rows on merged levels. No rows are copied.
    pub fn merged(&self, groupings: &[Grouping]) -> Self {
        let mut merged = self.clone();
        for (plan, grouping) in merged.table.terms.iter_mut().zip(groupings) {
            plan.groups = Some(grouping.codes.clone());
        }
        merged.sample.design = self.sample.design.regroup(groupings);
        merged
    }

    /// The given rows, in that order, under their new `sampling`.
    pub fn take(&self, rows: &[usize], sampling: Sampling) -> Self {
        Self {
            table: self.table.take(rows),
            sample: Sample {
                sampling,
                ..self.sample.take(rows)
            },
            imputations: 1,
            ..*self
        }
    }

    fn rows_of(&self, table: usize) -> Vec<usize> {
        let size = self.table.rows / self.imputations;
        (table * size..(table + 1) * size).collect()
    }

    /// One of the imputed tables.
    pub fn imputed(&self, table: usize) -> Self {
        if self.imputations == 1 {
            return self.clone();
        }
        let rows = self.rows_of(table);
        self.take(&rows, self.sample.sampling.take(&rows))
    }

    /// One draw of the bootstrap, the same in each imputed table.
    pub fn resampled(&self, seed: u64, draw: usize) -> Self {
        let (mut rows, mut parts) = (Vec::new(), Vec::new());
        for own in (0..self.imputations).map(|table| self.rows_of(table)) {
            let (drawn, sampling) = self.sample.sampling.take(&own).resampled(seed, draw);
            rows.extend(drawn.into_iter().map(|row| own[row]));
            parts.push(sampling);
        }
        Self {
            imputations: self.imputations,
            ..self.take(&rows, Sampling::stacked(&parts))
        }
    }

    /// The rows by these predictors, from the last, then by response and then by weight.
    fn order_by(&self, keys: &[usize]) -> Vec<usize> {
        let (sample, mut rows) = (&self.sample, (0..self.table.rows).collect::<Vec<_>>());
        rows.sort_by(|&a, &b| {
            let mut by_keys = keys
                .iter()
                .rev()
                .map(|&key| self.table.columns[key].compare(a, b));
            by_keys.find(|order| order.is_ne()).unwrap_or_else(|| {
                (sample.particulars(a))
                    .partial_cmp(&sample.particulars(b))
                    .expect("the values are finite")
            })
        });
        rows
    }

    /// Each row's copies in a random half, which shares out even rare levels. `keys` lists the
    /// predictors in an order that the formula's does not change.
    pub fn half<C: Chance>(&self, keys: &[usize], chance: &mut C) -> Result<Vec<f64>, C::Error> {
        let sampling = &self.sample.sampling;
        let factors: Vec<usize> = self.table.factors().collect();
        let cells: Vec<_> = (keys.iter().filter(|key| factors.contains(key)))
            .map(|&key| self.table.cells([key]))
            .collect();
        let mut sizes: Vec<Vec<usize>> = cells.iter().map(|cells| vec![0; cells.count()]).collect();
        for (sizes, cells) in sizes.iter_mut().zip(&cells) {
            sampling
                .counted()
                .for_each(|row| sizes[cells.of_row[row] as usize] += 1);
        }
        let rarest_level = |row: usize| {
            let levels = cells
                .iter()
                .map(|cells| cells.of_row[row] as usize)
                .enumerate();
            levels
                .map(|(factor, code)| (sizes[factor][code], factor, code))
                .min()
        };
        sampling.half(&self.order_by(keys), rarest_level, chance)
    }

    /// One of each set of equal rows that count, in an order that their contents decide, and the
    /// number of observations in each set. Rows that go with their clusters stay as they are.
    pub fn distinct(&self, keys: &[usize]) -> (Self, Vec<f64>) {
        let (sample, sampling) = (&self.sample, &self.sample.sampling);
        if sampling.units().is_some() {
            return (
                self.clone(),
                (0..sample.rows()).map(|row| sampling.copies(row)).collect(),
            );
        }
        let mut order = self.order_by(keys);
        order.retain(|&row| sample.weight(row) > 0.0);
        order.sort_by(|&a, &b| (sample.response[a] + 0.0).total_cmp(&(sample.response[b] + 0.0)));
        let own = |row: usize| {
            (
                sample.response[row],
                sample.weight(row) / sampling.copies(row),
            )
        };
        let equal = |&a: &usize, &b: &usize| {
            own(a) == own(b)
                && self
                    .table
                    .columns
                    .iter()
                    .all(|column| column.compare(a, b).is_eq())
        };
        let copies = |rows: &[usize]| rows.iter().map(|&row| sampling.copies(row)).sum::<f64>();
        let (first, copies): (Vec<_>, Vec<_>) = order
            .chunk_by(equal)
            .map(|rows| (rows[0], copies(rows)))
            .unzip();
        (self.take(&first, sampling.take(&first)), copies)
    }
}
