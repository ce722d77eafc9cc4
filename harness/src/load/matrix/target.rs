//! A validated target of a matrix.

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use mcproof_wire::{Revision, Transport};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::load::command_test::CommandTest;
use crate::load::hints::Hints;
use crate::load::host_test::HostTest;
use crate::load::official::OfficialConfig;
use crate::load::pin::Runtime;
use crate::load::requirements::Role;
use crate::transcript::StartupErrorKind;

/// How to start a program, for each transport that it supports.
pub type ProgramMap = IndexMap<Transport, ProgramConfig>;

#[derive(Clone, Debug)]
pub struct Target {
    pub name: String,
    pub kind: TargetKind,
    /// The package to install. For an official target it is the runner, and otherwise the program
    /// under test.
    pub pin: Option<PinReference>,
    /// Whether the run fails on a machine that cannot run this target.
    pub is_required: bool,
    /// Empty means every revision that the target accepts.
    pub revisions: Vec<Revision>,
    /// Empty means every transport that the target supports.
    pub transports: Vec<Transport>,
    pub only: Vec<String>,
    pub skip: Vec<String>,
    /// Additional checks: files, or path prefixes among the bundled scenarios.
    pub scenarios: Vec<String>,
    pub strict: bool,
    pub timeout: Option<Duration>,
    pub headers: IndexMap<String, String>,
    pub baseline: Option<PathBuf>,
    /// If set, the target must fail to start in this way.
    pub expected_startup_error: Option<StartupErrorKind>,
}

/// What a target runs. Where `gateway` is set, the server is reached through the bundled gateway.
#[derive(Clone, Debug)]
pub enum TargetKind {
    /// The server checks, on one server.
    Server {
        server: ServerSource,
        gateway: Option<GatewayConfig>,
        options: ServerOptions,
    },
    /// The server checks, on each fixture fault that they name.
    ServerFaults {
        cells: FaultRevisions,
        gateway: Option<GatewayConfig>,
        options: ServerOptions,
    },
    /// The client checks. With `faults`, the client runs once for each fault, and `{fault}` is the
    /// fault's name.
    Client {
        programs: ProgramMap,
        faults: Option<FaultRevisions>,
    },
    /// The proxy checks. `faults` works as for a client.
    Proxy {
        programs: ProgramMap,
        faults: Option<FaultRevisions>,
    },
    /// One command, from the key `drill`. Its argument `{target}` names `server`.
    CommandTest {
        test: Box<CommandTest>,
        server: Option<ServerSource>,
        gateway: Option<GatewayConfig>,
    },
    /// A real host, against the mock model.
    Host(HostTest),
    /// The official runner, as the client of `server`.
    OfficialServer {
        config: OfficialConfig,
        server: ServerSource,
        gateway: Option<GatewayConfig>,
    },
    /// The official runner, as the server of the bundled gateway.
    OfficialClient {
        config: OfficialConfig,
        gateway: Option<GatewayConfig>,
    },
}

#[derive(Clone, Debug)]
pub enum ServerSource {
    /// The bundled fixture.
    Fixture { arguments: Vec<String> },
    /// Any other server. With `image`, it runs in a container, into which the target's pin is
    /// copied.
    Programs {
        programs: ProgramMap,
        image: Option<String>,
    },
}

/// The keys that apply only when the server checks run.
#[derive(Clone, Debug)]
pub struct ServerOptions {
    pub hints: Option<HintsSource>,
    /// The hosts whose losses fail the job, as with `--host`.
    pub host_ids: Vec<String>,
    /// Whether to run the tests that `mcproof init` would generate.
    pub runs_smoke_tests: bool,
    /// Files or directories of user tests.
    pub tests: Vec<PathBuf>,
    /// An id in `scenarios/sdks.yaml`. The results must match the defects recorded there.
    pub sdk: Option<String>,
}

#[derive(Clone, Debug)]
pub struct PinReference {
    /// A key of the matrix's `pins`.
    pub name: String,
    pub runtime: Option<Runtime>,
}

impl Target {
    /// Returns the role whose catalogue of checks applies.
    pub fn get_role(&self) -> Role {
        match self.kind {
            TargetKind::Client { .. } => Role::Client,
            TargetKind::Proxy { .. } => Role::Proxy,
            _ => Role::Server,
        }
    }

    pub fn is_official(&self) -> bool {
        matches!(
            self.kind,
            TargetKind::OfficialServer { .. } | TargetKind::OfficialClient { .. }
        )
    }

    pub fn get_server(&self) -> Option<&ServerSource> {
        match &self.kind {
            TargetKind::Server { server, .. } | TargetKind::OfficialServer { server, .. } => {
                Some(server)
            }
            TargetKind::CommandTest { server, .. } => server.as_ref(),
            _ => None,
        }
    }

