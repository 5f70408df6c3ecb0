//! Cox's partial likelihood, with Efron's rule for ties, and its two derivatives.
//!
//! A row's *risk* is `exp(η)`. At a time of `d` events of summed weight `W`, let `S` be the weighted
//! sum of the risks of all who are at risk, and `D` that of those with the event. Efron's rule gives
//! the `k`th of those events, from 0, the weight `W/d` and the denominator `S − (k/d)·D`.

use std::sync::{Arc, OnceLock};

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};

use crate::Result;
use crate::design::Design;
use crate::numeric::linalg::add_scaled;
use crate::numeric::threads::{self, checkpoint};
use crate::sample::{Change, RiskSets, Sample};

/// A risk is at least this far above zero, relative to the largest, so that no square overflows.
const LEAST_LOG_RISK: f64 = -300.0;
/// This many numbers are squared in one matrix product.
const BATCH: usize = 1 << 15;

#[derive(Clone)]
pub struct PartialLikelihood {
    pub sample: Sample,
    /// Shifting a column changes nothing, and centred ones lose no digits in the information.
    pub centred: Design,
    /// The same for [`RiskSets::changing`], since rows are read much faster in their own order.
    in_time: Arc<OnceLock<Design>>,
    /// By slot, `d`. A row of frequency weight k is k tied events.
    ties: Arc<Vec<usize>>,
}

/// What one slot adds to the hazard. With `f = k/d` and `x = S − fD`, the sums are over its events.
#[derive(Clone, Copy, Default)]
pub struct Jump {
    /// `W`.
    pub events: f64,
    /// `Σ (W/d)·fʲ/x`, for j = 0 and 1. The first is the rise of the cumulative hazard.
    pub first: [f64; 2],
    /// `Σ (W/d)·fʲ/x²`, for j = 0, 1 and 2.
    pub second: [f64; 3],
    /// How much this slot counts: 1, but see [`Hazards::weighted`].
    pub factor: f64,
}

/// The likelihood's sums at some coefficients.
#[derive(Clone)]
pub struct Hazards {
    pub likelihood: PartialLikelihood,
    /// Minus the log-likelihood, less that of a model which foretells every event.
    pub loss: f64,
    /// By row, `exp(η − shift)`.
    pub risks: Arc<Vec<f64>>,
    pub shift: f64,
    pub jumps: Vec<Jump>,
    /// By slot, its stratum's cumulative hazard for a risk of 1.
    pub cumulative: Vec<f64>,
}

impl PartialLikelihood {
    pub fn new(sample: &Sample) -> Self {
        let sets = sample.risk_sets();
        let ties = |slot: usize| {
            let rows = &sets.changing()[sets.places(slot, Change::Event)];
            let copies = || {
                rows.iter()
                    .map(|&row| sample.sampling.copies(row))
                    .sum::<f64>()
            };
            sample
                .weights()
                .map_or(rows.len(), |_| copies().ceil() as usize)
        };
        Self {
            sample: sample.clone(),
            centred: sample.design.centred(),
            in_time: Arc::default(),
            ties: Arc::new(sets.slots().map(ties).collect()),
        }
    }

    /// Under a replicate's weights. Events stay tied as they were, as in R's `svycoxph`.
    pub fn with_weights(&self, weights: Vec<f64>) -> Self {
        Self {
            sample: self.sample.with_weights(weights),
            ..self.clone()
        }
    }

    /// With other predictors on the same rows.
    pub fn with_design(&self, design: Design) -> Self {
        Self {
            centred: design.centred(),
            in_time: Arc::default(),
            sample: self.sample.with_design(design),
            ties: self.ties.clone(),
        }
    }

