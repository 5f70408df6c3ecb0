//! Merged fits and comparisons.

use pyo3::prelude::*;

use super::frame::PyFrame;
use super::model::Regression;
use super::{MatrixIn, Plain, VectorIn, compute, from_python, record, to_mat, to_python, to_vec};
use crate::Note;
use crate::fused::{self, Rows};
use crate::inference::Covariance;
use crate::sample::Frame;
use crate::select;
use crate::settings::Settings;

type Halves<'py> = Option<(PyRef<'py, PyFrame>, PyRef<'py, PyFrame>)>;

fn rows(frame: &PyFrame, halves: &Halves) -> Rows {
    Rows {
        all: frame.tables.clone(),
        halves: (halves.as_ref()).map(|(a, b)| (a.tables.clone(), b.tables.clone())),
    }
}

#[pyclass(module = "ordfuse._core", frozen)]
pub struct Fused {
    fit: fused::Fused,
    stacked: Frame,
}

#[pyfunction]
pub fn fuse(frame: &PyFrame, halves: Halves, settings: Plain) -> PyResult<Vec<Fused>> {
    let (py, settings): (_, Vec<Settings>) = (settings.py(), from_python(&settings)?);
    let rows = rows(frame, &halves);
    let with_rows = |fit| Fused {
        fit,
        stacked: frame.stacked.clone(),
    };
    let fits = compute(py, || fused::fuse(&rows, &settings))?;
    Ok(fits.into_iter().map(with_rows).collect())
}

#[pyfunction]
pub fn explore<'py>(frame: &PyFrame, settings: Plain<'py>) -> PyResult<Plain<'py>> {
    let (py, settings): (_, Settings) = (settings.py(), from_python(&settings)?);
    record(py, || select::explore(frame.tables.first(), &settings))
}

#[pymethods]
impl Fused {
    #[new]
    fn new(
        frame: &PyFrame,
        halves: Halves,
        settings: Plain,
        selection: Plain,
        refit: &Regression,
        unmerged: Option<&Regression>,
    ) -> PyResult<Self> {
        let (rows, settings) = (rows(frame, &halves), from_python(&settings)?);
        let (refit, unmerged) = (refit.pooled.clone(), unmerged.map(|x| x.pooled.clone()));
        Ok(Self {
            fit: fused::Fused::new(&rows, &settings, from_python(&selection)?, refit, unmerged)?,
            stacked: frame.stacked.clone(),
        })
    }

    fn has_unmerged(&self) -> bool {
        self.fit.has_unmerged()
    }

    fn selection<'py>(&self, py: Python<'py>) -> PyResult<Plain<'py>> {
        to_python(py, &self.fit.selection)
    }

    fn groups(&self) -> Vec<Vec<u16>> {
        let groupings = self.fit.refit.tables.first().table.groupings();
        groupings.into_iter().map(|x| x.codes).collect()
    }

    fn refit(&self) -> PyResult<Regression> {
        Ok(Regression::of(self.fit.refit.clone(), &self.stacked)?)
    }

    fn unmerged(&self, py: Python<'_>) -> PyResult<Regression> {
        compute(py, || {
            Regression::of(self.fit.unmerged()?.clone(), &self.stacked)
        })
    }

    fn evidence<'py>(
        &self,
        py: Python<'py>,
        numberings: Vec<Vec<Vec<f64>>>,
    ) -> PyResult<Plain<'py>> {
        record(py, || self.fit.evidence(&numberings))
    }

    fn penalized<'py>(&self, py: Python<'py>) -> PyResult<Plain<'py>> {
        record(py, || self.fit.penalized())
    }

    fn path<'py>(&self, py: Python<'py>) -> PyResult<Plain<'py>> {
        record(py, || self.fit.path())
    }

    fn stability(
        &self,
        py: Python<'_>,
        first: usize,
        draws: usize,
        seed: u64,
    ) -> PyResult<Vec<u32>> {
        compute(py, || self.fit.stability(first..first + draws, seed))
    }
}

/// A saved covariance, by its attributes.
#[derive(FromPyObject)]
pub struct CovarianceIn<'py> {
    within: MatrixIn<'py>,
    between: MatrixIn<'py>,
    df: f64,
    bread: Option<MatrixIn<'py>>,
    shift: Option<VectorIn<'py>>,
}

impl CovarianceIn<'_> {
    /// Python keeps the other fields.
    fn converted(&self) -> PyResult<Covariance> {
        Ok(Covariance {
            between: to_mat(&self.between),
            bread: self.bread.as_ref().map(to_mat),
            shift: self.shift.as_ref().map(to_vec).transpose()?,
            ..Covariance::new(to_mat(&self.within), self.df, Note::ExactFit)
        })
    }
}

#[pyfunction]
pub fn renewed<'py>(
    layout: Plain<'py>,
    unmerged: CovarianceIn,
    usual: CovarianceIn,
    settings: Plain<'py>,
) -> PyResult<Plain<'py>> {
    let (py, layout, settings) = (layout.py(), from_python(&layout)?, from_python(&settings)?);
    let (unmerged, usual) = (unmerged.converted()?, usual.converted()?);
    record(py, || fused::renewed(layout, &unmerged, usual, &settings))
}

#[pyclass(module = "ordfuse._core", frozen)]
pub struct Comparison(fused::Comparison);

#[pymethods]
impl Comparison {
    #[new]
    fn new(py: Python<'_>, frame: &PyFrame) -> PyResult<Self> {
        compute(py, || fused::Comparison::new(&frame.stacked).map(Self))
    }

    fn score<'py>(
        &self,
        repeat: u64,
        fold: usize,
        folds: usize,
        settings: Plain<'py>,
    ) -> PyResult<Plain<'py>> {
        let (py, settings): (_, Vec<Settings>) = (settings.py(), from_python(&settings)?);
        record(py, || self.0.score(repeat, fold, folds, &settings))
    }
}
