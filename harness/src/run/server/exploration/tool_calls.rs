//! Sends one tool call, and summarizes its outcome.

use std::rc::Rc;
use std::time::Duration;

use mcproof_wire::code;
use mcproof_wire::protocol::headers::HeaderAnnotations;
use mcproof_wire::protocol::meta;
use mcproof_wire::support::text::truncate;
use serde_json::{Value, json};

use crate::run::server::connection::{ConnectionManager, UnansweredRequest};
use crate::run::server::context::is_access_error;
use crate::run::server::session::request_with_input_rounds;
use crate::transcript::{Cause, Exchange, Label, Message, Transcript};

const MAX_ERROR_MESSAGE_BYTES: usize = 300;

/// The notifications that a call requests in its `_meta`.
#[derive(Default)]
pub struct CallOptions {
    pub progress_token: Option<Value>,
    /// Sent only in a stateless revision.
    pub log_level: Option<&'static str>,
}

#[derive(Clone, Debug, Default)]
pub struct ToolCallResult {
    pub name: String,
    pub arguments: Value,
    pub is_repeatable: bool,
    /// The generated arguments failed, and `arguments` has a value from another call's result.
    pub has_learned_arguments: bool,
    /// The response time, or `None` if there was no response.
    pub elapsed: Option<Duration>,
    pub has_succeeded: bool,
    pub error_message: Option<String>,
    pub has_notifications: bool,
    pub has_progress: bool,
    pub has_logs: bool,
    /// The result has a `content` array.
    pub has_content: bool,
    pub has_requested_input: bool,
    /// The server rejected the call because the client lacks a capability.
    pub is_missing_capability: bool,
    /// The server returned a JSON-RPC error, or an HTTP status of 400 or above.
    pub is_refused: bool,
    pub has_internal_error: bool,
    /// The server returned an authentication or quota error.
    pub is_access_error: bool,
    /// Set if the call got no response, and has not been retried yet.
    pub unanswered_request: Option<UnansweredRequest>,
}

impl ToolCallResult {
    pub fn is_answered(&self) -> bool {
        self.elapsed.is_some()
    }

    /// `last_exchange` is the exchange of the call's last input round.
    fn record_outcome(&mut self, transcript: &Transcript, last_exchange: usize) {
        let exchange = &transcript.exchanges[last_exchange];
        if let Some(reason) = exchange.status.get_reason() {
            self.is_access_error = reason.cause == Cause::Unauthorized;
            return;
        }

        let error = &transcript.get_response(last_exchange)["error"];
        let result = transcript.get_result(last_exchange);
        self.elapsed = transcript.get_response_time(last_exchange);
        self.has_succeeded = result.is_object()
            && result["isError"] != true
            && result["resultType"] != "input_required";
        self.is_refused = error.is_object() || exchange.get_http_status() >= Some(400);
        self.has_internal_error = error["code"] == code::INTERNAL_ERROR;
        self.is_access_error = is_access_error(error, result);
        self.is_missing_capability = error["code"] == code::MISSING_CAPABILITY
            || error["code"] == code::URL_ELICITATION_REQUIRED;
        if !self.has_succeeded {
            let message = error["message"]
                .as_str()
                .or(result["content"][0]["text"].as_str());
            self.error_message =
                message.map(|message| truncate(message, MAX_ERROR_MESSAGE_BYTES).into());
        }

        let first_exchange = transcript.exchanges[..=last_exchange]
            .iter()
            .rposition(is_first_round)
            .unwrap_or(last_exchange);
        let messages = transcript.get_messages_since(first_exchange);
        self.has_notifications = messages
            .iter()
            .any(|message| !message.is_response() && message.value.get("id").is_none());
        let has_message = |method| {
            messages
                .iter()
                .any(|message| message.get_method() == Some(method))
        };
        self.has_progress = has_message("notifications/progress");
        self.has_logs = has_message("notifications/message");
        self.has_content = result["content"].is_array();
        self.has_requested_input = transcript.get_result(first_exchange)["resultType"]
            == "input_required"
            || messages.iter().any(is_tool_input_request);
    }
}

