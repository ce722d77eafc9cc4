//! Tests that no server process is still running after a run finishes, times out or is interrupted.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::{PROGRAM, TestDirectory};

/// Returns the id and command line of each process whose working directory is `directory`. Those
/// are the processes that a run in `directory` has started.
pub fn list_processes_with_ids(directory: &TestDirectory) -> Vec<(i64, String)> {
    let expected_path = directory.path("").canonicalize().unwrap();
    let mut processes = Vec::new();
    for entry in std::fs::read_dir("/proc").unwrap().flatten() {
        let Ok(process_id) = entry.file_name().to_string_lossy().parse() else {
            continue;
        };
        let is_in_directory = entry
            .path()
            .join("cwd")
            .read_link()
            .is_ok_and(|path| path == expected_path);
        if is_in_directory
            && let Ok(command_line) = std::fs::read_to_string(entry.path().join("cmdline"))
        {
            processes.push((process_id, command_line));
        }
    }
    processes
}

pub fn list_processes(directory: &TestDirectory) -> Vec<String> {
    list_processes_with_ids(directory)
        .into_iter()
        .map(|(_, line)| line)
        .collect()
}

/// Sends the signal `name` to the process `id`. A negative `id` selects a process group.
pub fn send_signal(name: &str, id: i64) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -s {name} -- {id}")])
            .status()
            .unwrap()
            .success()
    );
}

pub fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(
            Instant::now() < deadline,
            "the condition did not become true within 60 s"
        );
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A server that never answers, ignores TERM, and has a child in a new session with an empty
/// environment.
const IGNORE_SIGTERM_SCRIPT: &str = "trap '' TERM; setsid env -i sleep 60 & exec sleep 61";

#[test]
fn a_finished_run_leaks_no_process() {
    let directory = TestDirectory::new();
    for fault in ["leaves-a-child", "leaves-a-daemon", "ignores-term"] {
        directory
            .run(&format!(
                "check --revision 2026-07-28 --timeout 2s --only 'shutdown/*' --strict -- FIXTURE \
                 --fault {fault}"
            ))
            .assert_outcome(1, "shutdown/");
        assert_eq!(list_processes(&directory), [""; 0], "{fault}");
    }
}

#[test]
fn a_startup_timeout_leaks_no_process() {
    let directory = TestDirectory::new();
    directory
        .run(&format!(
            "check --timeout 100ms -- sh -c \"{IGNORE_SIGTERM_SCRIPT}\""
        ))
        .assert_outcome(3, "timed out");
    assert_eq!(list_processes(&directory), [""; 0]);
}

#[test]
fn an_interrupted_run_leaks_no_process() {
    for name in ["INT", "TERM"] {
        let directory = TestDirectory::new();
        let mut command = Command::new(PROGRAM);
        command
            .args([
                "check",
                "--timeout",
                "60s",
                "--",
                "sh",
                "-c",
                IGNORE_SIGTERM_SCRIPT,
            ])
            .current_dir(directory.path(""))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut harness = command.spawn().unwrap();
        wait_until(|| {
            list_processes(&directory)
                .iter()
                .filter(|line| line.starts_with("sleep"))
                .count()
                == 2
        });
        send_signal(name, harness.id().into());
        assert_eq!(harness.wait().unwrap().code(), Some(130));
        assert_eq!(list_processes(&directory), [""; 0], "{name}");
    }
}

#[test]
fn a_command_gets_a_minimal_environment() {
    let directory = TestDirectory::new();
    let server = "-- sh -c 'echo saw ${TOKEN:+token} ${MODE} >&2'";
    directory
        .run(&format!("check --env MODE=test {server}"))
        .assert_outcome(3, "| saw test");
    directory
        .run(&format!("check --env TOKEN {server}"))
        .assert_outcome(3, "| saw token");
    directory
        .run(&format!("check --inherit-env {server}"))
        .assert_outcome(3, "| saw token");
}
