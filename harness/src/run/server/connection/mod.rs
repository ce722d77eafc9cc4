//! Keeps one client connected to the server.
//!
//! A [`ConnectionManager`] holds one session at a time, and opens a new one after a crash or a
//! timeout, so that one failure does not affect later checks. `opening` retries a failed handshake,
//! and `retry` a request with no response.

mod opening;
mod retry;

pub use self::opening::{ControlOutcome, open_once, open_with_retry, send_control_handshake};
pub use self::retry::{UnansweredRequest, fetch_response, request_with_retry};
use super::context::{CellContext, ConnectionPermit};
use super::session::{ClientProfile, InputResponseQueue, Session, send_control_request};
use crate::transcript::{Cause, HandshakeOutcome, Reason, StartupError, StartupErrorKind};

/// The timeout of a retried request is the normal timeout multiplied by this factor.
pub const RETRY_TIMEOUT_FACTOR: u32 = 3;

/// Opens a session of `cell`, without a handshake and without a permit of the connection limiter.
pub fn open_session(
    cell: &CellContext<'_>,
    profile: ClientProfile,
) -> Result<Session, StartupError> {
    let run = cell.run;
    let opened = Session::open_with_memory(
        &run.memory,
        &run.endpoint,
        cell.revision,
        profile,
        run.settings.timeout,
    );
    let mut session = opened.map_err(|error| {
        StartupError::new(
            StartupErrorKind::MissingExecutable,
            format!("{}: {error}", run.settings.get_program()),
        )
    })?;

    session.transcript.id = cell.allocate_transcript_id();
    session.sender.param_headers = cell.param_headers.borrow().clone();
    session.target = Some(run.target.clone());
    Ok(session)
}

struct ActiveConnection<'a> {
    session: Session,
    permit: ConnectionPermit<'a>,
}

pub struct ConnectionManager<'a> {
    pub cell: &'a CellContext<'a>,
    pub profile: ClientProfile,
    /// The scripted responses with which each new session starts.
    pub input_responses: InputResponseQueue,
    /// Why no new connection can be opened.
    pub failure: Option<Reason>,
    opens_get_stream: bool,
    withholds_initialized: bool,
    active: Option<ActiveConnection<'a>>,
    last_transcript_id: usize,
}

impl<'a> ConnectionManager<'a> {
    /// Creates a manager that connects on first use.
    pub fn new(cell: &'a CellContext<'a>, profile: ClientProfile) -> Self {
        Self {
            cell,
            profile,
            input_responses: InputResponseQueue::default(),
            failure: None,
            opens_get_stream: false,
            withholds_initialized: false,
            active: None,
            last_transcript_id: 0,
        }
    }

    /// Makes each connection also open the GET stream, where the transport has one.
    pub fn with_get_stream(self) -> Self {
        Self {
            opens_get_stream: true,
            ..self
        }
    }

    /// Makes the handshake of each connection end without `notifications/initialized`.
    pub fn without_initialized(self) -> Self {
        Self {
            withholds_initialized: true,
            ..self
        }
    }

    /// Opens a connection without a handshake. If `is_exclusive`, no other connection is open at
    /// the same time.
    pub async fn connect(&mut self, is_exclusive: bool) -> Result<&mut Session, StartupError> {
        self.close().await;
        let cell = self.cell;
        let run = cell.run;
        let permit = run.connection_limiter.acquire(is_exclusive).await;

        let mut session = open_session(cell, self.profile)?;
        self.last_transcript_id = session.transcript.id;
        session.responder.scripted_responses = self.input_responses.clone();
        session.withholds_initialized = self.withholds_initialized;
        Ok(&mut self
            .active
            .insert(ActiveConnection { session, permit })
            .session)
    }

    /// Returns the open session, even if it has failed.
    pub fn get_current_session(&mut self) -> Option<&mut Session> {
        self.active.as_mut().map(|active| &mut active.session)
    }

