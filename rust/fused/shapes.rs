//! Whether an ordinal's effect comes in steps or gradually, and where each of its cuts could lie.
//!
//! A straight line gets cut into groups too. So the groups' BIC is compared with that of polynomials in the
//! levels, with the other terms as they were chosen. All deviances are the unmerged fit's quadratic.
//!
//! The polynomials are in the levels' places, and also in their values or the bins' means. A curve
//! to which one jump would add more than a step's price is not called gradual.

use faer::{Mat, Scale};
use serde::Serialize;

use crate::Result;
use crate::error::possible;
use crate::inference::estimates::Restricted;
use crate::numeric::factor::inverse_on;
use crate::numeric::linalg::{dot, some_rows, submatrix};
use crate::numeric::tails::chi_squared_tail;
use crate::select::submodel::Submodel;
use crate::settings::{Role, Settings};

const HIGHEST_DEGREE: usize = 4;
/// Hansen's 95% value for the deviance of a threshold.
const THRESHOLD_RANGE: f64 = 7.35;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[rustfmt::skip]
pub enum Verdict { Steps, Gradual, Unclear, None }

#[derive(Serialize)]
pub struct Shape {
    pub term: usize,
    pub verdict: Verdict,
    /// Neither the groups nor the curve fit better than no effect at all, at the 5% level.
    pub is_faint: bool,
    /// By level, the best polynomial less its value at the first; empty if there is none.
    pub curve: Vec<f64>,
    /// Each selected step among its term's, with the first and the last that could take its place.
    pub ranges: Vec<[usize; 3]>,
}

/// The deviance as a quadratic in one term's steps.
struct Profile {
    information: Mat<f64>,
    scores: Mat<f64>,
}

/// The best fit along some directions.
struct Fitted {
    coef: Mat<f64>,
    /// The fall in deviance from no effect.
    gain: f64,
    /// What each single step would add to that.
    further: Vec<f64>,
}

impl Profile {
    /// Of the columns at the places `own`, with those at `others` free.
    fn of(all: &Restricted, own: &[usize], others: &[usize]) -> Result<Self> {
        let overlap = Mat::from_fn(own.len(), others.len(), |i, j| {
            all.information[(own[i], others[j])]
        });
        let explained = &overlap * inverse_on(&all.information, others)?;
        let information = submatrix(&all.information, own) - &explained * overlap.transpose();
        let scores = some_rows(all.scores.as_ref(), own)
            - explained * some_rows(all.scores.as_ref(), others);
        // The information is known up to a factor. This one lets a step of pure noise gain 1 on
        // average, under any design.
        let steps = inverse_on(&information, &Vec::from_iter(0..own.len()))? * &scores;
        let noise = (1..scores.ncols()).map(|k| dot(scores.col_as_slice(k), steps.col_as_slice(k)));
        let scale = Scale(own.len() as f64 / noise.sum::<f64>());
        Ok(Self {
            information: information * scale,
            scores: scores.get(.., ..1) * scale,
        })
    }

    fn along(&self, directions: &Mat<f64>) -> Result<Fitted> {
        let overlap = &self.information * directions;
        let all = Vec::from_iter(0..directions.ncols());
        let inverse = inverse_on(&(directions.transpose() * &overlap), &all)?;
        let coef = &inverse * (directions.transpose() * &self.scores);
        let (left, explained) = (&self.scores - &overlap * &coef, &overlap * inverse);
        let further = |j: usize| {
            let information =
                self.information[(j, j)] - explained.row(j) * overlap.row(j).transpose();
            match information > 1e-9 * self.information[(j, j)] {
                true => left[(j, 0)].powi(2) / information,
                false => 0.0,
            }
        };
        Ok(Fitted {
            gain: (directions * &coef).col(0).transpose() * self.scores.col(0),
            further: (0..left.nrows()).map(further).collect(),
            coef,
        })
    }

    fn with_steps(&self, places: &[usize]) -> Result<Fitted> {
        self.along(&Mat::from_fn(self.scores.nrows(), places.len(), |i, k| {
            f64::from(i == places[k])
        }))
    }

    /// The first and the last place between its `kept` neighbours where `step` would fit about as
    /// well as it does at best.
    fn range_of(&self, step: usize, kept: &[usize]) -> Result<[usize; 2]> {
        let others: Vec<usize> = kept.iter().copied().filter(|&x| x != step).collect();
        let gains = self.with_steps(&others)?.further;
        let start = others.iter().rfind(|&&x| x < step).map_or(0, |x| x + 1);
        let end = others
            .iter()
            .find(|&&x| x > step)
            .map_or(gains.len(), |&x| x);
        let most = gains[start..end].iter().copied().fold(0.0, f64::max);
        let is_near = |&at: &usize| at == step || most - gains[at] <= THRESHOLD_RANGE;
        Ok([(start..end).find(is_near), (start..end).rfind(is_near)].map(|x| x.unwrap_or(step)))
    }
}

/// A polynomial, with its criterion and the most that one jump would add to it.
struct Curve {
    values: Vec<f64>,
    criterion: f64,
    jump: f64,
    is_faint: bool,
}

