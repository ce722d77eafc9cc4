//! Tests of the `check-proxy` command. The release matrix verifies that each fault fails its
//! checks.

use std::collections::BTreeSet;

use mcproof::load::catalogue::Catalogue;
use mcproof::load::requirements::Role;
use mcproof::report::render::reference;

use crate::catalogue_assertions::{
    assert_checks_are_complete, assert_requirements_are_complete, get_check_ids,
};
use crate::{CommandOutput, NEWEST_LEGACY, PROGRAM, TestDirectory};

/// Runs `check-proxy` with `flags` on the fixture proxy, which is started with `proxy_arguments`.
fn run_check_proxy(directory: &TestDirectory, flags: &str, proxy_arguments: &str) -> CommandOutput {
    directory.run(&format!(
        "check-proxy --json report.json {flags} -- '{PROGRAM}' fixture-proxy {proxy_arguments}"
    ))
}

#[test]
fn requirements_faults_and_reference_page_are_consistent() {
    let catalogue = Catalogue::load_for_role(Role::Proxy).unwrap();
    let faults = mcproof_fixtures::list_fault_names(mcproof_fixtures::Role::Proxy).unwrap();
    assert!(catalogue.entries.len() >= 50);
    assert_requirements_are_complete(&catalogue);
    assert_checks_are_complete(&catalogue, &faults);

    assert!(
        reference::render_page(&catalogue) == include_str!("../../../docs/proxy-checks.md"),
        "run `cargo run -- list --markdown --side proxy > docs/proxy-checks.md`"
    );
}

#[test]
fn every_check_passes_in_some_cell_of_the_fixture_proxy() {
    let directory = TestDirectory::new();
    let mut never_passed_ids: BTreeSet<_> = Catalogue::load_for_role(Role::Proxy)
        .unwrap()
        .entries
        .keys()
        .cloned()
        .collect();
    for (flags, proxy_arguments) in [
        ("--revision 2026-07-28", "--config {config}"),
        (
            "--revision 2025-11-25 --url http://127.0.0.1:{port}/mcp",
            "--http 127.0.0.1:{port} -- {server}",
        ),
        (
            "--revision 2025-11-25 --only 'proxy-restarts/*'",
            "--config {http-config}",
        ),
        (
            "--revision 2024-11-05 --only 'proxy-input/*'",
            "--url {sse-url}",
        ),
    ] {
        run_check_proxy(&directory, &format!("--strict {flags}"), proxy_arguments)
            .assert_outcome(0, "PASSED");
        assert_eq!(get_check_ids(&directory, "blocked"), BTreeSet::new());
        never_passed_ids = &never_passed_ids - &get_check_ids(&directory, "passed");
    }
    assert_eq!(never_passed_ids, BTreeSet::new());
}

#[cfg(unix)]
#[test]
fn shell_pipeline_passes_unless_it_redirects_stderr_to_stdout() {
    let directory = TestDirectory::new();
    let command = format!("check-proxy --strict --json report.json {NEWEST_LEGACY}");
    directory
        .run(&format!(
            r#"{command} -- sh -c 'cat | "$@" | cat' sh {{server}}"#
        ))
        .assert_outcome(0, "PASSED");
    assert_eq!(get_check_ids(&directory, "blocked"), BTreeSet::new());

    let redirecting_proxy =
        "--skip 'proxy-processes/*' --env 'SERVER={server}' -- sh -c 'eval \"exec $SERVER\" 2>&1'";
    directory
        .run(&format!("{command} {redirecting_proxy}"))
        .assert_outcome(1, "a line that the server logs to stderr");
    assert_eq!(
        get_check_ids(&directory, "failed"),
        ["proxy-streams/only-messages-to-the-client".into()].into()
    );
}

