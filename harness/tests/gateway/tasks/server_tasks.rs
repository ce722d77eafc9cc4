//! Tasks that a server creates, for clients with and without the Tasks extension.

use mcproof_wire::jsonrpc::frame;
use mcproof_wire::lock;
use mcproof_wire::protocol::meta;

use super::task_server::TaskServer;
use super::*;

#[tokio::test]
async fn a_client_without_tasks_gets_the_result_and_its_cancellation_reaches_the_task() {
    for (client_era, server_era) in ERA_PAIRS {
        let task_server = TaskServer::start(server_era).await;
        let fixture = GatewayFixture::with_servers(json!({"s": task_server.entry}));
        let mut client = fixture.connect_in_direct_mode(client_era).await;

        assert_eq!(
            get_result_text(&client.call_tool("job", json!({})).await),
            "[]"
        );
        let call = client.start_call("job", json!({"holds": true}));
        task_server.wait_for_job(1, |job| job.was_polled).await;
        client.cancel_request(call);
        task_server.wait_for_job(1, |job| job.was_cancelled).await;
    }
}

async fn input_requests_of_a_server_task_reach_every_kind_of_client(store: &TestStore) {
    let task_server = TaskServer::start(MODERN).await;
    let fixture = store.create_fixture(json!({"s": task_server.entry}));
    let arguments = json!({"asks": 2});
    let expected_text = r#"["a","b"]"#;

    let mut session = fixture
        .connect_stdio("direct", LEGACY, json!({"elicitation": {}}))
        .await;
    let call = session.start_call("job", arguments.clone());
    for answer in ["a", "b"] {
        let input_request = session.wait_for_message("elicitation/create").await;
        session.send_response(&input_request, build_accept_response(answer));
    }
    assert_eq!(
        get_result_text(&session.wait_for_response(call).await),
        expected_text
    );

    let mut stateless = fixture
        .connect_stdio("direct", MODERN, json!({"elicitation": {}}))
        .await;
    let mut response = stateless.call_tool("job", arguments.clone()).await;
    let mut retry = Value::Null;
    for (key, answer) in [("q0", "a"), ("q1", "b")] {
        retry = json!({
            "name": "job",
            "arguments": arguments,
            "inputResponses": {key: build_accept_response(answer)},
        });
        retry["requestState"] = response["result"]["requestState"].take();
        response = stateless.send_request("tools/call", retry.clone()).await;
    }
    assert_eq!(get_result_text(&response), expected_text);
    assert_eq!(
        fixture
            .connect_in_direct_mode(MODERN)
            .await
            .send_request("tools/call", retry)
            .await["error"]["code"],
        -32602
    );

    let mut client = fixture
        .connect_stdio("direct", MODERN, declare_tasks())
        .await;
    let task = get_task_params(&client.call_tool("job", arguments.clone()).await);
    for (key, answer) in [("q0", "a"), ("q1", "b")] {
        client
            .poll_task_until(&task, |task| task["inputRequests"].get(key).is_some())
            .await;
        client
            .update_task(&task, json!({key: build_accept_response(answer)}))
            .await;
    }
    assert_eq!(
        get_result_text(&client.wait_for_task_end(&task).await),
        expected_text
    );

    assert_eq!(
        fixture
            .connect_in_direct_mode(MODERN)
            .await
            .call_tool("job", arguments)
            .await["error"]["code"],
        -32021
    );
    assert_eq!(lock(&task_server.jobs).len(), 4);
}

async fn request_state_of_a_nested_gateway_is_returned_to_it(store: &TestStore) {
    let mock = MockServer::start(LEGACY).await;
    let inner = GatewayFixture::with_servers(json!({"s": mock.build_sse_entry()}));
    let inner = inner.start_http().await;
    let fixture = store.create_fixture(
        json!({"g": {"url": format!("{}/mcp", inner.origin), "transport": "streamableHttp"}}),
    );
    let mut client = connect_with_tasks(&fixture).await;

    let task = client.run_as_task("g:ask", json!({"tag": "t"})).await;
    let key = client.wait_for_input_key(&task).await;
    client
        .update_task(&task, json!({key: build_accept_response("deep")}))
        .await;
    assert_eq!(
        get_result_text(&client.wait_for_task_end(&task).await),
        "t: deep"
    );
}

