//! The state machine that runs one check's script during an invocation.
//!
//! A script waits for its trigger, and then runs steps until one has to wait for the client.
//! Several scripts can wait at once, because a client may have several requests in flight.

use std::collections::VecDeque;
use std::time::Duration;

use mcproof_wire::Transport;
use mcproof_wire::protocol::method::get_input_capability;
use mcproof_wire::support::pattern;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::invocation_plan::get_trigger_tool_name;
use super::json_patch::merge_patch;
use super::pending_wait::PendingWait;
use super::recorder::TrafficRecorder;
use super::responder::{PendingRequest, Responder};
use crate::load::check_definition::{CheckDefinition, Pattern};
use crate::load::steps::client::{
    AwaitedEvent, ClientAction, ClientStep, ClientStepKind, MockServerScript, ResponseEncoding,
    Trigger,
};
use crate::mock_server::ReplyAddress;
use crate::template::{UndefinedVariable, substitute_whole_strings};
use crate::transcript::client::{CheckRecord, MissingEvent, WaitRecord};
use crate::transcript::{Cause, SkipReason};

/// The key in `inputRequests` under which a `request` step is sent to a stateless client.
const INPUT_KEY: &str = "answer";
/// The length of the variable `${large}`.
const LARGE_TEXT_BYTES: usize = 1024 * 1024;
/// The default id of a `request` step is this number plus the index of the last traffic line.
const FIRST_REQUEST_ID: usize = 1000;

enum WaitOutcome {
    /// Contains the index of the recorded event.
    Received(usize),
    Missing(MissingEvent),
}

pub struct StepExecutor<'a> {
    pub check: &'a CheckDefinition,
    script: &'a MockServerScript,
    trigger_pattern: Value,
    /// The index of the trigger among the recorded events, once it has arrived.
    pub trigger_index: Option<usize>,
    trigger_address: ReplyAddress,
    /// The indexes of the events that have satisfied a wait.
    consumed_events: Vec<usize>,
    /// The client's requests that this script must respond to, oldest first.
    pending_requests: VecDeque<PendingRequest>,
    variables: Value,
    step_index: usize,
    step_started_at: Instant,
    wait: Option<PendingWait>,
    default_timeout: Duration,
    record: CheckRecord,
}

impl<'a> StepExecutor<'a> {
    /// Returns `None` if `check` has no script.
    pub fn new(check: &'a CheckDefinition, default_timeout: Duration) -> Option<Self> {
        let script = check.mock_server_script.as_ref()?;
        let trigger_pattern = match &script.trigger {
            Trigger::ToolCall => {
                json!({
                    "kind": "request",
                    "method": "tools/call",
                    "subject": get_trigger_tool_name(check),
                })
            }
            Trigger::FirstRequest => json!({"kind": {"$any": ["request", "probe"]}}),
            Trigger::Shutdown => {
                json!({"kind": {"$any": ["input-closed", "signalled", "killed"]}, "is-used": true})
            }
            Trigger::Method(method) => json!({"kind": "request", "method": method}),
        };
        Some(Self {
            check,
            script,
            trigger_pattern,
            trigger_index: None,
            trigger_address: ReplyAddress::default(),
            consumed_events: Vec::new(),
            pending_requests: VecDeque::new(),
            variables: Value::Null,
            step_index: 0,
            step_started_at: Instant::now(),
            wait: None,
            default_timeout,
            record: CheckRecord::default(),
        })
    }

    pub fn is_triggered_by_tool_call(&self) -> bool {
        self.script.trigger == Trigger::ToolCall
    }

    pub fn is_waiting(&self) -> bool {
        self.wait.is_some()
    }

    pub fn get_deadline(&self) -> Option<Instant> {
        self.is_waiting()
            .then(|| self.step_started_at + self.get_step_timeout())
    }

    fn get_step_timeout(&self) -> Duration {
        let step_timeout = self.script.steps[self.step_index]
            .get_wait_options()
            .and_then(|options| options.timeout);
        step_timeout.map_or(self.default_timeout, |timeout| timeout.0)
    }

    /// Returns whether the script is waiting, or its last wait ended without the event.
    pub fn has_unmet_wait(&self) -> bool {
        self.is_waiting()
            || self
                .record
                .waits
                .last()
                .is_some_and(|wait| wait.missing_event.is_some())
    }

    /// Returns whether the server process must keep running, because the script is observing its
    /// shutdown.
    pub fn delays_shutdown(&self) -> bool {
        self.is_waiting() && self.script.trigger == Trigger::Shutdown
    }

