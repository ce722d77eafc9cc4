//! Tests the short reports: GitHub job summaries and annotations, the badge, the table and the
//! comparison.

use serde_json::{Value, json};

use crate::{NEWEST_LEGACY, TestDirectory};

/// Builds a saved run of one cell with `check_count` failed checks. Every text field is set to
/// `text`.
fn build_failing_run(check_count: usize, text: &str) -> Value {
    let finding = json!({"subject": text, "expected": text, "observed": text, "traffic": [text]});
    let failure = json!({
        "title": text,
        "rule": text,
        "link": "",
        "fix": text,
        "rerun": text,
        "findings": [finding],
    });
    let build_result = |index| {
        json!({
            "target": text,
            "check": format!("check-{index}"),
            "revision": "2025-11-25",
            "transport": "stdio",
            "level": "must",
            "outcome": "failed",
            "message": text,
            "failure": failure,
        })
    };
    let cell = json!({
        "target": text,
        "revision": "2025-11-25",
        "transport": "stdio",
        "behaviour": "",
        "connections": 1,
        "server": {"name": text, "version": "1"},
    });
    let results: Value = (0..check_count).map(build_result).collect();
    json!({"format": 1, "cells": [cell], "notes": [text], "results": results})
}

/// Returns the badge's label, and whether the badge is green.
fn read_badge(directory: &TestDirectory) -> (String, bool) {
    let svg = directory.read("badge.svg");
    let label = roxmltree::Document::parse(&svg)
        .unwrap()
        .root_element()
        .attribute("aria-label")
        .unwrap()
        .to_owned();
    (label, svg.contains("#1a7f45"))
}

#[test]
fn only_a_complete_run_without_warnings_gets_a_green_badge() {
    let directory = TestDirectory::new();
    let passed = json!({
        "target": "demo",
        "check": "a",
        "revision": "2025-11-25",
        "transport": "stdio",
        "level": "must",
        "outcome": "passed",
        "message": "",
    });
    let mut other_passed = passed.clone();
    other_passed["check"] = "b".into();
    for (pointer, value, exit_code, expected_text) in [
        ("/results/0", other_passed, 0, "2 passed"),
        (
            "/results/0/failure/findings/0/excused",
            json!(true),
            0,
            "1 known failure, 1 passed",
        ),
        ("/results/0/level", json!("should"), 0, "1 warned, 1 passed"),
        ("/results/0/level", json!("must"), 1, "1 failed, 1 passed"),
    ] {
        let mut run = build_failing_run(1, "demo");
        run["results"].as_array_mut().unwrap().push(passed.clone());
        run["results"][0]["failure"]["findings"][0]["excused"] = false.into();
        *run.pointer_mut(pointer).unwrap() = value;
        directory.write("run.json", run.to_string());
        directory
            .run("report run.json --badge badge.svg --markdown summary.md")
            .assert_outcome(exit_code, "");

        let is_clean = expected_text == "2 passed";
        assert_eq!(
            read_badge(&directory),
            (format!("mcproof: {expected_text}"), is_clean)
        );
        assert_eq!(
            directory.read("summary.md").contains("**Passed**"),
            is_clean
        );
    }

    directory
        .run("check --badge badge.svg -- FIXTURE --fault exits-at-start")
        .assert_outcome(3, "");
    assert_eq!(
        read_badge(&directory),
        ("mcproof: inconclusive".into(), false)
    );
}

