//! Standardised risks under Cox's model: the mean of `1 − exp(−Λ(t)·exp(η))` over the sample, with
//! every row set to one level.

use faer::Mat;

use super::averages::Mean;
use super::{Pooled, Regression};
use crate::Result;
use crate::design::Design;
use crate::numeric::hash::scattered;
use crate::numeric::linalg::{add_scaled, dot, gather, sum};
use crate::numeric::threads;

/// A curve is the mean over at most this many rows. Its error is then less than its line is wide.
const MOST_ROWS_IN_A_CURVE: usize = 20_000;

impl Regression {
    /// By stratum, the slot at which the hazard up to `time` stands.
    fn slots_at(&self, time: f64) -> Vec<usize> {
        let (follow_up, sets) = (self.frame.sample.follow_up(), self.frame.sample.risk_sets());
        (0..follow_up.strata)
            .map(|stratum| follow_up.slot_at(sets, stratum, time))
            .collect()
    }

    /// Of the rows as `design` has them. The `shares` add up to 1. A row's deviation includes its influence on the baseline.
    pub(super) fn mean_risk(&self, design: &Design, shares: &[f64], time: f64) -> Result<Mean> {
        let (hazards, sample) = (&self.cox_fit()?.hazards, &self.frame.sample);
        let (follow_up, slots) = (sample.follow_up(), self.slots_at(time));
        // By stratum, the mean's derivative in its cumulative hazard.
        let mut by_baseline = vec![0.0; slots.len()];
        let of_row = |(row, linear): (usize, f64)| {
            let (stratum, risk) = (
                follow_up.stratum(row),
                (linear + sample.offset(row) - hazards.shift).exp(),
            );
            let hazard = hazards.cumulative[slots[stratum]] * risk;
            by_baseline[stratum] += shares[row] * risk * (-hazard).exp();
            (-(-hazard).exp_m1(), shares[row] * hazard * (-hazard).exp())
        };
        let linear = design.times(&self.estimate.coef).into_iter().enumerate();
        let (risks, slopes): (Vec<f64>, Vec<f64>) = linear.map(of_row).unzip();
        let value = dot(&risks, shares);

        // The baseline moves by ∫dM/S with the rows, and by −∫x̄dΛ with the coefficients.
        let sets = sample.risk_sets();
        let moving = hazards.weighted(|slot| {
            let (jump, stratum) = (&hazards.jumps[slot], sets.stratum(slot));
            match slot <= slots[stratum] && jump.events > 0.0 {
                true => by_baseline[stratum] * jump.first[0] / jump.events,
                false => 0.0,
            }
        });
        let weight = |row: usize| hazards.sample().weight(row);
        let mut gradient = design.transpose_times(&slopes);
        let expected = moving.by_row(|row, _, expected| weight(row) * expected);
        add_scaled(
            &mut gradient,
            -1.0,
            &sample.design.transpose_times(&expected),
        );
        let deviations = moving.by_row(|row, events, expected| {
            shares[row] * (risks[row] - value) + weight(row) * (events - expected)
        });
        Ok(Mean {
            value,
            gradient,
            deviations,
        })
    }

    fn survival_curves(&self, predictor: usize, levels: &[u16], times: &[f64]) -> Result<Mat<f64>> {
        let (hazards, sample) = (&self.cox_fit()?.hazards, &self.frame.sample);
        let counted: Vec<usize> = sample.sampling.counted().collect();
        let rows = gather(&counted, &scattered(counted.len(), MOST_ROWS_IN_A_CURVE));
        let (table, weights) = (
            self.frame.table.take(&rows),
            gather(&sample.sampling.weights_or_ones(), &rows),
        );
        let slots: Vec<Vec<usize>> = times.iter().map(|&time| self.slots_at(time)).collect();
        let curves = threads::map_fits(levels, rows.len(), |&level| {
            let linear = table
                .at_level(predictor, level)
                .design()?
                .times(&self.estimate.coef);
            let risk = |(&row, x): (&usize, f64)| (x + sample.offset(row) - hazards.shift).exp();
            let risks: Vec<f64> = rows.iter().zip(linear).map(risk).collect();
            let surviving = |slots: &Vec<usize>| {
                let baseline =
                    |row: usize| hazards.cumulative[slots[sample.follow_up().stratum(row)]];
                let each = rows
                    .iter()
                    .zip(&risks)
                    .map(|(&row, risk)| (-baseline(row) * risk).exp());
                dot(&each.collect::<Vec<_>>(), &weights) / sum(&weights)
            };
            Ok(slots.iter().map(surviving).collect::<Vec<_>>())
        })?;
        Ok(Mat::from_fn(levels.len(), times.len(), |i, j| curves[i][j]))
    }
}

impl Pooled {
    /// By level and time, one less the standardised risk.
    pub fn survival_curves(
        &self,
        predictor: usize,
        levels: &[u16],
        times: &[f64],
    ) -> Result<Mat<f64>> {
        let each = (self.tables).map(&self.fits, |fit| {
            fit.survival_curves(predictor, levels, times)
        })?;
        Ok(mean_matrix(each.iter()))
    }
}

pub(super) fn mean_matrix<'a>(each: impl ExactSizeIterator<Item = &'a Mat<f64>>) -> Mat<f64> {
    let count = each.len() as f64;
    each.cloned()
        .reduce(|sum, next| sum + next)
        .expect("there is a table")
        / count
}
