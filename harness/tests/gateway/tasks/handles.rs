//! Task handles for calls that the server itself runs as ordinary calls.

use super::*;

async fn result_bytes_are_preserved_across_a_restart(store: &TestStore) {
    let payload = r#""content":[],"structuredContent":{"z":1.10,"a":12345678901234567890123, "s":"\u00e9\/"}"#;
    for era in [LEGACY, MODERN] {
        let mock = MockServer::start(era).await;
        let fixture = store.create_fixture(json!({"s": mock.build_streamable_entry()}));
        let mut client = connect_with_tasks(&fixture).await;

        assert_eq!(
            client.handshake_result["capabilities"]["extensions"][TASKS],
            json!({})
        );
        let completed_task = client
            .run_as_task("s:reply", json!({"result": format!("{{{payload}}}")}))
            .await;
        let error = json!({"code": 7, "message": "No", "data": [1]});
        let failed_task = client
            .run_as_task("s:reply", json!({"error": error.to_string()}))
            .await;
        let unknown_tool_task = client.run_as_task("s:absent", json!({})).await;
        let final_status = client.wait_for_task_end(&unknown_tool_task).await;
        assert_eq!(
            (&final_status["status"], &final_status["result"]["isError"]),
            (&json!("completed"), &json!(true))
        );

        let final_statuses = [
            client.wait_for_task_end(&completed_task).await,
            client.wait_for_task_end(&failed_task).await,
        ];
        assert_eq!(
            (&final_statuses[1]["status"], &final_statuses[1]["error"]),
            (&json!("failed"), &error)
        );
        client.close().await;

        let mut client = connect_with_tasks(&fixture).await;
        assert_eq!(
            [
                client.get_task(&completed_task).await,
                client.get_task(&failed_task).await
            ],
            final_statuses
        );
        let id = client.start_request("tasks/get", completed_task);
        assert!(
            client
                .wait_for_raw_response(id)
                .await
                .as_text()
                .contains(payload)
        );
    }
}

async fn tasks_require_a_stateless_request_that_declares_the_extension(store: &TestStore) {
    let mock = MockServer::start(MODERN).await;
    let fixture = store.create_fixture(json!({"s": mock.build_streamable_entry()}));
    let mut client = connect_with_tasks(&fixture).await;

    let task = client.run_as_task("s:mirror", json!({})).await;
    assert_eq!(
        client.call_tool("find", json!({})).await["result"]["resultType"],
        "complete"
    );
    for id in [
        json!(7),
        json!("../../servers"),
        json!(format!("{}-{}", "f".repeat(12), "0".repeat(32))),
    ] {
        assert_eq!(
            client
                .send_request("tasks/get", json!({"taskId": id}))
                .await["error"]["code"],
            -32602
        );
    }
    assert_eq!(
        client.send_request("tasks/update", task.clone()).await["error"]["code"],
        -32602
    );
    assert_eq!(
        client.send_request("tasks/result", task.clone()).await["error"]["code"],
        -32601
    );

    for (era, capabilities, code) in [
        (MODERN, json!({}), -32021),
        (LEGACY, declare_tasks(), -32601),
    ] {
        let mut other = fixture.connect_stdio("meta", era, capabilities).await;
        assert!(
            get_result_text(&other.call_tool("run", json!({"tool": "s:mirror"})).await)
                .contains("mirror")
        );
        for method in [
            "tasks/get",
            "tasks/update",
            "tasks/cancel",
            "subscriptions/listen",
        ] {
            let params =
                json!({"taskId": task["taskId"], "notifications": {"taskIds": [task["taskId"]]}});
            assert_eq!(
                other.send_request(method, params).await["error"]["code"],
                code,
                "{method}"
            );
        }
    }
}

async fn valid_update_resumes_the_call_and_an_invalid_update_has_no_effect(store: &TestStore) {
    for era in [LEGACY, MODERN] {
        let mock = MockServer::start(era).await;
        let fixture = store.create_fixture(json!({"s": mock.build_sse_or_streamable_entry()}));
        let mut client = connect_with_tasks(&fixture).await;

        let task = client.run_as_task("s:ask", json!({"tag": "colour"})).await;
        let key = client.wait_for_input_key(&task).await;
        assert_eq!(
            client
                .update_task(&task, json!({&key: {"action": 1}}))
                .await["error"]["code"],
            -32602
        );
        assert_eq!(
            client.update_task(&task, json!({"other": 1})).await["result"]["resultType"],
            "complete"
        );
        assert_eq!(
            client.get_task(&task).await["inputRequests"][&key]["params"]["message"],
            "colour"
        );

        client
            .update_task(&task, json!({key: build_accept_response("red")}))
            .await;
        assert_eq!(
            get_result_text(&client.wait_for_task_end(&task).await),
            "colour: red"
        );
        assert_eq!(
            mock.count_events("tools/call"),
            if era == MODERN { 2 } else { 1 }
        );
    }
}

