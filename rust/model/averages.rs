//! Standardised means: the mean prediction over the sample, with every row set to one level.
//!
//! A row's influence on such a mean is `a + d`. It moves the coefficients, which through the mean's
//! gradient `g` gives `a`, and its own prediction deviates from the mean by `d` (Graubard and Korn,
//! 1999). `Var(Σa)` is `g'Vg`, for which the caller has the best `V`. So this file gives `g`, and
//! `Var(Σa + Σd) − Var(Σa)`.

use faer::Mat;
use serde::Serialize;

use super::{Pooled, Regression};
use crate::Result;
use crate::design::Design;
use crate::error::possible;
use crate::family::Link;
use crate::inference::pooling::mean_of;
use crate::note::{Note, Se};
use crate::numeric::linalg::{add_scaled, dot, matrix_times, scatter, sum, transpose_times};
use crate::numeric::threads;
use crate::solve::least_squares::squared_norms;

/// A standardised mean, or the difference of two.
#[derive(Serialize)]
pub struct Average {
    /// In each imputed table. NaN if the rows do not determine some prediction.
    pub values: Vec<f64>,
    /// In the coefficients. This and the next are means over the tables.
    pub gradient: Vec<f64>,
    /// What it adds to `g'Vg` that the other predictors are a sample too.
    pub variance: f64,
}

/// One table's mean, with its gradient and each row's weighted deviation from it.
#[derive(Clone)]
pub(super) struct Mean {
    pub value: f64,
    pub gradient: Vec<f64>,
    pub deviations: Vec<f64>,
}

impl Pooled {
    /// For each of a predictor's `levels`, its mean, and that less the mean at `reference`.
    ///
    /// `offset` is the part of the offset that a prediction keeps, on the rows of all tables. Under
    /// a log link the rest is an exposure, and the means are rates. Under Cox's model they are the
    /// risks of an event by `time`.
    pub fn averages(
        &self,
        predictor: usize,
        levels: &[u16],
        reference: u16,
        offset: Option<&[f64]>,
        time: Option<f64>,
    ) -> Result<Vec<[Average; 2]>> {
        let rows = self.first().frame.table.rows;
        let tables = self.tables.map(self.fits.iter().enumerate(), |(at, fit)| {
            let offset = offset.map(|all| &all[at * rows..][..rows]);
            let population = Population::new(fit, offset, time)?;
            let base = population.mean(predictor, reference)?;
            threads::map_fits(levels, rows, |&level| {
                let mean = population.mean(predictor, level)?;
                let difference = mean.clone().less(&base);
                Ok([population.average(mean)?, population.average(difference)?])
            })
        })?;
        let pooled = |level: usize, kind: usize| {
            let each = || tables.iter().map(|table| &table[level][kind]);
            Average {
                values: each().map(|x| x.values[0]).collect(),
                gradient: mean_of(&each().map(|x| &x.gradient).collect::<Vec<_>>()),
                variance: each().map(|x| x.variance).sum::<f64>() / tables.len() as f64,
            }
        };
        Ok((0..levels.len())
            .map(|level| [pooled(level, 0), pooled(level, 1)])
            .collect())
    }
}

impl Mean {
    fn less(mut self, other: &Self) -> Self {
        self.value -= other.value;
        add_scaled(&mut self.gradient, -1.0, &other.gradient);
        add_scaled(&mut self.deviations, -1.0, &other.deviations);
        self
    }
}

/// One table's rows, as the population over which predictions are averaged.
struct Population<'a> {
    fit: &'a Regression,
    offset: Option<&'a [f64]>,
    time: Option<f64>,
    /// Each row's share of all the weight, trials or exposure.
    shares: Vec<f64>,
    /// Columns `v` such that a row `x` with `|x'v| > 1` has no prediction.
    undetermined: Mat<f64>,
    influence: Option<(Mat<f64>, Vec<f64>)>,
    lags: Option<usize>,
}

