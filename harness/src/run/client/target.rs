//! The client under test, and the errors that prevent running it.

use std::path::PathBuf;
use std::time::Duration;

use mcproof_wire::Transport;
use mcproof_wire::process::CommandSpec;

use crate::load::LoadError;
use crate::mock_server::MockServerError;
use crate::plan::PlanError;
use crate::temporary::TemporaryDirectoryError;

#[derive(Clone, Debug)]
pub struct ClientTarget {
    /// The client's command, which may contain `{server}`, `{config}` and `{url}`. If it contains
    /// none of them, the server's URL or command is appended.
    pub launch: CommandSpec,
    pub transport: Transport,
    /// The path of the `mcproof` executable, which `{server}` starts.
    pub mcproof_executable: PathBuf,
    pub timeout: Duration,
    /// The maximum number of concurrent client processes.
    pub jobs: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum ClientRunError {
    #[error("`{check_id}` is not a check for clients")]
    NotAClientCheck { check_id: String },
    #[error("`{check_id}` refers to the unknown scenario `{scenario}`")]
    UnknownScenario { check_id: String, scenario: String },
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    MockServer(#[from] MockServerError),
    #[error(transparent)]
    TemporaryDirectory(#[from] TemporaryDirectoryError),
}
