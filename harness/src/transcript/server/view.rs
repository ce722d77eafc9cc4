//! The outcome of an exchange, as the object that patterns match.
//!
//! `docs/scenarios.md` lists its members, and `docs/test.md` lists the additional members in a
//! user's test. A result may be large, so it is borrowed, and the other members are computed on
//! first use.

use std::cell::OnceCell;
use std::collections::HashMap;

use mcproof_wire::http::sse;
use mcproof_wire::jsonrpc::raw_json::parse_value;
use mcproof_wire::protocol::meta;
use mcproof_wire::protocol::method::get_input_capability;
use mcproof_wire::support::pattern::{LazyObject, is_equal};
use serde_json::{Value, json};

use super::cell::StepRecord;
use super::connection::Transcript;
use super::exchange::{Exchange, HttpResponseRecord, MessageKind};
use super::message::Message;
use crate::transcript::cause::Reason;
use crate::transcript::common::get_array_items;

const BORROWED_MEMBERS: [&str; 9] = [
    "id",
    "result",
    "error",
    "refused",
    "succeeded",
    "answered",
    "request",
    "echoes-id",
    "is-first-page",
];
const COMPUTED_MEMBERS: [&str; 12] = [
    "label",
    "notifications",
    "first-notification",
    "session-notifications",
    "notification-lead-ms",
    "replies",
    "http",
    "json",
    "text",
    "progress",
    "asked",
    "raw",
];
/// The limit on each header value, body and event in the `http` member.
const MAX_HTTP_TEXT_BYTES: usize = 4096;

static TRUE: Value = Value::Bool(true);
static FALSE: Value = Value::Bool(false);

pub struct ExchangeView<'a> {
    transcript: &'a Transcript,
    index: usize,
    /// Set if the exchange belongs to a step of a user's test.
    test_step: Option<&'a StepRecord>,
    /// In the order of [`COMPUTED_MEMBERS`].
    computed_members: [OnceCell<Option<Box<Value>>>; COMPUTED_MEMBERS.len()],
}

impl<'a> ExchangeView<'a> {
    pub fn new(transcript: &'a Transcript, index: usize) -> Self {
        Self {
            transcript,
            index,
            test_step: None,
            computed_members: Default::default(),
        }
    }

    /// Creates the outcome of a step of a user's test, which has the same members in both eras.
    pub fn for_test_step(transcript: &'a Transcript, step: &'a StepRecord) -> Self {
        Self {
            test_step: Some(step),
            ..Self::new(transcript, step.exchange)
        }
    }

    /// Looks up a value by a JSON pointer, like [`Value::pointer`]. The empty pointer gives `None`.
    pub fn pointer(&self, pointer: &str) -> Option<&Value> {
        let pointer = pointer.strip_prefix('/')?;
        let (key, remainder) = pointer.split_at(pointer.find('/').unwrap_or(pointer.len()));
        self.get_member(key)?.pointer(remainder)
    }

