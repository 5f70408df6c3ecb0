//! The unmerged fit against which a merged model is tested.
//!
//! It must have standard errors. So a level that is too thin for one first joins its neighbour, which
//! also keeps one wild row from swaying a test. Unordered factors stay as they were merged.

use std::sync::Arc;

use super::submodel::{Column, Submodel};
use crate::Result;
use crate::design::{Design, Grouping};
use crate::model::{self, Pooled};
use crate::note::Se;
use crate::numeric::factor::aliased_columns;
use crate::numeric::linalg::{positions, submatrix};
use crate::numeric::tails::chi_squared_tail;
use crate::sample::Sample;
use crate::settings::{Role, Settings};

/// For each column of a merged model: its term, and its *source*, which is the column of its group's
/// first level in the design on all levels.
type Sources = Vec<(usize, usize)>;

pub struct Unmerged {
    pub fit: Arc<Pooled>,
    /// The merged model within it.
    pub model: Submodel,
}

impl Unmerged {
    /// `all_levels` is the fit of [`model::unmerged`], and `chosen` are the merged model's groups.
    pub fn new(all_levels: &Arc<Pooled>, settings: &Settings, chosen: &[Grouping]) -> Result<Self> {
        let design = all_levels.tables.design();
        let mut kept = vec![false; design.columns()];
        for (_, source) in columns_of(design, chosen) {
            kept[source] = true;
        }
        let (fit, sources) = without_thin_levels(all_levels, settings, chosen, &kept)?;
        let fit = robust_if_uneven(fit)?;
        let factors = settings.penalty_factors(design);
        let signs = settings.column_signs(design);
        let constant = design.constant_columns();
        let column = |((term, source), &is_aliased): ((usize, usize), &bool)| Column {
            term,
            role: settings.role(term),
            source,
            step: source - design.term_columns()[term].start,
            factor: match settings.role(term) {
                Role::Nominal => 0.0,
                _ => factors[source],
            },
            sign: signs[source],
            is_constant: constant.contains(&source),
            has_error: !is_aliased,
        };
        let model = Submodel {
            columns: sources
                .into_iter()
                .zip(&fit.estimate.aliased)
                .map(column)
                .collect(),
            size: (all_levels.tables).mean(|x| settings.family.criterion_size(x)),
            estimates: fit.estimates()?,
            kept,
        };
        Ok(Self { fit, model })
    }
}

/// The fit on as many columns as have standard errors or are `kept`, with their [`columns_of`].
fn without_thin_levels(
    all_levels: &Arc<Pooled>,
    settings: &Settings,
    chosen: &[Grouping],
    kept: &[bool],
) -> Result<(Arc<Pooled>, Sources)> {
    let (tables, design) = (&all_levels.tables, all_levels.tables.design());
    let (mut present, mut fit) = (vec![true; kept.len()], all_levels.clone());
    if all_levels.estimate.aliased.contains(&true) {
        let groupings = with_columns(design, settings, chosen, &present);
        for source in redundant(&tables.first().sample, settings, &groupings, kept)? {
            present[source] = false;
        }
    }
    loop {
        let groupings = with_columns(design, settings, chosen, &present);
        let sources = columns_of(design, &groupings);
        if sources.len() < fit.estimate.coef.len() {
            fit = Arc::new(model::unmerged(&tables.merged(&groupings), settings, None)?);
        }
        let nonestimable = &fit.covariance()?.nonestimable;
        let mut last_dropped: Option<usize> = None;
        for (at, &(_, source)) in sources.iter().enumerate() {
            let lacks_error = nonestimable.row(at).norm_max() > 1.0;
            // Both steps around a thin level lack one, and dropping the first is enough.
            if lacks_error && !kept[source] && last_dropped.is_none_or(|last| last + 1 < at) {
                (present[source], last_dropped) = (false, Some(at));
            }
        }
        if last_dropped.is_none() {
            return Ok((fit, sources));
        }
    }
}

/// The other columns that the `kept` ones make redundant. Left in, such a column could stand before
/// a kept one, which would then be the one that is aliased.
fn redundant(
    sample: &Sample,
    settings: &Settings,
    groupings: &[Grouping],
    kept: &[bool],
) -> Result<Vec<usize>> {
    let design = sample.design.regroup(groupings);
    let columns = columns_of(&sample.design, groupings);
    let standard = sample.with_design(design.standardized(design.constant_columns()).0);
    let gram = settings.family.gram(&standard)?;
    let mut order: Vec<usize> = (0..columns.len()).collect();
    order.sort_by_key(|&at| !kept[columns[at].1]);
    let aliased = positions(&aliased_columns(&submatrix(&gram, &order))?);
    let sources = aliased.into_iter().map(|at| columns[order[at]].1);
    Ok(sources.filter(|&source| !kept[source]).collect())
}

/// Gives a least-squares fit HC3 errors where Breusch and Pagan's test finds unequal variances.
/// Otherwise it keeps the classical ones, which are steadier for thin levels.
pub fn robust_if_uneven(fit: Arc<Pooled>) -> Result<Arc<Pooled>> {
    let settings = fit.settings();
    let is_classical = settings.se(&fit.tables.first().sample) == Se::Classical;
    if is_classical
        && settings.se.is_none()
        && fit.tables.first().noise.is_none()
        && settings.family.is_least_squares()
        && let Some(linear) = fit.first().working_fit()?.filter(|linear| linear.sse > 0.0)
        && let Some(test) = linear.unequal_variance(false)?
        && chi_squared_tail(test.statistic, test.df as f64) < settings.tuning.uneven_level
    {
        return fit.with_se(Some(Se::Hc3)).map(Arc::new);
    }
    Ok(fit)
}

/// The groupings that keep these `columns` of the design, but for unordered factors as `chosen`.
pub fn with_columns(
    design: &Design,
    settings: &Settings,
    chosen: &[Grouping],
    columns: &[bool],
) -> Vec<Grouping> {
    let mut groupings = design.groupings(columns);
    for term in settings.terms_with(Role::Nominal) {
        groupings[term] = chosen[term].clone();
    }
    groupings
}

/// `design` has all levels.
pub fn columns_of(design: &Design, groupings: &[Grouping]) -> Sources {
    let mut columns = Vec::new();
    for (term, sources) in design.term_columns().iter().enumerate() {
        let mut next_group = 1;
        for (source, &group) in sources.clone().zip(&groupings[term].codes[1..]) {
            if group == next_group {
                columns.push((term, source));
                next_group += 1;
            }
        }
    }
    columns
}
