//! Connects to the engine's API.

use bollard::Docker;

use super::error::{ConnectError, ContainerError};

/// Connects to the engine that the `docker` command would use, and checks that it responds.
pub async fn connect_to_engine() -> Result<Docker, ContainerError> {
    let to_error = |error| ContainerError::NoEngine {
        cause: ConnectError::Client(Box::new(error)),
    };
    let docker = Docker::connect_with_defaults().map_err(to_error)?;
    docker.ping().await.map_err(to_error)?;
    Ok(docker)
}
