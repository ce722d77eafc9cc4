//! `mcproof fuzz`: its loop, reproducers, files and exit codes. `fuzz_faults.rs` tests each oracle.

use serde_json::Value;

use crate::{HttpFixture, TestDirectory};

const FUZZ: &str = "fuzz --seed 1 --json report.json";
const EMPTY_LIST_RUN: &str = "--cases 100 --tool average_ratings";
const EMPTY_LIST_SERVER: &str = "-- FIXTURE --fault divides-by-an-empty-list";

/// A server whose note ids differ between processes. With the argument `faulty`, it fails on one
/// note. `flaky` fails once in the working directory, and `save` is not read-only.
const NOTES_SERVER: &str = r#"
import fs from "node:fs";
import readline from "node:readline";
const ids = [0, 1, 2].map(() => crypto.randomUUID());
const describe = (name, properties, readOnlyHint = true) => ({
  name,
  inputSchema: { type: "object", properties, required: Object.keys(properties) },
  annotations: { readOnlyHint },
});
const tools = [
  describe("list_notes", {}),
  describe("get_note", { id: { type: "string" } }),
  describe("flaky", {}),
  describe("export_notes", {}),
  describe("save", {}, false),
];
const reply = (text, isError = false) => ({ content: [{ type: "text", text }], isError });
const exception = reply("TypeError: Cannot read properties of null (reading 'title')", true);
const handlers = {
  list_notes: () => reply(JSON.stringify(ids.map((id) => ({ id })))),
  get_note({ id }) {
    if (id === ids[2] && process.argv[2] === "faulty") return exception;
    return ids.includes(id) ? reply("A note") : reply("No such note", true);
  },
  flaky() {
    if (fs.existsSync("marker/failed")) return reply("Done");
    fs.mkdirSync("marker/failed", { recursive: true });
    return exception;
  },
  export_notes() {
    fs.writeFileSync(`export-${crypto.randomUUID()}.txt`, "notes");
    return reply("Done");
  },
  save() {
    fs.appendFileSync("saved", "x");
    return reply("Done");
  },
};
for await (const line of readline.createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const serverInfo = { name: "notes", version: "1" };
  const result = {
    initialize: () => ({ protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo }),
    ping: () => ({}),
    "tools/list": () => ({ tools }),
    "tools/call": () => handlers[params?.name]?.(params.arguments ?? {}),
  }[method]?.();
  const payload = result ? { result } : { error: { code: -32601, message: "Not found" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...payload }));
}
"#;

fn create_notes_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("server.mjs", NOTES_SERVER);
    directory
}

fn read_summary(directory: &TestDirectory) -> Value {
    let report: Value = serde_json::from_str(&directory.read("report.json")).unwrap();
    report["fuzz"].clone()
}

#[test]
fn one_seed_gives_the_same_cases_and_the_report_has_their_coverage() {
    let directory = TestDirectory::new();
    let run_with_seed = |seed: u32| {
        let options = "--cases 1100 --tool echo --json report.json";
        directory
            .run(&format!("fuzz --seed {seed} {options} -- FIXTURE"))
            .assert_outcome(0, &format!("Seed:      {seed}"));
        read_summary(&directory)
    };

    let summary = run_with_seed(1);
    assert_eq!(summary["cases"], 1100);
    assert_eq!(summary["tools"][0]["name"], "echo");
    let keywords = &summary["tools"][0]["parameters"][0]["keywords"];
    assert!(keywords[0]["keyword"].is_string(), "{summary}");
    assert_eq!(run_with_seed(1)["case_hash"], summary["case_hash"]);
    assert_ne!(run_with_seed(2)["case_hash"], summary["case_hash"]);
    assert!(!directory.path("fuzz-failures.yaml").exists());
}

