//! The `certify/` checks that every job gets, and the comparison of a job's results with its
//! [`Expectation`].

use std::collections::BTreeSet;

use mcproof_wire::process::extract_error_summary;
use mcproof_wire::support::redact::Redactor;

use super::error::JobError;
use super::job::{Expectation, Job};
use crate::hash::compute_sha256;
use crate::load::requirements::Level;
use crate::report::{BuiltinCheck, CellSummary, CheckResult, Outcome, Report, SanitizedReport};
use crate::targets::pins::PinError;
use crate::text::format_error_chain;
use crate::transcript::{INTERRUPTED_MESSAGE, StartupErrorKind};

pub const TARGET_STARTS: BuiltinCheck = BuiltinCheck {
    id: "certify/target-starts",
    title: "The target starts, and enough of it can be checked",
    fix: "Fix its `command` or `env`. If a pin fails in a dependency, add an older version of \
          that package to the pin.",
};
const START_IS_CLASSIFIED: BuiltinCheck = BuiltinCheck {
    id: "certify/start-is-classified",
    title: "A startup failure is classified as expected",
    fix: "Fix the classification, or `expect` in the matrix.",
};
const FAULT_IS_CAUGHT: BuiltinCheck = BuiltinCheck {
    id: "certify/fault-is-caught",
    title: "A fault fails the checks that name it",
    fix: "Fix the check, or the fault.",
};
const NO_LEAKED_PROCESSES: BuiltinCheck = BuiltinCheck {
    id: "certify/no-survivors",
    title: "No child process outlives its server",
    fix: "Stop every child process before the server exits.",
};
pub const WRITTEN_FILES_MATCH: BuiltinCheck = BuiltinCheck {
    id: "certify/written-files-match",
    title: "The gateway writes the files that the matrix expects",
    fix: "Fix what the gateway writes, or `writes` in the matrix.",
};
pub const COMMAND_ENDS_AS_EXPECTED: BuiltinCheck = BuiltinCheck {
    id: "certify/drill-ends-as-expected",
    title: "A drill ends in time, with the exit code, output and files that the matrix expects",
    fix: "Fix the command, or `expect` in the matrix.",
};
const REQUIRED_TARGET_RUNS: BuiltinCheck = BuiltinCheck {
    id: "certify/required-target-runs",
    title: "This machine can run a target that the matrix requires",
    fix: "Install what is missing, or mark the target `required: false`.",
};
const HASHES_MATCH: BuiltinCheck = BuiltinCheck {
    id: "certify/hashes-match",
    title: "Each package has the hash that is in the lock file",
    fix: "If the lock file was edited, restore it. Otherwise the registry now serves a different \
          file: find out why before you run `mcproof pin` again.",
};

/// Returns the placeholder report for `job`, which is used if the run is interrupted before the job
/// finishes.
pub fn build_interrupted_report(job: &Job) -> SanitizedReport {
    let cell = job.build_empty_cell();
    let results = vec![cell.build_result(
        TARGET_STARTS.id,
        Level::Must,
        Outcome::Blocked,
        INTERRUPTED_MESSAGE.into(),
    )];
    Report {
        cells: vec![cell],
        results,
        ..Report::default()
    }
    .sanitize(&Redactor::default())
}

/// Returns the final report of `job`: the built-in results, and those of `checked` unless the job
/// is expected to fail.
pub fn evaluate_expectation(
    job: &Job,
    checked: Result<SanitizedReport, JobError>,
    leaked_processes: Vec<String>,
) -> SanitizedReport {
    let has_run = checked.is_ok();
    let mut evaluator = ExpectationEvaluator {
        job,
        cell: job.build_empty_cell(),
        builtin_report: Report::default(),
        leaked_processes,
    };

    let mut report = match (checked, &job.expectation) {
        (Err(error), _) => {
            evaluator.add_error_results(&error);
            SanitizedReport::default()
        }
        (Ok(report), Expectation::FailsToStart(expected_kind)) => {
            evaluator.check_startup_error(&report, *expected_kind);
            SanitizedReport::default()
        }
        (Ok(mut report), Expectation::FailsChecks(check_ids)) => {
            evaluator.check_fault_is_caught(&report, check_ids);
            report.discard_results();
            report
        }
        (Ok(report), Expectation::CommandTest | Expectation::HostTest) => {
            evaluator.collect_leaked_processes(&report);
            evaluator.select_cell(report.cells.last());
            report
        }
        (Ok(report), Expectation::Conforms) => {
            evaluator.check_target_started(&report);
            report
        }
    };

    // A job that is not expected to conform reports leaked processes only if there are any.
    let reports_pass = has_run && matches!(job.expectation, Expectation::Conforms);
    if reports_pass || !evaluator.leaked_processes.is_empty() {
        evaluator.check_no_leaked_processes();
    }

    report.merge(evaluator.builtin_report.sanitize(&Redactor::default()));
    report
}

/// Collects the built-in results of one job.
struct ExpectationEvaluator<'a> {
    job: &'a Job,
    /// The cell that the results belong to.
    cell: CellSummary,
    builtin_report: Report,
    leaked_processes: Vec<String>,
}

