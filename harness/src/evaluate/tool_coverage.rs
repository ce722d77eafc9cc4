//! Counts how many of a server's tools a cell called, and how many of them succeeded.

use std::collections::HashSet;

use mcproof_wire::protocol::method::ListKind;
use serde::{Deserialize, Serialize};

use super::traffic_refs::iter_exchanges;
use crate::transcript::{Cause, Label, ServerCellRecord, get_array_items};

/// Each number counts distinct tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct ToolCoverage {
    pub listed: usize,
    /// The tools that were called with valid arguments.
    pub called: usize,
    /// The tools that returned a result without `isError`.
    pub succeeded: usize,
}

/// The labels of the calls whose arguments are valid.
const VALID_ARGUMENT_LABELS: [Label; 5] = [
    Label::Call,
    Label::CallWithClientCapabilities,
    Label::CallWithExtensions,
    Label::CallWithAllArguments,
    Label::CallWithBoundaryValues,
];

/// Returns `None` if the cell read no list of tools.
pub fn measure_tool_coverage(cell: &ServerCellRecord) -> Option<ToolCoverage> {
    let mut listed: Option<HashSet<&str>> = None;
    let mut called = HashSet::new();
    let mut succeeded = HashSet::new();

    for exchange in cell.transcripts.iter().flat_map(iter_exchanges) {
        let result = exchange.get_result();
        if exchange.method() == ListKind::TOOLS.method
            && exchange.is_from_exploration()
            && result.is_object()
        {
            let names = get_array_items(&result["tools"])
                .iter()
                .filter_map(|tool| tool["name"].as_str());
            listed.get_or_insert_default().extend(names);
        }

        let was_sent = VALID_ARGUMENT_LABELS.contains(&exchange.label)
            && !exchange.status.has_cause(Cause::CallBudget);
        if was_sent && let Some(name) = exchange.get_exchange().subject.as_deref() {
            called.insert(name);
            if result.is_object()
                && result["isError"] != true
                && result["resultType"] != "input_required"
            {
                succeeded.insert(name);
            }
        }
    }
    Some(ToolCoverage {
        listed: listed?.len(),
        called: called.len(),
        succeeded: succeeded.len(),
    })
}
