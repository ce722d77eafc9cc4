//! Reads a child's stderr. It keeps the end of the output, and passes each line to an optional
//! listener.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::sync::watch;

const STDERR_TAIL_BYTES: usize = 8 * 1024;

pub type LineListener = Arc<OnceLock<Box<dyn Fn(&str) + Send + Sync>>>;

pub async fn read_stderr(
    mut stderr: ChildStderr,
    tail: watch::Sender<VecDeque<u8>>,
    listener: LineListener,
) {
    let mut partial_line = Vec::new();
    let mut buffer = vec![0; STDERR_TAIL_BYTES];
    while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
        let chunk = &buffer[..length];
        if let Some(listener) = listener.get() {
            emit_lines(&mut partial_line, chunk, listener);
        }
        tail.send_modify(|tail| append_to_tail(tail, chunk));
    }
}

/// Passes each line that `chunk` completes to `listener`, unless the line is longer than
/// [`STDERR_TAIL_BYTES`].
fn emit_lines(partial_line: &mut Vec<u8>, chunk: &[u8], listener: &dyn Fn(&str)) {
    for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
        // One byte over the limit is enough to mark the line as too long.
        let remaining_capacity = (STDERR_TAIL_BYTES + 1).saturating_sub(partial_line.len());
        partial_line.extend(piece.iter().take(remaining_capacity));

        if piece.ends_with(b"\n") {
            let line = std::mem::take(partial_line);
            if line.len() <= STDERR_TAIL_BYTES {
                listener(String::from_utf8_lossy(&line).trim_end());
            }
        }
    }
}

fn append_to_tail(tail: &mut VecDeque<u8>, chunk: &[u8]) {
    tail.extend(chunk);
    if tail.len() <= STDERR_TAIL_BYTES {
        return;
    }

    // Truncate at a line break, because the redactor may not recognize the second half of a secret.
    let excess = tail.len() - STDERR_TAIL_BYTES;
    if let Some(line_length) = tail
        .range(excess..tail.len() - 1)
        .position(|byte| *byte == b'\n')
    {
        tail.drain(..excess + line_length + 1);
        return;
    }

    // The tail has no line break, so prepend `…`. The redactor recognizes part of a secret next to
    // that marker.
    tail.drain(..excess);
    for byte in "…".bytes().rev() {
        tail.push_front(byte);
    }
}
