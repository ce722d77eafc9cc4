//! Creates tasks, and answers `tasks/get`, `tasks/update` and `tasks/cancel`.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use mcproof_wire::protocol::extension::{self, TASKS};
use mcproof_wire::support::background;
use mcproof_wire::transport::server::{OutboundMessage, OutboundSender, ServiceCall};
use mcproof_wire::{RawJson, RawObject, Reply, RpcError, lock};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::executor::{RoundFuture, TaskCall, TaskExecutor};
use super::record::{TaskRecord, TaskState};
use super::store::{FileStore, RedisStore, TaskStore};
use super::subscriptions;
use super::task_table::TaskTable;
use crate::config::GatewaySettings;
use crate::replica::Replica;
use crate::request_context::cancellation::CancellationScope;
use crate::task_command::TaskCommand;
use crate::{IDENTITY, translate};

/// When a call becomes a task.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TaskStart {
    /// Before the call starts to run.
    Immediately,
    /// Only if a server responds with a task.
    WithServerTask,
}

/// Returns whether `call` declares the Tasks extension, and so may be answered with a task.
pub fn declares_tasks_extension(call: &ServiceCall) -> bool {
    call.revision.is_modern() && call.declares_extension(TASKS)
}

pub struct TaskManager {
    table: Arc<TaskTable>,
    /// Each running task holds one permit.
    permits: Arc<Semaphore>,
    max_running: usize,
    lifetime: Duration,
    input_timeout: Duration,
    is_receiving_commands: AtomicBool,
    has_cleaned_up: AtomicBool,
}

impl TaskManager {
    /// Uses the store of `replica`, or else files in `profile_directory`. Does no I/O.
    pub fn new(
        profile_directory: &Path,
        settings: &GatewaySettings,
        replica: Option<Arc<Replica>>,
    ) -> Arc<Self> {
        let max_stored = settings.max_stored_tasks.get();
        let store: Box<dyn TaskStore> = match replica {
            Some(replica) => Box::new(RedisStore::new(replica, max_stored)),
            None => Box::new(Arc::new(FileStore::new(
                &profile_directory.join("tasks"),
                max_stored,
            ))),
        };

        let max_running = settings.max_live_tasks.get().into();
        Arc::new(Self {
            table: Arc::new(TaskTable {
                store,
                running: Mutex::default(),
            }),
            permits: Arc::new(Semaphore::new(max_running)),
            max_running,
            lifetime: settings.task_ttl.0,
            input_timeout: settings.input_timeout.0,
            is_receiving_commands: AtomicBool::new(false),
            has_cleaned_up: AtomicBool::new(false),
        })
    }

    /// Answers a `tools/call` that declares the extension. `serve` runs one round of it as an
    /// ordinary call.
    pub async fn handle_call(
        self: &Arc<Self>,
        call: &ServiceCall,
        start: TaskStart,
        serve: impl Fn(ServiceCall, CancellationScope) -> RoundFuture + Send + Sync + 'static,
    ) -> Reply {
        // A task has no progress or log notifications, so they are forwarded only until the call
        // becomes a task.
        let (outbound, mut notifications) = OutboundSender::new();
        let task_call = TaskCall::new(
            ServiceCall {
                outbound,
                ..call.clone()
            },
            serve,
        );
        let mut round = task_call.start_round(call.params.clone());

        if start == TaskStart::WithServerTask {
            let scope = &task_call.cancellation_scope;
            let server_task_created = scope.wait_until(|state| state.has_server_task);
            match run_round_inline(&mut round, &mut notifications, call, server_task_created).await
            {
                Some(reply) if scope.get_state().has_server_task => {
                    round = std::future::ready(reply).boxed()
                }
                Some(reply) => return reply,
                None => {}
            }
        }

        let (record, permit) = match self.create_record(call).await {
            Ok(created) => created,
            // The call has already started, so the client gets its result as if it had not declared
            // the extension.
            Err(error) if start == TaskStart::WithServerTask => {
                let reply =
                    run_round_inline(&mut round, &mut notifications, call, std::future::pending())
                        .await;
                return reply.unwrap_or(Err(error));
            }
            Err(error) => return Err(error),
        };

        let handle = record
            .to_summary()
            .with("resultType", RawJson::from_value("task"));
        let executor = TaskExecutor::register(
            self.table.clone(),
            task_call,
            record,
            self.input_timeout,
            permit,
        );
        self.start_receiving_commands();
        self.start_first_cleanup();
        background::spawn(executor.run(round));
        Ok(call.complete_result(handle, &IDENTITY))
    }

    async fn create_record(
        &self,
        call: &ServiceCall,
    ) -> Result<(TaskRecord, OwnedSemaphorePermit), RpcError> {
        let Ok(permit) = self.permits.clone().try_acquire_owned() else {
            let message = format!(
                "{} tasks are running; wait for one to end, or raise `maxLiveTasks`",
                self.max_running
            );
            return Err(RpcError::internal(message));
        };

        let store = &self.table.store;
        let record = TaskRecord::new(call.peer.principal(), store.runner(), self.lifetime);
        store
            .create(record.clone())
            .await
            .map_err(|error| error.report("The task cannot be stored"))?;
        Ok((record, permit))
    }

