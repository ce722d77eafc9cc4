//! Runs the steps of the catalogue's checks, so that a check fails only because of its own
//! requests.
//!
//! If a check's steps have an anomaly, the check runs again on a new connection, unless a control
//! request shows that the first connection still works. The second attempt then replaces the first.

use std::collections::HashSet;

use mcproof_wire::Transport;
use mcproof_wire::support::pattern::LazyObject;

use super::executor::{StepExecutor, execute_check};
use crate::load::check_definition::{CheckDefinition, ConnectionKind};
use crate::load::steps::{BuiltinAction, Step, StepKind};
use crate::run::server::connection::{ConnectionManager, ControlOutcome, send_control_handshake};
use crate::run::server::context::CellContext;
use crate::run::server::session::{Session, send_control_request, send_control_request_after};
use crate::run::server::variables::Variables;
use crate::transcript::{
    Cause, CheckRecord, ExchangeStatus, ExchangeView, Label, MessageKind, Outage, OutageKind,
    Reason, SkipReason, StepRecord, Transcript,
};

/// An unexpected outcome of a step. It decides whether the check is retried, and is not a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Anomaly {
    /// A response does not match the step's `expect`.
    Mismatch,
    Timeout,
    Exit,
    /// The connection broke, or control requests fail on it too.
    BrokenConnection,
}

/// One run of a check's steps.
struct Attempt {
    record: CheckRecord,
    anomaly: Option<Anomaly>,
}

impl Attempt {
    fn blocked(reason: Reason) -> Self {
        Self {
            record: SkipReason::blocked(reason).into(),
            anomaly: None,
        }
    }
}

/// Returns the first anomaly of those `steps` that ran on the connection of `transcript`.
pub(super) fn find_anomaly(transcript: &Transcript, steps: &[StepRecord]) -> Option<Anomaly> {
    steps
        .iter()
        .filter(|step| step.transcript_id == transcript.id)
        .find_map(|step| find_step_anomaly(transcript, step))
}

fn find_step_anomaly(transcript: &Transcript, step: &StepRecord) -> Option<Anomaly> {
    let status = &transcript.exchanges[step.exchange].status;
    if let Some(reason) = status.get_reason() {
        return match reason.cause {
            Cause::Timeout => Some(Anomaly::Timeout),
            Cause::Exit => Some(Anomaly::Exit),
            Cause::Disconnect | Cause::ControlFailed => Some(Anomaly::BrokenConnection),
            _ => matches!(status, ExchangeStatus::Failed(_)).then_some(Anomaly::Mismatch),
        };
    }

    let view = ExchangeView::new(transcript, step.exchange);
    let applies = step
        .given
        .as_ref()
        .is_none_or(|given| view.matches_pattern(given));
    let is_unexpected = step
        .expect
        .as_ref()
        .is_some_and(|expect| !view.matches_pattern(expect));
    (applies && is_unexpected).then_some(Anomaly::Mismatch)
}

pub(super) fn build_retry_key(check: &CheckDefinition, anomaly: Anomaly) -> String {
    format!("{} {anomaly:?}", check.id)
}

/// Runs `checks` in sequence on `connection`. Returns each check's id with its record.
pub async fn run_in_order(
    connection: &mut ConnectionManager<'_>,
    checks: Vec<&CheckDefinition>,
    variables: &Variables,
) -> Vec<(String, CheckRecord)> {
    let mut records = Vec::new();
    let mut failed_ids = HashSet::new();
    for check in checks {
        // If a dependency failed, skip the check: it would be blocked, and its requests could crash
        // the server again.
        if let Some(dependency) = check
            .dependency_ids
            .iter()
            .find(|id| failed_ids.contains(id))
        {
            let reason =
                Cause::Dependency.with_message(format!("it depends on {dependency}, which failed"));
            records.push((check.id.clone(), SkipReason::blocked(reason).into()));
            failed_ids.insert(&check.id);
            continue;
        }

        let attempt = run_with_retry(connection, check, variables).await;
        // A server that answers nothing before `notifications/initialized` would make each later
        // check wait for its timeouts too.
        let is_stalled = attempt.anomaly == Some(Anomaly::Timeout)
            && check.connection == ConnectionKind::Initializing;
        if is_stalled || matches!(attempt.anomaly, Some(Anomaly::Exit | Anomaly::Mismatch)) {
            failed_ids.insert(&check.id);
        }
        records.push((check.id.clone(), attempt.record));
    }
    records
}

