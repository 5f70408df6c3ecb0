//! The stages and constants of the selection. Users cannot set them. `benches/stages.py` does, to
//! show what each one earns.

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
    /// A grid wider than this many standard errors of a step could round that step to nothing.
    pub coarse: f64,

    /// With fewer rows than this for each column, the unpenalised pilot is too noisy to guide.
    pub rows_per_column: f64,
    /// The pilot's penalty on a step, in standard deviations of its score: when rows are scarce, when
    /// the fit diverges, and when it only has to choose between collinear steps.
    pub scarce_price: f64,
    pub diverging_price: f64,
    pub collinear_price: f64,

    /// Each λ of the screen is this share of the one before.
    pub ratio: f64,
    /// At most this many of its segments are solved exactly.
    pub shortlist: usize,
    /// The polish tries a move that would pay were its predicted change in deviance wrong by this
    /// factor, and by this slack.
    pub misprediction: f64,
    pub slack: f64,
    /// The folds of `select="cv"`.
    pub folds: usize,
    /// A group needs this many rows, in expectation, on the thinner side of the quantile.
    pub rows_beyond: f64,
    /// Under a design, a step may have this many times the p-value that the criterion allows. The
    /// t distribution on few clusters would otherwise cost more real steps than it saves false ones.
    pub leniency: f64,

    /// The level of the test of fit. A model that it rejects is repaired.
    pub fit_level: f64,
    /// The level of the tests that say where to repair it: of one predictor, or of a pair of levels.
    pub repair_level: f64,
    /// The repair takes each step whose shrunken estimate has a squared z above this.
    pub worthwhile: f64,
    /// The level of Breusch and Pagan's test, below which a mean's tests use robust errors.
    pub uneven_level: f64,

    /// How often shrinking estimates its priors.
    pub prior_updates: usize,
    /// The marginal likelihood of a prior variance is multiplied by that variance to this power.
    pub lift: f64,
    /// By this many times itself the dispersion is raised, where there are as many parameters as rows.
    pub crowding: f64,
    /// A shrunken step is merged if its χ² is below this many times log N.
    pub merging_price: f64,
    /// The same for unordered levels. Merging neighbours smooths an ordinal, but these it only rounds.
    pub unordered_price: f64,
    /// For prediction, a corner after the first needs a χ² of this many times log N, and of twice the
    /// log of the number that were tried, of which this many count as one.
    pub corner_price: f64,
    pub alike_corners: f64,

    /// The 2 and the 0.5 in the formula of `fused::after_selection`.
    pub doubt_reach: f64,
    pub doubt_variance: f64,
    /// Steps or a curve win the verdict on a shape by this difference in BIC.
    pub verdict_margin: f64,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            skip: Vec::new(),
            wild: 1e7,
            point_masses: true,
            coarse: 2.0,
            rows_per_column: 3.0,
            scarce_price: 1.0,
            diverging_price: 0.1,
            collinear_price: 1e-4,
            ratio: 0.85,
            shortlist: 4,
            misprediction: 2.0,
            slack: 2.0,
            folds: 10,
            rows_beyond: 2.0,
            leniency: 3.0,
            fit_level: 0.01,
            repair_level: 0.05,
            worthwhile: 2.5,
            uneven_level: 0.05,
            prior_updates: 4,
            lift: 0.3,
            crowding: 2.0,
            merging_price: 1.0 / 30.0,
            unordered_price: 1.0 / 300.0,
            corner_price: 1.5,
            alike_corners: 500.0,
            doubt_reach: 2.0,
            doubt_variance: 0.5,
            verdict_margin: 4.0,
        }
    }
}
