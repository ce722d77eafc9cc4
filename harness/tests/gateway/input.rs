//! A server's requests for input reach the client that caused them, and no other.

use mcproof_wire::{Revision, code};
use serde_json::{Value, json};

use crate::support::*;

fn build_elicitation_capabilities() -> Value {
    json!({"elicitation": {}})
}

fn build_accept_response(word: &str) -> Value {
    json!({"action": "accept", "content": {"word": word}})
}

/// Returns the key and the value of the only input request in an `input_required` result.
fn get_input_request(input_required: &Value) -> (&String, &Value) {
    let requests = input_required["result"]["inputRequests"]
        .as_object()
        .unwrap_or_else(|| panic!("no input request in {input_required}"));
    assert_eq!(requests.len(), 1);
    requests.iter().next().unwrap()
}

fn build_retry(tool: &str, arguments: Value, input_required: &Value, answer: Value) -> Value {
    let state = &input_required["result"]["requestState"];
    let responses = json!({get_input_request(input_required).0: answer});
    json!({
        "name": tool,
        "arguments": arguments,
        "requestState": state,
        "inputResponses": responses,
    })
}

/// Answers the elicitation that `call` causes, in either era. Returns its `params`, and the call's
/// response.
async fn complete_elicitation(
    client: &mut TestClient,
    era: Revision,
    call: u64,
    tool: &str,
    arguments: Value,
    word: &str,
) -> (Value, Value) {
    if era.is_modern() {
        let input_required = client.wait_for_response(call).await;
        let (_key, request) = get_input_request(&input_required);
        let retry = build_retry(
            tool,
            arguments,
            &input_required,
            build_accept_response(word),
        );
        (
            request["params"].clone(),
            client.send_request("tools/call", retry).await,
        )
    } else {
        let request = client.wait_for_message("elicitation/create").await;
        client.send_response(&request, build_accept_response(word));
        (
            request["params"].clone(),
            client.wait_for_response(call).await,
        )
    }
}

#[tokio::test]
async fn elicitation_works_for_every_era_pair_in_direct_and_meta_mode() {
    for (client_era, server_era) in ERA_PAIRS {
        let mock = MockServer::start(server_era).await;
        let fixture =
            GatewayFixture::with_servers(json!({"m": mock.build_sse_or_streamable_entry()}));
        let run = json!({"tool": "m:ask", "parameters": {"tag": "who"}});

        for (exposure, tool, arguments) in
            [("direct", "ask", &run["parameters"]), ("meta", "run", &run)]
        {
            let mut client = fixture
                .connect_stdio(exposure, client_era, build_elicitation_capabilities())
                .await;
            let call = client.start_call(tool, arguments.clone());
            let (elicitation_params, response) =
                complete_elicitation(&mut client, client_era, call, tool, arguments.clone(), "me")
                    .await;
            assert_eq!(
                (
                    elicitation_params["message"].as_str(),
                    get_result_text(&response)
                ),
                (Some("who"), "who: me")
            );
        }
        // A legacy server never gets the same call twice.
        assert_eq!(
            mock.count_events("tools/call"),
            if server_era.is_modern() { 4 } else { 2 }
        );
    }
}

#[tokio::test]
async fn concurrent_clients_each_get_their_own_input_request() {
    for (client_era, server_era) in ERA_PAIRS {
        let mock = MockServer::start(server_era).await;
        let fixture =
            GatewayFixture::with_tokens(json!({"m": mock.build_sse_or_streamable_entry()}));
        let gateway = fixture.start_http().await;
        let mut ann = gateway
            .connect_as("a", client_era, build_elicitation_capabilities())
            .await;
        let mut bob = gateway
            .connect_as("b", client_era, build_elicitation_capabilities())
            .await;

        let calls = (
            ann.start_call("hold", json!({"tag": "ann"})),
            bob.start_call("hold", json!({"tag": "bob"})),
        );
        assert_eq!(calls.0, calls.1, "the clients use the same id");
        mock.wait_for_events("held", 2).await;
        mock.release_calls(4);
        for (client, call, tag) in [(&mut bob, calls.1, "bob"), (&mut ann, calls.0, "ann")] {
            let (elicitation_params, response) = complete_elicitation(
                client,
                client_era,
                call,
                "hold",
                json!({"tag": tag}),
                &tag.to_uppercase(),
            )
            .await;
            assert_eq!(elicitation_params["message"], tag);
            assert_eq!(
                get_result_text(&response),
                format!("{tag}: {}", tag.to_uppercase())
            );
            assert_eq!(client.inbox, []);
        }
    }
}

