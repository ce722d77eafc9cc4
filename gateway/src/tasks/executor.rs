//! Runs one call as a task.
//!
//! The executor acts as the call's stateless client. An `input_required` result becomes the task's
//! `inputRequests`, and the responses from `tasks/update` become the retry. Each request of the
//! call is one *round*.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use mcproof_wire::transport::server::ServiceCall;
use mcproof_wire::{RawJson, RawObject, Reply, RpcError, lock};
use tokio::sync::{OwnedSemaphorePermit, mpsc, watch};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::record::{TaskRecord, TaskState};
use super::task_table::{RunningTask, TaskTable};
use crate::request_context::cancellation::CancellationScope;
use crate::task_command::{TaskCommand, get_unix_millis};
use crate::{input, log};

/// The delay before a failed write to the store is retried.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
const UNCONFIRMED_CANCELLATION_MESSAGE: &str = "The task was cancelled, but its server has not \
                                                confirmed that the work stopped. The call may \
                                                have run, or may still be running";

/// One request of a call. It resolves to the final reply, or to an `input_required` result.
pub(super) type RoundFuture = BoxFuture<'static, Reply>;

/// A call, and the function that runs one round of it.
pub(super) struct TaskCall {
    call: ServiceCall,
    serve: Box<dyn Fn(ServiceCall, CancellationScope) -> RoundFuture + Send + Sync>,
    pub cancellation_scope: CancellationScope,
}

impl TaskCall {
    pub fn new(
        call: ServiceCall,
        serve: impl Fn(ServiceCall, CancellationScope) -> RoundFuture + Send + Sync + 'static,
    ) -> Self {
        Self {
            call,
            serve: Box::new(serve),
            cancellation_scope: CancellationScope::default(),
        }
    }

    pub fn start_round(&self, params: RawObject) -> RoundFuture {
        (self.serve)(
            ServiceCall {
                params,
                ..self.call.clone()
            },
            self.cancellation_scope.clone(),
        )
    }
}

pub(super) struct TaskExecutor {
    table: Arc<TaskTable>,
    task_call: TaskCall,
    record: watch::Sender<TaskRecord>,
    commands: mpsc::UnboundedReceiver<TaskCommand>,
    input_timeout: Duration,
    /// Every key that the task's `inputRequests` has had.
    used_keys: HashSet<String>,
    _permit: OwnedSemaphorePermit,
}

impl TaskExecutor {
    /// Creates an executor, and adds its task to the running tasks of `table`.
    pub fn register(
        table: Arc<TaskTable>,
        task_call: TaskCall,
        record: TaskRecord,
        input_timeout: Duration,
        permit: OwnedSemaphorePermit,
    ) -> Self {
        let id = record.id.clone();
        let (record, record_receiver) = watch::channel(record);
        let (command_sender, commands) = mpsc::unbounded_channel();
        lock(&table.running).insert(
            id,
            RunningTask {
                record: record_receiver,
                commands: command_sender,
            },
        );
        Self {
            table,
            task_call,
            record,
            commands,
            input_timeout,
            used_keys: HashSet::new(),
            _permit: permit,
        }
    }

    /// Runs the task until it ends or expires.
    pub async fn run(mut self, first_round: RoundFuture) {
        let id = self.record.borrow().id.clone();
        let run_to_end = async {
            let ControlFlow::Break(final_state) = self.run_rounds(first_round).await;
            self.task_call.cancellation_scope.cancel();
            self.publish_state(final_state).await;
        };
        let _ = timeout(id.get_remaining_lifetime(), run_to_end).await;

        self.task_call.cancellation_scope.cancel();
        lock(&self.table.running).remove(&id);
    }

    /// Publishes `state`, and retries until it is stored. With the file store, a non-final state is
    /// not retried, because clients read it from memory.
    async fn publish_state(&self, state: TaskState) {
        let must_be_stored = state.is_final() || self.table.store.is_leased();
        loop {
            let is_stored = self.try_publish_state(state.clone(), None).await;
            if is_stored || !must_be_stored {
                return;
            }
            sleep(RETRY_INTERVAL).await;
        }
    }

