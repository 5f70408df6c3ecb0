//! When each row entered and left observation, and so who was at risk at each event.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;

use super::Grid;
use crate::Result;
use crate::design::require_finite;
use crate::error::require;
use crate::numeric::linalg::{gather, mean};
use crate::numeric::threads;

/// Times closer than this share of their mean differ only by rounding, as in R's `coxph`.
const SAME_TIME: f64 = 1.490_116_119_384_765_6e-8;

/// A row is at risk after its entry, and up to and including its exit.
#[derive(Debug)]
pub struct FollowUp {
    /// The distinct times, ascending, after a first that stands for "from the start".
    times: Arc<Vec<f64>>,
    /// By row, its entry and its exit as places in `times`, and its baseline stratum.
    spans: Vec<[u32; 3]>,
    pub strata: usize,
    risk_sets: OnceLock<RiskSets>,
}

impl FollowUp {
    pub fn new(entries: Option<&[f64]>, exits: &[f64], strata: Option<&[usize]>) -> Result<Self> {
        let rows = exits.len();
        for times in entries.into_iter().chain([exits]) {
            require_finite(times, rows, "a time")?;
        }
        let has_all = strata.is_none_or(|strata| strata.len() == rows);
        require(has_all, "each row needs one stratum")?;
        let ends = Grid::of(&[exits, entries.unwrap_or_default()].concat());
        let rounding = SAME_TIME * mean(&ends.values, None).abs();
        let (mut times, mut places) = (vec![0.0], Vec::new());
        for run in ends.values.chunk_by(|a, b| b - a <= rounding) {
            places.resize(places.len() + run.len(), times.len() as u32);
            times.push(run[0]);
        }
        let place = |end: usize| {
            ends.rank_of_row
                .get(end)
                .map_or(0, |&rank| places[rank as usize])
        };
        let mut spans: Vec<_> = (0..rows)
            .map(|row| [place(rows + row), place(row), 0])
            .collect();
        for (span, &stratum) in spans.iter_mut().zip(strata.unwrap_or_default()) {
            span[2] = stratum as u32;
        }
        require(
            spans.iter().all(|[entry, exit, _]| entry < exit),
            "An exit differs from its entry only by rounding. Round the times.",
        )?;
        Ok(Self {
            strata: 1 + strata.and_then(|all| all.iter().max()).unwrap_or(&0),
            times: Arc::new(times),
            spans,
            risk_sets: OnceLock::new(),
        })
    }

    pub(super) fn take(&self, rows: &[usize]) -> Self {
        Self {
            times: self.times.clone(),
            spans: gather(&self.spans, rows),
            strata: self.strata,
            risk_sets: OnceLock::new(),
        }
    }

    pub fn rows(&self) -> usize {
        self.spans.len()
    }

    /// A row's entry, exit and stratum, as numbers that are in their order.
    pub fn span(&self, row: usize) -> [u32; 3] {
        self.spans[row]
    }

    pub fn stratum(&self, row: usize) -> usize {
        self.spans[row][2] as usize
    }

    pub fn exit(&self, row: usize) -> f64 {
        self.times[self.spans[row][1] as usize]
    }

    pub fn time_at_risk(&self, row: usize) -> f64 {
        self.exit(row) - self.times[self.spans[row][0] as usize]
    }

    /// `events` is 1 for each row that exits by an event. It must be the same in every call.
    pub fn risk_sets(&self, events: &[f64]) -> &RiskSets {
        // Not `get_or_init`, for the reason that `model::cached` gives.
        if self.risk_sets.get().is_none() {
            drop(self.risk_sets.set(RiskSets::new(self, events)));
        }
        self.risk_sets.wait()
    }

    /// The slot of a stratum's last event up to and including `time`.
    pub fn slot_at(&self, sets: &RiskSets, stratum: usize, time: f64) -> usize {
        let passed = self.times[1..].partition_point(|&known| known <= time * (1.0 + SAME_TIME));
        last_slot(&sets.slots, key(stratum as u32, passed as u32))
    }
}

