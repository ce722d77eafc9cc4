//! Runs a command test (`drill` in a matrix): one command in a temporary directory, checked by its
//! exit code, output and files.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcproof_wire::process::{ChildProcess, CommandSpec};
use mcproof_wire::support::pattern;
use mcproof_wire::support::redact::Redactor;
use mcproof_wire::transport::client::Endpoint;
use mcproof_wire::{Revision, lock};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::builtin_checks::COMMAND_ENDS_AS_EXPECTED;
use super::error::JobError;
use super::job::Job;
use super::running_target::RunningTarget;
use super::working_directory::WorkingDirectory;
use crate::load::command_test::{CommandTest, SignalStep};
use crate::load::requirements::Level;
use crate::report::{CellSummary, Outcome, Report, SanitizedReport};

const DEFAULT_COMMAND_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_OUTPUT_BYTES: usize = 32 << 20;
const SHOWN_OUTPUT_CHARS: usize = 2000;
const POLL_INTERVAL: Duration = Duration::from_millis(10);

struct CommandOutcome {
    /// `None` if a signal or the timeout ended the command.
    exit_code: Option<i32>,
    is_timed_out: bool,
    /// The number of signals that were not sent because the command had already exited.
    unsent_signal_count: usize,
    /// Stdout, followed by stderr.
    output: String,
    peak_megabytes: u64,
    leaked_processes: Vec<String>,
}

pub async fn run_command_test(
    job: &Job,
    test: &CommandTest,
    target: &mut RunningTarget<'_>,
) -> Result<SanitizedReport, JobError> {
    let mut cell = CellSummary::empty(job.name.clone(), Revision::NEWEST_LEGACY, job.transport);
    if let Some(system) = test.get_missing_system() {
        // This cell has no behaviour hash, so its fingerprint is not compared.
        let reason = format!("the drill needs {system}");
        let results = vec![cell.build_result(
            COMMAND_ENDS_AS_EXPECTED.id,
            Level::Must,
            Outcome::NotApplicable,
            reason,
        )];
        return Ok(Report {
            cells: vec![cell],
            results,
            ..Report::default()
        }
        .sanitize(&Redactor::default()));
    }

    let target_arguments = match job.target.get_server() {
        Some(_) => render_target_arguments(&target.start().await?),
        None => Vec::new(),
    };

    // Input files are mostly JSON or YAML, where a backslash in the path would need escaping.
    let executable = job.matrix.executable.to_string_lossy().replace('\\', "/");
    let fill_placeholders = |text: &str| text.replace("{mcproof}", &executable);
    let mut input_files = Vec::new();
    for (path, content) in &test.files {
        let bytes = content.to_bytes(&fill_placeholders);
        input_files.push((
            path.clone(),
            bytes.map_err(|source| JobError::InputFile {
                path: path.clone(),
                source,
            })?,
        ));
    }

    let to_directory_error = |source| JobError::CreateDirectory {
        process: "drill",
        source,
    };
    let working_directory =
        WorkingDirectory::with_files(input_files).map_err(to_directory_error)?;
    let temporary_directory = tempfile::tempdir().map_err(to_directory_error)?;

    let mut command = build_command(job, test, &target_arguments, temporary_directory.path())?;
    command.cwd = Some(working_directory.path().into());
    let stdin = match &test.stdin {
        Some(content) => content.to_bytes(&fill_placeholders)?,
        None => Vec::new(),
    };
    let timeout = job.target.timeout.unwrap_or(DEFAULT_COMMAND_TIMEOUT);
    let outcome = run_command(&command, stdin, &test.signals, timeout).await?;

    let new_files = working_directory.read_new_files()?;
    let mismatch = find_mismatch(
        test,
        &outcome,
        timeout,
        new_files,
        temporary_directory.path(),
    );
    let results = vec![COMMAND_ENDS_AS_EXPECTED.build_result(&cell, mismatch)];
    cell.leaked_processes = outcome.leaked_processes;
    Ok(Report::from_cell(cell, results).sanitize(&Redactor::default()))
}

/// Returns the command of `test` with its placeholders expanded. It keeps its temporary files in
/// `temporary_directory`.
fn build_command(
    job: &Job,
    test: &CommandTest,
    target_arguments: &[String],
    temporary_directory: &Path,
) -> Result<CommandSpec, JobError> {
    let executable = job.matrix.executable.to_string_lossy();
    let matrix_directory =
        std::path::absolute(Path::new(".").join(job.matrix.directory.clone().unwrap_or_default()))?;
    let matrix_directory = matrix_directory.to_string_lossy();

    let mut arguments = Vec::new();
    for argument in &test.command {
        if argument == "{target}" {
            arguments.extend_from_slice(target_arguments);
        } else {
            arguments.push(
                argument
                    .replace("{mcproof}", &executable)
                    .replace("{matrix-directory}", &matrix_directory),
            );
        }
    }
    let (program, args) = arguments
        .split_first()
        .ok_or(JobError::MissingTestCommand)?;

    let temporary_variables =
        ["TMPDIR", "TMP"].map(|name| (name.into(), temporary_directory.to_string_lossy().into()));
    let env = temporary_variables
        .into_iter()
        .chain(test.env.clone())
        .collect();
    Ok(CommandSpec {
        program: program.clone(),
        args: args.into(),
        env,
        ..CommandSpec::default()
    })
}

