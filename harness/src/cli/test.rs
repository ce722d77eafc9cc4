//! `mcproof test`, and the arguments that it shares with `parity`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{bail, ensure};
use mcproof_wire::Revision;
use mcproof_wire::support::text::escape_json_control_characters;

use super::file_update::lock_for_update;
use super::output;
use super::progress::run_with_reports;
use super::report_arguments::ReportArguments;
use super::rerun::quote_for_shell;
use super::target::TargetArguments;
use super::timeout::{DEFAULT_TIMEOUT_TEXT, parse_timeout, render_timeout_flag};
use crate::commands::test::{SuiteOptions, TestSuite};
use crate::plan::Selection;
use crate::report::{Counts, Exit, SanitizedReport};
use crate::run::server::RunSettings;

// The tests to run, and their target.
#[derive(Debug, clap::Args)]
pub struct TestArguments {
    /// Test files or directories, followed by the server's URL if it has one
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Run only the tests or rows whose id matches (repeatable)
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Skip the tests, rows or protocol checks whose id matches (repeatable)
    #[arg(long, value_name = "GLOB")]
    skip: Vec<String>,
    /// Run only the tests with one of these tags (repeatable)
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Skip the tests with this tag (repeatable)
    #[arg(long = "skip-tag", value_name = "TAG")]
    skip_tags: Vec<String>,
    /// Allow tables to be loaded from URLs, at public addresses only
    #[arg(long)]
    allow_table_urls: bool,
    /// Also fail on the protocol's SHOULD and advice findings
    #[arg(long)]
    strict: bool,
    /// The timeout for each response; startup may take three times as long
    #[arg(long, value_name = "DURATION", default_value = DEFAULT_TIMEOUT_TEXT, value_parser = parse_timeout)]
    timeout: Duration,
    #[command(flatten)]
    pub target: TargetArguments,
    #[command(flatten)]
    pub reports: ReportArguments,
}

/// Turns the positional `url` into a hidden flag. The parser cannot have a list of paths before an
/// optional URL, so [`TestArguments::resolve_positionals`] takes the URL from the end of the paths.
pub fn make_hidden_flag(url: clap::Arg) -> clap::Arg {
    url.long("url").hide(true)
}

impl TestArguments {
    /// Separates the server's URL from the test paths, and rejects a server command among them.
    pub fn resolve_positionals(&mut self) -> anyhow::Result<()> {
        self.target.take_url(&mut self.paths)?;
        ensure!(
            !self.paths.is_empty(),
            "name a test file or a directory before the URL"
        );

        let is_program = |path: &&PathBuf| !path.exists() && which::which(path).is_ok();
        if let Some(path) = self.paths.iter().find(is_program) {
            let program = path.display();
            bail!(
                "`{program}` is not a test file; the server's command goes after `--`, as in `-- \
                 {program}`"
            );
        }
        Ok(())
    }

    /// Marks `report` as partial if a flag filters the tests.
    pub fn mark_if_filtered(&self, mut report: SanitizedReport) -> SanitizedReport {
        if [&self.only, &self.skip, &self.tags, &self.skip_tags]
            .iter()
            .any(|filters| !filters.is_empty())
        {
            report.mark_partial("the selected tests");
        }
        report
    }

    /// Loads the tests, and returns a suite that runs them on `target`. `rerun_command` is the
    /// subcommand and flags that a test's rerun command starts with.
    pub async fn build_suite(
        &self,
        rerun_command: String,
        target: &TargetArguments,
        revisions: Vec<Revision>,
        options: SuiteOptions,
    ) -> anyhow::Result<TestSuite> {
        let tests = crate::load::user_tests::load_tests(&self.paths)?;
        let mut plan = self.reports.create_file_plan();
        for file_tests in tests.chunk_by(|first, second| Arc::ptr_eq(&first.file, &second.file)) {
            plan.add_input(&file_tests[0].file.snapshots.path);
        }
        plan.validate()?;

        let (endpoint, name) = target.resolve_endpoint(self.timeout).await?;
        let settings = RunSettings {
            timeout: self.timeout,
            ..RunSettings::new(endpoint)
        };
        let options = SuiteOptions {
            selection: Selection {
                revisions,
                only: self.only.clone(),
                skip: self.skip.clone(),
            },
            tags: self.tags.clone(),
            skip_tags: self.skip_tags.clone(),
            allows_table_urls: self.allow_table_urls,
            ..options
        };
        let mut suite = TestSuite::new(tests, options, name, settings).await?;

        let rerun_arguments = self.render_rerun_arguments();
        suite.conformance_run.strict = self.strict;
        suite.conformance_run.build_rerun_command = Box::new(move |selection_flags| {
            format!("mcproof {rerun_command} {selection_flags} {rerun_arguments}")
        });
        Ok(suite)
    }