    /// Starts a cleanup if none has run yet, because a short-lived gateway may exit before its
    /// first periodic one. It runs in the background, because scanning a large store would delay
    /// the handle.
    fn start_first_cleanup(self: &Arc<Self>) {
        let has_cleaned_up = self.has_cleaned_up.swap(true, Ordering::Relaxed);
        if !has_cleaned_up {
            let manager = self.clone();
            background::spawn(async move { manager.remove_expired().await });
        }
    }

    /// Delivers commands from other gateways in the background, until this process has no running
    /// task.
    fn start_receiving_commands(self: &Arc<Self>) {
        let was_receiving = self.is_receiving_commands.swap(true, Ordering::Relaxed);
        if was_receiving {
            return;
        }

        let manager = self.clone();
        background::spawn(async move {
            loop {
                for (id, command) in manager
                    .table
                    .store
                    .receive_commands()
                    .await
                    .unwrap_or_default()
                {
                    manager.table.deliver_command(&id, command);
                }
                // Hold the lock, so that no task is added between the check and the reset of the
                // flag.
                let running = lock(&manager.table.running);
                if running.is_empty() {
                    return manager
                        .is_receiving_commands
                        .store(false, Ordering::Relaxed);
                }
            }
        });
    }

    /// Answers `tasks/get`, `tasks/update` or `tasks/cancel`.
    pub async fn handle_request(&self, call: &ServiceCall) -> Reply {
        if !call.revision.is_modern() {
            return Err(RpcError::method_not_found(&call.method));
        }
        if !declares_tasks_extension(call) {
            return Err(extension::build_undeclared_error(TASKS));
        }

        let id = call
            .params
            .get_str("taskId")
            .ok_or_else(|| RpcError::invalid_params("`taskId` must be a string"))?;
        let record = match self
            .table
            .find_principal_task(&id, call.peer.principal())
            .await
        {
            Ok(Some(record)) => record,
            Ok(None) => {
                return Err(RpcError::invalid_params(
                    "There is no such task, or it has expired",
                ));
            }
            Err(error) => return Err(error.report_read_failure()),
        };

        let command = match call.method.as_str() {
            "tasks/update" => {
                extract_input_responses(&record, call)?.map(TaskCommand::ProvideInput)
            }
            "tasks/cancel" => (!record.state.is_final()).then_some(TaskCommand::Cancel),
            _ => return Ok(call.complete_result(record.to_details(), &IDENTITY)),
        };
        if let Some(command) = command {
            self.send_command(record, command).await?;
        }
        Ok(call.complete_result(RawObject::default(), &IDENTITY))
    }

    /// Sends `command` to the gateway that runs the task, which may be this one.
    async fn send_command(&self, record: TaskRecord, command: TaskCommand) -> Result<(), RpcError> {
        if record.runner == self.table.store.runner() {
            self.table.deliver_command(&record.id, command);
            return Ok(());
        }
        let result = self.table.store.send_command(record, command).await;
        result.map_err(|error| error.report("The gateway that runs the task cannot be notified"))
    }

    /// Returns those `taskIds` of a `subscriptions/listen` request that name tasks of its caller.
    pub async fn filter_subscribed_ids(&self, call: &ServiceCall) -> Result<Vec<String>, RpcError> {
        subscriptions::filter_subscribed_ids(&self.table, call, declares_tasks_extension(call))
            .await
    }

    /// Sends `notifications/tasks` for `task_ids`. Never returns, because the subscription stays
    /// open after they end.
    pub async fn notify_subscriber<T>(&self, task_ids: &[String], call: &ServiceCall) -> T {
        subscriptions::notify_until_finished(&self.table, task_ids, call).await;
        std::future::pending().await
    }

    /// Returns how many of this process's tasks are working, which excludes those that wait for
    /// input.
    pub fn count_working(&self) -> usize {
        lock(&self.table.running)
            .values()
            .filter(|task| task.record.borrow().state == TaskState::Working)
            .count()
    }

    pub async fn remove_expired(&self) {
        self.has_cleaned_up.store(true, Ordering::Relaxed);
        let _ = self.table.store.clean_up().await;
    }
}

/// Runs `round` as part of the client's `call`, and forwards its notifications. Returns `None` if
/// `stop` resolves first.
async fn run_round_inline(
    round: &mut RoundFuture,
    notifications: &mut mpsc::UnboundedReceiver<OutboundMessage>,
    call: &ServiceCall,
    stop: impl Future<Output = ()>,
) -> Option<Reply> {
    let mut stop = std::pin::pin!(stop);
    loop {
        tokio::select! {
            biased;
            Some(notification) = notifications.recv() => {
                call.outbound.send(notification.bytes);
            }
            reply = &mut *round => {
                while let Ok(notification) = notifications.try_recv() {
                    call.outbound.send(notification.bytes);
                }
                return Some(reply);
            }
            () = &mut stop => return None,
        }
    }
}

/// Returns the responses in a `tasks/update` that answer open requests of `record`. Fails if any of
/// those is invalid.
fn extract_input_responses(
    record: &TaskRecord,
    call: &ServiceCall,
) -> Result<Option<RawJson>, RpcError> {
    let Some(responses) = call.params.get_object("inputResponses") else {
        return Err(RpcError::invalid_params(
            "`inputResponses` must be an object",
        ));
    };
    let TaskState::InputRequired(requests) = &record.state else {
        return Ok(None);
    };

    let requests = requests.to_object().unwrap_or_default();
    let responses = translate::input::validate_responses(&requests, &responses, call.revision)?;
    Ok((!responses.is_empty()).then(|| responses.into()))
}
