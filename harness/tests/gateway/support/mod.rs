//! Support for all gateway tests: a directory with a configuration, the gateway's process, a client
//! and mock servers.

mod client;
mod mock;
mod stub;

use std::path::PathBuf;
use std::process::Output;
use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::Revision;
use mcproof_wire::process::{ChildProcess, CommandSpec};
use mcproof_wire::transport::client::{Endpoint, RemoteServer};
use serde_json::{Value, json};

pub use self::client::TestClient;
pub use self::mock::MockServer;
pub use self::stub::StubServer;

pub const MCPROOF: &str = env!("CARGO_BIN_EXE_mcproof");
pub const LEGACY: Revision = Revision::NEWEST_LEGACY;
pub const MODERN: Revision = Revision::NEWEST;
/// Every combination of a client's era and a server's era.
pub const ERA_PAIRS: [(Revision, Revision); 4] = [
    (LEGACY, LEGACY),
    (LEGACY, MODERN),
    (MODERN, LEGACY),
    (MODERN, MODERN),
];

/// Panics if `future` takes over 30 s, which only a failing test does. `description` names what is
/// awaited.
pub async fn with_timeout<T>(description: &str, future: impl Future<Output = T>) -> T {
    let result = tokio::time::timeout(Duration::from_secs(30), future).await;
    result.unwrap_or_else(|_| panic!("timed out waiting for {description}"))
}

/// Calls `poll` until it returns a value. Use it only if there is no event to wait for, as with a
/// file.
pub async fn wait_until<T>(description: &str, mut poll: impl AsyncFnMut() -> Option<T>) -> T {
    let polling = async {
        loop {
            match poll().await {
                Some(value) => return value,
                None => tokio::time::sleep(Duration::from_millis(5)).await,
            }
        }
    };
    with_timeout(description, polling).await
}

/// Returns the origin in the `listening on` line of a gateway or a fixture server.
pub async fn wait_for_origin(child: &ChildProcess) -> String {
    let parse_origin = async || {
        Some(
            child
                .get_stderr_tail()
                .split_once("listening on ")?
                .1
                .split_once("/mcp\n")?
                .0
                .to_owned(),
        )
    };
    wait_until("a process to listen", parse_origin).await
}

/// Returns the entry that runs `mcproof fixture` with `arguments`.
pub fn build_fixture_entry(arguments: &[&str]) -> Value {
    json!({"command": MCPROOF, "args": ([&["fixture"], arguments].concat())})
}

/// Returns the text of the first block of a tool's result.
pub fn get_result_text(response: &Value) -> &str {
    response["result"]["content"][0]["text"]
        .as_str()
        .unwrap_or_else(|| panic!("no text in {response}"))
}

pub fn get_error_message(response: &Value) -> &str {
    response["error"]["message"]
        .as_str()
        .unwrap_or_else(|| panic!("no error in {response}"))
}

pub fn get_names(tools: &Value) -> Vec<&str> {
    tools
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["name"].as_str().unwrap())
        .collect()
}

/// A temporary directory with a configuration and a state directory, from which gateways are
/// started.
pub struct GatewayFixture {
    directory: tempfile::TempDir,
    pub env: Vec<(String, String)>,
}

impl GatewayFixture {
    pub fn empty() -> Self {
        Self {
            directory: tempfile::tempdir().unwrap(),
            env: Vec::new(),
        }
    }

    pub fn with_servers(servers: Value) -> Self {
        Self::with_settings(servers, json!({}))
    }

    /// Also configures a token for each of the principals `a`, `b` and `c`.
    pub fn with_tokens(servers: Value) -> Self {
        Self::with_settings(
            servers,
            json!({"tokens": {"a": "token-a", "b": "token-b", "c": "token-c"}}),
        )
    }

    pub fn with_settings(servers: Value, settings: Value) -> Self {
        let fixture = Self::empty();
        fixture.write_file(
            "servers.json",
            json!({"mcpServers": servers, "gateway": settings}).to_string(),
        );
        fixture
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write_file(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.get_path(name).parent().unwrap()).unwrap();
        std::fs::write(self.get_path(name), contents).unwrap();
    }

