//! Finds the servers that may have a resource URI.

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::{RpcError, lock};
use serde_json::json;

use super::apps::find_collisions;
use super::links::{ResourceLinks, has_resources};
use super::server_lists::{ServerList, fetch_lists};
use super::server_set::ServerSet;
use super::uri::{get_scheme, is_ui_resource, matches_template};
use crate::cache::Freshness;
use crate::digest::hash_parts;
use crate::downstream::Server;
use crate::policy::{Subject, is_visible};
use crate::request_context::RequestContext;
use crate::skills::uri::is_gateway_skill_uri;

const MAX_RECORDED_OWNERS: usize = 4096;

/// Why a server may have a URI. A smaller value is stronger evidence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum OwnerEvidence {
    /// The server lists the URI, or one of its tools declares it as a UI resource.
    Listed,
    MatchesTemplateAndLinked,
    MatchesTemplate,
    /// The server returned the URI in a result for this client.
    Linked,
    /// The server has other URIs with the same scheme.
    SameScheme,
    HasResources,
}

pub struct UriRouter {
    servers: Arc<ServerSet>,
    links: Arc<ResourceLinks>,
    /// The server that last served a URI for which there were several candidates, by the hash of
    /// the URI.
    owners: Mutex<IndexMap<String, Arc<Server>>>,
}

impl UriRouter {
    pub fn new(servers: Arc<ServerSet>, links: Arc<ResourceLinks>) -> Self {
        Self {
            servers,
            links,
            owners: Mutex::default(),
        }
    }

    pub fn get_recorded_owner(&self, uri: &str) -> Option<Arc<Server>> {
        lock(&self.owners).get(&hash_parts([uri])).cloned()
    }

    pub fn record_owner(&self, uri: &str, server: &Arc<Server>) {
        let mut owners = lock(&self.owners);
        owners.insert(hash_parts([uri]), server.clone());
        if owners.len() > MAX_RECORDED_OWNERS {
            owners.shift_remove_index(0);
        }
    }

    /// Returns the servers that may have `uri`, in the order in which to try them.
    pub async fn find_servers(
        &self,
        uri: &str,
        caller: &RequestContext,
    ) -> Result<Vec<Arc<Server>>, RpcError> {
        if is_gateway_skill_uri(uri) {
            return Ok(Vec::new());
        }

        let is_single_server = self.servers.len() == 1;
        if is_ui_resource(uri) && self.servers.may_have_collisions() {
            return Ok(match self.find_ui_resource_owner(uri, caller).await? {
                Some(owner) => vec![owner],
                // A server that has not started yet has not declared whether it has resources.
                None if is_single_server => self.servers.enabled.clone(),
                None => Vec::new(),
            });
        }
        if is_single_server {
            return Ok(self.servers.enabled.clone());
        }

        let (resource_lists, template_lists) = tokio::join!(
            self.fetch_lists(ListKind::RESOURCES, caller),
            self.fetch_lists(ListKind::TEMPLATES, caller)
        );
        let evidence: Vec<_> = resource_lists
            .iter()
            .zip(&template_lists)
            .map(|(resources, templates)| find_resource_evidence(uri, resources, templates))
            .collect();

        let mut candidates = self.select_strongest(&evidence);
        if !evidence.contains(&Some(OwnerEvidence::Listed)) {
            let has_template = evidence.contains(&Some(OwnerEvidence::MatchesTemplate));
            self.reorder_by_history(&mut candidates, uri, has_template, caller);
        }
        // Servers whose policy denies the URI come last.
        candidates.sort_by_key(|server| !is_visible(server, &caller.peer, Subject::Resource(uri)));
        Ok(candidates)
    }

    /// Reorders `candidates` for the unlisted `uri`: first the server that last linked to it, then
    /// the server that last served it, then the others. `has_template` is whether `candidates` were
    /// selected by a matching template.
    fn reorder_by_history(
        &self,
        candidates: &mut Vec<Arc<Server>>,
        uri: &str,
        has_template: bool,
        caller: &RequestContext,
    ) {
        if let Some(owner) = self.get_recorded_owner(uri) {
            candidates.retain(|server| !Arc::ptr_eq(server, &owner));
            candidates.insert(0, owner);
        }

        let Some(linking_server) = self.links.get_server(uri, caller) else {
            return;
        };
        match candidates
            .iter()
            .position(|server| Arc::ptr_eq(server, &linking_server))
        {
            Some(index) => candidates[..=index].rotate_right(1),
            // A server whose template matches the URI takes precedence over a server that only
            // linked to it.
            None if has_template => candidates.push(linking_server),
            None => candidates.insert(0, linking_server),
        }
    }

