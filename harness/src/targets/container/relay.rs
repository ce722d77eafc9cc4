//! The relay: a process that runs a stdio server in a container. It forwards stdin, stdout, stderr,
//! TERM and the exit code, so its parent can treat it as the server.

use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use bollard::Docker;
use bollard::container::{AttachContainerResults, LogOutput};
use bollard::errors::Error as ApiError;
use bollard::models::{ContainerCreateBody, HostConfig, HostConfigLogConfig};
use bollard::query_parameters::{
    AttachContainerOptionsBuilder, KillContainerOptionsBuilder, WaitContainerOptionsBuilder,
};
use futures_util::{Stream, StreamExt};
use mcproof_wire::process::{self, CommandSpec, SIGTERM_GRACE_PERIOD, relayed};
use tokio::io::{AsyncWrite, AsyncWriteExt};

use super::error::{ContainerError, EngineError};
use super::reaper::remove_container;
use super::spec::{ContainerSpec, Image};
use crate::text::format_error_chain;

/// The relay receives the container's variables under this prefix. As arguments they would be
/// visible to other users, and under their own names, such as `PATH`, they would affect the relay.
const ENV_PREFIX: &str = "MCPROOF_INSIDE_";
/// The variables, apart from `HOME`, that locate the engine.
const ENGINE_VARIABLES: [&str; 3] = ["DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG"];
/// How long the engine may take to report that a process has exited.
const ENGINE_STATE_DELAY: Duration = Duration::from_secs(1);
/// The exit code for a container that could not be run, as with `docker run`.
const EXIT_CANNOT_RUN: u8 = 125;

// The arguments of the hidden command `container-relay`.
#[derive(Debug, clap::Args)]
pub struct Arguments {
    run_id: String,
    image_id: String,
    #[arg(last = true)]
    args: Vec<String>,
}

/// Returns the command that starts a relay for `spec`.
pub(super) fn build_command(executable: &Path, run_id: &str, spec: &ContainerSpec) -> CommandSpec {
    let relay_arguments = ["container-relay", run_id, &spec.image.id, "--"].map(String::from);
    let engine_env = ENGINE_VARIABLES
        .iter()
        .filter_map(|name| Some((name.to_string(), std::env::var(name).ok()?)));
    let container_env = spec
        .env
        .iter()
        .map(|(name, value)| (format!("{ENV_PREFIX}{name}"), value.clone()));

    CommandSpec {
        program: executable.to_string_lossy().into(),
        args: [&relay_arguments[..], &spec.args].concat(),
        env: engine_env.chain(container_env).collect(),
        is_relay: true,
        ..CommandSpec::default()
    }
}

/// Runs the hidden command `container-relay`, and returns its exit code.
pub async fn run(arguments: Arguments) -> u8 {
    match relay_container(arguments).await {
        Ok(exit_code) => exit_code,
        Err(error) => {
            eprintln!("mcproof: {}", format_error_chain(&error));
            EXIT_CANNOT_RUN
        }
    }
}

async fn relay_container(
    Arguments {
        run_id,
        image_id,
        args,
    }: Arguments,
) -> Result<u8, ContainerError> {
    let interrupt = process::wait_for_interrupt();
    let docker =
        Docker::connect_with_defaults().map_err(|error| ContainerError::Create(error.into()))?;
    let spec = ContainerSpec {
        image: Image { id: image_id },
        args,
        env: read_container_variables(),
    };

    // The kernel drops a signal to a container's first process unless that process has a handler.
    // So the server runs under the engine's init process, if the engine has one.
    let mut has_init = true;
    let mut created = create_container(&docker, &run_id, &spec, has_init).await;
    if created
        .as_ref()
        .is_err_and(|error| error.to_string().contains("init"))
    {
        has_init = false;
        created = create_container(&docker, &run_id, &spec, has_init).await;
    }
    let id = created.map_err(ContainerError::Create)?;

    match run_attached(&docker, &id, has_init, interrupt).await {
        Ok(exit_code) => Ok(exit_code),
        Err(error) => {
            remove_container(&docker, &id).await;
            Err(ContainerError::Run(error.into()))
        }
    }
}

fn read_container_variables() -> Vec<(String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| {
            Some((
                name.to_str()?.strip_prefix(ENV_PREFIX)?.into(),
                value.into_string().ok()?,
            ))
        })
        .collect()
}

