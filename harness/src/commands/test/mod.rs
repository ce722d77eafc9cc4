//! The `test` command: selects the cases of a user's tests, runs and evaluates them in batches, and
//! builds the report.
//!
//! A case is a test, or one table row of a test. Each case gets one result for each revision in
//! which it runs.

mod error;
pub mod parity;
mod results;
mod select;
mod suite_run;

use std::collections::HashMap;
use std::sync::Arc;

use mcproof_wire::Revision;
use mcproof_wire::support::redact::Redactor;
use tokio::sync::watch;

pub use self::error::SuiteError;
pub use self::results::SuiteResults;
use self::select::SelectedCases;
use self::suite_run::SuiteRun;
use super::check::ServerConformanceRun;
use crate::evaluate;
use crate::load::catalogue::{Catalogue, CatalogueEntry};
use crate::load::requirements::Level;
use crate::load::user_tests::UserTest;
use crate::plan::{Plan, PlannedCheck, Selection};
use crate::report::{CellSummary, CheckResult, Outcome};
use crate::run::server::{RunSettings, ServerRunner, TestRunOptions};
use crate::secrets::collect_secrets;
use crate::transcript::ServerCellRecord;

/// The maximum number of cases in a batch. A batch's traffic is evaluated and then dropped, which
/// bounds memory.
const MAX_BATCH_CASES: usize = 5000;

#[derive(Clone, Debug, Default)]
pub struct SuiteOptions {
    /// If it names no revision, each case runs once, in the newest revision that the case and the
    /// server support.
    pub selection: Selection,
    pub all_revisions: bool,
    pub tags: Vec<String>,
    pub skip_tags: Vec<String>,
    pub allows_table_urls: bool,
    pub update_snapshots: bool,
    /// If set, coverage is measured, and the run fails below this percentage.
    pub min_coverage: Option<f64>,
    /// Record the outcome of each step, and continue a test after a step that does not match its
    /// `expect`.
    pub records_observations: bool,
    /// Values for `${env.NAME}`. They take precedence over the environment of this process.
    pub env: HashMap<String, String>,
}

/// The selected cases, and the server on which they run.
pub struct TestSuite {
    /// Holds the target, the secrets and the builder of rerun commands.
    pub conformance_run: ServerConformanceRun,
    /// Send `true` to stop the run after the cleanup steps of the current test.
    pub stop_sender: watch::Sender<bool>,
    options: SuiteOptions,
    /// The revisions to try, newest first.
    revisions: Vec<Revision>,
    selected: SelectedCases,
}

/// The traffic of one batch.
struct BatchRecord {
    cell: ServerCellRecord,
    /// The number of cases, from the start of the batch, that `cell` covers. The others need
    /// another batch.
    case_count: usize,
}

impl TestSuite {
    /// Selects the cases and loads their tables, so that every input error is reported before a
    /// server starts.
    pub async fn new(
        tests: Vec<UserTest>,
        options: SuiteOptions,
        target: String,
        settings: RunSettings,
    ) -> Result<Self, SuiteError> {
        let catalogue = Catalogue::load_for_servers()?;
        let selected = select::select_cases(
            tests,
            &catalogue,
            &options,
            collect_secrets(&settings.endpoint),
        )
        .await?;

        let revision_selection = Selection {
            revisions: options.selection.revisions.clone(),
            ..Selection::default()
        };
        let plan = Plan::new(
            &catalogue,
            &revision_selection,
            settings.endpoint.get_transport(),
        )?;
        let revisions = plan.revisions.iter().rev().copied().collect();

        let check = ServerConformanceRun::from_plan(
            &catalogue,
            plan,
            target,
            settings,
            (*selected.secrets).clone(),
        );
        Ok(Self {
            conformance_run: check,
            stop_sender: watch::Sender::new(false),
            options,
            revisions,
            selected,
        })
    }

    pub fn cases(&self) -> &[Arc<CatalogueEntry>] {
        &self.selected.cases
    }

    pub fn estimate_batch_count(&self) -> usize {
        let revision_count = if self.runs_each_case_once() {
            1
        } else {
            self.revisions.len()
        };
        self.cases().len().div_ceil(MAX_BATCH_CASES) * revision_count
    }

    /// Runs all cases. `report_progress` receives the results of each batch as soon as it is
    /// evaluated.
    pub async fn run(
        &mut self,
        report_progress: impl FnMut(Revision, &[CheckResult]),
    ) -> SuiteResults {
        SuiteRun::new(self).run(report_progress).await
    }

    /// Returns whether a case runs in one revision only, instead of in every revision.
    fn runs_each_case_once(&self) -> bool {
        !self.conformance_run.plan.has_explicit_revisions && !self.options.all_revisions
    }

    fn is_stopped(&self) -> bool {
        *self.stop_sender.borrow()
    }

