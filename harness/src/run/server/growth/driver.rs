//! Runs batches of a workload on the server, and reads its resource usage after each batch.

use std::time::Duration;

use http::Method;
use mcproof_wire::Transport;
use mcproof_wire::protocol::headers;
use serde_json::Value;
use tokio::time::Instant;

use super::workload::{Workload, WorkloadKind};
use crate::run::server::connection::{ConnectionManager, open_once};
use crate::run::server::context::{CellContext, is_access_error};
use crate::run::server::fuzzing::FuzzTarget;
use crate::run::server::session::{ClientProfile, OutgoingMessage, Session};
use crate::run::server::usage::{ProcessTree, UnreadableError};
use crate::run::server::usage::{Resource, Usage};
use crate::transcript::{HandshakeOutcome, Label, Reason};

/// A batch ends after this time, so that usage is also read often when requests are slow.
const MAX_BATCH_DURATION: Duration = Duration::from_millis(20);

/// Why a workload cannot be repeated any further.
#[derive(Debug, thiserror::Error)]
pub enum DriverError {
    #[error(transparent)]
    Unreadable(#[from] UnreadableError),
    /// No workload can continue.
    #[error("{0}")]
    Stopped(Reason),
    /// Other workloads may continue.
    #[error("{0}")]
    WorkloadFailed(Reason),
    #[error("the server's usage grew by {}, which is the limit", .0.format_amount(.0.get_growth_limit() as f64))]
    LimitReached(Resource),
}

/// A workload, and how much of it has been sent.
pub struct WorkloadProgress {
    pub workload: Workload,
    pub iteration_count: u64,
    pub request_bytes: u64,
}

pub struct Driver<'a> {
    target: &'a FuzzTarget<'a>,
    pub connection: ConnectionManager<'a>,
    pub handshake_result: Value,
    tree: ProcessTree,
    /// The usage of `tree` before the first workload.
    baseline: Usage,
    /// The latest usage of `tree`.
    pub usage: Usage,
    request_timeout: Duration,
}

impl<'a> Driver<'a> {
    /// Connects to the server, and finds its processes.
    pub async fn open(
        target: &'a FuzzTarget<'a>,
        request_timeout: Duration,
    ) -> Result<Self, DriverError> {
        let cell = target.cell;
        let mut connection = ConnectionManager::new(cell, ClientProfile::NoCapabilities);
        if let Some(reason) = cell.get_stop_reason() {
            return Err(DriverError::Stopped(reason));
        }
        let HandshakeOutcome::Accepted(handshake_result) = open_once(&mut connection, false).await
        else {
            connection.discard_connection().await;
            return Err(DriverError::Stopped("a new connection failed".into()));
        };

        let measurement = ProcessTree::from_connection(&mut connection)
            .and_then(|mut tree| Ok((tree.read_usage()?, tree)));
        match measurement {
            Ok((usage, tree)) => Ok(Self {
                target,
                connection,
                handshake_result,
                tree,
                baseline: usage,
                usage,
                request_timeout,
            }),
            Err(error) => {
                connection.discard_connection().await;
                Err(error.into())
            }
        }
    }

    /// Replaces the connection, which restarts a stdio server. An HTTP server keeps its baseline.
    pub async fn reconnect(&mut self) -> Result<(), DriverError> {
        let cell = self.connection.cell;
        let baseline = self.baseline;
        self.connection.discard_connection().await;
        cell.record_restart();

        *self = Self::open(self.target, self.request_timeout).await?;
        if !self.can_restart_server() {
            self.baseline = baseline;
        }
        Ok(())
    }

    pub fn can_restart_server(&self) -> bool {
        self.connection.cell.run.transport == Transport::Stdio
    }

    /// Returns how far the usage is above the baseline.
    pub fn get_total_growth(&self) -> Usage {
        self.usage.compute_increase(self.baseline)
    }

    /// Returns whether any resource has grown by half of its limit.
    pub fn is_near_limit(&self) -> bool {
        let growth = self.get_total_growth();
        let mut resources = Resource::ALL.into_iter();
        resources.any(|resource| growth[resource] >= resource.get_growth_limit() / 2)
    }

    pub fn get_memory_allowance(&self) -> Option<u64> {
        let runtime = self.tree.get_runtime();
        runtime.get_memory_allowance(self.baseline[Resource::Memory])
    }

    pub fn update_usage(&mut self) -> Result<(), DriverError> {
        self.usage = self.tree.read_usage()?;
        Ok(())
    }

