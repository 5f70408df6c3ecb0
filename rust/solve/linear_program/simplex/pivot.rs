//! One move along an edge, past as many rows as lower the loss.
//!
//! Rows that tie at zero are given distinct infinitesimal residuals, their *leans*. A step of length
//! zero then still lowers the perturbed loss, so the simplex cannot cycle.

use super::Simplex;
use super::basis::Slot;
use super::line_search::{self, Crossing, total_gain};
use super::pricing::Move;
use crate::numeric::hash;
use crate::numeric::linalg::{add_scaled, for_flagged, largest_magnitude};
use crate::vectorized;

/// A row that moves by less than this share of an edge's size does not move.
const STILL: f64 = 1e-11;

impl Simplex<'_> {
    /// Makes the move. Returns false if nothing stops it.
    pub(super) fn pivot(&mut self, next: &Move) -> bool {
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
        self.program.add_row(row, change, &mut self.score);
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
}
