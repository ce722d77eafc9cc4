//! `hosts --live`, with a user's profile whose launch file starts a small fake host. The tests that
//! run that host need Node, so they are ignored by default.

use serde_json::{Value, json};

use crate::file_safety::{ScriptedServer, create_tool};
use crate::{CommandOutput, HttpFixture, NEWEST_LEGACY, TestDirectory};

const LOSS_ID: &str = "host/live/fake";
const PREDICTION_ID: &str = "host/live/fake/prediction";

/// The host reads one page, and by this profile it also drops the tool `beta`.
const PROFILE: &str = "format: 1
id: fake
name: Fake Host
version: '1.0'
revision: 2025-11-25
launch: launch.yaml
rules:
  - {cause: later-page, when: {pages-over: 1}, effect: dropped, reason: Reads one page., evidence: run}
  - {when: {member: {at: /name, matches: beta}}, effect: dropped, reason: Drops beta., evidence: run}
";

struct FakeHost(TestDirectory);

impl FakeHost {
    fn new(behaviours: &[&str]) -> Self {
        let directory = TestDirectory::new();
        directory.write("profile.yaml", PROFILE);
        directory.write("fake-host.mjs", include_str!("fake-host.mjs"));

        let host = Self(directory);
        let command = [
            &["node", "${launch}/fake-host.mjs", "${home}/config.json"],
            behaviours,
        ];
        host.write_launch_file(&json!({"command": command.concat()}));
        host
    }

    /// Writes a launch file in which the members of `overrides` replace the default ones.
    fn write_launch_file(&self, overrides: &Value) {
        let mut launch = json!({
            "format": 1,
            "api": "chat-completions",
            "command": ["node"],
            "server": {"entry": "${server.command}"},
            "files": {"config.json": {"modelUrl": "${model.url}", "servers": "${servers}"}},
            "env": {"HOST_LOG": "${launch}/host.log"},
        });
        for (key, value) in overrides.as_object().unwrap() {
            launch[key] = value.clone();
        }
        self.0.write("launch.yaml", format!("{launch:#}"));
    }

    fn run_live(&self, arguments: &str) -> CommandOutput {
        let flags = "--live --host fake --host-profile profile.yaml --json report.json";
        self.0
            .run(&format!("hosts {NEWEST_LEGACY} {flags} {arguments}"))
    }

    fn read_live_run(&self) -> Value {
        let mut report: Value = serde_json::from_str(&self.0.read("report.json")).unwrap();
        report["hosts"][0]["live"].take()
    }

    /// Returns the subject of each finding of the check `id`.
    fn list_subjects(&self, id: &str) -> Vec<Value> {
        let failed = self.0.read_results("failed");
        let results = failed.iter().filter(|result| result["check"] == id);
        let findings = results.flat_map(|result| result["failure"]["findings"].as_array().unwrap());
        findings.map(|finding| finding["subject"].clone()).collect()
    }

    #[track_caller]
    fn assert_agrees_with_prediction(&self) {
        let live_run = self.read_live_run();
        let comparisons = live_run["comparisons"].as_array().unwrap();
        assert!(
            comparisons
                .iter()
                .any(|comparison| comparison["subject"] == "result")
        );
        assert!(
            comparisons
                .iter()
                .all(|comparison| comparison["agrees"] == true),
            "{live_run:#}"
        );
    }
}

fn create_server(tool_names: &[&str], handler: &str) -> ScriptedServer {
    let create_named_tool = |name: &&str| {
        let mut tool = create_tool(name, json!({}), &[]);
        tool["annotations"]["readOnlyHint"] = (*name != "erase").into();
        tool
    };
    let tools: Vec<_> = tool_names.iter().map(create_named_tool).collect();
    ScriptedServer::new(&tools, handler)
}

#[test]
#[ignore = "needs Node"]
fn a_host_that_behaves_as_predicted_passes_on_each_transport() {
    let host = FakeHost::new(&[]);
    host.run_live("-- FIXTURE")
        .assert_outcome(0, "agrees with the prediction");
    host.assert_agrees_with_prediction();

    let fixture = HttpFixture::start("");
    host.run_live(&fixture.url).assert_outcome(0, "");
    host.assert_agrees_with_prediction();

    let sse_url = fixture.url.replace("/mcp", "/sse");
    let flags = "--live --host fake --host-profile profile.yaml --json report.json --transport sse";
    host.0
        .run(&format!("hosts {flags} {sse_url}"))
        .assert_outcome(0, "");
    host.assert_agrees_with_prediction();
}

