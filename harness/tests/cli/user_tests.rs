//! `mcproof test`: steps, assertions, snapshots, selection, and errors in the file.

use serde_json::{Value, json};

use crate::{CommandOutput, HttpFixture, TestDirectory};

impl TestDirectory {
    /// Writes `yaml` to `t.yaml`, and runs `mcproof test` on it with `arguments`.
    pub fn run_test(&self, yaml: &str, arguments: &str) -> CommandOutput {
        self.write("t.yaml", yaml);
        self.run(&format!("test t.yaml --json report.json {arguments}"))
    }

    pub fn get_check_ids(&self, outcome: &str) -> Vec<String> {
        self.read_results(outcome)
            .iter()
            .map(|result| result["check"].as_str().unwrap().into())
            .collect()
    }
}

const MINIMAL_TEST: &str = "steps:
  - call: add
    arguments: {a: 2, b: 3}
    expect:
      result: {structuredContent: {sum: 5}}
";

#[test]
fn a_minimal_test_runs_once_in_the_newest_revision() {
    let directory = TestDirectory::new();
    directory
        .run_test(MINIMAL_TEST, "-- FIXTURE")
        .assert_outcome(0, "PASSED: 1 passed");
    assert_eq!(
        directory.read_results("passed")[0]["revision"],
        "2026-07-28"
    );
    directory
        .run_test(MINIMAL_TEST, "-- FIXTURE --revision 2025-06-18")
        .assert_outcome(0, "accepted 2025-06-18");
    directory
        .run_test(
            MINIMAL_TEST,
            "--revision 2026-07-28 -- FIXTURE --revision 2025-06-18",
        )
        .assert_outcome(1, "requested-revision");
    directory
        .run_test(MINIMAL_TEST, "-- no-such-program")
        .assert_outcome(3, "no-such-program");
}

#[test]
fn a_failure_gives_each_difference_with_its_line() {
    let yaml = MINIMAL_TEST.replace(
        "{sum: 5}}",
        "{sum: '5'},\n        content: [{type: image}]}",
    );
    let run = TestDirectory::new()
        .run_test(&yaml, "-- FIXTURE")
        .assert_outcome(1, "t.yaml:5:36: result.structuredContent.sum");
    run.assert_outcome(1, "t.yaml:6:20: result.content[0].type")
        .assert_outcome(1, "mcproof test --only t --revision 2026-07-28 t.yaml");
}

#[test]
fn each_assertion_passes_and_fails() {
    let pairs = [
        ("{text: {$length: 14}}", "{text: {$length: 3}}"),
        ("{text: {$regex: '^.\"n'}}", "{text: {$regex: '^n'}}"),
        ("{json: {$exact: {n: [1, 2.5]}}}", "{json: {$exact: {}}}"),
        (
            "{json: {n: [1.0, {$min: 2, $max: 3}]}}",
            "{json: {n: ['1', 2.5]}}",
        ),
        (
            "{json: {m: {$absent: true}, n: {$type: array}}}",
            "{json: {n: {$absent: true}}}",
        ),
        (
            "{result: {content: [{text: {$json: {n: {$contains: 1}}}}]}}",
            "{text: {$json: {n: {$contains: 7}}}}",
        ),
        (
            "{json: {$schema: {required: [n]}}}",
            "{json: {$schema: {properties: {n: {items: {type: integer}}}}}}",
        ),
        ("{result: {isError: false}}", "{result: {isError: true}}"),
        ("{error: {$absent: true}}", "{error: {code: -32602}}"),
    ];
    let step = r#"call: echo, arguments: {text: '{"n":[1, 2.5]}'}"#;
    let mut yaml = String::new();
    for (index, (passing_pattern, failing_pattern)) in pairs.into_iter().enumerate() {
        yaml += &format!("- {{id: good{index}, steps: [{{{step}, expect: {passing_pattern}}}]}}\n");
        yaml += &format!("- {{id: bad{index}, steps: [{{{step}, expect: {failing_pattern}}}]}}\n");
    }

    let directory = TestDirectory::new();
    directory
        .run_test(&yaml, "-- FIXTURE")
        .assert_outcome(1, "9 passed, 9 failed");
    assert!(
        directory
            .get_check_ids("passed")
            .iter()
            .all(|id| id.starts_with("good"))
    );
}

