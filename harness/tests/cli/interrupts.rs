//! Interrupts a run of many servers at pseudo-random times, and checks the cleanup and the partial
//! report.

use std::io::Write;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::processes::{list_processes, send_signal, wait_until};
use crate::{PROGRAM, TestDirectory};

const SERVER_COUNT: usize = 200;

/// Returns a server that creates `started/INDEX` and never responds. Depending on `index`, it also
/// ignores TERM, or has a child process in a separate session.
fn build_server_command(index: usize) -> [String; 3] {
    let prefix = ["", "", "", "trap '' TERM;", "setsid sleep 100 &"][index % 5];
    [
        "sh".into(),
        "-c".into(),
        format!("{prefix} : > started/{index}; exec sleep 100"),
    ]
}

/// A running `mcproof` process. It is killed when dropped, in case a test fails before it exits.
struct RunningCommand(Child);

impl RunningCommand {
    /// Signals the process. Its id cannot be reused before it has been waited for.
    fn send_signal(&self, name: &str) {
        send_signal(name, self.0.id().into());
    }

    fn wait_for_exit_code(&mut self) -> Option<i32> {
        // Its stdin stays open, so that only a signal can have ended it.
        let _stdin = self.0.stdin.take();
        self.0.wait().unwrap().code()
    }
}

impl Drop for RunningCommand {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The messages that make a gateway start its servers.
const HOST_MESSAGES: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"host","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/list"}
"#;

fn start_command(test_directory: &TestDirectory, line: &str) -> RunningCommand {
    for name in ["tmp", "started"] {
        std::fs::create_dir_all(test_directory.path(name)).unwrap();
    }

    let process = Command::new(PROGRAM)
        .args(line.split(' '))
        .current_dir(test_directory.path(""))
        .env("TMPDIR", test_directory.path("tmp"))
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut running = RunningCommand(process);
    running
        .0
        .stdin
        .as_mut()
        .unwrap()
        .write_all(HOST_MESSAGES.as_bytes())
        .unwrap();
    running
}

fn count_entries(test_directory: &TestDirectory, directory: &str) -> usize {
    test_directory.path(directory).read_dir().unwrap().count()
}

