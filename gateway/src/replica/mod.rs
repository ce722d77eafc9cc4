//! This gateway as one of several replicas that share a Redis or Valkey store.
//!
//! Each replica renews a lease to show that it is alive, and reads a mailbox of messages from the
//! other replicas. `store.lua` has the operations on the store. [`crate::tasks`] keeps its records
//! in the same store.

mod cipher;
mod connection;
mod message;
mod options;
mod retry_relay;
mod store_client;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use mcproof_wire::Reply;
use mcproof_wire::support::background;
use mcproof_wire::transport::server::{Service, ServiceCall};
use tokio::sync::{Mutex, mpsc};
use tokio::task::AbortHandle;
use tokio::time::sleep;

pub use self::cipher::DecryptError;
pub use self::connection::StoreError;
pub use self::message::ReplicaMessage;
pub use self::options::ReplicaOptions;
use self::retry_relay::RetryRelay;
use self::store_client::{MailboxEntry, RETRY_INTERVAL, StoreClient};
use crate::input::request_state::{OwningReplica, RequestStateSigner};
use crate::log;
use crate::task_command::{TaskCommand, TaskId};

/// The store rejected this replica at startup.
#[derive(Debug, thiserror::Error)]
#[error("{}", log::sanitize_text(&format!("{store}: {error}")))]
pub struct JoinError {
    store: String,
    error: StoreError,
}

#[derive(Debug, thiserror::Error)]
enum MailboxEntryError {
    #[error(transparent)]
    Decrypt(#[from] DecryptError),
    #[error("its type is unknown")]
    UnknownType,
}

pub struct Replica {
    pub store: Arc<StoreClient>,
    retry_relay: Arc<RetryRelay>,
    /// Names the store and the scope.
    log_prefix: String,
    is_connected: AtomicBool,
    renewal_task: OnceLock<AbortHandle>,
    task_command_sender: mpsc::UnboundedSender<(TaskId, TaskCommand)>,
    task_command_receiver: Mutex<mpsc::UnboundedReceiver<(TaskId, TaskCommand)>>,
}

impl Replica {
    /// Does not connect.
    pub fn new(options: ReplicaOptions) -> Arc<Self> {
        let log_prefix = format!(
            "store {}, scope `{}`",
            options.client.get_connection_info().addr(),
            options.scope
        );
        let store = Arc::new(StoreClient::new(options));
        let (task_command_sender, task_command_receiver) = mpsc::unbounded_channel();
        Arc::new(Self {
            retry_relay: Arc::new(RetryRelay::new(store.clone())),
            store,
            log_prefix,
            is_connected: AtomicBool::new(false),
            renewal_task: OnceLock::new(),
            task_command_sender,
            task_command_receiver: Mutex::new(task_command_receiver),
        })
    }

    /// Returns a signer whose states name this replica, and which every replica can verify.
    pub fn create_signer(&self) -> RequestStateSigner {
        RequestStateSigner::with_shared_key(
            self.store.cipher.derive_key(&[b"state"]),
            &self.store.replica_name,
        )
    }

    /// Acquires a lease, and starts to pass relayed retries to `service`. During an outage, it
    /// succeeds and keeps trying in the background.
    pub async fn join_store(self: &Arc<Self>, service: Arc<impl Service>) -> Result<(), JoinError> {
        match self.renew_lease(true).await {
            Ok(()) => tracing::info!("{}: joined", self.log_prefix),
            Err(error) if error.is_outage() => tracing::error!("{}: {error}", self.log_prefix),
            Err(error) => {
                return Err(JoinError {
                    store: self.log_prefix.clone(),
                    error,
                });
            }
        }

        let _ = self
            .renewal_task
            .set(background::spawn(self.clone().run_lease_renewal()));
        background::spawn(self.clone().read_mailbox(service));
        Ok(())
    }

    /// Releases the lease, so that the other replicas need not wait for it to expire.
    pub async fn release_lease(&self) {
        if let Some(renewal_task) = self.renewal_task.get() {
            renewal_task.abort();
        }
        if self.is_connected() {
            let _ = self.store.release_lease().await;
        }
    }