    /// Writes `state` to the store, and only then makes it visible to clients. Returns whether it
    /// was stored.
    async fn try_publish_state(&self, state: TaskState, status_message: Option<&str>) -> bool {
        let mut record = self.record.borrow().clone();
        // The visible state is already final only if an earlier attempt to store it failed.
        let is_retry = record.state.is_final();
        if !is_retry {
            record.updated_at = get_unix_millis().max(record.updated_at);
        }
        record.state = state;
        record.status_message = status_message.map(String::from);

        let store = &self.table.store;
        let Err(error) = store.replace(record.clone()).await else {
            self.record.send_replace(record);
            return true;
        };

        if store.is_leased() {
            if !error.is_outage() {
                log::error_once(format!("A task's status cannot be stored: {error}"));
            }
        } else if !is_retry {
            let error = error.report("This status cannot be stored, and a restart would lose it");
            record.status_message = Some(error.message());
            self.record.send_replace(record);
        }
        false
    }

    /// Runs the rounds of the call. Always breaks, with the task's final state.
    async fn run_rounds(
        &mut self,
        mut round: RoundFuture,
    ) -> ControlFlow<TaskState, std::convert::Infallible> {
        for round_number in 1.. {
            let reply = self.wait_for_reply(round).await?;
            let interim_result = self.classify_reply(reply)?;
            let responses = self.collect_input(&interim_result).await?;

            let needs_delay = responses.is_empty();
            let mut params = self.task_call.call.params.clone();
            input::set_retry_params(&mut params, &interim_result, responses);
            let retry = self.task_call.start_round(params);
            round = if needs_delay {
                input::wait_before_retry(round_number)
                    .then(|()| retry)
                    .boxed()
            } else {
                retry
            };
        }
        ControlFlow::Break(TaskState::from_error_message(
            "The call requested input in too many rounds",
        ))
    }

    /// Waits for `round`. Breaks with the final state if the task is cancelled first.
    async fn wait_for_reply(&mut self, mut round: RoundFuture) -> ControlFlow<TaskState, Reply> {
        loop {
            tokio::select! {
                // Commands come first, so that a task that is cancelled before its first poll never
                // starts.
                biased;
                Some(command) = self.commands.recv() => {
                    if let TaskCommand::Cancel = command {
                        return ControlFlow::Break(self.cancel(Some(round)).await);
                    }
                }
                reply = &mut round => return ControlFlow::Continue(reply),
            }
        }
    }

    /// Continues with an `input_required` result, or breaks with the final state for any other
    /// `reply`.
    fn classify_reply(&self, reply: Reply) -> ControlFlow<TaskState, RawObject> {
        let result = match reply {
            Ok(result) => result,
            Err(error) => return ControlFlow::Break(self.classify_error(error)),
        };
        let members = result.to_object().unwrap_or_default();
        if input::is_input_required(&members) {
            ControlFlow::Continue(members)
        } else {
            ControlFlow::Break(TaskState::Completed(result))
        }
    }

    fn classify_error(&self, error: RpcError) -> TaskState {
        let scope = self.task_call.cancellation_scope.get_state();
        let has_message = error
            .0
            .get("message")
            .is_some_and(|message| message.as_str().is_some());
        if scope.has_cancelled_work && !scope.has_unconfirmed_work && scope.in_flight_count == 0 {
            TaskState::Cancelled
        } else if error.code().is_some() && has_message {
            TaskState::Failed(error.0)
        } else {
            TaskState::from_error_message(
                "The server answered with an error that has no code or no message",
            )
        }
    }

