//! Shards and saved runs: a merge equals an unsharded run, and rejects an incomplete or
//! inconsistent set.

use serde_json::Value;

use crate::{NEWEST_LEGACY, TestDirectory};

const REPORT_FILES: [&str; 4] = [
    "report.json",
    "junit.xml",
    "report.html",
    "fingerprints.json",
];
/// Five jobs. Among them are a run with a note, a selection of checks, and a startup failure.
const MATRIX: &str = "fingerprints: expected.json
targets:
  - {name: good, fixture: [], revisions: [2025-06-18, 2025-11-25], only: [jsonrpc/unknown-method]}
  - {name: whole, fixture: [], revisions: [2025-11-25], transports: [stdio]}
  - {name: broken, fixture: [--fault, exits-at-start], transports: [stdio], expect: exit-before-initialization}
";

fn create_recorded_matrix() -> TestDirectory {
    let test_directory = TestDirectory::new();
    test_directory.write("matrix.yaml", MATRIX);
    test_directory
        .run("certify matrix.yaml --update-fingerprints")
        .assert_outcome(0, "PASSED");
    test_directory
}

/// Runs every shard, and returns the paths of their reports in reverse order, as arguments for
/// `report`.
fn run_shards(test_directory: &TestDirectory, count: usize, flags: &str) -> String {
    let mut report_paths = String::new();
    for index in (1..=count).rev() {
        let run = test_directory.run(&format!(
            "certify matrix.yaml {flags} --shard {index}/{count} --out {index}of{count}"
        ));
        assert!(run.exit_code < 2, "{}", run.text);
        report_paths += &format!("{index}of{count}/report.json ");
    }
    report_paths
}

#[track_caller]
fn assert_merges_to_one_run(
    test_directory: &TestDirectory,
    count: usize,
    flags: &str,
    exit_code: i32,
) {
    test_directory
        .run(&format!("certify matrix.yaml {flags} --out one"))
        .assert_outcome(exit_code, "");
    test_directory
        .run(&format!(
            "report {} --out merged",
            run_shards(test_directory, count, flags)
        ))
        .assert_outcome(exit_code, "");
    test_directory
        .run("report one/report.json --out again")
        .assert_outcome(exit_code, "");

    for directory in ["merged", "again"] {
        for name in REPORT_FILES {
            let path = format!("{directory}/{name}");
            assert!(
                test_directory.read(&path) == test_directory.read(&format!("one/{name}")),
                "{path} differs from the unsharded run"
            );
        }
    }
}

#[test]
fn merged_shards_are_identical_to_an_unsharded_run_even_if_some_are_empty() {
    let test_directory = create_recorded_matrix();
    assert_merges_to_one_run(&test_directory, 2, "", 0);
    assert_merges_to_one_run(&test_directory, 4, "--target good", 0);
    test_directory
        .run("certify matrix.yaml --shard 6/6")
        .assert_outcome(0, "EMPTY");
}

#[test]
fn a_changed_or_missing_cell_fails_the_merge() {
    let test_directory = create_recorded_matrix();
    test_directory.write(
        "expected.json",
        test_directory
            .read("expected.json")
            .replace("\"broken\"", "\"gone\""),
    );
    assert_merges_to_one_run(&test_directory, 3, "", 1);
    assert!(
        test_directory
            .read("merged/report.json")
            .contains("this recorded cell to run")
    );
}

#[test]
fn shards_are_balanced_by_estimated_cost() {
    let test_directory = create_recorded_matrix();
    test_directory
        .run("certify matrix.yaml --shard 1/2 --json report.json")
        .assert_outcome(0, "");
    let has_passing_target = |target: &str| {
        test_directory
            .read_results("passed")
            .iter()
            .any(|result| result["target"] == target)
    };
    assert!(has_passing_target("whole") && !has_passing_target("good"));
}

