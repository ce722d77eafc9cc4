//! `mcproof certify`: its report files, fingerprints, baselines and built-in checks.

use crate::TestDirectory;

fn build_matrix(target: &str) -> String {
    format!(
        "fingerprints: expected.json\ntargets:\n  - name: demo\n    revisions: [2025-11-25]\n    \
         {target}\n"
    )
}

#[test]
fn the_embedded_matrix_runs_from_any_directory_with_embedded_fingerprints() {
    let test_directory = TestDirectory::new();
    test_directory
        .run("certify --target fixture-pinned/modern --target 'broken-start/exits' --out out")
        .assert_outcome(0, "PASSED");
    for name in [
        "junit.xml",
        "report.json",
        "report.html",
        "fingerprints.json",
    ] {
        assert!(
            !test_directory.read(&format!("out/{name}")).is_empty(),
            "{name}"
        );
    }

    test_directory
        .run("certify --target nothing")
        .assert_outcome(2, "matches no target");
}

#[test]
fn fingerprints_are_reproducible_and_a_change_fails_the_run() {
    let test_directory = TestDirectory::new();
    test_directory.write("matrix.yaml", build_matrix("fixture: []"));
    test_directory
        .run("certify matrix.yaml")
        .assert_outcome(2, "--update-fingerprints");
    test_directory
        .run("certify matrix.yaml --update-fingerprints")
        .assert_outcome(0, "PASSED");
    test_directory
        .run("certify matrix.yaml --out again")
        .assert_outcome(0, "PASSED");
    assert_eq!(
        test_directory.read("again/fingerprints.json"),
        test_directory.read("expected.json")
    );

    // This fault fails only a check at the advice level, so only the changed fingerprints can fail
    // the run.
    test_directory.write(
        "matrix.yaml",
        build_matrix("fixture: [--fault, tool-lacks-description]\n    transports: [stdio]"),
    );
    let run = test_directory
        .run("certify matrix.yaml")
        .assert_outcome(1, "certify/fingerprints-unchanged");
    for part in ["contract", "behaviour"] {
        assert!(
            test_directory
                .read("reports/out/report.json")
                .contains(&format!("{part} ")),
            "{}",
            run.text
        );
    }
}

