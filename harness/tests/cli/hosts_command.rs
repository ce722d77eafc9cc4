//! Tests `mcproof hosts`, and the hosts in each report format. Exact output is tested only with the
//! profiles in this file, so that it does not change with the built-in ones.

use serde_json::{Value, json};

use crate::{PROGRAM, TestDirectory};

const STRICT_PROFILE: &str = r#"
format: 1
id: strict
name: Strict host
version: "1.0"
revision: 2025-11-25
names: {prefix: "{server}_"}
rules:
  - cause: property-name
    when: {property-name-not-matching: {scope: top-level, regex: "^[a-z]+$"}}
    effect: dropped
    reason: Drops a tool unless each property name has only letters.
    fix: Rename the property.
    evidence: run
  - cause: removed-constraint
    when: {schema: {keywords: [maxLength]}}
    effect: altered
    edit: remove
    reason: Removes `maxLength`.
    fix: Describe the constraint.
    evidence: run
  - cause: structured-content
    when: structured-content
    effect: dropped
    reason: Ignores `structuredContent`.
    fix: Add a text block.
    evidence: source
    source: src/results.ts
"#;

const FRAGILE_PROFILE: &str = r#"
format: 1
id: fragile
name: Fragile host
version: "2.0"
revision: 2025-11-25
rules:
  - cause: property-name
    when: {property-name-not-matching: {scope: top-level, regex: "^[^$]+$"}}
    effect: drops-list
    reason: Cannot parse a list in which a property name has `$`.
    fix: Rename the property.
    evidence: run
"#;

const REPORTED_PROFILE: &str = r#"
format: 1
id: reported
name: Reported API
version: 2027-01
kind: model-api
rules:
  - cause: long-name
    when: {name-over: 8}
    effect: rejects-request
    reason: Rejects a name of over 8 characters.
    fix: Shorten the name.
    evidence: reports
    source: https://example.com/reports/1
"#;

const API_KEY: &str = "k7Qx2Lm9Vb4Tz8Rw1Hn6Jd3Fs5Yc0PgA";
const SERVER: &str = "--config servers.json";
const STRICT_HOST: &str = "--host-profile strict.yaml --host strict";
const ALL_TEST_HOSTS: &str = "--host-profile strict.yaml --host-profile fragile.yaml \
    --host-profile reported.yaml --host strict --host fragile --host reported";

/// Returns a read-only tool with `properties`, and a result of one text block.
fn build_case(name: &str, properties: Value) -> Value {
    json!({
        "tool": {
            "name": name,
            "description": "A test tool.",
            "inputSchema": {"type": "object", "properties": properties},
            "annotations": {"readOnlyHint": true},
        },
        "result": {"content": [{"type": "text", "text": "Done."}]},
    })
}

fn build_default_cases() -> Vec<Value> {
    let mut totals = build_case("get_totals", json!({}));
    totals["result"] = json!({"content": [], "structuredContent": {"total": 3}});
    vec![
        build_case("ping", json!({})),
        build_case(
            "search",
            json!({"query": {"type": "string", "maxLength": 80}}),
        ),
        build_case("list", json!({"$top": {"type": "integer"}})),
        totals,
    ]
}

/// Creates a directory with the test profiles, and a server named `demo` that serves `cases`.
fn create_directory(cases: &[Value]) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("strict.yaml", STRICT_PROFILE);
    directory.write("fragile.yaml", FRAGILE_PROFILE);
    directory.write("reported.yaml", REPORTED_PROFILE);
    directory.write("cases.json", json!(cases).to_string());

    let server = json!({
        "command": PROGRAM,
        "args": ["fixture-corpus", "serve", directory.path("cases.json")],
        "env": {"API_KEY": API_KEY},
    });
    directory.write(
        "servers.json",
        json!({"mcpServers": {"demo": server}}).to_string(),
    );
    directory
}

fn read_report(directory: &TestDirectory) -> Value {
    serde_json::from_str(&directory.read("report.json")).unwrap()
}

/// Replaces what depends on the catalogue or on the version of mcproof.
fn mask_unstable_values(text: &str) -> String {
    let unstable_value = regex::Regex::new(r"\d+ (passed|not applicable)").unwrap();
    let text = text.replace(env!("CARGO_PKG_VERSION"), "VERSION");
    unstable_value.replace_all(&text, "N $1").into_owned()
}

