//! The state that the connections of one cell share, and the limits after which the cell stops.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use mcproof_wire::protocol::headers::ParamHeader;
use mcproof_wire::{Revision, Transport};
use serde_json::Value;

use super::run_context::RunContext;
use crate::load::check_definition::{CheckDefinition, ConnectionKind};
use crate::run::server::arguments::{ArgumentGenerator, FileGuard};
use crate::run::server::session::Session;
use crate::transcript::{
    Cause, CheckRecord, CoverageGap, HandshakeOutcome, Label, Outage, Reason, ServerCellRecord,
    Transcript,
};

/// When a cell reaches one of these limits, its remaining checks are blocked.
const MAX_RESTARTS: u32 = 24;
const MAX_TIMEOUTS: u32 = 16;
const MAX_LIMIT_VIOLATIONS: u32 = 2;

pub struct CellContext<'a> {
    pub run: &'a RunContext<'a>,
    pub revision: Revision,
    /// The transcripts of the closed connections.
    pub transcripts: RefCell<Vec<Transcript>>,
    pub outages: RefCell<Vec<Outage>>,
    pub file_guard: FileGuard,
    /// The method of the liveness probe, if the default method does not work.
    pub probe_method: Cell<Option<&'static str>>,
    /// The liveness probe has succeeded at least once.
    pub is_probe_reliable: Cell<bool>,
    /// The server has accepted a handshake in this revision.
    pub is_accepted: Cell<bool>,
    /// The `Mcp-Param-*` headers of each tool that has any, by tool name.
    pub param_headers: RefCell<HashMap<String, Vec<ParamHeader>>>,
    /// The cell has exceeded a memory budget that all cells share.
    pub exceeded_memory_budget: Cell<bool>,
    notes: RefCell<Vec<String>>,
    gaps: RefCell<Vec<CoverageGap>>,
    connection_count: Cell<usize>,
    restart_count: Cell<u32>,
    timeout_count: Cell<u32>,
    limit_violation_count: Cell<u32>,
    exceeded_limit: RefCell<Option<Reason>>,
}

impl<'a> CellContext<'a> {
    pub fn new(run: &'a RunContext<'a>, revision: Revision) -> Self {
        Self {
            run,
            revision,
            transcripts: Default::default(),
            outages: Default::default(),
            file_guard: FileGuard::new(&run.settings.endpoint),
            probe_method: Default::default(),
            is_probe_reliable: Default::default(),
            is_accepted: Default::default(),
            param_headers: Default::default(),
            exceeded_memory_budget: Default::default(),
            notes: Default::default(),
            gaps: Default::default(),
            connection_count: Default::default(),
            restart_count: Default::default(),
            timeout_count: Default::default(),
            limit_violation_count: Default::default(),
            exceeded_limit: Default::default(),
        }
    }

    /// Returns whether this cell explores the server first, with no other connection open.
    pub fn is_primary(&self) -> bool {
        self.run.primary_revision.get() == Some(self.revision)
    }

    pub fn sends_argument_probes(&self) -> bool {
        let is_selected_cell = self.is_primary() || self.run.is_exhaustive();
        is_selected_cell && !self.run.plan.has_only_host_checks()
    }

    pub fn iter_checks(&self) -> impl Iterator<Item = &'a CheckDefinition> + use<'a> {
        self.run
            .plan
            .iter_checks_to_run(self.revision, self.run.transport)
    }

