//! A proxy between a host on this process's stdio and a server that it starts. It forwards every
//! line unchanged, and passes it to a [`Recording`].

use std::cell::{Cell, RefCell};
use std::io;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use mcproof_wire::process::{self, ChildProcess, CommandSpec};
use mcproof_wire::transport::lines::{Line, LineReader};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

use super::record::Recording;

/// The minimum time between two saves. The test is saved periodically because a host may kill this
/// process.
const SAVE_INTERVAL: Duration = Duration::from_millis(500);
/// Saving blocks the traffic, so the time between two saves is at least this multiple of the last
/// save's duration.
const SAVE_BACKOFF_FACTOR: u32 = 20;
/// How long the server has to send its last responses after the host has closed stdin.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

pub struct RecordingSummary {
    pub step_count: usize,
    /// The exit status of the server.
    pub status: Option<ExitStatus>,
    /// The end of the server's stderr.
    pub stderr: String,
}

/// `E` is the error of the function that saves the test.
#[derive(Debug, thiserror::Error)]
pub enum RecordError<E> {
    #[error("cannot start {program}: {cause}")]
    Spawn { program: String, cause: io::Error },
    #[error("the server was stopped, with {step_count} steps recorded: {cause}")]
    MessageTooLarge { step_count: usize, cause: io::Error },
    #[error("{0:#}")]
    Save(E),
}

/// Copies each line from `reader` to `writer`, and calls `record_line` with it first.
async fn forward_lines(
    reader: impl AsyncRead + Unpin,
    mut writer: impl AsyncWrite + Unpin,
    record_line: impl Fn(&[u8]),
) -> io::Result<()> {
    let mut lines = LineReader::new(reader);
    while let Some(line) = lines.next_line().await? {
        let (bytes, terminator) = match &line {
            Line::Complete(bytes) => (bytes, &b"\n"[..]),
            Line::Unterminated(bytes) => (bytes, &b""[..]),
        };
        record_line(bytes);
        writer.write_all(&[bytes, terminator].concat()).await?;
        writer.flush().await?;
    }
    Ok(())
}

/// Starts `server`, and records its traffic until the host or the server closes its side, or a
/// signal arrives.
///
/// `save_test` receives the text of the test whenever it has changed.
pub async fn record_session<E>(
    server: &CommandSpec,
    recording: Recording,
    save_test: impl Fn(&str) -> Result<(), E>,
) -> Result<RecordingSummary, RecordError<E>> {
    let interrupt = process::wait_for_interrupt();
    let (child, server_stdin, server_stdout) =
        ChildProcess::spawn(server).map_err(|cause| RecordError::Spawn {
            program: server.program.clone(),
            cause,
        })?;

    let recording = RefCell::new(recording);
    let has_unsaved_changes = Cell::new(false);
    let record_line = |is_from_host: bool, line: &[u8]| {
        let mut recording = recording.borrow_mut();
        let previous_marker = recording.get_change_marker();
        recording.record_line(is_from_host, line);
        if recording.get_change_marker() != previous_marker {
            has_unsaved_changes.set(true);
        }
    };
    let save_changes = || {
        let recording = recording.borrow();
        let has_changed = has_unsaved_changes.take();
        if has_changed && recording.count_steps() > 0 {
            save_test(&recording.render())
        } else {
            Ok(())
        }
    };

    let forward_host = async {
        let _ = forward_lines(tokio::io::stdin(), server_stdin, |line| {
            record_line(true, line)
        })
        .await;
        tokio::time::sleep(DRAIN_TIMEOUT).await;
    };
    let forward_server = forward_lines(server_stdout, tokio::io::stdout(), |line| {
        record_line(false, line)
    });
    let save_periodically = async {
        loop {
            let start_time = Instant::now();
            if save_changes().is_err() {
                break;
            }
            tokio::time::sleep(SAVE_INTERVAL.max(start_time.elapsed() * SAVE_BACKOFF_FACTOR)).await;
        }
        // A failed save does not interrupt the host's session. The final save tries again and
        // reports the error.
        has_unsaved_changes.set(true);
        std::future::pending().await
    };

    let size_error = tokio::select! {
        () = forward_host => None,
        result = forward_server => {
            result.err().filter(|error| error.kind() == io::ErrorKind::FileTooLarge)
        }
        () = save_periodically => None,
        () = interrupt => None,
    };

    // Saving comes first, because the host may kill this process while the server shuts down.
    let save_result = save_changes();
    let status = child.shutdown(process::SIGTERM_GRACE_PERIOD).await.status;
    save_result.map_err(RecordError::Save)?;

    let step_count = recording.borrow().count_steps();
    match size_error {
        Some(cause) => Err(RecordError::MessageTooLarge { step_count, cause }),
        None => Ok(RecordingSummary {
            step_count,
            status,
            stderr: child.get_stderr_tail(),
        }),
    }
}
