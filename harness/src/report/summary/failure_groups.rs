//! Groups the failures of a report, so that a check that fails in several cells of a target is
//! shown once.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::support::text::truncate;

use crate::evaluate::{Finding, Outcome, describe_affected_hosts};
use crate::report::model::{CheckResult, Counts, Failure, Report, ResultStatus};

/// The name that is shown for an SDK if a saved run does not name it.
const UNNAMED_SDK: &str = "the SDK";

/// One check that failed on one target, in one or more cells.
pub struct FailureGroup<'a> {
    /// The result that represents the group: the most severe one, and among those the newest.
    pub result: &'a CheckResult,
    /// The failure of `result`.
    pub failure: &'a Failure,
    /// The result in each cell.
    pub cell_results: Vec<&'a CheckResult>,
    /// One finding for each subject, except known failures.
    pub findings: Vec<&'a Finding>,
    /// The name of the SDK, if the failure is inherited.
    pub sdk: Option<&'a str>,
}

impl<'a> FailureGroup<'a> {
    fn from_results(cell_results: Vec<&'a CheckResult>, sdk_names: &SdkNames<'a>) -> Option<Self> {
        let mut by_severity: Vec<_> = cell_results.iter().rev().copied().collect();
        by_severity.sort_by_key(|result| (ResultStatus::from_result(result), result.level));
        let result = *by_severity.first()?;

        let mut findings_by_subject = IndexMap::new();
        for finding in by_severity.iter().flat_map(|result| result.get_findings()) {
            if !finding.is_known_failure {
                findings_by_subject
                    .entry(&finding.subject)
                    .or_insert(finding);
            }
        }

        Some(Self {
            result,
            failure: result.failure.as_deref()?,
            cell_results,
            findings: findings_by_subject.into_values().collect(),
            sdk: sdk_names.get_originating_sdk(result),
        })
    }

    pub fn get_status(&self) -> ResultStatus {
        ResultStatus::from_result(self.result)
    }

    /// Lists the cells, as in `stdio: 2025-06-18 (should), 2025-11-25`. A cell's level is shown if
    /// it differs from the level of the group.
    pub fn describe_cells(&self) -> String {
        let mut by_transport: IndexMap<_, Vec<_>> = IndexMap::new();
        for result in &self.cell_results {
            let level = if result.level == self.result.level {
                String::new()
            } else {
                format!(" ({})", result.level)
            };
            by_transport
                .entry(result.transport)
                .or_default()
                .push(format!("{}{level}", result.revision));
        }

        let parts = by_transport
            .iter()
            .map(|(transport, revisions)| format!("{transport}: {}", revisions.join(", ")));
        parts.collect::<Vec<_>>().join("; ")
    }

    /// Lists the hosts that lose something because of any finding in any cell, by effect.
    pub fn describe_hosts(&self) -> String {
        self.describe_hosts_where(|finding| !finding.is_known_failure)
    }

    /// Like [`Self::describe_hosts`], but only for the subject of `finding`.
    pub fn describe_hosts_of(&self, finding: &Finding) -> String {
        self.describe_hosts_where(|other| other.subject == finding.subject)
    }

    fn describe_hosts_where(&self, is_selected: impl Fn(&&Finding) -> bool) -> String {
        let findings = self
            .cell_results
            .iter()
            .flat_map(|result| result.get_findings());
        describe_affected_hosts(
            findings
                .filter(is_selected)
                .flat_map(|finding| &finding.hosts),
        )
    }

    /// Summarizes the subjects, as in `search and 2 more`. The first subject is truncated to
    /// `max_subject_bytes`.
    pub fn summarize_subjects(&self, max_subject_bytes: usize) -> Option<String> {
        let mut subjects = self.iter_subjects();
        let first = match subjects.next()? {
            "" => "an item without a name".into(),
            subject => truncate(subject, max_subject_bytes),
        };
        Some(match subjects.count() {
            0 => first.into_owned(),
            other_count => format!("{first} and {other_count} more"),
        })
    }

    fn iter_subjects(&self) -> impl Iterator<Item = &str> {
        self.findings
            .iter()
            .filter_map(|finding| finding.subject.as_deref())
    }

    /// Returns whether a finding is about a tool, prompt or resource, and not about a whole list.
    fn is_about_an_item(&self) -> bool {
        self.iter_subjects()
            .any(|subject| ListKind::from_method(subject).is_none())
    }
}

/// The name of each target's SDK.
pub struct SdkNames<'a>(HashMap<&'a str, &'a str>);

impl<'a> SdkNames<'a> {
    pub fn new(report: &'a Report) -> Self {
        Self(
            report
                .cells
                .iter()
                .filter_map(|cell| Some((cell.target.as_str(), cell.sdk.as_deref()?)))
                .collect(),
        )
    }

    pub fn get_name(&self, target: &str) -> Option<&'a str> {
        self.0.get(target).copied()
    }

    /// Returns the name of the SDK that `result` is inherited from, or `None` if it is not an
    /// inherited failure.
    pub fn get_originating_sdk(&self, result: &CheckResult) -> Option<&'a str> {
        result
            .is_inherited()
            .then(|| self.get_name(&result.target).unwrap_or(UNNAMED_SDK))
    }
}

/// Groups the failures in `report`, except known failures, and sorts the groups in the order in
/// which to fix them.
///
/// Failures that fail the run come first, then warnings, then inherited failures. Among warnings,
/// those about a tool, prompt or resource come first, since users encounter them in ordinary use.
/// Ties are ordered by level, and then by position in the catalogue, since later checks build on
/// earlier ones.
pub fn group_failures(report: &Report) -> Vec<FailureGroup<'_>> {
    let mut check_order = IndexSet::new();
    let mut results_by_check: IndexMap<_, Vec<&CheckResult>> = IndexMap::new();
    for result in &report.results {
        let (check_index, _) = check_order.insert_full((&result.target, &result.check));
        if result.outcome == Outcome::Failed && !result.is_known_failure() {
            results_by_check
                .entry((check_index, result.is_inherited()))
                .or_default()
                .push(result);
        }
    }
    results_by_check.sort_keys();

    let sdk_names = SdkNames::new(report);
    let mut groups: Vec<_> = results_by_check
        .into_values()
        .filter_map(|results| FailureGroup::from_results(results, &sdk_names))
        .collect();
    groups.sort_by_key(|group| {
        let is_minor = !group.result.fails_run() && !group.is_about_an_item();
        (
            group.get_status(),
            group.sdk.is_some(),
            is_minor,
            group.result.level,
        )
    });
    groups
}

/// Counts each failure group once, and each other check once for each target, with its worst status
/// in any cell.
pub fn count_distinct_checks(report: &Report) -> Counts {
    let mut worst_statuses: HashMap<_, ResultStatus> = HashMap::new();
    for result in &report.results {
        let status = ResultStatus::from_result(result);
        let worst = worst_statuses
            .entry((&result.target, &result.check))
            .or_insert(status);
        *worst = status.min(*worst);
    }

    let mut counts = Counts::default();
    for group in group_failures(report) {
        worst_statuses.remove(&(&group.result.target, &group.result.check));
        counts.increment(group.get_status());
    }
    for status in worst_statuses.into_values() {
        counts.increment(status);
    }
    counts
}
