//! Rubin's rules for the fits to several imputed tables.

use faer::{Mat, RowRef, Scale};

use super::Covariance;
use crate::numeric::linalg::{add_scaled, add_up, side_by_side};

/// The degrees of freedom of an estimate. After pooling, each contrast has its own.
#[derive(Debug, Clone, Copy)]
pub struct Freedom {
    /// Of one complete table.
    pub df: f64,
    /// The columns of [`Covariance::between`]: the number of tables, or 0 if nothing was pooled.
    pub between: usize,
}

impl Freedom {
    /// Barnard and Rubin's, for `tested` contrasts together, with this `share` of their variance
    /// between the tables.
    pub fn given(self, share: f64, tested: f64) -> f64 {
        if self.between == 0 {
            return self.df;
        }
        let observed = (self.df + 1.0) / (self.df + 3.0) * self.df * (1.0 - share);
        1.0 / (share * share / (tested * (self.between - 1) as f64) + 1.0 / observed)
    }

    /// Of the contrast that has this row in [`Covariance::root`].
    pub fn of(self, root: RowRef<f64>) -> f64 {
        let between = root.get(root.ncols() - self.between..);
        self.given((between.norm_l2() / root.norm_l2()).powi(2), 1.0)
    }
}

pub fn mean_of<T: AsRef<[f64]>>(vectors: &[T]) -> Vec<f64> {
    let mut means = add_up(vectors[0].as_ref().len(), vectors);
    means.iter_mut().for_each(|x| *x /= vectors.len() as f64);
    means
}

/// A root of the mean of the matrices that have these roots.
pub fn mean_root(roots: &[&Mat<f64>]) -> Mat<f64> {
    let wide = side_by_side(roots[0].nrows(), roots.iter().copied());
    wide.transpose().qr().thin_R().transpose() * Scale(1.0 / (roots.len() as f64).sqrt())
}

impl Covariance {
    /// `W + (1 + 1/m)·B`, from each of the m tables' coefficients with their covariance. Where the
    /// tables' own degrees of freedom are infinite, `residual_df` stands in for them.
    pub fn pooled(tables: &[(&[f64], &Self)], residual_df: f64) -> Self {
        let (coefs, covariances): (Vec<&[f64]>, Vec<&Self>) = tables.iter().copied().unzip();
        let centres: Vec<_> = tables.iter().map(|(coef, x)| x.centres(coef)).collect();
        let (count, centre, first) = (tables.len() as f64, mean_of(&centres), covariances[0]);
        let factor = ((1.0 + 1.0 / count) / (count - 1.0)).sqrt();
        let deviation = |j: usize, table: usize| factor * (centres[table][j] - centre[j]);
        let breads: Option<Vec<_>> = covariances.iter().map(|x| x.bread.as_ref()).collect();
        let finite_df = covariances.iter().map(|x| x.df).find(|df| df.is_finite());
        let mut shift = centre.clone();
        add_scaled(&mut shift, -1.0, &mean_of(&coefs));
        Self {
            within: mean_root(&covariances.iter().map(|x| &x.within).collect::<Vec<_>>()),
            between: Mat::from_fn(centre.len(), tables.len(), deviation),
            df: finite_df.unwrap_or(residual_df),
            method: first.method.clone(),
            bread: breads.map(|roots| mean_root(&roots)),
            nonestimable: side_by_side(centre.len(), covariances.iter().map(|x| &x.nonestimable)),
            floor: first.floor.clone(),
            shift: (covariances.iter().any(|x| x.shift.is_some())).then_some(shift),
        }
    }

    pub fn freedom(&self) -> Freedom {
        Freedom {
            df: self.df,
            between: self.between.ncols(),
        }
    }
}
