//! Columns that Python and the engine both read, so that a table is copied once and not twice.

use std::sync::Arc;

use numpy::ndarray::ArrayView1;
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;

use super::{Vector, VectorIn, to_vec};

/// The base object of an array made by [`shared_copy`].
#[pyclass(module = "ordfuse._core", frozen)]
struct Owner(Arc<Vec<f64>>);

#[pyfunction]
pub fn shared_copy<'py>(values: VectorIn<'py>) -> PyResult<Vector<'py>> {
    let copy = Arc::new(to_vec(&values));
    let owner = Bound::new(values.py(), Owner(copy.clone()))?;
    // SAFETY: the array keeps `owner` alive, and nothing changes or moves a vector that is shared.
    let array =
        unsafe { PyArray1::borrow_from_array(&ArrayView1::from(&copy[..]), owner.into_any()) };
    array.readwrite().make_nonwriteable();
    Ok(array)
}

/// The values of an array: its own if it is a shared copy, and otherwise a new copy.
pub fn to_shared(values: &VectorIn<'_>) -> PyResult<Arc<Vec<f64>>> {
    let base = values.getattr("base")?;
    let owned = base.cast::<Owner>().ok().map(|owner| owner.get().0.clone());
    let whole = |owned: &Arc<Vec<f64>>| {
        values
            .as_slice()
            .is_ok_and(|view| std::ptr::eq(view, &owned[..]))
    };
    Ok(owned
        .filter(whole)
        .unwrap_or_else(|| Arc::new(to_vec(values))))
}
