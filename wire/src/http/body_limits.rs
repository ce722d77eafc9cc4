//! Limits the memory of HTTP request and response bodies that are only partly transferred.
//!
//! A slow client can keep such a body in memory indefinitely. So all of them share one limit, and
//! when it is exceeded, the connection with the oldest body is closed. A body that is transferred
//! in one read or write is not tracked.

use std::collections::BTreeMap;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::task::AbortHandle;
use tokio::time::Sleep;

use crate::lock;

#[derive(Clone, Copy)]
pub struct BodyLimits {
    /// The limit on all unfinished bodies together.
    pub max_total_bytes: usize,
    /// How long a write may make no progress before it fails.
    pub stall_timeout: Duration,
}

pub const DEFAULT_LIMITS: BodyLimits = BodyLimits {
    max_total_bytes: 256 << 20,
    stall_timeout: Duration::from_secs(60),
};

/// The unfinished bodies of one listener, oldest first.
#[derive(Default)]
pub struct BodyTracker {
    entries: BTreeMap<u64, TrackedBody>,
    last_entry_id: u64,
    total_bytes: usize,
}

struct TrackedBody {
    bytes: usize,
    quota: Arc<ConnectionQuota>,
}

/// One connection's handle to the listener's [`BodyTracker`].
pub struct ConnectionQuota {
    tracker: Arc<Mutex<BodyTracker>>,
    limits: BodyLimits,
    /// The task that serves the connection. Aborting it closes the connection.
    pub task: OnceLock<AbortHandle>,
}

impl ConnectionQuota {
    pub fn new(tracker: &Arc<Mutex<BodyTracker>>, limits: BodyLimits) -> Arc<Self> {
        Arc::new(Self {
            tracker: tracker.clone(),
            limits,
            task: OnceLock::new(),
        })
    }

    pub fn start_transfer(self: &Arc<Self>) -> BodyTransfer {
        let mut tracker = lock(&self.tracker);
        tracker.last_entry_id += 1;
        let entry_id = tracker.last_entry_id;
        tracker.entries.insert(
            entry_id,
            TrackedBody {
                bytes: 0,
                quota: self.clone(),
            },
        );
        BodyTransfer {
            quota: self.clone(),
            entry_id,
        }
    }
}

/// A guard that keeps one unfinished body in the tracker. Dropping the guard removes the body.
pub struct BodyTransfer {
    quota: Arc<ConnectionQuota>,
    entry_id: u64,
}

impl BodyTransfer {
    /// Raises the body's recorded size to `bytes`, and closes the oldest connections while the
    /// total is over the limit. The size never decreases, because a body is freed only as a whole.
    pub fn record_size(&self, bytes: usize) {
        let tracker = &mut *lock(&self.quota.tracker);
        if let Some(body) = tracker.entries.get_mut(&self.entry_id)
            && body.bytes < bytes
        {
            tracker.total_bytes += bytes - body.bytes;
            body.bytes = bytes;
        }

        while tracker.total_bytes > self.quota.limits.max_total_bytes {
            let Some((_, oldest)) = tracker.entries.pop_first() else {
                break;
            };
            tracker.total_bytes -= oldest.bytes;
            if let Some(task) = oldest.quota.task.get() {
                task.abort();
            }
        }
    }
}

impl Drop for BodyTransfer {
    fn drop(&mut self) {
        let tracker = &mut *lock(&self.quota.tracker);
        if let Some(body) = tracker.entries.remove(&self.entry_id) {
            tracker.total_bytes -= body.bytes;
        }
    }
}

/// A socket that records its unfinished writes in the tracker, and fails a write that stalls.
pub struct StallTimeoutStream<S> {
    socket: S,
    quota: Arc<ConnectionQuota>,
    unfinished_write: Option<BodyTransfer>,
    stall_timer: Option<Pin<Box<Sleep>>>,
}

impl<S> StallTimeoutStream<S> {
    pub fn new(socket: S, quota: Arc<ConnectionQuota>) -> Self {
        Self {
            socket,
            quota,
            unfinished_write: None,
            stall_timer: None,
        }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for StallTimeoutStream<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().socket).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for StallTimeoutStream<S> {
    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let Self {
            socket,
            quota,
            unfinished_write,
            stall_timer,
        } = self.get_mut();
        let length = parts.iter().map(|part| part.len()).sum();
        let write_result = Pin::new(socket).poll_write_vectored(context, parts);
        match write_result {
            Poll::Ready(Ok(written)) if written == length => *unfinished_write = None,
            _ => unfinished_write
                .get_or_insert_with(|| quota.start_transfer())
                .record_size(length),
        }

        if write_result.is_ready() {
            *stall_timer = None;
            return write_result;
        }
        let timer = stall_timer
            .get_or_insert_with(|| Box::pin(tokio::time::sleep(quota.limits.stall_timeout)));
        timer
            .as_mut()
            .poll(context)
            .map(|()| Err(io::ErrorKind::TimedOut.into()))
    }

    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().socket).poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().socket).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
    use tokio::task::JoinHandle;

    use super::*;

    /// Starts writing 100 bytes to a client whose buffer holds one byte.
    async fn start_blocked_write(
        tracker: &Arc<Mutex<BodyTracker>>,
        limits: BodyLimits,
    ) -> (JoinHandle<io::Result<()>>, DuplexStream) {
        let (socket, mut client) = tokio::io::duplex(1);
        let quota = ConnectionQuota::new(tracker, limits);
        let mut socket = StallTimeoutStream::new(socket, quota.clone());
        let task = tokio::spawn(async move { socket.write_all(&[0; 100]).await });
        quota.task.set(task.abort_handle()).unwrap();
        client.read_u8().await.unwrap();
        (task, client)
    }

    #[tokio::test]
    async fn exceeding_the_limit_aborts_the_oldest_unread_response() {
        let tracker = Arc::default();
        let limits = BodyLimits {
            max_total_bytes: 250,
            ..DEFAULT_LIMITS
        };
        let writes = [
            start_blocked_write(&tracker, limits).await,
            start_blocked_write(&tracker, limits).await,
            start_blocked_write(&tracker, limits).await,
        ];

        let [(oldest, _client), later_writes @ ..] = writes;
        assert!(oldest.await.unwrap_err().is_cancelled());
        for (task, mut client) in later_writes {
            client.read_exact(&mut [0; 99]).await.unwrap();
            task.await.unwrap().unwrap();
        }
        assert_eq!(lock(&tracker).total_bytes, 0);
    }

    #[tokio::test]
    async fn a_write_that_stalls_fails() {
        let limits = BodyLimits {
            stall_timeout: Duration::from_millis(20),
            ..DEFAULT_LIMITS
        };
        let (task, _client) = start_blocked_write(&Arc::default(), limits).await;
        assert_eq!(
            task.await.unwrap().unwrap_err().kind(),
            io::ErrorKind::TimedOut
        );
    }
}
