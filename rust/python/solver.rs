//! The linear program under any costs, for checking it against other solvers.

use pyo3::prelude::*;
use serde::Serialize;

use super::frame::PyFrame;
use super::{VectorIn, from_python, record, to_vec};
use crate::error::require;
use crate::numeric::array;
use crate::solve::linear_program::{Options, Route, Solver};
use crate::solve::{Cost, cost};

#[derive(Serialize)]
struct Solution {
    #[serde(with = "array")]
    coef: Vec<f64>,
    aliased: Vec<bool>,
    loss: f64,
    objective: f64,
    route: Route,
}

#[pyfunction]
#[pyo3(signature = (frame, tau, method, *, penalty=None, signs=None, start=None, shortcuts=true))]
pub fn solve_quantile<'py>(
    frame: &PyFrame,
    tau: f64,
    method: Bound<'py, PyAny>,
    penalty: Option<VectorIn>,
    signs: Option<Vec<i8>>,
    start: Option<VectorIn>,
    shortcuts: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let py = method.py();
    let method = from_python(&method)?;
    let sample = frame.stacked.sample.without_zero_weights();
    let (columns, total) = (sample.design.columns(), sample.total_weight());
    let penalty = penalty.as_ref().map_or(Ok(vec![0.0; columns]), to_vec)?;
    let signs = signs.unwrap_or_else(|| vec![0; columns]);
    require(
        penalty.len() == columns && signs.len() == columns,
        format_args!("penalty and signs need {columns} entries each"),
    )?;
    let costs: Vec<Cost> = (penalty.iter().zip(signs))
        .map(|(price, sign)| Cost::l1(price * total).with_sign(sign))
        .collect();
    let start = start.as_ref().map(to_vec).transpose()?;
    record(py, || {
        let centre = costs[sample.design.constant_columns()]
            .iter()
            .all(|&cost| cost == Cost::FREE);
        let fit = Solver::new(
            &sample,
            Options {
                method,
                shortcuts,
                centre,
            },
        )?
        .fit_with_costs(tau, &costs, start.as_deref())?;
        let objective = (fit.loss + cost::total(&costs, &fit.coef)) / total;
        Ok(Solution {
            coef: fit.coef,
            aliased: fit.aliased,
            loss: fit.loss,
            objective,
            route: fit.route,
        })
    })
}
