//! What is unusual about an estimate, which its summary should say.

use super::Regression;
use crate::error::possible;
use crate::sample::{Grid, Ties};
use crate::{Note, Result};

/// A fit has snapped to a grid if this share of the rows lie on it, beyond the few that any fit has.
const SNAPPED: f64 = 0.05;

impl Regression {
    pub fn notes(&self) -> Result<Vec<Note>> {
        let columns = self.projection()?.nearly_aliased().to_vec();
        let mut notes = Vec::from_iter(self.estimate.separation.clone());
        if notes.is_empty() && !columns.is_empty() {
            notes.push(Note::NearlyAliased { columns });
        }
        let Some(tau) = self.settings.family.tau() else {
            return Ok(notes);
        };
        if !self.estimate.interpolated {
            notes.extend(self.snapping(tau));
        }
        if let Some(covariance) = possible(self.covariance())? {
            let thin = self.thin_levels(tau)?;
            notes.extend(covariance.shift.as_ref().map(|_| Note::InterpolatedTests));
            notes.extend((!thin.cells.is_empty()).then(|| Note::ThinLevels {
                cells: thin.cells.clone(),
                needed: thin.needed,
            }));
        }
        Ok(notes)
    }

    /// Whether the exact optimum passes through many tied responses, or lies flat on one value.
    fn snapping(&self, tau: f64) -> Option<Note> {
        let sample = self.frame.sample.without_zero_weights();
        let fitted = sample.design.times(&self.estimate.coef);
        let columns = sample.design.columns();
        let [low, high] = [f64::min, f64::max].map(|end| fitted.iter().copied().reduce(end));
        let range = high? - low?;
        let rounding = |y: f64| 1e-10 * range + 1e-14 * y.abs();
        let is_on_fit = |&row: &usize| {
            (sample.response[row] - fitted[row]).abs() <= rounding(sample.response[row])
        };
        let on_fit = sample.take(&(0..sample.rows()).filter(is_on_fit).collect::<Vec<_>>());
        let first = *on_fit.response.first()?;
        let repeats = on_fit.total_weight() / sample.sampling.mean_weight()
            - Grid::of(&on_fit.response).values.len() as f64;
        let is_exact_fit = on_fit.rows() == sample.rows();
        if is_exact_fit || repeats - 2.0 * (columns as f64) < SNAPPED * sample.sampling.size() {
            return None;
        }
        let is_flat = columns > 1 && range <= rounding(first);
        let ties = is_flat.then(|| Ties::of(&sample)).flatten();
        Some(ties.map_or(Note::Snapped { tau }, |ties| ties.quantile(tau).note()))
    }
}
