//! Merges reports, and splits the report of a shard into those of its jobs.

use std::collections::{HashMap, HashSet};
use std::vec;

use mcproof_wire::support::redact::Redactor;

use super::model::{CellSummary, CheckResult, Exit, ListLengths, Report};
use super::sanitize::resanitize_report;
use crate::evaluate::Outcome;

#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    #[error("{name} is named twice")]
    DuplicateRun { name: String },
    #[error(
        "it has {actual_count} entries in `{field}` for a job that wrote {expected_count}; repeat \
         its run"
    )]
    MissingEntries {
        field: &'static str,
        expected_count: usize,
        actual_count: usize,
    },
}

/// Appends all of `other` to `report`, except its startup error.
pub fn append_report(report: &mut Report, other: Report) {
    report.cells.extend(other.cells);
    report.results.extend(other.results);
    report.stale.extend(other.stale);
    report.changes.extend(other.changes);
    report.costs.extend(other.costs);
    report.hosts.extend(other.hosts);
    report.notes.extend(other.notes);
    report.partial_selections.extend(other.partial_selections);
    report.fuzz = report.fuzz.take().or(other.fuzz);
    report.incomplete |= other.incomplete;
    report.is_inconclusive |= other.is_inconclusive;
    report.interrupted |= other.interrupted;
}

/// Merges `test_run`, a run of user tests on the same target, into `report`.
pub fn merge_test_run(report: &mut Report, test_run: Report) {
    report.startup = report.startup.take().or(test_run.startup);

    let mut result_indexes = HashMap::new();
    for (index, result) in report.results.iter().enumerate() {
        result_indexes.insert((result.check.clone(), result.revision), index);
    }
    for result in test_run.results {
        match result_indexes.get(&(result.check.clone(), result.revision)) {
            Some(&index) => merge_result(&mut report.results[index], result),
            None => report.results.push(result),
        }
    }
    report.results.sort_by_key(|result| result.revision);

    for test_cell in test_run.cells {
        match report
            .cells
            .iter_mut()
            .find(|cell| cell.revision == test_cell.revision)
        {
            Some(cell) => {
                cell.connection_count += test_cell.connection_count;
                cell.leaked_processes.extend(test_cell.leaked_processes);
            }
            None => report.cells.push(test_cell),
        }
    }
    report.update_behavior_fingerprints();
}

/// Merges two results of the same check in the same cell. A test run reports a check of the
/// catalogue only if the tests' traffic failed it, so `test_result` replaces any result that is not
/// a failure.
fn merge_result(existing: &mut CheckResult, test_result: CheckResult) {
    if existing.outcome != Outcome::Failed {
        *existing = test_result;
        return;
    }

    let Some(failure) = &mut existing.failure else {
        return;
    };
    let mut new_findings = test_result.get_findings().to_vec();
    new_findings.retain(|new| {
        failure
            .findings
            .iter()
            .all(|old| old.subject != new.subject)
    });
    failure.findings.extend(new_findings);
}

/// Merges sanitized `runs`, each paired with the name of its file.
pub fn join_runs(mut runs: Vec<(String, Report)>) -> Result<Report, MergeError> {
    if runs.len() == 1 {
        return Ok(runs.remove(0).1);
    }

    let mut joined = Report {
        is_hosts_run: runs.iter().all(|(_, run)| run.is_hosts_run),
        ..Report::default()
    };
    let mut names = HashSet::new();
    for (name, mut run) in runs {
        if !names.insert(name.clone()) {
            return Err(MergeError::DuplicateRun { name });
        }

        if run.get_exit_code() == Exit::Inconclusive {
            let reason = match &run.startup {
                Some(startup_error) => startup_error.to_string(),
                None => run.explain_inconclusive().unwrap_or_default().into(),
            };
            run.notes.push(format!("{name} was inconclusive: {reason}"));
            run.is_inconclusive = true;
        }
        assign_selections_to_target(&mut run);

        let joined_keys: HashSet<_> = joined.cells.iter().map(CellSummary::get_key).collect();
        if run
            .cells
            .iter()
            .any(|cell| joined_keys.contains(&cell.get_key()))
        {
            add_target_suffix(&mut run, &name);
        }

        // The note and the suffix contain `name`, which is not sanitized.
        resanitize_report(&mut run, &Redactor::default());
        append_report(&mut joined, run);
    }
    Ok(joined)
}

/// If `run` has one target, assigns its partial selections to that target, so that they do not
/// apply to other runs.
fn assign_selections_to_target(run: &mut Report) {
    let [target] = Vec::from_iter(run.get_targets())[..] else {
        return;
    };
    let target = target.to_owned();
    for selection in &mut run.partial_selections {
        selection.target.get_or_insert_with(|| target.clone());
    }
}

/// Appends `run_name` to the name of each target in `run`.
fn add_target_suffix(run: &mut Report, run_name: &str) {
    let cell_targets = run.cells.iter_mut().map(|cell| &mut cell.target);
    let result_targets = run.results.iter_mut().map(|result| &mut result.target);
    let selection_targets = run
        .partial_selections
        .iter_mut()
        .filter_map(|selection| selection.target.as_mut());
    let host_targets = run.hosts.iter_mut().map(|host| &mut host.target);
    let cost_targets = run.costs.iter_mut().map(|cost| &mut cost.target);
    for target in cell_targets
        .chain(result_targets)
        .chain(selection_targets)
        .chain(host_targets)
        .chain(cost_targets)
    {
        *target = format!("{target} ({run_name})");
    }
}

/// Splits the report of a shard by the list lengths that it records for each job.
pub fn split_into_jobs(report: Report) -> Result<Vec<(usize, Report)>, MergeError> {
    let mut cells = report.cells.into_iter();
    let mut results = report.results.into_iter();
    let mut stale = report.stale.into_iter();
    let mut notes = report.notes.into_iter();
    let mut changes = report.changes.into_iter();
    let mut partial = report.partial_selections.into_iter();

    let mut job_reports = Vec::new();
    for (job_index, ListLengths(lengths)) in report.shard.map_or_default(|shard| shard.jobs) {
        let [
            cell_count,
            result_count,
            stale_count,
            note_count,
            change_count,
            partial_count,
        ] = lengths;
        let job_report = Report {
            cells: take_entries(&mut cells, cell_count, "cells")?,
            results: take_entries(&mut results, result_count, "results")?,
            stale: take_entries(&mut stale, stale_count, "stale")?,
            notes: take_entries(&mut notes, note_count, "notes")?,
            changes: take_entries(&mut changes, change_count, "changes")?,
            partial_selections: take_entries(&mut partial, partial_count, "partial")?,
            incomplete: report.incomplete,
            interrupted: report.interrupted,
            ..Report::default()
        };
        job_reports.push((job_index, job_report));
    }
    Ok(job_reports)
}

fn take_entries<T>(
    entries: &mut vec::IntoIter<T>,
    count: usize,
    field: &'static str,
) -> Result<Vec<T>, MergeError> {
    if entries.len() < count {
        return Err(MergeError::MissingEntries {
            field,
            expected_count: count,
            actual_count: entries.len(),
        });
    }
    Ok(entries.take(count).collect())
}
