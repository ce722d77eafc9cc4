//! A task that a stateless server has created: polling it, sending it input, and cancelling it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::support::background;
use mcproof_wire::{RawJson, RawObject, Reply, RpcError, code};
use tokio::time::{Instant, sleep};

use super::backoff::compute_backoff;
use super::exchange::{Exchange, OutgoingRequest};
use super::session::DownstreamSession;
use crate::input;
use crate::request_context::RequestContext;
use crate::request_context::cancellation::{self, InFlightGuard};
use crate::server_error::{RequestFailure, ServerError, TaskError};

/// How long the gateway waits for a server's task, in either era.
pub const TASK_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);
/// How many times one request about a task is attempted.
const MAX_ATTEMPTS: u32 = 6;
const DEFAULT_POLL_INTERVAL: Duration = Duration::from_millis(250);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(10);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(60);

pub enum TaskUpdate {
    Finished(Reply),
    /// The task's input requests that have not been answered.
    InputRequired(RawObject),
}

/// A task that runs at a server. Dropping this value before the task has finished cancels the task.
///
/// The poller is always `Some`, until `drop` moves it to a background task.
pub struct ServerTask(Option<Box<TaskPoller>>);

impl ServerTask {
    /// Tracks the task in `handle`, which is a result with `"resultType": "task"`.
    pub fn new(
        handle: &RawObject,
        session: Arc<DownstreamSession>,
        in_flight_guard: InFlightGuard,
        caller: &RequestContext,
    ) -> Result<Self, RequestFailure> {
        let id = get_task_id(handle).map_err(|error| RequestFailure::MayHaveRun(error.into()))?;
        parse_status(handle).map_err(|error| RequestFailure::MayHaveRun(error.into()))?;

        in_flight_guard.mark_server_task();
        Ok(Self(Some(Box::new(TaskPoller {
            id: id.clone(),
            session,
            in_flight_guard,
            caller: caller.without_notifications(),
            answered_keys: HashSet::new(),
            unsent_responses: RawObject::default(),
            poll_interval: DEFAULT_POLL_INTERVAL,
            deadline: Instant::now() + TASK_TIMEOUT,
            is_cancelling: false,
            is_finished: false,
        }))))
    }

    fn get_poller(&mut self) -> &mut TaskPoller {
        self.0.as_mut().expect("only `drop` takes the poller")
    }

    pub fn get_in_flight_guard(&mut self) -> &InFlightGuard {
        &self.get_poller().in_flight_guard
    }

    /// Stores input responses, which the next call of [`Self::next_update`] sends.
    pub fn queue_responses(&mut self, responses: RawObject) {
        let poller = self.get_poller();
        poller.unsent_responses = input::merge_responses(responses, &poller.unsent_responses);
    }

    /// Polls until the task finishes or needs input.
    pub async fn next_update(&mut self) -> Result<TaskUpdate, RequestFailure> {
        self.get_poller()
            .next_update()
            .await
            .map_err(RequestFailure::MayHaveRun)
    }
}

impl Drop for ServerTask {
    fn drop(&mut self) {
        let Some(mut poller) = self.0.take().filter(|poller| !poller.is_finished) else {
            return;
        };
        background::spawn_if_running(async move {
            poller.cancel().await;
            // Only a gateway task needs confirmation that the work has stopped.
            if poller.caller.cancellation_scope.is_some() {
                let _ = poller.next_update().await;
            }
        });
    }
}

#[derive(Clone, Copy)]
enum TaskStatus {
    Working,
    InputRequired,
    Completed,
    Failed,
    Cancelled,
}

fn get_task_id(task: &RawObject) -> Result<&RawJson, TaskError> {
    task.get("taskId")
        .filter(|id| id.as_str().is_some_and(|id| !id.is_empty()))
        .ok_or(TaskError::MissingId)
}

fn parse_status(task: &RawObject) -> Result<TaskStatus, TaskError> {
    match task.get_str("status").as_deref() {
        Some("working") => Ok(TaskStatus::Working),
        Some("input_required") => Ok(TaskStatus::InputRequired),
        Some("completed") => Ok(TaskStatus::Completed),
        Some("failed") => Ok(TaskStatus::Failed),
        Some("cancelled") => Ok(TaskStatus::Cancelled),
        _ => Err(TaskError::UnknownStatus),
    }
}

/// Validates a `tasks/get` result for the task `expected_id`. The content of the payload is left
/// for the client to check.
fn validate_task(task: &RawObject, expected_id: &RawJson) -> Result<TaskStatus, TaskError> {
    let id = get_task_id(task)?;
    let status = parse_status(task)?;

    let required_payload = match status {
        TaskStatus::Working | TaskStatus::Cancelled => None,
        TaskStatus::InputRequired => Some(("input_required", "inputRequests")),
        TaskStatus::Completed => Some(("completed", "result")),
        TaskStatus::Failed => Some(("failed", "error")),
    };
    if let Some((status, key)) = required_payload
        && !task.get(key).is_some_and(RawJson::is_object)
    {
        return Err(TaskError::MissingPayload { status, key });
    }

    if id.as_str() != expected_id.as_str() {
        return Err(TaskError::WrongId);
    }
    Ok(status)
}

