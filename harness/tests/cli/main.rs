//! End-to-end tests of the command line. This file holds the support code that all of them share.

#[cfg(unix)]
mod call_limits;
mod catalogue;
mod catalogue_assertions;
mod certify;
mod check;
mod check_client;
mod check_proxy;
#[cfg(target_os = "linux")]
mod containers;
mod content_encoding;
mod drift;
mod drift_changes;
mod extensions;
#[cfg(unix)]
mod file_safety;
mod file_writes;
mod files;
mod fuzz;
mod fuzz_faults;
mod generated_tests;
#[cfg(target_os = "linux")]
mod growth;
mod hidden_text;
#[cfg(unix)]
mod hints;
mod host_accuracy;
mod host_checks;
mod host_profiles;
mod hosts_command;
#[cfg(unix)]
mod hosts_live;
mod input_formats;
#[cfg(target_os = "linux")]
mod interrupts;
mod invalid_input;
mod layers;
mod layout;
mod levels;
mod library;
mod message_order;
mod official;
#[cfg(unix)]
mod output_files;
mod parity;
mod peers;
mod pins;
#[cfg(target_os = "linux")]
mod processes;
mod record_secrets;
mod report_files;
mod reports;
mod result_heuristics;
#[cfg(unix)]
mod sdk_attribution;
#[cfg(unix)]
mod secrets;
mod sessions;
mod shards;
mod stored_files;
mod summaries;
mod tables;
mod usage_errors;
mod user_tests;
#[cfg(unix)]
mod verdicts;

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::Value;

const PROGRAM: &str = env!("CARGO_BIN_EXE_mcproof");
const NEWEST_LEGACY: &str = "--revision=2025-11-25";
const COMMAND_TIMEOUT: Duration = Duration::from_secs(120);

/// A temporary directory in which a test writes files and runs `mcproof`.
struct TestDirectory(tempfile::TempDir);

struct CommandOutput {
    exit_code: i32,
    /// Stdout followed by stderr, with the path of the executable replaced by `mcproof`.
    text: String,
}

impl TestDirectory {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs `mcproof` with the arguments in `line`, split as by a shell. `FIXTURE` expands to the
    /// fixture's command, and the variable `TOKEN` holds the fixture's access token.
    fn run(&self, line: &str) -> CommandOutput {
        self.run_with_env(line, &[])
    }

    fn run_with_env(&self, line: &str, env: &[(&str, &str)]) -> CommandOutput {
        let line = line.replace("FIXTURE", &format!("'{PROGRAM}' fixture"));
        let output = assert_cmd::Command::new(PROGRAM)
            .args(shlex::split(&line).unwrap())
            .current_dir(self.0.path())
            .env("TOKEN", "fixture-access-token")
            .envs(env.iter().copied())
            .timeout(COMMAND_TIMEOUT)
            .output()
            .unwrap();

        let text = String::from_utf8([output.stdout, output.stderr].concat())
            .unwrap()
            .replace(PROGRAM, "mcproof");
        CommandOutput {
            exit_code: output.status.code().unwrap(),
            text,
        }
    }

    /// Returns the results in `report.json` that have `outcome`, such as `failed`.
    fn read_results(&self, outcome: &str) -> Vec<Value> {
        let report: Value = serde_json::from_str(&self.read("report.json")).unwrap();
        report["results"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|result| result["outcome"] == outcome)
            .cloned()
            .collect()
    }
}

impl CommandOutput {
    /// Asserts the exit code, and that the output contains `expected_text`.
    #[track_caller]
    fn assert_outcome(self, expected_exit_code: i32, expected_text: &str) -> Self {
        assert!(
            self.exit_code == expected_exit_code && self.text.contains(expected_text),
            "expected exit code {expected_exit_code} and {expected_text:?}, got {}:\n{}",
            self.exit_code,
            self.text
        );
        self
    }
}

/// The fixture server on a loopback port. It is killed when dropped.
struct HttpFixture {
    process: Child,
    url: String,
}

impl HttpFixture {
    fn start(arguments: &str) -> Self {
        let mut process = std::process::Command::new(PROGRAM)
            .args(["fixture", "--http", "127.0.0.1:0"])
            .args(arguments.split_whitespace())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();

        let mut line = String::new();
        BufReader::new(process.stderr.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        Self {
            process,
            url: line.trim().trim_start_matches("listening on ").into(),
        }
    }
}

impl Drop for HttpFixture {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
