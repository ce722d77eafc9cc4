//! Detects collisions between Apps, and resolves the names of App tools.
//!
//! An App (the MCP Apps extension) is a tool with a UI resource: an HTML document with a `ui://`
//! URI. That document calls its server's tools by their unprefixed names, and the tool refers to
//! the document by URI. Neither can be renamed, so if an App shares a name or a URI with anything
//! else, the whole App is omitted.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use mcproof_wire::RpcError;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::support::text::truncate;

use super::lookup::{Target, is_usable_by, look_up_item, require_permit};
use super::meta_tools::META_TOOL_NAMES;
use super::server_lists::{ServerList, fetch_app_lists, fetch_lists};
use super::server_set::{Exposure, ServerSet};
use super::uri::is_ui_resource;
use crate::cache::{Freshness, ListItem};
use crate::downstream::Server;
use crate::log;
use crate::policy::{Action, Subject};
use crate::request_context::RequestContext;

/// The maximum length of a name or URI that a message quotes.
const MAX_KEY_BYTES: usize = 200;

/// Why a server's App is omitted.
pub struct Collision {
    /// The other server that has `key`, or `None` for the gateway itself.
    other_server: Option<String>,
    /// The noun for `key` in messages: `tool`, or `page` for a UI resource.
    kind: &'static str,
    /// The tool name, or the URI of the UI resource.
    key: String,
}

impl fmt::Display for Collision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.other_server {
            Some(server) => write!(formatter, "the server `{server}`")?,
            None => write!(formatter, "the gateway")?,
        }
        write!(formatter, " also has the {} `{}`", self.kind, self.key)
    }
}

impl Collision {
    /// Formats the message for a client that tries to use the App of `server`.
    pub fn format_message(&self, server: &Server) -> String {
        log::sanitize_text(&format!(
            "The App of the server `{}` is left out, because {self}",
            server.name
        ))
    }
}

/// The first collision of each server, by server name.
#[derive(Default)]
pub struct Collisions(BTreeMap<String, Collision>);

impl Collisions {
    pub fn get(&self, server: &Server) -> Option<&Collision> {
        self.0.get(&server.name)
    }

    fn add(
        &mut self,
        server_name: &str,
        other_server: Option<&str>,
        kind: &'static str,
        key: &str,
    ) {
        self.0
            .entry(server_name.into())
            .or_insert_with(|| Collision {
                other_server: other_server.map(String::from),
                kind,
                key: truncate(key, MAX_KEY_BYTES).into_owned(),
            });
    }

    /// Adds a collision for each server that has the same key in `keys` as another server.
    fn add_duplicates<'a>(
        &mut self,
        kind: &'static str,
        keys: impl Iterator<Item = (&'a Server, &'a str)>,
    ) {
        let mut servers_by_key: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for (server, key) in keys {
            servers_by_key.entry(key).or_default().insert(&server.name);
        }

        for (key, server_names) in &servers_by_key {
            for server_name in server_names {
                if let Some(other_server) = server_names.iter().find(|name| *name != server_name) {
                    self.add(server_name, Some(other_server), kind, key);
                }
            }
        }
    }
}

