//! How often each boundary is chosen again when the rows are resampled.

use std::ops::Range;

use rand::{Rng, SeedableRng};
use rand_distr::Poisson;
use rand_pcg::Pcg64Mcg;

use super::choice::choose;
use super::settings::{Role, Settings};
use super::task::Task;
use crate::hash::mix;
use crate::sample::Sample;
use crate::{Result, threads};

/// For each column, the number of `draws` in which its code differs from the code before it or,
/// in an optional term, in which it stays. A draw depends on its number and the seed alone.
pub fn stability(
    sample: &Sample,
    settings: &Settings,
    draws: Range<usize>,
    seed: u64,
) -> Result<Vec<i64>> {
    let sample = sample.without_zero_weights();
    let chosen = threads::map_whole(draws, sample.rows(), |draw| {
        let resampled = resample(
            &sample,
            &mut Pcg64Mcg::seed_from_u64(mix(seed) ^ draw as u64),
        );
        let task = Task::new(&resampled, settings)?;
        Ok(task.groupings(&choose(&task, &resampled)?.support))
    })?;
    let mut counts = vec![0; sample.design.columns()];
    for groupings in chosen {
        let kept = groupings
            .iter()
            .zip(&settings.roles)
            .flat_map(|(grouping, &role)| {
                let merges = matches!(role, Role::Ordinal | Role::Nominal);
                (grouping.codes.windows(2))
                    .map(move |pair| pair[1] != pair[0] && (merges || pair[1] != 0))
            });
        counts
            .iter_mut()
            .zip(kept)
            .for_each(|(count, kept)| *count += i64::from(kept));
    }
    Ok(counts)
}

fn resample(sample: &Sample, rng: &mut Pcg64Mcg) -> Sample {
    match sample.weights().filter(|_| sample.frequency) {
        Some(counts) => {
            let draw =
                |&count: &f64| Poisson::new(count).map_or(count, |repeats| rng.sample(repeats));
            let drawn = sample.with_weights(counts.iter().map(draw).collect());
            if drawn.total_weight() > 0.0 {
                drawn
            } else {
                sample.clone()
            }
        }
        None => {
            let rows: Vec<usize> = (0..sample.rows())
                .map(|_| rng.random_range(0..sample.rows()))
                .collect();
            sample.take(&rows)
        }
    }
}