#[test]
fn an_error_a_slow_tool_and_a_missed_capture_each_fail() {
    let yaml = "
- {id: error, steps: [{call: fail, expect: {text: {$contains: tool}}}]}
- {id: slow, steps: [{call: wait, arguments: {ms: 60000}, timeout: 50ms}]}
- {id: late, steps: [{call: wait, arguments: {ms: 50}, within: 1ms}]}
- {id: capture, steps: [{call: media, capture: {x: /result/nothing}}]}
- {id: silent, steps: [{await: notifications/message, timeout: 50ms}]}
- {id: expected-error, steps: [{call: nothing, expect: {error: {code: -32602}}}]}";
    let directory = TestDirectory::new();
    directory
        .run_test(yaml, "-- FIXTURE")
        .assert_outcome(1, "a response within 1ms");
    assert_eq!(
        directory.get_check_ids("failed"),
        ["error", "slow", "late", "capture", "silent"]
    );
}

#[test]
fn answers_progress_and_notifications_are_the_same_in_both_eras_and_on_each_transport() {
    let yaml =
        "
applies: {revisions: 2025-06-18..}
answers:
  elicitation: [{action: accept, content: {name: Ada}}, {action: decline}]
  sampling: Hi
  roots: ['file:///work']
steps:
  - {call: ask-name, expect: {json: {content: {name: Ada}}, asked: [{method: elicitation/create}]}}
  - {call: ask-name, expect: {json: {action: decline}}}
  - {call: ask-model, expect: {json: {content: {text: Hi}}}}
  - {call: ask-model, answers: {sampling: Bye}, expect: {json: {content: {text: Bye}}}}
  - {call: ask-roots, expect: {json: {roots: [{uri: 'file:///work'}]}}}
  - {call: count, arguments: {steps: 2}, expect: {progress: [{progress: 1}, {progress: 2}]}}
  - {call: forecast, arguments: {region: Oslo}, capture: {sky: /text}}
  - {prompt: review, arguments: {code: '$${x} ${sky}'}, expect: {text: {$regex: '[$].x. Sunny in Oslo$'}}}
  - subscribe: fixture://note
  - subscribe: tools
  - {call: save-note, arguments: {text: new}}
  - {await: notifications/resources/updated, expect: {params: {uri: 'fixture://note'}}}
  - await: notifications/tools/list_changed
  - {read: 'fixture://note', expect: {text: new}}";
    let directory = TestDirectory::new();
    let http_server = HttpFixture::start("");
    directory
        .run_test(yaml, "--all-revisions -- FIXTURE")
        .assert_outcome(0, "2025-06-18: 1 passed\n2025-03-26: 0 passed");
    directory
        .run_test(yaml, &format!("--all-revisions {}", http_server.url))
        .assert_outcome(0, "2025-06-18: 1 passed")
        .assert_outcome(0, "PASSED: 1 passed\n");
}

#[test]
fn cleanup_runs_after_a_failure_and_continues_after_a_failed_cleanup_step() {
    let yaml = "
- id: fails
  setup: [{call: save-note, arguments: {text: dirty}}]
  steps: [{call: fail}, {call: echo, arguments: {text: x}, capture: {never: /text}}]
  cleanup:
    - {call: echo, arguments: {text: '${never}'}}
    - call: fail
    - {call: save-note, arguments: {text: clean}}
- {id: after, steps: [{read: 'fixture://note', expect: {text: clean}}]}
- {id: apart, connection: own, steps: [{read: 'fixture://note', expect: {text: {$not: clean}}}]}";
    let directory = TestDirectory::new();
    directory
        .run_test(yaml, "-- FIXTURE")
        .assert_outcome(1, "t.yaml:7:7");
    assert_eq!(directory.get_check_ids("passed"), ["after", "apart"]);
}

#[test]
fn cleanup_runs_on_a_new_connection_after_a_crash() {
    let yaml = "steps: [{raw: '{'}]\ncleanup: [{read: 'fixture://note', expect: {text: not this}}]";
    let run = TestDirectory::new()
        .run_test(yaml, "-- FIXTURE --fault exits-on-bad-json")
        .assert_outcome(1, "the server exited");
    run.assert_outcome(1, "t.yaml:2:45: text");
}