#[test]
fn interrupted_fuzz_run_writes_a_partial_report_and_leaves_no_process() {
    let test_directory = TestDirectory::new();
    // The log of the requests shows when the cases have started.
    test_directory.write(
        "server.sh",
        format!("tee -a requests | '{PROGRAM}' fixture"),
    );
    let mut running = start_command(
        &test_directory,
        "fuzz --seed 5 --time 1h --tool echo --json report.json -- sh server.sh",
    );
    wait_until(|| {
        std::fs::read(test_directory.path("requests"))
            .is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(r#""name":"echo""#))
    });

    running.send_signal("INT");
    assert_eq!(running.wait_for_exit_code(), Some(130));
    let report: Value = serde_json::from_str(&test_directory.read("report.json")).unwrap();
    assert_eq!(report["interrupted"], true);
    assert_eq!(report["fuzz"]["seed"], 5);
    assert_eq!(list_processes(&test_directory), Vec::<String>::new());
}

/// A linear congruential generator, so that every run of the tests interrupts at the same points.
struct SeededRandom(u64);

impl SeededRandom {
    fn next_below(&mut self, limit: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }
}

/// Runs `line` several times, and signals it once some of its servers have started. It must leave
/// no process or temporary file. `MCPROOF_INTERRUPT_ROUNDS` sets the number of rounds.
fn interrupt_at_random(
    write_files: impl Fn(&TestDirectory),
    line: &str,
    check_outcome: impl Fn(&TestDirectory, Option<i32>),
) {
    let round_count =
        std::env::var("MCPROOF_INTERRUPT_ROUNDS").map_or(3, |text| text.parse().unwrap());
    let mut random = SeededRandom(5);

    for round in 0..round_count {
        let test_directory = TestDirectory::new();
        write_files(&test_directory);
        let mut running = start_command(&test_directory, line);

        let started_count = if round == 0 {
            SERVER_COUNT
        } else {
            1 + random.next_below(SERVER_COUNT)
        };
        wait_until(|| count_entries(&test_directory, "started") >= started_count);
        let signal_count = 1 + round % 2;
        for _ in 0..signal_count {
            running.send_signal(["INT", "TERM"][random.next_below(2)]);
        }

        let exit_code = running.wait_for_exit_code();
        let context = format!("round {round}, after {started_count} servers started");
        assert_eq!(list_processes(&test_directory), [""; 0], "{context}");
        assert_eq!(count_entries(&test_directory, "tmp"), 0, "{context}");
        check_outcome(&test_directory, exit_code);
    }
}

fn write_matrix(test_directory: &TestDirectory) {
    let build_target = |index| {
        json!({
            "name": format!("s{index}"),
            "servers": {"stdio": {"command": build_server_command(index)}},
        })
    };
    test_directory.write(
        "matrix.yaml",
        json!({"targets": Value::from_iter((0..SERVER_COUNT).map(build_target))}).to_string(),
    );
}

const CERTIFY_COMMAND: &str = "certify matrix.yaml --jobs 200 --timeout 100s --out out";

#[test]
fn an_interrupted_matrix_leaves_only_its_reports() {
    interrupt_at_random(
        write_matrix,
        CERTIFY_COMMAND,
        |test_directory, exit_code| {
            let report: Value =
                serde_json::from_str(&test_directory.read("out/report.json")).unwrap();
            assert_eq!(
                (exit_code, &report["interrupted"]),
                (Some(130), &json!(true))
            );
            assert_eq!(report["results"].as_array().unwrap().len(), SERVER_COUNT);
        },
    );
}

#[test]
fn an_interrupted_gateway_leaks_no_process_or_temporary_file() {
    let write_config = |test_directory: &TestDirectory| {
        let build_entry = |index| {
            (
                format!("s{index}"),
                json!({"command": "sh", "args": build_server_command(index)[1..]}),
            )
        };
        test_directory.write(
            "servers.json",
            json!({"mcpServers": Value::from_iter((0..SERVER_COUNT).map(build_entry))}).to_string(),
        );
    };
    let line = "gateway serve --expose direct --no-model --config servers.json --state-dir state";
    interrupt_at_random(write_config, line, |_, exit_code| {
        assert_eq!(exit_code, Some(0))
    });
}

#[test]
fn a_merge_that_includes_an_interrupted_run_exits_130() {
    let test_directory = TestDirectory::new();
    let quick = json!({
        "name": "quick",
        "fixture": [],
        "transports": ["stdio"],
        "revisions": ["2025-11-25"],
        "only": ["tools/unknown-name"],
    });
    let unresponsive =
        json!({"name": "stuck", "servers": {"stdio": {"command": build_server_command(0)}}});
    test_directory.write(
        "matrix.yaml",
        json!({"targets": [quick, unresponsive]}).to_string(),
    );

    let mut running = start_command(
        &test_directory,
        "certify matrix.yaml --timeout 100s --shard 1/2 --out 1",
    );
    wait_until(|| count_entries(&test_directory, "started") == 1);
    running.send_signal("TERM");
    assert_eq!(running.wait_for_exit_code(), Some(130));

    test_directory
        .run("certify matrix.yaml --timeout 100s --shard 2/2 --out 2")
        .assert_outcome(0, "PASSED");
    test_directory
        .run("report 1/report.json 2/report.json --json all.json")
        .assert_outcome(130, "INTERRUPTED");
    test_directory
        .run("check --revision 2025-11-25 --only tools/unknown-name --json other.json -- FIXTURE")
        .assert_outcome(0, "PASSED");
    test_directory
        .run("report other.json all.json --junit all.xml")
        .assert_outcome(130, "Partial run");
    assert!(
        test_directory
            .read("all.xml")
            .contains(r#"type="interrupted""#)
    );
}
