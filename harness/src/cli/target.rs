//! The arguments that name a server: a URL, a command, an image, or an entry of an `mcpServers`
//! file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use mcproof_wire::Transport;
use mcproof_wire::process::CommandSpec;
use mcproof_wire::server_config::{self, ServerEntry};
use mcproof_wire::transport::client::{Endpoint, RemoteServer};

use super::output::{print_stderr_line, sanitize_error};
use super::rerun::{
    join_for_shell, quote_for_shell, render_arguments, render_header, render_variable,
};
use crate::run::server::STARTUP_TIMEOUT_FACTOR;
use crate::targets::container::{ContainerEngine, ContainerSpec, parse_image_reference};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Target")]
pub struct TargetArguments {
    /// The URL of a running server
    #[arg(value_name = "URL", conflicts_with_all = ["command", "config", "image"])]
    url: Option<String>,
    /// A command that starts a stdio server; with --image, the arguments for the container
    #[arg(last = true, value_name = "COMMAND", conflicts_with = "config")]
    command: Vec<String>,
    /// An `mcpServers` file that names the server
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The server to use from that file, if it has several
    #[arg(long, value_name = "NAME", requires = "config", conflicts_with_all = ["url", "command"])]
    server: Option<String>,
    /// A container image to run the server from; without --port it uses stdio and has no network
    #[arg(long, conflicts_with_all = ["config", "inherit_env"])]
    image: Option<String>,
    /// The port inside the container on which the server serves HTTP
    #[arg(long, requires = "image", value_parser = clap::value_parser!(u16).range(1..))]
    port: Option<u16>,
    /// The path of the container's HTTP endpoint [default: /mcp, or /sse with --transport sse]
    #[arg(long, requires = "port", value_parser = parse_path)]
    path: Option<String>,
    /// The transport of a URL: `streamable-http` or `sse` [default: streamable-http]
    #[arg(long)]
    transport: Option<Transport>,
    /// A header for every request, such as 'Authorization: Bearer ${TOKEN}' (repeatable)
    #[arg(long = "header", short = 'H', value_name = "NAME: VALUE")]
    headers: Vec<String>,
    /// An environment variable for the server; without a value, it is copied from this environment
    /// (repeatable)
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// Give the command the whole environment instead of a minimal one
    #[arg(long)]
    inherit_env: bool,
    /// The working directory of the command; a relative program path is resolved from it
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
}

fn parse_path(text: &str) -> anyhow::Result<String> {
    ensure!(text.starts_with('/'), "it must start with /");
    Ok(text.into())
}

/// Adds the token of the stored OAuth login for `remote`, if there is one. It is an ordinary
/// header, so a check can remove or replace it.
async fn apply_stored_login(remote: &mut RemoteServer, entry: &ServerEntry) -> anyhow::Result<()> {
    let Some(state_directory) = mcproof_wire::support::state_directory::find_default_directory()
    else {
        return Ok(());
    };
    let Some(login) = entry.create_login(remote, &state_directory)? else {
        return Ok(());
    };

    let authorization = login.get_authorization_header().await;
    if let Some(error) = login.get_renewal_error() {
        print_stderr_line(&sanitize_error(&format!(
            "warning: cannot get an OAuth token: {error}"
        )));
    }
    if let Some(authorization) = authorization {
        remote
            .headers
            .insert(http::header::AUTHORIZATION, authorization);
        remote.login = Some(login);
    }
    Ok(())
}

/// Applies `--cwd`, which works as `cd DIR && COMMAND` does.
fn set_working_directory(command: &mut CommandSpec, directory: &Path) -> anyhow::Result<()> {
    let metadata = directory
        .metadata()
        .with_context(|| format!("--cwd {}", directory.display()))?;
    ensure!(
        metadata.is_dir(),
        "--cwd {}: not a directory",
        directory.display()
    );

    let program = Path::new(&command.program);
    let is_path = command.program.contains(std::path::is_separator);
    if is_path && program.exists() && !directory.join(program).exists() {
        bail!(
            "the program {} does not exist in --cwd {}; give its path from that directory, or an \
             absolute path",
            program.display(),
            directory.display()
        );
    }

    command.cwd = Some(directory.into());
    Ok(())
}

