//! Three replicas behind a real nginx, whose configuration is the one in docs/replicas.md.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use mcproof_wire::RawJson;
use mcproof_wire::jsonrpc::frame;
use mcproof_wire::protocol::{headers, meta};
use mcproof_wire::transport::client::{Endpoint, RemoteServer};

use super::*;
use crate::tasks::valkey::find_free_port;

const CLIENT_COUNT: usize = 8;
const CALLS_PER_CLIENT: usize = 30;

struct Nginx {
    url: String,
    client: reqwest::Client,
    _process: tokio::process::Child,
    fixture: GatewayFixture,
}

impl Nginx {
    /// Starts nginx with the configuration in docs/replicas.md, in which only the addresses are
    /// replaced.
    async fn start(replicas: &[Replica; 3]) -> Self {
        let manual = include_str!("../../../../../docs/replicas.md");
        let mut site = manual
            .split_once("```nginx\n")
            .unwrap()
            .1
            .split_once("```")
            .unwrap()
            .0
            .to_owned();
        let address = format!("127.0.0.1:{}", find_free_port());
        let replica_addresses = replicas
            .iter()
            .map(|replica| replica.gateway.origin.trim_start_matches("http://"));

        for (actual_address, port) in std::iter::once(address.as_str())
            .chain(replica_addresses)
            .zip(8080..)
        {
            let documented_address = format!("127.0.0.1:{port}");
            assert!(site.contains(&documented_address));
            site = site.replace(&documented_address, actual_address);
        }

        let temporary_paths = ["client_body", "proxy", "fastcgi", "scgi", "uwsgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"));
        let log = "log_format upstream $upstream_addr; access_log upstreams upstream;";

        // As root, nginx looks up its user, and some systems lack the default one. A single process
        // never changes user.
        let process = "daemon off; master_process off; user root root; pid pid; events {}";
        let fixture = GatewayFixture::empty();
        fixture.write_file(
            "nginx.conf",
            format!(
                "{process} http {{ {} {log} {site} }}",
                temporary_paths.concat()
            ),
        );

        let mut command = tokio::process::Command::new("nginx");
        command
            .arg("-p")
            .arg(fixture.get_path(""))
            .args(["-c", "nginx.conf", "-e", "errors"])
            .kill_on_drop(true);
        let mut process = command
            .spawn()
            .expect("nginx is not on PATH; run .ci/replicas");

        // nginx writes its pid file when it is listening.
        let is_listening = async || {
            assert!(
                process.try_wait().unwrap().is_none(),
                "{:?}",
                std::fs::read_to_string(fixture.get_path("errors"))
            );
            fixture.get_path("pid").exists().then_some(())
        };
        wait_until("nginx", is_listening).await;
        mcproof_wire::http::guarded_client::install_tls_provider();
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        Self {
            url: format!("http://{address}/mcp"),
            client,
            _process: process,
            fixture,
        }
    }

    /// Returns the result, or `None` if the replica was killed while it handled the request.
    async fn send_request(&self, method: &str, mut params: Value) -> Option<Value> {
        params["_meta"] =
            json!({meta::PROTOCOL_VERSION: MODERN, meta::CLIENT_CAPABILITIES: declare_tasks()});
        let params = RawJson::from(params);
        let request = self
            .client
            .post(&self.url)
            .headers(headers::build_request_headers(
                method,
                &params.to_object().unwrap(),
                &[],
            ));
        let request = request
            .header(headers::PROTOCOL_VERSION, MODERN.as_str())
            .header("content-type", headers::JSON);
        let sent = request
            .body(frame::encode_request(
                &RawJson::from_value(&1),
                method,
                Some(&params),
            ))
            .send();
        let response = with_timeout("nginx", sent).await.unwrap();

        if response.status() == 502 {
            return None;
        }
        let mut response: Value = serde_json::from_slice(&response.bytes().await.unwrap()).unwrap();
        assert!(response.get("result").is_some(), "{response}");
        Some(response["result"].take())
    }

    /// Polls a task until it ends, and answers its input requests with `tag`.
    async fn poll_to_completion(&self, handle: &Value, tag: &str) -> Value {
        let poll_once = async || {
            tokio::time::sleep(Duration::from_millis(50)).await;
            let task = self
                .send_request("tasks/get", json!({"taskId": handle["taskId"]}))
                .await?;
            if let Some(requests) = task["inputRequests"].as_object() {
                let responses: Value = requests
                    .keys()
                    .map(|key| (key, build_accept_response(tag)))
                    .collect();
                self.send_request(
                    "tasks/update",
                    json!({"taskId": task["taskId"], "inputResponses": responses}),
                )
                .await;
            }
            (task["status"] == "completed" || task["status"] == "failed").then_some(task)
        };
        wait_until("a task to end", poll_once).await
    }

    fn count_used_upstreams(&self) -> usize {
        let log = std::fs::read_to_string(self.fixture.get_path("upstreams")).unwrap();
        log.lines()
            .filter(|line| !line.contains(','))
            .collect::<std::collections::HashSet<_>>()
            .len()
    }
}