struct TaskPoller {
    id: RawJson,
    session: Arc<DownstreamSession>,
    in_flight_guard: InFlightGuard,
    /// The requests about the task declare this caller's capabilities.
    caller: RequestContext,
    /// The keys of the input requests that have a response. A status may lag behind `tasks/update`,
    /// and list them again.
    answered_keys: HashSet<String>,
    unsent_responses: RawObject,
    poll_interval: Duration,
    deadline: Instant,
    is_cancelling: bool,
    is_finished: bool,
}

impl TaskPoller {
    /// Sends `tasks/get`, `tasks/update` or `tasks/cancel`. Retrying is safe, because all three are
    /// idempotent and a task can outlive a connection.
    async fn send_with_retries(
        &self,
        method: &str,
        params: RawObject,
    ) -> Result<Reply, ServerError> {
        let server = &self.session.server;
        let params = params.with("taskId", self.id.clone());
        let request = OutgoingRequest {
            caller: Some(&self.caller),
            declares_tasks: true,
            ..OutgoingRequest::new(method, &params)
        };

        let mut attempt_count = 0;
        loop {
            let response = match self.session.get_or_connect().await {
                Ok(connection) => {
                    Exchange::start(&connection, request)
                        .wait_for_response(server.options.call_timeout.0)
                        .await
                }
                Err(failure) => Err(failure),
            };

            attempt_count += 1;
            let is_retryable = match &response {
                Ok(Ok(_)) => false,
                Ok(Err(error)) => error.code() == Some(code::INTERNAL_ERROR),
                Err(_) => !server.is_closed(),
            };
            if !is_retryable || attempt_count >= MAX_ATTEMPTS {
                return response.map_err(RequestFailure::into_cause);
            }
            sleep(compute_backoff(attempt_count)).await;
        }
    }

    async fn fetch_result(
        &self,
        method: &'static str,
        params: RawObject,
    ) -> Result<RawObject, ServerError> {
        match self.send_with_retries(method, params).await? {
            Ok(result) => Ok(result.to_object().unwrap_or_default()),
            Err(error) => Err(ServerError::Rejected {
                method,
                message: error.message().into(),
            }),
        }
    }

    async fn cancel(&mut self) {
        if !self.is_cancelling {
            let _ = self
                .send_with_retries("tasks/cancel", RawObject::default())
                .await;
            // Set this last: if this future is dropped during the request, the request must be sent
            // again.
            self.is_cancelling = true;
        }
    }

    async fn next_update(&mut self) -> Result<TaskUpdate, ServerError> {
        while Instant::now() < self.deadline {
            let responses = std::mem::take(&mut self.unsent_responses);
            if !responses.is_empty() {
                self.answered_keys.extend(
                    responses
                        .iter()
                        .filter_map(|(key, _)| key.as_str().map(String::from)),
                );
                self.fetch_result(
                    "tasks/update",
                    RawObject::default().with("inputResponses", responses),
                )
                .await?;
            }

            let task = self.fetch_result("tasks/get", RawObject::default()).await?;
            if let Some(update) = self.process_status(&task)? {
                return Ok(update);
            }

            tokio::select! {
                () = sleep(self.poll_interval) => {}
                () = self.in_flight_guard.cancelled(), if !self.is_cancelling => self.cancel().await,
            }
        }
        Err(TaskError::Timeout(TASK_TIMEOUT).into())
    }

    /// Processes a `tasks/get` result. Returns `None` if polling should continue.
    fn process_status(&mut self, task: &RawObject) -> Result<Option<TaskUpdate>, ServerError> {
        let status = validate_task(task, &self.id)?;
        if let Some(milliseconds) = task
            .get("pollIntervalMs")
            .and_then(|interval| interval.parse_as::<f64>().ok())
        {
            self.poll_interval = Duration::from_millis(milliseconds as u64)
                .clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL);
        }

        let get_payload = |key| task.get(key).cloned().unwrap_or(RawJson::NULL);
        let reply = match status {
            TaskStatus::Completed => {
                let result = get_payload("result");
                if result
                    .get("resultType")
                    .is_some_and(|result_type| !result_type.is_string("complete"))
                {
                    return Err(TaskError::IncompleteResult.into());
                }
                Ok(result)
            }
            TaskStatus::Failed => Err(RpcError(get_payload("error"))),
            TaskStatus::Cancelled => {
                self.in_flight_guard.mark_cancelled();
                Err(cancellation::build_cancelled_error())
            }
            TaskStatus::InputRequired if !self.is_cancelling => {
                return self.process_input_requests(task);
            }
            TaskStatus::InputRequired | TaskStatus::Working => return Ok(None),
        };

        self.in_flight_guard.mark_finished();
        self.is_finished = true;
        Ok(Some(TaskUpdate::Finished(reply)))
    }

    /// Returns the requests in `task` that the client still has to answer, if there are any.
    fn process_input_requests(
        &mut self,
        task: &RawObject,
    ) -> Result<Option<TaskUpdate>, ServerError> {
        let mut requests = input::parse_input_requests(task)?;
        for key in &self.answered_keys {
            requests.remove(key);
        }
        self.unsent_responses = self.session.server.answer_roots_requests(&mut requests);
        Ok((!requests.is_empty()).then_some(TaskUpdate::InputRequired(requests)))
    }
}
