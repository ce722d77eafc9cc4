//! Checks a proxy: the harness acts as both its client and its server, and compares the messages on
//! the two sides.

use futures_util::{StreamExt, stream};
use mcproof_wire::transport::client::Endpoint;

use super::ConformanceRun;
use crate::evaluate;
use crate::load::catalogue::Catalogue;
use crate::plan::{Plan, Selection};
use crate::report::{CellSummary, SanitizedReport};
use crate::run::proxy::{ProxyRunError, ProxyTarget, run_cell};
use crate::run::server::RunMemory;
use crate::secrets::collect_secrets;
use crate::transcript::HandshakeOutcome;

pub type ProxyConformanceRun = ConformanceRun<ProxyTarget>;

impl ProxyConformanceRun {
    /// Plans the run of `proxy`. `target` is its name in reports. Fails if the proxy's command
    /// names no server, or if `selection` matches no check.
    pub fn new(
        catalogue: &Catalogue,
        selection: &Selection,
        target: String,
        proxy: ProxyTarget,
    ) -> Result<Self, ProxyRunError> {
        proxy.validate()?;
        let plan = Plan::new(catalogue, selection, proxy.transport)?;

        let mut secrets = collect_secrets(&Endpoint::Stdio(proxy.launch.clone()));
        // The port has no effect on the secrets, so any value will do.
        secrets.extend(&collect_secrets(&proxy.build_endpoint(&proxy.launch, 1)?));
        Ok(Self::from_plan(catalogue, plan, target, proxy, secrets))
    }

    /// Runs all cells. Calls `on_cell_report` with each cell's report as soon as the cell is
    /// evaluated.
    pub async fn run(
        &self,
        mut on_cell_report: impl FnMut(&SanitizedReport),
    ) -> Result<SanitizedReport, ProxyRunError> {
        let Self {
            settings: proxy,
            plan,
            ..
        } = self;
        let memory = RunMemory::default();

        // Only one instance of the proxy at a time can listen on a fixed port.
        let has_fixed_port = proxy.url.is_some() && !proxy.uses_dynamic_port();
        let job_count = if has_fixed_port { 1 } else { proxy.jobs };
        let cell_runs = plan
            .revisions
            .iter()
            .map(|revision| run_cell(proxy, plan, *revision, &memory));
        let mut cells = stream::iter(cell_runs).buffered(job_count);

        let mut cell_reports = Vec::new();
        let mut first_startup_error = None;
        while let Some(cell) = cells.next().await {
            let cell = cell?;
            let summary = CellSummary::empty(self.target.clone(), cell.revision, cell.transport)
                .with_handshake(&cell.handshake, cell.transcripts.len());
            let cell_report =
                self.build_cell_report(summary, evaluate::proxy::evaluate_cell(&cell, plan));
            on_cell_report(&cell_report.clone().sanitize(&self.secrets));
            cell_reports.push(cell_report);

            if let HandshakeOutcome::Failed(error) = cell.handshake {
                first_startup_error.get_or_insert(error);
            }
        }

        let mut report = self.merge_cell_reports(cell_reports, proxy.transport);
        if report.has_no_handshake_or_failure() {
            report.startup =
                first_startup_error.or_else(|| report.find_declined_startup_error(|_| true));
        }
        Ok(report.sanitize(&self.secrets))
    }
}
