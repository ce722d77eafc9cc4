//! Child processes and signals: the environment that a server inherits, and that no process is
//! leaked.

use std::time::Duration;

use futures_util::future::join_all;
use http::Method;
use serde_json::{Value, json};

use crate::http::send_http_request;
use crate::support::*;

/// Returns an entry that runs the shell command `before`, writes its own and its parent's process
/// id to files, and then runs the fixture server.
fn build_pid_recording_entry(before: &str) -> Value {
    let script = format!(
        "{before}\necho $$ >> pids; echo $PPID > gateway; exec \"$0\" fixture --revision \
         2025-11-25"
    );
    json!({"command": "sh", "args": ["-c", script, MCPROOF]})
}

fn read_lines(fixture: &GatewayFixture, file: &str) -> Vec<String> {
    std::fs::read_to_string(fixture.get_path(file))
        .unwrap()
        .lines()
        .map(String::from)
        .collect()
}

/// Signals a process that this test started, directly or through the gateway. Returns whether it
/// was running.
pub fn send_signal(name: &str, pid: &str) -> bool {
    std::process::Command::new("sh")
        .args(["-c", &format!("kill -s {name} {pid} 2>/dev/null")])
        .status()
        .unwrap()
        .success()
}

#[tokio::test]
async fn a_server_gets_its_own_variables_and_no_others() {
    let mut entry = build_pid_recording_entry("env > env");
    entry["env"] = json!({"OWN": "${FIRST_KEY}", "PORT": 3000});
    let mut other = build_fixture_entry(&[]);
    other["env"] = json!({"OTHER": "${SECOND_KEY}"});
    let mut fixture = GatewayFixture::with_servers(json!({"f": entry, "other": other}));
    fixture.env = vec![
        ("FIRST_KEY".into(), "first".into()),
        ("SECOND_KEY".into(), "second".into()),
    ];
    fixture
        .connect_in_direct_mode(LEGACY)
        .await
        .list_tools()
        .await;
    let environment = read_lines(&fixture, "env");
    assert!(
        ["OWN=first", "PORT=3000"]
            .iter()
            .all(|line| environment.contains(&line.to_string()))
    );
    assert!(
        !environment
            .iter()
            .any(|line| line.contains("_KEY") || line.contains("second")),
        "{environment:?}"
    );
}

#[tokio::test]
async fn crash_fails_the_call_in_flight_and_restart_leaks_no_processes() {
    let fixture = GatewayFixture::with_servers(
        json!({"f": build_pid_recording_entry("sleep 600 >/dev/null 2>&1 & echo $! >> helpers")}),
    );
    let mut client = fixture.connect_in_direct_mode(LEGACY).await;
    let pending_call = client.start_call("wait", json!({"ms": 600_000}));
    client
        .call_tool("echo", json!({"text": "so the first has been sent"}))
        .await;
    assert!(send_signal("KILL", &read_lines(&fixture, "pids")[0]));
    assert!(
        get_error_message(&client.wait_for_response(pending_call).await)
            .contains("is lost. The request may have run, and was not sent again")
    );
    assert_eq!(
        get_result_text(&client.call_tool("echo", json!({"text": "back"})).await),
        "back"
    );

    let helpers = read_lines(&fixture, "helpers");
    assert_eq!(
        helpers
            .iter()
            .map(|pid| send_signal("0", pid))
            .collect::<Vec<_>>(),
        [false, true]
    );
    client.close().await;
    assert!(!send_signal("0", &helpers[1]));
}

#[tokio::test]
async fn a_crash_between_two_calls_is_reported_by_the_second() {
    for revision in [LEGACY, MODERN] {
        let fixture = GatewayFixture::with_servers(json!({"f": build_pid_recording_entry("")}));
        let mut client = fixture.connect_in_direct_mode(revision).await;
        client.call_tool("echo", json!({"text": "first"})).await;
        let pid = &read_lines(&fixture, "pids")[0];
        assert!(send_signal("KILL", pid));

        wait_until("the process to end", async || {
            (!send_signal("0", pid)).then_some(())
        })
        .await;
        client.list_tools().await;

        let response = client.call_tool("echo", json!({"text": "second"})).await;
        assert!(
            get_result_text(&response)
                .contains("was restarted. Any state from earlier calls is lost"),
            "{response}"
        );
        assert_eq!(response["result"]["isError"], true);
        assert_eq!(
            get_result_text(&client.call_tool("echo", json!({"text": "third"})).await),
            "third"
        );
    }
}

