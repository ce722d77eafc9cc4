//! Schedules the work of one cell.
//!
//! The exploration runs first, because the checks use what it finds. Then these run concurrently:
//!
//! - The checks that share the exploration's connection, followed by those that close its stdin.
//! - The checks that run before `notifications/initialized`.
//! - The tool calls and checks of the client that accepts input requests, followed by the
//!   disruptive checks.
//! - The extensions, if the server has any.
//! - Each check that needs a dedicated connection.
//!
//! `session_checks` schedules the checks with several clients.

use std::collections::HashMap;

use futures_util::future::join_all;
use mcproof_wire::Transport;

use super::connection::{ConnectionManager, open_with_retry};
use super::context::CellContext;
use super::exploration::{self, ServerInventory};
use super::primary_revision::MainConnection;
use super::session::ClientProfile;
use super::session_checks::run_remaining_checks;
use super::steps::{run_in_order, run_without_handshake};
use super::variables::Variables;
use crate::load::check_definition::{CheckDefinition, ConnectionKind};
use crate::transcript::{CheckRecord, HandshakeOutcome, ServerCellRecord, SkipReason};

/// Each check's id with its record.
type CheckRecords = Vec<(String, CheckRecord)>;

/// Opens the main connection and explores the server on it. It skips either step if that step has
/// already run.
pub async fn open_and_explore(main: &mut MainConnection<'_>) {
    let cell = main.connection.cell;
    if main.handshake.is_none() {
        let mut outcome = open_with_retry(&mut main.connection).await;
        // A legacy server may respond to a stateless request in any way.
        let may_be_legacy_server =
            cell.revision.is_modern() && cell.run.primary_revision.get().is_some();
        if matches!(outcome, HandshakeOutcome::Malformed) && may_be_legacy_server {
            outcome = HandshakeOutcome::Declined(
                "its answer to server/discover could not be read".into(),
            );
        }
        main.handshake = Some(outcome);
    }

    if let Some(HandshakeOutcome::Accepted(handshake_result)) = &main.handshake
        && main.inventory.is_none()
        && !cell.run.is_list_only
    {
        main.inventory =
            Some(exploration::explore_server(&mut main.connection, handshake_result.clone()).await);
    }
}

pub async fn run_cell(mut main: MainConnection<'_>) -> ServerCellRecord {
    let cell = main.connection.cell;
    let phase_guard = cell.run.phase_lock.read().await;
    open_and_explore(&mut main).await;
    let MainConnection {
        mut connection,
        handshake,
        inventory,
        mut multi_client_results,
    } = main;
    let handshake = handshake.expect("`open_and_explore` sets the handshake");

    let mut check_records = HashMap::new();
    if let Some(inventory) = &inventory {
        if connection.cell.run.plan.has_only_host_checks() {
            connection.close().await;
            explore_further_tools(connection.cell, inventory).await;
        } else {
            check_records.extend(run_checks(&mut connection, inventory).await);
        }
    } else if let HandshakeOutcome::Accepted(handshake_result) = &handshake {
        exploration::record_offered_lists(&mut connection, handshake_result).await;
    }
    connection.close().await;
    drop(phase_guard);

    if let Some(inventory) = &inventory {
        Box::pin(run_remaining_checks(
            cell,
            inventory,
            &mut multi_client_results,
        ))
        .await;
        check_records.extend(multi_client_results.records);
    }

    if let (HandshakeOutcome::Failed(_), Some(reason)) = (&handshake, &connection.failure) {
        connection.cell.record_gap(&[], reason.clone());
    }
    connection.cell.take_record(handshake, check_records)
}

/// Explores the tools that only a client with capabilities receives, and those that `--call-tool`
/// names. That takes another connection, so other cells skip it unless a tool is named.
async fn explore_further_tools(cell: &CellContext<'_>, inventory: &ServerInventory) {
    let has_named_tools = !cell.run.settings.call_tools.is_empty();
    if cell.is_primary() || cell.run.is_exhaustive() || has_named_tools {
        let mut connection =
            ConnectionManager::new(cell, ClientProfile::AcceptsInput).with_get_stream();
        exploration::explore_with_input(&mut connection, inventory).await;
        connection.close().await;
    }
}

async fn run_checks(
    main_connection: &mut ConnectionManager<'_>,
    inventory: &ServerInventory,
) -> CheckRecords {
    let cell = main_connection.cell;
    let mut variables = exploration::create_variables(inventory, cell);
    exploration::add_recorded_request_variables(&mut variables, main_connection, inventory);

    let shared_checks = async {
        let mut records = run_in_order(
            main_connection,
            cell.select_checks(&inventory.handshake_result, ConnectionKind::Shared),
            &variables,
        )
        .await;

        if let Some(session) = main_connection.get_current_session() {
            session.receive_late_messages().await;
        }
        let closing_checks =
            cell.select_checks(&inventory.handshake_result, ConnectionKind::Closing);
        records.extend(run_and_close(main_connection, closing_checks, &variables).await);
        records
    };
    let initializing_checks = async {
        let mut connection =
            ConnectionManager::new(cell, ClientProfile::AcceptsInput).without_initialized();
        let checks = cell.select_checks(&inventory.handshake_result, ConnectionKind::Initializing);
        run_and_close(&mut connection, checks, &variables).await
    };

    let mut dedicated_checks =
        cell.select_checks(&inventory.handshake_result, ConnectionKind::Dedicated);
    dedicated_checks.extend(cell.select_checks(&inventory.handshake_result, ConnectionKind::Fresh));
    let dedicated_checks = join_all(
        dedicated_checks
            .into_iter()
            .map(|check| run_on_dedicated_connection(cell, check, &variables)),
    );

    let (shared_records, input_records, initializing_records, dedicated_records) = tokio::join!(
        shared_checks,
        run_clients_with_input(cell, inventory, &variables),
        Box::pin(initializing_checks),
        dedicated_checks
    );
    shared_records
        .into_iter()
        .chain(input_records)
        .chain(initializing_records)
        .chain(dedicated_records)
        .collect()
}

