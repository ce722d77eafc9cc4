//! The record of a proxy's run. `run::proxy` writes it, and it is the only input of
//! `evaluate::proxy`.

use std::collections::HashMap;
use std::time::Instant;

use bytes::Bytes;
use mcproof_wire::jsonrpc::frame::normalize_id;
use mcproof_wire::support::memory_budget::Reservation;
use mcproof_wire::{RawJson, RawObject, Revision, Transport};
use serde_json::Value;

pub use super::delivery_error::{DeliveryError, ProxyStopReason, StreamEndReason};
use super::{HandshakeOutcome, SkipReason};

/// Everything recorded for one revision on one client-side transport.
pub struct ProxyCellRecord {
    pub revision: Revision,
    pub transport: Transport,
    pub handshake: HandshakeOutcome,
    /// Keyed by check id.
    pub checks: HashMap<String, CheckRecord>,
    /// One for each start of the proxy.
    pub transcripts: Vec<ProxyTranscript>,
}

/// The record of one check's steps.
#[derive(Default)]
pub struct CheckRecord {
    /// One for each step that ran.
    pub steps: Vec<ForwardedMessage>,
    pub skip_reason: Option<SkipReason>,
    pub traffic: Vec<ProxyTrafficLine>,
}

/// The record of one step: what was sent into the proxy, and what came out on the other side.
#[derive(Clone)]
pub struct ForwardedMessage {
    /// `None` if the step did not send a single message that can be compared.
    pub sent: Option<RawJson>,
    pub received: Result<RawJson, DeliveryError>,
}

impl ForwardedMessage {
    pub fn new(sent: &Bytes, received: Result<RawJson, DeliveryError>) -> Self {
        Self {
            sent: RawJson::parse(sent).ok(),
            received,
        }
    }

    /// Creates the record of a built-in action, whose `outcome` is matched against the step's
    /// `expect`.
    pub fn from_observation(outcome: Value) -> Self {
        Self {
            sent: None,
            received: Ok(outcome.into()),
        }
    }

    pub fn not_delivered(error: DeliveryError) -> Self {
        Self {
            sent: None,
            received: Err(error),
        }
    }
}

/// One frame, for display in a finding.
pub struct ProxyTrafficLine {
    pub timestamp: Instant,
    /// The prefix to display, such as `client ->` for a frame that the client sent.
    pub direction: &'static str,
    pub text: Bytes,
}

impl ProxyTrafficLine {
    pub fn new(direction: &'static str, text: &Bytes) -> Self {
        Self {
            timestamp: Instant::now(),
            direction,
            text: text.clone(),
        }
    }
}

/// A JSON-RPC message that came out of the proxy.
#[derive(Clone)]
pub struct ProxyMessage {
    pub json: RawJson,
    pub method: Option<String>,
    pub id: Option<RawJson>,
}

impl ProxyMessage {
    /// Parses a message or a batch. Returns `None` if `text` contains anything that is not a
    /// JSON-RPC message.
    pub fn parse_frame(text: &Bytes) -> Option<Vec<Self>> {
        let frame = RawJson::parse(text).ok()?;
        frame
            .to_array()
            .unwrap_or(vec![frame])
            .into_iter()
            .map(Self::from_json)
            .collect()
    }

    fn from_json(json: RawJson) -> Option<Self> {
        let members = json
            .to_object()
            .filter(|members| members.get("jsonrpc").is_some())?;
        let id = members
            .get("id")
            .filter(|id| !id.is_null())
            .map(normalize_id);
        Some(Self {
            method: members.get_str("method").map(String::from),
            id,
            json,
        })
    }

    pub fn is_request(&self) -> bool {
        self.method.is_some() && self.id.is_some()
    }

    pub fn has_method(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }

    /// Returns whether this is a response to `request_id`. An id whose type changed between string
    /// and number still matches, so that this bug fails only the check of ids.
    pub fn is_response_to(&self, request_id: &RawJson) -> bool {
        let expected_id = request_id.as_text().trim_matches('"');
        self.method.is_none()
            && self
                .id
                .as_ref()
                .is_some_and(|id| id.as_text().trim_matches('"') == expected_id)
    }

    pub fn get_params(&self) -> RawObject {
        self.json
            .get("params")
            .and_then(|params| params.to_object())
            .unwrap_or_default()
    }

    pub fn get_result(&self) -> Option<RawJson> {
        self.json.get("result").filter(|result| !result.is_null())
    }

    /// Returns the result, or an error that contains the whole response if it has no result.
    pub fn require_result(self) -> Result<RawJson, DeliveryError> {
        self.get_result()
            .ok_or(DeliveryError::UnexpectedResponse(self.json))
    }

    /// Returns whether this is a result without `isError: true`.
    pub fn is_successful_call(&self) -> bool {
        self.get_result().is_some_and(|result| {
            result
                .get("isError")
                .is_none_or(|flag| flag.as_text() != "true")
        })
    }
}

/// The traffic of one proxy process, which is the input of the rules in `evaluate::proxy::rules`.
#[derive(Default)]
pub struct ProxyTranscript {
    /// The result of `initialize` or `server/discover`.
    pub handshake_result: Value,
    /// The client index and id of each request that was sent to the proxy.
    pub request_ids: Vec<(usize, RawJson)>,
    /// The client index and content of each message that a client received.
    pub received_messages: Vec<(usize, ProxyMessage)>,
    /// How many messages the servers received.
    pub server_message_count: usize,
    /// The frames that were not JSON-RPC messages, by the side that received them.
    pub invalid_client_frames: Vec<Bytes>,
    pub invalid_server_frames: Vec<Bytes>,
    /// Keeps this transcript counted in the run's memory budget.
    pub _reservations: Vec<Reservation>,
}
