//! Records one event from the transport in the transcript, and answers any request in it.

use std::borrow::Cow;
use std::io;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use mcproof_wire::http::{oauth, sse};
use mcproof_wire::jsonrpc::raw_json::{MAX_PARSED_BYTES, estimate_parsed_bytes};
use mcproof_wire::transport::client::{ResumePoint, StreamEvent, StreamId};
use mcproof_wire::{RawObject, Transport};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::LATE_MESSAGE_DELAY;
use super::correlator::ResponseCorrelator;
use super::frame_reader::{FrameContent, parse_frame, resembles_response};
use super::inbound_limits::InboundLimiter;
use super::input_responses::InputResponder;
use super::memory::RunMemory;
use super::outgoing::OutgoingMessage;
use super::oversized_items::remove_oversized_items;
use super::sender::MessageSender;
use crate::transcript::{
    Cause, Exchange, ExchangeStatus, HttpResponseRecord, InvalidFrame, InvalidFrameKind, Label,
    Message, MessageKind, Reason, StartupErrorKind, TrafficLine, Transcript,
};

/// How much text of a parsed frame is kept. It is only for display, and a report shows less than
/// this.
const MAX_DISPLAY_BYTES: usize = 32 * 1024;

/// Borrows the parts of a session for the duration of one event. See `Session` for the fields.
pub struct EventRecorder<'a> {
    pub transcript: &'a mut Transcript,
    pub sender: &'a mut MessageSender,
    pub correlator: &'a mut ResponseCorrelator,
    pub limiter: &'a mut InboundLimiter,
    pub responder: &'a mut InputResponder,
    pub memory: &'a RunMemory,
    pub failure: &'a mut Option<Reason>,
    pub late_message_deadline: &'a mut Instant,
    pub transport: Transport,
    pub probe_method: &'static str,
    pub opened_at: Instant,
    pub is_shutting_down: bool,
    pub awaited_exchange: Option<usize>,
    /// The exchange whose HTTP response carries the event. It is `None` for stdout and for the
    /// HTTP+SSE event stream.
    pub carrier_exchange: Option<usize>,
}

