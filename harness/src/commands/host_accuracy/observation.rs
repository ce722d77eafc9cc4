//! What a real host did with each case of the corpus. It contains no prediction.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::corpus::Case;
use crate::hosts::predict::Delivery;

/// The generator puts a marker in each part of a result, and at both ends of a large one.
static MARKER: LazyLock<Regex> = LazyLock::new(|| Regex::new("MARK[0-9]{12}").unwrap());

#[derive(Debug, Deserialize, Serialize)]
pub struct HostObservations {
    pub host: String,
    pub version: String,
    pub seed: u64,
    pub groups: Vec<GroupObservation>,
    pub unobserved_cases: Vec<UnobservedCase>,
}

/// One case, or the few that must be listed together.
#[derive(Debug, Deserialize, Serialize)]
pub struct GroupObservation {
    pub behaviour: ServerBehaviour,
    /// The same server listed the previous group, directly before this one.
    #[serde(default)]
    pub shares_server: bool,
    /// The server had only this group and a control tool, and the model got neither.
    pub is_list_lost: bool,
    pub tools: Vec<ToolObservation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ServerBehaviour {
    Ordinary,
    Paginates,
    ExitsOnDiscover,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct ToolObservation {
    pub case: Case,
    /// `None` if the host dropped the tool.
    pub shown_name: Option<String>,
    /// `None` if no call of the tool reached the server.
    pub result: Option<ResultObservation>,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct ResultObservation {
    /// The result as the host sent it to the model API.
    pub model_result: Option<Value>,
    /// The delivery of each part, by its JSON pointer. `None` means that it cannot be determined.
    pub parts: IndexMap<String, Option<Delivery>>,
}

impl ResultObservation {
    /// Returns the delivery of the part at `pointer` in the server's `result`.
    pub fn get_delivery(&self, result: &Value, pointer: &str) -> Option<Delivery> {
        let delivery = (*self.parts.get(pointer)?)?;
        if delivery != Delivery::Truncated {
            return Some(delivery);
        }

        // A validation error can quote a key of the data that it replaces, but not a marker.
        let part_text = result.pointer(pointer)?.to_string();
        let received_text = self.model_result.as_ref()?.to_string();
        let mut markers = MARKER.find_iter(&part_text).peekable();
        let is_marked = markers.peek().is_some();
        if is_marked && !markers.any(|marker| received_text.contains(marker.as_str())) {
            return Some(Delivery::Dropped);
        }
        Some(delivery)
    }
}

/// A case whose every session failed.
#[derive(Debug, Deserialize, Serialize)]
pub struct UnobservedCase {
    pub id: String,
    pub cause: String,
}