    pub fn at(&self, coef: &[f64]) -> Hazards {
        let (sample, sets) = (&self.sample, self.sample.risk_sets());
        let mut risks = sample.design.times(coef);
        (sample.sizes.offset.iter()).for_each(|offset| add_scaled(&mut risks, 1.0, offset));
        let counted = sample.sampling.counted();
        let shift = counted.map(|row| risks[row]).fold(f64::MIN, f64::max);
        let of_events = threads::fill_chunks(&mut risks, 10, |start, chunk| {
            let mut sum = 0.0;
            for (risk, row) in chunk.iter_mut().zip(start..) {
                let linear = (*risk - shift).clamp(LEAST_LOG_RISK, -LEAST_LOG_RISK);
                let events = sample.weight(row) * sample.response[row];
                sum += events * linear;
                // So far out the likelihood is not computed, and no search may stay there.
                if events > 0.0 && linear == LEAST_LOG_RISK {
                    sum = f64::NEG_INFINITY;
                }
                *risk = linear.exp();
            }
            sum
        });
        // By slot, S, D and W. At first S is only its change from the next slot.
        let mut sums = vec![[0.0; 3]; sets.slots().len()];
        for (row, (&risk, &event)) in risks.iter().zip(sample.response.iter()).enumerate() {
            let ([entry, exit], weight) = (sets.span(row), sample.weight(row));
            sums[entry][0] -= weight * risk;
            add_scaled(&mut sums[exit], weight, &[risk, event * risk, event]);
        }
        for slot in sets
            .slots()
            .skip(1)
            .rev()
            .filter(|&x| !sets.opens_stratum(x))
        {
            sums[slot - 1][0] += sums[slot][0];
        }
        let mut jumps = vec![Jump::default(); sums.len()];
        let per_slot = 10 + 10 * sample.rows() / sums.len();
        let of_slots = threads::fill_chunks(&mut jumps, per_slot, |start, chunk| {
            let slots = chunk.iter_mut().zip(start..);
            (slots.map(|(jump, slot)| jump.fill(sums[slot], self.ties[slot]))).sum::<f64>()
        });
        Hazards {
            likelihood: self.clone(),
            loss: of_slots.iter().sum::<f64>() - of_events.iter().sum::<f64>(),
            risks: Arc::new(risks),
            shift,
            cumulative: cumulative(sets, &jumps),
            jumps,
        }
    }
}

impl Jump {
    /// Returns this slot's part of the loss.
    fn fill(&mut self, [at_risk, of_events, events]: [f64; 3], ties: usize) -> f64 {
        (self.events, self.factor) = (events, 1.0);
        // Taking out the late entries can round S below D.
        let (at_risk, each, mut loss) = (at_risk.max(of_events), events / ties as f64, 0.0);
        for share in (0..ties)
            .map(|k| k as f64 / ties as f64)
            .filter(|_| events > 0.0)
        {
            let denominator = at_risk - share * of_events;
            let (rise, square) = (each / denominator, each / denominator / denominator);
            loss += each * (denominator / (events - share * events)).ln();
            add_scaled(&mut self.first, rise, &[1.0, share]);
            add_scaled(&mut self.second, square, &[1.0, share, share * share]);
        }
        loss
    }
}

fn cumulative(sets: &RiskSets, jumps: &[Jump]) -> Vec<f64> {
    let mut total = 0.0;
    let up_to = |(slot, jump): (usize, &Jump)| {
        total = f64::from(!sets.opens_stratum(slot)) * total + jump.factor * jump.first[0];
        total
    };
    jumps.iter().enumerate().map(up_to).collect()
}

impl Hazards {
    pub fn sample(&self) -> &Sample {
        &self.likelihood.sample
    }

    pub fn log_likelihood(&self) -> f64 {
        let of_slot = |(jump, &ties): (&Jump, &usize)| {
            let each = jump.events / ties as f64;
            (1..=ties)
                .map(|left| each * (each * left as f64).ln())
                .sum::<f64>()
        };
        let slots = self.jumps.iter().zip(self.likelihood.ties.iter());
        -self.loss - slots.map(of_slot).sum::<f64>()
    }

    /// With each slot's part of the score and of the information times a factor of 0 or more.
    pub fn weighted(&self, factor: impl Fn(usize) -> f64) -> Self {
        let mut weighted = self.clone();
        (weighted.jumps.iter_mut().zip(0..)).for_each(|(jump, slot)| jump.factor = factor(slot));
        weighted.cumulative = cumulative(self.sample().risk_sets(), &weighted.jumps);
        weighted
    }

    /// A function of each row, its events and the number that the model expects of it.
    pub fn by_row(&self, of_row: impl Fn(usize, f64, f64) -> f64 + Sync) -> Vec<f64> {
        let (sample, sets) = (self.sample(), self.sample().risk_sets());
        let mut values = vec![0.0; sample.rows()];
        threads::fill_chunks(&mut values, 10, |start, chunk| {
            for (value, row) in chunk.iter_mut().zip(start..) {
                let [entry, exit] = sets.span(row);
                let events = sample.response[row] * self.jumps[exit].factor;
                let hazard = self.cumulative[exit] - self.cumulative[entry];
                let expected = self.risks[row] * (hazard - events * self.jumps[exit].first[1]);
                *value = of_row(row, events, expected);
            }
        });
        values
    }

