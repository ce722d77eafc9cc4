//! Closes a session: deletes the HTTP session or shuts down the server process, and records how
//! that went.

use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use http::Method;
use mcproof_wire::Transport;
use mcproof_wire::protocol::headers;
use tokio::time::Instant;

use super::outgoing::OutgoingMessage;
use super::{LATE_MESSAGE_DELAY, Session};
use crate::transcript::{Cause, Exchange, ExchangeStatus, Label, MessageKind, SkipReason};

pub async fn close_session(session: &mut Session, waits_for_exit: bool) {
    if session.failure.is_none() {
        session.receive_late_messages().await;
        if session.transport == Transport::StreamableHttp {
            drain_http_streams(session).await;
            delete_http_session(session).await;
        }
    }

    let may_be_busy =
        |exchange: &Exchange| matches!(exchange.status, ExchangeStatus::Inconclusive(_));
    let is_idle = !session.transcript.exchanges.iter().any(may_be_busy);
    session.transcript.had_full_exit_timeout =
        waits_for_exit && is_idle && session.failure.is_none();
    shut_down_process(session).await;
}

pub async fn close_input_and_wait(
    session: &mut Session,
    exchange: usize,
    timeout: Duration,
) -> Result<(), SkipReason> {
    let Some(child) = session.sender.get_child_process().cloned() else {
        return Err(SkipReason::not_applicable("the transport is not stdio"));
    };
    session.is_shutting_down = true;
    session
        .sender
        .add_line(&mut session.transcript, exchange, "(stdin closed)");

    // The first poll of a shutdown closes stdin. `shut_down_process` runs the remaining steps.
    let _ = child.shutdown(timeout).now_or_never();

    if !session.wait_until(exchange, timeout, |_| false).await {
        let reason = Cause::Timeout.with_message("the server neither answered nor exited");
        session
            .transcript
            .finish_exchange(exchange, ExchangeStatus::Inconclusive(reason));
    }

    // Show a response that the exit cut short with its request.
    if let Some(line) = session.transcript.lines.last_mut()
        && line.text.starts_with(b"{")
        && !line.text.ends_with(b"}")
    {
        line.exchange.get_or_insert(exchange);
    }
    Ok(())
}

async fn shut_down_process(session: &mut Session) {
    let Some(child) = session.sender.get_child_process().cloned() else {
        return;
    };
    session.is_shutting_down = true;

    // A machine that slowed the server's startup will also slow its exit.
    let first_output = session.transcript.lines.iter().find(|line| !line.is_sent);
    let startup_time = first_output.map_or_default(|line| line.timestamp);
    let grace_period = if session.transcript.had_full_exit_timeout {
        session.timeout + startup_time
    } else {
        LATE_MESSAGE_DELAY
    };

    // Reading continues during the shutdown. Otherwise a server with more output would block on its
    // pipe.
    let shutdown_start = Instant::now();
    let mut shutdown = pin!(child.shutdown(grace_period));
    let mut is_reading = session.failure.is_none() || !session.events.is_closed();
    let exit_report = loop {
        tokio::select! {
            exit_report = &mut shutdown => break exit_report.clone(),
            received = session.events.recv(), if is_reading => match received {
                Some((stream, event)) => session.record_event(stream, event),
                None => is_reading = false,
            },
        }
    };
    session.transcript.is_exit_late = shutdown_start.elapsed() > session.timeout;

    while let Some((stream, event)) = session.events.recv().await {
        session.record_event(stream, event);
    }
    session.transcript.exit_report = Some(exit_report);
    session.transcript.stderr = child.get_stderr_tail();
}

/// Waits briefly for answered streams to end and for the harness's responses to be accepted. Checks
/// evaluate both.
pub(super) async fn drain_http_streams(session: &mut Session) {
    let is_unfinished = |exchange: &Exchange| match &exchange.http {
        Some(http) => {
            !http.has_ended
                && !exchange.response_indexes.is_empty()
                && exchange.cancellation_line_index.is_none()
        }
        None => {
            exchange.kind == MessageKind::Response && exchange.status == ExchangeStatus::Pending
        }
    };

    let deadline = Instant::now() + session.timeout / 4;
    while session.transcript.exchanges.iter().any(is_unfinished) && Instant::now() < deadline {
        if !session.receive_event(deadline).await {
            break;
        }
    }
}

async fn delete_http_session(session: &mut Session) {
    if session.sender.get_header(&headers::SESSION_ID).is_none() {
        return;
    }
    let is_running_call = |exchange: &Exchange| {
        exchange.method() == "tools/call"
            && exchange.cancellation_line_index.is_some()
            && exchange.response_indexes.is_empty()
    };
    let running_call = session
        .transcript
        .exchanges
        .iter()
        .rposition(is_running_call);

    // How the server ends its streams after the DELETE is not evidence about those streams.
    session.sender.ignore_open_streams();
    let deletion = session.send(OutgoingMessage::http(
        Label::DeleteSession,
        Method::DELETE,
        None,
    ));
    session
        .wait_until(deletion, session.timeout / 4, |_| false)
        .await;

    if let (Some(call), Some(target)) = (running_call, &session.target) {
        let traffic = [call, deletion].map(|exchange| session.transcript.render_exchange(exchange));
        target.delete_during_call_traffic.replace(traffic.concat());
    }
    // The server cannot accept a response that was sent after the DELETE, because the session no
    // longer exists.
    for exchange in &mut session.transcript.exchanges[deletion + 1..] {
        exchange.label = Label::LateResponse;
    }
}
