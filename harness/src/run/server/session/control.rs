//! Control requests: known-good requests, such as `ping`, that test whether a connection still
//! works.
//!
//! A failure is attributed to the request under test only if a control request succeeds on the same
//! connection.

use std::time::Duration;

use mcproof_wire::Transport;
use mcproof_wire::http::guarded_client::is_loopback;
use tokio::net::TcpStream;

use super::Session;
use crate::transcript::{Cause, ExchangeStatus, Outage, OutageKind, Reason, Transcript};

/// The time for an exiting server to close its port, and for other connections to notice that they
/// are broken.
const EXIT_DELAY: Duration = Duration::from_millis(150);

/// Sends the liveness probe as a control request. If it fails, marks the connection as failed and
/// returns the reason.
pub async fn send_control_request(session: &mut Session) -> Result<(), Reason> {
    let control = session.transcript.exchanges.len();
    if let Some(reason) = session.probe_liveness(session.timeout).await {
        return Err(reason);
    }

    // An error response is evidence about the connection only if the probe has succeeded before.
    if !session.is_probe_reliable || session.transcript.get_result(control).is_object() {
        return Ok(());
    }
    let reason = describe_failed_control(&session.transcript, control);
    Err(session.failure.get_or_insert(reason).clone())
}

/// Sends a control request after `exchange` has completed. If the control fails, `exchange` gets
/// that failure.
pub async fn send_control_request_after(session: &mut Session, exchange: usize) {
    if let Err(reason) = send_control_request(session).await {
        session.transcript.exchanges[exchange].status =
            ExchangeStatus::from_connection_failure(reason);
    }
}

/// Returns the failure of the connection that the outcome of the exchange `probe` shows, if any.
pub(super) fn find_probe_failure(session: &Session, probe: usize) -> Option<Reason> {
    let exchange = &session.transcript.exchanges[probe];
    let has_http_session = session.transport != Transport::Stdio && !session.revision.is_modern();

    match (&exchange.status, exchange.get_http_status()) {
        (ExchangeStatus::Failed(reason), _) => Some(reason.clone()),
        (ExchangeStatus::Inconclusive(reason), _)
            if reason.cause == Cause::LimitExceeded && session.failure.is_some() =>
        {
            Some(reason.clone())
        }
        (ExchangeStatus::Inconclusive(reason), _) if reason.cause == Cause::RateLimited => {
            Some(reason.clone())
        }
        (ExchangeStatus::Inconclusive(_), None) => {
            Some(Cause::Disconnect.with_message("the server no longer accepts connections"))
        }
        (_, Some(500..)) if session.is_probe_reliable => {
            Some(describe_failed_control(&session.transcript, probe))
        }
        (_, Some(404)) if has_http_session => {
            Some(Cause::Disconnect.with_message("the server ended the session"))
        }
        _ => None,
    }
}

fn describe_failed_control(transcript: &Transcript, control: usize) -> Reason {
    let exchange = &transcript.exchanges[control];
    let observed = match exchange.get_http_status() {
        Some(status @ 400..) => format!("HTTP {status}"),
        _ => format!("the error {}", transcript.get_response(control)["error"]),
    };
    Cause::ControlFailed.with_message(format!(
        "a plain {} failed too, with {observed}",
        exchange.method()
    ))
}

/// If `exchange` failed on HTTP, determines whether the whole server has failed, and updates the
/// exchange's status.
pub(super) async fn diagnose_http_failure(session: &mut Session, exchange: usize) {
    // A user's test evaluates each HTTP status itself.
    if session.transport == Transport::Stdio
        || session.target.is_none()
        || session.responder.profile.is_scripted()
    {
        return;
    }

    let sent = &session.transcript.exchanges[exchange];
    if matches!(&sent.status, ExchangeStatus::Failed(reason) if reason.cause == Cause::Disconnect) {
        detect_server_exit(session, exchange).await;
    } else if sent.get_http_status() >= Some(500) && session.is_probe_reliable {
        let failure = session.probe_liveness(session.timeout).await;
        if let Some(reason) = failure.filter(|reason| reason.cause == Cause::ControlFailed) {
            session.transcript.exchanges[exchange].status = ExchangeStatus::Inconclusive(reason);
        }
    }
}

/// Detects that the server process has exited by its closed port. This is done only on loopback,
/// where a network failure cannot be the cause.
async fn detect_server_exit(session: &mut Session, exchange: usize) {
    let Some(url) = session.sender.get_url().filter(|url| is_loopback(url)) else {
        return;
    };
    let Ok(addresses) = url.socket_addrs(|| None) else {
        return;
    };
    let Some(target) = session.target.clone() else {
        return;
    };

    target
        .interrupted_request_traffic
        .borrow_mut()
        .push(session.transcript.render_exchange(exchange));
    tokio::time::sleep(EXIT_DELAY).await;
    if TcpStream::connect(&*addresses).await.is_ok() {
        target.interrupted_request_traffic.borrow_mut().clear();
        return;
    }

    let interrupted_requests = target.interrupted_request_traffic.borrow();
    let failure = Cause::ControlFailed.with_message("the server has exited");
    session.failure = Some(failure.clone());

    let status = &mut session.transcript.exchanges[exchange].status;
    if interrupted_requests.len() == 1 && target.get_failure().is_none() {
        *status = ExchangeStatus::Failed(Cause::Exit.with_message("the server exited"));
        target.record_failure(failure, None);
        return;
    }

    let request_count = interrupted_requests.len();
    let observed = format!(
        "it exited with {request_count} requests in flight; --jobs 1 shows which is the cause"
    );
    let outage = Outage {
        kind: OutageKind::ServerDown,
        observed,
        traffic: interrupted_requests.concat(),
    };
    *status = ExchangeStatus::Inconclusive(failure.clone());
    target.record_failure(failure, Some(outage));
}