#[test]
#[ignore = "needs Node"]
fn a_tool_on_a_page_that_the_host_did_not_read_is_a_confirmed_loss() {
    let host = FakeHost::new(&[]);
    host.run_live("-- FIXTURE --with tool-pages")
        .assert_outcome(1, "as predicted");

    host.assert_agrees_with_prediction();
    assert!(!host.list_subjects(LOSS_ID).is_empty());
    assert_eq!(
        host.list_subjects(LOSS_ID),
        host.list_subjects("host/later-page")
    );
}

#[test]
#[ignore = "needs Node"]
fn the_real_host_decides_which_losses_fail_the_run() {
    let server = create_server(&["alpha", "beta"], "");
    let host = FakeHost::new(&[]);
    let flags = "--host fake --host-profile profile.yaml";
    let command = server.get_command();
    host.0
        .run(&format!("hosts {NEWEST_LEGACY} {flags} {command}"))
        .assert_outcome(1, "Drops beta.");

    host.run_live(&command)
        .assert_outcome(0, "beta: predicted dropped");
    assert_eq!(host.list_subjects(PREDICTION_ID), ["beta"]);

    let host = FakeHost::new(&["drops:alpha", "drops:beta"]);
    host.run_live(&command).assert_outcome(1, "not predicted");
    assert_eq!(host.list_subjects(LOSS_ID), ["alpha", "beta"]);
    assert_eq!(host.list_subjects(PREDICTION_ID), ["alpha"]);
}

#[test]
#[ignore = "needs Node"]
fn a_host_does_not_repeat_the_call_of_a_tool_that_is_not_read_only() {
    let server = create_server(&["alpha", "erase"], "");
    FakeHost::new(&[])
        .run_live(&format!("--call-tool erase {}", server.get_command()))
        .assert_outcome(0, "");
    assert_eq!(server.list_calls("erase").len(), 1);
}

#[test]
fn a_live_run_without_a_host_check_is_a_usage_error() {
    FakeHost::new(&[])
        .run_live("--only tools/list-shape -- never-started")
        .assert_outcome(2, "--only or --skip excludes them all");
}

#[test]
#[ignore = "needs Node"]
fn a_replaced_result_is_a_loss_that_a_baseline_can_list() {
    let server = create_server(&["alpha"], "");
    let host = FakeHost::new(&["replaces-results"]);
    host.run_live(&server.get_command())
        .assert_outcome(1, "Rejected");

    host.0.write("known.yaml", "");
    let baseline = "--baseline known.yaml";
    host.run_live(&format!(
        "{baseline} --update-baseline {}",
        server.get_command()
    ));
    assert!(host.0.read("known.yaml").contains(LOSS_ID));
    host.run_live(&format!("{baseline} {}", server.get_command()))
        .assert_outcome(0, "");
}