async fn direct_exposure_returns_handles_only_for_server_tasks_and_confirms_cancellation(
    store: &TestStore,
) {
    for era in [LEGACY, MODERN] {
        let task_server = TaskServer::start(era).await;
        let fixture = store.create_fixture(json!({"s": task_server.entry}));
        let mut client = fixture
            .connect_stdio("direct", MODERN, declare_tasks())
            .await;

        assert_eq!(
            get_result_text(&client.call_tool("effect", json!({"tag": "now"})).await),
            "now"
        );
        let quick = get_task_params(&client.call_tool("job", json!({})).await);
        assert_eq!(
            get_result_text(&client.wait_for_task_end(&quick).await),
            "[]"
        );

        let task = get_task_params(
            &client
                .call_tool("job", json!({"holds": true, "asks": 1}))
                .await,
        );
        client.wait_for_input_key(&task).await;
        client.cancel_task(&task).await;
        assert_eq!(client.wait_for_task_end(&task).await["status"], "cancelled");
        assert!(lock(&task_server.jobs)[1].was_cancelled);

        let task = get_task_params(&client.call_tool("job", json!({"asks": 1})).await);
        let key = client.wait_for_input_key(&task).await;
        client
            .update_task(&task, json!({key: build_accept_response("late")}))
            .await;
        assert_eq!(
            get_result_text(&client.wait_for_task_end(&task).await),
            r#"["late"]"#
        );
    }
}

async fn task_that_ignores_cancellation_stays_working_and_keeps_its_result(store: &TestStore) {
    let task_server = TaskServer::start(MODERN).await;
    let fixture = store.create_fixture(json!({"s": task_server.entry}));
    let mut client = connect_with_tasks(&fixture).await;

    let task = client
        .run_as_task("s:job", json!({"holds": true, "ignoresCancellation": true}))
        .await;
    task_server.wait_for_job(0, |job| job.was_polled).await;
    client.cancel_task(&task).await;
    task_server.wait_for_job(0, |job| job.was_cancelled).await;
    let status = connect_with_tasks(&fixture).await.get_task(&task).await;

    assert_eq!(
        (&status["status"], &status["statusMessage"]),
        (&json!("working"), &json!("Cancellation was requested"))
    );
    lock(&task_server.jobs)[0].is_released = true;
    assert_eq!(
        get_result_text(&client.wait_for_task_end(&task).await),
        "[]"
    );
}

#[tokio::test]
async fn invalid_task_status_is_reported_with_its_cause() {
    let task_server = TaskServer::start(MODERN).await;
    let fixture = GatewayFixture::with_servers(json!({"s": task_server.entry}));
    let mut client = fixture.connect_in_direct_mode(LEGACY).await;
    for (status, expected_text) in [
        (json!({"status": "resting"}), "no known `status`"),
        (json!({"status": "completed"}), "completed with no `result`"),
        (
            json!({"status": "completed", "result": {"resultType": "task"}}),
            "not complete",
        ),
        (
            json!({"status": "working", "taskId": "other"}),
            "another `taskId`",
        ),
        (
            json!({"status": "input_required", "inputRequests": {"k": {"method": "ping"}}}),
            "not a request for input",
        ),
        (
            json!({"status": "failed", "error": {"code": 3, "message": "Its own"}}),
            "Its own",
        ),
        (json!({"status": "cancelled"}), "was cancelled"),
    ] {
        let response = client
            .call_tool("job", json!({"reportedStatus": status}))
            .await;
        assert!(
            get_error_message(&response).contains(expected_text),
            "{response}"
        );
    }
}

