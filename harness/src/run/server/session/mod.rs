//! One connection to a server: sending on it, waiting for its events, and recording both in a
//! [`Transcript`].
//!
//! A [`Session`] combines parts that each have one job. `sender` writes messages, `recorder`
//! records what arrives, `correlator` matches responses to requests, `inbound_limits` limits
//! incoming traffic, and `input_responses` answers the server's requests. `handshake`, `wait`,
//! `control`, `input_rounds` and `close` are procedures that run on a session.

mod batches;
mod body_decoder;
mod client_profile;
mod close;
mod control;
mod correlator;
mod direct_request;
mod frame_reader;
mod handshake;
mod inbound_limits;
mod input_responses;
mod input_rounds;
mod interner;
mod memory;
mod outgoing;
mod oversized_items;
mod recorder;
mod sender;
mod target_state;
#[cfg(test)]
mod truncation_tests;
mod wait;

use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::http::oauth::OAuthLogin;
use mcproof_wire::transport::client::{
    Backoff, ClientTransport, Endpoint, EventReceiver, StreamEvent, StreamId,
};
use mcproof_wire::{Revision, Transport};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout, timeout_at};

pub use self::client_profile::ClientProfile;
pub use self::control::{send_control_request, send_control_request_after};
use self::correlator::ResponseCorrelator;
pub use self::direct_request::{send_direct_request, split_into_chunks};
pub use self::handshake::{apply_session_headers, has_fallen_back, open_get_stream};
use self::inbound_limits::InboundLimiter;
pub use self::input_responses::{InputResponder, InputResponseQueue};
pub use self::input_rounds::{answer_input_rounds, request_with_input_rounds};
pub use self::memory::{MAX_RETAINED_BYTES, RunMemory};
pub use self::outgoing::{NONEXISTENT_NAME_PREFIX, OutgoingMessage};
use self::recorder::EventRecorder;
use self::sender::MessageSender;
pub use self::target_state::TargetState;
pub use self::wait::wait_for_exchange;
use super::arguments::FileGuard;
use crate::load::steps::WaitMode;
use crate::mcp_client;
use crate::transcript::{
    Cause, ExchangeStatus, HandshakeOutcome, Label, MessageKind, Reason, SkipReason, Transcript,
};

/// How long the harness waits for a late message before it closes a connection.
pub const LATE_MESSAGE_DELAY: Duration = Duration::from_millis(200);
/// The `reason` of the harness's cancellations.
pub const CANCELLATION_REASON: &str = "Not needed";
/// The delay between the chunks of a split message, so that the server reads each one separately.
const CHUNK_DELAY: Duration = Duration::from_millis(20);
/// How long the harness waits for the exit status of a server that has closed its stdout.
const EXIT_STATUS_TIMEOUT: Duration = Duration::from_secs(1);
/// Generated request ids are greater than this value. Steps that set `id` use lower values.
const FIRST_ID: u64 = 1000;

pub struct Session {
    pub revision: Revision,
    pub transport: Transport,
    pub transcript: Transcript,
    /// The timeout for each response.
    pub timeout: Duration,
    /// The method of the liveness probe: a cheap request that this server is known to answer.
    pub probe_method: &'static str,
    /// The liveness probe has succeeded in this cell, so an error response to it shows a broken
    /// connection.
    pub is_probe_reliable: bool,
    /// `initialize` may be sent if `server/discover` gets no response.
    pub may_fall_back: bool,
    /// The handshake ends without `notifications/initialized`.
    pub withholds_initialized: bool,
    /// Why the connection can no longer be used.
    pub failure: Option<Reason>,
    /// The number of requests that timed out, not counting tool calls, reads and prompts.
    pub timeout_count: u32,
    /// The state shared with the target's other connections. It is `None` outside a check or test
    /// run.
    pub target: Option<Rc<TargetState>>,
    pub sender: MessageSender,
    pub responder: InputResponder,
    pub limiter: InboundLimiter,
    pub opened_at: Instant,
    correlator: ResponseCorrelator,
    events: EventReceiver,
    memory: RunMemory,
    backoff: Option<Arc<Backoff>>,
    login: Option<Arc<OAuthLogin>>,
    /// The HTTP client of the steps that reuse one TCP connection.
    keep_alive_client: Option<reqwest::Client>,
    last_id: u64,
    /// The exchange that [`Self::wait_until`] is waiting for.
    awaited_exchange: Option<usize>,
    /// Closing the connection waits until this time for late messages.
    late_message_deadline: Instant,
    /// The server's stdin has been closed.
    is_shutting_down: bool,
}

impl Session {
    /// Starts the server process or creates the HTTP client, without sending a message.
    pub fn open(
        endpoint: &Endpoint,
        revision: Revision,
        profile: ClientProfile,
        timeout: Duration,
    ) -> io::Result<Self> {
        Self::open_with_memory(&RunMemory::default(), endpoint, revision, profile, timeout)
    }

