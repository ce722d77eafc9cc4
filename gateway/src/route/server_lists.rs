//! Fetches one kind of list from every server concurrently, and falls back to cached lists for slow
//! or failed servers.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use mcproof_wire::protocol::method::ListKind;
use tokio::time::timeout;

use super::server_set::{Exposure, ServerSet};
use crate::cache::{Freshness, ItemList, ListItem, ListKey};
use crate::downstream::{DownstreamSession, RequestFailure, Server, ServerError};
use crate::request_context::RequestContext;

/// The timeout for a server that has failed before, or that has an older list to fall back on.
const SHORT_DISCOVERY_TIMEOUT: Duration = Duration::from_secs(1);

/// When a list from the disk cache may be returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DiskCacheUse {
    /// Return it immediately if the server is not running, so that the server need not be started.
    Preferred,
    /// Return it only if the server fails or times out.
    Fallback,
}

/// One server's contribution to a merged list.
#[derive(Clone)]
pub struct ServerList {
    pub server: Arc<Server>,
    /// The most recent list that is known. It may be stale if `error` is set.
    pub list: Option<Arc<ItemList>>,
    pub error: Option<ServerError>,
}

impl ServerList {
    /// Discards `list` if admission has denied the server.
    fn new(server: &Arc<Server>, list: Option<Arc<ItemList>>, error: Option<ServerError>) -> Self {
        let server = server.clone();
        match server.admission.get_denial() {
            Some(denial) => Self {
                server,
                list: None,
                error: Some(ServerError::not_admitted(denial)),
            },
            None => Self {
                server,
                list,
                error,
            },
        }
    }

    /// Reads the list from the memory or disk cache, without contacting the server.
    pub fn from_cache(server: &Arc<Server>, kind: ListKind, caller: &RequestContext) -> Self {
        let list_key = ListKey::new(kind, caller);
        let in_memory = server
            .find_session(caller)
            .and_then(|session| session.list_cache.get_last(list_key));
        Self::new(
            server,
            in_memory.or_else(|| load_from_disk(server, list_key)),
            None,
        )
    }

    pub fn model_visible_items(&self) -> &[Arc<ListItem>] {
        self.list
            .as_ref()
            .map_or(&[], |list| list.model_visible_items())
    }

    pub fn app_tools(&self) -> &[Arc<ListItem>] {
        self.list.as_ref().map_or(&[], |list| list.app_tools())
    }

    /// Returns the digest of the list, or an empty string if there is no list.
    pub fn digest(&self) -> &str {
        self.list.as_ref().map_or("", |list| list.digest())
    }

    pub fn is_from_disk(&self) -> bool {
        self.list.as_ref().is_some_and(|list| list.is_from_disk())
    }

    pub fn get(&self, key: &str) -> Option<&Arc<ListItem>> {
        self.list.as_ref()?.get(key)
    }
}

/// Fetches the list of each server, in the order of `servers`. Meta exposure prefers the disk
/// cache.
pub async fn fetch_lists(
    servers: &ServerSet,
    kind: ListKind,
    freshness: Freshness,
    caller: &RequestContext,
) -> Vec<ServerList> {
    let disk_cache_use = match servers.exposure {
        Exposure::Meta => DiskCacheUse::Preferred,
        Exposure::Direct => DiskCacheUse::Fallback,
    };
    join_all(
        servers
            .iter()
            .map(|server| fetch_list(servers, server, kind, freshness, disk_cache_use, caller)),
    )
    .await
}

/// Like [`fetch_lists`], for a caller that needs only the items of Apps. In meta exposure, a server
/// is started only for a host that supports Apps. Other hosts get the cached items, and a list
/// change notification later.
pub async fn fetch_app_lists(
    servers: &ServerSet,
    kind: ListKind,
    freshness: Freshness,
    caller: &RequestContext,
) -> Vec<ServerList> {
    if servers.exposure == Exposure::Direct {
        return fetch_lists(servers, kind, freshness, caller).await;
    }

    let list_key = ListKey::new(kind, caller);
    let fetch_one = async |server: &Arc<Server>| {
        let session = server.find_session(caller);
        let is_running = session
            .as_ref()
            .is_some_and(|session| session.get_open_connection().is_some());
        if list_key.supports_apps || is_running {
            // The timeout applies even to a single server, which must not delay the list of the
            // gateway's own tools.
            let fetch = fetch_list(
                servers,
                server,
                kind,
                freshness,
                DiskCacheUse::Preferred,
                caller,
            );
            if let Ok(server_list) = timeout(servers.discovery_timeout, fetch).await {
                return server_list;
            }
        }

        let in_memory = session.and_then(|session| session.list_cache.get_last(list_key));
        let list = in_memory.or_else(|| {
            server
                .disk_cache
                .load_list_with_apps(server.as_config(), list_key)
        });
        ServerList::new(server, list, None)
    };
    join_all(servers.iter().map(fetch_one)).await
}

