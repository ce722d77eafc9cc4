//! Reports that cannot be written, reports of earlier runs, and inputs that a report would
//! overwrite.

use crate::TestDirectory;

const ALL_REPORTS: &str = "--json r.json --junit r.xml --html r.html --markdown r.md --table t.md \
                           --comparison=c.md --badge r.svg";
const REPORT_FILES: [&str; 7] = ["r.json", "r.xml", "r.html", "r.md", "t.md", "c.md", "r.svg"];
const PASSING_TEST: &str = "steps: [{request: tools/list}]";

/// Returns a directory with `good.yaml`, `bad.yaml`, and a passing saved run in `run.json`.
fn create_workspace() -> TestDirectory {
    let test_directory = TestDirectory::new();
    test_directory.write("good.yaml", PASSING_TEST);
    test_directory.write("bad.yaml", "stepz: [");
    test_directory
        .run("test good.yaml --json run.json -- FIXTURE")
        .assert_outcome(0, "PASSED");
    test_directory
}

#[cfg(target_os = "linux")]
fn run_with_stdout(
    test_directory: &TestDirectory,
    arguments: &str,
    stdout: impl Into<std::process::Stdio>,
) -> (Option<i32>, String) {
    let mut command = std::process::Command::new(crate::PROGRAM);
    command
        .args(arguments.replace("PROGRAM", crate::PROGRAM).split(' '))
        .current_dir(test_directory.path(""));
    let output = command.stdout(stdout).output().unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_stdout_exits_3_and_a_closed_pipe_does_not() {
    let test_directory = create_workspace();
    for arguments in [
        "check --revision 2025-11-25 --only ping/is-answered --json - -- PROGRAM fixture",
        "test good.yaml --junit /dev/stdout -- PROGRAM fixture",
        "report run.json --badge -",
        "report run.json --github",
    ] {
        let full_device = std::fs::File::create("/dev/full").unwrap();
        let (exit_code, stderr) = run_with_stdout(&test_directory, arguments, full_device);
        assert!(
            exit_code == Some(3) && stderr.contains("cannot write to stdout"),
            "{arguments}: {exit_code:?} {stderr}"
        );

        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            run_with_stdout(&test_directory, arguments, writer).0,
            Some(0),
            "{arguments}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_unwritable_file_exits_3_and_the_other_reports_are_written() {
    let test_directory = create_workspace();
    test_directory
        .run("report run.json --json /dev/full --junit r.xml")
        .assert_outcome(3, "cannot write /dev/full");
    assert!(test_directory.read("r.xml").contains("<testcase"));

    test_directory
        .run("test good.yaml --json good.yaml/r.json --junit r.xml -- FIXTURE")
        .assert_outcome(3, "cannot write");
    assert_eq!(test_directory.read("r.xml"), "");
}

#[test]
fn an_early_error_leaves_no_report_of_an_earlier_run() {
    let test_directory = create_workspace();
    for line in [
        "test bad.yaml REPORTS -- FIXTURE",
        "test missing.yaml REPORTS -- FIXTURE",
        "parity good.yaml REPORTS -- FIXTURE",
        "check --baseline bad.yaml REPORTS -- FIXTURE",
        "check --timeout never REPORTS -- FIXTURE",
        "check-client --only no-such-check REPORTS -- FIXTURE-client",
        "check-proxy --only no-such-check REPORTS -- FIXTURE-proxy -- {server}",
        "lock --config missing.json REPORTS",
        "drift --lock missing.json REPORTS -- FIXTURE",
        "certify bad.yaml REPORTS",
        "pin bad.yaml REPORTS",
        "report bad.yaml REPORTS",
    ] {
        test_directory
            .run(&format!("report run.json {ALL_REPORTS}"))
            .assert_outcome(0, "PASSED");
        test_directory
            .run(&line.replace("REPORTS", ALL_REPORTS))
            .assert_outcome(2, "error");
        for name in REPORT_FILES {
            assert_eq!(test_directory.read(name), "", "{line}: {name}");
        }
    }

    for (line, directory) in [
        ("certify bad.yaml", "reports/out"),
        ("certify bad.yaml --out gate", "gate"),
    ] {
        test_directory
            .run(&format!("report run.json --out {directory}"))
            .assert_outcome(0, "PASSED");
        test_directory.run(line).assert_outcome(2, "error");
        for name in ["junit.xml", "report.json", "report.html"] {
            assert_eq!(
                test_directory.read(&format!("{directory}/{name}")),
                "",
                "{line}: {name}"
            );
        }
    }
}

#[test]
fn a_report_never_changes_an_input() {
    let test_directory = create_workspace();
    test_directory.write("rows.csv", "text\nhi\n");
    test_directory.write(
        "rows.yaml",
        "table: rows.csv\nsteps: [{call: echo, arguments: {text: '${row.text}'}}]",
    );
    test_directory.write(
        "mcp.json",
        serde_json::json!({"mcpServers": {"a": {"command": crate::PROGRAM}}}).to_string(),
    );
    test_directory.write("known.yaml", "format: 1\nfailures: []\n");
    test_directory.write("server.sh", "exit 1\n");
    test_directory.write("fingerprints.json", r#"{"format": 1, "targets": []}"#);
    test_directory.write(
        "matrix.yaml",
        "fingerprints: fingerprints.json\ntargets: [{name: a, fixture: []}]",
    );

    for (line, input, expected_error) in [
        (
            "test bad.yaml --junit bad.yaml -- FIXTURE",
            "bad.yaml",
            "bad.yaml",
        ),
        (
            "test bad.yaml rows.yaml --table rows.csv -- FIXTURE",
            "rows.csv",
            "would overwrite",
        ),
        (
            "test rows.yaml --table rows.csv -- FIXTURE",
            "rows.csv",
            "would overwrite",
        ),
        (
            "test --json good.yaml rows.yaml -- FIXTURE",
            "good.yaml",
            "would overwrite",
        ),
        (
            "check --config mcp.json --json ./mcp.json",
            "mcp.json",
            "would overwrite",
        ),
        (
            "check --baseline=known.yaml --markdown known.yaml -- FIXTURE",
            "known.yaml",
            "would overwrite",
        ),
        (
            "check --html server.sh -- sh server.sh",
            "server.sh",
            "would overwrite",
        ),
        (
            "certify matrix.yaml --out .",
            "fingerprints.json",
            "would overwrite",
        ),
        (
            "report run.json --html run.json",
            "run.json",
            "would overwrite",
        ),
        (
            "report run.json bad.yaml --json run.json",
            "run.json",
            "bad.yaml",
        ),
        ("report --json run.json", "run.json", "required"),
    ] {
        let original = test_directory.read(input);
        test_directory.run(line).assert_outcome(2, expected_error);
        assert_eq!(test_directory.read(input), original, "{line}");
    }
}
