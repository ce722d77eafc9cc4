//! The mock servers behind the proxy, and the messages that they receive.
//!
//! The servers respond to handshakes, lists and subscriptions automatically. A request that a check
//! is testing is *held*: it gets no response until a step sends one.

use bytes::Bytes;
use futures_util::future::select_all;
use http::{Method, StatusCode};
use mcproof_wire::jsonrpc::frame;
use mcproof_wire::protocol::meta;
use mcproof_wire::transport::server::SubscriptionFilter;
use mcproof_wire::{RawJson, RawObject, Reply, Revision, RevisionRange, RpcError, Transport};

use super::mock_server::{MockServer, Subscription};
use super::traffic_limiter::TrafficLimiter;
use crate::mock_server::{
    ReplyAddress, SUBSCRIPTION_ACKNOWLEDGED, SessionRouter, TransportEvent,
    build_subscription_params, build_unsupported_version_error,
};
use crate::transcript::proxy::{ProxyMessage, ProxyTrafficLine};

/// The tool that always responds immediately. A *probe* is a call of this tool, which tests that
/// the proxy still forwards.
pub const PROBE_TOOL: &str = "probe";

#[derive(Clone)]
pub struct ReceivedMessage {
    /// The index of the server that received the message.
    pub server_index: usize,
    pub reply_to: ReplyAddress,
    pub message: ProxyMessage,
    /// The revision and capabilities that the proxy used, in this request or in its handshake.
    pub revision: Revision,
    pub capabilities: RawJson,
    /// Whether this is a request that waits for a step to respond.
    pub is_held: bool,
}

impl ReceivedMessage {
    /// Returns whether this message is `notifications/cancelled` for `request`, in the same
    /// session.
    pub fn is_cancellation_of(&self, request: &Self) -> bool {
        self.message.has_method("notifications/cancelled")
            && self.server_index == request.server_index
            && self.reply_to.session == request.reply_to.session
            && self
                .message
                .get_params()
                .get("requestId")
                .map(frame::normalize_id)
                == request.message.id
    }
}

pub struct MockServers {
    pub instances: Vec<MockServer>,
    supported_revisions: RevisionRange,
    pub received: Vec<ReceivedMessage>,
    /// The methods whose requests are held.
    pub held_methods: Vec<&'static str>,
    /// Whether a server process keeps running after its stdin is closed, until it receives a
    /// signal.
    pub ignores_closed_stdin: bool,
    pub invalid_frames: Vec<Bytes>,
    /// The traffic of the current check.
    pub log: Vec<ProxyTrafficLine>,
    pub limiter: TrafficLimiter,
}

impl MockServers {
    pub fn new(
        instances: Vec<MockServer>,
        supported_revisions: RevisionRange,
        limiter: TrafficLimiter,
    ) -> Self {
        Self {
            instances,
            supported_revisions,
            received: Vec::new(),
            held_methods: Vec::new(),
            ignores_closed_stdin: false,
            invalid_frames: Vec::new(),
            log: Vec::new(),
            limiter,
        }
    }

    pub fn get_transport(&self) -> Transport {
        self.instances[0].router.transport.kind
    }

    /// Waits for the next event of any server, and returns it with the server's index. This method
    /// is cancel safe.
    pub async fn next_event(&mut self) -> (usize, TransportEvent) {
        let next_events = self
            .instances
            .iter_mut()
            .map(|server| Box::pin(server.router.transport.next_event()));
        let (event, server_index, _) = select_all(next_events).await;
        (server_index, event)
    }

