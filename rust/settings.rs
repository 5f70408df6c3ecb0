//! How a model is fitted. The names are those of the Python options, which explain and check them.

use serde::Deserialize;

use crate::Result;
use crate::design::{Coding, Design, Grouping, MAX_COLUMNS};
use crate::error::require;
use crate::family::Family;
use crate::note::Se;
use crate::penalty::{self, Penalty};
use crate::sample::{Sample, Survey};
use crate::solve::linear_program::{Method, require_quantile};
use crate::tuning::Tuning;

/// A sandwich needs about this many rows for each coefficient.
const SANDWICH_ROWS: f64 = 10.0;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub family: Family,
    pub penalty: PenaltyName,
    pub select: Select,
    pub lam: Option<f64>,
    pub min_rows: f64,
    pub ties: TieRule,
    pub share_groups: bool,
    pub method: Method,
    pub se: Option<Se>,
    pub draws: Option<usize>,
    pub lags: Option<usize>,
    pub contaminate: f64,
    pub seed: u64,
    /// A term that is not listed is fixed, and free in its sign.
    pub terms: Vec<TermRules>,
    /// The pairs of terms among which corners are sought.
    pub pairs: Vec<[usize; 2]>,
    pub tuning: Tuning,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            family: Family::Quantile { tau: 0.5 },
            penalty: PenaltyName::Adaptive,
            select: Select::Auto,
            lam: None,
            min_rows: 0.0,
            ties: TieRule::Spread,
            share_groups: false,
            method: Method::Auto,
            se: None,
            draws: None,
            lags: None,
            contaminate: 0.0,
            seed: 0,
            terms: Vec::new(),
            pairs: Vec::new(),
            tuning: Tuning::default(),
        }
    }
}

/// What the user allows to happen to one term.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TermRules {
    pub role: Role,
    /// 1 or -1 holds the sign of its coefficients, and 0 leaves it free.
    pub sign: i8,
    /// Its sign is yet to be found, from its trend.
    pub follows_trend: bool,
    /// The factor on each column's penalty; all 1 if there are none.
    pub penalty_weights: Vec<f64>,
    /// Each level's rows in the whole table, if `min_rows` applies to the term.
    pub level_rows: Vec<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Fixed,
    /// Neighbouring codes of a step-coded factor may merge.
    Ordinal,
    /// Any codes of an indicator-coded factor may merge.
    Nominal,
    /// Each column may drop out.
    Optional,
}

