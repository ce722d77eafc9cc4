//! Runs the checks whose steps are sent by several HTTP clients at once.
//!
//! The caller ensures that no other connection sends anything meanwhile, so the check's own clients
//! are the only possible cause of a failure. An attempt with a timeout or a broken connection is
//! repeated with new sessions, and the second attempt replaces the first.

use std::collections::HashSet;

use futures_util::future::join_all;
use indexmap::IndexMap;
use mcproof_wire::http::guarded_client::is_loopback;
use serde_json::json;

use super::check_execution::{Anomaly, build_retry_key, find_anomaly};
use super::executor::{StepExecutor, StepFlow};
use crate::load::check_definition::CheckDefinition;
use crate::load::steps::{ClientName, Step, WaitMode};
use crate::run::server::connection::{RETRY_TIMEOUT_FACTOR, open_session};
use crate::run::server::context::CellContext;
use crate::run::server::session::{ClientProfile, Session, wait_for_exchange};
use crate::run::server::variables::Variables;
use crate::transcript::{
    Cause, CheckRecord, ExchangeStatus, HandshakeOutcome, Reason, SkipReason, StepRecord,
};

/// The index of the handshake in a transcript.
const HANDSHAKE_EXCHANGE: usize = 0;

/// The checks with several clients that have run in one cell.
#[derive(Default)]
pub struct MultiClientResults {
    pub records: IndexMap<String, CheckRecord>,
    failed_ids: HashSet<String>,
}

impl MultiClientResults {
    pub fn has_failure(&self) -> bool {
        !self.failed_ids.is_empty()
    }

    /// Runs `check`, and adds its record. The error is why its first client could not connect.
    pub async fn run_check<'a>(
        &mut self,
        cell: &'a CellContext<'a>,
        check: &CheckDefinition,
        variables: &Variables,
    ) -> Result<(), Reason> {
        let mut dependency_ids = check.dependency_ids.iter();
        if let Some(dependency) = dependency_ids.find(|id| self.failed_ids.contains(*id)) {
            let reason =
                Cause::Dependency.with_message(format!("it depends on {dependency}, which failed"));
            self.add_skipped_check(check, SkipReason::blocked(reason));
            self.failed_ids.insert(check.id.clone());
            return Ok(());
        }

        let attempt = run_with_retry(cell, check, variables).await?;
        if attempt.anomaly.is_some() {
            self.failed_ids.insert(check.id.clone());
        }
        self.records.insert(check.id.clone(), attempt.record);
        Ok(())
    }

    pub fn add_skipped_check(&mut self, check: &CheckDefinition, reason: SkipReason) {
        self.records.insert(check.id.clone(), reason.into());
    }
}

/// One run of a check's steps.
struct Attempt {
    record: CheckRecord,
    anomaly: Option<Anomaly>,
    transcript_ids: Vec<usize>,
}

async fn run_with_retry<'a>(
    cell: &'a CellContext<'a>,
    check: &CheckDefinition,
    variables: &Variables,
) -> Result<Attempt, Reason> {
    let retries = &cell.run.retries;
    let timeout_key = build_retry_key(check, Anomaly::Timeout);

    let first = run_attempt(cell, check, variables, 1).await?;
    let is_confirmed_timeout =
        first.anomaly == Some(Anomaly::Timeout) && retries.is_confirmed(&timeout_key);
    if is_confirmed_timeout {
        confirm_timeouts(cell, &first);
        return Ok(first);
    }
    if !matches!(
        first.anomaly,
        Some(Anomaly::Timeout | Anomaly::BrokenConnection)
    ) {
        return Ok(first);
    }

    // If no client can connect any more, the first attempt has the only evidence.
    let Ok(second) = run_attempt(cell, check, variables, RETRY_TIMEOUT_FACTOR).await else {
        return Ok(first);
    };
    cell.discard_transcripts(&first.transcript_ids);
    if first.anomaly == Some(Anomaly::Timeout) && second.anomaly == first.anomaly {
        confirm_timeouts(cell, &second);
        retries.confirm_failure(timeout_key);
    }
    Ok(second)
}

fn confirm_timeouts(cell: &CellContext<'_>, attempt: &Attempt) {
    for transcript_id in &attempt.transcript_ids {
        cell.edit_transcript(*transcript_id, |transcript| {
            transcript.confirm_timeouts(0..)
        });
    }
}

/// Runs the steps once, with the run's timeout multiplied by `timeout_factor`.
async fn run_attempt<'a>(
    cell: &'a CellContext<'a>,
    check: &CheckDefinition,
    variables: &Variables,
    timeout_factor: u32,
) -> Result<Attempt, Reason> {
    if let Some(reason) = cell.get_stop_reason() {
        return Err(reason);
    }
    let mut clients = ClientGroup {
        cell,
        timeout_factor,
        sessions: IndexMap::new(),
    };
    if let Err(reason) = clients.connect_client(ClientName::First).await {
        cell.discard_transcripts(&clients.close_sessions().await);
        return Err(reason.add_context("a new connection failed"));
    }

    let mut executor = StepExecutor::new(check, variables);
    if executor.start_steps(&clients.sessions[&ClientName::First]) {
        clients.execute_steps(&mut executor, &check.steps).await;
    }
    let record = executor.record;
    clients.wait_for_deferred_steps(check, &record).await;
    clients.detect_server_exit(&record);

    let anomaly = record.steps.iter().find_map(|step| {
        let mut transcripts = clients.sessions.values().map(|session| &session.transcript);
        transcripts.find_map(|transcript| find_anomaly(transcript, std::slice::from_ref(step)))
    });
    Ok(Attempt {
        record,
        anomaly,
        transcript_ids: clients.close_sessions().await,
    })
}