#[test]
fn each_kind_of_selection_shows_as_partial() {
    let directory = TestDirectory::new();
    directory.write("one.yaml", "steps: [{request: tools/list}]");
    let targets =
        "targets: [{name: a, fixture: [], only: [jsonrpc/unknown-method], transports: [stdio]}";
    directory.write(
        "narrow.yaml",
        format!(
            "{targets}, {{name: b, fixture: [], transports: [sse], only: \
             [jsonrpc/unknown-method]}}]"
        ),
    );
    for (command_line, expected_text) in [
        (
            format!("check {NEWEST_LEGACY} FLAGS -- FIXTURE"),
            "only 2025-11-25",
        ),
        (
            "check --only jsonrpc/unknown-method FLAGS -- FIXTURE".into(),
            "only 1 of ",
        ),
        (
            "test one.yaml --only one FLAGS -- FIXTURE".into(),
            "only the selected tests",
        ),
        (
            "certify --target broken-start/exits FLAGS".into(),
            "only some targets",
        ),
        (
            "certify narrow.yaml --shard 1/2 FLAGS".into(),
            "only shard 1 of 2",
        ),
        ("certify narrow.yaml FLAGS".into(), "for 2 of the 2 targets"),
    ] {
        directory
            .run(&command_line.replace(
                "FLAGS",
                "--badge badge.svg --table table.md --html page.html",
            ))
            .assert_outcome(0, "");

        let (label, is_green) = read_badge(&directory);
        assert!(
            label.starts_with("mcproof: partial: ") && !is_green,
            "{command_line}: {label}"
        );
        for text in ["table.md", "page.html"].map(|name| directory.read(name)) {
            assert!(
                text.contains("Passed with warnings") && text.contains(expected_text),
                "{command_line}"
            );
        }
    }
}

#[test]
fn the_table_names_what_was_tested_and_nothing_of_the_machine() {
    let directory = TestDirectory::new();
    let mut run = build_failing_run(2, "/opt/demo/server --quiet");
    run["results"][0]["failure"]["advisory"] = true.into();
    run["results"][1]["failure"]["findings"][0]["excused"] = true.into();
    let cell = &mut run["cells"][0];
    cell["advisory"] = true.into();
    cell["server"]["name"] = "demo".into();
    cell["pin"] = json!({
        "package": "demo@1.2.3",
        "sdk": "kit@4.5.6",
        "runtime": "node 22",
        "runtime_version": "22.1.0",
        "tree": "",
    });
    directory.write("run.json", run.to_string());

    directory.run("report run.json --table table.md --markdown summary.md --html page.html");
    insta::assert_snapshot!(directory.read("table.md"));
    for text in ["summary.md", "page.html"].map(|name| directory.read(name)) {
        for expected_text in [
            "demo@1.2.3",
            "SDK kit@4.5.6",
            "node 22 (22.1.0)",
            "advisory",
        ] {
            assert!(text.contains(expected_text), "{expected_text}");
        }
    }
}

#[test]
fn a_comparison_shows_where_targets_differ_and_counts_each_check_once() {
    let directory = TestDirectory::new();
    let mut run = build_failing_run(1, "a|b <img src=x>");
    let cell_template = run["cells"][0].clone();
    let result_template = run["results"][0].clone();
    let check_ids = [
        "all/pass",
        "one/fails",
        "all/fail",
        "one/is-blocked",
        "one/has-it",
    ];

    let mut cells = Vec::new();
    let mut results = Vec::new();
    for (target, revision, outcomes) in [
        (
            "pinned",
            "2025-06-18",
            ["passed", "failed", "failed", "blocked", "passed"].as_slice(),
        ),
        (
            "pinned",
            "2025-11-25",
            &["passed", "passed", "failed", "blocked", "not-applicable"],
        ),
        (
            "/opt/demo/proxy",
            "2025-11-25",
            &["passed", "passed", "failed", "passed"],
        ),
    ] {
        let fill_template = |template: &Value| {
            let mut value = template.clone();
            value["target"] = target.into();
            value["revision"] = revision.into();
            value
        };
        cells.push(fill_template(&cell_template));

        for (check_id, outcome) in check_ids.iter().zip(outcomes) {
            let mut result = fill_template(&result_template);
            result["check"] = json!(check_id);
            result["outcome"] = json!(outcome);
            if *outcome == "failed" {
                result["failure"]["findings"][0]["excused"] = true.into();
            } else {
                result["failure"] = Value::Null;
            }
            results.push(result);
        }
    }
    cells[0]["pin"] = json!({
        "package": "demo@1.2.3",
        "runtime": "node",
        "runtime_version": "22.1.0",
        "tree": "",
    });
    run["cells"] = cells.into();
    run["results"] = results.into();

    directory.write("run.json", run.to_string());
    directory.run("report run.json --comparison comparison.md");
    insta::assert_snapshot!(directory.read("comparison.md"));
}

