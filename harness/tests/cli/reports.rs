//! Tests the content of each report format, including escaping and the redaction of secrets.

use crate::{HttpFixture, NEWEST_LEGACY, TestDirectory};

const ALL_REPORTS: &str =
    "--json report.json --junit junit.xml --html report.html --markdown report.md";
const REPORT_FILES: [&str; 4] = ["report.json", "junit.xml", "report.html", "report.md"];

/// Replaces request ids and the total number of checks, which change whenever a check is added.
fn mask_unstable_values(text: &str) -> String {
    let request_id = regex::Regex::new(r#"(id(\\?"|&quot;):)1\d{3}"#).unwrap();
    let check_count = regex::Regex::new(r"of \d+ checks").unwrap();

    let text = request_id.replace_all(text, "${1}ID");
    check_count.replace_all(&text, "of N checks").into_owned()
}

#[test]
fn a_failure_in_each_rendering() {
    let directory = TestDirectory::new();
    let server = serde_json::json!({
        "command": crate::PROGRAM,
        "args": ["fixture", "--fault", "unknown-prompt-is-empty"],
    });
    directory.write(
        "servers.json",
        serde_json::json!({"mcpServers": {"demo": server}}).to_string(),
    );

    let selection = "--only 'prompts/unknown-*' --only ping/is-answered";
    let run = directory.run(&format!(
        "check {NEWEST_LEGACY} --strict {selection} {ALL_REPORTS} --config servers.json"
    ));

    insta::assert_snapshot!(
        "terminal",
        mask_unstable_values(&run.assert_outcome(1, "FAILED").text)
    );
    // The HTML report has no snapshot, because `.ci/browser` tests it.
    for file_name in ["report.json", "junit.xml", "report.md"] {
        insta::assert_snapshot!(file_name, mask_unstable_values(&directory.read(file_name)));
    }
}

#[test]
fn a_broken_start_on_the_terminal() {
    insta::assert_snapshot!(
        TestDirectory::new()
            .run("check -- FIXTURE --fault exits-at-start")
            .assert_outcome(3, "")
            .text
            .replace("exit code", "exit status")
    );
}

#[test]
fn one_defect_in_several_revisions_shows_once() {
    let run = TestDirectory::new()
        .run("check -- FIXTURE --fault prompt-has-system-role")
        .assert_outcome(1, "stdio: 2024-11-05, 2025-03-26");
    assert_eq!(run.text.matches("FAILED prompts/message-role").count(), 1);
}

#[test]
fn junit_has_one_case_for_each_result() {
    let directory = TestDirectory::new();
    directory
        .run(&format!(
            "check {ALL_REPORTS} -- FIXTURE --fault ping-is-unknown"
        ))
        .assert_outcome(1, "FAILED");

    let xml = directory.read("junit.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let count_elements = |tag: &str| {
        document
            .descendants()
            .filter(|node| node.has_tag_name(tag))
            .count()
    };
    let [passed, failed, blocked, not_applicable] =
        ["passed", "failed", "blocked", "not-applicable"]
            .map(|outcome| directory.read_results(outcome).len());

    assert_eq!(
        count_elements("testcase"),
        passed + failed + blocked + not_applicable
    );
    assert_eq!(count_elements("failure"), failed);
    assert_eq!(count_elements("skipped"), blocked + not_applicable);
}

#[test]
fn report_on_stdout_is_the_only_output_there() {
    let output = std::process::Command::new(crate::PROGRAM)
        .args([
            "check",
            NEWEST_LEGACY,
            "--json",
            "-",
            "--",
            crate::PROGRAM,
            "fixture",
        ])
        .output()
        .unwrap();
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["format"],
        1
    );
}

#[test]
fn server_text_is_escaped_in_every_report() {
    let directory = TestDirectory::new();
    let run = directory
        .run(&format!(
            "check {NEWEST_LEGACY} {ALL_REPORTS} -- FIXTURE --fault talks-to-the-terminal"
        ))
        .assert_outcome(1, "\\u{1b}[2J");

    for text in REPORT_FILES
        .map(|name| directory.read(name))
        .iter()
        .chain([&run.text])
    {
        assert!(!text.contains(['\u{1b}', '\u{7}', '\u{202e}', '\u{fffe}']));
    }
    assert_eq!(
        directory.read("report.html").matches("<script").count(),
        2,
        "the page has its data and its own script"
    );
    roxmltree::Document::parse(&directory.read("junit.xml")).unwrap();
}

#[test]
fn secrets_are_redacted_in_every_report() {
    let directory = TestDirectory::new();
    let fixture = HttpFixture::start("--with auth --fault quotes-the-token");

    for (target, secret, expected_text) in [
        (
            format!(
                "--header 'Authorization: Bearer ${{TOKEN}}' {}",
                fixture.url
            ),
            "fixture-access-token",
            "[redacted]",
        ),
        (
            format!(
                "--header 'Authorization: Bearer fixture-access-token' {}",
                fixture.url
            ),
            "fixture-access-token",
            "Authorization: Bearer ${TOKEN}",
        ),
        (
            "--env API_KEY=v1.4.2 -- FIXTURE --fault prints-a-banner".into(),
            "v1.4.2",
            "my-server [redacted]",
        ),
    ] {
        let run = directory
            .run(&format!("check {NEWEST_LEGACY} {ALL_REPORTS} {target}"))
            .assert_outcome(1, expected_text);
        assert!(!run.text.contains(secret), "{target}");
        for file_name in REPORT_FILES {
            assert!(
                !directory.read(file_name).contains(secret),
                "{target}: {file_name}"
            );
        }
    }
}
