//! Relays a retry from the replica that received it (the origin) to the one where its call is
//! suspended (the owner).
//!
//! The owner handles the request as if the client had sent it directly, and sends back each
//! notification and the reply. Each side stops waiting for an unresponsive peer after one lease
//! duration.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use mcproof_wire::support::background;
use mcproof_wire::transport::server::{OutboundSender, Service, ServiceCall};
use mcproof_wire::{RawJson, Reply, RpcError, lock};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};

use super::message::{RelayMessage, RelayedRetry, ReplicaMessage};
use super::store_client::{RETRY_INTERVAL, StoreClient};
use crate::input::request_state::OwningReplica;
use crate::log;
use crate::task_command::generate_random_id;

const OWNER_STOPPED_MESSAGE: &str = "The replica that held the call of this requestState has \
                                     stopped; send the request again without it";

pub(super) struct RetryRelay {
    store: Arc<StoreClient>,
    /// The relays of which this replica is the origin, by relay id.
    outgoing: Mutex<HashMap<String, mpsc::UnboundedSender<RelayMessage>>>,
    /// The relays of which this replica is the owner. Dropping the sender cancels the request.
    incoming: Mutex<HashMap<String, oneshot::Sender<()>>>,
}

/// Unregisters an outgoing relay when it is dropped. If the reply has not arrived, also cancels the
/// request at the owner.
struct OutgoingRelayGuard<'a> {
    relay: &'a Arc<RetryRelay>,
    relay_id: String,
    owner_name: String,
    is_finished: bool,
}

impl Drop for OutgoingRelayGuard<'_> {
    fn drop(&mut self) {
        lock(&self.relay.outgoing).remove(&self.relay_id);
        if self.is_finished {
            return;
        }

        let relay = self.relay.clone();
        let owner_name = self.owner_name.clone();
        let relay_id = self.relay_id.clone();
        background::spawn_if_running(async move {
            relay
                .send_with_retries(&owner_name, &relay_id, RelayMessage::Withdrawn)
                .await;
        });
    }
}

fn build_internal_error(message: &str) -> RpcError {
    RpcError::internal(log::sanitize_text(message))
}

impl RetryRelay {
    pub fn new(store: Arc<StoreClient>) -> Self {
        Self {
            store,
            outgoing: Mutex::default(),
            incoming: Mutex::default(),
        }
    }

    pub fn count_incoming(&self) -> usize {
        lock(&self.incoming).len()
    }

    /// Relays the retry `call` to `owner`. Returns `None` if `owner` has stopped and this replica
    /// can handle it instead.
    pub async fn relay_retry(
        self: &Arc<Self>,
        owner: OwningReplica,
        call: &ServiceCall,
    ) -> Option<Reply> {
        let relay_id = generate_random_id();
        let (sender, messages) = mpsc::unbounded_channel();
        lock(&self.outgoing).insert(relay_id.clone(), sender);
        let mut guard = OutgoingRelayGuard {
            relay: self,
            relay_id: relay_id.clone(),
            owner_name: owner.name.clone(),
            is_finished: false,
        };

        let retry =
            RelayMessage::Retry(Box::new(RelayedRetry::new(call, &self.store.replica_name)));
        let is_owner_alive = match self
            .store
            .send_message(&owner.name, &ReplicaMessage::Relay(relay_id, retry))
            .await
        {
            Ok(is_sent) => is_sent,
            Err(error) => {
                let message =
                    format!("The retry cannot reach the replica that holds its call: {error}");
                return Some(Err(build_internal_error(&message)));
            }
        };
        if !is_owner_alive {
            guard.is_finished = true;
            return owner
                .is_required
                .then(|| Err(RpcError::invalid_params(OWNER_STOPPED_MESSAGE)));
        }

        let Some(reply) = self.wait_for_reply(messages, call).await else {
            let message = format!(
                "The replica that holds this call has been silent for {}: it has stopped, or the \
                 shared store is unavailable. The call may have run, and was not sent again",
                humantime::format_duration(self.store.lease_duration)
            );
            return Some(Err(build_internal_error(&message)));
        };
        guard.is_finished = true;
        Some(reply)
    }

