//! Tests the order, the counts and the length of each rendering of a report.

use serde_json::{Value, json};

use crate::TestDirectory;

const REVISIONS: [&str; 3] = ["2025-03-26", "2025-06-18", "2025-11-25"];
const ALL_REPORTS: &str = "--json out.json --junit junit.xml --html page.html --markdown \
                           summary.md --table table.md --comparison comparison.md --badge \
                           badge.svg";
const SDK: &str = "Example SDK 2";

/// A saved run of one server, which accepts [`REVISIONS`] and passes one check.
struct SavedRun(Value);

impl SavedRun {
    fn new() -> Self {
        let create_cell = |revision| {
            json!({
                "target": "demo",
                "revision": revision,
                "transport": "stdio",
                "behaviour": "",
                "connections": 1,
                "server": {"name": "weather", "version": "1.2.0"},
                "sdk": SDK,
                "tools": {"listed": 9, "called": 4, "succeeded": 3},
            })
        };
        let mut cells = Vec::from(REVISIONS.map(create_cell));
        cells.push(json!({
            "target": "demo",
            "revision": "2026-07-28",
            "transport": "stdio",
            "behaviour": "",
            "connections": 1,
            "declined": "it answered with an error",
        }));

        let mut run = Self(json!({"format": 1, "cells": cells, "results": []}));
        run.add_result(
            "ping/passes",
            json!({"level": "must", "outcome": "passed", "message": ""}),
        );
        run
    }

    fn add_result(&mut self, check: &str, mut result: Value) {
        result["target"] = "demo".into();
        result["transport"] = "stdio".into();
        result["check"] = check.into();
        for revision in REVISIONS {
            result["revision"] = revision.into();
            self.0["results"]
                .as_array_mut()
                .unwrap()
                .push(result.clone());
        }
    }

    fn add_failure(&mut self, check: &str, level: &str, origin: &str) {
        let traffic: Vec<_> = (1..=12)
            .map(|index| format!("-> message {index}"))
            .collect();
        let finding = json!({
            "subject": "forecast",
            "expected": "an error",
            "observed": "x".repeat(300),
            "traffic": traffic,
        });
        let failure = json!({"title": "That error has a code", "rule": "A rule.", "link": "",
            "fix": format!("Change {check}."), "rerun": "mcproof check", "findings": [finding]});
        let result = json!({
            "level": level,
            "outcome": "failed",
            "origin": origin,
            "message": "wrong",
            "failure": failure,
        });
        self.add_result(check, result);
    }

    fn add_blocked(&mut self, check: &str, message: &str) {
        self.add_result(
            check,
            json!({"level": "should", "outcome": "blocked", "message": message}),
        );
    }

    fn get_last_result(&mut self) -> &mut Value {
        self.0["results"]
            .as_array_mut()
            .unwrap()
            .last_mut()
            .unwrap()
    }

    fn save(&self) -> TestDirectory {
        let directory = TestDirectory::new();
        directory.write("run.json", self.0.to_string());
        directory
    }
}

/// Creates a run with one entry of each kind, in the reverse of their display order.
fn create_mixed_run() -> SavedRun {
    let mut run = SavedRun::new();
    run.0["notes"] = json!(["A note."]);
    run.add_blocked("slow/blocked", "the tool timed out");
    run.add_blocked("own/dependent", "it depends on own/basic, which failed");
    run.add_failure("sdk/batch", "must", "sdk");
    run.add_failure("own/advice", "advice", "server");
    run.add_failure("own/should", "should", "server");
    run.add_failure("own/basic", "must", "server");
    run.get_last_result()["level"] = "should".into();
    run
}

/// Asserts that `text` contains each of `expected_parts`, in that order.
#[track_caller]
fn assert_order(text: &str, expected_parts: &[&str]) {
    let mut rest = text;
    for part in expected_parts {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("{part:?} is missing or out of order in:\n{text}"))
            .1;
    }
}