/// Returns the `mcproof` arguments that name `endpoint`.
fn render_target_arguments(endpoint: &Endpoint) -> Vec<String> {
    match endpoint {
        Endpoint::Stdio(command) => {
            let env_flags = command
                .env
                .iter()
                .map(|(name, value)| format!("--env={name}={value}"));
            env_flags
                .chain(["--".into(), command.program.clone()])
                .chain(command.args.clone())
                .collect()
        }
        Endpoint::StreamableHttp(remote) | Endpoint::Sse(remote) => {
            vec![
                format!("--transport={}", endpoint.get_transport()),
                remote.url.to_string(),
            ]
        }
    }
}

/// The output of a command so far, up to [`MAX_OUTPUT_BYTES`] of each stream.
#[derive(Default)]
struct CapturedOutput {
    stdout: Mutex<Vec<u8>>,
    stderr: Mutex<String>,
}

impl CapturedOutput {
    async fn capture_stdout(self: Arc<Self>, stdout: impl AsyncRead + Unpin) {
        let mut stdout = stdout.take(MAX_OUTPUT_BYTES as u64);
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(length @ 1..) = stdout.read(&mut buffer).await {
            lock(&self.stdout).extend_from_slice(&buffer[..length]);
        }
    }

    fn add_stderr_line(&self, line: &str) {
        let mut stderr = lock(&self.stderr);
        if stderr.len() < MAX_OUTPUT_BYTES {
            stderr.extend([line, "\n"]);
        }
    }

    /// Returns stdout, followed by stderr.
    fn to_text(&self) -> String {
        String::from_utf8_lossy(&lock(&self.stdout)).into_owned() + &lock(&self.stderr)
    }
}

async fn run_command(
    command: &CommandSpec,
    input: Vec<u8>,
    signals: &[SignalStep],
    timeout: Duration,
) -> Result<CommandOutcome, JobError> {
    let (child, mut stdin, stdout) =
        ChildProcess::spawn(command).map_err(|source| JobError::Spawn {
            program: command.program.clone(),
            source,
        })?;

    let output = Arc::new(CapturedOutput::default());
    let stderr_output = output.clone();
    child.on_stderr_line(move |line| stderr_output.add_stderr_line(line));
    tokio::spawn(async move { stdin.write_all(&input).await });
    let stdout_task = tokio::spawn(output.clone().capture_stdout(stdout));

    let mut unsent_signal_count = signals.len();
    let send_signals = async {
        for step in signals {
            while !is_signal_due(step, command.cwd.as_deref(), &output) {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            child.send_signal(step.send);
            unsent_signal_count -= 1;
        }
        std::future::pending().await
    };

    let mut peak_megabytes = 0;
    let sample_memory = async {
        loop {
            peak_megabytes = read_peak_megabytes(child.id()).unwrap_or(peak_megabytes);
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    };

    let is_timed_out = tokio::select! {
        exit = tokio::time::timeout(timeout, child.wait_for_exit()) => exit.is_err(),
        never = sample_memory => never,
        never = send_signals => never,
    };
    let exit_report = child.shutdown(Duration::ZERO).await;
    stdout_task.await.map_err(std::io::Error::other)?;

    Ok(CommandOutcome {
        exit_code: if is_timed_out {
            None
        } else {
            exit_report.status.and_then(|status| status.code())
        },
        is_timed_out,
        unsent_signal_count,
        output: output.to_text(),
        peak_megabytes,
        leaked_processes: exit_report.leaked_processes.clone(),
    })
}

/// Whether the file and the output that `step` waits for exist.
fn is_signal_due(step: &SignalStep, directory: Option<&Path>, output: &CapturedOutput) -> bool {
    if let (Some(directory), Some(file)) = (directory, &step.once_file)
        && !directory.join(file).exists()
    {
        return false;
    }
    step.once_output
        .as_ref()
        .is_none_or(|text| output.to_text().contains(text))
}

/// Returns the peak resident memory of a process. Only Linux provides it.
fn read_peak_megabytes(process_id: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process_id}/status")).ok()?;
    let (_, rest) = status.split_once("VmHWM:")?;
    let kilobytes: u64 = rest.split_whitespace().next()?.parse().ok()?;
    Some(kilobytes / 1024)
}

/// Returns the expected and the observed value of the first difference between `outcome` and what
/// `test` expects.
fn find_mismatch(
    test: &CommandTest,
    outcome: &CommandOutcome,
    timeout: Duration,
    new_files: Vec<Value>,
    temporary_directory: &Path,
) -> Option<(String, String)> {
    let output = &outcome.output;
    let tail_start = output
        .char_indices()
        .rev()
        .nth(SHOWN_OUTPUT_CHARS)
        .map_or(0, |(index, _)| index);
    let append_output = |observed: &str| {
        format!(
            "{observed}; its output ended with: {}",
            output[tail_start..].trim()
        )
    };

    if outcome.is_timed_out {
        return Some((
            format!("an exit within {timeout:?}"),
            append_output("a command that was still running"),
        ));
    }
    if outcome.unsent_signal_count > 0 {
        let observed = format!(
            "an exit with {} signals unsent",
            outcome.unsent_signal_count
        );
        return Some((
            "a command that runs until its last signal".into(),
            append_output(&observed),
        ));
    }

    let actual = json!({
        "exit": outcome.exit_code,
        "output": output,
        "files": new_files,
        "megabytes": outcome.peak_megabytes,
    });
    if let Err(mismatch) = pattern::check_value(&test.expect.0, Some(&actual)) {
        return Some((
            format!("{}: {}", mismatch.path, mismatch.expected),
            append_output(&mismatch.observed),
        ));
    }

    let leaked_file = temporary_directory.read_dir().ok()?.next()?.ok()?;
    Some((
        "no temporary file left".into(),
        append_output(&leaked_file.file_name().to_string_lossy()),
    ))
}
