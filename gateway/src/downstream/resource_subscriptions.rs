//! A client's subscription to a resource. A session subscribes once for each URI, and again after a
//! reconnect.

use std::sync::{Arc, Weak};

use mcproof_wire::support::background;
use mcproof_wire::{RawJson, RawObject, RpcError, lock};

use super::exchange::{Exchange, OutgoingRequest};
use super::session::DownstreamSession;
use super::subscriptions::{
    ACKNOWLEDGEMENT_TIMEOUT, Subscription, SubscriptionEntry, wait_for_end_and_backoff,
};

/// One client's subscription to one resource. The gateway unsubscribes when the last guard for a
/// URI is dropped.
pub struct SubscriptionGuard {
    session: Arc<DownstreamSession>,
    uri: String,
    client_id: u64,
}

impl SubscriptionGuard {
    /// Subscribes the peer `client_id` to `uri`. Contacts the server only if `session` is not
    /// subscribed yet.
    pub async fn subscribe(
        session: &Arc<DownstreamSession>,
        uri: &str,
        client_id: u64,
    ) -> Result<Self, RpcError> {
        let build_guard = || Self {
            session: session.clone(),
            uri: uri.into(),
            client_id,
        };
        if let Some(entry) = lock(&session.subscriptions).get_mut(uri) {
            entry.client_ids.push(client_id);
            return Ok(build_guard());
        }

        let connection = session
            .get_or_connect()
            .await
            .map_err(|failure| session.server.build_error(failure))?;
        let subscription = Subscription::subscribe_to_resource(&connection, uri).await?;

        // Another client may have subscribed in the meantime.
        let mut table = lock(&session.subscriptions);
        let entry = table
            .entry(uri.into())
            .or_insert_with(|| SubscriptionEntry {
                client_ids: Vec::new(),
                renewal_task: background::spawn(keep_subscribed(
                    Arc::downgrade(session),
                    uri.into(),
                    subscription,
                )),
            });
        entry.client_ids.push(client_id);
        Ok(build_guard())
    }
}

/// Subscribes again each time that the subscription ends. This also restarts a server that has
/// crashed.
async fn keep_subscribed(
    session: Weak<DownstreamSession>,
    uri: String,
    first_subscription: Subscription,
) {
    let mut subscription = Some(first_subscription);
    let mut failure_count = 0;
    loop {
        wait_for_end_and_backoff(subscription, &mut failure_count).await;
        let Some(session) = session.upgrade() else {
            return;
        };
        subscription = match session.get_or_connect().await {
            Ok(connection) => Subscription::subscribe_to_resource(&connection, &uri)
                .await
                .ok(),
            Err(_) => None,
        };
    }
}

impl Drop for SubscriptionGuard {
    fn drop(&mut self) {
        let mut table = lock(&self.session.subscriptions);
        let Some(entry) = table.get_mut(&self.uri) else {
            return;
        };
        if let Some(index) = entry
            .client_ids
            .iter()
            .position(|client_id| *client_id == self.client_id)
        {
            entry.client_ids.swap_remove(index);
        }
        if !entry.client_ids.is_empty() {
            return;
        }

        entry.renewal_task.abort();
        table.remove(&self.uri);
        if let Some(connection) = self.session.get_open_connection()
            && !connection.is_modern()
        {
            // Send the request before returning, so that it cannot arrive after a new subscription
            // to the same URI.
            let params = RawObject::default().with("uri", RawJson::from_value(&self.uri));
            let mut exchange = Exchange::start(
                &connection,
                OutgoingRequest::new("resources/unsubscribe", &params),
            );
            background::spawn_if_running(async move {
                drop(exchange.wait_for_response(ACKNOWLEDGEMENT_TIMEOUT).await)
            });
        }
    }
}