async fn task_is_private_to_its_token_and_mcp_name_must_match_its_id(store: &TestStore) {
    let task_server = TaskServer::start(MODERN).await;
    let fixture = store.create_fixture_with_settings(
        json!({"s": task_server.entry}),
        json!({"tokens": {"ann": "token-a", "bob": "token-b"}}),
    );
    let gateway = fixture.start_http().await;
    let mut ann = TestClient::connect(
        &gateway.build_endpoint(Some("token-a")),
        MODERN,
        declare_tasks(),
    )
    .await;
    let bob = TestClient::connect(
        &gateway.build_endpoint(Some("token-b")),
        MODERN,
        declare_tasks(),
    )
    .await;
    let task = get_task_params(&ann.call_tool("job", json!({"holds": true})).await);

    for mut other in [bob, connect_with_tasks(&fixture).await] {
        for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
            let rejection = other
                .send_request(
                    method,
                    json!({"taskId": task["taskId"], "inputResponses": {}}),
                )
                .await;
            assert_eq!(
                get_error_message(&rejection),
                "There is no such task, or it has expired"
            );
        }
    }
    let metadata =
        json!({meta::PROTOCOL_VERSION: MODERN, meta::CLIENT_CAPABILITIES: declare_tasks()});
    let params = json!({"taskId": task["taskId"], "_meta": metadata}).into();
    let headers = [
        ("mcp-protocol-version", MODERN.as_str()),
        ("mcp-method", "tasks/cancel"),
        ("mcp-name", "other"),
    ];
    let headers = headers
        .into_iter()
        .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
        .collect();
    ann.transport.send(
        frame::encode_request(&json!(99).into(), "tasks/cancel", Some(&params)),
        headers,
    );
    assert_eq!(ann.wait_for_response(99).await["error"]["code"], -32020);

    lock(&task_server.jobs)[0].is_released = true;
    assert_eq!(ann.wait_for_task_end(&task).await["status"], "completed");
}

async fn a_script_is_a_task_whose_cancellation_reaches_the_tasks_that_it_started(
    store: &TestStore,
) {
    let task_server = TaskServer::start(MODERN).await;
    let fixture = store.create_fixture_with_settings(
        json!({"s": task_server.entry}),
        json!({"code": {"maxScripts": 1}}),
    );
    let mut client = connect_with_tasks(&fixture).await;

    let script = json!({"code": "await s.effect({tag: 'once'}); return await s.job({asks: 1})"});

    let cancelled = get_task_params(
        &client
            .call_tool("code", json!({"code": "await s.job({asks: 1})"}))
            .await,
    );
    client.wait_for_input_key(&cancelled).await;
    client.cancel_task(&cancelled).await;
    assert_eq!(
        client.wait_for_task_end(&cancelled).await["status"],
        "cancelled"
    );
    assert!(lock(&task_server.jobs)[0].was_cancelled);

    // With `maxScripts` of 1, this could not start if the cancelled script were still suspended.
    let task = get_task_params(&client.call_tool("code", script).await);
    let key = client.wait_for_input_key(&task).await;
    client
        .update_task(&task, json!({key: build_accept_response("typed")}))
        .await;
    assert!(get_result_text(&client.wait_for_task_end(&task).await).contains("typed"));
    assert_eq!(lock(&task_server.effect_counts)["once"], 1);

    let endless = get_task_params(
        &client
            .call_tool(
                "code",
                json!({"code": "await s.effect({tag: 'loop'}); for (;;) {}"}),
            )
            .await,
    );
    wait_until("the script", async || {
        lock(&task_server.effect_counts).get("loop").copied()
    })
    .await;
    client.cancel_task(&endless).await;
    assert_ne!(
        client.wait_for_task_end(&endless).await["status"],
        "completed"
    );
}

on_both_stores! {
    input_requests_of_a_server_task_reach_every_kind_of_client,
    request_state_of_a_nested_gateway_is_returned_to_it,
    direct_exposure_returns_handles_only_for_server_tasks_and_confirms_cancellation,
    task_that_ignores_cancellation_stays_working_and_keeps_its_result,
    task_is_private_to_its_token_and_mcp_name_must_match_its_id,
    a_script_is_a_task_whose_cancellation_reaches_the_tasks_that_it_started,
}