#[tokio::test]
async fn ambiguous_input_request_on_a_shared_connection_is_rejected() {
    let mock = MockServer::start(LEGACY).await;
    let mut entry = mock.build_sse_entry();
    entry["isolation"] = "shared".into();
    let fixture = GatewayFixture::with_servers(json!({"m": entry}));
    let gateway = fixture.start_http().await;
    let mut ann = gateway
        .connect(LEGACY, build_elicitation_capabilities())
        .await;
    let mut bob = gateway
        .connect(LEGACY, build_elicitation_capabilities())
        .await;

    let held = bob.start_call("hold", json!({}));
    mock.wait_for_events("held", 1).await;
    assert!(
        get_result_text(&ann.call_tool("ask", json!({"tag": "ann"})).await)
            .contains("does not say which one")
    );

    mock.release_calls(1);
    assert_eq!(
        get_result_text(&bob.wait_for_response(held).await),
        "released"
    );
    assert_eq!((ann.inbox.len(), bob.inbox.len()), (0, 0));

    let call = ann.start_call("ask", json!({"tag": "alone"}));
    assert_eq!(
        get_result_text(
            &complete_elicitation(&mut ann, LEGACY, call, "ask", json!({}), "yes")
                .await
                .1
        ),
        "alone: yes"
    );
    assert_eq!(mock.count_events("initialize"), 1);
}

#[tokio::test]
async fn log_message_reaches_only_the_client_that_made_the_call() {
    for client_era in [LEGACY, MODERN] {
        let mock = MockServer::start(LEGACY).await;
        let fixture = GatewayFixture::with_tokens(json!({"m": mock.build_sse_entry()}));
        let gateway = fixture.start_http().await;
        let mut clients = [
            gateway.connect_as("a", client_era, json!({})).await,
            gateway.connect_as("b", client_era, json!({})).await,
        ];

        let mut calls = Vec::new();
        for (client, client_number) in clients.iter_mut().zip(1..) {
            let mut params = json!({"name": "hold", "arguments": {"log": client_number}});
            if client_era.is_modern() {
                params["_meta"] = json!({"io.modelcontextprotocol/logLevel": "info"});
            } else {
                client
                    .send_request("logging/setLevel", json!({"level": "info"}))
                    .await;
            }
            calls.push(client.start_request("tools/call", params));
            assert_eq!(
                client.wait_for_message("notifications/message").await["params"]["data"],
                client_number
            );
        }

        mock.release_calls(2);
        for (client, call) in clients.iter_mut().zip(calls) {
            assert_eq!(
                get_result_text(&client.wait_for_response(call).await),
                "released"
            );
            assert_eq!(client.inbox, []);
        }
    }
}

