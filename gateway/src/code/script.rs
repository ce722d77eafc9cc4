//! The gateway's side of one script: the event loop that connects its worker to its calls, and
//! enforces its limits.

use std::num::NonZeroU16;
use std::time::Duration;

use mcproof_wire::RawObject;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, sleep_until};

use super::calls::{ScriptCall, ScriptCalls};
use super::host::ScriptContext;
use super::message::{ScriptError, ScriptOutput, ScriptSpec, WorkerEvent, WorkerRequest};
use super::pool::{Worker, WorkerError};
use super::result::build_script_result;
use crate::config::ScriptLimits;
use crate::input::AwaitsInput;
use crate::input::pending_input::PendingInputReceiver;

/// How long an input request is delayed, so that the client receives the requests of concurrent
/// calls together.
const INPUT_BATCH_DELAY: Duration = Duration::from_millis(250);

pub enum StopReason {
    /// The script is idle, and its calls need input from a stateless client.
    NeedsInput,
    Ended {
        outcome: Result<ScriptOutput, ScriptError>,
        /// The worker process may run another script.
        is_reusable: bool,
    },
}

/// Why the gateway kills a script.
#[derive(Debug, thiserror::Error)]
enum AbortReason {
    #[error("it awaits a promise that nothing can settle")]
    Deadlock,
    #[error("it ran past its timeout of {} ms", .0.as_millis())]
    TimedOut(Duration),
    #[error("it went over its limit of {max_calls} calls")]
    TooManyCalls { max_calls: u32 },
    #[error("it went over its limit of {max_memory_mib} MiB of memory")]
    OutOfMemory { max_memory_mib: NonZeroU16 },
    #[error(transparent)]
    WorkerFailed(WorkerError),
}

impl From<AbortReason> for StopReason {
    fn from(reason: AbortReason) -> Self {
        Self::Ended {
            outcome: Err(ScriptError::new(format!(
                "The script was stopped: {reason}"
            ))),
            is_reusable: false,
        }
    }
}

/// A running or suspended script. Dropping it kills the script and cancels its calls.
pub struct Script {
    pub calls: ScriptCalls,
    worker: Worker,
    code: String,
    limits: ScriptLimits,
    timeout: Duration,
    /// The time that has counted towards `timeout`.
    elapsed: Duration,
    /// The number of requests that the worker has not finished processing. The script is idle if
    /// this is zero.
    pending_request_count: usize,
    /// When the script's earliest timer is due.
    wake_at: Option<Instant>,
    logs: Vec<String>,
    _permit: OwnedSemaphorePermit,
}

impl AwaitsInput for Script {
    const NOT_FOUND_MESSAGE: &str =
        "The script that this requestState names has ended, or has already been resumed";

    fn get_input_requests(&self) -> RawObject {
        self.calls.collect_input_requests()
    }
}

impl Script {
    pub fn start(
        worker: Worker,
        permit: OwnedSemaphorePermit,
        spec: ScriptSpec,
        timeout: Duration,
        limits: ScriptLimits,
    ) -> Self {
        let mut script = Self {
            calls: ScriptCalls::default(),
            worker,
            code: spec.code.clone(),
            limits,
            timeout,
            elapsed: Duration::ZERO,
            pending_request_count: 0,
            wake_at: None,
            logs: Vec::new(),
            _permit: permit,
        };
        script.send_request(WorkerRequest::Start(spec));
        script
    }

    fn send_request(&mut self, request: WorkerRequest) {
        self.pending_request_count += 1;
        self.worker.send_request(request);
    }

