//! The lists of one session in memory: whether each is still valid, and whether clients have an
//! older version.

use std::sync::{Arc, Mutex, MutexGuard};

use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::{Revision, lock};

use super::item_list::ItemList;
use super::list_key::ListKey;
use crate::server_error::ServerError;
use crate::shared_task::SharedTask;

/// How recent a cached list must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    /// [`Self::Confirmed`], and within its lifetime.
    Fresh,
    /// Received from the server, with no change notification since. This is enough to route a call.
    Confirmed,
}

#[derive(Default)]
struct CacheEntry {
    list: Option<Arc<ItemList>>,
    /// The server has sent `list`, and no change notification since.
    is_confirmed: bool,
    /// The number of change notifications. A fetch uses it to detect a change while it ran.
    change_count: u64,
    fetch_task: Option<SharedTask<Arc<ItemList>>>,
    /// The digest of the list that clients last received. It is empty if the server was unavailable
    /// then.
    served_digest: Option<String>,
}

/// The result of a successful fetch.
pub struct CacheUpdate {
    pub list: Arc<ItemList>,
    /// Clients have received a different list.
    pub is_changed: bool,
}

#[derive(Default)]
pub struct ListCache([Mutex<CacheEntry>; ListKey::COUNT]);

impl ListCache {
    fn lock_entry(&self, key: ListKey) -> MutexGuard<'_, CacheEntry> {
        lock(&self.0[key.to_index()])
    }

    pub fn get(&self, key: ListKey, freshness: Freshness) -> Option<Arc<ItemList>> {
        let entry = self.lock_entry(key);
        let list = entry.list.as_ref()?;
        let is_usable =
            entry.is_confirmed && (freshness == Freshness::Confirmed || !list.is_expired());
        is_usable.then(|| list.clone())
    }

    /// Returns the last list that the server sent, however old.
    pub fn get_last(&self, key: ListKey) -> Option<Arc<ItemList>> {
        self.lock_entry(key).list.clone()
    }

    /// Handles a change notification for `kind`, which is also forwarded to the clients.
    pub fn invalidate(&self, kind: ListKind) {
        for supports_apps in [false, true] {
            let mut entry = self.lock_entry(ListKey {
                kind,
                supports_apps,
            });
            entry.is_confirmed = false;
            entry.served_digest = None;
            entry.change_count += 1;
        }
    }

    /// Keeps only the lists with an unexpired `ttlMs`. Change notifications may have been missed
    /// while disconnected.
    pub fn handle_reconnect(&self, revision: Revision) {
        for key in ListKey::all() {
            let mut entry = self.lock_entry(key);
            let is_unexpired = entry.list.as_ref().is_some_and(|list| !list.is_expired());
            entry.is_confirmed &= revision.is_modern() && is_unexpired;
        }
    }

    /// Records the list that a client received, so that the client is notified if a later fetch
    /// differs.
    pub fn set_served_digest(&self, key: ListKey, digest: Option<String>) {
        self.lock_entry(key).served_digest = digest;
    }

    /// Returns whether clients have received a list that may be out of date.
    pub fn is_served_list_stale(&self, key: ListKey) -> bool {
        self.get(key, Freshness::Fresh).is_none() && self.lock_entry(key).served_digest.is_some()
    }

    pub fn get_change_count(&self, key: ListKey) -> u64 {
        self.lock_entry(key).change_count
    }

    pub fn get_or_start_fetch(
        &self,
        key: ListKey,
        start_fetch: impl FnOnce() -> SharedTask<Arc<ItemList>>,
    ) -> SharedTask<Arc<ItemList>> {
        self.lock_entry(key)
            .fetch_task
            .get_or_insert_with(start_fetch)
            .clone()
    }

    /// Ends the current fetch, and stores its `result`. `is_current` is false if the list changed
    /// during the fetch.
    pub fn finish_fetch(
        &self,
        key: ListKey,
        result: Result<ItemList, ServerError>,
        is_current: bool,
    ) -> Result<CacheUpdate, ServerError> {
        let mut entry = self.lock_entry(key);
        entry.fetch_task = None;
        let list = Arc::new(result?);
        entry.list = Some(list.clone());
        entry.is_confirmed = is_current;

        let is_changed = entry
            .served_digest
            .as_deref()
            .is_some_and(|served_digest| served_digest != list.digest());
        if is_changed {
            entry.served_digest = None;
        }
        Ok(CacheUpdate { list, is_changed })
    }
}
