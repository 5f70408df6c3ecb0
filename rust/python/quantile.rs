//! Quantile fits and their bootstrap.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::design::PySample;
use super::{Matrix, Vector, VectorIn, compute, from_mat, to_indices, to_vec};
use crate::Error;
use crate::cost::{self, Cost};
use crate::error::require;
use crate::quantile::{self, Fit, Method, Options, Solver};

#[pyclass(module = "ordfuse._core", frozen)]
pub struct QuantileFit {
    fit: Fit,
    #[pyo3(get)]
    objective: f64,
}

#[pymethods]
impl QuantileFit {
    #[getter]
    fn coef<'py>(&self, py: Python<'py>) -> Vector<'py> {
        self.fit.coef.clone().into_pyarray(py)
    }

    #[getter]
    fn aliased<'py>(&self, py: Python<'py>) -> Vector<'py, bool> {
        self.fit.aliased.clone().into_pyarray(py)
    }

    #[getter]
    fn loss(&self) -> f64 {
        self.fit.loss
    }

    #[getter]
    fn route(&self) -> Vec<&'static str> {
        let route = self.fit.route;
        let steps = [
            ("collapsed", route.collapsed),
            ("preprocessed", route.preprocessed),
            ("sharpened", route.sharpened),
            ("warm", route.warm),
            ("interior", route.interior),
            ("simplex", route.simplex),
        ];
        (steps.into_iter().filter(|step| step.1).map(|step| step.0)).collect()
    }
}

#[pyfunction]
#[pyo3(signature = (sample, tau, method="auto", *, penalty=None, signs=None, start=None, shortcuts=true))]
fn quantile_fit(
    sample: PyRef<PySample>,
    tau: f64,
    method: &str,
    penalty: Option<VectorIn>,
    signs: Option<Vec<i8>>,
    start: Option<VectorIn>,
    shortcuts: bool,
) -> PyResult<QuantileFit> {
    let (py, sample) = (sample.py(), &sample.0);
    let method = match method {
        "auto" => Method::Auto,
        "simplex" => Method::Simplex,
        "interior" => Method::Interior,
        other => Err(Error::Input(format!(
            "method must be \"auto\", \"simplex\" or \"interior\", not {other:?}"
        )))?,
    };
    let (columns, total) = (sample.design.columns(), sample.total_weight());
    let penalty = penalty.map_or_else(|| vec![0.0; columns], |array| to_vec(&array));
    let signs = signs.unwrap_or_else(|| vec![0; columns]);
    require(penalty.len() == columns && signs.len() == columns, || {
        format!("penalty and signs need {columns} entries each")
    })?;
    let costs: Vec<Cost> = (penalty.iter().zip(signs))
        .map(|(price, sign)| Cost::l1(price * total).with_sign(sign))
        .collect();
    let start = start.as_ref().map(to_vec);
    compute(py, || {
        let sample = &sample.without_zero_weights();
        let constant = &costs[sample.design.constant_columns()];
        let options = Options {
            method,
            shortcuts,
            centre: constant.iter().all(|&cost| cost == Cost::FREE),
        };
        let fit = Solver::new(sample, options)?.fit_with_costs(tau, &costs, start.as_deref())?;
        let objective = (fit.loss + cost::total(&costs, &fit.coef)) / total;
        Ok(QuantileFit { fit, objective })
    })
}

#[pyfunction]
#[pyo3(signature = (sample, tau, draws, seed, clusters=None))]
fn quantile_bootstrap<'py>(
    py: Python<'py>,
    sample: &PySample,
    tau: f64,
    draws: usize,
    seed: u64,
    clusters: Option<VectorIn<i64>>,
) -> PyResult<Matrix<'py>> {
    let clusters = (clusters.map(|labels| to_indices(&labels, sample.0.rows()))).transpose()?;
    let fits = compute(py, || {
        quantile::bootstrap(&sample.0, tau, clusters.as_deref(), draws, seed)
    })?;
    Ok(from_mat(py, &fits))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<QuantileFit>()?;
    module.add_function(wrap_pyfunction!(quantile_fit, module)?)?;
    module.add_function(wrap_pyfunction!(quantile_bootstrap, module)?)
}
