//! Opens a connection with its handshake, and determines the cause if that fails.
//!
//! A failed handshake is repeated with no other connection open. If it fails again, a *control
//! handshake* follows, which repeats the first handshake that the server accepted. Only if the
//! control succeeds is the failure attributed to the revision or to the client's capabilities.

use std::time::Duration;

use mcproof_wire::http::guarded_client::is_loopback;
use mcproof_wire::transport::client::Endpoint;

use super::ConnectionManager;
use crate::load::check_definition::ConnectionKind;
use crate::run::server::context::{CellContext, RunContext};
use crate::run::server::session::{ClientProfile, has_fallen_back, open_get_stream};
use crate::transcript::{
    Cause, HandshakeOutcome, Label, Outage, OutageKind, Reason, StartupError, StartupErrorKind,
    Transcript,
};

pub(super) const MALFORMED_HANDSHAKE_MESSAGE: &str = "its answer could not be read";

/// The outcome of a control handshake.
pub enum ControlOutcome {
    Fast,
    /// It succeeded, but so slowly that a busy machine could explain a timeout of the handshake
    /// under test.
    Slow,
    Failed(Reason),
}

/// Opens a connection and performs the handshake, with the retry and the control handshake if it
/// fails.
pub async fn open_with_retry(connection: &mut ConnectionManager<'_>) -> HandshakeOutcome {
    let cell = connection.cell;
    let first_outcome = open_once(connection, false).await;
    if !should_retry(cell, &first_outcome) {
        return first_outcome;
    }
    connection.discard_connection().await;

    let second_outcome = open_once(connection, true).await;
    if should_retry(cell, &second_outcome) {
        return attribute_failure(connection, second_outcome).await;
    }
    if matches!(second_outcome, HandshakeOutcome::Accepted(_))
        && cell.run.primary_revision.get().is_some()
    {
        cell.run.connection_limiter.make_exclusive();
    }
    second_outcome
}

/// Opens a connection and performs the handshake. If `is_exclusive`, it first waits until no other
/// connection is open.
pub async fn open_once(
    connection: &mut ConnectionManager<'_>,
    is_exclusive: bool,
) -> HandshakeOutcome {
    let cell = connection.cell;
    loop {
        let session = match connection.connect(is_exclusive).await {
            Ok(session) => session,
            Err(error) => return HandshakeOutcome::Failed(error),
        };
        session.may_fall_back = !cell.is_accepted.get();
        let outcome = session
            .perform_handshake(cell.run.startup_timeout.get())
            .await;
        let has_sent_fallback = has_fallen_back(&session.transcript);
        match outcome {
            HandshakeOutcome::Failed(error) => return explain_failure(connection, error).await,
            HandshakeOutcome::Accepted(_) => cell.is_accepted.set(true),
            HandshakeOutcome::Declined(_) | HandshakeOutcome::Malformed => return outcome,
        }

        // The server was only slow, and the fallback may have switched this connection to a legacy
        // revision.
        if has_sent_fallback {
            connection.discard_connection().await;
            continue;
        }
        separate_from_initialized(connection).await;
        if connection.opens_get_stream {
            open_get_streams(connection).await;
        }
        return outcome;
    }
}

/// Keeps the first request out of the read that holds `notifications/initialized`. A server that
/// loses such a request then fails only the check that sends both in one write.
async fn separate_from_initialized(connection: &mut ConnectionManager<'_>) {
    let cell = connection.cell;
    let has_initializing_check = cell
        .iter_checks()
        .any(|check| check.connection == ConnectionKind::Initializing);
    if has_initializing_check
        && !cell.run.is_list_only
        && let Some(session) = connection.get_current_session()
    {
        session.wait_for_separate_read().await;
    }
}