impl TargetArguments {
    /// Returns the arguments for a client or proxy `command`, which takes the same flags as a
    /// server.
    pub fn from_command(
        command: Vec<String>,
        transport: Option<Transport>,
        headers: Vec<String>,
        env: Vec<String>,
        inherit_env: bool,
    ) -> Self {
        Self {
            command,
            transport,
            headers,
            env,
            inherit_env,
            ..Self::default()
        }
    }

    /// Takes the last of `positionals` as the server's URL, if it is one.
    pub fn take_url(&mut self, positionals: &mut Vec<PathBuf>) -> anyhow::Result<()> {
        if let Some(url) = positionals.pop_if(|argument| argument.to_string_lossy().contains("://"))
        {
            let has_other_target =
                !self.command.is_empty() || self.config.is_some() || self.image.is_some();
            ensure!(
                !has_other_target,
                "name one server: a URL, a command, --image or --config"
            );
            self.url = Some(url.to_string_lossy().into());
        }
        Ok(())
    }

    /// Returns the second target of `parity`. `against` is a URL, a server in `--config`, or a
    /// command, and `None` means this target. A command gets this target's variables and directory.
    /// A URL never gets its headers.
    pub fn build_second_target(
        &self,
        against: Option<&str>,
        transport: Option<Transport>,
        headers: &[String],
    ) -> anyhow::Result<Self> {
        let Some(against) = against else {
            return Ok(Self {
                transport: transport.or(self.transport),
                ..self.clone()
            });
        };

        let mut target = Self {
            transport,
            headers: headers.into(),
            ..Self::default()
        };
        if against.starts_with("http://") || against.starts_with("https://") {
            return Ok(Self {
                url: Some(against.into()),
                ..target
            });
        }

        target.env.clone_from(&self.env);
        target.inherit_env = self.inherit_env;
        target.cwd.clone_from(&self.cwd);
        if let Some(path) = &self.config
            && server_config::hosts::read_entries(path)
                .is_ok_and(|entries| entries.contains_key(against))
        {
            return Ok(Self {
                config: self.config.clone(),
                server: Some(against.into()),
                ..target
            });
        }

        let command = shlex::split(against.trim_start_matches("-- "))
            .context("the command in --against has an unclosed quote")?;
        Ok(Self { command, ..target })
    }

    /// Returns the server's endpoint, and its name in reports. An HTTP server in a container is
    /// started here.
    pub async fn resolve_endpoint(&self, timeout: Duration) -> anyhow::Result<(Endpoint, String)> {
        if let Some(image) = &self.image {
            ensure!(
                self.cwd.is_none(),
                "--cwd goes with a command; a container runs in its image's directory"
            );
            let name = join_for_shell(&[std::slice::from_ref(image), &self.command].concat());
            return Ok((self.start_container(image, timeout).await?, name));
        }

        let mut entry = ServerEntry::default();
        let (mut endpoint, name) = if let Some(url) = &self.url {
            self.resolve_url(url)?
        } else if let Some((program, args)) = self.command.split_first() {
            (
                self.resolve_command(program, args)?,
                join_for_shell(&self.command),
            )
        } else if let Some(path) = &self.config {
            let (name, config_entry) = self.read_entry(path)?;
            entry = config_entry;
            (
                self.resolve_entry(&entry)
                    .with_context(|| describe_entry(path, &name))?,
                name,
            )
        } else {
            bail!(
                "name a server: a URL, `-- COMMAND`, --image IMAGE, or --config FILE --server NAME"
            )
        };

        match &mut endpoint {
            Endpoint::Stdio(command) => self.apply_command_flags(command)?,
            Endpoint::StreamableHttp(remote) | Endpoint::Sse(remote) => {
                self.apply_url_flags(remote)?;
                apply_stored_login(remote, &entry).await?;
            }
        }
        Ok((endpoint, name))
    }

