//! Decides which exchange a response belongs to.
//!
//! A response belongs to the request with its id, or on Streamable HTTP to the POST whose stream
//! carried it. Any other response is *unmatched*. If the awaited request then gets no response for
//! a short time, the unmatched response is assigned to it. With this *fallback*, a server that
//! corrupts ids causes one finding and no long timeouts.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use crate::transcript::{Exchange, ExchangeStatus, Message, MessageKind, Transcript};

/// The maximum number of error responses that are assigned to one malformed message. A streaming
/// parser may return several.
const MAX_ERRORS_PER_MESSAGE: usize = 3;
/// How many of the latest exchanges are searched for the message that an error without an id refers
/// to.
const RECENT_EXCHANGE_COUNT: usize = 4;
/// How long the awaited request may still get a response with its own id before the fallback
/// applies.
const FALLBACK_DELAY: Duration = Duration::from_millis(300);
/// After this many fallbacks the server's ids are considered unreliable, and the fallback applies
/// at once.
const MAX_DELAYED_FALLBACKS: u32 = 2;

struct UnmatchedResponse {
    /// The index of the message. It is `None` for bytes that resemble a response and could not be
    /// parsed.
    message_index: Option<usize>,
    line_index: usize,
    received_at: Instant,
}

#[derive(Default)]
pub struct ResponseCorrelator {
    /// Keyed by the JSON text of the request id.
    exchanges_by_id: HashMap<String, usize>,
    latest_unmatched: Option<UnmatchedResponse>,
    fallback_count: u32,
}

impl ResponseCorrelator {
    /// Registers the id of `request`, or each id in it if it is a batch.
    pub fn register_request(&mut self, request: &Value, exchange: usize) {
        let messages = request
            .as_array()
            .map_or(std::slice::from_ref(request), Vec::as_slice);
        for id in messages
            .iter()
            .map(|message| &message["id"])
            .filter(|id| !id.is_null())
        {
            self.exchanges_by_id.insert(id.to_string(), exchange);
        }
    }

    pub fn find_exchange(&self, id_text: &str) -> Option<usize> {
        self.exchanges_by_id.get(id_text).copied()
    }

    /// Links the response at `message_index` to its exchange, or remembers it as unmatched.
    pub fn correlate_response(&mut self, transcript: &mut Transcript, message_index: usize) {
        let response = &transcript.messages[message_index];
        let carrier = response.carrier_exchange;
        let line = response.line_index;

        if let Some(carrier) = carrier
            && (response.is_in_http_error || transcript.exchanges[carrier].is_replay())
        {
            return link_response(transcript, carrier, message_index);
        }

        if let Some(exchange) = self.find_exchange(&format_response_id(response)) {
            self.undo_fallback(transcript, exchange, message_index);
            let sent = &transcript.exchanges[exchange];
            if sent.response_indexes.is_empty() || sent.request.is_array() {
                return link_response(transcript, exchange, message_index);
            }
        }

        if let Some(carrier) = carrier
            && transcript.exchanges[carrier].kind != MessageKind::Http
        {
            let sent = &transcript.exchanges[carrier];
            if sent.response_indexes.is_empty() || sent.kind == MessageKind::Irregular {
                link_response(transcript, carrier, message_index);
            }
            return;
        }

        if transcript.messages[message_index].value["id"].is_null()
            && let Some(exchange) = find_recent_exchange_without_id(transcript)
        {
            link_response(transcript, exchange, message_index);
        }
        self.latest_unmatched = Some(UnmatchedResponse {
            message_index: Some(message_index),
            line_index: line,
            received_at: Instant::now(),
        });
    }

    /// Remembers that `line` resembles a response, and could not be parsed.
    pub fn record_unreadable_response(&mut self, line: usize) {
        self.latest_unmatched = Some(UnmatchedResponse {
            message_index: None,
            line_index: line,
            received_at: Instant::now(),
        });
    }

    /// Returns when the latest unmatched response may be assigned to `exchange`, or `None` if it
    /// never may.
    pub fn get_fallback_time(&self, transcript: &Transcript, exchange: usize) -> Option<Instant> {
        let exchange = &transcript.exchanges[exchange];
        let unmatched = self.latest_unmatched.as_ref()?;
        if exchange.kind != MessageKind::Request || unmatched.line_index <= exchange.line_index {
            return None;
        }

        let delay = if self.fallback_count < MAX_DELAYED_FALLBACKS {
            FALLBACK_DELAY
        } else {
            Duration::ZERO
        };
        Some(unmatched.received_at + delay)
    }

    pub fn assign_unmatched_response(&mut self, transcript: &mut Transcript, exchange: usize) {
        self.fallback_count += 1;
        match self
            .latest_unmatched
            .take()
            .and_then(|unmatched| unmatched.message_index)
        {
            Some(message_index) => link_response(transcript, exchange, message_index),
            None => transcript.finish_exchange(exchange, ExchangeStatus::Malformed),
        }
    }

    /// Unlinks the response that the fallback assigned to `exchange`, now that one with the right
    /// id has arrived.
    fn undo_fallback(
        &mut self,
        transcript: &mut Transcript,
        exchange: usize,
        message_index: usize,
    ) {
        let exchange = &mut transcript.exchanges[exchange];
        if let [assigned] = exchange.response_indexes[..]
            && exchange.kind == MessageKind::Request
            && transcript.messages[assigned].value["id"]
                != transcript.messages[message_index].value["id"]
        {
            transcript.messages[assigned].answered_exchange = None;
            exchange.response_indexes.clear();
            self.fallback_count = self.fallback_count.saturating_sub(1);
        }
    }
}

/// Returns the id of `response` as JSON text. A server may write the id `7` as `7.0`.
fn format_response_id(response: &Message) -> String {
    let id = &response.value["id"];
    match id.as_f64() {
        Some(number) if id.is_f64() => number.to_string(),
        _ => id.to_string(),
    }
}

/// Returns the exchange that a response without an id most likely refers to: the last message that
/// had no id to echo.
fn find_recent_exchange_without_id(transcript: &Transcript) -> Option<usize> {
    let has_no_id = |exchange: &Exchange| {
        matches!(
            exchange.kind,
            MessageKind::Notification | MessageKind::Irregular
        )
    };
    let mut recent_exchanges = transcript
        .exchanges
        .iter()
        .enumerate()
        .rev()
        .take(RECENT_EXCHANGE_COUNT);
    let (index, exchange) = recent_exchanges.find(|(_, exchange)| has_no_id(exchange))?;

    let max_replies = MAX_ERRORS_PER_MESSAGE.max(exchange.request.as_array().map_or(0, Vec::len));
    (exchange.response_indexes.len() < max_replies).then_some(index)
}

fn link_response(transcript: &mut Transcript, exchange: usize, message_index: usize) {
    let message = &mut transcript.messages[message_index];
    if let Some(previous_exchange) = message.answered_exchange.replace(exchange) {
        transcript.exchanges[previous_exchange]
            .response_indexes
            .retain(|reply| *reply != message_index);
    }

    transcript.lines[message.line_index].exchange = Some(exchange);
    transcript.exchanges[exchange]
        .response_indexes
        .push(message_index);
    if transcript.exchanges[exchange].kind == MessageKind::Request {
        transcript.finish_exchange(exchange, ExchangeStatus::Completed);
    }
}
