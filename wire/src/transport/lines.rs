//! The framing of stdio: one message on each line.

use std::io;

use bytes::{Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

use crate::support::memory_budget::{LONG_LINE_BYTES, MemoryBudget, Reservation};

const READ_BUFFER_BYTES: usize = 64 * 1024;

#[derive(Debug, PartialEq, Eq)]
pub enum Line {
    /// A line without its line feed.
    Complete(Bytes),
    /// The stream ended inside this line.
    Unterminated(Bytes),
}

pub struct LineReader<R> {
    source: R,
    buffer: BytesMut,
    /// The length of the prefix of `buffer` that has no line feed. It avoids scanning a long line
    /// again.
    scanned_length: usize,
    reservation: Reservation,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    pub fn new(source: R) -> Self {
        Self::with_budget(source, &MemoryBudget::default())
    }

    /// Creates a reader whose incomplete line counts against `budget`.
    pub fn with_budget(source: R, budget: &MemoryBudget) -> Self {
        Self {
            source,
            buffer: BytesMut::new(),
            scanned_length: 0,
            reservation: budget.create_reservation(),
        }
    }

    /// Returns the next line, or `None` at the end of the stream. It is safe to cancel.
    pub async fn next_line(&mut self) -> io::Result<Option<Line>> {
        loop {
            if let Some(offset) = memchr::memchr(b'\n', &self.buffer[self.scanned_length..]) {
                let length = std::mem::take(&mut self.scanned_length) + offset;
                let mut line = self.buffer.split_to(length + 1);
                line.truncate(length);
                if length > LONG_LINE_BYTES {
                    // Without this copy, the remaining bytes would keep the long line's allocation
                    // alive.
                    self.buffer = BytesMut::from(&self.buffer[..]);
                }
                return Ok(Some(Line::Complete(line.freeze())));
            }

            self.scanned_length = self.buffer.len();
            self.reservation.track_message(self.scanned_length)?;
            if self.buffer.capacity() - self.scanned_length < READ_BUFFER_BYTES / 16 {
                self.buffer
                    .reserve(READ_BUFFER_BYTES.max(self.scanned_length));
            }

            let read_length = self.source.read_buf(&mut self.buffer).await?;
            if read_length == 0 {
                self.scanned_length = 0;
                return Ok((!self.buffer.is_empty())
                    .then(|| Line::Unterminated(self.buffer.split().freeze())));
            }
        }
    }
}

/// Appends the JSON `message` to `output` as one line. Line breaks become spaces, which is safe
/// because JSON has them only between tokens.
pub fn push_line(output: &mut Vec<u8>, message: &[u8]) {
    let start = output.len();
    output.extend_from_slice(message);
    for index in memchr::memchr2_iter(b'\n', b'\r', message) {
        output[start + index] = b' ';
    }
    output.push(b'\n');
}

/// Writes the items of `queue` to `sink` until the queue closes. Items that are already queued
/// share one write.
pub async fn write_queue<T>(
    mut queue: mpsc::UnboundedReceiver<T>,
    mut sink: impl AsyncWrite + Unpin,
    encode: impl Fn(&mut Vec<u8>, T),
) -> io::Result<()> {
    let mut output = Vec::new();
    while let Some(first_item) = queue.recv().await {
        encode(&mut output, first_item);
        while output.len() < READ_BUFFER_BYTES
            && let Ok(next_item) = queue.try_recv()
        {
            encode(&mut output, next_item);
        }

        sink.write_all(&output).await?;
        sink.flush().await?;

        output.clear();
        // Release the memory of an unusually large message.
        output.shrink_to(32 * READ_BUFFER_BYTES);
    }
    Ok(())
}
