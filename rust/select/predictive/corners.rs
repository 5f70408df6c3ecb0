//! What is settled before the groups are chosen: the corners of pairs, and the direction of trends.
//!
//! A corner is the rows that are on one side of a cut in each of two predictors. Two-way cumulative
//! sums of a shrunken fit's scores give every corner's score test in one pass over the rows.
//!
//! Of T corners tried, one needs a χ² above 2·log T and log T + log N. For prediction the first
//! needs only the former, and `Tuning` has the bar for the others. A score's variance is the larger
//! of the model's and the rows' own, so that outliers make no corner.

use std::ops::Range;

use serde::Serialize;

use super::shrunken::Shrunken;
use crate::Result;
use crate::design::{Side, TermPlan};
use crate::family::cox::{COUNTS, as_counts};
use crate::numeric::linalg::{dot, sum};
use crate::numeric::threads;
use crate::sample::Frame;
use crate::settings::{Role, Settings, TermRules};

const MOST_CORNERS: usize = 100;
/// Of an unordered factor, only this many of the fullest levels can be a corner's side.
const MOST_LEVELS: usize = 128;
/// Each of the four parts into which a corner's sides cut the table needs this many rows.
const LEAST_ROWS: f64 = 5.0;

#[derive(Clone, Serialize)]
pub struct Corner {
    pub sides: [Side; 2],
    /// Its effect must have this sign, or a monotone predictor would not be so. 0 leaves it free.
    pub sign: i8,
}

#[derive(Serialize)]
pub struct Explored {
    /// By term, with those that follow their trend settled.
    pub signs: Vec<i8>,
    pub corners: Vec<Corner>,
}

impl Explored {
    pub fn in_frame(&self, frame: &Frame) -> Result<Frame> {
        let mut frame = frame.clone();
        if !self.corners.is_empty() {
            (frame.table.terms).extend(self.corners.iter().map(|corner| plan_of(corner.sides)));
            frame.sample.design = frame.table.design()?;
        }
        Ok(frame)
    }

    pub fn in_settings(&self, settings: &Settings) -> Settings {
        let mut settings = settings.clone();
        (settings.terms.iter_mut().zip(&self.signs)).for_each(|(rules, &sign)| rules.sign = sign);
        settings
            .terms
            .extend(self.corners.iter().map(|corner| TermRules {
                role: Role::Optional,
                sign: corner.sign,
                ..TermRules::default()
            }));
        settings
    }
}

fn plan_of(sides: [Side; 2]) -> TermPlan {
    TermPlan {
        corner: Some(sides),
        ..TermPlan::default()
    }
}

/// `pairs` are of terms, each of which is one factor.
pub fn explore(frame: &Frame, settings: &Settings) -> Result<Explored> {
    let mut signs: Vec<i8> = settings.terms.iter().map(|rules| rules.sign).collect();
    let mut corners: Vec<Corner> = Vec::new();
    if settings.pairs.is_empty() && !settings.terms.iter().any(|rules| rules.follows_trend) {
        return Ok(Explored { signs, corners });
    }
    if settings.family.is_cox() {
        return explore_counts(frame, settings);
    }
    let mut fit = Shrunken::fit(frame, settings)?;
    for factor in (fit.factors.iter()).filter(|factor| settings.terms[factor.term].follows_trend) {
        let places: Vec<f64> = (0..factor.weights.len())
            .map(|place| place as f64)
            .collect();
        let middle = dot(&places, &factor.weights) / sum(&factor.weights);
        let contrast = places
            .iter()
            .zip(&factor.weights)
            .map(|(x, w)| w * (x - middle));
        let trend = dot(
            &contrast.collect::<Vec<_>>(),
            &fit.coef[factor.columns.clone()],
        );
        signs[factor.term] = if trend < 0.0 { -1 } else { 1 };
    }
    let is_paired = |term: usize| settings.pairs.iter().any(|pair| pair.contains(&term));
    let axis = |term: usize| is_paired(term).then(|| Axis::of(&fit, term, signs[term]));
    let axes: Vec<Option<Axis>> = (0..signs.len()).map(axis).collect();
    while corners.len() < MOST_CORNERS && !settings.pairs.is_empty() {
        let mut found = strongest(&fit, &axes, settings, corners.is_empty())?;
        found.retain(|new| corners.iter().all(|known| known.sides != new.sides));
        if found.is_empty() {
            break;
        }
        let mut table = fit.table.clone();
        table
            .terms
            .extend(found.iter().map(|corner| plan_of(corner.sides)));
        fit.extend(table)?;
        corners.extend(found);
    }
    Ok(Explored { signs, corners })
}

