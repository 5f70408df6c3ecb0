//! Groups for prediction: shrink the steps, then merge what little is left of some.

use faer::Mat;

use super::finest::Finest;
use crate::Result;
use crate::inference::shrink::{cost_of_noise, posterior_mean};
use crate::inference::summary::Summary;
use crate::numeric::threads;
use crate::settings::Role;

impl Finest<'_> {
    /// Chooses the kept columns, and returns their coefficients.
    pub fn shrink(&mut self) -> Result<Vec<f64>> {
        // Three neighbouring quantiles together are steadier than the middle one alone.
        if let Some(flanking) = &self.regression.covariance()?.flanking {
            let estimate = self.summary.rows.col_as_slice_mut(0).iter_mut();
            estimate
                .zip(flanking)
                .for_each(|(own, mean)| *own = (*own + 2.0 * mean) / 3.0);
        }
        let steps: Vec<usize> = self.steps().collect();
        let by_term = steps.chunk_by(|&a, &b| self.columns[a].term == self.columns[b].term);
        let is_ordered = |at: usize| self.settings.role(self.columns[at].term) == Role::Ordinal;
        let terms: Vec<_> = by_term
            .map(|own| (own.to_vec(), is_ordered(own[0])))
            .collect();
        let mean = posterior_mean(&self.summary, &terms)?;
        let price = self.settings.tuning.merging_price * cost_of_noise(&self.summary, &steps)?;
        steps
            .iter()
            .for_each(|&at| self.kept[self.columns[at].source] = true);

        let aliased = &self.regression.estimate.aliased;
        let mut free: Vec<usize> = (0..mean.len()).filter(|&at| !aliased[at]).collect();
        let mut shrunken = Summary {
            rows: Mat::from_fn(mean.len(), 1, |j, _| mean[j]),
            inverse: self.summary.inverse.clone(),
            ..self.summary
        };
        loop {
            threads::checkpoint()?;
            let (coef, inverse) = (shrunken.rows.col_as_slice(0), &shrunken.inverse);
            let small = self.sizes.offenders(&self.kept);
            let is_forbidden = |at: usize| {
                let column = self.columns[at];
                column.factor.is_infinite()
                    || coef[at] * f64::from(column.sign) < 0.0
                    || small.contains(&column.source)
            };
            let options = free
                .iter()
                .map(|&at| (!is_forbidden(at), coef[at].powi(2) / inverse[(at, at)], at));
            let cheapest = (options
                .filter(|&(allowed, _, at)| !allowed || self.columns[at].factor > 0.0))
            .min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            let Some((_, _, at)) = cheapest.filter(|option| !option.0 || option.1 <= price) else {
                let value = |at: usize| if free.contains(&at) { coef[at] } else { 0.0 };
                return Ok(self.in_model().into_iter().map(value).collect());
            };
            shrunken.impose(&[(at, 1.0)]);
            free.retain(|&other| other != at);
            self.kept[self.columns[at].source] = self.columns[at].factor == 0.0;
        }
    }
}
