//! Serves resource subscriptions in both eras. Each client subscription holds a subscription at the
//! resource's server.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use futures_util::future::{BoxFuture, join_all};
use mcproof_wire::support::background;
use mcproof_wire::transport::server::{Peer, ServiceCall, SubscriberRegistry, SubscriptionFilter};
use mcproof_wire::{RawJson, Reply, RpcError, lock};

use super::capabilities::MergedCapabilities;
use super::lookup::{find_ui_resource_tool, require_permit, to_resource_subject};
use super::params::{build_not_found_error, get_string_param};
use super::server_set::ServerSet;
use super::uri_router::UriRouter;
use crate::IDENTITY;
use crate::downstream::{Server, SubscriptionGuard};
use crate::policy::Action;
use crate::request_context::RequestContext;
use crate::tasks::TaskManager;

/// The maximum number of subscribed URIs for one session, or for one `subscriptions/listen`
/// request.
const MAX_SUBSCRIPTIONS: usize = 1000;

/// The subscriptions of one legacy session, by URI.
type SessionSubscriptions = HashMap<String, SubscriptionGuard>;

pub struct SubscriptionHandler {
    servers: Arc<ServerSet>,
    uri_router: Arc<UriRouter>,
    subscribers: Arc<SubscriberRegistry>,
    tasks: Arc<TaskManager>,
    /// By session id.
    sessions: Arc<Mutex<HashMap<u64, SessionSubscriptions>>>,
}

impl SubscriptionHandler {
    pub fn new(
        servers: Arc<ServerSet>,
        uri_router: Arc<UriRouter>,
        subscribers: Arc<SubscriberRegistry>,
        tasks: Arc<TaskManager>,
    ) -> Self {
        Self {
            servers,
            uri_router,
            subscribers,
            tasks,
            sessions: Arc::default(),
        }
    }

    /// Handles `resources/subscribe`.
    pub async fn handle_subscribe(&self, call: &ServiceCall, caller: &RequestContext) -> Reply {
        let uri = get_string_param(call, "uri")?.into_owned();
        let guard = self.subscribe_to_uri(&uri, caller).await?;

        let mut sessions = lock(&self.sessions);
        let subscriptions = sessions.entry(call.peer.id()).or_insert_with(|| {
            self.spawn_session_cleanup(&call.peer);
            HashMap::new()
        });
        let is_new = !subscriptions.contains_key(&uri);
        if is_new && subscriptions.len() >= MAX_SUBSCRIPTIONS {
            return Err(build_limit_error());
        }

        subscriptions.insert(uri.clone(), guard);
        if is_new {
            self.subscribers
                .update_session_filter(&call.peer, |filter| {
                    filter.resource_subscriptions.push(uri)
                });
        }
        Ok(RawJson::EMPTY_OBJECT)
    }

    /// Handles `resources/unsubscribe`.
    pub fn handle_unsubscribe(&self, call: &ServiceCall) -> Reply {
        let uri = get_string_param(call, "uri")?;
        self.subscribers
            .update_session_filter(&call.peer, |filter| {
                filter
                    .resource_subscriptions
                    .retain(|subscribed_uri| *subscribed_uri != uri);
            });
        if let Some(subscriptions) = lock(&self.sessions).get_mut(&call.peer.id()) {
            subscriptions.remove(&*uri);
        }
        Ok(RawJson::EMPTY_OBJECT)
    }

    /// Handles `subscriptions/listen`. It returns when the subscription ends.
    pub async fn handle_listen(&self, call: &ServiceCall, caller: &RequestContext) -> Reply {
        let mut filter = SubscriptionFilter::from_call(call)?;
        let mut uris = std::mem::take(&mut filter.resource_subscriptions);
        let mut seen_uris = HashSet::new();
        uris.retain(|uri| seen_uris.insert(uri.clone()));
        if uris.len() > MAX_SUBSCRIPTIONS {
            return Err(build_limit_error());
        }

        filter.task_ids = self.tasks.filter_subscribed_ids(call).await?;
        let declared = MergedCapabilities::collect(&self.servers, caller)
            .await
            .to_list_filter();
        filter.tools_list_changed &= declared.tools_list_changed;
        filter.prompts_list_changed &= declared.prompts_list_changed;
        filter.resources_list_changed &= declared.resources_list_changed;

        // The guards must live until this request ends.
        let guards = join_all(uris.iter().map(|uri| self.subscribe_to_uri(uri, caller))).await;
        for (uri, guard) in uris.into_iter().zip(&guards) {
            if guard.is_ok() {
                filter.resource_subscriptions.push(uri);
            }
        }

        let task_ids = filter.task_ids.clone();
        let result = tokio::select! {
            // `serve_subscription` must send its acknowledgement before any task notification.
            biased;
            result = self.subscribers.serve_subscription(call, filter) => result,
            never = self.tasks.notify_subscriber(&task_ids, call) => never,
        };
        Ok(call.complete_result(result, &IDENTITY))
    }

    /// Subscribes again to each URI of the caller's session, at the connections that `caller` now
    /// uses.
    pub async fn renew_subscriptions(&self, caller: &RequestContext) {
        let session_id = caller.peer.id();
        let uris: Vec<_> = lock(&self.sessions)
            .get(&session_id)
            .into_iter()
            .flat_map(HashMap::keys)
            .cloned()
            .collect();

        for uri in uris {
            let Ok(new_guard) = self.subscribe_to_uri(&uri, caller).await else {
                continue;
            };
            if let Some(subscriptions) = lock(&self.sessions).get_mut(&session_id)
                && let Some(guard) = subscriptions.get_mut(&uri)
            {
                *guard = new_guard;
            }
        }
    }

    /// Removes the subscriptions of `peer` when its session closes.
    fn spawn_session_cleanup(&self, peer: &Arc<Peer>) {
        let sessions = self.sessions.clone();
        let session_id = peer.id();
        let closed = peer.wait_until_closed();
        background::spawn(async move {
            closed.await;
            lock(&sessions).remove(&session_id);
        });
    }

    /// Subscribes at the first server that accepts `uri`. If none does, returns the first error.
    fn subscribe_to_uri<'a>(
        &'a self,
        uri: &'a str,
        caller: &'a RequestContext,
    ) -> BoxFuture<'a, Result<SubscriptionGuard, RpcError>> {
        Box::pin(async move {
            let mut first_error = None;
            for server in self.uri_router.find_servers(uri, caller).await? {
                match subscribe_at_server(&server, uri, caller).await {
                    Ok(guard) => return Ok(guard),
                    Err(error) => first_error = first_error.or(Some(error)),
                }
            }
            Err(first_error.unwrap_or_else(|| build_not_found_error(uri, caller.revision)))
        })
    }
}

async fn subscribe_at_server(
    server: &Arc<Server>,
    uri: &str,
    caller: &RequestContext,
) -> Result<SubscriptionGuard, RpcError> {
    let declaring_tool = find_ui_resource_tool(server, uri, caller).await?;
    let permit = require_permit(
        server,
        caller,
        Action::Subscribe,
        to_resource_subject(uri, declaring_tool.as_deref()),
    )?;

    let (session, _) = server.connect(caller).await.map_err(|failure| {
        permit.record_if_not_admitted();
        server.build_error(failure)
    })?;
    permit.record_access();
    SubscriptionGuard::subscribe(&session, uri, caller.peer.id()).await
}

fn build_limit_error() -> RpcError {
    RpcError::invalid_params(format!(
        "A client may subscribe to at most {MAX_SUBSCRIPTIONS} resources"
    ))
}
