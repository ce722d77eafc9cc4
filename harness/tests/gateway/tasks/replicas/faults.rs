//! A replica that is killed or stalls, and a store that is killed, stalls or is full.

use super::*;

#[tokio::test]
#[ignore = "needs valkey-server; run .ci/replicas"]
async fn tasks_of_a_killed_replica_fail_when_its_lease_expires_and_its_results_remain() {
    let valkey = Valkey::start().await;
    let mock = MockServer::start(LEGACY).await;
    let [dead, other] = Replica::start_many(
        &valkey,
        json!({"s": mock.build_streamable_entry()}),
        build_short_lease_settings(),
    )
    .await;
    let mut runner_client = dead.connect_with_tasks().await;
    let mut other_client = other.connect_with_tasks().await;

    let request = build_run_params("s:ask", json!({"tag": "t"}));
    let completed_task = runner_client.run_as_task("s:mirror", json!({})).await;
    let running_task = runner_client.run_as_task("s:hold", json!({})).await;
    let result = runner_client.wait_for_task_end(&completed_task).await;
    let input_required = dead
        .connect_without_tasks()
        .await
        .send_request("tools/call", request.clone())
        .await;

    other_client.start_request(
        "subscriptions/listen",
        json!({"notifications": {"taskIds": [running_task["taskId"]]}}),
    );
    assert_eq!(
        other_client.wait_for_message("notifications/tasks").await["params"]["status"],
        "working"
    );
    dead.send_signal("KILL");
    assert!(
        get_error_message(&other_client.wait_for_message("notifications/tasks").await["params"])
            .starts_with(INTERRUPTED_MESSAGE)
    );
    assert_eq!(other_client.get_task(&completed_task).await, result);

    let late_response = other
        .connect_without_tasks()
        .await
        .send_request("tools/call", build_retry(&request, &input_required, "x"))
        .await;
    assert!(
        late_response["error"]["code"] == -32602
            && get_error_message(&late_response).contains("has stopped; send the request again")
    );
}

#[tokio::test]
#[ignore = "needs valkey-server; run .ci/replicas"]
async fn replica_that_lost_its_lease_keeps_tasks_failed_and_cancels_their_work() {
    let valkey = Valkey::start().await;
    let task_server = TaskServer::start(MODERN).await;
    let mock = MockServer::start(MODERN).await;
    let servers = json!({"s": task_server.entry, "m": mock.build_streamable_entry()});
    let [stalled, other] =
        Replica::start_many(&valkey, servers, build_short_lease_settings()).await;
    let mut runner_client = stalled.connect_with_tasks().await;
    let mut other_client = other.connect_with_tasks().await;

    let finishing = runner_client.run_as_task("m:hold", json!({})).await;
    let mut jobs = Vec::new();
    for index in 0..2 {
        jobs.push(
            runner_client
                .run_as_task("s:job", json!({"holds": true}))
                .await,
        );
        task_server.wait_for_job(index, |job| job.was_polled).await;
    }

    mock.wait_for_events("held", 1).await;
    stalled.send_signal("STOP");
    let failed_statuses = [
        other_client.wait_for_task_end(&finishing).await,
        other_client.wait_for_task_end(&jobs[0]).await,
    ];
    assert!(
        failed_statuses
            .iter()
            .all(|status| get_error_message(status).starts_with(INTERRUPTED_MESSAGE))
    );

    mock.release_calls(1);
    stalled.send_signal("CONT");
    task_server.wait_for_job(0, |job| job.was_cancelled).await;

    // This task was not read while the lease was expired, so it continues.
    lock(&task_server.jobs)[1].is_released = true;
    assert_eq!(
        get_result_text(&runner_client.wait_for_task_end(&jobs[1]).await),
        "[]"
    );
    assert_eq!(
        [
            runner_client.get_task(&finishing).await,
            runner_client.get_task(&jobs[0]).await
        ],
        failed_statuses
    );

    // The replica exits only after each task has made its last write.
    stalled.send_signal("TERM");
    with_timeout("the replica to end", stalled.gateway.child.wait_for_exit()).await;
    assert_eq!(
        [
            other_client.get_task(&finishing).await,
            other_client.get_task(&jobs[0]).await
        ],
        failed_statuses
    );
}

