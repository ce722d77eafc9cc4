//! Detects that the connection which ran a caller's earlier tool calls has ended, so that the
//! caller can be notified.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use mcproof_wire::lock;
use rustc_hash::FxHashMap;

use crate::request_context::{CallerId, RequestContext};
use crate::server_error::CloseReason;

/// Why a connection ended, and with it any state that the server kept for the connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StateLoss {
    #[error("the server process exited, and was restarted")]
    ProcessExited,
    /// Servers end HTTP sessions routinely, most often because they are idle.
    #[error("the server ended it, or restarted")]
    HttpSessionEnded,
    #[error("{0}")]
    ClosedByGateway(CloseReason),
}

impl StateLoss {
    pub fn format_message(self, server_name: &str) -> String {
        format!(
            "The earlier session at the server `{server_name}` is gone: {self}. Any state from \
             earlier calls is lost."
        )
    }
}

/// Identifies a connection, and is set when that connection ends.
pub(super) type StateLossCell = Arc<OnceLock<StateLoss>>;

/// How a tool call relates to the caller's earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallHistory {
    /// The caller has no earlier state at the server.
    FirstCall,
    SameConnection,
    /// The connection of the caller's last call has ended, and the caller has not been notified
    /// yet.
    Lost(StateLoss),
    /// The loss was reported to another call after this one had arrived, so the caller sent this
    /// one unaware of it.
    LostBeforeCall(StateLoss),
}

#[derive(Default)]
struct CallerRecord {
    /// The cell of the connection that ran the caller's last tool call.
    last_connection: Option<StateLossCell>,
    last_report: Option<(StateLoss, Instant)>,
}

#[derive(Default)]
pub struct StateTracker(Mutex<FxHashMap<CallerId, CallerRecord>>);

impl StateTracker {
    /// Records that `caller` is about to call a tool on the connection that owns `connection_cell`.
    /// `can_hold_state` allocates, so it is called only if the connection has changed.
    pub(super) fn record_call(
        self: &Arc<Self>,
        caller: &RequestContext,
        connection_cell: &StateLossCell,
        can_hold_state: impl FnOnce() -> bool,
    ) -> CallHistory {
        let mut records = lock(&self.0);
        let record = records.entry(caller.to_caller_id()).or_insert_with(|| {
            let tracker = self.clone();
            caller.on_session_end(move |caller_id| drop(lock(&tracker.0).remove(&caller_id)));
            CallerRecord::default()
        });

        if let Some((loss, reported_at)) = record.last_report
            && caller.received_at < reported_at
        {
            return CallHistory::LostBeforeCall(loss);
        }
        if record
            .last_connection
            .as_ref()
            .is_some_and(|cell| Arc::ptr_eq(cell, connection_cell))
        {
            return CallHistory::SameConnection;
        }

        let previous_cell = record.last_connection.take();
        record.last_connection = can_hold_state().then(|| connection_cell.clone());
        match previous_cell.and_then(|cell| cell.get().copied()) {
            Some(loss) => CallHistory::Lost(loss),
            None => CallHistory::FirstCall,
        }
    }

    /// Records that `caller` has no state. `unreported_loss` is then reported at its next tool
    /// call.
    pub fn reset_caller(&self, caller: &RequestContext, unreported_loss: Option<StateLoss>) {
        if let Some(record) = lock(&self.0).get_mut(&caller.to_caller_id()) {
            record.last_connection = unreported_loss.map(|loss| Arc::new(loss.into()));
        }
    }

    pub fn mark_reported(&self, caller: &RequestContext, loss: StateLoss) {
        if let Some(record) = lock(&self.0).get_mut(&caller.to_caller_id()) {
            *record = CallerRecord {
                last_connection: None,
                last_report: Some((loss, Instant::now())),
            };
        }
    }

    /// Returns the loss of the caller's last connection, if it has ended, and marks the loss as
    /// reported.
    pub fn take_loss(&self, caller: &RequestContext) -> Option<StateLoss> {
        let loss = *lock(&self.0)
            .get(&caller.to_caller_id())?
            .last_connection
            .as_ref()?
            .get()?;
        self.mark_reported(caller, loss);
        Some(loss)
    }
}
