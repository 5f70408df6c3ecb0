//! The `ordfuse._core` module: arrays in, arrays out, and nothing else. `_core.pyi` documents it.

mod design;
mod fusion;
mod least_squares;
mod logistic;
mod quantile;
mod quantile_inference;
mod shared;

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use faer::Mat;
use numpy::ndarray::Array2;
use numpy::{Element, IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::threads::Crew;
use crate::{Error, Result};

pyo3::import_exception!(ordfuse.errors, OrdfuseError);

type Vector<'py, T = f64> = Bound<'py, PyArray1<T>>;
type Matrix<'py> = Bound<'py, PyArray2<f64>>;
type VectorIn<'py, T = f64> = PyReadonlyArray1<'py, T>;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        OrdfuseError::new_err(error.to_string())
    }
}

/// Runs `task` on its own threads, without the GIL, while this thread watches for Ctrl-C.
fn compute<T: Send>(py: Python<'_>, task: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    py.detach(|| {
        let crew = Crew::new(None)?;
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

fn to_vec<T: Element + Clone>(array: &VectorIn<'_, T>) -> Vec<T> {
    array.as_array().to_vec()
}

/// Row numbers or labels, each of which must be below `limit`.
fn to_indices(array: &VectorIn<'_, i64>, limit: usize) -> Result<Vec<usize>> {
    let index = |&value: &i64| usize::try_from(value).ok().filter(|&index| index < limit);
    let indices: Option<Vec<usize>> = array.as_array().iter().map(index).collect();
    indices.ok_or_else(|| Error::Input(format!("an index lies outside 0..{limit}")))
}

fn to_mat(array: &PyReadonlyArray2<'_, f64>) -> Mat<f64> {
    let view = array.as_array();
    Mat::from_fn(view.nrows(), view.ncols(), |i, j| view[(i, j)])
}

fn from_mat<'py>(py: Python<'py>, matrix: &Mat<f64>) -> Matrix<'py> {
    Array2::from_shape_fn(matrix.shape(), |index| matrix[index]).into_pyarray(py)
}

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    design::register(module)?;
    fusion::register(module)?;
    least_squares::register(module)?;
    logistic::register(module)?;
    quantile::register(module)?;
    quantile_inference::register(module)?;
    Ok(())
}
