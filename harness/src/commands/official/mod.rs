//! Runs the official conformance runner as an independent test. See `docs/official-runner.md`.
//!
//! A *requirement set* is the runner's list of scored scenarios for one revision.
//!
//! `process` starts the runner and reads its files, and `results` converts its verdicts into check
//! results. In client scenarios the runner starts [`crate::targets::gateway_host::official`].

mod error;
mod process;
mod results;

use std::path::{Path, PathBuf};

use mcproof_wire::Revision;
use mcproof_wire::process::CommandSpec;
use mcproof_wire::transport::client::Endpoint;

pub use self::error::OfficialRunnerError;
use self::process::RunnerOutput;
use self::results::ScenarioRecord;
use crate::load::official::{OfficialConfig, OfficialRole};
use crate::report::{CellSummary, Report};
use crate::targets::gateway_host::{GatewayHost, prepare_gateway};
use crate::transcript::ImplementationInfo;

pub const RUNNER_PACKAGE: &str = "@modelcontextprotocol/conformance";
/// The runner passes its `--command` to a shell, so the path of mcproof reaches it in this
/// variable.
const PROGRAM_VARIABLE: &str = "MCPROOF_PROGRAM";

/// An installed runner.
pub struct OfficialRunner {
    /// The runner's program and environment, with an empty working directory.
    pub command: CommandSpec,
    pub package_directory: PathBuf,
}

/// What the runner tests.
pub enum RunnerTarget<'a> {
    /// A server on Streamable HTTP.
    Server(&'a Endpoint),
    /// The gateway of the executable `program`, as a client, with `--expose` set to `expose`.
    Gateway { program: &'a Path, expose: &'a str },
}

impl OfficialRunner {
    /// Runs the selected scenarios in the revision of `cell`. Each failure records `rerun_command`
    /// and `is_strict`.
    pub async fn run_cell(
        &self,
        config: &OfficialConfig,
        target: RunnerTarget<'_>,
        mut cell: CellSummary,
        rerun_command: &str,
        is_strict: bool,
    ) -> Result<Report, OfficialRunnerError> {
        let selection = config.select_scenarios(&self.package_directory, cell.revision)?;
        let host_revision = config.host_revision.unwrap_or(cell.revision);

        let mut command = self.command.clone();
        command.args.push(config.side.as_str().into());
        target.configure_runner(&mut command, host_revision)?;
        cell.server = Some(target.fetch_implementation_info(host_revision).await?);

        // One process for a whole set is much faster. It is not used for client scenarios, because
        // it would run all of them at once, including the skipped ones.
        let records = if config.uses_requirement_set() && config.side == OfficialRole::Server {
            run_requirement_set(&command, selection.selected, &mut cell).await?
        } else {
            run_each_scenario(&command, config, selection.selected, &mut cell).await?
        };

        let mut results = results::convert_records(&cell, &records, &selection.skipped);
        for failure in results.iter_mut().flat_map(|result| &mut result.failure) {
            failure.rerun = rerun_command.into();
            failure.strict = is_strict;
        }
        Ok(Report::from_cell(cell, results))
    }
}

/// Runs the server requirement set in one process, and returns the records of `scenarios`.
async fn run_requirement_set(
    command: &CommandSpec,
    scenarios: Vec<String>,
    cell: &mut CellSummary,
) -> Result<Vec<ScenarioRecord>, OfficialRunnerError> {
    let output =
        RunnerOutput::run_process(command, &["--requirements", cell.revision.as_str()], cell)
            .await?;

    // The runner exits with 1 if any scenario fails, so that code says nothing about one scenario.
    let is_normal_exit = matches!(output.exit_code, Some(0 | 1));
    Ok(scenarios
        .into_iter()
        .map(|scenario| output.build_record(OfficialRole::Server, scenario, is_normal_exit))
        .collect())
}

/// Runs each of `scenarios` in its own process.
async fn run_each_scenario(
    command: &CommandSpec,
    config: &OfficialConfig,
    scenarios: Vec<String>,
    cell: &mut CellSummary,
) -> Result<Vec<ScenarioRecord>, OfficialRunnerError> {
    let mut records = Vec::new();
    for scenario in scenarios {
        let mut arguments = vec![
            "--scenario",
            &scenario,
            "--spec-version",
            cell.revision.as_str(),
        ];
        // As with `--requirements`, a requirement set overrides the revisions that a scenario
        // declares.
        if config.uses_requirement_set() {
            arguments.push("--force");
        }

        let output = RunnerOutput::run_process(command, &arguments, cell).await?;
        records.push(output.build_record(config.side, scenario, output.exit_code == Some(0)));
    }
    Ok(records)
}

impl RunnerTarget<'_> {
    /// Adds the arguments and variables that name this target to the runner's `command`.
    fn configure_runner(
        &self,
        command: &mut CommandSpec,
        revision: Revision,
    ) -> Result<(), OfficialRunnerError> {
        match self {
            Self::Server(Endpoint::StreamableHttp(remote)) => {
                command
                    .args
                    .extend(["--url".into(), remote.url.to_string()]);
            }
            Self::Server(_) => return Err(OfficialRunnerError::UnsupportedTransport),
            Self::Gateway { program, expose } => {
                let variable = if cfg!(windows) {
                    format!("%{PROGRAM_VARIABLE}%")
                } else {
                    format!("${PROGRAM_VARIABLE}")
                };
                let host_command =
                    format!("\"{variable}\" official-host --revision {revision} --expose {expose}");
                command.args.extend(["--command".into(), host_command]);
                command
                    .env
                    .push((PROGRAM_VARIABLE.into(), program.display().to_string()));
            }
        }
        Ok(())
    }

    /// Connects to the target to get its name and version, which the runner does not report.
    async fn fetch_implementation_info(
        &self,
        revision: Revision,
    ) -> Result<ImplementationInfo, OfficialRunnerError> {
        let (endpoint, _gateway_directory) = match self {
            Self::Server(endpoint) => (Endpoint::clone(endpoint), None),
            Self::Gateway { program, expose } => {
                let (endpoint, directory) =
                    prepare_gateway(program, expose, serde_json::json!({}))?;
                (endpoint, Some(directory))
            }
        };

        let host = GatewayHost::connect(&endpoint, revision).await?;
        let info = ImplementationInfo::from_handshake_result(&host.handshake_result);
        host.close().await;
        Ok(info)
    }
}