    fn get_exchange(&self) -> &'a Exchange {
        &self.transcript.exchanges[self.index]
    }

    /// For an `await` step, returns the matching message or why none arrived. That message is the
    /// step's outcome.
    fn get_awaited_message(&self) -> Option<Result<&'a Value, &'a Reason>> {
        let awaited = self.test_step?.awaited_message.as_ref()?;
        Some(
            awaited
                .as_ref()
                .map(|index| &self.transcript.messages[*index].value),
        )
    }

    fn get_borrowed_member(&self, key: &str) -> Option<&'a Value> {
        let exchange = self.get_exchange();
        let response = self.transcript.get_response(self.index);
        let result = self.transcript.get_result(self.index);
        let is_refused = || !response["error"].is_null() || exchange.get_http_status() >= Some(400);

        let flag = match key {
            "id" => return response.get(key),
            // Treat `"error": null` as absent, so that it fails only the one check that reports it.
            "error" => return response.get(key).filter(|error| !error.is_null()),
            "result" => return (!result.is_null()).then_some(result),
            "request" => return Some(&exchange.request),
            "refused" => is_refused(),
            "succeeded" if self.test_step.is_some() && result["resultType"] == "input_required" => {
                false
            }
            "succeeded" => !result.is_null() && result["isError"] != true,
            "answered" => is_refused() || !exchange.response_indexes.is_empty(),
            "echoes-id" => is_equal(&response["id"], &exchange.request["id"]),
            "is-first-page" => exchange.get_params().get("cursor").is_none(),
            _ => return None,
        };
        Some(if flag { &TRUE } else { &FALSE })
    }

    fn compute_member(&self, key: &str) -> Option<Value> {
        let exchange = self.get_exchange();
        let mut notifications = self
            .transcript
            .iter_related_messages(self.index)
            .map(|message| message.value.clone());
        match key {
            "label" => Some(exchange.label.as_str().into()),
            "notifications" => Some(notifications.collect()),
            "first-notification" => notifications.next(),
            "session-notifications" if self.transcript.is_multi_client => {
                Some(self.collect_session_notifications())
            }
            "notification-lead-ms" if exchange.label.get_check_id().is_some() => {
                self.measure_notification_lead()
            }
            "replies" if exchange.kind == MessageKind::Request => None,
            "replies" => Some(
                exchange
                    .response_indexes
                    .iter()
                    .map(|reply| self.transcript.messages[*reply].to_value())
                    .collect(),
            ),
            "http" => exchange
                .http
                .as_ref()
                .map(|http| build_http_member(http, exchange.kind)),
            _ => self.compute_test_member(key, self.test_step?),
        }
    }

    /// Collects the server's requests and notifications on every stream of the session, from this
    /// request to the session's next request. A session reads its streams only during its own
    /// steps, so this includes those that the server sent during the steps of other clients.
    fn collect_session_notifications(&self) -> Value {
        let end_line = self.transcript.exchanges[self.index + 1..]
            .iter()
            .find(|exchange| exchange.kind == MessageKind::Request)
            .map_or(usize::MAX, |exchange| exchange.line_index);
        self.transcript
            .get_messages_since(self.index)
            .iter()
            .take_while(|message| message.line_index < end_line)
            .filter(|message| !message.is_response())
            .map(|message| message.value.clone())
            .collect()
    }

    /// Returns the milliseconds from the first related notification to the response.
    fn measure_notification_lead(&self) -> Option<Value> {
        let transcript = self.transcript;
        let get_timestamp = |message: &Message| transcript.lines[message.line_index].timestamp;
        let notification = transcript.iter_related_messages(self.index).next()?;
        let response = &transcript.messages[*self.get_exchange().response_indexes.first()?];

        let lead = get_timestamp(response).saturating_sub(get_timestamp(notification));
        Some(json!(lead.as_millis() as u64))
    }

    fn compute_test_member(&self, key: &str, step: &StepRecord) -> Option<Value> {
        match key {
            "json" => self
                .iter_result_texts()
                .find_map(|text| parse_value(text).ok()),
            "text" => {
                let texts: Vec<_> = self.iter_result_texts().collect();
                (!texts.is_empty()).then(|| texts.join("\n").into())
            }
            "progress" => Some(self.collect_progress(step)),
            "raw" => {
                let response_index = *self.get_exchange().response_indexes.first()?;
                let line_index = self.transcript.messages[response_index].line_index;
                Some(String::from_utf8_lossy(&self.transcript.lines[line_index].text).into())
            }
            "asked" => Some(self.collect_input_requests(step)),
            _ => None,
        }
    }

    /// Returns the texts in the result of a tool call, a resource read or a prompt.
    fn iter_result_texts(&self) -> impl Iterator<Item = &'a str> {
        let result = self.transcript.get_result(self.index);
        let tool_blocks = get_array_items(&result["content"]).iter();
        let resource_blocks = get_array_items(&result["contents"]);
        let prompt_blocks = get_array_items(&result["messages"])
            .iter()
            .map(|message| &message["content"]);
        tool_blocks
            .chain(resource_blocks)
            .chain(prompt_blocks)
            .filter_map(|block| block["text"].as_str())
    }

    /// Returns the messages between the first request of `step` and its last response.
    fn iter_step_messages(&self, step: &StepRecord) -> impl Iterator<Item = &'a Message> {
        let transcript = self.transcript;
        let end_line = self
            .get_exchange()
            .response_indexes
            .first()
            .map_or(usize::MAX, |reply| transcript.messages[*reply].line_index);
        transcript
            .get_messages_since(step.first_exchange)
            .iter()
            .take_while(move |message| message.line_index < end_line)
    }

    fn collect_progress(&self, step: &StepRecord) -> Value {
        let token = &self.get_exchange().get_params()["_meta"][meta::PROGRESS_TOKEN];
        self.iter_step_messages(step)
            .filter(|message| message.get_method() == Some("notifications/progress"))
            .map(|message| &message.value["params"])
            .filter(|params| params[meta::PROGRESS_TOKEN] == *token)
            .cloned()
            .collect()
    }

    /// Collects the input requests of both eras: requests from the server, and entries of
    /// `inputRequests` in results.
    fn collect_input_requests(&self, step: &StepRecord) -> Value {
        let mut requests = Vec::new();
        for message in self.iter_step_messages(step) {
            if message
                .get_method()
                .and_then(get_input_capability)
                .is_some()
            {
                requests.push(&message.value);
            }
        }
        for exchange in step.first_exchange..=self.index {
            if let Some(input_requests) =
                self.transcript.get_result(exchange)["inputRequests"].as_object()
            {
                requests.extend(input_requests.values());
            }
        }
        requests
            .into_iter()
            .map(|request| json!({"method": request["method"], "params": request["params"]}))
            .collect()
    }
}

