//! `mcproof fuzz`.

use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::ensure;
use mcproof_wire::Revision;
use mcproof_wire::http::guarded_client::is_loopback;
use mcproof_wire::support::file::is_existing;
use mcproof_wire::transport::client::Endpoint;

use super::catalogue_run::{BaselineArguments, render_timing_flags};
use super::file_kind::FileKind;
use super::file_update::FileVersion;
use super::output;
use super::progress::ProgressReporter;
use super::report_arguments::ReportArguments;
use super::rerun::quote_for_shell;
use super::target::TargetArguments;
use super::timeout::{DEFAULT_TIMEOUT_TEXT, parse_timeout, render_timeout_flag};
use crate::commands::fuzz::{FuzzOptions, FuzzRun, FuzzSnapshot, RerunCommands};
use crate::load::catalogue::Catalogue;
use crate::load::compile_glob;
use crate::load::hints::Hints;
use crate::plan::{Plan, Selection};
use crate::report::{Exit, SanitizedReport};
use crate::run::server::RunSettings;
use crate::secrets::collect_secrets;

const DEFAULT_DURATION: Duration = Duration::from_secs(30);
const MAX_DURATION: Duration = Duration::from_secs(30 * 24 * 3600);
/// The default of `--rate` for a URL that is not on this machine.
const DEFAULT_REMOTE_RATE: u32 = 5;
const DEFAULT_TEST_FILE_STEM: &str = "fuzz-failures";

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mcproof fuzz -- node server.js
  mcproof fuzz --time 5m --tool 'search*' http://localhost:3000/mcp
  mcproof fuzz --seed 7 --cases 2000 --out tests/fuzz.yaml --junit junit.xml -- python server.py

Only tools that are marked read-only, or `safe: true` in the hints, are fuzzed.

Exit codes: 0 passed, 1 failed, 2 invalid usage or input, 3 not started or inconclusive, 130 interrupted")]
pub struct Arguments {
    /// The seed of the generated arguments [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How long to fuzz; confirming and shrinking failures takes additional time
    /// [default: 30s, or no limit with --cases]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    time: Option<Duration>,
    /// Stop after this many generated calls
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    cases: Option<u64>,
    /// Fuzz only the tools whose name matches (repeatable)
    #[arg(long = "tool", value_name = "GLOB")]
    tools: Vec<String>,
    /// Use this revision [default: the newest with a handshake that the server accepts]
    #[arg(long, value_name = "REVISION")]
    revision: Option<Revision>,
    /// The test file for the failures [default: fuzz-failures.yaml, with a number if that exists]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace the --out file if it exists
    #[arg(long, requires = "out")]
    force: bool,
    /// The maximum number of calls per second [default: 5 for a URL on another machine]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    rate: Option<u32>,
    /// Also fail on SHOULD and advice findings
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    baseline: BaselineArguments,
    /// Call this tool once with valid arguments, even if it is not read-only (repeatable)
    #[arg(long = "call-tool", value_name = "NAME")]
    call_tools: Vec<String>,
    /// Make at most this many tool calls, including those that confirm and shrink failures
    #[arg(long, value_name = "N")]
    max_calls: Option<u32>,
    /// A file of tool arguments and safe tools that cannot be discovered
    #[arg(long, value_name = "FILE")]
    hints: Option<PathBuf>,
    /// The timeout for each response; startup may take three times as long
    #[arg(long, value_name = "DURATION", default_value = DEFAULT_TIMEOUT_TEXT, value_parser = parse_timeout)]
    timeout: Duration,
    /// The maximum number of concurrent server processes or sessions
    #[arg(long, short, default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..=256))]
    jobs: u32,
    #[command(flatten)]
    target: TargetArguments,
    #[command(flatten)]
    reports: ReportArguments,
}

/// Parses a duration such as `30s` or `2h`, or a number of seconds.
fn parse_duration(text: &str) -> anyhow::Result<Duration> {
    let duration = match text.parse().map(Duration::try_from_secs_f64) {
        Ok(Ok(duration)) => duration,
        _ => humantime::parse_duration(text)
            .map_err(|error| anyhow::anyhow!("{error}; write it as 30s or 5m"))?,
    };
    ensure!(
        !duration.is_zero() && duration <= MAX_DURATION,
        "it must be above zero and at most 30 days"
    );
    Ok(duration)
}

/// Returns the first default name of the test file that is not in use.
fn choose_default_test_file() -> PathBuf {
    let mut path = PathBuf::from(format!("{DEFAULT_TEST_FILE_STEM}.yaml"));
    let mut number = 1;
    while is_existing(&path) {
        number += 1;
        path = format!("{DEFAULT_TEST_FILE_STEM}-{number}.yaml").into();
    }
    path
}

impl Arguments {
    /// Validates the output files, and returns the current version of the test file.
    fn prepare_test_file(&self) -> anyhow::Result<FileVersion> {
        let path = self.out.clone().unwrap_or_else(choose_default_test_file);
        ensure!(
            !output::is_stdout(&path),
            "--out cannot be stdout, which carries the report"
        );

        let mut plan = self.reports.create_file_plan();
        plan.add_output(&path, FileKind::Tests);
        self.baseline.add_file(&mut plan);
        plan.validate()?;
        ensure!(
            self.force || output::is_append_only_destination(&path) || !is_existing(&path),
            "{} exists; name another file with --out, or replace it with --force",
            path.display()
        );
        Ok(FileVersion::read(&path)?)
    }

