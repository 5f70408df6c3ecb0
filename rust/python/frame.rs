//! Designs, samplings and frames.

use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::shared::to_shared;
use super::{
    Matrix, MatrixIn, Plain, Vector, VectorIn, compute, from_mat, from_python, to_indices, to_mat,
    to_python, to_vec,
};
use crate::design::{Codes, Column, Design, Table};
use crate::error::require;
use crate::inference::quantile::ThinLevels;
use crate::sample::{
    FollowUp, Frame, Replicates, Sample, Sampling, Sizes, Strata, Survey, Tables, half,
};
use crate::solve::least_squares::squared_norms;

/// Codes with their number of levels, numbers with their range, or a list of a basis's columns.
/// A derived extraction would word an error for each kind that it is not, which is slow.
fn to_column(given: &Plain) -> PyResult<Column> {
    if given.is_instance_of::<PyList>() {
        let all: Vec<VectorIn> = given.extract()?;
        let all = all.iter().map(to_shared).collect::<PyResult<_>>()?;
        return Ok(Column::Basis(all));
    }
    if given.len()? == 3 {
        let (values, low, high) = given.extract()?;
        return Ok(Column::Numbers(to_shared(&values)?, [low, high]));
    }
    let (codes, levels): (Plain, usize) = given.extract()?;
    let codes = match codes.is_instance_of::<PyArray1<i8>>() {
        true => Codes::Narrow(to_shared(&codes.extract()?)?),
        false => Codes::Wide(to_shared(&codes.extract()?)?),
    };
    Ok(Column::Levels(codes, levels))
}

#[pyclass(name = "Design", module = "ordfuse._core", frozen)]
pub struct PyDesign {
    table: Table,
    design: Design,
}

impl PyDesign {
    fn require_columns(&self, count: usize) -> crate::Result<()> {
        require(
            count == self.design.columns(),
            format_args!("{count} values for {} columns", self.design.columns()),
        )
    }
}

#[pymethods]
impl PyDesign {
    #[new]
    fn new(rows: usize, columns: Vec<Plain>, terms: &Bound<PyAny>) -> PyResult<Self> {
        let columns = columns.iter().map(to_column).collect::<PyResult<_>>()?;
        let table = Table {
            rows,
            columns,
            terms: from_python(terms)?,
        };
        Ok(Self {
            design: table.design()?,
            table,
        })
    }

    fn times<'py>(&self, py: Python<'py>, coef: VectorIn) -> PyResult<Vector<'py>> {
        let coef = to_vec(&coef)?;
        self.require_columns(coef.len())?;
        Ok(py.detach(|| self.design.times(&coef)).into_pyarray(py))
    }

    fn squared_norms<'py>(&self, py: Python<'py>, root: MatrixIn) -> PyResult<Vector<'py>> {
        let root = to_mat(&root);
        self.require_columns(root.nrows())?;
        Ok(compute(py, || squared_norms(&self.design, &root))?.into_pyarray(py))
    }
}

/// Strata or replicates, from a dict with the fields of either.
fn to_survey(fields: &Plain, weights: Option<Arc<Vec<f64>>>) -> PyResult<Survey> {
    let field = |name: &str| fields.get_item(name);
    if fields.contains("strata")? {
        return Ok(Survey::Strata(Strata {
            of_row: Arc::new(to_indices(&field("strata")?.extract()?, usize::MAX)?),
            units: to_shared(&field("units")?.extract()?)?,
            unsampled: to_shared(&field("unsampled")?.extract()?)?,
        }));
    }
    let replicates: Vec<VectorIn> = field("replicates")?.extract()?;
    Ok(Survey::Replicates(Replicates {
        weights: Arc::new(replicates.iter().map(to_shared).collect::<PyResult<_>>()?),
        full: weights.unwrap_or_default(),
        rows: None,
        scales: field("scales")?.extract()?,
        about_estimate: field("about_estimate")?.extract()?,
        df: field("df")?.extract()?,
        known_patterns: Arc::default(),
    }))
}

#[pyclass(name = "Sampling", module = "ordfuse._core", frozen)]
pub struct PySampling(Sampling);

#[pymethods]
impl PySampling {
    #[new]
    #[pyo3(signature = (rows, weights=None, frequency=false, clusters=None, periods=None, survey=None))]
    fn new(
        rows: usize,
        weights: Option<VectorIn>,
        frequency: bool,
        clusters: Option<VectorIn<i64>>,
        periods: Option<VectorIn<i64>>,
        survey: Option<Plain>,
    ) -> PyResult<Self> {
        let [clusters, periods] = [clusters, periods].map(|x| x.map(|x| to_indices(&x, rows)));
        let (clusters, periods) = (clusters.transpose()?, periods.transpose()?);
        let weights = weights.as_ref().map(to_shared).transpose()?;
        let survey = survey.map(|fields| to_survey(&fields, weights.clone()));
        let sampling = Sampling::new(rows, weights, frequency, clusters, periods)?;
        Ok(Self(sampling.with_survey(survey.transpose()?)?))
    }

