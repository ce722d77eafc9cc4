//! The operations that a task store provides, and their errors.

use std::io;

use futures_util::future::BoxFuture;
use mcproof_wire::RpcError;

use crate::log;
use crate::replica::{DecryptError, StoreError};
use crate::task_command::{TaskCommand, TaskId};
use crate::tasks::record::{RecordError, TaskRecord};

pub type StoreFuture<'a, T> = BoxFuture<'a, Result<T, TaskStoreError>>;

/// Each write is atomic, and is as durable as the store allows when it returns.
pub trait TaskStore: Send + Sync {
    /// Returns the name of this process among those that share the store. A task's *runner* is the
    /// process that runs it.
    fn runner(&self) -> &str;

    /// Returns true if liveness is tracked by a lease, so that other processes may consider this
    /// one stopped while it still runs. Clients must then be shown only the stored state, and never
    /// the state in memory.
    fn is_leased(&self) -> bool;

    /// Adds a task of this process. Fails if the store is full.
    fn create(&self, record: TaskRecord) -> StoreFuture<'_, ()>;

    /// Updates a task, unless it has already been read as interrupted.
    fn replace(&self, record: TaskRecord) -> StoreFuture<'_, ()>;

    /// Returns a task. Once its runner has stopped, an unfinished task is always returned as
    /// interrupted.
    fn read(&self, id: TaskId) -> StoreFuture<'_, Option<TaskRecord>>;

    /// Queues `command` for the process that runs the task.
    fn send_command(&self, record: TaskRecord, command: TaskCommand) -> StoreFuture<'_, ()>;

    /// Waits, and then removes and returns the commands for this process, oldest first. There may
    /// be none.
    fn receive_commands(&self) -> StoreFuture<'_, Vec<(TaskId, TaskCommand)>>;

    /// Removes expired tasks, and the data of processes that have stopped.
    fn clean_up(&self) -> StoreFuture<'_, ()>;
}

#[derive(Debug, thiserror::Error)]
pub enum TaskStoreError {
    #[error("{count} tasks are stored; raise `maxStoredTasks`, or lower `taskTtlMs`")]
    Full { count: usize },
    #[error("it has just stopped; ask for the task's status")]
    RunnerStopped,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Redis(#[from] StoreError),
    #[error(transparent)]
    Decrypt(#[from] DecryptError),
    #[error(transparent)]
    InvalidRecord(#[from] RecordError),
    #[error(transparent)]
    Serialize(#[from] serde_json::Error),
}

impl TaskStoreError {
    /// Returns true if the shared store is temporarily unavailable.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Redis(error) if error.is_outage())
    }

    /// Logs this error after `context`, and returns the same message as the error for the client.
    pub fn report(&self, context: &str) -> RpcError {
        let is_disk_full =
            matches!(self, Self::Io(error) if error.kind() == io::ErrorKind::StorageFull);
        let advice = if is_disk_full {
            "; free some space in the state directory"
        } else {
            ""
        };
        let message = log::sanitize_text(&format!("{context}: {self}{advice}"));

        // The lease renewal logs an outage once.
        if !self.is_outage() {
            tracing::error!("{message}");
        }
        RpcError::internal(message)
    }

    pub fn report_read_failure(&self) -> RpcError {
        self.report("The task's record cannot be read")
    }
}
