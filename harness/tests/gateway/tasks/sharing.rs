//! Behaviour common to both stores: sharing tasks with a second gateway, limits, and expiry.

use mcproof_wire::lock;
use mcproof_wire::transport::client::Endpoint;

use super::file_store::{build_serve_command, get_record_path};
use super::task_server::TaskServer;
use super::*;

async fn second_gateway_controls_running_tasks_and_fails_only_those_of_a_stopped_gateway(
    store: &TestStore,
) {
    let task_server = TaskServer::start(MODERN).await;
    let fixture = store.create_fixture(json!({"s": task_server.entry}));
    let mut first = connect_with_tasks(&fixture).await;

    let mut tasks = Vec::new();
    for (index, job) in [
        json!({"asks": 1}),
        json!({"holds": true}),
        json!({"holds": true}),
    ]
    .into_iter()
    .enumerate()
    {
        tasks.push(first.run_as_task("s:job", job).await);
        task_server.wait_for_job(index, |job| job.was_polled).await;
    }

    let mut second = connect_with_tasks(&fixture).await;
    let key = second.wait_for_input_key(&tasks[0]).await;
    second
        .update_task(&tasks[0], json!({key: build_accept_response("afar")}))
        .await;
    assert_eq!(
        get_result_text(&second.wait_for_task_end(&tasks[0]).await),
        r#"["afar"]"#
    );

    second.cancel_task(&tasks[1]).await;
    assert_eq!(
        second.wait_for_task_end(&tasks[1]).await["status"],
        "cancelled"
    );
    assert_eq!(second.get_task(&tasks[2]).await["status"], "working");

    first.close().await;
    assert_eq!(second.get_task(&tasks[2]).await["status"], "failed");
    assert_eq!(lock(&task_server.jobs).len(), 3);

    fixture.write_file(
        "other.json",
        json!({"mcpServers": {}, "gateway": store.add_store_settings(json!({}))}).to_string(),
    );
    let mut command = build_serve_command(&fixture, MCPROOF, &[]);
    command.args[3] = "other.json".into();
    let mut other_profile =
        TestClient::connect(&Endpoint::Stdio(command), MODERN, declare_tasks()).await;
    assert_eq!(
        other_profile
            .send_request("tasks/get", tasks[0].clone())
            .await["error"]["code"],
        -32602
    );
}

async fn limits_refuse_a_task_before_it_runs(store: &TestStore) {
    for setting in ["maxLiveTasks", "maxStoredTasks"] {
        let task_server = TaskServer::start(MODERN).await;
        let fixture = store
            .create_fixture_with_settings(json!({"s": task_server.entry}), json!({setting: 1}));
        let mut client = connect_with_tasks(&fixture).await;

        let task = client.run_as_task("s:job", json!({"holds": true})).await;
        assert!(
            get_error_message(&client.call_tool("run", json!({"tool": "s:job"})).await)
                .contains(setting)
        );

        // A cancellation can be confirmed only after the server has returned its task's id.
        task_server.wait_for_job(0, |job| job.was_polled).await;
        client.cancel_task(&task).await;
        assert_eq!(client.wait_for_task_end(&task).await["status"], "cancelled");
        assert_eq!(lock(&task_server.jobs).len(), 1);
    }
}

async fn expired_task_is_cancelled_and_removed(store: &TestStore) {
    let task_server = TaskServer::start(MODERN).await;
    let fixture = store.create_fixture_with_settings(
        json!({"s": task_server.entry}),
        json!({"taskTtlMs": 2000, "maxStoredTasks": 1}),
    );
    let mut client = connect_with_tasks(&fixture).await;

    let task = client.run_as_task("s:job", json!({"holds": true})).await;
    let file = store.0.is_none().then(|| get_record_path(&fixture, &task));
    assert!(file.iter().all(|file| file.exists()));

    task_server.wait_for_job(0, |job| job.was_cancelled).await;
    wait_until("expiry", async || {
        (client.send_request("tasks/get", task.clone()).await["error"]["code"] == -32602)
            .then_some(())
    })
    .await;
    client.run_as_task("s:job", json!({})).await;
    assert!(file.iter().all(|file| !file.exists()));
}

on_both_stores! {
    second_gateway_controls_running_tasks_and_fails_only_those_of_a_stopped_gateway,
    limits_refuse_a_task_before_it_runs,
    expired_task_is_cancelled_and_removed,
}
