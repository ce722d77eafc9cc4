//! Waits for a sent message in each [`WaitMode`], and sets the final status of its exchange.

use mcproof_wire::Transport;
use mcproof_wire::protocol::method::get_subject_parameter;
use tokio::time::Instant;

use super::control::diagnose_http_failure;
use super::{LATE_MESSAGE_DELAY, Session};
use crate::load::steps::WaitMode;
use crate::transcript::{Cause, Exchange, ExchangeStatus, MessageKind, Transcript};

pub async fn wait_for_exchange(session: &mut Session, exchange: usize, mode: WaitMode) {
    match mode {
        WaitMode::Deferred => {}
        WaitMode::LivenessProbe => confirm_delivery(session, exchange).await,
        WaitMode::HttpHeaders => {
            if !session.wait_for_headers(exchange, session.timeout).await {
                let status =
                    ExchangeStatus::Inconclusive("the server sent no HTTP headers in time".into());
                session.transcript.finish_exchange(exchange, status);
            }
        }
        WaitMode::Message | WaitMode::Reply => {
            let has_awaited_message = |transcript: &Transcript| {
                mode == WaitMode::Message
                    && transcript.iter_related_messages(exchange).next().is_some()
            };
            if !session
                .wait_until(exchange, session.timeout, has_awaited_message)
                .await
            {
                handle_timeout(session, exchange).await;
            }
        }
    }
    diagnose_http_failure(session, exchange).await;
}

/// Uses a liveness probe to confirm that the server has read the message of `exchange` and is still
/// running.
async fn confirm_delivery(session: &mut Session, exchange: usize) {
    let is_irregular = session.transcript.exchanges[exchange].kind == MessageKind::Irregular;
    if session.transport != Transport::Stdio {
        // If this POST times out but the liveness probe succeeds, the message counts as unanswered,
        // not as a crash.
        let timeout = if is_irregular {
            session.timeout.min(LATE_MESSAGE_DELAY * 5)
        } else {
            session.timeout
        };
        let has_ended = |transcript: &Transcript| {
            transcript.exchanges[exchange]
                .http
                .as_ref()
                .is_some_and(|http| http.has_ended)
        };
        session.wait_until(exchange, timeout, has_ended).await;
    }

    let mut failure = session.probe_liveness(session.timeout).await;

    // A server that handles messages concurrently may answer the first probe before the message
    // itself.
    let may_still_respond = is_irregular
        && session.transport != Transport::StreamableHttp
        && has_missing_replies(&session.transcript.exchanges[exchange]);
    if failure.is_none() && may_still_respond {
        failure = session.probe_liveness(session.timeout).await;
        session.late_message_deadline = Instant::now() + LATE_MESSAGE_DELAY;
    }

    match failure {
        Some(reason) => {
            session.transcript.exchanges[exchange].status =
                ExchangeStatus::from_connection_failure(reason)
        }
        None => session
            .transcript
            .finish_exchange(exchange, ExchangeStatus::Completed),
    }
}

fn has_missing_replies(exchange: &Exchange) -> bool {
    exchange.response_indexes.len() < exchange.request.as_array().map_or(1, Vec::len)
}

/// Records the timeout of `exchange`, cancels its request, and checks that the server still
/// responds.
async fn handle_timeout(session: &mut Session, exchange: usize) {
    let sent = &session.transcript.exchanges[exchange];
    let method = sent.method();
    // These requests run the handler of an existing tool, prompt or resource, which may take any
    // amount of time.
    let runs_handler = (get_subject_parameter(method).is_some() && sent.subject.is_some())
        || method == "tasks/result";
    let is_cancellable = !matches!(method, "initialize" | "server/discover" | "ping");

    let timeout = humantime::format_duration(session.timeout);
    let reason = Cause::Timeout.with_message(format!("no response came within {timeout}"));
    if runs_handler {
        session
            .transcript
            .finish_exchange(exchange, ExchangeStatus::Inconclusive(reason));
    } else {
        session.timeout_count += 1;
        session
            .transcript
            .finish_exchange(exchange, ExchangeStatus::Failed(reason));
    }

    if is_cancellable {
        session.cancel_request(exchange);
        session.probe_liveness(session.timeout / 2).await;
    }
}