fn is_first_round(exchange: &Exchange) -> bool {
    let params = exchange.get_params();
    exchange.method() == "tools/call"
        && params.get("inputResponses").is_none()
        && params.get("requestState").is_none()
}

/// Returns whether `message` requests elicitation or sampling. `roots/list` is excluded, because
/// servers also send it independently of any call.
fn is_tool_input_request(message: &Message) -> bool {
    matches!(
        message.get_method(),
        Some("elicitation/create" | "sampling/createMessage")
    )
}

pub fn build_call_params(name: &str, arguments: &Value) -> Value {
    json!({"name": name, "arguments": arguments})
}

/// Calls a tool once.
pub async fn send_call(
    connection: &mut ConnectionManager<'_>,
    label: Label,
    name: &str,
    arguments: &Value,
    options: CallOptions,
) -> ToolCallResult {
    let mut call = ToolCallResult {
        name: name.into(),
        arguments: arguments.clone(),
        is_repeatable: true,
        ..ToolCallResult::default()
    };
    let options = if connection.cell.run.call_policy.omits_meta.get() {
        CallOptions::default()
    } else {
        options
    };
    let Ok(session) = connection.get_live_session().await else {
        return call;
    };

    let mut params = build_call_params(name, arguments);
    if let Some(token) = options.progress_token {
        params["_meta"][meta::PROGRESS_TOKEN] = token;
    }
    if let Some(level) = options.log_level
        && session.revision.is_modern()
    {
        params["_meta"][meta::LOG_LEVEL] = level.into();
    }

    let last_exchange =
        request_with_input_rounds(session, label, "tools/call", params.clone()).await;
    call.record_outcome(&session.transcript, last_exchange);
    call.unanswered_request = UnansweredRequest::find(session, last_exchange, &params);
    call
}

/// Calls a read-only tool. If there is no response, retries the call with no other connection open.
pub async fn call_with_retry(
    connection: &mut ConnectionManager<'_>,
    label: Label,
    name: &str,
    arguments: &Value,
    options: CallOptions,
) -> ToolCallResult {
    let mut call = send_call(connection, label, name, arguments, options).await;
    retry_if_unanswered(connection, &mut call, true).await;
    call
}

/// Retries `call` if it got no response, and updates it. See [`UnansweredRequest::retry_alone`] for
/// `may_confirm`.
pub async fn retry_if_unanswered(
    connection: &mut ConnectionManager<'_>,
    call: &mut ToolCallResult,
    may_confirm: bool,
) {
    let Some(unanswered) = call.unanswered_request.take() else {
        return;
    };
    let exchange = Box::pin(unanswered.retry_exclusively(connection, may_confirm)).await;
    if let (Some(exchange), Some(session)) = (exchange, connection.get_current_session()) {
        call.record_outcome(&session.transcript, exchange);
    }
    if !call.is_answered() {
        connection.close().await;
    }
}

/// Stores the parameters of `listed_tools` that later calls must copy into `Mcp-Param-*` headers.
pub fn store_param_headers(connection: &mut ConnectionManager<'_>, listed_tools: &[Rc<Value>]) {
    let cell = connection.cell;
    if !cell.revision.is_modern() {
        return;
    }

    let mut param_headers = cell.param_headers.borrow_mut();
    for tool in listed_tools {
        let Some(name) = tool["name"].as_str() else {
            continue;
        };
        let headers = HeaderAnnotations::from_schema(&tool["inputSchema"]).headers;
        if !headers.is_empty() {
            param_headers.insert(name.to_owned(), headers);
        }
    }
    if let Some(session) = connection.get_current_session() {
        session.sender.param_headers = param_headers.clone();
    }
}