    /// Like [`Self::open`], with memory budgets that other connections share.
    pub fn open_with_memory(
        memory: &RunMemory,
        endpoint: &Endpoint,
        revision: Revision,
        profile: ClientProfile,
        timeout: Duration,
    ) -> io::Result<Self> {
        let (client_transport, events) =
            ClientTransport::open_with_budget(endpoint, &memory.inbound)?;
        let transport = endpoint.get_transport();
        let transcript = Transcript {
            client_capabilities: profile.build_capabilities(revision),
            reservation: memory.retained.create_reservation(),
            ..Transcript::default()
        };
        let responder = InputResponder::new(profile, revision, FileGuard::new(endpoint));
        let opened_at = Instant::now();

        Ok(Self {
            revision,
            transport,
            transcript,
            timeout,
            probe_method: if revision.is_modern() {
                "server/discover"
            } else {
                "ping"
            },
            is_probe_reliable: false,
            may_fall_back: false,
            withholds_initialized: false,
            failure: None,
            timeout_count: 0,
            target: None,
            sender: MessageSender::new(client_transport, transport, revision, opened_at),
            responder,
            limiter: InboundLimiter::default(),
            opened_at,
            correlator: ResponseCorrelator::default(),
            events,
            memory: memory.clone(),
            backoff: endpoint
                .get_remote()
                .and_then(|remote| remote.backoff.clone()),
            login: endpoint
                .get_remote()
                .and_then(|remote| remote.login.clone()),
            keep_alive_client: None,
            last_id: FIRST_ID,
            awaited_exchange: None,
            late_message_deadline: opened_at,
            is_shutting_down: false,
        })
    }

    /// Sends `initialize` or `server/discover`, and waits up to `startup_timeout` for the response.
    pub async fn perform_handshake(&mut self, startup_timeout: Duration) -> HandshakeOutcome {
        handshake::perform_handshake(self, startup_timeout).await
    }

    /// Ends the connection. With `waits_for_exit`, an idle stdio server has the full timeout to
    /// exit before it is signalled.
    pub async fn close(mut self, waits_for_exit: bool) -> Transcript {
        close::close_session(&mut self, waits_for_exit).await;
        self.transcript
    }

    /// Closes the server's stdin, and waits until `exchange` is answered or the server exits.
    pub async fn close_input_and_wait(
        &mut self,
        exchange: usize,
        timeout: Duration,
    ) -> Result<(), SkipReason> {
        close::close_input_and_wait(self, exchange, timeout).await
    }

    /// Gives a stdio server the time to read what has been written, so that the next message
    /// arrives in a separate read.
    pub async fn wait_for_separate_read(&mut self) {
        if self.transport == Transport::Stdio {
            self.receive_for(CHUNK_DELAY).await;
        }
    }

    pub fn has_closed_input(&self) -> bool {
        self.is_shutting_down
    }

    /// Records events for as long as a late message, such as progress after a response, may arrive.
    pub async fn receive_late_messages(&mut self) {
        let duration = self
            .late_message_deadline
            .saturating_duration_since(Instant::now());
        self.receive_for(duration).await;
    }

    /// Returns the id of the server's process, on stdio.
    pub fn get_process_id(&self) -> Option<u32> {
        self.sender.get_child_process().map(|child| child.id())
    }

    pub fn build_initialize_params(&self) -> Value {
        mcp_client::build_initialize_params(self.revision, &self.transcript.client_capabilities)
    }

    /// Returns `params` with the `_meta` that the revision requires.
    pub fn add_request_meta(&self, params: Value) -> Value {
        mcp_client::add_request_meta(params, self.revision, &self.transcript.client_capabilities)
    }

    /// Builds a request with the next id. If `params` is `null`, it is omitted where the revision
    /// allows that.
    pub fn build_request(&mut self, label: Label, method: &str, params: Value) -> OutgoingMessage {
        self.last_id += 1;
        let request =
            mcp_client::build_request(self.last_id, method, self.add_request_meta(params));
        OutgoingMessage::new(label, MessageKind::Request, request)
    }

    /// Sends a request and waits for its response. Returns the index of the exchange, as the other
    /// send methods do.
    pub async fn send_request(&mut self, label: Label, method: &str, params: Value) -> usize {
        let request = self.build_request(label, method, params);
        self.send_and_wait(request, WaitMode::Reply).await
    }