#[test]
fn failure_is_shrunk_and_appears_in_every_report() {
    let directory = TestDirectory::new();
    let reports = "--junit junit.xml --html report.html --markdown summary.md";
    directory
        .run(&format!(
            "{FUZZ} {EMPTY_LIST_RUN} {reports} {EMPTY_LIST_SERVER}"
        ))
        .assert_outcome(1, r#"average_ratings: {"ratings":[]}"#);

    for name in ["junit.xml", "report.html", "summary.md"] {
        assert!(directory.read(name).contains("fuzz/unhandled-exception"));
    }
    assert!(directory.read("report.html").contains("<h2>Coverage</h2>"));
    directory
        .run("report report.json")
        .assert_outcome(1, "Seed:      1");
}

#[test]
fn test_file_is_never_replaced_without_force() {
    let directory = TestDirectory::new();
    let run = |flags: &str| {
        directory.run(&format!(
            "{FUZZ} {EMPTY_LIST_RUN} {flags} {EMPTY_LIST_SERVER}"
        ))
    };
    let existing_text = "steps: [{request: ping}]\n";
    directory.write("fuzz-failures.yaml", existing_text);

    run("").assert_outcome(1, "Tests:     fuzz-failures-2.yaml");
    run("--out fuzz-failures.yaml").assert_outcome(2, "replace it with --force");
    run("--out report.json").assert_outcome(2, "would overwrite");
    assert_eq!(directory.read("fuzz-failures.yaml"), existing_text);

    run("--out fuzz-failures.yaml --force").assert_outcome(1, "FAILED");
    assert!(directory.read("fuzz-failures.yaml").contains("ratings: []"));
}

#[test]
fn baseline_lets_a_known_failure_pass_and_never_becomes_stale() {
    let directory = TestDirectory::new();
    let command = format!("{FUZZ} {EMPTY_LIST_RUN} --baseline known.yaml");
    directory
        .run(&format!("{command} --update-baseline {EMPTY_LIST_SERVER}"))
        .assert_outcome(0, "1 known failure");
    directory
        .run(&format!("{command} -- FIXTURE --with shop"))
        .assert_outcome(0, "PASSED");
}

#[test]
fn run_continues_after_a_crash_and_a_hang() {
    let directory = TestDirectory::new();
    let tools = "--tool quote_price --tool wrap_receipt --tool average_ratings";
    directory
        .run(&format!(
            "{FUZZ} --cases 400 --timeout 1s {tools} -- FIXTURE --fault has-every-shop-defect"
        ))
        .assert_outcome(1, "FAILED fuzz/crash")
        .assert_outcome(1, "FAILED fuzz/hang")
        .assert_outcome(1, "FAILED fuzz/unhandled-exception");
    assert_eq!(read_summary(&directory)["cases"], 400);
}

#[test]
fn failure_that_needs_an_earlier_call_keeps_only_that_call() {
    let directory = TestDirectory::new();
    let tools = "--tool export_products --tool count_products --tool average_ratings";
    let server = "-- FIXTURE --fault closes-the-database";
    directory
        .run(&format!("{FUZZ} --cases 400 {tools} {server}"))
        .assert_outcome(1, r#"after export_products {"format":"csv"}"#);

    let tests = directory.read("fuzz-failures.yaml");
    assert_eq!(tests.matches("call: ").count(), 2, "{tests}");
    directory
        .run(&format!("test fuzz-failures.yaml {server}"))
        .assert_outcome(1, "FAILED fuzz/");
    directory
        .run("test fuzz-failures.yaml -- FIXTURE --with shop")
        .assert_outcome(0, "1 passed");
}

#[test]
fn reproducer_captures_an_id_that_differs_between_processes() {
    let directory = create_notes_directory();
    directory
        .run(&format!(
            "{FUZZ} --cases 100 --tool list_notes --tool get_note -- node server.mjs faulty"
        ))
        .assert_outcome(1, "FAILED fuzz/unhandled-exception");

    assert!(directory.read("fuzz-failures.yaml").contains("/json/2/id"));
    directory
        .run("test fuzz-failures.yaml -- node server.mjs faulty")
        .assert_outcome(1, "TypeError");
    directory
        .run("test fuzz-failures.yaml -- node server.mjs")
        .assert_outcome(0, "1 passed");
}

#[test]
fn unconfirmed_failure_does_not_fail_the_run() {
    let directory = create_notes_directory();
    directory
        .run(&format!(
            "{FUZZ} --cases 5 --tool flaky --tool list_notes -- node server.mjs"
        ))
        .assert_outcome(0, "unconfirmed");
    assert!(!directory.path("fuzz-failures.yaml").exists());
}

#[test]
fn read_only_tool_that_creates_files_is_reported_and_not_called_again() {
    let directory = create_notes_directory();
    directory.run(&format!(
        "{FUZZ} --cases 300 --tool export_notes --tool get_note -- node server.mjs"
    ));

    let failures = directory.read_results("failed");
    let is_file_write = |result: &Value| result["check"] == "fuzz/tools/read-only-writes-no-file";
    assert!(failures.iter().any(is_file_write), "{failures:?}");
    assert_eq!(read_summary(&directory)["tools"][1]["valid_cases"], 1);
}

#[test]
fn tool_with_side_effects_is_called_only_as_often_as_the_user_allows() {
    let directory = create_notes_directory();
    let command = format!("{FUZZ} --cases 20 --tool save");
    directory
        .run(&format!("{command} -- node server.mjs"))
        .assert_outcome(3, "INCONCLUSIVE (no tool could be called)")
        .assert_outcome(3, "they were not called: save");
    assert!(!directory.path("saved").exists());

    directory
        .run(&format!("{command} --call-tool save -- node server.mjs"))
        .assert_outcome(0, "--call-tool allows one call");
    assert_eq!(directory.read("saved"), "x");
}

#[test]
fn run_without_a_successful_call_is_inconclusive() {
    TestDirectory::new()
        .run(&format!(
            "{FUZZ} --cases 20 --tool echo -- FIXTURE --fault every-call-is-an-error"
        ))
        .assert_outcome(3, "INCONCLUSIVE (no valid call succeeded)");
}

#[test]
fn invalid_selection_and_missing_server_are_errors() {
    let directory = TestDirectory::new();
    directory
        .run("fuzz --tool 'no-such-*' -- FIXTURE")
        .assert_outcome(2, "matches none of the server's tools");
    directory
        .run("fuzz --time 0 -- FIXTURE")
        .assert_outcome(2, "above zero");
    directory
        .run("fuzz -- ./no-such-server")
        .assert_outcome(3, "no-such-server");
}

#[test]
fn http_server_is_fuzzed_in_both_eras_within_max_calls() {
    let directory = TestDirectory::new();
    let server = HttpFixture::start("");
    for revision in ["2025-11-25", "2026-07-28"] {
        let options = format!("--cases 100 --max-calls 30 --tool echo --revision {revision}");
        directory
            .run(&format!("{FUZZ} {options} {}", server.url))
            .assert_outcome(0, "--max-calls");
        assert_eq!(read_summary(&directory)["cases"], 30);
    }
}
