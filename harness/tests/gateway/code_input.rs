//! The `code` tool: an input request from a server suspends and resumes a script, in every pair of
//! eras.

use std::time::Duration;

use mcproof_wire::Revision;
use serde_json::{Value, json};

use crate::support::*;

const SCRIPT_WITH_INPUT: &str = "await once.mirror();
    const both = await Promise.all([m.ask({ tag: 'a' }), m.ask({ tag: 'b' })]);
    return [...both, await m.ask({ tag: 'c' })].map((result) => result.content[0].text).join();";

async fn connect_with_elicitation(fixture: &GatewayFixture, revision: Revision) -> TestClient {
    fixture
        .connect_stdio("meta", revision, json!({"elicitation": {}}))
        .await
}

/// Builds a response that contains the request's message in upper case.
fn build_input_response(input_request: &Value) -> Value {
    json!({
        "action": "accept",
        "content": {"word": input_request["params"]["message"].as_str().unwrap().to_uppercase()},
    })
}

fn build_retry(arguments: &Value, input_required: &Value) -> Value {
    let input_requests = input_required["result"]["inputRequests"]
        .as_object()
        .unwrap_or_else(|| panic!("{input_required}"));
    let responses = Value::from_iter(
        input_requests
            .iter()
            .map(|(key, input_request)| (key, build_input_response(input_request))),
    );
    json!({
        "name": "code",
        "arguments": arguments,
        "inputResponses": responses,
        "requestState": input_required["result"]["requestState"],
    })
}

/// Runs a script and responds to its `request_count` input requests. The first response waits for
/// `first_delay`.
async fn run_script_with_input(
    client: &mut TestClient,
    revision: Revision,
    arguments: Value,
    request_count: usize,
    mut first_delay: Duration,
) -> Value {
    let id = client.start_call("code", arguments.clone());
    if !revision.is_modern() {
        for _ in 0..request_count {
            let input_request = client.wait_for_message("elicitation/create").await;
            tokio::time::sleep(std::mem::take(&mut first_delay)).await;
            client.send_response(&input_request, build_input_response(&input_request));
        }
        return client.wait_for_response(id).await;
    }

    let mut response = client.wait_for_response(id).await;
    while response["result"]["resultType"] == "input_required" {
        tokio::time::sleep(std::mem::take(&mut first_delay)).await;
        response = client
            .send_request("tools/call", build_retry(&arguments, &response))
            .await;
    }
    response
}

#[tokio::test]
async fn calls_request_input_concurrently_and_none_is_repeated() {
    for (client_revision, server_revision) in ERA_PAIRS {
        let mock = MockServer::start(server_revision).await;
        let once = MockServer::start(server_revision).await;
        let fixture = GatewayFixture::with_servers(
            json!({"m": mock.build_sse_or_streamable_entry(), "once": once.build_sse_or_streamable_entry()}),
        );
        let mut client = connect_with_elicitation(&fixture, client_revision).await;

        let response = run_script_with_input(
            &mut client,
            client_revision,
            json!({"code": SCRIPT_WITH_INPUT}),
            3,
            Duration::ZERO,
        )
        .await;
        assert_eq!(
            get_result_text(&response),
            "a: A,b: B,c: C",
            "{client_revision} to {server_revision}"
        );
        let expected_request_count = if server_revision.is_modern() { 6 } else { 3 };
        assert_eq!(
            (
                once.count_events("tools/call"),
                mock.count_events("tools/call")
            ),
            (1, expected_request_count)
        );
    }
}

#[tokio::test]
async fn timeout_excludes_waiting_for_input_but_includes_computation() {
    let runs = ERA_PAIRS.map(async |(client_revision, server_revision)| {
        let mock = MockServer::start(server_revision).await;
        let fixture =
            GatewayFixture::with_servers(json!({"m": mock.build_sse_or_streamable_entry()}));
        let mut client = connect_with_elicitation(&fixture, client_revision).await;
        client
            .call_tool("code", json!({"code": "await m.mirror()"}))
            .await;

        let arguments =
            json!({"code": "return (await m.ask({ tag: 'a' })).content[0].text", "timeout": 2000});
        let response = run_script_with_input(
            &mut client,
            client_revision,
            arguments,
            1,
            Duration::from_millis(2200),
        )
        .await;
        assert_eq!(get_result_text(&response), "a: A");

        let response = client
            .call_tool(
                "code",
                json!({"code": "m.ask({ tag: 'a' }); for (;;) {}", "timeout": 300}),
            )
            .await;
        assert!(
            get_result_text(&response).contains("its timeout"),
            "{response}"
        );
    });
    futures_util::future::join_all(runs).await;
}