    /// Returns the checks with steps that the cell runs on connections of this `kind`.
    pub fn select_checks(
        &self,
        handshake_result: &Value,
        kind: ConnectionKind,
    ) -> Vec<&'a CheckDefinition> {
        self.iter_checks()
            .filter(|check| !check.steps.is_empty() && check.connection == kind)
            .filter(|check| {
                check
                    .applies
                    .find_missing_capability(handshake_result)
                    .is_none()
            })
            .collect()
    }

    /// Returns a reason to skip `check` because it runs in the primary revision. A check that needs
    /// its own process or several clients is slow, so it runs once for all revisions of an era.
    pub fn find_covered_elsewhere_reason(&self, check: &CheckDefinition) -> Option<Reason> {
        let run = self.run;
        let primary = run.primary_revision.get()?;
        let is_slow = run.transport == Transport::Stdio || check.connection.has_several_clients();
        let is_covered = primary != self.revision
            && is_slow
            && !run.is_exhaustive()
            && primary.is_modern() == self.revision.is_modern()
            && run
                .plan
                .iter_checks_to_run(primary, run.transport)
                .any(|primary_check| primary_check.id == check.id);
        if !is_covered {
            return None;
        }
        Some(Cause::CoveredElsewhere.with_message(format!(
            "it runs in {primary} only; --exhaustive runs it in each revision"
        )))
    }

    pub fn create_argument_generator(&self) -> ArgumentGenerator<'_> {
        ArgumentGenerator {
            hints: &self.run.settings.hints,
            guard: &self.file_guard,
            revision: self.revision,
        }
    }

    pub fn add_note(&self, text: String) {
        self.notes.borrow_mut().push(text);
    }

    /// Records that requests with these `labels` were not sent. Empty `labels` stand for the whole
    /// cell.
    pub fn record_gap(&self, labels: &'static [Label], reason: Reason) {
        let mut gaps = self.gaps.borrow_mut();
        if !gaps
            .iter()
            .any(|gap| gap.labels == labels && gap.reason.cause == reason.cause)
        {
            gaps.push(CoverageGap { labels, reason });
        }
    }

    pub fn allocate_transcript_id(&self) -> usize {
        self.connection_count
            .replace(self.connection_count.get() + 1)
    }

    /// Applies `edit` to the transcript of a closed connection.
    pub fn edit_transcript(&self, transcript_id: usize, edit: impl FnOnce(&mut Transcript)) {
        let mut transcripts = self.transcripts.borrow_mut();
        if let Some(transcript) = transcripts
            .iter_mut()
            .find(|transcript| transcript.id == transcript_id)
        {
            edit(transcript);
        }
    }

    pub fn discard_transcripts(&self, transcript_ids: &[usize]) {
        self.transcripts
            .borrow_mut()
            .retain(|transcript| !transcript_ids.contains(&transcript.id));
    }

    /// Returns why the cell must send nothing more, if it has reached a limit or the target has
    /// failed.
    pub fn get_stop_reason(&self) -> Option<Reason> {
        let backoff = self
            .run
            .endpoint
            .get_remote()
            .and_then(|remote| remote.backoff.as_ref());
        if backoff.is_some_and(|backoff| backoff.is_exhausted()) {
            return Some(
                Cause::RateLimited
                    .with_message("the server answers 429 for longer than a run waits"),
            );
        }
        if self.timeout_count.get() >= MAX_TIMEOUTS {
            return Some(Cause::Timeout.with_message(format!(
                "the server left {MAX_TIMEOUTS} requests unanswered"
            )));
        }
        if self.restart_count.get() > MAX_RESTARTS {
            let message = format!("the server had to be restarted over {MAX_RESTARTS} times");
            return Some(Cause::LimitExceeded.with_message(message));
        }
        self.exceeded_limit
            .borrow()
            .clone()
            .or_else(|| self.run.target.get_failure())
    }

    pub fn record_restart(&self) {
        self.restart_count.update(|count| count + 1);
    }

    /// Stops the cell. Only the first `description` is kept.
    pub fn record_exceeded_limit(&self, description: &str) {
        self.exceeded_limit
            .borrow_mut()
            .get_or_insert_with(|| Cause::LimitExceeded.with_message(description));
    }

    /// Moves the timeout and limit counters of `session` into the cell's totals.
    pub fn collect_session_counters(&self, session: &mut Session) {
        let timeout_count = std::mem::take(&mut session.timeout_count);
        self.timeout_count.update(|count| count + timeout_count);

        let limiter = &mut session.limiter;
        let violation_count = std::mem::take(&mut limiter.violation_count);
        self.limit_violation_count
            .update(|count| count + violation_count);
        if limiter.exceeded_memory_budget {
            self.exceeded_memory_budget.set(true);
        }

        let must_stop = limiter.exceeded_memory_budget
            || self.limit_violation_count.get() >= MAX_LIMIT_VIOLATIONS;
        if must_stop && let Some(description) = &limiter.last_violation {
            self.record_exceeded_limit(description);
        }
    }

    /// Moves everything that the cell has recorded into its record. Call it after all its
    /// connections are closed.
    pub fn take_record(
        &self,
        handshake: HandshakeOutcome,
        check_records: HashMap<String, CheckRecord>,
    ) -> ServerCellRecord {
        let mut transcripts = self.transcripts.take();
        transcripts.sort_by_key(|transcript| transcript.id);
        if transcripts
            .iter()
            .any(|transcript| !transcript.oversized_items.is_empty())
        {
            let reason = Cause::LimitExceeded
                .with_message("an item of a list exceeds a limit, and was not checked");
            self.record_gap(&[], reason);
        }

        let mut outages = self.outages.take();
        outages.extend(self.run.target.get_outage());
        ServerCellRecord {
            revision: self.revision,
            transport: self.run.transport,
            handshake,
            transcripts,
            check_records,
            notes: self.notes.take(),
            coverage_gaps: self.gaps.take(),
            outages,
        }
    }
}
