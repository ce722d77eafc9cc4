//! The record of one JSON-RPC message that a server sent.

use std::rc::Rc;

use mcproof_wire::protocol::meta;
use mcproof_wire::support::memory_budget::Reservation;
use mcproof_wire::support::pattern::LazyObject;
use serde_json::Value;

/// A JSON-RPC message from the server, which may be invalid.
#[derive(Debug)]
pub struct Message {
    /// The parsed message. A large result keeps only its short members here, so read it with
    /// [`Self::get_result`].
    pub value: Value,
    pub large_result: Option<Rc<LargeResult>>,
    /// Whether `value` has a `method` member, cached because every traffic assertion reads it.
    pub has_method: bool,
    /// The index of its line in the transcript.
    pub line_index: usize,
    /// The exchange whose HTTP response carried the message.
    pub carrier_exchange: Option<usize>,
    /// The exchange that the harness was waiting for when the message arrived.
    pub awaited_exchange: Option<usize>,
    /// The exchange to which the message responds.
    pub answered_exchange: Option<usize>,
    pub is_in_batch: bool,
    /// The message is the body of an HTTP error response, where the rules for ids are less strict.
    pub is_in_http_error: bool,
}

/// A large result, shared by all messages that contain the same text.
#[derive(Debug)]
pub struct LargeResult {
    pub value: Value,
    /// The size of its JSON text in bytes.
    pub text_size: usize,
    pub _reservation: Reservation,
}

impl Message {
    pub fn get_result(&self) -> &Value {
        self.large_result
            .as_ref()
            .map_or(&self.value["result"], |large_result| &large_result.value)
    }

    pub fn get_method(&self) -> Option<&str> {
        if self.has_method {
            self.value["method"].as_str()
        } else {
            None
        }
    }

    pub fn is_response(&self) -> bool {
        !self.has_method
    }

    pub fn get_subscription_id(&self) -> Option<&Value> {
        self.value["params"]["_meta"].get(meta::SUBSCRIPTION_ID)
    }
}

/// Patterns see the message as it was received, with the complete result.
impl LazyObject for Message {
    fn get_member(&self, key: &str) -> Option<&Value> {
        let member = self.value.get(key)?;
        Some(if key == "result" {
            self.get_result()
        } else {
            member
        })
    }

    fn to_value(&self) -> Value {
        let mut value = self.value.clone();
        if let Some(large_result) = &self.large_result {
            value["result"] = large_result.value.clone();
        }
        value
    }
}
