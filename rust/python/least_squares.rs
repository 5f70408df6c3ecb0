//! Projections, least-squares fits and what is computed from them.

use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::design::{PyDesign, PySample};
use super::{Matrix, Vector, VectorIn, compute, from_mat, to_indices, to_mat, to_vec};
use crate::design::Design;
use crate::error::require;
use crate::least_squares::{self, Check, Correction, Dependence, Fit, Projection, Route};
use crate::{Error, Result};

/// A statistic, its degrees of freedom and the size of the departure.
type CheckOut = (f64, usize, f64);

fn check_out(check: Check) -> CheckOut {
    (check.statistic, check.df, check.size)
}

fn to_labels(labels: &VectorIn<i64>, rows: usize) -> Result<Vec<usize>> {
    let labels = to_indices(labels, usize::MAX)?;
    require(labels.len() == rows, || {
        format!("{} labels for {rows} rows", labels.len())
    })?;
    Ok(labels)
}

#[pyclass(name = "Projection", module = "ordfuse._core", frozen)]
pub struct PyProjection(pub Arc<Projection>);

#[pymethods]
impl PyProjection {
    #[new]
    #[pyo3(signature = (sample, columns=None))]
    fn new(py: Python<'_>, sample: &PySample, columns: Option<VectorIn<bool>>) -> PyResult<Self> {
        let (design, weights) = (&sample.0.design, sample.0.weights.clone());
        let kept = columns
            .as_ref()
            .map_or(vec![true; design.columns()], to_vec);
        require_columns(design, kept.len())?;
        let projection = compute(py, || Projection::new(&design.select(&kept), weights))?;
        Ok(Self(Arc::new(projection)))
    }

    #[getter]
    fn route(&self) -> &'static str {
        match self.0.route() {
            Route::Cholesky => "cholesky",
            Route::Qr => "qr",
        }
    }

    #[getter]
    fn aliased<'py>(&self, py: Python<'py>) -> Vector<'py, bool> {
        self.0.aliased().into_pyarray(py)
    }

    fn root<'py>(&self, py: Python<'py>) -> Matrix<'py> {
        from_mat(py, &py.detach(|| self.0.root()))
    }

    fn dependencies<'py>(&self, py: Python<'py>) -> Matrix<'py> {
        from_mat(py, &self.0.dependencies())
    }

    fn variances<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py>> {
        Ok(PyArray1::from_slice(
            py,
            compute(py, || self.0.variances())?,
        ))
    }

    fn reach(&self, py: Python<'_>) -> PyResult<f64> {
        compute(py, || self.0.reach())
    }

    fn inflation<'py>(&self, py: Python<'py>) -> Vector<'py> {
        py.detach(|| self.0.inflation()).into_pyarray(py)
    }

    fn condition_numbers(&self, py: Python<'_>) -> PyResult<(f64, f64)> {
        compute(py, || self.0.condition_numbers())
    }

    fn restrictions<'py>(
        &self,
        py: Python<'py>,
        smaller: &PyDesign,
    ) -> PyResult<Option<Matrix<'py>>> {
        require(smaller.0.rows() == self.0.rows(), || {
            "the fits have different rows".into()
        })?;
        let rows = compute(py, || self.0.restrictions(&smaller.0))?;
        Ok(rows.map(|rows| from_mat(py, &rows)))
    }
}

#[pyclass(name = "LinearFit", module = "ordfuse._core", frozen)]
pub struct PyLinearFit(pub Fit);

#[pymethods]
impl PyLinearFit {
    #[getter]
    fn projection(&self) -> PyProjection {
        PyProjection(self.0.projection.clone())
    }