async fn open_get_streams(connection: &mut ConnectionManager<'_>) {
    let Some(session) = connection.get_current_session() else {
        return;
    };
    open_get_stream(session, Label::GetStream).await;
    // A second stream reveals a server that sends each message on every stream.
    if !session.responder.profile.is_scripted() {
        open_get_stream(session, Label::SecondGetStream).await;
    }
}

/// Closes the connection, and adds the server's stderr to `error`.
async fn explain_failure(
    connection: &mut ConnectionManager<'_>,
    mut error: StartupError,
) -> HandshakeOutcome {
    connection.close().await;
    let transcripts = connection.cell.transcripts.borrow();
    let transcript = transcripts
        .last()
        .expect("closing a connection adds its transcript");

    let has_invalid_frames =
        !transcript.invalid_frames.is_empty() && error.kind != StartupErrorKind::NotAnEndpoint;
    let event_stream = transcript.event_stream.as_ref();
    let has_invalid_endpoint =
        event_stream.is_some_and(|stream| stream.describe_invalid_endpoint_event().is_some());
    if has_invalid_frames || has_invalid_endpoint {
        return HandshakeOutcome::Malformed;
    }

    error.stderr = transcript.stderr.clone();
    if let Endpoint::Stdio(command) = &connection.cell.run.settings.endpoint
        && let Some(name) = command.find_withheld_variable(&error.stderr)
    {
        error.detail +=
            &format!(". It names {name}, which is set here: pass `--env {name}`, before the `--`");
    }
    HandshakeOutcome::Failed(error)
}

/// Returns whether a concurrent instance of the server or a busy machine could explain `outcome`.
fn should_retry(cell: &CellContext<'_>, outcome: &HandshakeOutcome) -> bool {
    match outcome {
        HandshakeOutcome::Accepted(_) => false,
        HandshakeOutcome::Declined(_) => cell.is_accepted.get(),
        // A server may print a banner, and then exit because another instance is running.
        HandshakeOutcome::Malformed => cell.run.primary_revision.get().is_some(),
        HandshakeOutcome::Failed(error) => !matches!(
            error.kind,
            StartupErrorKind::MissingExecutable
                | StartupErrorKind::Unauthorized
                | StartupErrorKind::LimitExceeded
                | StartupErrorKind::RateLimited
        ),
    }
}

/// Sends the control handshake after a handshake has failed twice with `outcome`, and returns the
/// final outcome.
async fn attribute_failure(
    connection: &mut ConnectionManager<'_>,
    outcome: HandshakeOutcome,
) -> HandshakeOutcome {
    connection.close().await;
    let cell = connection.cell;
    let transcript_id = connection.last_transcript_id;
    let error_kind = if let HandshakeOutcome::Failed(error) = &outcome {
        Some(error.kind)
    } else {
        None
    };

    match send_control_handshake(cell.run).await {
        None => return outcome,
        Some(ControlOutcome::Failed(reason)) => {
            cell.edit_transcript(transcript_id, |transcript| {
                transcript.supersede_exchanges(0..)
            });
            connection.failure = Some(reason);
            let error = StartupError::new(
                StartupErrorKind::InitializationError,
                "the control handshake failed too",
            );
            return if error_kind.is_some() {
                outcome
            } else {
                HandshakeOutcome::Failed(error)
            };
        }
        Some(ControlOutcome::Slow)
            if error_kind == Some(StartupErrorKind::InitializationTimeout) =>
        {
            return outcome;
        }
        Some(ControlOutcome::Fast | ControlOutcome::Slow) => {}
    }

    cell.edit_transcript(transcript_id, |transcript| {
        transcript.confirm_timeouts(0..);
        transcript.is_wrongly_refused = cell.is_accepted.get();
    });
    let HandshakeOutcome::Failed(error) = &outcome else {
        return outcome;
    };

    let is_error_response = matches!(
        error.kind,
        StartupErrorKind::InitializationError | StartupErrorKind::NotAnEndpoint
    );
    // A server that responds to `initialize` and fails on `server/discover` is a legacy server with
    // a defect. The `lock` and `drift` commands run no check that reports this defect, so for them
    // the revision counts as failed, not as declined.
    let is_legacy_defect = cell.revision.is_modern() && !cell.run.is_list_only;
    if !cell.is_accepted.get() && (is_error_response || is_legacy_defect) {
        return HandshakeOutcome::Declined(error.to_string());
    }
    connection.failure = Some(Cause::Dependency.with_message(error.to_string()));
    outcome
}

