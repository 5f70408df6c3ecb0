//! Centring and scaling of numeric columns, so that their units cost no accuracy.

use std::ops::Range;

use faer::Mat;

use super::{Coding, Design, Numbers, NumericColumn};
use crate::numeric::linalg::{dot, from_columns, sum_pairs, unit_scale};
use crate::numeric::threads;
use crate::vectorized;

/// How standardised columns relate to the given ones: `(given - shift) * scale`.
#[derive(Debug, Clone)]
pub struct Scaling {
    pub shift: Vec<f64>,
    pub scale: Vec<f64>,
    /// Columns that add up to 1 in every row and so absorb the shifts. Empty if nothing is shifted.
    pub constant: Range<usize>,
}

impl Scaling {
    /// Coefficients of the standardised columns as coefficients of the given ones.
    pub fn to_given(&self, standard: &[f64]) -> Vec<f64> {
        let mut given: Vec<f64> = (standard.iter().zip(&self.scale))
            .map(|(coef, scale)| coef * scale)
            .collect();
        let offset = dot(&given, &self.shift);
        for coef in &mut given[self.constant.clone()] {
            *coef -= offset;
        }
        given
    }

    /// [`Self::to_given`] of each column.
    pub fn columns_to_given(&self, standard: &Mat<f64>) -> Mat<f64> {
        let given = |k: usize| self.to_given(standard.col_as_slice(k));
        from_columns(standard.nrows(), (0..standard.ncols()).map(given))
    }

    /// The inverse of [`Self::to_given`].
    pub fn to_standard(&self, given: &[f64]) -> Vec<f64> {
        let offset = dot(given, &self.shift);
        let mut standard: Vec<f64> = (given.iter().zip(&self.scale))
            .map(|(coef, scale)| coef / scale)
            .collect();
        for coef in &mut standard[self.constant.clone()] {
            *coef += offset;
        }
        standard
    }
}

impl Numbers {
    /// The shift and scale that standardise these numbers: their mean if `centre`, and the power of
    /// two that brings their mean absolute deviation near 1.
    fn standardizer(&self, centre: bool) -> (f64, f64) {
        let values = &self.values[..];
        let count = values.len().max(1) as f64;
        // Measured from one of the values, a constant column centres to exactly zero.
        let first = values.first().copied().unwrap_or(0.0);
        let origin = match centre {
            true => first + vectorized!(sum_pairs(values, values, |x, _| x - first)) / count,
            false => self.shift,
        };
        let spread = vectorized!(sum_pairs(values, values, |x, _| (x - origin).abs())) / count;
        (self.read(origin), unit_scale(spread * self.scale))
    }
}

impl Design {
    /// Columns that add up to 1 in every row: the intercept or, without one, those of the first
    /// factor in which no row has code 0. Empty if there are none.
    pub fn constant_columns(&self) -> Range<usize> {
        if let Some(column) = self.intercept {
            return column..column + 1;
        }
        for pack in self.packs.iter().filter(|pack| pack.by.is_none()) {
            for member in &pack.members {
                let has_column = |&cell: &u16| member.code_of_cell[cell as usize] > 0;
                if pack.cell_of_row.iter().all(has_column) {
                    return match member.coding {
                        Coding::Indicators => member.columns.clone(),
                        Coding::Steps => member.columns.start..member.columns.start + 1,
                    };
                }
            }
        }
        0..0
    }

    /// The same model with numeric columns of size about 1, centred if `constant`, a result of
    /// [`Design::constant_columns`], is not empty. No rows are copied.
    pub fn standardized(&self, constant: Range<usize>) -> (Self, Scaling) {
        let centre = !constant.is_empty();
        let mut scaling = Scaling {
            shift: vec![0.0; self.columns()],
            scale: vec![1.0; self.columns()],
            constant,
        };
        let work = self.rows * self.numerics.len();
        let standardizers = threads::map(&self.numerics, work, |numeric| {
            (numeric.column, numeric.numbers.standardizer(centre))
        });
        for (column, standardizer) in standardizers {
            (scaling.shift[column], scaling.scale[column]) = standardizer;
        }
        for pack in &self.packs {
            if let Some(by) = &pack.by {
                scaling.scale[pack.members[0].columns.clone()].fill(by.standardizer(false).1);
            }
        }
        (self.scaled_as(&scaling), scaling)
    }

    /// With each numeric column less its mean, for a model that no shift changes.
    pub fn centred(&self) -> Self {
        let mut design = self.clone();
        for NumericColumn { numbers, .. } in &mut design.numerics {
            numbers.shift += numbers.standardizer(true).0 / numbers.scale;
        }
        design
    }

    /// With an intercept as one more term, at the end.
    pub fn with_intercept(&self) -> Self {
        let (mut design, column) = (self.clone(), self.columns());
        design.term_columns.push(column..column + 1);
        design.intercept = Some(column);
        design
    }

    /// The same columns under a scaling found for other rows, as prediction needs them.
    pub fn scaled_as(&self, scaling: &Scaling) -> Self {
        let mut design = self.clone();
        for numeric in &mut design.numerics {
            let numbers = &mut numeric.numbers;
            numbers.shift += scaling.shift[numeric.column] / numbers.scale;
            numbers.scale *= scaling.scale[numeric.column];
        }
        for pack in &mut design.packs {
            if let Some(by) = &mut pack.by {
                by.scale *= scaling.scale[pack.members[0].columns.start];
            }
        }
        design
    }
}
