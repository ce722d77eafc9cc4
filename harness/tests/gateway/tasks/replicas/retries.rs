//! Calls with several rounds, each of which arrives at a different replica.

use super::*;

#[tokio::test]
#[ignore = "needs valkey-server; run .ci/replicas"]
async fn each_round_may_come_to_any_replica_and_nothing_runs_twice() {
    let valkey = Valkey::start().await;
    let task_server = TaskServer::start(MODERN).await;
    let legacy_mock = MockServer::start(LEGACY).await;
    let modern_mock = MockServer::start(MODERN).await;

    // A nested stdio gateway acts as a local server whose state is valid only in the process that
    // created it.
    let inner = GatewayFixture::with_servers(json!({"s": legacy_mock.build_sse_entry()}));
    let arguments =
        "gateway serve --config servers.json --state-dir state --no-model --expose direct";
    let local = json!({
        "command": MCPROOF,
        "args": arguments.split(' ').collect::<Vec<_>>(),
        "cwd": inner.get_path(""),
    });
    let servers = json!({
        "old": legacy_mock.build_sse_entry(),
        "new": modern_mock.build_streamable_entry(),
        "s": task_server.entry,
        "local": local,
    });
    let replicas: [_; 3] = Replica::start_many(&valkey, servers, json!({})).await;
    let mut clients =
        futures_util::future::join_all(replicas.iter().map(Replica::connect_without_tasks)).await;
    let script = "await s.effect({tag: 'once'}); const a = await old.ask({tag: 'a'}), b = await s.job({asks: 1});
        return a.content[0].text + b.content[0].text";

    for (request, expected) in [
        (build_run_params("old:ask", json!({"tag": "t"})), "t: 1"),
        (build_run_params("new:ask", json!({"tag": "t"})), "t: 1"),
        (build_run_params("local:ask", json!({"tag": "t"})), "t: 1"),
        (
            build_run_params("s:job", json!({"asks": 3})),
            r#"["1","2","3"]"#,
        ),
        (
            json!({"name": "code", "arguments": {"code": script}}),
            r#"a: 1["2"]"#,
        ),
    ] {
        let mut response = clients[0].send_request("tools/call", request.clone()).await;
        let mut round = 0;
        while response["result"]["resultType"] == "input_required" {
            round += 1;
            response = clients[round % 3]
                .send_request(
                    "tools/call",
                    build_retry(&request, &response, &round.to_string()),
                )
                .await;
        }
        assert_eq!(get_result_text(&response), expected);
    }
    assert_eq!(
        (
            legacy_mock.count_events("tools/call"),
            modern_mock.count_events("tools/call")
        ),
        (3, 2)
    );
    assert_eq!(
        (
            lock(&task_server.jobs).len(),
            lock(&task_server.effect_counts)["once"]
        ),
        (2, 1)
    );
}

#[tokio::test]
#[ignore = "needs valkey-server; run .ci/replicas"]
async fn relayed_retry_is_valid_once_and_only_for_its_caller_and_request() {
    let valkey = Valkey::start().await;
    let mock = MockServer::start(LEGACY).await;
    let tokens = json!({"tokens": {"ann": "token-a", "bob": "token-b"}});
    let [owner, other] =
        Replica::start_many(&valkey, json!({"s": mock.build_sse_entry()}), tokens).await;
    let connect_to_replica = async |replica: &Replica, token| {
        TestClient::connect(
            &replica.gateway.build_endpoint(Some(token)),
            MODERN,
            json!({"elicitation": {}}),
        )
        .await
    };
    let request = build_run_params("s:ask", json!({"tag": "t"}));
    let input_required = connect_to_replica(&owner, "token-a")
        .await
        .send_request("tools/call", request.clone())
        .await;

    let valid_retry = build_retry(&request, &input_required, "hers");
    let mut ann = connect_to_replica(&other, "token-a").await;
    let stolen = connect_to_replica(&other, "token-b")
        .await
        .send_request("tools/call", valid_retry.clone())
        .await;

    let altered = ann
        .send_request(
            "tools/call",
            build_retry(
                &build_run_params("s:ask", json!({"tag": "u"})),
                &input_required,
                "hers",
            ),
        )
        .await;
    for rejection in [stolen, altered] {
        assert_eq!(
            get_error_message(&rejection),
            "The requestState was not made for this request and caller"
        );
    }
    assert_eq!(
        get_result_text(&ann.send_request("tools/call", valid_retry.clone()).await),
        "t: hers"
    );
    assert!(
        get_error_message(&ann.send_request("tools/call", valid_retry).await).contains("has ended")
    );
    assert_eq!(mock.count_events("tools/call"), 1);
}

#[tokio::test]
#[ignore = "needs valkey-server; run .ci/replicas"]
async fn relayed_retry_forwards_notifications_outlasts_a_lease_and_ends_when_either_replica_stops()
{
    let valkey = Valkey::start().await;
    let mock = MockServer::start(MODERN).await;
    let [owner, origin, killed_origin] = Replica::start_many(
        &valkey,
        json!({"s": mock.build_streamable_entry()}),
        build_short_lease_settings(),
    )
    .await;
    let script = "await s.ask({tag: 't'}); return (await s.hold({log: 'holding'})).content[0].text";
    let arguments = json!({"code": script, "timeout": 60_000});
    let request = json!({
        "name": "code",
        "arguments": arguments,
        "_meta": {mcproof_wire::protocol::meta::LOG_LEVEL: "error"},
    });
    let mut first = owner.connect_without_tasks().await;
    let mut client = origin.connect_without_tasks().await;

    let mut start_held_retry = async |client: &mut TestClient| {
        let input_required = first.send_request("tools/call", request.clone()).await;
        let id = client.start_request("tools/call", build_retry(&request, &input_required, "x"));
        assert_eq!(
            client.wait_for_message("notifications/message").await["params"]["data"],
            "holding"
        );
        id
    };
    let cancelled = start_held_retry(&mut client).await;
    client.cancel_request(cancelled);
    mock.wait_for_events("dropped", 1).await;

    // When the owner cancels the killed origin's request, the other request has been open for
    // longer than a lease.
    let long_call = start_held_retry(&mut client).await;
    let mut killed_origin_client = killed_origin.connect_without_tasks().await;

    start_held_retry(&mut killed_origin_client).await;
    killed_origin.send_signal("KILL");
    mock.wait_for_events("dropped", 2).await;
    mock.release_calls(1);
    assert_eq!(
        get_result_text(&client.wait_for_response(long_call).await),
        "released"
    );

    let interrupted_call = start_held_retry(&mut client).await;
    owner.send_signal("KILL");
    assert!(
        get_error_message(&client.wait_for_response(interrupted_call).await)
            .contains("has been silent for 3s")
    );
}
