//! Designs made from another: some of its rows, some of its columns, or its levels merged.

use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Coding, Design, Member, Numbers, NumericColumn, Pack};
use crate::numeric::linalg::gather;
use crate::numeric::threads;

/// For each code of one term, its code after merging. A numeric term or the intercept has `[0, 1]`
/// to stay, and `[0, 0]` to go.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Grouping {
    pub codes: Vec<u16>,
    pub coding: Coding,
}

impl Grouping {
    /// Keeps the flagged columns. The level above a dropped step joins the level below it.
    pub fn keeping(kept: &[bool], coding: Coding) -> Self {
        let mut codes = vec![0];
        let mut count = 0;
        for &keep in kept {
            count += u16::from(keep);
            let has_column = keep || coding == Coding::Steps;
            codes.push(if has_column { count } else { 0 });
        }
        Self { codes, coding }
    }

    /// One group for each distinct label of the levels, numbered as they appear.
    pub fn by_labels<T: Eq + Hash>(labels: impl IntoIterator<Item = T>, coding: Coding) -> Self {
        let mut numbers = FxHashMap::default();
        let number = |label: T| {
            let next = numbers.len() as u16;
            *numbers.entry(label).or_insert(next)
        };
        Self {
            codes: labels.into_iter().map(number).collect(),
            coding,
        }
    }

    /// This grouping with some levels moved to a group, which may be a new one.
    pub fn moving(&self, levels: &[usize], group: u16) -> Self {
        let mut codes = self.codes.clone();
        levels.iter().for_each(|&level| codes[level] = group);
        Self::by_labels(codes, self.coding)
    }

    /// The levels' groups after `further`, which groups these groups.
    pub fn then(&self, further: &Self) -> Self {
        let codes = self.codes.iter().map(|&code| further.codes[code as usize]);
        Self {
            codes: codes.collect(),
            coding: self.coding,
        }
    }

    /// Each level's effect, given the coefficients of the groups' columns.
    pub fn effects(&self, coef: &[f64]) -> Vec<f64> {
        let mut of_group = vec![0.0];
        for (below, coef) in coef.iter().enumerate() {
            of_group.push(coef + of_group[below] * f64::from(self.coding == Coding::Steps));
        }
        self.codes
            .iter()
            .map(|&group| of_group[group as usize])
            .collect()
    }

    /// The levels in a group.
    pub fn members(&self, group: u16) -> Vec<usize> {
        (0..self.codes.len())
            .filter(|&level| self.codes[level] == group)
            .collect()
    }

    pub fn columns(&self) -> usize {
        self.codes.iter().max().map_or(0, |&top| top as usize)
    }
}

impl Numbers {
    fn take(&self, rows: &[usize]) -> Self {
        Self {
            values: Arc::new(gather(&self.values, rows)),
            ..*self
        }
    }
}

impl Design {
    /// The given rows, in that order, repeats allowed.
    pub fn take(&self, rows: &[usize]) -> Self {
        let work = rows.len() * self.work_per_row() * 2;
        Self {
            rows: rows.len(),
            term_columns: self.term_columns.clone(),
            intercept: self.intercept,
            numerics: threads::map(&self.numerics, work, |numeric| NumericColumn {
                numbers: numeric.numbers.take(rows),
                ..*numeric
            }),
            packs: threads::map(&self.packs, work, |pack| Pack {
                cell_of_row: Arc::new(gather(&pack.cell_of_row, rows)),
                cells: pack.cells,
                by: pack.by.as_ref().map(|by| by.take(rows)),
                members: pack.members.clone(),
            }),
        }
    }

    /// For each term, the grouping that keeps the flagged columns.
    pub fn groupings(&self, kept: &[bool]) -> Vec<Grouping> {
        let mut codings = vec![Coding::Indicators; self.term_columns.len()];
        for (term, coding) in self.codings() {
            codings[term] = coding;
        }
        (self.term_columns.iter().zip(codings))
            .map(|(columns, coding)| Grouping::keeping(&kept[columns.clone()], coding))
            .collect()
    }

    /// The flagged columns. No rows are copied.
    pub fn select(&self, kept: &[bool]) -> Self {
        self.regroup(&self.groupings(kept))
    }

    /// Recodes every term by its grouping. No rows are copied.
    pub fn regroup(&self, groupings: &[Grouping]) -> Self {
        assert_eq!(groupings.len(), self.term_columns.len());
        let mut end = 0;
        let term_columns: Vec<_> = (groupings.iter())
            .map(|grouping| {
                let start = end;
                end += grouping.columns();
                start..end
            })
            .collect();
        let first_column = |term: usize| term_columns[term].clone().next();
        // For the `old` columns of a part of a term: how many of the term's new columns precede
        // that part's, and its new columns. `None` if it has none left.
        let regrouped = |term: usize, old: Range<usize>| {
            let (start, codes) = (self.term_columns[term].start, &groupings[term].codes);
            let up_to = |end: usize| codes[..=end - start].iter().copied().max().unwrap_or(0);
            let is_first = old.start == start;
            let before = if is_first { 0 } else { up_to(old.start) };
            let through = up_to(old.end);
            let first = term_columns[term].start;
            (through > before).then(|| (before, first + before as usize..first + through as usize))
        };
        let member = |member: &Member| {
            let (before, columns) = regrouped(member.term, member.columns.clone())?;
            let grouping = &groupings[member.term];
            let offset = member.columns.start - self.term_columns[member.term].start;
            let recode =
                |&code: &u16| grouping.codes[offset + code as usize].saturating_sub(before);
            Some(Member {
                term: member.term,
                columns,
                coding: grouping.coding,
                code_of_cell: member.code_of_cell.iter().map(recode).collect(),
            })
        };
        let packs = self.packs.iter().map(|pack| Pack {
            cell_of_row: pack.cell_of_row.clone(),
            cells: pack.cells,
            by: pack.by.clone(),
            members: pack.members.iter().filter_map(member).collect(),
        });
        let numerics = self.numerics.iter().filter_map(|numeric| {
            let (_, columns) = regrouped(numeric.term, numeric.column..numeric.column + 1)?;
            Some(NumericColumn {
                column: columns.start,
                ..numeric.clone()
            })
        });
        Self {
            rows: self.rows,
            intercept: self.intercept.and_then(|j| first_column(self.term_of(j))),
            numerics: numerics.collect(),
            packs: packs.filter(|pack| !pack.members.is_empty()).collect(),
            term_columns,
        }
    }
}
