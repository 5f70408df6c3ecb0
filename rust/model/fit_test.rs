//! The test of a merged model against the unmerged one, and the steps that it asks for.

use super::finest::{Column, Finest};
use crate::Result;
use crate::inference::summary::{Restricted, z};
use crate::numeric::threads;
use crate::settings::Role;

impl Finest<'_> {
    /// The places of a term's columns among the absent ones.
    pub(super) fn places(&self, model: &Restricted, term: usize) -> Vec<usize> {
        (0..model.absent.len())
            .filter(|&at| self.columns[model.absent[at]].term == term)
            .collect()
    }

    pub fn lack_of_fit(&self, model: &Restricted) -> Result<f64> {
        self.need_for(model, &(0..model.absent.len()).collect::<Vec<_>>())
    }

    /// The p-value for adding the steps at these places. Half of the level goes to the overall
    /// test, and half to a trend in each ordinal.
    fn need_for(&self, model: &Restricted, places: &[usize]) -> Result<f64> {
        if places.is_empty() {
            return Ok(1.0);
        }
        let term_of = |place: usize| self.columns[model.absent[place]].term;
        let roles = &self.settings.roles;
        let ordinals = roles.iter().filter(|&&role| role == Role::Ordinal).count() as f64;
        let trends = (places.chunk_by(|&a, &b| term_of(a) == term_of(b)))
            .filter(|own| roles[term_of(own[0])] == Role::Ordinal)
            .map(|own| 2.0 * ordinals * model.trend(own));
        Ok(trends
            .fold(2.0 * model.overall(places)?, f64::min)
            .clamp(0.0, 1.0))
    }

    /// Where the data reject the model, adds the strongest steps until they accept it well. Returns
    /// their columns in the unmerged design.
    pub fn refine(&mut self) -> Result<Vec<usize>> {
        let (tuning, mut added) = (&self.settings.tuning, Vec::new());
        loop {
            threads::checkpoint()?;
            let model = self.restricted()?;
            // A gradual effect is mended step by step, and a whole predictor at once.
            let wanted = match (added.is_empty(), self.settings.penalty().keeps_whole()) {
                (true, _) => tuning.rejected,
                (false, true) => tuning.mendable,
                (false, false) => tuning.accepted,
            };
            let is_rejected = |p_value: f64| p_value < wanted;
            if !is_rejected(self.lack_of_fit(&model)?) {
                return Ok(added);
            }
            let strength = |place: usize| match self.columns[model.absent[place]].sign {
                0 => z(model.pulls.row(place)).abs(),
                sign => z(model.pulls.row(place)) * f64::from(sign),
            };
            // A misfit that signs or sizes keep from being mended must not bring in noise.
            let is_open =
                |&place: &usize| strength(place) > 0.0 && self.admits(model.absent[place]);
            let open: Vec<usize> = (0..model.absent.len()).filter(is_open).collect();
            if open.len() < model.absent.len() && self.need_for(&model, &open)? >= tuning.mendable {
                return Ok(added);
            }
            let strongest = open
                .iter()
                .max_by(|&&a, &&b| strength(a).total_cmp(&strength(b)));
            let strongest = self.columns[model.absent[*strongest.expect("a step is needed")]];
            let joins = |column: &Column| match self.settings.penalty().keeps_whole() {
                true => column.term == strongest.term && column.factor.is_finite(),
                false => column.source == strongest.source,
            };
            let columns = model.absent.iter().map(|&at| self.columns[at]);
            added.extend(columns.filter(joins).map(|column| column.source));
            added.iter().for_each(|&source| self.kept[source] = true);
        }
    }
}
