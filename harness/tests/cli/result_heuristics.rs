//! Tests the advice checks on the content of tool results, and the text of findings about invalid
//! arguments.

use crate::{NEWEST_LEGACY, TestDirectory};

const REPORT_FLAGS: &str =
    "--strict --json report.json --html report.html --junit junit.xml --markdown report.md";

fn run_check(directory: &TestDirectory, check_id: &str, target: &str) -> crate::CommandOutput {
    directory.run(&format!(
        "check {NEWEST_LEGACY} --only {check_id} {REPORT_FLAGS} {target}"
    ))
}

#[track_caller]
fn assert_not_shown(directory: &TestDirectory, run: &crate::CommandOutput, secret: &str) {
    assert!(!run.text.contains(secret), "{}", run.text);
    for file in ["report.json", "report.html", "junit.xml", "report.md"] {
        assert!(!directory.read(file).contains(secret), "{file}");
    }
}

#[test]
fn each_fault_is_a_finding_about_its_tool() {
    for (fault, check_id, tool_name, observed) in [
        (
            "failure-is-a-success-flag",
            "tools/failure-sets-is-error",
            "fail",
            "\"success\": false",
        ),
        (
            "failure-is-an-http-body",
            "tools/failure-sets-is-error",
            "fail",
            "400",
        ),
        (
            "failure-is-plain-text",
            "tools/failure-sets-is-error",
            "fail",
            "Database error",
        ),
        (
            "json-text-has-nan",
            "content/json-numbers-are-finite",
            "forecast",
            "NaN",
        ),
    ] {
        let directory = TestDirectory::new();
        run_check(&directory, check_id, &format!("-- FIXTURE --fault {fault}"))
            .assert_outcome(1, check_id);
        let finding = &directory.read_results("failed")[0]["failure"]["findings"][0];
        assert_eq!(finding["subject"], tool_name);
        assert!(
            finding["observed"].as_str().unwrap().contains(observed),
            "{finding}"
        );
    }
}

#[test]
fn a_token_in_a_result_is_a_finding_and_is_in_no_report() {
    let directory = TestDirectory::new();
    let run = run_check(
        &directory,
        "content/no-credentials",
        "-- FIXTURE --fault result-has-an-api-token",
    );
    assert_not_shown(
        &directory,
        &run.assert_outcome(1, "a GitHub token"),
        "q7Zk2LmP",
    );

    let fixture = crate::HttpFixture::start("--fault result-has-the-given-token");
    let target = format!(
        "--header 'Authorization: Bearer ${{TOKEN}}' {}",
        fixture.url
    );
    let run = run_check(&directory, "content/no-credentials", &target);
    assert_not_shown(
        &directory,
        &run.assert_outcome(1, "that the server was given"),
        "fixture-access-token",
    );
}

#[test]
fn an_echo_of_an_argument_is_no_finding() {
    let token = format!("ghp_{}", "q7Zk2LmP9wXc4RtB8nVd1HsJ6yGf3KaU5eTo");
    for (check_id, text) in [
        (
            "tools/failure-sets-is-error",
            r#"{"success": false, "error": "mine"}"#,
        ),
        ("content/json-numbers-are-finite", "[NaN]"),
        ("content/no-credentials", &token),
    ] {
        let directory = TestDirectory::new();
        directory.write(
            "hints.yaml",
            format!("tools:\n  echo:\n    arguments:\n      text: '{text}'\n"),
        );
        run_check(&directory, check_id, "--hints hints.yaml -- FIXTURE").assert_outcome(0, "");
        assert_eq!(directory.read_results("passed").len(), 1, "{check_id}");
    }
}

#[cfg(unix)]
#[test]
fn a_password_in_an_argument_is_a_credential_and_a_project_key_is_not() {
    use crate::file_safety::{ScriptedServer, create_tool};

    for (arguments, exit_code) in [
        ("--dsn postgres://app:correct-horse-battery@db/app", 1),
        ("--api-key=correct-horse-battery", 1),
        ("--project-key correct-horse-battery", 0),
    ] {
        let handler = r#"case $line in *'"tools/call"'*) result="{\"content\":[{\"type\":\"text\",\"text\":\"$*\"}]}" ;; esac"#;
        let server = ScriptedServer::new(
            &[create_tool("get_config", serde_json::json!({}), &[])],
            handler,
        );
        let directory = TestDirectory::new();
        let flags = format!(
            "{} {} {arguments}",
            crate::file_safety::SKIPPED_CHECKS,
            server.get_command()
        );
        let run =
            run_check(&directory, "content/no-credentials", &flags).assert_outcome(exit_code, "");
        assert_not_shown(&directory, &run, "correct-horse");
    }
}

#[test]
fn a_finding_about_an_invalid_call_names_the_invalid_argument() {
    for (fault, check_id, expected) in [
        (
            "ignores-missing-argument",
            "tools/missing-argument",
            "is a required property",
        ),
        (
            "ignores-enums",
            "tools/argument-outside-enum",
            "the invalid argument `units`",
        ),
    ] {
        let directory = TestDirectory::new();
        run_check(&directory, check_id, &format!("-- FIXTURE --fault {fault}"))
            .assert_outcome(1, expected);
    }
}
