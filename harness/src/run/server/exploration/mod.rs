//! The exploration: lists everything that a server offers, and uses each item that is safe to use.
//!
//! It needs no configuration and asserts nothing. It gives each exchange a [`Label`], and traffic
//! assertions evaluate the exchanges later. What it finds is the [`ServerInventory`], which
//! supplies the variables for the steps of checks.

mod directory_snapshot;
mod extensions;
mod file_watch;
mod inventory;
mod learned_calls;
mod limits;
mod notes;
mod pagination;
mod recorded_requests;
mod resources_and_prompts;
mod sdk_probes;
mod subscriptions;
mod timing;
mod tool_calls;
mod tool_selection;
mod tools;
mod variables;

use std::cmp::Reverse;
use std::collections::HashSet;

use mcproof_wire::Revision;
use mcproof_wire::protocol::meta;
use mcproof_wire::protocol::method::ListKind;
use serde_json::{Value, json};

pub use self::extensions::explore_extensions;
pub use self::file_watch::FileWatcher;
pub use self::inventory::ServerInventory;
pub use self::learned_calls::MAX_LEARNED_CALLS_PER_TOOL;
pub use self::limits::MAX_EXPLORED_ITEMS;
use self::notes::{note_unexercised_tools, note_unused_parameters};
pub use self::pagination::{fetch_list, record_offered_lists};
use self::pagination::{fetch_list_items, record_list};
pub use self::recorded_requests::add_recorded_request_variables;
use self::resources_and_prompts::explore_resources_and_prompts;
pub use self::sdk_probes::send_sdk_probes;
use self::sdk_probes::send_sdk_probes_with_retry;
use self::subscriptions::{subscribe_to_changes, unsubscribe_from_changes};
use self::tool_calls::ToolCallResult;
pub use self::tool_calls::store_param_headers;
pub use self::tool_selection::{CallableTool, collect_read_only_names, select_tools};
pub use self::tools::repeat_calls_and_decline_input;
use self::tools::{explore_tools, explore_tools_with_input, repeat_notifying_calls};
pub use self::variables::{add_input_variables, create_variables};
use super::connection::{ConnectionManager, fetch_response, open_with_retry};
use super::context::CellContext;
use super::session::{ClientProfile, NONEXISTENT_NAME_PREFIX};
use crate::transcript::{HandshakeOutcome, Label, has_capability};

/// Explores the server as a client with no capabilities.
pub async fn explore_server(
    connection: &mut ConnectionManager<'_>,
    handshake_result: Value,
) -> ServerInventory {
    let cell = connection.cell;
    let mut inventory = ServerInventory {
        handshake_result,
        ..ServerInventory::default()
    };

    // A control request is evidence only after it has succeeded once, so it precedes anything that
    // can break the server.
    send_first_control_request(connection, &inventory.handshake_result).await;
    // The SDK probes are early, so that a server which exits on one is restarted before any check
    // depends on its state.
    let has_only_host_checks = cell.run.plan.has_only_host_checks();
    if !has_only_host_checks {
        send_sdk_probes_with_retry(connection, &inventory.handshake_result).await;
    }

    fetch_all_lists(connection, &mut inventory).await;
    if cell.is_primary() && cell.revision.get_features().tool_annotations {
        let _ = cell
            .run
            .read_only_tools
            .set(collect_read_only_names(inventory.get_list(ListKind::TOOLS)));
    }
    let known_read_only = find_read_only_tools_in_newer_revision(connection, &inventory).await;
    inventory.tools = select_tools(cell, inventory.get_list(ListKind::TOOLS), &known_read_only);

    if has_only_host_checks {
        inventory.calls = explore_tools(connection, &inventory.tools).await;
        return inventory;
    }

    // Turn all notifications on, and use the tools, resources and prompts.
    subscribe_to_changes(connection, &inventory).await;
    set_log_level(connection, &inventory, Label::SetLowestLogLevel, "debug").await;
    inventory.calls = explore_tools(connection, &inventory.tools).await;
    inventory.usable_items = explore_resources_and_prompts(connection, &inventory).await;

    // Turn notifications off, and repeat the calls that sent some.
    unsubscribe_from_changes(connection, &inventory).await;
    set_log_level(
        connection,
        &inventory,
        Label::SetHighestLogLevel,
        "emergency",
    )
    .await;
    repeat_notifying_calls(connection, &inventory.calls).await;

    if cell.revision.is_modern() {
        // This subscription stays open, so that checks can see how the server ends it.
        subscribe_to_changes(connection, &inventory).await;
    }
    for list in inventory.iter_working_lists() {
        record_list(connection, Label::ListAfterCalls, list, Value::Null).await;
    }
    inventory
}

