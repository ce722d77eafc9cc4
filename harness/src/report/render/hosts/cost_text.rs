//! Formats the context cost of a server as plain text.

use std::cmp::Reverse;
use std::fmt::Write;

use indexmap::IndexSet;

use super::wrapped_text::{write_field, write_wrapped};
use crate::hosts::cost::{ContextCost, ESTIMATE_NOTE};
use crate::report::model::Report;
use crate::text::format_count;

/// The number of tools, of results and of contributors that are shown.
const MAX_ENTRIES_SHOWN: usize = 3;

/// Formats the totals, the largest tools and results, and the largest possible savings. Returns
/// `None` if the report has no cost of `target`.
pub fn format_cost(report: &Report, target: &str, is_verbose: bool) -> Option<String> {
    let cost = &report.costs.iter().find(|cost| cost.target == target)?.cost;
    let max_entries = if is_verbose {
        usize::MAX
    } else {
        MAX_ENTRIES_SHOWN
    };

    let mut text = String::new();
    let _ = writeln!(
        text,
        "  {} in each request: {} for {}, and {} for the instructions",
        format_count(cost.get_total_tokens(), "token"),
        cost.list_tokens,
        format_count(cost.tools.len(), "tool"),
        cost.instructions_tokens
    );
    let largest_tools = cost.list_largest_tools(max_entries).into_iter();
    let largest_tools = largest_tools.map(|tool| format!("{} {}", tool.name, tool.tokens));
    write_list(&mut text, "largest", largest_tools.collect());

    write_results(&mut text, cost, max_entries);
    write_savings(&mut text, cost, max_entries);
    write_wrapped(&mut text, "  ", "  ", ESTIMATE_NOTE);
    Some(text)
}

fn write_list(text: &mut String, name: &str, entries: Vec<String>) {
    if !entries.is_empty() {
        write_field(text, name, [entries.join(", ")]);
    }
}

fn write_results(text: &mut String, cost: &ContextCost, max_entries: usize) {
    if cost.result_count == 0 {
        return;
    }
    let mut tools: Vec<_> = cost.tools.iter().collect();
    tools.sort_by_key(|tool| Reverse(tool.largest_result_tokens));
    let largest_results: Vec<_> = tools
        .iter()
        .take(max_entries)
        .filter_map(|tool| Some(format!("{} {}", tool.name, tool.largest_result_tokens?)))
        .collect();

    let binary_data = match cost.result_binary_bytes {
        0 => String::new(),
        byte_count => format!(" and {} of binary data", format_count(byte_count, "byte")),
    };
    let line = format!(
        "{}{binary_data} in {}: {}",
        format_count(cost.result_tokens, "token"),
        format_count(cost.result_count, "result"),
        largest_results.join(", ")
    );
    write_field(text, "results", [line]);
}

fn write_savings(text: &mut String, cost: &ContextCost, max_entries: usize) {
    let contributors = cost.contributors.iter().take(max_entries);
    let savings = contributors.clone().map(|contributor| {
        format!(
            "{} for {}, first at {}: {}",
            contributor.saved_tokens,
            contributor.describe(),
            contributor.tool,
            contributor.pointer
        )
    });
    write_field(text, "savings", savings);

    let fixes = contributors.map(|contributor| contributor.kind.get_fix());
    write_field(text, "fix", fixes.collect::<IndexSet<_>>());
}
