//! Behind the gateway, a legacy server behaves for each caller as if that caller had connected
//! directly.

mod interleavings;
mod limits;
mod resending;
mod roots;
mod server;

use mcproof_wire::Revision;
use serde_json::{Value, json};

use self::server::StatefulServer;
use crate::support::*;

fn build_elicitation_capabilities() -> Value {
    json!({"elicitation": {}})
}

fn configure_with_tokens(entry: Value) -> GatewayFixture {
    GatewayFixture::with_tokens(json!({"s": entry}))
}

async fn connect_as(gateway: &HttpGateway, principal: &str, revision: Revision) -> TestClient {
    gateway
        .connect_as(principal, revision, build_elicitation_capabilities())
        .await
}

/// Returns the session's state after the call.
async fn add_name(client: &mut TestClient, name: &str) -> String {
    get_result_text(&client.call_tool("add", json!({"name": name})).await).into()
}

async fn get_declared_capabilities(mut client: TestClient) -> Value {
    serde_json::from_str::<Value>(get_result_text(&client.call_tool("roots", json!({})).await))
        .unwrap()["capabilities"]
        .take()
}

#[tokio::test]
async fn parallel_calls_of_a_stateless_client_see_one_state() {
    let server = StatefulServer::start(&[]).await;
    let mut client = GatewayFixture::with_servers(json!({"s": server.build_sse_entry()}))
        .connect_stdio("direct", MODERN, build_elicitation_capabilities())
        .await;
    add_name(&mut client, "first").await;
    client.start_call("hold", json!({"name": "slow"}));
    server.wait_for_event("held", "slow").await;
    assert_eq!(add_name(&mut client, "second").await, "first second");
}

#[tokio::test]
async fn a_cancelled_call_keeps_the_state() {
    let server = StatefulServer::start(&[]).await;
    let fixture = GatewayFixture::with_servers(json!({"s": server.build_sse_entry()}));
    let gateway = fixture.start_http().await;
    let mut client = gateway
        .connect(MODERN, build_elicitation_capabilities())
        .await;

    add_name(&mut client, "first").await;
    let call = client.start_call("hold", json!({"name": "slow"}));
    server.wait_for_event("held", "slow").await;
    client.cancel_request(call);
    server.wait_for_event("cancelled", "slow").await;
    assert_eq!(add_name(&mut client, "second").await, "first second");
}

#[tokio::test]
async fn sessions_and_tokens_have_separate_state_whatever_they_declare() {
    let server = StatefulServer::start(&[]).await;
    let fixture = configure_with_tokens(server.build_sse_entry());
    let gateway = fixture.start_http().await;
    let callers = [
        ("a", LEGACY),
        ("a", LEGACY),
        ("b", LEGACY),
        ("a", MODERN),
        ("b", MODERN),
    ];

    for (index, (principal, revision)) in callers.into_iter().enumerate() {
        let mut client = gateway.connect_as(principal, revision, json!({})).await;
        assert_eq!(
            add_name(&mut client, &index.to_string()).await,
            index.to_string()
        );
    }
    // Stateless requests with one token are one caller.
    assert_eq!(
        add_name(&mut connect_as(&gateway, "a", MODERN).await, "5").await,
        "3 5"
    );
}

#[tokio::test]
async fn shared_isolation_gives_all_callers_one_state() {
    let server = StatefulServer::start(&[]).await;
    let mut entry = server.build_sse_entry();
    entry["isolation"] = "shared".into();
    let fixture = configure_with_tokens(entry);
    let gateway = fixture.start_http().await;
    add_name(&mut connect_as(&gateway, "a", LEGACY).await, "a").await;
    assert_eq!(
        add_name(&mut connect_as(&gateway, "b", MODERN).await, "b").await,
        "a b"
    );
}

#[tokio::test]
async fn unused_session_repeats_its_handshake_for_new_capabilities() {
    let server = StatefulServer::start(&[]).await;
    let fixture = configure_with_tokens(server.build_sse_entry());
    let gateway = fixture.start_http().await;
    gateway
        .connect_as("a", MODERN, json!({}))
        .await
        .list_tools()
        .await;
    assert_eq!(
        get_declared_capabilities(connect_as(&gateway, "a", MODERN).await).await,
        build_elicitation_capabilities()
    );
    assert_eq!(
        get_declared_capabilities(gateway.connect_as("b", MODERN, json!({})).await).await,
        json!({})
    );
}

#[tokio::test]
async fn the_session_of_requests_with_no_token_always_declares_form_elicitation() {
    let server = StatefulServer::start(&[]).await;
    let fixture = GatewayFixture::with_servers(json!({"s": server.build_sse_entry()}));
    let gateway = fixture.start_http().await;
    assert_eq!(
        get_declared_capabilities(gateway.connect(MODERN, json!({})).await).await,
        build_elicitation_capabilities()
    );
}

#[tokio::test]
async fn an_ended_http_session_is_reported_once() {
    for revision in [LEGACY, MODERN] {
        let server = StatefulServer::start(&[]).await;
        let mut client =
            GatewayFixture::with_servers(json!({"s": server.build_streamable_entry()}))
                .connect_in_direct_mode(revision)
                .await;
        add_name(&mut client, "first").await;

        server.discard_sessions();
        let response = client.call_tool("add", json!({"name": "second"})).await;
        assert_eq!(get_result_text(&response), "second");
        assert!(
            response["result"]["content"][1]["text"]
                .as_str()
                .unwrap()
                .contains("state from earlier calls is lost")
        );
        assert_eq!(
            client.call_tool("add", json!({"name": "third"})).await["result"]["content"].get(1),
            None
        );

        // Some hosts show no text beside structured content, so this call is not run.
        server.discard_sessions();
        let response = client.call_tool("typed", json!({"name": "fourth"})).await;
        assert!(
            get_result_text(&response).contains("This call was not run")
                && response["result"]["isError"] == true
        );
        assert_eq!(add_name(&mut client, "fifth").await, "fifth");
    }
}

#[tokio::test]
async fn abandoned_call_does_not_receive_the_input_request_of_a_later_call() {
    let server = StatefulServer::start(&[]).await;
    let fixture = GatewayFixture::with_servers(json!({"s": server.build_sse_entry()}));
    let gateway = fixture.start_http().await;
    for (name, capabilities) in [
        ("abandoned", build_elicitation_capabilities()),
        ("incapable", json!({})),
    ] {
        server.release_call(name);
        let response = gateway
            .connect(MODERN, capabilities)
            .await
            .call_tool("hold", json!({"name": name, "asks": true}))
            .await;
        assert_eq!(
            response["result"]["resultType"] == "input_required",
            name == "abandoned",
            "{response}"
        );
    }
}
