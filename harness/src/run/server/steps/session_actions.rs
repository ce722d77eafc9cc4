//! The built-in actions that open, drop or end the HTTP streams and the session of one client.
//!
//! Each function returns the index of the exchange that the step's patterns are matched against.

use std::time::Duration;

use http::{Method, StatusCode};
use mcproof_wire::Transport;
use tokio::time::{Instant, sleep};

use crate::load::steps::WaitMode;
use crate::run::server::session::{LATE_MESSAGE_DELAY, OutgoingMessage, Session, open_get_stream};
use crate::run::server::variables::Variables;
use crate::transcript::{ExchangeStatus, Label, MessageKind, SkipReason};

/// The bounds on the delay after which the server is assumed to be running a call.
const MIN_START_DELAY: Duration = Duration::from_millis(2);
const MAX_START_DELAY: Duration = Duration::from_millis(100);
/// The first delay before a dropped GET stream is opened again. It doubles with each attempt.
const FIRST_REOPEN_DELAY: Duration = Duration::from_millis(20);

/// Opens the GET stream, if the transport and the revision have one.
pub async fn open_stream(session: &mut Session) -> Result<usize, SkipReason> {
    open_get_stream(session, Label::GetStream).await;
    get_last_exchange(session)
}

/// Drops the GET stream of `stream_exchange`, and opens another. HTTP 409 is retried until the
/// session's timeout, because the server may not have noticed the disconnection yet.
pub async fn reopen_stream(session: &mut Session, label: Label, stream_exchange: usize) -> usize {
    session.disconnect_exchange(stream_exchange);

    let deadline = Instant::now() + session.timeout;
    let mut delay = FIRST_REOPEN_DELAY;
    loop {
        session.receive_for(delay).await;
        let request = OutgoingMessage::http(label.clone(), Method::GET, None);
        let exchange = session.send_and_wait(request, WaitMode::HttpHeaders).await;

        delay *= 2;
        let status = session.transcript.exchanges[exchange].get_http_status();
        if status != Some(StatusCode::CONFLICT.as_u16()) || Instant::now() + delay > deadline {
            return exchange;
        }
    }
}

/// Waits for a third of the duration of `${slow-tool}`, so that the server has started the call of
/// the previous step and has not finished it.
pub async fn wait_for_call_start(session: &mut Session, variables: &Variables) {
    let delay = get_call_duration(variables) / 3;
    session
        .receive_for(delay.clamp(MIN_START_DELAY, MAX_START_DELAY))
        .await;
}

/// Waits until a call of `${slow-tool}` that has already started would have ended.
pub async fn wait_for_call_end(
    session: &Session,
    variables: &Variables,
) -> Result<usize, SkipReason> {
    sleep(get_call_duration(variables) + LATE_MESSAGE_DELAY / 4).await;
    get_last_exchange(session)
}

/// Ends the session, and ignores the outcome of the requests that are in flight.
pub async fn end_session(session: &mut Session, label: Label) -> Result<usize, SkipReason> {
    if session.transport == Transport::Sse {
        let exchange = disconnect_session(session, get_last_exchange(session)?);
        // No response shows when the server has noticed the disconnection.
        sleep(MAX_START_DELAY).await;
        return Ok(exchange);
    }

    abandon_pending_requests(session);
    session.sender.ignore_open_streams();
    let request = OutgoingMessage::http(label, Method::DELETE, None);
    Ok(session.send_and_wait(request, WaitMode::Reply).await)
}

/// Closes every HTTP connection of the session that has an open response, and sends no message.
pub fn disconnect_session(session: &mut Session, previous_exchange: usize) -> usize {
    abandon_pending_requests(session);
    session.disconnect_all(previous_exchange);
    previous_exchange
}

fn abandon_pending_requests(session: &mut Session) {
    for exchange in &mut session.transcript.exchanges {
        if exchange.kind == MessageKind::Request && exchange.status == ExchangeStatus::Pending {
            exchange.status = ExchangeStatus::Completed;
        }
    }
}

fn get_call_duration(variables: &Variables) -> Duration {
    let milliseconds = variables.get("slow-tool.ms").ok();
    Duration::from_millis(milliseconds.and_then(|ms| ms.as_u64()).unwrap_or_default())
}

fn get_last_exchange(session: &Session) -> Result<usize, SkipReason> {
    let exchange_count = session.transcript.exchanges.len();
    exchange_count
        .checked_sub(1)
        .ok_or(SkipReason::blocked("this action needs a handshake"))
}