/// Finds and logs the collisions of the Apps in `tool_lists`, which has one list for each server.
pub async fn find_collisions(
    servers: &ServerSet,
    tool_lists: &[ServerList],
    caller: &RequestContext,
) -> Collisions {
    let mut app_tools: Vec<(&Server, &ListItem)> = Vec::new();
    for tool_list in tool_lists {
        app_tools.extend(
            tool_list
                .app_tools()
                .iter()
                .map(|tool| (&*tool_list.server, &**tool)),
        );
    }

    // An App tool can collide with a tool of the gateway, or with the prefixed name of an ordinary
    // tool.
    let mut collisions = Collisions::default();
    for (server, tool) in &app_tools {
        let name = tool.key.as_str();
        let has_alias = |other: &&ServerList| {
            other
                .list
                .as_ref()
                .is_some_and(|list| list.get_by_alias(name).is_some())
        };
        match servers.exposure {
            Exposure::Meta if META_TOOL_NAMES.contains(&name) => {
                collisions.add(&server.name, None, "tool", name)
            }
            Exposure::Direct if let Some(other) = tool_lists.iter().find(has_alias) => {
                collisions.add(&server.name, Some(&other.server.name), "tool", name);
            }
            _ => {}
        }
    }

    // It can also collide with another server's App tool or UI resource.
    if tool_lists.len() > 1 && !app_tools.is_empty() {
        collisions.add_duplicates(
            "tool",
            app_tools
                .iter()
                .map(|(server, tool)| (*server, tool.key.as_str())),
        );

        let resource_lists =
            fetch_app_lists(servers, ListKind::RESOURCES, Freshness::Confirmed, caller).await;
        let declared_uris = app_tools
            .iter()
            .filter_map(|(server, tool)| Some((*server, tool.get_ui_resource_uri()?)));
        let listed_uris = resource_lists.iter().flat_map(list_ui_resources);
        collisions.add_duplicates("page", declared_uris.chain(listed_uris));
    }

    for (server, collision) in &collisions.0 {
        if log::is_first_occurrence(&format!("{server}: {collision}")) {
            tracing::warn!(server, "its App is left out, because {collision}");
        }
    }
    collisions
}

fn list_ui_resources(resource_list: &ServerList) -> impl Iterator<Item = (&Server, &str)> {
    let uris = resource_list
        .model_visible_items()
        .iter()
        .map(|item| item.key.as_str());
    uris.filter(|uri| is_ui_resource(uri))
        .map(|uri| (&*resource_list.server, uri))
}

/// Resolves an unprefixed tool name, as an App's UI sends it. Returns `None` if the name is unknown
/// or ambiguous.
pub async fn find_app_tool<'a>(
    servers: &'a ServerSet,
    name: &str,
    caller: &RequestContext,
) -> Result<Option<Target<'a>>, RpcError> {
    let tool_lists = fetch_lists(servers, ListKind::TOOLS, Freshness::Confirmed, caller).await;

    let mut candidates = Vec::new();
    for (server, tool_list) in servers.iter().zip(&tool_lists) {
        if let Some(tool) = tool_list
            .list
            .as_ref()
            .and_then(|list| list.get_permitted(name))
        {
            let server_has_app = !tool_list.app_tools().is_empty();
            candidates.push(Candidate {
                server,
                is_app_tool: tool.app_role.is_some(),
                server_has_app,
            });
        }
    }
    if candidates.is_empty() {
        deny_if_withheld(&tool_lists, name, caller)?;
    }
    let Some(server) = select_server(&candidates, caller) else {
        return Ok(None);
    };

    if let Some(collision) = find_collisions(servers, &tool_lists, caller)
        .await
        .get(server)
    {
        return Err(RpcError::invalid_params(collision.format_message(server)));
    }
    let tool = look_up_item(server, ListKind::TOOLS, caller, |list| {
        list.get_permitted(name)
    })
    .await?;
    Ok(tool
        .filter(|tool| is_usable_by(tool, caller))
        .map(|tool| Target::from_item(server, tool)))
}

/// A server that has a tool with the requested name.
struct Candidate<'a> {
    server: &'a Arc<Server>,
    is_app_tool: bool,
    server_has_app: bool,
}

fn select_server<'a>(
    candidates: &[Candidate<'a>],
    caller: &RequestContext,
) -> Option<&'a Arc<Server>> {
    if let Some(candidate) = candidates.iter().find(|candidate| candidate.is_app_tool) {
        return Some(candidate.server);
    }
    // An App's UI may also call its server's ordinary tools, if the name is unambiguous.
    match candidates {
        [only] if only.server_has_app && caller.capabilities.supports_apps() => Some(only.server),
        _ => None,
    }
}

/// Fails and audits the denial if `name` is the unprefixed name of a tool that policy hides.
fn deny_if_withheld(
    tool_lists: &[ServerList],
    name: &str,
    caller: &RequestContext,
) -> Result<(), RpcError> {
    for ServerList { server, list, .. } in tool_lists {
        if let Some(tool) = list.as_ref().and_then(|list| list.get_withheld(name)) {
            require_permit(server, caller, Action::Use, Subject::Tool(&tool.key))?;
        }
    }
    Ok(())
}