    /// Returns the one server that has the UI resource `uri`. An ambiguous URI is an error, because
    /// a UI from the wrong server could call another server's tools.
    async fn find_ui_resource_owner(
        &self,
        uri: &str,
        caller: &RequestContext,
    ) -> Result<Option<Arc<Server>>, RpcError> {
        let (tool_lists, resource_lists, template_lists) = tokio::join!(
            self.fetch_lists(ListKind::TOOLS, caller),
            self.fetch_lists(ListKind::RESOURCES, caller),
            self.fetch_lists(ListKind::TEMPLATES, caller),
        );

        let linking_server = self.links.get_server(uri, caller);
        let mut evidence = Vec::new();
        for (index, server) in self.servers.iter().enumerate() {
            let is_linked = linking_server
                .as_ref()
                .is_some_and(|linking_server| Arc::ptr_eq(linking_server, server));
            let tools = &tool_lists[index];
            evidence.push(find_ui_resource_evidence(
                uri,
                tools,
                &resource_lists[index],
                &template_lists[index],
                is_linked,
            ));
        }

        let reason = match &self.select_strongest(&evidence)[..] {
            [] => return Ok(None),
            [owner] => match find_collisions(&self.servers, &tool_lists, caller)
                .await
                .get(owner)
            {
                None => return Ok(Some(owner.clone())),
                Some(collision) => collision.format_message(owner),
            },
            [first, second, ..] => format!(
                "It could be the page of `{}` or of `{}`",
                first.name, second.name
            ),
        };
        let code = caller.revision.get_features().resource_not_found;
        Err(RpcError::with_data(
            code,
            format!("Resource not found. {reason}"),
            json!({"uri": uri}),
        ))
    }

    async fn fetch_lists(&self, kind: ListKind, caller: &RequestContext) -> Vec<ServerList> {
        fetch_lists(&self.servers, kind, Freshness::Confirmed, caller).await
    }

    /// Returns all servers that have the strongest evidence. `evidence` has one element for each
    /// server.
    fn select_strongest(&self, evidence: &[Option<OwnerEvidence>]) -> Vec<Arc<Server>> {
        let Some(strongest) = evidence.iter().flatten().min() else {
            return Vec::new();
        };
        let servers = self
            .servers
            .iter()
            .zip(evidence)
            .filter(|(_, evidence)| **evidence == Some(*strongest));
        servers.map(|(server, _)| server.clone()).collect()
    }
}

fn find_resource_evidence(
    uri: &str,
    resources: &ServerList,
    templates: &ServerList,
) -> Option<OwnerEvidence> {
    if resources.get(uri).is_some() || templates.get(uri).is_some() {
        Some(OwnerEvidence::Listed)
    } else if templates
        .model_visible_items()
        .iter()
        .any(|template| matches_template(&template.key, uri))
    {
        Some(OwnerEvidence::MatchesTemplate)
    } else if resources
        .model_visible_items()
        .iter()
        .chain(templates.model_visible_items())
        .any(|item| get_scheme(&item.key) == get_scheme(uri))
    {
        Some(OwnerEvidence::SameScheme)
    } else {
        has_resources(&resources.server).then_some(OwnerEvidence::HasResources)
    }
}

fn find_ui_resource_evidence(
    uri: &str,
    tools: &ServerList,
    resources: &ServerList,
    templates: &ServerList,
    is_linked: bool,
) -> Option<OwnerEvidence> {
    let app_tools = tools.app_tools();
    let has_template = templates
        .model_visible_items()
        .iter()
        .any(|item| item.key == uri || matches_template(&item.key, uri));

    if resources.get(uri).is_some()
        || app_tools
            .iter()
            .any(|tool| tool.get_ui_resource_uri() == Some(uri))
    {
        Some(OwnerEvidence::Listed)
    } else if has_template && is_linked {
        Some(OwnerEvidence::MatchesTemplateAndLinked)
    } else if has_template {
        Some(OwnerEvidence::MatchesTemplate)
    } else if is_linked {
        Some(OwnerEvidence::Linked)
    } else if !app_tools.is_empty()
        || resources
            .model_visible_items()
            .iter()
            .any(|item| is_ui_resource(&item.key))
    {
        Some(OwnerEvidence::SameScheme)
    } else {
        has_resources(&resources.server).then_some(OwnerEvidence::HasResources)
    }
}
