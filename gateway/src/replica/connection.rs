//! One connection to the store, opened on demand, with a timeout for each operation.
//!
//! The `redis` crate's connection manager keeps a connection that has stopped responding, or whose
//! server has become read-only in a failover. This type replaces its connection after any error.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcproof_wire::lock;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, RedisError, RedisResult};
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout_at};

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the shared store is unavailable ({0}); try again shortly")]
    Unavailable(RedisError),
    #[error("the shared store is unavailable (no response within {}); try again shortly", humantime::format_duration(*.0))]
    Timeout(Duration),
    #[error(
        "other replicas use this scope with another sealing key. Give every replica the same key, or give \
         this gateway its own `storeScope`"
    )]
    SealingKeyMismatch,
    #[error("the shared store rejected the credentials; check the user and password in its URL")]
    CredentialsRejected,
    #[error("the shared store rejected the command ({0})")]
    Rejected(RedisError),
    #[error(transparent)]
    Serialize(#[from] serde_json::Error),
}

impl StoreError {
    /// Returns true for a temporary error, which ends when the store recovers.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Unavailable(_) | Self::Timeout(_))
    }
}

impl From<RedisError> for StoreError {
    fn from(error: RedisError) -> Self {
        match error.code() {
            _ if error.is_io_error() => Self::Unavailable(error),
            Some("LOADING" | "READONLY" | "BUSY" | "MASTERDOWN") => Self::Unavailable(error),
            Some("OTHERKEY") => Self::SealingKeyMismatch,
            Some("NOAUTH" | "WRONGPASS") => Self::CredentialsRejected,
            _ if error.kind() == redis::ErrorKind::AuthenticationFailed => {
                Self::CredentialsRejected
            }
            _ => Self::Rejected(error),
        }
    }
}

/// Concurrent operations share one cell, and so one attempt to connect.
type ConnectionCell = Arc<OnceCell<MultiplexedConnection>>;

pub struct RedisConnection {
    client: Client,
    timeout: Duration,
    current: Mutex<ConnectionCell>,
}

impl RedisConnection {
    pub fn new(client: Client, timeout: Duration) -> Self {
        Self {
            client,
            timeout,
            current: Mutex::default(),
        }
    }

    /// Runs `operation`, which must be idempotent. An existing connection may have closed
    /// unnoticed, so after an I/O error on one, `operation` runs once more on a new connection.
    pub async fn execute<T, F>(
        &self,
        operation: impl Fn(MultiplexedConnection) -> F,
    ) -> Result<T, StoreError>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let deadline = Instant::now() + self.timeout;
        let config_without_timeouts = AsyncConnectionConfig::new()
            .set_connection_timeout(None)
            .set_response_timeout(None);
        let mut is_first_attempt = true;
        loop {
            let cell = lock(&self.current).clone();
            let may_retry = is_first_attempt && cell.initialized();
            let attempt = async {
                let connect = || {
                    self.client
                        .get_multiplexed_async_connection_with_config(&config_without_timeouts)
                };
                let connection = cell.get_or_try_init(connect).await?.clone();
                operation(connection).await
            };

            let result = timeout_at(deadline, attempt).await;
            if !matches!(result, Ok(Ok(_))) {
                self.discard_connection(&cell);
            }
            match result {
                Ok(Ok(value)) => return Ok(value),
                Ok(Err(error)) if may_retry && error.is_io_error() => is_first_attempt = false,
                Ok(Err(error)) => return Err(error.into()),
                Err(_) => return Err(StoreError::Timeout(self.timeout)),
            }
        }
    }

    /// Does nothing if another operation has already replaced `failed_cell`.
    fn discard_connection(&self, failed_cell: &ConnectionCell) {
        let mut current = lock(&self.current);
        if Arc::ptr_eq(&current, failed_cell) {
            *current = ConnectionCell::default();
        }
    }
}
