//! Fetches all pages of one list from a server, and decides how long the list may be cached.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mcproof_wire::protocol::meta;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::{RawJson, RawObject, Transport, code};

use super::connection::Connection;
use super::exchange::send_request;
use crate::cache::{ItemList, ListKey, parse_cache_hints};
use crate::request_context::ClientCapabilities;
use crate::server_error::{
    ListError, MAX_LIST_BYTES, MAX_LIST_ITEMS, MAX_LIST_PAGES, RequestFailure, ServerError,
};

/// The timeout for a whole list, as a multiple of the timeout for one page.
const LIST_TIMEOUT_FACTOR: u32 = 5;
/// The cache lifetime of a list that has no `ttlMs`, if the server sends change notifications.
const NOTIFIED_LIST_LIFETIME: Duration = Duration::from_secs(300);
/// The minimum length of a list that is cached although it has no `ttlMs` and no change
/// notifications. Fetching such a list for each search is too slow, so it is cached for
/// [`LIFETIME_PER_ITEM`] times its length.
const MIN_LONG_LIST_ITEMS: usize = 100;
const LIFETIME_PER_ITEM: Duration = Duration::from_millis(20);

/// Fetches the list `key`. If it equals the `previous` list, the two share their parsed items.
pub(super) async fn fetch_all_pages(
    connection: &Arc<Connection>,
    key: ListKey,
    previous: Option<&ItemList>,
) -> Result<ItemList, ServerError> {
    let handshake = connection.handshake();
    let is_supported = handshake.has_list(key.kind);
    let can_cache_until_notified = !is_supported
        || (handshake.has_capability_flag(key.kind.capability, "listChanged")
            && connection.can_receive_notifications());

    let mut pages = PageCollector::new(key.kind);
    if is_supported {
        collect_pages(connection, key, &mut pages).await?;
    }

    let default_lifetime = choose_default_lifetime(pages.items.len(), can_cache_until_notified);
    let sends_param_headers =
        connection.is_modern() && connection.transport == Transport::StreamableHttp;
    let mut list = ItemList::new(
        connection.server.as_config(),
        key.kind,
        pages.items,
        sends_param_headers,
        previous,
    );
    list.expires_at = Some(
        pages
            .expires_at
            .unwrap_or_else(|| Instant::now() + default_lifetime),
    );
    list.has_stated_lifetime = connection.is_modern();
    list.is_public = pages.is_public;
    list.extra_members = pages.extra_members.unwrap_or_default();
    Ok(list)
}

async fn collect_pages(
    connection: &Arc<Connection>,
    key: ListKey,
    pages: &mut PageCollector,
) -> Result<(), ServerError> {
    let method = key.kind.method;
    let started_at = Instant::now();
    let timeout = connection.server.options.start_timeout.0 * LIST_TIMEOUT_FACTOR;

    let mut params = RawObject::default();
    loop {
        if started_at.elapsed() > timeout {
            return Err(ListError::Timeout { method, timeout }.into());
        }
        // A legacy server received the capabilities in its handshake.
        if key.supports_apps && connection.is_modern() {
            let capabilities = ClientCapabilities::only_apps().to_json(connection.get_revision());
            params.set(
                "_meta",
                RawObject::default().with(meta::CLIENT_CAPABILITIES, capabilities),
            );
        }

        let page = match send_request(connection, method, &params)
            .await
            .map_err(RequestFailure::into_cause)?
        {
            Ok(page) => page,
            // Servers with resources often do not implement `resources/templates/list`.
            Err(error)
                if error.code() == Some(code::METHOD_NOT_FOUND) && pages.cursors.is_empty() =>
            {
                return Ok(());
            }
            Err(error) => return Err(ServerError::from_error_response(method, &error)),
        };
        let Some(next_cursor) = pages.add_page(&page)? else {
            return Ok(());
        };
        params = RawObject::default().with("cursor", next_cursor);
    }
}

