//! Merges the servers' capabilities and instructions into the gateway's handshake result.

use std::sync::Arc;

use futures_util::future::join_all;
use mcproof_wire::Revision;
use mcproof_wire::protocol::extension::{APPS, SKILLS, TASKS};
use mcproof_wire::protocol::shape;
use mcproof_wire::transport::server::{ServerDescription, SubscriptionFilter};
use serde_json::{Map, Value, json};

use super::instructions::format_meta_instructions;
use super::server_set::{Exposure, ServerSet};
use crate::downstream::{HandshakeResult, Server};
use crate::request_context::RequestContext;

/// The union of the servers' capabilities. A server whose handshake is unknown is assumed to have
/// every capability.
pub struct MergedCapabilities<'a> {
    servers: &'a ServerSet,
    /// One element for each server.
    handshakes: Vec<Option<Arc<HandshakeResult>>>,
}

impl<'a> MergedCapabilities<'a> {
    /// In direct exposure, connects to each server and waits up to the discovery timeout. In meta
    /// exposure, starts no server and treats every handshake as unknown.
    pub async fn collect(servers: &'a ServerSet, caller: &RequestContext) -> Self {
        let get_handshake = async |server: &Arc<Server>| {
            if servers.exposure == Exposure::Meta {
                return None;
            }
            if server.get_last_handshake().is_none() {
                let attempt = server.get_session(caller).ok()?.start_connecting().ok()?;
                attempt
                    .wait_with_timeout(Some(servers.discovery_timeout))
                    .await?
                    .ok()?;
            }
            server.get_last_handshake()
        };
        Self {
            servers,
            handshakes: join_all(servers.iter().map(get_handshake)).await,
        }
    }

    fn is_true_for_any(&self, predicate: impl Fn(&HandshakeResult) -> bool) -> bool {
        self.handshakes
            .iter()
            .any(|handshake| handshake.as_deref().is_none_or(&predicate))
    }

    fn has_capability(&self, name: &str) -> bool {
        self.is_true_for_any(|handshake| handshake.has_capability(name))
    }

    /// Returns the list change notifications that the gateway declares. It sends no others.
    pub fn to_list_filter(&self) -> SubscriptionFilter {
        SubscriptionFilter {
            tools_list_changed: self.has_capability("tools"),
            prompts_list_changed: self.has_capability("prompts"),
            resources_list_changed: self.has_capability("resources"),
            ..SubscriptionFilter::default()
        }
    }

    /// Builds the handshake result. `experimental` is the value of that capability, if there is
    /// one.
    pub fn build_description(
        &self,
        revision: Revision,
        experimental: Option<Value>,
    ) -> ServerDescription {
        let mut capabilities = Map::new();
        let mut declare = |name: &str, settings: Value| {
            if shape::has_field("ServerCapabilities", name, revision) {
                capabilities.insert(name.into(), settings);
            }
        };

        let has_tools = self.has_capability("tools");
        if has_tools || self.servers.exposure == Exposure::Meta {
            declare("tools", json!({"listChanged": has_tools}));
        }
        if self.has_capability("prompts") {
            declare("prompts", json!({"listChanged": true}));
        }
        // A modern client reads the files of local skills as resources.
        let has_resources = self.has_capability("resources");
        if has_resources || revision.is_modern() {
            let can_subscribe = self.is_true_for_any(|handshake| {
                handshake.has_capability_flag("resources", "subscribe")
            });
            declare(
                "resources",
                json!({"listChanged": has_resources, "subscribe": can_subscribe}),
            );
        }
        for name in ["logging", "completions"] {
            if self.has_capability(name) {
                declare(name, json!({}));
            }
        }
        declare("extensions", json!({APPS: {}, SKILLS: {}, TASKS: {}}));
        if let Some(experimental) = experimental {
            declare("experimental", experimental);
        }

        ServerDescription {
            capabilities: Value::Object(capabilities).into(),
            instructions: self.format_instructions(),
        }
    }

    fn format_instructions(&self) -> Option<String> {
        if self.servers.exposure == Exposure::Meta {
            return Some(format_meta_instructions(self.servers));
        }

        let mut sections = Vec::new();
        for (server, handshake) in self.servers.iter().zip(&self.handshakes) {
            let Some(text) = handshake
                .as_ref()
                .and_then(|handshake| handshake.instructions.as_ref())
            else {
                continue;
            };
            sections.push(if self.servers.len() == 1 {
                text.clone()
            } else {
                format!("# {}\n\n{text}", server.name)
            });
        }
        let instructions = sections.join("\n\n");
        (!instructions.is_empty()).then_some(instructions)
    }
}