    fn design_counts(&self) -> (Option<usize>, Option<usize>, Option<f64>) {
        let Self(sampling) = self;
        let (strata, clusters) = (sampling.stratum_count(), sampling.cluster_count());
        (strata, clusters, sampling.design_df())
    }

    fn cell_means<'py>(
        &self,
        cell_of_row: VectorIn<'py, i64>,
        cells: usize,
        values: Option<VectorIn>,
    ) -> PyResult<(Vec<f64>, Matrix<'py>)> {
        let (py, of_row) = (cell_of_row.py(), to_indices(&cell_of_row, cells)?);
        let values = values.as_ref().map(to_vec).transpose()?;
        let (means, covariance) =
            compute(py, || self.0.cell_means(&of_row, cells, values.as_deref()))?;
        Ok((means, from_mat(py, &covariance)))
    }
}

#[pyclass(name = "FollowUp", module = "ordfuse._core", frozen)]
pub struct PyFollowUp(Arc<FollowUp>);

#[pymethods]
impl PyFollowUp {
    #[new]
    fn new(
        entries: Option<VectorIn>,
        exits: VectorIn,
        strata: Option<VectorIn<i64>>,
    ) -> PyResult<Self> {
        let (py, entries) = (exits.py(), entries.as_ref().map(to_vec).transpose()?);
        let strata = strata
            .map(|x| to_indices(&x, u32::MAX as usize))
            .transpose()?;
        let exits = to_vec(&exits)?;
        let follow_up = compute(py, || {
            FollowUp::new(entries.as_deref(), &exits, strata.as_deref())
        })?;
        Ok(Self(Arc::new(follow_up)))
    }
}

#[pyclass(name = "Frame", module = "ordfuse._core", frozen)]
pub struct PyFrame {
    /// Imputed tables stand one below the other.
    pub stacked: Frame,
    pub tables: Tables,
}

#[pymethods]
impl PyFrame {
    #[new]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    #[pyo3(signature = (design, response, sampling, *, offset=None, trials=None, follow_up=None, imputations=1, has_intercept=true))]
    fn new(
        design: &PyDesign,
        response: VectorIn,
        sampling: &PySampling,
        offset: Option<VectorIn>,
        trials: Option<VectorIn>,
        follow_up: Option<&PyFollowUp>,
        imputations: usize,
        has_intercept: bool,
    ) -> PyResult<Self> {
        let (response, sampling) = (to_shared(&response)?, sampling.0.clone());
        let sample = Sample::new(design.design.clone(), response, sampling)?.with_sizes(Sizes {
            offset: offset.as_ref().map(to_shared).transpose()?,
            trials: trials.as_ref().map(to_shared).transpose()?,
            follow_up: follow_up.map(|given| given.0.clone()),
        })?;
        let stacked = Frame {
            table: design.table.clone(),
            sample,
            has_intercept,
            noise: None,
        };
        Ok(Self {
            tables: Tables::unstacked(&stacked, imputations)?,
            stacked,
        })
    }

    #[staticmethod]
    fn of_estimates(
        coef: VectorIn,
        covariance: MatrixIn,
        inverse: MatrixIn,
        df: f64,
        size: f64,
        terms: Plain,
    ) -> PyResult<Self> {
        let foreign = crate::model::Foreign {
            coef: to_vec(&coef)?,
            covariance: to_mat(&covariance),
            inverse: to_mat(&inverse),
            df,
            size,
        };
        let (py, terms) = (terms.py(), from_python(&terms)?);
        let stacked = compute(py, || foreign.frame(terms))?;
        let tables = Tables::one(stacked.clone());
        Ok(Self { stacked, tables })
    }

    fn lone_levels<'py>(&self, py: Python<'py>) -> PyResult<Plain<'py>> {
        to_python(py, &ThinLevels::lone(self.tables.first()))
    }

    fn clusters<'py>(&self, py: Python<'py>) -> Option<Vector<'py, i64>> {
        let labels = self.stacked.sample.sampling.units()?;
        let labels: Vec<i64> = labels.iter().map(|&label| label as i64).collect();
        Some(labels.into_pyarray(py))
    }

    fn half<'py>(&self, py: Python<'py>, seed: u64) -> Vector<'py> {
        py.detach(|| half(&self.stacked, seed)).into_pyarray(py)
    }
}
