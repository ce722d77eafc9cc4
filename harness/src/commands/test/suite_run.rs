//! One run of a test suite: tries the revisions from newest to oldest, and runs the cases of each
//! in batches.

use std::sync::Arc;

use mcproof_wire::Revision;

use super::results::SuiteResults;
use super::{BatchRecord, MAX_BATCH_CASES, TestSuite};
use crate::load::catalogue::CatalogueEntry;
use crate::report::CheckResult;
use crate::transcript::{
    HandshakeOutcome, Reason, ServerCellRecord, StartupError, StartupErrorKind,
};

pub(super) struct SuiteRun<'a> {
    suite: &'a mut TestSuite,
    results: SuiteResults,
    /// The cases to consider for the next revision. If each case runs once, a case is removed when
    /// it has run.
    pending_cases: Vec<Arc<CatalogueEntry>>,
    /// Whether the server has responded to a handshake in some revision.
    has_reached_server: bool,
    /// The error to report if the server accepts no revision.
    fallback_error: Option<StartupError>,
    /// A speculatively tried revision whose handshake timed out, so the server neither accepted nor
    /// declined it.
    timed_out_revision: Option<(Revision, Reason)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum RevisionOutcome {
    Accepted,
    NotAccepted,
    /// The server did not start or sent a malformed handshake, which ends the run.
    ServerUnusable,
}

impl<'a> SuiteRun<'a> {
    pub fn new(suite: &'a mut TestSuite) -> Self {
        Self {
            pending_cases: suite.cases().to_vec(),
            suite,
            results: SuiteResults::default(),
            has_reached_server: false,
            fallback_error: None,
            timed_out_revision: None,
        }
    }

    pub async fn run(
        mut self,
        mut report_progress: impl FnMut(Revision, &[CheckResult]),
    ) -> SuiteResults {
        for revision in self.suite.revisions.clone() {
            let (runnable_cases, other_cases): (Vec<_>, Vec<_>) = self
                .pending_cases
                .iter()
                .cloned()
                .partition(|entry| self.suite.is_runnable(entry, revision));
            if self.suite.is_stopped()
                || runnable_cases.is_empty() && !self.needs_handshake_without_cases()
            {
                continue;
            }

            match self
                .run_revision(revision, &runnable_cases, &mut report_progress)
                .await
            {
                RevisionOutcome::Accepted if self.suite.runs_each_case_once() => {
                    self.pending_cases = other_cases
                }
                RevisionOutcome::Accepted => {
                    self.results
                        .add_unrun_cases(self.suite, &other_cases, revision)
                }
                RevisionOutcome::NotAccepted => {}
                RevisionOutcome::ServerUnusable => return self.results,
            }
        }
        self.finish()
    }

    /// Returns whether to connect in a revision that has no runnable case.
    ///
    /// Even if no case can run in any revision, one handshake is needed so that the report
    /// identifies the server.
    fn needs_handshake_without_cases(&self) -> bool {
        if !self.suite.runs_each_case_once() {
            return true;
        }
        let has_runnable_case = |revision: &Revision| {
            self.pending_cases
                .iter()
                .any(|entry| self.suite.is_runnable(entry, *revision))
        };
        !self.has_reached_server && !self.suite.revisions.iter().any(has_runnable_case)
    }

    /// Returns whether `revision` is a stateless revision that the user did not request, and that
    /// the server may lack.
    fn is_speculative_revision(&self, revision: Revision) -> bool {
        revision.is_modern() && !self.suite.conformance_run.plan.has_explicit_revisions
    }

    /// Runs `cases` in `revision`. At least one batch runs, even if `cases` is empty.
    async fn run_revision(
        &mut self,
        revision: Revision,
        cases: &[Arc<CatalogueEntry>],
        report_progress: &mut impl FnMut(Revision, &[CheckResult]),
    ) -> RevisionOutcome {
        let mut is_accepted = false;
        let mut remaining_cases = cases;
        loop {
            let offered_cases = &remaining_cases[..remaining_cases.len().min(MAX_BATCH_CASES)];
            let BatchRecord {
                mut cell,
                case_count,
            } = self.suite.run_batch(revision, offered_cases).await;
            let batch = &remaining_cases[..case_count];
            remaining_cases = &remaining_cases[case_count..];

            let is_start_interrupted =
                self.suite.is_stopped() && matches!(cell.handshake, HandshakeOutcome::Declined(_));
            if is_start_interrupted {
                self.record_interrupted_batch(revision, batch, is_accepted);
            } else {
                if self.has_reached_server && !is_accepted {
                    convert_failure_to_decline(&mut cell.handshake);
                }
                self.record_handshake(revision, &cell.handshake, is_accepted);
                is_accepted |= matches!(cell.handshake, HandshakeOutcome::Accepted(_));
                if !is_accepted && self.may_omit_revision(revision, &cell.handshake) {
                    return RevisionOutcome::NotAccepted;
                }

                let first_result_index = self.record_batch(&cell, batch);
                if self.results.report.startup.is_some()
                    || matches!(cell.handshake, HandshakeOutcome::Malformed)
                {
                    return RevisionOutcome::ServerUnusable;
                }
                report_progress(revision, &self.results.report.results[first_result_index..]);
            }

            if remaining_cases.is_empty() {
                return if is_accepted {
                    RevisionOutcome::Accepted
                } else {
                    RevisionOutcome::NotAccepted
                };
            }
        }
    }

