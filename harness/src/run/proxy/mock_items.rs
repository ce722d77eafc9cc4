//! The tools, prompts and resources of the mock servers, and their identification after a proxy has
//! renamed them.

use std::sync::LazyLock;

use mcproof_wire::RawJson;
use mcproof_wire::protocol::method::ListKind;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::load::catalogue::parse_embedded_files;

const MARKER_PREFIX: &str = "mcproof-item";

/// One server in `scenarios/proxy/servers.yaml`. Each list is a list of pages.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RawMockItems {
    name: String,
    tools: Vec<Vec<Value>>,
    prompts: Vec<Vec<Value>>,
    resources: Vec<Vec<Value>>,
    templates: Vec<Vec<Value>>,
}

#[derive(Clone, Debug)]
pub struct MockItem {
    pub list: ListKind,
    pub name: String,
    /// The item's name, URI or URI template.
    pub key: String,
    pub descriptor: RawJson,
    pub page_index: usize,
    /// A unique string in the item's description.
    marker: String,
}

#[derive(Clone, Debug)]
pub struct MockItems {
    /// The server's name in `{config}`.
    pub server_name: String,
    items: Vec<MockItem>,
}

/// The items of each mock server.
pub static MOCK_ITEMS: LazyLock<Vec<MockItems>> = LazyLock::new(|| {
    let files = parse_embedded_files::<Vec<RawMockItems>>("proxy/servers.yaml")
        .expect("scenarios/proxy/servers.yaml is valid");
    files
        .into_iter()
        .flatten()
        .map(MockItems::from_raw)
        .collect()
});

impl MockItems {
    fn from_raw(raw: RawMockItems) -> Self {
        let mut items = Self {
            server_name: raw.name,
            items: Vec::new(),
        };
        for (list, pages) in
            ListKind::ALL
                .into_iter()
                .zip([raw.tools, raw.prompts, raw.resources, raw.templates])
        {
            for (page_index, descriptors) in pages.into_iter().enumerate() {
                for descriptor in descriptors {
                    items.add_item(list, page_index, descriptor);
                }
            }
        }
        items
    }

    fn add_item(&mut self, list: ListKind, page_index: usize, mut descriptor: Value) {
        let marker = format!(
            "({MARKER_PREFIX} {} {})",
            self.server_name,
            self.items.len()
        );
        let [name, key, description] = ["name", list.key, "description"]
            .map(|key| descriptor[key].as_str().unwrap_or_default().to_owned());
        // The marker is a prefix, so that it survives a proxy that truncates descriptions.
        descriptor["description"] = format!("{marker} {description}").into();
        self.items.push(MockItem {
            list,
            name,
            key,
            descriptor: descriptor.into(),
            page_index,
            marker,
        });
    }

    /// Adds an item to `list`, so that a proxy that compares the old and new lists finds a change.
    pub fn add_generated_item(&mut self, list: ListKind) {
        let name = format!("added_{}", self.items.len());
        let mut descriptor = json!({"name": name, "description": "Was added during the run."});
        match list {
            ListKind::TOOLS => descriptor["inputSchema"] = json!({"type": "object"}),
            ListKind::RESOURCES => descriptor["uri"] = format!("stock://files/{name}").into(),
            _ => {}
        }
        self.add_item(list, 0, descriptor);
    }

    pub fn iter_list(&self, list: ListKind) -> impl Iterator<Item = &MockItem> {
        self.items.iter().filter(move |item| item.list == list)
    }

    pub fn find_item(&self, list: ListKind, name: &str) -> Option<&MockItem> {
        self.iter_list(list).find(|item| item.name == name)
    }
}

impl MockItem {
    /// Returns whether the proxy's `descriptor` describes this item. If the proxy removed the
    /// marker, the listed name must be this item's name, with an optional prefix and separator.
    pub fn is_listed_as(&self, descriptor: &RawJson) -> bool {
        if descriptor.as_text().contains(MARKER_PREFIX) {
            return descriptor.as_text().contains(&self.marker);
        }
        let key = descriptor
            .get(self.list.key)
            .and_then(|key| key.parse_as::<String>().ok())
            .unwrap_or_default();
        key.strip_suffix(&self.key)
            .is_some_and(|prefix| !prefix.ends_with(char::is_alphanumeric))
    }
}