#[test]
fn a_variable_with_a_secret_like_name_is_removed_from_the_report() {
    let yaml = "variables: {password: hunter2-hunter2, api_key: '${env.PLAIN}-1'}
steps: [{call: echo, arguments: {text: '${password} ${api_key}'}, expect: {text: other}}]";
    let directory = TestDirectory::new();
    directory.write("t.yaml", yaml);
    let server = mcproof::Server::command(crate::PROGRAM, ["fixture"]).env("PLAIN", "swordfish");
    let report = server.test(directory.path("t.yaml")).unwrap().to_json();
    assert!(
        report.contains("[redacted] [redacted]-1") && !report.contains("hunter2"),
        "{report}"
    );
}

#[cfg(unix)]
#[test]
fn cleanup_runs_after_an_interrupt() {
    let directory = TestDirectory::new();
    let http_server = HttpFixture::start("");
    let build_save_step = |text| format!("{{call: save-note, arguments: {{text: {text}}}}}");
    let slow_step = "{call: wait, arguments: {ms: 100000}, timeout: 100s}";
    directory.write(
        "slow.yaml",
        format!(
            "steps: [{}, {slow_step}]\ncleanup: [{}]",
            build_save_step("dirty"),
            build_save_step("clean")
        ),
    );
    let mut command = std::process::Command::new(crate::PROGRAM);
    command
        .arg("test")
        .arg(directory.path("slow.yaml"))
        .arg(&http_server.url)
        .stdout(std::process::Stdio::null());
    let mut child = command.spawn().unwrap();
    let has_note_text = |text| {
        let yaml = format!("steps: [{{read: 'fixture://note', expect: {{text: {text}}}}}]");
        directory.run_test(&yaml, &http_server.url).exit_code == 0
    };
    assert!((0..1000).any(|_| has_note_text("dirty")));
    std::process::Command::new("sh")
        .args(["-c", &format!("kill -INT {}", child.id())])
        .status()
        .unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(has_note_text("clean"));
}

#[test]
fn tags_filters_and_applies_select_the_tests() {
    let yaml = "
- {id: a, tags: [smoke], steps: &steps [{call: media}]}
- {id: old, applies: {revisions: ..2025-03-26}, steps: *steps}
- {id: unoffered, applies: {capability: experimental.nothing}, steps: *steps}
- {id: off, skip: not yet, steps: [{call: '${env.NOT_SET}'}]}";
    let directory = TestDirectory::new();
    directory
        .run_test(yaml, "-- FIXTURE")
        .assert_outcome(0, "2 passed, 2 not applicable");
    assert_eq!(
        directory.read_results("passed")[0]["revision"],
        "2025-03-26"
    );
    directory
        .run_test(yaml, "--tag smoke -- FIXTURE")
        .assert_outcome(0, "PASSED: 1 passed\n");
    directory
        .run_test(yaml, "--skip-tag smoke --skip old -- FIXTURE")
        .assert_outcome(3, "no check passed");
    directory
        .run_test(yaml, "--only off -- FIXTURE")
        .assert_outcome(3, "no check passed");
    directory
        .run_test(yaml, "--only unofered -- FIXTURE")
        .assert_outcome(2, "did you mean `unoffered`?");
    directory
        .run_test(yaml, "--skip '*' -- FIXTURE")
        .assert_outcome(2, "nothing is selected");
}

#[test]
fn traffic_checks_evaluate_the_traffic_of_a_passing_test() {
    let directory = TestDirectory::new();
    directory
        .run_test(MINIMAL_TEST, "-- FIXTURE --fault prints-a-banner")
        .assert_outcome(1, "stdio/only-messages-on-stdout");
    assert_eq!(directory.get_check_ids("passed"), ["t"]);
    directory
        .run_test(
            MINIMAL_TEST,
            "--skip 'stdio/*' -- FIXTURE --fault prints-a-banner",
        )
        .assert_outcome(0, "1 passed");
}

