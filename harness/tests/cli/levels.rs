//! A failure is a MUST, and exits 1, only in the revisions and on the targets where the
//! specification says so.

use crate::{HttpFixture, TestDirectory};

const OLDEST: &str = "2024-11-05";
const LEGACY: &str = "2025-11-25";
const MODERN: &str = "2026-07-28";
const CREDENTIAL: &str = "--header 'Authorization: Bearer ${TOKEN}'";

/// Asserts that `check` fails on `target` at `expected_level`, and that only a MUST gives exit
/// code 1.
#[track_caller]
fn assert_failure_level(check: &str, revision: &str, target: &str, expected_level: &str) {
    let directory = TestDirectory::new();
    // `jsonrpc/version-member` passes, so the run never exits 3 for having no passed check.
    let selection = format!("--only {check} --only jsonrpc/version-member --revision {revision}");
    let run = directory.run(&format!("check {selection} --json report.json {target}"));
    run.assert_outcome(i32::from(expected_level == "must"), check);

    let failures = directory.read_results("failed");
    assert_eq!(failures.len(), 1, "{check} in {revision}: {failures:?}");
    assert_eq!(failures[0]["check"], check);
    assert_eq!(
        failures[0]["level"], expected_level,
        "{check} in {revision}"
    );
}

#[test]
fn levels_on_stdio_follow_the_text_of_each_revision() {
    for (check, fault, revision, expected_level) in [
        (
            "jsonrpc/survives-invalid-json",
            "exits-on-bad-json",
            LEGACY,
            "should",
        ),
        (
            "stdio/survives-blank-line",
            "exits-on-blank-line",
            MODERN,
            "should",
        ),
        (
            "jsonrpc/parse-error-has-no-id",
            "parse-error-has-id-zero",
            LEGACY,
            "should",
        ),
        (
            "jsonrpc/answers-large-request",
            "exits-over-64-kb",
            LEGACY,
            "must",
        ),
        (
            "jsonrpc/no-undefined-reserved-code",
            "invents-a-reserved-code",
            MODERN,
            "should",
        ),
        (
            "jsonrpc/unknown-method-code",
            "wrong-unknown-method-code",
            MODERN,
            "should",
        ),
        (
            "content/type-is-known",
            "block-has-unknown-type",
            OLDEST,
            "should",
        ),
        (
            "content/type-is-known",
            "block-has-unknown-type",
            "2025-06-18",
            "must",
        ),
        (
            "resources/list-is-answered",
            "resources-list-is-unknown",
            LEGACY,
            "should",
        ),
        (
            "resources/list-is-answered",
            "resources-list-is-unknown",
            MODERN,
            "must",
        ),
        (
            "logging/respects-the-level",
            "ignores-the-log-level",
            MODERN,
            "should",
        ),
        (
            "ping/before-handshake",
            "ping-needs-handshake",
            LEGACY,
            "should",
        ),
    ] {
        assert_failure_level(
            check,
            revision,
            &format!("-- FIXTURE --fault {fault}"),
            expected_level,
        );
    }
}

#[test]
fn levels_on_http_follow_the_text_of_each_revision() {
    for (check, fault, revision, expected_level) in [
        (
            "jsonrpc/unknown-method-code",
            "wrong-unknown-method-code",
            LEGACY,
            "should",
        ),
        (
            "jsonrpc/unknown-method-code",
            "wrong-unknown-method-code",
            MODERN,
            "must",
        ),
        (
            "http/delete-ends-or-405",
            "delete-gets-500",
            LEGACY,
            "advice",
        ),
        (
            "ext-tasks/name-header-is-checked",
            "ignores-task-name-header",
            MODERN,
            "should",
        ),
    ] {
        let fixture = HttpFixture::start(&format!("--fault {fault}"));
        assert_failure_level(check, revision, &fixture.url, expected_level);
    }
}

#[test]
fn serving_a_foreign_origin_is_a_must_failure_only_without_a_credential() {
    let check = "http/foreign-origin-is-refused";

    let unauthenticated = HttpFixture::start("--fault ignores-origin");
    assert_failure_level(check, LEGACY, &unauthenticated.url, "must");

    let authenticated = HttpFixture::start("--with auth --fault ignores-origin");
    assert_failure_level(
        check,
        LEGACY,
        &format!("{CREDENTIAL} {}", authenticated.url),
        "should",
    );
}

#[test]
fn the_status_401_is_a_must_only_for_a_server_that_uses_oauth() {
    for (check, fault, expected_level) in [
        (
            "authorization/missing-token",
            "missing-token-gets-403",
            "must",
        ),
        ("authorization/invalid-token", "accepts-any-token", "must"),
        ("authorization/missing-token", "uses-a-fixed-key", "should"),
        ("authorization/invalid-token", "uses-a-fixed-key", "should"),
    ] {
        let fixture = HttpFixture::start(&format!("--fault {fault}"));
        assert_failure_level(
            check,
            LEGACY,
            &format!("{CREDENTIAL} {}", fixture.url),
            expected_level,
        );
    }
}
