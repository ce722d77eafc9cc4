//! Repeats a sequence of calls on a connection of its own, and tells whether a failure recurs.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::calls::{Binding, ToolCall, find_bindings};
use super::causes::FailingSequence;
use super::context::{FuzzContext, RecordedCall};
use super::symptom::{Symptom, SymptomKind, render_evidence};
use crate::evaluate::fuzz::InputHistory;
use crate::run::server::{CallRequest, FuzzConnection};
use crate::transcript::{Cause, ExchangeStatus, Reason, Transcript};

#[derive(Clone, Copy)]
pub struct ReplayOptions {
    /// Whether to start a new process or session even if the current one works.
    pub is_isolated: bool,
    /// The timeout of each call.
    pub timeout: Duration,
    /// No call but the first starts after this time.
    pub deadline: Instant,
}

pub enum ReplayOutcome<'a> {
    /// The failure recurred. The sequence ends with the call that failed.
    Failed(Box<FailingSequence<'a>>),
    /// The failure did not recur.
    Passed {
        /// The duration of the last call that was sent.
        duration: Duration,
    },
    /// The calls could not be sent.
    Unavailable(Reason),
}

pub struct Replayer<'a> {
    pub connection: FuzzConnection<'a>,
    context: &'a FuzzContext<'a>,
    input_history: InputHistory,
}

impl<'a> Replayer<'a> {
    pub fn new(context: &'a FuzzContext<'a>) -> Self {
        Self {
            connection: FuzzConnection::new(context.target),
            context,
            input_history: InputHistory::default(),
        }
    }

    /// Sends `calls`, and looks for the cause of `expected` in the last one, or in an earlier one
    /// that gets no response.
    pub async fn replay(
        &mut self,
        calls: &[ToolCall<'a>],
        expected: &Symptom,
        options: ReplayOptions,
    ) -> ReplayOutcome<'a> {
        if options.is_isolated || !self.connection.is_live() {
            self.input_history = InputHistory::default();
            if let Err(reason) = self.connection.open().await {
                return ReplayOutcome::Unavailable(reason);
            }
        }

        let bindings = find_bindings(calls);
        let sources = bindings.iter().flatten();
        let source_indexes: HashSet<_> = sources.map(|binding| binding.source_index).collect();
        let mut source_responses = HashMap::new();

        for (index, call) in calls.iter().enumerate() {
            if index > 0 && Instant::now() > options.deadline {
                return ReplayOutcome::Unavailable("the time for confirmation ran out".into());
            }
            let arguments = bind_arguments(call, &bindings[index], &source_responses);
            let start_time = Instant::now();
            let is_last = index + 1 == calls.len();
            let exchange = self
                .send_call(call, &arguments, expected, options.timeout)
                .await;
            let duration = start_time.elapsed();

            let is_live = self.connection.is_live();
            if let Some(transcript) = self.connection.get_transcript()
                && !is_last
                && is_live
                && transcript.exchanges[exchange].status == ExchangeStatus::Completed
            {
                if source_indexes.contains(&index) {
                    source_responses.insert(index, transcript.clone_full_response(exchange));
                }
                self.connection.discard_transcript();
                self.input_history.record(&arguments);
                continue;
            }

            let transcript = self.finish_replay(exchange, expected).await;
            let outcome = self.evaluate_call(&calls[..=index], transcript, exchange, expected);
            self.input_history.record(&arguments);
            return outcome.unwrap_or(ReplayOutcome::Passed { duration });
        }
        ReplayOutcome::Passed {
            duration: Duration::ZERO,
        }
    }

    async fn send_call(
        &mut self,
        call: &ToolCall<'a>,
        arguments: &Value,
        expected: &Symptom,
        timeout: Duration,
    ) -> usize {
        let request = CallRequest {
            tool: call.tool,
            arguments,
            is_valid: call.case.is_valid(),
            // Progress distinguishes a slow call from a lost one.
            requests_progress: call.requests_progress || expected.kind == SymptomKind::Timeout,
            timeout,
        };
        let exchange = self.connection.call_tool(&request).await;

        // The server may exit, or write to stdout, after its response.
        let needs_control = matches!(expected.kind, SymptomKind::Exit | SymptomKind::Traffic(_));
        if needs_control && self.is_completed(exchange) {
            self.connection.send_control_after(exchange).await;
        }
        exchange
    }

    fn is_completed(&mut self, exchange: usize) -> bool {
        self.connection.get_transcript().is_some_and(|transcript| {
            transcript.exchanges[exchange].status == ExchangeStatus::Completed
        })
    }

    /// Returns the transcript of the last call. If the call got no response, the server may still
    /// be working on it, so the connection is closed.
    async fn finish_replay(&mut self, exchange: usize, expected: &Symptom) -> Transcript {
        if !self.is_completed(exchange) {
            return self.connection.close().await;
        }
        if matches!(expected.kind, SymptomKind::Traffic(_)) {
            self.connection.receive_late_messages().await;
        }
        self.connection.take_transcript().await
    }

    /// Evaluates the last of `calls`. Returns `None` if it does not have the `expected` failure.
    fn evaluate_call(
        &self,
        calls: &[ToolCall<'a>],
        mut transcript: Transcript,
        exchange: usize,
        expected: &Symptom,
    ) -> Option<ReplayOutcome<'a>> {
        if let Some(reason) = transcript.exchanges[exchange].status.get_reason()
            && matches!(reason.cause, Cause::CallBudget | Cause::RateLimited)
        {
            return Some(ReplayOutcome::Unavailable(reason.clone()));
        }

        let mut symptoms = Vec::new();
        if let SymptomKind::Traffic(check_id) = &expected.kind {
            let checks = &self.context.traffic_checks;
            let located_symptoms;
            (located_symptoms, transcript) = checks.evaluate_transcript(transcript, Some(check_id));
            symptoms.extend(located_symptoms.into_iter().map(|located| located.symptom));
        } else {
            let record = RecordedCall {
                call: calls.last()?,
                transcript: &transcript,
                exchange,
            };
            symptoms = self.context.find_symptoms(&record, &self.input_history);
        }

        let is_expected =
            |symptom: &Symptom| symptom.has_same_cause(expected) && !symptom.is_inherited;
        Some(ReplayOutcome::Failed(Box::new(FailingSequence {
            symptom: symptoms.into_iter().find(is_expected)?,
            calls: calls.to_vec(),
            evidence: render_evidence(&transcript, exchange),
        })))
    }
}

/// Returns the arguments of `call`, with each bound value taken from this replay's responses.
fn bind_arguments(
    call: &ToolCall<'_>,
    bindings: &[Binding<'_>],
    source_responses: &HashMap<usize, Value>,
) -> Value {
    let mut arguments = call.case.arguments.clone();
    for binding in bindings {
        if let Some(response) = source_responses.get(&binding.source_index)
            && let Some(value) = binding.extract_value(response)
            && let Some(argument) = arguments.pointer_mut(&binding.argument.pointer)
        {
            *argument = value;
        }
    }
    arguments
}
