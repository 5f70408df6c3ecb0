//! How often each boundary is chosen again when the rows are resampled.

use std::ops::Range;

use super::stages::choose;
use super::task::Task;
use crate::Result;
use crate::numeric::threads;
use crate::sample::Sample;
use crate::settings::{Role, Settings};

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
        let task = Task::new(&sample.resampled(seed, draw), settings)?;
        Ok(task.groupings(&choose(&task)?.stop.model.support))
    })?;
    let mut counts = vec![0; sample.design.columns()];
    for groupings in chosen {
        let kept = groupings.iter().enumerate().flat_map(|(term, grouping)| {
            let merges = matches!(settings.role(term), Role::Ordinal | Role::Nominal);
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
