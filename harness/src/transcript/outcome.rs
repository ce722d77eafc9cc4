//! The outcome of a step of a user's test, in the normalized form that snapshots store and compare.

use mcproof_wire::jsonrpc::raw_json::parse_value;
use mcproof_wire::protocol::meta;
use serde_json::{Map, Value, json};

use super::cause::Reason;
use super::server::{ExchangeStatus, StepRecord, Transcript};

/// The key that wraps JSON which was parsed from a string.
const PARSED_JSON_KEY: &str = "$json";

/// Returns why `step` has no outcome to evaluate.
pub fn find_missing_outcome_reason(transcript: &Transcript, step: &StepRecord) -> Option<Reason> {
    if let Some(awaited_message) = &step.awaited_message {
        return awaited_message.clone().err();
    }
    match &transcript.exchanges[step.exchange].status {
        ExchangeStatus::Pending | ExchangeStatus::Completed => None,
        ExchangeStatus::Failed(reason) | ExchangeStatus::Inconclusive(reason) => {
            Some(reason.clone())
        }
        ExchangeStatus::Malformed => Some("a response that could not be read".into()),
    }
}

/// Returns the `result`, `error` and `params` of a message, without the members that depend only on
/// the era or the time. `get_member` looks up a member of the message.
pub fn normalize_payload<'a>(get_member: impl Fn(&str) -> Option<&'a Value>) -> Value {
    let mut payloads = Map::new();
    for key in ["result", "error", "params"] {
        let Some(mut payload) = get_member(key).cloned() else {
            continue;
        };
        if let Some(members) = payload.as_object_mut() {
            remove_protocol_members(members);
        }
        payloads.insert(key.into(), payload);
    }
    payloads.into()
}

fn remove_protocol_members(payload: &mut Map<String, Value>) {
    if let Some(Value::Object(payload_meta)) = payload.get_mut("_meta") {
        payload_meta.retain(|key, _| !key.starts_with("io.modelcontextprotocol/"));
    }
    payload.retain(|key, value| match key.as_str() {
        "ttlMs" | "cacheScope" | meta::PROGRESS_TOKEN => false,
        "resultType" => value != "complete",
        "isError" => *value != false,
        "_meta" => *value != json!({}),
        _ => true,
    });
}

/// Removes the value at the JSON pointer `pointer`. The segment `*` matches every member or item,
/// and the pointer may lead into a string that contains JSON. An array item is replaced by a
/// marker, so that the others keep their indexes.
pub fn remove_ignored_value(value: &mut Value, pointer: &str) {
    let Some(segments) = pointer.strip_prefix('/') else {
        *value = "[ignored]".into();
        return;
    };
    let (segment, remainder) = segments.split_at(segments.find('/').unwrap_or(segments.len()));
    let segment = segment.replace("~1", "/").replace("~0", "~");
    let is_selected = |key: &str| segment == "*" || segment == key;

    if let Some(Ok(parsed @ (Value::Object(_) | Value::Array(_)))) = value.as_str().map(parse_value)
    {
        *value = json!({PARSED_JSON_KEY: parsed});
    }

    match value {
        Value::Object(members)
            if remainder.is_empty() && !members.contains_key(PARSED_JSON_KEY) =>
        {
            members.retain(|key, _| !is_selected(key));
        }
        Value::Object(members) => {
            for (key, member) in members {
                if key == PARSED_JSON_KEY {
                    remove_ignored_value(member, pointer);
                } else if is_selected(key) {
                    remove_ignored_value(member, remainder);
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                if is_selected(&index.to_string()) {
                    remove_ignored_value(item, remainder);
                }
            }
        }
        _ => {}
    }
}
