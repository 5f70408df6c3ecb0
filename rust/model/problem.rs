//! One table's loss on standardised columns, ready to be minimised under any penalty or support.

use std::sync::Arc;

use faer::Mat;

use crate::Result;
use crate::design::Scaling;
use crate::family::Loss;
use crate::numeric::factor::aliased_columns;
use crate::numeric::linalg::{largest_magnitude, positions, submatrix};
use crate::sample::standard::centre_and_size;
use crate::sample::{Sample, Ties, spread};
use crate::settings::Settings;
use crate::solve::Cost;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Status {
    /// In every model.
    Fixed,
    /// Kept or dropped by the selection, with this factor on its penalty. Called a *step*.
    Step(f64),
    /// In no model: fixed but aliased, or given an infinite penalty.
    Excluded,
}

pub struct Problem {
    pub settings: Settings,
    /// The response as given, on standardised columns, with weights that sum to the effective size.
    pub given: Sample,
    /// The same with ties spread and absurd values winsorised, if there were any.
    pub working: Sample,
    /// Those of the given response, where they matter to the loss.
    pub ties: Option<Ties>,
    pub scaling: Scaling,
    pub gram: Arc<Mat<f64>>,
    /// The effective number of rows, which is also the total weight.
    pub size: f64,
    /// The N of the criterion's log N.
    pub criterion_size: f64,
    /// At least that, and more where a row of counts or of trials stands for many.
    pub observations: f64,
    pub statuses: Vec<Status>,
    /// Each predictor's steps, if a group lasso keeps or drops them together.
    pub blocks: Vec<Vec<usize>>,
    pub signs: Vec<i8>,
    /// The loss on `working`.
    pub loss: Box<dyn Loss>,
}

/// Which steps a model has, by column.
pub type Support = Vec<bool>;

impl Problem {
    pub fn new(sample: &Sample, settings: &Settings) -> Result<Self> {
        Self::prepare(&sample.without_zero_weights(), settings, true)
    }

    fn prepare(sample: &Sample, settings: &Settings, centre: bool) -> Result<Self> {
        let constant = sample.design.constant_columns();
        let (design, scaling) =
            (sample.design).standardized(if centre { constant.clone() } else { 0..0 });
        let size = sample.sampling.effective_size();
        let criterion_size = settings.family.criterion_size(sample);
        let given = sample.with_design(design).normalized();
        let gram = Arc::new(settings.family.gram(&given)?);

        let status = |factor: f64| match factor {
            0.0 => Status::Fixed,
            f64::INFINITY => Status::Excluded,
            _ => Status::Step(factor),
        };
        let mut statuses: Vec<Status> = settings
            .penalty_factors(&sample.design)
            .into_iter()
            .map(status)
            .collect();
        let fixed: Vec<usize> = (0..statuses.len())
            .filter(|&j| statuses[j] == Status::Fixed)
            .collect();
        for aliased in positions(&aliased_columns(&submatrix(&gram, &fixed))?) {
            statuses[fixed[aliased]] = Status::Excluded;
        }
        // Centring moves part of each slope into the constant, so all of its columns must be there.
        if statuses[scaling.constant.clone()].contains(&Status::Excluded) {
            return Self::prepare(sample, settings, false);
        }
        let mut signs = settings.column_signs(&given.design);
        signs[constant].fill(0);

        let (mut working, mut ties) = (given.clone(), None);
        if settings.family.tau().is_some() {
            (working, ties) = (winsorized(&given, settings.tuning.wild), Ties::of(&given));
        }
        if settings.spreads_ties() && ties.is_some() {
            working = spread(&working).unwrap_or(working);
        }
        let masses = (ties.as_ref().filter(|_| settings.tuning.point_masses))
            .map_or_else(Vec::new, Ties::masses);
        let is_step = |j: &usize| matches!(statuses[*j], Status::Step(_));
        let blocks = (given.design.term_columns().iter())
            .map(|columns| columns.clone().filter(is_step).collect::<Vec<_>>())
            .filter(|steps| !steps.is_empty() && settings.penalty().is_grouped());
        Ok(Self {
            blocks: blocks.collect(),
            observations: settings.family.observations(&given).max(criterion_size),
            criterion_size,
            loss: settings.family.loss(&working, &gram, masses)?,
            ties,
            settings: settings.clone(),
            given,
            working,
            scaling,
            gram,
            size,
            statuses,
            signs,
        })
    }

