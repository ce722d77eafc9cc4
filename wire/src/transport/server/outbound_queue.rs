//! The queue of messages for one client, and the limits that apply when the client does not read
//! them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use tokio::sync::{Notify, mpsc};

use crate::jsonrpc::frame;
use crate::support::memory_budget::{MemoryBudget, Reservation};
use crate::{RawJson, Reply, RpcError};

/// The limit on queued notifications and requests for one stream. Further ones are dropped.
const MAX_BACKLOG_BYTES: usize = 16 << 20;
/// The server stops reading from a client while this many bytes of responses are queued for it.
const READ_PAUSE_THRESHOLD_BYTES: usize = 64 << 20;
/// The limit on queued messages for all clients together.
static OUTBOUND_BUDGET: LazyLock<MemoryBudget> =
    LazyLock::new(|| MemoryBudget::new_static(128 << 20));
/// A client with at most this many queued bytes still receives messages when [`OUTBOUND_BUDGET`] is
/// exhausted.
const SMALL_BACKLOG_BYTES: usize = 64 << 10;
/// The size of the largest result that is never replaced by an error, since replacing it would save
/// no memory.
const SMALL_RESULT_BYTES: usize = 4 << 10;
/// Added to the size of each message, so that many tiny messages also count.
const MESSAGE_OVERHEAD_BYTES: usize = 128;

/// A queued message for the client.
#[derive(Debug)]
pub struct OutboundMessage {
    pub bytes: Bytes,
    pub is_response: bool,
    /// The JSON-RPC error code of a response, which determines the HTTP status.
    pub error_code: Option<i64>,
    _reservation: QueueReservation,
}

/// Counts a message in its client's [`Backlog`] and in [`OUTBOUND_BUDGET`], until it is dropped.
#[derive(Debug)]
struct QueueReservation {
    is_response: bool,
    backlog: Arc<Backlog>,
    reservation: Reservation,
}

impl Drop for QueueReservation {
    fn drop(&mut self) {
        let counter = self.backlog.get_counter(self.is_response);
        let previous_bytes = counter.fetch_sub(self.reservation.bytes(), Ordering::Relaxed);
        if previous_bytes >= READ_PAUSE_THRESHOLD_BYTES {
            self.backlog.drain_signal.notify_one();
        }
    }
}

/// The size of the messages that are queued for one client.
#[derive(Debug, Default)]
struct Backlog {
    response_bytes: AtomicUsize,
    other_bytes: AtomicUsize,
    drain_signal: Notify,
}

impl Backlog {
    fn get_counter(&self, is_response: bool) -> &AtomicUsize {
        if is_response {
            &self.response_bytes
        } else {
            &self.other_bytes
        }
    }

    fn get_total_bytes(&self) -> usize {
        self.response_bytes.load(Ordering::Relaxed) + self.other_bytes.load(Ordering::Relaxed)
    }
}

/// Sends messages to one destination: stdout, an event stream, or the response to one POST.
#[derive(Clone, Debug)]
pub struct OutboundSender {
    queue: mpsc::UnboundedSender<OutboundMessage>,
    backlog: Arc<Backlog>,
}

