//! The gateway's subscriptions on one connection, in either era, and the table of clients that
//! share them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::support::background;
use mcproof_wire::transport::server::{ChangeEvent, Peer, SubscriptionFilter};
use mcproof_wire::{RawJson, RawObject, RpcError, code};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout};

use super::backoff::compute_backoff;
use super::connection::Connection;
use super::connection_state::ExchangeEvent;
use super::context::ServerContext;
use super::exchange::{Exchange, OutgoingRequest, send_request};
use crate::access_rules::Subject;
use crate::server_error::{RequestFailure, ServerError};

/// How long a server has to acknowledge the start or the end of a subscription.
pub(super) const ACKNOWLEDGEMENT_TIMEOUT: Duration = Duration::from_secs(2);
/// The backoff is reset after a subscription that lasted this long.
const MIN_STABLE_DURATION: Duration = Duration::from_secs(10);

/// The resources that a session is subscribed to, by URI.
pub(super) type SubscriptionTable = HashMap<String, SubscriptionEntry>;

pub(super) struct SubscriptionEntry {
    /// The peer id for each `SubscriptionGuard`. A client may appear more than once.
    pub client_ids: Vec<u64>,
    pub renewal_task: AbortHandle,
}

/// A subscription on one connection.
pub(super) enum Subscription {
    /// `resources/subscribe`, which lasts as long as the connection.
    Legacy(Arc<Connection>),
    /// `subscriptions/listen`, which lasts as long as that request.
    Modern(Exchange),
}

impl Subscription {
    /// Sends `subscriptions/listen`. Returns the subscription, and the part of `filter` that the
    /// server granted.
    async fn start_listening(
        connection: &Arc<Connection>,
        filter: &SubscriptionFilter,
    ) -> Result<(Self, SubscriptionFilter), RpcError> {
        let params = RawObject::default().with("notifications", RawJson::from_value(filter));
        let mut exchange = Exchange::start(
            connection,
            OutgoingRequest::new("subscriptions/listen", &params),
        );
        let cause = match timeout(ACKNOWLEDGEMENT_TIMEOUT, exchange.next_event()).await {
            Ok(ExchangeEvent::Acknowledged(params)) => {
                let granted = params
                    .get("notifications")
                    .and_then(|granted| granted.parse_as().ok());
                return Ok((Self::Modern(exchange), granted.unwrap_or_default()));
            }
            Ok(ExchangeEvent::Response(Err(error))) => return Err(error),
            Ok(ExchangeEvent::Failed(failure)) => failure.into_cause(),
            _ => ServerError::SubscriptionNotAcknowledged,
        };
        Err(connection.server.build_error(RequestFailure::NotRun(cause)))
    }

    pub async fn subscribe_to_resource(
        connection: &Arc<Connection>,
        uri: &str,
    ) -> Result<Self, RpcError> {
        let build_unsupported_error = || {
            let message = format!(
                "The server `{}` offers no subscription to {uri}",
                connection.server.name
            );
            RpcError::new(code::METHOD_NOT_FOUND, message)
        };
        if !connection
            .handshake()
            .has_capability_flag("resources", "subscribe")
        {
            return Err(build_unsupported_error());
        }

        if connection.is_modern() {
            let filter = SubscriptionFilter {
                resource_subscriptions: vec![uri.into()],
                ..SubscriptionFilter::default()
            };
            let (subscription, granted) = Self::start_listening(connection, &filter).await?;
            return if granted == filter {
                Ok(subscription)
            } else {
                Err(build_unsupported_error())
            };
        }

        let params = RawObject::default().with("uri", RawJson::from_value(uri));
        let response = send_request(connection, "resources/subscribe", &params).await;
        response.map_err(|failure| connection.server.build_error(failure))??;
        Ok(Self::Legacy(connection.clone()))
    }
}

/// Waits until `subscription` ends, updates `failure_count`, and then waits for the backoff.
/// `subscription` is `None` if the last attempt to subscribe failed.
pub(super) async fn wait_for_end_and_backoff(
    subscription: Option<Subscription>,
    failure_count: &mut u32,
) {
    let started_at = Instant::now();
    match subscription {
        Some(Subscription::Modern(mut exchange)) => drop(exchange.next_event().await),
        Some(Subscription::Legacy(connection)) => connection.wait_until_closed().await,
        None => {}
    }

    *failure_count = if started_at.elapsed() > MIN_STABLE_DURATION {
        1
    } else {
        *failure_count + 1
    };
    sleep(compute_backoff(*failure_count)).await;
}

/// Subscribes to the list changes of a stateless server, which sends them only on request. Returns
/// after the first attempt, and renews the subscription in the background until the connection
/// closes.
pub(super) async fn subscribe_to_list_changes(connection: &Arc<Connection>) {
    let notifies_changes = |capability| {
        connection
            .handshake()
            .has_capability_flag(capability, "listChanged")
    };
    let filter = SubscriptionFilter {
        tools_list_changed: notifies_changes("tools"),
        prompts_list_changed: notifies_changes("prompts"),
        resources_list_changed: notifies_changes("resources"),
        ..SubscriptionFilter::default()
    };
    if !connection.is_modern() || filter == SubscriptionFilter::default() {
        return;
    }

    let mut attempt = Subscription::start_listening(connection, &filter).await;
    let connection = connection.clone();
    background::spawn(async move {
        let renewal = async {
            let mut failure_count = 0;
            loop {
                let subscription = attempt.ok().map(|(subscription, _granted)| subscription);
                wait_for_end_and_backoff(subscription, &mut failure_count).await;
                attempt = Subscription::start_listening(&connection, &filter).await;
            }
        };
        tokio::select! {
            biased;
            () = connection.wait_until_closed() => {}
            () = renewal => {}
        }
    });
}

/// Handles `notifications/resources/updated`: invalidates the cache, and notifies the subscribed
/// clients in `table`.
pub(super) fn handle_resource_update(
    server: &ServerContext,
    table: &SubscriptionTable,
    params: &RawObject,
) {
    let Some(updated_uri) = params.get_str("uri") else {
        return;
    };
    server
        .shared
        .resource_cache
        .invalidate(&server.name, |cached_uri| {
            is_same_or_subresource(cached_uri, &updated_uri)
        });

    for (uri, entry) in table {
        if !is_same_or_subresource(uri, &updated_uri) {
            continue;
        }
        // The subscribed URI has been authorized, but a subresource has not.
        let is_permitted =
            *uri == updated_uri || server.policy.permits(Subject::Resource(&updated_uri));
        let is_recipient = |peer: &Peer| is_permitted && entry.client_ids.contains(&peer.id());
        server.shared.subscribers.notify_selected(
            &ChangeEvent::Resource(uri.clone()),
            params.clone(),
            is_recipient,
        );
    }
}

/// Returns whether `updated_uri` is `uri` or a part of it. A server may report an update of either.
fn is_same_or_subresource(uri: &str, updated_uri: &str) -> bool {
    let Some(suffix) = updated_uri.strip_prefix(uri) else {
        return false;
    };
    suffix.is_empty() || uri.ends_with('/') || suffix.starts_with(['/', '#', '?'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subresource_must_start_at_a_uri_delimiter() {
        for updated_uri in ["x:a", "x:a/b", "x:a#b", "x:a?b"] {
            assert!(is_same_or_subresource("x:a", updated_uri), "{updated_uri}");
        }
        assert!(is_same_or_subresource("x:a/", "x:a/b"));
        assert!(!is_same_or_subresource("x:a", "x:ab"));
        assert!(!is_same_or_subresource("x:a/b", "x:a"));
    }
}