/// Shrinking needs a loss that is a sum over rows, so Cox's model is explored [`as_counts`].
fn explore_counts(frame: &Frame, settings: &Settings) -> Result<Explored> {
    let mut shifted = settings.clone();
    shifted.family = COUNTS;
    shifted.terms.insert(0, TermRules::default());
    (shifted.pairs.iter_mut().flatten()).for_each(|term| *term += 1);
    let mut found = explore(&as_counts(frame)?, &shifted)?;
    found.signs.remove(0);
    Ok(found)
}

/// The best corner of each pair that clears the bar, as far as they share no predictor.
fn strongest(
    fit: &Shrunken,
    axes: &[Option<Axis>],
    settings: &Settings,
    is_first: bool,
) -> Result<Vec<Corner>> {
    let (sample, rows) = (&fit.sample, &fit.rows);
    let sums = |row: usize| {
        let (score, squares) = (rows.scores[row], rows.squared_score(sample, row));
        [
            score,
            rows.weights[row],
            squares,
            sample.sampling.copies(row),
        ]
    };
    let by_row: Vec<Sums> = (0..sample.rows()).map(sums).collect();
    let least_rows = LEAST_ROWS.max(settings.min_rows);
    let each = threads::map(
        &settings.pairs,
        sample.rows() * settings.pairs.len() * 10,
        |pair| {
            threads::checkpoint()?;
            let [a, b] = pair.map(|term| axes[term].as_ref().expect("it is paired"));
            let dispersions = pair
                .iter()
                .filter_map(|&term| Some(fit.factor(term)?.dispersion));
            let design_effect = dispersions.fold(fit.dispersion, f64::max) / fit.dispersion;
            let crossed = Crossed::new(a, b, &by_row, fit.dispersion, least_rows);
            let (tried, best) = crossed.best_cuts();
            let corner = |(statistic, cuts): (f64, _)| {
                Some((statistic / design_effect, crossed.simplest(cuts, fit)?))
            };
            Ok((tried, best.and_then(corner)))
        },
    );
    let each: Vec<_> = each.into_iter().collect::<Result<_>>()?;
    let search = (each.iter().map(|pair| pair.0).sum::<usize>() as f64).ln();
    let mut found: Vec<(f64, Corner)> = each.into_iter().filter_map(|pair| pair.1).collect();
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    // The first corner must be beyond chance. A table that has one has more, and weaker ones are
    // then worth their noise to a prediction, the more so the fewer its rows.
    let rows = sample.total_weight().ln();
    let bar = match settings.is_predictive() {
        true if is_first => 2.0 * search,
        true => (2.0 * (search - settings.tuning.alike_corners.ln()))
            .max(settings.tuning.corner_price * rows),
        false => search + search.max(rows),
    };
    // A far weaker corner may only be an echo of the strongest, so it waits for the next round.
    let bar = found.first().map_or(bar, |best| bar.max(best.0 / 3.0));
    let mut corners: Vec<Corner> = Vec::new();
    for (_, corner) in found.into_iter().take_while(|found| found.0 > bar) {
        let used = || corners.iter().flat_map(|taken| taken.sides);
        if !used().any(|side| {
            corner
                .sides
                .iter()
                .any(|new| new.predictor == side.predictor)
        }) {
            corners.push(corner);
        }
    }
    Ok(corners)
}

/// A predictor's levels as the *slots* of a cross-table, and the ways to cut those.
struct Axis {
    term: usize,
    slot_of_row: Vec<u16>,
    slots: usize,
    /// Per cut, the side above it and perhaps that below. An unordered level is a side by itself.
    cuts: Vec<Vec<Part>>,
}

struct Part {
    slots: Range<usize>,
    side: Side,
    /// The sign that a monotone predictor allows an effect on this side, or 0.
    sign: i8,
}

