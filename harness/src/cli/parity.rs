//! `mcproof parity`.

use anyhow::ensure;
use mcproof_wire::{Revision, Transport};

use super::progress::{ProgressReporter, run_with_reports};
use super::rerun::{quote_for_shell, render_arguments, render_header};
use super::target::TargetArguments;
use super::test::{TestArguments, make_hidden_flag};
use crate::commands::test::{SuiteOptions, parity};
use crate::report::{Exit, SanitizedReport};

#[derive(Debug, clap::Args)]
#[command(mut_arg("url", make_hidden_flag))]
#[command(after_help = "Examples:
  mcproof parity tests/ --against 'node old/server.js' -- node server.js
  mcproof parity tests/ --against http://localhost:3000/mcp -- node server.js
  mcproof parity tests/ --revision 2025-11-25 --against-revision 2026-07-28 -- node server.js")]
pub struct Arguments {
    /// The second target: a URL, a quoted command, or with --config another server's name
    /// [default: the first target]
    #[arg(long, value_name = "TARGET", allow_hyphen_values = true)]
    against: Option<String>,
    /// The transport of the second URL
    #[arg(long, value_name = "TRANSPORT")]
    against_transport: Option<Transport>,
    /// A header for the second URL, which gets none of the first URL's headers (repeatable)
    #[arg(
        long = "against-header",
        value_name = "NAME: VALUE",
        requires = "against"
    )]
    against_headers: Vec<String>,
    /// The revision of the first run [default: the newest that the server accepts]
    #[arg(long)]
    revision: Option<Revision>,
    /// The revision of the second run [default: the same as --revision]
    #[arg(long, value_name = "REVISION")]
    against_revision: Option<Revision>,
    /// A JSON pointer to a part of each response that may differ, such as /result/content/*/text
    /// (repeatable)
    #[arg(long = "ignore", value_name = "POINTER")]
    ignored: Vec<String>,
    #[command(flatten)]
    tests: TestArguments,
}

impl Arguments {
    /// Returns the start of the command that reruns one test. Each test adds its own `--revision`.
    fn render_rerun_command(&self) -> String {
        let mut command = "parity".to_owned();
        for target in render_arguments(self.against.as_slice(), "AGAINST_SECRET") {
            command += &format!(" --against {target}");
        }

        let mut add_flag =
            |flag: &str, value: &str| command += &format!(" {flag} {}", quote_for_shell(value));
        if let Some(transport) = self.against_transport {
            add_flag("--against-transport", transport.as_str());
        }
        if let Some(revision) = self.against_revision {
            add_flag("--against-revision", revision.as_str());
        }
        for header in &self.against_headers {
            add_flag("--against-header", &render_header(header));
        }
        for pointer in &self.ignored {
            add_flag("--ignore", pointer);
        }
        command
    }

    fn validate(&self) -> anyhow::Result<()> {
        ensure!(
            self.against.is_some()
                || self.against_transport.is_some()
                || self.against_revision.is_some(),
            "name what to compare with: --against, --against-transport or --against-revision"
        );
        ensure!(
            self.ignored.iter().all(|pointer| pointer.starts_with('/')),
            "--ignore takes a JSON pointer, which starts with /"
        );
        Ok(())
    }

    /// Runs the tests on the first target and on `second_target`, and compares the responses.
    async fn compare_targets(
        &self,
        second_target: &TargetArguments,
        progress: &ProgressReporter<'_>,
    ) -> anyhow::Result<SanitizedReport> {
        let tests = &self.tests;
        let options = SuiteOptions {
            records_observations: true,
            ..SuiteOptions::default()
        };
        let first_revisions = Vec::from_iter(self.revision);
        let second_revisions = Vec::from_iter(self.against_revision.or(self.revision));
        let mut first_suite = tests
            .build_suite(
                self.render_rerun_command(),
                &tests.target,
                first_revisions,
                options.clone(),
            )
            .await?;
        let mut second_suite = tests
            .build_suite(String::new(), second_target, second_revisions, options)
            .await?;

        progress.start_suites(&[&first_suite, &second_suite])?;
        let first_run = first_suite
            .run(|revision, results| {
                progress.report_step(&format!("first, {revision}: {} ran", results.len()))
            })
            .await;
        let second_run = second_suite
            .run(|revision, results| {
                progress.report_step(&format!("second, {revision}: {} ran", results.len()))
            })
            .await;

        let mut secrets = first_suite.conformance_run.secrets.clone();
        secrets.extend(&second_suite.conformance_run.secrets);
        let report = parity::compare_runs(&first_suite, first_run, second_run, &self.ignored);
        Ok(tests.mark_if_filtered(report.sanitize(&secrets)))
    }
}

pub async fn run(mut arguments: Arguments) -> anyhow::Result<Exit> {
    arguments.tests.resolve_positionals()?;
    arguments.validate()?;
    let second_target = arguments.tests.target.build_second_target(
        arguments.against.as_deref(),
        arguments.against_transport,
        &arguments.against_headers,
    )?;

    let run = run_with_reports(&arguments.tests.reports, async |progress| {
        arguments.compare_targets(&second_target, progress).await
    })
    .await?;
    run.write_reports()
}