#[tokio::test]
#[ignore = "needs valkey-server; run .ci/replicas"]
async fn an_outage_longer_than_a_lease_gives_clear_errors_and_loses_nothing() {
    let mut valkey = Valkey::start().await;
    let mock = MockServer::start(LEGACY).await;
    let servers = json!({"s": mock.build_streamable_entry()});
    let settings = json!({"storeLeaseMs": 3000, "storeTimeoutMs": 2000});
    let [runner, other] = Replica::start_many(&valkey, servers.clone(), settings.clone()).await;
    let mut runner_client = runner.connect_with_tasks().await;
    let mut other_client = other.connect_with_tasks().await;
    let mut client_without_tasks = other.connect_without_tasks().await;

    let completed_task = runner_client.run_as_task("s:mirror", json!({})).await;
    let result = runner_client.wait_for_task_end(&completed_task).await;
    for (round, fault) in [(1, "KILL"), (2, "STOP")] {
        let task = runner_client
            .run_as_task("s:hold", json!({"tag": "t"}))
            .await;
        mock.wait_for_events("held", round).await;
        let subscription_params = json!({"notifications": {"taskIds": [task["taskId"]]}});
        other_client.start_request("subscriptions/listen", subscription_params.clone());
        assert_eq!(
            other_client.wait_for_message("notifications/tasks").await["params"]["status"],
            "working"
        );

        send_signal(fault, valkey.process.id().unwrap());
        let lease_ends = tokio::time::sleep(std::time::Duration::from_millis(3100));
        runner.wait_for_log("is unavailable", round).await;

        // The task now needs input, but its status cannot be stored.
        mock.release_calls(1);
        let store_requests = [
            ("tasks/get", task.clone()),
            ("tasks/cancel", task.clone()),
            ("subscriptions/listen", subscription_params),
            ("tools/call", build_run_params("s:hold", json!({}))),
        ];
        let rejected_ids =
            store_requests.map(|(method, params)| other_client.start_request(method, params));
        assert!(
            get_result_text(
                &client_without_tasks
                    .call_tool("run", json!({"tool": "s:mirror"}))
                    .await
            )
            .contains("mirror")
        );

        let new_replica =
            Replica::start(configure_replica(&valkey.build_url(), &servers, &settings)).await;
        for id in rejected_ids {
            let rejection = other_client.wait_for_response(id).await;
            assert!(
                rejection["error"]["code"] == -32603
                    && get_error_message(&rejection).contains("store is unavailable"),
                "{rejection}"
            );
        }

        lease_ends.await;

        // The runner reconnects last, and must not be considered stopped.
        let mut late_client = new_replica.connect_with_tasks().await;
        runner.send_signal("STOP");

        if fault == "STOP" {
            send_signal("CONT", valkey.process.id().unwrap());
        } else {
            valkey.process.wait().await.unwrap();
            valkey.process = Valkey::spawn_process(&valkey.fixture, valkey.port, &[])
                .await
                .unwrap();
        }
        let recovered_at = std::time::Instant::now();
        let status = late_client.get_task(&task).await;
        runner.send_signal("CONT");
        assert_ne!(status["status"], "failed");

        let input_status =
            other_client.wait_for_message("notifications/tasks").await["params"].take();
        let key = input_status["inputRequests"]
            .as_object()
            .unwrap_or_else(|| panic!("{input_status}"))
            .keys()
            .next()
            .unwrap();
        late_client
            .update_task(&task, json!({key: build_accept_response("back")}))
            .await;

        while other_client.wait_for_message("notifications/tasks").await["params"]["status"]
            != "completed"
        {}
        assert_eq!(
            get_result_text(&late_client.get_task(&task).await),
            "t: back"
        );
        println!(
            "after {fault}, the waiting task ended {:.1?} after the store's return",
            recovered_at.elapsed()
        );
        assert_eq!(other_client.get_task(&completed_task).await, result);
        runner.wait_for_log("reconnected", round).await;
    }
}

#[tokio::test]
#[ignore = "needs valkey-server; run .ci/replicas"]
async fn store_that_rejects_writes_starts_no_task_and_delays_results_until_it_recovers() {
    let valkey = Valkey::start().await;
    let mock = MockServer::start(MODERN).await;
    let [replica] = Replica::start_many(
        &valkey,
        json!({"s": mock.build_streamable_entry()}),
        json!({}),
    )
    .await;
    let set_store_config = |setting, value| {
        let mut command = std::process::Command::new("valkey-cli");
        command.args([
            "-h",
            "127.0.0.1",
            "-p",
            &valkey.port.to_string(),
            "CONFIG",
            "SET",
            setting,
            value,
        ]);
        assert_eq!(
            command
                .env("REDISCLI_AUTH", PASSWORD)
                .output()
                .unwrap()
                .stdout,
            b"OK\n"
        );
    };
    let mut client = replica.connect_with_tasks().await;
    for (round, setting, expected_text) in [
        (1, "maxmemory", "maxmemory"),
        (2, "min-replicas-to-write", "replicas to write"),
    ] {
        let task = client.run_as_task("s:hold", json!({})).await;
        mock.wait_for_events("held", round).await;
        set_store_config(setting, "1");
        mock.release_calls(1);
        let rejection = client.call_tool("run", json!({"tool": "s:mirror"})).await;
        assert!(
            get_error_message(&rejection).starts_with("The task cannot be stored")
                && get_error_message(&rejection).contains(expected_text)
        );

        replica.wait_for_log("status cannot be stored", round).await;
        assert_eq!(client.get_task(&task).await["status"], "working");
        set_store_config(setting, "0");
        assert_eq!(
            get_result_text(&client.wait_for_task_end(&task).await),
            "released"
        );
        assert_eq!(mock.count_events("tools/call"), round);
    }
}
