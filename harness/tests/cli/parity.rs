//! `mcproof parity`.

use crate::{HttpFixture, TestDirectory};

const CALLS: &str = "
- {id: echo, steps: [{call: echo, arguments: {text: a}, expect: {text: not compared}}, {read: 'fixture://note'}]}
- {id: add, steps: [{call: add, arguments: {a: 1, b: 2}}]}";

#[test]
fn two_eras_and_two_transports_of_one_server_agree() {
    let test_directory = TestDirectory::new();
    let fixture = HttpFixture::start("");
    test_directory.write("t.yaml", CALLS);
    test_directory
        .run("parity t.yaml --against-revision 2025-11-25 -- FIXTURE")
        .assert_outcome(0, "PASSED: 2 passed");
    test_directory
        .run(&format!(
            "parity t.yaml --against {} -- FIXTURE",
            fixture.url
        ))
        .assert_outcome(0, "PASSED: 2 passed");
    test_directory
        .run("parity t.yaml -- FIXTURE")
        .assert_outcome(2, "--against");
    test_directory
        .run("parity t.yaml --against no-such-program -- FIXTURE")
        .assert_outcome(3, "no-such-program");
}

#[test]
fn a_difference_is_shown_by_its_path_unless_it_is_ignored() {
    let test_directory = TestDirectory::new();
    test_directory.write("t.yaml", CALLS);
    let older = "--against \"FIXTURE --revision 2025-03-26\" -- FIXTURE";
    test_directory
        .run(&format!("parity t.yaml --json report.json {older}"))
        .assert_outcome(1, "t.yaml:3:21: result.structuredContent");
    assert_eq!(test_directory.get_check_ids("failed"), ["add"]);
    test_directory
        .run(&format!(
            "parity t.yaml --ignore /result/structuredContent {older}"
        ))
        .assert_outcome(0, "2 passed");
}
