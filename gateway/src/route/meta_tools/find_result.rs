//! Builds the result of the `find` tool, which has the same information as Markdown text and as
//! structured content.

use std::fmt::Write;

use indexmap::IndexSet;
use mcproof_wire::{RawJson, RawObject};
use serde_json::json;

use super::find_query::{Depth, FindQuery};
use super::values::build_structured_result;
use crate::cache::ListItem;
use crate::code::signature::format_signature;
use crate::log;
use crate::registry::row::Row;
use crate::route::instructions::collect_find_excerpts;
use crate::route::server_lists::ServerList;
use crate::search::{Ranking, SearchResults};

pub fn build_find_result(
    query: &FindQuery,
    results: &SearchResults,
    tool_lists: &[ServerList],
    registry_servers: &[Row],
) -> RawObject {
    let mut text = String::new();
    let mut value = RawObject::default()
        .with("tools", write_tools(&mut text, query, results, tool_lists))
        .with("total", RawJson::from_value(&results.total))
        .with("page", RawJson::from_value(&query.page))
        .with("ranking", RawJson::from_value(results.ranking.as_str()));

    if let Ranking::Lexical { reason } = &results.ranking
        && !query.text.is_empty()
    {
        let _ = write!(
            text,
            "\n\nThe ranking is lexical, by words alone: {reason}."
        );
    }

    let instructions = write_instructions(&mut text, query, results, tool_lists);
    if !instructions.is_empty() {
        value.set("instructions", instructions);
    }
    let unavailable = write_unavailable_servers(&mut text, tool_lists);
    if !unavailable.is_empty() {
        value.set("unavailable", unavailable);
    }
    if !registry_servers.is_empty() {
        value.set(
            "registry",
            write_registry_servers(&mut text, registry_servers),
        );
    }

    build_structured_result(&text, value).with(
        "_meta",
        json!({"ncp": {"uiHints": {"format": "markdown", "layout": "list"}}}),
    )
}
pub fn find_server_list<'a>(
    tool_lists: &'a [ServerList],
    server_name: &str,
) -> Option<&'a ServerList> {
    tool_lists
        .iter()
        .find(|tool_list| tool_list.server.name == server_name)
}

// Each `write_` function appends to `text`, and returns the same information for the structured
// content.

fn write_tools(
    text: &mut String,
    query: &FindQuery,
    results: &SearchResults,
    tool_lists: &[ServerList],
) -> RawJson {
    let page_start = query.get_offset();
    let page_end = page_start + results.hits.len();
    let total = results.total;
    if total == 0 {
        text.push_str("No tool was found.");
    } else if results.hits.is_empty() {
        let _ = write!(
            text,
            "There are {total} tools, so page {} is empty.",
            query.page
        );
    } else {
        let _ = writeln!(
            text,
            "Tools {} to {page_end} of {total}. Call one with `run`.",
            page_start + 1
        );
    }

    let mut tools = Vec::new();
    for hit in &results.hits {
        let Some(tool_list) = find_server_list(tool_lists, &hit.server) else {
            continue;
        };
        let Some(tool) = tool_list.get(&hit.name) else {
            continue;
        };

        // A schema from the disk cache may be stale, so it is never returned.
        let has_current_schema = !tool_list.is_from_disk();
        let depth = if has_current_schema {
            query.depth
        } else {
            query.depth.min(Depth::Descriptions)
        };
        let signature = (query.includes_signatures && has_current_schema)
            .then(|| format_signature(&hit.server, &hit.name, &tool.descriptor));
        tools.push(write_tool(text, &hit.to_string(), tool, depth, signature));
    }

    if page_end < total {
        let _ = write!(text, "\n\nThere are more on page {}.", query.page + 1);
    }
    RawJson::from_items(tools)
}

fn write_tool(
    text: &mut String,
    name: &str,
    tool: &ListItem,
    depth: Depth,
    signature: Option<String>,
) -> RawJson {
    let descriptor = tool.descriptor.to_object().unwrap_or_default();
    let mut entry = if depth == Depth::Descriptors {
        descriptor.clone()
    } else {
        RawObject::default()
    };
    entry.set("name", RawJson::from_value(name));
    let _ = write!(text, "\n- `{name}`");

    if depth >= Depth::Descriptions
        && let Some(description) = descriptor.get("description")
    {
        entry.set("description", description.clone());
        let _ = write!(
            text,
            ": {}",
            indent_lines(description.as_str().unwrap_or_default().trim())
        );
    }

    // In the text, a signature replaces the two schemas.
    if let Some(signature) = signature {
        let _ = write!(text, "\n  `{signature}`");
        entry.set("signature", RawJson::from_value(&signature));
    } else {
        append_member(text, "Parameters", entry.get("inputSchema"));
        append_member(text, "Result", entry.get("outputSchema"));
    }
    append_member(text, "Hints", entry.get("annotations"));
    entry.into()
}

fn append_member(text: &mut String, label: &str, value: Option<&RawJson>) {
    if let Some(value) = value {
        let _ = write!(text, "\n  {label}: `{value}`");
    }
}

/// Writes the instructions of the servers whose tools are on this page, unless the result has only
/// tool names.
fn write_instructions(
    text: &mut String,
    query: &FindQuery,
    results: &SearchResults,
    tool_lists: &[ServerList],
) -> RawObject {
    let mut instructions = RawObject::default();
    if query.depth == Depth::Names && !query.includes_signatures {
        return instructions;
    }

    let server_names: IndexSet<_> = results.hits.iter().map(|hit| &hit.server).collect();
    let servers = server_names
        .into_iter()
        .filter_map(|name| Some(&*find_server_list(tool_lists, name)?.server));
    for excerpt in collect_find_excerpts(servers) {
        let _ = write!(
            text,
            "\n\nInstructions of the server `{}`:\n  {}",
            excerpt.server,
            indent_lines(&excerpt.text)
        );
        instructions.set(excerpt.server, RawJson::from_value(&excerpt.text));
    }
    instructions
}

fn write_unavailable_servers(text: &mut String, tool_lists: &[ServerList]) -> RawObject {
    let mut unavailable = RawObject::default();
    for ServerList { server, error, .. } in tool_lists {
        let Some(error) = error else { continue };
        let name = &server.name;
        let reason = log::sanitize_text(&error.to_string());

        let _ = write!(
            text,
            "\n\nThe server `{name}` is unavailable, so its tools are missing or unconfirmed: \
             {reason}."
        );
        unavailable.set(name, RawJson::from_value(&reason));
    }
    unavailable
}

fn write_registry_servers(text: &mut String, servers: &[Row]) -> RawJson {
    text.push_str(
        "\n\nThese servers in the registry may fit, in their publishers' words. They are not installed, \
        and only the user can add one, with `mcproof gateway add NAME`.\n",
    );
    for server in servers {
        let _ = write!(text, "\n- {}", server.format_line());
    }
    RawJson::from_value(&servers.iter().map(Row::to_summary).collect::<Vec<_>>())
}

/// Indents every line of `text` after the first.
fn indent_lines(text: &str) -> String {
    text.replace('\n', "\n  ")
}
