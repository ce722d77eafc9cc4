//! The `applies` key of a check or a test, and validation of the settings that would make it skip
//! every target.

use mcproof_wire::protocol::shape::{MemberPath, list_member_paths};
use mcproof_wire::{RevisionRange, Transport};
use serde::Deserialize;
use serde_json::Value;

use super::requirements::Role;
use super::suggest_name;
use crate::transcript::{AssertionScope, has_capability};

const SERVER_KINDS: &str = "exchange, message, notice, input, tool, prompt, resource or block";
const CLIENT_KINDS: &str = "exchange, message, frame, http or run";

/// The conditions under which a check or test runs.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Applicability {
    pub revisions: RevisionRange,
    /// An empty list means every transport.
    pub transports: Vec<Transport>,
    /// A dotted path in the server's capabilities, such as `resources.subscribe`.
    pub capability: Option<String>,
    /// Variables that must have a value, in addition to those that the steps use.
    pub variables: Vec<String>,
}

impl Applicability {
    /// Returns `capability` if the server does not declare it in `handshake_result`.
    pub fn find_missing_capability(&self, handshake_result: &Value) -> Option<&str> {
        self.capability
            .as_deref()
            .filter(|path| !has_capability(handshake_result, path))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ApplicabilityError {
    #[error("no revision has the capability `{path}`{advice}")]
    UnknownCapability { path: String, advice: String },
    #[error("`each: {kind}` matches nothing in a check of a {side}; use {supported_kinds}")]
    UnsupportedKind {
        kind: String,
        side: &'static str,
        supported_kinds: &'static str,
    },
    #[error("`watch` matches nothing in a check of a proxy; use `steps` with `front` and `back`")]
    UnsupportedWatch,
}

/// Checks that `applies.capability` is a capability of `side` in some revision.
pub fn validate_capability(applies: &Applicability, side: Role) -> Result<(), ApplicabilityError> {
    let Some(path) = &applies.capability else {
        return Ok(());
    };
    let known_paths = list_member_paths(if side == Role::Client {
        "ClientCapabilities"
    } else {
        "ServerCapabilities"
    });

    let defines_path = |known: &MemberPath| match path.strip_prefix(&known.path) {
        Some("") => true,
        Some(remainder) => known.is_open && remainder.starts_with('.'),
        None => false,
    };
    if known_paths.iter().any(defines_path) {
        return Ok(());
    }

    let names = known_paths.iter().map(|known| known.path.as_str());
    let mut advice = suggest_name(path, names.clone());
    if advice.is_empty() {
        let top_level_names: indexmap::IndexSet<_> =
            names.filter(|name| !name.contains('.')).collect();
        advice = format!(
            "; a path starts with one of: {}",
            Vec::from_iter(top_level_names).join(", ")
        );
    }
    Err(ApplicabilityError::UnknownCapability {
        path: path.clone(),
        advice,
    })
}

/// Checks that a run against `side` records items of the kind `scope`, the `each` of a `watch`.
pub fn validate_watch(scope: AssertionScope, side: Role) -> Result<(), ApplicabilityError> {
    let is_shared_kind = matches!(scope, AssertionScope::Exchange | AssertionScope::Message);
    let is_client_kind = matches!(
        scope,
        AssertionScope::Frame | AssertionScope::Http | AssertionScope::Run
    );

    let supported_kinds = match side {
        Role::Proxy => return Err(ApplicabilityError::UnsupportedWatch),
        Role::Server if is_client_kind => SERVER_KINDS,
        Role::Client if !is_client_kind && !is_shared_kind => CLIENT_KINDS,
        Role::Server | Role::Client => return Ok(()),
    };
    let kind = format!("{scope:?}").to_lowercase();
    Err(ApplicabilityError::UnsupportedKind {
        kind,
        side: side.as_str(),
        supported_kinds,
    })
}
