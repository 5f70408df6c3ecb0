//! A model's predictors, and how its terms are made of them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Codes, Coding, Design, Grouping, MAX_COLUMNS, Term};
use crate::error::{refuse_unless, require};
use crate::numeric::linalg::{gather, largest_magnitude};
use crate::{Note, Result};

#[derive(Debug, Clone)]
pub enum Column {
    /// The values, and the least and the greatest value that the fit saw.
    Numbers(Arc<Vec<f64>>, [f64; 2]),
    /// The columns of a basis expansion of one number, such as a spline.
    Basis(Vec<Arc<Vec<f64>>>),
    /// The codes, from 0, and the number of levels.
    Levels(Codes, usize),
}

/// A term as the product of some predictors. With no predictors it is the intercept.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct TermPlan {
    pub predictors: Vec<usize>,
    /// The factors among them that have a column for their first level too.
    pub full: Vec<usize>,
    /// Whether its levels are coded as steps, and not as indicators.
    pub steps: bool,
    /// After merging, each code's merged code.
    pub groups: Option<Vec<u16>>,
    /// Another term is made from the same data, as a square or an interaction is.
    pub overlaps: bool,
    /// If it tells apart the levels off another factor's scale: that factor, and the code that those
    /// rows have there.
    pub off_scale_of: Option<(usize, usize)>,
    /// In place of predictors, one column that is 1 on both of these sides.
    pub corner: Option<[Side; 2]>,
}

/// The rows that have one of these among [all of a factor's codes](Table::all_codes).
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, Serialize)]
pub struct Side {
    pub predictor: usize,
    pub start: u16,
    pub stop: u16,
}

#[derive(Debug, Clone)]
pub struct Table {
    pub rows: usize,
    pub columns: Vec<Column>,
    pub terms: Vec<TermPlan>,
}

/// Each row's combination of the levels of some predictors, the last changing fastest.
pub struct Cells {
    pub of_row: Vec<u32>,
    /// The predictors, each with its number of levels.
    pub parts: Vec<(usize, usize)>,
}

impl Cells {
    pub fn count(&self) -> usize {
        self.parts.iter().map(|part| part.1).product()
    }

    /// Each predictor with its level in this cell.
    pub fn levels(&self, mut cell: usize) -> Vec<(usize, usize)> {
        let mut levels = self.parts.clone();
        for (_, size) in levels.iter_mut().rev() {
            (cell, *size) = (cell / *size, cell % *size);
        }
        levels
    }
}

impl Column {
    /// Whether it is a factor, or numbers with only two values.
    pub fn has_levels(&self) -> bool {
        match self {
            Self::Numbers(values, range) => values.iter().all(|value| range.contains(value)),
            Self::Basis(_) => false,
            Self::Levels(..) => true,
        }
    }
}

impl TermPlan {
    fn coding(&self) -> Coding {
        match self.steps {
            true => Coding::Steps,
            false => Coding::Indicators,
        }
    }

    pub fn grouping(&self, codes: Vec<u16>) -> Grouping {
        let coding = self.coding();
        Grouping { codes, coding }
    }
}

impl Table {
    pub fn design(&self) -> Result<Design> {
        let terms = (0..self.terms.len()).map(|term| self.term(term));
        let design = Design::new(self.rows, terms.collect::<Result<_>>()?)?;
        let mut groupings = design.groupings(&vec![true; design.columns()]);
        for (grouping, plan) in groupings.iter_mut().zip(&self.terms) {
            if let Some(groups) = &plan.groups {
                let within = groups.iter().all(|&code| usize::from(code) < groups.len());
                require(
                    groups.len() == grouping.codes.len() && groups[0] == 0 && within,
                    "the groups do not match the model's terms",
                )?;
                *grouping = plan.grouping(groups.clone());
            }
        }
        Ok(design.regroup(&groupings))
    }