/// A *slot* is one stratum's time of one or more events. Slots run by stratum and then by time, and
/// each stratum opens with one that has no events.
#[derive(Debug)]
pub struct RiskSets {
    slots: Vec<u64>,
    /// By row, the last slot up to its entry and that up to its exit. It is at risk in between.
    spans: Vec<[u32; 2]>,
    /// The rows, slot by slot and within that by their [`Change`], and where each such run starts.
    changing: Vec<usize>,
    starts: Vec<u32>,
}

/// What happens to a row from one slot's time up to the next.
#[derive(Clone, Copy)]
#[rustfmt::skip]
pub enum Change { Censoring, Event, Entry }

fn key(stratum: u32, time: u32) -> u64 {
    u64::from(stratum) << 32 | u64::from(time)
}

fn last_slot(slots: &[u64], key: u64) -> usize {
    slots.partition_point(|&slot| slot <= key) - 1
}

impl RiskSets {
    fn new(follow_up: &FollowUp, events: &[f64]) -> Self {
        let of_events = (follow_up.spans.iter().zip(events)).filter(|row| *row.1 > 0.0);
        let slots = of_events.map(|(span, _)| key(span[2], span[1]));
        let opening = (0..follow_up.strata).map(|stratum| key(stratum as u32, 0));
        let mut slots = Vec::from_iter(FxHashSet::from_iter(slots.chain(opening)));
        slots.sort_unstable();
        let mut spans = vec![[0; 2]; follow_up.rows()];
        threads::fill_chunks(&mut spans, 40, |start, chunk| {
            for (span, &[entry, exit, stratum]) in chunk.iter_mut().zip(&follow_up.spans[start..]) {
                *span = [entry, exit].map(|time| match key(stratum, time) {
                    0 => 0,
                    key => last_slot(&slots, key) as u32,
                });
            }
        });
        // A counting sort. Nothing comes before the first slot, so its entries are left out.
        let runs = || {
            let exits = (spans.iter().zip(events)).map(|(span, &event)| 3 * span[1] + event as u32);
            let entries = spans
                .iter()
                .map(|span| 3 * span[0] + Change::Entry as u32)
                .enumerate();
            exits
                .enumerate()
                .chain(entries.filter(|entry| entry.1 >= 3))
        };
        let mut starts = vec![0; 3 * slots.len() + 2];
        runs().for_each(|(_, run)| starts[run as usize + 2] += 1);
        (1..starts.len()).for_each(|run| starts[run] += starts[run - 1]);
        let mut changing = vec![0; starts[starts.len() - 1] as usize];
        runs().for_each(|(row, run)| {
            changing[starts[run as usize + 1] as usize] = row;
            starts[run as usize + 1] += 1;
        });
        Self {
            slots,
            spans,
            changing,
            starts,
        }
    }

    pub fn slots(&self) -> Range<usize> {
        0..self.slots.len()
    }

    pub fn opens_stratum(&self, slot: usize) -> bool {
        self.slots[slot] as u32 == 0
    }

    pub fn stratum(&self, slot: usize) -> usize {
        (self.slots[slot] >> 32) as usize
    }

    /// The place of a slot's time among all times.
    pub fn time(&self, slot: usize) -> u32 {
        self.slots[slot] as u32
    }

    #[inline]
    pub fn span(&self, row: usize) -> [usize; 2] {
        self.spans[row].map(|slot| slot as usize)
    }

    /// Every row at its exit, and again at its entry, in the order of the slots.
    pub fn changing(&self) -> &[usize] {
        &self.changing
    }

    /// The places among [`Self::changing`] of the rows with this change.
    #[inline]
    pub fn places(&self, slot: usize, change: Change) -> Range<usize> {
        let run = 3 * slot + change as usize;
        self.starts[run] as usize..self.starts[run + 1] as usize
    }
}
