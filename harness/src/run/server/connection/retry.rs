//! Retries a request that got no response.
//!
//! A timeout is a failure only if it happens again *alone*: on a new connection, while no other
//! connection is open.

use mcproof_wire::protocol::method::get_subject_parameter;
use serde_json::Value;

use super::{ConnectionManager, RETRY_TIMEOUT_FACTOR};
use crate::run::server::context::CellContext;
use crate::run::server::session::{Session, request_with_input_rounds};
use crate::transcript::{Cause, Label, Outage, OutageKind, Transcript};

/// The timeout factor for a retried call, read or prompt. By default this gives 60 s, the timeout
/// of common hosts.
const HANDLER_RETRY_TIMEOUT_FACTOR: u32 = 12;
/// The number of retried calls, reads and prompts that may time out before no more are retried.
const MAX_UNANSWERED_HANDLER_RETRIES: u32 = 2;

/// Sends a request, and retries it alone if it gets no response. Returns the transcript and the
/// index of its last exchange, or `None` if the request or its retry was not sent.
pub async fn request_with_retry<'c>(
    connection: &'c mut ConnectionManager<'_>,
    label: Label,
    method: &str,
    params: Value,
) -> Option<(&'c Transcript, usize)> {
    let session = connection.get_live_session().await.ok()?;
    let mut exchange = request_with_input_rounds(session, label, method, params.clone()).await;
    if let Some(unanswered) = UnansweredRequest::find(session, exchange, &params) {
        exchange = Box::pin(unanswered.retry_exclusively(connection, true)).await?;
    }
    Some((&connection.get_current_session()?.transcript, exchange))
}

/// Like [`request_with_retry`], but returns the response, or `null` if there is none.
pub async fn fetch_response(
    connection: &mut ConnectionManager<'_>,
    label: Label,
    method: &str,
    params: Value,
) -> Value {
    match request_with_retry(connection, label, method, params).await {
        Some((transcript, exchange)) => transcript.clone_full_response(exchange),
        None => Value::Null,
    }
}

/// A request of the exploration that got no response, and can be retried.
#[derive(Clone, Debug)]
pub struct UnansweredRequest {
    transcript_id: usize,
    exchange: usize,
    label: Label,
    method: String,
    params: Value,
    /// The request runs the handler of a tool, prompt or resource, which may be slow.
    runs_handler: bool,
}

impl UnansweredRequest {
    /// Returns `None` if `exchange` was answered, or if it failed in a way that a busy machine
    /// cannot explain.
    pub fn find(session: &Session, exchange: usize, params: &Value) -> Option<Self> {
        let sent = &session.transcript.exchanges[exchange];
        let is_unanswered =
            sent.status.has_cause(Cause::Timeout) || sent.status.has_cause(Cause::Disconnect);
        // A new server process may not know a cursor, task or subscription of the previous one.
        let is_stateful = params.get("cursor").is_some()
            || params.get("taskId").is_some()
            || sent.method() == "resources/unsubscribe";
        let can_retry =
            (is_unanswered && !is_stateful) || sent.status.has_cause(Cause::ControlFailed);

        can_retry.then(|| Self {
            transcript_id: session.transcript.id,
            exchange,
            label: sent.label.clone(),
            method: sent.method().into(),
            params: params.clone(),
            runs_handler: get_subject_parameter(sent.method()).is_some() && sent.subject.is_some(),
        })
    }

    /// Sends the request again. Returns the index of its exchange in the current session, or `None`
    /// if it was not sent.
    ///
    /// If `may_confirm` is false, the retry has a shorter timeout, and a second timeout does not
    /// become a failure.
    pub async fn retry_exclusively(
        self,
        connection: &mut ConnectionManager<'_>,
        may_confirm: bool,
    ) -> Option<usize> {
        connection.close().await;
        let cell = connection.cell;
        let retries = &cell.run.retries;
        let _guard = retries.lock.lock().await;

        let first_attempt = self.exchange..=self.exchange;
        if retries.is_confirmed(&self.build_key()) {
            cell.edit_transcript(self.transcript_id, |transcript| {
                transcript.confirm_timeouts(first_attempt)
            });
            return None;
        }
        let is_over_retry_limit = self.runs_handler
            && retries.unanswered_handler_count.get() >= MAX_UNANSWERED_HANDLER_RETRIES;
        let is_over_call_limit =
            self.method == "tools/call" && cell.run.target.get_call_limit_reason().is_some();
        if is_over_retry_limit || is_over_call_limit {
            return None;
        }

        let session = connection.reconnect_with_control(true).await.ok()?;
        cell.edit_transcript(self.transcript_id, |transcript| {
            transcript.supersede_exchanges(first_attempt)
        });

        let factor = if self.runs_handler && may_confirm {
            HANDLER_RETRY_TIMEOUT_FACTOR
        } else {
            RETRY_TIMEOUT_FACTOR
        };
        let previous_timeout =
            std::mem::replace(&mut session.timeout, cell.run.settings.timeout * factor);
        let exchange = request_with_input_rounds(
            session,
            self.label.clone(),
            &self.method,
            self.params.clone(),
        )
        .await;
        session.timeout = previous_timeout;

        self.record_retry_outcome(cell, &mut session.transcript, exchange, may_confirm);
        Some(exchange)
    }

    /// Closes the connection, and excludes the request from evaluation.
    pub async fn discard(self, connection: &mut ConnectionManager<'_>) {
        connection.close().await;
        let exchanges = self.exchange..=self.exchange;
        connection
            .cell
            .edit_transcript(self.transcript_id, |transcript| {
                transcript.supersede_exchanges(exchanges)
            });
    }

    fn record_retry_outcome(
        &self,
        cell: &CellContext<'_>,
        transcript: &mut Transcript,
        exchange: usize,
        may_confirm: bool,
    ) {
        let Some(reason) = transcript.exchanges[exchange].status.get_reason() else {
            return;
        };
        if reason.cause == Cause::ControlFailed {
            let traffic = transcript.render_recent_lines();
            cell.outages.borrow_mut().push(Outage {
                kind: OutageKind::ConnectionBroken,
                observed: reason.to_string(),
                traffic,
            });
        }
        if reason.cause != Cause::Timeout {
            return;
        }

        let retries = &cell.run.retries;
        if self.runs_handler {
            retries.unanswered_handler_count.update(|count| count + 1);
        }
        // A progress notification shows that the server is slow, and has not lost the request.
        let has_progress = transcript
            .iter_related_messages(exchange)
            .any(|message| message.get_method() == Some("notifications/progress"));
        if may_confirm && !has_progress {
            transcript.confirm_timeouts(exchange..=exchange);
            retries.confirm_failure(self.build_key());
        }
    }

    /// Returns a key that is the same in each cell that sends this request.
    fn build_key(&self) -> String {
        let mut params = self.params.clone();
        if let Some(members) = params.as_object_mut() {
            members.shift_remove("_meta");
        }
        format!("{} {params}", self.method)
    }
}
