//! How `drift` classifies, prints and ignores changes, and how `lock` and `drift` treat an
//! unreadable revision.

use serde_json::{Value, json};

#[cfg(unix)]
use crate::PROGRAM;
use crate::{CommandOutput, NEWEST_LEGACY, TestDirectory};

/// Locks the fixture with `fixture_flags`. Returns the directory and the parsed lock.
fn lock_fixture(fixture_flags: &str) -> (TestDirectory, Value) {
    let directory = TestDirectory::new();
    directory
        .run(&format!("lock -- FIXTURE {fixture_flags}"))
        .assert_outcome(0, "recorded");
    let lock = serde_json::from_str(&directory.read("mcp.lock.json")).unwrap();
    (directory, lock)
}

/// Runs `drift` on the fixture against `lock`, which represents the server's earlier version.
fn run_drift(directory: &TestDirectory, lock: &Value, flags: &str) -> CommandOutput {
    directory.write("mcp.lock.json", lock.to_string());
    directory.run(&format!("drift --json report.json {flags} -- FIXTURE"))
}

fn read_changes(directory: &TestDirectory) -> Vec<Value> {
    let report: Value = serde_json::from_str(&directory.read("report.json")).unwrap();
    report["changes"].as_array().cloned().unwrap_or_default()
}

#[test]
fn an_added_revision_is_compared_with_the_newest_older_one() {
    let (directory, mut lock) = lock_fixture(NEWEST_LEGACY);
    lock["tools"]["search"] = json!({"all": {"name": "search", "inputSchema": {"type": "object"}}});

    run_drift(&directory, &lock, "--skip-revision 2025-11-25")
        .assert_outcome(1, "breaking  tool search: it was removed [2026-07-28]")
        .assert_outcome(
            1,
            "a revision was added, and is compared with 2025-11-25 [2026-07-28]",
        )
        .assert_outcome(1, "2025-11-25 was not compared, because of --skip-revision");
}

#[test]
fn a_member_that_the_added_revision_does_not_define_is_not_reported_as_removed() {
    let (directory, mut lock) = lock_fixture(NEWEST_LEGACY);
    assert!(lock["declares"]["all"]["capabilities"]["tasks"].is_object());
    lock["tools"]["echo"]["all"]["execution"] = json!({"taskSupport": "optional"});

    run_drift(&directory, &lock, "--skip-revision 2025-11-25")
        .assert_outcome(0, "a revision was added");
    run_drift(&directory, &lock, "")
        .assert_outcome(1, "the tool no longer runs as a task [2025-11-25]");
}

