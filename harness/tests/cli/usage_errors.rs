//! The error message for each common usage error suggests a fix.

use crate::{NEWEST_LEGACY, TestDirectory};

#[test]
fn a_usage_error_suggests_a_fix() {
    let test_directory = TestDirectory::new();
    test_directory.write("one.yaml", "steps: [{call: add, args: {}}]");
    test_directory.write("known.yaml", "failures: []");
    test_directory.write(
        "matrix.yaml",
        "targets: [{name: demo, servers: {stdio: {command: [a, '{scrach}']}}}]",
    );

    for (line, exit_code, expected_text) in [
        ("check node server.js", 2, "a command goes last, after `--`"),
        (
            "gateway add files npx -y files",
            2,
            "a command goes last, after `--`",
        ),
        ("serve", 2, "did you mean `mcproof gateway serve`?"),
        (
            "check localhost:3000/mcp",
            2,
            "as in http://localhost:3000/mcp",
        ),
        (
            "check -- 'no-such-node server.js'",
            3,
            "pass each argument separately",
        ),
        (
            "check --only tools -- FIXTURE",
            2,
            "that family is `tools/*`",
        ),
        (
            "check --baseline none.yaml -- FIXTURE",
            2,
            "--update-baseline writes it",
        ),
        ("test one.yaml -- FIXTURE", 2, "did you mean `arguments`?"),
        ("test known.yaml -- FIXTURE", 2, "this is a baseline"),
        ("certify matrix.yaml", 2, "did you mean {scratch}?"),
        ("certify --target fixtrue", 2, "did you mean `fixture`?"),
    ] {
        test_directory
            .run(line)
            .assert_outcome(exit_code, expected_text);
    }
}

#[cfg(unix)]
#[test]
fn a_startup_error_suggests_passing_a_variable_that_is_set_for_mcproof() {
    let line = format!("check {NEWEST_LEGACY} -- sh -c 'echo WEATHER_REGION is not set >&2'");
    TestDirectory::new()
        .run_with_env(&line, &[("WEATHER_REGION", "north")])
        .assert_outcome(3, "pass `--env WEATHER_REGION`");
    assert!(
        !TestDirectory::new()
            .run(&line)
            .text
            .contains("--env WEATHER_REGION")
    );
}

#[test]
fn a_baseline_entry_of_an_inapplicable_check_is_not_reported_as_fixed() {
    let test_directory = TestDirectory::new();
    test_directory.write(
        "known.yaml",
        "failures: [{check: batch/requests-are-answered}]",
    );
    let run = test_directory.run(&format!(
        "check {NEWEST_LEGACY} --only 'batch/*' --only 'ping/*' --baseline known.yaml -- FIXTURE"
    ));
    run.assert_outcome(1, "did not apply at 2025-11-25")
        .assert_outcome(1, "; 1 stale");
}

#[test]
fn completions_offer_the_commands_of_the_help_and_no_others() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let run = TestDirectory::new()
            .run(&format!("completions {shell}"))
            .assert_outcome(0, "check-proxy")
            .assert_outcome(0, "state-dir");
        assert!(!run.text.contains("container-relay"), "{shell}");
    }
}
