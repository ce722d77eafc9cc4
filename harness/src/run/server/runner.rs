//! The entry point for running checks, users' tests or a dry run against one server.

use std::collections::BTreeSet;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::context::{CellContext, RunContext};
use super::host_revisions::select_needed_revisions;
use super::primary_revision::{
    MainConnection, create_cells, find_primary_revision, is_legacy_server_that_exits,
};
use super::settings::RunSettings;
use super::test_runner::{TestRunOptions, run_test_cases};
use super::{dry_run, scheduler, session_checks};
use crate::plan::Plan;
use crate::transcript::{HandshakeOutcome, ServerCellRecord, StartupError};

const CONFLICT_NOTE: &str = "The server did not start while another instance was running, so \
                             connections were opened one at a time. The cause may be a lock, a \
                             port or a busy machine. --jobs 1 does this from the start.";

pub struct ServerRunner<'a> {
    context: RunContext<'a>,
}

impl<'a> ServerRunner<'a> {
    pub fn new(settings: &'a RunSettings, plan: &'a Plan) -> Self {
        Self {
            context: RunContext::new(settings, plan),
        }
    }

    /// Makes [`Self::run`] only read the server's lists in each revision.
    pub fn with_lists_only(mut self) -> Self {
        self.context.is_list_only = true;
        self
    }

    /// Runs every cell, and passes each record to `on_cell` when its cell has finished.
    /// Returns an error if the server is unusable in every revision.
    pub async fn run(&self, mut on_cell: impl FnMut(ServerCellRecord)) -> Result<(), StartupError> {
        let context = &self.context;
        let cells = create_cells(context);
        let mut connections: Vec<_> = cells.iter().map(MainConnection::new).collect();
        if let Err(error) = find_primary_revision(context, &mut connections).await
            && !is_legacy_server_that_exits(context, &error).await
        {
            return Err(error);
        }

        // The primary cell explores the server first, so that the other cells know which tools hang
        // or lack a credential.
        connections.sort_by_key(|main| !main.connection.cell.is_primary());
        if let Some(first) = connections.first_mut()
            && first.connection.cell.is_primary()
        {
            scheduler::open_and_explore(first).await;
            Box::pin(session_checks::run_early_checks(first)).await;
        }

        // A cell that exceeded the shared memory budget is rerun after the others, unless that
        // would repeat a call with side effects.
        let can_rerun = cells.len() > 1 && context.settings.call_tools.is_empty();
        let mut revisions_to_rerun = Vec::new();
        let mut refused_revisions = BTreeSet::new();
        let mut running_cells = FuturesUnordered::new();
        loop {
            // A cell whose handshake has already been tried is always reported.
            let needed_revisions = select_needed_revisions(context, &refused_revisions);
            let needed_connections = connections.extract_if(.., |main| {
                main.handshake.is_some()
                    || needed_revisions.contains(&main.connection.cell.revision)
            });
            running_cells.extend(needed_connections.map(scheduler::run_cell));

            let Some(record) = running_cells.next().await else {
                break;
            };
            if !matches!(record.handshake, HandshakeOutcome::Accepted(_)) {
                refused_revisions.insert(record.revision);
            }

            let is_out_of_memory = cells
                .iter()
                .any(|cell| cell.revision == record.revision && cell.exceeded_memory_budget.get());
            if is_out_of_memory && can_rerun {
                revisions_to_rerun.push(record.revision);
            } else {
                on_cell(self.finish_record(record)?);
            }
        }

        for revision in revisions_to_rerun {
            let cell = CellContext::new(context, revision);
            let record = scheduler::run_cell(MainConnection::new(&cell)).await;
            on_cell(self.finish_record(record)?);
        }
        Ok(())
    }

    /// Runs the plan's test cases in its only revision. It stops early if their transcripts take
    /// too much memory. Returns the record, and the number of cases that remain for another batch.
    pub async fn run_cases(&self, options: TestRunOptions) -> (ServerCellRecord, usize) {
        run_test_cases(&self.context, options).await
    }

    /// Performs a handshake and reads the lists. Returns a description of the planned calls, which
    /// may contain secrets.
    pub async fn describe_calls(&self) -> Result<String, StartupError> {
        dry_run::describe_calls(&self.context).await
    }

    fn finish_record(
        &self,
        mut record: ServerCellRecord,
    ) -> Result<ServerCellRecord, StartupError> {
        if let Some(error) = record.find_unauthorized_list() {
            return Err(error);
        }
        if self.context.connection_limiter.has_detected_conflict() {
            record.notes.push(CONFLICT_NOTE.into());
        }
        Ok(record)
    }
}
