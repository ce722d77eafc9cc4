//! `mcproof lock` and `mcproof drift`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use mcproof_wire::Revision;

use super::file_kind::FileKind;
use super::host_arguments::HostArguments;
use super::output;
use super::progress::run_with_reports;
use super::report_arguments::ReportArguments;
use super::target::TargetArguments;
use super::timeout::{DEFAULT_TIMEOUT_TEXT, parse_timeout};
use crate::commands::drift::{ContractSnapshot, IgnorePattern, Lock, ReadOptions};
use crate::hosts::HostSettings;
use crate::report::{Exit, SanitizedReport, Severity};
use crate::run::server::RunSettings;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mcproof lock --lock mcp.lock.json -- node server.js
  mcproof drift --lock mcp.lock.json -- node server.js")]
pub struct Arguments {
    /// The lock file
    #[arg(long, value_name = "FILE", default_value = "mcp.lock.json")]
    lock: PathBuf,
    /// Also fail on warnings; for drift, fail on any change
    #[arg(long)]
    strict: bool,
    /// The timeout for each response; startup may take three times as long
    #[arg(long, value_name = "DURATION", default_value = DEFAULT_TIMEOUT_TEXT, value_parser = parse_timeout)]
    timeout: Duration,
    /// Skip this revision, such as one on which the server exits or does not respond (repeatable)
    #[arg(long = "skip-revision", value_name = "REVISION")]
    skipped_revisions: Vec<Revision>,
    #[command(flatten)]
    target: TargetArguments,
    #[command(flatten)]
    reports: ReportArguments,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum FailOn {
    Breaking,
    Risky,
    Any,
}

#[derive(Debug, clap::Args)]
pub struct DriftArguments {
    /// The least severe class of change that fails the run
    #[arg(long, value_name = "CLASS", default_value = "risky")]
    fail_on: FailOn,
    /// Ignore changes whose subject, or subject and path, match, such as 'tool search: description'
    /// (repeatable)
    #[arg(long = "ignore", value_name = "GLOB")]
    ignored: Vec<IgnorePattern>,
    #[command(flatten)]
    hosts: HostArguments,
    #[command(flatten)]
    common: Arguments,
}

impl Arguments {
    fn get_read_options(&self) -> ReadOptions {
        ReadOptions {
            strict: self.strict,
            skipped_revisions: self.skipped_revisions.clone(),
            ..ReadOptions::default()
        }
    }

    /// Fetches the server's contract, and writes the report that `build_report` returns for it.
    async fn run_with_contract(
        &self,
        options: ReadOptions,
        hosts: HostSettings,
        build_report: impl FnOnce(ContractSnapshot) -> anyhow::Result<SanitizedReport>,
    ) -> anyhow::Result<Exit> {
        let run = run_with_reports(&self.reports, async |progress| {
            let (endpoint, name) = self.target.resolve_endpoint(self.timeout).await?;
            let settings = RunSettings {
                timeout: self.timeout,
                hosts,
                ..RunSettings::new(endpoint)
            };
            let revision_count = options.list_revisions(&settings).len();
            ensure!(
                revision_count > 0,
                "--skip-revision removes every revision of this transport"
            );

            progress.start_steps(revision_count)?;
            build_report(
                ContractSnapshot::fetch(name, &settings, options, |line| {
                    progress.report_step(line)
                })
                .await,
            )
        })
        .await?;
        run.write_reports()
    }
}

pub async fn run_lock(mut arguments: Arguments) -> anyhow::Result<Exit> {
    arguments.reports.is_stdout_reserved = output::is_stdout(&arguments.lock);
    let mut plan = arguments.reports.create_file_plan();
    plan.add_output(&arguments.lock, FileKind::ContractLock);
    plan.validate()?;

    let mut unlocked_revisions = match Lock::read(&arguments.lock) {
        Ok(previous_lock) => previous_lock.list_missing_revisions(),
        Err(_) => Revision::ALL.into(),
    };
    unlocked_revisions.retain(|revision| revision.is_modern());

    let write_lock = |contract: ContractSnapshot| {
        let (report, lock) = contract.into_lock(&arguments.lock);
        if let Some(lock) = lock {
            output::replace_file(&arguments.lock, &lock.render()?)?;
        }
        Ok(report)
    };
    arguments
        .run_with_contract(
            ReadOptions {
                unlocked_revisions,
                ..arguments.get_read_options()
            },
            HostSettings::default(),
            write_lock,
        )
        .await
}

pub async fn run_drift(
    DriftArguments {
        fail_on,
        ignored,
        hosts,
        common,
    }: DriftArguments,
) -> anyhow::Result<Exit> {
    let mut plan = common.reports.create_file_plan();
    plan.add_input(&common.lock);
    hosts.add_input_files(&mut plan);
    plan.validate()?;

    let lock = Lock::read(&common.lock)?;
    let min_severity = match (fail_on, common.strict) {
        (FailOn::Any, _) | (_, true) => Severity::Safe,
        (FailOn::Risky, _) => Severity::Risky,
        (FailOn::Breaking, _) => Severity::Breaking,
    };

    let options = ReadOptions {
        unlocked_revisions: lock.list_missing_revisions(),
        ..common.get_read_options()
    };
    common
        .run_with_contract(options, hosts.load_settings()?, |contract| {
            Ok(contract.compare(lock, min_severity, &ignored))
        })
        .await
}
