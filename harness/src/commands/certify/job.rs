//! The description of a job: one target of a matrix on one transport.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::server_config::ServerEntry;
use mcproof_wire::support::redact::Redactor;
use mcproof_wire::transport::client::Endpoint;
use mcproof_wire::{Revision, Transport};

use crate::commands::check::ConformanceRun;
use crate::hosts::HostSettings;
use crate::load::baseline::Baseline;
use crate::load::catalogue::Catalogue;
use crate::load::hints::Hints;
use crate::load::matrix::{ProgramConfig, Target, TargetKind};
use crate::load::user_tests::UserTest;
use crate::plan::Selection;
use crate::report::CellSummary;
use crate::run::server::{DEFAULT_TIMEOUT, RunSettings};
use crate::targets::pins::LockedPin;
use crate::transcript::StartupErrorKind;

/// The maximum number of concurrent connections of one job. It is lower than for `mcproof check`,
/// because a matrix already runs several jobs at once.
pub const CONNECTIONS_PER_JOB: u32 = 4;

/// What a job must do to pass.
#[derive(Clone, Debug)]
pub enum Expectation {
    /// It passes its checks, apart from those in its baseline.
    Conforms,
    /// It fails to start in this way.
    FailsToStart(StartupErrorKind),
    /// It fails the checks with these ids.
    FailsChecks(Vec<String>),
    /// Its command ends as the `expect` of its `drill` says.
    CommandTest,
    /// It passes the built-in checks of its `host`.
    HostTest,
}

/// What all jobs of a matrix share.
#[derive(Debug)]
pub struct MatrixContext {
    /// The `mcproof` executable, which also provides the fixture and the gateway.
    pub executable: PathBuf,
    /// The working directory of the targets. It is `None` for the embedded matrix.
    pub directory: Option<PathBuf>,
    /// The matrix's path as the user gave it, quoted for a shell. It is `None` for the default
    /// matrix.
    pub quoted_path: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub name: String,
    /// The transport that the harness uses. With a gateway, it is the one between the harness and
    /// the gateway.
    pub transport: Transport,
    pub selection: Selection,
    pub expectation: Expectation,
    pub target: Target,
    /// The server, client or proxy to start.
    pub(super) program: ProgramConfig,
    /// The transport of `program`. It differs from `transport` only behind a gateway.
    pub(super) program_transport: Transport,
    pub(super) pin: Option<Arc<LockedPin>>,
    pub(super) tests: Vec<UserTest>,
    pub(super) catalogue: Arc<Catalogue>,
    pub(super) baseline: Baseline,
    pub(super) hints: Hints,
    pub(super) hosts: HostSettings,
    pub(super) matrix: Arc<MatrixContext>,
}

impl Job {
    pub fn get_pin_name(&self) -> Option<&str> {
        self.pin.as_ref().map(|pin| pin.name.as_str())
    }

    pub(super) fn get_timeout(&self) -> Duration {
        self.target.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    pub(super) fn build_run_settings(&self, endpoint: Endpoint) -> RunSettings {
        RunSettings {
            jobs: CONNECTIONS_PER_JOB,
            hints: self.hints.clone(),
            hosts: self.hosts.clone(),
            timeout: self.get_timeout(),
            is_exhaustive: true,
            ..RunSettings::new(endpoint)
        }
    }

    pub(super) fn build_rerun_command(&self) -> String {
        let matrix_argument = self
            .matrix
            .quoted_path
            .as_ref()
            .map_or_default(|path| format!("{path} "));
        format!(
            "mcproof certify {matrix_argument}--target {}",
            shlex::try_quote(&self.name).unwrap_or_default()
        )
    }

    /// Gives `run` the job's strictness and rerun command.
    pub(super) fn configure_run<Settings>(&self, run: &mut ConformanceRun<Settings>) {
        let rerun_command = self.build_rerun_command();
        run.strict = self.target.strict;
        run.build_rerun_command = Box::new(move |_: &str| rerun_command.clone());
    }

    /// Returns a cell for the built-in results of a job that reached no server.
    pub(super) fn build_empty_cell(&self) -> CellSummary {
        let revision = self
            .selection
            .revisions
            .last()
            .copied()
            .unwrap_or(Revision::NEWEST_LEGACY);
        CellSummary::empty(self.name.clone(), revision, self.transport)
    }

    /// Returns the secrets in the job's configuration. The checks see only the endpoint that they
    /// connect to, so they cannot redact the arguments and variables of a server behind it.
    pub(super) fn collect_secrets(&self) -> Redactor {
        let mut secrets = Redactor::default();

        let ProgramConfig { command, env, url } = self.program.clone();
        let headers = self.target.headers.clone();
        ServerEntry {
            args: command,
            env,
            url,
            headers,
            ..ServerEntry::default()
        }
        .register_secrets(&mut secrets);

        if let Some(gateway) = self.target.get_gateway() {
            ServerEntry {
                env: gateway.env.clone(),
                ..ServerEntry::default()
            }
            .register_secrets(&mut secrets);
            if let Ok(entry) =
                serde_json::from_value::<ServerEntry>(serde_json::json!(gateway.entry))
            {
                entry.register_secrets(&mut secrets);
            }
        }

        if let TargetKind::CommandTest { test, .. } = &self.target.kind {
            for (name, value) in &test.env {
                secrets.add_setting(name, value);
            }
        }
        secrets
    }
}