    /// Continues the script if the recorded event is its trigger or the event that it waits for. In
    /// that case the script takes `request`, and becomes responsible for responding to it.
    pub async fn handle_event(
        &mut self,
        responder: &mut Responder<'_>,
        event_index: usize,
        reply_to: ReplyAddress,
        request: &mut Option<PendingRequest>,
    ) {
        let view = responder.recorder.get_view(event_index);
        if self.trigger_index.is_none() && pattern::matches(&self.trigger_pattern, view) {
            self.trigger_index = Some(event_index);
            self.trigger_address = reply_to;
            self.step_started_at = Instant::now();
            self.variables = json!({
                "cue": view,
                "revision": responder.plan.revision,
                "multibyte": "é世🙂".repeat(400),
            });
            if let Some(path) = self
                .check
                .applies
                .find_missing_capability(&json!({"capabilities": view["client"]}))
            {
                self.skip_remaining_steps(SkipReason::not_applicable(format!(
                    "the client does not declare `{path}`"
                )));
            }
        } else if self
            .wait
            .as_ref()
            .is_some_and(|wait| pattern::matches(&wait.pattern, view))
        {
            if view["kind"] == "http" {
                // The client has resumed the stream, so later responses go to the new HTTP request.
                for pending_request in &mut self.pending_requests {
                    pending_request.reply_to.post = reply_to.post;
                }
            }
            self.wait = None;
            self.finish_wait(&responder.recorder, WaitOutcome::Received(event_index));
        } else {
            return;
        }

        self.pending_requests.extend(request.take());
        self.run_steps(responder).await;
    }

    /// Ends the current wait without its event. `stop_message` says why the client stopped, or is
    /// `None` for a timeout.
    pub async fn abort_wait(&mut self, responder: &mut Responder<'_>, stop_message: Option<&str>) {
        let Some(PendingWait {
            description,
            evidence_pattern: precedent,
            ..
        }) = self.wait.take()
        else {
            return;
        };
        let reason = match stop_message {
            Some(message) => format!("none, and {message}"),
            None => format!(
                "none within {}",
                humantime::format_duration(self.get_step_timeout())
            ),
        };
        self.finish_wait(
            &responder.recorder,
            WaitOutcome::Missing(MissingEvent {
                description,
                reason,
                evidence_pattern: precedent,
            }),
        );
        self.run_steps(responder).await;
    }

    /// Ends the script after the client has stopped. `limit_cause` is set if one of mcproof's
    /// limits stopped it.
    pub async fn finish(
        mut self,
        responder: &mut Responder<'_>,
        limit_cause: Option<Cause>,
        stop_message: &str,
    ) -> CheckRecord {
        let is_unfinished = self.trigger_index.is_none() || self.is_waiting();
        if is_unfinished && let Some(cause) = limit_cause {
            self.record.skip_reason = Some(SkipReason::blocked(cause.with_message(stop_message)));
        } else if self.trigger_index.is_none() {
            self.record.skip_reason = Some(self.explain_missing_trigger());
        }

        while self.is_waiting() && self.record.skip_reason.is_none() {
            self.abort_wait(responder, Some(stop_message)).await;
        }
        self.record
    }

    fn explain_missing_trigger(&self) -> SkipReason {
        match &self.script.trigger {
            Trigger::ToolCall => {
                let tool_name = get_trigger_tool_name(self.check).unwrap_or_default();
                SkipReason::blocked(format!("the client never called `{tool_name}`"))
            }
            Trigger::FirstRequest => SkipReason::blocked("the client sent no request"),
            Trigger::Shutdown => SkipReason::blocked("the client never shut the server down"),
            Trigger::Method(method) => {
                SkipReason::not_applicable(format!("the client never sent `{method}`"))
            }
        }
    }

    fn skip_remaining_steps(&mut self, reason: SkipReason) {
        self.record.skip_reason = Some(reason);
        self.step_index = self.script.steps.len();
    }

    fn expand_template(&mut self, template: &Value) -> Result<Value, UndefinedVariable> {
        // Build the large text only for a script that uses it.
        if self.variables.get("large").is_none() && template.to_string().contains("${large}") {
            self.variables["large"] = "0123456789abcdef".repeat(LARGE_TEXT_BYTES / 16).into();
        }
        substitute_whole_strings(template, &self.variables)
    }

