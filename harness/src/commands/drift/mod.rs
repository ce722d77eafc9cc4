//! The `lock` and `drift` commands: fetch a server's contract in each revision, and then record it
//! in a lock or compare it with one. Only [`ContractSnapshot::fetch`] contacts the server.

mod added_revision;
mod changes;
mod checks;
mod contract;
mod descriptors;
mod difference;
mod host_losses;
mod ignore;
mod lock;
#[doc(hidden)]
pub mod schema;
mod titles;
mod word_diff;

use std::collections::BTreeMap;
use std::path::Path;

use mcproof_wire::Revision;
use mcproof_wire::support::redact::Redactor;

use self::changes::find_changes;
use self::checks::{DISTINCT_NAMES, READABLE, evaluate_changes};
use self::contract::Contract;
use self::host_losses::find_host_losses;
pub use self::ignore::IgnorePattern;
use self::ignore::remove_ignored_changes;
pub use self::lock::{Lock, LockError};
use crate::evaluate::ServerContract;
use crate::hosts::HostSettings;
use crate::plan::Plan;
use crate::report::{CellSummary, CheckResult, Exit, Outcome, Report, SanitizedReport, Severity};
use crate::run::server::{RunSettings, ServerRunner};
use crate::secrets::collect_secrets;
use crate::text::summarize_names;
use crate::transcript::{HandshakeOutcome, ServerCellRecord, StartupErrorKind};

/// The options for fetching a server's contract.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Whether a failure below MUST fails the run.
    pub strict: bool,
    /// The revisions that are not tried.
    pub skipped_revisions: Vec<Revision>,
    /// The revisions that the existing lock does not have. A server is allowed to exit when one of
    /// them is requested.
    pub unlocked_revisions: Vec<Revision>,
}

impl ReadOptions {
    /// Returns the revisions to try. Each one uses one connection.
    pub fn list_revisions(&self, settings: &RunSettings) -> Vec<Revision> {
        let transport = settings.endpoint.get_transport();
        let is_tried = |revision: &Revision| {
            transport.supports_revision(*revision) && !self.skipped_revisions.contains(revision)
        };
        Revision::ALL.into_iter().filter(is_tried).collect()
    }
}

/// A server's current contract in each revision, and the report about fetching it.
pub struct ContractSnapshot {
    contracts: BTreeMap<Revision, Contract>,
    report: Report,
    secrets: Redactor,
    options: ReadOptions,
    hosts: HostSettings,
}

impl ContractSnapshot {
    /// Fetches the contracts. Calls `progress` with a line for each revision.
    pub async fn fetch(
        target: String,
        settings: &RunSettings,
        options: ReadOptions,
        mut progress: impl FnMut(&str),
    ) -> Self {
        let plan = Plan {
            revisions: options.list_revisions(settings),
            has_explicit_revisions: false,
            checks: Vec::new(),
        };
        let secrets = collect_secrets(&settings.endpoint);
        let mut snapshot = Self {
            contracts: BTreeMap::new(),
            report: Report::default(),
            secrets,
            options,
            hosts: settings.hosts.clone(),
        };

        let runner = ServerRunner::new(settings, &plan).with_lists_only();
        let run = runner.run(|cell| {
            snapshot.add_cell(&target, &cell);
            progress(&snapshot.describe_cell(&cell));
        });
        let startup_error = run.await.err();

        let report = &mut snapshot.report;
        report.cells.sort_by_key(|cell| cell.revision);
        report.startup = startup_error.or_else(|| report.find_declined_startup_error(|_| true));
        if report.cells.is_empty()
            && let Some(startup_error) = report.startup.clone()
        {
            let transport = settings.endpoint.get_transport();
            for revision in &plan.revisions {
                snapshot.add_cell(
                    &target,
                    &ServerCellRecord::from_startup_error(*revision, transport, &startup_error),
                );
            }
        }

        snapshot.note_unread_revisions();
        snapshot
    }

    fn describe_cell(&self, cell: &ServerCellRecord) -> String {
        let state = match (self.contracts.get(&cell.revision), &cell.handshake) {
            (Some(contract), _) => contract.describe_item_counts(),
            (None, HandshakeOutcome::Declined(_)) => "declined".into(),
            (None, _) => "could not be read".into(),
        };
        format!("{} {}: {state}", cell.revision, cell.transport)
    }

    /// Returns the revisions that the server neither accepted nor declined, for example because of
    /// a timeout or an exit.
    pub fn list_unread_revisions(&self) -> Vec<Revision> {
        let is_unread =
            |cell: &&CellSummary| cell.server.is_none() && cell.decline_reason.is_none();
        self.report
            .cells
            .iter()
            .filter(is_unread)
            .map(|cell| cell.revision)
            .collect()
    }

    fn note_unread_revisions(&mut self) {
        if self.report.startup.is_some() {
            return;
        }
        for revision in self.list_unread_revisions() {
            self.report.notes.push(format!(
                "{revision} could not be read. If the server is slow to start, raise --timeout. \
                 If it does not support that revision, pass --skip-revision {revision}."
            ));
        }
    }

