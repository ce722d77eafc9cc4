//! Servers that fail, stall or restart: the other servers keep working, and no call runs twice.

use http::StatusCode;
use mcproof_wire::lock;
use mcproof_wire::transport::server::ChangeEvent;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn an_expired_session_leads_to_a_new_handshake_and_the_call_runs_once() {
    let mock = MockServer::start(LEGACY).await;
    let mut client = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}))
        .connect_in_direct_mode(LEGACY)
        .await;
    client.list_tools().await;
    for round in 1..=3 {
        // An expired session gets 404 according to the specification, and 400 from many servers.
        if round == 3 {
            *lock(&mock.service.next_error_status) = Some(StatusCode::BAD_REQUEST);
        } else {
            mock.restart();
        }
        assert!(client.call_tool("mirror", json!({})).await["result"].is_object());
        assert_eq!(
            (
                mock.count_events("initialize"),
                mock.count_events("tools/call")
            ),
            (round + 1, round)
        );
    }
}

#[tokio::test]
async fn a_version_that_is_refused_and_listed_as_supported_is_tried_again() {
    let mock = MockServer::start(MODERN).await;
    let versions = json!({"supported": [MODERN], "requested": MODERN});
    let error = json!({"code": -32022, "message": "Unsupported", "data": versions});
    lock(&mock.service.queued_responses).push((StatusCode::BAD_REQUEST, json!({"error": error})));
    let mut client = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}))
        .connect_in_direct_mode(MODERN)
        .await;

    assert!(client.call_tool("mirror", json!({})).await["result"].is_object());
    let log = client.close().await;
    assert!(!log.contains("refused"), "{log}");
}

#[tokio::test]
async fn a_call_that_may_have_run_is_not_sent_again() {
    let mock = MockServer::start(LEGACY).await;
    let mut client = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}))
        .connect_in_direct_mode(LEGACY)
        .await;
    client.list_tools().await;
    *lock(&mock.service.next_error_status) = Some(StatusCode::BAD_GATEWAY);
    let response = client.call_tool("mirror", json!({})).await;
    assert!(
        get_error_message(&response).contains("HTTP 502 Bad Gateway. The request may have run"),
        "{response}"
    );
    assert_eq!(mock.count_events("tools/call"), 0);
    assert!(client.call_tool("mirror", json!({})).await["result"].is_object());
}

#[tokio::test]
async fn a_subscription_is_renewed_on_the_new_session() {
    let mock = MockServer::start(LEGACY).await;
    let mut client = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}))
        .connect_in_direct_mode(MODERN)
        .await;
    client.subscribe("mock:a").await;
    mock.restart();
    client.call_tool("mirror", json!({})).await;
    mock.wait_for_events("resources/subscribe", 2).await;
    mock.announce_change(ChangeEvent::Resource("mock:a".into()));
    client
        .wait_for_message("notifications/resources/updated")
        .await;
}

#[tokio::test]
async fn failed_and_unresponsive_servers_do_not_block_other_servers() {
    let servers = json!({
        "missing": {"command": "mcproof-no-such-program"},
        "dies": build_fixture_entry(&["--fault", "exits-at-start"]),
        "silent": build_fixture_entry(&["--fault", "never-answers"]),
        "good": build_fixture_entry(&[]),
    });
    let fixture = GatewayFixture::with_settings(servers, json!({"discoveryTimeoutMs": 200}));
    let mut client = fixture.connect_in_meta_mode(MODERN).await;

    assert_eq!(
        get_result_text(
            &client
                .call_tool(
                    "run",
                    json!({"tool": "good:echo", "parameters": {"text": "hi"}})
                )
                .await
        ),
        "hi"
    );
    assert!(
        get_error_message(&client.call_tool("run", json!({"tool": "missing:x"})).await)
            .contains("cannot start `mcproof-no-such-program`")
    );
    assert!(
        get_error_message(&client.call_tool("run", json!({"tool": "dies:x"})).await)
            .contains("after writing:")
    );

    let found = wait_until("the good server's list", async || {
        Some(client.find_tools(json!({"description": "echo"})).await)
            .filter(|found| found["total"] != 0)
    })
    .await;
    assert_eq!(found["tools"][0]["name"], "good:echo");
    assert_eq!(
        found["unavailable"]
            .as_object()
            .unwrap()
            .keys()
            .collect::<Vec<_>>(),
        ["missing", "dies", "silent"]
    );
    client.close().await;
}

