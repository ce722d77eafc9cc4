//! The configured servers, and the settings that decide how the gateway presents them.

use std::sync::Arc;
use std::time::Duration;

use crate::downstream::Server;

/// Which tools the gateway lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Exposure {
    /// `find`, `run` and `code`, which reach the tools of every server
    Meta,
    /// The servers' own tools
    Direct,
}

pub struct ServerSet {
    /// The enabled servers, in the order of the configuration.
    pub(super) enabled: Vec<Arc<Server>>,
    pub(super) disabled_names: Vec<String>,
    pub(super) exposure: Exposure,
    /// How long a list or a search waits for each server.
    pub(super) discovery_timeout: Duration,
}

impl ServerSet {
    /// Iterates over the enabled servers.
    pub fn iter(&self) -> std::slice::Iter<'_, Arc<Server>> {
        self.enabled.iter()
    }

    pub fn len(&self) -> usize {
        self.enabled.len()
    }

    pub fn is_empty(&self) -> bool {
        self.enabled.is_empty()
    }

    pub(super) fn find_server(&self, name: &str) -> Option<&Arc<Server>> {
        self.iter().find(|server| server.name == name)
    }

    /// Splits `server:tool` into that server and the tool name. Returns `None` if there is no such
    /// server.
    pub(super) fn split_qualified_name<'a>(
        &self,
        qualified_name: &'a str,
    ) -> Option<(&Arc<Server>, &'a str)> {
        let (server_name, tool_name) = qualified_name.split_once(':')?;
        Some((self.find_server(server_name)?, tool_name))
    }

    pub(super) fn is_disabled(&self, name: &str) -> bool {
        self.disabled_names
            .iter()
            .any(|disabled_name| disabled_name == name)
    }

    /// Returns whether an App could collide with another server, or with the gateway's own tools.
    pub(super) fn may_have_collisions(&self) -> bool {
        self.len() > 1 || self.exposure == Exposure::Meta
    }
}
