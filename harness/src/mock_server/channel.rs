//! The events and commands that pass between a mock transport and the tasks that serve its
//! connections.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use bytes::Bytes;
use http::{HeaderMap, Request, StatusCode};
use mcproof_wire::lock;
use mcproof_wire::support::memory_budget::MemoryBudget;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

/// The total size of queued events at which a transport stops reading. Each event counts as at
/// least 1 KiB.
const BACKLOG_KIB: usize = 1024;

/// Limits the messages that are still being read, on all transports together. A connection that
/// exceeds it is dropped.
pub(super) static INBOUND_MEMORY: LazyLock<MemoryBudget> =
    LazyLock::new(|| MemoryBudget::new(200 << 20));

/// Identifies one stdio server process or one HTTP request. It is unique within a transport.
pub type ChannelId = usize;

#[derive(Debug)]
pub enum TransportEvent {
    /// The program under test has started a `{server}` process.
    Started(ChannelId),
    /// A line of the process's stdin, without the line feed. `is_terminated` is false if stdin
    /// ended inside the line.
    Line {
        channel: ChannelId,
        text: Bytes,
        is_terminated: bool,
    },
    /// The process's stdin has ended. The process keeps running until its channel is closed.
    InputClosed(ChannelId),
    /// The process received TERM or INT. It keeps running until its channel is closed.
    Signalled(ChannelId),
    Request(ChannelId, Box<Request<Bytes>>),
    /// The process has exited or been killed, or the HTTP client disconnected before the response
    /// ended.
    Closed(ChannelId),
}

impl TransportEvent {
    /// Returns the line or the HTTP body, or an empty slice for other events.
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Line { text, .. } => text,
            Self::Request(_, request) => request.body(),
            _ => &[],
        }
    }
}

/// An instruction for the task that serves a channel.
pub(super) enum OutputCommand {
    Head(StatusCode, HeaderMap),
    Write(Bytes),
    Stderr(Bytes),
    /// Ends the HTTP response, or exits the process with this code.
    End(u8),
}

pub(super) struct QueuedEvent {
    pub event: TransportEvent,
    /// Dropping it frees the event's part of the backlog.
    _backlog_permit: Option<OwnedSemaphorePermit>,
}

/// The state that a transport shares with the tasks that serve its connections.
#[derive(Clone)]
pub(super) struct TransportHandle {
    events: mpsc::UnboundedSender<QueuedEvent>,
    backlog: Arc<Semaphore>,
    channels: Arc<Mutex<HashMap<ChannelId, mpsc::UnboundedSender<OutputCommand>>>>,
    next_channel_id: Arc<AtomicUsize>,
}

impl TransportHandle {
    pub fn new(events: mpsc::UnboundedSender<QueuedEvent>) -> Self {
        let backlog = Arc::new(Semaphore::new(BACKLOG_KIB));
        Self {
            events,
            backlog,
            channels: Arc::default(),
            next_channel_id: Arc::default(),
        }
    }

    pub fn open_channel(&self) -> (ChannelId, mpsc::UnboundedReceiver<OutputCommand>) {
        let channel = self.next_channel_id.fetch_add(1, Ordering::Relaxed);
        let (sender, commands) = mpsc::unbounded_channel();
        lock(&self.channels).insert(channel, sender);
        (channel, commands)
    }

    pub fn close_channel(&self, channel: ChannelId) {
        lock(&self.channels).remove(&channel);
    }

    pub fn is_open(&self, channel: ChannelId) -> bool {
        lock(&self.channels).contains_key(&channel)
    }

    /// Sends `command` to the task that serves `channel`. A command for a closed channel is
    /// dropped.
    pub fn send_command(&self, channel: ChannelId, command: OutputCommand) {
        if let Some(commands) = lock(&self.channels).get(&channel) {
            let _ = commands.send(command);
        }
    }

    /// Waits until the backlog has space for an event of `byte_count` bytes.
    pub async fn reserve_backlog(&self, byte_count: usize) -> Option<OwnedSemaphorePermit> {
        let kib_count = (1 + byte_count / 1024).min(BACKLOG_KIB);
        self.backlog
            .clone()
            .acquire_many_owned(kib_count as u32)
            .await
            .ok()
    }

    pub fn send_event(&self, event: TransportEvent, backlog_permit: Option<OwnedSemaphorePermit>) {
        let _ = self.events.send(QueuedEvent {
            event,
            _backlog_permit: backlog_permit,
        });
    }

    /// Closes `channel` and queues a `Closed` event. That event needs no backlog permit: there is
    /// at most one for each channel, and the channel's first event had a permit.
    pub fn report_closed(&self, channel: ChannelId) {
        self.close_channel(channel);
        self.send_event(TransportEvent::Closed(channel), None);
    }
}