    fn add_cell(&mut self, target: &str, cell: &ServerCellRecord) {
        let mut summary = CellSummary::empty(target.into(), cell.revision, cell.transport)
            .with_handshake(&cell.handshake, cell.transcripts.len());
        let contract =
            ServerContract::from_cell(cell).map(|declared| Contract::new(declared, &self.secrets));
        let list_errors: Vec<_> = contract
            .iter()
            .flat_map(|contract| contract.list_errors.iter().flatten().cloned())
            .collect();

        let (outcome, message) = match &cell.handshake {
            HandshakeOutcome::Accepted(_) if list_errors.is_empty() => (
                Outcome::Passed,
                contract
                    .as_ref()
                    .map_or_default(Contract::describe_item_counts),
            ),
            HandshakeOutcome::Accepted(_) => (Outcome::Blocked, list_errors.join("; ")),
            HandshakeOutcome::Declined(reason) => (
                Outcome::NotApplicable,
                format!("the revision was declined: {reason}"),
            ),
            HandshakeOutcome::Malformed => (
                Outcome::Failed,
                "the server's first response is not valid MCP".into(),
            ),
            // Many legacy servers exit on `server/discover`. Unlike a timeout, an exit cannot hide
            // an added revision.
            HandshakeOutcome::Failed(startup)
                if startup.kind == StartupErrorKind::ExitBeforeInitialization
                    && self.options.unlocked_revisions.contains(&cell.revision) =>
            {
                let message = format!("the lock does not have this revision, and {startup}");
                summary.decline_reason = Some(message.clone());
                (Outcome::NotApplicable, message)
            }
            HandshakeOutcome::Failed(startup) => (Outcome::Blocked, startup.to_string()),
        };

        // The fingerprint of an incomplete contract would look like the fingerprint of a smaller
        // contract.
        summary.contract_fingerprint = match &contract {
            Some(contract) if list_errors.is_empty() => Some(contract.fingerprint.clone()),
            _ => None,
        };
        self.report.incomplete |= outcome == Outcome::Blocked;
        self.report.results.push(READABLE.build_result(
            &summary,
            outcome,
            message,
            self.options.strict,
        ));

        if let Some(contract) = contract {
            self.report.results.push(evaluate_distinct_names(
                &contract,
                &summary,
                self.options.strict,
            ));
            self.contracts.insert(cell.revision, contract);
        }
        self.report.cells.push(summary);
    }

    /// Returns the report, and the lock if the report passes. `path` is only named in the report.
    pub fn into_lock(mut self, path: &Path) -> (SanitizedReport, Option<Lock>) {
        let has_passed = self.report.get_exit_code() == Exit::Passed;
        self.report.notes.push(if has_passed {
            format!("The contract is recorded in {}.", path.display())
        } else {
            format!("Nothing was written to {}.", path.display())
        });

        let report = finish_report(self.report, &self.secrets);
        let server = report
            .cells
            .iter()
            .rev()
            .find_map(|cell| cell.server.clone())
            .unwrap_or_default();
        (
            report,
            has_passed.then_some(Lock {
                server,
                contracts: self.contracts,
            }),
        )
    }

    /// Compares the contracts with `lock`, and omits the changes that match `ignored`.
    ///
    /// `fail_on` is the least severe class of change that fails the run.
    pub fn compare(
        mut self,
        mut lock: Lock,
        fail_on: Severity,
        ignored: &[IgnorePattern],
    ) -> SanitizedReport {
        if self.report.startup.is_some() {
            return finish_report(self.report, &self.secrets);
        }

        // The lock may have been written with a different set of known secrets.
        for (revision, locked) in &mut lock.contracts {
            if let Some(current) = self.contracts.get(revision) {
                locked.restore_redacted_parts(current);
            }
            locked.redact(&self.secrets);
        }

        self.report.changes = find_changes(&lock.contracts, &self.contracts, &self.report.cells);
        self.add_host_losses(&lock);
        let ignore_notes = remove_ignored_changes(&mut self.report.changes, ignored);
        self.report.notes.extend(ignore_notes);
        for cell in &self.report.cells {
            self.report
                .results
                .extend(evaluate_changes(&self.report.changes, cell, fail_on));
        }

        self.note_uncompared_revisions(&lock);
        finish_report(self.report, &self.secrets)
    }

    fn add_host_losses(&mut self, lock: &Lock) {
        let unread_revisions = self.list_unread_revisions();
        let revisions = self.report.cells.iter().map(|cell| cell.revision);
        let compared_revisions: Vec<_> = revisions
            .filter(|revision| !unread_revisions.contains(revision))
            .collect();

        let changes = &mut self.report.changes;
        changes.extend(find_host_losses(
            &lock.contracts,
            &self.contracts,
            &compared_revisions,
            &self.hosts,
        ));
        changes.sort_by(|first, second| {
            (first.severity, &first.subject).cmp(&(second.severity, &second.subject))
        });
    }

    fn note_uncompared_revisions(&mut self, lock: &Lock) {
        for revision in lock.contracts.keys() {
            if self.options.skipped_revisions.contains(revision) {
                self.report.notes.push(format!(
                    "{revision} was not compared, because of --skip-revision."
                ));
            } else if self
                .report
                .cells
                .iter()
                .all(|cell| cell.revision != *revision)
            {
                self.report.notes.push(format!(
                    "{revision} was not compared: this transport does not support it."
                ));
            }
        }
    }
}

fn evaluate_distinct_names(contract: &Contract, cell: &CellSummary, strict: bool) -> CheckResult {
    let duplicate_names: Vec<_> = contract
        .duplicate_names
        .iter()
        .map(String::as_str)
        .collect();
    let (outcome, message) = if duplicate_names.is_empty() {
        (Outcome::Passed, "each name is used once".into())
    } else {
        (
            Outcome::Failed,
            format!("used more than once: {}", summarize_names(&duplicate_names)),
        )
    };
    DISTINCT_NAMES.build_result(cell, outcome, message, strict)
}

fn finish_report(mut report: Report, secrets: &Redactor) -> SanitizedReport {
    report.results.sort_by_key(|result| result.revision);
    report.update_behavior_fingerprints();
    report.sanitize(secrets)
}