    pub fn handle_event(&mut self, server_index: usize, event: TransportEvent) {
        // Only frames count towards the limits, so that the end of a process is always seen.
        if matches!(
            event,
            TransportEvent::Line { .. } | TransportEvent::Request(..)
        ) {
            let is_within_limits = self.limiter.accept_frame(event.as_bytes());
            if !is_within_limits {
                return;
            }
        }

        let server = &mut self.instances[server_index];
        match &event {
            TransportEvent::Started(channel) => {
                server.processes.insert(*channel);
                server
                    .router
                    .transport
                    .write_stderr(*channel, "a line that the server logs to stderr\n");
            }
            TransportEvent::InputClosed(_) if self.ignores_closed_stdin => return,
            TransportEvent::InputClosed(channel) | TransportEvent::Signalled(channel) => {
                server.remove_channel(*channel)
            }
            TransportEvent::Closed(channel) => {
                server.processes.remove(channel);
                server.remove_channel(*channel);
            }
            TransportEvent::Request(_, request) => {
                if request.method() == Method::DELETE
                    && let Some(session) = SessionRouter::parse_session_id(request)
                {
                    server.sessions.remove(&session);
                    server.closed_channels.insert(session);
                }
            }
            // A proxy that is being stopped may leave its last line incomplete.
            TransportEvent::Line {
                is_terminated: false,
                ..
            } => return,
            TransportEvent::Line { .. } => {}
        }

        if let Some(frame) = server.router.handle_event(event) {
            self.handle_frame(server_index, frame.reply_to, frame.text);
        }
    }

    fn handle_frame(&mut self, server_index: usize, reply_to: ReplyAddress, text: Bytes) {
        if text.trim_ascii().is_empty() {
            return;
        }
        self.log.push(ProxyTrafficLine::new("server <-", &text));

        let Some(messages) = ProxyMessage::parse_frame(&text) else {
            return self.invalid_frames.push(text);
        };
        for message in messages {
            self.handle_message(server_index, reply_to, message);
        }
    }

    fn handle_message(
        &mut self,
        server_index: usize,
        reply_to: ReplyAddress,
        message: ProxyMessage,
    ) {
        let params = message.get_params();
        let server = &mut self.instances[server_index];
        let request_meta = params.get_object("_meta").unwrap_or_default();
        let (revision, capabilities) = match server.get_session(reply_to) {
            Some(session) => (session.revision, Some(&session.capabilities)),
            None if message.has_method("initialize") => (Revision::NEWEST_LEGACY, None),
            None => (
                self.supported_revisions.until,
                request_meta.get(meta::CLIENT_CAPABILITIES),
            ),
        };
        let capabilities = capabilities.cloned().unwrap_or(RawJson::EMPTY_OBJECT);

        if message.has_method("notifications/cancelled") {
            let cancelled_id = params.get("requestId");
            server.subscriptions.retain(|subscription| {
                subscription.address.session != reply_to.session
                    || Some(&subscription.request_id) != cancelled_id
            });
        }

        let is_request = message.is_request();
        let is_probe = params
            .get("name")
            .is_some_and(|name| name.is_string(PROBE_TOOL));
        let is_held = is_request
            && !is_probe
            && self
                .held_methods
                .iter()
                .any(|method| message.has_method(method));
        self.received.push(ReceivedMessage {
            server_index,
            reply_to,
            message,
            revision,
            capabilities,
            is_held,
        });
        if is_request && !is_held {
            self.send_default_response(self.received.len() - 1);
        }
    }

    /// Sends the default response to the request at `index` in `received`.
    pub fn send_default_response(&mut self, index: usize) {
        let request = self.received[index].clone();
        let method = request.message.method.as_deref().unwrap_or_default();
        let params = request.message.get_params();
        let server = &mut self.instances[request.server_index];

        let reply = match method {
            "initialize" if self.supported_revisions.since.is_modern() => {
                Err(build_unsupported_version_error(
                    "Unsupported protocol version",
                    Revision::NEWEST,
                    params.get("protocolVersion"),
                ))
            }
            "initialize" => {
                let revision = server.start_session(request.reply_to, &params);
                server.build_default_reply(method, revision)
            }
            "server/discover" if !request.revision.is_modern() => {
                Err(RpcError::method_not_found(method))
            }
            "subscriptions/listen" if request.revision.is_modern() => {
                return self.open_subscription(&request, &params);
            }
            _ => server.handle_request(request.reply_to, method, &params),
        };
        match reply {
            Ok(result) => {
                self.send_response(index, Ok(result));
            }
            Err(error) => self.send_error(index, error),
        }
    }

