//! The least number of rows that the user allows in a group.

use crate::design::Design;
use crate::settings::{Role, Settings};

#[derive(Clone)]
pub struct GroupSizes {
    least: f64,
    /// Each term's first column, and the rows of its levels along its steps.
    terms: Vec<(usize, Vec<f64>)>,
    fixed: Vec<bool>,
}

impl GroupSizes {
    /// An unordered factor counts only if it has one of the `orders`.
    pub fn new(design: &Design, settings: &Settings, orders: &[Option<Vec<u16>>]) -> Self {
        let along_steps = |(term, rows): (usize, &Vec<f64>)| {
            let first = design.term_columns()[term].start;
            match orders.get(term) {
                Some(Some(order)) => Some((
                    first,
                    order.iter().map(|&code| rows[code as usize]).collect(),
                )),
                _ => (settings.role(term) == Role::Ordinal).then(|| (first, rows.clone())),
            }
        };
        let counted = settings
            .level_rows
            .iter()
            .enumerate()
            .filter(|_| settings.min_rows > 1.0);
        Self {
            least: settings.min_rows,
            terms: counted.filter_map(along_steps).collect(),
            fixed: settings
                .step_factors(design)
                .iter()
                .map(|&x| x == 0.0)
                .collect(),
        }
    }

    /// Those of the `kept` steps that border a group that is too small.
    pub fn offenders(&self, kept: &[bool]) -> Vec<usize> {
        let mut found = Vec::new();
        for (first, rows) in &self.terms {
            let (mut below, mut size) = (None, 0.0);
            for (level, count) in rows.iter().enumerate() {
                size += count;
                let above = (level + 1 < rows.len()).then_some(first + level);
                if above.is_none_or(|step| kept[step] || self.fixed[step]) {
                    let borders = [below, above].into_iter().flatten();
                    found.extend(borders.filter(|&step| size < self.least && !self.fixed[step]));
                    (below, size) = (above, 0.0);
                }
            }
        }
        found.dedup();
        found
    }
}
