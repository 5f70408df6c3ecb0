//! Steepest-edge pricing: which edge to take, and at an optimum how to break a tie between optima.

use super::Simplex;
use super::basis::Slot;
use crate::numeric::linalg::{dot, largest_magnitude};

/// A slope below this share of the steepest possible one is flat.
const FLAT: f64 = 1e-13;

/// Which basic row to free, and which way.
pub struct Move {
    pub slot: usize,
    /// 1 raises the fit at that row, -1 lowers it.
    pub sign: f64,
    /// How fast the loss falls that way.
    pub descent: f64,
    /// The descent below which the edge counts as flat.
    pub flat: f64,
}

impl Simplex<'_> {
    /// The descent along a slot's edge that rounding could explain, in proportion to its length.
    fn flat(&self, slot: usize) -> f64 {
        FLAT * self.slack() * (self.context.total_weight * self.basis.lengths[slot]).sqrt()
    }

    /// The better direction in which to free a slot. The loss falls if its `dual` is out of bounds.
    fn candidate(&self, slot: usize, dual: f64) -> Move {
        let (lower, upper) = match self.basis.slots[slot] {
            Slot::Row(row) => (self.program.lower[row], self.program.upper[row]),
            Slot::Pinned(_) => (0.0, 0.0),
        };
        let (raising, lowering) = (lower - dual, dual - upper);
        Move {
            slot,
            sign: if raising > lowering { 1.0 } else { -1.0 },
            descent: raising.max(lowering),
            flat: self.flat(slot),
        }
    }

    fn candidates(&self, duals: &[f64]) -> impl Iterator<Item = Move> {
        (duals.iter().enumerate()).map(|(slot, &dual)| self.candidate(slot, dual))
    }

    /// The move with the most descent per unit of length.
    fn steepest(moves: impl Iterator<Item = Move>) -> Option<Move> {
        moves.max_by(|a, b| (a.descent / a.flat).total_cmp(&(b.descent / b.flat)))
    }

    pub(super) fn unpinning_move(&self, duals: &[f64]) -> Option<Move> {
        let pinned = |next: &Move| matches!(self.basis.slots[next.slot], Slot::Pinned(_));
        Self::steepest(self.candidates(duals).filter(pinned))
    }

    pub(super) fn descending_move(&self, duals: &[f64]) -> Option<Move> {
        Self::steepest(self.candidates(duals)).filter(|next| next.descent > next.flat)
    }

    /// A flat edge that lowers the mean fit or, failing that, the first coefficient that changes.
    pub(super) fn tie_breaking_move(&self, duals: &[f64]) -> Option<Move> {
        self.candidates(duals).find(|next| {
            let Slot::Row(row) = self.basis.slots[next.slot] else {
                return false;
            };
            // A row too light to tell its bounds apart cannot say which edges are flat.
            let distinct = self.program.upper[row] - self.program.lower[row] > 100.0 * next.flat;
            let is_flat = next.descent >= -next.flat;
            distinct && is_flat && self.first_change(next.slot) * next.sign < 0.0
        })
    }

    /// The change in the mean fit along a slot's edge or, if that is nil, in the first coefficient
    /// that changes.
    fn first_change(&self, slot: usize) -> f64 {
        let edge = self.basis.edges.col_as_slice(slot);
        let noise = 1e-9 * largest_magnitude(edge);
        let mean = dot(edge, self.context.totals) / self.context.total_weight;
        let mut changes = [mean].into_iter().chain(edge.iter().copied());
        changes.find(|change| change.abs() > noise).unwrap_or(0.0)
    }
}