async fn run_with_retry(
    connection: &mut ConnectionManager<'_>,
    check: &CheckDefinition,
    variables: &Variables,
) -> Attempt {
    let cell = connection.cell;
    let session = match connection.get_live_session().await {
        Ok(session) => session,
        Err(reason) => return Attempt::blocked(reason),
    };
    let transcript_id = session.transcript.id;
    let first_exchange = session.transcript.exchanges.len();

    let first = attempt_with_control(session, check, variables).await;
    if session.has_closed_input() {
        connection.close().await;
        return first;
    }
    let Some(anomaly) = first.anomaly else {
        return first;
    };
    let is_plain_mismatch = anomaly == Anomaly::Mismatch && session.failure.is_none();
    // An HTTP server that has exited cannot be restarted.
    let is_final_exit = anomaly == Anomaly::Exit && session.transport != Transport::Stdio;
    if is_plain_mismatch || is_final_exit {
        return first;
    }
    let outage = describe_outage(session, first_exchange);
    connection.close().await;

    let retries = &cell.run.retries;
    let _guard = retries.lock.lock().await;
    if retries.is_confirmed(&build_retry_key(check, anomaly)) && cell.get_stop_reason().is_none() {
        cell.edit_transcript(transcript_id, |transcript| {
            transcript.confirm_timeouts(first_exchange..)
        });
        return first;
    }

    let reconnected = connection
        .reconnect_with_control(anomaly == Anomaly::Timeout)
        .await;
    if reconnected.is_err() && anomaly == Anomaly::Exit {
        return first;
    }
    cell.edit_transcript(transcript_id, |transcript| {
        transcript.supersede_exchanges(first_exchange..)
    });
    let session = match reconnected {
        Ok(session) => session,
        Err(reason) => return Attempt::blocked(reason),
    };

    let second = attempt_with_control(session, check, variables).await;
    match second.anomaly {
        // The check works on a new connection, so an earlier request broke the first one.
        None => cell.outages.borrow_mut().extend(outage),
        // Other connections may have been open during this attempt, so its timeout is not
        // conclusive.
        Some(Anomaly::Timeout) if anomaly != Anomaly::Timeout => {}
        Some(second_anomaly) => {
            retries.confirm_failure(build_retry_key(check, second_anomaly));
            record_confirmed_failure(cell, session, &second.record);
        }
    }
    second
}

fn record_confirmed_failure(cell: &CellContext<'_>, session: &mut Session, record: &CheckRecord) {
    session.transcript.confirm_timeouts(0..);

    // If the steps themselves break the server, their check has no response to evaluate, so an
    // outage reports it.
    let exchanges = &session.transcript.exchanges;
    if record.steps.iter().any(|step| {
        exchanges[step.exchange]
            .status
            .has_cause(Cause::ControlFailed)
    }) {
        cell.outages
            .borrow_mut()
            .extend(describe_outage(session, 0));
    }
}

/// Runs the steps once, and sends a control request after a mismatch. On stdio, where that is
/// cheap, a control request follows any steps, because a server may answer a request and then exit
/// because of it.
async fn attempt_with_control(
    session: &mut Session,
    check: &CheckDefinition,
    variables: &Variables,
) -> Attempt {
    let record = execute_check(session, check, variables).await;
    let Some(last_step) = record.steps.last() else {
        return Attempt {
            record,
            anomaly: None,
        };
    };

    let ends_with_probe = session
        .transcript
        .exchanges
        .last()
        .is_some_and(|exchange| exchange.label == Label::LivenessProbe);
    let may_exit_late =
        session.transport == Transport::Stdio && !ends_with_probe && session.failure.is_none();
    match find_anomaly(&session.transcript, &record.steps) {
        _ if session.has_closed_input() => {}
        // A failed control request sets `session.failure`, which the caller reads.
        Some(Anomaly::Mismatch) => _ = send_control_request(session).await,
        None if may_exit_late => send_control_request_after(session, last_step.exchange).await,
        _ => {}
    }

    let anomaly = find_anomaly(&session.transcript, &record.steps);
    Attempt { record, anomaly }
}