    fn build_options(&self, endpoint: &Endpoint) -> anyhow::Result<FuzzOptions> {
        let remote = endpoint.get_remote();
        let is_other_machine = remote.is_some_and(|remote| !is_loopback(&remote.url));
        let rate = self
            .rate
            .or(is_other_machine.then_some(DEFAULT_REMOTE_RATE));

        // A short seed is easy to type, and exact as a JSON number.
        let random_seed = || RandomState::new().hash_one(()) >> 32;
        let tool_globs = self.tools.iter().map(|pattern| compile_glob(pattern));
        Ok(FuzzOptions {
            seed: self.seed.unwrap_or_else(random_seed),
            duration: self
                .time
                .or(self.cases.is_none().then_some(DEFAULT_DURATION)),
            max_cases: self.cases,
            tool_globs: tool_globs.collect::<Result<_, _>>()?,
            call_interval: rate.map_or_default(|rate| Duration::from_secs(1) / rate),
            is_strict: self.strict,
        })
    }

    fn build_rerun_commands(&self, seed: u64, test_file: &Path) -> RerunCommands {
        let mut flags = vec![format!("--seed {seed}")];
        let mut add_flag = |name: &str, value: Option<String>| {
            flags.extend(value.map(|value| format!("--{name} {}", quote_for_shell(&value))));
        };
        let time = self.time.map(|time| format!("{}ms", time.as_millis()));
        add_flag("time", time);
        add_flag("cases", self.cases.map(|count| count.to_string()));
        add_flag("revision", self.revision.map(|name| name.to_string()));
        add_flag("rate", self.rate.map(|rate| rate.to_string()));
        add_flag("max-calls", self.max_calls.map(|count| count.to_string()));
        let hints = self.hints.as_ref().map(|path| path.display().to_string());
        add_flag("hints", hints);
        for pattern in &self.tools {
            add_flag("tool", Some(pattern.clone()));
        }
        for name in &self.call_tools {
            add_flag("call-tool", Some(name.clone()));
        }
        flags.extend(render_timing_flags(self.timeout, self.jobs));
        flags.extend(self.target.render_shell_arguments());
        let flags = flags.join(" ");

        let test_file = test_file.display().to_string();
        let quoted_file = quote_for_shell(&test_file);
        let mut test_flags = Vec::from_iter(render_timeout_flag(self.timeout));
        test_flags.extend(self.target.render_shell_arguments());
        let test_flags = test_flags.join(" ");
        RerunCommands {
            test_file,
            fuzz_command: format!("mcproof fuzz {flags}"),
            build_tool_command: Box::new(move |tool_name| {
                let pattern = quote_for_shell(&globset::escape(tool_name));
                format!("mcproof fuzz --tool={pattern} {flags}")
            }),
            build_test_command: Box::new(move |selection_flags| {
                format!("mcproof test {quoted_file} {selection_flags} {test_flags}")
            }),
        }
    }

    async fn plan_run<'a>(
        &self,
        catalogue: &'a Catalogue,
        test_file: &Path,
    ) -> anyhow::Result<FuzzRun<'a>> {
        let hints = match &self.hints {
            Some(path) => crate::load::read_yaml(path)?,
            None => Hints::default(),
        };
        let (endpoint, target_name) = self.target.resolve_endpoint(self.timeout).await?;
        let options = self.build_options(&endpoint)?;
        let selection = Selection {
            revisions: Vec::from_iter(self.revision),
            ..Selection::default()
        };

        Ok(FuzzRun {
            target_name,
            commands: self.build_rerun_commands(options.seed, test_file),
            options,
            secrets: collect_secrets(&endpoint),
            catalogue,
            plan: Plan::new(catalogue, &selection, endpoint.get_transport())?,
            settings: RunSettings {
                timeout: self.timeout,
                jobs: self.jobs,
                call_tools: self.call_tools.clone(),
                hints,
                max_calls: self.max_calls,
                ..RunSettings::new(endpoint)
            },
        })
    }
}

fn describe_progress(report: &SanitizedReport) -> String {
    let Some(summary) = &report.fuzz else {
        return String::new();
    };
    let findings = report.results.iter().map(|result| result.get_findings());
    format!(
        "seed {}: {} cases, {} learned values, {} findings",
        summary.seed,
        summary.case_count,
        summary.learned_value_count,
        findings.map(<[_]>::len).sum::<usize>()
    )
}

pub async fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    let catalogue = Catalogue::load_for_servers()?;
    let mut test_file = arguments.prepare_test_file()?;
    // The latest reproducers, which outlive an interrupted run.
    let reproducers = RefCell::new(None);

    let run_fuzzer = async |progress: &ProgressReporter<'_>| {
        let run = arguments.plan_run(&catalogue, &test_file.path).await?;
        progress.start_steps(0)?;
        progress.report_step(&format!("Fuzzing with --seed {}", run.options.seed));

        let save_snapshot = |snapshot: FuzzSnapshot| {
            reproducers.replace(snapshot.reproducers);
            progress.report_status(&describe_progress(&snapshot.report), snapshot.report);
        };
        let snapshot = run.run(&save_snapshot).await?;
        reproducers.replace(snapshot.reproducers);
        Ok(snapshot.report)
    };
    let outcome = arguments
        .baseline
        .run_with_baseline(&catalogue, &arguments.reports, run_fuzzer)
        .await;

    if let Some(text) = reproducers.take()
        && let Err(error) = test_file.replace(&text)
    {
        output::print_error(&error);
        return outcome.map(|_| Exit::Inconclusive);
    }
    outcome
}
