//! A report that is safe to display, and the operations that modify it while keeping it sanitized.

use std::ops::Deref;
use std::path::Path;

use mcproof_wire::support::redact::Redactor;
use mcproof_wire::support::text::{escape_control_characters, truncate};

use super::baseline::{self, OpenEntries};
use super::json::{self, ReadReportError};
use super::merge::{self, MergeError};
use super::model::{
    CheckResult, EVALUATED_BEFORE_INTERRUPT, ListLengths, PartialSelection, Provenance, Report,
    Shard,
};
use super::sanitize::{MAX_SHORT_TEXT_BYTES, escape_line, resanitize_report, sanitize_report};
use crate::load::baseline::Baseline;

/// A [`Report`] in which secrets are redacted and control characters are escaped, so that it is
/// safe to display.
#[derive(Clone, Debug, Default)]
pub struct SanitizedReport(Report);

impl Report {
    /// Redacts `secrets`, truncates long text and escapes control characters.
    pub fn sanitize(mut self, secrets: &Redactor) -> SanitizedReport {
        sanitize_report(&mut self, secrets);
        SanitizedReport(self)
    }
}

impl SanitizedReport {
    /// Serializes the report with one line for each result, so that it can be searched and compared
    /// as text.
    pub fn to_json(&self) -> String {
        json::serialize_report(&self.0)
    }

    /// Reads a file that [`Self::to_json`] wrote. The file may have been edited, so its text is
    /// sanitized again.
    pub fn read_json(path: &Path) -> Result<Self, ReadReportError> {
        json::read_report(path).map(Self)
    }

    /// Redacts `secrets` that were unknown when the report was sanitized.
    pub fn redact_secrets(mut self, secrets: &Redactor) -> Self {
        if !secrets.is_empty() {
            resanitize_report(&mut self.0, secrets);
        }
        self
    }

    /// Marks the findings that `baseline` lists as known failures, and records its stale entries.
    pub fn apply_baseline(&mut self, baseline: &Baseline) {
        baseline::apply_baseline(&mut self.0, baseline);
    }

    /// Discards the stale entries. Call it if the run ended early, since an entry may still match a
    /// failure in a cell that did not run.
    pub fn clear_stale_entries(&mut self) {
        self.0.stale.clear();
    }

    /// Returns a baseline of this run's failures. It keeps the reasons in `previous`, and the
    /// entries of `previous` for the checks and cells that have no conclusive result in this run.
    pub fn to_baseline(&self, previous: &Baseline) -> Baseline {
        baseline::update_baseline(&self.0, previous, OpenEntries::Keep)
    }

    /// Like [`Self::to_baseline`], but restricts an entry that does not name its cells to the cells
    /// that failed.
    pub fn to_exact_baseline(&self, previous: &Baseline) -> Baseline {
        baseline::update_baseline(&self.0, previous, OpenEntries::Restrict)
    }

    /// Appends all of `other` except its startup error, which the caller must handle.
    pub fn merge(&mut self, other: Self) {
        merge::append_report(&mut self.0, other.0);
    }

    /// Merges a run of user tests on the same target. Each cell still has one result for each
    /// check.
    pub fn merge_test_run(&mut self, test_run: Self) {
        merge::merge_test_run(&mut self.0, test_run.0);
    }

    /// Merges separate `runs`, each paired with the name of its file. The result passes only if
    /// each run passed.
    pub fn join_runs(runs: Vec<(String, Self)>) -> Result<Self, MergeError> {
        merge::join_runs(runs.into_iter().map(|(name, run)| (name, run.0)).collect()).map(Self)
    }

    /// Splits the report of a shard into the reports of its jobs, each paired with its index among
    /// all jobs. Entries that were added after the last job are dropped.
    pub fn into_job_reports(self) -> Result<Vec<(usize, Self)>, MergeError> {
        let job_reports = merge::split_into_jobs(self.0)?;
        Ok(job_reports
            .into_iter()
            .map(|(job_index, report)| (job_index, Self(report)))
            .collect())
    }

