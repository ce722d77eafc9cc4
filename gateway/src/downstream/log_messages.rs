//! A server's `notifications/message`: requesting a level, and forwarding each message to the
//! caller that caused it.

use std::sync::Arc;

use mcproof_wire::jsonrpc::frame;
use mcproof_wire::protocol::method::{LOG_LEVELS, get_log_severity};
use mcproof_wire::transport::client::StreamId;
use mcproof_wire::transport::server::{OutboundSender, Peer};
use mcproof_wire::{RawJson, RawObject};

use super::connection::Connection;
use super::connection_state::{Attribution, CallRef};
use super::exchange::send_request;
use crate::request_context::RequestContext;

/// Asks a legacy server for messages of at least `severity`. The gateway filters messages by each
/// caller's own level, so the server's level is never raised.
pub async fn lower_log_threshold(connection: &Arc<Connection>, severity: usize) {
    let is_lower = connection
        .lock_state()
        .log_threshold
        .is_none_or(|current| severity < current);
    if !is_lower || connection.is_modern() || !connection.handshake().has_capability("logging") {
        return;
    }

    let params = RawObject::default().with("level", RawJson::from_value(LOG_LEVELS[severity]));
    let _ = send_request(connection, "logging/setLevel", &params).await;
    connection.lock_state().log_threshold = Some(severity);
}

/// Forwards a log message to one client. Drops the message if its caller is ambiguous.
pub(super) fn handle_log_message(connection: &Connection, stream: StreamId, params: RawObject) {
    let Some(severity) = params
        .get_str("level")
        .and_then(|level| get_log_severity(&level))
    else {
        return;
    };
    let send = |outbound: &OutboundSender| {
        outbound.send(frame::encode_notification(
            "notifications/message",
            Some(&params.into()),
        ));
    };
    let client = connection.get_client();
    let is_modern = connection.is_modern();
    let state = connection.lock_state();

    // A message can arrive after its call's response. On a shared legacy session, another caller
    // may have a call by then.
    if !is_modern && state.has_several_callers && state.get_request_id(stream).is_none() {
        return;
    }

    // A modern server logs only for requests that set a level.
    let candidates = state.iter_candidates(stream, |call| {
        !is_modern || call.caller.log_threshold.is_some()
    });
    match state.attribute_message(stream, candidates.clone()) {
        Attribution::OneCaller => {
            let recipients = candidates.filter(|call| does_caller_accept(call.caller, severity));
            if let Some(call) = recipients.min_by_key(CallRef::get_rank) {
                send(&call.caller.outbound);
            }
        }
        Attribution::NoCall => {
            if let Some(peer) = client
                && peer.is_initialized()
                && does_legacy_client_accept(&peer, severity)
                && let Some(outbound) = peer.get_standalone_stream()
            {
                send(&outbound);
            }
        }
        Attribution::SeveralCallers => {}
    }
}

/// Returns whether `caller` accepts `severity`. A stateless request that sets no level receives no
/// messages.
fn does_caller_accept(caller: &RequestContext, severity: usize) -> bool {
    if caller.is_modern() {
        caller
            .log_threshold
            .is_some_and(|threshold| severity >= threshold)
    } else {
        does_legacy_client_accept(&caller.peer, severity)
    }
}

/// Returns whether `peer` accepts `severity`. A legacy client that has set no level receives all
/// messages.
fn does_legacy_client_accept(peer: &Peer, severity: usize) -> bool {
    peer.log_threshold()
        .is_none_or(|threshold| severity >= threshold)
}
