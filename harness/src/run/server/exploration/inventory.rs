//! What the exploration found on a server.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use mcproof_wire::protocol::method::ListKind;
use serde_json::Value;

use super::tool_calls::ToolCallResult;
use super::tool_selection::CallableTool;
use crate::transcript::has_capability;

#[derive(Default)]
pub struct ServerInventory {
    pub handshake_result: Value,
    /// The items of each list, keyed by its method. A list that could not be fetched has no entry.
    pub lists: HashMap<&'static str, Vec<Rc<Value>>>,
    pub tools: Vec<CallableTool>,
    /// The valid call of each read-only tool.
    pub calls: Vec<ToolCallResult>,
    pub usable_items: UsableItems,
}

/// The resources and prompts that the server returned successfully.
#[derive(Default)]
pub struct UsableItems {
    /// The first resource that could be read.
    pub readable_uri: Option<String>,
    /// The name and arguments of each prompt.
    pub prompts: Vec<(String, Value)>,
    /// The method and parameters of each request that failed because the client lacked a
    /// capability.
    pub requests_needing_capabilities: Vec<(&'static str, Value)>,
}

impl ServerInventory {
    pub fn has_capability(&self, path: &str) -> bool {
        has_capability(&self.handshake_result, path)
    }

    pub fn has_list(&self, list: ListKind) -> bool {
        self.lists.contains_key(list.method)
    }

    pub fn get_list(&self, list: ListKind) -> &[Rc<Value>] {
        self.lists.get(list.method).map_or(&[], Vec::as_slice)
    }

    pub fn iter_working_lists(&self) -> impl Iterator<Item = ListKind> {
        ListKind::ALL
            .into_iter()
            .filter(|list| self.has_list(*list))
    }

    /// Returns the URI of the first listed resource, if the server supports subscriptions.
    pub fn get_subscribable_uri(&self) -> Option<&str> {
        if !self.has_capability("resources.subscribe") {
            return None;
        }
        self.get_list(ListKind::RESOURCES).first()?["uri"].as_str()
    }

    pub fn collect_read_only_names(&self) -> HashSet<String> {
        self.tools
            .iter()
            .filter(|tool| tool.is_repeatable)
            .map(|tool| tool.name.clone())
            .collect()
    }

    pub fn declares_change_notifications(&self) -> bool {
        let declares_list_changes =
            |list: &ListKind| self.has_capability(&format!("{}.listChanged", list.capability));
        self.has_capability("resources.subscribe")
            || ListKind::ALL.iter().any(declares_list_changes)
    }
}