#[test]
fn each_format_shows_the_grid_and_a_saved_run_renders_the_same() {
    let directory = create_directory(&build_default_cases());
    let outputs =
        "--json report.json --markdown report.md --html report.html --host-table hosts.md";
    let run = directory
        .run(&format!("hosts {ALL_TEST_HOSTS} {outputs} {SERVER}"))
        .assert_outcome(1, "2 of 3 hosts lose a tool or a result.");
    insta::assert_snapshot!("terminal", mask_unstable_values(&run.text));
    insta::assert_snapshot!("table", mask_unstable_values(&directory.read("hosts.md")));

    let markdown = directory.read("report.md");
    assert!(
        markdown.contains("| Tool | strict | fragile | reported |"),
        "{markdown}"
    );
    assert!(
        markdown.contains("| `list` | **`X`** | **`X`** | · |"),
        "{markdown}"
    );
    assert!(
        directory
            .read("report.html")
            .contains("<span>fragile</span>")
    );

    let saved_run = directory
        .run("report report.json --markdown saved.md --host-table saved-hosts.md")
        .assert_outcome(1, "");
    assert!(
        run.text.ends_with(saved_run.text.trim_start()),
        "{}",
        saved_run.text
    );
    assert_eq!(directory.read("saved.md"), markdown);
    assert_eq!(directory.read("saved-hosts.md"), directory.read("hosts.md"));
}

#[test]
fn the_json_of_hosts_and_check_has_each_tools_effect_and_reasons() {
    let directory = create_directory(&build_default_cases());
    for command in ["hosts", "check --revision 2025-11-25 --only 'host/*'"] {
        directory
            .run(&format!(
                "{command} {ALL_TEST_HOSTS} --json report.json --markdown report.md {SERVER}"
            ))
            .assert_outcome(1, "FAILED");
        assert!(directory.read("report.md").contains("\n## Hosts\n"));

        let report = read_report(&directory);
        let find_host = |id: &str| {
            let mut hosts = report["hosts"].as_array().unwrap().iter();
            hosts.find(|host| host["host"] == id).unwrap()
        };
        let list_effects = |id: &str| -> Value {
            let tools = find_host(id)["tools"].as_array().unwrap().iter();
            tools.map(|tool| tool["effect"].clone()).collect()
        };
        assert_eq!(find_host("strict")["version"], "1.0");
        assert_eq!(find_host("strict")["evidence"], "run");
        assert_eq!(
            list_effects("strict"),
            json!(["unchanged", "altered", "dropped", "unchanged"])
        );
        assert_eq!(list_effects("fragile"), json!(vec!["dropped"; 4]));
        assert_eq!(list_effects("reported")[3], "rejects-request");
        assert_eq!(
            find_host("fragile")["tools"][0]["reasons"],
            json!(["The whole list is dropped because of the tool `list` (property-name)."])
        );
    }
}

#[test]
fn a_run_without_a_host_check_has_no_hosts() {
    let directory = TestDirectory::new();
    directory
        .run("check --revision 2025-11-25 --only ping/is-answered --json report.json -- FIXTURE")
        .assert_outcome(0, "PASSED");
    assert_eq!(read_report(&directory).get("hosts"), None);
}

#[test]
fn only_a_confirmed_loss_at_a_named_host_fails_the_run() {
    let directory = create_directory(&build_default_cases());
    directory
        .run(&format!("hosts --host-profile strict.yaml {SERVER}"))
        .assert_outcome(0, "WARNING property-name: 1 tool");
    directory
        .run(&format!(
            "hosts --host-profile reported.yaml --host reported {SERVER}"
        ))
        .assert_outcome(0, "reported may lose a tool or a result, as users report.");

    let baseline = format!("hosts {STRICT_HOST} --baseline known.yaml {SERVER}");
    directory
        .run(&format!("{baseline} --update-baseline"))
        .assert_outcome(0, "KNOWN property-name");
}

#[test]
fn the_fixture_loses_nothing_in_any_built_in_host_and_fits_100_columns() {
    let run = TestDirectory::new()
        .run("hosts --strict -- FIXTURE")
        .assert_outcome(0, "hosts loses a tool or a result.");
    assert!(run.text.contains("None of "), "{}", run.text);
    let (body, _) = run.text.split_once("\nTarget:").unwrap();
    for line in body.lines().filter(|line| !line.starts_with("note:")) {
        assert!(console::measure_text_width(line) <= 100, "{line}");
    }
}

#[test]
fn a_long_list_has_one_row_for_equal_tools_with_the_worst_first() {
    let cases = (0..300).map(|index| build_case(&format!("tool{index}"), json!({})));
    let directory = create_directory(&Vec::from_iter(cases.chain(build_default_cases())));
    let command = format!("hosts {STRICT_HOST} --max-calls 1 {SERVER}");

    directory
        .run(&command)
        .assert_outcome(1, "X  list\n~  search\n·  302 tools: tool0, tool1, ");
    directory
        .run(&format!("{command} --verbose"))
        .assert_outcome(1, "·  tool298\n·  tool299\n");
}

#[test]
fn a_diff_shows_the_changed_lines_the_reasons_and_the_result() {
    let directory = create_directory(&build_default_cases());
    let run_diff =
        |tool: &str| directory.run(&format!("hosts {STRICT_HOST} --diff {tool} {SERVER}"));

    let run = run_diff("search").assert_outcome(1, "");
    let (diff, _) = run.text.split_once("FAILED").unwrap();
    insta::assert_snapshot!("diff", diff);

    run_diff("list").assert_outcome(1, "strict 1.0 drops the tool list.");
    run_diff("get_totals").assert_outcome(1, "The model loses a result of this tool.");
    run_diff("serch").assert_outcome(2, "no tool `serch`; did you mean `search`?");
    directory
        .run(&format!("hosts --diff search {SERVER}"))
        .assert_outcome(2, "--diff needs exactly one --host, and got 0");
}

