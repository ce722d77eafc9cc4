//! Queues audit events, and writes them on a separate thread, so that no request waits for the
//! disk.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::chain::ChainAppender;
use super::event::AuditEvent;

const MAX_QUEUED_EVENTS: usize = 32 * 1024;
/// The maximum number of records that are written with one lock acquisition and one sync.
const MAX_BATCH_SIZE: usize = 1024;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(10);

enum WriterCommand {
    Write(AuditEvent),
    /// Signals, by dropping the sender, that all earlier commands have been processed.
    Flush(oneshot::Sender<()>),
}

/// A handle to the writer thread.
#[derive(Clone, Debug)]
pub struct AuditWriter {
    commands: mpsc::Sender<WriterCommand>,
    /// The number of lost records that no `audit_gap` record reports yet.
    lost_count: Arc<AtomicUsize>,
}

impl AuditWriter {
    /// Starts the thread. It does not access `directory` until the first event.
    pub fn start(directory: PathBuf) -> io::Result<Self> {
        let (commands, receiver) = mpsc::channel(MAX_QUEUED_EVENTS);
        let writer = Self {
            commands,
            lost_count: Arc::default(),
        };

        let lost_count = writer.lost_count.clone();
        std::thread::Builder::new()
            .name("audit".into())
            .spawn(move || process_commands(receiver, &directory, &lost_count))?;
        Ok(writer)
    }

    /// Queues `event` without blocking. If the queue is full, the event is dropped and counted as
    /// lost.
    pub fn record(&self, event: AuditEvent) {
        if self.commands.try_send(WriterCommand::Write(event)).is_ok() {
            return;
        }

        let previously_lost = self.lost_count.fetch_add(1, Ordering::Relaxed);
        if previously_lost == 0 {
            tracing::error!(
                "audit records are being lost, because {MAX_QUEUED_EVENTS} are waiting for the \
                 disk"
            );
        }
    }

    /// Waits up to [`FLUSH_TIMEOUT`] for the queued events to be written, and logs any loss.
    pub async fn flush(&self) {
        let (done_sender, done) = oneshot::channel();
        let flushed = async {
            let _ = self.commands.send(WriterCommand::Flush(done_sender)).await;
            let _ = done.await;
        };
        if tokio::time::timeout(FLUSH_TIMEOUT, flushed).await.is_err() {
            tracing::error!("the last audit records were not written within {FLUSH_TIMEOUT:?}");
            return;
        }

        let lost_count = self.lost_count.load(Ordering::Relaxed);
        if lost_count > 0 {
            tracing::error!("audit records lost: {lost_count}");
        }
    }
}

/// Runs the writer thread until every [`AuditWriter`] has been dropped.
fn process_commands(
    mut receiver: mpsc::Receiver<WriterCommand>,
    directory: &Path,
    lost_count: &AtomicUsize,
) {
    let mut batch = Vec::new();
    while receiver.blocking_recv_many(&mut batch, MAX_BATCH_SIZE) > 0 {
        let mut records = Vec::new();
        let mut flush_senders = Vec::new();
        for command in batch.drain(..) {
            match command {
                WriterCommand::Write(event) => records.push(event.into_record()),
                WriterCommand::Flush(sender) => flush_senders.push(sender),
            }
        }

        write_batch(directory, records, lost_count);
        drop(flush_senders);
    }
}

/// Writes `records`. If that fails, adds them to `lost_count`.
fn write_batch(directory: &Path, records: Vec<Value>, lost_count: &AtomicUsize) {
    let previously_lost = lost_count.swap(0, Ordering::Relaxed);
    let total_count = records.len() + previously_lost;
    if total_count == 0 {
        return;
    }

    if let Err(error) = append_with_gaps(directory, records, previously_lost) {
        lost_count.fetch_add(total_count, Ordering::Relaxed);
        // Log only the first failure of an outage.
        if previously_lost == 0 {
            tracing::error!(
                "cannot write audit records to {}: {error}. Calls continue",
                directory.display()
            );
        }
    }
}

/// Appends `records`, after one `audit_gap` record for a repair of the file and one for
/// `lost_count`, where needed.
fn append_with_gaps(directory: &Path, records: Vec<Value>, lost_count: usize) -> io::Result<()> {
    let appender = ChainAppender::open(directory)?;

    let mut gaps = Vec::new();
    if let Some(repair) = appender.repair_description {
        gaps.push(repair.to_owned());
    }
    if lost_count > 0 {
        gaps.push(format!("records lost: {lost_count}"));
    }
    for gap in &gaps {
        tracing::warn!("the audit chain in {}: {gap}", directory.display());
    }

    let gap_records = gaps
        .iter()
        .map(|gap| AuditEvent::for_gap(gap).into_record());
    appender.append(gap_records.chain(records))
}
