//! The event loop of one client process: starts it, dispatches its traffic to the checks' scripts,
//! and stops it.

use std::collections::HashSet;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method, Request, StatusCode};
use mcproof_wire::Transport;
use mcproof_wire::process::ChildProcess;
use mcproof_wire::protocol::headers;
use mcproof_wire::support::memory_budget::MemoryBudget;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::invocation_plan::InvocationPlan;
use super::launch::build_command;
use super::responder::{PendingRequest, Responder};
use super::step_executor::StepExecutor;
use super::stop_reason::{StopReason, summarize_stderr};
use super::target::{ClientRunError, ClientTarget};
use crate::load::steps::client::DisabledFeature;
use crate::mock_server::{ChannelId, MockTransport, ReplyAddress, TransportEvent};
use crate::run::server::STARTUP_TIMEOUT_FACTOR;
use crate::transcript::client::InvocationRecord;
use crate::transcript::{AssertionScope, SkipReason, StartupError, StartupErrorKind};

/// An invocation is stopped after this multiple of the target's timeout, even if the client is
/// active.
const TIME_LIMIT_FACTOR: u32 = 20;
/// How long to wait for an HTTP request that is still in transit when the client exits.
const FINAL_REQUEST_TIMEOUT: Duration = Duration::from_millis(20);
/// How long to wait for the client's server processes to end after the client exits.
const FINAL_PROCESS_TIMEOUT: Duration = Duration::from_secs(1);

pub struct InvocationResult {
    pub record: InvocationRecord,
    /// The checks to run again, because the client crashed or hung in a different check.
    pub interrupted_check_ids: Vec<String>,
}

struct ClientInvocation<'a> {
    responder: Responder<'a>,
    executors: Vec<StepExecutor<'a>>,
    /// The stdio server processes that the client has started.
    running_processes: HashSet<ChannelId>,
    /// The processes that the client has asked to stop. They exit when no script is observing the
    /// shutdown.
    stopping_processes: HashSet<ChannelId>,
}

pub async fn run_invocation(
    target: &ClientTarget,
    plan: &InvocationPlan<'_>,
    transcript_memory: &MemoryBudget,
) -> Result<InvocationResult, ClientRunError> {
    let transport = MockTransport::open(target.transport, &target.mcproof_executable).await?;
    let command = build_command(target, plan, &transport)?;
    let (child, _stdin, mut stdout) = match ChildProcess::spawn(&command.spec) {
        Ok(spawned) => spawned,
        Err(error) => {
            let detail = format!("`{}`: {error}", command.spec.program);
            let startup_error = StartupError::new(StartupErrorKind::MissingExecutable, detail);
            let mut record = plan.build_skipped_record(&startup_error);
            record.startup_error = Some(startup_error);
            return Ok(InvocationResult {
                record,
                interrupted_check_ids: Vec::new(),
            });
        }
    };
    tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });

    let executors = plan
        .checks
        .iter()
        .filter_map(|check| StepExecutor::new(check, target.timeout));
    let mut invocation = ClientInvocation {
        responder: Responder::new(plan, transport, transcript_memory),
        executors: executors.collect(),
        running_processes: HashSet::new(),
        stopping_processes: HashSet::new(),
    };
    let stop_reason = invocation.run_event_loop(&child, target.timeout).await;
    let interrupted_check_ids = invocation.find_interrupted_checks(&stop_reason);
    // `finish` drops the transport, which ends any server process that the client left running.
    let mut record = invocation.finish(&stop_reason, &child).await;
    record.leaked_processes = child
        .shutdown(Duration::ZERO)
        .await
        .leaked_processes
        .clone();

    if let Some(startup_error) = &mut record.startup_error {
        startup_error.stderr = child.get_stderr_tail();
        startup_error.detail += &summarize_stderr(&startup_error.stderr);
        for check_record in record.checks.values_mut() {
            check_record.skip_reason = Some(SkipReason::blocked(startup_error.detail.clone()));
        }
    }
    Ok(InvocationResult {
        record,
        interrupted_check_ids,
    })
}