/// Lists and calls the tools again as a client that accepts input requests. Servers often offer it
/// more tools.
pub async fn explore_with_input(
    connection: &mut ConnectionManager<'_>,
    inventory: &ServerInventory,
) -> Vec<ToolCallResult> {
    let cell = connection.cell;
    if cell.revision.is_modern() {
        // In a stateless revision, the same request must return the same list on any connection.
        for list in inventory.iter_working_lists() {
            record_list(
                connection,
                Label::ListOnOtherConnection,
                list,
                json!({"_meta": {meta::CLIENT_CAPABILITIES: {}}}),
            )
            .await;
        }
    }

    let mut listed_tools = Vec::new();
    if inventory.has_list(ListKind::TOOLS) {
        listed_tools = fetch_list_items(
            connection,
            Label::ListWithClientCapabilities,
            ListKind::TOOLS,
        )
        .await;
    }
    store_param_headers(connection, &listed_tools);

    let tools = select_tools(cell, &listed_tools, &inventory.collect_read_only_names());
    note_unused_parameters(cell, &listed_tools);
    let calls = explore_tools_with_input(connection, &tools, &inventory.calls).await;
    note_unexercised_tools(cell, &listed_tools, &tools, &calls);

    for (method, params) in &inventory.usable_items.requests_needing_capabilities {
        fetch_response(
            connection,
            Label::ReadOrPromptWithClientCapabilities,
            method,
            params.clone(),
        )
        .await;
    }
    calls
}

pub async fn send_first_control_request(
    connection: &mut ConnectionManager<'_>,
    handshake_result: &Value,
) {
    let has_succeeded = if connection.cell.revision.is_modern() {
        handshake_result.is_object()
    } else {
        fetch_response(connection, Label::Ping, "ping", Value::Null).await["result"].is_object()
    };
    connection.cell.is_probe_reliable.set(has_succeeded);
}

/// Fetches each offered list into `inventory`, and sends the requests that test cursors and
/// undeclared lists.
async fn fetch_all_lists(connection: &mut ConnectionManager<'_>, inventory: &mut ServerInventory) {
    let cell = connection.cell;
    for list in ListKind::ALL {
        // The capabilities of a stateless server without `server/discover` are unknown.
        let is_offered = inventory.handshake_result.is_null()
            || has_capability(&inventory.handshake_result, list.capability);
        if !is_offered {
            fetch_response(
                connection,
                Label::ListWithoutServerCapability,
                list.method,
                Value::Null,
            )
            .await;
            continue;
        }

        let Some(result) = fetch_list(connection, Label::List, list, Value::Null).await else {
            continue;
        };
        if !cell.is_probe_reliable.get() {
            cell.probe_method.set(Some(list.method));
            cell.is_probe_reliable.set(true);
        }

        if let Some(cursor) = &result.second_page_cursor {
            fetch_response(
                connection,
                Label::RepeatedCursor,
                list.method,
                json!({"cursor": cursor}),
            )
            .await;
        }
        let label = if result.second_page_cursor.is_some() {
            Label::InvalidCursorOnPaginatedList
        } else {
            Label::InvalidCursorOnSinglePageList
        };
        let invalid_cursor = format!("{NONEXISTENT_NAME_PREFIX}-cursor");
        fetch_response(
            connection,
            label,
            list.method,
            json!({"cursor": invalid_cursor}),
        )
        .await;

        inventory.lists.insert(list.method, result.items);
    }
    store_param_headers(connection, inventory.get_list(ListKind::TOOLS));
}

/// If the cell's revision has no tool annotations, returns the tools that are marked read-only in a
/// newer revision.
pub async fn find_read_only_tools_in_newer_revision(
    connection: &mut ConnectionManager<'_>,
    inventory: &ServerInventory,
) -> HashSet<String> {
    let cell = connection.cell;
    let tools = inventory.get_list(ListKind::TOOLS);
    let has_annotations = cell.revision.get_features().tool_annotations
        || tools.iter().any(|tool| tool.get("annotations").is_some());
    if has_annotations || tools.is_empty() {
        return HashSet::new();
    }
    if let Some(names) = cell.run.read_only_tools.get() {
        return names.clone();
    }

    // If only one connection may be open at a time, the next one would wait for this one forever.
    connection.close().await;

    let mut revisions: Vec<_> = Revision::ALL
        .into_iter()
        .filter(|revision| {
            revision.get_features().tool_annotations
                && cell.run.transport.supports_revision(*revision)
        })
        .collect();
    revisions.sort_by_key(|revision| (revision.is_modern(), Reverse(*revision)));
    for revision in revisions {
        if let Some(names) = fetch_read_only_names(&CellContext::new(cell.run, revision)).await {
            return names;
        }
    }
    HashSet::new()
}

async fn fetch_read_only_names(cell: &CellContext<'_>) -> Option<HashSet<String>> {
    let mut connection = ConnectionManager::new(cell, ClientProfile::NoCapabilities);
    let result = match open_with_retry(&mut connection).await {
        HandshakeOutcome::Accepted(_) => {
            fetch_list(&mut connection, Label::List, ListKind::TOOLS, Value::Null).await
        }
        _ => None,
    };
    connection.close().await;
    result.map(|result| collect_read_only_names(&result.items))
}

async fn set_log_level(
    connection: &mut ConnectionManager<'_>,
    inventory: &ServerInventory,
    label: Label,
    level: &str,
) {
    if inventory.has_capability("logging") && !connection.cell.revision.is_modern() {
        fetch_response(
            connection,
            label,
            "logging/setLevel",
            json!({"level": level}),
        )
        .await;
    }
}
