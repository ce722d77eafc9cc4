//! `mcproof init` and `mcproof record`: the tests that they write must pass, and contain no secret.

use crate::TestDirectory;

#[test]
fn init_writes_a_passing_suite_that_skips_tools_with_side_effects() {
    let directory = TestDirectory::new();
    let http_server = crate::HttpFixture::start("");
    directory
        .run(&format!("init {}", http_server.url))
        .assert_outcome(0, "Wrote mcp-tests.yaml");
    let generated = directory.read("mcp-tests.yaml");
    assert!(
        generated.contains("id: call/save-note\n    skip: \"the tool is not marked read-only"),
        "{generated}"
    );
    directory
        .run(&format!(
            "test mcp-tests.yaml --json report.json {}",
            http_server.url
        ))
        .assert_outcome(0, "PASSED");
    let passed = directory.get_check_ids("passed");
    for id in [
        "call/add",
        "needs-arguments/echo",
        "read/fixture-note",
        "prompt/review",
    ] {
        assert!(passed.contains(&id.to_string()), "{id}");
    }
    directory
        .run_test(
            "steps: [{read: 'fixture://note', expect: {text: {$not: example}}}]",
            &http_server.url,
        )
        .assert_outcome(0, "1 passed");
    directory
        .run("init -- FIXTURE")
        .assert_outcome(2, "--force");
    directory
        .run("init --out other.yaml -- no-such-program")
        .assert_outcome(3, "no-such-program");
    assert!(!directory.path("other.yaml").exists());
}

#[test]
fn a_recording_from_either_era_replays_without_its_secrets() {
    let host = "
answers: {elicitation: {action: accept, content: {name: Ada}}, roots: ['file:///work']}
steps:
  - {call: echo, arguments: {text: 'costs $${price}'}}
  - {call: echo, arguments: {text: 'said hunter2-hunter2'}}
  - {call: echo, arguments: {text: hi, password: hunter2-hunter2}}
  - {call: echo, arguments: {text: '${env.TOKEN}'}}
  - {call: ask-name, expect: {json: {content: {name: Ada}}}}
  - call: ask-roots
  - {call: nothing, expect: {error: {}}}
  - call: media
  - read: fixture://note
  - prompt: greeting";
    let directory = TestDirectory::new();
    for (revision, file) in [
        ("2025-11-25", "recorded.yaml"),
        ("2026-07-28", "recorded-2.yaml"),
    ] {
        let target = format!(
            "--revision {revision} --env TOKEN -- '{}' record -- FIXTURE",
            crate::PROGRAM
        );
        directory
            .run_test(host, &target)
            .assert_outcome(0, "1 passed");
        let recorded = directory.read(file);
        assert!(
            !recorded.contains("hunter2") && !recorded.contains("fixture-access-token"),
            "{recorded}"
        );
        assert!(
            recorded.contains("set: PASSWORD, TEXT_SECRET, TEXT_SECRET_2")
                && recorded.matches("\n  - ").count() == 10,
            "{recorded}"
        );
        let server = mcproof::Server::command(crate::PROGRAM, ["fixture"])
            .env("PASSWORD", "a")
            .env("TEXT_SECRET", "b");
        let server = server.env("TEXT_SECRET_2", "c");
        server.test(directory.path(file)).unwrap().assert_passed();
        directory.write(file, recorded.replacen("Ada", "Bob", 1));
        assert_eq!(
            server
                .test(directory.path(file))
                .unwrap()
                .count_results()
                .failed,
            1
        );
    }
}
