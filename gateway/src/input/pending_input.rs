//! Counts each legacy client's unanswered input requests, so that a script's timeout can pause
//! while a user responds.
//!
//! The count is for each client, not each call, because a legacy server rarely identifies the call
//! that needs input.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::LazyLock;

use mcproof_wire::transport::server::Peer;
use tokio::sync::watch;

/// The counts by peer id. A count of zero has no entry.
static PENDING_COUNTS: LazyLock<watch::Sender<HashMap<u64, usize>>> =
    LazyLock::new(watch::Sender::default);

/// Counts one unanswered input request until it is dropped.
pub struct PendingInputGuard {
    peer_id: u64,
}

impl PendingInputGuard {
    pub fn new(peer: &Peer) -> Self {
        let peer_id = peer.id();
        PENDING_COUNTS.send_modify(|counts| *counts.entry(peer_id).or_default() += 1);
        Self { peer_id }
    }
}

impl Drop for PendingInputGuard {
    fn drop(&mut self) {
        PENDING_COUNTS.send_modify(|counts| {
            let Entry::Occupied(mut count) = counts.entry(self.peer_id) else {
                return;
            };
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        });
    }
}

/// Observes whether one client has an unanswered input request.
pub struct PendingInputReceiver {
    peer_id: u64,
    counts: watch::Receiver<HashMap<u64, usize>>,
}

impl PendingInputReceiver {
    pub fn new(peer: &Peer) -> Self {
        Self {
            peer_id: peer.id(),
            counts: PENDING_COUNTS.subscribe(),
        }
    }

    pub fn has_pending_input(&mut self) -> bool {
        self.counts.borrow_and_update().contains_key(&self.peer_id)
    }

    /// Resolves when [`Self::has_pending_input`] may have changed.
    pub async fn changed(&mut self) {
        let _ = self.counts.changed().await;
    }
}
