//! Tests that the requirements, the checks, the fixture's faults and the reference page are
//! consistent.

use std::collections::BTreeSet;

use mcproof::load::catalogue::Catalogue;
use mcproof::report::render::reference;

use crate::catalogue_assertions::{
    assert_checks_are_complete, assert_musts_are_covered, assert_requirements_are_complete,
};
use crate::{HttpFixture, TestDirectory};

#[test]
fn each_requirement_has_checks_or_a_reason_for_none() {
    assert_requirements_are_complete(&Catalogue::load_for_servers().unwrap());
}

#[test]
fn at_least_90_percent_of_observable_musts_are_checked_in_each_revision() {
    let catalogue = Catalogue::load_for_servers().unwrap();
    assert!(catalogue.entries.len() >= 220);
    assert_musts_are_covered(&catalogue);
}

#[test]
fn each_check_has_a_fault_and_each_fault_and_rule_is_used() {
    let catalogue = Catalogue::load_for_servers().unwrap();

    // These faults test the harness itself and `fuzz`, so no check refers to them.
    let harness_faults = concat!(
        include_str!("../../../fixtures/faults/harness.yaml"),
        include_str!("../../../fixtures/faults/fuzz.yaml"),
        include_str!("../../../fixtures/faults/growth.yaml"),
    );
    let mut faults = mcproof_fixtures::list_fault_names(mcproof_fixtures::Role::Server).unwrap();
    faults.retain(|name| !harness_faults.contains(&format!("\n{name}:")));
    assert_checks_are_complete(&catalogue, &faults);

    let defined_rules: BTreeSet<_> = mcproof::evaluate::server::rules::iter_rule_names().collect();
    let used_rules: BTreeSet<_> = catalogue
        .entries
        .values()
        .filter_map(|entry| entry.check.rule.as_deref())
        .collect();
    assert_eq!(used_rules, defined_rules);
}

#[test]
fn every_check_passes_in_some_configuration_of_the_fixture() {
    let directory = TestDirectory::new();
    let plain = HttpFixture::start("");
    let authenticated = HttpFixture::start("--with auth --with streams");
    let stateless = HttpFixture::start("--revision 2026-07-28");
    let extended = HttpFixture::start("--with extensions");
    let web = HttpFixture::start("--with auth --with compression --with cors");

    directory.write(
        "other.yaml",
        "{format: 1, id: other, name: Other, version: '1', rules: \
         [{when: {name-over: 64}, effect: dropped, reason: Drops it., evidence: run}]}",
    );

    let mut never_passed_ids: BTreeSet<_> = Catalogue::load_for_servers()
        .unwrap()
        .entries
        .keys()
        .cloned()
        .collect();
    for target in [
        "-- FIXTURE --with slow".into(),
        format!("--revision 2026-07-28 {}", extended.url),
        "--revision 2026-07-28 -- FIXTURE --revision 2026-07-28".into(),
        "--revision 2025-11-25 -- FIXTURE --fault offers-less".into(),
        "--revision 2025-11-25 --only 'shutdown/last-*' -- FIXTURE --fault returns-16-mib".into(),
        format!(
            "--revision 2025-11-25 --transport sse {}",
            plain.url.replace("/mcp", "/sse")
        ),
        format!(
            "--header 'Authorization: Bearer ${{TOKEN}}' {}",
            authenticated.url
        ),
        format!(
            "--header 'Authorization: Bearer ${{TOKEN}}' --only 'sessions/*' --only 'http/co*' {}",
            web.url
        ),
        // Some hosts cannot use a server that is only stateless.
        format!("--skip host/unsupported-protocol {}", stateless.url),
        "--only 'host/*' --host gemini-api-parameters --host-profile other.yaml -- FIXTURE".into(),
    ] {
        directory
            .run(&format!("check --strict --json report.json {target}"))
            .assert_outcome(0, "PASSED");
        for result in directory.read_results("passed") {
            never_passed_ids.remove(result["check"].as_str().unwrap());
        }
    }
    assert_eq!(never_passed_ids, BTreeSet::new());
}

#[test]
fn the_reference_page_is_current() {
    let page = reference::render_page(&Catalogue::load_for_servers().unwrap());
    assert!(
        page == include_str!("../../../docs/checks.md"),
        "run `cargo run -- list --markdown > docs/checks.md`"
    );
}

#[test]
fn list_and_explain_describe_the_catalogue() {
    let directory = TestDirectory::new();
    directory
        .run("list 'ping/*'")
        .assert_outcome(0, "Observable MUSTs checked");
    directory
        .run("explain ping/is-anwsered")
        .assert_outcome(2, "did you mean `ping/is-answered`?");
    insta::assert_snapshot!(
        directory
            .run("explain resources/unknown-uri")
            .assert_outcome(0, "")
            .text
    );
}
