//! The tests that a server target runs after the catalogue: generated smoke tests, and its `tests`
//! files.

use std::path::Path;

use mcproof_wire::Revision;

use super::error::JobError;
use super::job::Job;
use crate::commands::init::ValidationRun;
use crate::commands::test::{SuiteError, SuiteOptions, TestSuite};
use crate::generate::SuitePurpose;
use crate::load::matrix::{SMOKE_ID_PREFIX, ServerOptions};
use crate::load::user_tests::UserTest;
use crate::report::{Outcome, SanitizedReport};
use crate::run::server::RunSettings;

pub struct UserTestRunner<'a> {
    pub job: &'a Job,
    pub settings: &'a RunSettings,
}

impl UserTestRunner<'_> {
    /// Runs the tests in each revision that the server accepted in `report`, and adds their results
    /// to it.
    pub async fn add_results(
        &self,
        options: &ServerOptions,
        report: &mut SanitizedReport,
    ) -> Result<(), JobError> {
        let revisions: Vec<_> = report
            .cells
            .iter()
            .filter(|cell| cell.server.is_some())
            .map(|cell| cell.revision)
            .collect();

        if options.runs_smoke_tests {
            for &revision in &revisions {
                report.merge_test_run(self.run_smoke_tests(revision).await?);
            }
        }

        if !self.job.tests.is_empty() && !revisions.is_empty() {
            let mut suite = self
                .build_suite(&revisions, self.job.tests.clone(), SuiteOptions::default())
                .await?;
            let finished = suite.run(|_, _| {}).await;
            report.merge_test_run(finished.report.sanitize(&suite.conformance_run.secrets));
        }
        Ok(())
    }

    async fn build_suite(
        &self,
        revisions: &[Revision],
        tests: Vec<UserTest>,
        mut options: SuiteOptions,
    ) -> Result<TestSuite, SuiteError> {
        options.selection.revisions = revisions.into();
        let mut suite =
            TestSuite::new(tests, options, self.job.name.clone(), self.settings.clone()).await?;
        self.job.configure_run(&mut suite.conformance_run);
        Ok(suite)
    }

    /// Generates and runs the smoke tests of one revision. A server may list different items in
    /// each revision.
    async fn run_smoke_tests(&self, revision: Revision) -> Result<SanitizedReport, JobError> {
        let build_suite =
            async |tests, options| self.build_suite(&[revision], tests, options).await;
        let run = ValidationRun::run(
            Path::new("the generated tests"),
            SuitePurpose::Smoke,
            build_suite,
        )
        .await?;

        // Arguments that satisfy a schema can still be meaningless, such as the name of a file that
        // does not exist. An error response to them therefore blocks the test, and does not fail
        // it.
        let mut report = run.report.clone();
        for result in &mut report.results {
            if result.outcome == Outcome::Failed
                && has_generated_arguments(&result.check)
                && let Some(error_message) = run.get_error_message(&result.check)
            {
                result.outcome = Outcome::Blocked;
                result.failure = None;
                result.message = format!(
                    "the server rejected the generated arguments, which a hint can replace: \
                     {error_message}"
                );
            }
        }
        Ok(report.sanitize(&run.secrets))
    }
}

fn has_generated_arguments(test_id: &str) -> bool {
    test_id
        .strip_prefix(SMOKE_ID_PREFIX)
        .is_some_and(|id| id.starts_with("call/") || id.starts_with("prompt/"))
}
