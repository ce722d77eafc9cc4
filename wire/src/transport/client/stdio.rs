//! The client side of stdio: a child process, a queue for its stdin, and events from its stdout.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use tokio::io::AsyncRead;
use tokio::sync::mpsc;

use super::events::{EventSender, StreamEvent, StreamId};
use crate::lock;
use crate::process::{ChildProcess, CommandSpec};
use crate::support::background;
use crate::transport::lines::{Line, LineReader, push_line, write_queue};
#[cfg(unix)]
use crate::transport::pipe::{PipeReader, PipeWriter};

/// How long stdout is still read after the server has exited. A descendant may keep the pipe open
/// indefinitely.
const READ_TIMEOUT_AFTER_EXIT: Duration = Duration::from_millis(200);
/// Added to the size of each queued write, so that many tiny writes also count.
const WRITE_OVERHEAD_BYTES: usize = 128;

enum QueuedWrite {
    Message(Bytes),
    Raw(Bytes),
}

impl QueuedWrite {
    fn estimate_size(&self) -> usize {
        let (Self::Message(bytes) | Self::Raw(bytes)) = self;
        bytes.len() + WRITE_OVERHEAD_BYTES
    }
}

pub struct StdioClientTransport {
    queued_bytes: Arc<AtomicUsize>,
    child: Arc<ChildProcess>,
    /// Set to `None` on shutdown. The writer then closes stdin after it has written the remaining
    /// items.
    queue: Arc<Mutex<Option<mpsc::UnboundedSender<QueuedWrite>>>>,
}

impl StdioClientTransport {
    pub(super) fn open(command: &CommandSpec, event_sender: EventSender) -> io::Result<Self> {
        let (child, stdin, stdout) = ChildProcess::spawn(command)?;
        #[cfg(unix)]
        let stdin = PipeWriter::new(stdin.into_owned_fd()?)?;
        #[cfg(unix)]
        let stdout = PipeReader::new(stdout.into_owned_fd()?)?;

        let (queue, queue_receiver) = mpsc::unbounded_channel();
        let queued_bytes = Arc::<AtomicUsize>::default();
        let writer_queued_bytes = queued_bytes.clone();
        tokio::spawn(write_queue(
            queue_receiver,
            stdin,
            move |buffer, output: QueuedWrite| {
                writer_queued_bytes.fetch_sub(output.estimate_size(), Ordering::Relaxed);
                match output {
                    QueuedWrite::Message(message) => push_line(buffer, &message),
                    QueuedWrite::Raw(bytes) => buffer.extend_from_slice(&bytes),
                }
            },
        ));
        background::spawn(read_stdout(stdout, child.wait_for_exit(), event_sender));

        let queue = Arc::new(Mutex::new(Some(queue)));
        let queue_to_close = queue.clone();
        child.on_shutdown(move || drop(lock(&queue_to_close).take()));
        Ok(Self {
            queued_bytes,
            child,
            queue,
        })
    }

    pub fn child(&self) -> &Arc<ChildProcess> {
        &self.child
    }

    /// Sends a JSON message as one line.
    pub fn send(&self, message: Bytes) {
        self.enqueue(QueuedWrite::Message(message));
    }

    /// Sends bytes exactly as given.
    pub fn write_raw(&self, bytes: Bytes) {
        self.enqueue(QueuedWrite::Raw(bytes));
    }

    /// Returns the estimated size of the writes that the server has not read yet.
    pub fn queued_bytes(&self) -> usize {
        self.queued_bytes.load(Ordering::Relaxed)
    }

    fn enqueue(&self, output: QueuedWrite) {
        self.queued_bytes
            .fetch_add(output.estimate_size(), Ordering::Relaxed);
        if let Some(queue) = lock(&self.queue).as_ref() {
            // If the server has exited, the end of its stdout reports that.
            let _ = queue.send(output);
        }
    }
}

async fn read_stdout(
    stdout: impl AsyncRead + Unpin,
    process_exit: impl Future,
    event_sender: EventSender,
) {
    let mut lines = LineReader::with_budget(stdout, &event_sender.budget);
    let mut exit_timeout = std::pin::pin!(async {
        process_exit.await;
        tokio::time::sleep(READ_TIMEOUT_AFTER_EXIT).await;
    });

    let error = loop {
        let line = tokio::select! {
            biased;
            line = lines.next_line() => line,
            () = &mut exit_timeout => break None,
        };
        let event = match line {
            Ok(Some(Line::Complete(line))) => StreamEvent::Body(line),
            Ok(Some(Line::Unterminated(rest))) => StreamEvent::Unfinished(rest),
            Ok(None) => break None,
            Err(error) => break Some(error),
        };

        let is_delivered = event_sender.send(StreamId::MAIN, event).await;
        if !is_delivered {
            return;
        }
    };

    drop(lines);
    event_sender
        .send(
            StreamId::MAIN,
            StreamEvent::End {
                error,
                resume: None,
            },
        )
        .await;
}
