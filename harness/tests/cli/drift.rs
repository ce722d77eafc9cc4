//! `mcproof lock` and `mcproof drift`: the lock file, severities, reports and invalid input.

use serde_json::{Value, json};

use crate::{HttpFixture, NEWEST_LEGACY, TestDirectory};

fn read_json(directory: &TestDirectory, name: &str) -> Value {
    serde_json::from_str(&directory.read(name)).unwrap()
}

/// Returns a directory in which `lock.json` is the lock of the fixture without faults.
fn lock_fixture() -> TestDirectory {
    let directory = TestDirectory::new();
    directory
        .run("lock --lock lock.json -- FIXTURE")
        .assert_outcome(0, "recorded in lock.json");
    directory
}

/// Runs `drift` against a lock that `edit` has changed, so that the fixture appears to have
/// changed.
fn run_drift_with_edited_lock(
    directory: &TestDirectory,
    flags: &str,
    edit: impl FnOnce(&mut Value),
) -> crate::CommandOutput {
    let mut lock = read_json(directory, "lock.json");
    edit(&mut lock);
    directory.write("edited.json", lock.to_string());
    directory.run(&format!("drift --lock edited.json {flags} -- FIXTURE"))
}

#[test]
fn a_lock_has_the_fingerprints_of_check_and_stores_each_member_once() {
    let directory = lock_fixture();
    directory
        .run("check --only tools/unknown-name --json report.json -- FIXTURE")
        .assert_outcome(0, "PASSED");
    let lock = read_json(&directory, "lock.json");
    let report = read_json(&directory, "report.json");
    let cells = report["cells"].as_array().unwrap().iter();
    let fingerprints: Value = cells
        .map(|cell| (cell["revision"].as_str().unwrap(), cell["contract"].clone()))
        .collect();
    assert_eq!(lock["revisions"], fingerprints);
    assert_eq!(
        lock["tools"]["add"]
            .to_string()
            .matches("inputSchema")
            .count(),
        1
    );
    assert!(lock["tools"]["add"]["2025-06-18 2025-11-25 2026-07-28"]["outputSchema"].is_object());
}

#[test]
fn list_order_does_not_affect_the_lock_and_each_revision_uses_one_connection() {
    let directory = lock_fixture();
    directory
        .run("lock --lock again.json -- FIXTURE --fault lists-tools-in-another-order")
        .assert_outcome(0, "PASSED");
    assert_eq!(directory.read("again.json"), directory.read("lock.json"));
    directory
        .run("drift --lock lock.json --fail-on any --json report.json -- FIXTURE")
        .assert_outcome(0, "PASSED");
    assert!(
        read_json(&directory, "report.json")["cells"]
            .as_array()
            .unwrap()
            .iter()
            .all(|cell| cell["connections"] == 1)
    );
}

#[test]
fn fail_on_selects_the_lowest_severity_that_fails() {
    let directory = lock_fixture();
    let add_a_tool = |lock: &mut Value| drop(lock["tools"].as_object_mut().unwrap().remove("echo"));
    run_drift_with_edited_lock(&directory, "", add_a_tool)
        .assert_outcome(0, "safe      tool echo: it was added");
    run_drift_with_edited_lock(&directory, "--fail-on any", add_a_tool)
        .assert_outcome(1, "FAILED drift/safe");
    run_drift_with_edited_lock(&directory, "--strict", add_a_tool)
        .assert_outcome(1, "FAILED drift/safe");

    let reword = |lock: &mut Value| lock["tools"]["echo"]["all"]["description"] = json!("Shouts");
    run_drift_with_edited_lock(&directory, "", reword).assert_outcome(
        1,
        "risky     tool echo: description: it changed: [-Shouts-]{+",
    );
    run_drift_with_edited_lock(&directory, "--fail-on breaking", reword)
        .assert_outcome(0, "WARNING drift/risky");

    let remove_a_prompt =
        |lock: &mut Value| lock["prompts"]["old"] = json!({"2025-06-18": {"name": "old"}});
    run_drift_with_edited_lock(&directory, "--fail-on breaking", remove_a_prompt)
        .assert_outcome(1, "prompt old: it was removed [2025-06-18]");
}

#[test]
fn capabilities_and_prompt_arguments_are_classified() {
    let directory = lock_fixture();
    directory
        .run("drift --lock lock.json -- FIXTURE --fault hides-its-completions")
        .assert_outcome(
            1,
            "breaking  server: capabilities.completions: it is no longer offered",
        );
    let remove_arguments = |lock: &mut Value| {
        for layers in lock["prompts"].as_object_mut().unwrap().values_mut() {
            layers["all"].as_object_mut().unwrap().remove("arguments");
        }
    };
    run_drift_with_edited_lock(&directory, "--fail-on breaking", remove_arguments)
        .assert_outcome(1, "it was added, and is required");
}

