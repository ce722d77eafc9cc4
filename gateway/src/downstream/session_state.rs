//! A session's current connection and its failure history, from which the reconnect backoff is
//! computed.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::backoff::compute_backoff;
use super::connection::Connection;
use crate::request_context::ClientCapabilities;
use crate::server_error::{CloseReason, ServerError};
use crate::shared_task::SharedTask;

/// A connection that lasted this long did not crash at startup, so its end resets the backoff.
pub(super) const MIN_STABLE_DURATION: Duration = Duration::from_secs(10);
/// The longest backoff for which a request waits. With a longer backoff, the request fails
/// immediately.
const MAX_BACKOFF_WAIT: Duration = Duration::from_secs(1);

struct LastFailure {
    time: Instant,
    cause: ServerError,
}

pub(super) struct SessionState {
    /// The most recent connection, which may have ended.
    pub connection: Option<Arc<Connection>>,
    pub connect_attempt: Option<SharedTask<Arc<Connection>>>,
    pub last_used: Instant,
    /// The capabilities that the next handshake declares.
    pub capabilities: ClientCapabilities,
    /// Once this is set, the session never connects again.
    pub close_reason: Option<CloseReason>,
    failure_count: u32,
    last_failure: Option<LastFailure>,
}

impl SessionState {
    pub fn new(capabilities: ClientCapabilities) -> Self {
        Self {
            connection: None,
            connect_attempt: None,
            last_used: Instant::now(),
            capabilities,
            close_reason: None,
            failure_count: 0,
            last_failure: None,
        }
    }

    pub fn is_new(&self) -> bool {
        self.connection.is_none() && self.last_failure.is_none()
    }

    pub fn has_failed(&self) -> bool {
        match &self.connection {
            Some(connection) => !connection.is_open(),
            None => self.failure_count > 0,
        }
    }

    pub fn get_open_connection(&self) -> Option<Arc<Connection>> {
        self.connection
            .as_ref()
            .filter(|connection| connection.is_open())
            .cloned()
    }

    /// Removes the connection, which must have ended, and counts its end as a failure.
    pub fn take_ended_connection(&mut self) -> Option<Arc<Connection>> {
        let connection = self.connection.take()?;
        let state = connection.lock_state();
        let was_stable = state
            .ended
            .as_ref()
            .is_some_and(|end| end.time - connection.opened_at > MIN_STABLE_DURATION);
        self.failure_count = if state.was_healthy || was_stable {
            1
        } else {
            self.failure_count + 1
        };
        self.last_failure = state.ended.as_ref().map(|end| LastFailure {
            time: end.time,
            cause: end.cause.clone(),
        });

        drop(state);
        Some(connection)
    }

    /// Ends the attempt to connect. Returns whether the message of `cause` differs from that of the
    /// previous failure.
    pub fn record_connect_failure(&mut self, cause: &ServerError) -> bool {
        self.connect_attempt = None;
        self.failure_count += 1;
        let previous = self.last_failure.replace(LastFailure {
            time: Instant::now(),
            cause: cause.clone(),
        });
        previous.is_none_or(|previous| previous.cause.to_string() != cause.to_string())
    }

    /// Returns the remaining backoff, or an error if it is too long for a request to wait.
    pub fn get_reconnect_delay(&self) -> Result<Duration, ServerError> {
        let Some(LastFailure { time, cause }) = &self.last_failure else {
            return Ok(Duration::ZERO);
        };
        let delay = compute_backoff(self.failure_count).saturating_sub(time.elapsed());
        if delay > MAX_BACKOFF_WAIT {
            return Err(ServerError::BackingOff {
                cause: Box::new(cause.clone()),
                delay,
            });
        }
        Ok(delay)
    }
}