    pub fn score(&self) -> Vec<f64> {
        let sample = self.sample();
        let residuals =
            self.by_row(|row, events, expected| sample.weight(row) * (events - expected));
        self.likelihood.centred.transpose_times(&residuals)
    }

    /// Visits each slot that can have events, the latest first, with `S` and `D` as sums of the risks
    /// times the predictors. Those are in indicator coding.
    pub fn sweep(&self, mut visit: impl FnMut(usize, &[f64], &[f64]) -> Result<()>) -> Result<()> {
        let (sample, sets, in_time) = (
            self.sample(),
            self.sample().risk_sets(),
            &self.likelihood.in_time,
        );
        if in_time.get().is_none() {
            drop(in_time.set(self.likelihood.centred.take(sets.changing())));
        }
        let (design, mut risks) = (in_time.wait(), vec![0.0; sets.changing().len()]);
        threads::fill_chunks(&mut risks, 10, |start, chunk| {
            let rows = chunk.iter_mut().zip(&sets.changing()[start..]);
            rows.for_each(|(risk, &row)| *risk = sample.weight(row) * self.risks[row]);
        });
        // Going back in time, a row leaves at its entry.
        (sets
            .slots()
            .flat_map(|slot| sets.places(slot, Change::Entry)))
        .for_each(|at| risks[at] *= -1.0);
        let [mut at_risk, mut of_events] = [(); 2].map(|()| vec![0.0; design.columns()]);
        for slot in sets.slots().rev() {
            if sets.opens_stratum(slot) {
                at_risk.fill(0.0);
                continue;
            }
            let add = |change: Change, sums: &mut [f64]| {
                let places = sets.places(slot, change);
                design.add_codes_from(places.start, &risks[places], sums);
            };
            of_events.fill(0.0);
            add(Change::Event, &mut of_events);
            add_scaled(&mut at_risk, 1.0, &of_events);
            add(Change::Censoring, &mut at_risk);
            add(Change::Entry, &mut at_risk);
            visit(slot, &at_risk, &of_events)?;
        }
        Ok(())
    }

    /// `X'diag(w·expected)X`, less the sum over events of the squared mean of those at risk.
    pub fn information(&self) -> Result<Mat<f64>> {
        let (sample, design) = (self.sample(), &self.likelihood.centred);
        let gram = || design.gram(Some(&self.by_row(|row, _, x| sample.weight(row) * x)));
        let (squares, gram) = threads::join(10 * sample.rows(), || self.squared_means(), gram);
        let mut information = &gram - squares?;
        // Of a column that is constant within each risk set, only rounding is left.
        for j in 0..design.columns() {
            if information[(j, j)] < 1e-11 * gram[(j, j)] {
                information.row_mut(j).fill(0.0);
                information.col_mut(j).fill(0.0);
            }
        }
        Ok(information)
    }

    fn squared_means(&self) -> Result<Mat<f64>> {
        let (design, size) = (&self.likelihood.centred, self.likelihood.centred.columns());
        let (mut squares, mut waiting) = (Mat::zeros(size, size), Vec::new());
        let mut flush = |waiting: &mut Vec<f64>| {
            (waiting.chunks_mut(size.max(1))).for_each(|sums| design.codes_to_columns(sums));
            let means = MatRef::from_column_major_slice(waiting, size, waiting.len() / size.max(1));
            matmul(
                &mut squares,
                Accum::Add,
                means,
                means.transpose(),
                1.0,
                Par::Seq,
            );
            waiting.clear();
            checkpoint()
        };
        self.sweep(|slot, at_risk, of_events| {
            // The sum over a slot's events is a quadratic in S and D, and so two squares.
            let [plain, cross, square] =
                self.jumps[slot].second.map(|x| x * self.jumps[slot].factor);
            let (root, middle) = (plain.sqrt(), cross / plain.max(f64::MIN_POSITIVE));
            waiting.extend((at_risk.iter().zip(of_events)).map(|(s, d)| root * (s - middle * d)));
            if square > 0.0 {
                let root = (square - middle * cross).max(0.0).sqrt();
                waiting.extend(of_events.iter().map(|d| root * d));
            }
            match waiting.len() < BATCH {
                true => Ok(()),
                false => flush(&mut waiting),
            }
        })?;
        flush(&mut waiting)?;
        Ok(squares)
    }
}
