//! Measures how many tokens a server adds to a model's context.
//!
//! The measure is that of the definitions as the server declares them. It does not include a host's
//! name prefix, its alterations, or the framing that a model API adds.

mod contributors;
mod model;
#[cfg(test)]
mod tests;

use indexmap::IndexMap;
use serde_json::Value;

pub use self::model::{ContextCost, Contributor, ContributorKind, ESTIMATE_NOTE, ToolCost};
use super::snapshot::{ListedTool, ServerSnapshot};
use super::tokens::{ENCODING_NAME, TokenCounter};
use crate::transcript::get_array_items;

/// The members of a tool's definition that hosts send to the model.
const SHOWN_MEMBERS: [&str; 3] = ["name", "description", "inputSchema"];

pub fn measure_context_cost(server: &ServerSnapshot<'_>) -> ContextCost {
    let mut counter = TokenCounter::default();
    let tools: Vec<_> = server
        .tools
        .iter()
        .map(|tool| measure_tool(tool, &mut counter))
        .collect();
    let mut cost = ContextCost {
        encoding: ENCODING_NAME.into(),
        list_tokens: tools.iter().map(|tool| tool.tokens).sum(),
        instructions_tokens: counter.count_tokens(server.instructions.unwrap_or_default()),
        result_count: server.results.len(),
        contributors: contributors::find_contributors(&server.tools, &mut counter),
        tools,
        ..ContextCost::default()
    };

    for observed in &server.results {
        let tokens = count_result_tokens(observed.result, &mut counter);
        cost.result_tokens += tokens;
        cost.result_binary_bytes += count_binary_bytes(observed.result);

        let tool = &mut cost.tools[observed.tool_index];
        tool.largest_result_tokens = tool.largest_result_tokens.max(Some(tokens));
    }
    cost
}

fn measure_tool(tool: &ListedTool<'_>, counter: &mut TokenCounter) -> ToolCost {
    let members: IndexMap<_, _> = SHOWN_MEMBERS
        .into_iter()
        .filter_map(|key| Some((key, tool.definition.get(key)?)))
        .collect();
    let json = serde_json::to_string(&members).expect("the keys are strings");
    ToolCost {
        name: tool.get_name().into(),
        tokens: counter.count_tokens(&json),
        largest_result_tokens: None,
    }
}

/// Most hosts give the model either the text blocks or `structuredContent`, so only the larger of
/// the two counts.
fn count_result_tokens(result: &Value, counter: &mut TokenCounter) -> usize {
    let mut text_tokens = 0;
    let mut resource_tokens = 0;
    for block in get_array_items(&result["content"]) {
        if let Some(text) = block["text"].as_str() {
            text_tokens += counter.count_tokens(text);
        } else if let Some(text) = block["resource"]["text"].as_str() {
            resource_tokens += counter.count_tokens(text);
        } else if block["type"] == "resource_link" {
            resource_tokens += counter.count_tokens(&block.to_string());
        }
    }

    let structured_tokens = match &result["structuredContent"] {
        Value::Null => 0,
        structured => counter.count_tokens(&structured.to_string()),
    };
    text_tokens.max(structured_tokens) + resource_tokens
}

fn count_binary_bytes(result: &Value) -> usize {
    get_array_items(&result["content"])
        .iter()
        .filter_map(|block| {
            block["data"]
                .as_str()
                .or(block["resource"]["blob"].as_str())
        })
        .map(|base64| base64.trim_end_matches('=').len() * 3 / 4)
        .sum()
}
