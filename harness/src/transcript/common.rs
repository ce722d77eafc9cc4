//! The record types and helper functions that server, client and proxy runs share.

use mcproof_wire::protocol::meta;
use mcproof_wire::protocol::method::ListKind;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::cause::{Cause, Reason};
use super::startup::StartupError;

/// The reason for each check that an interrupt prevented from running.
pub const INTERRUPTED_MESSAGE: &str = "the run was interrupted";

#[derive(Clone, Debug)]
pub enum HandshakeOutcome {
    /// Contains the result of `initialize` or `server/discover`.
    Accepted(Value),
    /// The target does not support the revision. Contains the explanation.
    Declined(String),
    /// The target responded with bytes that are not a JSON-RPC message.
    Malformed,
    Failed(StartupError),
}

/// The name and version of a server or client.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct ImplementationInfo {
    pub name: String,
    pub version: String,
}

impl ImplementationInfo {
    /// Reads a `serverInfo` or `clientInfo` object.
    pub(super) fn from_value(info: &Value) -> Self {
        let get_text = |key: &str| info[key].as_str().unwrap_or_default().to_owned();
        Self {
            name: get_text("name"),
            version: get_text("version"),
        }
    }

    /// Reads the server's info from the result of `initialize` or `server/discover`.
    pub fn from_handshake_result(result: &Value) -> Self {
        Self::from_value(
            result
                .get("serverInfo")
                .unwrap_or(&result["_meta"][meta::SERVER_INFO]),
        )
    }
}

/// Why a check did not run, or did not run all its steps.
#[derive(Clone, Debug)]
pub enum SkipReason {
    NotApplicable(Reason),
    Blocked(Reason),
}

impl SkipReason {
    pub fn declined(explanation: &str) -> Self {
        Self::NotApplicable(
            Cause::Declined.with_message(format!("the revision was declined: {explanation}")),
        )
    }

    pub fn blocked(reason: impl Into<Reason>) -> Self {
        Self::Blocked(reason.into())
    }

    pub fn not_applicable(reason: impl Into<Reason>) -> Self {
        Self::NotApplicable(reason.into())
    }
}

/// The kind of recorded item over which a traffic assertion iterates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AssertionScope {
    /// The outcome of a sent message, with the same members as the outcome of a step.
    #[default]
    Exchange,
    /// A JSON-RPC message from the server.
    Message,
    /// A request or notification from the server, as `{method, id, params, server, stream}`.
    /// `server` is the server's capabilities, and `stream` is the method of the request whose HTTP
    /// response carried the message.
    Notice,
    Tool,
    Prompt,
    Resource,
    /// A content block of a tool result or a prompt.
    Block,
    /// An input request from the server in either era, as `{method, params, client}`.
    Input,
    /// In a client check: a line or HTTP body as it was received.
    Frame,
    /// In a client check: an HTTP request.
    Http,
    /// In a client check: one whole invocation of the client.
    Run,
}

/// Returns whether the server declares the capability at the dotted `path`, with a value other than
/// `null` or `false`.
pub fn has_capability(handshake_result: &Value, path: &str) -> bool {
    contains_path(&handshake_result["capabilities"], path)
}

/// Matches keys as prefixes of `path` without splitting it, because the id of an extension contains
/// dots.
fn contains_path(value: &Value, path: &str) -> bool {
    let Some(members) = value.as_object() else {
        return false;
    };
    members
        .iter()
        .any(|(key, member)| match path.strip_prefix(key.as_str()) {
            Some("") => !matches!(member, Value::Null | Value::Bool(false)),
            Some(remainder) => remainder
                .strip_prefix('.')
                .is_some_and(|remainder| contains_path(member, remainder)),
            None => false,
        })
}

/// Returns the lists to request from a server. `handshake_result` is `null` for a stateless server
/// without `server/discover`. Its capabilities are unknown, so every list is requested.
pub fn iter_offered_lists(handshake_result: &Value) -> impl Iterator<Item = ListKind> {
    let is_offered = |list: &ListKind| {
        handshake_result.is_null() || has_capability(handshake_result, list.capability)
    };
    ListKind::ALL.into_iter().filter(is_offered)
}

/// Returns the items of a JSON array, or an empty slice for any other value.
pub fn get_array_items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