#[test]
fn own_failures_are_first_and_the_first_fix_is_last() {
    let text = create_mixed_run()
        .save()
        .run("report run.json")
        .assert_outcome(1, "")
        .text;
    insta::assert_snapshot!(text.replace(&"x".repeat(300), "LONG"));
}

#[test]
fn verbose_output_has_every_detail_and_the_grid() {
    let text = create_mixed_run()
        .save()
        .run("report run.json --verbose")
        .assert_outcome(1, "")
        .text;
    assert_eq!(text.matches("-> message 12").count(), 4);
    assert_order(
        &text,
        &[
            "INHERITED sdk/batch (must)\n",
            "BLOCKED own/dependent",
            "2026-07-28   declined",
            "Fix first",
        ],
    );
}

#[test]
fn markdown_and_html_have_the_order_and_counts_of_the_terminal() {
    let directory = create_mixed_run().save();
    directory
        .run(&format!("report run.json {ALL_REPORTS}"))
        .assert_outcome(1, "1 failed, 2 warned, 1 inherited, 2 blocked");

    let headline = [
        "1 failed",
        "2 warned",
        "1 inherited",
        "weather 1.2.0",
        SDK,
        "3 of 4 succeeded",
        "Change own/basic.",
    ];
    let sections = [
        "Failures",
        "Warnings",
        "Inherited failures",
        "Not checked",
        "Notes",
        "Compatibility",
    ];
    for (name, body_start) in [("summary.md", "# mcproof"), ("page.html", "<body>")] {
        assert_order(
            &directory.read(name),
            &[&[body_start], &headline[..], &sections[..]].concat(),
        );
    }
}

#[test]
fn a_one_line_entry_shows_the_most_readable_detail() {
    let truncated_result = r#"{"jsonrpc":"2.0","id":7,"result":{"content":[{"type":"te…"#;
    for (origin, title, observed, expected) in [
        (
            "server",
            "That error has a code",
            truncated_result,
            "forecast: expected an error, got a result",
        ),
        (
            "server",
            "That error has a code",
            r#"{"error":{"code":-32603},"id":7}"#,
            "got the error -32603",
        ),
        (
            "server",
            "That error has a code",
            "[]",
            "forecast: Change a/b.",
        ),
        (
            "sdk",
            "That error has a code",
            "[]",
            "forecast: expected an error, got []",
        ),
        (
            "sdk",
            "Each batch is answered",
            "[]",
            "forecast: expected that each batch is answered",
        ),
    ] {
        let mut run = SavedRun::new();
        run.add_failure("a/b", "should", origin);
        let failure = &mut run.get_last_result()["failure"];
        failure["title"] = title.into();
        failure["findings"][0]["observed"] = observed.into();
        run.save()
            .run("report run.json")
            .assert_outcome(0, expected);
    }
}

#[test]
fn a_blocked_check_is_shown_if_its_failed_dependency_is_not() {
    let mut run = SavedRun::new();
    run.add_blocked(
        "own/dependent",
        "it depends on own/unselected, which failed",
    );
    run.save()
        .run("report run.json")
        .assert_outcome(0, "BLOCKED own/dependent: it depends on own/unselected");
}

#[test]
fn output_without_server_failures_fits_the_line_limit() {
    const PROGRESS_LINE_COUNT: usize = 5;
    let mut run = SavedRun::new();
    run.0["notes"] = (0..50)
        .map(|index| format!("{index} {}", "long ".repeat(1000)))
        .collect();
    for index in 0..100 {
        run.add_failure(&format!("own/warning-{index}"), "should", "server");
        run.add_failure(&format!("sdk/inherited-{index}"), "must", "sdk");
        run.add_blocked(&format!("slow/blocked-{index}"), &format!("reason {index}"));
    }

    let text = run
        .save()
        .run("report run.json")
        .assert_outcome(0, "100 warned, 100 inherited, 100 blocked")
        .text;
    let row_count: usize = text
        .lines()
        .map(|line| line.chars().count().div_ceil(120).max(1))
        .sum();
    assert!(row_count + PROGRESS_LINE_COUNT <= 40, "{text}");

    for (line_prefix, label) in [("WARNING", "warnings"), ("INHERITED", "inherited failures")] {
        let lines: Vec<_> = text
            .lines()
            .filter(|line| line.starts_with(line_prefix))
            .collect();
        assert!(
            !lines.is_empty() && lines.iter().all(|line| line.chars().count() <= 120),
            "{text}"
        );
        assert!(
            text.contains(&format!("and {} more {label}", 100 - lines.len())),
            "{text}"
        );
    }
}

