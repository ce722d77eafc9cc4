//! Builds and reads the messages of stateless input: the `input_required` result, and the retry
//! that answers it.

use std::time::Duration;

use mcproof_wire::protocol::method::get_input_capability;
use mcproof_wire::support::text::truncate;
use mcproof_wire::transport::server::ServiceCall;
use mcproof_wire::{RawJson, RawObject, RpcError};

use crate::server_error::InputRequestsError;

const RETRY_DELAY_PER_ROUND: Duration = Duration::from_millis(50);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(1);

/// Builds one member of `inputRequests`.
pub fn build_input_request(method: &str, params: RawJson) -> RawObject {
    RawObject::default()
        .with("method", RawJson::from_value(method))
        .with("params", params)
}

pub fn build_input_required_result(input_requests: RawObject) -> RawObject {
    RawObject::default()
        .with("resultType", RawJson::from_value("input_required"))
        .with("inputRequests", input_requests)
}

pub fn is_input_required(result: &RawObject) -> bool {
    result
        .get("resultType")
        .is_some_and(|result_type| result_type.is_string("input_required"))
}

/// Returns the `inputRequests` of a result or a task. A missing or null member counts as empty.
pub fn parse_input_requests(result: &RawObject) -> Result<RawObject, InputRequestsError> {
    let Some(requests) = result
        .get("inputRequests")
        .filter(|requests| !requests.is_null())
    else {
        return Ok(RawObject::default());
    };
    let requests = requests
        .to_object()
        .ok_or(InputRequestsError::NotAnObject)?;

    for (_, request) in requests.iter() {
        let method = request.get("method").unwrap_or(RawJson::NULL);
        if method
            .as_str()
            .and_then(|method| get_input_capability(&method))
            .is_none()
        {
            return Err(InputRequestsError::UnsupportedMethod {
                method: truncate(method.as_text(), 80).into_owned(),
            });
        }
    }
    Ok(requests)
}

pub fn is_retry(params: &RawObject) -> bool {
    params.get("requestState").is_some() || params.get("inputResponses").is_some()
}

/// Returns the `inputResponses` of `call`. A missing member counts as empty.
pub fn parse_input_responses(call: &ServiceCall) -> Result<RawObject, RpcError> {
    let Some(responses) = call.params.get("inputResponses") else {
        return Ok(RawObject::default());
    };
    responses
        .to_object()
        .ok_or_else(|| RpcError::invalid_params("inputResponses must be an object"))
}

/// Returns `responses` with the members of `overrides` added or replaced.
pub fn merge_responses(mut responses: RawObject, overrides: &RawObject) -> RawObject {
    for (key, response) in overrides.iter() {
        responses.set(&key.as_str().unwrap_or_default(), response.clone());
    }
    responses
}

/// Removes `requestState` and `inputResponses`. Returns whether `params` had either.
pub fn remove_retry_params(params: &mut RawObject) -> bool {
    let had_state = params.remove("requestState").is_some();
    let had_responses = params.remove("inputResponses").is_some();
    had_state || had_responses
}

/// Turns `params` into those of the retry that answers `interim_result` with `responses`.
pub fn set_retry_params(params: &mut RawObject, interim_result: &RawObject, responses: RawObject) {
    remove_retry_params(params);
    if !responses.is_empty() {
        params.set("inputResponses", responses);
    }
    if let Some(state) = interim_result.get("requestState") {
        params.set("requestState", state.clone());
    }
}

/// Delays the retry after an `input_required` result with no requests, by which a server asks its
/// client to poll.
pub async fn wait_before_retry(round: u32) {
    tokio::time::sleep(
        RETRY_DELAY_PER_ROUND
            .saturating_mul(round)
            .min(MAX_RETRY_DELAY),
    )
    .await;
}
