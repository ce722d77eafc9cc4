//! Runs npm, pip, uv or an interpreter, with a timeout. Secrets are redacted from its errors.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcproof_wire::lock;
use mcproof_wire::process::{ChildProcess, CommandSpec, SIGTERM_GRACE_PERIOD};
use mcproof_wire::support::redact::Redactor;
use tokio::io::AsyncReadExt;

const INSTALLER_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_OUTPUT_BYTES: usize = 16 << 20;
const QUOTED_LINE_COUNT: usize = 6;

/// The variables that a program gets in addition to the default environment of a child process, and
/// the secrets to redact from its errors.
#[derive(Default)]
pub struct Environment {
    pub variables: Vec<(String, String)>,
    pub secrets: Redactor,
}

impl Environment {
    /// Copies each variable of this process whose upper-case name passes `is_kept`.
    pub fn inherit(is_kept: impl Fn(&str) -> bool) -> Self {
        let mut environment = Self::default();
        for (name, value) in std::env::vars_os() {
            let (Ok(name), Ok(value)) = (name.into_string(), value.into_string()) else {
                continue;
            };
            if is_kept(&name.to_uppercase()) {
                environment.set(&name, value);
            }
        }
        environment
    }

    /// Sets a variable, unless `value` is empty. A later value overrides an earlier one.
    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        let value = value.into();
        if value.is_empty() {
            return;
        }

        self.secrets.add_setting(name, &value);
        self.variables.push((name.into(), value));
    }
}

#[derive(Debug, thiserror::Error)]
pub enum InstallerError {
    #[error("cannot start {program}")]
    Spawn { program: String, source: io::Error },
    #[error("cannot read the output of {program}")]
    ReadOutput { program: String, source: io::Error },
    #[error("{program} had not finished after {INSTALLER_TIMEOUT:?}")]
    Timeout { program: String },
    #[error("{program} failed: {}", summarize_stderr(stderr))]
    Failed { program: String, stderr: String },
}

/// Returns a few lines of `stderr`, from the first that mentions an error, or else the last ones.
fn summarize_stderr(stderr: &str) -> String {
    let lines: Vec<_> = stderr
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    let first_error_index = lines
        .iter()
        .position(|line| line.to_lowercase().contains("error"));
    let start = first_error_index.unwrap_or(lines.len().saturating_sub(QUOTED_LINE_COUNT));
    lines[start..]
        .iter()
        .take(QUOTED_LINE_COUNT)
        .copied()
        .collect::<Vec<_>>()
        .join(" | ")
}

/// Runs `path` with `arguments` in `directory`, and returns its stdout.
pub async fn run_program(
    path: &Path,
    arguments: &[&str],
    directory: Option<&Path>,
    environment: &Environment,
) -> Result<String, InstallerError> {
    let command = CommandSpec {
        program: path.display().to_string(),
        args: arguments.iter().map(ToString::to_string).collect(),
        env: environment.variables.clone(),
        cwd: directory.map(Into::into),
        ..CommandSpec::default()
    };
    let (child, _, stdout) =
        ChildProcess::spawn(&command).map_err(|source| InstallerError::Spawn {
            program: command.program.clone(),
            source,
        })?;

    // The stderr tail of a `ChildProcess` is too short for pip, which lists every hash that it
    // would accept.
    let stderr = Arc::new(Mutex::new(String::new()));
    let stderr_writer = stderr.clone();
    child.on_stderr_line(move |line| {
        let mut stderr = lock(&stderr_writer);
        if stderr.len() < MAX_OUTPUT_BYTES {
            stderr.extend([line, "\n"]);
        }
    });

    let mut output = String::new();
    let result = tokio::time::timeout(INSTALLER_TIMEOUT, async {
        stdout
            .take(MAX_OUTPUT_BYTES as u64)
            .read_to_string(&mut output)
            .await?;
        Ok(child.wait_for_exit().await)
    })
    .await;
    child.shutdown(SIGTERM_GRACE_PERIOD).await;

    let program = path
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    match result {
        Ok(Ok(Some(status))) if status.success() => Ok(output),
        Ok(Ok(_)) => {
            let stderr = environment.secrets.redact(&lock(&stderr)).into_owned();
            Err(InstallerError::Failed { program, stderr })
        }
        Ok(Err(source)) => Err(InstallerError::ReadOutput { program, source }),
        Err(_) => Err(InstallerError::Timeout { program }),
    }
}
