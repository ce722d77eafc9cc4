//! Tests of the `check-client` command. The release matrix verifies that each fault fails its
//! checks.

use std::collections::BTreeSet;

use mcproof::load::catalogue::Catalogue;
use mcproof::load::requirements::Role;
use mcproof::report::render::reference;

use crate::catalogue_assertions::{
    assert_checks_are_complete, assert_musts_are_covered, assert_requirements_are_complete,
    get_check_ids,
};
use crate::{NEWEST_LEGACY, TestDirectory};

#[test]
fn requirements_checks_faults_and_reference_page_are_consistent() {
    let catalogue = Catalogue::load_for_role(Role::Client).unwrap();
    let faults = mcproof_fixtures::list_fault_names(mcproof_fixtures::Role::Client).unwrap();
    assert_requirements_are_complete(&catalogue);
    assert_musts_are_covered(&catalogue);
    assert_checks_are_complete(&catalogue, &faults);

    let is_current =
        reference::render_page(&catalogue) == include_str!("../../../docs/client-checks.md");
    assert!(
        is_current,
        "run `cargo run -- list --side client --markdown > docs/client-checks.md`"
    );
}

#[test]
fn every_check_passes_in_some_cell_of_the_fixture_client() {
    let directory = TestDirectory::new();
    let mut never_passed_ids: BTreeSet<_> = Catalogue::load_for_role(Role::Client)
        .unwrap()
        .entries
        .keys()
        .cloned()
        .collect();
    for flags in [
        "--revision 2025-11-25 --revision 2026-07-28 --transport stdio --transport streamable-http",
        "--revision 2025-03-26 --transport sse",
    ] {
        directory
            .run(&format!(
                "check-client --strict --json report.json {flags} -- FIXTURE-client"
            ))
            .assert_outcome(0, "PASSED");
        assert_eq!(get_check_ids(&directory, "blocked"), BTreeSet::new());
        never_passed_ids = &never_passed_ids - &get_check_ids(&directory, "passed");
    }
    assert_eq!(never_passed_ids, BTreeSet::new());
}

#[test]
fn crash_fails_one_check_and_the_others_run_in_a_new_invocation() {
    let directory = TestDirectory::new();
    let selection =
        "--only 'client-framing/*' --only 'client-tolerance/*' --only 'client-pagination/*'";
    let client = "FIXTURE-client --fault limits-lines {server}";
    directory
        .run(&format!(
            "check-client {NEWEST_LEGACY} {selection} --strict --json report.json -- {client}"
        ))
        .assert_outcome(1, "saying: cannot handle a message");

    assert_eq!(
        get_check_ids(&directory, "failed"),
        BTreeSet::from(["client-framing/large-message".into()])
    );
    assert_eq!(get_check_ids(&directory, "blocked"), BTreeSet::new());
    assert!(get_check_ids(&directory, "passed").contains("client-pagination/passes-an-empty-page"));
}

#[test]
fn failure_shows_a_rerun_command_and_can_be_baselined() {
    let directory = TestDirectory::new();
    let run_with_flags = |flags: &str| {
        let selection = "--only 'client-pagination/*cursor*' --env API_TOKEN=hunter2-hunter2";
        directory.run(&format!(
            "check-client {NEWEST_LEGACY} {selection} {flags} -- FIXTURE-client --fault \
             trims-the-cursor"
        ))
    };

    let rerun_command = "mcproof check-client --only client-pagination/cursor-is-unchanged \
                         --revision 2025-11-25 --transport streamable-http --env API_TOKEN -- ";
    assert!(
        !run_with_flags("")
            .assert_outcome(1, rerun_command)
            .text
            .contains("hunter2")
    );
    run_with_flags("--baseline known.yaml --update-baseline").assert_outcome(0, "2 known failures");
}

#[test]
fn declined_revision_fails_only_if_explicitly_requested() {
    let directory = TestDirectory::new();
    let arguments = "--only client-ping/is-answered --transport sse -- FIXTURE-client --fault \
                     asks-for-the-oldest";
    directory
        .run(&format!("check-client {arguments}"))
        .assert_outcome(0, "2025-11-25 sse: declined");
    directory
        .run(&format!("check-client {NEWEST_LEGACY} {arguments}"))
        .assert_outcome(1, "client-lifecycle/requested-revision");
}

#[test]
fn client_that_never_connects_is_inconclusive() {
    let directory = TestDirectory::new();
    directory
        .run(&format!(
            "check-client {NEWEST_LEGACY} -- FIXTURE-client --list-faults"
        ))
        .assert_outcome(3, "never connected");
    directory
        .run(&format!("check-client {NEWEST_LEGACY} -- no-such-program"))
        .assert_outcome(3, "could not be started");
    directory
        .run("check-client --transport sse -- client {server}")
        .assert_outcome(2, "{server} has no meaning on sse");
    directory
        .run("check-client --transport sse --revision 2026-07-28 -- client")
        .assert_outcome(2, "does not exist");
}

#[cfg(unix)]
#[test]
fn unknown_scenario_blocks_its_checks_and_config_file_has_the_server_url() {
    let directory = TestDirectory::new();
    let script = r#"[ "$MCP_CONFORMANCE_SCENARIO" = tools_call ] || { echo "Unknown scenario" >&2; exit 1; }
        exec "$1" "$2" "$(sed 's/.*"url":"\([^"]*\)".*/\1/' "$3")""#;
    directory.write("official.sh", script);

    let flags = "--transport streamable-http --json report.json";
    let output = directory.run(&format!(
        "check-client {NEWEST_LEGACY} {flags} -- sh official.sh FIXTURE-client {{config}}"
    ));

    assert_eq!(
        get_check_ids(&directory, "failed"),
        BTreeSet::new(),
        "{}",
        output.text
    );
    assert!(get_check_ids(&directory, "passed").contains("client-ping/is-answered"));
    let blocked = directory.read_results("blocked");
    assert!(!blocked.is_empty());
    assert!(blocked.iter().all(|result| {
        result["message"]
            .as_str()
            .unwrap()
            .contains("Unknown scenario")
    }));
}
