//! The state of one mock server behind the proxy: its items, processes, sessions and subscriptions.

use std::collections::{HashMap, HashSet};

use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::transport::server::{ChangeEvent, SubscriptionFilter};
use mcproof_wire::{RawJson, RawObject, Reply, Revision, RpcError, Transport};
use serde_json::{Map, json};

use super::mock_items::MockItems;
use crate::mock_server::{ChannelId, DefaultResponses, MockTransport, ReplyAddress, SessionRouter};

/// A cursor is a page index between these strings. They contain characters that a proxy may mangle
/// by encoding them.
const CURSOR_PREFIX: &str = "page+";
const CURSOR_SUFFIX: &str = "/==";

/// A legacy session, which `initialize` started.
pub struct Session {
    pub revision: Revision,
    pub capabilities: RawJson,
    pub subscribed_uris: Vec<String>,
}

/// An open `subscriptions/listen` request.
pub struct Subscription {
    pub address: ReplyAddress,
    pub request_id: RawJson,
    pub filter: SubscriptionFilter,
}

/// A recipient of a change notification.
pub struct Subscriber {
    pub address: ReplyAddress,
    /// `None` for a legacy session.
    pub subscription_id: Option<RawJson>,
}

pub struct MockServer {
    pub router: SessionRouter,
    pub items: MockItems,
    pub defaults: DefaultResponses,
    /// The channels of the running stdio processes.
    pub processes: HashSet<ChannelId>,
    /// The processes that the proxy has asked to stop, the sessions that it deleted, and the HTTP
    /// requests that it closed.
    pub closed_channels: HashSet<ChannelId>,
    pub sessions: HashMap<ChannelId, Session>,
    pub subscriptions: Vec<Subscription>,
}

fn build_default_responses(server_name: &str) -> DefaultResponses {
    let results = [
        ("ping", json!({})),
        ("logging/setLevel", json!({})),
        (
            "tools/call",
            json!({"content": [{"type": "text", "text": "ok"}]}),
        ),
        (
            "prompts/get",
            json!({"messages": [{"role": "user", "content": {"type": "text", "text": "ok"}}]}),
        ),
        ("completion/complete", json!({"completion": {"values": []}})),
    ];
    DefaultResponses {
        server_info: json!({"name": server_name, "version": env!("CARGO_PKG_VERSION")}),
        capabilities: json!({
            "tools": {"listChanged": true},
            "prompts": {"listChanged": true},
            "resources": {"listChanged": true, "subscribe": true},
            "logging": {},
            "completions": {},
        }),
        results: Map::from_iter(results.map(|(method, result)| (method.into(), result))),
        cache_ttl_ms: 0,
    }
}

impl MockServer {
    pub fn new(transport: MockTransport, items: MockItems) -> Self {
        Self {
            router: SessionRouter::new(transport),
            defaults: build_default_responses(&items.server_name),
            items,
            processes: HashSet::new(),
            closed_channels: HashSet::new(),
            sessions: HashMap::new(),
            subscriptions: Vec::new(),
        }
    }

    pub fn get_session(&self, address: ReplyAddress) -> Option<&Session> {
        self.sessions.get(&address.session?)
    }

    /// Ends every session and process, as a server restart would.
    pub fn restart(&mut self) {
        for channel in self.sessions.keys().chain(&self.processes) {
            self.router.expire_session(*channel);
        }
        self.sessions.clear();
        self.subscriptions.clear();
    }

    /// Returns the sessions and subscriptions that must be notified of `change`.
    pub fn list_subscribers(&self, change: &ChangeEvent) -> Vec<Subscriber> {
        let mut subscribers = Vec::new();
        for (channel, session) in &self.sessions {
            let is_subscribed = match change {
                ChangeEvent::Resource(uri) => session.subscribed_uris.contains(uri),
                _ => true,
            };
            if is_subscribed {
                subscribers.push(Subscriber {
                    address: ReplyAddress::from_session(*channel),
                    subscription_id: None,
                });
            }
        }

        for subscription in self
            .subscriptions
            .iter()
            .filter(|subscription| subscription.filter.matches_change(change))
        {
            subscribers.push(Subscriber {
                address: subscription.address,
                subscription_id: Some(subscription.request_id.clone()),
            });
        }
        subscribers
    }

