//! Checks a server: the harness acts as its client, and evaluates the responses.

use std::collections::HashSet;

use super::ConformanceRun;
use super::gaps::{collect_notes, summarize_gaps};
use super::token_redaction::redact_tokens;
use crate::evaluate;
use crate::evaluate::ServerContract;
use crate::evaluate::hosts::ServerObservation;
use crate::evaluate::sdk_attribution::{
    describe_inherited_fix, find_inherited_defect, identify_sdk,
};
use crate::load::catalogue::Catalogue;
use crate::load::sdks::SdkDatabase;
use crate::plan::{Plan, PlanError, Selection};
use crate::report::{CellSummary, Origin, PartialSelection, Report, SanitizedReport};
use crate::run::server::{RunSettings, ServerRunner};
use crate::secrets::{collect_credentials, collect_secrets};
use crate::transcript::{Cause, ServerCellRecord};

pub type ServerConformanceRun = ConformanceRun<RunSettings>;

/// A run's report before it is sanitized, and what the hosts were judged on.
pub struct ServerRunOutput {
    pub report: Report,
    pub observation: ServerObservation,
}

impl ServerConformanceRun {
    /// Plans the run of the server in `settings`. `target` is its name in reports. Fails if
    /// `selection` matches no check.
    pub fn new(
        catalogue: &Catalogue,
        selection: &Selection,
        target: String,
        settings: RunSettings,
    ) -> Result<Self, PlanError> {
        let plan = Plan::new(catalogue, selection, settings.endpoint.get_transport())?;
        let secrets = collect_secrets(&settings.endpoint);
        Ok(Self::from_plan(catalogue, plan, target, settings, secrets))
    }

    /// Runs all cells. Calls `on_cell_report` with each cell's report as soon as the cell is
    /// evaluated.
    pub async fn run(&self, on_cell_report: impl FnMut(&SanitizedReport)) -> SanitizedReport {
        let output = self.run_and_observe(on_cell_report).await;
        output.report.sanitize(&self.secrets)
    }

    /// Like [`Self::run`], for a caller that adds to the report before it is sanitized.
    pub async fn run_and_observe(
        &self,
        mut on_cell_report: impl FnMut(&SanitizedReport),
    ) -> ServerRunOutput {
        let runner = ServerRunner::new(&self.settings, &self.plan);
        let transport = self.settings.endpoint.get_transport();

        let mut cell_reports = Vec::new();
        let mut observation = ServerObservation::new(transport, self.settings.timeout);
        let on_cell_finished = |cell| {
            observation.add_cell(&cell);
            let cell_report = self.evaluate_cell(&cell);
            on_cell_report(&cell_report.clone().sanitize(&self.secrets));
            cell_reports.push(cell_report);
        };
        let startup_error = runner.run(on_cell_finished).await.err();

        // If the server never started, the report still has a cell for each revision.
        if let Some(error) = &startup_error
            && cell_reports.is_empty()
        {
            for &revision in &self.plan.revisions {
                let cell = ServerCellRecord::from_startup_error(revision, transport, error);
                cell_reports.push(self.evaluate_cell(&cell));
            }
        }

        let mut report = self.merge_cell_reports(cell_reports, transport);
        if report
            .cells
            .iter()
            .any(|cell| cell.gap_causes.contains(&Cause::CallBudget))
        {
            report.partial_selections.push(PartialSelection {
                target: None,
                covered_subset: "some of the tool calls".into(),
            });
        }
        self.add_host_results(&mut report, &observation);
        report.startup = startup_error
            .or_else(|| report.find_declined_startup_error(|cell| !cell.revision.is_modern()));
        deduplicate_notes(&mut report.notes);
        ServerRunOutput {
            report,
            observation,
        }
    }

    /// Evaluates the plan's checks on `cell`, and returns a report that contains only that cell.
    pub(crate) fn evaluate_cell(&self, cell: &ServerCellRecord) -> Report {
        let mut summary = CellSummary::empty(self.target.clone(), cell.revision, cell.transport)
            .with_handshake(&cell.handshake, cell.transcripts.len());
        let exit_reports = cell
            .transcripts
            .iter()
            .filter_map(|transcript| transcript.exit_report.as_ref());
        summary.leaked_processes = exit_reports
            .flat_map(|exit_report| exit_report.leaked_processes.clone())
            .collect();
        summary.contract_fingerprint =
            ServerContract::from_cell(cell).map(|contract| contract.compute_fingerprint());
        summary.tool_coverage = evaluate::measure_tool_coverage(cell);
        summary.gap_causes = summarize_gaps(cell);

        let credentials = collect_credentials(&self.settings.endpoint);
        let mut verdicts = evaluate::server::evaluate_cell(cell, &self.plan, &credentials);
        evaluate::server::lower_conditional_levels(&mut verdicts, cell, &self.settings.endpoint);

        let mut report = Report {
            notes: collect_notes(cell),
            ..self.build_cell_report(summary, verdicts)
        };
        self.attribute_failures(cell, &mut report);
        redact_tokens(report, cell)
    }

    /// Records the server's SDK in `report`, and marks the failures that are inherited from that
    /// SDK.
    fn attribute_failures(&self, cell: &ServerCellRecord, report: &mut Report) {
        let Some(sdk) = identify_sdk(cell, SdkDatabase::get_embedded()) else {
            return;
        };
        report.cells[0].sdk = Some(sdk.name.clone());

        for result in &mut report.results {
            let Some(failure) = &mut result.failure else {
                continue;
            };
            let Some(defect) = find_inherited_defect(sdk, cell, &result.check, &failure.findings)
            else {
                continue;
            };
            result.origin = Some(Origin::Sdk);
            failure.fix = describe_inherited_fix(sdk, defect);
            failure.rerun = (self.build_rerun_command)(&format!(
                "--only {} --revision {} --strict",
                result.check, cell.revision
            ));
        }
        report.update_behavior_fingerprints();
    }
}

/// Keeps only the last note of each topic, which is the newest revision's. A note's topic is its
/// text before the first `": "`. The text after it is a list of names, such as tool names, which
/// can differ between revisions.
fn deduplicate_notes(notes: &mut Vec<String>) {
    let mut seen_topics = HashSet::new();
    notes.reverse();
    notes.retain(|note| seen_topics.insert(note.split(": ").next().map(String::from)));
    notes.reverse();
}
