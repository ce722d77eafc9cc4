//! The responses that a mock server sends when no step of a check supplies one, in both client and
//! proxy runs.

use mcproof_wire::protocol::meta;
use mcproof_wire::protocol::method::is_cacheable;
use mcproof_wire::{RawJson, RawObject, Revision, RpcError, code};
use serde::Serialize;
use serde_json::{Map, Value, json};

/// The method of the notification that confirms `subscriptions/listen`.
pub const SUBSCRIPTION_ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";

pub struct DefaultResponses {
    pub server_info: Value,
    pub capabilities: Value,
    /// The result of each method other than the handshake.
    pub results: Map<String, Value>,
    /// The `ttlMs` of cacheable results.
    pub cache_ttl_ms: u64,
}

impl DefaultResponses {
    /// Returns the result of `method` on a server that supports `revision`, or `None` if the method
    /// is unknown.
    pub fn build_result(&self, method: &str, revision: Revision) -> Option<Value> {
        match method {
            "initialize" => Some(json!({
                "protocolVersion": revision,
                "capabilities": self.capabilities,
                "serverInfo": self.server_info,
            })),
            "server/discover" => Some(json!({
                "supportedVersions": [revision],
                "capabilities": self.capabilities,
                "_meta": {meta::SERVER_INFO: self.server_info},
            })),
            _ => self.results.get(method).cloned(),
        }
    }

    /// Returns the caching members that a stateless result of `method` must have.
    pub fn build_cache_hints(&self, method: &str) -> Vec<(&'static str, Value)> {
        if is_cacheable(method) {
            vec![
                ("ttlMs", self.cache_ttl_ms.into()),
                ("cacheScope", "private".into()),
            ]
        } else {
            Vec::new()
        }
    }
}

/// Returns the error with which a stateless server rejects `initialize`, or a version other than
/// `supported`.
pub fn build_unsupported_version_error(
    message: &str,
    supported: Revision,
    requested: impl Serialize,
) -> RpcError {
    RpcError::with_data(
        code::UNSUPPORTED_VERSION,
        message,
        json!({"supported": [supported], "requested": requested}),
    )
}

/// Returns the parameters of [`SUBSCRIPTION_ACKNOWLEDGED`] for the `subscriptions/listen` request
/// `request_id`.
pub fn build_subscription_params(granted_filter: RawJson, request_id: RawJson) -> RawJson {
    let metadata = RawObject::default().with(meta::SUBSCRIPTION_ID, request_id);
    RawObject::default()
        .with("notifications", granted_filter)
        .with("_meta", metadata)
        .into()
}
