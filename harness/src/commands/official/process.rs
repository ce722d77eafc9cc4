//! Runs one process of the official runner, and reads the files that it writes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use mcproof_wire::process::{ChildProcess, CommandSpec};

use super::error::{OfficialRunnerError, VerdictFileError};
use super::results::{RunnerVerdict, ScenarioRecord};
use crate::load::official::OfficialRole;
use crate::report::CellSummary;

/// The timeout of one process. The runner itself gives each scenario 30 seconds.
const PROCESS_TIMEOUT: Duration = Duration::from_secs(300);
/// The runner appends a timestamp of this length to the name of each scenario's directory.
const TIMESTAMP_LENGTH: usize = "-2026-07-28T12-00-00-000Z".len();
const QUOTED_LINE_COUNT: usize = 2;

/// The results of a runner process that has exited.
pub struct RunnerOutput {
    output_directory: tempfile::TempDir,
    pub exit_code: Option<i32>,
    /// How the process ended, with an excerpt of its stderr.
    exit_description: String,
}

impl RunnerOutput {
    /// Runs `command` with `arguments` appended. Adds the process and any that it leaks to `cell`.
    pub async fn run_process(
        command: &CommandSpec,
        arguments: &[&str],
        cell: &mut CellSummary,
    ) -> Result<Self, OfficialRunnerError> {
        let output_directory = tempfile::tempdir().map_err(OfficialRunnerError::CreateDirectory)?;
        let mut command = command.clone();
        command
            .args
            .extend(arguments.iter().map(ToString::to_string));
        command.args.extend([
            "--output-dir".into(),
            output_directory.path().display().to_string(),
        ]);

        let (child, _, mut stdout) =
            ChildProcess::spawn(&command).map_err(OfficialRunnerError::Spawn)?;
        tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
        let exit = tokio::time::timeout(PROCESS_TIMEOUT, child.wait_for_exit()).await;
        cell.leaked_processes.extend(
            child
                .shutdown(Duration::ZERO)
                .await
                .leaked_processes
                .clone(),
        );
        cell.connection_count += 1;

        let (exit_code, ending) = match exit {
            Ok(Some(status)) => (status.code(), format!("ended with {status}")),
            Ok(None) => (None, "ended".into()),
            Err(_) => (
                None,
                format!(
                    "was stopped after {}",
                    humantime::format_duration(PROCESS_TIMEOUT)
                ),
            ),
        };
        let exit_description = format!(
            "the runner {ending}{}",
            quote_stderr(&child.get_stderr_tail())
        );
        Ok(Self {
            output_directory,
            exit_code,
            exit_description,
        })
    }

    pub fn build_record(
        &self,
        role: OfficialRole,
        scenario: String,
        is_normal_exit: bool,
    ) -> ScenarioRecord {
        ScenarioRecord {
            verdicts: self.read_verdicts(role, &scenario),
            scenario,
            is_normal_exit,
            exit_description: self.exit_description.clone(),
        }
    }

    fn read_verdicts(
        &self,
        role: OfficialRole,
        scenario: &str,
    ) -> Result<Vec<RunnerVerdict>, VerdictFileError> {
        let name = match role {
            OfficialRole::Server => format!("server-{scenario}"),
            OfficialRole::Client => scenario.into(),
        };
        let directory = find_timestamped_directory(&self.output_directory.path().join(name));

        let path = directory
            .ok_or(VerdictFileError::Missing)?
            .join("checks.json");
        if !path.exists() {
            return Err(VerdictFileError::Missing);
        }
        Ok(serde_json::from_str(
            &mcproof_wire::support::text::read_text(&path)?,
        )?)
    }
}

/// Returns the directory whose path is `prefix` followed by a timestamp. A scenario's name may
/// contain a slash, so the search starts at the parent of `prefix`.
fn find_timestamped_directory(prefix: &Path) -> Option<PathBuf> {
    let prefix_text = prefix.to_str()?;
    let mut paths = prefix
        .parent()?
        .read_dir()
        .ok()?
        .flatten()
        .map(|entry| entry.path());
    paths.find(|path| {
        let suffix = path
            .to_str()
            .and_then(|path| path.strip_prefix(prefix_text));
        suffix.is_some_and(|suffix| suffix.len() == TIMESTAMP_LENGTH)
    })
}

/// Returns a few lines of `stderr`, each preceded by ` | `. They start at the first error, if there
/// is one.
fn quote_stderr(stderr: &str) -> String {
    let lines: Vec<_> = stderr
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    let start = lines
        .iter()
        .position(|line| line.to_lowercase().contains("error:"))
        .unwrap_or(0);
    lines[start..]
        .iter()
        .take(QUOTED_LINE_COUNT)
        .flat_map(|line| [" | ", line])
        .collect()
}