impl ExpectationEvaluator<'_> {
    /// Adds a result of `check`. `mismatch` is the expected and the observed value of a failure.
    fn add_result(&mut self, check: &BuiltinCheck, mismatch: Option<(String, String)>) {
        self.builtin_report
            .results
            .push(check.build_result(&self.cell, mismatch));
    }

    fn select_cell(&mut self, cell: Option<&CellSummary>) {
        if let Some(cell) = cell {
            self.cell = cell.clone();
        }
    }

    fn collect_leaked_processes(&mut self, report: &SanitizedReport) {
        for cell in &report.cells {
            self.leaked_processes
                .extend_from_slice(&cell.leaked_processes);
        }
    }

    fn add_error_results(&mut self, error: &JobError) {
        self.builtin_report.cells.push(self.cell.clone());

        if let JobError::Pin(pin_error) = error
            && let PinError::HashMismatch {
                package,
                expected,
                actual,
            } = &**pin_error
        {
            let mismatch = (
                format!("{package} with {expected}"),
                format!("{package} with {actual}"),
            );
            self.add_result(&HASHES_MATCH, Some(mismatch));
            return;
        }

        let message = format_error_chain(error);
        if !error.is_missing_prerequisite() {
            self.add_result(&TARGET_STARTS, Some(("a running server".into(), message)));
            return;
        }

        let blocked = self.cell.build_result(
            TARGET_STARTS.id,
            Level::Must,
            Outcome::Blocked,
            message.clone(),
        );
        self.builtin_report.results.push(blocked);
        if self.job.target.is_required {
            let mismatch = (
                "all that the target needs".into(),
                format!("a machine where {message}"),
            );
            self.add_result(&REQUIRED_TARGET_RUNS, Some(mismatch));
        }
    }

    fn check_startup_error(&mut self, report: &SanitizedReport, expected_kind: StartupErrorKind) {
        let has_passed_check = report.count_results().passed > 0;
        let observed_kind = if has_passed_check {
            None
        } else {
            report.startup.as_ref().map(|error| error.kind)
        };
        self.cell.behaviour_fingerprint =
            compute_sha256(observed_kind.map_or("", |kind| kind.summary()));

        let mismatch = (observed_kind != Some(expected_kind)).then(|| {
            let observed = report
                .startup
                .as_ref()
                .map_or("a server that works".into(), ToString::to_string);
            (expected_kind.summary().into(), observed)
        });
        self.add_result(&START_IS_CLASSIFIED, mismatch);
        self.builtin_report.cells.push(self.cell.clone());
        self.collect_leaked_processes(report);
    }

    /// Adds a result for each cell of `report`, which passes if every check in `check_ids` failed
    /// there. If the job names no revision, one such cell is enough.
    fn check_fault_is_caught(&mut self, report: &SanitizedReport, check_ids: &[String]) {
        let mut results = Vec::new();
        for cell in &report.cells {
            let other_outcomes: BTreeSet<_> = report
                .results
                .iter()
                .filter(|result| {
                    result.revision == cell.revision && check_ids.contains(&result.check)
                })
                .filter(|result| result.outcome != Outcome::Failed)
                .map(|result| {
                    format!(
                        "{} {}: {}",
                        result.check,
                        result.outcome.as_str(),
                        result.message
                    )
                })
                .collect();

            let mismatch = (!other_outcomes.is_empty()).then(|| {
                (
                    format!("a failure of {}", check_ids.join(", ")),
                    Vec::from_iter(other_outcomes).join("; "),
                )
            });
            results.push(FAULT_IS_CAUGHT.build_result(cell, mismatch));
        }

        let has_passed = |result: &CheckResult| result.outcome == Outcome::Passed;
        if self.job.selection.revisions.is_empty() && results.iter().any(has_passed) {
            results.retain(has_passed);
        }
        self.builtin_report.results.extend(results);
    }

    fn check_target_started(&mut self, report: &SanitizedReport) {
        let last_accepted_cell = report.cells.iter().rfind(|cell| cell.server.is_some());
        self.select_cell(last_accepted_cell.or(report.cells.last()));

        let problem = match &report.startup {
            Some(error) => Some(match extract_error_summary(&error.stderr) {
                Some(summary) => format!("{error}, after writing to stderr: {summary}"),
                None => error.to_string(),
            }),
            None => report.explain_inconclusive().map(String::from),
        };
        self.add_result(
            &TARGET_STARTS,
            problem.map(|problem| ("a server that can be checked".into(), problem)),
        );

        // The installer has already verified the hashes of a pin that runs.
        if self.job.pin.is_some() {
            self.add_result(&HASHES_MATCH, None);
        }
        self.collect_leaked_processes(report);
    }

    fn check_no_leaked_processes(&mut self) {
        let names = &self.leaked_processes;
        let mismatch = (!names.is_empty()).then(|| ("no process left".into(), names.join(", ")));
        self.add_result(&NO_LEAKED_PROCESSES, mismatch);
    }
}
