//! Compares a report with a baseline of known failures, and creates a baseline from a report.
//!
//! A baseline entry is *exact* if it names both its revisions and its transports, and *open*
//! otherwise. An exact entry is stale if it passes in any of its cells. An open entry is stale only
//! if it matches no failure at all.

use std::collections::{BTreeMap, BTreeSet};

use mcproof_wire::{Revision, Transport};

use super::model::{CheckResult, Report};
use super::sanitize::escape_line;
use crate::evaluate::Outcome;
use crate::load::baseline::{Baseline, BaselineEntry};
use crate::transcript::Cause;

/// What an update does with an open entry that still matches a failure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpenEntries {
    Keep,
    /// Replaces it with exact entries for the cells that failed.
    Restrict,
}

/// Marks the findings that `baseline` lists as known failures, and adds its stale entries to
/// `report.stale`.
pub fn apply_baseline(report: &mut Report, baseline: &Baseline) {
    for entry in &baseline.failures {
        let has_match = mark_known_failures(report, entry);
        if has_match && !entry.names_exact_cells() {
            continue;
        }

        let mut contradicting_results = find_conclusive_results(report, entry);
        contradicting_results.retain(|result| !has_finding_for(result, entry));
        if !contradicting_results.is_empty() {
            let message = describe_stale_entry(entry, &contradicting_results);
            report.stale.push(escape_line(&message));
        }
    }
}

/// Marks the findings that `entry` lists. Returns whether there was any.
fn mark_known_failures(report: &mut Report, entry: &BaselineEntry) -> bool {
    let mut has_match = false;
    for result in &mut report.results {
        if entry.covers(&result.check, result.revision, result.transport)
            && let Some(failure) = &mut result.failure
            && let Some(finding) = failure
                .findings
                .iter_mut()
                .find(|finding| finding.subject == entry.subject)
        {
            finding.is_known_failure = true;
            has_match = true;
        }
    }
    has_match
}

fn has_finding_for(result: &CheckResult, entry: &BaselineEntry) -> bool {
    result.check == entry.check
        && result
            .get_findings()
            .iter()
            .any(|finding| finding.subject == entry.subject)
}

/// Explains why `entry` is stale, given the `results` that it covers and does not match.
fn describe_stale_entry(entry: &BaselineEntry, results: &[&CheckResult]) -> String {
    let check_id = &entry.check;
    let subject = entry
        .subject
        .as_ref()
        .map_or_default(|subject| format!(" for {subject:?}"));
    let cells: Vec<_> = results
        .iter()
        .map(|result| format!("{} on {}", result.revision, result.transport))
        .collect();
    let cells = cells.join(", ");

    if let Some(result) = results
        .iter()
        .rfind(|result| result.outcome == Outcome::NotApplicable)
    {
        return format!(
            "{check_id}{subject} did not apply at {cells}: {}",
            result.message
        );
    }

    let findings = results.iter().flat_map(|result| result.get_findings());
    let failing_subject = findings
        .filter_map(|finding| finding.subject.as_ref())
        .min();
    match failing_subject {
        Some(failing_subject) if entry.subject.is_none() => {
            format!(
                "the entry for {check_id} has no `subject`, but at {cells} every finding has one, \
                 such as {failing_subject:?}"
            )
        }
        _ => format!("{check_id}{subject} no longer fails at {cells}"),
    }
}

/// Returns the results that `entry` covers and that show whether its failure still occurs.
fn find_conclusive_results<'a>(report: &'a Report, entry: &BaselineEntry) -> Vec<&'a CheckResult> {
    let conclusive_cells = find_conclusive_cells(report, entry);
    let is_conclusive = |result: &&CheckResult| {
        entry.covers(&result.check, result.revision, result.transport)
            && !matches!(result.outcome, Outcome::Blocked | Outcome::Error)
            && result.cause != Some(Cause::CoveredElsewhere)
            && conclusive_cells.contains(&(result.revision, result.transport))
    };
    report.results.iter().filter(is_conclusive).collect()
}

/// Returns the cells that completed a handshake, except those that may have omitted the call that
/// `entry` is about.
fn find_conclusive_cells(
    report: &Report,
    entry: &BaselineEntry,
) -> BTreeSet<(Revision, Transport)> {
    let fails_in_some_cell = report
        .results
        .iter()
        .any(|result| has_finding_for(result, entry));
    let may_omit_call = |gap: &Cause| match gap {
        Cause::CallBudget => entry.subject.is_some(),
        // Some calls are sent in only one revision. If the check fails in any cell, a cell that
        // skipped those calls cannot show that the failure is fixed.
        Cause::CoveredElsewhere => fails_in_some_cell,
        _ => false,
    };

    let accepted_cells = report.cells.iter().filter(|cell| cell.server.is_some());
    let mut cells: BTreeSet<_> = accepted_cells
        .map(|cell| (cell.revision, cell.transport))
        .collect();
    for cell in report
        .cells
        .iter()
        .filter(|cell| cell.gap_causes.iter().any(may_omit_call))
    {
        cells.remove(&(cell.revision, cell.transport));
    }
    cells
}

