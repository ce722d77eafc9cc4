//! Classifies the text of one frame as JSON-RPC messages or as something else.

use bytes::Bytes;
use mcproof_wire::RawJson;
use serde_json::Value;

pub enum FrameContent {
    Message(Value),
    Batch(Vec<Value>),
    /// A body that is not JSON-RPC and need not be, such as that of an HTTP error.
    OtherBody,
    /// Valid JSON that the parser rejects: an unpaired surrogate, or nesting or a number beyond its
    /// limits.
    UnsupportedJson(serde_json::Error),
    Invalid,
}

/// Parses `text`, which is `bytes` with any invalid UTF-8 replaced. With `allows_other_body`, the
/// frame may be something other than JSON-RPC, and counts as a message only if it has a `jsonrpc`
/// member.
pub fn parse_frame(bytes: &Bytes, text: &str, allows_other_body: bool) -> FrameContent {
    let is_message = |value: &Value| {
        let has_member = |key: &str| value.get(key).is_some();
        let has_payload = ["result", "error", "method"].into_iter().any(has_member);
        has_member("jsonrpc") || (!allows_other_body && has_member("id") && has_payload)
    };

    match serde_json::from_str::<Value>(text) {
        Ok(Value::Array(values)) if !values.is_empty() && values.iter().all(is_message) => {
            FrameContent::Batch(values)
        }
        Ok(value) if is_message(&value) => FrameContent::Message(value),
        _ if allows_other_body => FrameContent::OtherBody,
        Err(error) if RawJson::parse(bytes).is_ok() => FrameContent::UnsupportedJson(error),
        _ => FrameContent::Invalid,
    }
}

/// Returns whether an invalid frame contains the key `"result"` or `"error"`.
pub fn resembles_response(text: &[u8]) -> bool {
    text.windows(8)
        .any(|window| window == b"\"result\"" || window.starts_with(b"\"error\""))
}
