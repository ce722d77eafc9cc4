//! The state of roots at both ends: what a stateless client last sent, and whether a legacy server
//! has applied it.

use std::sync::Mutex;
use std::time::Duration;

use mcproof_wire::{RawJson, lock};
use tokio::sync::watch;
use tokio::time::Instant;

/// How long a stateless client's roots are used before they are requested again. Such a client
/// cannot announce a change.
const CLIENT_ROOTS_LIFETIME: Duration = Duration::from_secs(5);

/// The last `roots/list` result of a session's stateless client.
pub struct ClientRoots {
    /// The result, and when it arrived.
    latest: Mutex<Option<(RawJson, Instant)>>,
    /// Held while a call waits for the server to apply roots. The lock is fair, so calls keep their
    /// order.
    pub(super) update_lock: tokio::sync::Mutex<()>,
}

impl ClientRoots {
    pub(super) fn new(roots: Option<RawJson>) -> Self {
        Self {
            latest: Mutex::new(roots.map(|roots| (roots, Instant::now()))),
            update_lock: Default::default(),
        }
    }

    pub(super) fn get(&self) -> Option<RawJson> {
        lock(&self.latest).as_ref().map(|(roots, _)| roots.clone())
    }

    /// Stores `roots`, and returns whether they differ from the previous ones.
    pub(super) fn update(&self, roots: &RawJson) -> bool {
        let previous = lock(&self.latest).replace((roots.to_detached(), Instant::now()));
        previous.is_none_or(|(previous_roots, _)| previous_roots != *roots)
    }

    pub fn are_recent(&self) -> bool {
        lock(&self.latest)
            .as_ref()
            .is_some_and(|(_, received_at)| received_at.elapsed() < CLIENT_ROOTS_LIFETIME)
    }
}

/// The state of the last `roots/list` that a server sent outside any call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum RootsState {
    #[default]
    NotRequested,
    /// The handshake declared roots at this time, so the server may be about to request them.
    Expected(Instant),
    AwaitingClient,
    /// The server lacks the current roots of a stateless client, which can be asked only during a
    /// call.
    Missing,
    Sent(Instant),
    Applied,
}

/// The [`RootsState`] of one connection.
#[derive(Clone, Default)]
pub struct RootsTracker(watch::Sender<RootsState>);

impl RootsTracker {
    pub(super) fn get_state(&self) -> RootsState {
        *self.0.borrow()
    }

    pub(super) fn set_state(&self, state: RootsState) {
        self.0.send_replace(state);
    }

    /// Sets `new_state`, unless the state is no longer `old_state`, as when the server has
    /// requested roots again.
    pub(super) fn replace_state(&self, old_state: RootsState, new_state: RootsState) {
        if self.get_state() == old_state {
            self.set_state(new_state);
        }
    }

    pub(super) async fn wait_for_client_response(&self) {
        let _ = self
            .0
            .subscribe()
            .wait_for(|state| *state != RootsState::AwaitingClient)
            .await;
    }

    pub fn is_request_expected(&self) -> bool {
        matches!(self.get_state(), RootsState::Expected(_))
    }

    /// Returns true if the server has requested roots outside a call, which means that it keeps
    /// them between calls.
    pub fn are_kept_by_server(&self) -> bool {
        !matches!(
            self.get_state(),
            RootsState::NotRequested | RootsState::Expected(_)
        )
    }

    pub fn are_unapplied(&self) -> bool {
        matches!(
            self.get_state(),
            RootsState::AwaitingClient | RootsState::Missing | RootsState::Sent(_)
        )
    }

    pub(super) fn are_missing(&self) -> bool {
        self.get_state() == RootsState::Missing
    }
}