#[tokio::test]
async fn repeated_start_failures_cause_a_backoff() {
    let mut client = GatewayFixture::with_servers(
        json!({"dies": build_fixture_entry(&["--fault", "exits-at-start"])}),
    )
    .connect_in_meta_mode(LEGACY)
    .await;
    let is_backing_off = async || {
        get_error_message(&client.call_tool("run", json!({"tool": "dies:x"})).await)
            .contains("will be tried again in")
            .then_some(())
    };
    wait_until("a back-off", is_backing_off).await;
}

#[tokio::test]
async fn server_that_starts_late_triggers_a_list_change() {
    let late = MockServer::start(MODERN).await;
    let available = MockServer::start(MODERN).await;
    let mut late_entry = late.build_streamable_entry();
    let mut available_entry = available.build_streamable_entry();
    available_entry["allow"] = json!(["ask"]);

    // With `protocolVersion` set there is no fallback to `initialize`, so one error fails the
    // start.
    late_entry["protocolVersion"] = json!(MODERN);
    let fixture =
        GatewayFixture::with_servers(json!({"late": late_entry, "available": available_entry}));
    *lock(&late.service.next_error_status) = Some(StatusCode::SERVICE_UNAVAILABLE);
    let mut client = fixture.connect_in_direct_mode(LEGACY).await;

    *lock(&late.service.next_error_status) = Some(StatusCode::SERVICE_UNAVAILABLE);
    assert_eq!(get_names(&client.list_tools().await), ["available__ask"]);
    assert!(client.call_tool("late__mirror", json!({})).await["result"].is_object());

    client
        .wait_for_message("notifications/tools/list_changed")
        .await;
    assert_eq!(client.list_tools().await.as_array().unwrap().len(), 5);
}

#[tokio::test]
async fn a_url_with_no_transport_means_sse_and_the_error_names_the_fix() {
    for server_era in [LEGACY, MODERN] {
        let mock = MockServer::start(server_era).await;
        let mut client = GatewayFixture::with_servers(
            json!({"m": {"url": mock.build_streamable_entry()["url"]}}),
        )
        .connect_in_meta_mode(LEGACY)
        .await;
        let response = client.call_tool("run", json!({"tool": "m:mirror"})).await;
        assert!(
            get_error_message(&response)
                .ends_with(r#"set "transport": "streamableHttp" in its entry"#),
            "{response}"
        );
        assert_eq!(mock.count_events("tools/call"), 0);
    }
}

#[tokio::test]
async fn every_kind_of_credential_is_sent_with_its_variables_resolved() {
    let cases = [
        (
            json!({"auth": {"type": "bearer", "token": "${KEY}"}}),
            "authorization",
            "Bearer s3cret-value",
        ),
        (
            json!({"auth": {"type": "apiKey", "token": "${KEY}"}}),
            "x-api-key",
            "s3cret-value",
        ),
        (
            json!({"auth": {"type": "apiKey", "header": "X-Own", "key": "${NONE:-plain}"}}),
            "x-own",
            "plain",
        ),
        (
            json!({"auth": {"type": "basic", "username": "me", "password": "${KEY}"}}),
            "authorization",
            "Basic bWU6czNjcmV0LXZhbHVl",
        ),
        (
            json!({"headers": {"X-Team": "a ${env:KEY}"}}),
            "x-team",
            "a s3cret-value",
        ),
    ];
    let mock = MockServer::start(LEGACY).await;
    for (mut entry, header, expected) in cases {
        entry["url"] = mock.build_streamable_entry()["url"].take();
        entry["type"] = "http".into();
        let mut fixture = GatewayFixture::with_servers(json!({"m": entry}));
        fixture.env.push(("KEY".into(), "s3cret-value".into()));
        fixture
            .connect_in_direct_mode(LEGACY)
            .await
            .call_tool("mirror", json!({}))
            .await;
        assert_eq!(lock(&mock.service.last_headers)[header], expected);
    }
}
