//! Which recorded values `record` keeps, and which it replaces with environment variables.

use serde_json::{Value, json};

use crate::{NEWEST_LEGACY, PROGRAM, TestDirectory};

/// Records one call of the fixture's `echo` for each element of `calls`. Returns the recorded test.
fn record_calls(directory: &TestDirectory, calls: &[Value]) -> String {
    let steps: Vec<_> = calls
        .iter()
        .map(|arguments| json!({"call": "echo", "arguments": arguments}))
        .collect();
    let target = format!("{NEWEST_LEGACY} -- '{PROGRAM}' record -- FIXTURE");
    directory
        .run_test(&json!({"steps": steps}).to_string(), &target)
        .assert_outcome(0, "1 passed");
    directory.read("recorded.yaml")
}

#[test]
fn ordinary_data_under_an_ambiguous_name_is_kept_with_its_results() {
    let directory = TestDirectory::new();
    let calls = ["customer-1", "customer-2"]
        .map(|key| json!({"key": key, "text": json!({"key": key}).to_string()}));
    let recording = record_calls(&directory, &calls);

    assert!(
        !recording.contains("${env.") && !recording.contains("$type"),
        "{recording}"
    );
    for key in ["customer-1", "customer-2"] {
        // Twice in the arguments, and once in the result.
        assert_eq!(recording.matches(key).count(), 3, "{recording}");
    }
    directory
        .run("test recorded.yaml -- FIXTURE")
        .assert_outcome(0, "1 passed");
}

#[test]
fn different_secrets_get_different_variables_and_are_never_written() {
    let directory = TestDirectory::new();
    let calls = [
        json!({"text": "a", "password": "first-value"}),
        json!({"text": "b", "password": "second-value"}),
        json!({"text": "c", "password": "first-value"}),
        json!({"text": "first-value and second-value"}),
        json!({"text": "d", "key": "sk-live-x7Kq2mZp9Lw4", "passphrase": 918273645}),
    ];
    let recording = record_calls(&directory, &calls);

    for secret in ["first-value", "second-value", "x7Kq2mZp9Lw4", "918273645"] {
        assert!(!recording.contains(secret), "{recording}");
    }
    assert_eq!(
        recording.matches("${env.PASSWORD}").count(),
        2,
        "{recording}"
    );
    assert_eq!(
        recording.matches("${env.PASSWORD_2}").count(),
        1,
        "{recording}"
    );
    assert!(
        recording.contains("${env.TEXT_SECRET} and ${env.TEXT_SECRET_2}"),
        "{recording}"
    );
    assert!(
        recording
            .contains("set: KEY, PASSPHRASE, PASSWORD, PASSWORD_2, TEXT_SECRET, TEXT_SECRET_2"),
        "{recording}"
    );
}