#[test]
fn snapshots_change_only_when_asked_and_hold_no_secret() {
    let yaml = |name: &str, time: u32| {
        let text = json!({"name": name, "time": time, "key": "${env.TOKEN}"});
        format!(
            "steps: [{{call: echo, arguments: {{text: '{text}'}}, snapshot: {{ignore: \
             [/result/content/*/text/time]}}}}]"
        )
    };
    let directory = TestDirectory::new();
    directory
        .run_test(&yaml("Ada", 1), "-- FIXTURE")
        .assert_outcome(1, "--update-snapshots takes it");
    assert!(!directory.path("t.snap.json").exists());
    directory
        .run_test(&yaml("Ada", 1), "--update-snapshots -- FIXTURE")
        .assert_outcome(0, "t.snap.json");
    directory
        .run_test(&yaml("Ada", 2), "--all-revisions -- FIXTURE")
        .assert_outcome(0, "2024-11-05: 1 passed")
        .assert_outcome(0, "PASSED: 1 passed\n");
    let run = directory
        .run_test(&yaml("Bob", 3), "-- FIXTURE")
        .assert_outcome(1, "result.content[0].text.$json.name");
    for text in [
        run.text,
        directory.read("t.snap.json"),
        directory.read("report.json"),
    ] {
        assert!(
            text.contains("[redacted]") && !text.contains("fixture-access-token"),
            "{text}"
        );
    }
}

#[test]
fn a_captured_secret_is_redacted_from_reports_and_snapshots() {
    let login =
        "{call: echo, arguments: {text: swordfish}, capture: {token: /text}, snapshot: true}";
    let yaml = |expect| {
        format!(
            "steps: [{login}, {{call: echo, arguments: {{text: '${{token}}'}}, expect: {expect}}}]"
        )
    };
    let directory = TestDirectory::new();
    directory
        .run_test(&yaml("{}"), "--update-snapshots -- FIXTURE")
        .assert_outcome(0, "1 passed");
    directory
        .run_test(&yaml("{}"), "-- FIXTURE")
        .assert_outcome(0, "1 passed");
    let run = directory
        .run_test(&yaml("{text: other}"), "-- FIXTURE")
        .assert_outcome(1, "other");
    for text in [
        run.text,
        directory.read("t.snap.json"),
        directory.read("report.json"),
    ] {
        assert!(
            text.contains("[redacted]") && !text.contains("swordfish"),
            "{text}"
        );
    }
}

#[test]
fn an_ignored_path_outside_the_snapshot_is_refused() {
    let yaml = "steps: [{call: echo, arguments: {text: hi}, snapshot: {ignore: [/json/name]}}]";
    TestDirectory::new()
        .run_test(yaml, "-- FIXTURE")
        .assert_outcome(2, "a snapshot holds only");
}

#[test]
fn a_snapshot_keeps_what_differs_in_an_older_revision() {
    let directory = TestDirectory::new();
    let yaml = "steps: [{call: add, arguments: {a: 1, b: 2}, snapshot: true}]";
    directory
        .run_test(yaml, "--all-revisions --update-snapshots -- FIXTURE")
        .assert_outcome(0, "2024-11-05: 1 passed")
        .assert_outcome(0, "PASSED: 1 passed\n");
    directory
        .run_test(yaml, "--all-revisions -- FIXTURE")
        .assert_outcome(0, "2024-11-05: 1 passed")
        .assert_outcome(0, "PASSED: 1 passed\n");
    assert_eq!(directory.read("t.snap.json").matches("\"test").count(), 3);
}

#[test]
fn coverage_lists_unused_items_and_enforces_a_minimum() {
    let directory = TestDirectory::new();
    let yaml = "steps: [{call: forecast, arguments: {region: Oslo}}, {read: 'fixture://users/7'}]";
    let run = directory
        .run_test(yaml, "--coverage -- FIXTURE")
        .assert_outcome(0, "tools: echo, add, media,");
    run.assert_outcome(0, "add.b, forecast.days,")
        .assert_outcome(0, "1 of 3 resource templates")
        .assert_outcome(0, "prompts: greeting");
    directory
        .run_test(yaml, "--min-coverage 50 -- FIXTURE")
        .assert_outcome(1, "below the 50%");
    directory
        .run_test(yaml, "--min-coverage 5 -- FIXTURE")
        .assert_outcome(0, "PASSED");
    directory
        .run_test(
            yaml,
            "--min-coverage 5 -- FIXTURE --fault resources-are-null",
        )
        .assert_outcome(1, "resources/list failed");
}