    pub async fn send_and_wait(
        &mut self,
        mut message: OutgoingMessage,
        wait_mode: WaitMode,
    ) -> usize {
        let is_split = self.transport == Transport::Stdio && message.chunks.len() > 1;
        let later_chunks = if is_split {
            message.chunks.split_off(1)
        } else {
            Vec::new()
        };
        let exchange = self.start_exchange(message, later_chunks.is_empty());

        for (index, chunk) in later_chunks.iter().enumerate() {
            self.receive_for(CHUNK_DELAY).await;
            let is_last = index + 1 == later_chunks.len();
            self.sender
                .write_to_stdin(&mut self.transcript, exchange, chunk, is_last);
        }

        wait_for_exchange(self, exchange, wait_mode).await;
        exchange
    }

    /// Sends `message` without waiting.
    pub fn send(&mut self, message: OutgoingMessage) -> usize {
        self.start_exchange(message, true)
    }

    /// Sends `message`, unless it is a tool call beyond `--max-calls`. `is_complete` is false if
    /// more chunks follow.
    fn start_exchange(&mut self, message: OutgoingMessage, is_complete: bool) -> usize {
        // SDK probes are exempt: they name no real tool, and without them the SDK's defects would
        // be attributed to the server.
        let is_tool_call = message.request["method"] == "tools/call"
            && !matches!(message.label, Label::SdkProbe(_));
        let call_limit = match &self.target {
            Some(target) if is_tool_call => target.reserve_call().err(),
            _ => None,
        };
        let index = match call_limit {
            Some(reason) => self
                .sender
                .record_unsent(&mut self.transcript, message, reason),
            None => self.sender.send(
                &mut self.transcript,
                message,
                self.probe_method,
                is_complete,
            ),
        };

        let request = &self.transcript.exchanges[index].request;
        self.limiter.reset_consecutive_counts();
        self.correlator.register_request(request, index);

        // A step may send its own `initialize`, with other capabilities than those of the profile.
        let capabilities = &request["params"]["capabilities"];
        if request["method"] == "initialize"
            && !self.revision.is_modern()
            && capabilities.is_object()
        {
            self.transcript.client_capabilities = capabilities.clone();
        }
        index
    }

    /// Cancels the request of `exchange`: by closing its stream on stateless HTTP, and otherwise by
    /// a notification.
    pub fn cancel_request(&mut self, exchange: usize) {
        self.cancel_request_with_reason(exchange, Some(CANCELLATION_REASON));
    }

    /// Like [`Self::cancel_request`]. If `reason` is `None`, the notification omits that member.
    pub fn cancel_request_with_reason(&mut self, exchange: usize, reason: Option<&str>) {
        let line = if self.revision.is_modern() && self.transport != Transport::Stdio {
            self.sender.abort_streams(&mut self.transcript, exchange)
        } else {
            let request_id = &self.transcript.exchanges[exchange].request["id"];
            let mut params = json!({"requestId": request_id});
            if let Some(reason) = reason {
                params["reason"] = reason.into();
            }
            let notification = self.send(OutgoingMessage::notification(
                Label::Cancel,
                "notifications/cancelled",
                params,
            ));
            self.transcript.exchanges[notification].line_index
        };
        self.transcript.exchanges[exchange].cancellation_line_index = Some(line);
    }

    /// Closes the HTTP streams of `exchange`, and sends no message.
    pub fn disconnect_exchange(&mut self, exchange: usize) {
        self.sender.abort_streams(&mut self.transcript, exchange);
    }

    /// Closes every HTTP stream, and records that as a line of `exchange`.
    pub fn disconnect_all(&mut self, exchange: usize) {
        self.disconnect_exchange(exchange);
        self.sender.abort_all_streams();
    }

    /// Sends the liveness probe. If the server does not answer it within `timeout`, marks the
    /// connection as failed and returns the reason.
    pub async fn probe_liveness(&mut self, timeout: Duration) -> Option<Reason> {
        let request = self.build_request(Label::LivenessProbe, self.probe_method, Value::Null);
        let probe = self.send(request);
        if !self.wait_until(probe, timeout, |_| false).await {
            self.timeout_count += 1;
            let reason = Cause::Timeout.with_message("the server stopped answering");
            self.transcript
                .finish_exchange(probe, ExchangeStatus::Failed(reason));
        }

        let reason = control::find_probe_failure(self, probe)?;
        Some(self.failure.get_or_insert(reason).clone())
    }

    /// Receives events until `exchange` has HTTP response headers or a final status. Returns false
    /// on a timeout.
    pub async fn wait_for_headers(&mut self, exchange: usize, timeout: Duration) -> bool {
        self.wait_until(exchange, timeout, |transcript| {
            transcript.exchanges[exchange].http.is_some()
        })
        .await
    }

