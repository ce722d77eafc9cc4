//! Writes messages to the transport, and records each one as an exchange.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use http::header::CONNECTION;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use mcproof_wire::process::ChildProcess;
use mcproof_wire::protocol::headers::{self, ParamHeader};
use mcproof_wire::protocol::meta;
use mcproof_wire::protocol::method::get_header_parameter;
use mcproof_wire::transport::client::{
    ClientTransport, HttpClientTransport, HttpRequest, StreamId,
};
use mcproof_wire::{RawJson, Revision, Transport};
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use super::outgoing::{HttpTarget, OutgoingMessage};
use crate::transcript::{Exchange, ExchangeStatus, MessageKind, Reason, TrafficLine, Transcript};

pub struct MessageSender {
    /// The `Mcp-Param-*` headers of each tool that has any, by tool name.
    pub param_headers: HashMap<String, Vec<ParamHeader>>,
    client_transport: ClientTransport,
    transport: Transport,
    revision: Revision,
    opened_at: Instant,
    /// The exchange that opened each HTTP response stream.
    stream_exchanges: HashMap<StreamId, usize>,
    /// The exchanges whose headers a step has overridden. Such a step may expect HTTP 401.
    overridden_exchanges: Vec<usize>,
    /// The request of the latest message with a `delivery`, which is recorded and not yet sent.
    direct_request: Option<HttpRequest>,
}

impl MessageSender {
    pub(super) fn new(
        client_transport: ClientTransport,
        transport: Transport,
        revision: Revision,
        opened_at: Instant,
    ) -> Self {
        let sender = Self {
            param_headers: HashMap::new(),
            client_transport,
            transport,
            revision,
            opened_at,
            stream_exchanges: HashMap::new(),
            overridden_exchanges: Vec::new(),
            direct_request: None,
        };
        if revision.is_modern() {
            sender.set_header(
                headers::PROTOCOL_VERSION,
                HeaderValue::from_static(revision.as_str()),
            );
        }
        sender
    }

    /// Sets a header for all later HTTP requests.
    pub(super) fn set_header(&self, name: HeaderName, value: HeaderValue) {
        if let Some(http) = self.get_http_transport() {
            http.set_header(name, value);
        }
    }

    /// Returns the value of a header that is sent with every HTTP request.
    pub fn get_header(&self, name: &HeaderName) -> Option<String> {
        let request = self.get_http_transport()?.build_request(Method::GET);
        request
            .headers
            .get(name)
            .map(|value| String::from_utf8_lossy(value.as_bytes()).into())
    }

    pub fn get_url(&self) -> Option<&Url> {
        self.get_http_transport().map(|http| http.url())
    }

    pub(super) fn get_http_transport(&self) -> Option<&Arc<HttpClientTransport>> {
        self.client_transport.as_http()
    }

    pub(super) fn get_child_process(&self) -> Option<&Arc<ChildProcess>> {
        let ClientTransport::Stdio(stdio) = &self.client_transport else {
            return None;
        };
        Some(stdio.child())
    }

    pub(super) fn get_stream_exchange(&self, stream: StreamId) -> Option<usize> {
        self.stream_exchanges.get(&stream).copied()
    }

    /// Makes the session ignore all further events on the HTTP streams that are open now.
    pub fn ignore_open_streams(&mut self) {
        self.stream_exchanges.clear();
    }

    /// Closes every HTTP stream, including the event stream of HTTP+SSE.
    pub(super) fn abort_all_streams(&mut self) {
        if let Some(http) = self.get_http_transport() {
            for stream in self.stream_exchanges.keys().chain([&StreamId::MAIN]) {
                http.abort_stream(*stream);
            }
        }
        self.ignore_open_streams();
    }

    pub(super) fn take_direct_request(&mut self) -> Option<HttpRequest> {
        self.direct_request.take()
    }

    pub(super) fn has_overridden_headers(&self, exchange: usize) -> bool {
        self.overridden_exchanges.contains(&exchange)
    }

    /// Sends `message`, and returns the index of its exchange.
    ///
    /// A message with no method gets the HTTP headers of `default_method`. `is_complete` is false
    /// if more chunks follow.
    pub(super) fn send(
        &mut self,
        transcript: &mut Transcript,
        message: OutgoingMessage,
        default_method: &str,
        is_complete: bool,
    ) -> usize {
        let first_line = transcript.lines.len();
        let exchange = transcript.exchanges.len();
        match self.get_http_transport().cloned() {
            Some(http) => self.send_http(transcript, &http, &message, default_method),
            None => self.write_to_stdin(transcript, exchange, &message.encode_body(), is_complete),
        }
        self.add_exchange(transcript, message, first_line, ExchangeStatus::Pending)
    }

    /// Records that `message` was not sent because of `reason`, and returns the index of its
    /// exchange.
    pub(super) fn record_unsent(
        &self,
        transcript: &mut Transcript,
        message: OutgoingMessage,
        reason: Reason,
    ) -> usize {
        let exchange = transcript.exchanges.len();
        let line = self.add_line(transcript, exchange, "(not sent)");
        self.add_exchange(
            transcript,
            message,
            line,
            ExchangeStatus::Inconclusive(reason),
        )
    }

