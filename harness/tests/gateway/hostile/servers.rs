//! Servers that flood, stall or list dangerous schemas.

use std::sync::Arc;

use mcproof_wire::process::{ChildProcess, CommandSpec};
use serde_json::{Value, json};

use super::*;

/// Starts the fixture server on HTTP with `fault`, and returns it with its origin.
async fn start_http_fixture(fault: &str) -> (Arc<ChildProcess>, String) {
    let args = ["fixture", "--fault", fault, "--http", "127.0.0.1:0"]
        .map(String::from)
        .into();
    let (child, ..) = ChildProcess::spawn(&CommandSpec {
        program: MCPROOF.into(),
        args,
        ..CommandSpec::default()
    })
    .unwrap();
    let origin = wait_for_origin(&child).await;
    (child, origin)
}

#[tokio::test]
async fn an_endless_http_response_fails_its_own_call_and_no_other() {
    for (fault, path, transport, timeout_ms, cause) in [
        (
            "endless-line",
            "mcp",
            "streamableHttp",
            600_000,
            "over the limit of 64 MiB",
        ),
        (
            "endless-line",
            "sse",
            "sse",
            600_000,
            "over the limit of 64 MiB",
        ),
        (
            "endless-event",
            "sse",
            "sse",
            200,
            "no response within 200ms",
        ),
        (
            "endless-keep-alives",
            "sse",
            "sse",
            200,
            "no response within 200ms",
        ),
        (
            "floods-notifications",
            "mcp",
            "streamableHttp",
            200,
            "no response within 200ms",
        ),
        (
            "trickles",
            "mcp",
            "streamableHttp",
            200,
            "no response within 200ms",
        ),
    ] {
        let (_server, origin) = start_http_fixture(fault).await;
        let faulty_entry = json!({
            "url": format!("{origin}/{path}"),
            "transport": transport,
            "callTimeoutMs": timeout_ms,
        });
        let fixture = GatewayFixture::with_servers(
            json!({"bad": faulty_entry, "good": build_fixture_entry(&[])}),
        );
        let gateway = fixture.start_http().await;
        let mut affected_client = gateway.connect(LEGACY, json!({})).await;
        let mut other_client = gateway.connect(MODERN, json!({})).await;

        let failing_call = affected_client.start_call("bad__echo", json!({"text": "x"}));
        assert_echoes(&mut other_client, "good__echo").await;
        let response = affected_client.wait_for_response(failing_call).await;
        assert!(
            get_error_message(&response).contains(cause),
            "{fault} on {transport}: {response}"
        );
        assert_echoes(&mut affected_client, "good__echo").await;
        assert_peak_memory_below(gateway.child.id(), 250);
    }
}

#[tokio::test]
async fn endless_responses_share_one_memory_budget() {
    let (_server, origin) = start_http_fixture("endless-line").await;
    let fixture = GatewayFixture::with_servers(
        json!({"bad": {"url": format!("{origin}/mcp"), "transport": "streamableHttp"}}),
    );
    let gateway = fixture.start_http().await;
    let mut client = gateway.connect(MODERN, json!({})).await;

    for id in [(); 8].map(|()| client.start_call("echo", json!({"text": "x"}))) {
        assert!(
            get_error_message(&client.wait_for_response(id).await).contains("over the limit of")
        );
    }
    assert_peak_memory_below(gateway.child.id(), 450);
}

#[cfg(unix)]
#[tokio::test]
async fn progress_does_not_extend_a_call_past_max_call_ms() {
    let progress = r#"{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":1}}"#;
    let mut entry = build_shell_server_entry(&format!(
        r#"while :; do printf '{progress}\n' "$id"; sleep 0.05; done"#
    ));
    entry["maxCallMs"] = 300.into();
    let response = GatewayFixture::with_servers(json!({"s": entry}))
        .connect_in_direct_mode(LEGACY)
        .await
        .call_tool("t", json!({}))
        .await;
    assert!(
        get_error_message(&response).contains("no response within 300ms, which is its `maxCallMs`"),
        "{response}"
    );
}

#[cfg(unix)]
#[tokio::test]
async fn output_queued_for_a_server_that_never_reads_is_bounded() {
    let ping = r#"{"jsonrpc":"2.0","id":"%4000000s","method":"ping"}"#;
    let flood = format!(
        r#"for _ in $(seq 40); do printf '{ping}\n' x; done; answer '{{}}'; exec sleep 600"#
    );
    let fixture = GatewayFixture::with_servers(
        json!({"nonreading": build_shell_server_entry(&flood), "good": build_fixture_entry(&[])}),
    );
    let gateway = fixture.start_http().await;
    let mut client = gateway.connect(LEGACY, json!({})).await;

    assert_eq!(
        client.call_tool("nonreading__t", json!({})).await["result"],
        json!({})
    );
    let rejection = client.call_tool("nonreading__t", json!({})).await;
    assert!(
        get_error_message(&rejection)
            .contains("is unavailable: it has left over 128 MiB of its input unread"),
        "{rejection}"
    );
    assert_echoes(&mut client, "good__echo").await;
}

async fn execute_dry_run(schema: Value) -> Value {
    let tools = json!({"tools": [{"name": "t", "inputSchema": schema}]});
    let stub = StubServer::start(LEGACY, json!({"tools": {}}), move |_| Some(tools.clone())).await;
    let mut client = GatewayFixture::with_servers(json!({"s": stub.entry}))
        .connect_in_meta_mode(LEGACY)
        .await;

    let response = client
        .call_tool("run", json!({"tool": "s:t", "dry_run": true}))
        .await;
    client.close().await;
    response
}

#[tokio::test]
async fn remote_schema_references_are_not_fetched() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/schema.json", listener.local_addr().unwrap());
    for keyword in ["$ref", "$schema"] {
        let response = execute_dry_run(json!({keyword: url})).await;
        assert!(
            get_result_text(&response).contains("its schema cannot be used"),
            "{response}"
        );
    }
    listener.set_nonblocking(true).unwrap();
    assert_eq!(
        listener.accept().unwrap_err().kind(),
        std::io::ErrorKind::WouldBlock
    );
}

#[tokio::test]
async fn valid_result_of_16_mib_passes_between_eras_on_stdio_and_http() {
    let fixture = GatewayFixture::with_servers(json!({
        "s": build_fixture_entry(&["--fault", "returns-16-mib", "--revision", LEGACY.as_str()]),
    }));
    let gateway = fixture.start_http().await;
    for mut client in [
        gateway.connect(MODERN, json!({})).await,
        fixture.connect_in_direct_mode(LEGACY).await,
    ] {
        assert_eq!(
            get_result_text(&client.call_tool("media", json!({})).await).len(),
            16 << 20
        );
    }
}
