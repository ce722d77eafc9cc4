//! The record of a client's run. `run::client` writes it, and it is the only input of
//! `evaluate::client`.

use std::collections::HashMap;

use mcproof_wire::protocol::meta;
use mcproof_wire::{Revision, Transport};
use serde_json::Value;

use super::{
    AssertionScope, ImplementationInfo, SkipReason, StartupError, StartupErrorKind, Transcript,
};

/// Everything recorded for one revision on one transport. The handshake scenarios come first in
/// `invocations`.
pub struct ClientCellRecord {
    pub revision: Revision,
    pub transport: Transport,
    pub invocations: Vec<InvocationRecord>,
}

/// The record of one client process.
#[derive(Default)]
pub struct InvocationRecord {
    pub scenario: String,
    /// Whether the process ran for one check with `connection: own`. Traffic assertions ignore such
    /// a process.
    pub is_exclusive: bool,
    /// The traffic of the process. A client run uses only its `lines` and `reservation`.
    pub transcript: Transcript,
    pub events: Vec<ClientEvent>,
    /// Keyed by check id.
    pub checks: HashMap<String, CheckRecord>,
    /// Set if the client never connected.
    pub startup_error: Option<StartupError>,
    pub leaked_processes: Vec<String>,
}

pub struct ClientEvent {
    /// The traffic assertions that apply to the event, or `None` if only scripts can observe it.
    pub scope: Option<AssertionScope>,
    pub line_index: usize,
    /// The JSON object that patterns are matched against.
    pub view: Value,
}

/// The record of one check's script.
#[derive(Default)]
pub struct CheckRecord {
    pub waits: Vec<WaitRecord>,
    pub skip_reason: Option<SkipReason>,
}

/// The outcome of a step that waited. `given` and `expect` are the step's patterns, with variables
/// substituted.
pub struct WaitRecord {
    pub line_index: usize,
    pub view: Value,
    pub given: Option<Value>,
    pub expect: Option<Value>,
    pub missing_event: Option<MissingEvent>,
}

/// An event that a step waited for and that did not arrive.
pub struct MissingEvent {
    pub description: String,
    pub reason: String,
    /// A pattern for evidence that the client produces such events at all. If no event in the cell
    /// matches it, the check is blocked instead of failed.
    pub evidence_pattern: Value,
}

#[derive(PartialEq, Eq)]
pub enum ClientHandshakeOutcome {
    Accepted,
    Declined(String),
    NeverConnected(StartupError),
}

impl InvocationRecord {
    pub fn iter_views(&self, scope: AssertionScope) -> impl Iterator<Item = &Value> {
        self.events
            .iter()
            .filter(move |event| event.scope == Some(scope))
            .map(|event| &event.view)
    }

    /// Returns whether the client sent a line or an HTTP request.
    pub fn has_traffic(&self) -> bool {
        self.events.iter().any(|event| {
            matches!(
                event.scope,
                Some(AssertionScope::Frame | AssertionScope::Http)
            )
        })
    }
}

impl ClientCellRecord {
    /// Returns the invocations that traffic assertions apply to.
    pub fn iter_shared_invocations(&self) -> impl Iterator<Item = &InvocationRecord> {
        self.invocations
            .iter()
            .filter(|invocation| !invocation.is_exclusive)
    }

    fn iter_messages(&self) -> impl Iterator<Item = &Value> {
        self.iter_shared_invocations()
            .flat_map(|invocation| invocation.iter_views(AssertionScope::Message))
    }

    /// Returns whether the client connected and accepted the cell's revision.
    pub fn get_handshake_outcome(&self) -> ClientHandshakeOutcome {
        if self
            .invocations
            .iter()
            .all(|invocation| invocation.startup_error.is_some())
        {
            let first_error = self
                .invocations
                .first()
                .and_then(|invocation| invocation.startup_error.clone());
            let error = first_error.unwrap_or(StartupError::new(
                StartupErrorKind::NoClient,
                "it was never started",
            ));
            return ClientHandshakeOutcome::NeverConnected(error);
        }

        let has_continued = self
            .iter_messages()
            .any(|message| message["kind"] != "probe" && message["method"] != "initialize");
        let Some(initialize) = self
            .iter_messages()
            .find(|message| message["method"] == "initialize")
        else {
            let has_only_probed = !has_continued && self.iter_messages().next().is_some();
            if has_only_probed {
                return ClientHandshakeOutcome::Declined(
                    "the client did not fall back to `initialize`".into(),
                );
            }
            return ClientHandshakeOutcome::Accepted;
        };

        let requested_version = &initialize["params"]["protocolVersion"];
        let is_declined = if self.revision.is_modern() {
            !has_continued
        } else {
            // A client requests the newest revision that it supports, so it does not support any
            // newer one.
            let requested_revision = requested_version
                .as_str()
                .and_then(|date| date.parse::<Revision>().ok());
            let requests_older_revision =
                requested_revision.is_some_and(|revision| revision < self.revision);
            requests_older_revision
                || (!has_continued && requested_version != self.revision.as_str())
        };
        if is_declined {
            ClientHandshakeOutcome::Declined(format!("the client asked for {requested_version}"))
        } else {
            ClientHandshakeOutcome::Accepted
        }
    }

    pub fn get_client_identity(&self) -> ImplementationInfo {
        let client_info = self.iter_messages().find_map(|message| {
            message["params"]
                .get("clientInfo")
                .or(message["params"]["_meta"].get(meta::CLIENT_INFO))
        });
        ImplementationInfo::from_value(client_info.unwrap_or(&Value::Null))
    }
}
