//! Builds, records and sends the mock server's messages to the client.

use std::collections::HashMap;
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, StatusCode};
use mcproof_wire::http::sse;
use mcproof_wire::protocol::meta;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::support::memory_budget::MemoryBudget;
use mcproof_wire::{RawJson, Transport, code};
use serde_json::{Value, json};

use super::invocation_plan::InvocationPlan;
use super::json_patch::merge_patch;
use super::recorder::TrafficRecorder;
use crate::load::steps::client::{ClientAction, DisabledFeature, ResponseEncoding};
use crate::mock_server::{
    ChannelId, DefaultResponses, MockTransport, ReplyAddress, SUBSCRIPTION_ACKNOWLEDGED,
    SessionRouter, build_subscription_params, build_unsupported_version_error,
};

/// The delay between the chunks of a split message, which lets the client read each chunk
/// separately.
const CHUNK_DELAY: Duration = Duration::from_millis(20);
/// The `retry` and the id of the event that precedes `do: break-stream`. The `client-resumption/`
/// checks expect both.
const RETRY_MS: u64 = 500;
const LAST_EVENT_ID: &str = "stream-1/event-7";
/// The size of the output of `do: log`, which is several times a pipe's buffer.
const LOG_BYTES: usize = 256 * 1024;

/// A client request that has no response yet.
#[derive(Clone)]
pub struct PendingRequest {
    pub reply_to: ReplyAddress,
    pub view: Value,
}

pub struct Responder<'a> {
    pub plan: &'a InvocationPlan<'a>,
    pub router: SessionRouter,
    pub recorder: TrafficRecorder,
    /// The pending request of each open POST.
    pub pending_posts: HashMap<ChannelId, PendingRequest>,
    defaults: DefaultResponses,
}

impl<'a> Responder<'a> {
    pub fn new(
        plan: &'a InvocationPlan<'a>,
        transport: MockTransport,
        transcript_memory: &MemoryBudget,
    ) -> Self {
        let mut record = plan.create_record();
        record.transcript.reservation = transcript_memory.create_reservation();
        let recorder = TrafficRecorder::new(
            record,
            plan.get_server_revision(),
            plan.build_capabilities(),
        );

        let defaults = plan.build_default_responses(&transport.get_url());
        let mut router = SessionRouter::new(transport);
        router.omits_session_id = plan.is_disabled(DisabledFeature::Sessions);
        Self {
            plan,
            router,
            recorder,
            pending_posts: HashMap::new(),
            defaults,
        }
    }

    pub fn is_stateless(&self) -> bool {
        self.plan.get_server_revision().is_modern()
    }

    pub fn build_default_response(&self, request: &PendingRequest) -> Value {
        let id = &request.view["id"];
        match self.build_default_result(&request.view) {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
        }
    }

    /// Returns the `result` for the view `request`, or the JSON-RPC `error`.
    fn build_default_result(&self, request: &Value) -> Result<Value, Value> {
        let revision = self.plan.get_server_revision();
        let method = request["method"].as_str().unwrap_or_default();
        let params = &request["params"];

        let requested_version = params["_meta"]
            .get(meta::PROTOCOL_VERSION)
            .or(params.get("protocolVersion"));
        let is_other_version =
            requested_version.is_some_and(|version| version != revision.as_str());
        if revision.is_modern() && (method == "initialize" || is_other_version) {
            let error =
                build_unsupported_version_error("Unsupported version", revision, requested_version);
            return Err(error.0.parse_as().unwrap_or_default());
        }

        let mut result = match self.defaults.build_result(method, revision) {
            Some(result) if request["kind"] != "probe" => result,
            _ => {
                return Err(json!({"code": code::METHOD_NOT_FOUND, "message": "Method not found"}));
            }
        };
        // Every page after the first is empty, unless a script fills it.
        if let Some(list) = ListKind::from_method(method)
            && !params["cursor"].is_null()
        {
            result[list.field] = json!([]);
        }
        if revision.is_modern() {
            result["resultType"] = "complete".into();
            for (key, value) in self.defaults.build_cache_hints(method) {
                result[key] = value;
            }
        }
        if let Some(patch) = self.plan.get_handshake_patch()
            && matches!(method, "initialize" | "server/discover")
        {
            merge_patch(&mut result, patch);
        }
        Ok(result)
    }

    pub async fn send_default_response(&mut self, request: &PendingRequest) {
        if request.view["method"] == "subscriptions/listen" && self.is_stateless() {
            // The mock server's lists never change, so it grants no notifications and leaves the
            // request open.
            let params = build_subscription_params(
                RawJson::EMPTY_OBJECT,
                RawJson::from_value(&request.view["id"]),
            );
            let notification =
                json!({"jsonrpc": "2.0", "method": SUBSCRIPTION_ACKNOWLEDGED, "params": params});
            return self.send_message(request.reply_to, &notification);
        }
        self.send_response(
            request,
            &self.build_default_response(request),
            ResponseEncoding::Plain,
        )
        .await;
    }

    pub fn send_message(&mut self, address: ReplyAddress, message: &Value) {
        self.recorder.record_sent_message(address.session, message);
        self.router
            .send_message(address, message.to_string().into());
    }

