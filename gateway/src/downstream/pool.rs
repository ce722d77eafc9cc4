//! The sessions of one server, and the rules for which one to close when it is idle or the pool is
//! full.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use mcproof_wire::transport::server::{Peer, Principal};
use rustc_hash::FxHashMap;

use super::session::DownstreamSession;
use crate::request_context::{CallerId, RequestContext};
use crate::server_error::CloseReason;

/// How long a session is kept while it is not in use and its caller has no stream open.
pub(super) const IDLE_TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Default)]
pub(super) struct SessionPool {
    /// The session of the stdio client, of all callers under `"isolation": "shared"`, or of a
    /// stateless server.
    pub shared: Option<Arc<DownstreamSession>>,
    pub by_caller: FxHashMap<CallerId, Arc<DownstreamSession>>,
    /// The one caller that receives the logs of the shared process, with the peer of its first
    /// request for them.
    log_reader: Option<(CallerId, Weak<Peer>)>,
}

/// The session with the highest priority is evicted. The fields are compared in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct EvictionPriority {
    /// The session is idle, and has not served a call.
    has_no_state: bool,
    /// How many sessions its principal has.
    principal_session_count: usize,
    /// The session is idle, and its caller has no stream open.
    is_abandoned: bool,
    /// No call, subscription or list fetch is using the session.
    is_idle: bool,
    idle_time: Duration,
}

impl SessionPool {
    /// Returns whether `caller` may receive the logs of the shared process. If not, it needs a
    /// separate process.
    ///
    /// A stateless process does not identify the request that a log message is for, so only one
    /// caller can have its logs.
    pub fn claim_shared_logs(&mut self, caller: &RequestContext) -> bool {
        if let Some((CallerId::HttpSession(_), peer)) = &self.log_reader
            && peer.strong_count() == 0
        {
            self.log_reader = None;
        }
        let (reader_id, _) = self
            .log_reader
            .get_or_insert_with(|| (caller.to_caller_id(), Arc::downgrade(&caller.peer)));
        *reader_id == caller.to_caller_id()
    }

    /// Closes one session, so that `principal` can have a new one. Returns false if no session may
    /// be closed.
    pub fn evict_session(&mut self, principal: &Principal) -> bool {
        let caller_id = self.choose_session_to_evict(principal);
        let Some(session) = caller_id.and_then(|caller_id| self.by_caller.remove(&caller_id))
        else {
            return false;
        };
        session.close(CloseReason::Evicted);
        true
    }

    /// Applies the rules under "The limit on sessions" in docs/sessions.md.
    fn choose_session_to_evict(&self, new_principal: &Principal) -> Option<CallerId> {
        let mut session_counts = HashMap::new();
        for session in self.by_caller.values() {
            *session_counts.entry(&session.principal).or_insert(0) += 1;
        }
        let new_principal_count = session_counts.get(new_principal).copied().unwrap_or(0);

        let mut candidates = Vec::new();
        for (caller_id, session) in &self.by_caller {
            let is_idle = !session.is_in_use();
            let priority = EvictionPriority {
                has_no_state: is_idle && !session.has_served_calls(),
                principal_session_count: session_counts[&session.principal],
                is_abandoned: is_idle && !session.is_caller_listening(),
                is_idle,
                idle_time: session.get_idle_time(),
            };

            let exceeds_fair_share = priority.principal_session_count > new_principal_count + 1;
            let may_replace_abandoned =
                session.principal == *new_principal || new_principal_count == 0;
            if priority.has_no_state
                || exceeds_fair_share
                || (priority.is_abandoned && may_replace_abandoned)
            {
                candidates.push((priority, caller_id));
            }
        }

        let (_, caller_id) = candidates
            .into_iter()
            .max_by(|(first, _), (second, _)| first.cmp(second))?;
        Some(caller_id.clone())
    }

    pub fn close_idle_sessions(&mut self) {
        let expired_sessions = self.by_caller.extract_if(|_, session| {
            !session.is_in_use()
                && !session.is_caller_listening()
                && session.get_idle_time() >= IDLE_TIMEOUT
        });
        for (_, session) in expired_sessions {
            session.close(CloseReason::Idle);
        }
    }
}