/// One for each ordinal. `numberings` has, by term, one or more ways to number its levels.
pub fn shapes(
    merged: &Submodel,
    numberings: &[Vec<Vec<f64>>],
    settings: &Settings,
) -> Result<Vec<Shape>> {
    let is_compared = |&at: &usize| {
        let column = merged.columns[at];
        column.has_error && (column.factor > 0.0 || column.role == Role::Ordinal)
    };
    let compared = (0..merged.columns.len()).filter(is_compared).collect();
    let all = merged.estimates.without(compared)?;
    let of_term = |term: usize| {
        let own = merged.places(&all, term);
        let columns = || merged.columns.iter().filter(|column| column.term == term);
        let without_verdict = |verdict| Shape {
            term,
            verdict,
            is_faint: false,
            curve: Vec::new(),
            ranges: Vec::new(),
        };
        if !columns().any(|column| merged.kept[column.source]) {
            return Ok(without_verdict(Verdict::None));
        }
        let found = match own.len() == columns().count() {
            true => possible(shape(merged, &all, &own, &numberings[term], settings))?,
            false => None,
        };
        Ok(found.unwrap_or_else(|| without_verdict(Verdict::Unclear)))
    };
    let ordinals = (0..numberings.len()).filter(|&term| settings.role(term) == Role::Ordinal);
    ordinals.map(of_term).collect()
}

/// `all` lacks every column that is compared, and `own` are the places of one ordinal's there.
fn shape(
    merged: &Submodel,
    all: &Restricted,
    own: &[usize],
    numberings: &[Vec<f64>],
    settings: &Settings,
) -> Result<Shape> {
    let is_other = |place: &usize| !own.contains(place) && merged.is_kept(all.absent[*place]);
    let others: Vec<usize> = (0..all.absent.len()).filter(is_other).collect();
    let profile = Profile::of(all, own, &others)?;
    let column = |j: usize| merged.columns[all.absent[own[j]]];
    let kept: Vec<usize> = (0..own.len())
        .filter(|&j| merged.kept[column(j).source])
        .collect();
    let selected = || kept.iter().copied().filter(|&j| column(j).factor > 0.0);
    let (price, search) = (merged.size.max(2.0).ln(), (own.len() as f64).ln());
    let gain = profile.with_steps(&kept)?.gain;
    let criterion = kept.len() as f64 * price + selected().count() as f64 * search - gain;

    // The levels that the unmerged fit tells apart.
    let levels: Vec<usize> = std::iter::once(0)
        .chain((0..own.len()).map(|j| column(j).step + 1))
        .collect();
    let mut curves = Vec::new();
    for numbers in numberings.iter().filter(|_| levels.len() >= 4) {
        for degree in 1..=HIGHEST_DEGREE.min(own.len() / 2) {
            curves.extend(possible(polynomial(
                &profile, numbers, &levels, degree, price,
            ))?);
        }
    }
    let best = curves
        .into_iter()
        .min_by(|a, b| a.criterion.total_cmp(&b.criterion));
    let margin = settings.tuning.verdict_margin;
    let is_faint = is_chance(gain, kept.len()) && best.iter().all(|curve| curve.is_faint);
    let verdict = match &best {
        _ if is_faint => Verdict::Unclear,
        Some(curve) if curve.criterion - criterion > margin => Verdict::Steps,
        // A slope with a real jump in it is neither.
        Some(curve) if criterion - curve.criterion > margin && curve.jump < price + search => {
            Verdict::Gradual
        }
        _ => Verdict::Unclear,
    };

    let mut ranges = Vec::new();
    for j in selected().filter(|_| verdict != Verdict::Gradual) {
        let [first, last] = profile.range_of(j, &kept)?;
        // The steps around a thin level are not in the unmerged fit, and nothing rules them out.
        let latest = levels.get(last + 2).unwrap_or(&numberings[0].len()) - 2;
        ranges.push([column(j).step, levels[first], latest]);
    }
    Ok(Shape {
        term: column(0).term,
        verdict,
        is_faint,
        curve: best.map_or_else(Vec::new, |curve| curve.values),
        ranges,
    })
}

/// The best polynomial of a `degree` in the `numbers` of the levels, of which the fit has `levels`.
fn polynomial(
    profile: &Profile,
    numbers: &[f64],
    levels: &[usize],
    degree: usize,
    price: f64,
) -> Result<Curve> {
    let (low, high) = (numbers[0], numbers[numbers.len() - 1]);
    let power = |level: usize, k: usize| {
        (2.0 * (numbers[level] - low) / (high - low) - 1.0).powi(k as i32 + 1)
    };
    let rises = Mat::from_fn(levels.len() - 1, degree, |j, k| {
        power(levels[j + 1], k) - power(levels[j], k)
    });
    let fitted = profile.along(&rises)?;
    let value = |level: usize| {
        (0..degree)
            .map(|k| fitted.coef[(k, 0)] * (power(level, k) - power(0, k)))
            .sum()
    };
    Ok(Curve {
        values: (0..numbers.len()).map(value).collect(),
        is_faint: is_chance(fitted.gain, degree),
        criterion: degree as f64 * price - fitted.gain,
        jump: fitted.further.iter().copied().fold(0.0, f64::max),
    })
}

fn is_chance(gain: f64, parameters: usize) -> bool {
    chi_squared_tail(gain, parameters as f64) > 0.05
}
