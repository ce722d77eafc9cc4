//! Failures of the worker itself, as opposed to errors that a script throws.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    QuickJs(#[from] rquickjs::Error),
    #[error("the input is not a request from a gateway: {0}")]
    InvalidRequest(serde_json::Error),
    /// The prelude returned an invalid state, which can happen if the script has replaced a
    /// built-in function.
    #[error(transparent)]
    InvalidState(serde_json::Error),
    /// A promise job raised an exception that no script can catch.
    #[error("{message}")]
    JobFailed { message: String },
    #[error("the engine is in use")]
    InUse,
    #[error("the engine failed")]
    Panicked,
}
