//! The overall status of a run, with the counts and remarks that qualify it.

use std::collections::HashSet;

use super::failure_groups::count_distinct_checks;
use super::first_fix::describe_first_fix;
use super::fuzz_coverage::collect_fuzz_facts;
use super::overview::{
    describe_missing_tool_success, describe_partial_run, describe_revisions, describe_server,
    describe_tools,
};
use crate::report::model::{Counts, Exit, Report, ResultStatus};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunStatus {
    Passed,
    /// The exit code is 0, but a check failed without failing the run, was blocked, or was not
    /// selected.
    PassedWithWarnings,
    Failed,
    Inconclusive,
    Interrupted,
    /// The run is a shard without jobs.
    Empty,
}

impl RunStatus {
    pub const fn get_label(self) -> &'static str {
        match self {
            Self::Passed => "Passed",
            Self::PassedWithWarnings => "Passed with warnings",
            Self::Failed => "Failed",
            Self::Inconclusive => "Inconclusive",
            Self::Interrupted => "Interrupted",
            Self::Empty => "Nothing to run",
        }
    }

    /// Returns the result status whose colour and symbol this status is displayed with.
    pub const fn get_display_status(self) -> ResultStatus {
        match self {
            Self::Passed => ResultStatus::Passed,
            Self::PassedWithWarnings => ResultStatus::Warned,
            Self::Failed => ResultStatus::Failed,
            Self::Inconclusive | Self::Interrupted => ResultStatus::Error,
            Self::Empty => ResultStatus::NotApplicable,
        }
    }
}

pub struct RunSummary {
    pub status: RunStatus,
    /// The counts of distinct checks, and not of results.
    pub counts: Counts,
    /// Pairs of a label and a value: the server, its revisions and its tool calls. Empty if there
    /// are several targets.
    pub facts: Vec<(&'static str, String)>,
    pub first_fix: Option<String>,
    /// Whether a restriction applies to the whole run.
    pub is_partial: bool,
    /// One-line sentences about what the counts do not show.
    pub remarks: Vec<String>,
}

impl RunSummary {
    pub fn new(report: &Report) -> Self {
        let counts = count_distinct_checks(report);

        // A matrix may restrict some of its targets on purpose. If it restricts all, no target was
        // tested in full.
        let restricted_count = count_restricted_targets(report);
        let are_all_targets_restricted =
            restricted_count > 0 && restricted_count == report.get_targets().len();
        let is_partial = describe_partial_run(report).is_some() || are_all_targets_restricted;

        let warning_count =
            counts.warned + counts.inherited + counts.known_failures + counts.blocked;
        let has_warnings = warning_count > 0 || describe_missing_tool_success(report).is_some();
        let status = match report.get_exit_code() {
            Exit::Passed if report.is_empty_shard() => RunStatus::Empty,
            Exit::Passed if is_partial || has_warnings => RunStatus::PassedWithWarnings,
            Exit::Passed => RunStatus::Passed,
            Exit::Failed => RunStatus::Failed,
            Exit::Interrupted => RunStatus::Interrupted,
            Exit::Inconclusive | Exit::Usage => RunStatus::Inconclusive,
        };

        Self {
            status,
            counts,
            facts: collect_facts(report),
            first_fix: describe_first_fix(report),
            is_partial,
            remarks: collect_remarks(report, status),
        }
    }
}

fn count_restricted_targets(report: &Report) -> usize {
    report
        .partial_selections
        .iter()
        .filter_map(|selection| selection.target.as_ref())
        .collect::<HashSet<_>>()
        .len()
}

fn collect_facts(report: &Report) -> Vec<(&'static str, String)> {
    let facts = [
        ("Target", describe_server(report)),
        ("Revisions", describe_revisions(report)),
        ("Tools", describe_tools(report)),
    ];
    facts
        .into_iter()
        .filter_map(|(label, value)| Some((label, value?)))
        .chain(report.fuzz.iter().flat_map(collect_fuzz_facts))
        .collect()
}

fn collect_remarks(report: &Report, status: RunStatus) -> Vec<String> {
    let mut remarks = Vec::new();
    if status == RunStatus::Inconclusive {
        let startup_reason = report.startup.as_ref().map(|error| error.kind.summary());
        if let Some(reason) = startup_reason.or(report.explain_inconclusive()) {
            remarks.push(format!("The run is inconclusive: {reason}."));
        }
    }
    if !report.stale.is_empty() {
        remarks.push("The baseline is stale, which fails the run.".into());
    }
    if let Some(tool_warning) = describe_missing_tool_success(report) {
        remarks.push(format!("Tool results are unchecked: {tool_warning}."));
    }
    remarks.extend(describe_partial_run(report));
    if report.cells.iter().any(|cell| cell.advisory) {
        remarks.push("The failures of advisory targets count as warnings.".into());
    }

    let restricted_count = count_restricted_targets(report);
    let target_count = report.get_targets().len();
    if restricted_count > 0 && target_count > 1 {
        remarks.push(format!(
            "Only some checks or revisions were selected for {restricted_count} of the \
             {target_count} targets."
        ));
    }
    remarks
}