    /// Records a batch whose server start was interrupted, which gives no information about the
    /// server.
    fn record_interrupted_batch(
        &mut self,
        revision: Revision,
        batch: &[Arc<CatalogueEntry>],
        is_accepted: bool,
    ) {
        let cells = &mut self.results.report.cells;
        if cells.iter().all(|cell| cell.revision != revision) {
            cells.push(self.suite.create_empty_cell(revision));
        }

        // A case that runs only once stays in `pending_cases` until a revision is accepted, and
        // `finish` reports it.
        if is_accepted || !self.suite.runs_each_case_once() {
            self.results.add_unrun_cases(self.suite, batch, revision);
        }
    }

    /// Records what `handshake` shows about the server. `was_accepted` is true if an earlier batch
    /// ran in `revision`.
    fn record_handshake(
        &mut self,
        revision: Revision,
        handshake: &HandshakeOutcome,
        was_accepted: bool,
    ) {
        let is_speculative = self.is_speculative_revision(revision);
        match handshake {
            HandshakeOutcome::Accepted(_) => self.has_reached_server = true,
            HandshakeOutcome::Failed(error)
                if !is_speculative || was_accepted || error.kind.is_independent_of_revision() =>
            {
                self.results.report.startup = Some(error.clone());
            }
            HandshakeOutcome::Failed(error) => {
                self.fallback_error = Some(error.clone());
                if error.kind == StartupErrorKind::InitializationTimeout {
                    self.timed_out_revision = Some((revision, error.to_reason()));
                }
            }
            HandshakeOutcome::Declined(reason) => {
                let detail = format!("it accepted no revision that the tests are for; {reason}");
                self.fallback_error.get_or_insert(StartupError::new(
                    StartupErrorKind::InitializationError,
                    detail,
                ));
            }
            HandshakeOutcome::Malformed => self.has_reached_server |= !is_speculative,
        }
    }

    /// Returns whether the report may omit `revision`, which the server did not accept.
    fn may_omit_revision(&self, revision: Revision, handshake: &HandshakeOutcome) -> bool {
        let is_optional_and_declined = !self.suite.conformance_run.plan.has_explicit_revisions
            && matches!(handshake, HandshakeOutcome::Declined(_));
        (is_optional_and_declined || self.is_speculative_revision(revision))
            && self.results.report.startup.is_none()
    }

    /// Evaluates a batch, and returns the index of its first result in the report.
    fn record_batch(&mut self, cell: &ServerCellRecord, batch: &[Arc<CatalogueEntry>]) -> usize {
        let first_result_index = self.results.report.results.len();
        self.results.add_batch(self.suite, cell, batch);
        self.suite.collect_batch_secrets(
            cell,
            batch,
            &self.results.report.results[first_result_index..],
        );
        first_result_index
    }

    /// Reports the cases that never ran and the coverage, and sorts the report by revision.
    fn finish(mut self) -> SuiteResults {
        let suite = &*self.suite;
        if self.has_reached_server
            && let Some((revision, reason)) = self.timed_out_revision
        {
            let blocked_cases: Vec<_> = self
                .pending_cases
                .extract_if(.., |entry| suite.is_runnable(entry, revision))
                .collect();
            self.results
                .add_blocked_cases(suite, &blocked_cases, revision, &reason);
        }

        if !self.has_reached_server
            && !suite.conformance_run.plan.has_explicit_revisions
            && !suite.is_stopped()
        {
            self.results.report.startup = self.fallback_error;
            self.results
                .report
                .cells
                .push(suite.create_empty_cell(suite.revisions[0]));
        } else if suite.runs_each_case_once()
            && let Some(first_cell) = self.results.report.cells.first()
        {
            let revision = first_cell.revision;
            self.results
                .add_unrun_cases(suite, &self.pending_cases, revision);
        }

        if !suite.is_stopped() {
            self.results.add_coverage(suite);
        }
        self.results.report.cells.sort_by_key(|cell| cell.revision);
        self.results
            .report
            .results
            .sort_by_key(|result| result.revision);
        self.results
    }
}

/// Treats a handshake error as a decline: a server that supports a newer revision may reject an
/// older one in any way.
fn convert_failure_to_decline(handshake: &mut HandshakeOutcome) {
    if let HandshakeOutcome::Failed(error) = handshake
        && matches!(
            error.kind,
            StartupErrorKind::InitializationError | StartupErrorKind::NotAnEndpoint
        )
    {
        *handshake = HandshakeOutcome::Declined(error.to_string());
    }
}
