//! Unordered factors: their levels are sorted by effect and then merged as if they were ordered.

use super::pilot::Pilot;
use crate::Result;
use crate::design::{Coding, Grouping};
use crate::error::require;
use crate::model::problem::Problem;
use crate::sample::Sample;
use crate::settings::{Role, Settings};

/// For each nominal term, its codes from the lowest effect to the highest.
#[derive(Debug, Clone)]
pub struct Orders(pub Vec<Option<Vec<u16>>>);

impl Orders {
    pub fn find(sample: &Sample, settings: &Settings) -> Result<Self> {
        let terms = sample.design.term_columns();
        if settings.terms_with(Role::Nominal).is_empty() {
            return Ok(Self(vec![None; terms.len()]));
        }
        let constant = sample.design.constant_columns();
        let nominal = |term: usize| settings.role(term) == Role::Nominal;
        let holds_constant = |term: usize| terms[term].contains(&constant.start);
        require(
            settings.family.is_cox()
                || !constant.is_empty()
                    && !(0..terms.len()).any(|t| nominal(t) && holds_constant(t)),
            "merge_nominal needs a model with an intercept",
        )?;
        let unweighted = settings.with_terms(|rules| rules.penalty_weights.clear());
        let pilot = Pilot::fit(&Problem::new(sample, &unweighted)?, None)?;
        let order = |term: usize| {
            let effects = [&[0.0], &pilot.estimate.coef[terms[term].clone()]].concat();
            let mut codes: Vec<u16> = (0..effects.len() as u16).collect();
            codes.sort_by(|&a, &b| effects[a as usize].total_cmp(&effects[b as usize]));
            codes
        };
        Ok(Self(
            (0..terms.len())
                .map(|term| nominal(term).then(|| order(term)))
                .collect(),
        ))
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    /// The sample with each nominal factor step-coded along its order.
    pub fn apply(&self, sample: &Sample) -> Sample {
        let mut groupings = sample
            .design
            .groupings(&vec![true; sample.design.columns()]);
        for (grouping, order) in groupings.iter_mut().zip(&self.0) {
            for (&code, place) in order.iter().flatten().zip(0..) {
                grouping.codes[code as usize] = place;
                grouping.coding = Coding::Steps;
            }
        }
        sample.with_design(sample.design.regroup(&groupings))
    }

    /// Groupings of the ordered factors as groupings of the given ones, numbered as they appear.
    pub fn undo(&self, mut groupings: Vec<Grouping>) -> Vec<Grouping> {
        for (grouping, order) in groupings.iter_mut().zip(&self.0) {
            let Some(order) = order else { continue };
            let mut run_of_code = vec![0; order.len()];
            for (&code, &run) in order.iter().zip(&grouping.codes) {
                run_of_code[code as usize] = run as usize;
            }
            *grouping = Grouping::by_labels(run_of_code, Coding::Indicators);
        }
        groupings
    }
}