impl OutboundSender {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<OutboundMessage>) {
        Self::with_backlog(Arc::default())
    }

    fn with_backlog(backlog: Arc<Backlog>) -> (Self, mpsc::UnboundedReceiver<OutboundMessage>) {
        let (queue, receiver) = mpsc::unbounded_channel();
        (Self { queue, backlog }, receiver)
    }

    /// Creates a second queue whose messages count in this queue's backlog.
    pub(super) fn create_child_queue(&self) -> (Self, mpsc::UnboundedReceiver<OutboundMessage>) {
        Self::with_backlog(self.backlog.clone())
    }

    pub(super) fn is_closed(&self) -> bool {
        self.queue.is_closed()
    }

    /// Queues a request or a notification. Returns false if the client has disconnected or its
    /// backlog is full.
    pub fn send(&self, bytes: Bytes) -> bool {
        if self.backlog.other_bytes.load(Ordering::Relaxed) >= MAX_BACKLOG_BYTES {
            return false;
        }
        if !OUTBOUND_BUDGET.has_capacity(bytes.len())
            && self.backlog.get_total_bytes() + bytes.len() > SMALL_BACKLOG_BYTES
        {
            return false;
        }
        self.enqueue(bytes, false, None)
    }

    /// Queues a response, which is never dropped. If the budget is exhausted, an error may replace
    /// a large result.
    pub(super) fn send_response(&self, id: Option<&RawJson>, reply: &Reply) {
        let length = reply
            .as_ref()
            .unwrap_or_else(|error| &error.0)
            .as_bytes()
            .len();
        let must_drop_result = length > SMALL_RESULT_BYTES
            && !OUTBOUND_BUDGET.has_capacity(length)
            && self.backlog.get_total_bytes() > SMALL_BACKLOG_BYTES;
        if must_drop_result {
            let message = format!(
                "The request has run, but its result was dropped: over {} MiB wait for clients to \
                 read them",
                OUTBOUND_BUDGET.get_limit_mebibytes()
            );
            return self.send_response(id, &Err(RpcError::internal(message)));
        }

        let error_code = reply.as_ref().err().and_then(RpcError::code);
        self.enqueue(frame::encode_response(id, reply), true, error_code);
    }

    /// Queues a message without checking any limit. Returns false if the client has disconnected.
    pub(super) fn enqueue(&self, bytes: Bytes, is_response: bool, error_code: Option<i64>) -> bool {
        let reservation = OUTBOUND_BUDGET.reserve_unchecked(bytes.len() + MESSAGE_OVERHEAD_BYTES);
        self.backlog
            .get_counter(is_response)
            .fetch_add(reservation.bytes(), Ordering::Relaxed);

        let reservation = QueueReservation {
            is_response,
            backlog: self.backlog.clone(),
            reservation,
        };
        self.forward_message(OutboundMessage {
            bytes,
            is_response,
            error_code,
            _reservation: reservation,
        })
    }

    pub(super) fn forward_message(&self, message: OutboundMessage) -> bool {
        self.queue.send(message).is_ok()
    }

    /// Waits until less than [`READ_PAUSE_THRESHOLD_BYTES`] of responses are queued. Only one task
    /// may wait at a time.
    pub(super) async fn wait_for_capacity(&self) {
        while self.backlog.response_bytes.load(Ordering::Relaxed) >= READ_PAUSE_THRESHOLD_BYTES {
            self.backlog.drain_signal.notified().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::code;

    /// This is a single test because all tests of the process would share the budget.
    #[test]
    fn notifications_and_then_results_are_dropped_only_for_a_non_reading_client() {
        let (outbound, mut queue) = OutboundSender::new();
        let quarter_backlog = Bytes::from(vec![b' '; MAX_BACKLOG_BYTES / 4]);
        assert_eq!(
            [(); 5].map(|()| outbound.send(quarter_backlog.clone())),
            [true, true, true, true, false]
        );
        let result = Ok(RawJson::from_value(&"x".repeat(2 * SMALL_RESULT_BYTES)));
        outbound.send_response(Some(&RawJson::from_value(&1)), &result);
        assert!(outbound.wait_for_capacity().now_or_never().is_some());

        for _ in 0..28 {
            assert!(outbound.enqueue(quarter_backlog.clone(), true, None));
        }
        outbound.send_response(Some(&RawJson::from_value(&2)), &result);
        let mut paused = Box::pin(outbound.wait_for_capacity());
        assert!(paused.as_mut().now_or_never().is_none());

        let (other, mut other_queue) = OutboundSender::new();
        assert!(other.send(Bytes::from_static(b"{}")) && !other.send(quarter_backlog.clone()));
        other.send_response(Some(&RawJson::from_value(&1)), &result);
        assert_eq!(
            [(); 2].map(|()| other_queue.try_recv().unwrap().error_code),
            [None, None]
        );

        let responses =
            std::iter::from_fn(|| queue.try_recv().ok()).filter(|message| message.is_response);
        let codes: Vec<_> = responses.map(|message| message.error_code).collect();
        assert_eq!(
            (codes.len(), codes[0], codes[29]),
            (30, None, Some(code::INTERNAL_ERROR))
        );
        assert!(paused.now_or_never().is_some() && outbound.send(quarter_backlog));
    }
}
