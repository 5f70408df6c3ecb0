//! Everything that the engine has to say, as facts. Python puts them into words.
//!
//! Saved models hold these by name, so the names are part of the file format.

use serde::{Deserialize, Serialize};

/// The kinds of standard error.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[rustfmt::skip]
pub enum Se {
    Robust, Nid, Iid, Kernel, Bootstrap, Classical, Quasi, Linearized, Replicates, ReplicatedScores,
    #[serde(rename = "HC0")] Hc0,
    #[serde(rename = "HC1")] Hc1,
    #[serde(rename = "HC2")] Hc2,
    #[serde(rename = "HC3")] Hc3,
    #[serde(rename = "HAC")] Hac,
}

/// A predictor's place in the table and one of its codes, after any merging.
pub type Level = (usize, usize);

#[derive(Debug, Clone, PartialEq, Deserialize, Serialize)]
#[serde(tag = "kind", content = "facts", rename_all = "snake_case")]
#[rustfmt::skip]
pub enum Note {
    // Why there is no fit.
    Unproved,
    Collinear,
    NotConverged,
    ExtremeResponse { size: f64 },
    Overflow { term: usize },
    /// The `levels` with one outcome, if they are the cause. `constant`: all rows have one.
    Separation { rows: usize, levels: Vec<Level>, constant: bool },
    TooWide { coefficients: usize, rows: f64 },
    NoLambda,
    NotInEveryTable { term: usize },
    TooFewForFolds { folds: usize },
    EmptyGroup { term: usize, groups: Vec<u16>, group: usize },

    // Why there is no standard error or interval.
    NoSpareRows { coefficients: usize, rows: f64 },
    ExactFit,
    AllAliased,
    OneCluster,
    NoSpareUnits,
    TwoValued,
    NoDensity,
    TooFewPeriods { periods: usize, lags: usize },
    TooFewBeyond { tau: f64, coefficients: usize, needed: f64, rows: f64, worth: f64 },

    // How the standard errors were made.
    Errors { se: Se, clusters: Option<usize>, lags: Option<usize>, draws: Option<usize>, spread: bool },

    // What is unusual about the estimates.
    Snapped { tau: f64 },
    PointMass { value: f64, below: f64, up_to: f64 },
    InterpolatedTests,
    ThinLevels { cells: Vec<Vec<Level>>, needed: f64 },
    LoneLevels { cells: Vec<Vec<Level>> },
    NearlyAliased { columns: Vec<usize> },

    // What the diagnostics found.
    Saturated,
    FullLeverage { rows: usize },
    HighLeverage { rows: usize, most: f64, outliers_checked: bool },
    Collinearity { terms: Vec<usize>, inflation: f64 },
    FewClusters { clusters: usize },
    ConfinedLevels { predictors: Vec<usize> },
    Curvature { share: f64, p_value: f64 },
    Outliers { rows: usize, share: f64 },
    WildResponses { rows: usize, times: f64, resisted: bool },
    UnequalVariance { p_value: f64 },
    SerialDependence { correlation: f64, p_value: f64 },
    NotProportional { terms: Vec<usize>, p_value: f64 },
    NotNormal { skewness: f64, kurtosis: f64, p_value: f64 },
}
