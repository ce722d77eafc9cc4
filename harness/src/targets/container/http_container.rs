//! An HTTP server in a container, with its port published only on this machine's loopback address.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use bollard::Docker;
use bollard::models::{ContainerCreateBody, ContainerInspectResponse, HostConfig, PortBinding};
use bollard::query_parameters::LogsOptionsBuilder;
use futures_util::StreamExt;
use mcproof_wire::support::redact::Redactor;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout};

use super::error::{ContainerError, EngineError};
use super::reaper::remove_container;
use super::spec::ContainerSpec;

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
const PROBE_INTERVAL: Duration = Duration::from_millis(50);
const LOG_LINE_COUNT: &str = "20";
const MAX_LOG_BYTES: usize = 8 * 1024;

/// A running container. Unless [`Self::remove`] is called, the reaper removes it at the end of the
/// run.
pub struct HttpContainer {
    docker: Docker,
    id: String,
    pub address: SocketAddr,
    /// The secrets among the container's arguments and variables.
    pub secrets: Redactor,
}

impl HttpContainer {
    /// Starts the container, and waits until it responds on `port`. If it does not, removes it.
    pub(super) async fn start(
        docker: &Docker,
        run_id: &str,
        spec: &ContainerSpec,
        port: u16,
        startup_timeout: Duration,
        secrets: Redactor,
    ) -> Result<Self, ContainerError> {
        let port_key = format!("{port}/tcp");
        let id = create_and_start(docker, run_id, spec, &port_key)
            .await
            .map_err(ContainerError::Start)?;

        let deadline = Instant::now() + startup_timeout;
        let exit_code = loop {
            let details = docker
                .inspect_container(&id, None)
                .await
                .unwrap_or_default();
            if let Some(address) = get_published_address(&details, &port_key)
                && matches!(
                    timeout(PROBE_TIMEOUT, probe_http(address)).await,
                    Ok(Ok(()))
                )
            {
                return Ok(Self {
                    docker: docker.clone(),
                    id,
                    address,
                    secrets,
                });
            }

            let exit_code = get_exit_code(&details);
            if exit_code.is_some() || Instant::now() > deadline {
                break exit_code;
            }
            sleep(PROBE_INTERVAL).await;
        };

        let log = secrets
            .redact(&read_log_tail(docker, &id).await)
            .into_owned();
        remove_container(docker, &id).await;
        Err(match exit_code {
            Some(exit_code) => ContainerError::ExitedBeforeListening {
                exit_code,
                port,
                log,
            },
            None => ContainerError::ListenTimeout {
                port,
                timeout: startup_timeout,
                log,
            },
        })
    }

    pub async fn remove(self) {
        remove_container(&self.docker, &self.id).await;
    }
}

/// Returns the id of the new container. `port_key` is the port to publish, such as `8080/tcp`.
async fn create_and_start(
    docker: &Docker,
    run_id: &str,
    spec: &ContainerSpec,
    port_key: &str,
) -> Result<String, EngineError> {
    let binding = PortBinding {
        host_ip: Some(Ipv4Addr::LOCALHOST.to_string()),
        host_port: None,
    };
    let host_config = HostConfig {
        port_bindings: Some([(port_key.into(), Some(vec![binding]))].into()),
        ..HostConfig::default()
    };
    let request = ContainerCreateBody {
        exposed_ports: Some(vec![port_key.into()]),
        ..spec.build_create_request(run_id, host_config)
    };

    let id = docker.create_container(None, request).await?.id;
    docker.start_container(&id, None).await?;
    Ok(id)
}

async fn read_log_tail(docker: &Docker, id: &str) -> String {
    let options = LogsOptionsBuilder::new()
        .stdout(true)
        .stderr(true)
        .tail(LOG_LINE_COUNT)
        .build();
    let mut chunks = docker.logs(id, Some(options));

    let mut log = String::new();
    while let Some(Ok(chunk)) = chunks.next().await {
        log += &chunk.to_string();
        if log.len() > MAX_LOG_BYTES {
            // Keep only whole lines, because a truncated secret could not be redacted.
            log.truncate(
                log[..log.floor_char_boundary(MAX_LOG_BYTES)]
                    .rfind('\n')
                    .unwrap_or(0),
            );
            break;
        }
    }
    log
}

fn get_exit_code(details: &ContainerInspectResponse) -> Option<i64> {
    let state = details.state.as_ref()?;
    if state.running == Some(false) {
        state.exit_code
    } else {
        None
    }
}

fn get_published_address(details: &ContainerInspectResponse, port_key: &str) -> Option<SocketAddr> {
    let ports = details.network_settings.as_ref()?.ports.as_ref()?;
    let binding = ports.get(port_key)?.as_ref()?.first()?;
    Some(
        (
            Ipv4Addr::LOCALHOST,
            binding.host_port.as_ref()?.parse().ok()?,
        )
            .into(),
    )
}

/// Sends a request and waits for the first byte of a response. A connection alone proves nothing,
/// because the engine's proxy accepts connections before the server listens.
async fn probe_http(address: SocketAddr) -> std::io::Result<()> {
    let mut stream = TcpStream::connect(address).await?;
    stream
        .write_all(
            format!("OPTIONS / HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n")
                .as_bytes(),
        )
        .await?;
    stream.read_u8().await?;
    Ok(())
}