fn choose_default_lifetime(item_count: usize, can_cache_until_notified: bool) -> Duration {
    if can_cache_until_notified {
        NOTIFIED_LIST_LIFETIME
    } else if item_count < MIN_LONG_LIST_ITEMS {
        Duration::ZERO
    } else {
        (LIFETIME_PER_ITEM * item_count as u32).min(NOTIFIED_LIST_LIFETIME)
    }
}

/// The pages of one list that have arrived so far.
struct PageCollector {
    kind: ListKind,
    items: Vec<RawJson>,
    byte_count: usize,
    cursors: HashSet<RawJson>,
    /// The earliest expiry of any page.
    expires_at: Option<Instant>,
    /// True if every page has `"cacheScope": "public"`.
    is_public: bool,
    /// The members of the first page other than its items and its cursor.
    extra_members: Option<RawObject>,
}

impl PageCollector {
    fn new(kind: ListKind) -> Self {
        Self {
            kind,
            items: Vec::new(),
            byte_count: 0,
            cursors: HashSet::new(),
            expires_at: None,
            is_public: true,
            extra_members: None,
        }
    }

    /// Adds `page`, and returns the cursor of the next page, if there is one.
    fn add_page(&mut self, page: &RawJson) -> Result<Option<RawJson>, ListError> {
        let ListKind { method, field, .. } = self.kind;
        self.byte_count += page.as_bytes().len();
        // Copy the page, so that the cached items do not keep the whole read buffer alive.
        let mut page = page.to_detached().to_object().unwrap_or_default();

        if let Some(items) = page.remove(field).filter(|items| !items.is_null()) {
            match items.to_array() {
                Some(items) => self.items.extend(items),
                None if items.as_text().starts_with('[') => {
                    return Err(ListError::TooLong { method });
                }
                None => return Err(ListError::NotAnArray { method, field }),
            }
        }
        if self.cursors.len() >= MAX_LIST_PAGES
            || self.items.len() > MAX_LIST_ITEMS
            || self.byte_count > MAX_LIST_BYTES
        {
            return Err(ListError::TooLong { method });
        }

        let hints = parse_cache_hints(&page);
        self.is_public &= hints.is_public;
        if let Some(lifetime) = hints.lifetime {
            let page_expiry = Instant::now() + lifetime;
            self.expires_at = Some(
                self.expires_at
                    .map_or(page_expiry, |expiry| expiry.min(page_expiry)),
            );
        }

        let next_cursor = page.remove("nextCursor").filter(|cursor| !cursor.is_null());
        self.extra_members.get_or_insert(page);

        // A repeated cursor would loop forever, so it ends the list.
        let Some(cursor) = next_cursor else {
            return Ok(None);
        };
        let is_new_cursor = self.cursors.insert(cursor.clone());
        Ok(is_new_cursor.then_some(cursor))
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use serde_json::json;

    use super::*;

    #[test]
    fn repeated_cursor_ends_the_list() {
        let mut pages = PageCollector::new(ListKind::TOOLS);
        let page = json!({"tools": [{"name": "a"}], "nextCursor": "same"}).into();
        assert_eq!(
            pages.add_page(&page).unwrap(),
            Some(RawJson::from_value("same"))
        );
        assert_eq!(pages.add_page(&page).unwrap(), None);
    }

    #[test]
    fn items_must_be_an_array_or_absent() {
        let mut pages = PageCollector::new(ListKind::TOOLS);
        assert_matches!(pages.add_page(&json!({"tools": null}).into()), Ok(None));
        assert_matches!(
            pages.add_page(&json!({"tools": {}}).into()),
            Err(ListError::NotAnArray { field: "tools", .. })
        );
    }

    #[test]
    fn list_without_notifications_is_cached_only_if_it_is_long() {
        let lifetimes = [99, 100, 200_000]
            .map(|item_count| choose_default_lifetime(item_count, false).as_secs());
        assert_eq!(lifetimes, [0, 2, 300]);
        assert_eq!(choose_default_lifetime(1, true), NOTIFIED_LIST_LIFETIME);
    }
}
