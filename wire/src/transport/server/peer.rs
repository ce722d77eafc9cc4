//! The server's state for one client: its handshake, its requests in flight, and the server's
//! pending requests to it.

use std::collections::HashMap;
use std::mem::DropGuard;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use tokio::sync::{Notify, oneshot};
use tokio::task::AbortHandle;

use super::outbound_queue::OutboundSender;
use crate::jsonrpc::frame::{self, normalize_id};
use crate::support::background;
use crate::support::memory_budget::{MemoryBudget, Reservation};
use crate::{RawJson, RawObject, Reply, Revision, RpcError, code, lock};

/// How many requests one client may have in flight.
const MAX_IN_FLIGHT: usize = 10_000;
/// The limit on the requests in flight of all clients together.
static IN_FLIGHT_BUDGET: LazyLock<MemoryBudget> =
    LazyLock::new(|| MemoryBudget::new_static(128 << 20));
/// The estimated memory of a request in flight, in addition to its frame.
const REQUEST_OVERHEAD_BYTES: usize = 4 << 10;
/// When [`IN_FLIGHT_BUDGET`] is exhausted, each client may still have this many small requests in
/// flight.
const GUARANTEED_REQUEST_COUNT: usize = 4;
/// The maximum frame size of a small request.
pub(super) const SMALL_REQUEST_BYTES: usize = 8 << 10;

/// The values that `initialize` negotiated.
#[derive(Debug)]
pub struct Handshake {
    pub revision: Revision,
    pub capabilities: RawJson,
    pub client_info: RawJson,
    pub(super) _reservation: Option<Reservation>,
}

/// The authenticated identity of a client. An HTTP server reads it from the extensions of each
/// request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Principal(pub Option<Arc<str>>);

/// A stdio connection, an HTTP session, or a single stateless HTTP request.
#[derive(Debug, Default)]
pub struct Peer {
    id: OnceLock<u64>,
    principal: Principal,
    pub(super) handshake: OnceLock<Handshake>,
    log_threshold: Mutex<Option<usize>>,
    in_flight_requests: Mutex<HashMap<RawJson, AbortHandle>>,
    pending_server_requests: Mutex<HashMap<RawJson, oneshot::Sender<Reply>>>,
    last_request_id: AtomicU64,
    /// The stream for messages that belong to no request, while the client has one open.
    standalone_stream: Mutex<Option<OutboundSender>>,
    initialized: AtomicBool,
    closed: AtomicBool,
    /// Signalled when `standalone_stream`, `initialized` or `closed` changes.
    state_changed: Notify,
}

impl Peer {
    pub fn with_principal(principal: Principal) -> Arc<Self> {
        Arc::new(Self {
            principal,
            ..Self::default()
        })
    }

    /// Returns an id that is unique among all peers of this process, past and future.
    pub fn id(&self) -> u64 {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        *self
            .id
            .get_or_init(|| LAST_ID.fetch_add(1, Ordering::Relaxed) + 1)
    }

    pub fn principal(&self) -> &Principal {
        &self.principal
    }

    pub fn handshake(&self) -> Option<&Handshake> {
        self.handshake.get()
    }

    pub fn log_threshold(&self) -> Option<usize> {
        *lock(&self.log_threshold)
    }

    pub fn set_log_threshold(&self, severity: usize) {
        *lock(&self.log_threshold) = Some(severity);
    }

    pub fn get_standalone_stream(&self) -> Option<OutboundSender> {
        lock(&self.standalone_stream)
            .clone()
            .filter(|outbound| !outbound.is_closed())
    }

    pub(super) fn set_standalone_stream(&self, outbound: OutboundSender) {
        *lock(&self.standalone_stream) = Some(outbound);
        self.state_changed.notify_waiters();
    }

    /// Returns whether the client has completed its handshake with `notifications/initialized`.
    pub fn is_initialized(&self) -> bool {
        self.initialized.load(Ordering::Acquire)
    }

    pub(super) fn set_initialized(&self) {
        self.initialized.store(true, Ordering::Release);
        self.state_changed.notify_waiters();
    }

    /// Waits until the client is initialized and has a stream for messages that belong to no
    /// request.
    pub async fn wait_for_standalone_stream(&self) -> OutboundSender {
        self.wait_until(|| {
            if self.is_initialized() {
                self.get_standalone_stream()
            } else {
                None
            }
        })
        .await
    }

    /// Calls `get_value` after each state change, until it returns `Some`.
    async fn wait_until<T>(&self, get_value: impl Fn() -> Option<T>) -> T {
        loop {
            let changed = self.state_changed.notified();
            match get_value() {
                Some(value) => return value,
                None => changed.await,
            }
        }
    }

    /// Returns whether the client has neither a request in flight nor an open stream.
    pub fn is_idle(&self) -> bool {
        self.get_standalone_stream().is_none() && lock(&self.in_flight_requests).is_empty()
    }

    /// Sends a notification that belongs to no request. It is dropped if the client has no
    /// standalone stream open.
    pub fn send_notification(&self, method: &str, params: Option<&RawJson>) {
        if let Some(outbound) = self.get_standalone_stream() {
            outbound.send(frame::encode_notification(method, params));
        }
    }

