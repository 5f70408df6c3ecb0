//! Functions of plain numbers, which Python needs for a model that has no rows.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::{MatrixIn, Plain, Vector, VectorIn, from_python, to_mat, to_python, to_vec};
use crate::error::require;
use crate::family::Family;
use crate::inference::pooling::Freedom;

#[pyfunction]
pub fn link(family: Plain) -> PyResult<Plain> {
    to_python(family.py(), &from_python::<Family>(&family)?.link())
}

#[pyfunction]
pub fn to_response<'py>(linear: VectorIn<'py>, family: Plain) -> PyResult<Vector<'py>> {
    let (link, mut values) = (from_python::<Family>(&family)?.link(), to_vec(&linear)?);
    values.iter_mut().for_each(|x| *x = link.inverse(*x));
    Ok(values.into_pyarray(linear.py()))
}

#[pyfunction]
pub fn pooled_df(shares: VectorIn, df: f64, between: usize, tested: f64) -> PyResult<Vector> {
    let (freedom, mut values) = (Freedom { df, between }, to_vec(&shares)?);
    values
        .iter_mut()
        .for_each(|x| *x = freedom.given(*x, tested));
    Ok(values.into_pyarray(shares.py()))
}

#[pyfunction]
pub fn wald(estimates: VectorIn, root: MatrixIn) -> PyResult<f64> {
    let (py, estimates, root) = (root.py(), to_vec(&estimates)?, to_mat(&root));
    require(estimates.len() == root.nrows(), || {
        "each estimate needs one row of the root".into()
    })?;
    Ok(py.detach(|| crate::inference::wald(&estimates, &root)))
}

#[pyfunction]
pub fn quantiles<'py>(
    values: VectorIn<'py>,
    weights: Option<VectorIn>,
    shares: Vec<f64>,
) -> PyResult<Vector<'py>> {
    let weights = weights
        .as_ref()
        .map(to_vec)
        .transpose()?
        .unwrap_or_default();
    let weights = weights.into_iter().chain(std::iter::repeat(1.0));
    let mut pairs: Vec<(f64, f64)> = to_vec(&values)?.into_iter().zip(weights).collect();
    pairs.retain(|pair| pair.1 > 0.0);
    require(!pairs.is_empty() && shares.is_sorted(), || {
        "quantiles need values, and shares that ascend".into()
    })?;
    Ok(crate::numeric::quantile::quantiles(&mut pairs, &shares).into_pyarray(values.py()))
}