#[test]
fn the_order_of_a_list_is_not_part_of_the_contract() {
    let test_directory = TestDirectory::new();
    let get_contract_hash = |fault: &str| {
        test_directory
            .run(&format!(
                "check --revision 2025-11-25 --only ping/is-answered --json report.json -- \
                 FIXTURE {fault}"
            ))
            .assert_outcome(0, "");
        serde_json::from_str::<serde_json::Value>(&test_directory.read("report.json")).unwrap()["cells"]
            [0]["contract"]
            .take()
    };

    assert_eq!(
        get_contract_hash(""),
        get_contract_hash("--fault lists-tools-in-another-order")
    );
    assert_ne!(
        get_contract_hash(""),
        get_contract_hash("--fault array-lacks-items")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_leaked_process_fails_the_run_regardless_of_the_selection() {
    let test_directory = TestDirectory::new();
    test_directory.write(
        "matrix.yaml",
        build_matrix(
            "fixture: [--fault, leaves-a-daemon]\n    transports: [stdio]\n    only: \
             [jsonrpc/unknown-method]",
        ),
    );
    test_directory
        .run("certify matrix.yaml --update-fingerprints")
        .assert_outcome(1, "certify/no-survivors");
    assert!(!test_directory.path("expected.json").exists());
}

#[test]
fn an_unexpected_startup_outcome_fails_the_run() {
    let test_directory = TestDirectory::new();
    for (target, expected_text) in [
        (
            "fixture: []\n    expect: closed-port",
            "start-is-classified",
        ),
        ("fixture: [--fault, exits-at-start]", "DATABASE_URL"),
    ] {
        test_directory.write("matrix.yaml", build_matrix(target));
        test_directory
            .run("certify matrix.yaml --update-fingerprints")
            .assert_outcome(1, expected_text);
    }
}

#[test]
fn a_command_test_checks_exit_code_output_and_files() {
    let test_directory = TestDirectory::new();
    test_directory.write("matrix.yaml", "include: [more.yaml]\n");
    let run_command_test = |expect: &str| {
        let command = r#"["{mcproof}", check, --only, ping/is-answered, --revision, 2025-11-25, --json, r.json, "{target}"]"#;
        test_directory.write(
            "more.yaml",
            format!(
                "- {{name: demo, fixture: [], drill: {{command: {command}, expect: {expect}}}}}"
            ),
        );
        test_directory.run("certify matrix.yaml")
    };

    run_command_test("{exit: 0, output: {$regex: PASSED}, files: [{path: r.json}]}")
        .assert_outcome(0, "1 passed   1 passed          1 passed");
    run_command_test("{exit: 1}").assert_outcome(1, "certify/drill-ends-as-expected");

    test_directory.write("matrix.yaml", "include: [../more.yaml]\n");
    test_directory
        .run("certify matrix.yaml")
        .assert_outcome(2, "is outside the matrix's directory");
}

#[test]
fn baselines_are_written_from_a_run_and_apply_to_later_runs() {
    let test_directory = TestDirectory::new();
    let target = "fixture: [--fault, exits-on-unknown-method]\n    transports: [stdio]\n    only: \
                  [jsonrpc/unknown-method, ping/*]";
    test_directory.write("matrix.yaml", build_matrix(target));
    test_directory
        .run("certify matrix.yaml --update-baseline --update-fingerprints")
        .assert_outcome(2, "no target names a baseline");

    test_directory.write(
        "matrix.yaml",
        build_matrix(&format!("{target}\n    baseline: known/demo.yaml")),
    );
    test_directory
        .run("certify matrix.yaml --update-fingerprints")
        .assert_outcome(2, "--update-baseline writes it");
    test_directory
        .run("certify matrix.yaml --update-baseline --update-fingerprints")
        .assert_outcome(0, "1 known failure");
    assert!(
        test_directory
            .read("known/demo.yaml")
            .contains("check: jsonrpc/unknown-method")
    );
    test_directory
        .run("certify matrix.yaml")
        .assert_outcome(0, "1 known failure");

    // A target that does not start must not empty its baseline.
    let written = test_directory.read("known/demo.yaml");
    test_directory.write(
        "matrix.yaml",
        test_directory
            .read("matrix.yaml")
            .replace("exits-on-unknown-method", "exits-at-start"),
    );
    test_directory
        .run("certify matrix.yaml --update-baseline")
        .assert_outcome(1, "after writing to stderr: ");
    assert_eq!(test_directory.read("known/demo.yaml"), written);
}

/// Returns a target that uses `known.yaml`. It also runs `ping/*`, because a run with no pass is
/// inconclusive.
fn build_shared_baseline_target(name: &str, transport: &str, fixture: &str, check: &str) -> String {
    let other_keys =
        format!("revisions: [2025-11-25], only: [{check}, ping/*], baseline: known.yaml");
    format!("  - {{name: {name}, transports: [{transport}], fixture: [{fixture}], {other_keys}}}\n")
}

#[test]
fn a_shared_baseline_is_written_from_all_its_targets_or_not_at_all() {
    let test_directory = TestDirectory::new();
    let build_target = |name, fixture| {
        build_shared_baseline_target(name, "stdio", fixture, "jsonrpc/unknown-method")
    };
    let broken = "--fault, exits-on-unknown-method";
    test_directory.write(
        "matrix.yaml",
        format!(
            "targets:\n{}{}",
            build_target("a", broken),
            build_target("b", broken)
        ),
    );
    test_directory
        .run("certify matrix.yaml --target b --update-baseline")
        .assert_outcome(0, "2 known failures");
    let written = test_directory.read("known.yaml");

    test_directory.write(
        "matrix.yaml",
        format!(
            "targets:\n{}{}",
            build_target("a", broken),
            build_target("b", "")
        ),
    );
    let run = test_directory
        .run("certify matrix.yaml --target b --update-baseline")
        .assert_outcome(1, "a baseline of its own");
    run.assert_outcome(1, "STALE b: ");
    assert_eq!(test_directory.read("known.yaml"), written);
}

#[test]
fn a_traffic_assertion_receives_all_of_a_large_result() {
    let test_directory = TestDirectory::new();
    let text = format!("needle{}", "x".repeat(70_000));
    let call = serde_json::json!([
        {"call": "echo", "arguments": {"text": text}, "expect": {"succeeded": true}},
    ]);
    let checks = format!(
        "- {{id: own/long, title: It echoes, fix: Echo., steps: {call}}}
- {{id: own/whole, title: None, fix: Fix it., watch: {{each: message, forbid: {{result: {{content: [{{text: {{$contains: needle}}}}]}}}}}}}}
- {{id: own/below, title: None, fix: Fix it., watch: {{each: message, at: result.content.*.text, forbid: {{$contains: needle}}}}}}"
    );
    test_directory.write("own.yaml", checks);
    test_directory.write(
        "matrix.yaml",
        build_matrix(
            "fixture: []\n    transports: [stdio]\n    scenarios: [own.yaml]\n    only: [own/*]",
        ),
    );
    test_directory
        .run("certify matrix.yaml --update-fingerprints")
        .assert_outcome(1, "FAILED own/whole")
        .assert_outcome(1, "FAILED own/below");
}

#[test]
fn an_entry_without_transports_is_narrowed_to_the_failing_transport() {
    let test_directory = TestDirectory::new();
    let build_target = |transport, fixture| {
        build_shared_baseline_target(transport, transport, fixture, "prompts/message-role")
    };
    let targets = build_target("stdio", "--fault, prompt-has-system-role")
        + &build_target("streamable-http", "");
    test_directory.write("matrix.yaml", format!("targets:\n{targets}"));
    test_directory.write(
        "known.yaml",
        "failures: [{check: prompts/message-role, subject: greeting, reason: ours}]",
    );
    test_directory
        .run("certify matrix.yaml --update-baseline")
        .assert_outcome(0, "1 known failure");
    assert!(
        test_directory
            .read("known.yaml")
            .contains("[stdio]\n    reason: \"ours")
    );
}