    /// Sends a request to the client through `outbound`, and waits for its response. Dropping the
    /// future cancels the request.
    pub async fn send_request(
        &self,
        outbound: &OutboundSender,
        method: &str,
        params: Option<&RawJson>,
    ) -> Reply {
        let build_disconnect_error = || Err(RpcError::internal("The client has gone"));
        let id_number = self.last_request_id.fetch_add(1, Ordering::Relaxed) + 1;
        let id = DropGuard::new(RawJson::from_value(&id_number), |id| {
            self.cancel_server_request(outbound, id)
        });

        let (reply_sender, reply_receiver) = oneshot::channel();
        lock(&self.pending_server_requests).insert(RawJson::clone(&id), reply_sender);
        let is_sent = outbound.send(frame::encode_request(&id, method, params));
        if !is_sent {
            return build_disconnect_error();
        }
        reply_receiver
            .await
            .unwrap_or_else(|_| build_disconnect_error())
    }

    /// Notifies the client that the server's request `id` is cancelled, unless the client has
    /// already responded.
    fn cancel_server_request(&self, outbound: &OutboundSender, id: RawJson) {
        let was_pending = lock(&self.pending_server_requests).remove(&id).is_some();
        if was_pending {
            let params = RawObject::default().with("requestId", id).into();
            outbound.send(frame::encode_notification(
                "notifications/cancelled",
                Some(&params),
            ));
        }
    }

    pub(super) fn handle_response(&self, id: &RawJson, reply: Reply) {
        if let Some(reply_sender) = lock(&self.pending_server_requests).remove(id) {
            let _ = reply_sender.send(reply);
        }
    }

    /// Runs a request in its own task, and sends the reply unless the request is cancelled first.
    /// The task calls `create_future` itself, because a captured future would be stored twice in
    /// the task's state.
    pub(super) fn spawn_request<F>(
        self: &Arc<Self>,
        id: RawJson,
        frame_length: usize,
        outbound: OutboundSender,
        create_future: impl FnOnce() -> F + Send + 'static,
    ) where
        F: Future<Output = Reply> + Send,
    {
        let key = normalize_id(&id);
        let mut in_flight = lock(&self.in_flight_requests);
        if in_flight.len() >= MAX_IN_FLIGHT || in_flight.contains_key(&key) {
            let message =
                format!("The id is in use, or more than {MAX_IN_FLIGHT} requests are in flight");
            return outbound.send_response(
                Some(&id),
                &Err(RpcError::new(code::INVALID_REQUEST, message)),
            );
        }

        let is_guaranteed =
            frame_length <= SMALL_REQUEST_BYTES && in_flight.len() < GUARANTEED_REQUEST_COUNT;
        if !is_guaranteed && !IN_FLIGHT_BUDGET.has_capacity(frame_length) {
            let limit = IN_FLIGHT_BUDGET.get_limit_mebibytes();
            let message = format!(
                "The request was not run: over {limit} MiB of requests are in flight. Try it later"
            );
            return outbound.send_response(Some(&id), &Err(RpcError::internal(message)));
        }

        let reservation = IN_FLIGHT_BUDGET.reserve_unchecked(frame_length + REQUEST_OVERHEAD_BYTES);
        let peer = self.clone();
        let task_key = key.clone();
        let task = background::spawn(async move {
            let reply = create_future().await;
            drop(reservation);

            let is_still_in_flight = lock(&peer.in_flight_requests).remove(&task_key).is_some();
            if is_still_in_flight {
                outbound.send_response(Some(&id), &reply);
            }
        });
        in_flight.insert(key, task);
    }

    /// Aborts the client's request `id`, and returns whether it was in flight.
    pub(super) fn cancel_request(&self, id: &RawJson) -> bool {
        let mut in_flight = lock(&self.in_flight_requests);
        let Some(task) = in_flight.remove(&normalize_id(id)) else {
            return false;
        };
        task.abort();
        true
    }

    /// Resolves when the client will send nothing more.
    pub fn wait_until_closed(self: &Arc<Self>) -> impl Future<Output = ()> + Send + use<> {
        let peer = self.clone();
        async move {
            peer.wait_until(|| peer.closed.load(Ordering::Acquire).then_some(()))
                .await
        }
    }

    /// Records that the client will send nothing more. It may still read the responses to its
    /// requests in flight.
    pub(super) fn close_input(&self) {
        self.closed.store(true, Ordering::Release);
        self.state_changed.notify_waiters();
        lock(&self.pending_server_requests).clear();
        lock(&self.standalone_stream).take();
    }

    /// Records that the client has disconnected, and cancels its requests.
    pub fn close(&self) {
        self.close_input();
        let tasks = std::mem::take(&mut *lock(&self.in_flight_requests));
        for task in tasks.into_values() {
            task.abort();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_exhausted_budget_admits_only_small_requests_of_clients_with_few_in_flight() {
        let busy_peer = Arc::<Peer>::default();
        let idle_peer = Arc::<Peer>::default();
        let try_spawn = |peer: &Arc<Peer>, id: usize, bytes| {
            let (outbound, mut queue) = OutboundSender::new();
            peer.spawn_request(
                RawJson::from_value(&id),
                bytes,
                outbound,
                std::future::pending,
            );
            queue.try_recv().is_err()
        };

        assert_eq!(
            [0, 1, 2].map(|id| try_spawn(&busy_peer, id, 50 << 20)),
            [true, true, false]
        );
        let admitted = (3..MAX_IN_FLIGHT)
            .take_while(|id| try_spawn(&busy_peer, *id, SMALL_REQUEST_BYTES))
            .count();
        assert!((2000..3000).contains(&admitted), "{admitted}");
        assert!(try_spawn(&idle_peer, 0, 100) && !try_spawn(&idle_peer, 1, 1 << 20));
    }
}
