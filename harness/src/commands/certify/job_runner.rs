//! Runs one job: starts its target, runs the checks for its kind, and stops the target.

use mcproof_wire::process::CommandSpec;
use mcproof_wire::support::redact::Redactor;
use mcproof_wire::{Revision, server_config};

use super::builtin_checks::{WRITTEN_FILES_MATCH, evaluate_expectation};
use super::command_test::run_command_test;
use super::container_target::add_image_provenance;
use super::error::JobError;
use super::host_test::run_host_test;
use super::job::{CONNECTIONS_PER_JOB, Expectation, Job};
use super::official::{run_official_client, run_official_server};
use super::running_target::RunningTarget;
use super::sdk_data::compare_with_sdk_data;
use super::user_tests::UserTestRunner;
use crate::commands::check::{ClientConformanceRun, ProxyConformanceRun, ServerConformanceRun};
use crate::load::matrix::{ProgramConfig, ServerOptions, TargetKind};
use crate::report::{Report, SanitizedReport};
use crate::run::client::ClientTarget;
use crate::run::proxy::ProxyTarget;

/// The results of a job's checks, before they are compared with its [`Expectation`].
pub struct JobOutput {
    pub report: Result<SanitizedReport, JobError>,
    /// The names of the child processes that outlived an HTTP server or gateway that the job
    /// started.
    pub leaked_processes: Vec<String>,
}

/// Runs `job` and returns its final report. An error becomes a result in that report.
pub async fn run_job(job: &Job) -> SanitizedReport {
    let JobOutput {
        report,
        leaked_processes,
    } = run_checks(job).await;
    let mut report = evaluate_expectation(job, report, leaked_processes);
    report.discard_hosts();

    let keeps_notes = matches!(
        job.expectation,
        Expectation::Conforms | Expectation::HostTest
    );
    report.attribute_to_group(keeps_notes.then_some(&job.target.name));

    if let Some(locked_pin) = &job.pin {
        let pin_provenance = locked_pin
            .install()
            .await
            .ok()
            .map(|installed| installed.provenance.clone());
        report.mark_pinned(
            add_image_provenance(job, pin_provenance),
            locked_pin.pin.is_latest(),
        );
    } else if job.target.get_image().is_some() {
        report.mark_pinned(add_image_provenance(job, None), false);
    } else if let Some(test) = job.target.get_host_test() {
        report.mark_pinned(None, test.is_latest);
    }
    report.redact_secrets(&job.collect_secrets())
}

/// Starts the target of `job`, runs its checks, applies its baseline, and stops the target.
pub async fn run_checks(job: &Job) -> JobOutput {
    let mut runner = JobRunner {
        job,
        target: RunningTarget::new(job),
    };
    let mut report = runner.run_checks_for_kind().await;
    if let Ok(report) = &mut report {
        report.apply_baseline(&job.baseline);
    }

    // The gateway's files are compared after it has exited, so its directory must outlive the other
    // resources.
    let gateway_directory = runner.target.take_gateway_directory();
    let expected_files = job
        .target
        .get_gateway()
        .and_then(|gateway| gateway.writes.as_ref());
    if let (Some(directory), Some(expected_files)) = (&gateway_directory, expected_files) {
        directory.wait_for_files(expected_files).await;
    }
    let leaked_processes = runner.target.stop().await;

    if let (Some(directory), Some(expected_files)) = (&gateway_directory, expected_files)
        && let Ok(report) = &mut report
    {
        let cell = report.cells.iter().rfind(|cell| cell.server.is_some());
        let result = cell.map(|cell| {
            WRITTEN_FILES_MATCH.build_result(cell, directory.find_mismatch(expected_files))
        });
        report.merge(
            Report {
                results: Vec::from_iter(result),
                ..Report::default()
            }
            .sanitize(&Redactor::default()),
        );
    }
    JobOutput {
        report,
        leaked_processes,
    }
}

struct JobRunner<'a> {
    job: &'a Job,
    target: RunningTarget<'a>,
}

impl JobRunner<'_> {
    async fn run_checks_for_kind(&mut self) -> Result<SanitizedReport, JobError> {
        let job = self.job;
        match &job.target.kind {
            TargetKind::Server { options, .. } | TargetKind::ServerFaults { options, .. } => {
                self.run_server_checks(options).await
            }
            TargetKind::Client { .. } => self.run_client_checks().await,
            TargetKind::Proxy { .. } => self.run_proxy_checks().await,
            TargetKind::CommandTest { test, .. } => {
                run_command_test(job, test, &mut self.target).await
            }
            TargetKind::Host(test) => Ok(Box::pin(run_host_test(job, test)).await?),
            TargetKind::OfficialServer { config, .. } => {
                run_official_server(job, config, &mut self.target).await
            }
            TargetKind::OfficialClient { config, .. } => run_official_client(job, config).await,
        }
    }

    async fn run_server_checks(
        &mut self,
        options: &ServerOptions,
    ) -> Result<SanitizedReport, JobError> {
        let job = self.job;
        let settings = job.build_run_settings(self.target.start().await?);
        let mut run =
            ServerConformanceRun::new(&job.catalogue, &job.selection, job.name.clone(), settings)?;
        job.configure_run(&mut run);
        let mut report = run.run(|_| {}).await;

        if let Some(sdk_id) = &options.sdk {
            compare_with_sdk_data(job, sdk_id, &mut report)?;
        }
        if report.startup.is_none() {
            UserTestRunner {
                job,
                settings: &run.settings,
            }
            .add_results(options, &mut report)
            .await?;
        }
        Ok(report)
    }

    async fn run_client_checks(&mut self) -> Result<SanitizedReport, JobError> {
        let job = self.job;
        let program = self.target.prepare_program().await?;
        let client = ClientTarget {
            launch: self.build_command(&program)?,
            transport: job.transport,
            mcproof_executable: job.matrix.executable.clone(),
            timeout: job.get_timeout(),
            jobs: CONNECTIONS_PER_JOB,
        };

        let mut run =
            ClientConformanceRun::new(&job.catalogue, &job.selection, job.name.clone(), client)?;
        job.configure_run(&mut run);
        Ok(run.run(|_| {}).await?)
    }

    async fn run_proxy_checks(&mut self) -> Result<SanitizedReport, JobError> {
        let job = self.job;
        let program = self.target.prepare_program().await?;
        let headers = job
            .target
            .headers
            .iter()
            .map(|(name, value)| server_config::resolve_header(name, value));
        let proxy = ProxyTarget {
            launch: self.build_command(&program)?,
            url: program.url,
            transport: job.transport,
            headers: headers.collect::<Result<_, _>>()?,
            mcproof_executable: job.matrix.executable.clone(),
            timeout: job.get_timeout(),
            jobs: Revision::ALL.len(),
        };

        let mut run =
            ProxyConformanceRun::new(&job.catalogue, &job.selection, job.name.clone(), proxy)?;
        job.configure_run(&mut run);
        Ok(run.run(|_| {}).await?)
    }

    fn build_command(&self, config: &ProgramConfig) -> Result<CommandSpec, JobError> {
        let role = self.job.target.get_role();
        let (program, args) = config
            .command
            .split_first()
            .ok_or(JobError::MissingCommand { role })?;
        Ok(CommandSpec {
            program: program.clone(),
            args: args.into(),
            env: config.env.clone().into_iter().collect(),
            cwd: self.job.matrix.directory.clone(),
            ..CommandSpec::default()
        })
    }
}
