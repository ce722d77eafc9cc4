//! One list of one server, filtered by its policy and indexed for routing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::server_config::ServerEntry;
use mcproof_wire::support::text::truncate;
use mcproof_wire::{RawJson, RawObject};

use super::list_item::ListItem;
use super::name_prefix::NamePrefix;
use crate::access_rules::{Policy, Subject};
use crate::config::ServerOptions;
use crate::{digest, log};

/// How many invalid items are logged for one list.
const MAX_LOGGED_INVALID_ITEMS: usize = 20;

/// The configuration of the server that a list belongs to.
#[derive(Clone, Copy)]
pub struct ServerConfigRef<'a> {
    pub name: &'a str,
    pub entry: &'a ServerEntry,
    pub options: &'a ServerOptions,
    pub policy: &'a Policy,
    pub name_prefix: &'a NamePrefix,
}

#[derive(Debug)]
pub struct ItemList {
    contents: Arc<ListContents>,
    /// `None` for a list from the disk cache, which the server has not confirmed.
    pub expires_at: Option<Instant>,
    /// The lifetime comes from the server's `ttlMs`, and not from the gateway's default.
    pub has_stated_lifetime: bool,
    pub is_public: bool,
    /// The members of the first page other than its items and its cursor.
    pub extra_members: RawObject,
}

impl ItemList {
    /// Parses `descriptors`, or shares the contents of `previous` if they are unchanged.
    /// `sends_param_headers` is true if the transport has `Mcp-Param-*` headers.
    pub fn new(
        server: ServerConfigRef<'_>,
        kind: ListKind,
        descriptors: Vec<RawJson>,
        sends_param_headers: bool,
        previous: Option<&Self>,
    ) -> Self {
        let contents = match previous {
            Some(previous) if previous.contents.descriptors == descriptors => {
                previous.contents.clone()
            }
            _ => Arc::new(ListContents::new(
                server,
                kind,
                descriptors,
                sends_param_headers,
            )),
        };
        Self {
            contents,
            expires_at: None,
            has_stated_lifetime: false,
            is_public: false,
            extra_members: RawObject::default(),
        }
    }

    /// Returns the items that a model may see. This excludes the tools that only an App's UI may
    /// call.
    pub fn model_visible_items(&self) -> &[Arc<ListItem>] {
        &self.contents.model_visible_items
    }

    /// Returns the valid items that policy permits, including the tools that only an App's UI may
    /// call.
    pub fn permitted_items(&self) -> &[Arc<ListItem>] {
        &self.contents.permitted_items
    }

    pub fn app_tools(&self) -> &[Arc<ListItem>] {
        &self.contents.app_tools
    }

    pub fn descriptors(&self) -> &[RawJson] {
        &self.contents.descriptors
    }

    /// Returns the hash of the descriptors, or an empty string if there are none.
    pub fn digest(&self) -> &str {
        &self.contents.digest
    }

    /// Looks up `key` among the items that a model may see.
    pub fn get(&self, key: &str) -> Option<&Arc<ListItem>> {
        self.get_permitted(key).filter(|item| !item.is_callback())
    }

    /// Looks up `key` among all items that policy permits.
    pub fn get_permitted(&self, key: &str) -> Option<&Arc<ListItem>> {
        self.contents
            .by_key
            .get(key)
            .map(|index| &self.contents.permitted_items[*index])
    }

    pub fn get_by_alias(&self, alias: &str) -> Option<&Arc<ListItem>> {
        self.contents
            .by_alias
            .get(alias)
            .map(|index| &self.contents.permitted_items[*index])
    }

    /// Looks up an item that policy withholds by its key or alias, so that a request for it can be
    /// denied and audited.
    pub fn get_withheld(&self, name: &str) -> Option<&Arc<ListItem>> {
        self.contents
            .withheld_items
            .iter()
            .find(|item| item.key == name || item.alias.as_deref() == Some(name))
    }