    /// Returns the target's `servers`, `clients` or `proxies`.
    pub fn get_programs(&self) -> Option<&ProgramMap> {
        if let TargetKind::Client { programs, .. } | TargetKind::Proxy { programs, .. } = &self.kind
        {
            return Some(programs);
        }
        match self.get_server()? {
            ServerSource::Programs { programs, .. } => Some(programs),
            ServerSource::Fixture { .. } => None,
        }
    }

    pub fn get_fixture_arguments(&self) -> Option<&[String]> {
        match self.get_server()? {
            ServerSource::Fixture { arguments } => Some(arguments),
            ServerSource::Programs { .. } => None,
        }
    }

    pub fn get_image(&self) -> Option<&str> {
        match self.get_server()? {
            ServerSource::Programs { image, .. } => image.as_deref(),
            ServerSource::Fixture { .. } => None,
        }
    }

    pub fn get_gateway(&self) -> Option<&GatewayConfig> {
        match &self.kind {
            TargetKind::Server { gateway, .. }
            | TargetKind::ServerFaults { gateway, .. }
            | TargetKind::CommandTest { gateway, .. }
            | TargetKind::OfficialServer { gateway, .. }
            | TargetKind::OfficialClient { gateway, .. } => gateway.as_ref(),
            TargetKind::Client { .. } | TargetKind::Proxy { .. } | TargetKind::Host(_) => None,
        }
    }

    pub fn get_faults(&self) -> Option<FaultRevisions> {
        match self.kind {
            TargetKind::ServerFaults { cells, .. } => Some(cells),
            TargetKind::Client { faults, .. } | TargetKind::Proxy { faults, .. } => faults,
            _ => None,
        }
    }

    pub fn get_host_test(&self) -> Option<&HostTest> {
        match &self.kind {
            TargetKind::Host(test) => Some(test),
            _ => None,
        }
    }

    pub fn get_server_options(&self) -> Option<&ServerOptions> {
        match &self.kind {
            TargetKind::Server { options, .. } | TargetKind::ServerFaults { options, .. } => {
                Some(options)
            }
            _ => None,
        }
    }
}

/// A hints file, or its contents. The embedded matrix needs the inline form, because it cannot name
/// a file.
#[derive(Clone, Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "`hints` must be the path of a hints file, or the contents of one"
)]
pub enum HintsSource {
    File(PathBuf),
    Inline(Box<Hints>),
}

/// How to start a server, client or proxy on one transport.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProgramConfig {
    /// `{mcproof}` is this executable, `{port}` a free port, `{scratch}` an empty directory, and
    /// `{pin}` the pin's installation directory.
    pub command: Vec<String>,
    pub env: IndexMap<String, String>,
    /// The HTTP endpoint. A bare path is appended to the address that the server prints as
    /// `listening on URL`.
    pub url: Option<String>,
}

impl ProgramConfig {
    /// Replaces `placeholder` with `value` in the command, the variables and the URL.
    pub fn fill_placeholder(&mut self, placeholder: &str, value: &str) {
        for text in self
            .command
            .iter_mut()
            .chain(self.env.values_mut())
            .chain(&mut self.url)
        {
            *text = text.replace(placeholder, value);
        }
    }
}

/// The revisions in which a fault runs. The transport is always the first on which its check
/// applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultRevisions {
    /// The newest revision in which its check applies.
    One,
    /// Every revision in which its check applies.
    EveryRevision,
}

/// The gateway in front of a target's server. The target's `revisions` and `transports` apply on
/// the client side.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GatewayConfig {
    /// The fixture runs once for each of these revisions, and accepts only that one. Empty leaves
    /// it unrestricted.
    pub revisions: Vec<Revision>,
    /// The transports between the gateway and the server. Empty means all that the server supports.
    pub transports: Vec<Transport>,
    /// The server is added to the gateway's configuration once under each name. The default is
    /// `server`.
    pub names: Vec<String>,
    /// The value of `--expose`. The default is `direct`.
    pub expose: Option<String>,
    /// The text of each local skill file, by its path in the skills directory.
    pub skills: IndexMap<PathBuf, String>,
    /// The `gateway` object of the configuration.
    pub settings: Map<String, Value>,
    /// Additional keys for the server's entry in the configuration.
    pub entry: Map<String, Value>,
    /// The text of each file to create beside the configuration, by its path.
    pub files: IndexMap<PathBuf, String>,
    pub env: IndexMap<String, String>,
    /// A pattern for the files that the gateway has created when it exits, as an array of
    /// `{path, text}`.
    pub writes: Option<Value>,
}

impl GatewayConfig {
    pub const DEFAULT_EXPOSURE: &str = "direct";

    pub fn get_exposure(&self) -> &str {
        self.expose.as_deref().unwrap_or(Self::DEFAULT_EXPOSURE)
    }
}
