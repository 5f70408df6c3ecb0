//! The three textbook covariances, with the conventions that make them agree with R's quantreg.

use std::sync::Arc;

use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use super::gaps::difference;
use super::{
    Case, Inference, Roots, cases, independent_scores, sandwich_roots, snapped_residuals, solver,
};
use crate::design::{Design, Term};
use crate::error::refuse_unless;
use crate::family::hall_sheather;
use crate::numeric::linalg::gather;
use crate::numeric::quantile::{order_statistics, select_many};
use crate::sample::{Sample, Sampling, spread_apart};
use crate::{Note, Result};

/// A gap below this share of the mean one is rounding: both fits pass through the row.
const TOUCHING: f64 = 1e-6;
/// Frequency weights can ask for any number of order statistics; beyond this they are thinned.
const MOST_POINTS: f64 = 1e6;
const NORMAL_IQR: f64 = 1.34;

#[derive(Debug, Clone, Copy)]
pub enum Density {
    /// One per row, from the fits at two nearby quantiles (Hendricks and Koenker).
    Local,
    /// One for all rows, from the residuals nearest to zero (Koenker and Bassett).
    Common,
    /// A normal kernel on each row's residual (Powell).
    Kernel,
}

impl Inference {
    pub(super) fn classical(&self, density: Density) -> Result<Roots> {
        let tau = self.tau;
        let mut fit = Weighted::new(self.sample.clone(), tau, &self.coef)?;
        // All three methods break down if more rows tie on the fit than half their window holds.
        let ties = fit.count_on_fit() - self.columns.len() as f64;
        let swamped = ties > fit.size * hall_sheather(tau, fit.size);
        let smooth = swamped.then(|| spread_apart(&self.sample)).flatten();
        let (is_spread, mut thin) = (smooth.is_some(), self.flag_thin());
        if let Some(smooth) = smooth {
            thin = gather(&thin, &smooth.origins);
            fit = Weighted::new(smooth.sample, tau, &self.coef)?;
        }
        let (sparsity, relative) = match density {
            Density::Local => fit.local()?,
            Density::Common => (fit.common()?, vec![1.0; fit.cases.len()]),
            Density::Kernel => fit.kernel(),
        };
        refuse_unless(sparsity > 0.0 && sparsity.is_finite(), Note::NoDensity)?;
        let scores = independent_scores(&fit.sample, tau * (1.0 - tau));
        let root_for = |density: &dyn Fn(usize) -> f64| {
            let bread = (fit.cases.iter().enumerate())
                .map(|(row, case)| case.count * case.weight.powi(2) * density(row))
                .collect();
            let roots = sandwich_roots(&fit.sample, bread, sparsity, &scores)?;
            Result::Ok(Roots { is_spread, ..roots })
        };
        // A thin level's density can be 0. That must not cost the other levels their errors.
        root_for(&|row| relative[row])
            .or_else(|_| root_for(&|row| if thin[row] { 1.0 } else { relative[row] }))
    }
}

/// A fit whose residuals are multiplied by their sampling weights.
///
/// Its methods return a typical sparsity, and each row's density times that.
struct Weighted {
    sample: Sample,
    tau: f64,
    coef: Vec<f64>,
    cases: Vec<Case>,
    residuals: Vec<f64>,
    size: f64,
}

impl Weighted {
    fn new(sample: Sample, tau: f64, start: &[f64]) -> Result<Self> {
        let coef = solver(&sample)?.fit(tau, Some(start))?.coef;
        let cases: Vec<Case> = cases(&sample).collect();
        let residuals = (snapped_residuals(&sample, &coef).iter().zip(&cases))
            .map(|(residual, case)| residual * case.weight)
            .collect();
        Ok(Self {
            size: cases.iter().map(|case| case.count).sum::<f64>().round(),
            sample,
            tau,
            coef,
            cases,
            residuals,
        })
    }

    fn counted(&self) -> impl Iterator<Item = (f64, f64)> {
        (self.residuals.iter().zip(&self.cases)).map(|(&residual, case)| (residual, case.count))
    }

    fn count_on_fit(&self) -> f64 {
        (self.counted().filter(|pair| pair.0 == 0.0))
            .map(|pair| pair.1)
            .sum()
    }

    /// Hall and Sheather's, halved until the window lies between 0 and 1.
    fn bandwidth(&self) -> f64 {
        let mut h = hall_sheather(self.tau, self.size);
        while h >= self.tau.min(1.0 - self.tau) {
            h /= 2.0;
        }
        h
    }

    fn local(&self) -> Result<(f64, Vec<f64>)> {
        let h = self.bandwidth();
        let slopes = difference(&solver(&self.sample)?, self.tau, h, &self.coef)?;
        let gaps = self.sample.design.times(&slopes);
        let usual = crate::sample::standard::centre_and_size(&gaps, false).1;
        let relative = |(gap, case): (&f64, &Case)| match *gap > TOUCHING * usual {
            true => usual / (gap * case.weight),
            false => 0.0,
        };
        let densities = gaps.iter().zip(&self.cases).map(relative).collect();
        Ok((usual / (2.0 * h), densities))
    }

    /// The slope of the median line through the smallest residuals, sorted, against their ranks.
    fn common(&self) -> Result<f64> {
        let (columns, on_fit) = (self.coef.len() as f64, self.count_on_fit());
        let span = ((self.size * hall_sheather(self.tau, self.size)).ceil()).max(columns + 1.0);
        refuse_unless(on_fit + span + 1.0 <= self.size, Note::NoDensity)?;
        let stride = (span / MOST_POINTS).ceil();
        let ranks = (0..=(span / stride) as usize).map(|point| point as f64 * stride);
        let needed: Vec<f64> = ranks.clone().map(|rank| on_fit + rank + 0.5).collect();
        // Of two residuals of one size, the negative comes first.
        let by_size = |&(u, count): &(f64, f64)| (if u > 0.0 { u.next_up() } else { -u }, count);
        let found = select_many(&mut self.counted().collect::<Vec<_>>(), &needed, &by_size);
        let mut nearest: Vec<f64> = found.into_iter().map(|pair| pair.0).collect();
        nearest.sort_unstable_by(f64::total_cmp);
        let shares = Arc::new(ranks.map(|rank| rank / (self.size - columns)).collect());
        let line = Design::new(nearest.len(), vec![Term::Intercept, Term::Numeric(shares)])?;
        let points = Sample::new(line, nearest, Sampling::simple(needed.len()))?;
        Ok(solver(&points)?.fit(0.5, None)?.coef[1])
    }

    fn kernel(&self) -> (f64, Vec<f64>) {
        let (normal, h, size) = (Normal::standard(), self.bandwidth(), self.size);
        let mean = self.counted().map(|(u, count)| count * u).sum::<f64>() / size;
        let squares = self.counted().map(|(u, count)| count * (u - mean).powi(2));
        let deviation = (squares.sum::<f64>() / (size - 1.0)).sqrt();
        let mut pairs: Vec<_> = self.counted().collect();
        let quartiles = order_statistics(&mut pairs, &[0.25, 0.75].map(|x| x * (size - 1.0)), 1.0);
        let window = normal.inverse_cdf(self.tau + h) - normal.inverse_cdf(self.tau - h);
        let width = window * deviation.min((quartiles[1] - quartiles[0]) / NORMAL_IQR);
        let densities = self.residuals.iter().map(|u| normal.pdf(u / width));
        (width, densities.collect())
    }
}