#[test]
fn changed_value_fails_and_each_report_shows_both_messages() {
    let directory = TestDirectory::new();
    let flags = format!(
        "{NEWEST_LEGACY} --only 'proxy-results/keeps-l*' --junit j.xml --markdown r.md --html \
         r.html"
    );
    let output = run_check_proxy(
        &directory,
        &flags,
        "--fault rounds-integers-in-results -- {server}",
    );
    let output = output.assert_outcome(1, "FAILED proxy-results/keeps-large-integers (must)");

    // Rendering the saved report must give the same rows.
    let rerendered = directory.run("report report.json").text;
    for text in [
        output.text,
        rerendered,
        directory.read("j.xml"),
        directory.read("r.md"),
    ] {
        let row = text.lines().find(|line| line.contains(" ! ")).unwrap();
        let sides: Vec<_> = row.split('!').map(str::trim).collect();
        assert_eq!(
            sides,
            [
                r#""serial": 9007199254740993"#,
                r#""serial": 9007199254740992"#
            ]
        );
    }
    assert!(
        directory
            .read("r.html")
            .contains(r#"\"serial\": 9007199254740992"#)
    );
}

#[test]
fn changed_formatting_is_advice_and_can_be_baselined() {
    let directory = TestDirectory::new();
    let flags = format!("{NEWEST_LEGACY} --only 'proxy-results/*-spelling'");
    let proxy_arguments = "--fault respells-numbers -- {server}";
    run_check_proxy(&directory, &flags, proxy_arguments)
        .assert_outcome(0, "WARNING proxy-results/keeps-number-spelling (advice)");

    let flags = format!("{flags} --only proxy-calls/round-trip");
    run_check_proxy(&directory, &flags, proxy_arguments).assert_outcome(0, "1 passed, 1 warned");
    run_check_proxy(&directory, &format!("{flags} --strict"), proxy_arguments)
        .assert_outcome(1, "1.10");

    let flags = format!("{flags} --strict --baseline known.yaml");
    run_check_proxy(
        &directory,
        &format!("{flags} --update-baseline"),
        proxy_arguments,
    )
    .assert_outcome(0, "1 known failure");
    run_check_proxy(&directory, &flags, "-- {server}")
        .assert_outcome(1, "STALE proxy-results/keeps-number-spelling");
}

#[test]
fn one_fault_fails_one_check_and_blocks_its_dependents() {
    let directory = TestDirectory::new();
    run_check_proxy(
        &directory,
        NEWEST_LEGACY,
        "--fault drops-structured-content -- {server}",
    )
    .assert_outcome(1, "1 failed");
    assert_eq!(
        get_check_ids(&directory, "failed"),
        ["proxy-results/keeps-structured-content".into()].into()
    );
    assert!(get_check_ids(&directory, "blocked").contains("proxy-results/keeps-large-integers"));
}

#[test]
fn inconclusive_run_does_not_pass() {
    let directory = TestDirectory::new();
    let command = format!("check-proxy {NEWEST_LEGACY}");
    directory
        .run(&format!("{command} -- mcproof-no-such-program {{server}}"))
        .assert_outcome(3, "could not be started");

    // This "proxy" is a standalone server, which ignores the mock server.
    directory
        .run(&format!("{command} --env 'UNUSED={{url}}' -- FIXTURE"))
        .assert_outcome(3, "lists none of the server's tools");

    let flags = format!("{NEWEST_LEGACY} --url http://127.0.0.1:{{port}}/mcp");
    run_check_proxy(
        &directory,
        &flags,
        "--fault none --http 127.0.0.1:{port} -- {server}",
    )
    .assert_outcome(3, "no fault is named `none`");
    run_check_proxy(
        &directory,
        "--revision 2026-07-28",
        "--fault declines-the-stateless-era -- {server}",
    )
    .assert_outcome(1, "accept 2026-07-28");
}

#[test]
fn usage_errors_explain_the_fix() {
    let directory = TestDirectory::new();
    directory
        .run("check-proxy -- proxy")
        .assert_outcome(2, "exactly one of {server}, {config}, {url}");
    directory
        .run("check-proxy -- proxy {server} {url}")
        .assert_outcome(2, "exactly one of");
    directory
        .run("check-proxy -- proxy {server} {port}")
        .assert_outcome(2, "both the command and --url");
    directory
        .run("check-proxy --url nowhere -- proxy {server}")
        .assert_outcome(2, "--url: the URL must be complete");
    directory
        .run("check-proxy -H 'A: b' -- proxy {server}")
        .assert_outcome(2, "--header requires --url");
    directory
        .run("check-proxy --only 'proxy-cals/*' -- proxy {server}")
        .assert_outcome(2, "matches no check");
}

#[test]
fn secret_is_redacted_from_sent_and_received_messages() {
    let directory = TestDirectory::new();
    // The secret is a substring of the error message that the check sends.
    let flags =
        format!("{NEWEST_LEGACY} --only proxy-errors/keeps-code --env 'API_TOKEN=shelf is locked'");
    let output = run_check_proxy(
        &directory,
        &flags,
        "--fault replaces-error-codes -- {server}",
    )
    .assert_outcome(1, mcproof_wire::support::redact::REDACTION_MARKER);
    assert!(
        !output.text.contains("shelf is locked")
            && !directory.read("report.json").contains("shelf is locked")
    );
}