/// Describes the failure of `session` as an outage, for the case that the check which began at
/// `first_exchange` is not the cause.
fn describe_outage(session: &Session, first_exchange: usize) -> Option<Outage> {
    let reason = session.failure.as_ref()?;
    let earlier_exchanges = &session.transcript.exchanges[..first_exchange];
    let had_invalid_input = earlier_exchanges
        .iter()
        .any(|exchange| exchange.kind == MessageKind::Irregular);

    let kind = match reason.cause {
        Cause::Exit if !had_invalid_input => OutageKind::DelayedExit,
        Cause::Exit | Cause::Disconnect | Cause::ControlFailed => OutageKind::ConnectionBroken,
        _ => return None,
    };
    Some(Outage {
        kind,
        observed: reason.to_string(),
        traffic: session.transcript.render_recent_lines(),
    })
}

/// Runs a check whose steps send their own handshake. Its control is a normal handshake on another
/// connection.
pub async fn run_without_handshake(
    connection: &mut ConnectionManager<'_>,
    check: &CheckDefinition,
    variables: &Variables,
) -> CheckRecord {
    let cell = connection.cell;
    let confirm_timeouts = |transcript_ids: &[usize]| {
        for transcript_id in transcript_ids {
            cell.edit_transcript(*transcript_id, |transcript| {
                transcript.confirm_timeouts(0..)
            });
        }
    };

    let (first, first_transcript_ids) =
        attempt_without_handshake(connection, check, variables, false).await;
    let Some(anomaly) = first.anomaly else {
        return first.record;
    };

    let retries = &cell.run.retries;
    let _guard = retries.lock.lock().await;
    if retries.is_confirmed(&build_retry_key(check, anomaly)) {
        confirm_timeouts(&first_transcript_ids);
        return first.record;
    }
    cell.discard_transcripts(&first_transcript_ids);

    let (second, second_transcript_ids) =
        attempt_without_handshake(connection, check, variables, true).await;
    let Some(anomaly) = second.anomaly else {
        return second.record;
    };
    match send_control_handshake(cell.run).await {
        Some(ControlOutcome::Failed(reason)) => {
            cell.discard_transcripts(&second_transcript_ids);
            return SkipReason::blocked(reason).into();
        }
        Some(ControlOutcome::Slow) if anomaly == Anomaly::Timeout => {}
        _ => {
            confirm_timeouts(&second_transcript_ids);
            retries.confirm_failure(build_retry_key(check, anomaly));
        }
    }
    second.record
}

/// Runs the steps once, with a new connection after each `do: reconnect`. Also returns the ids of
/// the transcripts.
async fn attempt_without_handshake(
    connection: &mut ConnectionManager<'_>,
    check: &CheckDefinition,
    variables: &Variables,
    is_exclusive: bool,
) -> (Attempt, Vec<usize>) {
    let cell = connection.cell;
    let is_reconnect =
        |step: &Step| matches!(step.kind, StepKind::Action(BuiltinAction::Reconnect));
    let mut executor = StepExecutor::new(check, variables);
    let mut anomaly = None;
    let mut transcript_ids = Vec::new();

    for steps in check.steps.split(is_reconnect) {
        let connected = match cell.get_stop_reason() {
            Some(reason) => Err(reason),
            None => connection
                .connect(is_exclusive)
                .await
                .map_err(|error| error.to_reason()),
        };
        let session = match connected {
            Ok(session) => session,
            Err(reason) => {
                executor.record = SkipReason::blocked(reason).into();
                break;
            }
        };
        transcript_ids.push(session.transcript.id);
        session.timeout = cell.run.startup_timeout.get();

        let should_continue = executor.execute_steps(session, steps).await;
        anomaly = find_anomaly(&session.transcript, &executor.record.steps);
        if !should_continue {
            break;
        }
    }

    connection.close().await;
    (
        Attempt {
            record: executor.record,
            anomaly,
        },
        transcript_ids,
    )
}
