//! Accumulates the results of a test suite: evaluated batches, cases that did not run, and
//! coverage.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use mcproof_wire::Revision;

use super::TestSuite;
use crate::evaluate::{self, Observation, TestCoverage};
use crate::hash::compute_sha256;
use crate::load::catalogue::CatalogueEntry;
use crate::load::requirements::Level;
use crate::load::snapshots::SnapshotFile;
use crate::load::user_tests::TestCase;
use crate::report::{CellSummary, CheckResult, Failure, Outcome, Report};
use crate::transcript::{INTERRUPTED_MESSAGE, Reason, ServerCellRecord};

#[derive(Default)]
pub struct SuiteResults {
    /// The report, which is not sanitized yet.
    pub report: Report,
    pub coverage: TestCoverage,
    /// The snapshot files to write, if `update_snapshots` is set.
    pub snapshots: BTreeMap<PathBuf, SnapshotFile>,
    /// The outcomes of the steps by case id, if `records_observations` is set.
    pub observations: HashMap<String, Vec<Observation>>,
    /// The file and key of each snapshot that this run has recorded.
    updated_snapshots: HashSet<(PathBuf, String)>,
}

impl SuiteResults {
    /// Evaluates `cell`, which is the traffic of the cases in `batch`, and adds the results.
    pub(super) fn add_batch(
        &mut self,
        suite: &TestSuite,
        cell: &ServerCellRecord,
        batch: &[Arc<CatalogueEntry>],
    ) {
        let mut batch_report = suite.conformance_run.evaluate_cell(cell);
        let case_results = batch_report
            .results
            .split_off(batch_report.results.len() - batch.len());
        for result in batch_report.results {
            self.add_traffic_check_result(suite, result);
        }
        for mut result in case_results {
            if let Some(mut failure) = result.failure.take() {
                failure.rerun = suite.build_case_rerun_command(&result);
                result.failure = Some(failure);
            }
            self.report.results.push(result);
        }
        self.report.notes.extend(batch_report.notes);

        // A test run does not fetch all the lists that a contract needs.
        self.merge_cell_summary(CellSummary {
            contract_fingerprint: None,
            tool_coverage: None,
            ..batch_report.cells.remove(0)
        });

        if suite.options.min_coverage.is_some() {
            self.coverage.add_cell(cell);
        }
        if suite.options.update_snapshots || suite.options.records_observations {
            for entry in batch {
                self.record_observations(suite, cell, entry);
            }
        }
    }

    /// Adds the first failure of a built-in traffic check in each revision. Other outcomes are not
    /// reported.
    fn add_traffic_check_result(&mut self, suite: &TestSuite, mut result: CheckResult) {
        if !matches!(result.outcome, Outcome::Failed | Outcome::Error) {
            return;
        }
        let is_reported =
            self.report.results.iter().any(|earlier| {
                earlier.check == result.check && earlier.revision == result.revision
            });
        if is_reported {
            return;
        }

        if let Some(mut failure) = result.failure.take() {
            // The check needs the traffic of all tests, so the command has no `--only`.
            failure.rerun = suite.build_rerun_command(&result, "");
            result.failure = Some(failure);
        }
        self.report.results.push(result);
    }

    fn merge_cell_summary(&mut self, summary: CellSummary) {
        match self
            .report
            .cells
            .iter_mut()
            .find(|existing| existing.revision == summary.revision)
        {
            Some(existing) => {
                existing.connection_count += summary.connection_count;
                existing.leaked_processes.extend(summary.leaked_processes);
                existing.behaviour_fingerprint = compute_sha256(&format!(
                    "{}{}",
                    existing.behaviour_fingerprint, summary.behaviour_fingerprint
                ));
            }
            None => self.report.cells.push(summary),
        }
    }

