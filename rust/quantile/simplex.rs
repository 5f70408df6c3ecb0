//! A long-step simplex: free one basic row, go to the lowest point along that edge, repeat.
//!
//! It starts from any coefficients, which are pinned until rows replace them. It cannot cycle: rows
//! that tie at zero are given distinct infinitesimal residuals, their *leans*, so a step of length
//! zero still lowers the perturbed loss. Among equal optima it ends at the one with the lowest
//! mean fit, which no order of rows or terms changes, and then at the lexicographically least.

use faer::Mat;

use super::basis::{Basis, Slot};
use super::certificate::{rounding, unproved};
use super::line_search::{self, Crossing, total_gain};
use super::program::{Point, Program};
use crate::linalg::{add_scaled, dot, for_flagged, largest_magnitude, sum_pairs};
use crate::{Result, hash, threads, vectorized};

/// A residual below this share of the coefficients' size is a tie.
const TIE: f64 = 1e-13;
/// A slope below this share of the steepest possible one is flat.
const FLAT: f64 = 1e-13;
/// A row that moves by less than this share of an edge's size does not move.
const STILL: f64 = 1e-11;
/// How often a fresh computation may overturn an optimum before rounding is blamed.
const MAX_SETBACKS: i32 = 12;

/// What the simplex needs to know of the whole problem when it sees only some rows.
pub struct Context<'a> {
    pub metric: &'a Mat<f64>,
    /// `X'v`, which turns coefficients into the total of the fitted values.
    pub totals: &'a [f64],
    pub total_weight: f64,
    /// No rows were left out.
    pub whole: bool,
}

pub enum Outcome {
    Optimal(Point),
    /// The loss falls for ever along some edge, as it can when rows were left out.
    Unbounded,
}

/// Which basic row to free, and which way.
struct Move {
    slot: usize,
    /// 1 raises the fit at that row, -1 lowers it.
    sign: f64,
    descent: f64,
    flat: f64,
}

pub struct Simplex<'a> {
    program: &'a Program,
    basis: Basis<'a>,
    coef: Vec<f64>,
    residuals: Vec<f64>,
    /// At the bound on the residual's side; anywhere between for a tie; zero for a basic row.
    duals: Vec<f64>,
    /// `X'd` plus the program's own pull.
    pull: Vec<f64>,
    leans: Option<Vec<f64>>,
    /// How fast each fitted value changes along the current edge.
    rates: Vec<f64>,
    crossings: Vec<Crossing>,
    /// Recent steps' length over a quadratic's, which says how far to look for the next.
    reach: Option<f64>,
    context: &'a Context<'a>,
    /// The coefficients' largest size since the residuals were last computed afresh.
    peak_size: f64,
    setbacks: i32,
    pivots: usize,
}

impl<'a> Simplex<'a> {
    /// Starts at `coef`, moved onto the rows of `basis`.
    pub fn new(
        program: &'a Program,
        basis: Basis<'a>,
        coef: &[f64],
        context: &'a Context<'a>,
    ) -> Self {
        let mut simplex = Self {
            program,
            basis,
            coef: coef.to_vec(),
            residuals: vec![0.0; program.rows()],
            duals: vec![0.0; program.rows()],
            pull: Vec::new(),
            leans: None,
            rates: vec![0.0; program.rows()],
            crossings: Vec::new(),
            reach: None,
            context,
            peak_size: 0.0,
            setbacks: 0,
            pivots: 0,
        };
        simplex.recompute();
        simplex
    }

    /// Pivots to the optimum. `hint` has duals that nearly certify it, which settle ties at once.
    pub fn solve(mut self, mut hint: Option<&[f64]>) -> Result<Outcome> {
        let whole = self.context.whole;
        let refactor_after = 100 + self.coef.len();
        let max_pivots = 100 * refactor_after + 10 * self.program.rows();
        let (mut fresh, mut break_ties) = (true, true);
        while self.pivots < max_pivots && self.setbacks <= MAX_SETBACKS {
            threads::checkpoint()?;
            let pinned = self.basis.rows().count() < self.coef.len();
            if let Some(duals) = hint.take_if(|_| !pinned) {
                self.duals.copy_from_slice(duals);
                self.recompute();
                fresh = true;
            }
            let duals = self.basis.duals(&self.pull);
            let next = match pinned {
                true => self.unpinning_move(&duals),
                false => (self.descending_move(&duals))
                    .or_else(|| self.tie_breaking_move(&duals).filter(|_| break_ties)),
            };
            match next {
                Some(next) if self.pivot(&next) => {
                    fresh = self.pivots.is_multiple_of(refactor_after)
                        || self.size() < 1e-3 * self.peak_size;
                    if fresh {
                        self.basis.refactor();
                        self.recompute();
                    }
                }
                // Only collinear columns with one-sided costs leave the optima without a least one.
                Some(next) if whole && !pinned && next.descent <= next.flat => break_ties = false,
                Some(_) if fresh || !whole => return Ok(Outcome::Unbounded),
                None if fresh => return Ok(Outcome::Optimal(self.into_point(duals))),
                _ => {
                    if self.setbacks > 0 {
                        self.basis.refactor();
                    }
                    self.recompute();
                    self.setbacks += 1;
                    fresh = true;
                }
            }
        }
        Err(unproved())
    }

