//! Converts the messages between a host and a server to a test that replays them. The test contains
//! no secret.
//!
//! This module does no I/O. [`super::recording_proxy`] passes each line to it.

mod secrets;

use std::collections::HashMap;

use mcproof_wire::Revision;
use mcproof_wire::jsonrpc::raw_json::parse_value;
use mcproof_wire::protocol::meta;
use mcproof_wire::protocol::method::get_input_capability;
use mcproof_wire::support::redact::Redactor;
use serde_json::{Map, Value, json};

use self::secrets::RecordedSecrets;
use super::variables::SecretVariables;
use super::yaml_writer::{escape_templates, render_document};
use crate::secrets::stored::redact_declaration;
use crate::transcript::outcome::normalize_payload;

/// A recording stops growing at `MAX_STEPS` or `MAX_BYTES`, which keeps it within the limits of a
/// test file.
const MAX_STEPS: usize = 2000;
const MAX_BYTES: usize = 4 * 1024 * 1024;
/// The maximum size of a response string that the test expects exactly. For a longer one, it
/// expects only the type.
const MAX_TEXT_BYTES: usize = 2000;
/// The maximum length of a response list that the test expects item by item. For a longer one, it
/// expects the length.
const MAX_ITEMS: usize = 50;

struct RecordedCall {
    method: String,
    params: Value,
    /// The host's responses to the server's input requests during the call, by capability.
    input_responses: Map<String, Value>,
    response: Option<Value>,
}

pub struct Recording {
    secrets: RecordedSecrets,
    revision: Option<Revision>,
    calls: Vec<RecordedCall>,
    /// The index in `calls` of each request of the host that awaits a response, by request id.
    pending_calls: HashMap<String, usize>,
    /// The capability of each input request of the server that awaits a response, by request id.
    pending_input_requests: HashMap<String, &'static str>,
    roots: Option<Value>,
    recorded_bytes: usize,
    /// A limit has been reached, so no more calls are recorded.
    is_full: bool,
}

impl Recording {
    pub fn new(secrets: Redactor) -> Self {
        Self {
            secrets: RecordedSecrets::new(secrets),
            revision: None,
            calls: Vec::new(),
            pending_calls: HashMap::new(),
            pending_input_requests: HashMap::new(),
            roots: None,
            recorded_bytes: 0,
            is_full: false,
        }
    }

    /// Records the message or batch in `line`. Notifications and invalid JSON are ignored.
    pub fn record_line(&mut self, is_from_host: bool, line: &[u8]) {
        let messages = match parse_value(line) {
            Ok(Value::Array(batch)) => batch,
            Ok(message) => vec![message],
            Err(_) => return,
        };

        for message in messages {
            let Some(id) = message.get("id").map(Value::to_string) else {
                continue;
            };
            match message["method"].as_str() {
                Some(method) if is_from_host => {
                    self.record_host_request(id, method, &message["params"])
                }
                Some(method) => self.record_server_request(id, method),
                None if is_from_host => self.record_host_response(&id, &message),
                None => self.record_server_response(&id, &message),
            }
        }
    }

    fn record_host_request(&mut self, id: String, method: &str, params: &Value) {
        let is_replayable = matches!(
            method,
            "tools/call" | "resources/read" | "prompts/get" | "completion/complete"
        );
        let Some(members) = params.as_object() else {
            return;
        };
        // A task's id would be meaningless in a replay.
        if !is_replayable || members.contains_key("task") {
            return;
        }
        self.record_revision(&params["_meta"][meta::PROTOCOL_VERSION]);

        let mut step_params = members.clone();
        step_params
            .retain(|key, _| !matches!(key.as_str(), "_meta" | "inputResponses" | "requestState"));
        let step_params = Value::from(step_params);

        // In the stateless era, input responses arrive in a retry of the request. The retry belongs
        // to the same step.
        let is_retry =
            members.contains_key("inputResponses") || members.contains_key("requestState");
        let awaits_retry = |call: &RecordedCall| {
            call.params == step_params && call.response.as_ref().is_some_and(is_input_required)
        };
        if is_retry && let Some(call_index) = self.calls.iter().rposition(awaits_retry) {
            self.record_retry(call_index, &params["inputResponses"]);
            self.pending_calls.insert(id, call_index);
            return;
        }

        self.is_full |= self.calls.len() >= MAX_STEPS;
        if self.is_full {
            return;
        }
        if let Some(params) = self.admit_value(step_params) {
            self.pending_calls.insert(id, self.calls.len());
            self.calls.push(RecordedCall {
                method: method.into(),
                params,
                input_responses: Map::new(),
                response: None,
            });
        }
    }

    fn record_retry(&mut self, call_index: usize, input_responses: &Value) {
        let interim_response = self.calls[call_index].response.take().unwrap_or_default();
        for (key, request) in interim_response["result"]["inputRequests"]
            .as_object()
            .into_iter()
            .flatten()
        {
            if let Some(capability) = request["method"].as_str().and_then(get_input_capability) {
                self.record_input_response(Some(call_index), capability, &input_responses[key]);
            }
        }
    }

    fn record_server_request(&mut self, id: String, method: &str) {
        let is_within_limits =
            self.pending_input_requests.len() < MAX_STEPS && id.len() <= MAX_TEXT_BYTES;
        if is_within_limits && let Some(capability) = get_input_capability(method) {
            self.pending_input_requests.insert(id, capability);
        }
    }

    fn record_host_response(&mut self, id: &str, message: &Value) {
        let Some(capability) = self.pending_input_requests.remove(id) else {
            return;
        };
        if let Some(result) = message.get("result") {
            let latest_call_index = self.pending_calls.values().max().copied();
            self.record_input_response(latest_call_index, capability, result);
        }
    }

