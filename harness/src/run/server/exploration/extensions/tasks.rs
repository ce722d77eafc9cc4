//! Explores the Tasks extension: calls each read-only tool once, and polls the resulting tasks
//! until they end.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::{Map, Value, json};
use tokio::time::Instant;

use crate::load::steps::WaitMode;
use crate::run::server::connection::{ConnectionManager, fetch_response};
use crate::run::server::exploration::limits::TimeBudget;
use crate::run::server::exploration::tool_calls::build_call_params;
use crate::run::server::exploration::tool_selection::CallableTool;
use crate::run::server::variables::Variables;
use crate::text::summarize_names;
use crate::transcript::Label;

/// Each task may be expensive for the server, and more tasks would add little coverage.
const MAX_TASKS: usize = 8;
/// The time for all tasks to end is the request timeout multiplied by this factor.
const TASK_TIMEOUT_FACTOR: u32 = 2;
const DEFAULT_POLL_INTERVAL: Duration = Duration::from_millis(200);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(10);

pub async fn explore_tasks(
    connection: &mut ConnectionManager<'_>,
    tools: &[CallableTool],
    variables: &mut Variables,
) {
    let cell = connection.cell;
    let budget = TimeBudget::new(cell, "tools");
    let mut tasks = Vec::new();
    let mut first_task_params = None;

    for tool in tools {
        let Some(arguments) = &tool.arguments else {
            continue;
        };
        if tasks.len() == MAX_TASKS {
            cell.add_note(format!(
                "Only the tasks of the first {MAX_TASKS} tools that returned one were polled."
            ));
            break;
        }
        if !budget.try_start_item() {
            break;
        }

        let params = build_call_params(&tool.name, arguments);
        let response = fetch_response(
            connection,
            Label::CallWithExtensions,
            "tools/call",
            params.clone(),
        )
        .await;
        let result = &response["result"];
        if result["resultType"] == "task" && result["taskId"].is_string() {
            let mut task = PolledTask::new(&tool.name, result["taskId"].clone());
            // The first poll is immediate, because the task must exist when the server returns its
            // id.
            task.poll(connection).await;
            tasks.push(task);
            first_task_params.get_or_insert(params);
        }
    }

    let explanation = "no read-only tool returned a task; in a --hints file, set `safe: true` and \
                       `arguments` for a tool that returns one";
    variables.set_or_skip("task-maker", first_task_params, explanation);
    if !tasks.is_empty() {
        poll_until_finished(connection, &mut tasks).await;
    }
}

/// Subscribes to `tasks`, polls them until they end or time out, and then cancels them.
async fn poll_until_finished(connection: &mut ConnectionManager<'_>, tasks: &mut [PolledTask<'_>]) {
    let deadline = Instant::now() + connection.cell.run.settings.timeout * TASK_TIMEOUT_FACTOR;
    let Ok(session) = connection.get_live_session().await else {
        return;
    };
    let transcript_id = session.transcript.id;

    // If there are several tasks, the first is omitted, so that a check can verify that it causes
    // no notification.
    let subscribed_tasks = if tasks.len() > 1 {
        &tasks[1..]
    } else {
        &tasks[..]
    };
    let task_ids: Vec<_> = subscribed_tasks.iter().map(|task| &task.id).collect();
    let request = session.build_request(
        Label::TaskListen,
        "subscriptions/listen",
        json!({"notifications": {"taskIds": task_ids}}),
    );
    let subscription = session.send_and_wait(request, WaitMode::Message).await;

    loop {
        let due_tasks = tasks
            .iter_mut()
            .filter(|task| !task.has_ended && task.next_poll_time < deadline);
        let Some(task) = due_tasks.min_by_key(|task| task.next_poll_time) else {
            break;
        };

        let Ok(session) = connection.get_live_session().await else {
            return;
        };
        // A restarted stdio server may not know the tasks of the previous process.
        if session.transcript.id != transcript_id {
            return;
        }
        session
            .receive_for(
                task.next_poll_time
                    .saturating_duration_since(Instant::now()),
            )
            .await;
        task.poll(connection).await;
    }

    cancel_tasks(connection, tasks).await;
    if let Some(session) = connection.get_current_session()
        && session.transcript.id == transcript_id
    {
        let exchange = &session.transcript.exchanges[subscription];
        if exchange.response_indexes.is_empty() && exchange.cancellation_line_index.is_none() {
            session.cancel_request(subscription);
        }
    }
}

