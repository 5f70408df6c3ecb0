//! Why a computation gave no answer.

use crate::Note;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The call itself is wrong. The message says why.
    #[error("{0}")]
    Input(String),
    /// These rows give no answer that can be vouched for.
    #[error("{0:?}")]
    Refused(Note),
    #[error("the computation was interrupted")]
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Error>;

impl From<Note> for Error {
    fn from(note: Note) -> Self {
        Self::Refused(note)
    }
}

/// Refuses the input with `message` unless `holds`.
pub fn require(holds: bool, message: impl ToString) -> Result<()> {
    let refusal = || Error::Input(message.to_string());
    holds.then_some(()).ok_or_else(refusal)
}

/// Refuses to answer, for this `reason`, unless `holds`.
pub fn refuse_unless(holds: bool, reason: Note) -> Result<()> {
    holds.then_some(()).ok_or(reason.into())
}

/// `None` in place of a refusal, for a caller that can do without.
pub fn possible<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Refused(_)) => Ok(None),
        other => other.map(Some),
    }
}