    fn record_observations(
        &mut self,
        suite: &TestSuite,
        cell: &ServerCellRecord,
        entry: &CatalogueEntry,
    ) {
        let Some(case) = &entry.check.case else {
            return;
        };
        let observations = evaluate::collect_observations(
            cell,
            &entry.check.id,
            case,
            suite.options.update_snapshots,
        );

        if suite.options.update_snapshots {
            for observation in observations
                .iter()
                .filter(|observation| observation.is_as_expected)
            {
                self.update_snapshot(case, cell.revision, observation);
            }
        }
        if suite.options.records_observations {
            self.observations
                .insert(entry.check.id.clone(), observations);
        }
    }

    /// Stores `observation` in the snapshot of its step, if the step has one.
    fn update_snapshot(&mut self, case: &TestCase, revision: Revision, observation: &Observation) {
        let Some(snapshot) = &case.test.steps[observation.step_index].snapshot else {
            return;
        };
        let Ok(value) = &observation.value else {
            return;
        };

        let stored_file = &case.test.file.snapshots;
        let key = case.get_snapshot_key(&snapshot.name);
        let is_first_update = self
            .updated_snapshots
            .insert((stored_file.path.clone(), key.clone()));
        let file = self
            .snapshots
            .entry(stored_file.path.clone())
            .or_insert_with(|| stored_file.clone());
        file.set(&key, revision, value.clone(), is_first_update);
    }

    /// Reports `cases` as blocked, because the server neither accepted nor declined their
    /// `revision`.
    pub(super) fn add_blocked_cases(
        &mut self,
        suite: &TestSuite,
        cases: &[Arc<CatalogueEntry>],
        revision: Revision,
        reason: &Reason,
    ) {
        self.report
            .notes
            .push(format!("No test ran in {revision}: {reason}."));
        let cell = suite.create_empty_cell(revision);
        for entry in cases {
            let result = cell.build_result(
                &entry.check.id,
                Level::Must,
                Outcome::Blocked,
                reason.to_string(),
            );
            self.report.results.push(CheckResult {
                cause: Some(reason.cause),
                ..result
            });
        }
        self.report.cells.push(cell);
    }

    /// Reports each of `cases` as not applicable, or as blocked if the run was interrupted.
    pub(super) fn add_unrun_cases(
        &mut self,
        suite: &TestSuite,
        cases: &[Arc<CatalogueEntry>],
        revision: Revision,
    ) {
        let cell = suite.create_empty_cell(revision);
        for entry in cases {
            let (outcome, message) = match suite.get_skip_reason(entry, revision) {
                Some(reason) if !suite.is_stopped() => (Outcome::NotApplicable, reason),
                _ => (Outcome::Blocked, INTERRUPTED_MESSAGE.into()),
            };
            self.report.results.push(cell.build_result(
                &entry.check.id,
                Level::Must,
                outcome,
                message,
            ));
        }
    }

    /// Adds the coverage notes, and a failed result if the coverage is unknown or below
    /// `min_coverage`.
    pub(super) fn add_coverage(&mut self, suite: &TestSuite) {
        let Some(min_percentage) = suite.options.min_coverage else {
            return;
        };
        let Some(cell) = self.report.cells.iter().find(|cell| cell.server.is_some()) else {
            return;
        };
        let revision = cell.revision;
        self.report.notes.extend(self.coverage.build_notes());

        let percentage = self.coverage.get_percentage();
        let (message, fix) = match self.coverage.failed_list_method {
            Some(method) if min_percentage > 0.0 => (
                format!("coverage is unknown, since {method} failed"),
                "Fix that list method in the server.",
            ),
            _ if percentage < min_percentage => (
                format!(
                    "coverage is {percentage}%, below the {min_percentage}% that was asked for"
                ),
                "Add tests for the items that the notes list.",
            ),
            _ => return,
        };

        let failure = Some(Box::new(Failure {
            title: message.clone(),
            fix: fix.into(),
            ..Failure::default()
        }));
        let result = suite.create_empty_cell(revision).build_result(
            "coverage",
            Level::Must,
            Outcome::Failed,
            message,
        );
        self.report.results.push(CheckResult { failure, ..result });
    }
}
