//! The test of a merged model against the unmerged one, and the steps that it asks for.

use super::finest::Finest;
use crate::Result;
use crate::inference::summary::{Restricted, z};
use crate::numeric::threads;
use crate::settings::Role;

impl Finest<'_> {
    /// The places of a term's columns among the absent ones.
    pub(super) fn places(&self, model: &Restricted, term: usize) -> Vec<usize> {
        (0..model.absent.len())
            .filter(|&at| self.columns[model.absent[at]].term == term)
            .collect()
    }

    /// Half of the level goes to the overall test, and half to a trend in each ordinal.
    pub fn lack_of_fit(&self, model: &Restricted) -> Result<f64> {
        if model.absent.is_empty() {
            return Ok(1.0);
        }
        let terms = 0..self.frame.table.terms.len();
        let ordinals: Vec<usize> = terms
            .filter(|&term| self.settings.role(term) == Role::Ordinal)
            .collect();
        let overall = 2.0 * model.overall(&(0..model.absent.len()).collect::<Vec<_>>())?;
        let trend =
            |&term: &usize| 2.0 * ordinals.len() as f64 * model.trend(&self.places(model, term));
        Ok(ordinals
            .iter()
            .map(trend)
            .fold(overall, f64::min)
            .clamp(0.0, 1.0))
    }

    /// Where the data reject the model, adds the strongest steps until they accept it well. Returns
    /// their columns in the unmerged design.
    pub fn refine(&mut self) -> Result<Vec<usize>> {
        let (tuning, mut added) = (&self.settings.tuning, Vec::new());
        loop {
            threads::checkpoint()?;
            let model = self.restricted()?;
            let wanted = if added.is_empty() {
                tuning.rejected
            } else {
                tuning.accepted
            };
            let strength = |(place, &at): (usize, &usize)| match (
                z(model.pulls.row(place)),
                self.columns[at].sign,
            ) {
                (z, 0) => (z.abs(), at),
                (z, sign) => (z * f64::from(sign), at),
            };
            // Under signs or sizes the misfit may be beyond mending, and noise must not be tried.
            let mut steps: Vec<_> = model.absent.iter().enumerate().map(strength).collect();
            steps.retain(|step| step.0 > tuning.least_z);
            steps.sort_by(|a, b| b.0.total_cmp(&a.0));
            let is_rejected = self.lack_of_fit(&model)? < wanted;
            let Some((_, at)) = steps
                .into_iter()
                .find(|step| is_rejected && self.admits(step.1))
            else {
                return Ok(added);
            };
            added.push(self.columns[at].source);
            self.kept[self.columns[at].source] = true;
        }
    }
}