#[test]
fn an_inherited_failure_shows_its_origin_in_every_report_and_fails_none() {
    let mut run = SavedRun::new();
    run.add_failure("sdk/batch", "must", "sdk");
    let directory = run.save();
    let text = directory
        .run(&format!("report run.json --github {ALL_REPORTS}"))
        .assert_outcome(0, "Nothing to fix")
        .text;

    assert!(
        text.contains("::notice title=sdk/batch (must)%2C inherited from Example SDK 2"),
        "{text}"
    );
    assert!(!text.contains("::error") && !directory.read("junit.xml").contains("<failure"));
    assert!(
        directory
            .read("out.json")
            .contains(r#""outcome":"failed","origin":"sdk""#)
    );
    assert!(
        directory.read("badge.svg").contains("1 inherited")
            && directory.read("comparison.md").contains("❌ (SDK)")
    );
    for name in [
        "junit.xml",
        "page.html",
        "summary.md",
        "table.md",
        "comparison.md",
    ] {
        let report = directory.read(name);
        assert!(
            report.contains(SDK) && report.to_lowercase().contains("inherited"),
            "{name}"
        );
    }
}

#[test]
fn strict_run_lists_inherited_failures_after_server_failures() {
    let mut run = SavedRun::new();
    run.add_failure("sdk/batch", "must", "sdk");
    run.get_last_result()["failure"]["strict"] = true.into();
    run.add_failure("own/advice", "advice", "server");
    run.get_last_result()["failure"]["strict"] = true.into();

    let directory = run.save();
    let text = directory
        .run("report run.json --github --junit junit.xml")
        .assert_outcome(1, "::error title=sdk/batch")
        .text;
    assert_order(
        &text,
        &[
            "FAILED own/advice",
            "FAILED sdk/batch",
            "inherited from Example SDK 2",
            "Fix first: own/advice",
        ],
    );
    assert_eq!(directory.read("junit.xml").matches("<failure").count(), 2);
}

#[test]
fn every_report_warns_if_no_tool_succeeded() {
    for (called_count, expected) in [(4, "0 of 4 tools succeeded"), (0, "0 of 9 tools called")] {
        let mut run = SavedRun::new();
        for index in 0..REVISIONS.len() {
            run.0["cells"][index]["tools"] =
                json!({"listed": 9, "called": called_count, "succeeded": 0});
        }

        let directory = run.save();
        directory
            .run(&format!("report run.json {ALL_REPORTS}"))
            .assert_outcome(0, &format!("PASSED (but {expected})"));
        for name in ["badge.svg", "page.html", "summary.md", "table.md"] {
            assert!(
                directory.read(name).contains("Passed with warnings"),
                "{name}"
            );
        }
        for name in [
            "badge.svg",
            "page.html",
            "summary.md",
            "table.md",
            "comparison.md",
            "junit.xml",
        ] {
            assert!(directory.read(name).contains(expected), "{name}");
        }
    }
}

#[test]
fn sdk_name_is_sanitized() {
    let mut run = SavedRun::new();
    for index in 0..REVISIONS.len() {
        run.0["cells"][index]["sdk"] = "kit\u{1b}[2J\nPASSED".into();
    }
    run.save()
        .run("report run.json")
        .assert_outcome(0, "built on kit\\u{1b}[2J\\nPASSED");
}
