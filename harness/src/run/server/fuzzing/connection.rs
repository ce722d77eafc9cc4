//! A connection that calls tools any number of times. Its transcript is removed in batches, and it
//! has no limit on restarts.

use std::cell::OnceCell;
use std::time::Duration;

use mcproof_wire::protocol::meta;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::target::FuzzTarget;
use crate::run::server::connection::{ConnectionManager, open_once};
use crate::run::server::exploration::{CallableTool, FileWatcher};
use crate::run::server::session::{
    ClientProfile, Session, request_with_input_rounds, send_control_request,
    send_control_request_after,
};
use crate::run::server::usage::UsageGuard;
use crate::transcript::file_changes::WrittenFile;
use crate::transcript::{Cause, HandshakeOutcome, Label, Reason, StartupErrorKind, Transcript};

/// How often a handshake is attempted. A supervisor may be restarting an HTTP server, and a stdio
/// server may find the lock of its previous process.
const MAX_CONNECT_ATTEMPTS: u32 = 3;
const RECONNECT_DELAY: Duration = Duration::from_millis(500);

pub struct CallRequest<'a> {
    pub tool: &'a CallableTool,
    pub arguments: &'a Value,
    pub is_valid: bool,
    pub requests_progress: bool,
    pub timeout: Duration,
}

pub struct FuzzConnection<'a> {
    /// The number of processes or sessions that it has opened.
    pub connection_count: usize,
    /// The total time spent on detecting written files.
    pub file_watch_duration: Duration,
    target: &'a FuzzTarget<'a>,
    manager: ConnectionManager<'a>,
    file_watcher: FileWatcher,
    progress_token_count: u64,
    usage_guard: OnceCell<Option<UsageGuard>>,
}

impl<'a> FuzzConnection<'a> {
    pub fn new(target: &'a FuzzTarget<'a>) -> Self {
        Self {
            connection_count: 0,
            file_watch_duration: Duration::ZERO,
            target,
            manager: ConnectionManager::new(target.cell, ClientProfile::NoCapabilities),
            file_watcher: FileWatcher::new(target.cell),
            progress_token_count: 0,
            usage_guard: OnceCell::new(),
        }
    }

    /// Returns whether a session is open and has not failed.
    pub fn is_live(&mut self) -> bool {
        let session = self.manager.get_current_session();
        session.is_some_and(|session| session.failure.is_none())
    }

    /// Starts a new process or session, and sends a control request on it. The transcript is then
    /// empty.
    pub async fn open(&mut self) -> Result<(), Reason> {
        self.close().await;
        Box::pin(self.perform_handshake()).await?;
        self.connection_count += 1;

        let cell = self.target.cell;
        let is_new_process = cell.run.endpoint.get_remote().is_none();
        if is_new_process {
            self.usage_guard.take();
        }

        let session = self.get_session();
        session.probe_method = cell.probe_method.get().unwrap_or(session.probe_method);
        session.is_probe_reliable = cell.is_probe_reliable.get();
        if let Err(reason) = send_control_request(session).await {
            self.close().await;
            return Err(reason);
        }
        session.take_transcript();
        Ok(())
    }

    async fn perform_handshake(&mut self) -> Result<(), Reason> {
        let mut attempt_count = 0;
        loop {
            let stop_reason = self.target.cell.get_stop_reason();
            if let Some(reason) = stop_reason.filter(|reason| reason.cause == Cause::RateLimited) {
                return Err(reason);
            }

            attempt_count += 1;
            let mut may_retry = attempt_count < MAX_CONNECT_ATTEMPTS;
            let reason = match open_once(&mut self.manager, false).await {
                HandshakeOutcome::Accepted(_) => return Ok(()),
                HandshakeOutcome::Declined(message) => message.into(),
                HandshakeOutcome::Malformed => "the handshake response is unreadable".into(),
                HandshakeOutcome::Failed(error) => {
                    may_retry &= error.kind != StartupErrorKind::InitializationTimeout;
                    error.to_reason()
                }
            };
            self.close().await;
            if !may_retry {
                return Err(reason);
            }
            tokio::time::sleep(RECONNECT_DELAY).await;
        }
    }

