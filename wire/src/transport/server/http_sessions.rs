//! The open sessions of an HTTP server, with their expiry and eviction.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use http::StatusCode;

use super::http_error::HttpError;
use super::peer::{Peer, Principal};
use crate::lock;

const MAX_SESSIONS: usize = 10_000;

struct Session {
    peer: Arc<Peer>,
    last_used: Instant,
}

/// The sessions by their id. Clones share one table.
#[derive(Clone, Default)]
pub struct SessionTable(Arc<Mutex<HashMap<String, Session>>>);

impl SessionTable {
    /// Adds a session for `peer`, and returns its id. If the table is full, another principal's
    /// session may be evicted.
    pub fn open_session(&self, peer: &Arc<Peer>) -> Result<String, HttpError> {
        let mut sessions = lock(&self.0);
        if sessions.len() >= MAX_SESSIONS {
            let evicted = choose_session_to_evict(&sessions, peer.principal())
                .and_then(|id| sessions.remove(&id));
            let Some(evicted) = evicted else {
                return Err(HttpError::new(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "Too many sessions are open",
                ));
            };
            evicted.peer.close();
        }

        let id = uuid::Uuid::new_v4().simple().to_string();
        sessions.insert(
            id.clone(),
            Session {
                peer: peer.clone(),
                last_used: Instant::now(),
            },
        );
        Ok(id)
    }

    /// Returns the peer of the session `id`, and marks it as used. Only the principal that opened
    /// it can find it.
    pub fn find_session(
        &self,
        id: Option<&str>,
        principal: &Principal,
    ) -> Result<Arc<Peer>, HttpError> {
        let id = id.ok_or_else(|| {
            HttpError::new(StatusCode::BAD_REQUEST, "The request names no session")
        })?;

        let mut sessions = lock(&self.0);
        let session = sessions
            .get_mut(id)
            .filter(|session| session.peer.principal() == principal);
        let session =
            session.ok_or_else(|| HttpError::new(StatusCode::NOT_FOUND, "Unknown session"))?;
        session.last_used = Instant::now();
        Ok(session.peer.clone())
    }

    /// Removes the session `id`, and cancels the requests of its `peer`.
    pub fn close_session(&self, id: &str, peer: &Peer) {
        lock(&self.0).remove(id);
        peer.close();
    }

    pub fn expire_sessions(&self, idle_timeout: Duration) {
        let mut sessions = lock(&self.0);
        for session in sessions.values_mut() {
            if !session.peer.is_idle() {
                session.last_used = Instant::now();
            }
        }

        for (_, expired) in
            sessions.extract_if(|_, session| session.last_used.elapsed() > idle_timeout)
        {
            expired.peer.close();
        }
    }
}

/// Returns the least recently used session of the principal that has the most sessions, provided
/// that it has at least two more than `principal`.
fn choose_session_to_evict(
    sessions: &HashMap<String, Session>,
    principal: &Principal,
) -> Option<String> {
    let mut session_counts = HashMap::from([(principal, 0)]);
    for session in sessions.values() {
        *session_counts.entry(session.peer.principal()).or_insert(0) += 1;
    }

    let minimum_count = session_counts[principal] + 2;
    let (largest_principal, _) = session_counts
        .into_iter()
        .filter(|(_, count)| *count >= minimum_count)
        .max_by_key(|(_, count)| *count)?;

    let candidates = sessions
        .iter()
        .filter(|(_, session)| session.peer.principal() == largest_principal);
    candidates
        .min_by_key(|(_, session)| session.last_used)
        .map(|(id, _)| id.clone())
}
