//! Tests which requests the extension suites send to a server.

use crate::{HttpFixture, TestDirectory};

#[test]
fn server_without_extensions_receives_no_extension_requests() {
    let directory = TestDirectory::new();
    let command_line =
        "check --strict --revision 2025-11-25 --revision 2026-07-28 --json report.json";
    directory
        .run(&format!(
            "{command_line} -- FIXTURE --fault exits-on-any-extension"
        ))
        .assert_outcome(0, "PASSED");

    let is_extension_check =
        |result: &serde_json::Value| result["check"].as_str().unwrap().starts_with("ext-");
    assert!(
        directory
            .read_results("not-applicable")
            .iter()
            .any(is_extension_check)
    );
    assert!(
        !directory
            .read_results("passed")
            .iter()
            .chain(&directory.read_results("blocked"))
            .any(is_extension_check)
    );
}

#[test]
fn skipped_suite_sends_no_requests() {
    let fixture = "FIXTURE --with extensions --fault exits-on-any-extension";
    TestDirectory::new()
        .run(&format!(
            "check --strict --revision 2026-07-28 --skip 'ext-*' -- {fixture}"
        ))
        .assert_outcome(0, "PASSED");
}

#[test]
fn extension_suites_add_no_calls_to_tools_that_may_have_side_effects() {
    for (fault, flag) in [
        ("exits-on-any-write", ""),
        ("exits-on-second-write", "--call-tool save-note"),
    ] {
        let fixture = HttpFixture::start(&format!("--with extensions --fault {fault}"));
        TestDirectory::new()
            .run(&format!(
                "check --strict --revision 2026-07-28 {flag} {}",
                fixture.url
            ))
            .assert_outcome(0, "PASSED");
    }
}

#[test]
fn a_slow_task_is_cancelled_and_not_failed() {
    TestDirectory::new()
        .run(
            "check --strict --revision 2026-07-28 --only 'ext-tasks/*' -- FIXTURE --fault \
             tasks-take-long",
        )
        .assert_outcome(0, "had not ended, and were cancelled: bake, ");
}