    fn size(&self) -> f64 {
        1.0 + vectorized!(sum_pairs(&self.coef, &self.coef, |x, _| x.abs()))
    }

    /// Tolerances widen only after the tight ones have failed to settle.
    fn slack(&self) -> f64 {
        3f64.powi((self.setbacks - 1).max(0))
    }

    fn tie(&self) -> f64 {
        // A huge coefficient usually belongs to a few wild rows and must not blur the others.
        (TIE * self.slack() * self.peak_size.min(1e4)).max(rounding(self.peak_size) / 2.0)
    }

    fn flat(&self, slot: usize) -> f64 {
        FLAT * self.slack() * (self.context.total_weight * self.basis.lengths[slot]).sqrt()
    }

    /// Computes the coefficients, residuals and pull from the basis, free of accumulated rounding.
    fn recompute(&mut self) {
        let program = self.program;
        self.basis.interpolate(&mut self.coef);
        self.peak_size = self.size();
        let tie = self.tie();
        program.residuals_into(&self.coef, &mut self.residuals);
        let bounds = program.lower.iter().zip(&program.upper);
        let rows = self.residuals.iter_mut().zip(&mut self.duals).zip(bounds);
        vectorized!(for ((residual, dual), (&lower, &upper)) in rows {
            let (r, old) = (*residual, *dual);
            let side = if r > 0.0 { upper } else { lower };
            *dual = if r.abs() <= tie { old } else { side };
            *residual = if r.abs() <= tie { 0.0 } else { r };
        });
        for (_, row) in self.basis.rows() {
            (self.residuals[row], self.duals[row]) = (0.0, 0.0);
        }
        self.pull = program.transpose_times(&self.duals);
        add_scaled(&mut self.pull, 1.0, &program.pull);
    }

    /// The better direction in which to free a slot.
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

    fn steepest(moves: impl Iterator<Item = Move>) -> Option<Move> {
        moves.max_by(|a, b| (a.descent / a.flat).total_cmp(&(b.descent / b.flat)))
    }

    fn unpinning_move(&self, duals: &[f64]) -> Option<Move> {
        let pinned = |next: &Move| matches!(self.basis.slots[next.slot], Slot::Pinned(_));
        Self::steepest(self.candidates(duals).filter(pinned))
    }

    fn descending_move(&self, duals: &[f64]) -> Option<Move> {
        Self::steepest(self.candidates(duals)).filter(|next| next.descent > next.flat)
    }

    /// A flat edge that lowers the mean fit or, failing that, the first coefficient that changes.
    fn tie_breaking_move(&self, duals: &[f64]) -> Option<Move> {
        self.candidates(duals).find(|next| {
            let edge = self.basis.edges.col_as_slice(next.slot);
            let Slot::Row(row) = self.basis.slots[next.slot] else {
                return false;
            };
            // A row too light to tell its bounds apart cannot say which edges are flat.
            let distinct = self.program.upper[row] - self.program.lower[row] > 100.0 * next.flat;
            distinct && next.descent >= -next.flat && {
                let noise = 1e-9 * largest_magnitude(edge);
                let mean = dot(edge, self.context.totals) / self.context.total_weight;
                let first = [mean]
                    .into_iter()
                    .chain(edge.iter().copied())
                    .find(|x| x.abs() > noise);
                first.is_some_and(|change| change * next.sign < 0.0)
            }
        })
    }