    /// A term's columns: its factors crossed, times each product of its numeric columns.
    pub fn term(&self, term: usize) -> Result<Term> {
        let plan = &self.terms[term];
        let mut numbers: Option<Vec<Values>> = None;
        let mut factor: Option<Factor> =
            plan.corner.map(|sides| (self.in_corner(&sides).into(), 1));
        for predictor in &plan.predictors {
            let times = |columns: &[Values]| match &numbers {
                Some(earlier) => products(earlier, columns, term),
                None => Ok(columns.to_vec()),
            };
            match &self.columns[*predictor] {
                Column::Numbers(values, _) => numbers = Some(times(std::slice::from_ref(values))?),
                Column::Basis(columns) => numbers = Some(times(columns)?),
                Column::Levels(codes, levels) => {
                    let next = if plan.full.contains(predictor) {
                        let from_one: Vec<u16> = codes.widened().iter().map(|c| c + 1).collect();
                        (from_one.into(), *levels)
                    } else {
                        (codes.clone(), levels - 1)
                    };
                    factor = Some(factor.map_or(Ok(next.clone()), |first| crossed(first, next))?);
                }
            }
        }
        let part = |by: Option<Values>| match (factor.clone(), by) {
            (None, None) => Term::Intercept,
            (None, Some(values)) if plan.steps => Term::Step(values),
            (None, Some(values)) => Term::Numeric(values),
            (Some((codes, columns)), by) => Term::Factor {
                codes,
                columns,
                coding: plan.coding(),
                by,
            },
        };
        let parts = |all: Vec<_>| Term::Several(all.into_iter().map(Some).map(part).collect());
        Ok(numbers.map_or_else(|| part(None), parts))
    }

    /// The predictor of a term that is one factor, with no column for its first level.
    pub fn factor_of(&self, term: usize) -> Option<usize> {
        let plan = &self.terms[term];
        let &[predictor] = &plan.predictors[..] else {
            return None;
        };
        (plan.full.is_empty() && matches!(self.columns[predictor], Column::Levels(..)))
            .then_some(predictor)
    }

    fn codes(&self, factor: usize) -> (&Codes, usize) {
        let Column::Levels(codes, levels) = &self.columns[factor] else {
            unreachable!("the predictor is a factor")
        };
        (codes, *levels)
    }

    /// The number of levels on a factor's scale.
    pub fn levels(&self, factor: usize) -> usize {
        self.codes(factor).1
    }

    /// A factor's code for each row. Those of the levels off its scale follow the others.
    pub fn all_codes(&self, factor: usize) -> Vec<u16> {
        let (codes, levels) = self.codes(factor);
        let mut all = Arc::unwrap_or_clone(codes.widened());
        if let Some((companion, _)) = self.companion(factor) {
            self.codes(companion).0.update(&mut all, |code, beyond| {
                *code = if beyond > 0 {
                    levels as u16 - 1 + beyond
                } else {
                    *code
                }
            });
        }
        all
    }

    /// The predictor that tells apart the levels off a factor's scale, and their code in the factor.
    fn companion(&self, factor: usize) -> Option<(usize, u16)> {
        self.terms.iter().find_map(|plan| {
            let (_, code) = plan.off_scale_of.filter(|of| of.0 == factor)?;
            Some((plan.predictors[0], code as u16))
        })
    }

    /// The table with every row set to one of [all of a factor's codes](Self::all_codes), or to a
    /// number's least value for 0 and its greatest for 1. Interactions and corners follow.
    pub fn at_level(&self, predictor: usize, level: u16) -> Self {
        let mut table = self.clone();
        let mut set = |at: usize, code: u16| match &mut table.columns[at] {
            Column::Levels(codes, _) => *codes = vec![code; self.rows].into(),
            Column::Numbers(all, range) => *all = vec![range[code as usize]; self.rows].into(),
            Column::Basis(_) => unreachable!("a basis has no levels"),
        };
        set(predictor, level);
        if let Some((companion, stand_in)) = self.companion(predictor) {
            let beyond = (level + 1).saturating_sub(self.levels(predictor) as u16);
            set(companion, beyond);
            if beyond > 0 {
                set(predictor, stand_in);
            }
        }
        table
    }

    /// For each row, 1 if it is on both sides and otherwise 0.
    pub fn in_corner(&self, sides: &[Side; 2]) -> Vec<u16> {
        let [mut first, second] = sides.map(|side| self.all_codes(side.predictor));
        let holds = |at: usize, code: u16| (sides[at].start..sides[at].stop).contains(&code);
        crate::vectorized!(for (a, &b) in first.iter_mut().zip(&second) {
            *a = u16::from(holds(0, *a) & holds(1, b));
        });
        first
    }

