//! Checks a client: the harness acts as a scripted server, and evaluates the messages that the
//! client sends.

use futures_util::stream::{FuturesUnordered, StreamExt};
use mcproof_wire::transport::client::Endpoint;

use super::ConformanceRun;
use crate::evaluate;
use crate::load::catalogue::Catalogue;
use crate::plan::{Plan, Selection};
use crate::report::{CellSummary, Report, SanitizedReport};
use crate::run::client::{ClientRunError, ClientRunner, ClientTarget};
use crate::secrets::collect_secrets;
use crate::transcript::client::{ClientCellRecord, ClientHandshakeOutcome};

pub type ClientConformanceRun = ConformanceRun<ClientRunner>;

impl ClientConformanceRun {
    /// Plans the run of `client`. `target` is its name in reports. Fails if `selection` matches no
    /// check.
    pub fn new(
        catalogue: &Catalogue,
        selection: &Selection,
        target: String,
        client: ClientTarget,
    ) -> Result<Self, ClientRunError> {
        let plan = Plan::new(catalogue, selection, client.transport)?;
        let secrets = collect_secrets(&Endpoint::Stdio(client.launch.clone()));
        let runner = ClientRunner::new(client, &plan)?;
        Ok(Self::from_plan(catalogue, plan, target, runner, secrets))
    }

    /// Runs all cells concurrently. Calls `on_cell_report` with each cell's report as soon as the
    /// cell is evaluated.
    pub async fn run(
        &self,
        mut on_cell_report: impl FnMut(&SanitizedReport),
    ) -> Result<SanitizedReport, ClientRunError> {
        let Self {
            settings: runner,
            plan,
            ..
        } = self;
        let mut cells: FuturesUnordered<_> = plan
            .revisions
            .iter()
            .map(|revision| runner.run_cell(plan, *revision))
            .collect();

        let mut cell_reports = Vec::new();
        while let Some(cell) = cells.next().await {
            let cell_report = self.evaluate_cell(&cell?);
            on_cell_report(&cell_report.clone().sanitize(&self.secrets));
            cell_reports.push(cell_report);
        }

        // The run has a startup error only if the client connected in no cell.
        let mut startup = None;
        if cell_reports.iter().all(|report| report.startup.is_some()) {
            let newest_report = cell_reports
                .iter()
                .max_by_key(|report| report.cells[0].revision);
            startup = newest_report.and_then(|report| report.startup.clone());
        }

        let report = Report {
            startup,
            ..self.merge_cell_reports(cell_reports, runner.target.transport)
        };
        Ok(report.sanitize(&self.secrets))
    }

    fn evaluate_cell(&self, cell: &ClientCellRecord) -> Report {
        let mut summary = CellSummary::empty(self.target.clone(), cell.revision, cell.transport);
        let mut startup = None;
        match cell.get_handshake_outcome() {
            ClientHandshakeOutcome::Accepted => summary.server = Some(cell.get_client_identity()),
            ClientHandshakeOutcome::Declined(reason) => summary.decline_reason = Some(reason),
            ClientHandshakeOutcome::NeverConnected(error) => startup = Some(error),
        }
        summary.connection_count = cell
            .invocations
            .iter()
            .filter(|invocation| !invocation.events.is_empty())
            .count();
        summary.leaked_processes = cell
            .invocations
            .iter()
            .flat_map(|invocation| invocation.leaked_processes.clone())
            .collect();

        let verdicts = evaluate::client::evaluate_cell(cell, &self.plan);
        Report {
            startup,
            ..self.build_cell_report(summary, verdicts)
        }
    }
}
