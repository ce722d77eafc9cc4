//! Executes the steps of one check or test on a session, and records each step.

use std::collections::HashSet;

use mcproof_wire::support::pattern::{self, LazyObject};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::actions::execute_action;
use super::cors::find_allowed_origin;
use super::message_builder::build_message;
use crate::load::check_definition::CheckDefinition;
use crate::load::expectation::build_expected_pattern;
use crate::load::steps::{BuiltinAction, Step, StepKind, WaitMode};
use crate::run::server::session::{
    Session, answer_input_rounds, apply_session_headers, send_direct_request, wait_for_exchange,
};
use crate::run::server::variables::Variables;
use crate::transcript::outcome::find_missing_outcome_reason;
use crate::transcript::{
    Cause, CheckRecord, ExchangeStatus, ExchangeView, Label, MessageKind, Reason, SkipReason,
    StepRecord, Transcript,
};

pub async fn execute_check(
    session: &mut Session,
    check: &CheckDefinition,
    variables: &Variables,
) -> CheckRecord {
    let mut executor = StepExecutor::new(check, variables);
    executor.execute_steps(session, &check.steps).await;
    executor.record
}

/// What follows a step.
pub(super) enum StepFlow {
    /// Run the next step. `exchange` is the last exchange of this one.
    Continue { exchange: usize },
    /// Skip the remaining steps, because this step has no outcome or an unexpected one.
    Stop,
}

pub struct StepExecutor<'a> {
    check: &'a CheckDefinition,
    variables: Variables,
    pub record: CheckRecord,
    /// Run the remaining steps after a step whose outcome does not match its `expect`.
    pub continues_after_mismatch: bool,
    /// The index of the first message that an `await` step may match.
    first_awaitable_message: usize,
    /// The indexes of the messages that `await` steps have already matched.
    matched_messages: HashSet<usize>,
}

impl<'a> StepExecutor<'a> {
    pub fn new(check: &'a CheckDefinition, variables: &Variables) -> Self {
        Self {
            check,
            variables: variables.clone(),
            record: CheckRecord::default(),
            continues_after_mismatch: false,
            first_awaitable_message: 0,
            matched_messages: HashSet::new(),
        }
    }

    /// Sets the variables of `session`. Returns false if the check lacks a variable that it requires.
    pub(super) fn start_steps(&mut self, session: &Session) -> bool {
        // Most tests use no session variable, and a table would compute them again for each row.
        if self
            .check
            .case
            .as_ref()
            .is_none_or(|case| case.test.inputs.uses_session)
        {
            self.variables.add_session(session);
        }
        let required_variables = &self.check.applies.variables;
        self.record.skip_reason = required_variables
            .iter()
            .find_map(|name| self.variables.get(name).err());
        self.first_awaitable_message = session.transcript.messages.len();
        self.matched_messages.clear();

        self.record.skip_reason.is_none()
    }

    /// Executes `steps` in order. Returns whether each one had the expected outcome, so that more
    /// steps may follow.
    pub async fn execute_steps(&mut self, session: &mut Session, steps: &[Step]) -> bool {
        let first_exchange = session.transcript.exchanges.len();
        let mut should_continue = self.start_steps(session);
        let mut deferred_exchanges = Vec::new();
        for step in steps {
            if !should_continue {
                break;
            }
            match self.execute_step_with_timeout(session, step).await {
                Ok(StepFlow::Continue { exchange }) if step.wait == Some(WaitMode::Deferred) => {
                    deferred_exchanges.push(exchange)
                }
                Ok(StepFlow::Continue { .. }) => {}
                Ok(StepFlow::Stop) => should_continue = false,
                Err(_) if step.optional => {}
                Err(reason) => {
                    self.record.skip_reason = Some(reason);
                    should_continue = false;
                }
            }
        }

        deferred_exchanges.retain(|exchange| {
            let sent = &session.transcript.exchanges[*exchange];
            sent.kind != MessageKind::Notification && sent.cancellation_line_index.is_none()
        });
        for exchange in deferred_exchanges {
            wait_for_exchange(session, exchange, WaitMode::Reply).await;
        }
        cancel_pending_requests(session, first_exchange);
        should_continue
    }

