//! Groups for prediction: shrink the effects of all levels, then merge those that hardly differ.

mod corners;
mod merge;
mod neighbours;
mod prior;
mod shrunken;
#[cfg(test)]
mod tests;

pub use corners::{Explored, explore};

use super::candidate::{Candidate, Known};
use crate::Result;
use crate::family::Family;
use crate::inference::pooling::mean_of;
use crate::model::Coefficients;
use crate::numeric::linalg::add_up;
use crate::numeric::quantile::quantiles;
use crate::numeric::threads;
use crate::sample::Sample;
use shrunken::Shrunken;

const BALANCING_STEPS: usize = 20;

pub fn shrink(candidate: &mut Candidate) -> Result<()> {
    let (tables, settings) = (&candidate.tables, &candidate.settings);
    let fits = tables.map(tables.frames(), |frame| Shrunken::fit(frame, settings))?;
    let first = merge::within_factors(tables.design(), &fits, settings);
    let (groupings, mut each) = merge::jointly(tables, &fits, first, settings)?;

    let merged = tables.merged(&groupings);
    for (coef, frame) in each.iter_mut().zip(merged.frames()) {
        balance(settings.family, &frame.sample, coef, fits[0].ties.is_some());
    }
    let (fit, design) = (&fits[0], merged.design());
    let mut estimate = Coefficients::new(mean_of(&each), vec![false; design.columns()], f64::NAN);
    estimate.credibility = vec![0.0; groupings.len()];
    for (term, columns) in design.term_columns().iter().enumerate() {
        match fit.factor(term) {
            Some(factor) if factor.prior.is_ordered() => {}
            Some(factor) => estimate.credibility[term] = 1.0 / factor.prior.variance,
            None => {
                let sources = fit.sample.design.term_columns()[term].clone();
                let kept = sources
                    .zip(&groupings[term].codes[1..])
                    .filter(|x| *x.1 > 0);
                (columns.clone().zip(kept))
                    .for_each(|(j, (source, _))| estimate.aliased[j] = !fit.is_plain[source]);
            }
        }
    }
    (estimate.shrunken, estimate.interpolated) = (true, fit.ties.is_some());
    estimate.imputed = tables.is_imputed().then_some(each);
    if !only_moves_within_a_mass(&merged.first().sample, fit, &estimate.coef, settings.family) {
        (candidate.groupings, candidate.known) = (groupings, Known::Estimate(Box::new(estimate)));
    }
    Ok(())
}

/// Moves the constant until the fitted values total the observed ones, or until a quantile's fit has
/// its share of the rows below it.
fn balance(family: Family, sample: &Sample, coef: &mut [f64], is_tied: bool) {
    let (linear, link) = (sample.design.times(coef), family.link());
    let mut shift = 0.0;
    match family.tau() {
        // Among ties, the exact quantile would undo the interpolation.
        Some(_) if is_tied => {}
        Some(tau) => shift = quantiles(&mut sample.weighed_residuals(coef), &[tau])[0],
        None => {
            for _ in 0..BALANCING_STEPS {
                let parts = threads::map_chunks(linear.len(), 10, |rows| {
                    rows.fold([0.0; 2], |[excess, slope], row| {
                        let at = linear[row] + sample.offset(row) + shift;
                        let weight = sample.weight(row) * sample.trials(row);
                        let residual = sample.response[row] - link.inverse(at);
                        [excess + weight * residual, slope + weight * link.slope(at)]
                    })
                });
                let totals = add_up(2, parts);
                let step = totals[0] / totals[1];
                shift += if family.has_link() {
                    step.clamp(-1.0, 1.0)
                } else {
                    step
                };
                if step.abs() < 1e-6 || !family.has_link() {
                    break;
                }
            }
        }
    }
    coef[sample.design.constant_columns()]
        .iter_mut()
        .for_each(|x| *x += shift);
}

/// Whether a quantile that lies on a point mass is fitted no better than by that value alone. The
/// effects are then the smoothing's, and only show how many rows have the value.
fn only_moves_within_a_mass(sample: &Sample, fit: &Shrunken, coef: &[f64], family: Family) -> bool {
    let (Some(tau), Some(ties)) = (family.tau(), &fit.ties) else {
        return false;
    };
    let value = ties.quantile(tau).value;
    ties.masses().iter().any(|mass| mass.value == value)
        && family.total_at(sample, coef) >= family.total(sample, 0, &vec![value; sample.rows()])
}
