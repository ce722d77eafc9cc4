//! The `parity` command's comparison of two runs of the same tests, step by step. It does no I/O.

use std::collections::HashMap;

use mcproof_wire::support::pattern::{Mismatch, find_exact_differences, format_value};

use super::{SuiteResults, TestSuite};
use crate::evaluate::Observation;
use crate::load::user_tests::UserTest;
use crate::report::{CheckResult, Failure, Finding, Outcome, Report};
use crate::transcript::outcome::remove_ignored_value;

/// What one case produced in one run.
struct CaseRun<'a> {
    result: &'a CheckResult,
    observations: &'a [Observation],
}

impl CaseRun<'_> {
    fn find_observation(&self, step_index: usize) -> Option<&Observation> {
        self.observations
            .iter()
            .find(|observation| observation.step_index == step_index)
    }
}

/// Returns a report in which a case fails if its steps had different outcomes in `first` and
/// `second`.
///
/// `suite` is the suite that produced `first`. `ignored_pointers` are JSON pointers into each
/// step's outcome.
pub fn compare_runs(
    suite: &TestSuite,
    first: SuiteResults,
    second: SuiteResults,
    ignored_pointers: &[String],
) -> Report {
    for run in [&first, &second] {
        let has_reached_server = run.report.cells.iter().any(|cell| cell.server.is_some());
        if !has_reached_server {
            return run.report.clone();
        }
    }

    let first_cases = index_cases(&first);
    let second_cases = index_cases(&second);
    let mut results = Vec::new();
    for entry in suite.cases() {
        if let Some(case) = &entry.check.case
            && let Some(first_case) = first_cases.get(entry.check.id.as_str())
            && let Some(second_case) = second_cases.get(entry.check.id.as_str())
        {
            results.push(compare_case(
                suite,
                &case.test,
                first_case,
                second_case,
                ignored_pointers,
            ));
        }
    }

    let first_target = first.report.results.first().map_or_default(describe_target);
    let second_target = second
        .report
        .results
        .first()
        .map_or_default(describe_target);
    let notes = vec![format!("{first_target} was compared with {second_target}")];
    Report {
        results,
        notes,
        startup: first.report.startup.or(second.report.startup),
        ..first.report
    }
}

fn index_cases(run: &SuiteResults) -> HashMap<&str, CaseRun<'_>> {
    let mut cases = HashMap::new();
    for result in &run.report.results {
        let observations = run
            .observations
            .get(&result.check)
            .map_or(&[][..], Vec::as_slice);
        cases.insert(
            result.check.as_str(),
            CaseRun {
                result,
                observations,
            },
        );
    }
    cases
}

fn describe_target(result: &CheckResult) -> String {
    format!(
        "{} ({}, {})",
        result.target, result.revision, result.transport
    )
}

fn compare_case(
    suite: &TestSuite,
    test: &UserTest,
    first: &CaseRun<'_>,
    second: &CaseRun<'_>,
    ignored_pointers: &[String],
) -> CheckResult {
    let create_result = |outcome, message| CheckResult {
        outcome,
        message,
        failure: None,
        ..first.result.clone()
    };

    for result in [first.result, second.result] {
        if matches!(
            result.outcome,
            Outcome::NotApplicable | Outcome::Blocked | Outcome::Error
        ) {
            return create_result(
                result.outcome,
                format!("on {}: {}", describe_target(result), result.message),
            );
        }
    }

    let findings = find_differences(test, first, second, ignored_pointers);
    if let Some(finding) = findings.first() {
        let result = create_result(Outcome::Failed, finding.to_string());
        let title = format!(
            "`expected` is from {}, and `observed` from {}",
            describe_target(first.result),
            describe_target(second.result)
        );
        let rerun = suite.build_case_rerun_command(&result);
        return CheckResult {
            failure: Some(Box::new(Failure {
                title,
                rerun,
                findings,
                ..Failure::default()
            })),
            ..result
        };
    }

    let mut required_steps = test
        .steps
        .iter()
        .filter(|step| !step.kind.is_subscription() && !step.optional);
    if required_steps.any(|step| first.find_observation(step.index).is_none()) {
        return create_result(
            Outcome::Blocked,
            format!("it stopped early on both: {}", first.result.message),
        );
    }
    create_result(Outcome::Passed, String::new())
}

fn find_differences(
    test: &UserTest,
    first: &CaseRun<'_>,
    second: &CaseRun<'_>,
    ignored_pointers: &[String],
) -> Vec<Finding> {
    let mut findings = Vec::new();

    // Subscription messages differ between revisions, so only the steps that await the
    // notifications are compared.
    for step in test
        .steps
        .iter()
        .filter(|step| !step.kind.is_subscription())
    {
        let mismatches = compare_observations(
            first.find_observation(step.index),
            second.find_observation(step.index),
            ignored_pointers,
        );
        for Mismatch {
            path,
            expected,
            observed,
        } in mismatches
        {
            let subject = Some(test.format_subject(&step.source_path, &path));
            findings.push(Finding {
                subject,
                expected,
                observed,
                ..Finding::default()
            });
        }
    }
    findings
}

/// Compares the two observations of one step. `None` means that the step did not run.
fn compare_observations(
    first: Option<&Observation>,
    second: Option<&Observation>,
    ignored_pointers: &[String],
) -> Vec<Mismatch> {
    match (first, second) {
        (None, None) => Vec::new(),
        (
            Some(Observation {
                value: Ok(first_value),
                ..
            }),
            Some(Observation {
                value: Ok(second_value),
                ..
            }),
        ) => {
            let mut first_value = first_value.clone();
            let mut second_value = second_value.clone();
            for pointer in ignored_pointers {
                remove_ignored_value(&mut first_value, pointer);
                remove_ignored_value(&mut second_value, pointer);
            }
            find_exact_differences(Some(&first_value), Some(&second_value))
        }
        _ => vec![Mismatch {
            path: String::new(),
            expected: describe_observation(first),
            observed: describe_observation(second),
        }],
    }
}

fn describe_observation(observation: Option<&Observation>) -> String {
    match observation.map(|observation| &observation.value) {
        Some(Ok(value)) => format_value(Some(value)),
        Some(Err(reason)) => reason.to_string(),
        None => "nothing, since the test had stopped".into(),
    }
}