#[test]
fn an_empty_member_equals_an_absent_one() {
    let (directory, mut lock) = lock_fixture("");
    for layer in lock["declares"].as_object_mut().unwrap().values_mut() {
        if let Some(capabilities) = layer.get_mut("capabilities") {
            capabilities["experimental"] = json!({});
        }
    }
    for (key, empty_value) in [
        ("_meta", json!({})),
        ("icons", json!([])),
        ("custom", Value::Null),
    ] {
        lock["tools"]["save-note"]["all"][key] = empty_value;
    }
    run_drift(&directory, &lock, "--fail-on any").assert_outcome(0, "PASSED");

    let lock = lock
        .to_string()
        .replace(r#""experimental":{}"#, r#""experimental":{"streaming":{}}"#);
    run_drift(&directory, &serde_json::from_str(&lock).unwrap(), "").assert_outcome(
        1,
        "breaking  server: capabilities.experimental.streaming: it is no longer offered",
    );
}

#[test]
fn generated_titles_are_one_safe_change_and_other_titles_are_risky() {
    let (directory, mut lock) = lock_fixture("");
    lock["tools"]["echo"]["all"]["inputSchema"]["title"] = json!("echoArguments");
    lock["tools"]["echo"]["all"]["inputSchema"]["properties"]["text"]["title"] = json!("Text");
    lock["tools"]["save-note"]["all"]["inputSchema"]["title"] = json!("SaveNote");
    run_drift(&directory, &lock, "")
        .assert_outcome(0, "safe      tools: title: generated schema titles")
        .assert_outcome(0, "in 2 tools");
    assert_eq!(read_changes(&directory).len(), 1);

    lock["tools"]["echo"]["all"]["inputSchema"]["properties"]["text"]["title"] =
        json!("Text, with the SSH key");
    run_drift(&directory, &lock, "").assert_outcome(
        1,
        "risky     tool echo: inputSchema.text: `title` was removed",
    );
}

#[test]
fn a_changed_description_is_a_word_diff_that_the_report_does_not_truncate() {
    let (directory, mut lock) = lock_fixture("");
    let description = lock["tools"]["echo"]["all"]["description"]
        .as_str()
        .unwrap()
        .to_owned();
    let removed_text = format!("{} final-word", " padding".repeat(150));
    lock["tools"]["echo"]["all"]["description"] = json!(format!("{description}{removed_text}"));

    run_drift(&directory, &lock, "")
        .assert_outcome(1, "tool echo: description: it changed: ")
        .assert_outcome(1, "padding final-word-]");
    assert!(
        read_changes(&directory)[0]["reason"]
            .as_str()
            .unwrap()
            .ends_with(&format!("[-{removed_text}-]"))
    );
}

#[test]
fn ignored_changes_are_counted_and_a_pattern_with_no_match_is_named() {
    let (directory, mut lock) = lock_fixture("");
    lock["tools"]["echo"]["all"]["description"] = json!("Shouts");
    lock["tools"]["add"]["all"]["description"] = json!("Subtracts");

    run_drift(&directory, &lock, "--ignore 'tool echo'")
        .assert_outcome(1, "--ignore 'tool echo' ignored 1 change.");
    assert_eq!(read_changes(&directory).len(), 1);

    run_drift(
        &directory,
        &lock,
        "--ignore 'tool *: description' --ignore 'tool ecko'",
    )
    .assert_outcome(0, "--ignore 'tool *: description' ignored 2 changes.")
    .assert_outcome(0, "--ignore 'tool ecko' matched no change.");
    assert!(read_changes(&directory).is_empty());
}

/// Writes `server.sh`: the fixture, except that it runs `command` if its first request is
/// `server/discover`.
#[cfg(unix)]
fn write_server_script(directory: &TestDirectory, command: &str) {
    let script = format!(
        "read -r line\ncase $line in *server/discover*) {command};; esac\n\
         {{ printf '%s\\n' \"$line\"; cat; }} | '{PROGRAM}' fixture\n"
    );
    directory.write("server.sh", script);
}

#[cfg(unix)]
#[test]
fn a_revision_that_times_out_or_exits_is_not_reported_as_removed() {
    let (directory, _) = lock_fixture("");
    let original_lock = directory.read("mcp.lock.json");

    for command in ["cat >/dev/null; exit", "exit 1"] {
        write_server_script(&directory, command);
        let run = directory
            .run("drift --timeout 2s -- sh server.sh")
            .assert_outcome(3, "2026-07-28 could not be read");
        assert!(!run.text.contains("removed"), "{}", run.text);

        directory
            .run("lock --timeout 2s -- sh server.sh")
            .assert_outcome(3, "--skip-revision 2026-07-28");
        assert_eq!(directory.read("mcp.lock.json"), original_lock);
    }
}

#[cfg(unix)]
#[test]
fn a_server_that_exits_on_discovery_can_be_locked_without_that_revision() {
    let directory = TestDirectory::new();
    write_server_script(&directory, "exit 1");

    directory
        .run("lock -- sh server.sh")
        .assert_outcome(0, "recorded");
    directory
        .run("lock --skip-revision 2026-07-28 -- sh server.sh")
        .assert_outcome(0, "recorded");
    assert!(!directory.read("mcp.lock.json").contains("2026-07-28"));
    directory
        .run("drift --fail-on any -- sh server.sh")
        .assert_outcome(0, "PASSED");
}
