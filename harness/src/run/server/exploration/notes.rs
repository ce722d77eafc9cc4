//! The report's notes about tools that were not exercised, and about hints that were not used.

use std::collections::HashSet;
use std::rc::Rc;

use serde_json::Value;

use super::limits::MAX_EXPLORED_ITEMS;
use super::tool_calls::ToolCallResult;
use super::tool_selection::CallableTool;
use crate::load::suggest_name;
use crate::run::server::arguments::fits_property;
use crate::run::server::context::CellContext;
use crate::schema::walk_schema;
use crate::text::summarize_names;

/// Adds notes that name the tools which were not exercised, and say how to enable them.
pub fn note_unexercised_tools(
    cell: &CellContext<'_>,
    listed_tools: &[Rc<Value>],
    selected_tools: &[CallableTool],
    calls: &[ToolCallResult],
) {
    let listed_names: Vec<_> = listed_tools
        .iter()
        .filter_map(|tool| tool["name"].as_str())
        .collect();
    note_uncalled_tools(cell, &listed_names, selected_tools);
    note_failing_tools(cell, selected_tools, calls);

    let settings = cell.run.settings;
    for name in settings
        .call_tools
        .iter()
        .chain(settings.hints.tools.keys())
    {
        if !listed_names.contains(&name.as_str()) {
            let ending = build_suggestion_ending(name, listed_names.iter().copied());
            cell.add_note(format!("The server lists no tool named `{name}`{ending}"));
        }
    }
}

fn note_uncalled_tools(
    cell: &CellContext<'_>,
    listed_names: &[&str],
    selected_tools: &[CallableTool],
) {
    if selected_tools.len() >= MAX_EXPLORED_ITEMS {
        cell.add_note(format!(
            "Only the first {MAX_EXPLORED_ITEMS} read-only tools were called."
        ));
        return;
    }

    let selected_names: HashSet<_> = selected_tools
        .iter()
        .map(|tool| tool.name.as_str())
        .collect();
    let is_disabled = |name: &str| {
        cell.run
            .settings
            .hints
            .tools
            .get(name)
            .is_some_and(|hint| hint.safe == Some(false))
    };
    let mut uncalled_names = listed_names.to_vec();
    uncalled_names.retain(|name| !selected_names.contains(name) && !is_disabled(name));
    if !uncalled_names.is_empty() {
        cell.add_note(format!(
            "These tools are not marked read-only, so they were not called: {}. `safe: true` in \
             the hints, or --call-tool NAME, enables the checks of their results, progress and \
             input requests.",
            summarize_names(&uncalled_names)
        ));
    }
}

fn note_failing_tools(
    cell: &CellContext<'_>,
    selected_tools: &[CallableTool],
    calls: &[ToolCallResult],
) {
    let mut failing_names = Vec::new();
    let mut first_error = None;
    for tool in selected_tools {
        let mut tool_calls = calls
            .iter()
            .filter(|call| call.name == tool.name && !call.is_missing_capability);
        let error_message = tool_calls.find_map(|call| call.error_message.as_deref());
        if tool.arguments.is_none() || error_message.is_some() {
            failing_names.push(tool.name.as_str());
        }
        if let Some(message) = error_message {
            first_error.get_or_insert_with(|| format!(" {} returned: \"{message}\".", tool.name));
        }
    }

    if !failing_names.is_empty() {
        cell.add_note(format!(
            "No valid call of these tools succeeded, so their results were not checked: {}.{} If \
             the arguments were the cause, give others in the hints.",
            summarize_names(&failing_names),
            first_error.unwrap_or_default()
        ));
    }
}

/// A property at any depth of a tool's input schema.
struct DeclaredParameter<'a> {
    name: &'a str,
    root_schema: &'a Value,
    property: &'a Value,
}

/// Adds a note for each entry of the hints' `parameters` that no listed tool can use.
pub fn note_unused_parameters(cell: &CellContext<'_>, listed_tools: &[Rc<Value>]) {
    let hinted_parameters = &cell.run.settings.hints.parameters;
    if hinted_parameters.is_empty() {
        return;
    }

    let mut parameters = Vec::new();
    for root_schema in listed_tools.iter().map(|tool| &tool["inputSchema"]) {
        walk_schema(root_schema, "", &mut |_, schema| {
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                parameters.push(DeclaredParameter {
                    name,
                    root_schema,
                    property,
                });
            }
        });
    }

    for (name, value) in hinted_parameters {
        let matching: Vec<_> = parameters
            .iter()
            .filter(|parameter| parameter.name == name)
            .collect();
        if matching.is_empty() {
            let ending =
                build_suggestion_ending(name, parameters.iter().map(|parameter| parameter.name));
            cell.add_note(format!("No tool has the hinted parameter `{name}`{ending}"));
        } else if !matching.iter().any(|parameter| {
            fits_property(
                parameter.root_schema,
                parameter.property,
                value,
                cell.revision,
            )
        }) {
            cell.add_note(format!(
                "No tool's schema accepts the hinted value of `{name}`, so it was not used."
            ));
        }
    }
}

/// Returns the end of a sentence about `unknown_name`: a suggestion from `known_names`, or a full
/// stop.
fn build_suggestion_ending<'a>(
    unknown_name: &str,
    known_names: impl Iterator<Item = &'a str>,
) -> String {
    let suggestion = suggest_name(unknown_name, known_names);
    if suggestion.is_empty() {
        ".".into()
    } else {
        suggestion
    }
}