impl EventRecorder<'_> {
    pub fn record_event(&mut self, stream: StreamId, event: StreamEvent) {
        if !self.limiter.accept_event(self.transcript, &event) {
            return;
        }
        match event {
            StreamEvent::Head { status, headers } => self.record_head(status, headers),
            StreamEvent::Body(bytes) => self.record_body(bytes),
            StreamEvent::Sse(event) => self.record_sse_event(event),
            StreamEvent::Unfinished(bytes) => self.record_truncated_frame(bytes),
            StreamEvent::End { error, resume } => self.record_end(stream, error, resume),
        }
    }

    fn record_head(&mut self, status: StatusCode, headers: HeaderMap) {
        if let Some(exchange) = self.carrier_exchange
            && self.is_unexpected_challenge(exchange, status, &headers)
        {
            let kind = StartupErrorKind::Unauthorized;
            let message = format!(
                "{} (HTTP {}). {}",
                kind.summary(),
                status.as_u16(),
                kind.get_fix()
            );
            self.transcript.finish_exchange(
                exchange,
                ExchangeStatus::Inconclusive(Cause::Unauthorized.with_message(message)),
            );
        }

        let response = HttpResponseRecord {
            status: status.as_u16(),
            headers,
            ..HttpResponseRecord::default()
        };
        self.add_line(format!(
            "HTTP {status} {}",
            response.get_media_type().unwrap_or_default()
        ));
        // A resumed stream keeps the status and headers of its first response.
        self.get_http_response().get_or_insert(response);

        if let Some(exchange) = self.carrier_exchange
            && status == StatusCode::TOO_MANY_REQUESTS
        {
            let reason = Cause::RateLimited
                .with_message("the server limits the rate of requests (HTTP 429)");
            self.transcript
                .finish_exchange(exchange, ExchangeStatus::Inconclusive(reason));
        }
    }

    /// Returns whether the response asks for a token or scope, and no test or step is meant to
    /// evaluate that.
    fn is_unexpected_challenge(
        &self,
        exchange: usize,
        status: StatusCode,
        headers: &HeaderMap,
    ) -> bool {
        let sent = &self.transcript.exchanges[exchange];
        self.sender
            .get_url()
            .is_some_and(|url| oauth::is_challenge(status, headers, url))
            && sent.kind == MessageKind::Request
            && sent.label != Label::Test
            && !self.sender.has_overridden_headers(exchange)
    }

    fn record_body(&mut self, bytes: Bytes) {
        // Set `body` first: `record_frame` uses a non-empty `body` to distinguish a whole HTTP body
        // from an SSE event.
        if let Some(response) = self.get_http_response() {
            response.body = bytes.clone();
        }
        let retained_text = self.record_frame(bytes);
        if let Some(response) = self.get_http_response() {
            response.body = retained_text;
        }
    }

    fn record_sse_event(&mut self, mut event: sse::Event) {
        if let Some(frame) = event.get_message() {
            event.data = Some(self.record_frame(frame.clone()));
        } else if let Some(data) = &event.data
            && !data.is_empty()
        {
            let name = event.name.as_deref().unwrap_or_default();
            self.add_line(format!(
                "event: {name}, data: {}",
                String::from_utf8_lossy(data)
            ));
        }

        if let Some(response) = self.get_http_response() {
            response.events.push(event);
        }
    }

    fn record_truncated_frame(&mut self, bytes: Bytes) {
        // The harness's own SIGTERM may truncate a message, which is not a defect of the server.
        let is_incomplete_json =
            serde_json::from_slice::<IgnoredAny>(&bytes).is_err_and(|error| error.is_eof());
        let is_truncated_by_shutdown = self.is_shutting_down && is_incomplete_json;
        let is_response_expected = self.transcript.exchanges.iter().any(expects_response);
        let is_harmless =
            bytes.starts_with(b"{") && (is_truncated_by_shutdown || !is_response_expected);

        let line = self.add_line(bytes);
        if !is_harmless {
            self.record_invalid_frame(line, InvalidFrameKind::Truncated);
        }
    }

    fn record_end(
        &mut self,
        stream: StreamId,
        error: Option<io::Error>,
        resume_point: Option<ResumePoint>,
    ) {
        if let Some(error) = &error
            && is_limit_error(error)
        {
            self.limiter.record_violation(&error.to_string());
            self.limiter.exceeded_memory_budget |= error.kind() == io::ErrorKind::OutOfMemory;
        }

        match self.carrier_exchange {
            Some(exchange) => self.record_response_end(exchange, stream, error, resume_point),
            None => self.record_main_stream_end(error),
        }
    }

    fn record_main_stream_end(&mut self, error: Option<io::Error>) {
        let cause = match self.transport {
            _ if error.as_ref().is_some_and(is_limit_error) => Cause::LimitExceeded,
            Transport::Stdio => Cause::Exit,
            Transport::Sse | Transport::StreamableHttp => Cause::Disconnect,
        };
        let message = error.map_or("the server closed its output".into(), |error| {
            error.to_string()
        });
        self.failure.get_or_insert(cause.with_message(message));
    }

    fn record_response_end(
        &mut self,
        index: usize,
        stream: StreamId,
        error: Option<io::Error>,
        resume_point: Option<ResumePoint>,
    ) {
        let exchange = &mut self.transcript.exchanges[index];
        let is_over_limit = error.as_ref().is_some_and(is_limit_error);
        let is_abandoned =
            exchange.get_http_status() >= Some(300) || exchange.cancellation_line_index.is_some();
        let awaits_response = exchange.kind == MessageKind::Request
            && exchange.status == ExchangeStatus::Pending
            && !is_abandoned;

        if awaits_response
            && !is_over_limit
            && let Some(resume_point) = resume_point
            && let Some(http) = self.sender.get_http_transport()
        {
            if let Some(response) = &mut exchange.http {
                response.is_resumed = true;
            }
            http.resume_stream(stream, &resume_point);
            return;
        }

        if let Some(response) = &mut exchange.http {
            response.has_ended = true;
        }
        let status = match error {
            Some(error) if is_over_limit => {
                ExchangeStatus::Inconclusive(Cause::LimitExceeded.with_message(error.to_string()))
            }
            Some(error) if error.kind() == io::ErrorKind::NotConnected => {
                let reason = Cause::Disconnect.with_message(error.to_string());
                self.failure.get_or_insert(reason.clone());
                ExchangeStatus::Inconclusive(reason)
            }
            Some(error) if !is_abandoned => ExchangeStatus::Failed(
                Cause::Disconnect.with_message(format!("the connection broke: {error}")),
            ),
            // On HTTP+SSE the response arrives later, on the event stream.
            _ if awaits_response && self.transport == Transport::Sse => return,
            _ if awaits_response => ExchangeStatus::Failed(
                "the HTTP response ended with no JSON-RPC response in it".into(),
            ),
            _ => ExchangeStatus::Completed,
        };
        self.transcript.finish_exchange(index, status);
    }

    /// Records a frame, and returns the part of its text that is retained.
    fn record_frame(&mut self, bytes: Bytes) -> Bytes {
        // Taken before parsing, which must not count as the server's response time.
        let timestamp = self.opened_at.elapsed();
        let interned = if self.is_non_post_response() {
            None
        } else {
            self.memory
                .interner
                .intern_result(&bytes, &self.memory.retained)
        };
        let Some((outline, large_result)) = interned else {
            return self.record_uninterned_frame(bytes, timestamp);
        };

        let message_index = self.transcript.messages.len();
        let line = self.transcript.lines.len();
        self.record_uninterned_frame(outline.as_bytes().clone(), timestamp);
        if let Some(message) = self.transcript.messages.get_mut(message_index) {
            message.large_result = Some(large_result);
        }

        let prefix = copy_display_prefix(&bytes);
        if self.reserve_memory(prefix.len()) {
            self.transcript.lines[line].text = prefix.clone();
        }
        prefix
    }

    fn record_uninterned_frame(&mut self, bytes: Bytes, timestamp: Duration) -> Bytes {
        let text = String::from_utf8_lossy(&bytes);
        let parsed_size = estimate_parsed_bytes(text.as_bytes());
        let is_too_large = parsed_size > MAX_PARSED_BYTES;
        if is_too_large
            && let Some(reduced) = remove_oversized_items(self.transcript, self.correlator, &bytes)
        {
            return self.record_uninterned_frame(reduced, timestamp);
        }

        let prefix = copy_display_prefix(&bytes);
        let required_bytes = if is_too_large {
            prefix.len()
        } else {
            prefix.len() + parsed_size
        };
        if !self.reserve_memory(required_bytes) {
            return prefix;
        }

        let previous_message_count = self.transcript.messages.len();
        let line = self.add_line(bytes.clone());
        self.transcript.lines[line].timestamp = timestamp;
        if is_too_large {
            let description = format!(
                "it would take over {} MiB once parsed",
                MAX_PARSED_BYTES >> 20
            );
            self.limiter.record_violation(&format!(
                "a message exceeds the limits of mcproof: {description}"
            ));
            self.record_unsupported_json(&bytes, line, &description);
        } else {
            self.record_frame_content(&bytes, text, line);
        }

        // Checks read the full text only of invalid frames and of responses to non-POST requests.
        let has_messages = self.transcript.messages.len() > previous_message_count;
        let is_fully_parsed =
            has_messages && !self.is_non_post_response() && !self.is_invalid_line(line);
        let needs_full_text = prefix.len() < bytes.len() && !is_too_large && !is_fully_parsed;
        let retains_full_text = needs_full_text && self.reserve_memory(bytes.len());
        if !retains_full_text {
            self.transcript.lines[line].text = prefix;
        }
        self.transcript.lines[line].text.clone()
    }

    /// `text` is `bytes` as a string. It is owned only if `bytes` is not valid UTF-8.
    fn record_frame_content(&mut self, bytes: &Bytes, text: Cow<'_, str>, line: usize) {
        let response = self.get_http_response().as_ref();
        let is_http_error = response.is_some_and(|response| response.status >= 300);
        let is_whole_body = response.is_some_and(|response| !response.body.is_empty());
        let must_carry_response = self.get_carrier_kind() == Some(MessageKind::Request)
            && self.transport != Transport::Sse;
        // The body of an HTTP error, of an acknowledgement or of a response to a non-POST request
        // need not be JSON-RPC.
        let allows_other_body = is_http_error || (is_whole_body && !must_carry_response);

        if matches!(text, Cow::Owned(_)) && !allows_other_body {
            self.transcript.invalid_frames.push(InvalidFrame {
                line_index: line,
                kind: InvalidFrameKind::NotUtf8,
            });
        }

        match parse_frame(bytes, &text, allows_other_body) {
            FrameContent::Message(value) => self.record_message(value, line, false, is_http_error),
            FrameContent::Batch(values) => {
                for value in values {
                    self.record_message(value, line, true, is_http_error);
                }
            }
            FrameContent::OtherBody => {}
            FrameContent::UnsupportedJson(error) => {
                self.record_unsupported_json(bytes, line, &error.to_string())
            }
            FrameContent::Invalid if self.is_invalid_line(line) => {
                self.correlate_invalid_frame(line)
            }
            FrameContent::Invalid => self.record_invalid_frame(line, InvalidFrameKind::NotAMessage),
        }
    }

    /// Records valid JSON that cannot be parsed into a value, for the reason in `description`.
    fn record_unsupported_json(&mut self, bytes: &Bytes, line: usize, description: &str) {
        // serde_json reports an unpaired surrogate only through the text of its error.
        if description.contains("surrogate") || description.contains("hex escape") {
            return self.record_invalid_frame(line, InvalidFrameKind::NotUtf8);
        }

        if let Some(reduced) = remove_oversized_items(self.transcript, self.correlator, bytes) {
            if self.reserve_memory(estimate_parsed_bytes(&reduced)) {
                self.record_frame_content(&reduced, String::from_utf8_lossy(&reduced), line);
            }
            return;
        }

        if let Ok(envelope) = RawObject::parse(bytes)
            && let Some(id) = envelope.get("id")
            && let Some(exchange) = self.correlator.find_exchange(id.as_text())
        {
            let message = format!("the response exceeds the limits of mcproof: {description}");
            self.transcript.finish_exchange(
                exchange,
                ExchangeStatus::Inconclusive(Cause::LimitExceeded.with_message(message)),
            );
        }
    }

    fn record_invalid_frame(&mut self, line: usize, kind: InvalidFrameKind) {
        self.transcript.invalid_frames.push(InvalidFrame {
            line_index: line,
            kind,
        });
        self.correlate_invalid_frame(line);
    }

    /// Handles an invalid frame that may be the only response which a request will get.
    fn correlate_invalid_frame(&mut self, line: usize) {
        let is_likely_response = resembles_response(&self.transcript.lines[line].text);
        if let Some(exchange) = self.carrier_exchange
            && self.get_carrier_kind() == Some(MessageKind::Request)
        {
            let is_whole_body = self
                .get_http_response()
                .as_ref()
                .is_some_and(|response| !response.body.is_empty());
            if is_likely_response || is_whole_body {
                self.transcript
                    .finish_exchange(exchange, ExchangeStatus::Malformed);
            }
        } else if is_likely_response {
            self.correlator.record_unreadable_response(line);
        }
    }

    fn record_message(
        &mut self,
        value: Value,
        line: usize,
        is_in_batch: bool,
        is_in_http_error: bool,
    ) {
        let has_method = value.get("method").is_some();
        let message = Message {
            value,
            large_result: None,
            has_method,
            line_index: line,
            carrier_exchange: self.carrier_exchange,
            awaited_exchange: self.awaited_exchange,
            answered_exchange: None,
            is_in_batch,
            is_in_http_error,
        };
        if message.get_method() == Some("notifications/progress") {
            *self.late_message_deadline = Instant::now() + LATE_MESSAGE_DELAY;
        }
        let response = self.build_response(&message);

        let message_index = self.transcript.messages.len();
        self.transcript.messages.push(message);
        if !has_method {
            self.correlator
                .correlate_response(self.transcript, message_index);
        }
        if let Some(response) = response {
            self.send_response(response);
        }
    }

    /// Returns the response to `message` if it is a request, and was not replayed on a resumed
    /// stream.
    fn build_response(&mut self, message: &Message) -> Option<Value> {
        let method = message.get_method()?;
        let id = message.value.get("id")?;
        let is_replayed = self
            .carrier_exchange
            .is_some_and(|carrier| self.transcript.exchanges[carrier].is_replay());
        if is_replayed || method.starts_with("notifications/") {
            return None;
        }

        Some(
            match self
                .responder
                .answer_request(method, &message.value["params"])
            {
                Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
                Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
            },
        )
    }

    fn send_response(&mut self, response: Value) {
        if !self.limiter.accept_request(self.transcript) {
            return;
        }
        // The response is stored as a value and as text, and may also wait in the transport's
        // queue.
        let required_bytes = 3 * estimate_parsed_bytes(response.to_string().as_bytes());
        if self.reserve_memory(required_bytes) {
            let message = OutgoingMessage::new(Label::Response, MessageKind::Response, response);
            self.sender
                .send(self.transcript, message, self.probe_method, true);
        }
    }

    fn get_http_response(&mut self) -> &mut Option<HttpResponseRecord> {
        match self.carrier_exchange {
            Some(exchange) => &mut self.transcript.exchanges[exchange].http,
            None => &mut self.transcript.event_stream,
        }
    }

    fn get_carrier_kind(&self) -> Option<MessageKind> {
        self.carrier_exchange
            .map(|exchange| self.transcript.exchanges[exchange].kind)
    }

    /// Returns whether the event belongs to the response to an HTTP request other than a POST.
    fn is_non_post_response(&self) -> bool {
        self.get_carrier_kind() == Some(MessageKind::Http)
    }

    fn is_invalid_line(&self, line: usize) -> bool {
        self.transcript
            .invalid_frames
            .last()
            .is_some_and(|frame| frame.line_index == line)
    }

    fn reserve_memory(&mut self, byte_count: usize) -> bool {
        self.limiter.reserve_memory(self.transcript, byte_count)
    }

    fn add_line(&mut self, text: impl Into<Bytes>) -> usize {
        let timestamp = self.opened_at.elapsed();
        self.transcript.add_line(TrafficLine {
            timestamp,
            is_sent: false,
            text: text.into(),
            exchange: self.carrier_exchange,
        })
    }
}

/// Returns whether `exchange` is a request that the server still has to answer.
fn expects_response(exchange: &Exchange) -> bool {
    let is_abandoned = exchange.method() == "subscriptions/listen"
        || matches!(exchange.status, ExchangeStatus::Inconclusive(_));
    exchange.kind == MessageKind::Request && exchange.response_indexes.is_empty() && !is_abandoned
}

/// Returns whether the transport ended a stream because it exceeded the message size limit or the
/// memory budget.
fn is_limit_error(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::OutOfMemory | io::ErrorKind::FileTooLarge
    )
}

/// Copies the start of `bytes`. A slice would keep the whole read buffer allocated.
fn copy_display_prefix(bytes: &[u8]) -> Bytes {
    Bytes::copy_from_slice(&bytes[..bytes.len().min(MAX_DISPLAY_BYTES)])
}