    pub(super) fn write_to_stdin(
        &self,
        transcript: &mut Transcript,
        exchange: usize,
        bytes: &Bytes,
        ends_line: bool,
    ) {
        if let ClientTransport::Stdio(stdio) = &self.client_transport {
            stdio.write_raw(if ends_line {
                [bytes, &b"\n"[..]].concat().into()
            } else {
                bytes.clone()
            });
        }
        self.add_line(transcript, exchange, bytes.clone());
    }

    /// Closes the HTTP streams of `exchange`, and returns the index of the line that records this.
    pub(super) fn abort_streams(&self, transcript: &mut Transcript, exchange: usize) -> usize {
        for (stream, stream_exchange) in &self.stream_exchanges {
            if *stream_exchange == exchange
                && let Some(http) = self.get_http_transport()
            {
                http.abort_stream(*stream);
            }
        }
        self.add_line(transcript, exchange, "(disconnected)")
    }

    fn send_http(
        &mut self,
        transcript: &mut Transcript,
        http: &Arc<HttpClientTransport>,
        message: &OutgoingMessage,
        default_method: &str,
    ) {
        let exchange = transcript.exchanges.len();
        let body = message.encode_body();
        let mut request = match &message.http {
            None => http.build_post(
                body.clone(),
                self.build_message_headers(&message.request, default_method),
            ),
            Some(HttpTarget {
                method: Method::GET,
                url: None,
            }) => http.build_get(),
            Some(HttpTarget { method, url }) => HttpRequest {
                url: url.clone(),
                ..http.build_request(method.clone())
            },
        };
        // An HTTP+SSE server acknowledges a POST before it handles it, and may drop the TCP
        // connection if the handler then fails. The next request on that connection would be lost.
        if self.transport == Transport::Sse {
            request
                .headers
                .insert(CONNECTION, HeaderValue::from_static("close"));
        }

        if !message.headers.is_empty() {
            self.overridden_exchanges.push(exchange);
        }
        let mut overrides = override_headers(&mut request.headers, &message.headers);
        overrides.extend(message.delivery.map(|delivery| delivery.describe().into()));

        if message.kind == MessageKind::Http || !overrides.is_empty() {
            let path = request.url.as_ref().unwrap_or(http.url()).path();
            self.add_line(
                transcript,
                exchange,
                format!("{} {path} {}", request.method, overrides.join("; ")),
            );
        }
        if message.kind != MessageKind::Http {
            self.add_line(transcript, exchange, body);
        }

        if message.delivery.is_some() {
            self.direct_request = Some(request);
        } else {
            self.stream_exchanges
                .insert(http.start_request(request), exchange);
        }
    }

    /// Returns the headers, such as `Mcp-Method`, that a stateless revision derives from the body
    /// `request`.
    fn build_message_headers(&self, request: &Value, default_method: &str) -> HeaderMap {
        if !self.revision.is_modern() {
            return HeaderMap::new();
        }

        // An invalid message gets valid headers, so that its body is its only defect.
        let method = request["method"].as_str().unwrap_or(default_method);
        let params = get_header_parameter(method)
            .and_then(|_| RawJson::from_value(&request["params"]).to_object());
        let param_headers = match request["params"]["name"].as_str() {
            Some(tool_name) if method == "tools/call" => self.param_headers.get(tool_name),
            _ => None,
        };
        headers::build_request_headers(
            method,
            &params.unwrap_or_default(),
            param_headers.map_or(&[], Vec::as_slice),
        )
    }

    pub(super) fn add_line(
        &self,
        transcript: &mut Transcript,
        exchange: usize,
        text: impl Into<Bytes>,
    ) -> usize {
        let timestamp = self.opened_at.elapsed();
        transcript.add_line(TrafficLine {
            timestamp,
            is_sent: true,
            text: text.into(),
            exchange: Some(exchange),
        })
    }

    fn add_exchange(
        &self,
        transcript: &mut Transcript,
        message: OutgoingMessage,
        line: usize,
        status: ExchangeStatus,
    ) -> usize {
        let subject = message.get_subject();
        let OutgoingMessage {
            label,
            kind,
            request,
            ..
        } = message;
        transcript.exchanges.push(Exchange {
            method: request["method"].as_str().unwrap_or_default().into(),
            has_revision_in_meta: request["params"]["_meta"][meta::PROTOCOL_VERSION]
                == self.revision.as_str(),
            label,
            subject,
            kind,
            request,
            line_index: line,
            response_indexes: Vec::new(),
            status,
            cancellation_line_index: None,
            http: None,
        });
        transcript.exchanges.len() - 1
    }
}

/// Applies `overrides` to `headers`, and returns a description of each for the transcript.
fn override_headers(
    headers: &mut HeaderMap,
    overrides: &[(String, Option<String>)],
) -> Vec<String> {
    let mut descriptions = Vec::new();
    for (name, value) in overrides {
        let Ok(header_name) = HeaderName::try_from(name) else {
            continue;
        };
        headers.remove(&header_name);

        let Some(value) = value else {
            descriptions.push(format!("no {name}"));
            continue;
        };
        if let Ok(header_value) = HeaderValue::try_from(value) {
            headers.insert(header_name, header_value);
        }
        descriptions.push(format!("{name}: {value}"));
    }
    descriptions
}
