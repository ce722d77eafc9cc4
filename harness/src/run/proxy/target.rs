//! The proxy under test: its command, the placeholders in that command, and their validation.

use std::path::{Path, PathBuf};
use std::time::Duration;

use http::HeaderMap;
use mcproof_wire::Transport;
use mcproof_wire::process::CommandSpec;
use mcproof_wire::transport::client::{Endpoint, InvalidUrlError, RemoteServer};

use crate::mock_server::{MockServerError, MockTransport};
use crate::plan::PlanError;
use crate::temporary::TemporaryDirectoryError;

const PORT_PLACEHOLDER: &str = "{port}";

/// A placeholder that tells the proxy how to reach its mock servers.
#[derive(Clone, Copy)]
pub(super) struct ServerPlaceholder {
    text: &'static str,
    pub transport: Transport,
    pub server_count: usize,
}

const SERVER_PLACEHOLDERS: [ServerPlaceholder; 5] = [
    ServerPlaceholder {
        text: "{server}",
        transport: Transport::Stdio,
        server_count: 1,
    },
    ServerPlaceholder {
        text: "{config}",
        transport: Transport::Stdio,
        server_count: 2,
    },
    ServerPlaceholder {
        text: "{url}",
        transport: Transport::StreamableHttp,
        server_count: 1,
    },
    ServerPlaceholder {
        text: "{http-config}",
        transport: Transport::StreamableHttp,
        server_count: 2,
    },
    ServerPlaceholder {
        text: "{sse-url}",
        transport: Transport::Sse,
        server_count: 1,
    },
];

#[derive(Clone, Debug)]
pub struct ProxyTarget {
    /// The proxy's command, with its placeholders unexpanded.
    pub launch: CommandSpec,
    /// The URL at which the proxy serves clients, or `None` for stdio.
    pub url: Option<String>,
    /// The transport between the test clients and the proxy.
    pub transport: Transport,
    pub headers: HeaderMap,
    /// The path of the `mcproof` executable, which `{server}` starts.
    pub mcproof_executable: PathBuf,
    pub timeout: Duration,
    /// The maximum number of concurrent proxy processes.
    pub jobs: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum ProxyRunError {
    #[error(
        "the command must specify the server behind the proxy with exactly one of {}",
        SERVER_PLACEHOLDERS.map(|placeholder| placeholder.text).join(", ")
    )]
    ServerPlaceholderCount,
    #[error("a proxy that serves HTTP needs --url, and one that serves stdio takes none")]
    UrlTransportMismatch,
    #[error("--header requires --url; a command takes --env")]
    HeadersOnStdio,
    #[error("{{port}} must appear in both the command and --url, or in neither")]
    UnpairedPort,
    #[error("--url: {0}")]
    InvalidUrl(InvalidUrlError),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    MockServer(#[from] MockServerError),
    #[error(transparent)]
    TemporaryDirectory(#[from] TemporaryDirectoryError),
}

impl ProxyTarget {
    pub fn validate(&self) -> Result<(), ProxyRunError> {
        self.find_server_placeholder()?;

        let is_stdio = self.transport == Transport::Stdio;
        if is_stdio != self.url.is_none() {
            return Err(ProxyRunError::UrlTransportMismatch);
        }
        if is_stdio && !self.headers.is_empty() {
            return Err(ProxyRunError::HeadersOnStdio);
        }
        if self.uses_dynamic_port() != self.contains_placeholder(PORT_PLACEHOLDER) {
            return Err(ProxyRunError::UnpairedPort);
        }

        self.build_endpoint(&self.launch, 1)?;
        Ok(())
    }

    /// Returns whether the program, an argument or an environment value contains `placeholder`.
    fn contains_placeholder(&self, placeholder: &str) -> bool {
        let CommandSpec {
            program, args, env, ..
        } = &self.launch;
        let mut texts = std::iter::once(program)
            .chain(args)
            .chain(env.iter().map(|(_, value)| value));
        texts.any(|text| text.contains(placeholder))
    }

    pub(super) fn find_server_placeholder(&self) -> Result<ServerPlaceholder, ProxyRunError> {
        let mut used = SERVER_PLACEHOLDERS
            .into_iter()
            .filter(|placeholder| self.contains_placeholder(placeholder.text));
        match (used.next(), used.next()) {
            (Some(placeholder), None) => Ok(placeholder),
            _ => Err(ProxyRunError::ServerPlaceholderCount),
        }
    }

    pub fn uses_dynamic_port(&self) -> bool {
        self.url
            .as_ref()
            .is_some_and(|url| url.contains(PORT_PLACEHOLDER))
    }

    /// Returns the endpoint that test clients connect to: `url` with `port`, or the stdio of
    /// `command`.
    pub fn build_endpoint(
        &self,
        command: &CommandSpec,
        port: u16,
    ) -> Result<Endpoint, ProxyRunError> {
        let Some(url) = &self.url else {
            return Ok(Endpoint::Stdio(command.clone()));
        };
        let remote = RemoteServer::new(
            &url.replace(PORT_PLACEHOLDER, &port.to_string()),
            self.headers.clone(),
        );
        Ok(Endpoint::from_remote(
            self.transport,
            remote.map_err(ProxyRunError::InvalidUrl)?,
        ))
    }

    /// Returns the proxy's command with every placeholder replaced.
    pub(super) fn expand_command(
        &self,
        first_server: &MockTransport,
        config_path: &Path,
        port: u16,
    ) -> CommandSpec {
        // Reduce the placeholders to the three that `MockTransport` expands.
        let normalize = |text: &String| {
            text.replace("{http-config}", "{config}")
                .replace("{sse-url}", "{url}")
                .replace(PORT_PLACEHOLDER, &port.to_string())
        };
        let arguments: Vec<_> = std::iter::once(&self.launch.program)
            .chain(&self.launch.args)
            .map(normalize)
            .collect();

        let mut command = self.launch.clone();
        command.args = first_server.expand_placeholders(&arguments, config_path);
        command.program = command.args.remove(0);
        for (_, value) in &mut command.env {
            *value = first_server.expand_in_text(&normalize(value), config_path);
        }
        command
    }
}
