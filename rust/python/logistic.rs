//! Logistic regression.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::design::PySample;
use super::least_squares::PyLinearFit;
use super::{Vector, compute};
use crate::logistic;

#[pyfunction]
fn logistic_fit<'py>(
    py: Python<'py>,
    sample: &PySample,
) -> PyResult<(Option<PyLinearFit>, Vector<'py, bool>, f64)> {
    let found = compute(py, || logistic::fit(&sample.0))?;
    Ok((
        found.fit.map(PyLinearFit),
        found.separated.into_pyarray(py),
        found.loss,
    ))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(logistic_fit, module)?)
}
