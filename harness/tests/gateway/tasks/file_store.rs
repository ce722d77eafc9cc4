//! The file store: killed gateways, corrupt records and failed writes.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use mcproof_wire::lock;
use mcproof_wire::process::CommandSpec;
use mcproof_wire::protocol::meta;
#[cfg(unix)]
use mcproof_wire::transport::client::Endpoint;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::task_server::TaskServer;
use super::*;

const SERVE_ARGUMENTS: [&str; 7] = [
    "gateway",
    "serve",
    "--config",
    "servers.json",
    "--state-dir",
    "state",
    "--no-model",
];

fn get_records_directory(fixture: &GatewayFixture) -> PathBuf {
    std::fs::read_dir(fixture.get_path("state/data/files"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
        .join("tasks/records")
}

pub fn get_record_path(fixture: &GatewayFixture, task: &Value) -> PathBuf {
    get_records_directory(fixture).join(format!("{}.json", task["taskId"].as_str().unwrap()))
}

/// Starts a gateway and three tasks, and polls `earlier_task`. Kills the gateway `kill_delay` after
/// `response_count` responses. Returns the tag and the `params` of each task for which a handle
/// arrived.
async fn run_and_kill_gateway(
    fixture: &GatewayFixture,
    run_index: usize,
    earlier_task: Option<&Value>,
    response_count: u64,
    kill_delay: Duration,
) -> Vec<(String, Value)> {
    let mut command = tokio::process::Command::new(MCPROOF);
    command
        .args(SERVE_ARGUMENTS)
        .current_dir(fixture.get_path(""))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut gateway = command.kill_on_drop(true).spawn().unwrap();
    let mut input = gateway.stdin.take().unwrap();
    let mut output = BufReader::new(gateway.stdout.take().unwrap()).lines();

    let mut requests = Vec::new();
    for index in 0..3 {
        let tag = format!("{run_index}.{index}");
        let params =
            json!({"name": "run", "arguments": {"tool": "s:effect", "parameters": {"tag": tag}}});
        requests.push((tag, "tools/call", params));
    }

    if let Some(task) = earlier_task {
        requests.push(("poll".into(), "tasks/get", task.clone()));
    }
    for (id, method, mut params) in requests {
        params["_meta"] =
            json!({meta::PROTOCOL_VERSION: MODERN, meta::CLIENT_CAPABILITIES: declare_tasks()});
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        input
            .write_all(format!("{request}\n").as_bytes())
            .await
            .unwrap();
    }

    let mut lines = Vec::new();
    for _ in 0..response_count {
        lines.push(
            with_timeout("a response", output.next_line())
                .await
                .unwrap()
                .unwrap(),
        );
    }

    tokio::time::sleep(kill_delay).await;
    gateway.kill().await.unwrap();
    while let Some(line) = output.next_line().await.unwrap() {
        lines.push(line);
    }

    let mut handles = Vec::new();
    for line in lines {
        let response: Value = serde_json::from_str(&line).unwrap();
        assert!(response.get("result").is_some(), "{response}");
        if response["id"] != "poll" {
            handles.push((
                response["id"].as_str().unwrap().into(),
                get_task_params(&response),
            ));
        }
    }
    handles
}

#[tokio::test]
async fn two_hundred_kills_lose_no_handle_corrupt_no_record_and_repeat_no_effect() {
    let task_server = TaskServer::start(MODERN).await;
    let fixture = GatewayFixture::with_servers(json!({"s": task_server.entry}));
    let mut seed = 0x7a5c_u64;
    let mut random = |bound: u64| {
        seed = seed
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) % bound
    };
    let mut handles: Vec<(String, Value)> = Vec::new();
    for run_index in 0..200 {
        // Counting responses spreads the kills over all phases of a task, however slow the machine
        // is.
        let response_count = random(4);
        let kill_delay = Duration::from_millis(random(1 << 20) % (1 << random(7)));
        let earlier_task = handles.last().map(|(_, task)| task);
        let new_handles = run_and_kill_gateway(
            &fixture,
            run_index,
            earlier_task,
            response_count,
            kill_delay,
        )
        .await;
        handles.extend(new_handles);
    }

    let mut client = connect_with_tasks(&fixture).await;
    let mut completed_count = 0;
    for (tag, task) in &handles {
        let final_status = client.get_task(task).await;
        if final_status["status"] == "completed" {
            assert_eq!(
                (
                    get_result_text(&final_status),
                    lock(&task_server.effect_counts).get(tag)
                ),
                (&**tag, Some(&1))
            );
            completed_count += 1;
        } else {
            assert!(
                get_error_message(&final_status)
                    .starts_with("The gateway stopped before the task ended"),
                "{final_status}"
            );
        }
    }

    let names = std::fs::read_dir(get_records_directory(&fixture))
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap());
    let stored: Vec<_> = names
        .filter_map(|name| Some(json!({"taskId": name.strip_suffix(".json")?})))
        .collect();
    for task in &stored {
        assert_ne!(client.get_task(task).await["status"], "working");
    }

    let effects = lock(&task_server.effect_counts);
    assert!(effects.values().all(|count| *count == 1), "{effects:?}");
    println!(
        "{} handles, {completed_count} completed, {} records, {} effects",
        handles.len(),
        stored.len(),
        effects.len()
    );
    assert!(
        completed_count < handles.len(),
        "no gateway was killed while it ran a task"
    );
}

