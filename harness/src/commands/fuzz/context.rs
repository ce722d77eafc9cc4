//! What the loop and the replays of a fuzz run share: the target, its selected tools, and the
//! oracles.

use std::time::Duration;

use serde_json::Value;

use super::calls::ToolCall;
use super::options::FuzzOptions;
use super::symptom::{Symptom, SymptomKind};
use super::traffic_checks::TrafficChecks;
use crate::evaluate::fuzz::{CallOutcome, FuzzCall, InputHistory, InputViolation, ToolOracle};
use crate::load::catalogue::Catalogue;
use crate::run::server::{CallableTool, FuzzTarget, RunSettings};
use crate::transcript::{Cause, ExchangeStatus, Transcript};

pub struct FuzzContext<'a> {
    pub target: &'a FuzzTarget<'a>,
    pub settings: &'a RunSettings,
    pub options: &'a FuzzOptions,
    /// The tools that may be called and that `--tool` selects.
    pub tools: Vec<&'a CallableTool>,
    pub traffic_checks: TrafficChecks<'a>,
    /// The ids of the checks that fail without any tool call.
    pub setup_failure_ids: Vec<String>,
    /// One for each of `tools`.
    oracles: Vec<ToolOracle<'a>>,
}

/// A call that has finished, and its record.
pub struct RecordedCall<'a> {
    pub call: &'a ToolCall<'a>,
    pub transcript: &'a Transcript,
    pub exchange: usize,
}

impl<'a> FuzzContext<'a> {
    pub fn new(
        target: &'a FuzzTarget<'a>,
        settings: &'a RunSettings,
        options: &'a FuzzOptions,
        catalogue: &'a Catalogue,
    ) -> Self {
        let mut tools: Vec<_> = target.tools.iter().collect();
        tools.retain(|tool| options.is_tool_selected(&tool.name));
        let create_oracle = |tool: &&'a CallableTool| {
            ToolOracle::new(&tool.descriptor, target.get_revision(), &settings.hosts)
        };
        let traffic_checks = TrafficChecks::new(target, catalogue, &settings.endpoint);

        Self {
            target,
            settings,
            options,
            oracles: tools.iter().map(create_oracle).collect(),
            tools,
            setup_failure_ids: traffic_checks.list_setup_failures(),
            traffic_checks,
        }
    }

    /// Returns whether the server outlives its connections, so that mcproof cannot restart it.
    pub fn is_remote(&self) -> bool {
        self.settings.endpoint.get_remote().is_some()
    }

    /// Applies the tool's oracle to one call. `history` has the inputs of the earlier calls.
    pub fn find_symptoms(&self, record: &RecordedCall<'_>, history: &InputHistory) -> Vec<Symptom> {
        let Some(outcome) = record.find_outcome(self.settings.timeout) else {
            return Vec::new();
        };
        let exchange = &record.transcript.exchanges[record.exchange];
        let kind = SymptomKind::from_exchange(exchange);
        let case = &record.call.case;
        let is_expected_delay = case.has_expensive_value || record.has_progress();
        if kind == SymptomKind::Timeout && is_expected_delay {
            return Vec::new();
        }

        let call = FuzzCall {
            arguments: &exchange.get_params()["arguments"],
            violation: case.violation.as_ref().map(|violation| InputViolation {
                pointer: &violation.pointer,
                keyword: &violation.keyword,
            }),
            outcome,
            stderr: &record.transcript.stderr,
            history,
        };
        let defects = self.oracles[record.call.tool_index].find_defects(&call);
        defects
            .into_iter()
            .map(|defect| Symptom::from_defect(defect, kind.clone()))
            .collect()
    }
}

impl<'a> RecordedCall<'a> {
    pub fn get_status(&self) -> &'a ExchangeStatus {
        &self.transcript.exchanges[self.exchange].status
    }

    pub fn get_error(&self) -> &'a Value {
        &self.transcript.get_response(self.exchange)["error"]
    }

    pub fn get_result(&self) -> &'a Value {
        self.transcript.get_result(self.exchange)
    }

    pub fn has_succeeded(&self) -> bool {
        let result = self.get_result();
        *self.get_status() == ExchangeStatus::Completed
            && result.is_object()
            && result["isError"] != true
            && result["resultType"] != "input_required"
    }

    /// Returns whether the server reported progress, which shows that it has not lost the call.
    fn has_progress(&self) -> bool {
        let exchange = &self.transcript.exchanges[self.exchange];
        exchange.status != ExchangeStatus::Completed
            && self
                .transcript
                .iter_related_messages(self.exchange)
                .any(|message| message.get_method() == Some("notifications/progress"))
    }

    /// Returns `None` if the outcome is no evidence about the tool, as after a rate limit.
    fn find_outcome(&self, timeout: Duration) -> Option<CallOutcome<'a>> {
        let transcript = self.transcript;
        let exchange = &transcript.exchanges[self.exchange];
        if let Some(reason) = exchange.status.get_reason() {
            let description = &reason.message;
            let is_failure = matches!(exchange.status, ExchangeStatus::Failed(_));
            return match reason.cause {
                Cause::Exit => Some(CallOutcome::Exit { description }),
                Cause::Timeout => Some(CallOutcome::Timeout { duration: timeout }),
                Cause::ControlFailed => Some(CallOutcome::Disconnect { description }),
                _ => is_failure.then_some(CallOutcome::Disconnect { description }),
            };
        }

        if let Some(&message_index) = exchange.response_indexes.first() {
            let line_index = transcript.messages[message_index].line_index;
            return Some(CallOutcome::Response {
                result: self.get_result(),
                error: self.get_error(),
                raw: &transcript.lines[line_index].text,
            });
        }
        if exchange.status == ExchangeStatus::Malformed {
            let line_index = transcript.invalid_frames.last()?.line_index;
            let raw = &transcript.lines[line_index].text;
            return Some(CallOutcome::Unreadable { raw });
        }
        let http = exchange.http.as_ref()?;
        Some(CallOutcome::HttpError {
            status: http.status,
            body: &http.body,
        })
    }
}
