//! The files that users write for `check`. Pipes and links are tested here, because the command
//! tests in `matrices/drills/files.yaml` cannot create them.

use crate::{NEWEST_LEGACY, PROGRAM, TestDirectory};

const BASELINE: &str =
    "failures:\n  - {check: prompts/message-role, subject: greeting, reason: Café}\n";

#[test]
fn a_written_baseline_applies_until_its_failures_are_fixed() {
    let test_directory = TestDirectory::new();
    let faulty_arguments =
        "--only 'prompts/*' --baseline known.yaml -- FIXTURE --fault prompt-has-system-role";
    test_directory
        .run(&format!("check {faulty_arguments}"))
        .assert_outcome(2, "there is no baseline known.yaml");
    test_directory
        .run(&format!("check --update-baseline {faulty_arguments}"))
        .assert_outcome(0, "passed, 1 known failure");

    test_directory.write(
        "known.yaml",
        test_directory
            .read("known.yaml")
            .replace("reason: \"\"", "reason: \"Hosts: ours\""),
    );
    let written = test_directory.read("known.yaml");
    insta::assert_snapshot!(written);

    // A run of one revision keeps the entries for the other revisions.
    test_directory
        .run(&format!(
            "check {NEWEST_LEGACY} --update-baseline {faulty_arguments}"
        ))
        .assert_outcome(0, "1 known failure");
    assert_eq!(test_directory.read("known.yaml"), written);
    test_directory
        .run("check --only 'prompts/*' --baseline known.yaml -- FIXTURE")
        .assert_outcome(1, "STALE prompts/message-role for \"greeting\"");
}

#[test]
fn a_baseline_does_not_hide_the_same_failure_elsewhere() {
    let test_directory = TestDirectory::new();
    test_directory.write(
        "known.yaml",
        "failures:\n  - {check: tools/input-schema-is-of-an-object, subject: echo}\n",
    );
    let run = test_directory
        .run(&format!(
            "check {NEWEST_LEGACY} --baseline known.yaml -- FIXTURE --fault schemas-are-empty"
        ))
        .assert_outcome(1, "at       add");
    assert!(!run.text.contains("at       echo"));
}

#[test]
fn encoding_and_line_endings_do_not_change_how_a_file_is_read() {
    let test_directory = TestDirectory::new();
    let utf16 = format!("\u{feff}{BASELINE}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [
        BASELINE.into(),
        format!("\u{feff}{}", BASELINE.replace('\n', "\r\n")).into_bytes(),
        utf16,
    ] {
        test_directory.write("my known.yaml", bytes);
        test_directory
            .run(&format!(
                "check {NEWEST_LEGACY} --baseline 'my known.yaml' -- FIXTURE --fault \
                 prompt-has-system-role"
            ))
            .assert_outcome(0, "1 known failure");
    }
}

#[test]
fn an_invalid_file_is_reported_before_any_server_starts() {
    let test_directory = TestDirectory::new();
    for (flag, text, expected_error) in [
        (
            "--baseline",
            "failures:\n  - check: prompts/message-rol\n",
            "did you mean `prompts/message-role`?",
        ),
        ("--baseline", "format: 2\n", "reads format 1, not 2"),
        (
            "--hints",
            "tools:\n  echo:\n    argumnets: {}\n",
            "file:3:5",
        ),
        (
            "--config",
            "{\"mcpServers\": {\"a\": {}}}",
            "`command` or a `url`",
        ),
    ] {
        test_directory.write("file", text);
        let target = if flag == "--config" {
            ""
        } else {
            "-- mcproof-no-such-program"
        };
        test_directory
            .run(&format!("check {flag} file {target}"))
            .assert_outcome(2, expected_error);
    }
}

