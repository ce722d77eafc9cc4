//! A connection to the real server, which carries a stdio client's messages on any transport.
//!
//! On HTTP it adds the headers that the client would have sent, and turns a failed request into a
//! JSON-RPC error.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use mcproof_wire::protocol::headers::{self, ParamHeader};
use mcproof_wire::protocol::meta;
use mcproof_wire::transport::client::{
    ClientTransport, Endpoint, EventReceiver, ResumePoint, StreamEvent, StreamId,
};
use mcproof_wire::{RawJson, Revision, Transport, code};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::hosts::mock_model::parse_lossy_json;
use crate::mcp_client::build_stateless_headers;

/// How long a server has to exit, or to end its session.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_RESUME_COUNT: usize = 10;

/// One line from the server.
pub struct ServerMessage {
    pub bytes: Bytes,
    /// `null` if the line is not JSON.
    pub value: Value,
}

/// An HTTP request whose response has not ended.
#[derive(Default)]
struct OpenPost {
    /// The id of its JSON-RPC request, until the response arrives.
    pending_id: Option<Value>,
    is_initialize: bool,
    status: Option<StatusCode>,
    resume_count: usize,
}

pub struct Upstream {
    transport: ClientTransport,
    kind: Transport,
    events: EventReceiver,
    open_posts: HashMap<StreamId, OpenPost>,
    /// The POST of a notification. Later messages wait for its end, to keep the order of stdio.
    blocking_stream: Option<StreamId>,
    queued_messages: VecDeque<QueuedMessage>,
    has_session: bool,
}

struct QueuedMessage {
    bytes: Bytes,
    headers: HeaderMap,
    post: OpenPost,
}

/// Returns the revision that a stateless request names in its `_meta`.
pub fn get_stateless_revision(request: &Value) -> Option<Revision> {
    Revision::deserialize(&request["params"]["_meta"][meta::PROTOCOL_VERSION]).ok()
}