/// Runs the two clients that accept input requests.
async fn run_clients_with_input<'a>(
    cell: &'a CellContext<'a>,
    inventory: &ServerInventory,
    variables: &Variables,
) -> CheckRecords {
    let capable_client = run_client_with_capabilities(cell, inventory, variables.clone());
    let extended_client = run_client_with_extensions(cell, inventory, variables.clone());

    // A stateless HTTP request does not identify its client, so a proxy could send one client's
    // input request to the other.
    let must_run_in_sequence = cell.revision.is_modern() && cell.run.transport != Transport::Stdio;
    let (mut records, extended_records) = if must_run_in_sequence {
        (capable_client.await, extended_client.await)
    } else {
        tokio::join!(capable_client, extended_client)
    };
    records.extend(extended_records);
    records
}

async fn run_client_with_capabilities<'a>(
    cell: &'a CellContext<'a>,
    inventory: &ServerInventory,
    mut variables: Variables,
) -> CheckRecords {
    let mut connection =
        ConnectionManager::new(cell, ClientProfile::AcceptsInput).with_get_stream();
    let calls = exploration::explore_with_input(&mut connection, inventory).await;
    exploration::add_input_variables(&mut variables, &calls);

    let mut checks = cell.select_checks(&inventory.handshake_result, ConnectionKind::Capable);
    checks.extend(cell.select_checks(&inventory.handshake_result, ConnectionKind::Disruptive));
    let records = run_in_order(&mut connection, checks, &variables).await;
    connection.close_and_wait_for_exit().await;

    exploration::repeat_calls_and_decline_input(cell, &calls).await;
    records
}

/// Explores the extensions and runs their checks. The connection is opened on first use, so no
/// process is started for a server that has no extension.
async fn run_client_with_extensions<'a>(
    cell: &'a CellContext<'a>,
    inventory: &ServerInventory,
    mut variables: Variables,
) -> CheckRecords {
    let mut connection = ConnectionManager::new(cell, ClientProfile::WithExtensions);
    exploration::explore_extensions(&mut connection, inventory, &mut variables).await;
    let records = run_in_order(
        &mut connection,
        cell.select_checks(&inventory.handshake_result, ConnectionKind::Extended),
        &variables,
    )
    .await;
    connection.close().await;
    records
}

/// Returns why `check` is skipped, as far as that is known before it connects. A connection is
/// expensive, so none is opened for steps that cannot run.
fn find_early_skip_reason(
    cell: &CellContext<'_>,
    check: &CheckDefinition,
    variables: &Variables,
) -> Option<SkipReason> {
    if let Some(reason) = cell.find_covered_elsewhere_reason(check) {
        cell.record_gap(&[], reason.clone());
        return Some(SkipReason::not_applicable(reason));
    }
    cell.get_stop_reason()
        .map(SkipReason::blocked)
        .or_else(|| variables.find_skip_reason(check))
}

/// Runs `checks`, which may need a new connection, in sequence. It then closes `connection`.
async fn run_and_close(
    connection: &mut ConnectionManager<'_>,
    checks: Vec<&CheckDefinition>,
    variables: &Variables,
) -> CheckRecords {
    let mut records = Vec::new();
    let mut runnable_checks = Vec::new();
    for check in checks {
        match find_early_skip_reason(connection.cell, check, variables) {
            Some(reason) => records.push((check.id.clone(), reason.into())),
            None => runnable_checks.push(check),
        }
    }

    records.extend(Box::pin(run_in_order(connection, runnable_checks, variables)).await);
    connection.close().await;
    records
}

async fn run_on_dedicated_connection<'a>(
    cell: &'a CellContext<'a>,
    check: &CheckDefinition,
    variables: &Variables,
) -> (String, CheckRecord) {
    let check_id = check.id.clone();
    if let Some(reason) = find_early_skip_reason(cell, check, variables) {
        return (check_id, reason.into());
    }

    let mut connection = ConnectionManager::new(cell, ClientProfile::NoCapabilities);
    let record = if check.connection == ConnectionKind::Fresh {
        run_without_handshake(&mut connection, check, variables).await
    } else {
        let (_, record) = run_in_order(&mut connection, vec![check], variables)
            .await
            .remove(0);
        record
    };
    connection.close().await;
    (check_id, record)
}