    /// Expands the variables in `pattern`. If one is undefined, the pattern is returned unchanged.
    fn expand_pattern(&mut self, pattern: Option<&Pattern>) -> Option<Value> {
        let Pattern(template) = pattern?;
        Some(
            self.expand_template(template)
                .unwrap_or_else(|_| template.clone()),
        )
    }

    /// Records the outcome of the current step, and moves to the next step.
    ///
    /// If the outcome does not match the step's patterns, the remaining steps are skipped. This
    /// only controls execution: `evaluate` decides the verdict from the record.
    fn finish_wait(&mut self, recorder: &TrafficRecorder, outcome: WaitOutcome) {
        let step = &self.script.steps[self.step_index];
        let mut record = WaitRecord {
            line_index: recorder.last_line_index(),
            view: json!({}),
            given: None,
            expect: None,
            missing_event: None,
        };
        match outcome {
            WaitOutcome::Received(event_index) => {
                let event = &recorder.record.events[event_index];
                record.line_index = event.line_index;
                record.view = build_outcome_view(step, &event.view);
                self.consumed_events.push(event_index);
            }
            WaitOutcome::Missing(missing_event) => record.missing_event = Some(missing_event),
        }

        let was_received = record.missing_event.is_none();
        record.view["came"] = was_received.into();
        record.view["after-ms"] = (self.step_started_at.elapsed().as_millis() as u64).into();
        if let Some(options) = step.get_wait_options() {
            record.given = self.expand_pattern(options.given.as_ref());
            record.expect = self.expand_pattern(options.expect.as_ref());
        }

        let matches_given = record
            .given
            .as_ref()
            .is_none_or(|given| pattern::matches(given, &record.view));
        let matches_expect = record.expect.as_ref().map_or(was_received, |expect| {
            pattern::matches(expect, &record.view)
        });
        self.step_index = if matches_given && matches_expect {
            self.step_index + 1
        } else {
            self.script.steps.len()
        };
        self.record.waits.push(record);
        self.step_started_at = Instant::now();
    }

    /// Runs steps until one has to wait. After the last step, it responds to the requests that are
    /// still pending.
    async fn run_steps(&mut self, responder: &mut Responder<'_>) {
        while let Some(step) = self.script.steps.get(self.step_index) {
            match self.run_step(step, responder).await {
                Ok(()) if self.is_waiting() => return,
                Ok(()) => {}
                Err(_) if step.is_optional => self.step_index += 1,
                Err(UndefinedVariable { path }) => {
                    let reason = self
                        .check
                        .not_applicable_reason
                        .clone()
                        .unwrap_or(format!("the client sent no value for `{path}`"));
                    self.skip_remaining_steps(SkipReason::not_applicable(reason));
                }
            }
        }

        while let Some(request) = self.pending_requests.pop_front() {
            if !self.has_awaited_cancellation(&responder.recorder, &request) {
                responder.send_default_response(&request).await;
            }
        }
    }

    fn has_awaited_cancellation(
        &self,
        recorder: &TrafficRecorder,
        request: &PendingRequest,
    ) -> bool {
        let mut views = self
            .consumed_events
            .iter()
            .map(|index| recorder.get_view(*index));
        views.any(|view| {
            view["cancels"].is_object() && view["params"]["requestId"] == request.view["id"]
        })
    }

    /// Runs `step`. On success, the script has either moved past the step or is waiting in it.
    async fn run_step(
        &mut self,
        step: &ClientStep,
        responder: &mut Responder<'_>,
    ) -> Result<(), UndefinedVariable> {
        let address = self
            .pending_requests
            .front()
            .map_or(self.trigger_address, |request| request.reply_to);
        match &step.kind {
            ClientStepKind::InspectTrigger(_) => {
                let trigger_index = self
                    .trigger_index
                    .expect("steps run only after the trigger");
                self.finish_wait(&responder.recorder, WaitOutcome::Received(trigger_index));
                return Ok(());
            }
            ClientStepKind::Await { event, params, .. } => {
                return self.start_await(responder, event, params.as_ref());
            }
            ClientStepKind::Request {
                method, params, id, ..
            } => {
                self.step_started_at = Instant::now();
                let request = self.build_message(method, params.as_ref())?;
                self.wait = Some(
                    self.send_request(responder, address, method, request, id.clone())
                        .await,
                );
                return Ok(());
            }
            ClientStepKind::Notify { method, params } => {
                responder.send_message(address, &self.build_message(method, params.as_ref())?)
            }
            ClientStepKind::Send(message) => {
                responder.send_message(address, &self.expand_template(message)?)
            }
            ClientStepKind::Reply { patch, encoding } => {
                let patch = self.expand_template(patch)?;
                self.send_reply(responder, &patch, *encoding).await;
            }
            ClientStepKind::Action(action) => {
                responder.run_action(*action, address);
                if *action == ClientAction::Restart {
                    self.pending_requests.clear();
                }
            }
        }
        self.step_index += 1;
        self.step_started_at = Instant::now();
        Ok(())
    }

