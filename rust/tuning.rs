//! Every constant of the selection. Users cannot set them; `benches/stages.py` does, to show what
//! each stage and special case earns.

use serde::Deserialize;

/// The stages that `select::stages` lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[rustfmt::skip]
pub enum Stage {
    ChooseLambda, Polish, MinRows, RankTest, BestSubset, JoinSeparated, DesignTest, PartLevels,
    AddSteps, Shrink,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tuning {
    pub skip: Vec<Stage>,
    /// Gaps between responses are capped at this many times their usual size.
    pub wild: f64,
    /// Whether rows whose fit lies on a point mass are left out of the sparsity.
    pub point_masses: bool,

    /// With fewer rows than this for each column, the unpenalised pilot is too noisy to guide.
    pub rows_per_column: f64,
    /// The pilot's price of a step in standard deviations of its score: when rows are scarce, when
    /// the fit diverges, and when it only has to choose between collinear steps.
    pub scarce_price: f64,
    pub diverging_price: f64,
    pub collinear_price: f64,

    /// Each λ of the screen is this share of the one before.
    pub ratio: f64,
    /// The screen ends when the steps still out could lower the deviance by less than this.
    pub nothing_left: f64,
    /// At most this many of its segments are solved exactly.
    pub shortlist: usize,

    /// The polish tries a move that would pay were its predicted change in deviance wrong by this
    /// factor, and by the slack.
    pub misprediction: f64,
    pub slack: f64,
    /// A group needs this many rows, in expectation, on the thinner side of the quantile.
    pub rows_beyond: f64,

    /// Under a design, a step may have this many times the p-value that the criterion allows. The
    /// t distribution on few clusters would otherwise cost more real steps than it saves false ones.
    pub leniency: f64,
    /// A model whose lack of fit has a p-value below this gains steps.
    pub rejected: f64,
    /// It then takes each step whose shrunken estimate has a squared z above this.
    pub worthwhile: f64,
    /// Such steps are those of predictors whose own p-value is below this. Where only some steps
    /// are allowed, so must theirs be.
    pub mendable: f64,
    /// A mean's tests use robust errors where Breusch and Pagan's p-value is below this.
    pub uneven: f64,
    /// A shrunken step is merged if that costs less than this share of what estimating one does.
    pub merging_price: f64,

    /// A kept step is in doubt with the chance that a normal error falls this far short of its lead
    /// over the criterion's bar. In doubt, it gains its squared bias and this share of its variance.
    pub doubt_reach: f64,
    pub doubt_variance: f64,
    /// Steps or a curve win the verdict on a shape by this difference in score.
    pub verdict_margin: f64,

    /// The most steps that are searched exhaustively. Least squares needs no pass over the rows.
    pub most_squared_steps: usize,
    pub most_other_steps: usize,
    pub folds: usize,
    /// Values of λ: in cross-validation, in a search of the whole path, and in the path as shown.
    pub validated_points: usize,
    pub searched_points: usize,
    pub shown_points: usize,
    /// The path that is shown ends this many steps past twice the chosen model's.
    pub overrun: usize,

    /// A grid wider than this many standard errors of a step could round that step to nothing.
    pub coarse: f64,
    /// One value is said to hold the quantile only if it has this share of the weight.
    pub holding_share: f64,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            skip: Vec::new(),
            wild: 1e7,
            point_masses: true,
            rows_per_column: 3.0,
            scarce_price: 1.0,
            diverging_price: 0.1,
            collinear_price: 1e-4,
            ratio: 0.85,
            nothing_left: 0.5,
            shortlist: 4,
            misprediction: 2.0,
            slack: 2.0,
            rows_beyond: 2.0,
            leniency: 3.0,
            rejected: 0.01,
            worthwhile: 2.5,
            uneven: 0.05,
            mendable: 0.05,
            merging_price: 0.9,
            doubt_reach: 2.0,
            doubt_variance: 0.5,
            verdict_margin: 4.0,
            most_squared_steps: 24,
            most_other_steps: 12,
            folds: 10,
            validated_points: 25,
            searched_points: 100,
            shown_points: 40,
            overrun: 30,
            coarse: 2.0,
            holding_share: 0.25,
        }
    }
}
