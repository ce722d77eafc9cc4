//! The record of one connection to a server, and the queries over it.

use std::slice::SliceIndex;
use std::time::Duration;

use bytes::Bytes;
use mcproof_wire::process::ExitReport;
use mcproof_wire::protocol::meta;
use mcproof_wire::support::memory_budget::Reservation;
use mcproof_wire::support::pattern::LazyObject;
use mcproof_wire::support::text::truncate;
use serde_json::Value;

use super::exchange::{Exchange, ExchangeStatus, HttpResponseRecord, MessageKind};
use super::message::Message;
use crate::transcript::cause::Cause;
use crate::transcript::file_changes::WatchedCall;
use crate::transcript::label::Label;

/// The limit on a rendered line. Reports truncate lines much further, after they have redacted
/// secrets.
const MAX_LINE_BYTES: usize = 16 * 1024;
/// How many lines are kept as evidence for a failure.
const RECENT_LINE_COUNT: usize = 12;

static NULL: Value = Value::Null;

/// One connection: a server process, or an HTTP session.
///
/// Records refer to each other by their indexes in `lines`, `exchanges` and `messages`.
#[derive(Debug, Default)]
pub struct Transcript {
    pub id: usize,
    pub client_capabilities: Value,
    pub lines: Vec<TrafficLine>,
    pub exchanges: Vec<Exchange>,
    pub messages: Vec<Message>,
    pub invalid_frames: Vec<InvalidFrame>,
    /// The calls of read-only tools during which the file system was watched.
    pub watched_calls: Vec<WatchedCall>,
    pub oversized_items: Vec<OversizedItem>,
    /// The server rejected this handshake twice, although it accepts the same revision from another
    /// client.
    pub is_wrongly_refused: bool,
    /// The connection is one of several clients of a check. Only that check evaluates its traffic.
    pub is_multi_client: bool,
    /// On HTTP+SSE: the response that opened the event stream.
    pub event_stream: Option<HttpResponseRecord>,
    pub exit_report: Option<ExitReport>,
    /// The server was idle when its stdin was closed, and was given the full timeout to exit.
    pub had_full_exit_timeout: bool,
    /// The server exited more than one timeout after its stdin was closed.
    pub is_exit_late: bool,
    pub stderr: String,
    /// This transcript's share of the run's memory budget.
    pub reservation: Reservation,
}

impl Transcript {
    /// Appends a line, and returns its index.
    pub fn add_line(&mut self, line: TrafficLine) -> usize {
        self.lines.push(line);
        self.lines.len() - 1
    }

    /// Sets the status of `exchange`, unless it already has a final status.
    pub fn finish_exchange(&mut self, exchange: usize, status: ExchangeStatus) {
        let exchange = &mut self.exchanges[exchange];
        if exchange.status == ExchangeStatus::Pending {
            exchange.status = status;
        }
    }

    /// Excludes `exchanges` from evaluation, because a later attempt replaces them.
    pub fn supersede_exchanges(
        &mut self,
        exchanges: impl SliceIndex<[Exchange], Output = [Exchange]>,
    ) {
        for exchange in &mut self.exchanges[exchanges] {
            exchange.label = Label::Superseded;
        }
    }

    /// Turns the timeouts among `exchanges` into failures. Call it when a retry has also timed out,
    /// while no other connection was open.
    pub fn confirm_timeouts(
        &mut self,
        exchanges: impl SliceIndex<[Exchange], Output = [Exchange]>,
    ) {
        for exchange in &mut self.exchanges[exchanges] {
            if let Some(reason) = exchange.status.get_reason()
                && reason.cause == Cause::Timeout
            {
                let message = format!("{reason}, also when repeated alone on a new connection");
                exchange.status = ExchangeStatus::Failed(Cause::Unresponsive.with_message(message));
            }
        }
    }

    fn get_first_response_message(&self, exchange: usize) -> Option<&Message> {
        self.exchanges[exchange]
            .response_indexes
            .first()
            .map(|reply| &self.messages[*reply])
    }

    /// Returns the first response to `exchange`, or `null`. A large result keeps only its short
    /// members there, so read the result with [`Self::get_result`].
    pub fn get_response(&self, exchange: usize) -> &Value {
        self.get_first_response_message(exchange)
            .map_or(&NULL, |reply| &reply.value)
    }

    pub fn get_result(&self, exchange: usize) -> &Value {
        self.get_first_response_message(exchange)
            .map_or(&NULL, Message::get_result)
    }

    /// Returns whether `exchange` has a final result that is not a tool's error.
    pub fn has_succeeded(&self, exchange: usize) -> bool {
        let result = self.get_result(exchange);
        result.is_object() && result["isError"] != true && result["resultType"] != "input_required"
    }

    /// Returns the size in bytes of the result's JSON text.
    pub fn get_result_size(&self, exchange: usize) -> usize {
        match self
            .get_first_response_message(exchange)
            .and_then(|reply| reply.large_result.as_ref())
        {
            Some(large_result) => large_result.text_size,
            None => self.get_result(exchange).to_string().len(),
        }
    }

