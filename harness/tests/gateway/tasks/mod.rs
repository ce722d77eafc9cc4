//! Tasks: the gateway's handles, the servers' own tasks, the stores, and replicas.

mod file_store;
mod handles;
#[cfg(unix)]
mod replicas;
mod server_tasks;
mod sharing;
mod task_server;
mod valkey;

use mcproof_wire::protocol::extension::TASKS;
use serde_json::{Value, json};

use self::valkey::{TestStore, Valkey, on_both_stores};
use crate::support::*;

fn declare_tasks() -> Value {
    json!({"elicitation": {}, "extensions": {TASKS: {}}})
}

/// Starts a gateway with `--expose meta`, and returns a client that declares the Tasks extension.
async fn connect_with_tasks(fixture: &GatewayFixture) -> TestClient {
    fixture.connect_stdio("meta", MODERN, declare_tasks()).await
}

fn build_accept_response(word: &str) -> Value {
    json!({"action": "accept", "content": {"word": word}})
}

/// Asserts that `response` is a task handle, and returns the `params` that name its task.
fn get_task_params(response: &Value) -> Value {
    assert_eq!(response["result"]["resultType"], "task", "{response}");
    json!({"taskId": response["result"]["taskId"]})
}

impl TestClient {
    async fn run_as_task(&mut self, tool: &str, parameters: Value) -> Value {
        get_task_params(
            &self
                .call_tool("run", json!({"tool": tool, "parameters": parameters}))
                .await,
        )
    }

    async fn get_task(&mut self, task: &Value) -> Value {
        let mut response = self.send_request("tasks/get", task.clone()).await;
        assert!(response.get("result").is_some(), "{response}");
        response["result"].take()
    }

    async fn poll_task_until(&mut self, task: &Value, condition: impl Fn(&Value) -> bool) -> Value {
        wait_until("a task to change", async || {
            Some(self.get_task(task).await).filter(&condition)
        })
        .await
    }

    async fn wait_for_task_end(&mut self, task: &Value) -> Value {
        self.poll_task_until(task, |task| {
            task["status"] != "working" && task["status"] != "input_required"
        })
        .await
    }

    async fn update_task(&mut self, task: &Value, responses: Value) -> Value {
        self.send_request(
            "tasks/update",
            json!({"taskId": task["taskId"], "inputResponses": responses}),
        )
        .await
    }

    /// Waits until the task needs input, and returns the key of its first input request.
    async fn wait_for_input_key(&mut self, task: &Value) -> String {
        let status = self
            .poll_task_until(task, |task| task["status"] == "input_required")
            .await;
        status["inputRequests"]
            .as_object()
            .unwrap()
            .keys()
            .next()
            .unwrap()
            .clone()
    }

    async fn cancel_task(&mut self, task: &Value) {
        assert_eq!(
            self.send_request("tasks/cancel", task.clone()).await["result"]["resultType"],
            "complete"
        );
    }
}
