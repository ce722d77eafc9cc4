//! Writes to stdout, stderr and output files.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;
use mcproof_wire::support::file::{Access, append_to_file, is_same_file, is_stream, write_file};
use mcproof_wire::support::redact::Redactor;
use mcproof_wire::support::text::{escape_for_log, truncate_middle};

/// A report could not be written. The exit code is then 3, whatever the results.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {destination}")]
pub struct ReportWriteError {
    destination: String,
    source: io::Error,
}

pub fn is_stdout(path: &Path) -> bool {
    path == "-" || path == "/dev/stdout"
}

/// Whether `path` is the job summary of GitHub Actions, to which several commands of one step may
/// append.
fn is_step_summary(path: &Path) -> bool {
    std::env::var_os("GITHUB_STEP_SUMMARY")
        .is_some_and(|summary| path.is_file() && is_same_file(summary.as_ref(), path))
}

/// Whether a write to `path` appends, and so replaces nothing.
pub fn is_append_only_destination(path: &Path) -> bool {
    is_stdout(path) || is_stream(path) || is_step_summary(path)
}

/// Prints `text`, and ignores errors such as a pipe that `head` has closed.
pub fn print_stdout(text: &str) {
    let _ = io::stdout().write_all(text.as_bytes());
}

/// Prints `line`, and ignores errors, so that a closed terminal does not stop the cleanup.
pub fn print_stderr_line(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Redacts secrets from `text`, and escapes its control characters. An error can occur before the
/// target is known, so the secrets come from the command line, the environment, and the source
/// lines that `text` quotes as `12 | ...`.
pub fn sanitize_error(text: &str) -> String {
    let mut secrets = Redactor::default();
    let arguments: Vec<_> = std::env::args_os()
        .map(|argument| argument.to_string_lossy().into_owned())
        .collect();
    secrets.add_arguments(&arguments);
    secrets.add_environment(|_| true);

    for (line_number, source_line) in text.lines().filter_map(|line| line.split_once(" | ")) {
        if line_number.trim().parse::<u64>().is_ok() {
            secrets.add_setting("", source_line);
        }
    }
    escape_for_log(&secrets.redact(text))
}

/// Prints `line` on stdout, after [`sanitize_error`].
pub fn print_sanitized_line(line: &str) {
    print_stdout(&format!("{}\n", sanitize_error(line)));
}

pub fn print_error(error: &anyhow::Error) {
    print_stderr_line(&sanitize_error(&truncate_middle(&format!(
        "error: {error:#}"
    ))));
}

fn write_output(path: &Path, text: &str) -> io::Result<()> {
    if is_stdout(path) {
        let mut stdout = io::stdout();
        stdout.write_all(text.as_bytes())?;
        stdout.flush()
    } else if is_step_summary(path) {
        append_to_file(path, text.as_bytes())
    } else {
        write_file(path, text.as_bytes(), Access::Preserved)
    }
}

/// Writes a report to the file at `path`, or to stdout if `path` is `-`. A closed pipe is not an
/// error, because a reader such as `head` closes it on purpose.
pub fn write_report(path: &Path, text: &str) -> Result<(), ReportWriteError> {
    match write_output(path, text) {
        Err(source) if source.kind() != io::ErrorKind::BrokenPipe => {
            let destination = if is_stdout(path) {
                "to stdout".into()
            } else {
                path.display().to_string()
            };
            Err(ReportWriteError {
                destination,
                source,
            })
        }
        _ => Ok(()),
    }
}

/// Empties the report at `path`. A stream is not opened, since closing a named pipe would end its
/// reader's input.
pub fn clear_report(path: &Path) -> Result<(), ReportWriteError> {
    if is_append_only_destination(path) {
        Ok(())
    } else {
        write_report(path, "")
    }
}

/// Writes a file that is not a report, or to stdout if `path` is `-`.
pub fn replace_file(path: &Path, text: &str) -> anyhow::Result<()> {
    write_output(path, text).with_context(|| format!("cannot write {}", path.display()))
}