    /// Whether the working response is not the given one.
    pub fn response_changed(&self) -> bool {
        !std::ptr::eq(&*self.given.response, &*self.working.response)
    }

    /// The loss on the given response, if that is not the working one.
    pub fn loss_as_given(&self) -> Result<Option<Box<dyn Loss>>> {
        self.response_changed()
            .then(|| {
                self.settings
                    .family
                    .loss(&self.given, &self.gram, Vec::new())
            })
            .transpose()
    }

    pub fn columns(&self) -> usize {
        self.statuses.len()
    }

    pub fn excluded(&self) -> Vec<bool> {
        (self.statuses.iter().map(|&x| x == Status::Excluded)).collect()
    }

    pub fn steps(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.columns()).filter(|&j| matches!(self.statuses[j], Status::Step(_)))
    }

    pub fn support(&self, coef: &[f64]) -> Support {
        let mut support: Support = (self.statuses.iter().zip(coef))
            .map(|(status, &coef)| matches!(status, Status::Step(_)) && coef != 0.0)
            .collect();
        for steps in &self.blocks {
            let is_kept = steps.iter().any(|&j| support[j]);
            steps.iter().for_each(|&j| support[j] = is_kept);
        }
        support
    }

    /// The fixed columns and the steps of `support`.
    pub fn in_model(&self, support: &[bool]) -> Vec<bool> {
        (self.statuses.iter().zip(support))
            .map(|(&status, &kept)| kept || status == Status::Fixed)
            .collect()
    }

    /// Costs with an L1 `price` on each step.
    pub fn costs(&self, price: impl Fn(usize) -> f64) -> Vec<Cost> {
        self.costs_with(|j| Cost::l1(price(j)))
    }

    fn costs_with(&self, of_step: impl Fn(usize) -> Cost) -> Vec<Cost> {
        let cost = |j: usize| match self.statuses[j] {
            Status::Fixed => Cost::FREE.with_sign(self.signs[j]),
            Status::Step(_) => of_step(j).with_sign(self.signs[j]),
            Status::Excluded => Cost::EXCLUDED,
        };
        (0..self.columns()).map(cost).collect()
    }

    /// The costs of the penalty, with this `price` on each step.
    pub fn penalty_costs(&self, price: impl Fn(usize) -> f64) -> Vec<Cost> {
        let mut costs = self.costs_with(|j| self.settings.penalty().cost(price(j)));
        for (group, steps) in self.blocks.iter().enumerate().filter(|own| own.1.len() > 1) {
            (steps.iter())
                .for_each(|&j| costs[j] = Cost::in_group(price(j), group).with_sign(self.signs[j]));
        }
        costs
    }

    /// The costs of an unpenalised fit on the steps of `support`.
    pub fn refit_costs(&self, support: &[bool]) -> Vec<Cost> {
        self.costs(|j| if support[j] { 0.0 } else { f64::INFINITY })
    }

    /// A column's weighted sum of squares about its mean, under the weights of `gram`.
    pub fn variation(&self, gram: &Mat<f64>, column: usize) -> f64 {
        let centred = self.given.design.intercept().map_or(0.0, |one| {
            gram[(one, column)] / gram[(one, one)] * gram[(one, column)]
        });
        (gram[(column, column)] - centred).max(1e-9 * gram[(column, column)])
    }
}

/// Caps the gaps between absurd responses, keeping their order. A quantile fit does not pass through
/// them, so it stays the same, and differences between losses are not lost to rounding.
pub fn winsorized(sample: &Sample, cap: f64) -> Sample {
    let (centre, size) = centre_and_size(&sample.response, true);
    let distance = |row: usize| (sample.response[row] - centre).abs();
    let has_none = largest_magnitude(&sample.response) + centre.abs() <= cap * size;
    let mut wild: Vec<usize> = (0..if has_none { 0 } else { sample.rows() })
        .filter(|&row| distance(row) > cap * size)
        .collect();
    if wild.is_empty() {
        return sample.clone();
    }
    wild.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
    let mut capped = sample.response.to_vec();
    let (mut last_given, mut last_capped) = (0.0, 0.0);
    for row in wild {
        last_capped += (distance(row) - last_given).min(cap * size);
        last_given = distance(row);
        let side = (sample.response[row] - centre).signum();
        capped[row] = centre + side * last_capped;
    }
    sample.with_response(capped)
}
