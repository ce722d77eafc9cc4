//! Builds requests and notifications, with the `_meta` and HTTP headers that a revision requires.

use http::{HeaderMap, HeaderValue};
use mcproof_wire::protocol::headers::{self, ParamHeader};
use mcproof_wire::protocol::meta;
use mcproof_wire::{RawJson, RawObject, Revision};
use serde_json::{Map, Value, json};

use super::handshake::build_client_info;

/// Builds a JSON-RPC request. It has no `params` member if `params` is `null`.
pub fn build_request(id: u64, method: &str, params: Value) -> Value {
    with_params(
        json!({"jsonrpc": "2.0", "id": id, "method": method}),
        params,
    )
}

/// Builds a JSON-RPC notification. It has no `params` member if `params` is `null`.
pub fn build_notification(method: &str, params: Value) -> Value {
    with_params(json!({"jsonrpc": "2.0", "method": method}), params)
}

fn with_params(mut message: Value, params: Value) -> Value {
    if !params.is_null() {
        message["params"] = params;
    }
    message
}

/// Adds the `_meta` keys that `revision` requires to `params`. A key that `params` already has
/// keeps its value, and the value `$absent` removes a key.
pub fn add_request_meta(mut params: Value, revision: Revision, capabilities: &Value) -> Value {
    let can_have_meta = params.is_null() || params.is_object();
    if !revision.is_modern() || !can_have_meta {
        return params;
    }

    let mut request_meta = Map::new();
    request_meta.insert(meta::PROTOCOL_VERSION.into(), json!(revision));
    request_meta.insert(meta::CLIENT_CAPABILITIES.into(), capabilities.clone());
    request_meta.insert(meta::CLIENT_INFO.into(), build_client_info());
    if let Value::Object(overrides) = params["_meta"].take() {
        request_meta.extend(overrides);
        request_meta.retain(|_, value| value != "$absent");
    }
    params["_meta"] = request_meta.into();
    params
}

/// Sets the `_meta` keys that `revision` requires in unparsed `params`. All other members keep
/// their exact text.
pub fn add_raw_request_meta(params: &mut RawObject, revision: Revision, capabilities: &RawJson) {
    if !revision.is_modern() {
        return;
    }

    let mut request_meta = params.get_object("_meta").unwrap_or_default();
    request_meta.set(meta::PROTOCOL_VERSION, RawJson::from_value(&revision));
    request_meta.set(meta::CLIENT_CAPABILITIES, capabilities.clone());
    request_meta.set(meta::CLIENT_INFO, build_client_info());
    params.set("_meta", request_meta);
}

/// Returns the HTTP headers that each request needs in a stateless revision, or no headers in a
/// legacy revision. `param_headers` lists the tool parameters that are copied into headers.
pub fn build_stateless_headers(
    revision: Revision,
    method: &str,
    params: &RawObject,
    param_headers: &[ParamHeader],
) -> HeaderMap {
    if !revision.is_modern() {
        return HeaderMap::new();
    }

    let mut request_headers = headers::build_request_headers(method, params, param_headers);
    request_headers.insert(
        headers::PROTOCOL_VERSION,
        HeaderValue::from_static(revision.as_str()),
    );
    request_headers
}

/// Returns the parameters with which to retry a request after the `input_required` result
/// `interim_result`.
///
/// `answer_request` maps the method and parameters of each input request to its response. The
/// function returns `None` if one of them has no response, or if the result has neither
/// `inputRequests` nor `requestState`.
pub fn build_retry_params(
    params: &Value,
    interim_result: &Value,
    mut answer_request: impl FnMut(&str, &Value) -> Option<Value>,
) -> Option<Value> {
    let mut retry_params = params.as_object()?.clone();
    retry_params.shift_remove("inputResponses");
    retry_params.shift_remove("requestState");

    if let Some(requests) = interim_result["inputRequests"].as_object() {
        let mut responses = Map::new();
        for (key, request) in requests {
            responses.insert(
                key.clone(),
                answer_request(request["method"].as_str()?, &request["params"])?,
            );
        }
        retry_params.insert("inputResponses".into(), responses.into());
    }
    if let Some(state) = interim_result.get("requestState") {
        retry_params.insert("requestState".into(), state.clone());
    }

    let is_retry =
        retry_params.contains_key("inputResponses") || retry_params.contains_key("requestState");
    is_retry.then(|| retry_params.into())
}
