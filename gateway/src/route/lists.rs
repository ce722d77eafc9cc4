//! Serves the lists of tools, prompts, resources and templates, in pages.

use std::time::Duration;

use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::transport::server::ServiceCall;
use mcproof_wire::{RawJson, RawObject, Reply, RpcError};

use super::apps::find_collisions;
use super::list_merge::{ListedItem, merge_by_name, merge_by_uri};
use super::meta_tools::list_meta_tools;
use super::params::build_invalid_cursor_error;
use super::server_lists::{ServerList, fetch_app_lists, fetch_lists};
use super::server_set::{Exposure, ServerSet};
use super::uri::is_ui_resource;
use crate::cache::{Freshness, ListKey};
use crate::downstream::{RequestFailure, Server};
use crate::request_context::RequestContext;
use crate::translate::result::VersionedResponse;

/// The maximum number of items in one page of a list. It is large, because many hosts read only the
/// first page.
pub const PAGE_SIZE: usize = 1000;
/// How many additional members of a single server's list result are copied to the gateway's result.
const MAX_EXTRA_MEMBERS: usize = 100;
/// A cursor is this prefix, followed by the index of the page's first item.
const CURSOR_PREFIX: &str = "from-";

pub async fn handle_list(
    servers: &ServerSet,
    kind: ListKind,
    call: &ServiceCall,
    caller: &RequestContext,
) -> Reply {
    let start = match call.params.get("cursor") {
        None => 0,
        Some(cursor) => parse_cursor(cursor).ok_or_else(build_invalid_cursor_error)?,
    };
    // Later pages use the same server lists as the first page, so that the pages are consistent.
    let freshness = if start == 0 {
        Freshness::Fresh
    } else {
        Freshness::Confirmed
    };

    let has_meta_tools = servers.exposure == Exposure::Meta && kind == ListKind::TOOLS;
    let server_lists = if has_meta_tools {
        fetch_app_lists(servers, kind, freshness, caller).await
    } else {
        fetch_and_mark_served(servers, kind, freshness, caller).await?
    };
    let items = merge_lists(servers, kind, &server_lists, has_meta_tools, caller).await;

    let mut meta_tools = Vec::new();
    if has_meta_tools {
        meta_tools = list_meta_tools(caller.capabilities.supports_apps() && !items.is_empty());
    }
    let total_count = meta_tools.len() + items.len();
    if start > 0 && start >= total_count {
        return Err(build_invalid_cursor_error());
    }

    let server_start = start.saturating_sub(meta_tools.len());
    let descriptors = items[server_start..]
        .iter()
        .map(|item| item.build_descriptor(call.revision));
    let page = meta_tools
        .into_iter()
        .skip(start)
        .chain(descriptors)
        .take(PAGE_SIZE);
    let mut result = RawObject::default().with(kind.field, RawJson::from_items(page));

    if !has_meta_tools
        && let [
            ServerList {
                list: Some(only_list),
                ..
            },
        ] = &server_lists[..]
    {
        for (key, value) in only_list.extra_members.iter().take(MAX_EXTRA_MEMBERS) {
            result.set(&key.as_str().unwrap_or_default(), value.clone());
        }
    }
    let next_start = start + PAGE_SIZE;
    if next_start < total_count {
        result.set(
            "nextCursor",
            RawJson::from_value(&format!("{CURSOR_PREFIX}{next_start}")),
        );
    }
    set_cache_hints(&mut result, &server_lists);
    VersionedResponse::from_gateway(result).into_reply(call, false)
}

fn parse_cursor(cursor: &RawJson) -> Option<usize> {
    let start: usize = cursor.as_str()?.strip_prefix(CURSOR_PREFIX)?.parse().ok()?;
    (start > 0 && start.is_multiple_of(PAGE_SIZE)).then_some(start)
}

/// Fetches the lists, and records their digests, so that the client is notified when a list changes
/// later.
async fn fetch_and_mark_served(
    servers: &ServerSet,
    kind: ListKind,
    freshness: Freshness,
    caller: &RequestContext,
) -> Result<Vec<ServerList>, RpcError> {
    let set_served_digest = |server: &Server, digest: Option<&str>| {
        if let Some(session) = server.find_session(caller) {
            session
                .list_cache
                .set_served_digest(ListKey::new(kind, caller), digest.map(String::from));
        }
    };

    // This response will include any change that the fetch finds, so such a change needs no
    // notification.
    for server in servers.iter() {
        set_served_digest(server, None);
    }
    let server_lists = fetch_lists(servers, kind, freshness, caller).await;
    for server_list in &server_lists {
        set_served_digest(&server_list.server, Some(server_list.digest()));
    }

    // An empty list would hide that the only server is unavailable.
    if let [
        ServerList {
            server,
            list: None,
            error: Some(error),
        },
    ] = &server_lists[..]
    {
        return Err(server.build_error(RequestFailure::NotRun(error.clone())));
    }
    Ok(server_lists)
}

/// Merges `server_lists`, without the items that policy hides and without Apps that collide.
async fn merge_lists<'a>(
    servers: &ServerSet,
    kind: ListKind,
    server_lists: &'a [ServerList],
    only_app_tools: bool,
    caller: &RequestContext,
) -> Vec<ListedItem<'a>> {
    if kind == ListKind::TOOLS {
        let collisions = find_collisions(servers, server_lists, caller).await;
        return merge_by_name(kind, server_lists, &collisions, only_app_tools, caller);
    }

    // Whether an App's UI resource is listed can depend on the tool that declares it.
    let needs_tools = |server_list: &ServerList| {
        let may_omit_ui_resources =
            servers.may_have_collisions() || server_list.server.policy.restricts_resources();
        may_omit_ui_resources
            && server_list
                .model_visible_items()
                .iter()
                .any(|item| is_ui_resource(&item.key))
    };
    let mut tool_lists = Vec::new();
    if server_lists.iter().any(needs_tools) {
        tool_lists = fetch_lists(servers, ListKind::TOOLS, Freshness::Confirmed, caller).await;
    }

    let collisions = find_collisions(servers, &tool_lists, caller).await;
    match kind.key {
        "name" => merge_by_name(kind, server_lists, &collisions, only_app_tools, caller),
        _ => merge_by_uri(server_lists, &tool_lists, &collisions, caller),
    }
}

/// Sets `ttlMs` to the shortest lifetime of `server_lists`, and `cacheScope` to `public` only if
/// all are public.
fn set_cache_hints(result: &mut RawObject, server_lists: &[ServerList]) {
    let mut shortest_lifetime: Option<Duration> = None;
    let mut is_public = !server_lists.is_empty();

    for server_list in server_lists {
        let mut lifetime = Duration::ZERO;
        if let ServerList {
            list: Some(list),
            error: None,
            ..
        } = server_list
            && list.has_stated_lifetime
        {
            lifetime = list.get_remaining_lifetime();
            // Which App tools are listed depends on the client's capabilities.
            is_public &= list.is_public && list.app_tools().is_empty();
        } else {
            is_public = false;
        }
        shortest_lifetime =
            Some(shortest_lifetime.map_or(lifetime, |shortest| shortest.min(lifetime)));
    }

    result.set(
        "ttlMs",
        RawJson::from_value(&shortest_lifetime.unwrap_or_default().as_millis()),
    );
    result.set(
        "cacheScope",
        RawJson::from_value(if is_public { "public" } else { "private" }),
    );
}