    pub fn build_serve_command(&self, extra_arguments: &[&str]) -> CommandSpec {
        let default_arguments = [
            "gateway",
            "serve",
            "--config",
            "servers.json",
            "--state-dir",
            "state",
            "--no-model",
        ];
        let args = default_arguments
            .iter()
            .chain(extra_arguments)
            .map(ToString::to_string)
            .collect();
        CommandSpec {
            program: MCPROOF.into(),
            args,
            env: self.env.clone(),
            cwd: Some(self.get_path("")),
            ..CommandSpec::default()
        }
    }

    /// Starts a gateway on stdio, and returns its client.
    pub async fn connect_stdio(
        &self,
        exposure: &str,
        revision: Revision,
        capabilities: Value,
    ) -> TestClient {
        TestClient::connect(
            &Endpoint::Stdio(self.build_serve_command(&["--expose", exposure])),
            revision,
            capabilities,
        )
        .await
    }

    pub async fn connect_in_direct_mode(&self, revision: Revision) -> TestClient {
        self.connect_stdio("direct", revision, json!({})).await
    }

    pub async fn connect_in_meta_mode(&self, revision: Revision) -> TestClient {
        self.connect_stdio("meta", revision, json!({})).await
    }

    pub async fn start_http(&self) -> HttpGateway {
        self.start_http_with_exposure("direct").await
    }

    pub async fn start_http_with_exposure(&self, exposure: &str) -> HttpGateway {
        let (child, ..) =
            ChildProcess::spawn(&self.build_serve_command(&["--expose", exposure, "--http", "0"]))
                .unwrap();
        HttpGateway {
            origin: wait_for_origin(&child).await,
            child,
        }
    }

    /// Runs `mcproof` in this directory, and waits for it to exit.
    pub async fn run_command(&self, arguments: &[&str]) -> CommandOutput {
        let mut command = tokio::process::Command::new(MCPROOF);
        command
            .args(arguments)
            .current_dir(self.get_path(""))
            .env("MCPROOF_STATE_DIR", self.get_path("state"));
        command
            .env_remove("MCPROOF_GATEWAY_TOKEN")
            .envs(self.env.clone())
            .stdin(std::process::Stdio::null());
        let Output {
            status,
            stdout,
            stderr,
        } = with_timeout("a command", command.kill_on_drop(true).output())
            .await
            .unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        CommandOutput {
            exit_code: status.code().unwrap(),
            stdout,
            stderr,
        }
    }
}

#[derive(Debug)]
pub struct CommandOutput {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub struct HttpGateway {
    pub origin: String,
    #[cfg_attr(
        windows,
        allow(
            dead_code,
            reason = "it keeps the gateway alive, and only the tests of signals read it"
        )
    )]
    pub child: Arc<ChildProcess>,
}

impl HttpGateway {
    pub fn build_endpoint(&self, token: Option<&str>) -> Endpoint {
        let header = token.map(|token| {
            (
                ::http::header::AUTHORIZATION,
                format!("Bearer {token}").parse().unwrap(),
            )
        });
        Endpoint::StreamableHttp(
            RemoteServer::new(
                &format!("{}/mcp", self.origin),
                header.into_iter().collect(),
            )
            .unwrap(),
        )
    }

    /// Connects with one of the tokens of [`GatewayFixture::with_tokens`].
    pub async fn connect_as(
        &self,
        principal: &str,
        revision: Revision,
        capabilities: Value,
    ) -> TestClient {
        TestClient::connect(
            &self.build_endpoint(Some(&format!("token-{principal}"))),
            revision,
            capabilities,
        )
        .await
    }

    pub async fn connect(&self, revision: Revision, capabilities: Value) -> TestClient {
        TestClient::connect(&self.build_endpoint(None), revision, capabilities).await
    }
}
