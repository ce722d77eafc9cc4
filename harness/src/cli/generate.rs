//! `mcproof init` and `mcproof record`, which generate tests.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::ensure;
use mcproof_wire::process::CommandSpec;
use mcproof_wire::support::file::is_existing;
use mcproof_wire::support::text::{escape_for_log, escape_workflow_commands};
use mcproof_wire::transport::client::Endpoint;

use super::file_kind::FileKind;
use super::file_plan::FilePlan;
use super::file_update::{FileVersion, lock_for_update};
use super::output;
use super::rerun::quote_for_shell;
use super::target::TargetArguments;
use super::timeout::{DEFAULT_TIMEOUT_TEXT, parse_timeout};
use crate::commands::init::{self, GeneratedSuite, InitOutcome};
use crate::generate::record::Recording;
use crate::generate::recording_proxy;
use crate::load::hints::Hints;
use crate::report::Exit;
use crate::report::render::terminal;
use crate::run::server::RunSettings;
use crate::secrets::collect_secrets;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mcproof init -- node server.js
  mcproof init --out tests/smoke.yaml http://localhost:3000/mcp")]
pub struct InitArguments {
    /// The test file to write. A hints file is written beside it, as NAME.hints.yaml
    #[arg(long, short, value_name = "FILE", default_value = "mcp-tests.yaml")]
    out: PathBuf,
    /// Replace these files if they exist
    #[arg(long)]
    force: bool,
    /// Use the arguments and safe tools of this hints file, instead of writing a new one
    #[arg(long, value_name = "FILE")]
    hints: Option<PathBuf>,
    /// The timeout for each response; startup may take three times as long
    #[arg(long, value_name = "DURATION", default_value = DEFAULT_TIMEOUT_TEXT, value_parser = parse_timeout)]
    timeout: Duration,
    #[command(flatten)]
    target: TargetArguments,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mcproof record --out /path/to/recorded.yaml -- node server.js

Put this command in the host's configuration, in place of the server's command.")]
pub struct RecordArguments {
    /// The test file to write. If it exists, a number is added to the name
    #[arg(long, short, value_name = "FILE", default_value = "recorded.yaml")]
    out: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    /// The command that starts the stdio server. It gets the whole environment
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub async fn run_init(arguments: InitArguments) -> anyhow::Result<Exit> {
    let InitArguments {
        out,
        force,
        hints: hints_input,
        timeout,
        target,
    } = arguments;
    let is_stream = output::is_append_only_destination(&out);
    ensure!(
        force || is_stream || !is_existing(&out),
        "{} exists; name another file with --out, or replace it with --force",
        out.display()
    );
    let hints = match &hints_input {
        Some(path) => crate::load::read_yaml(path)?,
        None => Hints::default(),
    };
    let hints_output =
        (hints_input.is_none() && !is_stream).then(|| out.with_extension("hints.yaml"));

    let mut plan = FilePlan::default();
    plan.add_output(&out, FileKind::Tests);
    if let Some(path) = &hints_output
        && (force || !is_existing(path))
    {
        plan.add_output(path, FileKind::Hints);
    }
    plan.validate()?;
    let mut test_file = FileVersion::read(&out)?;

    let (endpoint, name) = target.resolve_endpoint(timeout).await?;
    let settings = RunSettings {
        timeout,
        hints,
        ..RunSettings::new(endpoint)
    };
    let suite = match init::generate_suite(&out, &name, &settings).await? {
        InitOutcome::Generated(suite) => suite,
        InitOutcome::ServerUnusable(report) => {
            output::print_stderr_line(
                escape_workflow_commands(&terminal::render(&report)).trim_end(),
            );
            return Ok(report.get_exit_code());
        }
    };

    test_file.replace(&suite.text)?;
    let hints_message = match &hints_output {
        Some(path) => write_hints(path, &suite.hints_text, force)?,
        None => String::new(),
    };

    let summary = escape_for_log(&render_init_summary(&suite, &out, &hints_message, &target));
    if output::is_stdout(&out) {
        output::print_stderr_line(summary.trim_end());
    } else {
        output::print_stdout(&summary);
    }
    Ok(if suite.failed_checks.is_empty() {
        Exit::Passed
    } else {
        Exit::Failed
    })
}

fn render_init_summary(
    suite: &GeneratedSuite,
    path: &Path,
    hints_message: &str,
    target: &TargetArguments,
) -> String {
    let file = quote_for_shell(&path.to_string_lossy());
    let mut summary = format!(
        "Wrote {file}: {} tests that pass, and {} turned off with `skip`.\n{hints_message}",
        suite.enabled_count, suite.disabled_count
    );

    for failure in &suite.failures {
        summary += &format!("Turned off, since it failed: {failure}\n");
    }
    for check in &suite.failed_checks {
        summary += &format!(
            "The server breaks a rule of the protocol, which will fail the run: {check}\n"
        );
    }
    summary
        + &format!(
            "Run them with: mcproof test {file} {}\n",
            target.render_shell_arguments().join(" ")
        )
}

/// Writes the hints file unless it exists and `force` is off. Returns a line that tells the user
/// which happened.
fn write_hints(path: &Path, hints_text: &str, force: bool) -> anyhow::Result<String> {
    let file = quote_for_shell(&path.to_string_lossy());
    let mut version = if force {
        FileVersion::read(path)?
    } else {
        FileVersion::new_missing(path)
    };
    if !version.try_replace(hints_text)? {
        return Ok(format!(
            "Kept {file}, which exists. To generate the tests with it, pass --hints {file}.\n"
        ));
    }
    Ok(format!(
        "Wrote {file}: edit it to give real arguments, and pass it to `check` or `init` with \
         --hints.\n"
    ))
}

/// The file of a recording. Hosts start a server repeatedly, and several times at once, so the
/// recording moves to a numbered name whenever another process has written its file.
struct RecordingFile<'a> {
    requested_path: &'a Path,
    version: FileVersion,
    /// A stream cannot be rewritten, so it gets only the last text, when the recording ends.
    stream_text: Option<String>,
}

impl<'a> RecordingFile<'a> {
    fn new(requested_path: &'a Path, force: bool) -> anyhow::Result<Self> {
        ensure!(
            !output::is_stdout(requested_path),
            "--out cannot be stdout, which carries the server's messages"
        );

        let mut version = FileVersion::new_missing(requested_path);
        if force {
            let mut plan = FilePlan::default();
            plan.add_output(requested_path, FileKind::Tests);
            plan.validate()?;
            version = FileVersion::read(requested_path)?;
        }
        if !output::is_append_only_destination(requested_path) {
            // Taking the lock creates the directory, so that a failure shows before the server
            // starts.
            drop(lock_for_update(requested_path)?);
        }
        Ok(Self {
            requested_path,
            version,
            stream_text: None,
        })
    }

