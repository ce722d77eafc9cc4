//! The errors of running the official runner.

use std::io;

use crate::load::official::ScenarioSelectionError;
use crate::targets::gateway_host::GatewayHostError;

/// An error that prevents every scenario of one target and revision from running.
#[derive(Debug, thiserror::Error)]
pub enum OfficialRunnerError {
    #[error(transparent)]
    Selection(#[from] ScenarioSelectionError),
    #[error("the runner reaches servers only over Streamable HTTP")]
    UnsupportedTransport,
    #[error(transparent)]
    Connect(#[from] GatewayHostError),
    #[error("cannot create a directory for the runner's results")]
    CreateDirectory(#[source] io::Error),
    #[error("cannot start the runner")]
    Spawn(#[source] io::Error),
}

/// Why one scenario has no verdicts.
#[derive(Debug, thiserror::Error)]
pub enum VerdictFileError {
    #[error("the scenario has no results")]
    Missing,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the scenario's results cannot be read")]
    Json(#[from] serde_json::Error),
}
