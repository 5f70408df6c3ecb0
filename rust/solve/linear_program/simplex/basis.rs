//! The `p` rows that a vertex passes through, with the edges that lead away from it.

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;

use crate::numeric::linalg::{add_scaled, dot, largest_magnitude, matrix_times, transpose_times};
use crate::solve::linear_program::program::Program;

/// One equation of the basis.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Slot {
    /// This row's residual is zero.
    Row(usize),
    /// This coefficient stays where it started: an artificial equation, until a row replaces it.
    Pinned(usize),
}

pub struct Basis<'a> {
    program: &'a Program,
    /// Measures an edge by how far it moves the fitted values.
    metric: &'a Mat<f64>,
    pub slots: Vec<Slot>,
    /// The inverse of the basis. Column `k` raises slot `k` by 1 and holds the others.
    pub edges: Mat<f64>,
    /// Each edge's squared length in the metric, for steepest-edge pricing.
    pub lengths: Vec<f64>,
}

/// In choosing a basis, the least priority of a row and that of a pin. The best rows have 1.
const LEAST_PRIORITY: f64 = 1e-3;
const PIN_PRIORITY: f64 = 1e-8;

impl<'a> Basis<'a> {
    /// A basis of independent rows out of `wanted`, by priority, with pins for the rest.
    ///
    /// Partial pivoting on the rows scaled by priority makes that choice in one factorisation.
    pub fn from_rows(program: &'a Program, metric: &'a Mat<f64>, wanted: &[(usize, f64)]) -> Self {
        let size = program.columns();
        let mut basis = Self {
            program,
            metric,
            slots: (0..size).map(Slot::Pinned).collect(),
            edges: Mat::identity(size, size),
            lengths: (0..size).map(|j| metric[(j, j)]).collect(),
        };
        if !wanted.is_empty() {
            let rows = (wanted.iter())
                .map(|&(row, priority)| (Slot::Row(row), priority.max(LEAST_PRIORITY)));
            let pins = basis.slots.iter().map(|&pin| (pin, PIN_PRIORITY));
            let (slots, priorities): (Vec<Slot>, Vec<f64>) = rows.chain(pins).unzip();
            let mut tall = basis.equations(&slots);
            for (j, priority) in priorities.into_iter().enumerate() {
                let equation = tall.col_as_slice_mut(j);
                let scale = priority / largest_magnitude(equation).max(1.0);
                equation.iter_mut().for_each(|entry| *entry *= scale);
            }
            let factors = tall.transpose().partial_piv_lu();
            let order = factors.P().arrays().0;
            basis.slots = order[..size].iter().map(|&index| slots[index]).collect();
            basis.refactor();
        }
        basis
    }

    /// The transpose of the basis matrix of these slots: one column for each.
    fn equations(&self, slots: &[Slot]) -> Mat<f64> {
        let mut matrix = Mat::zeros(self.program.columns(), slots.len());
        for (j, slot) in slots.iter().enumerate() {
            match *slot {
                Slot::Row(row) => self.program.add_row(row, 1.0, matrix.col_as_slice_mut(j)),
                Slot::Pinned(column) => matrix[(column, j)] = 1.0,
            }
        }
        matrix
    }

    /// Rebuilds the edges, clearing the rounding that updates have left in them.
    pub fn refactor(&mut self) {
        let equations = self.equations(&self.slots);
        self.edges = equations.transpose().partial_piv_lu().inverse();
        let moved = self.metric * &self.edges;
        for (k, length) in self.lengths.iter_mut().enumerate() {
            *length = dot(self.edges.col_as_slice(k), moved.col_as_slice(k));
        }
    }

    /// The slots that hold rows, with those rows.
    pub fn rows(&self) -> impl Iterator<Item = (usize, usize)> {
        (self.slots.iter().enumerate()).filter_map(|(k, slot)| match *slot {
            Slot::Row(row) => Some((k, row)),
            Slot::Pinned(_) => None,
        })
    }

    /// Moves `coef` until it passes through the basic rows. The second round refines the first.
    pub fn interpolate(&self, coef: &mut [f64]) {
        let equations = self.equations(&self.slots);
        for _ in 0..2 {
            let mut misses = vec![0.0; self.slots.len()];
            for (k, row) in self.rows() {
                misses[k] = self.program.response[row] - dot(equations.col_as_slice(k), coef);
            }
            add_scaled(coef, 1.0, &matrix_times(&self.edges, &misses));
        }
    }

    /// The duals of the basic rows that make `X'd` zero, given the `score` of all other rows.
    pub fn duals(&self, score: &[f64]) -> Vec<f64> {
        let mut duals = transpose_times(&self.edges, score);
        duals.iter_mut().for_each(|dual| *dual = -*dual);
        duals
    }

    /// Puts `row` in slot `k`. The inverse gets a rank-one update, and the edges' lengths Goldfarb
    /// and Reid's, unless that cancels too many digits.
    pub fn replace(&mut self, k: usize, row: usize) {
        let rates = transpose_times(&self.edges, &self.program.row(row));
        let edge: Vec<f64> = (self.edges.col_as_slice(k).iter())
            .map(|entry| entry / rates[k])
            .collect();
        let moved = matrix_times(self.metric, &edge);
        let length = dot(&edge, &moved);
        for (l, &rate) in rates.iter().enumerate() {
            if l != k && rate != 0.0 {
                let other = self.edges.col_as_slice_mut(l);
                let terms = self.lengths[l] + rate * rate * length;
                self.lengths[l] = terms - 2.0 * rate * dot(other, &moved);
                add_scaled(other, -rate, &edge);
                if self.lengths[l] < 1e-4 * terms {
                    self.lengths[l] = dot(other, &matrix_times(self.metric, other));
                }
            }
        }
        self.edges.col_as_slice_mut(k).copy_from_slice(&edge);
        self.lengths[k] = length;
        self.slots[k] = Slot::Row(row);
    }
}