    /// Runs up to `max_iterations` of a workload, one at a time, and then updates `usage`.
    pub async fn run_batch(
        &mut self,
        progress: &mut WorkloadProgress,
        max_iterations: u64,
    ) -> Result<(), DriverError> {
        let cell = self.connection.cell;
        let growth = self.get_total_growth();
        let is_at_limit = |resource: &Resource| growth[*resource] >= resource.get_growth_limit();
        if let Some(resource) = Resource::ALL.into_iter().find(is_at_limit) {
            return Err(DriverError::LimitReached(resource));
        }
        if let Some(reason) = cell.get_stop_reason() {
            return Err(DriverError::Stopped(reason));
        }

        let deadline = Instant::now() + MAX_BATCH_DURATION;
        for _ in 0..max_iterations {
            self.target.wait_for_call_slot().await;
            let result = if progress.workload.kind.is_session() {
                self.run_session(progress).await
            } else {
                self.run_request(progress).await
            };
            result.map_err(DriverError::WorkloadFailed)?;

            progress.iteration_count += 1;
            if Instant::now() >= deadline {
                break;
            }
        }
        self.update_usage()
    }

    /// Returns whether the connection can still be used.
    pub fn is_connected(&mut self) -> bool {
        let session = self.connection.get_current_session();
        session.is_some_and(|session| session.failure.is_none())
    }

    async fn run_request(&mut self, progress: &mut WorkloadProgress) -> Result<(), Reason> {
        let cell = self.connection.cell;
        let session = self.connection.get_current_session();
        let session = session.ok_or("the connection is closed")?;

        session.timeout = self.request_timeout;
        session.take_transcript();
        send_request(cell, session, progress).await
    }

    /// Opens a second session, uses it as a host would, and ends it.
    async fn run_session(&self, progress: &mut WorkloadProgress) -> Result<(), Reason> {
        let cell = self.connection.cell;
        let run = cell.run;
        let profile = ClientProfile::NoCapabilities;
        let timeout = run.settings.timeout;
        let mut session =
            Session::open_with_memory(&run.memory, &run.endpoint, cell.revision, profile, timeout)
                .map_err(|error| Reason::from(error.to_string()))?;
        session.target = Some(run.target.clone());

        let mut result = Err("a second session was refused".into());
        if let HandshakeOutcome::Accepted(_) = session.perform_handshake(timeout).await {
            if run.transport == Transport::StreamableHttp {
                session.send(OutgoingMessage::http(Label::GetStream, Method::GET, None));
            }
            result = send_request(cell, &mut session, progress).await;
        }

        let needs_deletion = session.sender.get_header(&headers::SESSION_ID).is_some();
        let transcript = session.close(false).await;
        let is_deleted = transcript.exchanges.iter().any(|exchange| {
            let is_accepted = matches!(exchange.get_http_status(), Some(200..300));
            exchange.label == Label::DeleteSession && is_accepted
        });
        if needs_deletion && !is_deleted {
            // Such a session may rightly live until a timeout.
            return Err("the server did not accept the DELETE that ends a session".into());
        }
        result
    }
}

/// Sends the next request of a workload, if the run's call policy allows it. An error response is
/// not a failure, unless it is about authentication or a quota.
async fn send_request(
    cell: &CellContext<'_>,
    session: &mut Session,
    progress: &mut WorkloadProgress,
) -> Result<(), Reason> {
    let workload = &progress.workload;
    let params = workload.build_params(progress.iteration_count, &cell.file_guard);
    let tool_name = match workload.method {
        "tools/call" => params["name"].as_str().map(String::from),
        _ => None,
    };

    let policy = &cell.run.call_policy;
    if let Some(tool_name) = &tool_name {
        let mut limit = policy.find_valid_call_limit(tool_name);
        if workload.kind == WorkloadKind::InvalidCall {
            limit = limit.or_else(|| policy.find_invalid_call_limit());
        }
        if let Some(reason) = limit {
            return Err(reason);
        }
    }

    let index = session
        .send_request(Label::RepeatedCall, workload.method, params)
        .await;
    let transcript = &session.transcript;
    let exchange = &transcript.exchanges[index];
    if let Some(reason) = exchange.status.get_reason() {
        return Err(reason.clone());
    }
    progress.request_bytes += transcript.lines[exchange.line_index].text.len() as u64;

    let error = &transcript.get_response(index)["error"];
    if is_access_error(error, transcript.get_result(index)) {
        if let Some(tool_name) = &tool_name {
            policy.record_valid_call(tool_name, true, false);
        }
        return Err("it returned an authentication or quota error".into());
    }
    Ok(())
}