pub fn build_serve_command(
    fixture: &GatewayFixture,
    program: &str,
    leading_arguments: &[&str],
) -> CommandSpec {
    let args = leading_arguments
        .iter()
        .chain(&SERVE_ARGUMENTS)
        .map(ToString::to_string)
        .collect();
    CommandSpec {
        program: program.into(),
        args,
        cwd: Some(fixture.get_path("")),
        ..CommandSpec::default()
    }
}

#[tokio::test]
async fn corrupt_record_affects_no_other_and_records_are_owner_only() {
    let task_server = TaskServer::start(MODERN).await;
    let fixture = GatewayFixture::with_servers(json!({"s": task_server.entry}));
    let mut client = connect_with_tasks(&fixture).await;

    let [corrupt_task, intact_task] = [
        client.run_as_task("s:job", json!({})).await,
        client.run_as_task("s:job", json!({})).await,
    ];
    client.wait_for_task_end(&corrupt_task).await;
    client.wait_for_task_end(&intact_task).await;
    client.close().await;
    let mut client = connect_with_tasks(&fixture).await;

    #[cfg(unix)]
    for (path, mode) in [
        (get_records_directory(&fixture), 0o700),
        (get_record_path(&fixture, &intact_task), 0o600),
    ] {
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777,
            mode
        );
    }

    let valid_record = std::fs::read(get_record_path(&fixture, &intact_task)).unwrap();
    for (contents, expected_text) in [
        (&valid_record[..40], "corrupt"),
        (&valid_record[..], "corrupt"),
        (br#"{"format":9}"#, "has format 9"),
    ] {
        std::fs::write(get_record_path(&fixture, &corrupt_task), contents).unwrap();
        let rejection = client.send_request("tasks/get", corrupt_task.clone()).await;
        assert!(
            rejection["error"]["code"] == -32603
                && get_error_message(&rejection).contains(expected_text),
            "{rejection}"
        );
        assert_eq!(client.get_task(&intact_task).await["status"], "completed");
    }
}

/// A file size limit makes a write fail partway, as a full disk does.
#[cfg(unix)]
#[tokio::test]
async fn failed_disk_write_starts_no_task_and_loses_no_result() {
    let task_server = TaskServer::start(MODERN).await;
    let fixture = GatewayFixture::with_servers(json!({"s": task_server.entry}));
    let connect_with_file_limit = async |blocks: u32, exposure: &str| {
        let mut command = build_serve_command(
            &fixture,
            "sh",
            &[
                "-c",
                &format!(r#"trap '' XFSZ; ulimit -f {blocks}; exec "$0" "$@""#),
                MCPROOF,
            ],
        );
        command.args.extend(["--expose".into(), exposure.into()]);
        TestClient::connect(&Endpoint::Stdio(command), MODERN, declare_tasks()).await
    };
    let rejection = connect_with_file_limit(0, "meta")
        .await
        .call_tool("run", json!({"tool": "s:job"}))
        .await;

    assert!(
        get_error_message(&rejection).starts_with("The task cannot be stored"),
        "{rejection}"
    );
    assert!(lock(&task_server.jobs).is_empty());
    assert_eq!(
        get_result_text(
            &connect_with_file_limit(0, "direct")
                .await
                .call_tool("job", json!({}))
                .await
        ),
        "[]"
    );

    let mut client = connect_with_file_limit(4, "meta").await;
    let tag = "x".repeat(10_000);
    let large = client.run_as_task("s:effect", json!({"tag": tag})).await;
    let small = client.run_as_task("s:job", json!({})).await;
    let final_status = client.wait_for_task_end(&large).await;
    assert!(
        get_result_text(&final_status) == tag
            && final_status["statusMessage"]
                .as_str()
                .unwrap()
                .contains("cannot be stored")
    );

    client.wait_for_task_end(&small).await;
    client.close().await;
    let mut client = connect_with_tasks(&fixture).await;
    assert_eq!(
        [
            &client.get_task(&large).await["status"],
            &client.get_task(&small).await["status"]
        ],
        ["failed", "completed"]
    );
}
