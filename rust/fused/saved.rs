//! The covariance and the shapes of a merged model that was saved without them, and without rows.

use serde::{Deserialize, Serialize};

use super::after_selection::{self, Merged};
use super::shapes::{Shape, shapes};
use crate::Result;
use crate::design::{Coding, Grouping};
use crate::error::require;
use crate::inference::Covariance;
use crate::inference::estimates::Estimates;
use crate::select::submodel::{Column, Submodel};
use crate::select::unordered::Levels;
use crate::settings::{Role, Settings};

/// How a merged model lies within the unmerged one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    /// All of the unmerged model's, and whether the merged one has each.
    columns: Vec<Column>,
    kept: Vec<bool>,
    /// By term: each level's group and rows, and the ways to number an ordinal's levels.
    groups: Vec<Vec<u16>>,
    rows: Vec<Vec<f64>>,
    numberings: Vec<Vec<Vec<f64>>>,
    size: f64,
    coef: Vec<f64>,
    unmerged_coef: Vec<f64>,
}

#[derive(Serialize)]
pub struct Renewed {
    shapes: Vec<Shape>,
    covariance: Covariance,
}

/// `usual` is the merged model's covariance were its groups given.
pub fn renewed(
    layout: Layout,
    unmerged: &Covariance,
    usual: Covariance,
    settings: &Settings,
) -> Result<Renewed> {
    let kept = layout.kept.iter().filter(|&&x| x).count();
    let of_unmerged = [
        layout.kept.len(),
        layout.unmerged_coef.len(),
        unmerged.within.nrows(),
    ];
    let agrees = of_unmerged == [layout.columns.len(); 3]
        && [layout.coef.len(), usual.within.nrows()] == [kept; 2];
    require(agrees, "its parts do not match its terms")?;
    let bread = unmerged.bread.clone().unwrap_or_else(|| unmerged.root());
    let estimates = Estimates::new(&layout.unmerged_coef, unmerged, &bread);
    let mut sorting = Vec::new();
    for term in settings.terms_with(Role::Nominal) {
        let columns = layout.columns.iter().filter(|column| column.term == term);
        let columns: Vec<_> = columns.map(|x| x.has_error.then_some(x.source)).collect();
        let levels = Levels::new(&estimates, &columns, &layout.rows[term], &faer::Mat::new())?;
        let grouping = Grouping::by_labels(&layout.groups[term], Coding::Indicators);
        sorting.push((term, levels.sorting_bias(&grouping)));
    }
    let model = Submodel {
        estimates,
        columns: layout.columns,
        kept: layout.kept,
        size: layout.size,
    };
    let merged = Merged {
        coef: layout.coef,
        usual,
        sorting,
    };
    Ok(Renewed {
        shapes: shapes(&model, &layout.numberings, settings)?,
        covariance: after_selection::covariance(&model, merged, settings)?,
    })
}
