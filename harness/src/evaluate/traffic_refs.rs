//! References to a line, an exchange or a message, each together with its transcript.

use std::ops::Deref;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use mcproof_wire::support::pattern::{Mismatch, format_value};
use serde_json::Value;

use crate::transcript::{Exchange, Message, MessageKind, Transcript, get_array_items};

/// Where a finding occurs: a line of a transcript, and the tool, prompt, resource or list that it
/// is about.
#[derive(Clone, Copy)]
pub struct TrafficLocation<'a> {
    pub transcript: &'a Transcript,
    pub line_index: usize,
    pub subject: Option<&'a str>,
}

impl<'a> TrafficLocation<'a> {
    pub fn new(transcript: &'a Transcript, line: usize) -> Self {
        Self {
            transcript,
            line_index: line,
            subject: None,
        }
    }

    /// Returns a location past the end of `transcript`, for a finding that has no traffic to show.
    pub fn past_end(transcript: &'a Transcript) -> Self {
        Self::new(transcript, usize::MAX)
    }

    pub fn with_subject(self, subject: Option<&'a str>) -> Self {
        Self { subject, ..self }
    }
}

/// Something that the harness sent, with the server's responses to it.
#[derive(Clone, Copy)]
pub struct ExchangeRef<'a> {
    pub transcript: &'a Transcript,
    pub index: usize,
}

impl Deref for ExchangeRef<'_> {
    type Target = Exchange;

    fn deref(&self) -> &Exchange {
        self.get_exchange()
    }
}

impl<'a> ExchangeRef<'a> {
    pub fn get_exchange(self) -> &'a Exchange {
        &self.transcript.exchanges[self.index]
    }

    pub fn get_response(self) -> &'a Value {
        self.transcript.get_response(self.index)
    }

    pub fn get_result(self) -> &'a Value {
        self.transcript.get_result(self.index)
    }

    pub fn get_first_reply(self) -> Option<&'a Message> {
        self.response_indexes
            .first()
            .map(|reply| &self.transcript.messages[*reply])
    }

    /// Returns the location of the last response, or of the request if there is no response.
    pub fn get_location(self) -> TrafficLocation<'a> {
        let line = self
            .response_indexes
            .last()
            .map_or(self.line_index, |reply| {
                self.transcript.messages[*reply].line_index
            });
        TrafficLocation {
            transcript: self.transcript,
            line_index: line,
            subject: self.get_exchange().subject.as_deref(),
        }
    }

    /// Rewords a `mismatch` on a derived member of the exchange's view, such as `succeeded`, in
    /// terms of the actual response. Any other mismatch is returned unchanged.
    pub fn explain_mismatch(self, mismatch: Mismatch) -> Mismatch {
        let expected = match (mismatch.path.as_str(), mismatch.expected.as_str()) {
            ("succeeded", "true") => "a successful result",
            ("succeeded", _) => "an error",
            ("refused", "true") => "a JSON-RPC error",
            ("refused", _) => "a result",
            ("answered", _) => "a response",
            ("echoes-id", _) => "the id of the request",
            ("error", "an object") => "a JSON-RPC error",
            ("result", "an object") => "a result",
            ("", expected) => expected,
            _ => return mismatch,
        };
        Mismatch {
            path: String::new(),
            expected: expected.into(),
            observed: self.describe_response(),
        }
    }

    fn describe_response(self) -> String {
        let mut parts = Vec::new();
        // Omit the status 202 if the response arrived on an event stream, since it only
        // acknowledges the POST.
        if let Some(http) = &self.http
            && (http.status != 202 || self.response_indexes.is_empty())
        {
            let status = format!(
                "HTTP {} {}",
                http.status,
                http.get_media_type().unwrap_or_default()
            );
            parts.push(status.trim_end().to_owned());
        }
        if let Some(reply) = self.get_first_reply() {
            parts.push(format_value(Some(&reply.value)));
        }
        if parts.is_empty() {
            "no response".into()
        } else {
            parts.join(", ")
        }
    }

    /// For `resources/read`, returns the only item of `contents`, or else the item with the
    /// requested URI.
    pub fn find_requested_contents(self) -> Option<&'a Value> {
        match get_array_items(&self.get_result()["contents"]) {
            [only] => Some(only),
            parts => parts
                .iter()
                .find(|part| part["uri"] == self.get_params()["uri"]),
        }
    }

    /// Returns whether this is a request that had been sent, but not yet answered, at `line`.
    pub fn is_in_flight_at(self, line: usize) -> bool {
        self.kind == MessageKind::Request
            && self.line_index < line
            && self
                .get_first_reply()
                .is_none_or(|reply| reply.line_index > line)
    }
}

/// A message from the server.
#[derive(Clone, Copy)]
pub struct MessageRef<'a> {
    pub transcript: &'a Transcript,
    pub message: &'a Message,
}

impl Deref for MessageRef<'_> {
    type Target = Message;

    fn deref(&self) -> &Message {
        self.message
    }
}

impl<'a> MessageRef<'a> {
    pub fn get_params(self) -> &'a Value {
        &self.message.value["params"]
    }

    /// Returns the exchange whose HTTP response carried this message.
    pub fn get_carrier(self) -> Option<ExchangeRef<'a>> {
        self.carrier_exchange.map(|index| ExchangeRef {
            transcript: self.transcript,
            index,
        })
    }

    /// Returns the exchange that this message responds to.
    pub fn get_request(self) -> Option<ExchangeRef<'a>> {
        self.answered_exchange.map(|index| ExchangeRef {
            transcript: self.transcript,
            index,
        })
    }

    /// Iterates over all exchanges on the connection of this message.
    pub fn iter_connection_exchanges(self) -> impl DoubleEndedIterator<Item = ExchangeRef<'a>> {
        iter_exchanges(self.transcript)
    }

    /// Returns the location of this message. Only a response has a subject, because timing decides
    /// which request is running when a notification arrives.
    pub fn get_location(self) -> TrafficLocation<'a> {
        let subject = self
            .get_request()
            .and_then(|request| request.get_exchange().subject.as_deref());
        TrafficLocation {
            transcript: self.transcript,
            line_index: self.line_index,
            subject,
        }
    }
}

/// Returns when `line` of `transcript` was sent or received.
pub fn get_timestamp(transcript: &Transcript, line: usize) -> Duration {
    transcript.lines[line].timestamp
}

/// Returns the bytes of `item`, an item of a resource's `contents`.
pub fn decode_contents(item: &Value) -> Option<Vec<u8>> {
    match item["text"].as_str() {
        Some(text) => Some(text.into()),
        None => BASE64_STANDARD.decode(item["blob"].as_str()?).ok(),
    }
}

/// Iterates over the exchanges of `transcript`, except the probes that identify the SDK.
pub fn iter_exchanges(transcript: &Transcript) -> impl DoubleEndedIterator<Item = ExchangeRef<'_>> {
    (0..transcript.exchanges.len())
        .map(move |index| ExchangeRef { transcript, index })
        .filter(|exchange| !exchange.is_sdk_probe())
}
