//! What the unmerged fit says of a merged model once its groups are chosen.

use serde::Serialize;

use super::Fused;
use super::after_selection::{self, Merged};
use super::shapes::{Shape, shapes};
use crate::Result;
use crate::error::possible;
use crate::inference::Covariance;
use crate::model::Pooled;
use crate::numeric::linalg::some_rows;
use crate::select::lack_of_fit;
use crate::select::unmerged::Unmerged;
use crate::select::unordered::Levels;

#[derive(Serialize)]
pub struct Evidence {
    /// NaN if levels were merged and none of them could be tested.
    pub lack_of_fit: f64,
    /// How many of the merged differences that test leaves out, for want of a standard error.
    pub untested: usize,
    /// Each term that has dropped out, with the p-value of its overall test.
    pub dropped: Vec<(usize, f64)>,
    pub shapes: Vec<Shape>,
    /// Of the merged coefficients. It allows for the choice of their groups.
    pub covariance: Covariance,
}

impl Fused {
    /// `numberings` has, by term, one or more ways to number an ordinal's levels.
    pub fn evidence(&self, numberings: &[Vec<Vec<f64>>]) -> Result<Evidence> {
        let (all_levels, refit, settings) = (self.unmerged()?, &self.refit, &self.settings);
        let chosen = refit.tables.first().table.groupings();
        let unmerged = Unmerged::new(all_levels, settings, &chosen)?;
        let (merged, model) = (&unmerged.model, unmerged.model.restricted()?);

        // The ordinals have one test of fit together, and each unordered factor has its own.
        let (mut tested, mut dropped, mut sorting) = (model.absent.len(), Vec::new(), Vec::new());
        let mut p_values = Vec::new();
        if tested > 0 {
            p_values.push(lack_of_fit(merged, &model, settings)?);
        }
        for term in (0..chosen.len()).filter(|&term| chosen[term].columns() == 0) {
            let places = merged.places(&model, term);
            if !places.is_empty() {
                dropped.push((term, model.overall_test(&places)?));
            }
        }
        for (term, levels) in Levels::of_each(all_levels, settings)? {
            let test = levels.test(&chosen[term])?;
            tested += test.differences;
            p_values.extend((test.differences > 0).then_some(test.p_value));
            dropped.extend((chosen[term].columns() == 0).then_some((term, test.p_value)));
            sorting.push((term, levels.sorting_bias(&chosen[term])));
        }
        let differences = (all_levels.estimate.rank()).saturating_sub(refit.estimate.rank());
        let bonferroni = match p_values.iter().copied().reduce(f64::min) {
            Some(least) => (least * p_values.len() as f64).clamp(0.0, 1.0),
            None if differences == 0 => 1.0,
            None => f64::NAN,
        };

        let estimate = Merged {
            coef: refit.estimate.coef.clone(),
            usual: usual_covariance(&unmerged, refit)?,
            sorting,
        };
        Ok(Evidence {
            lack_of_fit: bonferroni,
            untested: differences.saturating_sub(tested),
            dropped,
            shapes: shapes(merged, numberings, settings)?,
            covariance: match refit.estimate.has_priors() {
                true => estimate.usual,
                false => after_selection::covariance(merged, estimate, settings)?,
            },
        })
    }
}

/// The covariance that the merged coefficients would have, had their groups been given. That is the
/// refit's own. Those of a ridge, or shrunken after the fit, get that of the unmerged fit's projection on their groups.
fn usual_covariance(unmerged: &Unmerged, refit: &Pooled) -> Result<Covariance> {
    let (estimate, se) = (&refit.estimate, unmerged.fit.settings().se);
    if estimate.ridge.is_none() && (estimate.has_priors() || !estimate.shrunken) {
        let other = (se != refit.settings().se)
            .then(|| refit.with_se(se))
            .transpose()?;
        if let Some(covariance) = possible(other.as_ref().unwrap_or(refit).covariance())? {
            return Ok(Covariance {
                bread: None,
                ..covariance.clone()
            });
        }
    }
    let (full, kept) = (unmerged.fit.covariance()?, unmerged.model.in_model());
    let projected = unmerged.model.restricted()?.coefficients(&kept);
    let shift = (projected.col(0).iter().zip(&estimate.coef)).map(|(centre, coef)| centre - coef);
    Ok(Covariance {
        bread: None,
        nonestimable: some_rows(full.nonestimable.as_ref(), &kept),
        floor: faer::Mat::zeros(kept.len(), 0),
        shift: Some(shift.collect()),
        ..full.clone().with_root(projected.get(.., 1..))
    })
}
