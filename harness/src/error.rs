//! The error type of the library's API.

use std::io;

use mcproof_wire::server_config::HeaderError;
use mcproof_wire::transport::client::InvalidUrlError;

use crate::commands::test::SuiteError;
use crate::hosts::profile::UnknownHost;
use crate::load::LoadError;
use crate::plan::PlanError;

/// An invalid URL, header, pattern, host id or test file. It means that nothing was run: a failure of the
/// server is a result in the report, and not an error.
#[derive(thiserror::Error)]
#[error(transparent)]
pub struct Error(ErrorKind);

/// The causes of [`Error`]. They are private, so that they can change without breaking the API.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ErrorKind {
    #[error(transparent)]
    Url(#[from] InvalidUrlError),
    #[error(transparent)]
    Header(#[from] HeaderError),
    #[error("a header requires a URL; a command takes `env`")]
    HeaderWithCommand,
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Suite(#[from] SuiteError),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    Host(#[from] UnknownHost),
    #[error("cannot start the async runtime")]
    Runtime(#[source] io::Error),
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self(kind)
    }
}

/// Shows the message instead of the structure, because `unwrap` in a test prints this form.
impl std::fmt::Debug for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&crate::text::format_error_chain(self))
    }
}
