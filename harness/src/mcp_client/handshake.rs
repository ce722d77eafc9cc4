//! The messages of the handshake in both eras.

use mcproof_wire::{Revision, code};
use serde::Serialize;
use serde_json::{Value, json};

/// The method of the notification that completes a legacy handshake.
pub const INITIALIZED_NOTIFICATION: &str = "notifications/initialized";

/// Returns the name and version that mcproof reports to its peers.
pub fn build_client_info() -> Value {
    json!({"name": "mcproof", "version": env!("CARGO_PKG_VERSION")})
}

/// Returns the method of the first request on a connection.
pub fn get_handshake_method(revision: Revision) -> &'static str {
    if revision.is_modern() {
        "server/discover"
    } else {
        "initialize"
    }
}

pub fn build_initialize_params(revision: Revision, capabilities: &impl Serialize) -> Value {
    json!({
        "protocolVersion": revision,
        "capabilities": capabilities,
        "clientInfo": build_client_info(),
    })
}

/// Returns whether `error`, from a response to `initialize`, means that the server does not support
/// the revision.
pub fn is_version_rejection(error: &Value) -> bool {
    let stateless_server_codes = [
        code::UNSUPPORTED_VERSION,
        code::HEADER_MISMATCH,
        code::METHOD_NOT_FOUND,
    ];
    let is_stateless_server = stateless_server_codes
        .iter()
        .any(|code| error["code"] == *code);
    // The specification's example of an unsupported version has this code, and lists the supported
    // versions.
    let is_version_error =
        error["code"] == code::INVALID_PARAMS || error["data"]["supported"].is_array();
    is_stateless_server || is_version_error
}
