//! Why a computation gave no answer.

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The input cannot be used. The message says why, in words fit for a user.
    #[error("{0}")]
    Input(String),
    /// The arithmetic could not reach an answer that can be vouched for.
    #[error("{0}")]
    Numerical(String),
    #[error("the computation was interrupted")]
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Refuses the input with `message` unless `holds`.
pub fn require(holds: bool, message: impl FnOnce() -> String) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::Input(message()))
    }
}
