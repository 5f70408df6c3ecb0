//! What leaving out one observation would change, in closed form.

use faer::Mat;

use crate::Result;
use crate::numeric::linalg::{dot, matrix_times};
use crate::numeric::threads::checkpoint;
use crate::solve::least_squares::Fit;

/// One value per row. A row of weight 0 or leverage 1 has NaN for all but its leverage.
#[derive(Debug, Default)]
pub struct Influence {
    pub leverage: Vec<f64>,
    pub standardized: Vec<f64>,
    pub studentized: Vec<f64>,
    pub cooks_distance: Vec<f64>,
    pub dffits: Vec<f64>,
}

impl Fit {
    /// Each row's leverage, standardised and studentised residual, Cook's distance and DFFITS.
    /// `dispersion` is the variance of a residual of weight 1 if it is known. Otherwise it is `s²`.
    pub fn influence(&self, dispersion: Option<f64>) -> Result<Influence> {
        let (df, rank) = (self.residual_df(), self.parameters);
        let variance = dispersion.unwrap_or_else(|| self.variance());
        let mut influence = Influence::default();
        for (row, residual) in self.residuals.iter().enumerate() {
            let leverage = self.leverage(row)?;
            let standardized = match leverage < 1.0 && self.copies(row) > 0.0 {
                true => residual * (self.precision(row) / (variance * (1.0 - leverage))).sqrt(),
                false => f64::NAN,
            };
            let studentized = match dispersion {
                Some(_) => standardized,
                None if df <= 1.0 => f64::NAN,
                None => standardized * ((df - 1.0) / (df - standardized.powi(2)).max(0.0)).sqrt(),
            };
            let odds = leverage / (1.0 - leverage);
            influence.leverage.push(leverage);
            influence.standardized.push(standardized);
            influence.studentized.push(studentized);
            (influence.cooks_distance).push(standardized.powi(2) * odds / rank);
            influence.dffits.push(studentized * odds.sqrt());
        }
        Ok(influence)
    }

    /// DFBETAS: how far leaving out each of these rows moves each coefficient, in standard errors.
    /// NaN where aliased.
    pub fn dfbetas(&self, rows: &[usize], dispersion: Option<f64>) -> Result<Mat<f64>> {
        let (projection, influence) = (&self.hat, self.influence(dispersion)?);
        let inverse = &projection.factor.inverse;
        let root = projection.root_to_given(inverse);
        let design = projection.standard.take(rows);
        let factor = |&row: &usize| {
            influence.studentized[row]
                * (self.precision(row) / (1.0 - influence.leverage[row])).sqrt()
        };
        let factors: Vec<f64> = rows.iter().map(factor).collect();
        let mut changes = Mat::zeros(rows.len(), root.nrows());
        for j in 0..root.nrows() {
            checkpoint()?;
            let direction: Vec<f64> = root.row(j).iter().copied().collect();
            let error = dot(&direction, &direction).sqrt();
            let column = changes.col_as_slice_mut(j);
            design.times_into(&matrix_times(inverse, &direction), column);
            (column.iter_mut().zip(&factors)).for_each(|(change, scale)| *change *= scale / error);
        }
        Ok(changes)
    }

    /// The mean square of the leave-one-out errors `residual / (1 − h)`. NaN if a leverage `h` is
    /// 1.
    pub fn leave_one_out_error(&self) -> Result<f64> {
        let mut total = 0.0;
        for (row, residual) in self.residuals.iter().enumerate() {
            total += match self.leverage(row)? {
                1.0 => f64::NAN,
                leverage => self.sample.weight(row) * (residual / (1.0 - leverage)).powi(2),
            };
        }
        Ok(total / self.sample.total_weight())
    }
}