    #[getter]
    fn coef<'py>(&self, py: Python<'py>) -> Vector<'py> {
        PyArray1::from_slice(py, &self.0.coef)
    }

    #[getter]
    fn residuals<'py>(&self, py: Python<'py>) -> Vector<'py> {
        PyArray1::from_slice(py, &self.0.residuals)
    }

    #[getter]
    fn sse(&self) -> f64 {
        self.0.sse
    }

    fn total_squares(&self) -> f64 {
        self.0.total_squares()
    }

    fn log_likelihood(&self) -> f64 {
        self.0.log_likelihood()
    }

    fn leave_one_out_error(&self, py: Python<'_>) -> PyResult<f64> {
        compute(py, || self.0.leave_one_out_error())
    }

    fn groups(&self, labels: VectorIn<i64>) -> PyResult<usize> {
        Ok(self.0.groups(&to_labels(&labels, self.0.sample.rows())?))
    }

    #[pyo3(signature = (correction, labels=None, lags=None))]
    fn robust_root<'py>(
        &self,
        py: Python<'py>,
        correction: &str,
        labels: Option<VectorIn<i64>>,
        lags: Option<usize>,
    ) -> PyResult<Matrix<'py>> {
        let correction = match correction {
            "HC0" => Correction::Hc0,
            "HC1" => Correction::Hc1,
            "HC2" => Correction::Hc2,
            "HC3" => Correction::Hc3,
            other => Err(Error::Input(format!("there is no correction {other:?}")))?,
        };
        let labels = labels
            .map(|labels| to_labels(&labels, self.0.sample.rows()))
            .transpose()?;
        let dependence = match (&labels, lags) {
            (None, _) => Dependence::Independent,
            (Some(labels), None) => Dependence::Clusters(labels),
            (Some(periods), Some(lags)) => Dependence::Serial { periods, lags },
        };
        Ok(from_mat(
            py,
            &compute(py, || self.0.robust_root(correction, dependence))?,
        ))
    }

    #[pyo3(signature = (dispersion=None))]
    fn influence<'py>(
        &self,
        py: Python<'py>,
        dispersion: Option<f64>,
    ) -> PyResult<[Vector<'py>; 5]> {
        let found = compute(py, || self.0.influence(dispersion))?;
        let columns = [
            found.leverage,
            found.standardized,
            found.studentized,
            found.cooks_distance,
            found.dffits,
        ];
        Ok(columns.map(|column| column.into_pyarray(py)))
    }

    #[pyo3(signature = (rows, dispersion=None))]
    fn dfbetas<'py>(
        &self,
        py: Python<'py>,
        rows: VectorIn<i64>,
        dispersion: Option<f64>,
    ) -> PyResult<Matrix<'py>> {
        let rows = to_indices(&rows, self.0.sample.rows())?;
        Ok(from_mat(
            py,
            &compute(py, || self.0.dfbetas(&rows, dispersion))?,
        ))
    }

    fn curvature(&self, py: Python<'_>, sampled: bool) -> PyResult<Option<CheckOut>> {
        Ok(compute(py, || self.0.curvature(sampled))?.map(check_out))
    }

    fn unequal_variance(&self, py: Python<'_>, sampled: bool) -> PyResult<Option<CheckOut>> {
        Ok(compute(py, || self.0.unequal_variance(sampled))?.map(check_out))
    }

    fn shape(&self, py: Python<'_>, sampled: bool) -> (f64, f64, f64) {
        let shape = py.detach(|| self.0.shape(sampled));
        (shape.jarque_bera, shape.skewness, shape.excess_kurtosis)
    }

    fn serial_dependence(
        &self,
        py: Python<'_>,
        periods: VectorIn<i64>,
    ) -> PyResult<Option<(f64, CheckOut)>> {
        let periods = to_labels(&periods, self.0.sample.rows())?;
        let found = compute(py, || Ok(self.0.serial_dependence(&periods)))?;
        Ok(found.map(|(durbin_watson, check)| (durbin_watson, check_out(check))))
    }
}

fn require_columns(design: &Design, count: usize) -> Result<()> {
    require(count == design.columns(), || {
        format!("{count} values for {} columns", design.columns())
    })
}

#[pyfunction]
fn least_squares_fit(py: Python<'_>, sample: &PySample) -> PyResult<PyLinearFit> {
    compute(py, || Fit::new(&sample.0)).map(PyLinearFit)
}

#[pyfunction]
fn squared_norms<'py>(
    py: Python<'py>,
    design: &PyDesign,
    root: PyReadonlyArray2<f64>,
) -> PyResult<Vector<'py>> {
    let root = to_mat(&root);
    require_columns(&design.0, root.nrows())?;
    Ok(compute(py, || least_squares::squared_norms(&design.0, &root))?.into_pyarray(py))
}

#[pyfunction]
fn wald(py: Python<'_>, estimates: VectorIn, root: PyReadonlyArray2<f64>) -> PyResult<f64> {
    let (estimates, root) = (to_vec(&estimates), to_mat(&root));
    require(estimates.len() == root.nrows(), || {
        "each estimate needs one row of the root".into()
    })?;
    Ok(py.detach(|| least_squares::wald(&estimates, &root)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyProjection>()?;
    module.add_class::<PyLinearFit>()?;
    module.add_function(wrap_pyfunction!(least_squares_fit, module)?)?;
    module.add_function(wrap_pyfunction!(squared_norms, module)?)?;
    module.add_function(wrap_pyfunction!(wald, module)?)
}