/// Fetches the list of one server. After a failure or a timeout, the result has the error and any
/// cached list.
pub async fn fetch_list(
    servers: &ServerSet,
    server: &Arc<Server>,
    kind: ListKind,
    freshness: Freshness,
    disk_cache_use: DiskCacheUse,
    caller: &RequestContext,
) -> ServerList {
    let list_key = ListKey::new(kind, caller);
    let session = match server.get_session(caller) {
        Ok(session) => session,
        Err(failure) => {
            return ServerList::new(
                server,
                load_from_disk(server, list_key),
                Some(failure.into_cause()),
            );
        }
    };

    if disk_cache_use == DiskCacheUse::Preferred
        && session.get_open_connection().is_none()
        && session.list_cache.get_last(list_key).is_none()
        && let Some((list, is_recent)) = server.disk_cache.load_list(server.as_config(), list_key)
    {
        if !is_recent {
            // This refreshes the list in the background.
            session.fetch_list(list_key);
        }
        return ServerList::new(server, Some(list), None);
    }

    // A single server delays no other server, so it has no timeout. A list of skills always has
    // one, so that a slow server does not delay the local skills.
    let has_timeout = servers.len() > 1 || kind == ListKind::SKILLS;
    let discovery_timeout = has_timeout.then_some(servers.discovery_timeout);
    match wait_for_list(server, &session, list_key, freshness, discovery_timeout).await {
        Ok(list) => ServerList::new(server, Some(list), None),
        Err(error) => {
            let cached_list = session
                .list_cache
                .get_last(list_key)
                .or_else(|| load_from_disk(server, list_key));
            ServerList::new(server, cached_list, Some(error))
        }
    }
}

async fn wait_for_list(
    server: &Server,
    session: &Arc<DownstreamSession>,
    list_key: ListKey,
    freshness: Freshness,
    discovery_timeout: Option<Duration>,
) -> Result<Arc<ItemList>, ServerError> {
    let mut list_timeout = discovery_timeout;
    if session.has_failed() || session.list_cache.get_last(list_key).is_some() {
        list_timeout = discovery_timeout.map(|timeout| timeout.min(SHORT_DISCOVERY_TIMEOUT));
    }

    let fetch = async {
        if server.admission.get_denial().is_some() {
            // Bypass the cache, so that a denied server is checked again even while its list is
            // fresh.
            session
                .fetch_list(list_key)
                .wait_with_timeout(list_timeout)
                .await
        } else {
            session.get_list(list_key, freshness, list_timeout).await
        }
    };
    // The discovery timeout counts from the start of the connection attempt, which an earlier
    // request may have begun.
    let result = tokio::select! {
        biased;
        result = fetch => result,
        true = is_connect_timed_out(session, discovery_timeout) => None,
    };
    result.unwrap_or(Err(ServerError::StillStarting))
}

/// Returns whether the connection attempt is still unfinished when `timeout` has passed since it
/// began.
async fn is_connect_timed_out(session: &Arc<DownstreamSession>, timeout: Option<Duration>) -> bool {
    if timeout.is_none() {
        return false;
    }
    let Ok(attempt) = session.start_connecting() else {
        return false;
    };
    attempt.wait_with_timeout(timeout).await.is_none()
}

fn load_from_disk(server: &Server, list_key: ListKey) -> Option<Arc<ItemList>> {
    let (list, _is_recent) = server.disk_cache.load_list(server.as_config(), list_key)?;
    Some(list)
}

/// Starts each server and counts its tools, without a discovery timeout.
pub async fn count_tools(
    servers: &ServerSet,
    caller: &RequestContext,
) -> Vec<Result<usize, ServerError>> {
    let count_one = async |server: &Arc<Server>| {
        let session = server
            .get_session(caller)
            .map_err(RequestFailure::into_cause)?;
        let tools = session
            .fetch_list(ListKey::new(ListKind::TOOLS, caller))
            .wait()
            .await;
        Ok(tools?.model_visible_items().len())
    };
    join_all(servers.iter().map(count_one)).await
}