    /// Publishes the input requests of `interim_result`, and continues with the responses when all
    /// have arrived. Breaks with the final state if the requests are invalid, the task is
    /// cancelled, or the input times out.
    async fn collect_input(
        &mut self,
        interim_result: &RawObject,
    ) -> ControlFlow<TaskState, RawObject> {
        let requests = match input::parse_input_requests(interim_result) {
            Ok(requests) => requests,
            Err(error) => {
                return ControlFlow::Break(TaskState::from_error_message(format!(
                    "The server failed: {error}"
                )));
            }
        };

        let mut open_requests = RawObject::default();
        let mut original_keys = HashMap::new();
        for (key, request) in requests.iter() {
            let Some(key) = key.as_str() else { continue };
            let task_key = self.allocate_key(&key);
            open_requests.set(&task_key, request.clone());
            original_keys.insert(task_key, key);
        }

        let deadline = Instant::now() + self.input_timeout;
        let mut responses = RawObject::default();
        let mut is_changed = true;
        while !open_requests.is_empty() {
            if is_changed {
                self.publish_state(TaskState::InputRequired(open_requests.to_json()))
                    .await;
                is_changed = false;
            }

            let new_responses = self
                .wait_for_input(deadline)
                .await?
                .to_object()
                .unwrap_or_default();
            for (task_key, response) in new_responses.iter() {
                let Some(task_key) = task_key.as_str() else {
                    continue;
                };
                let was_open = open_requests.remove(&task_key).is_some();
                if was_open {
                    responses.set(&original_keys[&*task_key], response.clone());
                    is_changed = true;
                }
            }
        }

        if !responses.is_empty() {
            self.publish_state(TaskState::Working).await;
        }
        ControlFlow::Continue(responses)
    }

    /// Returns `key`, with a number appended if necessary. A call may reuse a key in a later round,
    /// but a task must not.
    fn allocate_key(&mut self, key: &str) -> String {
        let mut task_key = key.to_owned();
        while self.used_keys.contains(&task_key) {
            task_key = format!("{task_key}-{}", self.used_keys.len());
        }
        self.used_keys.insert(task_key.clone());
        task_key
    }

    /// Continues with the responses of the next `tasks/update`. Breaks at a cancellation or at
    /// `deadline`.
    async fn wait_for_input(&mut self, deadline: Instant) -> ControlFlow<TaskState, RawJson> {
        match timeout_at(deadline, self.commands.recv()).await {
            Ok(Some(TaskCommand::ProvideInput(responses))) => ControlFlow::Continue(responses),
            Ok(Some(TaskCommand::Cancel) | None) => ControlFlow::Break(self.cancel(None).await),
            Err(_) => {
                let timeout = humantime::format_duration(self.input_timeout);
                let message =
                    format!("The client gave no input within {timeout}; see `inputTimeoutMs`");
                ControlFlow::Break(TaskState::from_error_message(message))
            }
        }
    }

    /// Cancels the work, including the current `round` if there is one. Returns the final state
    /// when it has stopped.
    async fn cancel(&self, round: Option<RoundFuture>) -> TaskState {
        let scope = &self.task_call.cancellation_scope;
        self.try_publish_state(TaskState::Working, Some("Cancellation was requested"))
            .await;
        scope.cancel();

        let wait_until_stopped = || scope.wait_until(|state| state.in_flight_count == 0);
        let reply = match round {
            Some(round) if scope.get_state().in_flight_count > 0 => tokio::select! {
                biased;
                reply = round => Some(reply),
                () = wait_until_stopped() => None,
            },
            _ => None,
        };
        wait_until_stopped().await;

        let scope_state = scope.get_state();
        if scope_state.has_unconfirmed_work {
            return TaskState::from_error_message(UNCONFIRMED_CANCELLATION_MESSAGE);
        }
        match reply.map(|reply| self.classify_reply(reply)) {
            // The call finished before the cancellation took effect.
            Some(ControlFlow::Break(final_state)) if !scope_state.has_cancelled_work => final_state,
            _ => TaskState::Cancelled,
        }
    }
}