    /// Returns the arguments of a rerun command, apart from the flags that select its test.
    fn render_rerun_arguments(&self) -> String {
        let mut arguments: Vec<_> = self
            .paths
            .iter()
            .map(|path| quote_for_shell(&path.to_string_lossy()))
            .collect();
        if self.allow_table_urls {
            arguments.push("--allow-table-urls".into());
        }
        arguments.extend(render_timeout_flag(self.timeout));
        arguments.extend(self.target.render_shell_arguments());
        arguments.join(" ")
    }
}

#[derive(Debug, clap::Args)]
#[command(mut_arg("url", make_hidden_flag))]
#[command(after_help = "Examples:
  mcproof test tests/ -- node server.js
  mcproof test search.yaml --tag smoke http://localhost:3000/mcp
  mcproof test tests/ --update-snapshots -- python server.py

A first test:
  steps:
    - call: add
      arguments: {a: 2, b: 3}
      expect:
        result: {structuredContent: {sum: 5}}")]
pub struct Arguments {
    /// Run in this revision, and fail if the server declines it (repeatable)
    /// [default: the newest that it accepts]
    #[arg(long = "revision", value_name = "REVISION")]
    revisions: Vec<Revision>,
    /// Run in every revision that the server accepts, one after another
    #[arg(long, conflicts_with = "revisions")]
    all_revisions: bool,
    /// Update the snapshots instead of comparing with them
    #[arg(long, visible_alias = "update")]
    update_snapshots: bool,
    /// List the tools, parameters, resources and prompts that no test covers
    #[arg(long)]
    coverage: bool,
    /// Like --coverage, and fail if the coverage is below this percentage
    #[arg(long, value_name = "PERCENT", value_parser = parse_percentage)]
    min_coverage: Option<f64>,
    #[command(flatten)]
    tests: TestArguments,
}

fn parse_percentage(text: &str) -> anyhow::Result<f64> {
    match text.trim_end_matches('%').parse() {
        Ok(number) if (0.0..=100.0).contains(&number) => Ok(number),
        _ => bail!("it must be a number from 0 to 100"),
    }
}

pub async fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    let Arguments {
        revisions,
        all_revisions,
        update_snapshots,
        coverage,
        min_coverage,
        mut tests,
    } = arguments;
    tests.resolve_positionals()?;

    // The lists of untested items are the requested output, so no line limit may truncate them.
    tests.reports.verbose |= coverage || min_coverage.is_some();
    let options = SuiteOptions {
        all_revisions,
        update_snapshots,
        min_coverage: min_coverage.or(coverage.then_some(0.0)),
        ..SuiteOptions::default()
    };

    let run = run_with_reports(&tests.reports, async |progress| {
        let mut suite = tests
            .build_suite("test".into(), &tests.target, revisions, options)
            .await?;
        progress.start_suites(&[&suite])?;
        let mut finished = suite
            .run(|revision, results| {
                progress.report_step(&format!("{revision}: {}", Counts::from_results(results)))
            })
            .await;

        for (path, snapshots) in &finished.snapshots {
            let _lock = lock_for_update(path)?;
            let text = snapshots.merge_with_file()?.render()?;
            output::replace_file(path, &escape_json_control_characters(&text))?;
            finished
                .report
                .notes
                .push(format!("The snapshots were written to {}", path.display()));
        }
        Ok(tests.mark_if_filtered(finished.report.sanitize(&suite.conformance_run.secrets)))
    })
    .await?;
    run.write_reports()
}
