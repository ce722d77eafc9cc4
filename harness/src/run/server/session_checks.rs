//! Schedules the checks with several clients. They run one at a time, while no other connection
//! sends anything.
//!
//! In the primary cell, the `several` checks run directly after the exploration. If the server's
//! sessions interfere with each other, the rest of the run then uses one session at a time, so that
//! the defect fails no other check. The remaining checks run after the ordinary checks of all cells,
//! because a `several-last` check may leave the server unusable.

use super::context::CellContext;
use super::exploration::{self, ServerInventory};
use super::primary_revision::MainConnection;
use super::steps::MultiClientResults;
use super::variables::Variables;
use crate::load::check_definition::{CheckDefinition, ConnectionKind};
use crate::transcript::SkipReason;

const INTERFERENCE_NOTE: &str = "A check with several clients failed, so the other checks used \
                                 one session at a time.";

/// Runs the `several` checks of the primary cell, while only its idle main connection is open.
pub async fn run_early_checks(main: &mut MainConnection<'_>) {
    let cell = main.connection.cell;
    let Some(inventory) = &main.inventory else {
        return;
    };
    let variables = exploration::create_variables(inventory, cell);

    let results = &mut main.multi_client_results;
    for check in cell.select_checks(&inventory.handshake_result, ConnectionKind::Several) {
        if let Some(reason) = find_skip_reason(cell, check, &variables) {
            results.add_skipped_check(check, reason);
            continue;
        }
        // The server may refuse a session while the main connection is open. The check then runs
        // later, without that connection.
        if results.run_check(cell, check, &variables).await.is_err() {
            break;
        }
    }

    if results.has_failure() {
        main.connection.close().await;
        cell.run.connection_limiter.serialize_connections();
        cell.add_note(INTERFERENCE_NOTE.into());
    }
}

/// Runs the checks that have no record in `results` yet. It first waits until every cell has
/// finished its ordinary checks.
pub async fn run_remaining_checks<'a>(
    cell: &'a CellContext<'a>,
    inventory: &ServerInventory,
    results: &mut MultiClientResults,
) {
    let mut checks = cell.select_checks(&inventory.handshake_result, ConnectionKind::Several);
    checks.extend(cell.select_checks(&inventory.handshake_result, ConnectionKind::SeveralLast));
    checks.retain(|check| !results.records.contains_key(&check.id));
    if checks.is_empty() {
        return;
    }

    let variables = exploration::create_variables(inventory, cell);
    let mut phase_guard = None;
    for check in checks {
        if let Some(reason) = find_skip_reason(cell, check, &variables) {
            results.add_skipped_check(check, reason);
            continue;
        }
        if phase_guard.is_none() {
            phase_guard = Some(cell.run.phase_lock.write().await);
        }
        if let Err(reason) = results.run_check(cell, check, &variables).await {
            results.add_skipped_check(check, SkipReason::blocked(reason));
        }
    }
}

fn find_skip_reason(
    cell: &CellContext<'_>,
    check: &CheckDefinition,
    variables: &Variables,
) -> Option<SkipReason> {
    if cell.run.settings.jobs == 1 {
        return Some(SkipReason::not_applicable(
            "it needs several sessions at once, and --jobs is 1",
        ));
    }
    if let Some(reason) = cell.find_covered_elsewhere_reason(check) {
        return Some(SkipReason::not_applicable(reason));
    }
    variables.find_skip_reason(check)
}
