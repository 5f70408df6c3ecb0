//! The range of a new observation, from the outer conditional quantiles.

use super::gaps::{Gaps, difference};
use super::{Inference, Ranked, snapped_residuals, solver};
use crate::error::require;
use crate::quantile::{sparsity, spread};
use crate::{Result, threads};

/// An outer quantile gets a fit of its own with this many rows beyond it per coefficient.
const ROWS_BEYOND: f64 = 1.5;
/// From the median to a quartile.
const QUARTER: f64 = 0.25;

/// Two estimates of the outer quantiles, each as its lower and its upper side.
#[derive(Debug, Clone)]
pub struct Band {
    /// Their own fits, unless there are too few rows for that.
    pub outer: Option<[Vec<f64>; 2]>,
    /// Where `x'(X'VX)⁻¹x` exceeds this, those fits rest on too few rows to stand alone.
    pub reach: f64,
    /// The other estimate takes the tails' shape from all rows: `x'median + stretch · gap(x)`.
    pub median: Vec<f64>,
    pub gaps: Gaps,
    pub stretch: [f64; 2],
}

impl Inference {
    /// For each level, the band that holds this share of new observations.
    ///
    /// `None` where the rows are too few for one of them to be expected in each tail.
    pub fn bands(&self, levels: &[f64], thin: &[Vec<usize>]) -> Result<Vec<Option<Band>>> {
        require(levels.iter().all(|&x| x > 0.0 && x < 1.0), || {
            "level must lie between 0 and 1".into()
        })?;
        let sample = &self.sample;
        let size = sample.effective_size();
        let leverage = self.columns.len() as f64 / size;
        let exact = solver(sample)?;
        let smooth = spread(sample).as_ref().map(solver).transpose()?;
        let smooth = smooth.as_ref().unwrap_or(&exact);

        let median = smooth.fit(0.5, None)?.coef;
        let thin = self.flag_thin(thin);
        let quartiles = difference(smooth, 0.5, QUARTER, None)?;
        let mut gaps = Gaps::steadied(sample, &quartiles, QUARTER, &thin)?;
        let residuals = snapped_residuals(sample, &median);
        let mut scaled: Vec<(f64, f64)> = (gaps.of_rows(sample, &thin).iter().enumerate())
            .map(|(row, gap)| (residuals[row] / gap, sample.weight(row)))
            .collect();
        gaps.slopes = self.widen(&gaps.slopes);
        let ranked = Ranked::new(scaled.iter().copied());
        let unit = ranked.total() / size;
        // Left out of the fit, a row would lie this much further from it.
        scaled.retain(|pair| pair.0 != 0.0);
        let lean = leverage / 2.0 * sparsity(&mut scaled, 0.5, size).unwrap_or(0.0);

        let band = |level: &f64| {
            let tail = (1.0 - level) / 2.0;
            let position = tail * (size + 1.0) - 1.0 + 1e-9;
            if position < 0.0 {
                return Ok(None);
            }
            // A fit leans toward its own rows: new ones fall below that at τ with the chance
            // τ + (1/2 − τ)·p/n. So the fits aim further out.
            let aim = (tail - leverage / 2.0) / (1.0 - leverage);
            let outer = (tail >= ROWS_BEYOND * leverage)
                .then(|| {
                    threads::map_whole([aim, 1.0 - aim], exact.rows(), |tau| exact.fit(tau, None))
                })
                .transpose()?;
            Ok(Some(Band {
                outer: outer.map(|fits| [0, 1].map(|side| self.widen(&fits[side].coef))),
                reach: tail / unit,
                median: self.widen(&median),
                gaps: gaps.clone(),
                stretch: [
                    ranked.at(position, unit) - lean,
                    ranked.at(size - 1.0 - position, unit) + lean,
                ],
            }))
        };
        levels.iter().map(band).collect()
    }
}
