//! Parses and encodes JSON-RPC messages, without changing their payloads.

use bytes::Bytes;
use serde_json::json;

use super::raw_json::{MAX_MEMBERS, RawJson, RawObject};

const MAX_BATCH_MESSAGES: usize = 10_000;

/// Error codes of JSON-RPC and of the protocol.
pub mod code {
    pub const PARSE_ERROR: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL_ERROR: i64 = -32603;
    /// Only in revisions with a handshake.
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    /// Only in 2025-11-25.
    pub const URL_ELICITATION_REQUIRED: i64 = -32042;
    pub const HEADER_MISMATCH: i64 = -32020;
    pub const MISSING_CAPABILITY: i64 = -32021;
    pub const UNSUPPORTED_VERSION: i64 = -32022;
}

/// The whole `error` member of a response.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RpcError(pub RawJson);

/// The `result` or the `error` of a response.
pub type Reply = Result<RawJson, RpcError>;

impl RpcError {
    pub fn new(code: i64, message: impl AsRef<str>) -> Self {
        Self(json!({"code": code, "message": message.as_ref()}).into())
    }

    pub fn with_data(code: i64, message: impl AsRef<str>, data: serde_json::Value) -> Self {
        Self(json!({"code": code, "message": message.as_ref(), "data": data}).into())
    }

    pub fn invalid_params(message: impl AsRef<str>) -> Self {
        Self::new(code::INVALID_PARAMS, message)
    }

    pub fn internal(message: impl AsRef<str>) -> Self {
        Self::new(code::INTERNAL_ERROR, message)
    }

    pub fn method_not_found(method: &str) -> Self {
        Self::new(
            code::METHOD_NOT_FOUND,
            format!("Method not found: {method}"),
        )
    }

    pub fn code(&self) -> Option<i64> {
        self.0.get("code")?.parse_as().ok()
    }