    /// Returns the tool that declares `uri` as the UI resource of its App.
    pub fn get_ui_resource_tool(&self, uri: &str) -> Option<&Arc<ListItem>> {
        self.app_tools()
            .iter()
            .find(|tool| tool.get_ui_resource_uri() == Some(uri))
    }

    pub fn is_from_disk(&self) -> bool {
        self.expires_at.is_none()
    }

    pub fn get_remaining_lifetime(&self) -> Duration {
        self.expires_at.map_or(Duration::ZERO, |expires_at| {
            expires_at.saturating_duration_since(Instant::now())
        })
    }

    pub(super) fn is_expired(&self) -> bool {
        self.get_remaining_lifetime().is_zero()
    }
}

#[derive(Debug, Default)]
struct ListContents {
    digest: String,
    /// Everything that the server listed, for the disk cache.
    descriptors: Vec<RawJson>,
    /// The valid items that policy does not withhold.
    permitted_items: Vec<Arc<ListItem>>,
    model_visible_items: Vec<Arc<ListItem>>,
    app_tools: Vec<Arc<ListItem>>,
    /// The tools or skills that the entry's policy allows to no caller.
    withheld_items: Vec<Arc<ListItem>>,
    /// The index of each permitted item. If two items have the same key, the first is used.
    by_key: HashMap<String, usize>,
    by_alias: HashMap<String, usize>,
}

impl ListContents {
    fn new(
        server: ServerConfigRef<'_>,
        kind: ListKind,
        descriptors: Vec<RawJson>,
        sends_param_headers: bool,
    ) -> Self {
        let is_withheld = |item: &ListItem| match kind {
            ListKind::TOOLS => !server.policy.permits(Subject::Tool(&item.key)),
            ListKind::SKILLS => !server.policy.permits(Subject::Resource(&item.key)),
            _ => false,
        };

        let mut contents = Self::default();
        let mut unique_descriptors = HashSet::new();
        let mut invalid_count = 0;
        for descriptor in &descriptors {
            // A server that repeats a page repeats its items.
            let is_duplicate = !unique_descriptors.insert(descriptor);
            if is_duplicate {
                continue;
            }

            match ListItem::parse(descriptor, kind, server.name_prefix, sends_param_headers) {
                Ok(item) if is_withheld(&item) => contents.withheld_items.push(Arc::new(item)),
                Ok(item) => contents.add_item(Arc::new(item)),
                Err(error) if invalid_count < MAX_LOGGED_INVALID_ITEMS => {
                    invalid_count += 1;
                    let reason = log::sanitize_text(&error.to_string());
                    tracing::warn!(
                        server = server.name,
                        "omitted from {}: {}",
                        kind.method,
                        truncate(&reason, 300)
                    );
                }
                Err(_) => {}
            }
        }

        if kind == ListKind::TOOLS {
            contents.warn_about_unused_deny_pattern(server);
        }
        if !descriptors.is_empty() {
            contents.digest = digest::hash_parts(descriptors.iter().map(RawJson::as_bytes));
        }
        Self {
            descriptors,
            ..contents
        }
    }

    fn add_item(&mut self, item: Arc<ListItem>) {
        let index = self.permitted_items.len();
        self.by_key.entry(item.key.clone()).or_insert(index);
        if let Some(alias) = &item.alias {
            self.by_alias.entry(alias.clone()).or_insert(index);
        }

        if !item.is_callback() {
            self.model_visible_items.push(item.clone());
        }
        if item.app_role.is_some() {
            self.app_tools.push(item.clone());
        }
        self.permitted_items.push(item);
    }

    fn warn_about_unused_deny_pattern(&self, server: ServerConfigRef<'_>) {
        let withheld_names = self.withheld_items.iter().map(|item| item.key.as_str());
        if let Some(pattern) = server.policy.find_unused_deny_pattern(withheld_names) {
            let pattern = truncate(pattern, 100);
            log::warn_once(format!(
                "server `{}`: `{pattern}` in its `deny` matches none of its tools",
                server.name
            ));
        }
    }
}
