//! The errors of working with a container engine.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use bollard::errors::Error as ApiError;

use super::image_reference::ImageReferenceError;

#[derive(Debug, thiserror::Error)]
pub enum ContainerError {
    #[error(
        "cannot connect to a container engine ({}: {cause}). Start Docker, or start `podman \
         system service` and set DOCKER_HOST to its socket",
        describe_engine_location()
    )]
    NoEngine { cause: ConnectError },
    #[error("cannot start the process that removes containers")]
    StartReaper(#[source] io::Error),
    #[error(transparent)]
    InvalidReference(#[from] ImageReferenceError),
    #[error("the engine has no image {reference}, and an image id cannot be pulled")]
    UnknownImageId { reference: String },
    #[error("the engine has no image {reference}, and cannot pull it")]
    Pull {
        reference: String,
        source: EngineError,
    },
    #[error("the engine has no image {reference}, even after pulling it")]
    MissingAfterPull { reference: String },
    #[error("cannot build an image on {base_image}: {directory}")]
    BuildContext {
        base_image: String,
        directory: PathBuf,
        source: io::Error,
    },
    #[error("cannot build an image on {base_image}")]
    Build {
        base_image: String,
        source: EngineError,
    },
    #[error(
        "cannot build an image on {base_image}: the build succeeded, but the engine cannot find \
         the new image"
    )]
    MissingAfterBuild { base_image: String },
    #[error("cannot create the container")]
    Create(#[source] EngineError),
    #[error("cannot start the container")]
    Start(#[source] EngineError),
    #[error("cannot run the container")]
    Run(#[source] EngineError),
    #[error(
        "the container exited with code {exit_code} before it listened on port {port}{}",
        format_log_tail(log)
    )]
    ExitedBeforeListening {
        exit_code: i64,
        port: u16,
        log: String,
    },
    #[error(
        "no HTTP response was received on the container's port {port} within {}. The server must listen on 0.0.0.0 there, \
         and the engine must run on this machine{}",
        humantime::format_duration(*timeout),
        format_log_tail(log)
    )]
    ListenTimeout {
        port: u16,
        timeout: Duration,
        log: String,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("no response within {0:?}")]
    Timeout(Duration),
    #[error("{0}")]
    Client(Box<ApiError>),
}

/// A failed request to the engine. It displays the engine's own message, without the client
/// library's wrappers.
#[derive(Debug, thiserror::Error)]
#[error("{}", extract_engine_message(.0))]
pub struct EngineError(Box<ApiError>);

impl From<ApiError> for EngineError {
    fn from(error: ApiError) -> Self {
        Self(Box::new(error))
    }
}

fn extract_engine_message(error: &ApiError) -> String {
    let outermost: &(dyn std::error::Error + 'static) = error;
    for cause in std::iter::successors(Some(outermost), |cause| cause.source()) {
        if let Some(
            ApiError::DockerResponseServerError { message, .. }
            | ApiError::DockerStreamError { error: message },
        ) = cause.downcast_ref()
        {
            return message.trim().to_owned();
        }
    }
    error.to_string()
}

fn describe_engine_location() -> &'static str {
    if std::env::var_os("DOCKER_HOST").is_some() {
        "at DOCKER_HOST"
    } else {
        "in Docker's current context"
    }
}

fn format_log_tail(log: &str) -> String {
    if log.is_empty() {
        return String::new();
    }
    let quoted_lines: String = log.lines().map(|line| format!("\n  | {line}")).collect();
    format!("\nThe end of its output:{quoted_lines}")
}