#[test]
fn hints_enable_and_exclude_tools() {
    let test_directory = TestDirectory::new();
    let run_check = |fault: &str| {
        test_directory.run(&format!(
            "check {NEWEST_LEGACY} --strict --hints hints.yaml -- FIXTURE --fault {fault}"
        ))
    };
    test_directory.write(
        "hints.yaml",
        "tools:\n  save-note: {safe: true}\n  media: {safe: false}\n  wait: {arguments: {ms: \
         300}}\n",
    );
    run_check("exits-on-any-write").assert_outcome(1, "save-note");
    run_check("tool-crashes").assert_outcome(0, "PASSED");

    test_directory.write("hints.yaml", "tools:\n  eccho: {safe: true}\n");
    run_check("holds-a-lock").assert_outcome(0, "no tool named `eccho`; did you mean `echo`?");
}

#[test]
fn a_server_is_taken_from_a_hosts_configuration() {
    let test_directory = TestDirectory::new();
    let program = serde_json::json!(PROGRAM);
    test_directory.write(
        "mcp.json",
        format!(
            "// Mine\n{{\"mcpServers\": {{\"a\": {{\"command\": {program}, \"args\": \
             [\"fixture\"],}}, \"b\": {{\"command\": \"b\"}}}}}}"
        ),
    );
    test_directory
        .run("check --config mcp.json")
        .assert_outcome(2, "has: a, b");
    test_directory
        .run("check --only ping/is-answered --config mcp.json --server a")
        .assert_outcome(0, "PASSED");
}

const ADD_STEPS: &str = "steps: [{call: add, arguments: {a: '${row.a}', b: 1}}]\n";

#[cfg(unix)]
#[test]
fn a_pipe_or_a_device_is_rejected_as_any_input_file() {
    let test_directory = TestDirectory::new();
    for name in ["pipe", "kept.snap.json"] {
        assert!(
            std::process::Command::new("mkfifo")
                .arg(test_directory.path(name))
                .status()
                .unwrap()
                .success()
        );
    }
    test_directory.write("kept.yaml", "steps: [{call: echo}]\n");
    test_directory.write("table.yaml", format!("table: pipe\n{ADD_STEPS}"));
    test_directory.write("matrix.yaml", "include: [pipe]\n");
    test_directory.write(
        "c.json",
        r#"{"mcpServers": {}, "gateway": {"attestation": {"trustRoot": "pipe", "requiredClearance": "a"}}}"#,
    );

    for line in [
        "test pipe -- FIXTURE",
        "test kept.yaml -- FIXTURE",
        "test table.yaml -- FIXTURE",
        "check --hints /dev/zero -- FIXTURE",
        "check --baseline pipe -- FIXTURE",
        "check --config pipe",
        "drift --lock pipe -- FIXTURE",
        "certify pipe",
        "certify matrix.yaml",
        "report pipe",
        "report /dev/zero",
        "gateway list --state-dir state --config pipe",
        "gateway import --state-dir state pipe",
        "gateway serve --state-dir state --config c.json",
        "gateway audit verify pipe",
    ] {
        test_directory
            .run(line)
            .assert_outcome(2, "it is a pipe, a socket or a device");
    }
}

#[cfg(unix)]
#[test]
fn a_symbolic_link_cannot_escape_its_directory() {
    let other_directory = TestDirectory::new();
    other_directory.write("private", "a\n1\n");
    for (link, line, expected_error) in [
        (
            "rows.csv",
            "test t.yaml -- FIXTURE",
            "rows.csv is outside the test's directory",
        ),
        (
            "t.snap.json",
            "test t.yaml --update-snapshots -- FIXTURE",
            "t.snap.json is outside the test's directory",
        ),
        (
            "a.yaml",
            "test . -- FIXTURE",
            "a.yaml is outside the test's directory",
        ),
        (
            "more",
            "certify matrix",
            "matrix:1:11: `more` is outside the matrix's directory",
        ),
    ] {
        let test_directory = TestDirectory::new();
        test_directory.write("t.yaml", format!("table: rows.csv\n{ADD_STEPS}"));
        test_directory.write("matrix", "include: [more]\n");
        std::os::unix::fs::symlink(other_directory.path("private"), test_directory.path(link))
            .unwrap();
        test_directory.run(line).assert_outcome(2, expected_error);

        std::fs::remove_file(test_directory.path(link)).unwrap();
        std::os::unix::fs::symlink(link, test_directory.path(link)).unwrap();
        test_directory.run(line).assert_outcome(2, "symbolic links");
    }
}

