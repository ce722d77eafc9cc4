//! Starts and stops the processes of a job: an HTTP server, a container, and the gateway in front
//! of them.

use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::Transport;
use mcproof_wire::process::{ChildProcess, CommandSpec, extract_error_summary};
use mcproof_wire::server_config::ServerEntry;
use mcproof_wire::transport::client::Endpoint;
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep};
use url::Url;

use super::container_target::prepare_container;
use super::error::JobError;
use super::job::Job;
use super::working_directory::WorkingDirectory;
use crate::load::matrix::{GatewayConfig, ProgramConfig};
use crate::mock_server::reserve_free_port;
use crate::targets::container::HttpContainer;

const STARTUP_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// A server that chooses its own port prints this prefix and its URL on stderr.
const LISTENING_PREFIX: &str = "listening on ";

/// The processes and directories that one job owns.
pub struct RunningTarget<'a> {
    job: &'a Job,
    /// The HTTP server and the HTTP gateway, in the order in which they started.
    children: Vec<Arc<ChildProcess>>,
    container: Option<HttpContainer>,
    scratch_directories: Vec<TempDir>,
    gateway_directory: Option<WorkingDirectory>,
}

impl<'a> RunningTarget<'a> {
    /// Returns a target with no running process. [`Self::start`] starts it.
    pub fn new(job: &'a Job) -> Self {
        Self {
            job,
            children: Vec::new(),
            container: None,
            scratch_directories: Vec::new(),
            gateway_directory: None,
        }
    }

    /// Starts the job's server and its gateway, if any. Returns the endpoint that the harness
    /// connects to.
    pub async fn start(&mut self) -> Result<Endpoint, JobError> {
        let job = self.job;
        let gateway = job.target.get_gateway();

        let server = self.prepare_program().await?;
        let mut entry = self.build_entry(server, job.program_transport).await?;
        entry.headers = job.target.headers.clone();
        if let Some(gateway) = gateway {
            let gateway_program = self.prepare_gateway(gateway, &entry)?;
            entry = self.build_entry(gateway_program, job.transport).await?;
        }

        let mut endpoint = entry.resolve_endpoint(job.transport)?;
        match &mut endpoint {
            Endpoint::Stdio(command) => {
                command.is_relay = job.target.get_image().is_some() && gateway.is_none()
            }
            Endpoint::StreamableHttp(remote) | Endpoint::Sse(remote) => {
                if let Some(container) = &self.container {
                    remote.secrets.extend(&container.secrets);
                }
            }
        }
        Ok(endpoint)
    }

    /// Installs the job's pin and creates its scratch directory or container. Returns its program
    /// with their paths filled in.
    pub async fn prepare_program(&mut self) -> Result<ProgramConfig, JobError> {
        let job = self.job;
        if let Some(image) = job.target.get_image() {
            let (program, container) = prepare_container(job, image, STARTUP_TIMEOUT).await?;
            self.container = container;
            return Ok(program);
        }

        let scratch = tempfile::tempdir().map_err(|source| JobError::CreateDirectory {
            process: "server",
            source,
        })?;
        let mut program = job.program.clone();

        // The pin of an official target is the runner, and not the server.
        if let Some(pin) = &job.pin
            && !job.target.is_official()
        {
            let installed = pin.install().await?;
            program.fill_placeholder("{pin}", &installed.directory.to_string_lossy());
            program.command = installed.resolve_command(&program.command);
            program.env = installed
                .build_environment(scratch.path())
                .into_iter()
                .chain(program.env)
                .collect();
        }

        program.fill_placeholder("{scratch}", &scratch.path().to_string_lossy());
        program.fill_placeholder("{mcproof}", &job.matrix.executable.to_string_lossy());
        self.scratch_directories.push(scratch);
        Ok(program)
    }

    /// Writes the configuration of a gateway in front of `server`, and returns the gateway's
    /// program.
    fn prepare_gateway(
        &mut self,
        gateway: &GatewayConfig,
        server: &ServerEntry,
    ) -> Result<ProgramConfig, JobError> {
        let directory =
            WorkingDirectory::create_for_gateway(gateway, server).map_err(|source| {
                JobError::CreateDirectory {
                    process: "gateway",
                    source,
                }
            })?;
        let config_path = directory.get_config_path().display().to_string();
        let state_directory = directory.get_state_directory().display().to_string();
        self.gateway_directory = Some(directory);

        let mut command = vec!["{mcproof}", "gateway", "serve", "--config", &config_path];
        command.extend([
            "--state-dir",
            &state_directory,
            "--expose",
            gateway.get_exposure(),
        ]);
        let mut url = None;
        if self.job.transport != Transport::Stdio {
            command.extend(["--http", "127.0.0.1:0"]);
            url = Some("/mcp".into());
        }

        let command = command.into_iter().map(String::from).collect();
        Ok(ProgramConfig {
            command,
            url,
            env: gateway.env.clone(),
        })
    }

