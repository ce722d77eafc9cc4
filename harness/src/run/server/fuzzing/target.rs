//! Prepares a server for fuzzing: finds a revision that it accepts, identifies its SDK, and selects
//! the tools that may be called.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use mcproof_wire::Revision;
use mcproof_wire::protocol::method::ListKind;
use serde_json::Value;
use tokio::time::Instant;

use crate::plan::Plan;
use crate::run::server::arguments::ArgumentGenerator;
use crate::run::server::connection::ConnectionManager;
use crate::run::server::context::{CellContext, RunContext};
use crate::run::server::exploration::{
    CallableTool, ServerInventory, fetch_list, find_read_only_tools_in_newer_revision,
    select_tools, send_first_control_request, send_sdk_probes, store_param_headers,
};
use crate::run::server::primary_revision::{MainConnection, create_cells, find_primary_revision};
use crate::run::server::settings::RunSettings;
use crate::transcript::{
    HandshakeOutcome, Label, Reason, ServerCellRecord, StartupError, StartupErrorKind,
};

/// A server that has accepted a handshake and listed its tools.
pub struct FuzzTarget<'a> {
    pub(in crate::run::server) cell: &'a CellContext<'a>,
    /// The traffic of the handshake, the SDK probes and the lists.
    pub setup_record: RefCell<ServerCellRecord>,
    pub listed_tool_names: Vec<String>,
    /// The tools that may be called.
    pub tools: Vec<CallableTool>,
    /// The minimum time between the starts of two calls, on all connections together.
    call_interval: Duration,
    next_call_time: Cell<Instant>,
}

/// Prepares the server of `settings` in the first revision of `plan` that it accepts, and passes it
/// to `work`. No connection is open when `work` starts.
pub async fn with_fuzz_target<T>(
    settings: &RunSettings,
    plan: &Plan,
    call_interval: Duration,
    work: impl AsyncFnOnce(&FuzzTarget<'_>) -> T,
) -> Result<T, StartupError> {
    let run = RunContext::new(settings, plan);
    let cells = create_cells(&run);
    let mut candidates: Vec<_> = cells.iter().map(MainConnection::new).collect();
    find_primary_revision(&run, &mut candidates).await?;

    let mut detail = "it accepted no revision".to_owned();
    for candidate in &mut candidates {
        match candidate.handshake.take() {
            Some(HandshakeOutcome::Accepted(result)) => {
                let target = prepare_target(&mut candidate.connection, result, call_interval);
                let target = Box::pin(target).await?;
                return Ok(work(&target).await);
            }
            Some(HandshakeOutcome::Declined(reason)) => {
                detail = format!("it accepted no revision; {reason}");
            }
            Some(HandshakeOutcome::Malformed) => {
                detail = "its first response is unreadable; `mcproof check` shows why".into();
            }
            Some(HandshakeOutcome::Failed(_)) | None => {}
        }
    }
    Err(StartupError::new(
        StartupErrorKind::InitializationError,
        detail,
    ))
}

async fn prepare_target<'a>(
    connection: &mut ConnectionManager<'a>,
    handshake_result: Value,
    call_interval: Duration,
) -> Result<FuzzTarget<'a>, StartupError> {
    let cell = connection.cell;
    let mut inventory = ServerInventory {
        handshake_result,
        ..ServerInventory::default()
    };
    send_first_control_request(connection, &inventory.handshake_result).await;
    if let Ok(session) = connection.get_live_session().await {
        send_sdk_probes(session, &inventory.handshake_result).await;
    }

    for list in [ListKind::TOOLS, ListKind::RESOURCES] {
        // A server may serve tools without declaring the capability.
        let should_fetch = list == ListKind::TOOLS || inventory.has_capability(list.capability);
        if should_fetch
            && let Some(result) = fetch_list(connection, Label::List, list, Value::Null).await
        {
            inventory.lists.insert(list.method, result.items);
        }
    }
    if !cell.is_probe_reliable.get() && inventory.has_list(ListKind::TOOLS) {
        cell.probe_method.set(Some(ListKind::TOOLS.method));
        cell.is_probe_reliable.set(true);
    }

    let listed_tools = inventory.get_list(ListKind::TOOLS);
    store_param_headers(connection, listed_tools);
    let known_read_only = find_read_only_tools_in_newer_revision(connection, &inventory).await;
    connection.close().await;

    let handshake = HandshakeOutcome::Accepted(inventory.handshake_result.clone());
    let record = cell.take_record(handshake, HashMap::new());
    if let Some(error) = record.find_unauthorized_list() {
        return Err(error);
    }
    if inventory.has_capability("tools") && !inventory.has_list(ListKind::TOOLS) {
        return Err(StartupError::new(
            StartupErrorKind::InitializationError,
            "tools/list failed; `mcproof check` shows why",
        ));
    }

    let names = listed_tools.iter().filter_map(|tool| tool["name"].as_str());
    Ok(FuzzTarget {
        cell,
        setup_record: RefCell::new(record),
        listed_tool_names: names.map(String::from).collect(),
        tools: select_tools(cell, listed_tools, &known_read_only),
        call_interval,
        next_call_time: Cell::new(Instant::now()),
    })
}

impl<'a> FuzzTarget<'a> {
    pub fn get_revision(&self) -> Revision {
        self.cell.revision
    }

    pub fn create_argument_generator(&self) -> ArgumentGenerator<'a> {
        self.cell.create_argument_generator()
    }

    /// Returns the directory of the generated output paths, if there are any.
    pub fn get_temp_directory(&self) -> Option<&Path> {
        self.cell.file_guard.get_temp_directory()
    }

    /// Returns why the tool must not be called again: `--max-calls`, or authentication or quota
    /// errors.
    pub fn find_call_limit(&self, tool_name: &str) -> Option<Reason> {
        self.cell.run.call_policy.find_valid_call_limit(tool_name)
    }

    /// Disables a tool whose calls return authentication or quota errors.
    pub fn record_access_error(&self, tool_name: &str) {
        let policy = &self.cell.run.call_policy;
        policy.record_valid_call(tool_name, true, false);
    }

    pub fn record_success(&self, tool_name: &str) {
        let policy = &self.cell.run.call_policy;
        policy.record_valid_call(tool_name, false, true);
    }

    /// Waits until the rate limit allows another call.
    pub(in crate::run::server) async fn wait_for_call_slot(&self) {
        if self.call_interval.is_zero() {
            return;
        }
        let start_time = self.next_call_time.get().max(Instant::now());
        self.next_call_time.set(start_time + self.call_interval);
        tokio::time::sleep_until(start_time).await;
    }
}
