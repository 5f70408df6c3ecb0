//! The test of a merged model against the unmerged one, and the steps that it asks for.

use super::finest::Finest;
use super::steps::Column;
use crate::Result;
use crate::inference::summary::{Restricted, error};
use crate::numeric::threads;
use crate::settings::Role;
use crate::solve::least_squares::from_columns;

impl Finest<'_> {
    pub fn lack_of_fit(&self, model: &Restricted) -> Result<f64> {
        self.need_for(model, &(0..model.absent.len()).collect::<Vec<_>>())
    }

    /// The p-value for adding the steps at these places. Half of the level goes to the overall
    /// test, and half to a trend in each ordinal.
    fn need_for(&self, model: &Restricted, places: &[usize]) -> Result<f64> {
        if places.is_empty() {
            return Ok(1.0);
        }
        let term_of = |place: usize| self.steps.columns[model.absent[place]].term;
        let roles = &self.settings.roles;
        let ordinals = roles.iter().filter(|&&role| role == Role::Ordinal).count() as f64;
        let trends = (places.chunk_by(|&a, &b| term_of(a) == term_of(b)))
            .filter(|own| roles[term_of(own[0])] == Role::Ordinal)
            .map(|own| 2.0 * ordinals * model.trend(own));
        Ok(trends
            .fold(2.0 * model.overall(places)?, f64::min)
            .clamp(0.0, 1.0))
    }

    /// Whether a term's own merged steps fail their overall test, or an ordinal's that of a trend.
    fn misfits(&self, model: &Restricted, term: usize) -> Result<bool> {
        let (own, level) = (
            self.steps.places(model, term),
            self.settings.tuning.mendable,
        );
        let is_ordinal = self.settings.roles[term] == Role::Ordinal;
        Ok(!own.is_empty()
            && (model.overall(&own)? < level || is_ordinal && model.trend(&own) < level))
    }

    /// Where the data reject the model, adds steps while it stays rejected or another is worth its
    /// noise. They are judged by the shrunken estimate, since the largest raw step is often chance.
    /// Returns their columns in the unmerged design.
    pub fn refine(&mut self) -> Result<Vec<usize>> {
        let (tuning, mut added) = (&self.settings.tuning, Vec::new());
        let is_rejected = |p_value: f64| p_value < tuning.rejected;
        let first = self.steps.restricted()?;
        if !is_rejected(self.lack_of_fit(&first)?) {
            return Ok(added);
        }
        // One predictor's slope is no reason to lower the bar for the steps of another.
        let misfits = (0..self.settings.roles.len()).map(|term| self.misfits(&first, term));
        let misfits: Vec<bool> = misfits.collect::<Result<_>>()?;
        let (shrunken, keeps_whole) = (
            self.steps.posterior()?.mean,
            self.settings.penalty().keeps_whole(),
        );
        let shrunken = from_columns(shrunken.len(), [shrunken]);
        loop {
            threads::checkpoint()?;
            let (model, columns) = (self.steps.restricted()?, &self.steps.columns);
            let scores = model.scores_of(&shrunken);
            let strength = |place: usize| {
                let z = scores[(place, 0)] / error(model.scores.row(place));
                match columns[model.absent[place]].sign {
                    0 => z.abs(),
                    sign => z * f64::from(sign),
                }
            };
            let is_open =
                |&place: &usize| strength(place) > 0.0 && self.admits(model.absent[place]);
            let open: Vec<usize> = (0..model.absent.len()).filter(is_open).collect();
            // A whole predictor is too much to add for one step's sake.
            let is_worth_it = |place: usize| {
                let is_large = strength(place).powi(2) > tuning.worthwhile;
                is_large && misfits[columns[model.absent[place]].term] && !keeps_whole
            };
            let rank = |&&a: &&usize, &&b: &&usize| {
                (is_worth_it(a).cmp(&is_worth_it(b))).then(strength(a).total_cmp(&strength(b)))
            };
            let Some(&best) = open.iter().max_by(rank) else {
                return Ok(added);
            };
            // A misfit that signs or sizes keep from being mended must not bring in noise.
            let can_mend = || -> Result<bool> {
                Ok(open.len() == model.absent.len()
                    || self.need_for(&model, &open)? < tuning.mendable)
            };
            if !(is_worth_it(best) || is_rejected(self.lack_of_fit(&model)?) && can_mend()?) {
                return Ok(added);
            }
            let best = columns[model.absent[best]];
            let joins = |column: &Column| match keeps_whole {
                true => column.term == best.term && column.factor.is_finite(),
                false => column.source == best.source,
            };
            let absent = model.absent.iter().map(|&at| columns[at]);
            added.extend(absent.filter(joins).map(|column| column.source));
            added
                .iter()
                .for_each(|&source| self.steps.kept[source] = true);
        }
    }
}