#[tokio::test]
async fn invalid_retry_is_rejected_and_the_script_stays_suspended() {
    let mock = MockServer::start(LEGACY).await;
    let fixture = GatewayFixture::with_servers(json!({"m": mock.build_sse_or_streamable_entry()}));
    let mut client = connect_with_elicitation(&fixture, MODERN).await;
    let arguments = json!({"code": "return (await m.ask({ tag: 'a' })).content[0].text"});
    let input_required = client.call_tool("code", arguments.clone()).await;
    let key = input_required["result"]["inputRequests"]
        .as_object()
        .unwrap()
        .keys()
        .next()
        .unwrap();

    for (member, value) in [
        ("requestState", json!("mcproof1.0.99999999999999.AAAA")),
        ("requestState", Value::Null),
        ("arguments", json!({"code": "return 1"})),
        ("inputResponses", json!({key: {"action": 7}})),
    ] {
        let mut invalid_retry = build_retry(&arguments, &input_required);
        invalid_retry[member] = value;
        assert_eq!(
            client.send_request("tools/call", invalid_retry).await["error"]["code"],
            -32602,
            "{member}"
        );
    }

    let mut empty_retry = build_retry(&arguments, &input_required);
    empty_retry["inputResponses"] = json!({});
    let second_interim = client.send_request("tools/call", empty_retry).await;
    assert_eq!(
        second_interim["result"]["inputRequests"],
        input_required["result"]["inputRequests"]
    );

    assert_eq!(
        get_result_text(
            &client
                .send_request("tools/call", build_retry(&arguments, &second_interim))
                .await
        ),
        "a: A"
    );
    let response = client
        .send_request("tools/call", build_retry(&arguments, &second_interim))
        .await;
    assert!(get_error_message(&response).contains("has ended"));
    assert_eq!(mock.count_events("tools/call"), 1);
}

#[tokio::test]
async fn suspended_script_is_released_after_the_input_timeout() {
    let mock = MockServer::start(MODERN).await;
    let settings = json!({"inputTimeoutMs": 500, "code": {"maxScripts": 1}});
    let fixture =
        GatewayFixture::with_settings(json!({"m": mock.build_streamable_entry()}), settings);
    let mut client = connect_with_elicitation(&fixture, MODERN).await;
    let arguments = json!({"code": "await Promise.all([m.hold(), m.ask({ tag: 'a' })])"});
    let input_required = client.call_tool("code", arguments.clone()).await;
    mock.wait_for_events("dropped", 1).await;

    let response = client
        .send_request("tools/call", build_retry(&arguments, &input_required))
        .await;
    assert!(get_error_message(&response).contains("expired"));
    assert_eq!(
        get_result_text(&client.call_tool("code", json!({"code": "return 1"})).await),
        "1"
    );
}

#[tokio::test]
async fn call_awaiting_input_is_cancelled_with_its_script() {
    let mock = MockServer::start(LEGACY).await;
    let mut entry = mock.build_sse_or_streamable_entry();
    entry["maxConnections"] = json!(1);
    let fixture = GatewayFixture::with_servers(json!({"m": entry}));
    let mut client = connect_with_elicitation(&fixture, MODERN).await;

    let arguments = json!({
        "code": "await Promise.race([m.ask({ tag: 'a' }), new Promise((end) => setTimeout(end, 1000))])",
    });
    let mut response = client.call_tool("code", arguments.clone()).await;
    response = wait_until("the script to end", async || {
        let mut empty_retry = build_retry(&arguments, &response);
        empty_retry["inputResponses"] = json!({});
        response = client.send_request("tools/call", empty_retry).await;
        (response["result"]["resultType"] == "complete").then(|| response.clone())
    })
    .await;
    assert!(
        response.to_string().contains("cancelled unfinished: 1"),
        "{response}"
    );

    // If the call were not cancelled, it would hold the server's only connection until the input
    // timeout.
    assert!(
        get_result_text(&client.call_tool("run", json!({"tool": "m:mirror"})).await)
            .contains("mirror")
    );
}
