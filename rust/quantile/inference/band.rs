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
    /// A band that holds the share `level` of new observations.
    pub fn band(&self, level: f64, thin: &[Vec<usize>]) -> Result<Band> {
        let (sample, tail) = (&self.sample, (1.0 - level) / 2.0);
        require(level > 0.0 && level < 1.0, || {
            "level must lie between 0 and 1".into()
        })?;
        let size = sample.effective_size();
        let needed = (1.0 / tail - 1.0 - 1e-9).ceil();
        require(size + 1e-6 >= needed, || {
            format!("at this level it takes {needed} rows to see the tails; ask for a lower level")
        })?;
        let leverage = self.columns.len() as f64 / size;
        let exact = solver(sample)?;
        // A fit leans toward its own rows: new ones fall below that at τ with the chance
        // τ + (1/2 − τ)·p/n (Bai, Mei, Wang and Xiong, 2021). So the fits aim further out.
        let aim = (tail - leverage / 2.0) / (1.0 - leverage);
        let outer = (tail >= ROWS_BEYOND * leverage)
            .then(|| threads::map_whole([aim, 1.0 - aim], |tau| exact.fit(tau, None)))
            .transpose()?;

        let smooth = spread(sample);
        let solver = smooth.as_ref().map_or(Ok(exact), solver)?;
        let median = solver.fit(0.5, Some(&self.coef))?.coef;
        let thin = self.flag_thin(thin);
        let quartiles = difference(&solver, 0.5, QUARTER, &median)?;
        let gaps = Gaps::steadied(sample, &quartiles, QUARTER, &thin)?;
        let residuals = snapped_residuals(sample, &median);
        let mut scaled: Vec<(f64, f64)> = (gaps.of_rows(sample, &thin).iter().enumerate())
            .map(|(row, gap)| (residuals[row] / gap, sample.weight(row)))
            .collect();
        let ranked = Ranked::new(scaled.iter().copied());
        let unit = ranked.total() / size;
        // Left out of the fit, a row would lie this much further from it.
        scaled.retain(|pair| pair.0 != 0.0);
        let lean = leverage / 2.0 * sparsity(&mut scaled, 0.5, size).unwrap_or(0.0);
        let position = (tail * (size + 1.0) - 1.0).max(0.0);
        Ok(Band {
            outer: outer.map(|fits| [0, 1].map(|side| self.widen(&fits[side].coef))),
            reach: tail / unit,
            median: self.widen(&median),
            stretch: [
                ranked.at(position, unit) - lean,
                ranked.at(size - 1.0 - position, unit) + lean,
            ],
            gaps: Gaps {
                slopes: self.widen(&gaps.slopes),
                ..gaps
            },
        })
    }
}
