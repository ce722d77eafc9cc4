//! Records an invocation: all traffic as lines for reports, and each client event as a *view* for
//! patterns to match.
//!
//! A view is a JSON object with the event's content and its context. `docs/client-scenarios.md`
//! lists the members.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use bytes::Bytes;
use http::{HeaderMap, Request};
use indexmap::IndexSet;
use mcproof_wire::Revision;
use mcproof_wire::jsonrpc::raw_json::estimate_parsed_bytes;
use mcproof_wire::protocol::headers;
use mcproof_wire::protocol::method::{MessageSender, Method, get_subject_parameter};
use serde_json::{Value, json};

use super::connection_state::ConnectionState;
use crate::mock_server::{ChannelId, IncomingFrame, SessionRouter, TransportEvent};
use crate::transcript::client::{ClientEvent, InvocationRecord};
use crate::transcript::{AssertionScope, TrafficLine};

/// An invocation is stopped after this many events.
const MAX_EVENTS: usize = 10_000;
/// The estimated size of the context members in the views of one transport event.
const VIEW_OVERHEAD_BYTES: usize = 4096;
const HEADER_OVERHEAD_BYTES: usize = 256;
/// How many copies of a message exist while it is parsed and recorded.
const COPIES_PER_EVENT: usize = 8;

pub struct TrafficRecorder {
    pub record: InvocationRecord,
    revision: Revision,
    server_capabilities: Value,
    started_at: Instant,
    message_count: usize,
    /// Keyed by session.
    connections: HashMap<Option<ChannelId>, ConnectionState>,
    /// The sessions whose id the client has received, oldest first.
    pub issued_sessions: Vec<ChannelId>,
    issued_cursors: HashSet<String>,
    /// Whether the memory budget that all invocations share is exhausted.
    is_out_of_memory: bool,
}

fn decode_lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// Returns `header_map` as an object. The values of a repeated header are joined with commas, as
/// HTTP specifies.
fn build_headers_view(header_map: &HeaderMap) -> Value {
    let mut view = json!({});
    for name in header_map.keys() {
        let values: Vec<_> = header_map
            .get_all(name)
            .iter()
            .map(|value| decode_lossy(value.as_bytes()))
            .collect();
        view[name.as_str()] = values.join(", ").into();
    }
    view
}

/// Returns the server capability that `method` needs, as a JSON pointer.
fn get_required_capability(method: &str, revision: Revision) -> Option<String> {
    match method.split_once('/')? {
        ("resources", "subscribe" | "unsubscribe") => Some("/resources/subscribe".into()),
        (area @ ("tools" | "resources" | "prompts" | "logging" | "tasks"), _) => {
            Some(format!("/{area}"))
        }
        ("completion", _) if revision.get_features().completions_capability => {
            Some("/completions".into())
        }
        _ => None,
    }
}

impl TrafficRecorder {
    pub fn new(record: InvocationRecord, revision: Revision, server_capabilities: Value) -> Self {
        Self {
            record,
            revision,
            server_capabilities,
            started_at: Instant::now(),
            message_count: 0,
            connections: HashMap::new(),
            issued_sessions: Vec::new(),
            issued_cursors: HashSet::new(),
            is_out_of_memory: false,
        }
    }

    pub fn is_limit_exceeded(&self) -> bool {
        self.record.events.len() > MAX_EVENTS || self.is_out_of_memory
    }

    /// Reserves memory for the text and the views of `event`, and returns whether that succeeded.
    pub fn reserve_for_event(&mut self, event: &TransportEvent) -> bool {
        if self.is_out_of_memory {
            return false;
        }
        let header_bytes = match event {
            TransportEvent::Request(_, request) => request
                .headers()
                .values()
                .map(|value| value.len() + HEADER_OVERHEAD_BYTES)
                .sum(),
            _ => 0,
        };
        self.reserve_memory(
            VIEW_OVERHEAD_BYTES
                + COPIES_PER_EVENT * (header_bytes + estimate_parsed_bytes(event.as_bytes())),
        );
        !self.is_out_of_memory
    }

