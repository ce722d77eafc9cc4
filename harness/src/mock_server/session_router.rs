//! The transport-level behaviour of a correct server: sessions, HTTP acknowledgements, and a stream
//! for each message.
//!
//! The router parses only as much of a message as routing needs. It rejects no message, because
//! checks evaluate them.

use std::collections::HashMap;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode};
use mcproof_wire::Transport;
use mcproof_wire::http::sse;
use mcproof_wire::protocol::headers;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::channel::{ChannelId, TransportEvent};
use super::transport::MockTransport;

/// Where a message came from, and therefore where its response and related messages go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ReplyAddress {
    /// The channel that started the session: a process, an HTTP+SSE stream, or the POST of
    /// `initialize`. A stateless POST has no session.
    pub session: Option<ChannelId>,
    /// On Streamable HTTP, the POST that carried the request.
    pub post: Option<ChannelId>,
}

impl ReplyAddress {
    pub fn from_session(session: ChannelId) -> Self {
        Self {
            session: Some(session),
            post: None,
        }
    }
}

#[derive(Debug)]
pub struct IncomingFrame {
    pub reply_to: ReplyAddress,
    pub text: Bytes,
    /// Empty on stdio.
    pub headers: HeaderMap,
}

#[derive(Default)]
struct Session {
    /// The stream for messages that belong to no request.
    stream: Option<ChannelId>,
    /// Messages that wait for `stream` to open.
    queued_messages: Vec<Bytes>,
}

pub struct SessionRouter {
    pub transport: MockTransport,
    /// Whether to omit the session id from the response to `initialize`.
    pub omits_session_id: bool,
    sessions: HashMap<ChannelId, Session>,
    /// The POSTs whose response has not started, each with the headers for that response.
    pending_posts: HashMap<ChannelId, HeaderMap>,
}

/// The members of a JSON-RPC message that routing needs.
#[derive(Default, Deserialize)]
struct Envelope {
    id: Option<IgnoredAny>,
    method: Option<String>,
}

/// Returns the method of the first request in the message or batch `text`.
fn find_request_method(text: &[u8]) -> Option<String> {
    let envelopes: Vec<Envelope> = if text.trim_ascii_start().starts_with(b"[") {
        serde_json::from_slice(text).ok()?
    } else {
        vec![serde_json::from_slice(text).ok()?]
    };
    envelopes
        .into_iter()
        .find_map(|envelope| envelope.id.and(envelope.method))
}

fn with_content_type(mut headers: HeaderMap, media_type: &'static str) -> HeaderMap {
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    headers
}

impl SessionRouter {
    pub fn new(transport: MockTransport) -> Self {
        Self {
            transport,
            omits_session_id: false,
            sessions: HashMap::new(),
            pending_posts: HashMap::new(),
        }
    }

    /// Returns the `Mcp-Session-Id` of `session`.
    pub fn format_session_id(session: ChannelId) -> String {
        format!("session-{session}")
    }

    /// Returns the session in the header or query of `request`, even if that session no longer
    /// exists.
    pub fn parse_session_id(request: &Request<Bytes>) -> Option<ChannelId> {
        let header_value = request
            .headers()
            .get(headers::SESSION_ID)
            .and_then(|id| id.to_str().ok());
        let (_, number) = header_value
            .or(request.uri().query())?
            .rsplit_once("session-")?;
        number.parse().ok()
    }

    /// Updates the sessions for `event`, and returns the frame that it carries, if any.
    pub fn handle_event(&mut self, event: TransportEvent) -> Option<IncomingFrame> {
        match event {
            TransportEvent::Started(channel) => self.open_session(channel, Some(channel)),
            TransportEvent::Line { channel, text, .. } => {
                return Some(IncomingFrame {
                    reply_to: ReplyAddress::from_session(channel),
                    text,
                    headers: HeaderMap::new(),
                });
            }
            TransportEvent::InputClosed(channel) | TransportEvent::Signalled(channel) => {
                self.expire_session(channel)
            }
            TransportEvent::Request(channel, request) => {
                return self.route_request(channel, *request);
            }
            TransportEvent::Closed(channel) if self.transport.kind == Transport::StreamableHttp => {
                self.pending_posts.remove(&channel);
            }
            TransportEvent::Closed(channel) => {
                self.sessions.remove(&channel);
            }
        }
        None
    }

    fn open_session(&mut self, session: ChannelId, stream: Option<ChannelId>) {
        self.sessions.insert(
            session,
            Session {
                stream,
                queued_messages: Vec::new(),
            },
        );
    }

    fn route_request(
        &mut self,
        channel: ChannelId,
        request: Request<Bytes>,
    ) -> Option<IncomingFrame> {
        let session = Self::parse_session_id(&request);
        let is_sse = self.transport.kind == Transport::Sse;
        let expected_path = match session {
            Some(_) if is_sse => "/messages",
            None if is_sse => "/sse",
            _ => "/mcp",
        };
        let is_unknown_session =
            session.is_some_and(|session| !self.sessions.contains_key(&session));
        if request.uri().path() != expected_path || is_unknown_session {
            self.transport
                .write_empty_response(channel, StatusCode::NOT_FOUND);
            return None;
        }

        match (request.method(), session) {
            (&Method::POST, _) if !is_sse || session.is_some() => {
                return Some(self.accept_post(channel, session, request));
            }
            (&Method::GET, None) if is_sse => self.open_sse_session(channel),
            (&Method::GET, Some(session)) if !is_sse => {
                self.attach_standalone_stream(session, channel)
            }
            (&Method::DELETE, Some(session)) if !is_sse => {
                self.expire_session(session);
                self.transport.write_empty_response(channel, StatusCode::OK);
            }
            _ => self
                .transport
                .write_empty_response(channel, StatusCode::METHOD_NOT_ALLOWED),
        }
        None
    }

