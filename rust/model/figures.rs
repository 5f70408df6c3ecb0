//! The figures of a whole fit, by the names that `glance()` gives them.

use std::sync::Arc;

use super::concordance::concordance;
use super::{Pooled, Regression};
use crate::Result;
use crate::error::possible;
use crate::family::{Dispersion, Kind, Smooth};
use crate::inference::{Covariance, wald};
use crate::note::Se;
use crate::numeric::linalg::{gather, mean, some_rows};
use crate::numeric::quantile::quantiles;
use crate::numeric::tails::{chi_squared_tail, f_tail};
use crate::sample::Sample;
use crate::solve::Cost;
use crate::solve::least_squares::Fit;
use crate::solve::linear_program::{self, Options, Solver};

const IQR_PER_SD: f64 = 1.349;

/// What a figure rests on, and so where it has a meaning.
#[derive(Clone, Copy)]
enum Basis {
    /// It describes the rows. Imputed tables have its mean.
    Description,
    /// It holds in one table. Its mean over several would be taken for a test.
    Test,
    /// It holds in one table of independent rows, and elsewhere would mislead a comparison.
    Likelihood,
}
use Basis::{Description, Likelihood, Test};

/// The loss comes first.
type Figures = Vec<(&'static str, Basis, f64)>;

fn nan_unless(holds: bool, value: f64) -> f64 {
    if holds { value } else { f64::NAN }
}

/// The quantile of a sample's response alone.
pub fn constant_quantile(sample: &Sample, tau: f64) -> Result<linear_program::Fit> {
    Solver::new(&sample.on_constant()?, Options::default())?.fit(tau, None)
}

impl Pooled {
    pub fn figures(&self) -> Result<Vec<(&'static str, f64)>> {
        let each = self.tables.map(&self.fits, |fit| fit.figures())?;
        let is_imputed = self.tables.is_imputed();
        let is_independent = !self.first().frame.sample.sampling.has_design();
        let pool = |(at, &(name, basis, value)): (usize, &(_, Basis, f64))| {
            let pooled = match basis {
                Description if !is_imputed => value,
                Description if at == 0 => self.estimate.loss,
                Description => mean(&each.iter().map(|x| x[at].2).collect::<Vec<_>>(), None),
                Test => nan_unless(!is_imputed, value),
                Likelihood => nan_unless(!is_imputed && is_independent, value),
            };
            (name, pooled)
        };
        Ok(each[0].iter().enumerate().map(pool).collect())
    }
}

impl Regression {
    fn figures(&self) -> Result<Figures> {
        let family = &self.settings.family;
        match (family.kind(), self.working_fit()?) {
            (Kind::Quantile(tau), _) => self.of_quantile(tau),
            (Kind::Cox, _) => self.of_cox(),
            (_, Some(fit)) if family.is_least_squares() => self.of_least_squares(fit),
            (Kind::Smooth(smooth), fit) => self.of_deviance(smooth, fit.expect("it is smooth")),
        }
    }

    fn criteria(&self, parameters: f64, log_likelihood: f64) -> Figures {
        let (deviance, sample) = (-2.0 * log_likelihood, &self.frame.sample);
        let size = match self.settings.family.is_cox() {
            true => self.settings.family.criterion_size(sample),
            false => sample.sampling.size(),
        };
        vec![
            ("aic", Likelihood, deviance + 2.0 * parameters),
            ("bic", Likelihood, deviance + size.ln() * parameters),
        ]
    }

    fn of_quantile(&self, tau: f64) -> Result<Figures> {
        let (sample, loss, rank) = (&self.frame.sample, self.estimate.loss, self.parameters()?);
        let null_loss = match self.frame.has_intercept {
            true => constant_quantile(sample, tau)?.loss,
            false => (self.settings.family).total(sample, 0, &vec![0.0; sample.rows()]),
        };
        let explained = nan_unless(null_loss > 0.0, (1.0 - loss / null_loss).max(0.0));
        // The likelihood is the asymmetric Laplace one. With no spare row the loss is only rounding.
        let size = sample.sampling.size();
        let density = tau * (1.0 - tau) * sample.total_weight() / nan_unless(size > rank, loss);
        let log_likelihood = size * (density.ln() - 1.0);
        let mut figures = vec![
            ("loss", Description, loss),
            ("tau", Description, tau),
            ("pseudo_r1", Description, explained),
            ("df_residual", Description, size - rank),
            ("log_likelihood", Likelihood, log_likelihood),
        ];
        figures.extend(self.criteria(rank, log_likelihood));
        Ok(figures)
    }

    fn of_cox(&self) -> Result<Figures> {
        let (hazards, parameters) = (&self.cox_fit()?.hazards, self.parameters()?);
        let (sample, null) = (&self.frame.sample, vec![0.0; self.estimate.coef.len()]);
        let events = |row: usize| sample.sampling.copies(row) * sample.response[row];
        // Sampling weights give no likelihood whose size means anything.
        let counts_rows = sample.sampling.sampling_weights().is_none();
        let log_likelihood = nan_unless(counts_rows, hazards.log_likelihood());
        let ratio = 2.0 * (self.settings.family.total_at(sample, &null) - hazards.loss);
        let ratio = nan_unless(counts_rows && parameters > 0.0, ratio);
        let mut figures = vec![
            ("loss", Description, self.estimate.loss),
            ("events", Description, (0..sample.rows()).map(events).sum()),
            ("concordance", Description, concordance(hazards)),
            ("statistic", Likelihood, ratio),
            ("p_value", Likelihood, chi_squared_tail(ratio, parameters)),
            ("df", Description, parameters),
            ("log_likelihood", Likelihood, log_likelihood),
        ];
        figures.extend(self.criteria(parameters, log_likelihood));
        Ok(figures)
    }

    fn of_deviance(&self, smooth: &dyn Smooth, fit: &Fit) -> Result<Figures> {
        let (sample, loss, family) = (&self.frame.sample, self.estimate.loss, self.settings.family);
        let (sampling, parameters) = (&sample.sampling, self.parameters()?);
        let constant = sample.on_constant()?.without_zero_weights();
        let gram = Arc::new(constant.design.gram(constant.weights()));
        let null = family.loss(&constant, &gram, Vec::new())?;
        let null_loss = null.minimize(&[Cost::FREE], None)?.loss;
        // As in R, the likelihood has the mean deviance for a dispersion that must be estimated.
        let is_estimated = smooth.dispersion() == Dispersion::Unknown;
        let dispersion = match is_estimated {
            true => 2.0 * loss / sample.total_weight(),
            false => 1.0,
        };
        let saturated = |row: usize| {
            sample.weight(row)
                * smooth.saturated(sample.response[row], sample.trials(row), dispersion)
        };
        // Sampling weights give no likelihood whose size means anything.
        let log_likelihood = match sampling.sampling_weights() {
            Some(_) => f64::NAN,
            None => -loss / dispersion - sampling.counted().map(saturated).sum::<f64>(),
        };
        let mut figures = vec![
            ("loss", Description, loss),
            ("deviance", Description, 2.0 * loss),
            ("null_deviance", Description, 2.0 * null_loss),
            ("pseudo_r_squared", Description, 1.0 - loss / null_loss),
            ("df_residual", Description, sampling.size() - parameters),
        ];
        figures.extend(self.criteria(parameters + f64::from(is_estimated), log_likelihood));
        figures.push(("log_likelihood", Likelihood, log_likelihood));
        if family.may_be_overdispersed(sample) {
            let pearson = fit.variance() / fit.sample.sampling.mean_weight();
            let pearson = nan_unless(fit.residual_df() > 0.0, pearson);
            figures.push(("dispersion", Description, pearson));
        }
        Ok(figures)
    }

    fn of_least_squares(&self, fit: &Fit) -> Result<Figures> {
        let (sampling, intercept) = (&self.frame.sample.sampling, self.frame.has_intercept);
        let (slopes, spare) = (fit.parameters - f64::from(intercept), fit.residual_df());
        let total = fit.total_squares(intercept);
        let total = nan_unless(total > 0.0, total);
        let explained = f64::from(slopes > 0.0) * (total - fit.sse).max(0.0);
        let variance = nan_unless(spare > 0.0, fit.variance());
        let (statistic, df) = match self.settings.se(&self.frame.sample) {
            _ if slopes <= 0.0 || variance.is_nan() || variance == 0.0 => (f64::NAN, spare),
            // A design seldom has the degrees of freedom to test all terms together.
            _ if sampling.survey().is_some() => (f64::NAN, spare),
            // Sums of squares do not suffer from collinearity, as Wald's form does.
            Se::Classical => (explained / slopes / variance, spare),
            _ => match possible(self.covariance())? {
                Some(covariance) => (self.wald_of_slopes(covariance) / slopes, covariance.df),
                None => (f64::NAN, spare),
            },
        };
        let adjusted = 1.0 - variance * (fit.size() - f64::from(intercept)) / total;
        let residual_sd = (variance / sampling.mean_weight()).sqrt();
        let log_likelihood = fit.log_likelihood();
        let mut figures = vec![
            ("loss", Description, fit.sse),
            ("r_squared", Description, explained / total),
            ("adj_r_squared", Description, adjusted),
            ("sigma", Description, variance.sqrt()),
            ("residual_sd", Description, residual_sd),
            ("statistic", Test, statistic),
            ("p_value", Test, f_tail(statistic, slopes, df)),
            ("df", Description, slopes),
            ("df_residual", Description, spare),
            ("log_likelihood", Likelihood, log_likelihood),
        ];
        figures.extend(self.criteria(fit.parameters + 1.0, log_likelihood));
        figures.push(("loo_mse", Description, fit.leave_one_out_error()?));
        Ok(figures)
    }

    fn wald_of_slopes(&self, Covariance { within, floor, .. }: &Covariance) -> f64 {
        let slopes = usize::from(self.frame.has_intercept)..self.estimate.coef.len();
        let slopes: Vec<usize> = slopes.filter(|&j| !self.estimate.aliased[j]).collect();
        let has_error = |&j: &usize| within.row(j).norm_l2() >= floor.row(j).norm_l2();
        let root = some_rows(within.as_ref(), &slopes);
        let statistic = wald(&gather(&self.estimate.coef, &slopes), &root);
        nan_unless(slopes.iter().all(has_error), statistic)
    }

    /// The residuals' standard deviation, from their quartiles so that outliers do not count.
    pub fn residual_spread(&self) -> f64 {
        let sample = &self.frame.sample;
        let mut pairs = sample.weighed_residuals(&self.estimate.coef);
        let sizes = pairs
            .iter()
            .map(|(residual, weight)| residual.abs() * weight);
        let mean_size = sizes.sum::<f64>() / sample.total_weight();
        let quartiles = quantiles(&mut pairs, &[0.25, 0.75]);
        let range = quartiles[1] - quartiles[0];
        // Where most residuals are equal, their quartiles differ only by rounding or spreading.
        match self.estimate.point_mass.is_none() && range > 1e-9 * mean_size {
            true => range / IQR_PER_SD,
            false => mean_size,
        }
    }
}