/// Returns the id of the new container.
async fn create_container(
    docker: &Docker,
    run_id: &str,
    spec: &ContainerSpec,
    has_init: bool,
) -> Result<String, EngineError> {
    let host_config = HostConfig {
        init: Some(has_init),
        network_mode: Some("none".into()),
        auto_remove: Some(true),
        // With a log driver, the engine would write all the traffic to its disk.
        log_config: Some(HostConfigLogConfig {
            typ: Some("none".into()),
            config: None,
        }),
        ..HostConfig::default()
    };
    let request = ContainerCreateBody {
        attach_stdin: Some(true),
        attach_stdout: Some(true),
        attach_stderr: Some(true),
        open_stdin: Some(true),
        stdin_once: Some(true),
        ..spec.build_create_request(run_id, host_config)
    };
    Ok(docker.create_container(None, request).await?.id)
}

/// Starts the container, forwards its streams until it exits, and returns its exit code.
async fn run_attached(
    docker: &Docker,
    id: &str,
    has_init: bool,
    interrupt: impl Future,
) -> Result<u8, ApiError> {
    // Attach before the start, or the server's first output would be lost.
    let options = AttachContainerOptionsBuilder::new()
        .stream(true)
        .stdin(true)
        .stdout(true)
        .stderr(true)
        .build();
    let AttachContainerResults { output, mut input } =
        docker.attach_container(id, Some(options)).await?;

    // Also wait for the exit before the start, because the engine removes a container and its exit
    // code as soon as it exits.
    let exit_task = tokio::spawn(wait_for_exit_code(docker.clone(), id.into()));

    // Forward stdin before the start. If input arrived after the server had exited, Podman would
    // drop its last output.
    tokio::spawn(async move {
        // A write error means that the server has exited, which its exit code reports.
        let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut input).await;
        let _ = input.shutdown().await;
        // Dropping `input` could close the whole connection.
        std::future::pending::<()>().await;
    });
    docker.start_container(id, None).await?;

    let mut forwarding = pin!(forward_output(output));
    let survives_term = async {
        interrupt.await;
        let _ = docker
            .kill_container(
                id,
                Some(KillContainerOptionsBuilder::new().signal("SIGTERM").build()),
            )
            .await;
        tokio::time::sleep(SIGTERM_GRACE_PERIOD + ENGINE_STATE_DELAY).await;
        let state = docker
            .inspect_container(id, None)
            .await
            .ok()
            .and_then(|details| details.state);
        state.is_some_and(|state| state.running == Some(true))
    };
    tokio::select! {
        result = &mut forwarding => result?,
        true = survives_term => {
            let _ = docker.kill_container(id, None).await;
            return Ok(if has_init { relayed::KILLED } else { relayed::KILLED_WITHOUT_TERM });
        }
    }
    exit_task.await.expect("the task does not panic")
}

async fn forward_output(
    mut output: impl Stream<Item = Result<LogOutput, ApiError>> + Unpin,
) -> Result<(), ApiError> {
    let mut stdout = tokio::io::stdout();
    let mut stderr = tokio::io::stderr();
    while let Some(chunk) = output.next().await {
        let chunk = match chunk {
            // The engine resets the connection if the server exits with input unread.
            Err(ApiError::IOError { err }) if err.kind() == std::io::ErrorKind::ConnectionReset => {
                break;
            }
            chunk => chunk?,
        };

        let stream: &mut (dyn AsyncWrite + Unpin) = if matches!(chunk, LogOutput::StdErr { .. }) {
            &mut stderr
        } else {
            &mut stdout
        };
        stream.write_all(chunk.as_ref()).await?;
        stream.flush().await?;
    }
    Ok(())
}

async fn wait_for_exit_code(docker: Docker, id: String) -> Result<u8, ApiError> {
    let options = WaitContainerOptionsBuilder::new()
        .condition("next-exit")
        .build();
    let code = match docker.wait_container(&id, Some(options)).next().await {
        Some(Ok(exit)) => exit.status_code,
        Some(Err(ApiError::DockerContainerWaitError { code, .. })) => code,
        Some(Err(error)) => return Err(error),
        None => return Err(std::io::Error::other("the engine gave no exit code").into()),
    };
    Ok(u8::try_from(code).unwrap_or(EXIT_CANNOT_RUN))
}
