//! The clients that connect to the proxy. They send requests in either era, and record everything
//! that they receive.

use std::collections::HashMap;
use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::task::Poll;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode};
use mcproof_wire::jsonrpc::frame;
use mcproof_wire::protocol::headers;
use mcproof_wire::support::memory_budget::MemoryBudget;
use mcproof_wire::support::text::truncate;
use mcproof_wire::transport::client::{
    ClientTransport, Endpoint, EventReceiver, ResumePoint, StreamEvent, StreamId,
};
use mcproof_wire::{RawJson, RawObject, Reply, Revision, Transport};
use serde_json::json;

use super::traffic_limiter::TrafficLimiter;
use crate::mcp_client::{add_raw_request_meta, build_stateless_headers};
use crate::run::server::ClientProfile;
use crate::transcript::proxy::{
    DeliveryError, ProxyMessage, ProxyTrafficLine, ProxyTranscript, StreamEndReason,
};

/// How many times a stream is resumed after the proxy closes it before the response.
const MAX_RESUMPTIONS: usize = 10;
/// The maximum number of the proxy's requests that get an automatic response. Each response may
/// occupy a socket or a queue.
const MAX_AUTOMATIC_RESPONSES: usize = 500;
const MAX_ERROR_BODY_BYTES: usize = 16 * 1024;
/// The first default request id. It is far from the small ids of a proxy's own requests, so an
/// untranslated id is visible.
const FIRST_REQUEST_ID: usize = 10_000;

/// The state of one HTTP response, or of the proxy's stdout.
#[derive(Default)]
pub struct HttpExchange {
    pub status: Option<StatusCode>,
    pub session_id: Option<HeaderValue>,
    /// Set once the stream has ended.
    pub end_reason: Option<StreamEndReason>,
    error_body: Bytes,
    has_response: bool,
    resumption_count: usize,
}

pub struct TestClient {
    pub transport: ClientTransport,
    events: EventReceiver,
    exchanges: HashMap<StreamId, HttpExchange>,
}

/// A request that a client has sent.
#[derive(Clone)]
pub struct RequestHandle {
    pub client_index: usize,
    pub id: RawJson,
    pub stream: StreamId,
    pub text: Bytes,
    /// The index in `ProxyTranscript::received` at which the search for the response starts.
    pub first_message_index: usize,
}

pub struct TestClients {
    pub endpoint: Endpoint,
    pub revision: Revision,
    pub capabilities: RawJson,
    pub connections: Vec<TestClient>,
    pub transcript: ProxyTranscript,
    /// The traffic of the current check.
    pub log: Vec<ProxyTrafficLine>,
    pub limiter: TrafficLimiter,
    inbound_memory: MemoryBudget,
    /// How many requests the proxy has sent to the clients.
    proxy_request_count: usize,
}

pub fn build_roots_result() -> RawJson {
    json!({"roots": [{"uri": "file:///stock", "name": "stock"}]}).into()
}

impl TestClients {
    pub fn new(
        endpoint: Endpoint,
        revision: Revision,
        inbound_memory: MemoryBudget,
        limiter: TrafficLimiter,
    ) -> Self {
        Self {
            endpoint,
            revision,
            capabilities: ClientProfile::AcceptsInput
                .build_capabilities(revision)
                .into(),
            connections: Vec::new(),
            transcript: ProxyTranscript::default(),
            log: Vec::new(),
            limiter,
            inbound_memory,
            proxy_request_count: 0,
        }
    }

    pub fn get_transport(&self) -> Transport {
        self.endpoint.get_transport()
    }

    /// Opens a connection, and returns its client index. On stdio, this starts the proxy.
    pub fn open_connection(&mut self) -> io::Result<usize> {
        let (transport, events) =
            ClientTransport::open_with_budget(&self.endpoint, &self.inbound_memory)?;
        self.connections.push(TestClient {
            transport,
            events,
            exchanges: HashMap::new(),
        });
        Ok(self.connections.len() - 1)
    }

    /// Waits for the next event of any client, and returns it with the client's index. This method
    /// is cancel safe.
    pub async fn next_event(&mut self) -> (usize, StreamId, StreamEvent) {
        poll_fn(|context| {
            for (client, connection) in self.connections.iter_mut().enumerate() {
                if let Poll::Ready(Some((stream, event))) = connection.events.poll_recv(context) {
                    return Poll::Ready((client, stream, event));
                }
            }
            Poll::Pending
        })
        .await
    }

