//! Finds the primary revision: tries one revision at a time until the server accepts one.

use std::cmp::Reverse;
use std::collections::VecDeque;

use mcproof_wire::Revision;

use super::connection::{ConnectionManager, open_once};
use super::context::{CellContext, RunContext};
use super::exploration::ServerInventory;
use super::host_revisions::find_newest_useful_revision;
use super::session::ClientProfile;
use super::steps::MultiClientResults;
use crate::transcript::{HandshakeOutcome, StartupError, StartupErrorKind};

/// The connection on which a cell explores the server.
pub struct MainConnection<'a> {
    pub connection: ConnectionManager<'a>,
    /// Set once the outcome of the handshake is final.
    pub handshake: Option<HandshakeOutcome>,
    /// Set once the exploration has finished.
    pub inventory: Option<ServerInventory>,
    pub multi_client_results: MultiClientResults,
}

impl<'a> MainConnection<'a> {
    pub fn new(cell: &'a CellContext<'a>) -> Self {
        let connection =
            ConnectionManager::new(cell, ClientProfile::NoCapabilities).with_get_stream();
        Self {
            connection,
            handshake: None,
            inventory: None,
            multi_client_results: MultiClientResults::default(),
        }
    }
}

/// Creates the cells in the order in which they are tried. The newest legacy revision is first,
/// because it is the most likely to be accepted. The others follow from newest to oldest.
pub fn create_cells<'a>(run: &'a RunContext<'a>) -> Vec<CellContext<'a>> {
    let mut revisions = run.plan.revisions.clone();
    revisions.sort_by_key(|revision| Reverse(*revision));
    let newest_useful = find_newest_useful_revision(run);
    let is_useful_legacy =
        |revision: &Revision| !revision.is_modern() && *revision <= newest_useful;
    if let Some(newest_legacy) = revisions.iter().position(is_useful_legacy) {
        revisions[..=newest_legacy].rotate_right(1);
    }
    revisions
        .into_iter()
        .map(|revision| CellContext::new(run, revision))
        .collect()
}

/// Opens `candidates` in order until the server accepts one. That one has the primary revision, and
/// stays open. Returns an error if the server is unusable in every revision.
pub async fn find_primary_revision(
    run: &RunContext<'_>,
    candidates: &mut [MainConnection<'_>],
) -> Result<(), StartupError> {
    let mut queue: VecDeque<_> = (0..candidates.len()).collect();
    let mut error_to_report = None;
    let mut has_timed_out = false;

    while let Some(index) = queue.pop_front() {
        let MainConnection {
            connection,
            handshake,
            ..
        } = &mut candidates[index];
        let outcome = open_once(connection, false).await;
        match &outcome {
            HandshakeOutcome::Accepted(_) => {
                run.primary_revision.set(Some(connection.cell.revision));
                *handshake = Some(outcome);
                return Ok(());
            }
            HandshakeOutcome::Malformed if index == 0 => {
                // Later handshakes are probably malformed too, so they get a shorter timeout.
                run.startup_timeout.set(run.settings.timeout);
                connection.close().await;
                *handshake = Some(outcome);
                return Ok(());
            }
            HandshakeOutcome::Declined(_) => {
                connection.close().await;
                *handshake = Some(outcome);
                continue;
            }
            // The cell repeats this handshake later, in `open_with_retry`, which determines the
            // cause of the failure.
            HandshakeOutcome::Malformed | HandshakeOutcome::Failed(_) => {
                connection.discard_connection().await
            }
        }

        let HandshakeOutcome::Failed(error) = outcome else {
            continue;
        };
        let is_timeout = error.kind == StartupErrorKind::InitializationTimeout;
        let affects_every_revision = error.kind.is_independent_of_revision();
        if index == 0 || affects_every_revision {
            error_to_report = Some(error);
        }
        if affects_every_revision || (is_timeout && has_timed_out) {
            break;
        }

        if is_timeout {
            // The first start is often the slowest, so this revision is tried again. A stateless
            // server may also have ignored `initialize`, so a stateless revision that is next in
            // the queue is tried before it.
            has_timed_out = true;
            let is_modern_next = queue
                .front()
                .is_some_and(|next| candidates[*next].connection.cell.revision.is_modern());
            queue.insert(usize::from(is_modern_next), index);
        }
    }
    error_to_report.map_or(Ok(()), Err)
}

/// Distinguishes a legacy server that exits on `server/discover` from a server that cannot start,
/// when only stateless revisions are planned. It tries the legacy handshakes, and an accepted one
/// becomes the control handshake.
pub async fn is_legacy_server_that_exits(run: &RunContext<'_>, error: &StartupError) -> bool {
    let has_legacy_revision = run
        .plan
        .revisions
        .iter()
        .any(|revision| !revision.is_modern());
    if error.kind != StartupErrorKind::ExitBeforeInitialization || has_legacy_revision {
        return false;
    }

    let legacy_revisions = Revision::ALL
        .into_iter()
        .rev()
        .filter(|revision| !revision.is_modern());
    let cells: Vec<_> = legacy_revisions
        .map(|revision| CellContext::new(run, revision))
        .collect();
    let mut candidates: Vec<_> = cells.iter().map(MainConnection::new).collect();
    let _ = find_primary_revision(run, &mut candidates).await;
    for candidate in &mut candidates {
        candidate.connection.close().await;
    }
    run.primary_revision.get().is_some()
}