    /// Waits for the owner's reply, and forwards its notifications to the client of `call`. Returns
    /// `None` if no message arrives for one lease duration.
    async fn wait_for_reply(
        &self,
        mut messages: mpsc::UnboundedReceiver<RelayMessage>,
        call: &ServiceCall,
    ) -> Option<Reply> {
        loop {
            match timeout(self.store.lease_duration, messages.recv())
                .await
                .ok()??
            {
                RelayMessage::Result(result) => return Some(Ok(result)),
                RelayMessage::Error(error) => return Some(Err(RpcError(error))),
                RelayMessage::Notification(notification) => {
                    call.outbound.send(notification.as_bytes().clone());
                }
                RelayMessage::Heartbeat | RelayMessage::Retry(_) | RelayMessage::Withdrawn => {}
            }
        }
    }

    /// Handles a `message` from this replica's mailbox.
    pub fn handle_message(
        self: &Arc<Self>,
        relay_id: String,
        message: RelayMessage,
        service: &Arc<impl Service>,
    ) {
        match message {
            RelayMessage::Retry(retry) => {
                self.spawn_incoming_retry(relay_id, *retry, service.clone())
            }
            RelayMessage::Withdrawn => {
                lock(&self.incoming).remove(&relay_id);
            }
            message => {
                if let Some(sender) = lock(&self.outgoing).get(&relay_id) {
                    let _ = sender.send(message);
                }
            }
        }
    }

    fn spawn_incoming_retry(
        self: &Arc<Self>,
        relay_id: String,
        retry: RelayedRetry,
        service: Arc<impl Service>,
    ) {
        // The store may deliver a message twice.
        if lock(&self.incoming).contains_key(&relay_id) {
            return;
        }
        let (cancel_sender, cancelled) = oneshot::channel();
        lock(&self.incoming).insert(relay_id.clone(), cancel_sender);

        let relay = self.clone();
        background::spawn(async move {
            tokio::select! {
                // If the retry was withdrawn before it started, its call must stay suspended.
                biased;
                _ = cancelled => {}
                () = relay.serve_retry(&relay_id, retry, service) => {}
            }
            lock(&relay.incoming).remove(&relay_id);
        });
    }

    /// Runs `retry` on `service`, and sends its origin the notifications, heartbeats and the reply.
    async fn serve_retry(&self, relay_id: &str, retry: RelayedRetry, service: Arc<impl Service>) {
        let origin = retry.origin.clone();
        let (outbound, mut notifications) = OutboundSender::new();
        let call = retry.into_call(outbound);
        let peer = call.peer.clone();
        let (reply_sender, mut reply_receiver) = oneshot::channel();

        // These are separate futures, so that the call keeps running while a message is being sent.
        let run_call = async {
            let _ = reply_sender.send(service.handle_call(call).await);
            std::future::pending().await
        };
        let report_to_origin = async {
            loop {
                let message = tokio::select! {
                    biased;
                    Some(notification) = notifications.recv() => {
                        RawJson::parse(&notification.bytes).map_or(RelayMessage::Heartbeat, RelayMessage::Notification)
                    }
                    Ok(reply) = &mut reply_receiver => match reply {
                        Ok(result) => RelayMessage::Result(result),
                        Err(error) => RelayMessage::Error(error.0),
                    },
                    () = sleep(self.store.get_heartbeat_interval()) => RelayMessage::Heartbeat,
                };

                let is_reply = matches!(message, RelayMessage::Result(_) | RelayMessage::Error(_));
                let is_sent = self.send_with_retries(&origin, relay_id, message).await;
                if is_reply || !is_sent {
                    return;
                }
            }
        };

        tokio::select! {
            () = run_call => {}
            () = report_to_origin => peer.close(),
        }
    }

    /// Sends `message`, and retries for up to one lease duration, which is as long as `recipient`
    /// waits. Returns whether it was sent.
    async fn send_with_retries(
        &self,
        recipient: &str,
        relay_id: &str,
        message: RelayMessage,
    ) -> bool {
        let message = ReplicaMessage::Relay(relay_id.into(), message);
        let send = async {
            loop {
                match self.store.send_message(recipient, &message).await {
                    Ok(is_sent) => return is_sent,
                    Err(_) => sleep(RETRY_INTERVAL).await,
                }
            }
        };
        timeout(self.store.lease_duration, send)
            .await
            .unwrap_or(false)
    }
}
