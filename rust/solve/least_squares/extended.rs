//! Iterative refinement with sums carried in twice the working precision, on the columns as given.
//!
//! Refinement in working precision stalls at an error of the squared condition number times the
//! residual. With these sums it reaches the exact solution for the data as they are stored.

use faer::{Mat, Side};

use super::Projection;
use crate::Result;
use crate::numeric::linalg::{add_scaled, from_columns, matrix_times, transpose_times};
use crate::numeric::threads::{self, checkpoint};

/// Each round gains about 16 digits less those of the condition number.
const ROUNDS: usize = 3;

/// The unevaluated sum `high + low` (Ogita, Rump and Oishi, 2005).
#[derive(Debug, Clone, Copy, Default)]
struct Sum {
    high: f64,
    low: f64,
}

impl Sum {
    #[inline(always)]
    fn add(&mut self, value: f64) {
        let high = self.high + value;
        let taken = high - self.high;
        self.low += (self.high - (high - taken)) + (value - taken);
        self.high = high;
    }

    #[inline(always)]
    fn add_product(&mut self, a: f64, b: f64) {
        let product = a * b;
        self.add(product);
        self.low += a.mul_add(b, -product);
    }

    #[inline(always)]
    fn of_products(a: &[f64], b: &[f64]) -> Self {
        let mut sum = Self::default();
        for (&a, &b) in a.iter().zip(b).filter(|&(&a, _)| a != 0.0) {
            sum.add_product(a, b);
        }
        sum
    }

    fn value(self) -> f64 {
        self.high + self.low
    }
}

/// Improves `coef` in place by adding `(X'WX)⁻¹X'Wr`, and writes its residuals `r`.
pub(crate) fn refine_solution(
    projection: &Projection,
    response: &[f64],
    coef: &mut [f64],
    residuals: &mut [f64],
) -> Result<()> {
    let design = &projection.given;
    let root = projection.root_to_given(&projection.factor.inverse);
    for _ in 0..ROUNDS {
        let parts = threads::fill_chunks(residuals, 10 * coef.len(), |start, chunk| {
            let mut score = vec![Sum::default(); coef.len()];
            for (row, residual) in (start..).zip(chunk) {
                let x = design.row(row);
                let mut minus_residual = Sum::of_products(&x, coef);
                minus_residual.add(-response[row]);
                *residual = -minus_residual.value();
                let mut weighted = Sum::default();
                weighted.add_product(-projection.weight(row), minus_residual.high);
                weighted.add_product(-projection.weight(row), minus_residual.low);
                for (sum, &x) in score.iter_mut().zip(&x).filter(|&(_, &x)| x != 0.0) {
                    sum.add_product(x, weighted.high);
                    sum.low += x * weighted.low;
                }
            }
            checkpoint().map(|()| score)
        });
        let mut score = vec![Sum::default(); coef.len()];
        for part in parts {
            for (total, sum) in score.iter_mut().zip(part?) {
                total.add(sum.high);
                total.low += sum.low;
            }
        }
        let score: Vec<f64> = score.into_iter().map(Sum::value).collect();
        let step = matrix_times(&root, &transpose_times(&root, &score));
        add_scaled(coef, 1.0, &step);
        // The residuals take the whole step, even the part that rounding keeps out of `coef`.
        add_scaled(residuals, -1.0, &design.times(&step));
    }
    Ok(())
}

/// Improves a root `L` of `(X'WX)⁻¹` to `LC'⁻¹`, where `CC' = L'X'WXL` is nearly the identity.
pub(crate) fn refine_root(projection: &Projection, root: Mat<f64>) -> Mat<f64> {
    let whitened = from_columns(
        root.ncols(),
        (0..projection.rows()).map(|row| {
            let (x, scale) = (projection.given.row(row), projection.weight(row).sqrt());
            let entry = |k| scale * Sum::of_products(&x, root.col_as_slice(k)).value();
            (0..root.ncols()).map(entry).collect()
        }),
    );
    let Ok(cholesky) = (&whitened * whitened.transpose()).llt(Side::Lower) else {
        return root;
    };
    let mut transposed = root.transpose().to_owned();
    cholesky
        .L()
        .solve_lower_triangular_in_place(&mut transposed);
    transposed.transpose().to_owned()
}
