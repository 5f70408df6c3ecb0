//! The first fit, which gives the adaptive weights and the scale of the noise.

use super::data::{Data, Part};
use crate::Result;
use crate::numeric::factor::aliased_columns;
use crate::numeric::linalg::submatrix;
use crate::solve::Estimate;

pub struct Pilot {
    pub estimate: Estimate,
    /// The unmerged model was not identified.
    pub penalized: bool,
    /// That was for want of rows.
    pub scarce: bool,
}

impl Pilot {
    /// A `start` near it saves time.
    pub fn fit(data: &Data, start: Option<&[f64]>) -> Result<Self> {
        let tuning = &data.settings.tuning;
        let used: Vec<usize> = (0..data.columns())
            .filter(|&j| data.parts[j] != Part::Excluded)
            .collect();
        let scarce = data.observations < tuning.rows_per_column * used.len() as f64;
        let price = if scarce {
            tuning.scarce_price
        } else if aliased_columns(&submatrix(&data.gram, &used))?.contains(&true) {
            tuning.collinear_price
        } else {
            0.0
        };
        let mut estimate = match price {
            0.0 => data.loss.minimize(&data.costs(|_| 0.0), start)?,
            _ => with_price(data, price)?,
        };
        let diverges = !scarce && data.loss.diverges(&estimate);
        if diverges {
            estimate = with_price(data, tuning.diverging_price)?;
        }
        Ok(Self {
            estimate,
            penalized: price > 0.0 || diverges,
            scarce,
        })
    }
}

fn with_price(data: &Data, price: f64) -> Result<Estimate> {
    let null = data.loss.minimize(&data.costs(|_| f64::INFINITY), None)?;
    let variance = data.loss.calibrate(&null).variance;
    // Of two equal steps the later is slightly dearer, so it is the one left at zero.
    let dearer = |j: usize| 1.0 + 0.01 * j as f64 / data.columns() as f64;
    let deviation = |j: usize| (variance * data.variation(&data.gram, j)).sqrt();
    let prices = |j: usize| match deviation(j) {
        0.0 => f64::INFINITY,
        deviation => price * deviation * dearer(j),
    };
    data.loss.minimize(&data.costs(prices), None)
}
