//! A server's contract (its capabilities, instructions and lists) and the hash of it, the contract
//! fingerprint. Neither depends on time, order or locale.

use mcproof_wire::code;
use mcproof_wire::protocol::method::ListKind;
use serde_json::{Value, json};

use super::canonical_json::to_canonical_json;
use super::traffic_refs::{ExchangeRef, iter_exchanges};
use crate::hash::compute_sha256;
use crate::transcript::{
    ExchangeStatus, HandshakeOutcome, Label, ServerCellRecord, get_array_items, has_capability,
};

/// The capabilities, instructions and lists that a client with no capabilities sees.
pub struct ServerContract<'a> {
    /// An object with `capabilities` and `instructions`.
    pub server: Value,
    /// In the order of [`ListKind::ALL`].
    pub lists: [ContractList<'a>; 4],
    /// The index of the page at each position of the tool list. The fingerprint omits them.
    pub tool_page_indexes: Vec<usize>,
}

pub struct ContractList<'a> {
    /// Each distinct item, paired with its canonical JSON and sorted by that text.
    pub items: Vec<(String, &'a Value)>,
    pub completeness: ListCompleteness,
}

/// How much of a list was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ListCompleteness {
    /// The list was read to its last page, or the server does not offer it.
    Complete,
    /// The server does not implement the method, and no capability requires it.
    NotImplemented,
    /// Part of the list is missing, for the given reason.
    Partial(String),
}

impl<'a> ServerContract<'a> {
    /// Returns `None` if the server did not accept the cell's revision.
    pub fn from_cell(cell: &'a ServerCellRecord) -> Option<Self> {
        let HandshakeOutcome::Accepted(handshake_result) = &cell.handshake else {
            return None;
        };
        let server = json!({
            "capabilities": handshake_result["capabilities"],
            "instructions": handshake_result["instructions"],
        });
        let lists = ListKind::ALL.map(|list| collect_list(cell, handshake_result, list));

        let mut tool_page_indexes = Vec::new();
        for (page_index, page) in collect_pages(cell, ListKind::TOOLS).iter().enumerate() {
            let tools = get_array_items(&page.get_result()[ListKind::TOOLS.field]);
            tool_page_indexes.extend(std::iter::repeat_n(page_index, tools.len()));
        }
        Some(Self {
            server,
            lists,
            tool_page_indexes,
        })
    }

    pub fn compute_fingerprint(&self) -> String {
        // Compact JSON contains no line break, so a line break separates the parts unambiguously.
        let mut text = to_canonical_json(None, &self.server);
        for (kind, list) in ListKind::ALL.iter().zip(&self.lists) {
            text.push('\n');
            text.push_str(kind.field);
            for (item_json, _) in &list.items {
                text.push('\n');
                text.push_str(item_json);
            }
        }
        compute_sha256(&text)
    }
}

fn collect_pages(cell: &ServerCellRecord, list: ListKind) -> Vec<ExchangeRef<'_>> {
    let exchanges = cell.transcripts.iter().flat_map(iter_exchanges);
    exchanges
        .filter(|exchange| exchange.label == Label::List && exchange.method() == list.method)
        .collect()
}

/// Returns how much of `list` a client with no capabilities read in `cell`.
pub(super) fn find_list_completeness(
    cell: &ServerCellRecord,
    handshake_result: &Value,
    list: ListKind,
) -> ListCompleteness {
    determine_completeness(handshake_result, list, &collect_pages(cell, list))
}

fn collect_list<'a>(
    cell: &'a ServerCellRecord,
    handshake_result: &Value,
    list: ListKind,
) -> ContractList<'a> {
    let pages = collect_pages(cell, list);

    let listed_items = pages
        .iter()
        .flat_map(|page| get_array_items(&page.get_result()[list.field]));
    let mut items: Vec<_> = listed_items
        .map(|item| (to_canonical_json(Some(list), item), item))
        .collect();
    items.sort_unstable_by(|(first_json, _), (second_json, _)| first_json.cmp(second_json));
    items.dedup_by(|(first_json, _), (second_json, _)| first_json == second_json);

    ContractList {
        items,
        completeness: determine_completeness(handshake_result, list, &pages),
    }
}

fn determine_completeness(
    handshake_result: &Value,
    list: ListKind,
    pages: &[ExchangeRef<'_>],
) -> ListCompleteness {
    // Without a discovery result, the capabilities are unknown and every list is requested.
    let are_capabilities_unknown = handshake_result.is_null();
    let Some(last_page) = pages.last() else {
        if are_capabilities_unknown || has_capability(handshake_result, list.capability) {
            return ListCompleteness::Partial("the connection was lost before it".into());
        }
        return ListCompleteness::Complete;
    };

    // Many servers that offer resources have no templates, and report that as an unknown method.
    let is_unknown_method =
        pages.len() == 1 && last_page.get_response()["error"]["code"] == code::METHOD_NOT_FOUND;
    if is_unknown_method && (list == ListKind::TEMPLATES || are_capabilities_unknown) {
        return ListCompleteness::NotImplemented;
    }

    for page in pages {
        if let Some(item) = page
            .transcript
            .oversized_items
            .iter()
            .find(|item| item.exchange == page.index)
        {
            let name = item.name.as_deref().unwrap_or("without a name");
            return ListCompleteness::Partial(format!("it has {}: {name}", item.limit_description));
        }
    }

    if let Some(page_index) = pages
        .iter()
        .position(|page| !page.get_result()[list.field].is_array())
    {
        let reason = describe_invalid_page(pages[page_index], list);
        ListCompleteness::Partial(format!("page {}: {reason}", page_index + 1))
    } else if last_page.get_result()["nextCursor"].is_null() {
        ListCompleteness::Complete
    } else {
        ListCompleteness::Partial(format!("it had not ended by page {}", pages.len()))
    }
}

fn describe_invalid_page(page: ExchangeRef<'_>, list: ListKind) -> String {
    if let ExchangeStatus::Failed(reason) | ExchangeStatus::Inconclusive(reason) = &page.status {
        reason.to_string()
    } else if let Some(error) = page.get_response().get("error") {
        format!("the server answered with the error {error}")
    } else if let Some(status @ 300..) = page.get_http_status() {
        format!("the server answered with HTTP {status}")
    } else {
        format!("the response has no array `{}`", list.field)
    }
}