    fn save(&mut self, text: &str) -> anyhow::Result<()> {
        if output::is_append_only_destination(self.requested_path) {
            self.stream_text = Some(text.to_owned());
            return Ok(());
        }

        while !self.version.try_replace(text)? {
            self.version = FileVersion::new_missing(&self.find_unused_path());
        }
        Ok(())
    }

    fn find_unused_path(&self) -> PathBuf {
        let stem = self
            .requested_path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let mut numbered = (2..).map(|number| {
            self.requested_path
                .with_file_name(format!("{stem}-{number}.yaml"))
        });
        numbered.find(|path| !is_existing(path)).unwrap_or_default()
    }

    /// Writes the recording to a stream, if that is its destination. Returns its path.
    fn finish(mut self) -> anyhow::Result<PathBuf> {
        if let Some(text) = &self.stream_text {
            self.version.replace(text)?;
        }
        Ok(self.version.path)
    }
}

pub async fn run_record(arguments: RecordArguments) -> anyhow::Result<Exit> {
    let RecordArguments {
        out,
        force,
        mut command,
    } = arguments;
    let file = RefCell::new(RecordingFile::new(&out, force)?);
    let server = CommandSpec {
        program: command.remove(0),
        args: command,
        inherit_env: true,
        ..CommandSpec::default()
    };
    let secrets = collect_secrets(&Endpoint::Stdio(server.clone()));

    let save = |text: &str| file.borrow_mut().save(text);
    let session =
        match recording_proxy::record_session(&server, Recording::new(secrets.clone()), save).await
        {
            Ok(session) => session,
            Err(error) => {
                output::print_error(&error.into());
                return Ok(Exit::Inconclusive);
            }
        };

    // Stdout carries the protocol, so all messages go to stderr.
    eprint!("{}", escape_for_log(&secrets.redact(&session.stderr)));
    let path = file.into_inner().finish()?;
    match session.step_count {
        0 => {
            eprintln!("mcproof: the host used no tool, resource or prompt, so nothing was recorded")
        }
        step_count => eprintln!("mcproof: recorded {step_count} steps in {}", path.display()),
    }

    let has_server_failed = session
        .status
        .and_then(|status| status.code())
        .is_some_and(|code| code != 0);
    Ok(if has_server_failed {
        Exit::Failed
    } else {
        Exit::Passed
    })
}