    /// Starts the response on `channel` as an event stream with `extra_headers`.
    pub fn start_event_stream(&self, channel: ChannelId, extra_headers: HeaderMap) {
        self.transport.write_head(
            channel,
            StatusCode::OK,
            with_content_type(extra_headers, headers::EVENT_STREAM),
        );
    }

    fn open_sse_session(&mut self, channel: ChannelId) {
        self.open_session(channel, Some(channel));
        self.start_event_stream(channel, HeaderMap::new());
        let endpoint = format!("/messages?id={}", Self::format_session_id(channel));
        self.transport.write(
            channel,
            sse::Event::with_name("endpoint", endpoint).encode(),
        );
    }

    /// Makes the GET on `channel` the stream of `session`, and sends the queued messages on it.
    fn attach_standalone_stream(&mut self, session: ChannelId, channel: ChannelId) {
        self.start_event_stream(channel, HeaderMap::new());
        let session = self.sessions.entry(session).or_default();
        if let Some(previous_stream) = session.stream.replace(channel) {
            self.transport.close_channel(previous_stream);
        }

        // Some clients see the response headers only when the first body bytes arrive.
        self.transport
            .write(channel, sse::Event::default().encode());
        for text in session.queued_messages.drain(..) {
            self.transport
                .write(channel, self.transport.encode_frame(text));
        }
    }

    /// Keeps a Streamable HTTP POST open if it contains a request, and acknowledges any other POST
    /// with 202.
    fn accept_post(
        &mut self,
        channel: ChannelId,
        session: Option<ChannelId>,
        request: Request<Bytes>,
    ) -> IncomingFrame {
        let (head, text) = request.into_parts();
        let mut reply_to = ReplyAddress {
            session,
            post: None,
        };

        if self.transport.kind == Transport::StreamableHttp
            && let Some(method) = find_request_method(&text)
        {
            let mut response_headers = HeaderMap::new();
            if method == "initialize" && !self.omits_session_id {
                self.open_session(channel, None);
                reply_to.session = Some(channel);
                response_headers.insert(
                    headers::SESSION_ID,
                    headers::encode_value(&Self::format_session_id(channel)),
                );
            }
            reply_to.post = Some(channel);
            self.pending_posts.insert(channel, response_headers);
        } else {
            self.transport
                .write_empty_response(channel, StatusCode::ACCEPTED);
        }
        IncomingFrame {
            reply_to,
            text,
            headers: head.headers,
        }
    }

    /// Returns the channel on which to write frames for `address`. It starts the POST's event
    /// stream if necessary.
    pub fn open_stream(&mut self, address: ReplyAddress) -> Option<ChannelId> {
        let Some(post) = address.post else {
            return self
                .sessions
                .get(&address.session?)?
                .stream
                .filter(|stream| self.transport.is_open(*stream));
        };
        if let Some(response_headers) = self.pending_posts.remove(&post) {
            self.start_event_stream(post, response_headers);
        }
        Some(post)
    }

    /// Sends a request or a notification. Without a `post`, the message is queued until the session
    /// has a stream.
    pub fn send_message(&mut self, address: ReplyAddress, text: Bytes) {
        if let Some(stream) = self.open_stream(address) {
            self.transport
                .write(stream, self.transport.encode_frame(text));
        } else if let Some(session) = address
            .session
            .and_then(|session| self.sessions.get_mut(&session))
        {
            session.queued_messages.push(text);
        }
    }

    /// Sends a response as a line or an event, and ends the request's POST.
    pub fn send_response(&mut self, address: ReplyAddress, text: Bytes) {
        self.send_message(address, text);
        self.end_post(address);
    }

    /// Sends a response as a JSON body with `status`. If the request has no POST, or its event
    /// stream has started, this is the same as [`send_response`](Self::send_response).
    pub fn send_response_with_status(
        &mut self,
        address: ReplyAddress,
        status: StatusCode,
        text: Bytes,
    ) {
        let Some((post, mut response_headers)) = address
            .post
            .and_then(|post| self.pending_posts.remove_entry(&post))
        else {
            return self.send_response(address, text);
        };
        if !status.is_success() {
            response_headers.clear();
        }
        self.transport.write_response(
            post,
            status,
            with_content_type(response_headers, headers::JSON),
            text,
        );
    }

    pub fn end_post(&self, address: ReplyAddress) {
        if let Some(post) = address.post {
            self.transport.close_channel(post);
        }
    }

    /// Ends `session` as a server restart would: the process exits, or the stream ends and the id
    /// returns 404.
    pub fn expire_session(&mut self, session: ChannelId) {
        if let Some(stream) = self
            .sessions
            .remove(&session)
            .and_then(|session| session.stream)
        {
            self.transport.close_channel(stream);
        }
    }
}
