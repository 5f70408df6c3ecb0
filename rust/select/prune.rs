//! Backward elimination, which every stage that removes steps shares.

use crate::Result;
use crate::numeric::threads::checkpoint;

/// A step that may not stay as the model stands.
pub struct Failure<S> {
    step: S,
    /// It breaks one of the user's rules, and so goes before any that only lacks evidence.
    is_forbidden: bool,
    /// The lower, the sooner it goes.
    evidence: f64,
}

impl<S> Failure<S> {
    pub fn new(step: S, is_forbidden: bool, evidence: f64) -> Self {
        Self {
            step,
            is_forbidden,
            evidence,
        }
    }
}

/// Removes the weakest of the steps that fail the `test`, and tests again, until none fails. One goes
/// at a time, because removing a step makes its neighbours stronger.
pub fn prune<M, S>(
    model: &mut M,
    test: impl Fn(&M) -> Result<Vec<Failure<S>>>,
    remove: impl Fn(&mut M, S) -> Result<()>,
) -> Result<()> {
    let order = |a: &Failure<S>, b: &Failure<S>| {
        (b.is_forbidden.cmp(&a.is_forbidden)).then(a.evidence.total_cmp(&b.evidence))
    };
    while let Some(weakest) = test(model)?.into_iter().min_by(order) {
        checkpoint()?;
        remove(model, weakest.step)?;
    }
    Ok(())
}
