//! One selection under way: its data, pilot and criterion, and the refit of any set of steps.

use super::criterion::Criterion;
use super::data::{Data, Support};
use super::nominal::Orders;
use super::pilot::Pilot;
use crate::Result;
use crate::design::Grouping;
use crate::family::Calibration;
use crate::sample::Sample;
use crate::settings::{Role, Settings};
use crate::solve::cost::Cost;
use crate::solve::{Estimate, Minimize, Quadratic};
use crate::tuning::Tuning;

pub struct Task {
    pub sample: Sample,
    pub data: Data,
    pub orders: Orders,
    pub pilot: Pilot,
    /// The loss near the pilot.
    pub calibration: Calibration,
    pub criterion: Criterion,
}

/// An unpenalised fit on some of the steps.
#[derive(Clone)]
pub struct Model {
    pub support: Support,
    pub estimate: Estimate,
}

/// The task's loss, with the pilot's Hessian to speed up a fit that has a start.
impl Minimize for Task {
    fn minimize(&self, costs: &[Cost], start: Option<&[f64]>) -> Result<Estimate> {
        match start {
            Some(start) => (self.data.loss).least_near(costs, start, &self.calibration.hessian),
            None => self.data.loss.minimize(costs, None),
        }
    }
}

impl Task {
    pub fn new(sample: &Sample, settings: &Settings) -> Result<Self> {
        Self::near(sample, settings, None)
    }

    /// As `new`, but faster given the task on nearly the same rows.
    pub fn near(sample: &Sample, settings: &Settings, other: Option<&Self>) -> Result<Self> {
        let orders = Orders::find(sample, settings)?;
        let data = Data::new(&orders.apply(sample), settings)?;
        let start = (other.filter(|other| other.orders.0 == orders.0 && !other.pilot.penalized))
            .map(|other| {
                data.scaling
                    .to_standard(&other.data.scaling.to_given(&other.pilot.estimate.coef))
            });
        Self::on(sample, orders, data, start.as_deref())
    }

    /// The same columns, in the same order, on about `count` of the rows.
    pub fn probe(&self, count: usize) -> Result<Self> {
        let sample = self.sample.probe(count);
        let data = Data::new(&self.orders.apply(&sample), &self.data.settings)?;
        Self::on(&sample, self.orders.clone(), data, None)
    }

    fn on(sample: &Sample, orders: Orders, data: Data, start: Option<&[f64]>) -> Result<Self> {
        let pilot = Pilot::fit(&data, start)?;
        let calibration = data.loss.calibrate(&pilot.estimate);
        Ok(Self {
            criterion: Criterion::new(&data, calibration.deviance, pilot.scarce),
            sample: sample.clone(),
            data,
            orders,
            pilot,
            calibration,
        })
    }

    pub fn tuning(&self) -> &Tuning {
        &self.data.settings.tuning
    }

    /// The loss to second order around `centre`.
    pub fn quadratic(&self, centre: &Estimate) -> Quadratic {
        Quadratic {
            centre: centre.clone(),
            hessian: self.calibration.hessian.clone(),
        }
    }

    /// Fits the steps of `support`, starting from what the quadratic around `near` predicts.
    /// A step that refits to zero is not in the result's support.
    pub fn refit(&self, support: &[bool], near: &Estimate) -> Result<Model> {
        let costs = self.data.refit_costs(support);
        self.refit_from(support, &self.quadratic(near).minimize(&costs, None)?.coef)
    }

    pub fn refit_from(&self, support: &[bool], start: &[f64]) -> Result<Model> {
        let estimate = self.minimize(&self.data.refit_costs(support), Some(start))?;
        Ok(Model {
            support: self.data.support(&estimate.coef),
            estimate,
        })
    }

    pub fn minimize_near(&self, costs: &[Cost], near: &Estimate) -> Result<Estimate> {
        let start = self.quadratic(near).minimize(costs, None)?.coef;
        self.minimize(costs, Some(&start))
    }

    pub fn score(&self, model: &Model) -> f64 {
        self.criterion.score(&model.support, model.estimate.loss)
    }

    /// The columns of the merged model. An aliased fixed one stays, so that the refit can name it.
    pub fn kept(&self, support: &[bool]) -> Vec<bool> {
        let mut kept = self.data.in_model(support);
        for (term, columns) in self.data.given.design.term_columns().iter().enumerate() {
            if self.data.settings.role(term) == Role::Fixed {
                kept[columns.clone()].fill(true);
            }
        }
        kept
    }

    /// How the given terms are recoded by keeping the steps of `support`.
    pub fn groupings(&self, support: &[bool]) -> Vec<Grouping> {
        self.orders
            .undo(self.data.given.design.groupings(&self.kept(support)))
    }
}