    fn record_server_response(&mut self, id: &str, message: &Value) {
        self.record_revision(&message["result"]["protocolVersion"]);
        if let Some(call_index) = self.pending_calls.remove(id) {
            let response = to_bounded_pattern(&normalize_payload(|key| message.get(key)));
            self.calls[call_index].response = self.admit_value(response);
        }
    }

    fn record_input_response(
        &mut self,
        call_index: Option<usize>,
        capability: &str,
        result: &Value,
    ) {
        let Some(result) = self.admit_value(result.clone()) else {
            // A step without one of its input responses could not be replayed, so the call is never
            // completed.
            self.pending_calls
                .retain(|_, pending_index| Some(*pending_index) != call_index);
            return;
        };

        if capability == "roots" {
            self.roots = result.get("roots").cloned();
        } else if result.is_object()
            && let Some(call_index) = call_index
        {
            let responses = self.calls[call_index]
                .input_responses
                .entry(capability)
                .or_insert(json!([]));
            if let Some(responses) = responses.as_array_mut() {
                responses.push(result);
            }
        }
    }

    /// Records `version` if it is the first valid revision in the session.
    fn record_revision(&mut self, version: &Value) {
        self.revision = self
            .revision
            .or(version.as_str().and_then(|version| version.parse().ok()));
    }

    /// Counts `value` against [`MAX_BYTES`] and collects its secrets. Returns `None` if it does not
    /// fit.
    fn admit_value(&mut self, value: Value) -> Option<Value> {
        let total_bytes = self.recorded_bytes + value.to_string().len();
        if total_bytes > MAX_BYTES {
            self.is_full = true;
            return None;
        }
        self.recorded_bytes = total_bytes;
        self.secrets.collect_from_value("", &value);
        Some(value)
    }

    /// Returns each call that has a final response, with that response.
    fn iter_completed_calls(&self) -> impl Iterator<Item = (&RecordedCall, &Value)> {
        self.calls.iter().filter_map(|call| {
            Some((
                call,
                call.response
                    .as_ref()
                    .filter(|response| !is_input_required(response))?,
            ))
        })
    }

    /// Returns a value that changes whenever the result of [`Self::render`] changes.
    pub fn get_change_marker(&self) -> (usize, bool, Option<Revision>) {
        (self.recorded_bytes, self.is_full, self.revision)
    }

    pub fn count_steps(&self) -> usize {
        self.iter_completed_calls().count()
    }

    /// Returns the content of the test file.
    pub fn render(&self) -> String {
        let mut variables = SecretVariables::default();
        let mut test = json!({"format": 1});
        if let Some(revision) = self.revision {
            test["applies"] = json!({"revisions": revision});
        }
        if let Some(roots) = &self.roots {
            test["answers"] =
                json!({"roots": self.secrets.build_template("roots", roots, &mut variables)});
        }
        test["steps"] = self
            .iter_completed_calls()
            .map(|(call, response)| self.build_step(call, response, &mut variables))
            .collect();

        let mut comment =
            "Recorded by `mcproof record`. Loosen whatever differs from run to run.".to_owned();
        let variable_names = variables.list_names();
        if !variable_names.is_empty() {
            comment += &format!(
                "\nSecrets were removed. To replay it, set: {}",
                variable_names.join(", ")
            );
        }
        if self.is_full {
            comment += &format!(
                "\nIt stopped at the limit of {MAX_STEPS} steps or {} MiB.",
                MAX_BYTES >> 20
            );
        }

        // The keys of an object may contain a secret too.
        render_document(&comment, &redact_declaration(&test, &self.secrets.redactor))
    }

    fn build_step(
        &self,
        call: &RecordedCall,
        response: &Value,
        variables: &mut SecretVariables,
    ) -> Value {
        let mut params = call.params.clone();
        let name = params
            .as_object_mut()
            .and_then(|members| members.shift_remove("name"))
            .unwrap_or_default();
        let params = self.secrets.build_template("", &params, variables);

        let mut step = match call.method.as_str() {
            "tools/call" => json!({"call": escape_templates(&name)}),
            "prompts/get" => json!({"prompt": escape_templates(&name)}),
            "resources/read" => json!({"read": params["uri"]}),
            method => json!({"request": method, "params": params}),
        };
        if step.get("request").is_none()
            && let Some(arguments) = params.get("arguments")
        {
            step["arguments"] = arguments.clone();
        }
        if !call.input_responses.is_empty() {
            step["answers"] =
                self.secrets
                    .build_template("", &call.input_responses.clone().into(), variables);
        }
        step["expect"] = match response.get("error") {
            Some(error) => json!({"error": {"code": error["code"]}}),
            None => self.secrets.build_pattern("", response),
        };
        step
    }
}

fn is_input_required(response: &Value) -> bool {
    response["result"]["resultType"] == "input_required"
}

/// Returns a pattern of bounded size that matches `value`. Members whose keys look like operators
/// are omitted.
fn to_bounded_pattern(value: &Value) -> Value {
    match value {
        Value::String(text) if text.len() > MAX_TEXT_BYTES => json!({"$type": "string"}),
        Value::Array(items) if items.len() > MAX_ITEMS => json!({"$length": items.len()}),
        Value::Array(items) => items.iter().map(to_bounded_pattern).collect(),
        Value::Object(members) => members
            .iter()
            .filter(|(key, _)| !key.starts_with('$'))
            .map(|(key, member)| (key, to_bounded_pattern(member)))
            .collect(),
        other => other.clone(),
    }
}