impl<'a> Population<'a> {
    fn new(fit: &'a Regression, offset: Option<&'a [f64]>, time: Option<f64>) -> Result<Self> {
        let (sample, estimate) = (&fit.frame.sample, &fit.estimate);
        let exposure = |row: usize| match fit.settings.family.link() {
            Link::Log => (sample.offset(row) - offset.map_or(0.0, |kept| kept[row])).exp(),
            _ => 1.0,
        };
        let size = |row: usize| sample.weight(row) * sample.trials(row) * exposure(row);
        let mut shares: Vec<f64> = (0..sample.rows()).map(size).collect();
        let total = sum(&shares);
        shares.iter_mut().for_each(|share| *share /= total);
        let has_gaps = estimate.aliased.contains(&true) || estimate.separation.is_some();
        let is_serial = fit.settings.se == Some(Se::Hac);
        Ok(Self {
            fit,
            offset,
            time,
            shares,
            undetermined: match has_gaps && !estimate.has_priors() {
                true if time.is_some() => fit.cox_fit()?.dependencies()?,
                true => fit.projection()?.dependencies(),
                false => Mat::zeros(estimate.coef.len(), 0),
            },
            influence: possible(fit.influence())?.flatten(),
            lags: match is_serial.then(|| fit.covariance().map(|x| &x.method)) {
                Some(Ok(Note::Errors { lags, .. })) => *lags,
                _ => None,
            },
        })
    }

    fn mean(&self, predictor: usize, level: u16) -> Result<Mean> {
        let design = self.fit.frame.table.at_level(predictor, level).design()?;
        let mut mean = match self.time {
            Some(time) => self.fit.mean_risk(&design, &self.shares, time)?,
            None => self.mean_prediction(&design),
        };
        let norms = squared_norms(&design, &self.undetermined)?;
        if (norms.iter().zip(&self.shares)).any(|(&x, &share)| x > 1.0 && share > 0.0) {
            mean.value = f64::NAN;
        }
        Ok(mean)
    }

    fn mean_prediction(&self, design: &Design) -> Mean {
        let link = self.fit.settings.family.link();
        let mut linear = design.times(&self.fit.estimate.coef);
        (self.offset).inspect(|offset| add_scaled(&mut linear, 1.0, offset));
        let of_row = |(&x, share): (&f64, &f64)| (link.inverse(x), share * link.slope(x));
        let (mut means, slopes): (Vec<_>, Vec<_>) =
            linear.iter().zip(&self.shares).map(of_row).unzip();
        let value = dot(&means, &self.shares);
        (means.iter_mut().zip(&self.shares)).for_each(|(x, share)| *x = share * (*x - value));
        Mean {
            value,
            gradient: design.transpose_times(&slopes),
            deviations: means,
        }
    }

    /// Each row's `a`.
    fn through_coefficients(&self, gradient: &[f64]) -> Result<Option<Vec<f64>>> {
        let along = |bread: &Mat<f64>| {
            let direction = matrix_times(bread, &transpose_times(bread, gradient));
            self.fit.frame.sample.design.times(&direction)
        };
        if self.time.is_some() {
            let fit = self.fit.cox_fit()?;
            return fit.score_residuals(along(&fit.bread)).map(Some);
        }
        Ok(self.influence.as_ref().map(|(bread, scores)| {
            along(bread)
                .iter()
                .zip(scores)
                .map(|(x, score)| x * score)
                .collect()
        }))
    }

    fn average(&self, mean: Mean) -> Result<Average> {
        threads::checkpoint()?;
        let sample = &self.fit.frame.sample;
        let variance = |influences| sample.sampling.variance_of_estimate(influences, self.lags);
        let (mut whole, mut of_coefficients) = (mean.deviations, 0.0);
        if let Some(through) = self.through_coefficients(&mean.gradient)? {
            add_scaled(&mut whole, 1.0, &through);
            of_coefficients = variance(through)?;
        }
        Ok(Average {
            values: vec![mean.value],
            gradient: mean.gradient,
            variance: variance(whole)? - of_coefficients,
        })
    }
}

impl Regression {
    /// A root `L` and scores `s` such that row `i` moves the coefficients by `LL'xᵢsᵢ`.
    ///
    /// `None` where the covariance rests on no scores: under priors, and for a quantile of
    /// independent rows. It then takes the model to be true, under which `a` and `d` are
    /// uncorrelated.
    fn influence(&self) -> Result<Option<(Mat<f64>, Vec<f64>)>> {
        let sampling = &self.frame.sample.sampling;
        Ok(match self.settings.family.tau() {
            _ if self.estimate.has_priors() => None,
            Some(tau) if sampling.has_design() => {
                let (errors, rows) = (
                    self.quantile_errors(tau)?,
                    Vec::from_iter(sampling.counted()),
                );
                let scores = errors.scores().map(|x| scatter(x, &rows, sampling.rows()));
                errors.covariance.bread.clone().zip(scores)
            }
            _ => (self.working_fit()?).map(|fit| {
                (
                    fit.hat.root(),
                    fit.hat.weighted(&fit.residuals).into_owned(),
                )
            }),
        })
    }
}
