//! The part of one cell's record that the hosts are judged on: its tools and its valid calls.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use indexmap::IndexMap;
use mcproof_wire::Revision;
use mcproof_wire::protocol::method::ListKind;
use serde_json::Value;

use crate::evaluate::contract::{ListCompleteness, find_list_completeness};
use crate::evaluate::traffic_refs::{ExchangeRef, iter_exchanges};
use crate::hosts::ListedTool;
use crate::transcript::{
    HandshakeOutcome, Label, LargeResult, ServerCellRecord, VALID_CALL_LABELS, get_array_items,
};

/// What the server declared and returned in one revision that it accepted.
#[derive(Debug)]
pub struct CellObservation {
    pub revision: Revision,
    pub instructions: Option<String>,
    /// One for each tool that returned a result, in the order of the calls.
    pub calls: Vec<ObservedCall>,
    /// Why part of the tool list is missing.
    pub list_error: Option<String>,
    /// The pages that a client with no capabilities received.
    pages: Vec<RetainedResult>,
    /// The pages that a client with capabilities received, which may have further tools.
    pages_with_capabilities: Vec<RetainedResult>,
}

/// A call with valid arguments, and its final result.
#[derive(Debug)]
pub struct ObservedCall {
    pub tool_name: String,
    pub arguments: Value,
    result: RetainedResult,
}

/// A result that outlives its transcript.
#[derive(Debug)]
enum RetainedResult {
    /// A large result is not copied, and still counts against the run's memory budget.
    Shared(Rc<LargeResult>),
    Copied(Value),
}

impl RetainedResult {
    fn from_exchange(exchange: ExchangeRef<'_>) -> Self {
        let large_result = exchange
            .get_first_reply()
            .and_then(|reply| reply.large_result.clone());
        match large_result {
            Some(large_result) => Self::Shared(large_result),
            None => Self::Copied(exchange.get_result().clone()),
        }
    }

    fn get_value(&self) -> &Value {
        match self {
            Self::Shared(large_result) => &large_result.value,
            Self::Copied(value) => value,
        }
    }
}

impl ObservedCall {
    pub fn get_result(&self) -> &Value {
        self.result.get_value()
    }
}

impl CellObservation {
    /// Returns `None` if the server did not accept the cell's revision.
    pub(super) fn from_record(cell: &ServerCellRecord) -> Option<Self> {
        let HandshakeOutcome::Accepted(handshake_result) = &cell.handshake else {
            return None;
        };

        let list_error = match find_list_completeness(cell, handshake_result, ListKind::TOOLS) {
            ListCompleteness::Partial(cause) => Some(cause),
            ListCompleteness::Complete | ListCompleteness::NotImplemented => None,
        };
        Some(Self {
            revision: cell.revision,
            instructions: handshake_result["instructions"].as_str().map(String::from),
            calls: collect_calls(cell),
            list_error,
            pages: collect_pages(cell, &Label::List),
            pages_with_capabilities: collect_pages(cell, &Label::ListWithClientCapabilities),
        })
    }

    /// Returns the tools in the order of the list, followed by those that only a client with
    /// capabilities receives.
    pub fn list_tools(&self) -> Vec<ListedTool<'_>> {
        let mut tools = list_distinct_tools(&self.pages);
        let names: HashSet<_> = tools.iter().map(ListedTool::get_name).collect();

        let further_tools = list_distinct_tools(&self.pages_with_capabilities)
            .into_iter()
            .filter(|tool| !names.contains(tool.get_name()));
        tools.extend(further_tools);
        tools
    }
}

/// Returns the tools on `pages`, without those that repeat a tool of an earlier page. Such a repeat
/// is a defect of pagination, and not a second tool.
fn list_distinct_tools(pages: &[RetainedResult]) -> Vec<ListedTool<'_>> {
    let mut tools = Vec::new();
    let mut first_tools_by_name = HashMap::new();
    for (page_index, page) in pages.iter().enumerate() {
        for definition in get_array_items(&page.get_value()[ListKind::TOOLS.field]) {
            let tool = ListedTool {
                definition,
                page_index,
            };
            let first = first_tools_by_name.entry(tool.get_name()).or_insert(tool);
            let is_repeat = first.page_index != page_index && first.definition == definition;
            if !is_repeat {
                tools.push(tool);
            }
        }
    }
    tools
}

pub(super) fn iter_cell_exchanges(
    cell: &ServerCellRecord,
) -> impl Iterator<Item = ExchangeRef<'_>> {
    cell.transcripts.iter().flat_map(iter_exchanges)
}

fn collect_pages(cell: &ServerCellRecord, label: &Label) -> Vec<RetainedResult> {
    iter_cell_exchanges(cell)
        .filter(|exchange| exchange.label == *label && exchange.method() == ListKind::TOOLS.method)
        .map(RetainedResult::from_exchange)
        .collect()
}

/// Returns the name of the called tool, if `exchange` has the final result of a tool call.
fn get_completed_tool_name(exchange: ExchangeRef<'_>) -> Option<&str> {
    let result = exchange.get_result();
    let is_final = result.is_object() && result["resultType"] != "input_required";
    if exchange.method() != "tools/call" || !is_final {
        return None;
    }
    exchange.get_exchange().get_params()["name"].as_str()
}

/// Returns the first valid call of each tool that succeeded, or else its first error result.
fn collect_calls(cell: &ServerCellRecord) -> Vec<ObservedCall> {
    let is_error = |exchange: ExchangeRef<'_>| exchange.get_result()["isError"] == true;

    let mut exchanges_by_tool = IndexMap::new();
    for exchange in iter_cell_exchanges(cell) {
        if VALID_CALL_LABELS.contains(&exchange.label)
            && let Some(tool_name) = get_completed_tool_name(exchange)
        {
            let selected = exchanges_by_tool.entry(tool_name).or_insert(exchange);
            if is_error(*selected) && !is_error(exchange) {
                *selected = exchange;
            }
        }
    }

    let mut calls = Vec::new();
    for (tool_name, exchange) in exchanges_by_tool {
        calls.push(ObservedCall {
            tool_name: tool_name.into(),
            arguments: exchange.get_params()["arguments"].clone(),
            result: RetainedResult::from_exchange(exchange),
        });
    }
    calls
}

/// Returns the tool's name and the response time of each valid call in `cell` that succeeded. An
/// error result does not show how long the tool's work takes.
pub(super) fn iter_call_durations(
    cell: &ServerCellRecord,
) -> impl Iterator<Item = (&str, Duration)> {
    iter_cell_exchanges(cell).filter_map(|exchange| {
        let is_valid_call =
            VALID_CALL_LABELS.contains(&exchange.label) || exchange.label == Label::RepeatedCall;
        if !is_valid_call || exchange.get_result()["isError"] == true {
            return None;
        }
        let tool_name = get_completed_tool_name(exchange)?;
        let duration = exchange.transcript.get_response_time(exchange.index)?;
        Some((tool_name, duration))
    })
}
