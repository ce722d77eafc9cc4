//! Runs the conformance checks on one target: plans them, runs them, evaluates the records and
//! builds the report.
//!
//! This file has the code that servers, clients and proxies share. A cell is one target in one
//! revision on one transport.

mod client;
mod gaps;
mod host_results;
mod proxy;
mod server;
mod token_redaction;

use mcproof_wire::support::redact::Redactor;
use mcproof_wire::{Revision, Transport};

pub use self::client::ClientConformanceRun;
pub use self::proxy::ProxyConformanceRun;
pub use self::server::{ServerConformanceRun, ServerRunOutput};
use crate::evaluate::Verdict;
use crate::load::catalogue::{Catalogue, CatalogueEntry};
use crate::load::requirements::Level;
use crate::plan::Plan;
use crate::report::{CellSummary, CheckResult, Failure, Outcome, PartialSelection, Report};
use crate::transcript::INTERRUPTED_MESSAGE;

/// The planned checks for one target. `server.rs`, `client.rs` and `proxy.rs` each implement `new`
/// and `run` for their `Settings` type.
pub struct ConformanceRun<Settings> {
    /// The target's name in reports.
    pub target: String,
    pub settings: Settings,
    /// Whether a failure below the MUST level also fails the run.
    pub strict: bool,
    /// Whether a plan without every check makes the run partial. `hosts` never has every check.
    pub is_check_selection_partial: bool,
    /// Builds the command that reruns a check, from the flags that select the check.
    pub build_rerun_command: Box<dyn Fn(&str) -> String>,
    pub secrets: Redactor,
    catalogue: Catalogue,
    pub(crate) plan: Plan,
}

impl<Settings> ConformanceRun<Settings> {
    pub(crate) fn from_plan(
        catalogue: &Catalogue,
        plan: Plan,
        target: String,
        settings: Settings,
        secrets: Redactor,
    ) -> Self {
        Self {
            target,
            settings,
            strict: false,
            is_check_selection_partial: true,
            build_rerun_command: Box::new(|_| String::new()),
            secrets,
            catalogue: catalogue.clone(),
            plan,
        }
    }

    /// Builds a report that contains only `cell`.
    fn build_cell_report(
        &self,
        cell: CellSummary,
        verdicts: Vec<(&CatalogueEntry, Verdict)>,
    ) -> Report {
        let results = verdicts
            .into_iter()
            .map(|(entry, verdict)| self.build_result(&cell, entry, verdict))
            .collect();
        Report::from_cell(cell, results)
    }

    /// Converts `verdict` to a result. A failed result also gets the check's title, rule, link, fix
    /// and rerun command.
    fn build_result(
        &self,
        cell: &CellSummary,
        entry: &CatalogueEntry,
        verdict: Verdict,
    ) -> CheckResult {
        let check = &entry.check;
        let level = verdict.level.unwrap_or(entry.get_level(cell.revision));
        let mut result = cell.build_result(&check.id, level, verdict.outcome, verdict.message);
        result.cause = verdict.cause;

        // A passive check has no traffic of its own, so its outcome depends on the traffic of other
        // checks.
        let is_passive = check.steps.is_empty() && check.mock_server_script.is_none();
        result.is_timing_dependent =
            check.case.is_none() && (is_passive || check.not_applicable_reason.is_some());

        if verdict.outcome == Outcome::Failed {
            let strict_flag = if level == Level::Must {
                ""
            } else {
                " --strict"
            };
            let rerun_flags = format!(
                "--only {} --revision {}{strict_flag}",
                check.id, cell.revision
            );
            result.failure = Some(Box::new(Failure {
                title: check.title.clone(),
                rule: entry.requirement.rule.clone(),
                link: entry
                    .requirement
                    .get_specification_url(&self.catalogue.sections, cell.revision),
                fix: verdict.fix.unwrap_or_else(|| check.fix.clone()),
                rerun: (self.build_rerun_command)(&rerun_flags),
                strict: self.strict,
                findings: verdict.findings,
                ..Failure::default()
            }));
        }
        result
    }

    /// Merges `cell_reports` into one report, oldest revision first.
    fn merge_cell_reports(&self, mut cell_reports: Vec<Report>, transport: Transport) -> Report {
        cell_reports.sort_by_key(|cell_report| cell_report.cells[0].revision);

        let mut report = Report {
            partial_selections: describe_selection(
                &self.plan,
                transport,
                self.is_check_selection_partial,
            ),
            ..Report::default()
        };
        for cell_report in cell_reports {
            report.cells.extend(cell_report.cells);
            report.results.extend(cell_report.results);
            report.notes.extend(cell_report.notes);
        }
        report
    }
}

/// Describes the selected checks and revisions. Returns an empty list if `plan` covers all of both.
fn describe_selection(
    plan: &Plan,
    transport: Transport,
    includes_checks: bool,
) -> Vec<PartialSelection> {
    let mut selections = Vec::new();

    let selected_count = plan.iter_reported_entries().count();
    let total_count = plan.checks.len();
    if includes_checks && selected_count < total_count {
        selections.push(PartialSelection {
            target: None,
            covered_subset: format!("{selected_count} of {total_count} checks"),
        });
    }

    let omits_revision = Revision::ALL.iter().any(|revision| {
        transport.supports_revision(*revision) && !plan.revisions.contains(revision)
    });
    if omits_revision {
        let revision_names: Vec<_> = plan
            .revisions
            .iter()
            .map(|revision| revision.as_str())
            .collect();
        selections.push(PartialSelection {
            target: None,
            covered_subset: revision_names.join(", "),
        });
    }
    selections
}

/// Builds, for each cell of `plan`, the report to use if the run is interrupted before that cell is
/// evaluated.
pub fn build_placeholder_reports(plan: &Plan, target: &str, transport: Transport) -> Vec<Report> {
    let mut reports = Vec::new();
    for &revision in &plan.revisions {
        let cell = CellSummary::empty(target.into(), revision, transport);
        let results = plan.iter_reported_entries().map(|entry| {
            let (outcome, reason) = if entry.applies_to_cell(revision, transport) {
                (Outcome::Blocked, INTERRUPTED_MESSAGE)
            } else {
                (
                    Outcome::NotApplicable,
                    "the rule is not part of this revision or transport",
                )
            };
            cell.build_result(
                &entry.check.id,
                entry.get_level(revision),
                outcome,
                reason.into(),
            )
        });
        reports.push(Report {
            results: results.collect(),
            cells: vec![cell],
            ..Report::default()
        });
    }
    reports
}