    fn build_message(
        &mut self,
        method: &str,
        params: Option<&Value>,
    ) -> Result<Value, UndefinedVariable> {
        let mut message = json!({"jsonrpc": "2.0", "method": method});
        if let Some(params) = params {
            message["params"] = self.expand_template(params)?;
        }
        Ok(message)
    }

    /// Starts to wait for `event`. An unconsumed event that arrived after the trigger satisfies the
    /// wait immediately.
    fn start_await(
        &mut self,
        responder: &Responder<'_>,
        event: &AwaitedEvent,
        params: Option<&Value>,
    ) -> Result<(), UndefinedVariable> {
        self.step_started_at = Instant::now();
        let is_stateless_http =
            responder.is_stateless() && responder.router.transport.kind != Transport::Stdio;
        let mut wait = PendingWait::for_event(event, &self.variables["cue"], is_stateless_http);
        if let Some(params) = params {
            wait.require_params(self.expand_template(params)?);
        }

        let recorder = &responder.recorder;
        let mut later_indexes =
            self.trigger_index.map_or(0, |index| index + 1)..recorder.record.events.len();
        let is_match = |index: &usize| {
            !self.consumed_events.contains(index)
                && pattern::matches(&wait.pattern, recorder.get_view(*index))
        };
        match later_indexes.find(is_match) {
            Some(event_index) => self.finish_wait(recorder, WaitOutcome::Received(event_index)),
            None => self.wait = Some(wait),
        }
        Ok(())
    }

    /// Sends `request` in the form of the server's era, and returns the wait for its response.
    async fn send_request(
        &mut self,
        responder: &mut Responder<'_>,
        address: ReplyAddress,
        method: &str,
        mut request: Value,
        id: Option<Value>,
    ) -> PendingWait {
        if responder.is_stateless() && get_input_capability(method).is_some() {
            merge_patch(&mut request, &json!({"jsonrpc": "$absent"}));
            let result =
                json!({"resultType": "input_required", "inputRequests": {INPUT_KEY: request}});
            self.send_reply(
                responder,
                &json!({"result": result}),
                ResponseEncoding::Plain,
            )
            .await;
            return PendingWait::for_input_response(&self.variables["cue"]);
        }

        request["id"] =
            id.unwrap_or((FIRST_REQUEST_ID + responder.recorder.last_line_index()).into());
        responder.send_message(address, &request);
        PendingWait::for_response(method, &request["id"])
    }

    /// Responds to the oldest pending request with its default response, merged with `patch`.
    async fn send_reply(
        &mut self,
        responder: &mut Responder<'_>,
        patch: &Value,
        encoding: ResponseEncoding,
    ) {
        let Some(request) = self.pending_requests.pop_front() else {
            return;
        };
        let mut response = responder.build_default_response(&request);
        let replaces_default =
            patch.get("error").is_some() || patch["result"]["resultType"] == "input_required";
        if replaces_default {
            merge_patch(
                &mut response,
                &json!({"result": "$absent", "error": "$absent"}),
            );
        }
        merge_patch(&mut response, patch);
        responder.send_response(&request, &response, encoding).await;
    }
}

/// Returns the value that the patterns of `step` are matched against, given the view of the
/// received event.
fn build_outcome_view(step: &ClientStep, event_view: &Value) -> Value {
    let params = &event_view["params"];
    match &step.kind {
        ClientStepKind::Await {
            event: AwaitedEvent::Report,
            ..
        } => {
            let arguments = params["arguments"].as_object().into_iter().flatten();
            arguments
                .filter(|(_, value)| !value.is_null())
                .map(|(key, value)| (key, value.clone()))
                .collect()
        }
        ClientStepKind::Request { .. }
            if let Some(input_response) = params["inputResponses"].get(INPUT_KEY) =>
        {
            let mut view = event_view.clone();
            view["result"] = input_response.clone();
            view
        }
        _ => event_view.clone(),
    }
}