#[tokio::test]
async fn calls_that_arrive_before_a_crash_is_reported_are_not_run() {
    let fixture =
        GatewayFixture::with_servers(json!({"f": build_pid_recording_entry("sleep 0.3")}));
    let mut client = fixture.connect_in_direct_mode(MODERN).await;
    client.call_tool("echo", json!({"text": "first"})).await;
    let pid = &read_lines(&fixture, "pids")[0];
    assert!(send_signal("KILL", pid));

    wait_until("the process to end", async || {
        (!send_signal("0", pid)).then_some(())
    })
    .await;

    for call in [0; 3].map(|_| client.start_call("echo", json!({"text": "parallel"}))) {
        assert_ne!(
            client.wait_for_response(call).await["result"]["content"][0]["text"],
            "parallel"
        );
    }
    assert_eq!(
        get_result_text(&client.call_tool("echo", json!({"text": "later"})).await),
        "later"
    );
}

#[tokio::test]
async fn a_signal_ends_the_gateway_and_its_children() {
    for name in ["TERM", "INT"] {
        let fixture = GatewayFixture::with_servers(json!({"f": build_pid_recording_entry("")}));
        let mut client = fixture.connect_in_direct_mode(LEGACY).await;
        client.list_tools().await;
        let mcproof_wire::transport::client::ClientTransport::Stdio(stdio) = &client.transport
        else {
            unreachable!()
        };
        assert!(send_signal(name, &read_lines(&fixture, "gateway")[0]));
        assert!(
            with_timeout("the gateway to end", stdio.child().wait_for_exit())
                .await
                .unwrap()
                .success()
        );
        assert!(!send_signal("0", &read_lines(&fixture, "pids")[0]));
    }
}

