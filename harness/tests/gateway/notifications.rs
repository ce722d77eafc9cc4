//! The gateway forwards progress, cancellations and change notifications immediately, and to the
//! right peer.

use mcproof_wire::lock;
use mcproof_wire::transport::server::ChangeEvent;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn progress_arrives_while_the_call_is_open_under_each_clients_own_token() {
    for (client_era, server_era) in ERA_PAIRS {
        let mock = MockServer::start(server_era).await;
        let fixture =
            GatewayFixture::with_servers(json!({"m": mock.build_sse_or_streamable_entry()}));
        let gateway = fixture.start_http().await;
        let mut clients = [
            gateway.connect(client_era, json!({})).await,
            gateway.connect(client_era, json!({})).await,
        ];

        let mut calls = Vec::new();
        for client in &mut clients {
            calls.push(client.start_request(
                "tools/call",
                json!({"name": "hold", "_meta": {"progressToken": "same"}}),
            ));
            assert_eq!(
                client.wait_for_message("notifications/progress").await["params"],
                json!({"progressToken": "same", "progress": 1})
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
async fn clients_that_use_the_same_ids_get_their_own_results() {
    let fixture = GatewayFixture::with_servers(
        json!({"f": build_fixture_entry(&["--revision", "2025-06-18"])}),
    );
    let gateway = fixture.start_http().await;
    let run_client = async |name: &str, era| {
        let mut client = gateway.connect(era, json!({})).await;
        let calls: Vec<_> = (0..40)
            .map(|n| {
                (
                    client.start_call("echo", json!({"text": format!("{name}{n}")})),
                    n,
                )
            })
            .collect();
        for (call, n) in calls {
            assert_eq!(
                get_result_text(&client.wait_for_response(call).await),
                format!("{name}{n}")
            );
        }
    };
    tokio::join!(
        run_client("a", LEGACY),
        run_client("b", LEGACY),
        run_client("c", MODERN),
        run_client("d", MODERN)
    );
}

#[tokio::test]
async fn an_id_that_is_reused_after_a_cancellation_gets_its_own_result() {
    let mock = MockServer::start(LEGACY).await;
    let mut client = GatewayFixture::with_servers(json!({"m": mock.build_sse_entry()}))
        .connect_in_direct_mode(LEGACY)
        .await;
    let id = client.start_call("hold", json!({}));
    mock.wait_for_events("held", 1).await;
    client.cancel_request(id);
    let reused_request =
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "other"}});
    client
        .transport
        .send(reused_request.to_string().into(), Default::default());
    mock.release_calls(1);
    assert_eq!(
        get_result_text(&client.wait_for_response(id).await),
        "other was called"
    );
}

#[tokio::test]
async fn a_cancellation_stops_a_call_a_read_or_a_prompt_at_its_own_server_only() {
    for (client_era, server_era) in ERA_PAIRS {
        let mock = MockServer::start(server_era).await;
        let other = MockServer::start(server_era).await;
        lock(&mock.service.resources).push(json!({"uri": "mock:hold", "name": "hold"}));
        let fixture = GatewayFixture::with_servers(
            json!({"other": other.build_streamable_entry(), "m": mock.build_streamable_entry()}),
        );
        let gateway = fixture.start_http().await;
        for (mut client, round) in [
            (fixture.connect_in_direct_mode(client_era).await, 0),
            (gateway.connect(client_era, json!({})).await, 1),
        ] {
            let unrelated_call = client.start_call("other__hold", json!({}));
            let requests = [
                ("tools/call", json!({"name": "m__hold"})),
                ("prompts/get", json!({"name": "m__hold"})),
                ("resources/read", json!({"uri": "mock:hold"})),
            ];
            for ((method, params), count) in requests.into_iter().zip(3 * round + 1..) {
                let id = client.start_request(method, params);
                mock.wait_for_events("held", count).await;
                client.cancel_request(id);
                mock.wait_for_events("dropped", count).await;
            }

            other.release_calls(1);
            assert_eq!(
                get_result_text(&client.wait_for_response(unrelated_call).await),
                "released"
            );
            assert_eq!((other.count_events("dropped"), client.inbox.len()), (0, 0));
        }
    }
}

#[tokio::test]
async fn timed_out_call_is_cancelled_and_reported_as_possibly_run() {
    let mock = MockServer::start(LEGACY).await;
    let mut entry = mock.build_streamable_entry();
    entry["callTimeoutMs"] = 300.into();
    let mut client = GatewayFixture::with_servers(json!({"m": entry}))
        .connect_in_direct_mode(LEGACY)
        .await;

    let response = client.call_tool("hold", json!({})).await;
    assert!(
        get_error_message(&response).contains("no response within 300ms. The request may have run"),
        "{response}"
    );
    mock.wait_for_events("dropped", 1).await;
}

#[tokio::test]
async fn changes_reach_subscribers_and_appear_in_the_next_list() {
    for (client_era, server_era) in ERA_PAIRS {
        let mock = MockServer::start(server_era).await;
        *lock(&mock.service.cache_hints) = (600_000, "public");
        let fixture = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}));
        let gateway = fixture.start_http().await;
        let mut subscriber = gateway.connect(client_era, json!({})).await;
        let mut other = gateway.connect(client_era, json!({})).await;

        subscriber.subscribe("mock:a").await;
        other.subscribe("mock:b").await;
        assert_eq!(subscriber.list_tools().await.as_array().unwrap().len(), 4);

        *lock(&mock.service.tools) = vec![MockServer::build_tool("new", "")];
        mock.announce_change(ChangeEvent::Resource("mock:a".into()));
        assert_eq!(
            subscriber
                .wait_for_message("notifications/resources/updated")
                .await["params"]["uri"],
            "mock:a"
        );

        mock.announce_change(ChangeEvent::Tools);
        for client in [&mut subscriber, &mut other] {
            client
                .wait_for_message("notifications/tools/list_changed")
                .await;
            assert_eq!(get_names(&client.list_tools().await), ["new"]);
            assert_eq!(client.inbox, []);
        }
    }
}

