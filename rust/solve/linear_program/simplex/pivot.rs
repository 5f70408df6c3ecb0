//! One move along an edge, to the lowest point of the loss. The slope rises at each row that the
//! fit crosses, so that point is a weighted quantile of the distances to the crossings.
//!
//! Rows that tie at zero are given distinct infinitesimal residuals, their *perturbations*. A step
//! of length zero then still lowers the perturbed loss, so the simplex cannot cycle.

use super::Simplex;
use super::basis::Slot;
use super::pricing::Move;
use crate::numeric::hash;
use crate::numeric::linalg::{add_scaled, for_flagged, largest_magnitude};
use crate::numeric::quantile::select_by_weight;
use crate::vectorized;

/// A row that moves by less than this share of an edge's size does not move.
const STILL: f64 = 1e-11;

/// A row whose residual reaches zero along the edge.
#[derive(Debug, Clone, Copy)]
pub struct Crossing {
    distance: f64,
    /// How much the slope of the loss rises there.
    gain: f64,
    row: usize,
}

impl Simplex<'_> {
    /// Makes the move, and puts the row at which it ends in the basis. False if it has no end.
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
        let near = (self.step_ratio).map_or(f64::INFINITY, |step_ratio| {
            4.0 * step_ratio * quadratic_step
        });
        if !([near, 16.0 * near, f64::INFINITY].into_iter())
            .any(|horizon| self.find_crossings(horizon, still) >= needed)
        {
            // A pin must leave the basis, and along a flat edge it may go the other way.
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
            let perturbations = self
                .perturbations
                .take()
                .unwrap_or_else(|| self.draw_perturbations());
            for crossing in &mut crossings {
                crossing.distance =
                    (perturbations[crossing.row] / self.rates[crossing.row]).max(0.0);
            }
            self.perturbations = Some(perturbations);
        }
        let stop = select_by_weight(&mut crossings, needed, |c| (c.distance, c.gain));
        let Crossing { distance, row, .. } = crossings[stop];

        for passed in &crossings[..stop] {
            self.set_dual(passed.row, self.bound_beyond(passed.row));
        }
        self.set_dual(row, 0.0);
        if let Slot::Row(freed) = self.basis.slots[next.slot] {
            self.rates[freed] = next.sign;
            self.set_dual(freed, self.bound_beyond(freed));
        }
        match &mut self.perturbations {
            Some(perturbations) if degenerate && distance > 0.0 => {
                add_scaled(perturbations, -distance, &self.rates);
                perturbations[row] = 0.0;
            }
            _ => self.perturbations = None,
        }
        if !degenerate {
            self.advance(distance, &edge);
            if next.descent > next.flat {
                let ratio = distance / quadratic_step;
                let smoothed = |old: f64| (old.powi(3) * ratio).powf(0.25);
                self.step_ratio = Some(self.step_ratio.map_or(ratio, smoothed));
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
        self.crossings.iter().map(|crossing| crossing.gain).sum()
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

    /// Moves the coefficients and the residuals this far along the edge.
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
    fn draw_perturbations(&self) -> Vec<f64> {
        let mut perturbations: Vec<f64> = (0..self.duals.len())
            .map(|row| {
                let above = f64::from(self.duals[row] >= self.program.upper[row]);
                let below = f64::from(self.duals[row] <= self.program.lower[row]);
                (above - below) * (1e-3 + hash::uniform((self.pivots << 32 | row) as u64))
            })
            .collect();
        for (_, row) in self.basis.rows() {
            perturbations[row] = 0.0;
        }
        perturbations
    }
}