    pub fn handle_event(&mut self, client: usize, stream: StreamId, event: StreamEvent) {
        let exchange = self.get_or_create_exchange(client, stream);
        match event {
            StreamEvent::Head { status, headers } => {
                exchange.status = Some(status);
                exchange.session_id = headers.get(headers::SESSION_ID).cloned();
            }
            StreamEvent::End { error, resume } => {
                self.handle_stream_end(client, stream, error, resume)
            }
            StreamEvent::Body(text) => self.handle_frame(client, stream, text),
            StreamEvent::Sse(event) => self.handle_frame(
                client,
                stream,
                event.get_message().cloned().unwrap_or_default(),
            ),
            StreamEvent::Unfinished(_) => {}
        }
    }

    fn get_or_create_exchange(&mut self, client: usize, stream: StreamId) -> &mut HttpExchange {
        self.connections[client]
            .exchanges
            .entry(stream)
            .or_default()
    }

    fn handle_stream_end(
        &mut self,
        client: usize,
        stream: StreamId,
        error: Option<io::Error>,
        resume_point: Option<ResumePoint>,
    ) {
        let exchange = self.get_or_create_exchange(client, stream);
        let should_resume = stream != StreamId::MAIN
            && !exchange.has_response
            && exchange.resumption_count < MAX_RESUMPTIONS;
        if should_resume && let Some(resume_point) = resume_point {
            exchange.resumption_count += 1;
            if let Some(http) = self.connections[client].transport.as_http() {
                http.resume_stream(stream, &resume_point);
            }
            return;
        }

        exchange.end_reason = Some(match (exchange.status, error) {
            (Some(status), _) if !status.is_success() => {
                let body = String::from_utf8_lossy(&exchange.error_body);
                StreamEndReason::HttpError {
                    status: status.as_u16(),
                    body: truncate(body.trim(), MAX_ERROR_BODY_BYTES).into_owned(),
                }
            }
            (_, Some(error)) => StreamEndReason::ConnectionFailed(Arc::new(error)),
            (_, None) => StreamEndReason::Closed,
        });
    }

    fn handle_frame(&mut self, client: usize, stream: StreamId, text: Bytes) {
        let is_within_limits = self.limiter.accept_frame(&text);
        if !is_within_limits || text.trim_ascii().is_empty() {
            return;
        }
        self.log.push(ProxyTrafficLine::new(
            if client == 0 {
                "client <-"
            } else {
                "client 2 <-"
            },
            &text,
        ));

        let messages = ProxyMessage::parse_frame(&text);
        let exchange = self.get_or_create_exchange(client, stream);
        exchange.has_response |= messages
            .iter()
            .flatten()
            .any(|message| message.method.is_none());
        if exchange
            .status
            .is_some_and(|status| status != StatusCode::OK)
        {
            // The body of an acknowledgement or of an HTTP error does not have to be a message.
            exchange.error_body = text;
        } else if messages.is_none() {
            self.transcript.invalid_client_frames.push(text);
        }

        for message in messages.into_iter().flatten() {
            self.respond_automatically(client, &message);
            self.transcript.received_messages.push((client, message));
        }
    }

    /// Responds to `ping` and `roots/list`, which a proxy may send at any time.
    fn respond_automatically(&mut self, client: usize, message: &ProxyMessage) {
        let (Some(method), Some(id)) = (&message.method, &message.id) else {
            return;
        };
        self.proxy_request_count += 1;
        if self.proxy_request_count > MAX_AUTOMATIC_RESPONSES {
            return;
        }

        let result = match method.as_str() {
            "ping" => RawJson::EMPTY_OBJECT,
            "roots/list" => build_roots_result(),
            _ => return,
        };
        self.send_response(client, id, &Ok(result));
    }