    pub(super) async fn execute_step_with_timeout(
        &mut self,
        session: &mut Session,
        step: &Step,
    ) -> Result<StepFlow, SkipReason> {
        let default_timeout = session.timeout;
        session.timeout = match (step.timeout, step.max_response_time) {
            (Some(timeout), _) => timeout.0,
            (None, Some(within)) => within.0.max(default_timeout),
            (None, None) => default_timeout,
        };
        let flow = self.execute_step(session, step).await;
        session.timeout = default_timeout;
        flow
    }

    async fn execute_step(
        &mut self,
        session: &mut Session,
        step: &Step,
    ) -> Result<StepFlow, SkipReason> {
        let given = self.substitute_pattern(step.given.as_ref())?;
        let mut expect = self.substitute_pattern(step.expect.as_ref())?;
        if self.is_test() {
            expect = Some(build_expected_pattern(step, expect));
        }
        self.variables.queue_responses(
            &step.input_responses,
            &mut session.responder.scripted_responses,
        )?;

        let first_exchange = session.transcript.exchanges.len();
        let previous_exchange = first_exchange.saturating_sub(1);
        let mut awaited_message = None;
        let exchange = match &step.kind {
            StepKind::Action(BuiltinAction::FindAllowedOrigin) => {
                let origin = find_allowed_origin(session, self.get_label(step)).await?;
                self.variables.set("origin", origin.into());
                return Ok(StepFlow::Continue {
                    exchange: previous_exchange,
                });
            }
            StepKind::Action(action) => {
                let previous_step = self
                    .record
                    .steps
                    .last()
                    .filter(|step| step.transcript_id == session.transcript.id);
                let previous_step_exchange = previous_step.map(|step| step.exchange);
                execute_action(
                    *action,
                    session,
                    self.get_label(step),
                    &self.variables,
                    previous_step_exchange,
                )
                .await?
            }
            StepKind::Await { method } => {
                let pattern = self.build_notification_pattern(method, step.params.as_ref())?;
                awaited_message = Some(self.wait_for_notification(session, &pattern).await);
                previous_exchange
            }
            _ => match self.send_step_message(session, step).await? {
                Some(exchange) => exchange,
                None => {
                    return Ok(StepFlow::Continue {
                        exchange: previous_exchange,
                    });
                }
            },
        };

        let is_initialize = session.transcript.exchanges[exchange].method() == "initialize"
            && !session.revision.is_modern();
        if is_initialize && session.transcript.get_result(exchange).is_object() {
            apply_session_headers(session, exchange);
        }

        let record = StepRecord {
            transcript_id: session.transcript.id,
            exchange,
            given,
            expect,
            index: step.index,
            first_exchange: first_exchange.min(exchange),
            awaited_message,
        };
        let flow = self.process_outcome(&session.transcript, step, &record);
        self.record.steps.push(record);
        Ok(flow)
    }

    /// Sends the message of `step` and waits. Returns its last exchange, or `None` if the step
    /// sends nothing.
    async fn send_step_message(
        &self,
        session: &mut Session,
        step: &Step,
    ) -> Result<Option<usize>, SkipReason> {
        let Some(message) = build_message(session, step, self.get_label(step), &self.variables)?
        else {
            return Ok(None);
        };
        if let Some(delivery) = step.delivery {
            let sending = Box::pin(send_direct_request(session, message, delivery));
            return sending.await.map(Some);
        }

        let is_regular_test_step = message.label == Label::Test;
        let default_wait_mode = match (message.kind, &step.kind) {
            (MessageKind::Request, StepKind::Subscribe { .. }) if session.revision.is_modern() => {
                WaitMode::Message
            }
            (MessageKind::Http, StepKind::Http { method }) if method == "GET" => {
                WaitMode::HttpHeaders
            }
            (MessageKind::Request | MessageKind::Http, _) => WaitMode::Reply,
            _ => WaitMode::LivenessProbe,
        };
        let exchange = session
            .send_and_wait(message, step.wait.unwrap_or(default_wait_mode))
            .await;

        // A catalogue check evaluates each input round as a separate step. A test evaluates only
        // the final result.
        if !is_regular_test_step
            || session.transcript.get_result(exchange)["resultType"] != "input_required"
        {
            return Ok(Some(exchange));
        }
        let sent = &session.transcript.exchanges[exchange];
        let method = sent.method().to_owned();
        let params = sent.get_params().clone();
        Ok(Some(
            answer_input_rounds(session, Label::Test, &method, &params, exchange).await,
        ))
    }

