//! The worker processes. A worker whose script returned or threw is reused, with a new JavaScript
//! engine and only for the same principal. Any other worker is killed.

use std::io;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use mcproof_wire::lock;
use mcproof_wire::process::ChildProcess;
use mcproof_wire::transport::lines::{Line, LineReader, write_queue};
use mcproof_wire::transport::server::Principal;
use tokio::process::ChildStdout;
use tokio::sync::mpsc;

use super::message::{OUT_OF_MEMORY_EXIT_CODE, WorkerEvent, WorkerRequest, encode_message};
use super::worker::SUBCOMMAND;
use crate::subprocess::CurrentExecutable;

const MAX_IDLE_WORKERS: usize = 8;

/// A handle to a worker process. Dropping it kills the process.
pub struct Worker {
    child: Arc<ChildProcess>,
    requests: mpsc::UnboundedSender<WorkerRequest>,
    events: LineReader<ChildStdout>,
    /// The principal whose scripts this worker has run, or `None` if it has run none.
    principal: Option<Principal>,
}

#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error("the worker process ran out of memory")]
    OutOfMemory,
    #[error("the worker process exited ({status}){}{stderr}", if .stderr.is_empty() { "" } else { " " })]
    Exited { status: ExitStatus, stderr: String },
    #[error("the worker process exited")]
    ExitedWithoutStatus,
    #[error(transparent)]
    Read(#[from] io::Error),
    #[error(transparent)]
    InvalidEvent(#[from] serde_json::Error),
}

impl Worker {
    pub fn send_request(&self, request: WorkerRequest) {
        // If the worker has exited, `receive_event` reports that.
        let _ = self.requests.send(request);
    }

    /// Waits for the next event. This future is cancel safe.
    pub async fn receive_event(&mut self) -> Result<WorkerEvent, WorkerError> {
        if let Some(Line::Complete(line)) = self.events.next_line().await? {
            return Ok(serde_json::from_slice(&line)?);
        }

        Err(match self.child.wait_for_exit().await {
            Some(status) if status.code() == Some(OUT_OF_MEMORY_EXIT_CODE) => {
                WorkerError::OutOfMemory
            }
            Some(status) => WorkerError::Exited {
                status,
                stderr: self.child.get_stderr_tail().trim().into(),
            },
            None => WorkerError::ExitedWithoutStatus,
        })
    }
}

pub struct WorkerPool {
    program: CurrentExecutable,
    idle_workers: Mutex<Vec<Worker>>,
}

impl WorkerPool {
    pub fn new() -> Self {
        Self {
            program: CurrentExecutable::locate(),
            idle_workers: Mutex::default(),
        }
    }

    fn spawn_worker(&self) -> io::Result<Worker> {
        let (child, stdin, stdout) = self.program.spawn_worker(SUBCOMMAND)?;
        let (requests, request_receiver) = mpsc::unbounded_channel();
        let writer = tokio::spawn(write_queue(request_receiver, stdin, encode_message));
        child.on_shutdown(move || writer.abort());
        Ok(Worker {
            child,
            requests,
            events: LineReader::new(stdout),
            principal: None,
        })
    }

    /// Returns a worker for `principal`, and starts a spare one if no other is idle, so that the
    /// next script starts fast.
    pub fn acquire_worker(&self, principal: &Principal) -> io::Result<Worker> {
        let mut idle = lock(&self.idle_workers);
        idle.retain(|worker| worker.child.wait_for_exit().now_or_never().is_none());
        let is_usable = |worker: &Worker| {
            worker
                .principal
                .as_ref()
                .is_none_or(|previous| previous == principal)
        };

        // Take the worker that has been idle longest, because it has had the most time to prepare
        // its next engine.
        let mut worker = match idle.iter().position(is_usable) {
            Some(index) => idle.remove(index),
            None => self.spawn_worker()?,
        };
        worker.principal = Some(principal.clone());

        if !idle.iter().any(is_usable)
            && let Ok(spare_worker) = self.spawn_worker()
        {
            idle.push(spare_worker);
        }
        Ok(worker)
    }

    pub fn release_worker(&self, worker: Worker) {
        let mut idle = lock(&self.idle_workers);
        idle.push(worker);
        let excess_count = idle.len().saturating_sub(MAX_IDLE_WORKERS);
        idle.drain(..excess_count);
    }
}