    /// Builds and registers a request without sending it. Returns the request and its HTTP headers.
    pub fn build_request(
        &mut self,
        client: usize,
        id: Option<RawJson>,
        method: &str,
        mut params: RawObject,
    ) -> (RequestHandle, HeaderMap) {
        let id = id.unwrap_or_else(|| {
            RawJson::from_value(&(FIRST_REQUEST_ID + self.transcript.request_ids.len()))
        });
        self.transcript.request_ids.push((client, id.clone()));

        add_raw_request_meta(&mut params, self.revision, &self.capabilities);
        let request_headers = build_stateless_headers(self.revision, method, &params, &[]);
        let text = frame::encode_request(&id, method, Some(&params.into()));
        let request = RequestHandle {
            client_index: client,
            id,
            stream: StreamId::MAIN,
            text,
            first_message_index: self.count_received(),
        };
        (request, request_headers)
    }

    pub fn send_request(
        &mut self,
        client: usize,
        id: Option<RawJson>,
        method: &str,
        params: RawObject,
    ) -> RequestHandle {
        let (mut request, request_headers) = self.build_request(client, id, method, params);
        request.stream = self.send_frame(client, &request.text, request_headers);
        request
    }

    pub fn send_notification(
        &mut self,
        client: usize,
        method: &str,
        params: Option<&RawJson>,
    ) -> StreamId {
        self.send_frame(
            client,
            &frame::encode_notification(method, params),
            HeaderMap::new(),
        )
    }

    pub fn send_response(&mut self, client: usize, id: &RawJson, reply: &Reply) {
        self.send_frame(
            client,
            &frame::encode_response(Some(id), reply),
            HeaderMap::new(),
        );
    }

    fn send_frame(&mut self, client: usize, text: &Bytes, request_headers: HeaderMap) -> StreamId {
        self.log.push(ProxyTrafficLine::new(
            if client == 0 {
                "client ->"
            } else {
                "client 2 ->"
            },
            text,
        ));
        self.connections[client]
            .transport
            .send(text.clone(), request_headers)
    }

    /// Closes the response stream on stateless HTTP, and sends `notifications/cancelled` otherwise.
    pub fn cancel_request(&mut self, request: &RequestHandle) {
        if self.revision.is_modern()
            && let Some(http) = self.connections[request.client_index].transport.as_http()
        {
            return http.abort_stream(request.stream);
        }
        let params = RawObject::default().with("requestId", request.id.clone());
        self.send_notification(
            request.client_index,
            "notifications/cancelled",
            Some(&params.into()),
        );
    }

    pub fn get_exchange(&self, client: usize, stream: StreamId) -> Option<&HttpExchange> {
        self.connections.get(client)?.exchanges.get(&stream)
    }

    /// Returns how many messages the clients have received, which is the index of the next one.
    pub fn count_received(&self) -> usize {
        self.transcript.received_messages.len()
    }

    /// Returns the received messages from `first_index` on, each with its client's index.
    pub fn iter_received_since(
        &self,
        first_index: usize,
    ) -> impl Iterator<Item = &(usize, ProxyMessage)> {
        self.transcript.received_messages[first_index..].iter()
    }

    /// Returns the response to `request`, an error if its stream ended without one, or `None` if it
    /// is still pending.
    pub fn find_response(
        &self,
        request: &RequestHandle,
    ) -> Option<Result<ProxyMessage, DeliveryError>> {
        for (client, message) in self.iter_received_since(request.first_message_index) {
            if *client == request.client_index && message.is_response_to(&request.id) {
                return Some(Ok(message.clone()));
            }
        }
        if request.stream == StreamId::MAIN {
            return None;
        }

        // On HTTP+SSE, a successful POST ends immediately and its response arrives on the main
        // stream.
        let post = self.get_exchange(request.client_index, request.stream)?;
        let has_main_stream = self
            .get_exchange(request.client_index, StreamId::MAIN)
            .is_some();
        if has_main_stream && post.status.is_some_and(|status| status.is_success()) {
            return None;
        }
        Some(Err(DeliveryError::StreamEnded(post.end_reason.clone()?)))
    }

    /// Returns an error once `request` has ended, for a step that needs it to stay pending.
    /// `wrap_response` converts a response into the error.
    pub fn find_early_end(
        &self,
        request: &RequestHandle,
        wrap_response: fn(RawJson) -> DeliveryError,
    ) -> Option<DeliveryError> {
        Some(match self.find_response(request)? {
            Ok(response) => wrap_response(response.json),
            Err(error) => error,
        })
    }
}
