//! The `init` command: generates a starter suite from a live server's lists, and runs it once.
//!
//! A test that fails in that run is disabled, with the reason. Tools that may have side effects are
//! never called.

use std::collections::HashMap;
use std::path::Path;

use mcproof_wire::support::redact::Redactor;
use mcproof_wire::support::text::truncate;
use serde_json::Value;

use super::test::{SuiteError, SuiteOptions, SuiteResults, TestSuite};
use crate::evaluate::{Observation, TestCoverage};
use crate::generate::{SuitePurpose, disable_test, generate_hints, generate_tests, render_tests};
use crate::load::LoadError;
use crate::load::user_tests::{UserTest, parse_tests};
use crate::report::{Report, SanitizedReport};
use crate::run::server::RunSettings;
use crate::secrets::stored::{TextKind, redact_text};
use crate::template::escape_template;

const MAX_REASON_BYTES: usize = 200;

pub enum InitOutcome {
    Generated(GeneratedSuite),
    /// The report says why the server could not be used.
    ServerUnusable(Box<SanitizedReport>),
}

pub struct GeneratedSuite {
    /// The content of the test file.
    pub text: String,
    /// The content of the hints file.
    pub hints_text: String,
    pub enabled_count: usize,
    pub disabled_count: usize,
    /// `id: reason` for each generated test that failed, and was therefore disabled.
    pub failures: Vec<String>,
    /// `id: message` for each built-in traffic check that failed. `mcproof test` will report these
    /// too.
    pub failed_checks: Vec<String>,
}

/// The tests that were generated from a server's lists, and the results of running them once.
pub struct ValidationRun {
    tests: Vec<Value>,
    coverage: TestCoverage,
    pub report: Report,
    observations: HashMap<String, Vec<Observation>>,
    /// The target's secrets and the credentials that it returned. `report` and `observations` are
    /// not redacted yet.
    pub secrets: Redactor,
}

impl ValidationRun {
    /// Fetches the server's lists, generates tests as if for the file `path`, and runs them.
    ///
    /// `create_suite` binds a list of tests to the server.
    pub async fn run<E: From<LoadError>>(
        path: &Path,
        purpose: SuitePurpose,
        create_suite: impl AsyncFn(Vec<UserTest>, SuiteOptions) -> Result<TestSuite, E>,
    ) -> Result<Self, E> {
        // A suite that measures coverage fetches every list, even if it has no tests.
        let listing_options = SuiteOptions {
            min_coverage: Some(0.0),
            ..SuiteOptions::default()
        };
        let mut suite = create_suite(Vec::new(), listing_options).await?;
        let SuiteResults {
            report, coverage, ..
        } = suite.run(|_, _| {}).await;
        if report.cells.iter().all(|cell| cell.server.is_none()) {
            let secrets = suite.conformance_run.secrets;
            return Ok(Self {
                tests: Vec::new(),
                coverage,
                report,
                observations: HashMap::new(),
                secrets,
            });
        }

        let tests = generate_tests(
            &coverage,
            &suite.conformance_run.settings,
            purpose,
            &suite.conformance_run.secrets,
        );
        let parsed_tests = parse_tests(path, "starter", render_tests(&tests))?;
        let validation_options = SuiteOptions {
            records_observations: true,
            ..SuiteOptions::default()
        };
        let mut suite = create_suite(parsed_tests, validation_options).await?;
        let SuiteResults {
            report,
            observations,
            ..
        } = suite.run(|_, _| {}).await;
        Ok(Self {
            tests,
            coverage,
            report,
            observations,
            secrets: suite.conformance_run.secrets,
        })
    }

    /// Returns the error message for the valid request to the tool or prompt `name`. `step_key` is
    /// `call` or `prompt`.
    fn find_error(&self, step_key: &str, name: &str) -> Option<&str> {
        let escaped_name = escape_template(name);
        let test = self
            .tests
            .iter()
            .find(|test| test["steps"][0][step_key] == escaped_name)?;
        self.get_error_message(test["id"].as_str()?)
    }

    /// Returns the message with which the server rejected the request of the test `test_id`.
    pub fn get_error_message(&self, test_id: &str) -> Option<&str> {
        let outcome = self
            .observations
            .get(test_id)?
            .first()?
            .value
            .as_ref()
            .ok()?;
        if outcome["result"]["isError"] == true {
            outcome["result"]["content"][0]["text"].as_str()
        } else {
            outcome["error"]["message"].as_str()
        }
    }
}

/// Generates the test file `path` and its hints file for a server. It writes neither file.
pub async fn generate_suite(
    path: &Path,
    target: &str,
    settings: &RunSettings,
) -> Result<InitOutcome, SuiteError> {
    let create_suite = async |tests, options| {
        TestSuite::new(tests, options, target.into(), settings.clone()).await
    };
    let validation = ValidationRun::run(path, SuitePurpose::Starter, create_suite).await?;
    let report = validation.report.clone().sanitize(&validation.secrets);
    if report.startup.is_some() || validation.tests.is_empty() {
        return Ok(InitOutcome::ServerUnusable(Box::new(report)));
    }

    let mut tests = validation.tests.clone();
    let mut failures = Vec::new();
    let mut failed_checks = Vec::new();
    for result in report.results.iter().filter(|result| result.fails_run()) {
        let Some(test) = tests.iter_mut().find(|test| test["id"] == result.check) else {
            failed_checks.push(format!("{}: {}", result.check, result.message));
            continue;
        };

        let observed = result
            .get_findings()
            .first()
            .map_or("", |finding| &finding.observed);
        let message = validation
            .get_error_message(&result.check)
            .unwrap_or(observed);
        let message = redact_text(message, TextKind::Data, &validation.secrets);
        let reason = truncate(&message, MAX_REASON_BYTES);
        disable_test(test, &format!("it failed as generated: {reason}"));
        failures.push(format!("{}: {}", result.check, reason.replace('\n', " ")));
    }

    let disabled_count = tests
        .iter()
        .filter(|test| test.get("skip").is_some())
        .count();
    let hints_text = generate_hints(
        &validation.coverage,
        settings,
        &validation.secrets,
        |step_key, name| validation.find_error(step_key, name),
    );
    Ok(InitOutcome::Generated(GeneratedSuite {
        text: render_tests(&tests),
        hints_text,
        enabled_count: tests.len() - disabled_count,
        disabled_count,
        failures,
        failed_checks,
    }))
}
