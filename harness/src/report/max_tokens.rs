//! The result of `--max-tokens`.

use super::builtin_check::BuiltinCheck;
use super::model::{CellSummary, CheckResult};
use crate::hosts::cost::ContextCost;

/// The number of tools, and of contributors, that a finding names.
const MAX_LISTED_ITEMS: usize = 3;

const MAX_TOKENS_CHECK: BuiltinCheck = BuiltinCheck {
    id: "host/max-tokens",
    title: "The tool list and the instructions fit in --max-tokens",
    fix: "Remove or shorten the largest contributors, or list fewer tools.",
};

/// Returns a result that fails if the tool list and the instructions have over `max_tokens` tokens.
pub fn build_max_tokens_result(
    cell: &CellSummary,
    cost: &ContextCost,
    max_tokens: usize,
) -> CheckResult {
    let mismatch = (cost.get_total_tokens() > max_tokens).then(|| {
        let expected = format!("at most {max_tokens} tokens ({})", cost.encoding);
        (expected, describe_cost(cost))
    });
    MAX_TOKENS_CHECK.build_result(cell, mismatch)
}

fn describe_cost(cost: &ContextCost) -> String {
    let mut parts = vec![cost.get_total_tokens().to_string()];
    if cost.instructions_tokens > 0 {
        parts.push(format!(
            "the instructions have {}",
            cost.instructions_tokens
        ));
    }

    let tools: Vec<_> = cost
        .list_largest_tools(MAX_LISTED_ITEMS)
        .iter()
        .map(|tool| format!("{} ({})", tool.name, tool.tokens))
        .collect();
    if !tools.is_empty() {
        parts.push(format!("largest tools: {}", tools.join(", ")));
    }

    for contributor in cost.contributors.iter().take(MAX_LISTED_ITEMS) {
        parts.push(format!(
            "{} can be saved at {} {} ({})",
            contributor.saved_tokens,
            contributor.tool,
            contributor.pointer,
            contributor.describe()
        ));
    }
    parts.join("; ")
}