    fn create_empty_cell(&self, revision: Revision) -> CellSummary {
        CellSummary::empty(
            self.conformance_run.target.clone(),
            revision,
            self.conformance_run.settings.endpoint.get_transport(),
        )
    }

    /// Returns why the case `entry` does not run in `revision`, or `None` if it runs.
    fn get_skip_reason(&self, entry: &CatalogueEntry, revision: Revision) -> Option<String> {
        if let Some(case) = &entry.check.case
            && let Some(reason) = &case.test.skip_reason
        {
            return Some(format!("skipped: {reason}"));
        }
        if !entry.applies_to_transport(self.conformance_run.settings.endpoint.get_transport()) {
            return Some("the test is not for this transport".into());
        }
        if !entry.applies_to_revision(revision) {
            return Some("the test is not for this revision".into());
        }
        None
    }

    fn is_runnable(&self, entry: &CatalogueEntry, revision: Revision) -> bool {
        self.get_skip_reason(entry, revision).is_none()
    }

    /// Runs a prefix of `cases` in `revision`. Afterwards the plan holds the traffic checks and
    /// then that prefix.
    async fn run_batch(
        &mut self,
        revision: Revision,
        cases: &[Arc<CatalogueEntry>],
    ) -> BatchRecord {
        let mut checks = Vec::new();
        for traffic_check in &self.selected.traffic_checks {
            let is_level_reported = self.conformance_run.strict
                || traffic_check.entry.get_level(revision) != Level::Advice;
            // The hosts are judged on the tools and calls of an exploration, which tests do not have.
            let is_host_check = traffic_check.entry.check.is_host_check();
            let is_enabled = !traffic_check.is_skipped && is_level_reported && !is_host_check;
            checks.push(PlannedCheck {
                entry: traffic_check.entry.clone(),
                is_reported: is_enabled,
                should_run: is_enabled,
            });
        }
        for entry in cases {
            checks.push(PlannedCheck {
                entry: entry.clone(),
                is_reported: true,
                should_run: true,
            });
        }
        self.conformance_run.plan.checks = checks;
        self.conformance_run.plan.revisions = vec![revision];

        let run_options = TestRunOptions {
            fetches_all_lists: self.options.min_coverage.is_some(),
            continues_after_mismatch: self.options.records_observations,
            env: self.selected.env.clone(),
            stop_signal: self.stop_sender.subscribe(),
        };
        let (cell, remaining_count) =
            ServerRunner::new(&self.conformance_run.settings, &self.conformance_run.plan)
                .run_cases(run_options)
                .await;
        self.conformance_run
            .plan
            .checks
            .truncate(self.conformance_run.plan.checks.len() - remaining_count);
        BatchRecord {
            cell,
            case_count: cases.len() - remaining_count,
        }
    }

    /// Adds the secrets that `cases` captured to the redactor, if they could appear in the output.
    ///
    /// A table may have a secret in each row, so a batch's secrets are kept only if `results` show
    /// one of them. Observations are shown later, so their secrets are always kept.
    fn collect_batch_secrets(
        &mut self,
        cell: &ServerCellRecord,
        cases: &[Arc<CatalogueEntry>],
        results: &[CheckResult],
    ) {
        let shown_results: Vec<_> = results
            .iter()
            .filter(|result| result.outcome != Outcome::Passed)
            .collect();
        if shown_results.is_empty() && !self.options.records_observations {
            return;
        }

        let mut batch_secrets = Redactor::default();
        for entry in cases {
            if let Some(case) = &entry.check.case {
                batch_secrets.extend(&evaluate::collect_captured_secrets(
                    cell,
                    &entry.check.id,
                    case,
                ));
            }
        }

        if self.options.records_observations
            || batch_secrets
                .contains_secret(mcproof_wire::RawJson::from_value(&shown_results).as_text())
        {
            self.conformance_run.secrets.extend(&batch_secrets);
        }
    }

    /// Returns the command that reruns only the case of `result`.
    fn build_case_rerun_command(&self, result: &CheckResult) -> String {
        let id_pattern = globset::escape(&result.check).replace('\\', "[\\]");
        let only_flag = match shlex::try_quote(&id_pattern) {
            Ok(quoted_pattern) => format!("--only {quoted_pattern} "),
            Err(_) => String::new(),
        };
        self.build_rerun_command(result, &only_flag)
    }

    /// Returns the command that reproduces `result`. `only_flag` is empty or ends with a space.
    fn build_rerun_command(&self, result: &CheckResult, only_flag: &str) -> String {
        let fails_by_default = result.level == Level::Must && !result.is_inherited();
        let strict_flag = if fails_by_default { "" } else { " --strict" };
        (self.conformance_run.build_rerun_command)(&format!(
            "{only_flag}--revision {}{strict_flag}",
            result.revision
        ))
    }
}
