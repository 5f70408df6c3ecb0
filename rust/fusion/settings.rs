//! What to merge and by which method, and which combinations make sense.

use crate::design::{Coding, Design};
use crate::error::require;
use crate::quantile::require_quantile;
use crate::{Error, Result};

/// An enum whose variants have the names that users type.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident $option:literal {
        $($(#[$about:meta])* $variant:ident $text:literal),* $(,)?
    }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum $name { $($(#[$about])* $variant),* }

        impl std::str::FromStr for $name {
            type Err = Error;
            fn from_str(text: &str) -> Result<Self> {
                match text {
                    $($text => Ok(Self::$variant),)*
                    _ => Err(Error::Input(format!(
                        "{} must be one of {:?}, not {text:?}", $option, [$($text),*]
                    ))),
                }
            }
        }
    };
}

named!(
    /// What may happen to a term.
    Role "a role" {
        Fixed "fixed",
        /// Neighbouring codes of a step-coded factor may merge.
        Ordinal "ordinal",
        /// Any codes of an indicator-coded factor may merge.
        Nominal "nominal",
        /// Each column may drop out.
        Optional "optional",
    }
);
named!(LossKind "loss" { Quantile "quantile", Squared "squared", Logistic "logistic" });
named!(Penalty "penalty" {
    Adaptive "adaptive", Lasso "lasso", Scad "scad", Subset "subset", Ridge "ridge",
});
named!(Select "select" { Ebic "ebic", Bic "bic", Aic "aic", Sic "sic", Cv "cv" });

#[derive(Debug, Clone)]
pub struct Settings {
    /// One per term.
    pub roles: Vec<Role>,
    /// One per term: 1 or -1 holds the sign of its coefficients, 0 leaves it free.
    pub signs: Vec<i8>,
    pub loss: LossKind,
    pub tau: f64,
    pub penalty: Penalty,
    pub select: Select,
    /// Fit at this λ and select nothing.
    pub lam: Option<f64>,
    /// Multiplies the penalty of each column of the terms that are not fixed.
    pub penalty_weights: Option<Vec<f64>>,
    pub spread_ties: bool,
    /// Decides the folds of [`Select::Cv`].
    pub seed: u64,
}

impl Settings {
    pub fn check_method(&self) -> Result<()> {
        require_quantile(self.tau)?;
        let (ridge, subset) = (
            self.penalty == Penalty::Ridge,
            self.penalty == Penalty::Subset,
        );
        let quantile = self.loss == LossKind::Quantile;
        let by_criterion = !matches!(self.select, Select::Sic | Select::Cv);
        let refusals = [
            (
                ridge && quantile,
                "penalty=\"ridge\" works with loss=\"squared\" or \"logistic\"; the quantile loss \
                 takes penalty=\"adaptive\", \"lasso\", \"scad\" or \"subset\"",
            ),
            (
                ridge && self.roles.contains(&Role::Nominal),
                "penalty=\"ridge\" merges nothing; merge_nominal works with penalty=\"adaptive\", \
                 \"lasso\", \"scad\" or \"subset\"",
            ),
            (
                self.select == Select::Sic && !quantile,
                "select=\"sic\" works with loss=\"quantile\"; the other losses take \
                 select=\"ebic\", \"bic\", \"aic\" or \"cv\"",
            ),
            (
                subset && !by_criterion,
                "penalty=\"subset\" works with select=\"ebic\", \"bic\" or \"aic\"",
            ),
            (
                subset && (self.lam.is_some() || self.penalty_weights.is_some()),
                "penalty=\"subset\" has no lam or penalty_weights; they work with \
                 penalty=\"adaptive\", \"lasso\", \"scad\" or \"ridge\"",
            ),
            (
                self.lam.is_some_and(|lam| !(lam >= 0.0 && lam.is_finite())),
                "lam must be a finite number, zero or more",
            ),
            (
                self.penalty_weights
                    .iter()
                    .flatten()
                    .any(|w| w.is_nan() || *w < 0.0),
                "penalty_weights must be numbers, zero or more",
            ),
        ];
        (refusals.into_iter()).try_for_each(|(refused, why)| require(!refused, || why.into()))
    }

    pub fn check(&self, design: &Design) -> Result<()> {
        self.check_method()?;
        let terms = design.term_columns();
        require(
            self.roles.len() == terms.len() && self.signs.len() == terms.len(),
            || format!("{} terms need as many roles and signs", terms.len()),
        )?;
        let mut penalized = 0;
        for (term, (&role, columns)) in self.roles.iter().zip(terms).enumerate() {
            let suits = match role {
                Role::Ordinal => design.coding(term) == Some(Coding::Steps),
                Role::Nominal => {
                    design.coding(term) == Some(Coding::Indicators) && self.signs[term] == 0
                }
                Role::Fixed | Role::Optional => true,
            };
            require(suits || columns.is_empty(), || {
                format!("term {term} cannot be {role:?}")
            })?;
            penalized += if role == Role::Fixed {
                0
            } else {
                columns.len()
            };
        }
        let given = self.penalty_weights.as_ref().map_or(penalized, Vec::len);
        require(given == penalized, || {
            format!("penalty_weights has {given} numbers, but the model has {penalized} steps")
        })
    }

    /// The sign that each column of `design` is held to.
    pub fn column_signs(&self, design: &Design) -> Vec<i8> {
        (design.term_columns().iter().zip(&self.signs))
            .flat_map(|(columns, &sign)| columns.clone().map(move |_| sign))
            .collect()
    }
}