    pub fn message(&self) -> String {
        self.0
            .get("message")
            .and_then(|message| message.parse_as().ok())
            .unwrap_or_else(|| self.0.to_string())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    Request {
        id: RawJson,
        method: String,
        params: Option<RawJson>,
    },
    Notification {
        method: String,
        params: Option<RawJson>,
    },
    /// An error response has no id if the id of the request could not be read.
    Response { id: Option<RawJson>, reply: Reply },
}

/// Bytes that are not a valid JSON-RPC message, with the error to respond with.
#[derive(Clone, Debug)]
pub struct MalformedMessage {
    pub id: Option<RawJson>,
    pub error: RpcError,
}

/// The contents of one stdio line, HTTP body or server-sent event.
#[derive(Debug)]
pub enum Frame {
    Single(Message),
    Batch(Vec<Result<Message, MalformedMessage>>),
}

fn build_invalid_request(id: Option<RawJson>, reason: &str) -> MalformedMessage {
    MalformedMessage {
        id,
        error: RpcError::new(code::INVALID_REQUEST, format!("Invalid request: {reason}")),
    }
}

impl Frame {
    pub fn parse(bytes: &Bytes) -> Result<Self, MalformedMessage> {
        if let Ok(members) = RawObject::parse(bytes) {
            return Message::from_members(&members).map(Self::Single);
        }

        let json = RawJson::parse(bytes).map_err(|cause| MalformedMessage {
            id: None,
            error: RpcError::new(code::PARSE_ERROR, format!("Parse error: {cause}")),
        })?;

        let build_not_object_error = || build_invalid_request(None, "a message is a JSON object");
        // A valid object gets here only if it has too many members.
        let items = match (json.to_array(), json.as_bytes()[0]) {
            (Some(items), _) if items.is_empty() => return Err(build_not_object_error()),
            (Some(items), _) if items.len() <= MAX_BATCH_MESSAGES => items,
            (_, b'[') => {
                return Err(build_invalid_request(
                    None,
                    &format!("a batch has at most {MAX_BATCH_MESSAGES} messages"),
                ));
            }
            (_, b'{') => {
                return Err(build_invalid_request(
                    None,
                    &format!("a message has at most {MAX_MEMBERS} members"),
                ));
            }
            _ => return Err(build_not_object_error()),
        };

        let parse_item = |item: &RawJson| {
            Message::from_members(&item.to_object().ok_or_else(build_not_object_error)?)
        };
        Ok(Self::Batch(items.iter().map(parse_item).collect()))
    }
}

fn is_valid_id(id: &RawJson) -> bool {
    let text = id.as_text();
    text.starts_with('"')
        || text
            .trim_start_matches('-')
            .bytes()
            .all(|byte| byte.is_ascii_digit())
}

impl Message {
    fn from_members(members: &RawObject) -> Result<Self, MalformedMessage> {
        let raw_id = members.get("id");
        let id = raw_id.filter(|id| is_valid_id(id)).cloned();
        if !members
            .get("jsonrpc")
            .is_some_and(|version| version.is_string("2.0"))
        {
            return Err(build_invalid_request(id, "`jsonrpc` must be \"2.0\""));
        }

        let Some(method) = members.get("method") else {
            // Some peers send `"error": null` together with a result.
            return match (
                members.get("error").filter(|error| !error.is_null()),
                members.get("result"),
            ) {
                (Some(error), _) => Ok(Self::Response {
                    id,
                    reply: Err(RpcError(error.clone())),
                }),
                (None, Some(result)) => Ok(Self::Response {
                    id,
                    reply: Ok(result.clone()),
                }),
                (None, None) => Err(build_invalid_request(
                    id,
                    "it has no `method`, `result` or `error`",
                )),
            };
        };

        let Some(method) = method.as_str().map(String::from) else {
            return Err(build_invalid_request(id, "`method` must be a string"));
        };
        let params = members
            .get("params")
            .filter(|params| !params.is_null())
            .cloned();
        if params.as_ref().is_some_and(|params| !params.is_object()) {
            return Err(build_invalid_request(id, "`params` must be an object"));
        }

        match (raw_id, id) {
            (None, _) => Ok(Self::Notification { method, params }),
            (_, Some(id)) => Ok(Self::Request { id, method, params }),
            (_, None) => Err(build_invalid_request(
                None,
                "`id` must be a string or an integer",
            )),
        }
    }
}

/// Joins `parts` into one message. The buffer has one spare byte, for the line feed that stdio
/// adds.
fn concatenate(parts: &[&str]) -> Bytes {
    let mut text = Vec::with_capacity(parts.iter().map(|part| part.len()).sum::<usize>() + 1);
    for part in parts {
        text.extend_from_slice(part.as_bytes());
    }
    text.into()
}

fn format_params_member(params: Option<&RawJson>) -> [&str; 2] {
    params.map_or(["", ""], |params| [r#","params":"#, params.as_text()])
}

pub fn encode_request(id: &RawJson, method: &str, params: Option<&RawJson>) -> Bytes {
    let [name, value] = format_params_member(params);
    concatenate(&[
        r#"{"jsonrpc":"2.0","id":"#,
        id.as_text(),
        r#","method":"#,
        RawJson::from_value(method).as_text(),
        name,
        value,
        "}",
    ])
}

pub fn encode_notification(method: &str, params: Option<&RawJson>) -> Bytes {
    let [name, value] = format_params_member(params);
    concatenate(&[
        r#"{"jsonrpc":"2.0","method":"#,
        RawJson::from_value(method).as_text(),
        name,
        value,
        "}",
    ])
}

/// Encodes a response. Without `id` the member is `null`, as JSON-RPC requires when the request's
/// id was unreadable.
pub fn encode_response(id: Option<&RawJson>, reply: &Reply) -> Bytes {
    let (name, value) = match reply {
        Ok(result) => (r#","result":"#, result),
        Err(error) => (r#","error":"#, &error.0),
    };
    concatenate(&[
        r#"{"jsonrpc":"2.0","id":"#,
        id.map_or("null", RawJson::as_text),
        name,
        value.as_text(),
        "}",
    ])
}

/// Returns `id` in a canonical form, because equal strings can be written with different escapes.
pub fn normalize_id(id: &RawJson) -> RawJson {
    match id.as_str() {
        Some(std::borrow::Cow::Owned(decoded)) => RawJson::from_value(&decoded),
        _ => id.clone(),
    }
}