    fn resolve_url(&self, url: &str) -> anyhow::Result<(Endpoint, String)> {
        let transport = self.transport.unwrap_or(Transport::StreamableHttp);
        ensure!(
            transport != Transport::Stdio,
            "--transport stdio goes with a command: -- COMMAND"
        );

        let remote = RemoteServer::new(url, http::HeaderMap::new()).map_err(|error| {
            anyhow!(
                "{error}, as in http://localhost:3000/mcp; to start a command, put it after `--`"
            )
        })?;
        // The name omits the credentials and the query, which may hold secrets.
        let name = format!(
            "{}{}",
            remote.url.origin().ascii_serialization(),
            remote.url.path()
        );
        Ok((Endpoint::from_remote(transport, remote), name))
    }

    fn resolve_command(&self, program: &str, args: &[String]) -> anyhow::Result<Endpoint> {
        let transport = self.transport.unwrap_or(Transport::Stdio);
        ensure!(
            transport == Transport::Stdio,
            "a command uses stdio; for {transport}, start the server and give its URL"
        );
        Ok(Endpoint::Stdio(CommandSpec {
            program: program.into(),
            args: args.to_vec(),
            ..CommandSpec::default()
        }))
    }

    fn resolve_entry(&self, entry: &ServerEntry) -> anyhow::Result<Endpoint> {
        let inferred_transport = entry
            .url
            .as_deref()
            .map(server_config::hosts::infer_transport);
        let transport = self
            .transport
            .or(inferred_transport)
            .unwrap_or(Transport::StreamableHttp);
        Ok(entry.resolve_endpoint(transport)?)
    }

    fn apply_command_flags(&self, command: &mut CommandSpec) -> anyhow::Result<()> {
        ensure!(
            self.headers.is_empty(),
            "--header requires a URL; a command takes --env"
        );

        command.inherit_env = self.inherit_env;
        command.env.extend(self.resolve_variables()?);
        if let Some(directory) = &self.cwd {
            set_working_directory(command, directory)?;
        }
        Ok(())
    }

    fn apply_url_flags(&self, remote: &mut RemoteServer) -> anyhow::Result<()> {
        ensure!(
            self.env.is_empty() && !self.inherit_env,
            "--env and --inherit-env go with a command; a URL takes --header"
        );
        ensure!(
            self.cwd.is_none(),
            "--cwd goes with a command; the server at a URL is already running"
        );

        remote.headers.extend(self.parse_headers()?);
        Ok(())
    }

    /// Returns the name and value of each `--env`. A name without a value is looked up in this
    /// process's environment.
    pub fn resolve_variables(&self) -> anyhow::Result<Vec<(String, String)>> {
        let mut variables = Vec::new();
        for setting in &self.env {
            if let Some((name, value)) = setting.split_once('=') {
                variables.push((name.into(), value.into()));
            } else if let Ok(value) = std::env::var(setting) {
                variables.push((setting.clone(), value));
            } else {
                bail!(
                    "--env {setting}: that variable is not set here; export it, or pass --env \
                     {setting}=VALUE"
                );
            }
        }
        Ok(variables)
    }

    pub fn parse_headers(&self) -> anyhow::Result<http::HeaderMap> {
        let mut headers = http::HeaderMap::new();
        for header in &self.headers {
            let (name, value) = header
                .split_once(':')
                .context("--header takes 'NAME: VALUE'")?;
            let (name, value) = server_config::resolve_header(name, value).context("--header")?;
            headers.insert(name, value);
        }
        Ok(headers)
    }

