//! The range of a new observation, from the outer conditional quantiles.
//!
//! A fit leans toward its own rows: a new one falls below the fit at τ with a chance near τ + (½ −
//! τ)·p/n, so the two fits aim further out. With too few rows in the tails for that, the bounds are
//! the median plus multiples of each row's interquartile gap.

use faer::Mat;
use serde::Serialize;

use super::gaps::{FLOOR, Gaps, difference};
use super::{Inference, snapped_residuals, solver};
use crate::Result;
use crate::error::require;
use crate::family::sparsity;
use crate::numeric::linalg::add_scaled;
use crate::numeric::quantile::order_statistics;
use crate::numeric::{array, threads};
use crate::sample::spread;

/// An outer quantile gets a fit of its own with this many rows beyond it per coefficient.
const ROWS_BEYOND: f64 = 1.5;
/// From the median to a quartile.
const QUARTER: f64 = 0.25;

/// Two estimates of the outer quantiles, each as its lower and its upper side.
#[derive(Debug, Clone, Serialize)]
pub struct Band {
    /// Their own fits as two rows, unless there are too few observations for that.
    #[serde(with = "array")]
    pub outer: Option<Mat<f64>>,
    /// Where `x'(X'VX)⁻¹x` exceeds this, those fits rest on too few rows to stand alone.
    pub reach: f64,
    /// The other estimate takes the tails' shape from all rows:
    /// `x'median + stretch · max(x'gap_slopes, gap_floor)^gap_power`.
    #[serde(with = "array")]
    pub median: Vec<f64>,
    #[serde(with = "array")]
    pub gap_slopes: Vec<f64>,
    pub gap_floor: f64,
    pub gap_power: f64,
    pub stretch: [f64; 2],
    /// As in the covariance.
    #[serde(with = "array")]
    pub nonestimable: Mat<f64>,
}

impl Inference {
    /// For each level, the band that holds this share of new observations.
    ///
    /// `None` where the rows are too few for one of them to be expected in each tail.
    pub fn bands(&self, levels: &[f64]) -> Result<Vec<Option<Band>>> {
        require(
            levels.iter().all(|&x| x > 0.0 && x < 1.0),
            "level must lie between 0 and 1",
        )?;
        let sample = &self.sample;
        let size = sample.sampling.effective_size();
        let leverage = self.columns.len() as f64 / size;
        let exact = solver(sample)?;
        let smooth = spread(sample).as_ref().map(solver).transpose()?;
        let smooth = smooth.as_ref().unwrap_or(&exact);

        let median = smooth.fit(0.5, Some(&self.coef))?.coef;
        let thin = self.flag_thin();
        let quartiles = difference(smooth, 0.5, QUARTER, &median)?;
        let gaps = Gaps::shrunken(sample, &quartiles, QUARTER, &thin)?;
        let residuals = snapped_residuals(sample, &median);
        let mut scaled: Vec<(f64, f64)> = (gaps.of_rows(sample, &thin).iter().enumerate())
            .map(|(row, gap)| (residuals[row] / gap, sample.weight(row)))
            .collect();
        let (unit, nonestimable) = (sample.total_weight() / size, self.nonestimable()?);
        let tails: Vec<f64> = levels.iter().map(|level| (1.0 - level) / 2.0).collect();
        let position = |tail: f64| tail * (size + 1.0) - 1.0 + 1e-9;
        let positions = tails
            .iter()
            .flat_map(|&tail| [position(tail), size - 1.0 - position(tail)]);
        let stretches = order_statistics(&mut scaled, &positions.collect::<Vec<_>>(), unit);
        // A new row lies this much further from the fit than a fitted row does.
        scaled.retain(|pair| pair.0 != 0.0);
        let overfit = leverage / 2.0 * sparsity(&mut scaled, 0.5, size).unwrap_or(0.0);
        drop(scaled);

        // A new row falls below the fit at τ with the chance τ + (1/2 − τ)·p/n, not τ. So the outer
        // fits aim further out.
        let aims = |tail: f64| {
            let aim = (tail - leverage / 2.0) / (1.0 - leverage);
            (tail >= ROWS_BEYOND * leverage).then_some([aim, 1.0 - aim])
        };
        // The other estimate is where each fit starts.
        let outer = |tail: f64, stretch: &[f64]| {
            let Some(aims) = aims(tail) else {
                return Ok(None);
            };
            let sides = threads::map_fits(0..2, sample.rows(), |side| {
                let mut start = median.clone();
                add_scaled(&mut start, stretch[side], &gaps.slopes);
                Ok(exact.fit(aims[side], Some(&start))?.coef)
            })?;
            let sides = Mat::from_fn(median.len(), 2, |j, side| sides[side][j]);
            Result::Ok(Some(self.widen_rows(&sides).transpose().to_owned()))
        };

        let band = |(&tail, stretch): (&f64, &[f64])| {
            if position(tail) < 0.0 {
                return Ok(None);
            }
            Ok(Some(Band {
                outer: outer(tail, stretch)?,
                reach: tail / unit,
                median: self.widen(&median),
                gap_slopes: self.widen(&gaps.slopes),
                gap_floor: FLOOR,
                gap_power: gaps.power,
                nonestimable: nonestimable.clone(),
                stretch: [stretch[0] - overfit, stretch[1] + overfit],
            }))
        };
        tails.iter().zip(stretches.chunks(2)).map(band).collect()
    }
}