impl Axis {
    fn of(fit: &Shrunken, term: usize, sign: i8) -> Self {
        let predictor = fit.table.factor_of(term).expect("a pair is of factors");
        let (mut slot_of_row, levels) =
            (fit.table.all_codes(predictor), fit.table.levels(predictor));
        let mut rows =
            vec![0.0; levels.max(slot_of_row.iter().max().map_or(0, |&x| x as usize + 1))];
        (slot_of_row.iter().zip(0..))
            .for_each(|(&code, row)| rows[code as usize] += fit.sample.weight(row));
        let part = |slots: Range<usize>, codes: Range<usize>, sign: i8| Part {
            side: Side {
                predictor,
                start: codes.start as u16,
                stop: codes.end as u16,
            },
            slots,
            sign,
        };
        let on_scale = if fit.table.terms[term].steps {
            levels
        } else {
            0
        };
        let mut unordered = Vec::from_iter(on_scale..rows.len());
        unordered.sort_by(|&a, &b| rows[b].total_cmp(&rows[a]));
        unordered.truncate(MOST_LEVELS);
        let others = on_scale + unordered.len();
        let mut slot_of_code: Vec<usize> = (0..rows.len())
            .map(|x| if x < on_scale { x } else { others })
            .collect();
        let both_sides = |cut: usize| {
            vec![
                part(cut..on_scale, cut..on_scale, sign),
                part(0..cut, 0..cut, -sign),
            ]
        };
        let mut cuts: Vec<Vec<Part>> = (1..on_scale).map(both_sides).collect();
        for (&code, slot) in unordered.iter().zip(on_scale..) {
            slot_of_code[code] = slot;
            cuts.push(vec![part(slot..slot + 1, code..code + 1, 0)]);
        }
        (slot_of_row.iter_mut()).for_each(|code| *code = slot_of_code[*code as usize] as u16);
        // Two unordered levels are the two sides of one cut.
        if on_scale == 0 && cuts.len() == 2 {
            cuts = vec![cuts.into_iter().flatten().collect()];
        }
        Self {
            term,
            slot_of_row,
            slots: others + 1,
            cuts,
        }
    }

    /// How far the main effect on a side lies above that on the rest, and the side's share of the
    /// information. A level off the scale has no part in that effect.
    fn step(&self, part: &Part, fit: &Shrunken) -> (f64, f64) {
        let Some(factor) = fit.factor(self.term) else {
            return (0.0, 0.0);
        };
        let (effects, weights) = (&fit.coef[factor.columns.clone()], &factor.weights);
        let [start, stop] = [part.side.start, part.side.stop].map(|x| weights.len().min(x.into()));
        let (inside, total) = (sum(&weights[start..stop]), sum(weights));
        // Along an order only the levels near the cut count, since other steps may lie farther out.
        let reach = match factor.prior.is_ordered() {
            true => inside.min(total - inside) / 2.0,
            false => f64::INFINITY,
        };
        let mean_of = |levels: Vec<usize>| {
            let (mut weight, mut effect) = (0.0, 0.0);
            for level in levels {
                let own = weights[level].min(reach - weight);
                (weight, effect) = (weight + own, effect + own * effects[level]);
            }
            effect / weight
        };
        let side = match start {
            0 => (0..stop).rev().collect(),
            _ => (start..stop).collect(),
        };
        let step = mean_of(side) - mean_of((0..start).rev().chain(stop..weights.len()).collect());
        (if step.is_finite() { step } else { 0.0 }, inside / total)
    }
}

/// Over some rows: their scores, their information, their squared scores, and their number.
type Sums = [f64; 4];

fn plus(a: Sums, b: Sums) -> Sums {
    std::array::from_fn(|k| a[k] + b[k])
}

fn minus(a: Sums, b: Sums) -> Sums {
    std::array::from_fn(|k| a[k] - b[k])
}

/// One cut of each of two predictors, as its sides.
type Cuts<'a> = [&'a [Part]; 2];

/// The cross-table of two predictors. Each entry sums the slots before it on both axes.
struct Crossed<'a> {
    axes: [&'a Axis; 2],
    cumulative: Vec<Sums>,
    dispersion: f64,
    least_rows: f64,
}