    fn open_subscription(&mut self, request: &ReceivedMessage, params: &RawObject) {
        let filter: SubscriptionFilter = params
            .get("notifications")
            .and_then(|filter| filter.parse_as().ok())
            .unwrap_or_default();
        let request_id = request.message.id.clone().unwrap_or(RawJson::NULL);
        let acknowledgement =
            build_subscription_params(RawJson::from_value(&filter), request_id.clone());

        self.instances[request.server_index]
            .subscriptions
            .push(Subscription {
                address: request.reply_to,
                request_id,
                filter,
            });
        let text = frame::encode_notification(SUBSCRIPTION_ACKNOWLEDGED, Some(&acknowledgement));
        self.send_message(request.server_index, request.reply_to, text);
    }

    /// Sends `error`. Outside a session the HTTP status is 400, by which a client detects the
    /// server's era.
    fn send_error(&mut self, index: usize, error: RpcError) {
        let text = self.build_response(index, Err(error));
        let request = &self.received[index];
        let server = &mut self.instances[request.server_index];
        let status = if server.get_session(request.reply_to).is_some() {
            StatusCode::OK
        } else {
            StatusCode::BAD_REQUEST
        };
        server
            .router
            .send_response_with_status(request.reply_to, status, text);
    }

    /// Encodes and logs the response to the request at `index`, which is then no longer held. The
    /// caller must send it.
    pub fn build_response(&mut self, index: usize, reply: Reply) -> Bytes {
        self.received[index].is_held = false;
        let request = &self.received[index];
        let reply = reply.map(|result| self.add_stateless_members(request, result));
        let text = frame::encode_response(request.message.id.as_ref(), &reply);

        // If the proxy never reads the response, a second copy stays in the output queue.
        self.limiter.reserve_memory(2 * text.len());
        self.log.push(ProxyTrafficLine::new("server ->", &text));
        text
    }

    /// Adds the members that a stateless result must have, unless `result` already has them or
    /// `request` is legacy.
    fn add_stateless_members(&self, request: &ReceivedMessage, result: RawJson) -> RawJson {
        if !request.revision.is_modern() {
            return result;
        }
        let Some(mut members) = result.to_object() else {
            return result;
        };

        if members.get("resultType").is_none() {
            let method = request.message.method.as_deref().unwrap_or_default();
            for (key, value) in self.instances[request.server_index]
                .defaults
                .build_cache_hints(method)
            {
                if members.get(key).is_none() {
                    members.set(key, value);
                }
            }
            members.set("resultType", RawJson::from_value("complete"));
        }
        members.into()
    }

    /// Responds to the request at `index` in `received`, and returns the text that was sent.
    pub fn send_response(&mut self, index: usize, reply: Reply) -> Bytes {
        let text = self.build_response(index, reply);
        let request = &self.received[index];
        self.instances[request.server_index]
            .router
            .send_response(request.reply_to, text.clone());
        text
    }

    pub fn send_message(&mut self, server_index: usize, address: ReplyAddress, text: Bytes) {
        self.log.push(ProxyTrafficLine::new("server ->", &text));
        self.instances[server_index]
            .router
            .send_message(address, text);
    }

    /// Returns whether the proxy has cancelled the request at `index`, in any way that its
    /// transport and era allow.
    pub fn is_cancelled(&self, index: usize) -> bool {
        let request = &self.received[index];
        let closed_channels = &self.instances[request.server_index].closed_channels;
        let is_session_closed = request
            .reply_to
            .session
            .is_some_and(|session| closed_channels.contains(&session));
        // Closing the POST is a cancellation only in the stateless era.
        let is_post_closed = request.revision.is_modern()
            && request
                .reply_to
                .post
                .is_some_and(|post| closed_channels.contains(&post));
        is_session_closed
            || is_post_closed
            || self.received[index..]
                .iter()
                .any(|later| later.is_cancellation_of(request))
    }
}
