//! URIs that more than one server could serve, and a server that delays the merged lists.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::*;

/// Starts a server that returns `name` for every read. Its tool `reply` returns its arguments as
/// the result.
async fn start_server(name: &'static str, listed_uris: &'static [&str]) -> Arc<StubServer> {
    StubServer::start(LEGACY, json!({"tools": {}, "resources": {}}), move |call| {
        let resources: Vec<_> = listed_uris
            .iter()
            .map(|uri| json!({"uri": uri, "name": name}))
            .collect();
        Some(match &*call.method {
            "tools/list" => {
                json!({"tools": [{"name": "reply", "inputSchema": {"type": "object"}}]})
            }
            "tools/call" => call.params.get("arguments")?.parse_as().ok()?,
            "resources/list" => json!({"resources": resources}),
            "resources/templates/list" => json!({"resourceTemplates": []}),
            "resources/read" => {
                json!({"contents": [{"uri": call.params.get_str("uri")?, "text": name}]})
            }
            _ => return None,
        })
    })
    .await
}

/// Returns the name of the server that serves `uri`, or null.
async fn read_server_name(client: &mut TestClient, uri: &str) -> Value {
    client
        .send_request("resources/read", json!({"uri": uri}))
        .await["result"]["contents"][0]["text"]
        .clone()
}

fn create_link_result(uri: &str) -> Value {
    json!({"content": [{"type": "resource_link", "uri": uri, "name": "link"}]})
}

#[tokio::test]
async fn unlisted_uri_is_read_from_the_server_that_linked_to_it() {
    let first = start_server("first", &["ui://listed", "note://listed"]).await;
    let second = start_server("second", &[]).await;
    let fixture =
        GatewayFixture::with_servers(json!({"first": first.entry, "second": second.entry}));
    let cases = [
        ("ui://link", create_link_result("ui://link"), "second"),
        (
            "ui://meta",
            json!({"content": [], "_meta": {"ui": {"resourceUri": "ui://meta"}}}),
            "second",
        ),
        ("note://link", create_link_result("note://link"), "second"),
        ("ui://listed", create_link_result("ui://listed"), "first"),
        (
            "note://listed",
            create_link_result("note://listed"),
            "first",
        ),
    ];
    for revision in [LEGACY, MODERN] {
        let mut client = fixture.connect_in_meta_mode(revision).await;
        for (uri, result, expected) in &cases {
            client
                .call_tool("run", json!({"tool": "second:reply", "parameters": result}))
                .await;
            assert_eq!(read_server_name(&mut client, uri).await, *expected, "{uri}");
        }
    }
}

#[tokio::test]
async fn link_applies_only_to_the_session_that_received_it() {
    let first = start_server("first", &[]).await;
    let second = start_server("second", &[]).await;
    let fixture =
        GatewayFixture::with_servers(json!({"first": first.entry, "second": second.entry}));
    let gateway = fixture.start_http().await;
    let mut first_client = gateway.connect(LEGACY, json!({})).await;
    let mut second_client = gateway.connect(LEGACY, json!({})).await;

    first_client
        .call_tool("first__reply", create_link_result("ui://page"))
        .await;
    second_client
        .call_tool("second__reply", create_link_result("ui://page"))
        .await;
    assert_eq!(
        read_server_name(&mut first_client, "ui://page").await,
        "first"
    );
    assert_eq!(
        read_server_name(&mut second_client, "ui://page").await,
        "second"
    );
}

#[tokio::test]
async fn duplicate_uri_logs_a_warning_until_policy_selects_one_server() {
    let first = start_server("first", &["memory://graph"]).await;
    let second = start_server("second", &["memory://graph"]).await;
    for (first_allowlist, expected) in [(json!(["*"]), "first"), (json!([]), "second")] {
        let mut first_entry = first.entry.clone();
        first_entry["allowResources"] = first_allowlist;
        let mut client =
            GatewayFixture::with_servers(json!({"first": first_entry, "second": second.entry}))
                .connect_in_direct_mode(LEGACY)
                .await;

        for _ in 0..2 {
            let listed = client.send_request("resources/list", json!({})).await;
            assert_eq!(get_names(&listed["result"]["resources"]), [expected]);
        }
        assert_eq!(
            read_server_name(&mut client, "memory://graph").await,
            expected
        );

        let warning_count = client
            .close()
            .await
            .matches("`first` and `second` both list `memory://graph`")
            .count();
        assert_eq!(warning_count, usize::from(expected == "first"));
    }
}

#[tokio::test]
async fn unresponsive_server_delays_routing_by_one_discovery_timeout() {
    const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(2);
    // The kernel completes connections to this socket, and nothing reads them.
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let silent = json!({
        "url": format!("http://{}/mcp", listener.local_addr().unwrap()),
        "transport": "http",
    });
    let responsive = start_server("responsive", &["note://a"]).await;
    let settings = json!({"discoveryTimeoutMs": DISCOVERY_TIMEOUT.as_millis()});
    let fixture = GatewayFixture::with_settings(
        json!({"silent": silent, "responsive": responsive.entry}),
        settings,
    );

    // The handshake waits for the timeout.
    let mut client = fixture.connect_in_direct_mode(LEGACY).await;
    let start_time = Instant::now();
    assert_eq!(get_names(&client.list_tools().await), ["responsive__reply"]);
    assert_eq!(
        read_server_name(&mut client, "note://a").await,
        "responsive"
    );
    assert!(
        start_time.elapsed() < DISCOVERY_TIMEOUT,
        "{:?}",
        start_time.elapsed()
    );
}
