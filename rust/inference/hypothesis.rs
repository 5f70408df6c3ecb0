//! Wald tests, and the restrictions that turn one model into a smaller one.

use faer::Mat;

use crate::Result;
use crate::design::Design;
use crate::numeric::linalg::{dot, from_columns, matrix_times};
use crate::numeric::threads::checkpoint;
use crate::solve::least_squares::Projection;

/// A covariance is singular if, given the others, an estimate keeps less than this share of its error.
const SINGULAR: f64 = 1e-12;
/// How much of its squared length a column of the smaller model may have outside the larger.
const OUTSIDE: f64 = 1e-7;

/// `b'V⁻¹b` for estimates `b` whose covariance has the given root. NaN if that is singular.
pub fn wald(estimates: &[f64], root: &Mat<f64>) -> f64 {
    let count = estimates.len();
    if root.ncols() < count {
        return f64::NAN;
    }
    let qr = root.transpose().qr();
    let triangle = qr.thin_R();
    if (0..count).any(|j| triangle[(j, j)].abs() <= SINGULAR * root.row(j).norm_l2()) {
        return f64::NAN;
    }
    let mut whitened = Mat::from_fn(count, 1, |j, _| estimates[j]);
    (triangle.transpose()).solve_lower_triangular_in_place(&mut whitened);
    whitened.squared_norm_l2()
}

impl Projection {
    /// Rows `A` such that `Aβ = 0` leaves exactly the fits of `smaller`, a design on the same rows.
    /// `None` if it is not nested in this one. It may be coded quite differently.
    pub fn restrictions(&self, smaller: &Design) -> Result<Option<Mat<f64>>> {
        let smaller = Projection::new(smaller, self.shared_weights())?;
        let basis_vector = |projection: &Projection, coordinates: &[f64]| {
            let coef = matrix_times(&projection.factor.inverse, coordinates);
            checkpoint().map(|()| projection.standard.times(&coef))
        };
        let identity = Mat::identity(smaller.rank(), smaller.rank());
        let mut inside = Vec::new();
        for k in 0..smaller.rank() {
            let coordinates = self.coordinates(&basis_vector(&smaller, identity.col_as_slice(k))?);
            if dot(&coordinates, &coordinates) < 1.0 - OUTSIDE {
                return Ok(None);
            }
            inside.push(coordinates);
        }
        let basis = from_columns(self.rank(), inside).qr().compute_Q();
        let mut rows = Vec::new();
        for k in smaller.rank()..self.rank() {
            let outside = basis_vector(self, basis.col_as_slice(k))?;
            rows.push(self.given.transpose_times(&self.weighted(&outside)));
        }
        Ok(Some(
            from_columns(self.given.columns(), rows)
                .transpose()
                .to_owned(),
        ))
    }
}
