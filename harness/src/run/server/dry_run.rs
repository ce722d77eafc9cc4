//! `check --dry-run`: describes the calls that a run would make, from the server's lists alone.

use std::collections::HashSet;
use std::fmt::Write;
use std::rc::Rc;

use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::support::text::truncate;
use serde_json::Value;

use super::connection::ConnectionManager;
use super::context::{CellContext, RunContext};
use super::exploration::{MAX_LEARNED_CALLS_PER_TOOL, fetch_list, select_tools};
use super::primary_revision::{MainConnection, create_cells, find_primary_revision};
use crate::transcript::{
    HandshakeOutcome, Label, StartupError, StartupErrorKind, iter_offered_lists,
};

const MAX_ARGUMENT_BYTES: usize = 1000;

pub async fn describe_calls(run: &RunContext<'_>) -> Result<String, StartupError> {
    let cells = create_cells(run);
    let mut candidates: Vec<_> = cells.iter().map(MainConnection::new).collect();
    find_primary_revision(run, &mut candidates).await?;

    for candidate in &mut candidates {
        if let Some(HandshakeOutcome::Accepted(handshake_result)) = &candidate.handshake {
            let description = describe_lists(&mut candidate.connection, handshake_result).await;
            candidate.connection.close().await;
            return description;
        }
    }
    Err(StartupError::new(
        StartupErrorKind::InitializationError,
        "it accepted no revision",
    ))
}

async fn describe_lists(
    connection: &mut ConnectionManager<'_>,
    handshake_result: &Value,
) -> Result<String, StartupError> {
    let cell = connection.cell;
    let mut text = format!(
        "Dry run in {}: only the handshake and the lists were requested.\n",
        cell.revision
    );

    for list in iter_offered_lists(handshake_result) {
        let items = match fetch_list(connection, Label::List, list, Value::Null).await {
            Some(result) => result.items,
            None if list == ListKind::TOOLS => {
                return Err(StartupError::new(
                    StartupErrorKind::InitializationError,
                    "tools/list failed",
                ));
            }
            None => continue,
        };

        let mut names: Vec<_> = items
            .iter()
            .filter_map(|item| item[list.key].as_str())
            .collect();
        if list == ListKind::TOOLS {
            let called_names = describe_tools(&mut text, cell, &items);
            names.retain(|name| !called_names.iter().any(|called_name| called_name == name));
            append_names(
                &mut text,
                "Would not call (not read-only, or turned off in the hints)",
                &names,
            );
        } else if list == ListKind::PROMPTS {
            append_names(&mut text, "Would get these prompts", &names);
        } else if list == ListKind::TEMPLATES {
            append_names(&mut text, "Would read instances of these templates", &names);
        } else {
            names.extend(cell.run.settings.hints.resources.iter().map(String::as_str));
            append_names(&mut text, "Would read these resources", &names);
        }
    }

    if let Some(max_calls) = cell.run.settings.max_calls {
        let _ = writeln!(
            text,
            "\nValid calls are repeated in each revision. A run makes at most {max_calls} tool \
             calls (--max-calls)."
        );
    }
    Ok(text)
}

/// Appends the planned tool calls to `text`, and returns the names of those tools.
fn describe_tools(
    text: &mut String,
    cell: &CellContext<'_>,
    listed_tools: &[Rc<Value>],
) -> Vec<String> {
    let tools = select_tools(cell, listed_tools, &HashSet::new());
    let render =
        |arguments: &Value| truncate(&arguments.to_string(), MAX_ARGUMENT_BYTES).into_owned();
    if !tools.is_empty() {
        text.push_str("\nWould call:\n");
    }

    for tool in &tools {
        let name = tool.name.escape_debug();
        let Some(arguments) = &tool.arguments else {
            let _ = writeln!(
                text,
                "  {name}: no call, since no valid arguments could be generated"
            );
            continue;
        };

        let _ = writeln!(text, "  {name} {}", render(arguments));
        if tool.is_repeatable && !tool.requires_task() {
            for probe in tool.generate_probes(cell, arguments) {
                let validity = if probe.is_valid() { "valid" } else { "invalid" };
                let _ = writeln!(text, "    {validity} probe {}", render(&probe.arguments));
            }
        }
    }
    if tools.iter().any(|tool| tool.is_repeatable) {
        let _ = writeln!(
            text,
            "\nA read-only tool that returns an error is tried with up to {MAX_LEARNED_CALLS_PER_TOOL} ids or names \
             from earlier results."
        );
    }
    tools.into_iter().map(|tool| tool.name).collect()
}

fn append_names(text: &mut String, heading: &str, names: &[&str]) {
    if !names.is_empty() {
        let _ = writeln!(text, "\n{heading}:");
    }
    for name in names {
        let _ = writeln!(text, "  {}", name.escape_debug());
    }
}
