//! The connection to a container engine, and the operations that the harness needs from it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use bollard::Docker;
use mcproof_wire::process::CommandSpec;
use mcproof_wire::transport::client::Endpoint;

use super::client::connect_to_engine;
use super::error::{ConnectError, ContainerError};
use super::http_container::HttpContainer;
use super::image::{self, ImageBuild};
use super::spec::{ContainerSpec, Image};
use super::{reaper, relay};
use crate::secrets::collect_secrets;

const ENGINE_TIMEOUT: Duration = Duration::from_secs(20);

/// An engine that has responded. A reaper is running, and will remove the containers of this
/// process.
#[derive(Clone, Debug)]
pub struct ContainerEngine {
    docker: Docker,
    /// The `mcproof` executable, which also provides the relay and the reaper.
    executable: PathBuf,
    run_id: String,
}

impl ContainerEngine {
    pub async fn connect(executable: &Path) -> Result<Self, ContainerError> {
        let Ok(connection) = tokio::time::timeout(ENGINE_TIMEOUT, connect_to_engine()).await else {
            return Err(ContainerError::NoEngine {
                cause: ConnectError::Timeout(ENGINE_TIMEOUT),
            });
        };
        let docker = connection?;
        let run_id = reaper::start_reaper(executable).map_err(ContainerError::StartReaper)?;
        Ok(Self {
            docker,
            executable: executable.into(),
            run_id,
        })
    }

    /// Returns the image for `reference`, and pulls it only if the engine does not have it.
    pub async fn get_or_pull_image(&self, reference: &str) -> Result<Image, ContainerError> {
        match image::find_local_image(&self.docker, reference).await {
            Some(image) => Ok(image),
            None => image::pull_image(&self.docker, reference).await,
        }
    }

    pub async fn build_image(&self, build: &ImageBuild<'_>) -> Result<Image, ContainerError> {
        image::build_image(&self.docker, build).await
    }

    /// Returns a command that runs the stdio server `spec` in a new container each time it starts.
    pub fn build_relay_command(&self, spec: &ContainerSpec) -> CommandSpec {
        relay::build_command(&self.executable, &self.run_id, spec)
    }

    /// Starts the HTTP server `spec`, and waits up to `startup_timeout` until it responds on the
    /// container's `port`.
    pub async fn start_http_container(
        &self,
        spec: &ContainerSpec,
        port: u16,
        startup_timeout: Duration,
    ) -> Result<HttpContainer, ContainerError> {
        let secrets = collect_secrets(&Endpoint::Stdio(self.build_relay_command(spec)));
        HttpContainer::start(
            &self.docker,
            &self.run_id,
            spec,
            port,
            startup_timeout,
            secrets,
        )
        .await
    }
}