    /// Runs the event loop until the script ends or needs input.
    pub async fn run_until_stopped(&mut self, context: ScriptContext<'_>) -> StopReason {
        let mut session_input = PendingInputReceiver::new(&context.caller.peer);
        let resumed_at = Instant::now();
        let mut now = resumed_at;
        // When to stop waiting for further input requests. It is set only while a call awaits
        // input.
        let mut input_deadline = None;

        loop {
            let is_idle = self.pending_request_count == 0;
            let has_running_calls = self.calls.is_running();
            let is_awaiting_input = self.calls.is_awaiting_input();
            input_deadline =
                is_awaiting_input.then(|| input_deadline.unwrap_or(now + INPUT_BATCH_DELAY));

            // A timer that became due during the suspension runs first, because it may make the
            // input unnecessary.
            let has_overdue_timer = self.wake_at.is_some_and(|wake_at| wake_at <= resumed_at);
            let is_input_batch_complete =
                input_deadline.is_some_and(|deadline| !has_running_calls || deadline <= now);
            if is_idle && is_input_batch_complete && !has_overdue_timer {
                return StopReason::NeedsInput;
            }
            if is_idle && !has_running_calls && self.wake_at.is_none() {
                return AbortReason::Deadlock.into();
            }
            if self.elapsed >= self.timeout {
                return AbortReason::TimedOut(self.timeout).into();
            }

            // The timeout is paused while the script waits for the user, but never while it
            // computes.
            let is_paused = is_idle
                && (is_awaiting_input || (has_running_calls && session_input.has_pending_input()));
            let timeout_deadline = (!is_paused).then(|| now + (self.timeout - self.elapsed));
            let mut deadline = timeout_deadline;
            if is_idle {
                deadline = [timeout_deadline, self.wake_at, input_deadline]
                    .into_iter()
                    .flatten()
                    .min();
            }
            let is_timer_next = is_idle && self.wake_at == deadline;

            tokio::select! {
                event = self.worker.receive_event() => {
                    if let Some(stop_reason) = self.handle_event(event, context) {
                        return stop_reason;
                    }
                }
                settled_call = self.calls.wait_for_next(), if has_running_calls => {
                    if let Some((id, reply)) = settled_call {
                        self.send_request(WorkerRequest::Settle { id, reply: reply.map_err(|error| error.0) });
                    }
                }
                () = sleep_until(deadline.unwrap_or(now)), if deadline.is_some() => {
                    if is_timer_next {
                        self.send_request(WorkerRequest::Wake);
                    }
                }
                () = session_input.changed(), if is_idle && has_running_calls => {}
            }

            let iteration_start = now;
            now = Instant::now();
            if !is_paused {
                self.elapsed += now - iteration_start;
            }
        }
    }

    /// Processes one event from the worker. Returns `None` if the script continues.
    fn handle_event(
        &mut self,
        event: Result<WorkerEvent, WorkerError>,
        context: ScriptContext<'_>,
    ) -> Option<StopReason> {
        match event {
            Ok(WorkerEvent::Call {
                id,
                function,
                arguments,
            }) => {
                let call = ScriptCall {
                    id,
                    function,
                    arguments,
                };
                if let Err(reason) = self.check_call_limits(&call) {
                    return Some(reason.into());
                }
                self.calls.start_call(call, context);
            }
            Ok(WorkerEvent::Log(line)) => self.logs.push(line),
            Ok(WorkerEvent::Queued(count)) => self.calls.report.unsent_count = count,
            Ok(WorkerEvent::Idle { wake_in_ms }) => {
                self.pending_request_count = self.pending_request_count.saturating_sub(1);
                self.wake_at =
                    wake_in_ms.map(|delay| Instant::now() + Duration::from_millis(delay.into()));
            }
            Ok(WorkerEvent::Ended {
                outcome,
                is_reusable,
            }) => {
                return Some(StopReason::Ended {
                    outcome,
                    is_reusable,
                });
            }
            Err(WorkerError::OutOfMemory) => {
                return Some(
                    AbortReason::OutOfMemory {
                        max_memory_mib: self.limits.max_memory_mib,
                    }
                    .into(),
                );
            }
            Err(error) => return Some(AbortReason::WorkerFailed(error).into()),
        }
        None
    }

    fn check_call_limits(&self, call: &ScriptCall) -> Result<(), AbortReason> {
        let ScriptLimits {
            max_calls,
            max_memory_mib,
            ..
        } = self.limits;
        if self.calls.started_count >= max_calls {
            return Err(AbortReason::TooManyCalls { max_calls });
        }
        // A script can pass one string to many calls, and the gateway holds a separate copy for
        // each.
        if self.calls.argument_bytes + call.arguments.as_bytes().len()
            > self.limits.get_max_memory_bytes()
        {
            return Err(AbortReason::OutOfMemory { max_memory_mib });
        }
        Ok(())
    }

    /// Cancels any unfinished calls, and returns the result of the `code` tool and the worker.
    pub fn into_result(self, outcome: Result<ScriptOutput, ScriptError>) -> (RawObject, Worker) {
        let call_count = self.calls.started_count;
        let report = self.calls.into_report();
        (
            build_script_result(&outcome, &self.code, &self.logs, call_count, &report),
            self.worker,
        )
    }
}