impl ClientInvocation<'_> {
    async fn run_event_loop(&mut self, child: &ChildProcess, timeout: Duration) -> StopReason {
        let started_at = Instant::now();
        let time_limit = timeout * TIME_LIMIT_FACTOR;
        let mut client_exit = std::pin::pin!(child.wait_for_exit());
        let mut exit_status = None;
        let mut last_activity = started_at;

        loop {
            let has_exited = exit_status.is_some();
            let idle_timeout = self.get_idle_timeout(has_exited, timeout);
            let step_deadline = if has_exited {
                None
            } else {
                self.executors
                    .iter()
                    .filter_map(StepExecutor::get_deadline)
                    .min()
            };
            tokio::select! {
                biased;
                event = self.responder.router.transport.next_event() => self.handle_transport_event(event).await,
                status = &mut client_exit, if !has_exited => exit_status = Some(status),
                () = sleep_until(step_deadline.unwrap_or(last_activity + idle_timeout)) => match step_deadline {
                    Some(deadline) => self.time_out_waits(deadline).await,
                    None => return exit_status.map_or(StopReason::Idle(idle_timeout), StopReason::Exited),
                },
            }

            if !self.executors.iter().any(StepExecutor::delays_shutdown) {
                for process in self.stopping_processes.drain() {
                    self.responder.router.expire_session(process);
                }
            }

            last_activity = Instant::now();
            if self.responder.recorder.is_limit_exceeded() {
                return StopReason::TrafficLimit;
            }
            if last_activity > started_at + time_limit {
                return StopReason::TimeLimit(time_limit);
            }
        }
    }

    fn get_idle_timeout(&self, has_exited: bool, timeout: Duration) -> Duration {
        if has_exited && self.running_processes.is_empty() {
            FINAL_REQUEST_TIMEOUT
        } else if has_exited {
            FINAL_PROCESS_TIMEOUT
        } else if self.responder.recorder.record.events.is_empty() {
            timeout * STARTUP_TIMEOUT_FACTOR
        } else {
            timeout
        }
    }

    async fn time_out_waits(&mut self, deadline: Instant) {
        for executor in &mut self.executors {
            if executor.get_deadline() == Some(deadline) {
                executor.abort_wait(&mut self.responder, None).await;
            }
        }
    }

    /// Passes a recorded event to every script. If no script takes `request`, it gets the default
    /// response.
    async fn dispatch_event(
        &mut self,
        event_index: usize,
        reply_to: ReplyAddress,
        mut request: Option<PendingRequest>,
    ) {
        for executor in &mut self.executors {
            executor
                .handle_event(&mut self.responder, event_index, reply_to, &mut request)
                .await;
        }
        if let Some(request) = request {
            self.responder.send_default_response(&request).await;
        }
    }

    /// Records and dispatches a change in the state of a server process or an HTTP stream.
    async fn dispatch_channel_event(&mut self, channel: ChannelId, view: Value, description: &str) {
        let event_index = self
            .responder
            .recorder
            .record_channel_event(channel, view, description);
        self.dispatch_event(event_index, ReplyAddress::from_session(channel), None)
            .await;
    }

    async fn handle_transport_event(&mut self, event: TransportEvent) {
        let has_memory = self.responder.recorder.reserve_for_event(&event);
        if !has_memory {
            return;
        }

        match &event {
            TransportEvent::Started(channel) => {
                self.running_processes.insert(*channel);
            }
            TransportEvent::Line { .. } => {}
            TransportEvent::InputClosed(process) => {
                self.stopping_processes.insert(*process);
                return self
                    .dispatch_channel_event(
                        *process,
                        json!({"kind": "input-closed"}),
                        "stdin is closed",
                    )
                    .await;
            }
            TransportEvent::Signalled(process) => {
                self.stopping_processes.insert(*process);
                return self
                    .dispatch_channel_event(*process, json!({"kind": "signalled"}), "TERM")
                    .await;
            }
            TransportEvent::Closed(channel) => self.handle_closed_channel(*channel).await,
            TransportEvent::Request(channel, request) => {
                let is_handled = self.intercept_http_request(*channel, request).await;
                if is_handled {
                    return;
                }
            }
        }
        self.route_event(event).await;
    }

    async fn handle_closed_channel(&mut self, channel: ChannelId) {
        let was_process = self.running_processes.remove(&channel);
        if was_process {
            self.dispatch_channel_event(
                channel,
                json!({"kind": "killed"}),
                "the server's process has ended",
            )
            .await;
        } else if let Some(PendingRequest { reply_to, view }) =
            self.responder.pending_posts.remove(&channel)
        {
            self.responder
                .recorder
                .record_abandoned_request(reply_to.session, &view["id"]);
            let event_view = json!({"kind": "hang-up", "id": view["id"]});
            self.dispatch_channel_event(
                channel,
                event_view,
                "the client closed the response stream",
            )
            .await;
        }
    }

    /// Records `request`, and handles a GET that is disabled or that resumes a stream. Returns
    /// whether it was handled.
    async fn intercept_http_request(
        &mut self,
        channel: ChannelId,
        request: &Request<Bytes>,
    ) -> bool {
        let Responder {
            router,
            recorder,
            plan,
            ..
        } = &mut self.responder;
        let event_index = recorder.record_http_request(request);
        if request.method() != Method::GET {
            return false;
        }

        if plan.is_disabled(DisabledFeature::Stream) {
            recorder.record_sent_line("HTTP 405");
            router
                .transport
                .write_empty_response(channel, StatusCode::METHOD_NOT_ALLOWED);
            return true;
        }
        if router.transport.kind == Transport::StreamableHttp
            && request.headers().contains_key(headers::LAST_EVENT_ID)
        {
            router.start_event_stream(channel, HeaderMap::new());
            self.dispatch_event(
                event_index,
                ReplyAddress {
                    session: None,
                    post: Some(channel),
                },
                None,
            )
            .await;
            return true;
        }
        if router.transport.kind == Transport::Sse && request.uri().path() == "/sse" {
            recorder.issued_sessions.push(channel);
        }
        false
    }

    /// Passes `event` to the session router, and records and dispatches each message in it.
    async fn route_event(&mut self, event: TransportEvent) {
        let is_terminated = !matches!(
            event,
            TransportEvent::Line {
                is_terminated: false,
                ..
            }
        );
        let Some(frame) = self.responder.router.handle_event(event) else {
            return;
        };
        let reply_to = frame.reply_to;

        for event_index in self.responder.recorder.record_frame(&frame, is_terminated) {
            let view = self.responder.recorder.get_view(event_index);
            let is_request = view.get("method").is_some() && view.get("id").is_some();
            let request = is_request.then(|| PendingRequest {
                reply_to,
                view: view.clone(),
            });
            if let Some(request) = &request
                && let Some(post) = reply_to.post
            {
                self.responder.pending_posts.insert(post, request.clone());
            }
            self.dispatch_event(event_index, reply_to, request).await;
        }
    }

    /// Returns the checks that did not finish because of the check that was triggered last.
    fn find_interrupted_checks(&self, stop_reason: &StopReason) -> Vec<String> {
        let triggered_executors = self
            .executors
            .iter()
            .filter(|executor| executor.trigger_index.is_some());
        let Some(last_triggered) =
            triggered_executors.max_by_key(|executor| executor.trigger_index)
        else {
            return Vec::new();
        };

        let mut messages = self
            .responder
            .recorder
            .record
            .iter_views(AssertionScope::Message);
        let has_called_report_tool = messages.any(|view| view["subject"] == "report");
        let has_crashed_or_hung =
            stop_reason.is_crash() || (has_called_report_tool && last_triggered.has_unmet_wait());
        let exited_after_tool_call =
            last_triggered.is_triggered_by_tool_call() && stop_reason.get_exit_code().is_some();

        let mut check_ids = Vec::new();
        for executor in &self.executors {
            let is_interrupted = if executor.trigger_index.is_none() {
                has_crashed_or_hung
                    || (executor.is_triggered_by_tool_call() && exited_after_tool_call)
            } else {
                has_crashed_or_hung
                    && executor.is_waiting()
                    && !executor.is_triggered_by_tool_call()
                    && executor.trigger_index != last_triggered.trigger_index
            };
            if is_interrupted {
                check_ids.push(executor.check.id.clone());
            }
        }
        check_ids
    }

    /// Ends every script, and returns the invocation's record.
    async fn finish(mut self, stop_reason: &StopReason, child: &ChildProcess) -> InvocationRecord {
        self.responder
            .recorder
            .record_received_line(format!("({stop_reason})"));
        let mut stop_message = stop_reason.to_string();
        if stop_reason.get_exit_code() != Some(0)
            && !matches!(stop_reason, StopReason::TrafficLimit)
        {
            stop_message += &summarize_stderr(&child.get_stderr_tail());
        }

        for executor in self.executors {
            let check_id = executor.check.id.clone();
            let check_record = executor
                .finish(
                    &mut self.responder,
                    stop_reason.get_limit_cause(),
                    &stop_message,
                )
                .await;
            self.responder
                .recorder
                .record
                .checks
                .insert(check_id, check_record);
        }

        let mut recorder = self.responder.recorder;
        if recorder.record.has_traffic() {
            recorder.record_summary(stop_reason.get_exit_code());
        } else {
            let detail = format!(
                "in the scenario `{}` {stop_reason}",
                recorder.record.scenario
            );
            recorder.record.startup_error =
                Some(StartupError::new(StartupErrorKind::NoClient, detail));
        }
        recorder.record
    }
}
