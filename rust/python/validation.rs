//! Predictions against new rows.

use pyo3::prelude::*;

use super::frame::PyFrame;
use super::shared::to_shared;
use super::{Plain, VectorIn, from_python, record, to_vec};
use crate::design::Codes;
use crate::model;

#[pyfunction]
pub fn validate<'py>(
    frame: &PyFrame,
    family: Plain<'py>,
    linear: VectorIn,
    factors: Vec<(VectorIn<u16>, usize)>,
) -> PyResult<Plain<'py>> {
    let (py, family, linear) = (family.py(), from_python(&family)?, to_vec(&linear)?);
    let coded = |(codes, groups): &(_, usize)| Ok((Codes::Wide(to_shared(codes)?), *groups));
    let factors = factors.iter().map(coded).collect::<PyResult<Vec<_>>>()?;
    let sample = &frame.stacked.sample;
    record(py, || model::validate(sample, family, &linear, &factors))
}