    pub async fn send_response(
        &mut self,
        request: &PendingRequest,
        response: &Value,
        encoding: ResponseEncoding,
    ) {
        let address = request.reply_to;
        self.recorder.record_sent_message(address.session, response);
        let starts_session =
            request.view["method"] == "initialize" && response.get("result").is_some();
        if starts_session
            && self.router.transport.kind == Transport::StreamableHttp
            && !self.router.omits_session_id
        {
            self.recorder.issued_sessions.extend(address.session);
        }
        if let Some(post) = address.post {
            self.pending_posts.remove(&post);
        }

        match encoding {
            ResponseEncoding::Charset if let Some(post) = address.post => {
                let content_type = (
                    CONTENT_TYPE,
                    HeaderValue::from_static("application/json; charset=utf-8"),
                );
                self.router.transport.write_response(
                    post,
                    StatusCode::OK,
                    HeaderMap::from_iter([content_type]),
                    response.to_string().into(),
                );
            }
            ResponseEncoding::Plain | ResponseEncoding::Charset => {
                let status = self.get_http_status(request, response);
                self.router
                    .send_response_with_status(address, status, response.to_string().into());
            }
            _ => self.stream_response(request, response, encoding).await,
        }
    }

    fn get_http_status(&self, request: &PendingRequest, response: &Value) -> StatusCode {
        match response["error"]["code"].as_i64() {
            Some(_) if request.view["kind"] == "probe" => StatusCode::BAD_REQUEST,
            Some(code::UNSUPPORTED_VERSION | code::HEADER_MISMATCH) => StatusCode::BAD_REQUEST,
            Some(code::METHOD_NOT_FOUND) if self.is_stateless() => StatusCode::NOT_FOUND,
            _ => StatusCode::OK,
        }
    }

    /// Writes `response` to stdout or to an event stream, and ends the request's POST.
    async fn stream_response(
        &mut self,
        request: &PendingRequest,
        response: &Value,
        encoding: ResponseEncoding,
    ) {
        let Some(stream) = self.router.open_stream(request.reply_to) else {
            return;
        };
        for (index, chunk) in self
            .encode_chunks(request, response, encoding)
            .into_iter()
            .enumerate()
        {
            if index > 0 && encoding == ResponseEncoding::Split {
                tokio::time::sleep(CHUNK_DELAY).await;
            }
            self.router.transport.write(stream, chunk);
        }
        self.router.end_post(request.reply_to);
    }

    /// Returns the bytes of each write for `response`.
    fn encode_chunks(
        &self,
        request: &PendingRequest,
        response: &Value,
        encoding: ResponseEncoding,
    ) -> Vec<Bytes> {
        let transport = &self.router.transport;
        let frame = transport.encode_frame(response.to_string().into());
        match encoding {
            ResponseEncoding::Plain | ResponseEncoding::Charset | ResponseEncoding::Event => {
                vec![frame]
            }
            ResponseEncoding::Split => {
                // Split inside the first multibyte character, and again before the final delimiter
                // byte.
                let first_non_ascii = frame.iter().position(|byte| !byte.is_ascii());
                let middle = first_non_ascii.map_or(frame.len() / 2, |index| index + 1);
                let last = frame.len() - 1;
                vec![
                    frame.slice(..middle),
                    frame.slice(middle..last),
                    frame.slice(last..),
                ]
            }
            ResponseEncoding::Joined => {
                let params = json!({
                    "progressToken": request.view["params"]["_meta"][meta::PROGRESS_TOKEN],
                    "progress": 1,
                });
                let progress =
                    json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params});
                vec![
                    [transport.encode_frame(progress.to_string().into()), frame]
                        .concat()
                        .into(),
                ]
            }
            ResponseEncoding::Crlf => {
                vec![String::from_utf8_lossy(&frame).replace('\n', "\r\n").into()]
            }
            ResponseEncoding::Folded => {
                vec![transport.encode_frame(format!("{response:#}").into())]
            }
            ResponseEncoding::Commented => vec![Bytes::from_static(b": keep-alive\n\n"), frame],
            ResponseEncoding::Primed => vec![build_priming_event(None).encode(), frame],
        }
    }

    /// Runs a `do` step. An action that does not exist on the transport does nothing.
    pub fn run_action(&mut self, action: ClientAction, address: ReplyAddress) {
        match (action, address.session, address.post) {
            (ClientAction::Log, Some(process), _) => {
                self.recorder
                    .record_sent_line(format!("({LOG_BYTES} bytes on stderr)"));
                let line = format!("{:<1023}\n", "error: this line is only a log");
                self.router
                    .transport
                    .write_stderr(process, line.repeat(LOG_BYTES / line.len()));
            }
            (ClientAction::Restart, Some(session), Some(post)) => {
                self.recorder
                    .record_sent_line("HTTP 404 (the session has expired)");
                self.router.expire_session(session);
                self.router
                    .transport
                    .write_empty_response(post, StatusCode::NOT_FOUND);
            }
            (ClientAction::Restart, Some(process), None) => {
                self.recorder.record_sent_line("(the server exits with 1)");
                self.router.transport.close_with_exit_code(process, 1);
            }
            (ClientAction::BreakStream, _, Some(post)) => {
                self.recorder.record_sent_line(format!(
                    "(an event with id {LAST_EVENT_ID} and retry {RETRY_MS}; the stream ends)"
                ));
                self.router.open_stream(address);
                self.router
                    .transport
                    .write(post, build_priming_event(Some(RETRY_MS)).encode());
                self.router.transport.close_channel(post);
            }
            _ => {}
        }
    }
}

/// Returns an event with an id and empty data, which lets a client resume the stream.
fn build_priming_event(retry: Option<u64>) -> sse::Event {
    sse::Event {
        name: None,
        id: Some(LAST_EVENT_ID.into()),
        retry,
        data: Some(Bytes::new()),
    }
}