    fn reserve_memory(&mut self, byte_count: usize) {
        if !self.is_out_of_memory {
            self.is_out_of_memory = !self.record.transcript.reservation.try_grow(byte_count);
        }
    }

    pub fn record_sent_line(&mut self, text: impl Into<Bytes>) {
        self.record_line(true, text.into());
    }

    pub fn record_received_line(&mut self, text: impl Into<Bytes>) {
        self.record_line(false, text.into());
    }

    fn record_line(&mut self, is_sent: bool, text: Bytes) {
        self.record.transcript.lines.push(TrafficLine {
            timestamp: self.started_at.elapsed(),
            is_sent,
            text,
            exchange: None,
        });
    }

    pub fn last_line_index(&self) -> usize {
        self.record.transcript.lines.len().saturating_sub(1)
    }

    pub fn get_view(&self, event_index: usize) -> &Value {
        &self.record.events[event_index].view
    }

    /// Adds an event for the last traffic line, and returns the event's index.
    fn record_event(&mut self, scope: Option<AssertionScope>, view: Value) -> usize {
        self.record.events.push(ClientEvent {
            scope,
            line_index: self.last_line_index(),
            view,
        });
        self.record.events.len() - 1
    }

    /// Returns the state of `session`. A message without a session id is assigned to the latest
    /// session, so that a missing id fails only the check of session ids.
    fn get_connection(&mut self, session: Option<ChannelId>) -> &mut ConnectionState {
        self.connections
            .entry(session.or(self.issued_sessions.last().copied()))
            .or_default()
    }

    /// Records a message or a batch that the mock server sends.
    pub fn record_sent_message(&mut self, session: Option<ChannelId>, message: &Value) {
        let text = message.to_string();
        // If the client never reads the message, a second copy stays in the output queue.
        self.reserve_memory(2 * text.len());
        self.record_sent_line(text);
        self.issued_cursors
            .extend(message["result"]["nextCursor"].as_str().map(String::from));

        let connection = self.get_connection(session);
        for message in message
            .as_array()
            .map_or(std::slice::from_ref(message), Vec::as_slice)
        {
            connection.track_server_message(message);
        }
    }

    /// Records a change in the state of a server process or an HTTP stream, and returns the event's
    /// index.
    pub fn record_channel_event(
        &mut self,
        channel: ChannelId,
        mut view: Value,
        description: &str,
    ) -> usize {
        // Some clients start a separate process only to detect the server's era. Shutdown checks
        // ignore such a process.
        view["is-used"] = self
            .connections
            .get(&Some(channel))
            .is_some_and(|connection| connection.is_used)
            .into();
        self.record_received_line(format!("({description})"));
        self.record_event(None, view)
    }

    /// Records that the client closed the response stream of the request `id`.
    pub fn record_abandoned_request(&mut self, session: Option<ChannelId>, id: &Value) {
        self.get_connection(session).finish_request(id);
    }

    /// Records `request`, and returns the event's index.
    pub fn record_http_request(&mut self, request: &Request<Bytes>) -> usize {
        let method = request.method().as_str();
        let uri = request.uri();
        let mut protocol_headers = Vec::new();
        for (name, value) in request.headers() {
            if name.as_str().starts_with("mcp-")
                || matches!(name.as_str(), "accept" | "last-event-id")
            {
                protocol_headers.push(format!("{name}: {}", decode_lossy(value.as_bytes())));
            }
        }
        self.record_received_line(format!("{method} {uri} [{}]", protocol_headers.join("; ")));

        let body: Value = serde_json::from_slice(request.body()).unwrap_or_default();
        let sent_session = SessionRouter::parse_session_id(request)
            .filter(|session| self.issued_sessions.contains(session));
        let expected_session = sent_session.or(self.issued_sessions.last().copied());
        let view = json!({
            "kind": "http",
            "method": method,
            "path": uri.path(),
            "query": uri.query(),
            "headers": build_headers_view(request.headers()),
            "session": expected_session.map(SessionRouter::format_session_id),
            "is-opening": matches!(body["method"].as_str(), Some("initialize" | "server/discover")),
            "body": body,
        });
        self.record_event(Some(AssertionScope::Http), view)
    }