#[test]
fn a_summary_keeps_text_as_text() {
    let directory = TestDirectory::new();
    directory.write(
        "run.json",
        build_failing_run(1, "a|b ``` <img src=x> [c](d) www.example.com\n# e").to_string(),
    );
    directory
        .run("report run.json --markdown summary.md")
        .assert_outcome(1, "");
    insta::assert_snapshot!(directory.read("summary.md"));
}

#[test]
fn large_run_stays_within_github_limits_and_counts_omitted_items() {
    let directory = TestDirectory::new();
    let mut run = build_failing_run(60, &"`<".repeat(5000));
    run["notes"] = (0..200)
        .map(|index| format!("{index}{}", "*".repeat(8000)))
        .collect();
    run["stale"] = run["notes"].clone();
    directory.write("run.json", run.to_string());
    let text = directory
        .run("report run.json --markdown summary.md --github")
        .assert_outcome(1, "")
        .text;

    let summary = directory.read("summary.md");
    assert!(summary.len() < 1024 * 1024);
    assert_eq!(
        summary
            .matches("more are in the JSON and HTML reports")
            .count(),
        3
    );

    let errors: Vec<_> = text
        .lines()
        .filter(|line| line.starts_with("::error "))
        .collect();
    assert_eq!(errors.len(), 10);
    assert_eq!(
        errors[9],
        "::error title=mcproof::52 more are in the reports."
    );
    assert!(
        errors
            .iter()
            .all(|line| line.splitn(3, "::").last().unwrap().len() <= 4096)
    );
}

#[test]
fn an_annotation_points_at_the_line_of_a_test_from_the_root_of_the_checkout() {
    let directory = TestDirectory::new();
    std::fs::create_dir(directory.path("server")).unwrap();
    directory.write(
        "server/a,b.yaml",
        "id: greets\nsteps:\n  - call: echo\n    arguments: {text: hi}\n    expect: {text: 100%}\n",
    );
    let output = std::process::Command::new(crate::PROGRAM)
        .args([
            "test",
            "a,b.yaml",
            "--github",
            "--",
            crate::PROGRAM,
            "fixture",
        ])
        .current_dir(directory.path("server"))
        .env("GITHUB_WORKSPACE", directory.path(""))
        .output();

    let text = String::from_utf8(output.unwrap().stdout).unwrap();
    let last_line = text.lines().last().unwrap();
    assert!(
        last_line
            .starts_with("::error file=server/a%2Cb.yaml,line=5,col=14,title=greets (must) on "),
        "{last_line}"
    );
    assert!(
        last_line.contains("%0A  expected \"100%25\"%0A"),
        "{last_line}"
    );
}

#[test]
fn server_text_is_never_a_workflow_command_or_a_source_location() {
    let directory = TestDirectory::new();
    directory.write(
        "run.json",
        build_failing_run(1, "src/main.rs:1:1: ##[error]x\n::add-mask::y,z").to_string(),
    );
    let text = directory
        .run("report run.json --github")
        .assert_outcome(1, "")
        .text;
    let token = text
        .lines()
        .next()
        .unwrap()
        .strip_prefix("::stop-commands::")
        .unwrap();

    // GitHub executes only the workflow commands that follow the resume token.
    let executed_lines: Vec<_> = text
        .split_once(&format!("\n::{token}::\n"))
        .unwrap()
        .1
        .lines()
        .collect();
    let title = "check-0 (must) on src/main.rs%3A1%3A1%3A ##[error]x\\n%3A%3Aadd-mask%3A%3Ay%2Cz";
    assert!(
        executed_lines.len() == 1
            && executed_lines[0].starts_with(&format!("::error title={title}::")),
        "{executed_lines:?}"
    );
}
