//! The jobs of an `official` target. Its pinned package is the official conformance runner, and not
//! the server under test.

use mcproof_wire::process::CommandSpec;
use mcproof_wire::support::redact::Redactor;
use tempfile::TempDir;

use super::error::JobError;
use super::job::Job;
use super::running_target::RunningTarget;
use crate::commands::official::{OfficialRunner, RUNNER_PACKAGE, RunnerTarget};
use crate::load::matrix::GatewayConfig;
use crate::load::official::OfficialConfig;
use crate::report::{CellSummary, SanitizedReport};

/// Runs the runner's server scenarios on the job's server.
pub async fn run_official_server(
    job: &Job,
    config: &OfficialConfig,
    target: &mut RunningTarget<'_>,
) -> Result<SanitizedReport, JobError> {
    let (runner, _home_directory) = install_runner(job).await?;
    let endpoint = target.start().await?;
    run_scenarios(job, &runner, config, RunnerTarget::Server(&endpoint)).await
}

/// Runs the runner's client scenarios on the gateway.
pub async fn run_official_client(
    job: &Job,
    config: &OfficialConfig,
) -> Result<SanitizedReport, JobError> {
    let (runner, _home_directory) = install_runner(job).await?;
    let expose = job
        .target
        .get_gateway()
        .map_or(GatewayConfig::DEFAULT_EXPOSURE, GatewayConfig::get_exposure);
    run_scenarios(
        job,
        &runner,
        config,
        RunnerTarget::Gateway {
            program: &job.matrix.executable,
            expose,
        },
    )
    .await
}

/// Returns the runner, and the temporary directory that is its home and working directory.
async fn install_runner(job: &Job) -> Result<(OfficialRunner, TempDir), JobError> {
    let pin = job
        .pin
        .as_ref()
        .expect("expansion rejects an official target without a pin");
    let installed = pin.install().await?;
    let home_directory = tempfile::tempdir().map_err(|source| JobError::CreateDirectory {
        process: "runner",
        source,
    })?;

    let mut arguments = installed
        .resolve_command(&["conformance".into()])
        .into_iter();
    let command = CommandSpec {
        program: arguments.next().unwrap_or_default(),
        args: arguments.collect(),
        env: installed
            .build_environment(home_directory.path())
            .into_iter()
            .collect(),
        cwd: Some(home_directory.path().into()),
        ..CommandSpec::default()
    };
    let package_directory = installed
        .directory
        .join("node_modules")
        .join(RUNNER_PACKAGE);
    Ok((
        OfficialRunner {
            command,
            package_directory,
        },
        home_directory,
    ))
}

async fn run_scenarios(
    job: &Job,
    runner: &OfficialRunner,
    config: &OfficialConfig,
    target: RunnerTarget<'_>,
) -> Result<SanitizedReport, JobError> {
    let cell = CellSummary::empty(job.name.clone(), job.selection.revisions[0], job.transport);
    let report = runner
        .run_cell(
            config,
            target,
            cell,
            &job.build_rerun_command(),
            job.target.strict,
        )
        .await?;
    Ok(report.sanitize(&Redactor::default()))
}
