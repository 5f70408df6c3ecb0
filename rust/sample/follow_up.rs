//! When each row entered and left observation, and so who was at risk at each event.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::slice::ParallelSliceMut;

use crate::Result;
use crate::design::require_finite;
use crate::error::require;
use crate::numeric::linalg::{gather, sum};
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
        let ends = || exits.iter().chain(entries.unwrap_or_default()).copied();
        let mut sorted: Vec<(f64, u32)> = ends().zip(0..).collect();
        sorted.par_sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut distinct: Vec<f64> = sorted.iter().map(|end| end.0).collect();
        distinct.dedup();
        let rounding = SAME_TIME * sum(&distinct).abs() / distinct.len() as f64;
        let (mut times, mut spans) = (vec![0.0], vec![[0; 3]; rows]);
        for run in sorted.chunk_by(|a, b| b.0 - a.0 <= rounding) {
            for at in run.iter().map(|end| end.1 as usize) {
                spans[at % rows][usize::from(at < rows)] = times.len() as u32;
            }
            times.push(run[0].0);
        }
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
    entering: RowsBySlot,
    exiting: RowsBySlot,
}

fn key(stratum: u32, time: u32) -> u64 {
    u64::from(stratum) << 32 | u64::from(time)
}

fn last_slot(slots: &[u64], key: u64) -> usize {
    slots.partition_point(|&slot| slot <= key) - 1
}

impl RiskSets {
    fn new(follow_up: &FollowUp, events: &[f64]) -> Self {
        let of_events = (follow_up.spans.iter().zip(events)).filter(|row| *row.1 > 0.0);
        let mut slots: Vec<u64> = of_events.map(|(span, _)| key(span[2], span[1])).collect();
        slots.extend((0..follow_up.strata).map(|stratum| key(stratum as u32, 0)));
        slots.sort_unstable();
        slots.dedup();
        let mut spans = vec![[0; 2]; follow_up.rows()];
        threads::fill_chunks(&mut spans, 40, |start, chunk| {
            for (span, &[entry, exit, stratum]) in chunk.iter_mut().zip(&follow_up.spans[start..]) {
                *span = [entry, exit].map(|time| last_slot(&slots, key(stratum, time)) as u32);
            }
        });
        let [entering, exiting] = [0, 1].map(|end| RowsBySlot::new(slots.len(), &spans, end));
        Self {
            slots,
            spans,
            entering,
            exiting,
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

    /// The rows that are at risk only after this slot.
    pub fn entering(&self, slot: usize) -> impl Iterator<Item = usize> + Clone {
        self.entering.of(slot)
    }

    /// The rows that are at risk no later than this slot.
    pub fn exiting(&self, slot: usize) -> impl Iterator<Item = usize> + Clone {
        self.exiting.of(slot)
    }
}

#[derive(Debug)]
struct RowsBySlot {
    starts: Vec<u32>,
    rows: Vec<u32>,
}

impl RowsBySlot {
    /// A counting sort by one end of the spans.
    fn new(slots: usize, spans: &[[u32; 2]], end: usize) -> Self {
        let mut starts = vec![0; slots + 1];
        (spans.iter()).for_each(|span| starts[span[end] as usize] += 1);
        (1..=slots).for_each(|slot| starts[slot] += starts[slot - 1]);
        let mut rows = vec![0; spans.len()];
        for (row, span) in spans.iter().enumerate().rev() {
            starts[span[end] as usize] -= 1;
            rows[starts[span[end] as usize] as usize] = row as u32;
        }
        Self { starts, rows }
    }

    fn of(&self, slot: usize) -> impl Iterator<Item = usize> + Clone {
        let places = self.starts[slot] as usize..self.starts[slot + 1] as usize;
        self.rows[places].iter().map(|&row| row as usize)
    }
}