    /// Makes the move. Returns false if nothing stops it.
    fn pivot(&mut self, next: &Move) -> bool {
        let edge = self.basis.edges.col_as_slice(next.slot);
        let edge: Vec<f64> = edge.iter().map(|entry| entry * next.sign).collect();
        self.program.times_into(&edge, &mut self.rates);
        for (_, row) in self.basis.rows() {
            self.rates[row] = 0.0;
        }
        let needed = (next.descent - next.flat).max(next.flat);
        let quadratic_step = needed / self.basis.lengths[next.slot];
        let still = STILL * largest_magnitude(&edge);
        let near = (self.reach).map_or(f64::INFINITY, |reach| 4.0 * reach * quadratic_step);
        if !([near, 16.0 * near, f64::INFINITY].into_iter())
            .any(|horizon| self.find_crossings(horizon, still) >= needed)
        {
            let free_pin = matches!(self.basis.slots[next.slot], Slot::Pinned(_))
                && (0.0..=next.flat).contains(&next.descent);
            return free_pin
                && self.pivot(&Move {
                    sign: -next.sign,
                    descent: -1.0,
                    ..*next
                });
        }
        let mut crossings = std::mem::take(&mut self.crossings);
        let tied = |crossing: &&Crossing| crossing.distance == 0.0;
        let degenerate = crossings.iter().filter(tied).map(|c| c.gain).sum::<f64>() >= needed;
        if degenerate {
            crossings.retain(|crossing| crossing.distance == 0.0);
            let leans = self.leans.take().unwrap_or_else(|| self.draw_leans());
            for crossing in &mut crossings {
                crossing.distance = (leans[crossing.row] / self.rates[crossing.row]).max(0.0);
            }
            self.leans = Some(leans);
        }
        let stop = line_search::stop(&mut crossings, needed);
        let Crossing { distance, row, .. } = crossings[stop];

        for passed in &crossings[..stop] {
            self.set_dual(passed.row, self.bound_beyond(passed.row));
        }
        self.set_dual(row, 0.0);
        if let Slot::Row(freed) = self.basis.slots[next.slot] {
            self.rates[freed] = next.sign;
            self.set_dual(freed, self.bound_beyond(freed));
        }
        match &mut self.leans {
            Some(leans) if degenerate && distance > 0.0 => {
                add_scaled(leans, -distance, &self.rates);
                leans[row] = 0.0;
            }
            _ => self.leans = None,
        }
        if !degenerate {
            self.advance(distance, &edge);
            if next.descent > next.flat {
                let ratio = distance / quadratic_step;
                self.reach = Some(
                    self.reach
                        .map_or(ratio, |old| (old.powi(3) * ratio).powf(0.25)),
                );
            }
        }
        self.residuals[row] = 0.0;
        self.basis.replace(next.slot, row);
        self.crossings = crossings;
        self.pivots += 1;
        true
    }

    /// Collects the crossings up to `horizon` and returns their total gain.
    fn find_crossings(&mut self, horizon: f64, still: f64) -> f64 {
        let mut crossings = std::mem::take(&mut self.crossings);
        crossings.clear();
        let ahead = move |residual: f64, rate: f64| {
            (residual.abs() <= horizon * rate.abs())
                & (residual * rate >= 0.0)
                & (rate.abs() > still)
        };
        for_flagged(&self.residuals, &self.rates, ahead, |row| {
            let gain = self.rates[row] * (self.duals[row] - self.bound_beyond(row));
            if gain > 0.0 {
                crossings.push(Crossing {
                    distance: (self.residuals[row] / self.rates[row]).abs(),
                    gain,
                    row,
                });
            }
        });
        self.crossings = crossings;
        total_gain(&self.crossings)
    }

    /// A row's dual once the fit has moved past it.
    #[inline]
    fn bound_beyond(&self, row: usize) -> f64 {
        let (lower, upper) = (self.program.lower[row], self.program.upper[row]);
        if self.rates[row] > 0.0 { lower } else { upper }
    }

    fn set_dual(&mut self, row: usize, dual: f64) {
        let change = dual - std::mem::replace(&mut self.duals[row], dual);
        self.program.add_row(row, change, &mut self.pull);
    }

    fn advance(&mut self, distance: f64, edge: &[f64]) {
        add_scaled(&mut self.coef, distance, edge);
        self.peak_size = self.peak_size.max(self.size());
        let tie = self.tie();
        vectorized!(
            for (residual, rate) in self.residuals.iter_mut().zip(&self.rates) {
                let moved = *residual - distance * rate;
                *residual = if moved.abs() <= tie { 0.0 } else { moved };
            }
        );
    }

    /// Infinitesimal residuals on the side where each dual stands, none for one between its bounds.
    fn draw_leans(&self) -> Vec<f64> {
        let mut leans: Vec<f64> = (0..self.duals.len())
            .map(|row| {
                let above = f64::from(self.duals[row] >= self.program.upper[row]);
                let below = f64::from(self.duals[row] <= self.program.lower[row]);
                (above - below) * (1e-3 + hash::uniform((self.pivots << 32 | row) as u64))
            })
            .collect();
        for (_, row) in self.basis.rows() {
            leans[row] = 0.0;
        }
        leans
    }

    fn into_point(mut self, mut duals: Vec<f64>) -> Point {
        for (slot, row) in self.basis.rows() {
            self.program.add_row(row, duals[slot], &mut self.pull);
        }
        add_scaled(&mut duals, 1.0, &self.basis.duals(&self.pull));
        for (slot, row) in self.basis.rows() {
            self.duals[row] = duals[slot].clamp(self.program.lower[row], self.program.upper[row]);
        }
        let first_unit = self.program.design.rows();
        for (unit, &column) in self.program.unit_columns.iter().enumerate() {
            if self.residuals[first_unit + unit] == 0.0 {
                self.coef[column] = 0.0;
            }
        }
        let rounding = 1e-2 * self.tie() / self.slack();
        for coef in self.coef.iter_mut().filter(|coef| coef.abs() < rounding) {
            *coef = 0.0;
        }
        Point {
            coef: self.coef,
            duals: self.duals,
        }
    }
}