#[test]
fn a_removed_revision_is_breaking_in_every_report_and_an_added_one_is_safe() {
    let directory = lock_fixture();
    let reports = "--json report.json --junit junit.xml --html page.html --markdown page.md";
    directory
        .run(&format!(
            "drift --lock lock.json {reports} -- FIXTURE {NEWEST_LEGACY}"
        ))
        .assert_outcome(1, "FAILED");
    assert_eq!(directory.read_results("failed").len(), 4);
    assert_eq!(
        read_json(&directory, "report.json")["changes"][0]["severity"],
        "breaking"
    );
    roxmltree::Document::parse(&directory.read("junit.xml")).unwrap();
    for name in ["junit.xml", "page.html", "page.md"] {
        assert!(
            directory.read(name).contains("a revision was removed"),
            "{name}"
        );
    }
    directory
        .run(&format!("lock --lock lock.json -- FIXTURE {NEWEST_LEGACY}"))
        .assert_outcome(0, "declined");
    directory
        .run("drift --lock lock.json -- FIXTURE")
        .assert_outcome(0, "a revision was added");
}

#[test]
fn an_incomplete_list_is_neither_recorded_nor_compared() {
    let directory = lock_fixture();
    let before = directory.read("lock.json");
    for fault in [
        "refuses-its-own-cursor",
        "ignores-the-cursor",
        "prompts-list-crashes",
        "tools-are-a-map",
    ] {
        directory
            .run(&format!("lock --lock lock.json -- FIXTURE --fault {fault}"))
            .assert_outcome(3, "could not be read completely");
        assert_eq!(directory.read("lock.json"), before);
        let run = directory
            .run(&format!(
                "drift --lock lock.json -- FIXTURE --fault {fault}"
            ))
            .assert_outcome(3, "INCONCLUSIVE");
        assert!(!run.text.contains("removed"), "{}", run.text);
    }
    directory
        .run("drift --lock lock.json -- FIXTURE --fault exits-at-start")
        .assert_outcome(3, "DATABASE_URL");
}

#[test]
fn a_server_without_templates_or_with_duplicate_names_can_be_locked() {
    let directory = lock_fixture();
    directory
        .run("drift --lock lock.json -- FIXTURE --fault templates-list-is-unknown")
        .assert_outcome(1, "no longer implements");
    directory
        .run("drift --lock lock.json -- FIXTURE --fault two-tools-share-a-name")
        .assert_outcome(1, "used more than once");
    for fault in ["templates-list-is-unknown", "two-tools-share-a-name"] {
        directory
            .run(&format!(
                "lock --lock other.json -- FIXTURE --fault {fault}"
            ))
            .assert_outcome(0, "PASSED");
        directory
            .run(&format!(
                "drift --lock other.json --fail-on any -- FIXTURE --fault {fault}"
            ))
            .assert_outcome(0, "PASSED");
    }
}

#[test]
fn a_secret_that_the_server_lists_is_redacted_from_the_lock() {
    let directory = lock_fixture();
    let http_server = HttpFixture::start("");
    let lock = read_json(&directory, "lock.json");
    let secret = lock["tools"]["echo"]["all"]["description"]
        .as_str()
        .unwrap();
    let target = format!(
        "--header {} {}",
        shlex::try_quote(&format!("X-Key: {secret}")).unwrap(),
        http_server.url
    );
    directory
        .run(&format!("lock --lock secret.json {target}"))
        .assert_outcome(0, "PASSED");
    assert!(
        !directory.read("secret.json").contains(secret)
            && directory.read("secret.json").contains("[redacted]")
    );
    directory
        .run(&format!("drift --lock secret.json --fail-on any {target}"))
        .assert_outcome(0, "PASSED");
}

#[test]
fn an_invalid_lock_is_rejected_with_its_cause() {
    let directory = lock_fixture();
    directory
        .run("drift --lock none.json -- FIXTURE")
        .assert_outcome(2, "`mcproof lock` writes it");
    run_drift_with_edited_lock(&directory, "", |lock| lock["format"] = json!(2))
        .assert_outcome(2, "reads format 1, not 2");
    directory.write("cut.json", "{\n\"format\": 1,\n<<<<<<<");
    directory
        .run("drift --lock cut.json -- FIXTURE")
        .assert_outcome(2, "at line 3");
    directory
        .run("drift --lock lock.json --json ./lock.json -- FIXTURE")
        .assert_outcome(2, "would overwrite ./lock.json, which is an input");
}