#[tokio::test]
async fn a_sessions_own_process_ends_with_the_session() {
    let fixture = GatewayFixture::with_servers(json!({"f": build_pid_recording_entry("")}));
    let gateway = fixture.start_http().await;
    let mut client = gateway.connect(LEGACY, json!({"sampling": {}})).await;

    client.list_tools().await;
    let http = client.transport.as_http().unwrap();
    let pid = &read_lines(&fixture, "pids")[0];
    assert!(send_signal("0", pid));

    http.start_request(http.build_request(Method::DELETE));
    wait_until("the process to end", async || {
        (!send_signal("0", pid)).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_stateless_process_is_shared_until_a_second_caller_asks_for_logs() {
    let script = "echo $$ >> pids; exec \"$0\" fixture --revision 2026-07-28";
    let fixture = GatewayFixture::with_tokens(
        json!({"f": {"command": "sh", "args": ["-c", script, MCPROOF]}}),
    );
    let gateway = fixture.start_http().await;
    for (principal, asks_for_logs, process_count) in [
        ("a", false, 1),
        ("b", true, 1),
        ("c", false, 1),
        ("a", true, 2),
    ] {
        let mut params = json!({"name": "echo", "arguments": {"text": "hi"}});
        if asks_for_logs {
            params["_meta"] = json!({"io.modelcontextprotocol/logLevel": "info"});
        }
        let mut client = gateway.connect_as(principal, MODERN, json!({})).await;
        assert_eq!(
            get_result_text(&client.send_request("tools/call", params).await),
            "hi"
        );
        assert_eq!(read_lines(&fixture, "pids").len(), process_count);
    }
}

#[tokio::test]
async fn max_connections_applies_during_startup_only_to_a_legacy_server() {
    for (revision, served_count) in [(MODERN, 4), (LEGACY, 2)] {
        let script = format!("sleep 0.5; exec \"$0\" fixture --revision {revision}");
        let fixture = GatewayFixture::with_servers(
            json!({"f": {"command": "sh", "args": ["-c", script, MCPROOF], "maxConnections": 2}}),
        );
        let gateway = fixture.start_http_with_exposure("meta").await;
        let mut clients = join_all((0..4).map(|_| gateway.connect(LEGACY, json!({})))).await;

        let arguments = json!({"tool": "f:echo", "parameters": {"text": "hi"}});
        let responses = join_all(
            clients
                .iter_mut()
                .map(|client| client.call_tool("run", arguments.clone())),
        )
        .await;
        assert_eq!(
            responses
                .iter()
                .filter(|response| response["result"].is_object())
                .count(),
            served_count
        );
    }
}

#[tokio::test]
async fn on_sigterm_calls_in_flight_finish_and_new_ones_are_rejected() {
    let mock = MockServer::start(MODERN).await;
    let fixture = GatewayFixture::with_servers(
        json!({"m": mock.build_streamable_entry(), "f": build_pid_recording_entry("")}),
    );
    let gateway = fixture.start_http().await;
    let mut client = gateway.connect(MODERN, json!({})).await;

    client.subscribe("fixture://note").await;
    let held = client.start_call("m__hold", json!({}));
    mock.wait_for_events("held", 1).await;
    assert!(send_signal("TERM", &read_lines(&fixture, "gateway")[0]));

    assert_eq!(
        client.wait_for_response(held - 1).await["result"]["resultType"],
        "complete",
        "the subscription ends gracefully"
    );
    assert_eq!(
        send_http_request(&gateway, Method::GET, "/health", &[])
            .await
            .0,
        503
    );
    assert_eq!(
        send_http_request(&gateway, Method::POST, "/mcp", &[])
            .await
            .0,
        503
    );

    mock.release_calls(1);
    assert_eq!(
        get_result_text(&client.wait_for_response(held).await),
        "released"
    );
    assert!(
        with_timeout("the gateway to end", gateway.child.wait_for_exit())
            .await
            .unwrap()
            .success()
    );
    assert_eq!(
        gateway
            .child
            .shutdown(Duration::ZERO)
            .await
            .leaked_processes,
        [""; 0]
    );
}

#[tokio::test]
async fn a_servers_secrets_and_control_characters_reach_no_log_or_error() {
    let script =
        r#"echo "banner $API_TOKEN"; printf 'bad token %s \033[2J\n' "$API_TOKEN" >&2; exit 1"#;
    let fixture = GatewayFixture::with_servers(json!({
        "leaky": {
            "command": "sh",
            "args": ["-c", script],
            "env": {"API_TOKEN": "hunter2-hunter2"},
        },
    }));
    let mut client = fixture.connect_in_meta_mode(LEGACY).await;

    let response = client.call_tool("run", json!({"tool": "leaky:x"})).await;
    let log = client.close().await;
    assert!(log.contains("banner [redacted]"), "{log}");
    for text in [get_error_message(&response), &log] {
        assert!(
            text.contains("bad token [redacted]")
                && !text.contains("hunter2")
                && !text.contains('\x1b'),
            "{text}"
        );
    }
}

#[tokio::test]
async fn server_that_exits_on_server_discover_is_restarted_for_initialize() {
    let script = r#"read -r first; case $first in *'"initialize"'*) { echo "$first"; cat; } | "$0" fixture;; *) exit 1;; esac"#;
    let mut client = GatewayFixture::with_servers(
        json!({"f": {"command": "sh", "args": ["-c", script, MCPROOF]}}),
    )
    .connect_in_direct_mode(MODERN)
    .await;
    assert_eq!(
        get_result_text(&client.call_tool("echo", json!({"text": "hi"})).await),
        "hi"
    );
}

#[tokio::test]
async fn server_that_ignores_server_discover_receives_initialize() {
    let script = r#"read -r ignored; exec "$0" fixture --revision 2025-06-18"#;
    let mut client = GatewayFixture::with_servers(
        json!({"f": {"command": "sh", "args": ["-c", script, MCPROOF]}}),
    )
    .connect_in_direct_mode(MODERN)
    .await;
    assert_eq!(
        get_result_text(&client.call_tool("echo", json!({"text": "hi"})).await),
        "hi"
    );
}

#[tokio::test]
async fn serve_logs_each_line_with_a_time_and_a_level() {
    let fixture =
        GatewayFixture::with_servers(json!({"missing": {"command": "mcproof-no-such-program"}}));
    let mut client = fixture.connect_in_meta_mode(LEGACY).await;
    client.call_tool("run", json!({"tool": "missing:x"})).await;

    let log = client.close().await;
    let (time, message) = log.split_once(' ').unwrap();
    assert!(humantime::parse_rfc3339(time).is_ok(), "{log}");
    assert!(
        message.starts_with("ERROR server `missing`: cannot start"),
        "{log}"
    );
}

#[tokio::test]
async fn server_stderr_is_logged_only_with_verbose() {
    let mut entry = build_pid_recording_entry(r#"echo "signed in with $API_TOKEN" >&2"#);
    entry["env"] = json!({"API_TOKEN": "hunter2-hunter2"});
    let fixture = GatewayFixture::with_servers(json!({"f": entry}));
    let command = [
        "gateway",
        "run",
        "f:echo",
        "text=hi",
        "--config",
        "servers.json",
        "--verbose",
    ];
    assert_eq!(
        fixture.run_command(&command).await.stderr,
        "[f] signed in with [redacted]\n"
    );
    assert_eq!(fixture.run_command(&command[..6]).await.stderr, "");
}