#[test]
fn max_tokens_gates_the_context_cost() {
    let directory = create_directory(&[build_case("ping", json!({}))]);
    let command = format!("hosts {STRICT_HOST} --json report.json {SERVER}");
    directory.run(&command).assert_outcome(0, "Context cost");
    let token_count = read_report(&directory)["costs"][0]["list_tokens"]
        .as_u64()
        .unwrap();

    directory
        .run(&format!("{command} --max-tokens {token_count}"))
        .assert_outcome(0, "PASSED");
    directory
        .run(&format!("{command} --max-tokens {}", token_count - 1))
        .assert_outcome(1, "FAILED host/max-tokens");
}

#[test]
fn hidden_text_is_advice() {
    TestDirectory::new()
        .run("hosts -- FIXTURE --fault description-has-tag-characters")
        .assert_outcome(0, "WARNING host/invisible-characters");
}

#[test]
fn a_server_without_a_readable_list_is_inconclusive_and_has_no_grid() {
    let directory = TestDirectory::new();
    for fault in ["exits-at-start", "tools-list-is-unknown"] {
        let run = directory
            .run(&format!(
                "hosts --max-tokens 9 --json report.json -- FIXTURE --fault {fault}"
            ))
            .assert_outcome(3, "");
        assert!(!run.text.contains('┌'), "{}", run.text);
        assert_eq!(read_report(&directory).get("hosts"), None);
        assert_eq!(read_report(&directory).get("costs"), None);
    }
}

#[test]
fn a_servers_text_stays_text_and_its_secrets_are_redacted() {
    let name = "<img src=x>|`\u{1b}[2J\n";
    let mut case = build_case(name, json!({"query": {"type": "string", "maxLength": 8}}));
    case["tool"]["description"] = format!("Uses {API_KEY}.").into();
    let leaking_case = build_case("leak", json!({API_KEY: {}}));
    let directory = create_directory(&[case, leaking_case]);

    let outputs = "--verbose --json report.json --markdown report.md --html report.html \
                   --host-table hosts.md";
    for diff in [String::new(), format!("--diff '{name}'")] {
        let run = directory
            .run(&format!("hosts {STRICT_HOST} {outputs} {diff} {SERVER}"))
            .assert_outcome(1, r"\u{1b}[2J\n");
        let files = ["report.json", "report.md", "report.html", "hosts.md"];
        for text in files
            .map(|file| directory.read(file))
            .into_iter()
            .chain([run.text])
        {
            assert!(
                !text.contains('\u{1b}') && !text.contains(API_KEY),
                "{text}"
            );
        }
        assert!(!directory.read("report.html").contains("<img"));
        assert!(
            directory
                .read("report.md")
                .contains(r"| `` <img src=x>\|`\u{1b}[2J\n `` |")
        );
    }
}

#[test]
fn a_saved_run_shows_which_losses_a_real_host_confirmed() {
    let directory = create_directory(&build_default_cases());
    directory
        .run(&format!(
            "hosts {ALL_TEST_HOSTS} --json report.json {SERVER}"
        ))
        .assert_outcome(1, "");

    let mut report = read_report(&directory);
    report["hosts"][0]["live"] = json!({"outcome": "observed", "version": "1.0", "comparisons": [
        {"tool": "list", "subject": "definition", "predicted": "dropped", "observed": "dropped", "agrees": true},
        {"tool": "get_totals", "subject": "result", "predicted": "lost", "observed": "whole", "agrees": false},
    ]});
    report["hosts"][1]["live"] = json!({"outcome": "blocked", "cause": "npm is missing"});
    directory.write("report.json", report.to_string());

    directory
        .run("report report.json --host-table hosts.md")
        .assert_outcome(
            1,
            "the result of get_totals: predicted lost, observed whole",
        )
        .assert_outcome(1, "fragile is blocked: npm is missing");
    let table = directory.read("hosts.md");
    for expected in [
        "$top` | confirmed |",
        "$top` | blocked |",
        "| **differs for 1** |",
        "| not run |",
    ] {
        assert!(table.contains(expected), "{expected} is not in {table}");
    }

    report["hosts"][0]["rules"] = json!([]);
    directory.write("report.json", report.to_string());
    directory.run("report report.json").assert_outcome(
        2,
        "hosts[0] has a finding whose `rule` is not an index of its `rules`",
    );
}

#[test]
fn the_list_has_each_profile_with_its_version_and_evidence() {
    let run = create_directory(&[])
        .run("hosts --list --host-profile reported.yaml")
        .assert_outcome(0, "claude-code");
    let last_line = run.text.lines().last().unwrap();
    assert_eq!(
        Vec::from_iter(last_line.split_whitespace()).join(" "),
        "reported Reported API 2027-01 reports 1 model API, from a file"
    );
}