#[test]
fn an_invalid_test_is_reported_with_its_location_before_any_server_starts() {
    let cases = [
        ("expcet: {}", "t.yaml:3:5", "did you mean `expect`?"),
        (
            "expect: {reslt: {}}",
            "t.yaml:3:14",
            "did you mean `result`?",
        ),
        (
            "expect: {text: {$contians: a}}",
            "t.yaml:3:21",
            "did you mean `$contains`?",
        ),
        (
            "expect: {text: {$type: strng}}",
            "t.yaml:3:21",
            "`$type` takes one of",
        ),
        (
            "expect: {json: {$schema: {type: 7}}}",
            "t.yaml:3:21",
            "a valid JSON Schema",
        ),
        (
            "arguments: {a: '${foldr}'}",
            "t.yaml:3:17",
            "did you mean `folder`?",
        ),
        (
            "arguments: {a: '${env.NOT_SET}'}",
            "t.yaml:3:17",
            "NOT_SET is not set",
        ),
        ("capture: {a: result.x}", "t.yaml:3:15", "a JSON pointer"),
        (
            "arguments: {a: ${folder}}",
            "t.yaml:3:",
            "a variable needs quotes",
        ),
        ("within: 5", "t.yaml:3:", "such as 500ms"),
        ("read: x", "t.yaml:2:5", "exactly one of"),
    ];
    for (line, expected_location, expected_error) in cases {
        let run = TestDirectory::new().run_test(
            &format!("steps:\n  - call: echo\n    {line}\n"),
            "-- no-such-program",
        );
        run.assert_outcome(2, expected_location)
            .assert_outcome(2, expected_error);
    }
}

#[test]
fn an_error_shows_its_source_line_with_a_caret_and_no_secret() {
    let yaml = "steps:\n  - {call: echo, expcet: {}, arguments: {password: hunter2-hunter2}}";
    let run = TestDirectory::new()
        .run_test(yaml, "-- no-such-program")
        .assert_outcome(2, "t.yaml:2:18: ")
        .assert_outcome(2, "2 |   - {call: echo, expcet: {}")
        .assert_outcome(2, "  |                  ^");
    assert!(!run.text.contains("hunter2"), "{}", run.text);
}

#[test]
fn the_published_schema_has_the_keys_that_the_loader_accepts() {
    let schema: Value =
        serde_json::from_str(include_str!("../../../docs/test.schema.json")).unwrap();
    let unknown_key_cases = [
        ("test", "zz: 1"),
        ("step", "steps: [{zz: 1}]"),
        ("applies", "applies: {zz: 1}"),
        ("answers", "answers: {zz: 1}"),
        ("table", "table: {zz: 1}"),
        ("snapshot", "steps: [{snapshot: {zz: 1}}]"),
    ];
    for (name, yaml) in unknown_key_cases {
        let error_text = TestDirectory::new()
            .run_test(yaml, "-- no-such-program")
            .text;
        let mut accepted_keys: Vec<_> = error_text
            .lines()
            .next()
            .unwrap()
            .split('`')
            .skip(3)
            .step_by(2)
            .collect();
        // These keys of a step are for the checks of a catalogue, and a test that has one is
        // rejected.
        accepted_keys
            .retain(|key| name != "step" || !["front", "back", "fix", "client"].contains(key));
        assert_eq!(
            Vec::from_iter(
                schema["$defs"][name]["properties"]
                    .as_object()
                    .unwrap()
                    .keys()
            ),
            accepted_keys
        );
    }
    TestDirectory::new()
        .run_test("steps: [{front: {call: echo}}]", "-- no-such-program")
        .assert_outcome(2, "`mcproof check-proxy`");
    let validator = jsonschema::validator_for(&schema).unwrap();
    let examples = [
        include_str!("../../../examples/memory/memory.yaml"),
        include_str!("../../../examples/filesystem/filesystem.yaml"),
    ];
    let is_valid =
        |yaml: &str| validator.is_valid(&mcproof::load::parse_yaml("example", yaml).unwrap());
    assert!(examples.into_iter().chain([MINIMAL_TEST]).all(is_valid));
    assert!(!is_valid(&MINIMAL_TEST.replace("result", "reslt")));
}

#[test]
fn the_replies_to_a_raw_message_hold_all_of_a_large_result() {
    let params = json!({"name": "echo", "arguments": {"text": "x".repeat(70_000)}});
    let step = json!({
        "send": {"jsonrpc": "2.0", "id": "large", "method": "tools/call", "params": params},
        "expect": {"replies": [{"result": {"content": [{"text": {"$min-length": 70_000}}]}}]},
    });
    TestDirectory::new()
        .run_test(
            &json!({"steps": [step]}).to_string(),
            "--revision 2025-11-25 -- FIXTURE",
        )
        .assert_outcome(0, "1 passed");
}
