//! Columns that Python and the engine both read, so that a table is copied once and not twice.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use numpy::ndarray::ArrayView1;
use numpy::{Element, PyArray1, PyArrayMethods};
use pyo3::prelude::*;

use super::{VectorIn, to_vec};
use crate::numeric::linalg::range;

/// The base object of an array made by [`shared_copy`].
#[pyclass(module = "ordfuse._core", frozen)]
struct Owner {
    values: Arc<dyn Any + Send + Sync>,
    extremes: OnceLock<(f64, f64)>,
}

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
    let owner = Bound::new(
        values.py(),
        Owner {
            values: copy.clone(),
            extremes: OnceLock::new(),
        },
    )?;
    // SAFETY: the array keeps `owner` alive, and nothing changes or moves a vector that is shared.
    let array =
        unsafe { PyArray1::borrow_from_array(&ArrayView1::from(&copy[..]), owner.into_any()) };
    array.readwrite().make_nonwriteable();
    Ok(array.into_any())
}

/// The least and the greatest value, or NaN if one is missing. A shared copy is read only once.
#[pyfunction]
pub fn extremes(values: VectorIn) -> PyResult<(f64, f64)> {
    let Some((owner, own)) = owned(&values)? else {
        let view = values.as_slice().map(range);
        return view.or_else(|_| Ok(range(&to_vec(&values)?)));
    };
    Ok(*owner.get().extremes.get_or_init(|| range(&own)))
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
    owned(values)?.map_or_else(|| to_vec(values).map(Arc::new), |owned| Ok(owned.1))
}

type Owned<'py, T> = (Bound<'py, Owner>, Arc<Vec<T>>);

/// The owner and the values of an array, if it is the whole of a shared copy.
fn owned<'py, T: Element + 'static>(values: &VectorIn<'py, T>) -> PyResult<Option<Owned<'py, T>>> {
    let Ok(owner) = values.getattr("base")?.cast_into::<Owner>() else {
        return Ok(None);
    };
    let own = owner.get().values.clone().downcast::<Vec<T>>().ok();
    let is_whole = |own: &Arc<Vec<T>>| (values.as_slice()).is_ok_and(|x| std::ptr::eq(x, &own[..]));
    Ok(own.filter(is_whole).map(|own| (owner, own)))
}