    /// Returns the configuration entry that reaches `program` on `transport`. An HTTP server is
    /// started here, and a stdio server by the client that connects to it.
    async fn build_entry(
        &mut self,
        mut program: ProgramConfig,
        transport: Transport,
    ) -> Result<ServerEntry, JobError> {
        let needs_port = program
            .url
            .as_ref()
            .is_some_and(|url| url.contains("{port}"));
        let port = if needs_port {
            reserve_free_port().await?
        } else {
            0
        };
        program.fill_placeholder("{port}", &port.to_string());
        program.fill_placeholder("{mcproof}", &self.job.matrix.executable.to_string_lossy());

        let mut arguments = program.command.into_iter();
        let command_entry = ServerEntry {
            command: arguments.next(),
            args: arguments.collect(),
            env: program.env,
            cwd: self.job.matrix.directory.clone(),
            ..ServerEntry::default()
        };
        let mut url = match program.url {
            Some(url) if transport != Transport::Stdio => url,
            _ => return Ok(command_entry),
        };

        if command_entry.command.is_some()
            && let Endpoint::Stdio(command) = command_entry.resolve_endpoint(Transport::Stdio)?
        {
            url = self.start_http_server(&command, &url).await?.into();
        }
        Ok(ServerEntry {
            url: Some(url),
            transport: Some(transport),
            ..ServerEntry::default()
        })
    }

    /// Starts `command`, and waits until it accepts connections. `url` is its endpoint, or only the
    /// endpoint's path.
    async fn start_http_server(
        &mut self,
        command: &CommandSpec,
        url: &str,
    ) -> Result<Url, JobError> {
        let program = command.program.clone();
        let (child, stdin, mut stdout) =
            ChildProcess::spawn(command).map_err(|source| JobError::Spawn {
                program: program.clone(),
                source,
            })?;
        child.on_shutdown(move || drop(stdin));
        tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
        self.children.push(child.clone());

        let deadline = Instant::now() + STARTUP_TIMEOUT;
        loop {
            let stderr = child.get_stderr_tail();
            if let Some(url) = resolve_server_url(url, &stderr)
                && TcpStream::connect(&*url.socket_addrs(|| None)?)
                    .await
                    .is_ok()
            {
                return Ok(url);
            }

            let has_exited = tokio::select! {
                _ = child.wait_for_exit() => true,
                () = sleep(POLL_INTERVAL) => false,
            };
            if has_exited {
                child.shutdown(Duration::ZERO).await;
                let stderr = extract_error_summary(&child.get_stderr_tail())
                    .unwrap_or_default()
                    .to_string();
                return Err(JobError::ExitedBeforeListening { program, stderr });
            }
            if Instant::now() > deadline {
                return Err(JobError::ListenTimeout {
                    program,
                    timeout: STARTUP_TIMEOUT,
                    stderr: stderr.trim().into(),
                });
            }
        }
    }

    /// Takes the gateway's directory, so that [`Self::stop`] does not delete it.
    pub fn take_gateway_directory(&mut self) -> Option<WorkingDirectory> {
        self.gateway_directory.take()
    }

    /// Stops the gateway and then the server. Returns the names of the child processes that
    /// outlived them.
    pub async fn stop(self) -> Vec<String> {
        let mut leaked_processes = Vec::new();
        for child in self.children.iter().rev() {
            leaked_processes.extend(
                child
                    .shutdown(Duration::ZERO)
                    .await
                    .leaked_processes
                    .clone(),
            );
        }
        if let Some(container) = self.container {
            container.remove().await;
        }
        leaked_processes
    }
}

/// Returns `url` if it is absolute. Otherwise appends it to the address that the server has printed
/// in `stderr`.
fn resolve_server_url(url: &str, stderr: &str) -> Option<Url> {
    if let Ok(url) = Url::parse(url) {
        return Some(url);
    }

    let (_, rest) = stderr.split_once(LISTENING_PREFIX)?;
    let (address, _) = rest.split_once('\n')?;
    Url::parse(address).ok()?.join(url).ok()
}
