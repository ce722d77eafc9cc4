//! The errors that stop one job. They become results in its report, and do not stop the other jobs.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::server_config::{HeaderError, ServerEntryError, UnsetVariableError};

use super::host_test_error::HostTestError;
use crate::commands::official::OfficialRunnerError;
use crate::commands::test::SuiteError;
use crate::load::command_test::ContentTooLargeError;
use crate::load::requirements::Role;
use crate::mock_server::MockServerError;
use crate::plan::PlanError;
use crate::run::client::ClientRunError;
use crate::run::proxy::ProxyRunError;
use crate::targets::container::ContainerError;
use crate::targets::pins::PinError;

#[derive(Debug, thiserror::Error)]
#[error(
    "write the `url` of a container as http://127.0.0.1:PORT/PATH, where PORT is the port inside \
     the container"
)]
pub struct ContainerUrlError;

#[derive(Debug, thiserror::Error)]
pub enum JobError {
    /// The jobs that share a pin also share its error.
    #[error(transparent)]
    Pin(#[from] Arc<PinError>),
    #[error(transparent)]
    Container(#[from] ContainerError),
    #[error(transparent)]
    ContainerUrl(#[from] ContainerUrlError),
    #[error("{0}; set it to an image by digest, such as NAME@sha256:DIGEST")]
    ImageVariable(UnsetVariableError),
    #[error(transparent)]
    Variable(#[from] UnsetVariableError),
    #[error(transparent)]
    Entry(#[from] ServerEntryError),
    #[error(transparent)]
    Header(#[from] HeaderError),
    #[error("cannot create a directory for the {process}")]
    CreateDirectory {
        process: &'static str,
        source: io::Error,
    },
    #[error("a {} needs a `command`", role.as_str())]
    MissingCommand { role: Role },
    #[error("a drill needs a `command`")]
    MissingTestCommand,
    #[error("{path}")]
    InputFile {
        path: PathBuf,
        source: ContentTooLargeError,
    },
    #[error(transparent)]
    Stdin(#[from] ContentTooLargeError),
    #[error("cannot start {program}")]
    Spawn { program: String, source: io::Error },
    #[error("{program} exited before it listened: {stderr}")]
    ExitedBeforeListening { program: String, stderr: String },
    #[error("{program} was not listening after {timeout:?}: {stderr}")]
    ListenTimeout {
        program: String,
        timeout: Duration,
        stderr: String,
    },
    #[error("no SDK has the id `{id}`")]
    UnknownSdk { id: String },
    #[error(transparent)]
    HostTest(#[from] HostTestError),
    #[error(transparent)]
    OfficialRunner(#[from] OfficialRunnerError),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    Suite(#[from] SuiteError),
    #[error(transparent)]
    ClientRun(#[from] ClientRunError),
    #[error(transparent)]
    ProxyRun(#[from] ProxyRunError),
    #[error(transparent)]
    ReservePort(#[from] MockServerError),
}

impl JobError {
    /// Whether this machine lacks something that the job needs. Such an error says nothing about
    /// the target.
    pub fn is_missing_prerequisite(&self) -> bool {
        match self {
            Self::Pin(error) => error.is_missing_prerequisite(),
            Self::Container(ContainerError::NoEngine { .. }) | Self::ImageVariable(_) => true,
            _ => false,
        }
    }
}