    /// Returns a copy of the first response to `exchange` with its complete result, or `null`.
    pub fn clone_full_response(&self, exchange: usize) -> Value {
        self.get_first_response_message(exchange)
            .map_or_default(Message::to_value)
    }

    pub fn get_response_time(&self, exchange: usize) -> Option<Duration> {
        let received_at =
            self.lines[self.get_first_response_message(exchange)?.line_index].timestamp;
        let sent_at = self.lines[self.exchanges[exchange].line_index].timestamp;
        Some(received_at - sent_at)
    }

    /// Returns the messages that arrived after `exchange` was sent.
    pub fn get_messages_since(&self, exchange: usize) -> &[Message] {
        let start = self
            .messages
            .partition_point(|message| message.line_index < self.exchanges[exchange].line_index);
        &self.messages[start..]
    }

    /// Returns the messages that arrived before the client's first notification. That is usually
    /// `notifications/initialized`, and a server may react to any other as a sign that the client
    /// is ready.
    pub fn iter_messages_during_handshake(&self) -> impl Iterator<Item = &Message> {
        let end_line = self
            .exchanges
            .iter()
            .find(|exchange| exchange.kind == MessageKind::Notification)
            .map_or(usize::MAX, |exchange| exchange.line_index);
        self.messages
            .iter()
            .take_while(move |message| message.line_index < end_line)
    }

    /// Returns the server's requests and notifications that relate to `exchange`: those on its HTTP
    /// stream, those with its subscription id, and those that arrived while the harness waited for
    /// it.
    pub fn iter_related_messages(&self, exchange: usize) -> impl Iterator<Item = &Message> {
        let sent = &self.exchanges[exchange];
        let end_line = match self.get_first_response_message(exchange) {
            Some(reply) if sent.kind == MessageKind::Request => reply.line_index,
            _ => usize::MAX,
        };
        let is_related = move |message: &Message| match (
            message.carrier_exchange,
            message.get_subscription_id(),
        ) {
            (Some(carrier), _) => carrier == exchange,
            (None, Some(subscription_id)) => *subscription_id == sent.request["id"],
            (None, None) => message.awaited_exchange == Some(exchange),
        };

        self.get_messages_since(exchange)
            .iter()
            .take_while(move |message| message.line_index < end_line)
            .filter(move |message| !message.is_response() && is_related(message))
    }

    /// Returns the capabilities that the client had declared when it sent `exchange`.
    pub fn get_client_capabilities(&self, exchange: usize) -> &Value {
        let request_meta = &self.exchanges[exchange].get_params()["_meta"];
        request_meta
            .get(meta::CLIENT_CAPABILITIES)
            .unwrap_or(&self.client_capabilities)
    }

    pub fn is_sdk_probe_response(&self, message: &Message) -> bool {
        message
            .answered_exchange
            .is_some_and(|index| self.exchanges[index].is_sdk_probe())
    }

    /// Renders the first lines of `exchange`.
    pub fn render_exchange(&self, exchange: usize) -> Vec<String> {
        let later_lines = self.lines.iter().skip(self.exchanges[exchange].line_index);
        let exchange_lines = later_lines.filter(|line| line.exchange == Some(exchange));
        exchange_lines
            .take(RECENT_LINE_COUNT)
            .map(TrafficLine::render)
            .collect()
    }

    pub fn render_recent_lines(&self) -> Vec<String> {
        let start = self.lines.len().saturating_sub(RECENT_LINE_COUNT);
        self.lines[start..]
            .iter()
            .map(TrafficLine::render)
            .collect()
    }
}

/// One line of traffic, kept for display in reports.
#[derive(Debug)]
pub struct TrafficLine {
    /// The time since the connection was opened.
    pub timestamp: Duration,
    /// True if the harness sent the line, and false if it received it.
    pub is_sent: bool,
    pub text: Bytes,
    pub exchange: Option<usize>,
}

impl TrafficLine {
    pub fn render(&self) -> String {
        // Four more bytes complete a UTF-8 character at the limit.
        let text = String::from_utf8_lossy(&self.text[..self.text.len().min(MAX_LINE_BYTES + 4)]);
        let direction = if self.is_sent { "->" } else { "<-" };
        format!(
            "{direction} {}",
            truncate(text.trim_end_matches([' ', '\r']), MAX_LINE_BYTES)
        )
    }
}

/// An item that was removed from a page of a list because it exceeds a limit.
#[derive(Debug)]
pub struct OversizedItem {
    pub exchange: usize,
    pub name: Option<String>,
    /// A description of the exceeded limit.
    pub limit_description: String,
}

/// Bytes that the server sent where a JSON-RPC message was expected.
#[derive(Debug)]
pub struct InvalidFrame {
    pub line_index: usize,
    pub kind: InvalidFrameKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InvalidFrameKind {
    NotUtf8,
    NotAMessage,
    /// The stream ended in the middle of a line or event.
    Truncated,
}
