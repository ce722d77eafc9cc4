//! What the stages after the listener know about the client that sent a request.

mod caller_id;
pub mod cancellation;
mod capabilities;

use std::sync::Arc;
use std::time::Instant;

use mcproof_wire::support::background;
use mcproof_wire::transport::server::{OutboundSender, Peer, ServiceCall};
use mcproof_wire::{RawJson, Revision};

pub use self::caller_id::CallerId;
use self::cancellation::CancellationScope;
pub use self::capabilities::ClientCapabilities;

#[derive(Clone)]
pub struct RequestContext {
    pub peer: Arc<Peer>,
    /// The queue for notifications and server requests that belong to this request.
    pub outbound: OutboundSender,
    pub revision: Revision,
    pub capabilities: ClientCapabilities,
    pub log_threshold: Option<usize>,
    pub progress_token: Option<RawJson>,
    /// The gateway has no other client, as on stdio.
    pub is_single_client: bool,
    /// The result goes to a script, and not to the model.
    pub is_script: bool,
    pub received_at: Instant,
    /// The `roots/list` result in a stateless HTTP request. Present only if each set of roots has
    /// its own session.
    pub roots: Option<RawJson>,
    /// Present if the request is, or may become, a gateway task.
    pub cancellation_scope: Option<CancellationScope>,
}

impl RequestContext {
    pub fn new(call: &ServiceCall, is_single_client: bool) -> Self {
        Self {
            peer: call.peer.clone(),
            outbound: call.outbound.clone(),
            revision: call.revision,
            capabilities: ClientCapabilities::parse(&call.client_capabilities, call.revision),
            log_threshold: call.get_log_threshold(),
            progress_token: call.get_progress_token().cloned(),
            is_single_client,
            is_script: false,
            received_at: Instant::now(),
            roots: None,
            cancellation_scope: None,
        }
    }

    /// Returns a copy that discards notifications, for work that continues after the client's
    /// request has ended.
    pub fn without_notifications(&self) -> Self {
        Self {
            outbound: OutboundSender::new().0,
            log_threshold: None,
            progress_token: None,
            ..self.clone()
        }
    }

    pub fn to_caller_id(&self) -> CallerId {
        if self.is_single_client {
            CallerId::Stdio
        } else if self.peer.handshake().is_some() {
            CallerId::HttpSession(self.peer.id())
        } else if let Some(roots) = &self.roots {
            CallerId::Project(
                self.peer.principal().clone(),
                crate::digest::hash_parts([roots.to_string()]),
            )
        } else {
            CallerId::Principal(self.peer.principal().clone())
        }
    }

    /// Runs `cleanup` with the caller's id when its HTTP session ends. Other callers last as long
    /// as the gateway.
    pub fn on_session_end(&self, cleanup: impl FnOnce(CallerId) + Send + 'static) {
        let id @ CallerId::HttpSession(_) = self.to_caller_id() else {
            return;
        };
        let closed = self.peer.wait_until_closed();
        background::spawn(async move {
            closed.await;
            cleanup(id);
        });
    }

    pub fn is_modern(&self) -> bool {
        self.revision.is_modern()
    }
}