#[test]
fn a_merge_error_names_the_missing_duplicate_or_mismatched_shard() {
    let test_directory = create_recorded_matrix();
    run_shards(&test_directory, 3, "");
    test_directory
        .run("certify matrix.yaml --shard 2/2 --out other-count")
        .assert_outcome(0, "");
    test_directory
        .run("certify matrix.yaml --shard 2/3 --target good --out other-matrix")
        .assert_outcome(0, "");

    let second_shard = test_directory.read("2of3/report.json");
    let mut other_version: Value = serde_json::from_str(&second_shard).unwrap();
    other_version["shard"]["version"] = "0.0.1".into();
    test_directory.write("old.json", other_version.to_string());
    test_directory.write("empty.json", "");
    test_directory.write("cut.json", &second_shard[..second_shard.len() / 2]);
    test_directory.write(
        "newer.json",
        second_shard.replacen("\"format\": 1", "\"format\": 2", 1),
    );
    let mut without_results: Value = serde_json::from_str(&second_shard).unwrap();
    without_results["results"] = Value::Array(Vec::new());
    test_directory.write("thinned.json", without_results.to_string());

    for (file, expected_error) in [
        ("", "shard 2/3 is missing"),
        (
            "3of3/report.json",
            "3of3/report.json is shard 3/3, and so is",
        ),
        (
            "other-count/report.json",
            "other-count/report.json is shard 2/2, but",
        ),
        (
            "other-matrix/report.json",
            "other-matrix/report.json is shard 2/3 of another matrix",
        ),
        ("old.json", "old.json is shard 2/3 from mcproof 0.0.1"),
        ("empty.json", "empty.json: it is empty"),
        ("cut.json", "cut.json: it is truncated"),
        ("newer.json", "reads format 1, not 2"),
        (
            "thinned.json",
            "thinned.json: it has 0 entries in `results`",
        ),
        ("expected.json", "a saved run is what --json writes"),
    ] {
        test_directory.write(
            "page.html",
            "<!doctype html><title>Passed: a · mcproof</title>",
        );
        test_directory
            .run(&format!(
                "report {file} 1of3/report.json 3of3/report.json --html page.html"
            ))
            .assert_outcome(2, expected_error);
        assert_eq!(test_directory.read("page.html"), "");
    }

    for invalid_shard in ["0/2", "3/2", "2", "1/0", "1/9999"] {
        test_directory
            .run(&format!("certify --shard {invalid_shard}"))
            .assert_outcome(2, "I/N");
    }
}

#[test]
fn separate_runs_pass_together_only_if_each_did() {
    let test_directory = TestDirectory::new();
    let check = format!("check {NEWEST_LEGACY} --only ping/is-answered --json");
    test_directory
        .run(&format!("{check} good.json -- FIXTURE"))
        .assert_outcome(0, "");
    test_directory
        .run(&format!(
            "{check} bad.json -- FIXTURE --fault ping-is-unknown"
        ))
        .assert_outcome(1, "");
    test_directory
        .run(&format!(
            "{check} dead.json -- FIXTURE --fault exits-at-start"
        ))
        .assert_outcome(3, "");
    test_directory.write("copy.json", test_directory.read("good.json"));

    test_directory
        .run("report good.json copy.json --json -")
        .assert_outcome(0, "(copy.json)");
    test_directory
        .run("report good.json good.json")
        .assert_outcome(2, "named twice");
    test_directory
        .run("report good.json bad.json")
        .assert_outcome(1, "FAILED ping/is-answered");
    test_directory
        .run("report dead.json")
        .assert_outcome(3, "DATABASE_URL");
    test_directory
        .run("report good.json dead.json --json good.json")
        .assert_outcome(3, "dead.json was inconclusive");
    test_directory
        .run("report good.json")
        .assert_outcome(3, "INCONCLUSIVE");
}

#[test]
fn an_edited_run_is_sanitized_again() {
    let test_directory = TestDirectory::new();
    test_directory
        .run(&format!(
            "check {NEWEST_LEGACY} --only ping/is-answered --json run.json -- FIXTURE"
        ))
        .assert_outcome(0, "");
    let edited = test_directory
        .read("run.json")
        .replace("is-answered", "\\u001b[2J")
        .replace("\"passed\"", "\"failed\"");
    test_directory.write("run.json", format!("\u{feff}{edited}"));
    assert!(
        !test_directory
            .run("report run.json")
            .assert_outcome(1, "FAILED ping/\\u{1b}[2J")
            .text
            .contains('\u{1b}')
    );
}