    /// Stores the variables that `step` captures, and decides whether the next step runs.
    fn process_outcome(
        &mut self,
        transcript: &Transcript,
        step: &Step,
        record: &StepRecord,
    ) -> StepFlow {
        let view = if self.is_test() {
            ExchangeView::for_test_step(transcript, record)
        } else {
            ExchangeView::new(transcript, record.exchange)
        };

        let mut has_missing_capture = false;
        for (name, pointer) in &step.capture {
            match view.pointer(pointer) {
                Some(value) => self.variables.set(name, value.clone()),
                None => has_missing_capture = true,
            }
        }

        let next_step = StepFlow::Continue {
            exchange: record.exchange,
        };
        if step.wait == Some(WaitMode::Deferred) {
            return next_step;
        }
        if find_missing_outcome_reason(transcript, record).is_some()
            || (has_missing_capture && self.is_test())
        {
            return StepFlow::Stop;
        }

        let matches = |pattern: &Option<Value>| {
            pattern
                .as_ref()
                .is_none_or(|pattern| view.matches_pattern(pattern))
        };
        let is_as_expected =
            matches(&record.given) && (self.continues_after_mismatch || matches(&record.expect));
        if is_as_expected {
            next_step
        } else {
            StepFlow::Stop
        }
    }

    fn is_test(&self) -> bool {
        self.check.case.is_some()
    }

    fn get_label(&self, step: &Step) -> Label {
        if !self.is_test() {
            return Label::from(self.check.id.clone());
        }
        let is_irregular_kind = matches!(
            step.kind,
            StepKind::SendJson(_)
                | StepKind::SendText(_)
                | StepKind::Http { .. }
                | StepKind::Action(_)
        );
        if is_irregular_kind || step.id.is_some() {
            Label::IrregularTest
        } else {
            Label::Test
        }
    }

    fn substitute_pattern(&self, pattern: Option<&Value>) -> Result<Option<Value>, SkipReason> {
        pattern
            .map(|pattern| self.variables.substitute_json(pattern))
            .transpose()
    }

    fn build_notification_pattern(
        &self,
        method: &str,
        params: Option<&Value>,
    ) -> Result<Value, SkipReason> {
        let mut pattern = json!({"method": self.variables.substitute_text(method)?});
        if let Some(params) = params {
            pattern["params"] = self.variables.substitute_json(params)?;
        }
        Ok(pattern)
    }

    /// Returns the index of the first message since the steps began that matches `pattern` and that
    /// no earlier step matched. If there is none yet, waits for one until the session's timeout.
    async fn wait_for_notification(
        &mut self,
        session: &mut Session,
        pattern: &Value,
    ) -> Result<usize, Reason> {
        let deadline = Instant::now() + session.timeout;
        let mut first_unchecked = self.first_awaitable_message;
        loop {
            let messages = &session.transcript.messages;
            let is_match = |index: &usize| {
                !self.matched_messages.contains(index)
                    && pattern::matches(pattern, &messages[*index].value)
            };
            if let Some(index) = (first_unchecked..messages.len()).find(is_match) {
                self.matched_messages.insert(index);
                return Ok(index);
            }
            first_unchecked = messages.len();

            if session.failure.is_some() || Instant::now() > deadline {
                break;
            }
            if !session.receive_event(deadline).await {
                break;
            }
        }

        let message = format!(
            "none within {}",
            humantime::format_duration(session.timeout)
        );
        Err(session
            .failure
            .clone()
            .unwrap_or(Cause::Timeout.with_message(message)))
    }
}

/// Cancels the pending requests from `first_exchange` on, such as subscriptions, so that they do
/// not affect the next check.
fn cancel_pending_requests(session: &mut Session, first_exchange: usize) {
    for index in first_exchange..session.transcript.exchanges.len() {
        let exchange = &session.transcript.exchanges[index];
        let is_pending_request =
            exchange.kind == MessageKind::Request && exchange.status == ExchangeStatus::Pending;
        if is_pending_request && exchange.cancellation_line_index.is_none() {
            session.cancel_request(index);
        }
    }
}
