//! The `ordfuse._core` module: conversion, and nothing else. `_core.pyi` documents it.

mod frame;
mod fused;
mod model;
mod shared;
mod solver;
mod statistics;
mod validation;

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use faer::Mat;
use numpy::ndarray::Array2;
use numpy::{Element, IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::numeric::threads::Workers;
use crate::{Error, Result};

/// The system's allocator hands large vectors back at once, and each page then faults anew.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pyo3::import_exception!(ordfuse.errors, OrdfuseError);
pyo3::create_exception!(ordfuse._core, Refusal, pyo3::exceptions::PyException);

type Vector<'py, T = f64> = Bound<'py, PyArray1<T>>;
type Matrix<'py> = Bound<'py, PyArray2<f64>>;
type VectorIn<'py, T = f64> = PyReadonlyArray1<'py, T>;
type MatrixIn<'py> = PyReadonlyArray2<'py, f64>;
/// Dicts, lists and numbers.
type Plain<'py> = Bound<'py, PyAny>;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let Error::Refused(note) = error else {
            return OrdfuseError::new_err(error.to_string());
        };
        Python::attach(|py| {
            to_python(py, &note).map_or_else(|error| error, |note| Refusal::new_err(note.unbind()))
        })
    }
}

/// Runs `task` on its own threads, without the GIL, while this thread watches for Ctrl-C.
fn compute<T: Send>(py: Python<'_>, task: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    py.detach(|| {
        let crew = Workers::new()?;
        let (sender, receiver) = channel();
        crew.pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(task())));
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Ok(result) => return Ok(result?),
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| py.check_signals()).inspect_err(|_| crew.interrupt())?
                    }
                    // The task panicked, and the scope raises that as it ends.
                    Err(RecvTimeoutError::Disconnected) => return Err(Error::Interrupted.into()),
                }
            }
        })
    })
}

fn record<T: Serialize + Send>(
    py: Python<'_>,
    task: impl FnOnce() -> Result<T> + Send,
) -> PyResult<Plain<'_>> {
    to_python(py, &compute(py, task)?)
}

fn to_python<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Plain<'py>> {
    Ok(pythonize::pythonize(py, value)?)
}

fn from_python<T: DeserializeOwned>(value: &Plain<'_>) -> PyResult<T> {
    Ok(pythonize::depythonize(value)?)
}

fn to_vec<T: Element + Copy>(array: &VectorIn<'_, T>) -> PyResult<Vec<T>> {
    // A view cannot describe a field of packed records, whose stride is no multiple of its size.
    match array.as_slice() {
        Ok(values) => Ok(values.to_vec()),
        Err(_) => Ok(array
            .call_method0("copy")?
            .extract::<VectorIn<T>>()?
            .as_slice()?
            .to_vec()),
    }
}

/// Row numbers or labels, each of which must be below `limit`.
fn to_indices(array: &VectorIn<'_, i64>, limit: usize) -> PyResult<Vec<usize>> {
    let index = |&value: &i64| usize::try_from(value).ok().filter(|&index| index < limit);
    let indices: Option<Vec<usize>> = to_vec(array)?.iter().map(index).collect();
    indices.ok_or_else(|| Error::Input(format!("an index lies outside 0..{limit}")).into())
}

fn to_mat(array: &MatrixIn<'_>) -> Mat<f64> {
    let view = array.as_array();
    Mat::from_fn(view.nrows(), view.ncols(), |i, j| view[(i, j)])
}

fn from_mat<'py>(py: Python<'py>, matrix: &Mat<f64>) -> Matrix<'py> {
    Array2::from_shape_fn(matrix.shape(), |index| matrix[index]).into_pyarray(py)
}

#[pymodule]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::Refusal;
    #[pymodule_export]
    use super::frame::{PyDesign, PyFollowUp, PyFrame, PySampling};
    #[pymodule_export]
    use super::fused::{Comparison, Fused, explore, fuse, renewed};
    #[pymodule_export]
    use super::model::{Regression, fit, fit_unmerged, joint_covariance, observed};
    #[pymodule_export]
    use super::statistics::{
        bin_codes, link, pooled_df, quantiles, response_slope, to_response, wald,
    };
    #[pymodule_export]
    use super::validation::validate;
    #[pymodule_export]
    use super::{
        shared::count_codes, shared::extremes, shared::shared_copy, solver::solve_quantile,
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("MAX_COLUMNS", crate::design::MAX_COLUMNS)
    }
}
