//! Roots during a call: requesting them from a stateless client first, and substituting the
//! configured roots.

use mcproof_wire::protocol::method::get_subject_parameter;
use mcproof_wire::transport::server::ServiceCall;
use mcproof_wire::{RawJson, RawObject, RpcError};

use super::routed_request::RoutedRequest;
use crate::config::RootsSetting;
use crate::downstream::{Connection, DownstreamSession};
use crate::translate::result::VersionedResponse;
use crate::{input, translate};

/// The key in `inputRequests` under which the gateway requests roots before it sends a call.
const ROOTS_KEY: &str = "gateway-roots";
/// The prefix of a `requestState` that holds the keys of a server's `roots/list` requests, and the
/// server's own state.
const STATE_PREFIX: &str = "gateway-roots:";

fn build_roots_request() -> RawObject {
    RawObject::default().with(
        ROOTS_KEY,
        input::build_input_request("roots/list", RawJson::EMPTY_OBJECT),
    )
}

/// Builds the result that requests a stateless client's roots. It has no `requestState`, so the
/// retry is a new call.
pub(super) fn build_roots_required_response() -> VersionedResponse {
    VersionedResponse::from_gateway(input::build_input_required_result(build_roots_request()))
}

/// Returns whether `request` is from a stateless client with roots, and its server is configured to
/// receive them.
pub(super) fn can_ask_for_roots(request: &RoutedRequest<'_>) -> bool {
    let RoutedRequest {
        call,
        caller,
        server,
        ..
    } = request;
    caller.capabilities.has_roots()
        && caller.is_modern()
        && server.roots == RootsSetting::Client
        && get_subject_parameter(&call.method).is_some()
        && call.params.get("requestState").is_none()
}

/// Returns whether the legacy server keeps roots, and those that the client last sent may be out of
/// date.
pub(super) fn must_ask_for_roots(
    request: &RoutedRequest<'_>,
    session: &DownstreamSession,
    connection: &Connection,
) -> bool {
    connection.roots.are_kept_by_server()
        && can_ask_for_roots(request)
        && !session.client_roots.are_recent()
}

/// Returns the roots in `call`, if it is the retry after [`build_roots_required_response`].
pub(super) fn read_client_roots(call: &ServiceCall) -> Result<Option<RawJson>, RpcError> {
    let responses = input::parse_input_responses(call)?;
    let responses =
        translate::input::validate_responses(&build_roots_request(), &responses, call.revision)?;
    Ok(responses.get(ROOTS_KEY).map(RawJson::to_detached))
}

/// Hides a stateless server's `roots/list` requests from the client. Leaves `other_requests` in
/// `interim_result`, and records the keys of `roots_responses` in its `requestState`.
pub(super) fn hide_roots_requests(
    interim_result: &mut RawObject,
    other_requests: RawObject,
    roots_responses: &RawObject,
) {
    let keys: Vec<&RawJson> = roots_responses.iter().map(|(key, _)| key).collect();
    let state = RawJson::from_value(&(keys, interim_result.get("requestState")));
    interim_result.set(
        "requestState",
        RawJson::from_value(&format!("{STATE_PREFIX}{state}")),
    );
    interim_result.set("inputRequests", other_requests);
}

/// Removes the client's `roots/list` responses from the `params` of its retry, and adds
/// `roots_result` as the response to each request that [`hide_roots_requests`] removed.
pub(super) fn replace_client_roots(
    params: &mut RawObject,
    roots_result: &RawJson,
) -> Result<(), RpcError> {
    if !input::is_retry(params) {
        return Ok(());
    }

    let client_responses = params.get_object("inputResponses").unwrap_or_default();
    let other_responses = client_responses
        .iter()
        .filter(|(_, response)| response.get("roots").is_none());
    let mut responses: RawObject = other_responses
        .filter_map(|(key, response)| Some((key.as_str()?, response.clone())))
        .collect();
    let mut is_changed = responses.iter().count() != client_responses.iter().count();

    let state = params
        .get_str("requestState")
        .unwrap_or_default()
        .into_owned();
    if let Some(encoded_state) = state.strip_prefix(STATE_PREFIX) {
        let (hidden_keys, server_state): (Vec<String>, Option<RawJson>) =
            serde_json::from_str(encoded_state)
                .map_err(|_| RpcError::invalid_params("The requestState is not valid"))?;
        for key in &hidden_keys {
            responses.set(key, roots_result.clone());
        }

        params.remove("requestState");
        if let Some(server_state) = server_state {
            params.set("requestState", server_state);
        }
        is_changed = true;
    }

    if is_changed {
        params.set("inputResponses", responses);
    }
    Ok(())
}
