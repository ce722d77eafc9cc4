//! Reads request parameters, and builds the errors that several handlers return for them.

use std::borrow::Cow;

use mcproof_wire::transport::server::ServiceCall;
use mcproof_wire::{Revision, RpcError};
use serde_json::json;

pub fn get_string_param<'a>(call: &'a ServiceCall, key: &str) -> Result<Cow<'a, str>, RpcError> {
    call.params
        .get_str(key)
        .ok_or_else(|| RpcError::invalid_params(format!("`{key}` must be a string")))
}

pub fn build_invalid_cursor_error() -> RpcError {
    RpcError::invalid_params("Invalid cursor")
}

pub fn build_not_found_error(uri: &str, revision: Revision) -> RpcError {
    RpcError::with_data(
        revision.get_features().resource_not_found,
        "Resource not found",
        json!({"uri": uri}),
    )
}
