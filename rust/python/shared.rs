//! Columns that Python and the engine both read, so that a table is copied once and not twice.

use std::any::Any;
use std::sync::Arc;

use numpy::ndarray::ArrayView1;
use numpy::{Element, PyArray1, PyArrayMethods};
use pyo3::prelude::*;

use super::{VectorIn, to_vec};

/// The base object of an array made by [`shared_copy`].
#[pyclass(module = "ordfuse._core", frozen)]
struct Owner(Arc<dyn Any + Send + Sync>);

#[pyfunction]
pub fn shared_copy<'py>(values: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    if let Ok(codes) = values.extract::<VectorIn<i8>>() {
        return share(&codes);
    }
    match values.extract::<VectorIn<u16>>() {
        Ok(codes) => share(&codes),
        Err(_) => share(&values.extract::<VectorIn>()?),
    }
}

fn share<'py, T: Element + Copy + 'static>(
    values: &VectorIn<'py, T>,
) -> PyResult<Bound<'py, PyAny>> {
    let copy = to_shared(values)?;
    let owner = Bound::new(values.py(), Owner(copy.clone()))?;
    // SAFETY: the array keeps `owner` alive, and nothing changes or moves a vector that is shared.
    let array =
        unsafe { PyArray1::borrow_from_array(&ArrayView1::from(&copy[..]), owner.into_any()) };
    array.readwrite().make_nonwriteable();
    Ok(array.into_any())
}

/// How many of the codes of few levels are 0, 1, and so on. Missing ones are not counted.
#[pyfunction]
pub fn count_codes(codes: VectorIn<i8>, levels: usize) -> PyResult<Vec<u64>> {
    // An increment waits for the last one to its cell; other tables fill the wait.
    let (codes, mut tables) = (to_shared(&codes)?, [[0u64; 256]; 8]);
    let (whole, rest) = codes.as_chunks::<8>();
    let mut count = |codes: &[i8]| {
        (tables.iter_mut().zip(codes)).for_each(|(table, &code)| table[code as u8 as usize] += 1)
    };
    whole.iter().for_each(|codes| count(codes));
    count(rest);
    let total = |code: usize| {
        tables
            .iter()
            .filter_map(|table| table[..128].get(code))
            .sum()
    };
    Ok((0..levels).map(total).collect())
}

/// The values of an array: its own if it is a shared copy, and otherwise a new copy.
pub fn to_shared<T: Element + Copy + 'static>(values: &VectorIn<'_, T>) -> PyResult<Arc<Vec<T>>> {
    let base = values.getattr("base")?;
    let owned = (base.cast::<Owner>().ok())
        .and_then(|owner| owner.get().0.clone().downcast::<Vec<T>>().ok());
    let whole = |owned: &Arc<Vec<T>>| {
        values
            .as_slice()
            .is_ok_and(|view| std::ptr::eq(view, &owned[..]))
    };
    owned
        .filter(whole)
        .map_or_else(|| to_vec(values).map(Arc::new), Ok)
}