pub fn build_error_response(id: &Value, code: i64, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

impl Upstream {
    pub fn open(endpoint: &Endpoint) -> io::Result<Self> {
        let (transport, events) = ClientTransport::open(endpoint)?;
        Ok(Self {
            transport,
            kind: endpoint.get_transport(),
            events,
            open_posts: HashMap::new(),
            blocking_stream: None,
            queued_messages: VecDeque::new(),
            has_session: false,
        })
    }

    /// Sends `bytes`, which are the text of `message`.
    pub fn send_message(&mut self, bytes: Bytes, message: &Value, param_headers: &[ParamHeader]) {
        if self.kind == Transport::Stdio {
            self.transport.send(bytes, HeaderMap::new());
            return;
        }

        let method = message["method"].as_str();
        let mut headers = HeaderMap::new();
        if let Some(method) = method
            && let Some(revision) = get_stateless_revision(message)
            && let Some(params) = RawJson::from_value(&message["params"]).to_object()
        {
            headers = build_stateless_headers(revision, method, &params, param_headers);
        }

        let post = OpenPost {
            pending_id: method.and(message.get("id")).cloned(),
            is_initialize: method == Some("initialize"),
            ..OpenPost::default()
        };
        self.queued_messages.push_back(QueuedMessage {
            bytes,
            headers,
            post,
        });
        self.post_queued_messages();
    }

    fn post_queued_messages(&mut self) {
        while self.blocking_stream.is_none()
            && let Some(queued) = self.queued_messages.pop_front()
        {
            let stream = self.transport.send(queued.bytes, queued.headers);
            if queued.post.pending_id.is_none() {
                self.blocking_stream = Some(stream);
            }
            self.open_posts.insert(stream, queued.post);
        }
    }

    /// Returns the server's next message, or `None` if the server has exited or disconnected. This
    /// method is cancel safe.
    pub async fn receive_message(&mut self) -> Option<ServerMessage> {
        loop {
            let (stream, event) = self.events.recv().await?;
            let message = match event {
                StreamEvent::Head { status, headers } => {
                    self.record_head(stream, status, &headers);
                    None
                }
                StreamEvent::Body(bytes) => self.accept_message(stream, bytes),
                StreamEvent::Sse(event) => {
                    let bytes = event.get_message().cloned();
                    bytes.and_then(|bytes| self.accept_message(stream, bytes))
                }
                StreamEvent::Unfinished(_) => None,
                StreamEvent::End { .. } if stream == StreamId::MAIN => return None,
                StreamEvent::End { error, resume } => self.end_post(stream, error, resume),
            };
            if message.is_some() {
                return message;
            }
        }
    }

    fn record_head(&mut self, stream: StreamId, status: StatusCode, headers: &HeaderMap) {
        let Some(post) = self.open_posts.get_mut(&stream) else {
            return;
        };
        post.status = Some(status);

        if post.is_initialize
            && let Some(session_id) = headers.get(headers::SESSION_ID)
            && let Some(http) = self.transport.as_http()
        {
            http.set_header(headers::SESSION_ID, session_id.clone());
            self.has_session = true;
        }
    }

    /// Returns `None` for an HTTP body that is not a message, such as an error page.
    fn accept_message(&mut self, stream: StreamId, bytes: Bytes) -> Option<ServerMessage> {
        let value = parse_lossy_json(&bytes).unwrap_or_default();
        let Some(post) = self.open_posts.get_mut(&stream) else {
            return Some(ServerMessage { bytes, value });
        };
        if value["method"].is_string() {
            return Some(ServerMessage { bytes, value });
        }

        post.pending_id.take_if(|id| *id == value["id"])?;
        if post.is_initialize
            && let Some(revision) = value["result"]["protocolVersion"].as_str()
            && let Ok(revision) = HeaderValue::try_from(revision)
            && let Some(http) = self.transport.as_http()
        {
            http.set_header(headers::PROTOCOL_VERSION, revision);
        }
        Some(ServerMessage { bytes, value })
    }

    /// Returns an error response if the request of `stream` can no longer get a response.
    fn end_post(
        &mut self,
        stream: StreamId,
        error: Option<io::Error>,
        resume: Option<ResumePoint>,
    ) -> Option<ServerMessage> {
        let mut post = self.open_posts.remove(&stream)?;
        if self.blocking_stream == Some(stream) {
            self.blocking_stream = None;
            self.post_queued_messages();
        }

        let id = post.pending_id.clone()?;
        let is_accepted = post.status.is_some_and(|status| status.is_success());
        if is_accepted && self.kind == Transport::Sse {
            return None;
        }
        if let Some(resume) = resume
            && post.resume_count < MAX_RESUME_COUNT
        {
            post.resume_count += 1;
            self.transport.as_http()?.resume_stream(stream, &resume);
            self.open_posts.insert(stream, post);
            return None;
        }

        // The error's own text is left out, because it can contain the URL with its credentials.
        let message = match (post.status, error) {
            (Some(status), _) => format!("HTTP {status} without a JSON-RPC response"),
            (None, Some(error)) => format!("the HTTP request failed: {}", error.kind()),
            (None, None) => "the HTTP request got no response".into(),
        };
        let value = build_error_response(&id, code::INVALID_REQUEST, &message);
        let bytes = value.to_string().into();
        Some(ServerMessage { bytes, value })
    }

    /// Stops the server or ends its session. Returns the exit code of a process that has one.
    pub async fn close(mut self) -> Option<i32> {
        if self.has_session
            && let Some(http) = self.transport.as_http()
        {
            let deletion = http.start_request(http.build_request(Method::DELETE));
            let wait_for_response = async {
                while let Some((stream, _)) = self.events.recv().await
                    && stream != deletion
                {}
            };
            let _ = tokio::time::timeout(CLOSE_TIMEOUT, wait_for_response).await;
        }
        self.transport.close(CLOSE_TIMEOUT).await?.status?.code()
    }
}