#[tokio::test]
async fn gateway_unsubscribes_from_the_server_after_its_last_subscriber_leaves() {
    let mock = MockServer::start(LEGACY).await;
    let mut entry = mock.build_streamable_entry();
    entry["isolation"] = "shared".into();
    let fixture = GatewayFixture::with_servers(json!({"m": entry}));
    let gateway = fixture.start_http().await;
    let mut ann = gateway.connect(LEGACY, json!({})).await;
    let mut bob = gateway.connect(MODERN, json!({})).await;

    ann.subscribe("mock:a").await;
    bob.subscribe("mock:a").await;
    ann.send_request("resources/unsubscribe", json!({"uri": "mock:a"}))
        .await;
    mock.announce_change(ChangeEvent::Resource("mock:a".into()));
    bob.wait_for_message("notifications/resources/updated")
        .await;
    assert_eq!(
        (
            mock.count_events("resources/subscribe"),
            mock.count_events("resources/unsubscribe")
        ),
        (1, 0)
    );

    drop(bob);
    mock.wait_for_events("resources/unsubscribe", 1).await;
}

#[tokio::test]
async fn a_change_is_not_relayed_under_a_capability_that_was_not_declared() {
    let mock = MockServer::start(LEGACY).await;
    *lock(&mock.service.capabilities) = json!({"tools": {"listChanged": true}});
    let mut client = GatewayFixture::with_servers(json!({"m": mock.build_sse_entry()}))
        .connect_in_direct_mode(LEGACY)
        .await;

    assert_eq!(
        client.handshake_result["capabilities"],
        json!({"tools": {"listChanged": true}})
    );
    client.list_tools().await;
    mock.announce_change(ChangeEvent::Prompts);
    mock.announce_change(ChangeEvent::Tools);
    client
        .wait_for_message("notifications/tools/list_changed")
        .await;
    assert_eq!(client.inbox, []);
}