async fn input_requests_can_be_answered_singly_and_have_unique_keys(store: &TestStore) {
    let mock = MockServer::start(MODERN).await;
    let fixture = store.create_fixture(json!({"s": mock.build_streamable_entry()}));
    let mut client = connect_with_tasks(&fixture).await;

    let request =
        json!({"method": "elicitation/create", "params": {"message": "?", "requestedSchema": {}}});
    let input_required =
        json!({"resultType": "input_required", "inputRequests": {"a": request, "b": request}});
    let task = client
        .run_as_task("s:reply", json!({"result": input_required.to_string()}))
        .await;
    let mut keys = Vec::new();
    for _ in 0..6 {
        let key = client.wait_for_input_key(&task).await;
        assert!(!keys.contains(&key), "{key} in {keys:?}");
        client
            .update_task(&task, json!({&key: build_accept_response("x")}))
            .await;
        client
            .poll_task_until(&task, |task| task["inputRequests"].get(&key).is_none())
            .await;
        keys.push(key);
    }

    client.wait_for_input_key(&task).await;
    // No request is in flight between rounds, so the cancellation is confirmed.
    client.cancel_task(&task).await;
    assert_eq!(client.wait_for_task_end(&task).await["status"], "cancelled");
    assert_eq!(mock.count_events("tools/call"), 4);
}

async fn unconfirmed_cancellation_is_reported_as_a_failure(store: &TestStore) {
    for era in [LEGACY, MODERN] {
        let mock = MockServer::start(era).await;
        let fixture = store.create_fixture(json!({"s": mock.build_streamable_entry()}));
        let mut client = connect_with_tasks(&fixture).await;

        let task = client.run_as_task("s:hold", json!({})).await;
        mock.wait_for_events("held", 1).await;
        client.cancel_task(&task).await;
        mock.wait_for_events("dropped", 1).await;
        assert!(
            get_error_message(&client.wait_for_task_end(&task).await)
                .contains("has not confirmed that the work stopped")
        );
    }
}

async fn a_task_that_gets_no_input_fails(store: &TestStore) {
    let mock = MockServer::start(MODERN).await;
    let fixture = store.create_fixture_with_settings(
        json!({"s": mock.build_streamable_entry()}),
        json!({"inputTimeoutMs": 20}),
    );
    let mut client = connect_with_tasks(&fixture).await;
    let task = client.run_as_task("s:ask", json!({"tag": "t"})).await;
    assert!(get_error_message(&client.wait_for_task_end(&task).await).contains("inputTimeoutMs"));
}

async fn subscription_receives_task_status_from_any_gateway_and_no_progress(store: &TestStore) {
    let mock = MockServer::start(MODERN).await;
    let fixture = store.create_fixture(json!({"s": mock.build_streamable_entry()}));
    let mut runner_client = connect_with_tasks(&fixture).await;
    let mut other_client = connect_with_tasks(&fixture).await;

    let call =
        json!({"name": "run", "arguments": {"tool": "s:hold"}, "_meta": {"progressToken": 1}});
    let task = get_task_params(&runner_client.send_request("tools/call", call).await);
    for client in [&mut runner_client, &mut other_client] {
        let id = client.start_request(
            "subscriptions/listen",
            json!({"notifications": {"taskIds": [task["taskId"], "none"]}}),
        );
        let granted = client
            .wait_for_message("notifications/subscriptions/acknowledged")
            .await;
        assert_eq!(
            granted["params"]["notifications"],
            json!({"taskIds": [task["taskId"]]})
        );

        let first = client.wait_for_message("notifications/tasks").await;
        assert_eq!(first["params"]["status"], "working");
        assert_eq!(
            first["params"]["_meta"][mcproof_wire::protocol::meta::SUBSCRIPTION_ID],
            id
        );
    }

    mock.release_calls(1);
    for client in [&mut runner_client, &mut other_client] {
        assert_eq!(
            get_result_text(&client.wait_for_message("notifications/tasks").await["params"]),
            "released"
        );
        assert!(client.inbox.is_empty(), "{:?}", client.inbox);
    }
}

on_both_stores! {
    result_bytes_are_preserved_across_a_restart,
    tasks_require_a_stateless_request_that_declares_the_extension,
    valid_update_resumes_the_call_and_an_invalid_update_has_no_effect,
    input_requests_can_be_answered_singly_and_have_unique_keys,
    unconfirmed_cancellation_is_reported_as_a_failure,
    a_task_that_gets_no_input_fails,
    subscription_receives_task_status_from_any_gateway_and_no_progress,
}
