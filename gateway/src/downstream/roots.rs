//! Delays calls until a legacy server has applied the client's roots.
//!
//! Most servers request roots at startup, outside any call. They keep the roots, and apply them
//! some time after the response. Calls wait for that, so that all of them see the same roots.

use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::{RawJson, RawObject};
use tokio::time::{Instant, sleep, timeout};

use super::connection::Connection;
use super::exchange::send_request;
use super::roots_state::RootsState;
use super::session::DownstreamSession;
use crate::server_error::{CloseReason, RequestFailure};

/// How long the first call waits for a legacy client's roots.
const CLIENT_ROOTS_TIMEOUT: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(1);
/// The time allowed for a server to apply roots. It may do I/O first, and no message reports when
/// it has finished.
const APPLY_DELAY: Duration = Duration::from_millis(100);
/// A message that was sent this long ago is assumed to have been processed.
const MAX_PROCESSING_TIME: Duration = Duration::from_secs(5);

/// Gives a server that has just started the time to request roots.
pub async fn wait_for_roots_request(session: &DownstreamSession, connection: &Arc<Connection>) {
    let _guard = session.client_roots.update_lock.lock().await;
    let state @ RootsState::Expected(handshake_time) = connection.roots.get_state() else {
        return;
    };
    wait_until_processed(connection, handshake_time).await;
    connection
        .roots
        .replace_state(state, RootsState::NotRequested);
}

/// Waits until the server has applied the roots, and returns the connection, which may be a new
/// one. `new_roots` is the `roots/list` result that a stateless client has just sent.
pub async fn wait_for_roots(
    session: &Arc<DownstreamSession>,
    new_roots: Option<&RawJson>,
) -> Result<Arc<Connection>, RequestFailure> {
    let _guard = session.client_roots.update_lock.lock().await;
    let mut connection = session.get_or_connect().await?;

    if let Some(roots) = new_roots {
        let is_changed = session.client_roots.update(roots);
        if is_changed && connection.roots.are_kept_by_server() {
            connection.roots.set_state(RootsState::Missing);
        }
    }
    let has_client_roots = session.client_roots.get().is_some();
    if has_client_roots && connection.roots.are_missing() {
        connection = trigger_roots_request(session, connection).await?;
    }

    let _ = timeout(
        CLIENT_ROOTS_TIMEOUT,
        connection.roots.wait_for_client_response(),
    )
    .await;
    let state = connection.roots.get_state();
    match state {
        RootsState::NotRequested | RootsState::Expected(_) => return Ok(connection),
        RootsState::Missing if !has_client_roots => return Ok(connection),
        RootsState::Sent(sent_at) => wait_until_processed(&connection, sent_at).await,
        RootsState::AwaitingClient | RootsState::Missing | RootsState::Applied => {}
    }
    connection.roots.replace_state(state, RootsState::Applied);
    Ok(connection)
}

/// Makes the server request roots again, by a change notification or else by a restart. Returns the
/// connection to use.
async fn trigger_roots_request(
    session: &Arc<DownstreamSession>,
    connection: Arc<Connection>,
) -> Result<Arc<Connection>, RequestFailure> {
    connection.send_notification("notifications/roots/list_changed", None);
    wait_until_processed(&connection, Instant::now()).await;
    if !connection.roots.are_missing() || connection.has_served_calls() {
        return Ok(connection);
    }

    // This server requests roots only at startup, and has no state to lose yet.
    connection.close_in_background(CloseReason::RootsRequired);
    let new_connection = session.get_or_connect().await?;
    wait_until_processed(&new_connection, Instant::now()).await;
    Ok(new_connection)
}

/// Waits until the server has probably processed a message that was sent at `sent_at`.
///
/// The response to the first `ping` shows that the server has read the message. The response to the
/// second shows that the server's process has been scheduled after [`APPLY_DELAY`].
async fn wait_until_processed(connection: &Arc<Connection>, sent_at: Instant) {
    if sent_at.elapsed() >= MAX_PROCESSING_TIME {
        return;
    }
    let params = RawObject::default();
    let _ = timeout(PING_TIMEOUT, send_request(connection, "ping", &params)).await;
    sleep(APPLY_DELAY).await;
    let _ = timeout(PING_TIMEOUT, send_request(connection, "ping", &params)).await;
}