    pub fn remove_channel(&mut self, channel: ChannelId) {
        self.closed_channels.insert(channel);
        self.subscriptions.retain(|subscription| {
            subscription.address.post.or(subscription.address.session) != Some(channel)
        });
        // A Streamable HTTP session has the channel id of its first POST, and outlives that POST.
        if self.router.transport.kind != Transport::StreamableHttp {
            self.sessions.remove(&channel);
        }
    }

    /// Starts a session for an `initialize` request with `params`, and returns the negotiated
    /// revision.
    pub fn start_session(&mut self, address: ReplyAddress, params: &RawObject) -> Revision {
        let requested = params
            .get_str("protocolVersion")
            .and_then(|version| version.parse::<Revision>().ok());
        let revision = requested
            .filter(|revision| !revision.is_modern())
            .unwrap_or(Revision::NEWEST_LEGACY);
        if let Some(channel) = address.session {
            let capabilities = params
                .get("capabilities")
                .cloned()
                .unwrap_or(RawJson::EMPTY_OBJECT);
            self.sessions.insert(
                channel,
                Session {
                    revision,
                    capabilities,
                    subscribed_uris: Vec::new(),
                },
            );
        }
        revision
    }

    /// Returns the default reply to a request that is not a handshake or `subscriptions/listen`.
    pub fn handle_request(
        &mut self,
        address: ReplyAddress,
        method: &str,
        params: &RawObject,
    ) -> Reply {
        let uri = params.get_str("uri").unwrap_or_default();
        let session = address
            .session
            .and_then(|channel| self.sessions.get_mut(&channel));
        match method {
            "resources/subscribe" | "resources/unsubscribe" if let Some(session) = session => {
                session
                    .subscribed_uris
                    .retain(|subscribed_uri| *subscribed_uri != uri);
                if method == "resources/subscribe" {
                    session.subscribed_uris.push(uri.into());
                }
                Ok(RawJson::EMPTY_OBJECT)
            }
            "resources/read" => Ok(json!({"contents": [{"uri": uri, "text": "ok"}]}).into()),
            _ if let Some(list) = ListKind::from_method(method) => {
                self.build_list_page(list, params)
            }
            _ => self.build_default_reply(method, Revision::NEWEST),
        }
    }

    pub fn build_default_reply(&self, method: &str, revision: Revision) -> Reply {
        let result = self.defaults.build_result(method, revision);
        result
            .map(RawJson::from)
            .ok_or_else(|| RpcError::method_not_found(method))
    }

    fn build_list_page(&self, list: ListKind, params: &RawObject) -> Reply {
        let page_index = match params.get_str("cursor") {
            Some(cursor) => {
                parse_cursor(&cursor).ok_or_else(|| RpcError::invalid_params("Unknown cursor"))?
            }
            None => 0,
        };

        let page_items = self
            .items
            .iter_list(list)
            .filter(|item| item.page_index == page_index);
        let descriptors = RawJson::from_items(page_items.map(|item| item.descriptor.clone()));
        let mut result = RawObject::default().with(list.field, descriptors);
        if self
            .items
            .iter_list(list)
            .any(|item| item.page_index > page_index)
        {
            result.set(
                "nextCursor",
                RawJson::from_value(&format!("{CURSOR_PREFIX}{}{CURSOR_SUFFIX}", page_index + 1)),
            );
        }
        Ok(result.into())
    }
}

fn parse_cursor(cursor: &str) -> Option<usize> {
    cursor
        .strip_circumfix(CURSOR_PREFIX, CURSOR_SUFFIX)?
        .parse()
        .ok()
}
