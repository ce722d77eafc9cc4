//! The fixture and the host that the scenarios of the official MCP conformance runner use.
//! `matrices/official.yaml` runs the runner itself.

use super::{HttpFixture, TestDirectory};

#[test]
fn the_fixture_conforms_with_the_official_feature_enabled() {
    TestDirectory::new()
        .run(
            "check --strict --revision=2025-11-25 --revision=2026-07-28 -- FIXTURE --with official",
        )
        .assert_outcome(0, "");
}

#[test]
fn the_host_reaches_a_server_of_either_era_through_the_gateway() {
    for (host, server, expose) in [
        ("2025-11-25", "2026-07-28", "direct"),
        ("2026-07-28", "2025-11-25", "meta"),
    ] {
        let fixture = HttpFixture::start(&format!("--revision {server}"));
        let test_directory = TestDirectory::new();
        test_directory
            .run(&format!(
                "official-host --revision {host} --expose {expose} {}",
                fixture.url
            ))
            .assert_outcome(0, "");

        // The host calls every tool, and one of them replaces the note.
        let test = "id: t\nsteps:\n  - request: resources/read\n    params: {uri: 'fixture://note'}\n    \
            expect: {result: {contents: [{text: {$not: Nothing yet.}}]}}\n";
        test_directory.write("t.yaml", test);
        test_directory
            .run(&format!("test t.yaml --revision {server} {}", fixture.url))
            .assert_outcome(0, "1 passed");
    }
}

#[test]
fn the_host_fails_when_the_gateway_cannot_use_the_server() {
    let fixture = HttpFixture::start("");
    let line = format!(
        "official-host --revision 2025-11-25 --expose meta {}/missing",
        fixture.url
    );
    TestDirectory::new().run(&line).assert_outcome(2, "404");
}