/// Returns a baseline of the failures in `report`, plus the entries of `previous` for the cells in
/// which `report` has no conclusive result.
pub fn update_baseline(
    report: &Report,
    previous: &Baseline,
    open_entries: OpenEntries,
) -> Baseline {
    let mut failure_keys = collect_failure_keys(report);
    let mut entries = Vec::new();

    for entry in &previous.failures {
        let conclusive_cells: Vec<_> = find_conclusive_results(report, entry)
            .iter()
            .map(|result| (result.revision, result.transport))
            .collect();
        let is_kept_open_entry = open_entries == OpenEntries::Keep
            && !entry.names_exact_cells()
            && failure_keys.iter().any(|key| key.is_covered_by(entry));

        if conclusive_cells.is_empty() || is_kept_open_entry {
            entries.push(entry.clone());
        } else if entry.names_exact_cells() {
            failure_keys.extend(collect_inconclusive_keys(entry, &conclusive_cells));
        } else {
            entries.extend(remove_conclusive_cells(entry, &conclusive_cells));
        }
    }

    failure_keys.retain(|key| !entries.iter().any(|entry| key.is_covered_by(entry)));
    entries.extend(build_entries(&failure_keys, previous));
    entries.sort_by(|a, b| (&a.check, &a.subject).cmp(&(&b.check, &b.subject)));
    Baseline {
        failures: entries,
        ..Baseline::default()
    }
}

/// Identifies one finding in one cell.
struct FailureKey<'a> {
    check_id: &'a str,
    subject: Option<&'a String>,
    revision: Revision,
    transport: Transport,
}

impl FailureKey<'_> {
    fn has_same_check_and_subject(&self, entry: &BaselineEntry) -> bool {
        entry.check == self.check_id && entry.subject.as_ref() == self.subject
    }

    fn is_covered_by(&self, entry: &BaselineEntry) -> bool {
        self.has_same_check_and_subject(entry)
            && entry.covers(self.check_id, self.revision, self.transport)
    }

    /// Returns the reason that `baseline` gives for this failure, or else for the same failure in
    /// another cell.
    fn find_reason<'b>(&self, baseline: &'b Baseline) -> Option<&'b String> {
        let covering_entry = baseline
            .failures
            .iter()
            .find(|entry| self.is_covered_by(entry));
        let entry = covering_entry.or_else(|| {
            baseline
                .failures
                .iter()
                .find(|entry| self.has_same_check_and_subject(entry))
        })?;
        entry.reason.as_ref()
    }
}

fn collect_failure_keys(report: &Report) -> Vec<FailureKey<'_>> {
    let mut keys = Vec::new();
    for result in &report.results {
        for finding in result.get_findings() {
            keys.push(FailureKey {
                check_id: &result.check,
                subject: finding.subject.as_ref(),
                revision: result.revision,
                transport: result.transport,
            });
        }
    }
    keys
}

/// Returns a key for each cell of the exact `entry` that is not in `conclusive_cells`.
fn collect_inconclusive_keys<'a>(
    entry: &'a BaselineEntry,
    conclusive_cells: &[(Revision, Transport)],
) -> Vec<FailureKey<'a>> {
    let mut keys = Vec::new();
    for &revision in &entry.revisions {
        for &transport in &entry.transports {
            if !conclusive_cells.contains(&(revision, transport)) {
                keys.push(FailureKey {
                    check_id: &entry.check,
                    subject: entry.subject.as_ref(),
                    revision,
                    transport,
                });
            }
        }
    }
    keys
}

/// Returns the open `entry` without the revisions and transports of `conclusive_cells`, or `None`
/// if it names no others.
fn remove_conclusive_cells(
    entry: &BaselineEntry,
    conclusive_cells: &[(Revision, Transport)],
) -> Option<BaselineEntry> {
    let mut remainder = entry.clone();
    for (conclusive_revision, conclusive_transport) in conclusive_cells {
        remainder
            .revisions
            .retain(|revision| revision != conclusive_revision);
        remainder
            .transports
            .retain(|transport| transport != conclusive_transport);
    }
    let is_empty = remainder.revisions.is_empty() && remainder.transports.is_empty();
    (!is_empty).then_some(remainder)
}

/// Returns the fewest entries that cover exactly `keys`. Each entry keeps the reason that
/// `previous` has for it.
fn build_entries(keys: &[FailureKey<'_>], previous: &Baseline) -> Vec<BaselineEntry> {
    let mut cells_by_failure: BTreeMap<_, BTreeMap<Transport, BTreeSet<Revision>>> =
        BTreeMap::new();
    for key in keys {
        let cells = cells_by_failure
            .entry((key.check_id, key.subject, key.find_reason(previous)))
            .or_default();
        cells.entry(key.transport).or_default().insert(key.revision);
    }

    let mut entries = Vec::new();
    for ((check_id, subject, reason), cells) in cells_by_failure {
        // Transports that fail in the same revisions share an entry.
        let mut transports_by_revisions: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (transport, revisions) in cells {
            transports_by_revisions
                .entry(revisions)
                .or_default()
                .push(transport);
        }
        for (revisions, transports) in transports_by_revisions {
            entries.push(BaselineEntry {
                check: check_id.into(),
                subject: subject.cloned(),
                revisions: Vec::from_iter(revisions),
                transports,
                reason: reason.cloned(),
            });
        }
    }
    entries
}
