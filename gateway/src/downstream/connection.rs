//! One connection to a server, on any transport: opening it, sending messages, and closing it.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, Weak};
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use http::{HeaderMap, Method};
use mcproof_wire::jsonrpc::frame;
use mcproof_wire::protocol::headers;
use mcproof_wire::support::background;
use mcproof_wire::support::memory_budget::MemoryBudget;
use mcproof_wire::transport::client::{ClientTransport, Endpoint, EventReceiver, StreamId};
use mcproof_wire::transport::server::Peer;
use mcproof_wire::{RawJson, RawObject, Reply, Revision, Transport, lock};
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, timeout};

use super::connection_state::{CallRef, ConnectionEnd, ConnectionState, ExchangeEvent, StreamRole};
use super::context::ServerContext;
use super::handshake::HandshakeResult;
use super::roots_state::RootsTracker;
use super::server_request::{RequestOrigin, ServerRequest};
use super::state_loss::{StateLoss, StateLossCell};
use crate::log;
use crate::request_context::CallerId;
use crate::server_error::{CloseReason, RequestFailure, ServerError};

/// How long a process has to exit after its stdin is closed, and how long deleting an HTTP session
/// may take.
pub const CLOSE_GRACE_PERIOD: Duration = Duration::from_millis(500);
/// The maximum number of bytes queued for a server's stdin. Above it, nothing more is sent until
/// the server reads.
const MAX_QUEUED_BYTES: usize = 128 << 20;
/// With this many HTTP requests open, nothing more is sent until one ends.
const MAX_OPEN_STREAMS: usize = 2048;
/// How many rejected server requests are logged for one connection.
const MAX_LOGGED_REJECTIONS: usize = 100;

/// Limits the partly received messages of all servers together.
static INBOUND_MEMORY_BUDGET: LazyLock<MemoryBudget> =
    LazyLock::new(|| MemoryBudget::new(256 << 20));

/// The session that a [`Connection`] belongs to.
pub(super) trait ConnectionOwner: Send + Sync {
    /// Returns the legacy client that is the session's only caller, if there is one.
    fn get_client(&self) -> Option<Arc<Peer>>;

    /// Returns the last `roots/list` result of the session's stateless client.
    fn get_client_roots(&self) -> Option<RawJson>;

    /// Handles a notification that belongs to no request.
    fn handle_notification(&self, method: &str, params: RawObject);
}

pub struct Connection {
    pub transport: Transport,
    pub roots: RootsTracker,
    pub(super) server: Arc<ServerContext>,
    pub(super) io: ClientTransport,
    pub(super) handshake: OnceLock<Arc<HandshakeResult>>,
    pub(super) opened_at: Instant,
    pub(super) state_loss: StateLossCell,
    /// `None` for a connection that only tests which transport a URL uses.
    owner: Option<Weak<dyn ConnectionOwner>>,
    state: Mutex<ConnectionState>,
    rejection_count: AtomicUsize,
    is_closed: watch::Sender<bool>,
}

impl Connection {
    /// Starts the process or opens the event stream, and sends nothing. The caller must read the
    /// returned events.
    pub(super) fn open(
        server: &Arc<ServerContext>,
        endpoint: &Endpoint,
        owner: Option<Weak<dyn ConnectionOwner>>,
    ) -> io::Result<(Arc<Self>, EventReceiver)> {
        let (io, events) = ClientTransport::open_with_budget(endpoint, &INBOUND_MEMORY_BUDGET)?;
        server.metrics.open_connections.inc();
        if let ClientTransport::Stdio(stdio) = &io
            && server.shared.logs_server_stderr
        {
            let server_name = server.name.clone();
            stdio
                .child()
                .on_stderr_line(move |line| log::log_server_stderr(&server_name, line));
        }

        let connection = Arc::new(Self {
            transport: endpoint.get_transport(),
            roots: RootsTracker::default(),
            server: server.clone(),
            io,
            handshake: OnceLock::new(),
            opened_at: Instant::now(),
            state_loss: StateLossCell::default(),
            owner,
            state: Mutex::default(),
            rejection_count: AtomicUsize::new(0),
            is_closed: watch::Sender::new(false),
        });
        Ok((connection, events))
    }