    pub fn get_list_lengths(&self) -> ListLengths {
        let Report {
            cells,
            results,
            stale,
            notes,
            changes,
            partial_selections: partial,
            ..
        } = &self.0;
        ListLengths([
            cells.len(),
            results.len(),
            stale.len(),
            notes.len(),
            changes.len(),
            partial.len(),
        ])
    }

    pub fn set_shard(&mut self, shard: Shard) {
        self.0.shard = Some(shard);
    }

    pub fn mark_interrupted(&mut self) {
        self.0.interrupted = true;
        self.mark_partial(EVALUATED_BEFORE_INTERRUPT);
    }

    /// Records that the run covered only `coverage`, such as `some of the tests`.
    pub fn mark_partial(&mut self, coverage: &'static str) {
        self.0.partial_selections.push(PartialSelection {
            target: None,
            covered_subset: coverage.into(),
        });
    }

    /// Records the target's `pin` in each cell. If `is_advisory`, the target's failures and stale
    /// entries no longer fail the run.
    pub fn mark_pinned(&mut self, pin: Option<Provenance>, is_advisory: bool) {
        let report = &mut self.0;
        for cell in &mut report.cells {
            cell.pin.clone_from(&pin);
            cell.advisory = is_advisory;
        }

        if is_advisory {
            for failure in report
                .results
                .iter_mut()
                .flat_map(|result| &mut result.failure)
            {
                failure.advisory = true;
            }
            let target = report
                .cells
                .first()
                .map_or_default(|cell| cell.target.clone());
            report.notes.extend(
                report
                    .stale
                    .drain(..)
                    .map(|stale| format!("On {target}, {stale}")),
            );
        }
        sanitize_report(report, &Redactor::default());
    }

    /// Prefixes the notes and stale entries with `group_name`, and assigns the partial selections
    /// to the report's target. If `group_name` is `None`, discards the notes and the partial
    /// selections instead.
    pub fn attribute_to_group(&mut self, group_name: Option<&str>) {
        let Some(group_name) = group_name else {
            self.0.notes.clear();
            self.0.partial_selections.clear();
            return;
        };

        add_group_prefix(group_name, &mut self.0.notes);
        self.attribute_stale_entries(group_name);
        let target = self.cells.first().map(|cell| cell.target.clone());
        for selection in &mut self.0.partial_selections {
            selection.target.clone_from(&target);
        }
    }

    /// Prefixes the stale entries with `group_name`.
    pub fn attribute_stale_entries(&mut self, group_name: &str) {
        add_group_prefix(group_name, &mut self.0.stale);
    }

    /// Returns a report with only the changes, each prefixed with `target_name`.
    pub fn into_named_changes(self, target_name: &str) -> Self {
        let mut changes = self.0.changes;
        for change in &mut changes {
            change.subject = format!(
                "{}: {}",
                escape_control_characters(target_name),
                change.subject
            );
        }
        Self(Report {
            changes,
            ..Report::default()
        })
    }

    /// Discards the results and the gaps of a target that is expected to fail, so that they cannot
    /// make the run fail or inconclusive.
    pub fn discard_results(&mut self) {
        self.0.results.clear();
        for cell in &mut self.0.cells {
            cell.gap_causes.clear();
        }
    }

    /// Discards what each host does with the server. The results of the `host/` checks remain.
    pub fn discard_hosts(&mut self) {
        self.0.hosts.clear();
    }

    pub fn retain_results(&mut self, predicate: impl FnMut(&CheckResult) -> bool) {
        self.0.results.retain(predicate);
    }
}

impl Deref for SanitizedReport {
    type Target = Report;

    fn deref(&self) -> &Report {
        &self.0
    }
}

impl FromIterator<SanitizedReport> for SanitizedReport {
    fn from_iter<I: IntoIterator<Item = Self>>(reports: I) -> Self {
        let mut merged = Self::default();
        for report in reports {
            merged.merge(report);
        }
        merged
    }
}

fn add_group_prefix(group_name: &str, texts: &mut [String]) {
    let prefix = escape_line(&truncate(group_name, MAX_SHORT_TEXT_BYTES));
    for text in texts {
        *text = format!("{prefix}: {text}");
    }
}
