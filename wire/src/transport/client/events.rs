//! The events that a client transport reports, and the bounded channel that carries them.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use tokio::sync::mpsc;

use crate::http::sse;
use crate::support::memory_budget::MemoryBudget;

/// A transport stops reading from its server while this many events are queued.
const MAX_QUEUED_EVENTS: usize = 256;
/// The approximate limit on the total size of the queued events.
const MAX_QUEUED_BYTES: usize = 4 << 20;

/// Identifies one HTTP request and its response, or [`StreamId::MAIN`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StreamId(pub(super) u64);

impl StreamId {
    /// The server's stdout, or the event stream of HTTP+SSE. When it ends, the transport is
    /// unusable.
    pub const MAIN: Self = Self(0);
}

#[derive(Debug)]
pub enum StreamEvent {
    /// The status and headers of an HTTP response have arrived.
    Head {
        status: StatusCode,
        headers: HeaderMap,
    },
    /// A line of stdout, or a whole HTTP body that is not an event stream.
    Body(Bytes),
    Sse(sse::Event),
    /// The stream ended inside a line or an event. Clients drop these bytes.
    Unfinished(Bytes),
    /// The last event of every stream that was not aborted.
    End {
        error: Option<io::Error>,
        /// Present if the server's events had ids, so that the stream can be resumed.
        resume: Option<ResumePoint>,
    },
}

/// The last event of an interrupted event stream, and the reconnection delay that the server asked
/// for.
#[derive(Clone, Debug)]
pub struct ResumePoint {
    pub last_event_id: String,
    pub retry: Option<Duration>,
}

pub type EventReceiver = mpsc::Receiver<(StreamId, StreamEvent)>;

pub(super) struct EventSender {
    channel: mpsc::Sender<(StreamId, StreamEvent)>,
    /// The memory limit for messages that have been only partly received.
    pub budget: MemoryBudget,
}

impl EventSender {
    pub fn new(budget: MemoryBudget) -> (Self, EventReceiver) {
        let (channel, receiver) = mpsc::channel(MAX_QUEUED_EVENTS);
        (Self { channel, budget }, receiver)
    }

    /// Waits for capacity, and queues `event`. Returns false if the receiver has been dropped.
    pub async fn send(&self, stream: StreamId, event: StreamEvent) -> bool {
        let event_bytes = match &event {
            StreamEvent::Body(bytes) | StreamEvent::Unfinished(bytes) => bytes.len(),
            StreamEvent::Sse(event) => event.get_size(),
            StreamEvent::Head { .. } | StreamEvent::End { .. } => 0,
        };

        // This many events of the same size would fill `MAX_QUEUED_BYTES`.
        let max_events_ahead = MAX_QUEUED_BYTES / event_bytes.max(1);
        if max_events_ahead >= MAX_QUEUED_EVENTS {
            return self.channel.send((stream, event)).await.is_ok();
        }

        // Reserving all other slots waits until at most `max_events_ahead` events are queued.
        let Ok(mut permits) = self
            .channel
            .reserve_many(MAX_QUEUED_EVENTS - max_events_ahead)
            .await
        else {
            return false;
        };
        let Some(permit) = permits.next() else {
            return false;
        };
        permit.send((stream, event));
        true
    }
}
