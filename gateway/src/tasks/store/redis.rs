//! The task store of replicas. Its keys and its atomic operations are in `replica/store.lua`.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use redis::ToRedisArgs;

use super::interface::{StoreFuture, TaskStore, TaskStoreError};
use crate::replica::{Replica, ReplicaMessage};
use crate::task_command::{TaskCommand, TaskId, get_unix_millis};
use crate::tasks::record::TaskRecord;

pub struct RedisStore {
    replica: Arc<Replica>,
    max_records: usize,
    /// Orders this process's writes.
    sequence: AtomicU64,
}

impl RedisStore {
    pub fn new(replica: Arc<Replica>, max_records: usize) -> Self {
        Self {
            replica,
            max_records,
            sequence: AtomicU64::new(0),
        }
    }

    /// Builds the arguments of the script's `write` operation.
    fn build_write_arguments(
        &self,
        record: &TaskRecord,
    ) -> Result<impl ToRedisArgs + use<>, TaskStoreError> {
        let id = record.id.as_str().to_owned();
        let sequence = self.sequence.fetch_add(1, Ordering::Relaxed);
        let ciphertext = self
            .replica
            .store
            .cipher
            .encrypt(&id, &serde_json::to_vec(record)?);
        let is_open = !record.state.is_final();
        let ttl_ms = record.id.get_remaining_lifetime().as_millis() as u64;
        Ok((id, sequence, ciphertext, is_open, ttl_ms))
    }
}

impl TaskStore for RedisStore {
    fn runner(&self) -> &str {
        &self.replica.store.replica_name
    }

    fn is_leased(&self) -> bool {
        true
    }

    fn create(&self, record: TaskRecord) -> StoreFuture<'_, ()> {
        Box::pin(async move {
            let arguments = (
                self.max_records,
                get_unix_millis(),
                record.id.get_expiry(),
                self.build_write_arguments(&record)?,
            );
            let is_created: bool = self
                .replica
                .store
                .run_operation("create", arguments)
                .await?;
            is_created.ok_or(TaskStoreError::Full {
                count: self.max_records,
            })
        })
    }

    fn replace(&self, record: TaskRecord) -> StoreFuture<'_, ()> {
        Box::pin(async move {
            let arguments = self.build_write_arguments(&record)?;
            Ok(self.replica.store.run_operation("write", arguments).await?)
        })
    }

    fn read(&self, id: TaskId) -> StoreFuture<'_, Option<TaskRecord>> {
        Box::pin(async move {
            let store = &self.replica.store;
            let stored: Option<(Vec<u8>, bool)> = store.run_operation("read", id.as_str()).await?;
            let Some((mut ciphertext, is_lost)) = stored else {
                return Ok(None);
            };

            let record =
                TaskRecord::parse(&id, store.cipher.decrypt(id.as_str(), &mut ciphertext)?)?;
            Ok(Some(if is_lost {
                record.into_interrupted()
            } else {
                record
            }))
        })
    }

    fn send_command(&self, record: TaskRecord, command: TaskCommand) -> StoreFuture<'_, ()> {
        Box::pin(async move {
            let message = ReplicaMessage::TaskCommand(record.id, command);
            let is_sent = self
                .replica
                .store
                .send_message(&record.runner, &message)
                .await?;
            is_sent.ok_or(TaskStoreError::RunnerStopped)
        })
    }

    fn receive_commands(&self) -> StoreFuture<'_, Vec<(TaskId, TaskCommand)>> {
        Box::pin(async { Ok(self.replica.next_task_command().await.into_iter().collect()) })
    }

    /// Does nothing, because every key has an expiry time.
    fn clean_up(&self) -> StoreFuture<'_, ()> {
        Box::pin(async { Ok(()) })
    }
}