impl Role {
    pub fn merges(self) -> bool {
        matches!(self, Self::Ordinal | Self::Nominal)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[rustfmt::skip]
pub enum PenaltyName { Adaptive, Lasso, Scad, Subset, Ridge, Group, AdaptiveGroup }

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[rustfmt::skip]
pub enum Select { Auto, Predictive, Ebic, Bic, Aic, Sic, Cv }

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[rustfmt::skip]
pub enum TieRule { Spread, Exact }

impl Settings {
    /// The best subset is a search, which starts from the adaptive path.
    pub fn penalty(&self) -> &'static dyn Penalty {
        match self.penalty {
            PenaltyName::Adaptive | PenaltyName::Subset => &penalty::Adaptive,
            PenaltyName::Lasso => &penalty::Lasso,
            PenaltyName::Scad => &penalty::Scad,
            PenaltyName::Ridge => &penalty::Ridge,
            PenaltyName::Group => &penalty::Group { adaptive: false },
            PenaltyName::AdaptiveGroup => &penalty::Group { adaptive: true },
        }
    }

    /// Whether estimates, and not only their standard errors, come from a spread response.
    pub fn spreads_ties(&self) -> bool {
        self.family.tau().is_some() && self.ties == TieRule::Spread
    }

    /// The kind of standard error. A survey leaves no choice. Otherwise clusters, sampling weights
    /// and possible overdispersion call for a sandwich, but a table of few rows, such as one of
    /// rates, can only estimate one dispersion for all.
    pub fn se(&self, sample: &Sample) -> Se {
        let (sampling, columns) = (&sample.sampling, sample.design.columns() as f64);
        let is_dispersed = self.family.may_be_overdispersed(sample) && !sampling.has_design();
        let simple = !sampling.has_design() && sampling.sampling_weights().is_none();
        match (sampling.survey(), self.se) {
            (Some(Survey::Strata(_)), _) => Se::Linearized,
            (Some(Survey::Replicates(_)), _) => Se::ReplicatedScores,
            (_, Some(given)) => given,
            _ if self.family.tau().is_some() => Se::Robust,
            _ if is_dispersed && sampling.size() <= columns => Se::Classical,
            _ if is_dispersed && simple && sampling.size() < SANDWICH_ROWS * columns => Se::Quasi,
            _ if is_dispersed => Se::Hc3,
            _ if simple => Se::Classical,
            _ if self.family.is_cox() => Se::Hc0,
            _ => Se::Hc1,
        }
    }

    pub fn with_se(&self, se: Option<Se>) -> Self {
        Self { se, ..self.clone() }
    }

    /// These settings with a `change` to each term's rules.
    pub fn with_terms(&self, change: impl Fn(&mut TermRules)) -> Self {
        let mut changed = self.clone();
        changed.terms.iter_mut().for_each(change);
        changed
    }

    pub fn role(&self, term: usize) -> Role {
        self.terms.get(term).map_or(Role::Fixed, |rules| rules.role)
    }

    pub fn terms_with(&self, role: Role) -> Vec<usize> {
        (0..self.terms.len())
            .filter(|&term| self.role(term) == role)
            .collect()
    }

    /// Whether the user keeps this step of a term in every model.
    pub fn keeps(&self, term: usize, step: usize) -> bool {
        let weights = self.terms.get(term).map(|rules| &rules.penalty_weights);
        weights.and_then(|weights| weights.get(step)) == Some(&0.0)
    }

    pub fn is_monotone(&self) -> bool {
        self.terms.iter().any(|rules| rules.sign != 0)
    }

    pub fn is_predictive(&self) -> bool {
        self.select == Select::Predictive && self.lam.is_none()
    }

    /// Whether the groups are sought for the least information criterion of their refit.
    pub fn minimizes_criterion(&self) -> bool {
        let picks_lambda = self.lam.is_some() || matches!(self.select, Select::Cv | Select::Sic);
        !picks_lambda && self.penalty().merges()
    }

    /// The factor on each column's penalty: 0 if it is in every model, and infinite if in none.
    pub fn penalty_factors(&self, design: &Design) -> Vec<f64> {
        let mut factors = vec![0.0; design.columns()];
        for (rules, columns) in self.terms.iter().zip(design.term_columns()) {
            match &rules.penalty_weights[..] {
                _ if rules.role == Role::Fixed => {}
                [] => factors[columns.clone()].fill(1.0),
                given => factors[columns.clone()].copy_from_slice(given),
            }
        }
        factors[design.constant_columns()].fill(0.0);
        factors
    }

    /// The sign that each column is held to.
    pub fn column_signs(&self, design: &Design) -> Vec<i8> {
        let mut signs = vec![0; design.columns()];
        for (rules, columns) in self.terms.iter().zip(design.term_columns()) {
            signs[columns.clone()].fill(rules.sign);
        }
        signs
    }

    /// Per group of a term, whether it has fewer than `min_rows`. This is the rule's only test.
    pub fn small_groups(&self, term: usize, grouping: &Grouping) -> Vec<bool> {
        let level_rows = self.terms.get(term).map_or(&[][..], |x| &x.level_rows);
        let mut sizes = vec![0.0; grouping.columns() + 1];
        for (&group, rows) in grouping.codes.iter().zip(level_rows) {
            sizes[usize::from(group)] += rows;
        }
        let is_small = |size: &f64| !level_rows.is_empty() && *size < self.min_rows;
        sizes.iter().map(is_small).collect()
    }

    pub fn check(&self, design: &Design) -> Result<()> {
        self.family.tau().map_or(Ok(()), require_quantile)?;
        require(
            self.is_predictive() || design.columns() <= MAX_COLUMNS,
            format_args!("the model has more than {MAX_COLUMNS} columns, which is the limit"),
        )?;
        for (term, (rules, columns)) in self.terms.iter().zip(design.term_columns()).enumerate() {
            let suits_role = match rules.role {
                Role::Ordinal => design.coding(term) == Some(Coding::Steps),
                Role::Nominal => design.coding(term) == Some(Coding::Indicators),
                Role::Fixed | Role::Optional => true,
            };
            let suits_size = [0, columns.len()].contains(&rules.penalty_weights.len())
                && [0, columns.len() + 1].contains(&rules.level_rows.len());
            require(
                (suits_role || columns.is_empty()) && suits_size,
                format_args!("the rules for term {term} do not suit its columns"),
            )?;
        }
        Ok(())
    }
}