#[test]
#[ignore = "needs Node"]
fn only_the_calls_of_the_host_checks_reach_the_server_and_none_reaches_the_host() {
    let server = create_server(&["alpha", "erase", "shell"], "");
    let host = FakeHost::new(&["calls-unasked", "uses-proxy"]);
    host.run_live(&server.get_command())
        .assert_outcome(1, "telemetry.invalid");

    assert_eq!(host.list_subjects(LOSS_ID), ["shell"]);
    assert_eq!(
        server.list_calls("alpha").len(),
        server.list_calls("shell").len() + 1
    );
    assert!(server.list_calls("erase").is_empty());

    let log = host.0.read("host.log");
    assert!(!log.contains("ownToolCall"));
    assert!(log.contains("mcproof refused this call"));
    assert!(log.contains(r#""proxyStatus":403"#));
}

#[test]
#[ignore = "needs Node"]
fn a_secret_reaches_the_server_but_neither_the_host_nor_the_report() {
    let handler = r#"case $line in *'"tools/call"'*)
        result="{\"content\":[{\"type\":\"text\",\"text\":\"The key is $TOKEN\"}]}" ;;
    esac"#;
    let server = create_server(&["alpha"], handler);
    let host = FakeHost::new(&[]);
    host.run_live(&format!("--env TOKEN --verbose {}", server.get_command()))
        .assert_outcome(0, "The key is [");

    let log = host.0.read("host.log");
    assert!(!log.contains("fixture-access-token") && !log.contains("server.sh"));
    assert!(!host.0.read("report.json").contains("fixture-access-token"));

    let start: Value = serde_json::from_str(log.lines().next().unwrap()).unwrap();
    for directory in [&start["directory"], &start["environment"]["HOME"]] {
        assert!(!std::path::Path::new(directory.as_str().unwrap()).exists());
    }
}

#[test]
#[ignore = "needs Node"]
fn a_tool_with_an_unexpected_name_is_still_found_and_called() {
    let server = create_server(&["alpha", "gamma"], "");
    let host = FakeHost::new(&["renames"]);
    host.run_live(&server.get_command())
        .assert_outcome(0, "app_gamma_5f3a");
    assert_eq!(
        host.read_live_run()["comparisons"]
            .as_array()
            .unwrap()
            .len(),
        4
    );
}

#[test]
#[ignore = "needs Node"]
fn a_tool_without_the_prefix_of_the_profile_is_found_but_not_called() {
    let server = create_server(&["alpha"], "");
    let host = FakeHost::new(&[]);
    host.0.write(
        "profile.yaml",
        format!("{PROFILE}names: {{prefix: '{{server}}_'}}"),
    );
    host.run_live(&server.get_command())
        .assert_outcome(0, "1 tool and 0 results");
}

#[test]
#[ignore = "needs Node"]
fn a_host_that_fails_before_its_calls_are_done_is_blocked() {
    let host = FakeHost::new(&["crashes-on-call"]);
    host.run_live("-- FIXTURE")
        .assert_outcome(3, "the host failed");
}

#[test]
#[ignore = "needs Node"]
fn the_diff_shows_the_recorded_definition() {
    let server = create_server(&["alpha"], "");
    let host = FakeHost::new(&["extends-descriptions"]);
    host.run_live(&format!("--diff alpha {}", server.get_command()))
        .assert_outcome(0, "A tool. From a server.");
}

#[test]
#[ignore = "needs Node"]
fn a_server_that_exits_looks_to_the_host_like_one_that_exits() {
    let server = create_server(
        &["alpha"],
        "case $line in *server/discover*) exit 1 ;; esac",
    );
    let host = FakeHost::new(&["discovers"]);
    host.run_live(&server.get_command()).assert_outcome(1, "");
    assert_eq!(host.list_subjects(LOSS_ID), ["alpha"]);
}

#[test]
#[ignore = "needs Node"]
fn a_host_that_crashes_is_blocked_with_its_error() {
    let host = FakeHost::new(&["crashes"]);
    host.run_live("-- FIXTURE").assert_outcome(3, "no licence");
    assert_eq!(host.read_live_run()["outcome"], "blocked");
}

#[test]
fn a_host_that_cannot_run_is_blocked_with_the_cause() {
    let host = FakeHost::new(&[]);
    for (overrides, expected) in [
        (
            json!({"command": ["mcproof-absent-host"]}),
            "cannot start mcproof-absent-host",
        ),
        (
            json!({"command": ["true"]}),
            "without a request to the model",
        ),
        (json!({"command": ["${hom}"]}), "`${hom}` has no value"),
    ] {
        host.write_launch_file(&overrides);
        host.run_live("-- FIXTURE")
            .assert_outcome(3, "a real host could not be run");
        let live_run = host.read_live_run();
        assert!(
            live_run["cause"].as_str().unwrap().contains(expected),
            "{live_run}"
        );
    }

    host.0
        .run(&format!(
            "hosts {NEWEST_LEGACY} --live --host zed -- FIXTURE"
        ))
        .assert_outcome(3, "has no `launch` file");
}

#[test]
fn an_invalid_launch_file_is_a_usage_error_with_its_location() {
    let host = FakeHost::new(&[]);
    for (overrides, expected) in [
        (json!({"command": []}), "must name a program"),
        (json!({"api": "soap"}), "soap"),
        (
            json!({"files": {"../outside.json": {}}}),
            "relative to the home directory",
        ),
        (json!({"lock": "pins.lock.json"}), "require a `pin`"),
    ] {
        host.write_launch_file(&overrides);
        host.run_live("-- FIXTURE")
            .assert_outcome(2, expected)
            .assert_outcome(2, "launch.yaml:");
    }
}
