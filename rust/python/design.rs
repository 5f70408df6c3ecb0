//! Terms, designs and samples.

use std::sync::Arc;

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::shared::{shared_copy, to_shared};
use super::{Vector, VectorIn, compute, to_indices, to_vec};
use crate::design::{Coding, Design, MAX_COLUMNS, Term};
use crate::error::require;
use crate::sample::Sample;

#[pyclass(name = "Term", module = "ordfuse._core", frozen)]
pub struct PyTerm(Term);

#[pymethods]
impl PyTerm {
    #[staticmethod]
    fn intercept() -> Self {
        Self(Term::Intercept)
    }

    #[staticmethod]
    fn numeric(values: VectorIn) -> PyResult<Self> {
        Ok(Self(Term::Numeric(to_shared(&values)?)))
    }

    #[staticmethod]
    #[pyo3(signature = (codes, columns, steps, by=None))]
    fn factor(codes: VectorIn<u16>, columns: usize, steps: bool, by: Option<VectorIn>) -> Self {
        Self(Term::Factor {
            codes: Arc::new(to_vec(&codes)),
            columns,
            coding: match steps {
                true => Coding::Steps,
                false => Coding::Indicators,
            },
            by: by.map(|values| Arc::new(to_vec(&values))),
        })
    }
}

#[pyclass(name = "Design", module = "ordfuse._core", frozen)]
pub struct PyDesign(pub Design);

#[pymethods]
impl PyDesign {
    #[new]
    fn new(rows: usize, terms: Vec<PyRef<PyTerm>>) -> PyResult<Self> {
        let terms = terms.iter().map(|term| term.0.clone()).collect();
        Ok(Self(Design::new(rows, terms)?))
    }

    #[getter]
    fn rows(&self) -> usize {
        self.0.rows()
    }

    #[getter]
    fn columns(&self) -> usize {
        self.0.columns()
    }

    fn times<'py>(&self, py: Python<'py>, coef: VectorIn) -> PyResult<Vector<'py>> {
        let coef = to_vec(&coef);
        require(coef.len() == self.0.columns(), || {
            format!("{} coefficients for {} columns", coef.len(), self.columns())
        })?;
        Ok(py.detach(|| self.0.times(&coef)).into_pyarray(py))
    }
}

#[pyclass(name = "Sample", module = "ordfuse._core", frozen)]
pub struct PySample(pub Sample);

#[pymethods]
impl PySample {
    #[new]
    #[pyo3(signature = (design, response, weights=None, frequency=false))]
    fn new(
        design: &PyDesign,
        response: VectorIn,
        weights: Option<VectorIn>,
        frequency: bool,
    ) -> PyResult<Self> {
        let (design, weights) = (design.0.clone(), weights.as_ref().map(to_vec));
        Ok(Self(Sample::new(
            design,
            to_shared(&response)?,
            weights,
            frequency,
        )?))
    }

    #[getter]
    fn design(&self) -> PyDesign {
        PyDesign(self.0.design.clone())
    }

    fn spread(&self, py: Python<'_>) -> PyResult<Option<Self>> {
        compute(py, || Ok(crate::quantile::spread(&self.0).map(Self)))
    }

    fn take(&self, rows: VectorIn<i64>) -> PyResult<Self> {
        let rows = to_indices(&rows, self.0.rows())?;
        require(rows.iter().any(|&row| self.0.weight(row) > 0.0), || {
            "there are no rows to fit".into()
        })?;
        Ok(Self(self.0.take(&rows)))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_COLUMNS", MAX_COLUMNS)?;
    module.add_function(wrap_pyfunction!(shared_copy, module)?)?;
    module.add_class::<PyTerm>()?;
    module.add_class::<PyDesign>()?;
    module.add_class::<PySample>()
}