#[test]
fn a_table_must_be_in_the_test_directory_or_the_current_directory() {
    let test_directory = TestDirectory::new();
    let other_directory = TestDirectory::new();
    std::fs::create_dir(test_directory.path("tests")).unwrap();
    test_directory.write("rows.csv", "a\n1\n");
    test_directory.write("tests/t.yaml", format!("table: ../rows.csv\n{ADD_STEPS}"));
    test_directory
        .run("test tests -- FIXTURE")
        .assert_outcome(0, "1 passed");
    other_directory
        .run(&format!(
            "test '{}' -- FIXTURE",
            test_directory.path("tests").display()
        ))
        .assert_outcome(2, "rows.csv is outside");
}

#[test]
fn a_snapshot_matches_in_another_directory() {
    let first = TestDirectory::new();
    let second = TestDirectory::new();
    let test = "steps: [{call: echo, arguments: {text: '${folder}/a.txt'}, snapshot: true}]\n";
    first.write("t.yaml", test);
    first
        .run("test t.yaml --update-snapshots -- FIXTURE")
        .assert_outcome(0, "1 passed");
    let snapshots = first.read("t.snap.json");
    assert!(snapshots.contains(r#""${folder}/a.txt""#), "{snapshots}");

    second.write("t.yaml", test);
    second.write("t.snap.json", &snapshots);
    second
        .run("test t.yaml -- FIXTURE")
        .assert_outcome(0, "1 passed");

    // A snapshot with the literal path matches only in the directory where it was taken.
    let directory = first.path("").canonicalize().unwrap();
    let literal = snapshots.replace(
        "${folder}",
        &directory.display().to_string().replace('\\', "\\\\"),
    );
    for (test_directory, exit_code) in [(first, 0), (second, 1)] {
        test_directory.write("t.snap.json", &literal);
        test_directory
            .run("test t.yaml -- FIXTURE")
            .assert_outcome(exit_code, "passed");
    }
}

#[test]
fn an_update_keeps_each_reason_and_the_cells_that_did_not_run() {
    let test_directory = TestDirectory::new();
    let build_entry = |cells: &str, reason: &str| {
        format!(
            "  - {{check: prompts/message-role, subject: greeting, {cells}, reason: {reason}}}\n"
        )
    };
    let entries = [
        build_entry("revisions: [2025-11-25], transports: [sse]", "first"),
        build_entry("revisions: [2025-11-25], transports: [stdio]", "second"),
        build_entry("revisions: [2025-03-26, 2025-06-18]", "third"),
    ];
    test_directory.write(
        "known.yaml",
        format!("# Ours\r\nfailures:\n{}", entries.concat()),
    );
    let update = "check --revision 2025-06-18 --revision 2025-11-25 --only 'prompts/*' --baseline \
                  known.yaml --update-baseline";
    test_directory
        .run(&format!(
            "{update} -- FIXTURE --fault prompt-has-system-role"
        ))
        .assert_outcome(0, "1 known failure");
    let written = test_directory.read("known.yaml");
    assert_eq!(
        written,
        format!("# Ours\nfailures:\n{}", entries.concat()).replace('\n', "\r\n")
    );

    // A declined revision runs no check, so its entries stay.
    test_directory
        .run(
            "check --only 'prompts/*' --baseline known.yaml --update-baseline -- FIXTURE \
             --revision 2026-07-28",
        )
        .assert_outcome(0, "PASSED");
    assert_eq!(
        test_directory.read("known.yaml").lines().count(),
        written.lines().count()
    );

    test_directory
        .run(&format!("{update} -- FIXTURE"))
        .assert_outcome(0, "PASSED");
    let written = test_directory.read("known.yaml");
    assert!(
        written.contains("[2025-03-26]\r\n    reason: \"third") && !written.contains("second"),
        "{written}"
    );
}
