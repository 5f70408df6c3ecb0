//! Regressions.

use std::sync::Arc;

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::frame::PyFrame;
use super::{
    Matrix, Plain, Vector, VectorIn, compute, from_mat, from_python, record, to_indices, to_python,
    to_vec,
};
use crate::Result;
use crate::error::require;
use crate::inference::Extent;
use crate::model::{self, Pooled};
use crate::sample::Frame;
use crate::settings::Settings;

#[pyclass(module = "ordfuse._core", frozen)]
pub struct Regression {
    pub pooled: Arc<Pooled>,
    on_all_rows: Arc<model::Regression>,
}

impl Regression {
    pub fn of(pooled: Arc<Pooled>, stacked: &Frame) -> Result<Self> {
        let on_all_rows = pooled.on_all_rows(stacked)?;
        Ok(Self {
            pooled,
            on_all_rows,
        })
    }
}

#[pymethods]
impl Regression {
    #[new]
    fn new(frame: &PyFrame, settings: Plain, estimate: Plain) -> PyResult<Self> {
        let fit = Pooled::given(
            &frame.tables,
            &from_python(&settings)?,
            from_python(&estimate)?,
        )?;
        Ok(Self::of(fit.into(), &frame.stacked)?)
    }

    fn estimate<'py>(&self, py: Python<'py>) -> PyResult<Plain<'py>> {
        to_python(py, &self.pooled.estimate)
    }

    fn covariance<'py>(&self, py: Python<'py>) -> PyResult<Plain<'py>> {
        record(py, || self.pooled.covariance())
    }

    fn figures<'py>(&self, py: Python<'py>) -> PyResult<Plain<'py>> {
        record(py, || self.pooled.figures())
    }

    fn smearing(&self, py: Python<'_>, unit: f64) -> PyResult<(f64, f64)> {
        compute(py, || self.pooled.smearing(unit))
    }

    fn averages<'py>(
        &self,
        py: Python<'py>,
        predictor: usize,
        levels: Vec<u16>,
        reference: u16,
        offset: Option<VectorIn>,
        time: Option<f64>,
    ) -> PyResult<Plain<'py>> {
        let offset = offset.as_ref().map(to_vec).transpose()?;
        let (fit, offset) = (&self.pooled, offset.as_deref());
        record(py, || {
            fit.averages(predictor, &levels, reference, offset, time)
        })
    }

    fn survival_curves<'py>(
        &self,
        py: Python<'py>,
        predictor: usize,
        levels: Vec<u16>,
        times: Vec<f64>,
    ) -> PyResult<Matrix<'py>> {
        let curves = compute(py, || {
            self.pooled.survival_curves(predictor, &levels, &times)
        })?;
        Ok(from_mat(py, &curves))
    }

    fn notes<'py>(&self, py: Python<'py>) -> PyResult<Plain<'py>> {
        record(py, || self.pooled.first().notes())
    }

    fn extent<'py>(&self, py: Python<'py>) -> PyResult<Plain<'py>> {
        record(py, || Extent::of(self.on_all_rows.projection()?))
    }

    fn checks<'py>(&self, py: Python<'py>) -> PyResult<Plain<'py>> {
        record(py, || self.on_all_rows.checks())
    }

    fn bands<'py>(&self, py: Python<'py>, levels: Vec<f64>) -> PyResult<Plain<'py>> {
        record(py, || self.on_all_rows.bands(&levels))
    }

    fn baseline<'py>(&self, py: Python<'py>, times: Vec<f64>) -> PyResult<Plain<'py>> {
        record(py, || self.pooled.baseline(&times))
    }

    fn summed_loss(&self) -> f64 {
        let (fit, family) = (&self.pooled, self.pooled.settings().family);
        (fit.estimate
            .clone()
            .with_loss_on(fit.tables.frames(), family))
        .loss
    }

    fn residual_spread(&self, py: Python<'_>) -> f64 {
        py.detach(|| self.on_all_rows.residual_spread())
    }

    fn condition_numbers(&self, py: Python<'_>) -> PyResult<(f64, f64)> {
        compute(py, || self.on_all_rows.projection()?.condition_numbers())
    }

    fn row_measures<'py>(&self, py: Python<'py>) -> PyResult<Vec<(&'static str, Vector<'py>)>> {
        let measures = compute(py, || self.on_all_rows.row_measures())?.into_iter();
        Ok((measures.map(|(name, values)| (name, values.into_pyarray(py)))).collect())
    }

    fn dfbetas<'py>(&self, py: Python<'py>, rows: VectorIn<i64>) -> PyResult<Option<Matrix<'py>>> {
        let fit = &self.on_all_rows;
        let rows = to_indices(&rows, fit.frame.table.rows)?;
        let changes = compute(py, || {
            let dispersion = fit.dispersion()?;
            (fit.working_fit()?.map(|x| x.dfbetas(&rows, dispersion))).transpose()
        })?;
        Ok(changes.map(|changes| from_mat(py, &changes)))
    }

    fn restrictions<'py>(
        &self,
        py: Python<'py>,
        smaller: &PyFrame,
    ) -> PyResult<Option<Matrix<'py>>> {
        let (fit, smaller) = (&self.on_all_rows, &smaller.stacked.sample.design);
        require(
            smaller.rows() == fit.frame.table.rows,
            "the fits have different rows",
        )?;
        let rows = compute(py, || fit.projection()?.restrictions(smaller))?;
        Ok(rows.map(|rows| from_mat(py, &rows)))
    }
}

#[pyfunction]
pub fn fit(frame: &PyFrame, settings: Plain) -> PyResult<Vec<Regression>> {
    let (py, settings): (_, Vec<Settings>) = (settings.py(), from_python(&settings)?);
    compute(py, || {
        let fits = model::fit_each(&frame.tables, &settings)?.into_iter();
        fits.map(|fit| Regression::of(fit.into(), &frame.stacked))
            .collect()
    })
}

#[pyfunction]
pub fn fit_unmerged(frame: &PyFrame, settings: Plain) -> PyResult<Regression> {
    let (py, settings): (_, Settings) = (settings.py(), from_python(&settings)?);
    compute(py, || {
        let fit = model::unmerged(&frame.tables, &settings, None)?;
        Regression::of(fit.into(), &frame.stacked)
    })
}

#[pyfunction]
pub fn joint_covariance<'py>(
    py: Python<'py>,
    fits: Vec<PyRef<Regression>>,
) -> PyResult<Plain<'py>> {
    let fits: Vec<&Pooled> = fits.iter().map(|fit| &*fit.pooled).collect();
    record(py, || model::joint_covariance(&fits))
}

#[pyfunction]
pub fn observed(
    frame: &PyFrame,
    family: Plain,
    group_of_row: VectorIn<i64>,
    groups: usize,
) -> PyResult<Vec<f64>> {
    let (py, family) = (family.py(), from_python(&family)?);
    let (sample, codes) = (&frame.stacked.sample, to_indices(&group_of_row, groups)?);
    require(codes.len() == sample.rows(), "each row needs one group")?;
    compute(py, || Ok(model::observed(sample, family, &codes, groups)))
}