    /// Returns whether the last lease renewal succeeded.
    pub fn is_connected(&self) -> bool {
        self.is_connected.load(Ordering::Relaxed)
    }

    async fn renew_lease(&self, is_first: bool) -> Result<(), StoreError> {
        let result = self.store.renew_lease(is_first).await;
        self.is_connected.store(result.is_ok(), Ordering::Relaxed);
        result
    }

    async fn run_lease_renewal(self: Arc<Self>) {
        let heartbeat_interval = self.store.get_heartbeat_interval();
        loop {
            let was_connected = self.is_connected();
            sleep(if was_connected {
                heartbeat_interval
            } else {
                RETRY_INTERVAL.min(heartbeat_interval)
            })
            .await;

            match self.renew_lease(false).await {
                Ok(()) if was_connected => {}
                Ok(()) => tracing::info!("{}: reconnected", self.log_prefix),
                Err(error) if was_connected => tracing::error!("{}: {error}", self.log_prefix),
                Err(error) => log::error_once(format!("{}: {error}", self.log_prefix)),
            }
        }
    }

    /// Relays the retry `call` to `owner`. Returns `None` if `owner` has stopped and this replica
    /// can handle it instead.
    pub async fn relay_retry(&self, owner: OwningReplica, call: &ServiceCall) -> Option<Reply> {
        self.retry_relay.relay_retry(owner, call).await
    }

    /// Returns how many retries this replica is answering for other replicas.
    pub fn count_incoming_relays(&self) -> usize {
        self.retry_relay.count_incoming()
    }

    /// Waits for another replica's command for one of this replica's tasks.
    pub async fn next_task_command(&self) -> Option<(TaskId, TaskCommand)> {
        self.task_command_receiver.lock().await.recv().await
    }

    /// Handles mailbox entries forever. An entry is deleted only after it is handled, so a lost
    /// reply loses no message.
    async fn read_mailbox(self: Arc<Self>, service: Arc<impl Service>) {
        let mut handled_ids = Vec::new();
        loop {
            let entries = match self.store.poll_mailbox(&handled_ids).await {
                Ok(entries) => entries,
                Err(error) => {
                    // The lease renewal logs an outage.
                    if !error.is_outage() {
                        log::error_once(format!(
                            "{}: messages cannot be read: {error}",
                            self.log_prefix
                        ));
                    }
                    sleep(RETRY_INTERVAL).await;
                    continue;
                }
            };

            handled_ids.clear();
            for mut entry in entries {
                match self.decode_entry(&mut entry) {
                    Ok(ReplicaMessage::TaskCommand(task_id, command)) => {
                        let _ = self.task_command_sender.send((task_id, command));
                    }
                    Ok(ReplicaMessage::Relay(relay_id, message)) => {
                        self.retry_relay.handle_message(relay_id, message, &service)
                    }
                    Err(error) => log::warn_once(format!(
                        "{}: a message was dropped: {error}",
                        self.log_prefix
                    )),
                }
                handled_ids.push(entry.id);
            }
        }
    }

    fn decode_entry(&self, entry: &mut MailboxEntry) -> Result<ReplicaMessage, MailboxEntryError> {
        // `store.lua` itself writes entries of this kind, so they are not encrypted.
        if entry.kind == "lost" {
            tracing::warn!(
                "{}: a task was marked as failed while this replica had no lease; cancelling it",
                self.log_prefix
            );
            let task_id = TaskId::parse(&String::from_utf8_lossy(&entry.content))
                .ok_or(MailboxEntryError::UnknownType)?;
            return Ok(ReplicaMessage::TaskCommand(task_id, TaskCommand::Cancel));
        }

        let plaintext = self
            .store
            .cipher
            .decrypt(&self.store.replica_name, &mut entry.content)?;
        serde_json::from_slice(plaintext).map_err(|_| MailboxEntryError::UnknownType)
    }
}