    /// The given rows, in that order, repeats allowed.
    pub fn take(&self, rows: &[usize]) -> Self {
        let take = |column: &Column| match column {
            Column::Numbers(values, range) => Column::Numbers(gather(values, rows).into(), *range),
            Column::Basis(all) => {
                Column::Basis(all.iter().map(|x| gather(x, rows).into()).collect())
            }
            Column::Levels(codes, levels) => Column::Levels(codes.take(rows), *levels),
        };
        Self {
            rows: rows.len(),
            columns: self.columns.iter().map(take).collect(),
            terms: self.terms.clone(),
        }
    }

    /// Each term's grouping. Its codes are empty if the table has not been merged.
    pub fn groupings(&self) -> Vec<Grouping> {
        let grouping = |plan: &TermPlan| plan.grouping(plan.groups.clone().unwrap_or_default());
        self.terms.iter().map(grouping).collect()
    }

    /// The predictors that are factors.
    pub fn factors(&self) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(|&at| matches!(self.columns[at], Column::Levels(..)))
    }

    /// A factor's merged codes, if it is merged and no other term tells its levels apart.
    fn groups_of(&self, predictor: usize) -> Option<&Vec<u16>> {
        let mut terms = (self.terms.iter()).filter(|term| term.predictors.contains(&predictor));
        let term = terms.next()?;
        let is_only_use =
            term.predictors.len() == 1 && term.full.is_empty() && terms.next().is_none();
        term.groups.as_ref().filter(|_| is_only_use)
    }

    /// Each row's cell in the cross-classification by predictors that [have
    /// levels](Column::has_levels). Merged levels count as one.
    pub fn cells(&self, predictors: impl IntoIterator<Item = usize>) -> Cells {
        let (mut of_row, mut parts) = (vec![0u32; self.rows], Vec::new());
        for predictor in predictors {
            let levels = match &self.columns[predictor] {
                Column::Numbers(values, range) => {
                    (of_row.iter_mut().zip(values.iter()))
                        .for_each(|(cell, &x)| *cell = 2 * *cell + u32::from(x == range[1]));
                    2
                }
                Column::Basis(_) => unreachable!("a basis has no levels"),
                Column::Levels(codes, levels) => {
                    let unmerged = || (0..*levels as u16).collect();
                    let groups = self.groups_of(predictor).cloned().unwrap_or_else(unmerged);
                    let levels = groups.iter().max().map_or(0, |&top| u32::from(top)) + 1;
                    codes.update(&mut of_row, |cell, code| {
                        *cell = *cell * levels + u32::from(groups[code as usize])
                    });
                    levels as usize
                }
            };
            parts.push((predictor, levels));
        }
        Cells { of_row, parts }
    }
}

/// The values of one numeric column.
type Values = Arc<Vec<f64>>;
/// A factor's codes, and its number of columns.
type Factor = (Codes, usize);

/// Every product of two lists of columns, the first changing fastest.
fn products(first: &[Values], second: &[Values], term: usize) -> Result<Vec<Values>> {
    let mut products = Vec::new();
    for b in second {
        for a in first {
            let values: Vec<f64> = a.iter().zip(b.iter()).map(|(a, b)| a * b).collect();
            let is_finite = largest_magnitude(&values).is_finite();
            refuse_unless(is_finite, Note::Overflow { term })?;
            products.push(Arc::new(values));
        }
    }
    Ok(products)
}

/// Every product of two factors' columns. As in R, the first changes fastest.
fn crossed((first, stride): Factor, (second, columns): Factor) -> Result<Factor> {
    require(
        stride * columns <= MAX_COLUMNS,
        format_args!("an interaction has more than {MAX_COLUMNS} columns, which is the limit"),
    )?;
    let mut codes = first.widened().to_vec();
    second.update(&mut codes, |a, b| {
        *a = if *a == 0 || b == 0 {
            0
        } else {
            *a + stride as u16 * (b - 1)
        }
    });
    Ok((codes.into(), stride * columns))
}