    pub(super) fn lock_state(&self) -> MutexGuard<'_, ConnectionState> {
        lock(&self.state)
    }

    pub(super) fn get_owner(&self) -> Option<Arc<dyn ConnectionOwner>> {
        self.owner.as_ref()?.upgrade()
    }

    /// Returns the legacy client that is the only user of this connection to a legacy server, if
    /// there is one.
    pub(super) fn get_client(&self) -> Option<Arc<Peer>> {
        if self.is_modern() {
            return None;
        }
        self.get_owner()?.get_client()
    }

    pub fn handshake(&self) -> &Arc<HandshakeResult> {
        self.handshake
            .get()
            .expect("a connection is returned to callers only after its handshake")
    }

    pub fn get_revision(&self) -> Revision {
        self.handshake().revision
    }

    /// Returns false until the handshake has finished.
    pub fn is_modern(&self) -> bool {
        self.handshake
            .get()
            .is_some_and(|handshake| handshake.revision.is_modern())
    }

    pub fn is_open(&self) -> bool {
        self.lock_state().ended.is_none()
    }

    pub(super) fn has_served_calls(&self) -> bool {
        self.lock_state().first_caller.is_some()
    }

    pub(super) fn has_http_session(&self) -> bool {
        self.io.as_http().is_some_and(|http| {
            http.build_request(Method::GET)
                .headers
                .contains_key(headers::SESSION_ID)
        })
    }

    /// Returns whether the server can associate state with this connection.
    pub(super) fn can_hold_state(&self) -> bool {
        !self.is_modern()
            && (self.transport != Transport::StreamableHttp || self.has_http_session())
    }

    /// Returns whether the server can send a notification outside any request.
    pub(super) fn can_receive_notifications(&self) -> bool {
        self.transport != Transport::StreamableHttp
            || self
                .lock_state()
                .streams
                .values()
                .any(|role| matches!(role, StreamRole::Standalone { .. }))
    }

    /// Fails while the server has too much unread input.
    pub(super) fn check_backpressure(&self) -> Result<(), ServerError> {
        match &self.io {
            ClientTransport::Stdio(stdio) if stdio.queued_bytes() > MAX_QUEUED_BYTES => {
                Err(ServerError::InputQueueFull {
                    max_bytes: MAX_QUEUED_BYTES,
                })
            }
            ClientTransport::Http(http) if http.count_open_streams() >= MAX_OPEN_STREAMS => {
                Err(ServerError::TooManyOpenStreams {
                    count: MAX_OPEN_STREAMS,
                })
            }
            _ => Ok(()),
        }
    }

    /// Sends a notification or a response. Under backpressure, the message is dropped.
    pub(super) fn send_message(&self, message: Bytes) {
        if self.check_backpressure().is_ok() {
            self.io.send(message, HeaderMap::new());
        }
    }

    pub fn send_notification(&self, method: &str, params: Option<&RawJson>) {
        self.send_message(frame::encode_notification(method, params));
    }

    /// Calls `send`, and waits until a later HTTP request can no longer reach the server before
    /// that message.
    pub(super) async fn send_and_wait_for_delivery(
        &self,
        send: impl FnOnce(&ClientTransport) -> StreamId,
    ) {
        let (delivery_sender, delivery_receiver) = oneshot::channel();
        {
            let mut state = self.lock_state();
            let stream = send(&self.io);
            if stream == StreamId::MAIN {
                return;
            }
            state
                .streams
                .insert(stream, StreamRole::Delivery(delivery_sender));
        }
        let _ = delivery_receiver.await;
    }

    /// Leaves the stream of a finished request open until the server ends it, so that its socket
    /// can be reused.
    ///
    /// A server that never ends such streams would reach [`MAX_OPEN_STREAMS`], so the oldest ones
    /// are aborted.
    pub(super) fn detach_stream(&self, stream: StreamId) {
        let mut state = self.lock_state();
        state.detached_streams.push_back(stream);
        if state.detached_streams.len() <= MAX_OPEN_STREAMS / 2 {
            return;
        }

        let oldest_stream = state.detached_streams.pop_front();
        if let (Some(http), Some(oldest_stream)) = (self.io.as_http(), oldest_stream) {
            http.abort_stream(oldest_stream);
            state.streams.remove(&oldest_stream);
        }
    }

    pub(super) fn log_rejection(&self, method: &str, reason: &str) {
        let logged_count = self.rejection_count.fetch_add(1, Ordering::Relaxed);
        if logged_count < MAX_LOGGED_REJECTIONS {
            tracing::warn!(server = self.server.name, "refused its {method}: {reason}");
        }
    }

    /// Makes new requests fail with `cause`, and returns whether the connection was open. Requests
    /// in flight stay pending, because each may still get a response or a more precise error.
    pub(super) fn mark_ended(&self, cause: &ServerError) -> bool {
        let mut state = self.lock_state();
        if state.ended.is_some() {
            return false;
        }
        state.ended = Some(ConnectionEnd {
            time: Instant::now(),
            cause: cause.clone(),
        });

        let is_process = self.transport == Transport::Stdio;
        let _ = self.state_loss.set(if is_process {
            StateLoss::ProcessExited
        } else {
            StateLoss::HttpSessionEnded
        });
        self.server.metrics.open_connections.dec();
        self.is_closed.send_replace(true);
        true
    }

    pub(super) async fn wait_until_closed(&self) {
        let _ = self
            .is_closed
            .subscribe()
            .wait_for(|is_closed| *is_closed)
            .await;
    }

    /// Fails the requests in flight with `cause`, and ends the process or the HTTP session.
    /// Idempotent.
    pub(super) async fn close(&self, cause: ServerError) {
        let was_open = self.mark_ended(&cause);
        self.fail_open_requests(&cause);

        if let Some(http) = self.io.as_http()
            && was_open
            && self.has_http_session()
        {
            let deletion = self.send_and_wait_for_delivery(|_| {
                http.start_request(http.build_request(Method::DELETE))
            });
            let _ = timeout(CLOSE_GRACE_PERIOD, deletion).await;
        }
        self.io.close(CLOSE_GRACE_PERIOD).await;
        self.lock_state().streams.clear();
    }

    fn fail_open_requests(&self, cause: &ServerError) {
        let mut state = self.lock_state();
        for pending in state.pending_requests.values_mut() {
            pending.push_event(ExchangeEvent::Failed(RequestFailure::MayHaveRun(
                cause.clone(),
            )));
        }
        for forwarding_task in state.server_requests.drain().filter_map(|(_, task)| task) {
            forwarding_task.abort();
        }
    }

    pub(super) fn close_in_background(self: &Arc<Self>, reason: CloseReason) {
        self.lock_state().was_healthy = true;
        let _ = self.state_loss.set(StateLoss::ClosedByGateway(reason));
        if tokio::runtime::Handle::try_current().is_err() {
            return;
        }

        let connection = self.clone();
        let mut closing =
            Box::pin(async move { connection.close(ServerError::ClosedByGateway(reason)).await });
        // Poll once here, so that the connection is marked as ended before this function returns.
        let is_finished = (&mut closing).now_or_never().is_some();
        if !is_finished {
            background::spawn(closing);
        }
    }
}

impl RequestOrigin for Connection {
    fn is_request_open(&self, id: &RawJson) -> bool {
        self.lock_state()
            .server_requests
            .contains_key(&frame::normalize_id(id))
    }

    fn send_response(&self, id: &RawJson, reply: &Reply) {
        let was_open = self
            .lock_state()
            .server_requests
            .remove(&frame::normalize_id(id))
            .is_some();
        if was_open {
            self.send_message(frame::encode_response(Some(id), reply));
        }
    }

    fn reassign_request(&self, request: &ServerRequest, caller_id: &CallerId) -> bool {
        let mut state = self.lock_state();
        let is_eligible = |call: &CallRef<'_>| {
            call.request.can_deliver(request) && call.caller.to_caller_id() == *caller_id
        };
        let call_id = state
            .iter_calls()
            .filter(is_eligible)
            .min_by_key(CallRef::get_rank)
            .map(|call| call.id);

        let Some(pending) = call_id.and_then(|id| state.pending_requests.get_mut(&id)) else {
            return false;
        };
        pending.push_event(ExchangeEvent::InputRequested(request.duplicate()));
        true
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.mark_ended(&ServerError::ClosedByGateway(CloseReason::Unused));
    }
}
