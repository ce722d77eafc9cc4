//! Responds to a server's input requests in either era, from a test's scripted responses or the
//! client profile.

use std::collections::{HashMap, VecDeque};

use mcproof_wire::Revision;
use mcproof_wire::protocol::method::get_input_capability;
use serde_json::{Value, json};

use super::client_profile::{ClientProfile, build_sampling_result};
use crate::run::server::arguments::FileGuard;

/// A test's remaining responses for each capability. The last response of each queue is repeated
/// indefinitely.
#[derive(Clone, Debug, Default)]
pub struct InputResponseQueue(HashMap<&'static str, VecDeque<Value>>);

impl InputResponseQueue {
    /// Replaces the responses for `capability`. `responses` is one response or an array, and may
    /// use string shorthands.
    pub fn set_responses(&mut self, capability: &'static str, responses: Value) {
        let responses = match responses {
            Value::Array(responses) => responses,
            response => vec![response],
        };
        let expanded = responses
            .into_iter()
            .map(|response| match (capability, &response) {
                ("roots", Value::String(uri)) => json!({"uri": uri}),
                ("sampling", Value::String(text)) => build_sampling_result(text),
                _ => response,
            });

        let queue = match capability {
            "roots" => VecDeque::from([json!({"roots": expanded.collect::<Value>()})]),
            _ => expanded.collect(),
        };
        self.0.insert(capability, queue);
    }

    pub fn get_roots(&self) -> Option<&Value> {
        self.0.get("roots")?.front()
    }

    fn take_response(&mut self, method: &str) -> Option<Value> {
        let queue = self.0.get_mut(get_input_capability(method)?)?;
        if queue.len() > 1 {
            queue.pop_front()
        } else {
            queue.front().cloned()
        }
    }
}

pub struct InputResponder {
    pub profile: ClientProfile,
    pub scripted_responses: InputResponseQueue,
    revision: Revision,
    /// Keeps the values in elicitation forms from naming the user's files.
    file_guard: FileGuard,
}

impl InputResponder {
    pub(super) fn new(profile: ClientProfile, revision: Revision, file_guard: FileGuard) -> Self {
        Self {
            profile,
            scripted_responses: InputResponseQueue::default(),
            revision,
            file_guard,
        }
    }

    /// Returns the next scripted result for `method`, or else the profile's result or JSON-RPC
    /// error object.
    pub fn answer_request(&mut self, method: &str, params: &Value) -> Result<Value, Value> {
        match self.scripted_responses.take_response(method) {
            Some(result) => Ok(result),
            None => self.get_default_result(method, params),
        }
    }

    /// Returns the profile's result or JSON-RPC error object, and ignores the scripted responses.
    pub fn get_default_result(&self, method: &str, params: &Value) -> Result<Value, Value> {
        self.profile
            .answer_request(self.revision, method, params, &self.file_guard)
    }
}