    /// Returns a usable session, and reconnects first if necessary.
    pub async fn get_live_session(&mut self) -> Result<&mut Session, Reason> {
        let cell = self.cell;
        if let Err(reason) = self.ensure_connected().await {
            if reason.cause.explain_inconclusive_run().is_some() {
                cell.record_gap(&[], reason.clone());
            }
            return Err(reason);
        }

        let session = self
            .get_current_session()
            .expect("`ensure_connected` has opened a session");
        session.probe_method = cell.probe_method.get().unwrap_or(session.probe_method);
        // The probe is known to succeed only after a complete handshake.
        session.is_probe_reliable = cell.is_probe_reliable.get() && !session.withholds_initialized;
        Ok(session)
    }

    async fn ensure_connected(&mut self) -> Result<(), Reason> {
        let cell = self.cell;
        let mut is_alive = false;
        if let Some(session) = self.get_current_session() {
            cell.collect_session_counters(session);
            is_alive = session.failure.is_none();
            if !is_alive {
                cell.record_restart();
            }
        }

        if let Some(reason) = cell.get_stop_reason().or_else(|| self.failure.clone()) {
            self.close().await;
            return Err(reason);
        }
        if is_alive {
            return Ok(());
        }

        let handshake_failure = match Box::pin(open_with_retry(self)).await {
            HandshakeOutcome::Accepted(_) => self
                .get_current_session()
                .and_then(|session| session.failure.clone()),
            HandshakeOutcome::Declined(message) => Some(Cause::Dependency.with_message(message)),
            HandshakeOutcome::Malformed => Some(opening::MALFORMED_HANDSHAKE_MESSAGE.into()),
            HandshakeOutcome::Failed(error) => Some(error.to_reason()),
        };
        let Some(handshake_failure) = handshake_failure else {
            return Ok(());
        };

        self.close().await;
        let reason = self
            .failure
            .take()
            .unwrap_or(handshake_failure)
            .add_context("a new connection failed");
        self.failure = Some(reason.clone());
        Err(reason)
    }

    /// Opens a new connection for a second attempt, and sends a control request on it. If
    /// `is_exclusive`, no other connection is open at the same time, and the session has a longer
    /// timeout.
    pub async fn reconnect_with_control(
        &mut self,
        is_exclusive: bool,
    ) -> Result<&mut Session, Reason> {
        self.close().await;
        if is_exclusive && self.cell.get_stop_reason().is_none() {
            let handshake = Box::pin(open_once(self, true)).await;
            if !matches!(handshake, HandshakeOutcome::Accepted(_)) {
                self.discard_connection().await;
                // A normal reconnect determines the cause. If it succeeds, a retry on it would not
                // be exclusive.
                self.get_live_session().await?;
                return Err(Cause::Timeout
                    .with_message("a request timed out, and could not be repeated alone"));
            }
        }

        let session = self.get_live_session().await?;
        if is_exclusive {
            session.timeout *= RETRY_TIMEOUT_FACTOR;
        }
        // Until the liveness probe has succeeded once, the handshake is the only control.
        if session.is_probe_reliable {
            send_control_request(session).await?;
        }
        Ok(session)
    }

    /// Closes the open session, if there is one, and adds its transcript to the cell.
    pub async fn close(&mut self) {
        self.close_session(false).await;
    }

    /// Like [`Self::close`], but an idle stdio server has the full timeout to exit before it is
    /// signalled.
    pub async fn close_and_wait_for_exit(&mut self) {
        self.close_session(true).await;
    }

    /// Closes the latest connection, and excludes its transcript from evaluation.
    pub async fn discard_connection(&mut self) {
        self.close().await;
        self.cell.discard_transcripts(&[self.last_transcript_id]);
    }

    async fn close_session(&mut self, waits_for_exit: bool) {
        let Some(ActiveConnection {
            mut session,
            permit,
        }) = self.active.take()
        else {
            return;
        };
        self.cell.collect_session_counters(&mut session);
        if session
            .failure
            .as_ref()
            .is_some_and(|reason| reason.cause == Cause::ControlFailed)
        {
            let mut traffic = self.cell.run.first_broken_connection_traffic.borrow_mut();
            traffic.get_or_insert_with(|| session.transcript.render_recent_lines());
        }

        let transcript = session.close(waits_for_exit).await;
        self.cell.transcripts.borrow_mut().push(transcript);
        // The next server process may start only after this one has exited.
        drop(permit);
    }
}
