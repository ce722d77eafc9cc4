//! The reasons why a live run is blocked.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::load::LoadError;
use crate::mock_server::MockServerError;
use crate::targets::pins::PinError;
use crate::template::UndefinedVariable;
use crate::temporary::TemporaryDirectoryError;

#[derive(Debug, thiserror::Error)]
pub enum LiveError {
    #[error("the profile `{id}` has no `launch` file, so its host cannot be run")]
    NoLaunchFile { id: String },
    #[error(transparent)]
    InvalidLaunchFile(#[from] LoadError),
    #[error("cannot install the host")]
    Install(#[source] Arc<PinError>),
    #[error("the host has no executable for this platform; none of these exists: {candidates}")]
    MissingExecutable { candidates: String },
    #[error(
        "the server name `{name}` must be unique, start with a letter or a digit, and have only \
         ASCII letters, digits, `_` and `-`"
    )]
    InvalidServerName { name: String },
    #[error("in the launch file")]
    UndefinedVariable(#[from] UndefinedVariable),
    #[error(transparent)]
    TemporaryDirectory(#[from] TemporaryDirectoryError),
    #[error("cannot write {}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("cannot find the path of the mcproof executable")]
    CurrentExecutable(#[source] io::Error),
    #[error("cannot start the mock model on loopback")]
    MockModel(#[source] io::Error),
    #[error(transparent)]
    Relay(#[from] MockServerError),
    #[error("cannot start {program}")]
    Spawn { program: String, source: io::Error },
    #[error("the host sent the model a request that is not valid JSON: {parse_error}")]
    UnreadableRequest { parse_error: String },
    #[error("the host had not finished after {timeout:?}{last_output}")]
    Timeout {
        timeout: Duration,
        last_output: String,
    },
    #[error("the host failed ({status}){last_output}")]
    HostFailed { status: String, last_output: String },
    #[error("the host exited without a request to the model{last_output}")]
    NoModelRequest { last_output: String },
}