    /// Records a line or an HTTP body, and returns the event index of each message in it.
    pub fn record_frame(&mut self, frame: &IncomingFrame, is_terminated: bool) -> Vec<usize> {
        self.record_received_line(frame.text.clone());
        let text = decode_lossy(&frame.text);
        let parsed = serde_json::from_str::<Value>(&text).ok();
        let is_utf8 = std::str::from_utf8(&frame.text).is_ok();
        let mut view =
            json!({"kind": "frame", "text": text, "is-utf8": is_utf8, "is-whole": is_terminated});
        if let Some(parsed) = &parsed {
            view["json"] = parsed.clone();
        }
        self.record_event(Some(AssertionScope::Frame), view);

        let messages = match parsed {
            Some(Value::Array(batch)) => batch,
            single => single.into_iter().collect(),
        };
        let mut event_indexes = Vec::new();
        for message in messages
            .into_iter()
            .filter(Value::is_object)
            .take(MAX_EVENTS)
        {
            event_indexes.push(self.record_message(frame, message));
        }
        event_indexes
    }

    fn record_message(&mut self, frame: &IncomingFrame, message: Value) -> usize {
        let revision = self.revision;
        let mut context = self.build_request_context(frame, &message);
        self.get_connection(frame.reply_to.session)
            .track_client_message(&message, revision, &mut context);
        context["position"] = self.message_count.into();
        self.message_count += 1;

        let mut view = message;
        if let (Value::Object(view_members), Value::Object(context_members)) = (&mut view, context)
        {
            for (name, value) in context_members {
                // A context member without a value is omitted, even if the client sent a member
                // with that name.
                view_members.shift_remove(&name);
                if !value.is_null() {
                    view_members.insert(name, value);
                }
            }
        }
        self.record_event(Some(AssertionScope::Message), view)
    }

    /// Returns the view members of `message` that do not depend on the connection's state.
    fn build_request_context(&self, frame: &IncomingFrame, message: &Value) -> Value {
        let method = message["method"].as_str().unwrap_or_default();
        let params = &message["params"];
        let is_in_revision = Method::find_by_name(method)
            .map(|known| known.is_sent_by(MessageSender::Client, self.revision));
        let required_capability = get_required_capability(method, self.revision);
        let decoded_headers = frame
            .headers
            .iter()
            .map(|(name, value)| (name.as_str(), headers::decode_value(value)));
        json!({
            "subject": get_subject_parameter(method).map(|key| &params[key]),
            "is-of-revision": is_in_revision,
            "is-offered": required_capability.map(|pointer| self.server_capabilities.pointer(&pointer).is_some()),
            "is-cursor-issued": params["cursor"].as_str().map(|cursor| self.issued_cursors.contains(cursor)),
            "headers": build_headers_view(&frame.headers),
            "decoded": Value::from_iter(decoded_headers),
        })
    }

    /// Records the view of the whole invocation. `exit_code` is `None` if the client did not exit
    /// normally.
    pub fn record_summary(&mut self, exit_code: Option<i32>) {
        let view = json!({
            "kind": "run",
            "exit-code": exit_code,
            "methods": self.list_methods(AssertionScope::Message),
            "http-methods": self.list_methods(AssertionScope::Http),
            "sessions": self.issued_sessions.len(),
        });
        self.record_event(Some(AssertionScope::Run), view);
    }

    /// Returns the distinct methods of the events in `scope`, except for requests of the era that
    /// the server does not support.
    fn list_methods(&self, scope: AssertionScope) -> Value {
        let views = self
            .record
            .iter_views(scope)
            .filter(|view| view["kind"] != "probe");
        let methods: IndexSet<_> = views.filter_map(|view| view["method"].as_str()).collect();
        Value::from_iter(methods)
    }
}
