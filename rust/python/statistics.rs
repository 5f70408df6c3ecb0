//! Functions of plain numbers, which Python needs for a model that has no rows.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::shared::to_shared;
use super::{MatrixIn, Plain, Vector, VectorIn, from_python, to_mat, to_python, to_vec};
use crate::error::require;
use crate::family::Family;
use crate::inference::pooling::Freedom;

#[pyfunction]
pub fn link(family: Plain) -> PyResult<Plain> {
    to_python(family.py(), &from_python::<Family>(&family)?.link())
}

fn mapped<'py>(values: VectorIn<'py>, function: impl Fn(f64) -> f64) -> PyResult<Vector<'py>> {
    let results: Vec<f64> = to_vec(&values)?.into_iter().map(function).collect();
    Ok(results.into_pyarray(values.py()))
}

#[pyfunction]
pub fn to_response<'py>(linear: VectorIn<'py>, family: Plain) -> PyResult<Vector<'py>> {
    let link = from_python::<Family>(&family)?.link();
    mapped(linear, |x| link.inverse(x))
}

#[pyfunction]
pub fn response_slope<'py>(linear: VectorIn<'py>, family: Plain) -> PyResult<Vector<'py>> {
    let link = from_python::<Family>(&family)?.link();
    mapped(linear, |x| link.slope(x))
}

#[pyfunction]
pub fn pooled_df(shares: VectorIn, df: f64, between: usize, tested: f64) -> PyResult<Vector> {
    mapped(shares, |share| Freedom { df, between }.given(share, tested))
}

#[pyfunction]
pub fn wald(estimates: VectorIn, root: MatrixIn) -> PyResult<f64> {
    let (py, estimates, root) = (root.py(), to_vec(&estimates)?, to_mat(&root));
    require(
        estimates.len() == root.nrows(),
        "each estimate needs one row of the root",
    )?;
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
    require(
        !pairs.is_empty() && shares.is_sorted(),
        "quantiles need values, and shares that ascend",
    )?;
    Ok(crate::numeric::quantile::quantiles(&mut pairs, &shares).into_pyarray(values.py()))
}

/// How many of the ascending `cuts` lie at or below each value.
#[pyfunction]
pub fn bin_codes<'py>(values: VectorIn<'py>, cuts: Vec<f64>) -> PyResult<Vector<'py, i16>> {
    let (py, values) = (values.py(), to_shared(&values)?);
    let code = |value: &f64| cuts.partition_point(|cut| cut <= value) as i16;
    Ok(py
        .detach(|| values.iter().map(code).collect::<Vec<_>>())
        .into_pyarray(py))
}
