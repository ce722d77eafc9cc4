//! Finds a task by its id: among the tasks that this process runs, or in the store.

use std::collections::HashMap;
use std::sync::Mutex;

use mcproof_wire::lock;
use mcproof_wire::transport::server::Principal;
use tokio::sync::{mpsc, watch};

use super::record::TaskRecord;
use super::store::{TaskStore, TaskStoreError};
use crate::task_command::{TaskCommand, TaskId};

/// The channels to a task's executor.
pub(super) struct RunningTask {
    pub record: watch::Receiver<TaskRecord>,
    pub commands: mpsc::UnboundedSender<TaskCommand>,
}

pub(super) struct TaskTable {
    pub store: Box<dyn TaskStore>,
    /// The tasks that this process runs.
    pub running: Mutex<HashMap<TaskId, RunningTask>>,
}

impl TaskTable {
    /// Returns `None` if the task does not exist or has expired.
    pub async fn load_record(&self, id: TaskId) -> Result<Option<TaskRecord>, TaskStoreError> {
        if id.get_remaining_lifetime().is_zero() {
            return Ok(None);
        }
        if !self.store.is_leased()
            && let Some(task) = lock(&self.running).get(&id)
        {
            return Ok(Some(task.record.borrow().clone()));
        }
        self.store.read(id).await
    }

    /// Like [`Self::load_record`], but also returns `None` if `id` is malformed or the task is not
    /// `principal`'s.
    pub async fn find_principal_task(
        &self,
        id: &str,
        principal: &Principal,
    ) -> Result<Option<TaskRecord>, TaskStoreError> {
        let Some(id) = TaskId::parse(id) else {
            return Ok(None);
        };
        Ok(self
            .load_record(id)
            .await?
            .filter(|record| record.belongs_to(principal)))
    }

    /// Passes `command` to the task's executor. Does nothing if the task has ended.
    pub fn deliver_command(&self, id: &TaskId, command: TaskCommand) {
        if let Some(task) = lock(&self.running).get(id) {
            let _ = task.commands.send(command);
        }
    }
}