impl LazyObject for ExchangeView<'_> {
    fn get_member(&self, key: &str) -> Option<&Value> {
        if let Some(message) = self.get_awaited_message() {
            return message.ok()?.get(key);
        }
        match COMPUTED_MEMBERS.iter().position(|name| *name == key) {
            Some(index) => self.computed_members[index]
                .get_or_init(|| self.compute_member(key).map(Box::new))
                .as_deref(),
            None => self.get_borrowed_member(key),
        }
    }

    fn to_value(&self) -> Value {
        match self.get_awaited_message() {
            Some(Ok(message)) => message.clone(),
            Some(Err(_)) => json!({}),
            None => {
                let keys = BORROWED_MEMBERS.into_iter().chain(COMPUTED_MEMBERS);
                keys.filter_map(|key| Some((key, self.get_member(key)?.clone())))
                    .collect()
            }
        }
    }
}

/// Returns the outcome of each SDK probe in `transcript`, keyed by probe id.
pub fn collect_sdk_probe_outcomes(transcript: &Transcript) -> HashMap<&str, Value> {
    let mut outcomes = HashMap::new();
    for (index, exchange) in transcript.exchanges.iter().enumerate() {
        if let Some(probe_id) = exchange.label.get_sdk_probe_id() {
            outcomes.insert(probe_id, ExchangeView::new(transcript, index).to_value());
        }
    }
    outcomes
}

fn build_http_member(http: &HttpResponseRecord, kind: MessageKind) -> Value {
    let headers: Value = http
        .headers
        .iter()
        .map(|(name, value)| (name.as_str(), to_text(value.as_bytes())))
        .collect();
    let mut member = json!({
        "status": http.status,
        "type": http.get_media_type(),
        "headers": headers,
        "body": to_text(&http.body),
        "events": http.events.iter().map(build_event_value).collect::<Value>(),
        "ended": http.has_ended,
        "resumed": http.is_resumed,
    });
    if kind == MessageKind::Http {
        member["json"] = parse_value(&http.body).unwrap_or_default();
    }
    member
}

fn build_event_value(event: &sse::Event) -> Value {
    json!({
        "name": event.name,
        "id": event.id,
        "retry": event.retry,
        "data": event.data.as_deref().map(to_text),
    })
}

fn to_text(bytes: &[u8]) -> Value {
    String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_HTTP_TEXT_BYTES)]).into()
}
