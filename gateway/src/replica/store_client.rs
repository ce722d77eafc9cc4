//! Runs the operations of `store.lua` for one replica, and reads that replica's mailbox.

use std::sync::LazyLock;
use std::time::Duration;

use mcproof_wire::support::text::encode_hex;
use redis::{FromRedisValue, Script, ToRedisArgs, Value};

use super::cipher::Cipher;
use super::connection::{RedisConnection, StoreError};
use super::message::ReplicaMessage;
use super::options::ReplicaOptions;
use crate::task_command::generate_random_id;

static STORE_SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("store.lua")));

/// The delay before a failed store operation is retried.
pub const RETRY_INTERVAL: Duration = Duration::from_millis(250);
/// How long one mailbox read blocks. This also bounds how long an unresponsive connection goes
/// unnoticed.
const MAILBOX_POLL_TIMEOUT: Duration = Duration::from_secs(1);
const MAILBOX_BATCH_SIZE: usize = 16;
const HEARTBEATS_PER_LEASE: u32 = 5;

/// One entry of a Redis stream, which has a single field.
pub struct MailboxEntry {
    pub id: String,
    /// The field's name.
    pub kind: String,
    pub content: Vec<u8>,
}

pub struct StoreClient {
    /// Random, and so different after each restart.
    pub replica_name: String,
    pub cipher: Cipher,
    pub lease_duration: Duration,
    key_prefix: String,
    /// Lets the store detect a replica with a different sealing key.
    key_digest: String,
    command_connection: RedisConnection,
    /// Used only for the lease, so that storing a large result cannot delay a renewal.
    lease_connection: RedisConnection,
    mailbox_connection: RedisConnection,
}

impl StoreClient {
    pub(super) fn new(options: ReplicaOptions) -> Self {
        let ReplicaOptions {
            client,
            sealing_key: key,
            scope,
            lease_duration: lease,
            timeout,
        } = options;
        let cipher = Cipher::new(&key, &scope);
        Self {
            replica_name: generate_random_id(),
            key_prefix: format!("mcproof:{{{scope}}}:"),
            key_digest: encode_hex(&cipher.derive_key(&[b"digest"])),
            cipher,
            lease_duration: lease,
            command_connection: RedisConnection::new(client.clone(), timeout),
            lease_connection: RedisConnection::new(client.clone(), timeout),
            mailbox_connection: RedisConnection::new(client, timeout + MAILBOX_POLL_TIMEOUT),
        }
    }

    /// Returns how often a replica renews its lease, and sends a heartbeat for a relayed retry.
    pub(super) fn get_heartbeat_interval(&self) -> Duration {
        self.lease_duration / HEARTBEATS_PER_LEASE
    }

    /// Runs the function `operation` of `store.lua`.
    pub async fn run_operation<T: FromRedisValue>(
        &self,
        operation: &str,
        arguments: impl ToRedisArgs,
    ) -> Result<T, StoreError> {
        self.run_operation_on(&self.command_connection, operation, arguments)
            .await
    }

    async fn run_operation_on<T: FromRedisValue>(
        &self,
        connection: &RedisConnection,
        operation: &str,
        arguments: impl ToRedisArgs,
    ) -> Result<T, StoreError> {
        let mut invocation = STORE_SCRIPT.key(&self.key_prefix);
        invocation
            .arg((
                &self.replica_name,
                self.lease_duration.as_millis() as u64,
                &self.key_digest,
                operation,
            ))
            .arg(arguments);
        let invocation = &invocation;
        connection
            .execute(|mut connection| async move { invocation.invoke_async(&mut connection).await })
            .await
    }

    pub(super) async fn renew_lease(&self, is_first: bool) -> Result<(), StoreError> {
        self.run_operation_on(&self.lease_connection, "renew", is_first)
            .await
    }

    pub(super) async fn release_lease(&self) -> Result<(), StoreError> {
        self.run_operation_on(&self.lease_connection, "release", None::<u8>)
            .await
    }

    /// Adds `message` to the mailbox of the replica `recipient`, or returns false if that replica
    /// has stopped. A message may be delivered twice.
    pub async fn send_message(
        &self,
        recipient: &str,
        message: &ReplicaMessage,
    ) -> Result<bool, StoreError> {
        let ciphertext = self
            .cipher
            .encrypt(recipient, &serde_json::to_vec(message)?);
        self.run_operation("post", (recipient, ciphertext)).await
    }

    /// Deletes the entries `handled_ids` from this replica's mailbox, and then waits briefly for
    /// the next entries.
    pub(super) async fn poll_mailbox(
        &self,
        handled_ids: &[String],
    ) -> Result<Vec<MailboxEntry>, StoreError> {
        let mailbox_key = format!("{}mail:{}", self.key_prefix, self.replica_name);
        let mut pipeline = redis::pipe();
        if !handled_ids.is_empty() {
            pipeline
                .cmd("XDEL")
                .arg(&mailbox_key)
                .arg(handled_ids)
                .ignore();
        }
        pipeline
            .cmd("XREAD")
            .arg((
                "COUNT",
                MAILBOX_BATCH_SIZE,
                "BLOCK",
                MAILBOX_POLL_TIMEOUT.as_millis() as u64,
            ))
            .arg(("STREAMS", &mailbox_key, 0));

        let pipeline = &pipeline;
        let query =
            |mut connection| async move { pipeline.query_async::<(Value,)>(&mut connection).await };
        let (reply,) = self.mailbox_connection.execute(query).await?;
        Ok(parse_stream_entries(reply))
    }
}

/// Parses a reply to `XREAD`, which has the form `[[stream_name, [[id, [field, value]], ...]],
/// ...]`.
fn parse_stream_entries(reply: Value) -> Vec<MailboxEntry> {
    let into_items = |value: Value| value.into_sequence().unwrap_or_default();
    let mut entries = Vec::new();
    for stream in into_items(reply) {
        let Some(stream_entries) = into_items(stream).pop() else {
            continue;
        };
        for entry in into_items(stream_entries) {
            let Ok((id, fields)) = <(String, Value)>::from_redis_value(entry) else {
                continue;
            };
            let (kind, content) = <(String, Vec<u8>)>::from_redis_value(fields).unwrap_or_default();
            entries.push(MailboxEntry { id, kind, content });
        }
    }
    entries
}