    /// Returns the endpoint of a server in a container of `image`. For stdio, each connection
    /// starts its own container.
    async fn start_container(&self, image: &str, timeout: Duration) -> anyhow::Result<Endpoint> {
        // Usage errors come first, because they need no engine.
        parse_image_reference(image)?;
        let is_http = self.port.is_some();
        let transport = self.transport.unwrap_or(if is_http {
            Transport::StreamableHttp
        } else {
            Transport::Stdio
        });
        ensure!(
            is_http != (transport == Transport::Stdio),
            "a container uses HTTP with --port, and stdio without it"
        );
        ensure!(
            is_http || self.headers.is_empty(),
            "--header requires --port; a stdio container takes --env"
        );
        let env = self.resolve_variables()?;
        let headers = self.parse_headers()?;

        let engine = ContainerEngine::connect(&std::env::current_exe()?).await?;
        let spec = ContainerSpec {
            image: engine.get_or_pull_image(image).await?,
            args: self.command.clone(),
            env,
        };
        let Some(port) = self.port else {
            return Ok(Endpoint::Stdio(engine.build_relay_command(&spec)));
        };

        let container = engine
            .start_http_container(&spec, port, timeout * STARTUP_TIMEOUT_FACTOR)
            .await?;
        let path = self
            .path
            .as_deref()
            .unwrap_or(if transport == Transport::Sse {
                "/sse"
            } else {
                "/mcp"
            });
        let mut remote =
            RemoteServer::new(&format!("http://{}{path}", container.address), headers)?;
        remote.secrets = container.secrets;
        Ok(Endpoint::from_remote(transport, remote))
    }

    /// Returns the name and entry of the server that `--server` selects in the file at `path`, or
    /// of its only server.
    fn read_entry(&self, path: &Path) -> anyhow::Result<(String, ServerEntry)> {
        let mut entries = server_config::hosts::read_entries(path)?;
        let names = entries
            .keys()
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(", ");

        let selected = match &self.server {
            Some(name) => entries.swap_remove_entry(name).with_context(|| {
                format!("{} has no server `{name}`; it has: {names}", path.display())
            })?,
            None if entries.len() == 1 => entries.pop().expect("there is one entry"),
            None => bail!(
                "choose a server with --server; {} has: {names}",
                path.display()
            ),
        };
        let (name, entry) = selected;
        let entry = entry.with_context(|| describe_entry(path, &name))?;
        Ok((name, entry))
    }

    /// Returns the shell words that name this target again. They hold no value of a variable or
    /// header, and no known secret.
    pub fn render_shell_arguments(&self) -> Vec<String> {
        let flags = [
            (
                "--config",
                self.config
                    .as_ref()
                    .map(|path| path.to_string_lossy().into_owned()),
            ),
            ("--server", self.server.clone()),
            ("--image", self.image.clone()),
            ("--port", self.port.map(|port| port.to_string())),
            ("--path", self.path.clone()),
            (
                "--transport",
                self.transport.map(|transport| transport.to_string()),
            ),
            (
                "--cwd",
                self.cwd
                    .as_ref()
                    .map(|path| path.to_string_lossy().into_owned()),
            ),
        ];

        let mut arguments = Vec::new();
        for (flag, value) in flags {
            if let Some(value) = value {
                arguments.extend([flag.into(), quote_for_shell(&value)]);
            }
        }
        for header in &self.headers {
            arguments.extend(["--header".into(), quote_for_shell(&render_header(header))]);
        }
        for variable in &self.env {
            arguments.extend(["--env".into(), render_variable(variable)]);
        }
        if self.inherit_env {
            arguments.push("--inherit-env".into());
        }

        arguments.extend(render_arguments(self.url.as_slice(), "URL_SECRET"));
        if !self.command.is_empty() {
            arguments.push("--".into());
            arguments.extend(render_arguments(&self.command, "SECRET"));
        }
        arguments
    }
}

fn describe_entry(config_path: &Path, name: &str) -> String {
    format!("{}: the server `{name}`", config_path.display())
}
