//! Explains why a process did not start, or why it exited.

use std::io;
use std::sync::LazyLock;

use regex::Regex;

use super::command::CommandSpec;

/// Matches an error message of Node.js, Python, Rust, Go or a shell. Stack frames are indented, so
/// they do not match.
static ERROR_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(\s+\| )?\S*(Error|Exception)\b|^(?i:error|fatal|panic)\b|panicked at ")
        .expect("it is valid")
});

/// Matches the uninformative lines that those runtimes print after an error, such as a stack trace.
static TRAILER_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"^(\s|\W*$|Node\.js v|note: |stack backtrace:|Require stack:|- /|goroutine \d|exit status \d|\S+\(.*\)$)",
    )
    .expect("it is valid")
});

/// Replaces a "not found" `error` from starting `command`, which does not say what was missing,
/// with the likely cause.
pub fn explain_spawn_error(command: &CommandSpec, error: io::Error) -> io::Error {
    if error.kind() != io::ErrorKind::NotFound {
        return error;
    }
    if let Some(directory) = &command.cwd
        && !directory.is_dir()
    {
        return io::Error::new(
            error.kind(),
            format!(
                "its working directory {} does not exist",
                directory.display()
            ),
        );
    }

    let program = &command.program;
    let message = if program.contains('=') {
        "it is a variable assignment, but the command does not run in a shell; put it in `env`"
    } else if program.starts_with('~') {
        "`~` is not expanded, because the command does not run in a shell; write the full path"
    } else if program.contains(' ') {
        "there is no such program; pass each argument separately"
    } else if program.contains(std::path::is_separator) {
        "there is no such file, or the interpreter in its `#!` line does not exist"
    } else {
        "it is not on PATH; install it, or give its full path"
    };
    io::Error::new(error.kind(), message)
}

/// Returns the lines of `stderr` that best explain an exit: the last error message, and the last
/// informative line after it.
pub fn extract_error_summary(stderr: &str) -> Option<String> {
    let lines: Vec<_> = stderr
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();

    // npm prints its own lines after those of the script. If npm itself failed, its first two lines
    // have the cause.
    let npm_start = lines
        .iter()
        .position(|line| line.starts_with("npm error "))
        .unwrap_or(lines.len());
    let (program_lines, npm_lines) = lines.split_at(npm_start);

    let mut summary = Vec::new();
    if let Some(index) = program_lines
        .iter()
        .rposition(|line| ERROR_LINE.is_match(line))
    {
        summary.push(program_lines[index]);
        summary.extend(find_last_informative_line(&program_lines[index + 1..]));
    } else if npm_lines.is_empty() {
        summary.push(find_last_informative_line(program_lines).or(program_lines.last().copied())?);
    } else {
        summary.extend(find_last_informative_line(program_lines));
        summary.extend(npm_lines.iter().take(2));
    }

    let trimmed_lines: Vec<_> = summary
        .iter()
        .map(|line| line.trim().trim_prefix("| "))
        .collect();
    Some(trimmed_lines.join(" ... "))
}

fn find_last_informative_line<'a>(lines: &[&'a str]) -> Option<&'a str> {
    lines
        .iter()
        .copied()
        .rfind(|line| !TRAILER_LINE.is_match(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_summary_is_the_error_without_its_stack_trace() {
        for (stderr, expected) in [
            (
                "  throw err;\n\nError: No module 'a'\n    at Error.b (c:1) {\n}\n\nNode.js v26\n",
                "Error: No module 'a'",
            ),
            (
                "Traceback (most recent call last):\n  File \"a\"\nmcp.ImportError: no b\n",
                "mcp.ImportError: no b",
            ),
            (
                "  | ExceptionGroup: errors\n    | KeyError: 'a'\n    +-------\n",
                "KeyError: 'a'",
            ),
            (
                "thread 'main' panicked at a.rs:4:\nno KEY\nnote: run with\n",
                "thread 'main' panicked at a.rs:4: ... no KEY",
            ),
            (
                "ERROR no plugin, going on\nready\nMissing setting\n",
                "ERROR no plugin, going on ... Missing setting",
            ),
            (
                "npm error code E404\nnpm error Not Found\nnpm error A log\n",
                "npm error code E404 ... npm error Not Found",
            ),
            (
                "Error: no URL\n    at a\nnpm error Lifecycle script failed\n",
                "Error: no URL",
            ),
            (
                "Client failed: no URL\n    at a (b:1)\n",
                "Client failed: no URL",
            ),
            (" one\n two\n\n", "two"),
        ] {
            assert_eq!(extract_error_summary(stderr).unwrap(), expected);
        }
        assert_eq!(extract_error_summary("\n"), None);
    }

    #[test]
    fn a_program_that_is_not_found_is_explained() {
        let explain = |program: &str, cwd: Option<&str>| {
            let command = CommandSpec {
                program: program.into(),
                cwd: cwd.map(Into::into),
                ..CommandSpec::default()
            };
            explain_spawn_error(&command, io::ErrorKind::NotFound.into()).to_string()
        };
        assert!(explain("node", Some("no-such-directory")).contains("working directory"));
        assert!(explain("node server.js", None).contains("each argument separately"));
        assert!(explain("KEY=1", None).contains("variable"));
        assert!(explain("uvxx", None).contains("not on PATH"));
    }
}
