//! Covariances and observation bands of quantile fits.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::design::PySample;
use super::{Matrix, VectorIn, compute, from_mat, to_indices, to_vec};
use crate::error::require;
use crate::quantile::inference::{Band, Density, GAP_FLOOR, Inference};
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
            ("nid", None) => self.inference.classical(Density::Local, &self.thin),
            ("iid", None) => self.inference.classical(Density::Common, &self.thin),
            ("kernel", None) => self.inference.classical(Density::Kernel, &self.thin),
            _ => Err(Error::Input(format!("se={se:?} does not apply here"))),
        })?;
        Ok((from_mat(py, &covariance.root), covariance.spread))
    }

    fn blind_directions<'py>(&self, py: Python<'py>) -> PyResult<Matrix<'py>> {
        let directions = compute(py, || self.inference.blind_directions(&self.thin))?;
        Ok(from_mat(py, &directions))
    }

    fn bands(&self, py: Python<'_>, levels: Vec<f64>) -> PyResult<Vec<Option<Py<PyDict>>>> {
        let bands = compute(py, || self.inference.bands(&levels, &self.thin))?;
        let convert = |band: Option<Band>| band.map(|band| fields_of(py, band)).transpose();
        bands.into_iter().map(convert).collect()
    }
}

fn fields_of(py: Python<'_>, band: Band) -> PyResult<Py<PyDict>> {
    let fields = PyDict::new(py);
    fields.set_item("outer", band.outer.map_or(Vec::new(), Vec::from))?;
    fields.set_item("reach", band.reach)?;
    fields.set_item("median", band.median)?;
    fields.set_item("gap_slopes", band.gaps.slopes)?;
    fields.set_item("gap_floor", GAP_FLOOR)?;
    fields.set_item("gap_power", band.gaps.power)?;
    fields.set_item("stretch", band.stretch)?;
    Ok(fields.unbind())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<QuantileInference>()
}
