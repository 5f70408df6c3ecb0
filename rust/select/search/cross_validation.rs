//! Chooses λ for prediction. The pilot, the weights and the path are all redone inside each fold.

use super::Search;
use super::nominal::Orders;
use super::path::{self, Hints, Point};
use crate::design::Scaling;
use crate::error::refuse_unless;
use crate::numeric::linalg::add_up;
use crate::numeric::threads;
use crate::sample::{Folds, Sample, canonical_order, spread};
use crate::solve::Minimize;
use crate::{Note, Result};

/// The values of λ that are tried, beside zero.
const POINTS: usize = 25;

/// The mean held-out loss at each λ tried.
pub struct Curve {
    pub lams: Vec<f64>,
    pub losses: Vec<f64>,
}

impl Curve {
    pub fn of(search: &Search) -> Result<Self> {
        let (sample, count) = (search.sample.without_zero_weights(), search.tuning().folds);
        let order = canonical_order(&sample);
        let folds = Folds::new(&sample.sampling, order, count, search.settings().seed);
        let has_rows = |fold: usize| folds.copies_in(fold).iter().any(|&copies| copies > 0.0);
        refuse_unless(
            (0..count).all(has_rows),
            Note::TooFewForFolds { folds: count },
        )?;
        let mut lams = path::grid(search, POINTS)?;
        if !search.pilot.penalized {
            lams.push(0.0);
        }
        let of_fold = |fold: usize, guide: Option<&Fold>| {
            Fold::fit(search, &sample, &folds.copies_in(fold), &lams, guide)
        };
        // On many rows, the first fold's path is where the others start.
        let first = (sample.rows() >= path::MANY_ROWS).then(|| of_fold(0, None));
        let first = first.transpose()?;
        let others = usize::from(first.is_some())..count;
        let mut by_fold = threads::map_fits(others, sample.rows(), |fold| {
            Ok(of_fold(fold, first.as_ref())?.losses)
        })?;
        by_fold.splice(0..0, first.map(|fold| fold.losses));
        lams.truncate(by_fold.iter().map(Vec::len).min().unwrap_or(0));
        let mut losses = add_up(lams.len(), by_fold);
        losses
            .iter_mut()
            .for_each(|loss| *loss /= sample.total_weight());
        Ok(Self { lams, losses })
    }

    pub fn best(&self, search: &Search) -> Result<Point> {
        let least = (0..self.lams.len()).min_by(|&a, &b| self.losses[a].total_cmp(&self.losses[b]));
        let least = least.expect("every fold has a first point");
        let mut best = path::point_at(
            search,
            &*search.problem.loss,
            self.lams[least],
            Hints::default(),
        )?;
        best.criterion = self.losses[least];
        Ok(best)
    }
}

struct Fold {
    /// Held out, at each λ.
    losses: Vec<f64>,
    /// The path on the training rows, and the columns that it is on.
    points: Vec<Point>,
    scaling: Scaling,
    orders: Orders,
}

impl Fold {
    /// A level with no training rows gets the effect of a neighbour, since its step stays at zero.
    fn fit(
        whole: &Search,
        sample: &Sample,
        held_copies: &[f64],
        lams: &[f64],
        guide: Option<&Self>,
    ) -> Result<Self> {
        let (settings, sampling) = (whole.settings(), &sample.sampling);
        let training = sample.part(&sampling.rest(held_copies));
        let search = Search::new(&training, settings, guide.map(|_| whole))?;
        let mut test = search.orders.apply(&sample.part(held_copies));
        if settings.spreads_ties() {
            test = spread(&test).unwrap_or(test);
        }
        let test = test.with_design(test.design.scaled_as(&search.problem.scaling));
        let guides = guide.map_or_else(Vec::new, |guide| guide.points_for(&search));
        // Only the refits are scored. On many rows the pilot's quadratic gives their steps, as in the
        // screen: it is close wherever a model could win.
        let quadratic = search.quadratic(&search.pilot.estimate);
        let is_close = settings.penalty().merges() && !search.pilot.penalized;
        let loss: &dyn Minimize = match is_close && sample.rows() >= path::MANY_ROWS {
            true => &quadratic,
            false => &*search.problem.loss,
        };
        let points = path::follow(&search, loss, lams, &guides, |_| false)?;
        let mut losses = Vec::new();
        for run in points.chunk_by(|a, b| a.model.estimate.coef == b.model.estimate.coef) {
            let loss = settings.family.total_at(&test, &run[0].model.estimate.coef);
            losses.resize(losses.len() + run.len(), loss);
        }
        Ok(Self {
            losses,
            points,
            scaling: search.problem.scaling,
            orders: search.orders,
        })
    }

    /// The path in the units of another search, or none of it if that has other columns.
    fn points_for(&self, other: &Search) -> Vec<Point> {
        if self.orders.0 != other.orders.0 || other.pilot.penalized {
            return Vec::new();
        }
        let mut points = self.points.clone();
        for point in &mut points {
            for coef in [&mut point.penalized.coef, &mut point.model.estimate.coef] {
                *coef = (other.problem.scaling).to_standard(&self.scaling.to_given(coef));
            }
        }
        points
    }
}
