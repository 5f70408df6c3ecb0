//! Merging levels.

use faer::Mat;
use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::design::PySample;
use super::{Vector, VectorIn, compute, from_mat, to_vec};
use crate::Result;
use crate::design::{Coding, Grouping};
use crate::fusion::{self, Settings};

type Array<T = f64> = Py<numpy::PyArray1<T>>;

fn array<T: numpy::Element>(py: Python<'_>, values: Vec<T>) -> Array<T> {
    values.into_pyarray(py).unbind()
}

#[pyclass(module = "ordfuse._core", frozen)]
pub struct FusionSettings(Settings);

#[pymethods]
impl FusionSettings {
    #[new]
    #[pyo3(signature = (
        roles, *, signs=None, loss="quantile", tau=0.5, penalty="adaptive", select="ebic", lam=None,
        penalty_weights=None, spread_ties=true, seed=0,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn new(
        roles: Vec<String>,
        signs: Option<Vec<i8>>,
        loss: &str,
        tau: f64,
        penalty: &str,
        select: &str,
        lam: Option<f64>,
        penalty_weights: Option<VectorIn>,
        spread_ties: bool,
        seed: u64,
    ) -> PyResult<Self> {
        let settings = Settings {
            signs: signs.unwrap_or_else(|| vec![0; roles.len()]),
            roles: roles
                .iter()
                .map(|role| role.parse())
                .collect::<Result<_>>()?,
            loss: loss.parse()?,
            tau,
            penalty: penalty.parse()?,
            select: select.parse()?,
            lam,
            penalty_weights: penalty_weights.as_ref().map(to_vec),
            spread_ties,
            seed,
        };
        settings.check_method()?;
        Ok(Self(settings))
    }
}

#[pyclass(module = "ordfuse._core", frozen, get_all)]
pub struct Merged {
    groups: Vec<Vec<u16>>,
    sample: Py<PySample>,
    coef: Array,
    aliased: Array<bool>,
    interpolated: bool,
}

impl Merged {
    fn new(py: Python<'_>, merged: fusion::Merged) -> PyResult<Self> {
        Ok(Self {
            groups: merged
                .groupings
                .into_iter()
                .map(|grouping| grouping.codes)
                .collect(),
            sample: Py::new(py, PySample(merged.sample))?,
            coef: array(py, merged.coef),
            aliased: array(py, merged.aliased),
            interpolated: merged.interpolated,
        })
    }
}

#[pyclass(module = "ordfuse._core", frozen, get_all)]
pub struct PenalizedFit {
    lam: f64,
    coef: Array,
    weights: Array,
    objective: f64,
}

#[pyclass(module = "ordfuse._core", frozen, get_all)]
pub struct Path {
    lam: Array,
    steps: Array<i64>,
    loss: Array,
    score: Array,
    coef: Py<numpy::PyArray2<f64>>,
}

#[pyclass(module = "ordfuse._core", frozen)]
pub struct Fusion(fusion::Fusion);

#[pymethods]
impl Fusion {
    #[getter]
    fn merged(&self, py: Python<'_>) -> PyResult<Merged> {
        Merged::new(py, self.0.merged.clone())
    }

    #[getter]
    fn orders(&self) -> Vec<Option<Vec<u16>>> {
        self.0.orders().to_vec()
    }

    #[getter]
    fn lam(&self) -> f64 {
        self.0.lam()
    }

    #[getter]
    fn score(&self) -> f64 {
        self.0.score()
    }

    #[getter]
    fn penalized_pilot(&self) -> bool {
        self.0.penalized_pilot()
    }

    #[getter]
    fn proven_best(&self) -> Option<bool> {
        self.0.proven_best()
    }

    #[getter]
    fn point_mass(&self) -> Option<(f64, f64, f64)> {
        (self.0.merged.point_mass).map(|mass| (mass.value, mass.below, mass.below + mass.share))
    }

    fn penalized(&self, py: Python<'_>) -> PyResult<PenalizedFit> {
        let fit = compute(py, || self.0.penalized())?;
        Ok(PenalizedFit {
            lam: fit.lam,
            coef: array(py, fit.coef),
            weights: array(py, fit.weights),
            objective: fit.objective,
        })
    }

    fn path(&self, py: Python<'_>) -> PyResult<Path> {
        let points = compute(py, || self.0.path())?;
        let column =
            |field: fn(&fusion::PathPoint) -> f64| array(py, points.iter().map(field).collect());
        let coef = Mat::from_fn(points.len(), points[0].coef.len(), |i, j| points[i].coef[j]);
        Ok(Path {
            lam: column(|point| point.lam),
            steps: array(py, points.iter().map(|point| point.steps as i64).collect()),
            loss: column(|point| point.loss),
            score: column(|point| point.score),
            coef: from_mat(py, &coef).unbind(),
        })
    }

    fn stability<'py>(
        &self,
        py: Python<'py>,
        first_draw: usize,
        draws: usize,
        seed: u64,
    ) -> PyResult<Vector<'py, i64>> {
        let counts = compute(py, || {
            self.0.stability(first_draw..first_draw + draws, seed)
        })?;
        Ok(counts.into_pyarray(py))
    }
}

#[pyfunction]
fn fuse(py: Python<'_>, sample: &PySample, settings: &FusionSettings) -> PyResult<Fusion> {
    compute(py, || fusion::fuse(&sample.0, &settings.0).map(Fusion))
}

#[pyfunction]
fn refit(
    py: Python<'_>,
    sample: &PySample,
    settings: &FusionSettings,
    groups: Vec<Vec<u16>>,
) -> PyResult<Merged> {
    let (sample, settings) = (&sample.0, &settings.0);
    settings.check(&sample.design)?;
    let grouping = |(term, codes)| Grouping {
        codes,
        coding: sample.design.coding(term).unwrap_or(Coding::Indicators),
    };
    let groupings = groups.into_iter().enumerate().map(grouping).collect();
    Merged::new(
        py,
        compute(py, || fusion::refit(sample, settings, groupings, None))?,
    )
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<FusionSettings>()?;
    module.add_class::<Merged>()?;
    module.add_class::<PenalizedFit>()?;
    module.add_class::<Path>()?;
    module.add_class::<Fusion>()?;
    module.add_function(wrap_pyfunction!(fuse, module)?)?;
    module.add_function(wrap_pyfunction!(refit, module)?)
}
