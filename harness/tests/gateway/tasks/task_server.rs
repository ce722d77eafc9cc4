//! A server inside the test process whose tool `job` runs as a task: with the Tasks extension if
//! the server is stateless, and as a 2025-11-25 task otherwise.
//!
//! | Argument of `job`     | Behaviour of the task                     |
//! |-----------------------|-------------------------------------------|
//! | `asks`                | Sends this many elicitations, one by one  |
//! | `holds`               | Stays `working` until it is released      |
//! | `ignoresCancellation` | Continues after `tasks/cancel`            |
//! | `reportedStatus`      | Reports this object as its status         |
//!
//! The tool `effect` is an ordinary one that counts its calls.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use mcproof_wire::protocol::extension::{self, TASKS};
use mcproof_wire::transport::server::http::{HttpServer, HttpServerOptions};
use mcproof_wire::transport::server::{ServerDescription, Service, ServiceCall, serve_connections};
use mcproof_wire::{RawJson, Reply, Revision, RpcError, lock};
use serde_json::{Value, json};

use crate::support::wait_until;

#[derive(Default)]
pub struct Job {
    arguments: Value,
    input_values: Vec<Value>,
    pub is_released: bool,
    pub was_polled: bool,
    pub was_cancelled: bool,
}

impl Job {
    fn has_flag(&self, flag: &str) -> bool {
        self.arguments[flag] == true
    }

    fn build_status(&self) -> Value {
        let input_count = self.input_values.len();
        let mut status = if self.was_cancelled && !self.has_flag("ignoresCancellation") {
            json!({"status": "cancelled"})
        } else if let Some(status) = self.arguments.get("reportedStatus") {
            status.clone()
        } else if self.arguments["asks"].as_u64() > Some(input_count as u64) {
            let params = json!({
                "message": "Which word?",
                "requestedSchema": {"type": "object", "properties": {}},
            });
            let requests = json!({
                format!("q{input_count}"): {"method": "elicitation/create", "params": params},
            });
            json!({"status": "input_required", "inputRequests": requests})
        } else if self.has_flag("holds") && !self.is_released {
            json!({"status": "working"})
        } else {
            json!({
                "status": "completed",
                "result": build_text_result(&json!(self.input_values).to_string()),
            })
        };
        status["pollIntervalMs"] = 10.into();
        status
    }
}

fn build_text_result(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

pub struct TaskServer {
    revision: [Revision; 1],
    identity: RawJson,
    pub entry: Value,
    pub jobs: Mutex<Vec<Job>>,
    /// How often `effect` has run, by its `tag`.
    pub effect_counts: Mutex<HashMap<String, usize>>,
}

impl TaskServer {
    pub async fn start(revision: Revision) -> Arc<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let task_server = Arc::new(Self {
            revision: [revision],
            identity: json!({"name": "worker", "version": "1"}).into(),
            entry: json!({
                "url": format!("http://{}/mcp", listener.local_addr().unwrap()),
                "transport": "streamableHttp",
            }),
            jobs: Mutex::default(),
            effect_counts: Mutex::default(),
        });
        let server = Arc::new(HttpServer::new(
            task_server.clone(),
            HttpServerOptions::default(),
        ));
        tokio::spawn(serve_connections(listener, move |request| {
            let server = server.clone();
            async move { server.handle_streamable_request(request).await }
        }));
        task_server
    }

    pub async fn wait_for_job(&self, index: usize, condition: fn(&Job) -> bool) {
        wait_until("a job", async || {
            lock(&self.jobs)
                .get(index)
                .is_some_and(condition)
                .then_some(())
        })
        .await;
    }

    async fn handle_request(&self, call: &ServiceCall) -> Result<Value, RpcError> {
        let params = call.params.to_json().parse_as::<Value>().unwrap();
        let is_modern = call.revision.is_modern();
        let get_job_index = || params["taskId"].as_str().unwrap().parse::<usize>().unwrap();
        if call.method.starts_with("tasks/") {
            lock(&self.jobs)[get_job_index()].was_polled = true;
        }
        Ok(match call.method.as_str() {
            "tools/list" => {
                let mut job = json!({"name": "job", "inputSchema": {"type": "object"}});
                if !is_modern {
                    job["execution"] = json!({"taskSupport": "required"});
                }
                json!({"tools": [job, {"name": "effect", "inputSchema": {"type": "object"}}]})
            }
            "tools/call" if params["name"] == "effect" => {
                let tag = params["arguments"]["tag"].as_str().unwrap();
                *lock(&self.effect_counts).entry(tag.into()).or_default() += 1;
                build_text_result(tag)
            }
            _ if is_modern && !call.declares_extension(TASKS) => {
                return Err(extension::build_undeclared_error(TASKS));
            }
            "tools/call" => {
                let mut jobs = lock(&self.jobs);
                let mut task = json!({"taskId": jobs.len().to_string(), "status": "working"});
                jobs.push(Job {
                    arguments: params["arguments"].clone(),
                    ..Job::default()
                });
                task["resultType"] = "task".into();
                if is_modern {
                    task
                } else {
                    json!({"task": task})
                }
            }
            "tasks/update" => {
                let job = &mut lock(&self.jobs)[get_job_index()];
                job.input_values.push(
                    params["inputResponses"][format!("q{}", job.input_values.len())]["content"]
                        ["word"]
                        .clone(),
                );
                json!({})
            }
            "tasks/result" => loop {
                let mut status = lock(&self.jobs)[get_job_index()].build_status();
                if let Some(request) = status["inputRequests"]
                    .as_object()
                    .and_then(|requests| requests.values().next())
                {
                    let response: Value = call
                        .send_request(
                            "elicitation/create",
                            Some(&request["params"].clone().into()),
                        )
                        .await?
                        .parse_as()
                        .unwrap();
                    lock(&self.jobs)[get_job_index()]
                        .input_values
                        .push(response["content"]["word"].clone());
                } else if status["status"] == "completed" {
                    break status["result"].take();
                }
                tokio::time::sleep(std::time::Duration::from_millis(5)).await;
            },
            method @ ("tasks/get" | "tasks/cancel") => {
                let job = &mut lock(&self.jobs)[get_job_index()];
                job.was_cancelled |= method == "tasks/cancel";
                let mut task = job.build_status();
                task.as_object_mut()
                    .unwrap()
                    .entry("taskId")
                    .or_insert(params["taskId"].clone());
                task
            }
            method => return Err(RpcError::method_not_found(method)),
        })
    }
}

impl Service for TaskServer {
    fn get_revisions(&self) -> &[Revision] {
        &self.revision
    }

    fn get_server_info(&self) -> &RawJson {
        &self.identity
    }

    async fn describe_server(&self, call: &ServiceCall) -> ServerDescription {
        let capabilities = if call.revision.is_modern() {
            json!({"tools": {}, "extensions": {TASKS: {}}})
        } else {
            json!({"tools": {}, "tasks": {"cancel": {}, "requests": {"tools": {"call": {}}}}})
        };
        ServerDescription {
            capabilities: capabilities.into(),
            instructions: None,
        }
    }

    async fn handle_call(self: Arc<Self>, call: ServiceCall) -> Reply {
        let result = RawJson::from(self.handle_request(&call).await?);
        Ok(call.complete_result(result.to_object().unwrap(), &self.identity))
    }
}
