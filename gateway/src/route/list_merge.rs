//! Merges the servers' lists into the list that one client sees.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::support::text::truncate;
use mcproof_wire::{RawJson, Revision};

use super::apps::Collisions;
use super::lookup::{is_usable_by, to_named_subject, to_resource_subject};
use super::server_lists::ServerList;
use super::uri::is_ui_resource;
use crate::cache::ListItem;
use crate::log;
use crate::policy::is_visible;
use crate::request_context::RequestContext;
use crate::skills::uri::is_gateway_skill_uri;
use crate::translate::tool::{remove_app_meta, translate_descriptor};

/// An item of a merged list.
pub struct ListedItem<'a> {
    item: &'a ListItem,
    /// The listed name, if it differs from the server's name for the item.
    alias: Option<&'a str>,
    /// The item is a tool of an App that is omitted, so it is listed as an ordinary tool.
    is_app_omitted: bool,
}

impl<'a> ListedItem<'a> {
    fn unchanged(item: &'a ListItem) -> Self {
        Self {
            item,
            alias: None,
            is_app_omitted: false,
        }
    }

    pub fn build_descriptor(&self, revision: Revision) -> RawJson {
        let descriptor = translate_descriptor(self.item, self.alias, revision);
        if self.is_app_omitted {
            remove_app_meta(&descriptor)
        } else {
            descriptor
        }
    }
}

/// Merges tools or prompts, in the order of the configuration. With `only_app_tools`, the result
/// has only the tools that a host must call directly, and not through `run`.
pub fn merge_by_name<'a>(
    kind: ListKind,
    server_lists: &'a [ServerList],
    collisions: &Collisions,
    only_app_tools: bool,
    caller: &RequestContext,
) -> Vec<ListedItem<'a>> {
    let mut merged = Vec::new();
    for ServerList { server, list, .. } in server_lists {
        let Some(list) = list else { continue };
        let has_collision = collisions.get(server).is_some();
        let items = if only_app_tools {
            list.app_tools()
        } else {
            list.permitted_items()
        };

        for item in items {
            if !is_visible(server, &caller.peer, to_named_subject(kind, &item.key)) {
                continue;
            }

            let is_app_tool = item.app_role.is_some();
            if is_app_tool && !has_collision {
                let is_needed = !only_app_tools
                    || item.get_ui_resource_uri().is_some()
                    || caller.capabilities.supports_apps();
                if is_needed && is_usable_by(item, caller) {
                    merged.push(ListedItem::unchanged(item));
                }
            } else if !only_app_tools && !item.is_callback() {
                merged.push(ListedItem {
                    item,
                    alias: item.alias.as_deref(),
                    is_app_omitted: is_app_tool,
                });
            }
        }
    }
    merged
}

/// Merges resources or templates. A URI cannot be renamed, because results and App UIs refer to it,
/// so a duplicate URI is listed only for the first server that exposes it.
///
/// `tool_lists` is either empty or in the same order as `server_lists`.
pub fn merge_by_uri<'a>(
    server_lists: &'a [ServerList],
    tool_lists: &[ServerList],
    collisions: &Collisions,
    caller: &RequestContext,
) -> Vec<ListedItem<'a>> {
    let mut merged = Vec::new();
    let mut owners = HashMap::new();
    // The first duplicate URI of each pair of servers.
    let mut duplicates = BTreeMap::new();

    for (index, server_list) in server_lists.iter().enumerate() {
        let server = &server_list.server;
        let tools = tool_lists
            .get(index)
            .and_then(|tool_list| tool_list.list.as_deref());
        let has_collision = collisions.get(server).is_some();

        for item in server_list.model_visible_items() {
            let uri = item.key.as_str();
            let is_ui_uri = is_ui_resource(uri);
            if is_gateway_skill_uri(uri) || (is_ui_uri && has_collision) {
                continue;
            }
            let declaring_tool = if is_ui_uri {
                tools.and_then(|tools| tools.get_ui_resource_tool(uri))
            } else {
                None
            };
            if !is_visible(
                server,
                &caller.peer,
                to_resource_subject(uri, declaring_tool.map(Arc::as_ref)),
            ) {
                continue;
            }

            match owners.get(uri) {
                None => {
                    owners.insert(uri, &server.name);
                    merged.push(ListedItem::unchanged(item));
                }
                Some(&owner) if *owner != server.name => {
                    duplicates.entry((owner, &server.name)).or_insert(uri);
                }
                Some(_) => {}
            }
        }
    }

    for ((owner, other), uri) in duplicates {
        log::warn_once(format!(
            "the servers `{owner}` and `{other}` both list `{}`. Each URI that both list is read \
             from `{owner}`; to read it from `{other}`, reorder them or set `allowResources` for \
             `{owner}`",
            truncate(uri, 200)
        ));
    }
    merged
}