    /// Receives events until `exchange` has a final status or `is_done` returns true. Returns false
    /// on a timeout.
    async fn wait_until(
        &mut self,
        exchange: usize,
        timeout: Duration,
        is_done: impl Fn(&Transcript) -> bool,
    ) -> bool {
        let start = Instant::now();
        let previously_awaited = self.awaited_exchange.replace(exchange);

        let is_in_time = loop {
            let deadline = self.postpone_for_backoff(start) + timeout;
            if self.transcript.exchanges[exchange].status != ExchangeStatus::Pending
                || is_done(&self.transcript)
            {
                break true;
            }
            if let Some(reason) = self.failure.clone() {
                self.transcript
                    .finish_exchange(exchange, ExchangeStatus::from_connection_failure(reason));
                break true;
            }

            let fallback_time = self
                .correlator
                .get_fallback_time(&self.transcript, exchange);
            let fallback_time = fallback_time.filter(|time| *time < deadline);
            let has_event = self.receive_event(fallback_time.unwrap_or(deadline)).await;
            if has_event {
                // A flood of messages must not extend the wait indefinitely.
                if Instant::now() > deadline + timeout {
                    break false;
                }
            } else if fallback_time.is_some() {
                self.correlator
                    .assign_unmatched_response(&mut self.transcript, exchange);
            } else if self.postpone_for_backoff(start) + timeout <= deadline {
                break false;
            }
        };

        self.awaited_exchange = previously_awaited;
        self.exclude_backoff_from_timing(exchange);
        is_in_time
    }

    /// Returns the later of `time` and the end of the rate limit backoff, which does not count
    /// against a timeout.
    fn postpone_for_backoff(&self, time: Instant) -> Instant {
        let resume_time = self
            .backoff
            .as_ref()
            .and_then(|backoff| backoff.get_resume_time());
        resume_time.map_or(time, |resume_time| resume_time.max(time))
    }

    /// If `exchange` waited for the rate limit, moves its timestamp to when it was last sent.
    fn exclude_backoff_from_timing(&mut self, exchange: usize) {
        let transcript = &self.transcript;
        let exchange = &transcript.exchanges[exchange];
        let Some(reply) = exchange.response_indexes.first() else {
            return;
        };

        let reply_time = transcript.lines[transcript.messages[*reply].line_index].timestamp;
        let line = exchange.line_index;
        let resume_time = self
            .postpone_for_backoff(self.opened_at + transcript.lines[line].timestamp)
            - self.opened_at;
        if resume_time <= reply_time {
            self.transcript.lines[line].timestamp = resume_time;
        }
    }

    /// Records every event that arrives within `duration`.
    pub async fn receive_for(&mut self, duration: Duration) {
        let deadline = Instant::now() + duration;
        while Instant::now() < deadline {
            if !self.receive_event(deadline).await {
                break;
            }
        }
    }

    /// Records one event. Returns false if none arrives before `deadline`, or if no more can
    /// arrive.
    pub async fn receive_event(&mut self, deadline: Instant) -> bool {
        let mut received = timeout_at(deadline, self.events.recv()).await;
        if received.is_err() {
            // If this process was the one that was delayed, the response may have arrived and still
            // be unread.
            received = timeout(Duration::from_millis(2), self.events.recv()).await;
        }
        let Ok(Some((stream, event))) = received else {
            return false;
        };

        // The exit status is a better explanation than the end of stdout.
        if let StreamEvent::End { error: None, .. } = &event
            && let Some(child) = self.sender.get_child_process()
            && let Ok(Some(status)) = timeout(EXIT_STATUS_TIMEOUT, child.wait_for_exit()).await
        {
            self.failure
                .get_or_insert(Cause::Exit.with_message(format!("the server exited ({status})")));
        }
        self.record_event(stream, event);
        true
    }

    fn record_event(&mut self, stream: StreamId, event: StreamEvent) {
        let carrier = self.sender.get_stream_exchange(stream);
        if carrier.is_none() && stream != StreamId::MAIN {
            return;
        }
        self.record_carried_event(stream, carrier, event);
    }

    /// Records `event`, which belongs to the HTTP response of the exchange `carrier`.
    fn record_carried_event(
        &mut self,
        stream: StreamId,
        carrier: Option<usize>,
        event: StreamEvent,
    ) {
        let mut recorder = EventRecorder {
            transcript: &mut self.transcript,
            sender: &mut self.sender,
            correlator: &mut self.correlator,
            limiter: &mut self.limiter,
            responder: &mut self.responder,
            memory: &self.memory,
            failure: &mut self.failure,
            late_message_deadline: &mut self.late_message_deadline,
            transport: self.transport,
            probe_method: self.probe_method,
            opened_at: self.opened_at,
            is_shutting_down: self.is_shutting_down,
            awaited_exchange: self.awaited_exchange,
            carrier_exchange: carrier,
        };
        recorder.record_event(stream, event);

        if let Some(reason) = self.limiter.get_stop_reason() {
            self.events.close();
            self.failure.get_or_insert_with(|| reason.clone());
        }
    }
}
