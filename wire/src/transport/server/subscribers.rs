//! The subscribers to change notifications: sessions in legacy revisions, and open
//! `subscriptions/listen` requests in stateless revisions.

use std::sync::{Arc, Mutex, Weak};

use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use super::outbound_queue::OutboundSender;
use super::peer::Peer;
use super::service::ServiceCall;
use crate::jsonrpc::frame;
use crate::protocol::meta;
use crate::{RawJson, RawObject, RpcError, lock};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChangeEvent {
    Tools,
    Prompts,
    Resources,
    /// The resource with this URI.
    Resource(String),
}

impl ChangeEvent {
    pub fn get_method(&self) -> &'static str {
        match self {
            Self::Tools => "notifications/tools/list_changed",
            Self::Prompts => "notifications/prompts/list_changed",
            Self::Resources => "notifications/resources/list_changed",
            Self::Resource(_) => "notifications/resources/updated",
        }
    }
}

/// The changes that a client subscribes to, in the format of `subscriptions/listen`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SubscriptionFilter {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub tools_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub prompts_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub resources_list_changed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resource_subscriptions: Vec<String>,
    /// Not deserialized, so that only a server with the Tasks extension can grant task
    /// subscriptions.
    #[serde(skip_deserializing, skip_serializing_if = "Vec::is_empty")]
    pub task_ids: Vec<String>,
}

impl SubscriptionFilter {
    pub fn subscribe_to_all_lists(&mut self) {
        self.tools_list_changed = true;
        self.prompts_list_changed = true;
        self.resources_list_changed = true;
    }

    /// Parses the filter of a `subscriptions/listen` request.
    pub fn from_call(call: &ServiceCall) -> Result<Self, RpcError> {
        let filter = call
            .params
            .get("notifications")
            .filter(|filter| filter.is_object());
        filter
            .and_then(|filter| filter.parse_as().ok())
            .ok_or_else(|| RpcError::invalid_params("`notifications` is invalid"))
    }

    pub fn matches_change(&self, change: &ChangeEvent) -> bool {
        match change {
            ChangeEvent::Tools => self.tools_list_changed,
            ChangeEvent::Prompts => self.prompts_list_changed,
            ChangeEvent::Resources => self.resources_list_changed,
            ChangeEvent::Resource(uri) => self.resource_subscriptions.contains(uri),
        }
    }
}

struct OpenSubscription {
    peer: Arc<Peer>,
    outbound: OutboundSender,
    id: RawJson,
    filter: SubscriptionFilter,
}

#[derive(Default)]
pub struct SubscriberRegistry {
    sessions: Mutex<Vec<(Weak<Peer>, SubscriptionFilter)>>,
    /// Each subscription is owned by its request, so it is dropped when that request is cancelled.
    subscriptions: Mutex<Vec<Weak<OpenSubscription>>>,
    close_signal: Notify,
}

impl SubscriberRegistry {
    /// Applies `update` to the filter of the session `peer`. A new session starts with an empty
    /// filter.
    pub fn update_session_filter(
        &self,
        peer: &Arc<Peer>,
        update: impl FnOnce(&mut SubscriptionFilter),
    ) {
        let mut sessions = lock(&self.sessions);
        sessions.retain(|(peer, _)| peer.strong_count() > 0);

        let index = match sessions
            .iter()
            .position(|(session, _)| session.as_ptr() == Arc::as_ptr(peer))
        {
            Some(index) => index,
            None => {
                sessions.push((Arc::downgrade(peer), SubscriptionFilter::default()));
                sessions.len() - 1
            }
        };
        let (_, filter) = &mut sessions[index];
        update(filter);
    }

    /// Acknowledges a subscription with the `granted` filter, and keeps it open until the client
    /// disconnects or [`Self::close_subscriptions`] is called. Returns the result of the
    /// `subscriptions/listen` request.
    pub async fn serve_subscription(
        &self,
        call: &ServiceCall,
        granted: SubscriptionFilter,
    ) -> RawObject {
        let subscription = Arc::new(OpenSubscription {
            peer: call.peer.clone(),
            outbound: call.outbound.clone(),
            id: call.id.clone(),
            filter: granted,
        });

        {
            // The lock ensures that the acknowledgement is sent before any notification.
            let mut subscriptions = lock(&self.subscriptions);
            subscriptions.retain(|subscription| subscription.strong_count() > 0);
            let params = RawObject::default()
                .with("notifications", RawJson::from_value(&subscription.filter));
            call.send_notification(
                "notifications/subscriptions/acknowledged",
                &add_subscription_id(params, &call.id).into(),
            );
            subscriptions.push(Arc::downgrade(&subscription));
        }

        tokio::select! {
            () = call.peer.wait_until_closed() => {}
            () = self.close_signal.notified() => {}
        }
        add_subscription_id(RawObject::default(), &subscription.id)
    }

    /// Ends every open subscription gracefully, as before a shutdown.
    pub fn close_subscriptions(&self) {
        self.close_signal.notify_waiters();
    }

    /// Notifies every subscriber whose filter matches `change`. `params` has the notification's
    /// members other than `uri`.
    pub fn notify_all(&self, change: &ChangeEvent, params: RawObject) {
        self.notify_selected(change, params, |_| true);
    }

    /// Like [`Self::notify_all`], but only for the peers that pass `is_selected`. An existing `uri`
    /// in `params` is kept, because it may name a part of the subscribed resource.
    pub fn notify_selected(
        &self,
        change: &ChangeEvent,
        mut params: RawObject,
        is_selected: impl Fn(&Peer) -> bool,
    ) {
        if let ChangeEvent::Resource(uri) = change
            && params.get("uri").is_none()
        {
            params.set("uri", RawJson::from_value(uri));
        }

        let session_params = (!params.is_empty()).then(|| params.clone().into());
        for (peer, filter) in lock(&self.sessions).iter() {
            if filter.matches_change(change)
                && let Some(peer) = peer.upgrade()
                && is_selected(&peer)
            {
                peer.send_notification(change.get_method(), session_params.as_ref());
            }
        }

        for subscription in lock(&self.subscriptions).iter().filter_map(Weak::upgrade) {
            if subscription.filter.matches_change(change) && is_selected(&subscription.peer) {
                let params = add_subscription_id(params.clone(), &subscription.id).into();
                subscription.outbound.send(frame::encode_notification(
                    change.get_method(),
                    Some(&params),
                ));
            }
        }
    }
}

fn add_subscription_id(object: RawObject, subscription_id: &RawJson) -> RawObject {
    let object_meta = object
        .get_object("_meta")
        .unwrap_or_default()
        .with(meta::SUBSCRIPTION_ID, subscription_id.clone());
    object.with("_meta", object_meta)
}
