//! Renders a report as JUnit XML: one test suite for each cell, and one test case for each check in
//! it.
//!
//! A case is a `failure` only if it fails the run. Other failures did not pass either, so they are
//! `skipped`. The type is `excused` for a known failure, `inherited` for an inherited one, and the
//! level for a warning.

use junit_report::{Duration, OffsetDateTime, TestCase, TestSuite};

use super::change_text::format_changes;
use super::failure_text::format_details;
use crate::evaluate::Outcome;
use crate::report::model::{CellResults, CheckResult};
use crate::report::sanitized_report::SanitizedReport;
use crate::report::summary::failure_groups::{FailureGroup, SdkNames};
use crate::report::summary::overview::{describe_interruption, describe_missing_tool_success};

pub fn render(report: &SanitizedReport) -> String {
    let mut xml = junit_report::Report::new();
    let sdk_names = SdkNames::new(report);
    for CellResults { cell, results } in report.group_by_cell() {
        let name = format!("{} {} {}", cell.target, cell.revision, cell.transport);
        let cases = results
            .into_iter()
            .map(|result| build_test_case(result, sdk_names.get_originating_sdk(result)));
        let mut suite = build_test_suite(&name, cases);
        if let Some(changes) = format_changes(report, Some(cell.revision)) {
            suite.set_system_out(&escape_cdata(&changes));
        }
        xml.add_testsuite(suite);
    }

    let run_cases = build_run_cases(report);
    if !run_cases.is_empty() {
        xml.add_testsuite(build_test_suite("mcproof", run_cases));
    }

    let mut bytes = Vec::new();
    xml.write_xml(&mut bytes)
        .expect("writing to memory cannot fail");
    String::from_utf8_lossy_owned(bytes) + "\n"
}

/// Returns a case for each problem that concerns the whole run, and not one check.
fn build_run_cases(report: &SanitizedReport) -> Vec<TestCase> {
    let mut cases = Vec::new();
    if let Some(reason) = find_inconclusive_reason(report) {
        cases.push(TestCase::error("run", Duration::ZERO, "unproven", &reason));
    }
    if let Some(message) = describe_interruption(report) {
        cases.push(TestCase::error(
            "whole run",
            Duration::ZERO,
            "interrupted",
            &message,
        ));
    }
    for message in &report.stale {
        cases.push(TestCase::failure(
            "baseline",
            Duration::ZERO,
            "stale",
            message,
        ));
    }
    if let Some(tool_warning) = describe_missing_tool_success(report) {
        cases.push(TestCase::skipped_with_cause(
            "tool results",
            "blocked",
            &tool_warning,
        ));
    }
    cases
}

fn find_inconclusive_reason(report: &SanitizedReport) -> Option<String> {
    if let Some(startup_error) = &report.startup {
        return Some(startup_error.to_string());
    }
    // A failure or an interruption has its own case.
    if report.interrupted || report.count_results().failed > 0 {
        return None;
    }
    report.explain_inconclusive().map(String::from)
}

fn build_test_suite(name: &str, cases: impl IntoIterator<Item = TestCase>) -> TestSuite {
    let mut suite = TestSuite::new(name);
    // A fixed timestamp keeps the output a pure function of the report.
    suite.set_timestamp(OffsetDateTime::UNIX_EPOCH);
    for mut case in cases {
        case.set_classname(name);
        suite.add_testcase(case);
    }
    suite
}

/// `sdk` is the name of the SDK if `result` is an inherited failure.
fn build_test_case(result: &CheckResult, sdk: Option<&str>) -> TestCase {
    let origin = sdk.map_or_default(|sdk| format!(" (origin: sdk, inherited from {sdk})"));
    let message = &format!("{}{origin}", result.message);
    let name = &result.check;
    let level = result.level.as_str();
    let mut case = match result.outcome {
        Outcome::Passed => TestCase::success(name, Duration::ZERO),
        Outcome::Failed if result.fails_run() => {
            TestCase::failure(name, Duration::ZERO, level, message)
        }
        Outcome::Failed if result.is_known_failure() => {
            TestCase::skipped_with_cause(name, "excused", message)
        }
        Outcome::Failed => {
            let kind = if sdk.is_some() { "inherited" } else { level };
            TestCase::skipped_with_cause(
                name,
                kind,
                &format!("failed, which counts only under --strict: {message}"),
            )
        }
        Outcome::Error => TestCase::error(name, Duration::ZERO, "error", message),
        Outcome::NotApplicable | Outcome::Blocked => {
            TestCase::skipped_with_cause(name, result.outcome.as_str(), message)
        }
    };

    if let Some(failure) = result.failure.as_deref() {
        let findings = failure.findings.iter().collect();
        let group = FailureGroup {
            result,
            failure,
            cell_results: vec![result],
            findings,
            sdk,
        };
        case.set_system_out(&escape_cdata(&format_details(&group)));
    }
    case
}

/// Breaks up the CDATA end marker. The library writes output as CDATA, and does not escape that
/// marker.
fn escape_cdata(text: &str) -> String {
    text.replace("]]>", "]]\u{200b}>")
}