/// Cancels every task, and gets it again. Cancellation must stop a running task, and must not
/// change a finished one.
async fn cancel_tasks(connection: &mut ConnectionManager<'_>, tasks: &[PolledTask<'_>]) {
    let unfinished_tools: Vec<_> = tasks
        .iter()
        .filter(|task| !task.has_ended)
        .map(|task| task.tool_name)
        .collect();
    if !unfinished_tools.is_empty() {
        connection.cell.add_note(format!(
            "The tasks of these tools had not ended, and were cancelled: {}. A longer --timeout \
             waits for their results.",
            summarize_names(&unfinished_tools)
        ));
    }

    for task in tasks {
        fetch_response(
            connection,
            Label::TaskCancel,
            "tasks/cancel",
            json!({"taskId": task.id}),
        )
        .await;
        fetch_response(
            connection,
            Label::TaskGetAfterCancel,
            "tasks/get",
            json!({"taskId": task.id}),
        )
        .await;
    }
}

struct PolledTask<'a> {
    tool_name: &'a str,
    id: Value,
    next_poll_time: Instant,
    /// The keys of the input requests that earlier polls have returned.
    seen_input_keys: HashSet<String>,
    has_ended: bool,
}

impl<'a> PolledTask<'a> {
    fn new(tool_name: &'a str, id: Value) -> Self {
        Self {
            tool_name,
            id,
            next_poll_time: Instant::now(),
            seen_input_keys: HashSet::new(),
            has_ended: false,
        }
    }

    async fn poll(&mut self, connection: &mut ConnectionManager<'_>) {
        let response = fetch_response(
            connection,
            Label::TaskGet,
            "tasks/get",
            json!({"taskId": self.id}),
        )
        .await;
        let state = &response["result"];
        self.has_ended = !matches!(state["status"].as_str(), Some("working" | "input_required"));

        let requested_interval = state["pollIntervalMs"]
            .as_u64()
            .map(|milliseconds| Duration::from_millis(milliseconds.min(u32::MAX.into())));
        self.next_poll_time = Instant::now()
            + requested_interval
                .unwrap_or(DEFAULT_POLL_INTERVAL)
                .max(MIN_POLL_INTERVAL);

        if !self.has_ended
            && let Some(requests) = state["inputRequests"].as_object()
        {
            self.answer_input_requests(connection, requests).await;
        }
    }

    async fn answer_input_requests(
        &mut self,
        connection: &mut ConnectionManager<'_>,
        requests: &Map<String, Value>,
    ) {
        // The first update answers a request that the task did not make, which the server should
        // ignore.
        if self.seen_input_keys.is_empty() && !requests.is_empty() {
            self.send_update(
                connection,
                Label::TaskUnsolicitedUpdate,
                json!({"mcproof-unasked": {"action": "decline"}}),
            )
            .await;
        }

        let Some(session) = connection.get_current_session() else {
            return;
        };
        let mut responses = Map::new();
        for (key, request) in requests {
            let is_new = self.seen_input_keys.insert(key.clone());
            if is_new
                && let Some(method) = request["method"].as_str()
                && let Ok(result) = session
                    .responder
                    .get_default_result(method, &request["params"])
            {
                responses.insert(key.clone(), result);
            }
        }
        if !responses.is_empty() {
            self.send_update(connection, Label::TaskUpdate, responses.into())
                .await;
        }
    }

    async fn send_update(
        &self,
        connection: &mut ConnectionManager<'_>,
        label: Label,
        responses: Value,
    ) {
        fetch_response(
            connection,
            label,
            "tasks/update",
            json!({"taskId": self.id, "inputResponses": responses}),
        )
        .await;
    }
}