/// The sessions of one attempt.
struct ClientGroup<'a> {
    cell: &'a CellContext<'a>,
    timeout_factor: u32,
    sessions: IndexMap<ClientName, Session>,
}

impl ClientGroup<'_> {
    /// Opens the session of `client`, and performs its handshake. The session is kept if that fails.
    async fn connect_client(&mut self, client: ClientName) -> Result<(), Reason> {
        let cell = self.cell;
        let mut session =
            open_session(cell, ClientProfile::NoCapabilities).map_err(|error| error.to_reason())?;
        session.transcript.is_multi_client = true;
        session.timeout *= self.timeout_factor;
        session.probe_method = cell.probe_method.get().unwrap_or(session.probe_method);

        let outcome = session.perform_handshake(session.timeout).await;
        self.sessions.insert(client, session);
        match outcome {
            HandshakeOutcome::Accepted(_) => Ok(()),
            HandshakeOutcome::Declined(message) => Err(message.into()),
            HandshakeOutcome::Malformed => Err("the response could not be read".into()),
            HandshakeOutcome::Failed(error) => Err(error.to_reason()),
        }
    }

    /// Executes `steps` in order. A client connects at its first step.
    async fn execute_steps(&mut self, executor: &mut StepExecutor<'_>, steps: &[Step]) {
        for step in steps {
            let client = step.client.unwrap_or_default();
            if !self.sessions.contains_key(&client)
                && let Err(reason) = self.connect_client(client).await
            {
                let record = self.build_handshake_record(client, step);
                executor.record.steps.extend(record);
                executor.record.skip_reason = Some(SkipReason::blocked(reason));
                return;
            }

            let session = &mut self.sessions[&client];
            match executor.execute_step_with_timeout(session, step).await {
                Ok(StepFlow::Continue { .. }) => {}
                Ok(StepFlow::Stop) => return,
                Err(_) if step.optional => {}
                Err(reason) => {
                    executor.record.skip_reason = Some(reason);
                    return;
                }
            }
        }
    }

    /// Returns a record that attributes the failed handshake of `client` to `step`.
    fn build_handshake_record(&self, client: ClientName, step: &Step) -> Option<StepRecord> {
        Some(StepRecord {
            transcript_id: self.sessions.get(&client)?.transcript.id,
            exchange: HANDSHAKE_EXCHANGE,
            given: None,
            expect: Some(json!({"succeeded": true})),
            index: step.index,
            first_exchange: HANDSHAKE_EXCHANGE,
            awaited_message: None,
        })
    }

    /// Waits for the response of each deferred step with an `expect`, until one gets none.
    async fn wait_for_deferred_steps(&mut self, check: &CheckDefinition, record: &CheckRecord) {
        for step in &record.steps {
            let definition = &check.steps[step.index];
            if definition.wait != Some(WaitMode::Deferred) || step.expect.is_none() {
                continue;
            }

            let session = &mut self.sessions[&definition.client.unwrap_or_default()];
            wait_for_exchange(session, step.exchange, WaitMode::Reply).await;
            if session.transcript.exchanges[step.exchange].status != ExchangeStatus::Completed {
                return;
            }
        }
    }

    /// Treats a refused TCP connection as an exit of the server. That is done only on loopback,
    /// where a network failure cannot be the cause.
    fn detect_server_exit(&mut self, record: &CheckRecord) {
        for session in self.sessions.values_mut() {
            if !session.sender.get_url().is_some_and(is_loopback) {
                return;
            }

            let transcript = &mut session.transcript;
            let steps = record.steps.iter();
            for step in steps.filter(|step| step.transcript_id == transcript.id) {
                let status = &mut transcript.exchanges[step.exchange].status;
                let is_refused = matches!(status, ExchangeStatus::Inconclusive(_))
                    && status.has_cause(Cause::Disconnect);
                if is_refused {
                    *status = ExchangeStatus::Failed(Cause::Exit.with_message("the server exited"));
                    let failure = Cause::ControlFailed.with_message("the server has exited");
                    self.cell.run.target.record_failure(failure, None);
                }
            }
        }
    }

    /// Closes every session, adds the transcripts to the cell, and returns their ids.
    async fn close_sessions(self) -> Vec<usize> {
        let closing = self.sessions.into_values().map(|mut session| {
            self.cell.collect_session_counters(&mut session);
            session.close(false)
        });
        let transcripts = join_all(closing).await;

        let transcript_ids = transcripts.iter().map(|transcript| transcript.id).collect();
        self.cell.transcripts.borrow_mut().extend(transcripts);
        transcript_ids
    }
}