    /// Calls a tool on the open session, and returns the index of the call's last exchange.
    pub async fn call_tool(&mut self, request: &CallRequest<'_>) -> usize {
        self.target.wait_for_call_slot().await;

        let mut params = json!({"name": request.tool.name, "arguments": request.arguments});
        if request.requests_progress {
            self.progress_token_count += 1;
            params["_meta"][meta::PROGRESS_TOKEN] = self.progress_token_count.into();
        }
        let label = if request.is_valid {
            Label::CallWithAllArguments
        } else {
            Label::CallWithWrongType
        };

        let session = self.get_session();
        let default_timeout = std::mem::replace(&mut session.timeout, request.timeout);
        let exchange = request_with_input_rounds(session, label, "tools/call", params).await;
        session.timeout = default_timeout;
        exchange
    }

    /// Call it after each call of a long series. Returns whether further calls of the tool could
    /// exhaust the machine.
    pub fn exceeds_usage_limit(&mut self, tool_name: &str) -> bool {
        self.usage_guard
            .get_or_init(|| UsageGuard::new(&mut self.manager));
        let guard = self.usage_guard.get_mut().and_then(Option::as_mut);
        guard.is_some_and(|guard| guard.record_call(tool_name))
    }

    /// Captures the state of the directories in which `tool` may write. Call it immediately before
    /// the tool.
    pub fn start_file_watch(&mut self, tool: &CallableTool) {
        let start_time = Instant::now();
        self.file_watcher.begin_call(self.target.cell, tool);
        self.file_watch_duration += start_time.elapsed();
    }

    /// Returns the files that the last call wrote. It may repeat the call, and may replace the
    /// session if that repetition fails.
    pub async fn finish_file_watch(
        &mut self,
        tool: &CallableTool,
        arguments: &Value,
    ) -> Vec<WrittenFile> {
        let start_time = Instant::now();
        let watcher = &mut self.file_watcher;
        Box::pin(watcher.end_call(&mut self.manager, tool, arguments)).await;
        self.file_watch_duration += start_time.elapsed();

        let session = self.manager.get_current_session();
        let watched_call = session.and_then(|session| session.transcript.watched_calls.pop());
        watched_call.map_or_default(|call| call.written_files)
    }

    /// Sends a control request. If it fails, `exchange` gets that failure, which detects a server
    /// that exits after its response.
    pub async fn send_control_after(&mut self, exchange: usize) {
        send_control_request_after(self.get_session(), exchange).await;
    }

    /// Records the messages that follow the last response.
    pub async fn receive_late_messages(&mut self) {
        self.get_session().receive_late_messages().await;
    }

    /// Returns the traffic since the last [`Self::take_transcript`], if a session is open.
    pub fn get_transcript(&mut self) -> Option<&Transcript> {
        Some(&self.manager.get_current_session()?.transcript)
    }

    /// Removes and returns the recorded traffic. It closes the session if that has failed.
    pub async fn take_transcript(&mut self) -> Transcript {
        if !self.is_live() {
            return self.close().await;
        }
        let session = self.get_session();
        session.finish_http_streams().await;
        session.take_transcript()
    }

    /// Discards the recorded traffic of the open session.
    pub fn discard_transcript(&mut self) {
        self.get_session().take_transcript();
    }

    /// Closes the session, and returns its remaining traffic.
    pub async fn close(&mut self) -> Transcript {
        let was_open = self.manager.get_current_session().is_some();
        self.manager.close().await;

        let last_transcript = self.target.cell.transcripts.take().pop();
        match last_transcript {
            Some(transcript) if was_open => transcript,
            _ => Transcript::default(),
        }
    }

    fn get_session(&mut self) -> &mut Session {
        let session = self.manager.get_current_session();
        session.expect("the caller has opened a session")
    }
}
