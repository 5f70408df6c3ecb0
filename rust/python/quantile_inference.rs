//! Covariances and observation bands of quantile fits.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::design::PySample;
use super::{Matrix, VectorIn, compute, from_mat, to_indices, to_vec};
use crate::error::require;
use crate::quantile::inference::{Density, Inference};
use crate::{Error, Result};

#[pyclass(module = "ordfuse._core", frozen)]
pub struct QuantileInference {
    inference: Inference,
    thin: Vec<Vec<usize>>,
    rows: usize,
}

#[pymethods]
impl QuantileInference {
    #[new]
    fn new(
        sample: &PySample,
        tau: f64,
        coef: VectorIn,
        aliased: VectorIn<bool>,
        thin: Vec<VectorIn<i64>>,
    ) -> Result<Self> {
        let rows = sample.0.rows();
        Ok(Self {
            inference: Inference::new(&sample.0, tau, &to_vec(&coef), &to_vec(&aliased))?,
            thin: (thin.iter().map(|level| to_indices(level, rows))).collect::<Result<_>>()?,
            rows,
        })
    }

    fn is_exact(&self, py: Python<'_>) -> PyResult<bool> {
        compute(py, || Ok(self.inference.is_exact()))
    }

    #[pyo3(signature = (se, clusters=None))]
    fn covariance<'py>(
        &self,
        py: Python<'py>,
        se: &str,
        clusters: Option<VectorIn<i64>>,
    ) -> PyResult<(Matrix<'py>, bool)> {
        let clusters = (clusters.map(|labels| to_indices(&labels, self.rows))).transpose()?;
        let clusters = clusters.as_deref();
        require(clusters.is_none_or(|all| all.len() == self.rows), || {
            "each row needs a cluster".into()
        })?;
        let covariance = compute(py, || match (se, clusters) {
            ("robust", _) => self.inference.robust(&self.thin, clusters),
            ("nid", None) => self.inference.classical(Density::Local),
            ("iid", None) => self.inference.classical(Density::Common),
            ("kernel", None) => self.inference.classical(Density::Kernel),
            _ => Err(Error::Input(format!("se={se:?} does not apply here"))),
        })?;
        Ok((from_mat(py, &covariance.root), covariance.spread))
    }

    fn blind_directions<'py>(&self, py: Python<'py>) -> PyResult<Matrix<'py>> {
        let directions = compute(py, || self.inference.blind_directions(&self.thin))?;
        Ok(from_mat(py, &directions))
    }

    fn band<'py>(&self, py: Python<'py>, level: f64) -> PyResult<Bound<'py, PyDict>> {
        let band = compute(py, || self.inference.band(level, &self.thin))?;
        let outer = (band.outer.iter().flatten()).map(|coef| PyArray1::from_slice(py, coef));
        let fields = PyDict::new(py);
        fields.set_item("outer", outer.collect::<Vec<_>>())?;
        fields.set_item("reach", band.reach)?;
        fields.set_item("median", band.median.into_pyarray(py))?;
        fields.set_item("gap_slopes", band.gaps.slopes.into_pyarray(py))?;
        fields.set_item("gap_base", band.gaps.base)?;
        fields.set_item("gap_floor", band.gaps.floor)?;
        fields.set_item("stretch", band.stretch)?;
        Ok(fields)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<QuantileInference>()
}