#[tokio::test]
#[ignore = "needs valkey-server and nginx; run .ci/replicas"]
async fn no_task_handle_is_lost_when_one_of_three_replicas_is_killed() {
    let valkey = Valkey::start().await;
    let task_server = TaskServer::start(MODERN).await;
    let mock = MockServer::start(MODERN).await;
    let replicas = Replica::start_many(
        &valkey,
        json!({"s": task_server.entry, "m": mock.build_streamable_entry()}),
        build_short_lease_settings(),
    )
    .await;
    let nginx = Nginx::start(&replicas).await;

    // This task is certain to be running when its replica is killed.
    let held = replicas[0]
        .connect_with_tasks()
        .await
        .run_as_task("m:hold", json!({}))
        .await;
    let final_statuses = RefCell::new(Vec::new());
    let killed_at = Cell::new(None);
    let unanswered_count = Cell::new(0);
    let run_client = async |client: usize| {
        for call in 0..CALLS_PER_CLIENT {
            let tag = format!("{client}.{call}");
            let tool = ["s:effect", "m:ask"][call % 2];
            let Some(handle) = nginx
                .send_request("tools/call", build_run_params(tool, json!({"tag": tag})))
                .await
            else {
                unanswered_count.set(unanswered_count.get() + 1);
                continue;
            };

            if killed_at.get().is_none()
                && final_statuses.borrow().len() >= CLIENT_COUNT * CALLS_PER_CLIENT / 2
            {
                replicas[0].send_signal("KILL");
                killed_at.set(Some(Instant::now()));
            }
            let final_status = nginx.poll_to_completion(&handle, &tag).await;
            final_statuses
                .borrow_mut()
                .push((tag, call % 2 == 1, final_status));
        }
    };
    let wait_for_failure = async {
        wait_until("the kill", async || killed_at.get()).await;
        assert!(
            get_error_message(&nginx.poll_to_completion(&held, "").await)
                .starts_with(INTERRUPTED_MESSAGE)
        );
        killed_at.get().unwrap().elapsed()
    };
    let (_, failure_delay) = tokio::join!(
        join_all((0..CLIENT_COUNT).map(run_client)),
        wait_for_failure
    );

    let final_statuses = final_statuses.into_inner();
    let mut completed_count = 0;
    for (tag, asks, final_status) in &final_statuses {
        assert_eq!(
            nginx
                .send_request("tasks/get", json!({"taskId": final_status["taskId"]}))
                .await
                .as_ref(),
            Some(final_status)
        );
        if final_status["status"] == "completed" {
            assert_eq!(
                get_result_text(final_status),
                if *asks {
                    format!("{tag}: {tag}")
                } else {
                    tag.clone()
                }
            );
            completed_count += 1;
        } else {
            assert!(
                get_error_message(final_status).starts_with(INTERRUPTED_MESSAGE),
                "{final_status}"
            );
        }
    }
    assert!(
        lock(&task_server.effect_counts)
            .values()
            .all(|count| *count == 1)
    );

    // Each client had at most one call at the replica when it was killed.
    assert!(
        completed_count >= CLIENT_COUNT * (CALLS_PER_CLIENT - 1)
            && nginx.count_used_upstreams() >= 3,
        "{completed_count}"
    );
    println!(
        "{} handles: {completed_count} completed, {} failed with their replica; {} calls got 502; \
         verdict after {failure_delay:.1?}",
        final_statuses.len(),
        final_statuses.len() - completed_count,
        unanswered_count.get()
    );
}

#[tokio::test]
#[ignore = "needs valkey-server and nginx; run .ci/replicas"]
async fn sessions_stay_with_their_replicas_and_a_large_result_passes() {
    let valkey = Valkey::start().await;
    let mock = MockServer::start(LEGACY).await;
    let replicas = Replica::start_many(
        &valkey,
        json!({"s": mock.build_streamable_entry()}),
        json!({}),
    )
    .await;
    let nginx = Nginx::start(&replicas).await;
    let endpoint =
        Endpoint::StreamableHttp(RemoteServer::new(&nginx.url, Default::default()).unwrap());

    for tag in ["a", "b", "c"] {
        let mut session = TestClient::connect(&endpoint, LEGACY, json!({"elicitation": {}})).await;
        for _ in 0..3 {
            let call =
                session.start_request("tools/call", build_run_params("s:ask", json!({"tag": tag})));
            let input_request = session.wait_for_message("elicitation/create").await;
            session.send_response(&input_request, build_accept_response("near"));
            assert_eq!(
                get_result_text(&session.wait_for_response(call).await),
                format!("{tag}: near")
            );
        }
    }
    assert_eq!(nginx.count_used_upstreams(), 3);

    // This exceeds nginx's default limit on a request body.
    let large = "x".repeat(2 << 20);
    let handle = nginx
        .send_request(
            "tools/call",
            build_run_params("s:mirror", json!({"large": large})),
        )
        .await
        .unwrap();
    assert!(get_result_text(&nginx.poll_to_completion(&handle, "").await).contains(&large));
}