impl<'a> Crossed<'a> {
    fn new(a: &'a Axis, b: &'a Axis, by_row: &[Sums], dispersion: f64, least_rows: f64) -> Self {
        let width = b.slots + 1;
        let mut cumulative = vec![[0.0; 4]; (a.slots + 1) * width];
        for ((&i, &j), &sums) in a.slot_of_row.iter().zip(&b.slot_of_row).zip(by_row) {
            let cell = &mut cumulative[(i as usize + 1) * width + j as usize + 1];
            *cell = plus(*cell, sums);
        }
        for line in (width..cumulative.len()).step_by(width) {
            let mut along = [0.0; 4];
            for cell in line..line + width {
                along = plus(along, cumulative[cell]);
                cumulative[cell] = plus(along, cumulative[cell - width]);
            }
        }
        Self {
            axes: [a, b],
            cumulative,
            dispersion,
            least_rows,
        }
    }

    fn within(&self, a: &Range<usize>, b: &Range<usize>) -> Sums {
        let before = |i: usize, j: usize| self.cumulative[i * (self.axes[1].slots + 1) + j];
        let up_to = |i: usize| minus(before(i, b.end), before(i, b.start));
        minus(up_to(a.end), up_to(a.start))
    }

    /// The score test of a corner beside a main effect of each of its sides, as its contrast and
    /// that contrast's χ². `None` if one of the four parts has too few rows.
    fn test(&self, [a, b]: [&Part; 2]) -> Option<(f64, f64)> {
        let [all_a, all_b] = self.axes.map(|axis| 0..axis.slots);
        let both = self.within(&a.slots, &b.slots);
        let only_a = minus(self.within(&a.slots, &all_b), both);
        let only_b = minus(self.within(&all_a, &b.slots), both);
        let neither = minus(
            self.within(&all_a, &all_b),
            plus(both, plus(only_a, only_b)),
        );
        let (mut contrast, mut variance) = (0.0, 0.0);
        for (sign, [score, weight, squares, rows]) in
            [(1.0, both), (-1.0, only_a), (-1.0, only_b), (1.0, neither)]
        {
            if rows < self.least_rows || weight <= 0.0 {
                return None;
            }
            // The rows' own squares keep a few outliers, or rare events, from making a corner.
            let inverse = 1.0 / weight;
            contrast += sign * score * inverse;
            variance += (self.dispersion * weight).max(squares) * inverse * inverse;
        }
        Some((contrast, contrast * contrast / variance))
    }

    /// The quadrants of two cuts that leave a monotone predictor so, each with its contrast.
    fn quadrants(&self, [a, b]: Cuts<'a>) -> impl Iterator<Item = ([&'a Part; 2], f64)> {
        let all = a.iter().flat_map(move |a| b.iter().map(move |b| [a, b]));
        all.filter_map(|parts| {
            let (contrast, _) = self.test(parts)?;
            let obeys = |part: &&Part| contrast * f64::from(part.sign) >= 0.0;
            parts.iter().all(obeys).then_some((parts, contrast))
        })
    }

    /// How many pairs of cuts were tried, and the best one with its χ².
    fn best_cuts(&self) -> (usize, Option<(f64, Cuts<'a>)>) {
        let (mut tried, mut best) = (0, None);
        for a in &self.axes[0].cuts {
            for b in &self.axes[1].cuts {
                let Some((_, statistic)) = self.test([&a[0], &b[0]]) else {
                    continue;
                };
                tried += 1;
                let is_better = statistic > best.map_or(0.0, |(most, _)| most);
                if is_better && self.quadrants([a, b]).next().is_some() {
                    best = Some((statistic, [&a[..], &b[..]]));
                }
            }
        }
        (tried, best)
    }

    /// Beside their main effects, any quadrant of two cuts would fit alike. This is the one that
    /// leaves those least to do, and so reads as the rule behind the data.
    fn simplest(&self, cuts: Cuts<'a>, fit: &Shrunken) -> Option<Corner> {
        let left_to_mains = |&(parts, contrast): &([&Part; 2], f64)| {
            let [(step_a, share_a), (step_b, share_b)] =
                [0, 1].map(|k| self.axes[k].step(parts[k], fit));
            (step_a - contrast * share_b).powi(2) * share_a * (1.0 - share_a)
                + (step_b - contrast * share_a).powi(2) * share_b * (1.0 - share_b)
        };
        let simpler = |x: &_, y: &_| left_to_mains(x).total_cmp(&left_to_mains(y));
        self.quadrants(cuts)
            .min_by(simpler)
            .map(|([a, b], _)| Corner {
                sides: [a.side, b.side],
                sign: (a.sign + b.sign).signum(),
            })
    }
}
