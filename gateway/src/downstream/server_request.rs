//! A request that a legacy server sends to the gateway: elicitation, sampling or roots.

use std::sync::Weak;
use std::time::Duration;

use mcproof_wire::support::background;
use mcproof_wire::{RawJson, RawObject, Reply, Revision, RpcError};
use tokio::time::Instant;

use crate::request_context::CallerId;

/// How long the error for a dropped request is delayed. The cancellation of the call that caused
/// the request must reach the server first, or the server would continue that call.
pub(super) const REJECTION_DELAY: Duration = Duration::from_millis(500);

/// The connection on which a [`ServerRequest`] arrived.
pub(super) trait RequestOrigin: Send + Sync {
    /// Returns whether the server still waits for a response to `id`.
    fn is_request_open(&self, id: &RawJson) -> bool;

    /// Sends `reply`, unless the request has been answered, or the server has cancelled it.
    fn send_response(&self, id: &RawJson, reply: &Reply);

    /// Attaches a duplicate of `request` to another call of `caller_id`. Returns false if no call
    /// can deliver it.
    fn reassign_request(&self, request: &ServerRequest, caller_id: &CallerId) -> bool;
}

/// Allows a request to move to another call, because the gateway does not know which call caused
/// it.
#[derive(Clone)]
pub(super) struct Reassignment {
    pub caller_id: CallerId,
    pub deadline: Instant,
}

/// A server's request that awaits a response. If it is dropped without one, it moves to another
/// call of the same caller, or the server gets an error.
pub struct ServerRequest {
    pub method: String,
    pub params: RawObject,
    /// The server's revision, in which `params` is written.
    pub revision: Revision,
    pub(super) id: RawJson,
    pub(super) origin: Weak<dyn RequestOrigin>,
    pub(super) reassignment: Option<Reassignment>,
}

impl ServerRequest {
    pub fn respond(self, reply: &Reply) {
        if let Some(origin) = self.origin.upgrade() {
            origin.send_response(&self.id, reply);
        }
    }

    /// Returns whether the server still waits for the response.
    pub fn is_open(&self) -> bool {
        self.origin
            .upgrade()
            .is_some_and(|origin| origin.is_request_open(&self.id))
    }

    /// Copies the request for a reassignment. The type is not `Clone`, because dropping either copy
    /// rejects the request.
    pub(super) fn duplicate(&self) -> Self {
        Self {
            method: self.method.clone(),
            params: self.params.clone(),
            revision: self.revision,
            id: self.id.clone(),
            origin: self.origin.clone(),
            reassignment: self.reassignment.clone(),
        }
    }

    fn try_reassign(&self) -> bool {
        let Some(Reassignment {
            caller_id,
            deadline,
        }) = &self.reassignment
        else {
            return false;
        };
        let Some(origin) = self.origin.upgrade() else {
            return false;
        };
        Instant::now() < *deadline && origin.reassign_request(self, caller_id)
    }
}

impl Drop for ServerRequest {
    fn drop(&mut self) {
        if !self.is_open() {
            return;
        }
        let is_reassigned = self.try_reassign();
        if is_reassigned {
            return;
        }

        let origin = self.origin.clone();
        let id = self.id.clone();
        background::spawn_if_running(async move {
            tokio::time::sleep(REJECTION_DELAY).await;
            if let Some(origin) = origin.upgrade() {
                origin.send_response(&id, &Err(RpcError::internal("The client did not answer")));
            }
        });
    }
}