/// Repeats the first accepted handshake, with no other connection open. Returns `None` if none has
/// been accepted.
///
/// A failure is recorded for the whole target, because no new connection can be expected to work
/// after it.
pub async fn send_control_handshake(run: &RunContext<'_>) -> Option<ControlOutcome> {
    let cell = CellContext::new(run, run.primary_revision.get()?);
    if let Some(reason) = cell.get_stop_reason() {
        return Some(ControlOutcome::Failed(reason));
    }
    cell.is_accepted.set(true);

    let mut connection = ConnectionManager::new(&cell, ClientProfile::NoCapabilities);
    let outcome = open_once(&mut connection, true).await;
    let elapsed = connection
        .get_current_session()
        .map_or(Duration::MAX, |session| session.opened_at.elapsed());
    connection.close().await;

    let failure = match outcome {
        HandshakeOutcome::Accepted(_) if elapsed <= run.settings.timeout => {
            return Some(ControlOutcome::Fast);
        }
        HandshakeOutcome::Accepted(_) => return Some(ControlOutcome::Slow),
        HandshakeOutcome::Failed(error) => error.to_reason(),
        HandshakeOutcome::Declined(message) => message.into(),
        HandshakeOutcome::Malformed => MALFORMED_HANDSHAKE_MESSAGE.into(),
    };
    let mut reason = failure.add_context("the handshake that worked at first now fails");
    if reason.cause.explain_inconclusive_run().is_none() {
        reason.cause = Cause::ControlFailed;
    }

    let outage = cell
        .transcripts
        .borrow()
        .last()
        .and_then(|control| find_outage(run, control, &failure));
    run.target.record_failure(reason.clone(), outage);
    Some(ControlOutcome::Failed(reason))
}

/// Returns the outage that the failed `control` handshake shows, unless the network, the machine or
/// a proxy may be the cause.
fn find_outage(run: &RunContext<'_>, control: &Transcript, failure: &Reason) -> Option<Outage> {
    let remote = run.settings.endpoint.get_remote()?;
    let handshake = control
        .exchanges
        .iter()
        .find(|exchange| exchange.label == Label::Handshake)?;
    let status = match &control.event_stream {
        Some(stream) if stream.status >= 400 => Some(stream.status),
        _ => handshake.get_http_status(),
    };
    let is_down = match (failure.cause, status) {
        (Cause::Disconnect, None) if is_loopback(&remote.url) => true,
        (Cause::Other, Some(..=500)) => status == Some(500),
        _ => return None,
    };

    let delete_traffic = run.target.delete_during_call_traffic.borrow().clone();
    let broken_connection_traffic = run.first_broken_connection_traffic.borrow().clone();
    let (kind, summary, mut traffic) = if is_down && !delete_traffic.is_empty() {
        (
            OutageKind::ServerDown,
            "every request fails after a DELETE during a running call",
            delete_traffic,
        )
    } else if is_down && (broken_connection_traffic.is_some() || status.is_none()) {
        (
            OutageKind::ServerDown,
            "every request fails, on a new connection too",
            broken_connection_traffic.unwrap_or_default(),
        )
    } else {
        (
            OutageKind::SecondSessionRefused,
            "a second session is refused",
            Vec::new(),
        )
    };
    traffic.extend(control.render_recent_lines());
    Some(Outage {
        kind,
        observed: format!("{summary}: {failure}"),
        traffic,
    })
}