#[tokio::test]
async fn request_state_is_valid_once_and_only_for_its_request_and_caller() {
    let mock = MockServer::start(LEGACY).await;
    let fixture = GatewayFixture::with_settings(
        json!({"m": mock.build_sse_entry()}),
        json!({"tokens": {"ann": "ann-token", "bob": "bob-token"}}),
    );
    let gateway = fixture.start_http().await;
    let mut ann = TestClient::connect(
        &gateway.build_endpoint(Some("ann-token")),
        MODERN,
        build_elicitation_capabilities(),
    )
    .await;
    let mut bob = TestClient::connect(
        &gateway.build_endpoint(Some("bob-token")),
        MODERN,
        build_elicitation_capabilities(),
    )
    .await;
    let input_required = ann.call_tool("ask", json!({"tag": "pay"})).await;
    let valid_retry = build_retry(
        "ask",
        json!({"tag": "pay"}),
        &input_required,
        build_accept_response("yes"),
    );
    let mut altered = valid_retry.clone();
    altered["requestState"] = valid_retry["requestState"]
        .as_str()
        .unwrap()
        .replacen(".0.", ".1.", 1)
        .into();

    let rejections = [
        bob.send_request("tools/call", valid_retry.clone()).await,
        ann.send_request("tools/call", altered).await,
        ann.send_request(
            "tools/call",
            build_retry(
                "ask",
                json!({"tag": "other"}),
                &input_required,
                build_accept_response("yes"),
            ),
        )
        .await,
        ann.send_request(
            "tools/call",
            build_retry(
                "ask",
                json!({"tag": "pay"}),
                &input_required,
                json!({"action": "maybe"}),
            ),
        )
        .await,
    ];
    assert_eq!(
        rejections.map(|rejection| rejection["error"]["code"].as_i64()),
        [Some(code::INVALID_PARAMS); 4]
    );
    assert_eq!(
        get_result_text(&ann.send_request("tools/call", valid_retry.clone()).await),
        "pay: yes"
    );
    assert!(
        get_error_message(&ann.send_request("tools/call", valid_retry).await).contains("has ended")
    );
    assert_eq!(mock.count_events("tools/call"), 1);
}

#[tokio::test]
async fn request_state_expires_after_the_input_timeout() {
    let mock = MockServer::start(LEGACY).await;
    let fixture = GatewayFixture::with_settings(
        json!({"m": mock.build_sse_entry()}),
        json!({"inputTimeoutMs": 20}),
    );
    let mut client = fixture
        .connect_stdio("direct", MODERN, build_elicitation_capabilities())
        .await;

    let input_required = client.call_tool("ask", json!({"tag": "late"})).await;
    // A retry without responses has no effect while the state is valid.
    let empty_retry = json!({
        "name": "ask",
        "arguments": {"tag": "late"},
        "requestState": input_required["result"]["requestState"],
    });
    wait_until("the state to expire", async || {
        let response = client.send_request("tools/call", empty_retry.clone()).await;
        response["error"]["message"]
            .as_str()?
            .contains("expired")
            .then_some(())
    })
    .await;
    assert_eq!(mock.count_events("tools/call"), 1);
}

#[tokio::test]
async fn request_state_of_a_stateless_server_reaches_a_stateless_client_unchanged() {
    let mock = MockServer::start(MODERN).await;
    let mut client = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}))
        .connect_stdio("direct", MODERN, build_elicitation_capabilities())
        .await;
    let input_required = client.call_tool("ask", json!({"tag": "t"})).await;
    assert_eq!(
        (
            get_input_request(&input_required).0.as_str(),
            &input_required["result"]["requestState"]
        ),
        ("q", &json!("own state"))
    );
}

#[tokio::test]
async fn input_request_is_not_sent_to_a_client_without_the_capability() {
    for (client_era, server_era) in [(LEGACY, LEGACY), (LEGACY, MODERN), (MODERN, LEGACY)] {
        let mock = MockServer::start(server_era).await;
        let mut client =
            GatewayFixture::with_servers(json!({"m": mock.build_sse_or_streamable_entry()}))
                .connect_in_direct_mode(client_era)
                .await;
        let response = client.call_tool("ask", json!({"tag": "t"})).await;
        if client_era.is_modern() {
            assert_eq!(
                response["error"]["data"],
                json!({"requiredCapabilities": {"elicitation": {}}})
            );
        } else {
            assert!(
                response
                    .to_string()
                    .contains("has not declared the capability"),
                "{response}"
            );
        }
        assert_eq!(client.inbox, []);
    }
}

#[tokio::test]
async fn at_max_connections_a_new_caller_is_rejected_until_a_session_ends() {
    let mock = MockServer::start(LEGACY).await;
    let mut entry = mock.build_sse_entry();
    entry["maxConnections"] = 1.into();
    let fixture = GatewayFixture::with_servers(json!({"m": entry}));
    let gateway = fixture.start_http().await;
    let mut ann = gateway
        .connect(LEGACY, build_elicitation_capabilities())
        .await;
    let mut bob = gateway
        .connect(LEGACY, build_elicitation_capabilities())
        .await;

    assert!(ann.call_tool("mirror", json!({})).await["result"].is_object());
    assert!(
        get_error_message(&bob.call_tool("mirror", json!({})).await).contains("`maxConnections`")
    );
    drop(ann);
    wait_until("the connection to be free", async || {
        bob.call_tool("mirror", json!({}))
            .await
            .get("result")
            .map(drop)
    })
    .await;
}

