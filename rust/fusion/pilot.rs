//! The first fit, which gives the adaptive weights and the scale of the noise.

use super::data::{Data, Part};
use super::loss::Estimate;
use crate::Result;
use crate::linalg::{aliased_columns, submatrix};

/// With fewer rows than this for each column, the unpenalised fit is too noisy to guide anything.
const ROWS_PER_COLUMN: f64 = 3.0;
/// The pilot's price of a step in standard deviations of its pull: when rows are scarce, when the
/// fit diverges, and when it only has to choose between collinear steps.
const SCARCE_PRICE: f64 = 1.0;
const DIVERGING_PRICE: f64 = 0.1;
const COLLINEAR_PRICE: f64 = 1e-4;

pub struct Pilot {
    pub estimate: Estimate,
    /// The unmerged model was not identified.
    pub penalized: bool,
    /// That was for want of rows.
    pub scarce: bool,
}

impl Pilot {
    pub fn fit(data: &Data) -> Result<Self> {
        let used: Vec<usize> = (0..data.columns())
            .filter(|&j| data.parts[j] != Part::Excluded)
            .collect();
        let scarce = data.size < ROWS_PER_COLUMN * used.len() as f64;
        let price = if scarce {
            SCARCE_PRICE
        } else if aliased_columns(&submatrix(&data.gram, &used))?.contains(&true) {
            COLLINEAR_PRICE
        } else {
            0.0
        };
        let mut estimate = with_price(data, price)?;
        let diverges = !scarce && data.loss.diverges(&estimate);
        if diverges {
            estimate = with_price(data, DIVERGING_PRICE)?;
        }
        Ok(Self {
            estimate,
            penalized: price > 0.0 || diverges,
            scarce,
        })
    }
}

fn with_price(data: &Data, price: f64) -> Result<Estimate> {
    if price == 0.0 {
        return data.loss.minimize(&data.costs(|_| 0.0), None);
    }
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