#[tokio::test]
async fn form_is_downgraded_for_an_older_client_or_rejected_with_a_reason() {
    let mock = MockServer::start(LEGACY).await;
    let mut client = GatewayFixture::with_servers(json!({"m": mock.build_sse_entry()}))
        .connect_stdio(
            "direct",
            Revision::V2025_06_18,
            build_elicitation_capabilities(),
        )
        .await;
    let build_arguments = |field: Value| {
        let schema = json!({"type": "object", "properties": {"f": field}});
        json!({"tag": "t", "params": {"message": "Pick", "requestedSchema": schema}})
    };
    let call = client.start_call(
        "ask",
        build_arguments(json!({"type": "string", "oneOf": [{"const": "r", "title": "Red"}]})),
    );
    let (elicitation_params, _) =
        complete_elicitation(&mut client, LEGACY, call, "ask", json!({}), "r").await;
    assert_eq!(
        elicitation_params["requestedSchema"]["properties"]["f"],
        json!({"type": "string", "enum": ["r"], "enumNames": ["Red"]})
    );

    let response = client
        .call_tool(
            "ask",
            build_arguments(json!({"type": "array", "items": {"type": "string", "enum": ["r"]}})),
        )
        .await;
    assert!(
        get_result_text(&response).contains("2025-06-18, cannot carry"),
        "{response}"
    );
}

#[tokio::test]
async fn url_elicitation_error_becomes_an_input_required_result() {
    let mock = MockServer::start(LEGACY).await;
    let mut client = GatewayFixture::with_servers(json!({"m": mock.build_sse_entry()}))
        .connect_stdio("direct", MODERN, json!({"elicitation": {"url": {}}}))
        .await;
    let url_elicitation = json!({
        "mode": "url",
        "message": "Sign in",
        "url": "https://example.com/",
        "elicitationId": "e",
    });
    let arguments = json!({
        "error": json!({"code": -32042, "message": "m", "data": {"elicitations": [url_elicitation]}}).to_string(),
    });
    let input_required = client.call_tool("reply", arguments.clone()).await;
    assert_eq!(
        get_input_request(&input_required).1["params"],
        json!({"mode": "url", "message": "Sign in", "url": "https://example.com/"})
    );

    let (key, _request) = get_input_request(&input_required);
    let declined = json!({
        "name": "reply",
        "arguments": arguments,
        "inputResponses": {key: {"action": "decline"}},
    });
    assert!(
        get_error_message(&client.send_request("tools/call", declined).await).contains("declined")
    );
    assert_eq!(mock.count_events("tools/call"), 1);
}

#[tokio::test]
async fn a_change_of_roots_reaches_the_clients_own_connection() {
    let mock = MockServer::start(LEGACY).await;
    let client = GatewayFixture::with_servers(json!({"m": mock.build_sse_entry()}))
        .connect_stdio("direct", LEGACY, json!({"roots": {"listChanged": true}}))
        .await;
    client.send_notification("notifications/roots/list_changed", json!({}));
    mock.wait_for_events("notifications/roots/list_changed", 1)
        .await;
}

#[tokio::test]
async fn server_request_outside_a_call_reaches_the_session_owner() {
    let mock = MockServer::start(LEGACY).await;
    let mut entry = mock.build_streamable_entry();
    entry["roots"] = "client".into();
    let fixture = GatewayFixture::with_servers(json!({"m": entry}));
    let gateway = fixture.start_http().await;
    let mut client = gateway.connect(LEGACY, json!({"roots": {}})).await;

    let roots = json!({"roots": [{"uri": "file:///project"}]});
    let answer_roots = async {
        let request = client.wait_for_message("roots/list").await;
        client.send_response(&request, roots.clone());
    };
    assert_eq!(
        tokio::join!(mock.send_request_outside_call("roots/list"), answer_roots).0,
        Ok(roots.into())
    );
}
